#include "jit/variables/declared.h"

#include "base/numbers.h"

/* Returns the first token of the statement around `name`, or NULL if `name` is inside brackets. */
static const struct ps_token *find_start(const struct ps_unit *unit, const struct ps_token *name)
{
    const struct ps_token *start = name;
    for (long depth = 0; start > unit->tokens.first; start--) {
        const struct ps_token *before = start - 1;
        /* Such a brace ends an initialiser list or a type definition, and not a statement. */
        bool ends_part = ps_token_is(before, "}") && (start == name || ps_token_is(start, ","));
        if (depth == 0 &&
            (before->in_directive || (ps_token_is_among(before, "; { }") && !ends_part)))
            break;
        depth += ps_token_is_among(before, ") ] }") - ps_token_is_among(before, "( [ {");
        if (depth < 0)
            return NULL;
    }
    return start;
}

static bool is_outside_functions(const struct ps_unit *unit, const struct ps_token *name)
{
    const struct ps_declaration *item = ps_decls_find(&unit->decls, name);
    return item && !item->is_function && item->first < name && name < item->body;
}

/* What the tokens before a name say about the thing declared. */
struct specifiers {
    bool is_persistent;
    bool is_other;       /* shared memory, or a type */
    bool is_fixed;       /* read-only, whatever its type */
    bool is_const;       /* the variable itself, not what it points to */
    bool has_const_type; /* the base type is const, so each declarator starts as const */
    bool in_declarators;
    bool in_initialiser;
};

static void read_token(struct specifiers *specifiers, const struct ps_token *token)
{
    if (ps_token_is(token, ",")) {
        specifiers->is_const = specifiers->has_const_type;
        specifiers->in_declarators = true;
        specifiers->in_initialiser = false;
    }
    specifiers->in_initialiser |= ps_token_is(token, "=");
    if (specifiers->in_initialiser)
        return;
    specifiers->is_persistent |=
        ps_token_is_among(token, "static __device__ __managed__ __constant__");
    specifiers->is_other |= ps_token_is_among(token, "__shared__ typedef using");
    specifiers->is_fixed |= ps_token_is_among(token, "constexpr __constant__");
    if (ps_token_is(token, "*")) {
        specifiers->is_const = false;
        specifiers->in_declarators = true;
    } else if (ps_token_is(token, "const")) {
        specifiers->is_const = true;
        specifiers->has_const_type |= !specifiers->in_declarators;
    }
}

/* Returns whether `name` declares a variable that outlasts a launch. */
static bool read_declaration(const struct ps_unit *unit, const struct ps_token *name,
                             bool *is_writable)
{
    const struct ps_token *start = find_start(unit, name);
    if (!start || start == name ||
        !ps_token_is_among(name + 1, "= [ ; , { __attribute__ alignas __align__"))
        return false;
    struct specifiers specifiers = {.is_persistent = is_outside_functions(unit, name)};
    long depth = 0;
    long angles = 0;
    for (const struct ps_token *token = start; token < name; token++) {
        depth += ps_token_is_among(token, "( [ {") - ps_token_is_among(token, ") ] }");
        if (depth == 0 && !specifiers.in_initialiser)
            angles += ps_token_is(token, "<") - ps_token_is(token, ">");
        if (depth == 0 && angles == 0)
            read_token(&specifiers, token);
    }
    *is_writable = !specifiers.is_fixed && !specifiers.is_const;
    return specifiers.is_persistent && !specifiers.is_other && !specifiers.in_initialiser &&
           angles == 0;
}

static struct ps_mention first_mention(const struct ps_unit *units, const char *word)
{
    return ps_first_mention(units, word, strlen(word));
}

/* A lambda's `mutable` has no type after it. */
static bool has_mutable_member(const struct ps_unit *units)
{
    for (struct ps_mention each = first_mention(units, "mutable"); each.unit;
         ps_next_mention(&each))
        if (!ps_token_is(each.token - 1, ")"))
            return true;
    return false;
}

/* Matches `LOCAL int name;`, `COUNTER(name)` or `static int name(0);`. `persistent_words` lists the
 * keywords that make a variable outlast a launch, and the macros that expand to them. */
static bool looks_declared(const struct ps_unit *unit, const struct ps_token *name,
                           const char *persistent_words)
{
    if (name->in_directive == name[1].in_directive && !ps_token_is_among(name + 1, "= [ ; , { ( )"))
        return false;
    bool is_persistent = false;
    long depth = 0;
    for (const struct ps_token *token = name - 1;
         token >= unit->tokens.first && token->in_directive == name->in_directive &&
         !token[1].starts_directive && !ps_token_is_among(token, "; { }");
         token--) {
        depth += ps_token_is_among(token, ") ]") - ps_token_is_among(token, "( [");
        if (depth < 0)
            return ps_token_is(token, "(") && ps_token_is_among(token - 1, persistent_words);
        if (depth == 0 && ps_token_is_among(token, "= __shared__ typedef using"))
            return false;
        is_persistent |= ps_token_is_among(token, persistent_words);
    }
    return is_persistent;
}

