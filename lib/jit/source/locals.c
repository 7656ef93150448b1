#include "jit/source/locals.h"

enum { MAX_DEPTH = 16 };

struct local {
    struct ps_span type; /* the specifiers that all names of the declaration share */
    struct ps_token *stars;
    struct ps_token *name;
};

struct rewrite {
    struct ps_bytes *out;
    const struct ps_surroundings *around;
    struct ps_token *function;
    long *steps;
    bool *is_certain;
    int depth;
};

struct ps_token *ps_end_of_argument(struct ps_token *token, const struct ps_token *end)
{
    for (; token < end && !ps_token_is_among(token, ", ;"); token++) {
        bool opens = ps_token_is_among(token, "( [ {") ||
                     (ps_token_is(token, "<") && token[-1].kind == PS_TOKEN_WORD &&
                      !ps_token_spells(token, "<<"));
        struct ps_token *closer = opens ? ps_find_closer(token, end) : NULL;
        token = closer ? closer : token;
    }
    return token;
}

void ps_put_token(struct ps_bytes *out, const struct ps_token *token)
{
    bool is_joined = token[-1].text + token[-1].length == token->text ||
                     ps_token_is(token - 1, "#") || ps_token_is(token, "#");
    ps_bytes_printf(out, "%s%.*s", is_joined ? "" : " ", (int)token->length, token->text);
}

/* In any other parentheses, a * b is a product. */
static bool holds_declarations(const struct ps_token *token)
{
    if (ps_token_is_among(token - 1, "for if while switch"))
        return ps_token_is(token - 1, "for");
    for (long depth = 1; depth > 0 && (++token)->kind != PS_TOKEN_END;)
        depth += ps_token_is_among(token, "( [") - ps_token_is_among(token, ") ]");
    return ps_token_is_among(token + 1, "{ const noexcept") ||
           (ps_token_is(token + 1, ":") && ps_token_is_among(token + 3, "( {"));
}

/* Returns the first token of the statement or parameter around `name`, or NULL. */
static struct ps_token *find_start(const struct rewrite *rewrite, struct ps_token *name)
{
    struct ps_token *start = name;
    struct ps_token *after_comma = NULL;
    long depth = 0;
    for (long angles = 0;
         start > rewrite->function && start[-1].in_directive == name->in_directive &&
         !ps_token_is_among(start - 1, "; { }") && --*rewrite->steps > 0;
         start--) {
        /* A label, or a macro's call that needs no semicolon, comes before the statement. */
        bool is_label =
            ps_token_is(start - 1, ":") && !ps_token_is(start - 2, ":") && !ps_token_is(start, ":");
        if (depth == 0 &&
            (is_label || (ps_token_is(start - 1, ")") && start->kind == PS_TOKEN_WORD)))
            break;
        depth += ps_token_is_among(start - 1, ") ]") - ps_token_is_among(start - 1, "( [");
        angles += ps_token_is(start - 1, ">") - ps_token_is(start - 1, "<");
        if (depth < 0 && !holds_declarations(start - 1))
            return NULL;
        if (depth < 0)
            return after_comma ? after_comma : start;
        if (depth == 0 && angles == 0 && !after_comma && ps_token_is(start - 1, ","))
            after_comma = start;
    }
    return start;
}

static bool read_local(const struct rewrite *rewrite, struct ps_token *name, struct local *local)
{
    if (!ps_token_is_among(name + 1, "= ; , [ ) ( { :"))
        return false;
    struct ps_token *stars = name;
    while (ps_token_is_among(stars - 1, "* & __restrict__") ||
           (ps_token_is(stars - 1, "const") && ps_token_is(stars - 2, "*")))
        stars--;
    struct ps_token *start = find_start(rewrite, name);
    struct ps_token *end = start;
    while (end && end < name && (end->kind == PS_TOKEN_WORD || ps_token_is_among(end, ": <")))
        if (!ps_token_is(end, "<") || (end = ps_find_closer(end, name)))
            end++;
    if (!end || ps_token_is_among(start, "return else delete case goto"))
        return false;
    end -= end < name && !ps_token_is_among(end, "* &");
    *local = (struct local){{start, end}, stars, name};
    return end > start && !ps_token_is(end - 1, ":") &&
           (stars == end || ps_token_is(stars - 1, ","));
}

