#include "jit/compat/compat.h"

enum { LONGEST_DECLARATION = 32 };

/* A numeric macro can neither be assigned to nor follow a type, so such a use is a declaration. */
static bool is_declared(const struct ps_token *name)
{
    return (ps_token_is(name + 1, "=") && !ps_token_spells(name + 1, "==")) ||
           (ps_token_is(name + 1, "{") && name[-1].kind == PS_TOKEN_WORD) ||
           ps_token_is_among(name - 1, "float double int long unsigned short auto const");
}

void ps_undefine_redeclared_constants(const struct ps_unit *unit, struct ps_bytes *directives)
{
    static const char starts[] =
        "M_ FLT_ DBL_ CHAR_ SCHAR_ UCHAR_ SHRT_ USHRT_ INT UINT LONG_ ULONG_ "
        "LLONG_ ULLONG_ PTRDIFF_ HUGE_VAL EXIT_";
    for (const struct ps_token *name = unit->tokens.first; name < unit->tokens.end; name++) {
        if (name->in_directive || name->is_conditional || name->replacement ||
            name->kind != PS_TOKEN_WORD)
            continue;
        if ((ps_starts_with_listed(name->text, starts) ||
             ps_token_is_among(name, "INFINITY NAN RAND_MAX SIZE_MAX")) &&
            is_declared(name))
            ps_bytes_printf(directives, "#undef %.*s\n", (int)name->length, name->text);
    }
}

void ps_drop_register(struct ps_unit *unit)
{
    for (struct ps_token *token = unit->tokens.first; token < unit->tokens.end; token++)
        if (ps_token_is(token, "register") && token[1].kind == PS_TOKEN_WORD &&
            !token->in_directive)
            token->replacement = "";
}

void ps_separate_linkage(struct ps_unit *unit)
{
    for (struct ps_token *token = unit->tokens.first; token < unit->tokens.end; token++)
        if (!token->replacement && ps_token_is(token, "\"C\"") &&
            ps_token_is(token - 1, "extern") && token[1].kind == PS_TOKEN_WORD)
            token->replacement = "\"C\" ";
}

void ps_respell_shared_alignment(struct ps_unit *unit)
{
    for (struct ps_token *token = unit->tokens.first; token < unit->tokens.end; token++)
        if (!token->replacement && ps_token_is(token, "alignas") &&
            ps_token_is(token - 1, "__shared__"))
            token->replacement = "PENSTOCK_ALIGNAS";
}

static bool is_c_linkage(const struct ps_token *token)
{
    return ps_token_is(token, "\"C\"") && ps_token_is(token - 1, "extern");
}

/* All declarations of a function must agree on linkage, and C library functions must keep
 * theirs. */
static void fix_linkage(const struct ps_unit *units, const struct ps_declaration *function,
                        bool in_c_block, struct ps_strlist *texts)
{
    struct ps_token *first = function->first;
    bool is_own =
        ps_units_find_function(units, function->name) || ps_head_has(function, "__global__");
    if (is_own && is_c_linkage(first + 1)) {
        first[1].replacement = "\"C++\" ";
    } else if (!is_own && in_c_block && !is_c_linkage(first + 1)) {
        ps_strlist_add(texts, "extern \"C\" { %.*s", (int)first->length, first->text);
        first->replacement = texts->failed ? NULL : texts->items[texts->count - 1];
        function->last->replacement = "; }";
    }
}

void ps_drop_c_linkage(const struct ps_unit *units, struct ps_unit *unit, struct ps_strlist *texts)
{
    const struct ps_declaration *next = unit->decls.items;
    size_t left = unit->decls.count;
    size_t block_depth = 0;
    for (struct ps_token *token = unit->tokens.first; token < unit->tokens.end; token++) {
        if (left > 0 && token == next->first) {
            if (next->name && !token->replacement)
                fix_linkage(units, next, block_depth > 0, texts);
            next++;
            left--;
        }
        if (ps_token_is(token, "{"))
            block_depth += block_depth > 0 || is_c_linkage(token - 1);
        block_depth -= block_depth > 0 && ps_token_is(token, "}");
        if (!token->replacement && is_c_linkage(token) &&
            (ps_token_is_among(token + 1, "__global__ {") || ps_token_is(token + 2, "__global__")))
            token->replacement = "\"C++\" ";
    }
}

