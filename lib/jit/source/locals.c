#include "jit/source/locals.h"

enum { MAX_DEPTH = 16 };

struct local {
    struct ps_span type; /* the specifiers that all names of the declaration share */
    struct ps_token *stars;
    struct ps_token *name;
};

struct rewrite {
    struct ps_bytes *out;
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

/* Searches backwards from `token`, past the blocks that have ended and the parentheses before them,
 * whose variables have ended too. */
static bool find_local(const struct rewrite *rewrite, const struct ps_token *name,
                       struct ps_token *token, struct local *local)
{
    bool is_in_head = false;
    for (long depth = 0, ifs = 0, parentheses = 0;
         --token >= rewrite->function && --*rewrite->steps > 0;) {
        ifs += ps_token_starts(token, "endif") -
               (ifs > 0 && token->starts_directive && ps_starts_with(token[1].text, "if"));
        if (parentheses == 0 && ps_token_is_among(token, "; {"))
            is_in_head = depth == 1 && ps_token_is(token, "{");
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
    ps_bytes_printf(rewrite.out, " ");
    if (has_value && (is_alias || ps_has_word(local.type.first, local.type.end, "auto"))) {
        ps_bytes_printf(rewrite.out, "%s", is_alias ? "" : "(");
        put_text(rewrite, value, local.name, needs_value);
        ps_bytes_printf(rewrite.out, "%s", is_alias ? "" : ")");
        return;
    }
    ps_bytes_printf(rewrite.out, "%s",
                    is_alias      ? ""
                    : is_constant ? "penstock_constant<"
                                  : "penstock_value<");
    put_text(rewrite, local.type, local.type.first, true);
    put_text(rewrite, (struct ps_span){local.stars, local.name}, rewrite.function, true);
    ps_bytes_printf(rewrite.out, "%s%s", ps_token_is(local.name + 1, "[") ? "*" : "",
                    is_alias ? "" : ">(");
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
        bool is_selected = ps_token_is(token - 1, ".") || ps_token_spells(token - 2, "->") ||
                           ps_token_spells(token - 2, "::");
        struct local local;
        if (token->kind == PS_TOKEN_WORD && !is_selected && rewrite.depth < MAX_DEPTH &&
            find_local(&rewrite, token, place, &local))
            put_local(rewrite, local, place, needs_value && !end_of_decltype);
        else if (!ps_token_is_among(token, "typedef static constexpr register"))
            ps_put_token(rewrite.out, token);
    }
}

bool ps_put_without_locals(struct ps_bytes *out, struct ps_span text, struct ps_span before,
                           long *steps)
{
    bool is_certain = true;
    put_text((struct rewrite){out, before.first, steps, &is_certain}, text, before.end, true);
    return is_certain;
}