/* Searches backwards from `token`, past the blocks that have ended and the parentheses before them
 * or in a method's prototype, whose variables have ended too. */
static bool find_local(const struct rewrite *rewrite, const struct ps_token *name,
                       struct ps_token *token, struct local *local)
{
    bool is_in_head = false;
    for (long depth = 0, ifs = 0, parentheses = 0;
         --token >= rewrite->function && --*rewrite->steps > 0;) {
        ifs += ps_token_starts(token, "endif") -
               (ifs > 0 && token->starts_directive && ps_starts_with(token[1].text, "if"));
        if (parentheses == 0 && ps_token_is_among(token, "; {"))
            is_in_head = ps_token_is(token, "{") ? depth == 1 : token->is_in_class;
        depth += ps_token_is(token, "}") - (depth > 0 && ps_token_is(token, "{"));
        parentheses +=
            is_in_head * (ps_token_is(token, ")") - (parentheses > 0 && ps_token_is(token, "(")));
        if (depth == 0 && parentheses == 0 && !token->is_disabled && !token->is_declared &&
            ps_tokens_match(token, name) && read_local(rewrite, token, local)) {
            *rewrite->is_certain &= ifs == 0;
            return true;
        }
    }
    return false;
}

/* Matches the declarations that read_local() cannot read: of an enumerator, a type, a template's
 * parameter, a capture or a structured binding, in a condition, or by `using`. */
static bool looks_declared(const struct ps_token *name)
{
    const struct ps_token *before = name - 1;
    bool has_value = ps_token_is(name + 1, "=") && !ps_token_spells(name + 1, "==");
    if (name->is_enumerator ||
        (has_value && name->in_directive && ps_token_is_among(before, "{ ,")))
        return true;
    if (before->kind == PS_TOKEN_WORD)
        return has_value
                   ? !ps_token_is_among(before, "else do return")
                   : ps_token_is_among(name + 1, "; , > { :") && !ps_token_spells(name + 1, "::") &&
                         !ps_token_is_among(before, "const volatile return case delete "
                                                    "throw namespace public private");
    while (ps_token_spells(before - 1, "::"))
        before -= before[-2].kind == PS_TOKEN_WORD && !ps_token_is(before - 2, "using") ? 3 : 2;
    if (before < name - 1)
        return ps_token_is(before, "using") && ps_token_is(name + 1, ";");
    if (has_value && ps_token_is(before, ")")) {
        const struct ps_token *opener = ps_find_argument(before).bracket;
        return opener && ps_token_is(opener - 1, "decltype");
    }
    const struct ps_token *bracket =
        ps_token_is_among(before, "[ , &") ? ps_find_argument(name).bracket : NULL;
    if (bracket && ps_token_is(bracket, "["))
        return has_value || ps_token_is_among(bracket - 1, "auto &");
    return has_value && ps_token_is_among(before, "* &") && before[-1].kind == PS_TOKEN_WORD &&
           !ps_token_is(before - 1, "else");
}

/* Returns the bracket that ends the parameters of the macro that `name` defines, or NULL. */
static struct ps_token *end_of_params(struct ps_token *name)
{
    return ps_macro_has_params(name) ? ps_find_closer(name + 1, ps_directive_end(name)) : NULL;
}

/* Whether the name is given to a macro that declares it. `skipped` counts the
 * arguments before it, if it stands within a __VA_ARGS__. */
