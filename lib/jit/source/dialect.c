#include "jit/source/dialect.h"

enum { LONGEST_DECLARATION = 32 };

void ps_drop_integer_typedefs(struct ps_unit *unit)
{
    long depth = 0;
    for (struct ps_token *token = unit->tokens.first; token < unit->tokens.end; token++) {
        if (token->in_directive)
            continue;
        depth += ps_token_is(token, "{") - ps_token_is(token, "}");
        bool is_alias = ps_token_is(token, "using") && ps_token_is(token + 2, "=");
        if (depth != 0 || !(is_alias || ps_token_is(token, "typedef")))
            continue;
        struct ps_token *end = token + (is_alias ? 3 : 1);
        while (ps_token_is_among(end, "signed unsigned char short int long"))
            end++;
        const struct ps_token *name = is_alias ? token + 1 : end++;
        if (ps_token_is(end, ";") &&
            ps_token_is_among(name,
                              "int8_t int16_t int32_t int64_t uint8_t uint16_t uint32_t "
                              "uint64_t intptr_t uintptr_t size_t ptrdiff_t uint ushort ulong"))
            for (struct ps_token *each = token; each < end; each++)
                each->replacement = "";
    }
}

void ps_drop_c_linkage(struct ps_unit *unit)
{
    for (struct ps_token *token = unit->tokens.first; token < unit->tokens.end; token++)
        if (!token->replacement && ps_token_is(token, "\"C\"") &&
            ps_token_is(token - 1, "extern") &&
            (ps_token_is_among(token + 1, "__global__ {") || ps_token_is(token + 2, "__global__")))
            token->replacement = "\"C++\"";
}

/* One that calls nothing has no barrier, and is so small that the mark would slow it by a third. */
static bool calls_anything(const struct ps_function_outline *function)
{
    for (const struct ps_token *token = function->body; token < function->last; token++)
        if (ps_token_is(token + 1, "(") &&
            (token->kind == PS_TOKEN_WORD || ps_token_is(token, ">")) &&
            !ps_token_is_among(token, "if for while switch sizeof"))
            return true;
    return false;
}

void ps_mark_kernel_ends(struct ps_unit *unit)
{
    for (size_t i = 0; i < unit->outline.count; i++) {
        const struct ps_function_outline *function = &unit->outline.functions[i];
        if (ps_function_head_has(function, "__global__") && calls_anything(function))
            function->last->replacement = "penstock_block.ran_to_end = 1; }";
    }
}

static bool declares_sharing(const struct ps_token *word)
{
    const struct ps_token *first = word;
    while (first > word - LONGEST_DECLARATION && first[-1].kind == PS_TOKEN_WORD)
        first--;
    bool is_shared = false;
    for (const struct ps_token *token = first;
         token < word + LONGEST_DECLARATION && token->kind != PS_TOKEN_END &&
         !ps_token_is_among(token, "; = , ( ) {");
         token++) {
        is_shared |= ps_token_is(token, "__shared__");
        if (ps_token_is(token, "*") || (is_shared && ps_token_is(token, "[")))
            return true;
    }
    return false;
}

struct ps_place ps_find_volatile_sharing(const struct ps_unit *units)
{
    if (!ps_units_find(units, "__shared__").unit)
        return (struct ps_place){0};
    for (; units; units = units->next)
        for (const struct ps_token *token = units->tokens.first; token < units->tokens.end; token++)
            if (!token->replacement && ps_token_is(token, "volatile") && declares_sharing(token))
                return (struct ps_place){units, token};
    return (struct ps_place){0};
}
