#include "jit/source/traits.h"

#include "jit/source/index.h"

/* A longer chain of macros is taken to expand to anything. */
enum { MAX_MACRO_DEPTH = 200 };

static unsigned own_traits(const struct ps_token *token)
{
    if (token->kind == PS_TOKEN_PUNCT)
        return ps_is_launch(token)           ? PS_HAS_LAUNCH
               : strchr(";{}", *token->text) ? PS_HAS_STATEMENT
                                             : 0;
    if (*token->text != '_')
        return ps_token_is_among(token, "struct class typedef using constexpr") *
               PS_HAS_COMPILE_TIME;
    return ps_token_is(token, "__global__") * PS_HAS_GLOBAL |
           ps_token_is_among(token, "__device__ __constant__ __managed__ __shared__") *
               PS_HAS_DEVICE |
           ps_token_is(token, "__host__") * PS_HAS_HOST |
           ps_token_is(token, "_Pragma") * PS_HAS_PRAGMA;
}

/* The first entry of a macro's name holds the result. */
// NOLINTNEXTLINE(misc-no-recursion)
static unsigned find_traits(const struct ps_bytes *macros, const struct ps_token *name, int depth)
{
    struct ps_entry *first = name->kind == PS_TOKEN_WORD ? ps_index_find(macros, name) : NULL;
    if (!first || first->is_visited)
        return first ? (unsigned)first->value : own_traits(name);
    if (depth == MAX_MACRO_DEPTH)
        return UINT16_MAX;
    first->is_visited = true;
    first->value = PS_IS_MACRO | own_traits(name);
    for (struct ps_entry *each = first; each; each = ps_index_next(macros, each)) {
        const struct ps_token *end = ps_directive_end(each->name);
        long braces = 0;
        for (const struct ps_token *token = each->name + 1; token < end; token++) {
            first->value |= find_traits(macros, token, depth + 1);
            braces += ps_token_is(token, "{") - ps_token_is(token, "}");
        }
        if (braces > 0 && !ps_has_word(each->name, end, "namespace \"C\""))
            first->value |= PS_OPENS_BLOCK;
    }
    return (unsigned)first->value;
}

/* A function is often followed by a macro of its name, which adds arguments. */
static bool is_defined_later(const struct ps_bytes *macros, const struct ps_token *name,
                             const struct ps_tokens *tokens)
{
    struct ps_entry *only = ps_index_find(macros, name);
    uintptr_t place = (uintptr_t)only->name;
    return !name->in_directive && !ps_index_next(macros, only) && place > (uintptr_t)name &&
           place < (uintptr_t)tokens->end;
}

/* Returns the last token of the function or variable whose qualifier is `token`. */
static const struct ps_token *end_of_qualified(struct ps_token *token, const struct ps_token *last)
{
    while (token < last && !ps_token_is_among(token, "; {"))
        token++;
    struct ps_token *closer = ps_token_is(token, "{") ? ps_find_closer(token, last + 1) : NULL;
    return closer ? closer : token;
}

static void mark_sides(const struct ps_declaration *item)
{
    const struct ps_token *end = item->first - 1;
    bool is_host_too = false;
    for (struct ps_token *token = item->first; token <= item->last; token++) {
        if (token > end && token->traits & (PS_HAS_DEVICE | PS_HAS_GLOBAL) &&
            !token->in_directive) {
            end = end_of_qualified(token, item->last);
            is_host_too = ps_traits_of(token - 1, token + 2) & PS_HAS_HOST;
        }
        token->is_device_code = token <= end;
        token->is_host_too = token <= end && is_host_too;
    }
    for (struct ps_token *token = item->last; token-- > item->first;)
        token->precedes_launch = token[1].precedes_launch || ps_is_launch(token);
}

static void mark_members(const struct ps_declaration *item)
{
    /* Each has a bit for every open brace, and the lowest is the innermost. */
    uint64_t classes = 0;
    uint64_t enums = 0;
    const struct ps_token *key = NULL;
    for (struct ps_token *token = item->first; token <= item->last; token++) {
        if (token->in_directive || token->is_disabled)
            continue;
        if (ps_token_is_among(token, "struct class union enum") &&
            !ps_token_is_among(token - 1, "< , ( enum"))
            key = token;
        if (ps_token_is(token, "{")) {
            bool is_enum = key && ps_token_is(key, "enum");
            classes = classes << 1 | (is_enum ? classes & 1 : key && !ps_token_is(token - 1, ")"));
            enums = enums << 1 | (is_enum && !ps_token_is_among(key + 1, "class struct"));
        } else if (ps_token_is(token, "}")) {
            classes >>= 1;
            enums >>= 1;
        }
        key = ps_token_is_among(token, "; { } =") ? NULL : key;
        token->is_in_class = classes & 1;
        token->is_enumerator =
            enums & 1 && (ps_token_is_among(token - 1, "{ ,") || token[-1].in_directive);
    }
}

bool ps_mark_traits(struct ps_unit *units, const struct ps_tokens *defines, struct ps_bytes *macros)
{
    ps_index_macros(defines, macros);
    for (const struct ps_unit *unit = units; unit; unit = unit->next)
        ps_index_macros(&unit->tokens, macros);
    ps_index_sort(macros);
    bool has_memory = !macros->failed;
    for (; has_memory && units; units = units->next) {
        for (struct ps_token *token = units->tokens.first; token < units->tokens.end; token++) {
            token->traits = (uint16_t)find_traits(macros, token, 0);
            if (token->traits & PS_IS_MACRO && is_defined_later(macros, token, &units->tokens))
                token->traits = (uint16_t)own_traits(token);
            token->is_declared = false;
        }
        ps_decls_free(&units->decls);
        has_memory = ps_decls_read(&units->decls, units->tokens.first, units->tokens.end);
        for (size_t i = 0; i < units->decls.count; i++) {
            mark_sides(&units->decls.items[i]);
            mark_members(&units->decls.items[i]);
        }
    }
    return has_memory;
}