// NOLINTNEXTLINE(misc-no-recursion)
static bool is_declared_by_macro(struct rewrite rewrite, const struct ps_token *name,
                                 size_t skipped)
{
    struct ps_argument argument =
        ps_token_is_among(name - 1, "( ,") ? ps_find_argument(name) : (struct ps_argument){0};
    const struct ps_token *macro = argument.bracket ? argument.bracket - 1 : NULL;
    if (!macro || !(macro->traits & PS_IS_MACRO || macro->in_directive) ||
        ++rewrite.depth > MAX_DEPTH)
        return false;
    for (struct ps_mention each =
             ps_first_mention(rewrite.around->units, macro->text, macro->length);
         each.unit && --*rewrite.steps > 0; ps_next_mention(&each)) {
        struct ps_token *closer =
            ps_token_starts(each.token - 2, "define") ? end_of_params(each.token) : NULL;
        if (!closer || each.token->is_disabled)
            continue;
        const struct ps_token *param = each.token + 2;
        size_t left = argument.index + skipped;
        for (; left > 0 && param < closer && ps_token_is(param + 1, ","); left--)
            param += 2;
        rewrite.function = closer + 1;
        struct local local;
        for (struct ps_token *word = closer + 1; word->in_directive && !word->starts_directive;
             word++)
            if ((ps_token_is(param, ".") ? ps_token_is(word, "__VA_ARGS__")
                                         : ps_tokens_match(word, param)) &&
                (read_local(&rewrite, word, &local) || looks_declared(word) ||
                 is_declared_by_macro(rewrite, word, left)))
                return true;
    }
    return false;
}

/* Whether a declaration in the function could change what the token means. */
static bool is_own_word(const struct ps_token *token)
{
    return token->kind == PS_TOKEN_WORD && !ps_token_is_among(token - 1, ". " PS_FOREIGN_MARK) &&
           !ps_token_spells(token - 2, "->") && !ps_token_spells(token - 2, "::") &&
           !ps_token_is_among(token, "const unsigned bool char short int long float double");
}

/* Whether a declaration that find_local() does not see may be what `name` means at `place`. If it
 * has `found` a local, only a later one can be. */
static bool may_be_hidden(struct rewrite rewrite, const struct ps_token *name,
                          const struct ps_token *place, const struct ps_token *found)
{
    uintptr_t start = (uintptr_t)(found ? found + 1 : rewrite.function);
    bool is_free = !found && !place->in_directive && !ps_span_has(rewrite.around->params, name);
    for (struct ps_mention each = ps_first_mention(rewrite.around->units, name->text, name->length);
         each.unit && --*rewrite.steps > 0; ps_next_mention(&each)) {
        const struct ps_token *macro = ps_macro_around(each.token);
        bool is_near = (uintptr_t)each.token >= start && (uintptr_t)each.token < (uintptr_t)place;
        /* Any class can be a base, and any macro can have been used on the way. */
        bool is_far =
            is_free && (macro ? !(macro->traits & (PS_HAS_GLOBAL | PS_HAS_DEVICE))
                              : each.token->is_in_class && rewrite.around->may_be_in_class);
        if (each.token->is_disabled || (each.token->in_directive && !macro) || !(is_near || is_far))
            continue;
        struct local local;
        rewrite.function = each.unit->tokens.first;
        if (read_local(&rewrite, each.token, &local)
                ? is_far
                : looks_declared(each.token) || is_declared_by_macro(rewrite, each.token, 0))
            return true;
    }
    return false;
}

/* A macro is expanded only outside the function, where the names in its body must mean the same. */
// NOLINTNEXTLINE(misc-no-recursion)
static bool expands_to_local(struct rewrite rewrite, const struct ps_token *name,
                             struct ps_token *place)
{
    rewrite.depth++;
    for (struct ps_mention each = ps_first_mention(rewrite.around->units, name->text, name->length);
         each.unit && rewrite.depth < MAX_DEPTH && --*rewrite.steps > 0; ps_next_mention(&each)) {
        if (!ps_token_starts(each.token - 2, "define") || each.token->is_disabled)
            continue;
        const struct ps_token *end = ps_directive_end(each.token);
        struct ps_token *closer = end_of_params(each.token);
        struct ps_span head = {each.token, (closer ? closer : each.token) + 1};
        struct local local;
        for (const struct ps_token *word = head.end; word < end; word++)
            if (is_own_word(word) && !ps_span_has(head, word) &&
                (find_local(&rewrite, word, place, &local) ||
                 (!place->in_directive && ps_span_has(rewrite.around->params, word)) ||
                 may_be_hidden(rewrite, word, place, NULL) ||
                 expands_to_local(rewrite, word, place)))
                return true;
    }
    return false;
}