/* Finding a const variable proves nothing if another of that name has an unreadable declaration. */
static struct ps_source_loc find_unread_declaration(const struct ps_unit *units, const char *name,
                                                    const char *persistent_words)
{
    for (struct ps_mention each = first_mention(units, name); each.unit; ps_next_mention(&each)) {
        bool is_writable;
        if (!each.token->replacement && looks_declared(each.unit, each.token, persistent_words) &&
            (each.token->in_directive || !read_declaration(each.unit, each.token, &is_writable)))
            return (struct ps_source_loc){each.unit, each.token};
    }
    return (struct ps_source_loc){0};
}

struct ps_variable ps_find_variable(const struct ps_unit *units, const char *name)
{
    struct ps_variable found = {0};
    for (struct ps_mention each = first_mention(units, name); each.unit; ps_next_mention(&each)) {
        bool is_writable;
        if (each.token->replacement || each.token->in_directive ||
            !read_declaration(each.unit, each.token, &is_writable))
            continue;
        found = (struct ps_variable){{each.unit, each.token}, is_writable};
        if (is_writable)
            return found;
    }
    if (!found.loc.unit)
        return found;
    struct ps_bytes persistent_words = {0};
    ps_units_list_synonyms(units, "static __device__ __managed__", true, &persistent_words);
    struct ps_source_loc unread =
        find_unread_declaration(units, name, ps_bytes_text(&persistent_words));
    found.is_writable = unread.unit || persistent_words.failed || has_mutable_member(units);
    found.loc = unread.unit ? unread : found.loc;
    ps_bytes_free(&persistent_words);
    return found;
}

static bool is_initialised(const struct ps_token *name)
{
    long depth = 0;
    for (const struct ps_token *token = name + 1;
         token->kind != PS_TOKEN_END && !token->starts_directive &&
         token->in_directive == name->in_directive;
         token++) {
        if (depth == 0 && ps_token_is_among(token, "= { ; ,"))
            return ps_token_is_among(token, "= {");
        depth += ps_token_is_among(token, "( [") - (depth > 0 && ps_token_is_among(token, ") ]"));
    }
    return false;
}

static bool has_specifier(const struct ps_unit *unit, const struct ps_token *name,
                          const char *words)
{
    const struct ps_token *start = find_start(unit, name);
    return start && ps_has_word(start, name, words);
}

/* Whether the macro's body gives a value to the variable that its parameter at `index` names. */
static bool macro_initialises(const struct ps_unit *units, const struct ps_token *macro,
                              size_t index)
{
    for (struct ps_mention each = ps_first_mention(units, macro->text, macro->length); each.unit;
         ps_next_mention(&each)) {
        if (!ps_token_starts(each.token - 2, "define"))
            continue;
        const struct ps_token *end = ps_directive_end(each.token);
        const struct ps_token *parameter =
            each.token + ps_min(2 + 2 * index, (size_t)(end - each.token));
        for (const struct ps_token *use = parameter + 1; use < end; use++)
            if (ps_tokens_match(use, parameter))
                return is_initialised(use);
    }
    return false;
}

/* Handles what read_declaration() cannot parse: `int (*name)(int) = 0`, `int name(0)`, a
 * declaration in a macro's body, and `DECLARE(name, 0)`. */
static bool looks_initialised(const struct ps_unit *units, const struct ps_unit *unit,
                              const struct ps_token *name, const char *persistent_words)
{
    if (ps_token_is(name - 1, "*") && ps_token_is(name - 2, "("))
        return has_specifier(unit, name - 2, persistent_words) && is_initialised(name);
    if (!looks_declared(unit, name, persistent_words))
        return false;
    struct ps_argument argument = ps_find_argument(name);
    if (argument.bracket)
        return is_initialised(argument.bracket - 1) ||
               macro_initialises(units, argument.bracket - 1, argument.index);
    return ps_token_is(name + 1, "(") || is_initialised(name);
}

bool ps_has_initialiser(const struct ps_unit *units, const char *name, struct ps_source_loc *bare)
{
    bool has_one = false;
    struct ps_bytes persistent_words = {0};
    ps_units_list_synonyms(units, "__device__ __managed__ __constant__", true, &persistent_words);
    *bare = (struct ps_source_loc){0};
    for (struct ps_mention each = first_mention(units, name); each.unit; ps_next_mention(&each)) {
        const struct ps_unit *unit = each.unit;
        const struct ps_token *token = each.token;
        bool is_writable;
        if (token->replacement || token->is_disabled)
            continue;
        if (token->in_directive || !read_declaration(unit, token, &is_writable))
            has_one |= looks_initialised(units, unit, token, ps_bytes_text(&persistent_words));
        /* C++ accepts a const with no initialiser only if its type gives it a value. */
        else if (is_initialised(token) ||
                 (!is_writable && !has_specifier(unit, token, "__constant__")))
            has_one = true;
        else if (is_outside_functions(unit, token) && !has_specifier(unit, token, "extern"))
            *bare = (struct ps_source_loc){unit, token};
    }
    ps_bytes_free(&persistent_words);
    return has_one && !bare->unit;
}

bool ps_is_const(struct ps_variable variable)
{
    return variable.loc.unit && !variable.is_writable &&
           has_specifier(variable.loc.unit, variable.loc.token, "const constexpr");
}