/* A kernel that calls nothing has no barrier, and is so small that setting the flag would slow it
 * by a third. */
static bool calls_anything(const struct ps_declaration *function)
{
    for (const struct ps_token *token = function->body; token < function->last; token++) {
        bool is_name =
            token->kind == PS_TOKEN_WORD &&
            !ps_token_is_among(token, "if for while switch sizeof return break continue");
        bool is_bare_macro =
            ps_token_is_among(token - 1, "; { } ) else") && ps_token_is(token + 1, ";");
        if (ps_token_is(token + 1, "(") ? is_name || ps_token_is(token, ">")
                                        : is_name && is_bare_macro)
            return true;
    }
    return false;
}

void ps_mark_kernel_ends(struct ps_unit *unit, const char *qualifiers)
{
    for (size_t i = 0; i < unit->decls.count; i++) {
        const struct ps_declaration *function = &unit->decls.items[i];
        if (function->is_function && !function->last->replacement &&
            ps_head_has(function, qualifiers) && calls_anything(function))
            function->last->replacement = "penstock_block.ran_to_end = 1; }";
    }
}

static bool declares_sharing(const struct ps_token *word)
{
    const struct ps_token *first = word;
    while (first > word - LONGEST_DECLARATION && first[-1].kind == PS_TOKEN_WORD)
        first--;
    if (ps_token_is(first, "typedef") ||
        (ps_token_is(first - 1, "=") && ps_token_is(first - 3, "using")))
        return true;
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

struct ps_source_loc ps_find_volatile_sharing(const struct ps_unit *units)
{
    if (!ps_units_find(units, "__shared__").unit)
        return (struct ps_source_loc){0};
    for (; units; units = units->next) {
        size_t next = 0;
        for (const struct ps_token *token = units->tokens.first; token < units->tokens.end;
             token++) {
            /* A prototype accesses nothing. */
            if (next < units->decls.count && token == units->decls.items[next].first) {
                const struct ps_declaration *item = &units->decls.items[next++];
                token = item->is_function && item->body == item->last ? item->last : token;
            }
            if (!token->replacement && ps_token_is(token, "volatile") && declares_sharing(token))
                return (struct ps_source_loc){units, token};
        }
    }
    return (struct ps_source_loc){0};
}

/* Appends the fences, and the macros and the functions that use one. */
static void list_fences(const struct ps_unit *units, struct ps_bytes *list)
{
    ps_units_list_synonyms(units, PS_FENCES, true, list);
    for (; units; units = units->next) {
        for (size_t i = 0; i < units->decls.count; i++) {
            const struct ps_declaration *each = &units->decls.items[i];
            if (each->name && ps_has_word(each->first, each->last, ps_bytes_text(list)))
                ps_bytes_printf(list, " %.*s", (int)each->name->length, each->name->text);
        }
    }
}

/* A lane cannot hand a value to another through a pointer to const. */
static const struct ps_token *find_volatile_in(const struct ps_declaration *function)
{
    for (const struct ps_token *token = function->first; token < function->last; token++)
        if (!token->replacement && ps_token_is(token, "volatile") && declares_sharing(token) &&
            !ps_token_is(token - 1, "const") && !ps_token_is(token + 1, "const"))
            return token;
    return NULL;
}

bool ps_find_unfenced_volatile(const struct ps_unit *units, struct ps_source_loc *loc)
{
    struct ps_bytes fences = {0};
    list_fences(units, &fences);
    *loc = (struct ps_source_loc){0};
    for (; units; units = units->next) {
        for (size_t i = 0; !loc->unit && i < units->decls.count; i++) {
            const struct ps_declaration *each = &units->decls.items[i];
            const struct ps_token *found =
                each->is_function && ps_token_is(each->body, "{") ? find_volatile_in(each) : NULL;
            if (found && !ps_has_word(each->first, each->last, ps_bytes_text(&fences)))
                *loc = (struct ps_source_loc){units, found};
        }
    }
    bool has_memory = !fences.failed;
    ps_bytes_free(&fences);
    return has_memory;
}