static void put_text(struct rewrite rewrite, struct ps_span text, struct ps_token *place,
                     bool needs_value);

// NOLINTNEXTLINE(misc-no-recursion)
static void put_local(struct rewrite rewrite, struct local local, struct ps_token *place,
                      bool needs_value)
{
    rewrite.depth++;
    struct ps_span value = {local.name + 2, ps_end_of_argument(local.name + 2, place)};
    bool has_value = ps_token_is(local.name + 1, "=");
    bool is_alias = ps_token_is_among(local.type.first, "typedef using");
    bool is_constant = needs_value && has_value &&
                       ps_has_word(local.type.first, local.type.end, "const constexpr");
    bool is_array = ps_token_is(local.name + 1, "[");
    if (has_value && (is_alias || ps_has_word(local.type.first, local.type.end, "auto"))) {
        bool adds_const =
            ps_has_word(local.type.first, local.type.end, "const") && ps_token_is(local.stars, "*");
        ps_bytes_printf(rewrite.out, is_alias     ? " penstock_same<"
                                     : adds_const ? " penstock_to_const("
                                                  : " (");
        put_text(rewrite, value, local.name, needs_value);
        ps_bytes_printf(rewrite.out, is_alias ? " >" : ")");
        return;
    }
    /* A pointer can stand for an array only in a variable, and only for its first dimension. */
    const struct ps_token *closer = is_array ? ps_find_closer(local.name + 1, place) : NULL;
    *rewrite.is_certain &= !closer || (!is_alias && !ps_token_is(closer + 1, "["));
    ps_bytes_printf(rewrite.out, " penstock_%s<",
                    is_alias      ? "same"
                    : is_constant ? "constant"
                                  : "value");
    put_text(rewrite, local.type, local.type.first, true);
    put_text(rewrite, (struct ps_span){local.stars, local.name}, rewrite.function, true);
    ps_bytes_printf(rewrite.out, "%s >%s", is_array ? "*" : "", is_alias ? "" : "(");
    if (is_constant)
        put_text(rewrite, value, local.name, true);
    ps_bytes_printf(rewrite.out, "%s", is_alias ? "" : ")");
}

/* Within decltype only a variable's type matters, which its initialiser may not have. */
// NOLINTNEXTLINE(misc-no-recursion)
static void put_text(struct rewrite rewrite, struct ps_span text, struct ps_token *place,
                     bool needs_value)
{
    const struct ps_token *end_of_decltype = NULL;
    for (struct ps_token *token = text.first; token < text.end; token++) {
        if (end_of_decltype && token > end_of_decltype)
            end_of_decltype = NULL;
        if (!end_of_decltype && ps_token_is(token, "decltype") && ps_token_is(token + 1, "("))
            end_of_decltype = ps_find_closer(token + 1, text.end);
        struct local local;
        bool is_own = is_own_word(token);
        bool is_local = is_own && find_local(&rewrite, token, place, &local);
        if (is_own && *rewrite.is_certain)
            *rewrite.is_certain &=
                (!is_local || rewrite.depth < MAX_DEPTH) &&
                !may_be_hidden(rewrite, token, place, is_local ? local.name : NULL) &&
                !expands_to_local(rewrite, token, place);
        if (is_local && *rewrite.is_certain)
            put_local(rewrite, local, place, needs_value && !end_of_decltype);
        else if (!ps_token_is_among(token, "typedef static constexpr register"))
            ps_put_token(rewrite.out, token);
    }
}

bool ps_put_without_locals(struct ps_bytes *out, struct ps_span text,
                           const struct ps_surroundings *around, long *steps)
{
    bool is_certain = true;
    put_text((struct rewrite){out, around, around->before.first, steps, &is_certain}, text,
             around->before.end, true);
    return is_certain;
}
