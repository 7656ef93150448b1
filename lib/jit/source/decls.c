#include "jit/source/decls.h"

#include <stdlib.h>

enum { MAX_SCOPE_DEPTH = 64 };

/* These words are not the name that is declared, and their parentheses hold no parameters. */
static const char attributes[] =
    "__launch_bounds__ __maxnreg__ __cluster_dims__ __attribute__ __align__ __declspec alignas "
    "decltype noexcept throw sizeof static_assert _Pragma const volatile override final try";

/* The state within one declaration. */
struct reader {
    struct ps_declaration *item;
    const struct ps_token *end;
    struct ps_token *word; /* the latest that could be a declared name */
    struct ps_token *key;  /* struct, class, union or enum, until its body */
    struct ps_token *tail; /* the start of an initialiser, of bases or of a trailing return type */
    bool has_value;
};

static struct ps_token *next_in_code(struct ps_token *token)
{
    do
        token++;
    while (token->in_directive || token->is_disabled);
    return token;
}

/* Each branch of an #if can open the same block, so only the first branch counts. */
struct ps_token *ps_find_closer(struct ps_token *opener, const struct ps_token *end)
{
    const char *pair = strchr("(){}[]<>", *opener->text);
    long depth = 0;
    long parentheses = 0;
    long skipped_ifs = 0;
    for (struct ps_token *token = opener; token < end; token++) {
        if (token->starts_directive && skipped_ifs > 0)
            skipped_ifs += ps_starts_with(token[1].text, "if") - ps_token_is(token + 1, "endif");
        else if (token->starts_directive && !token[-1].is_disabled)
            skipped_ifs = ps_token_is_among(token + 1, "else elif");
        if (token->kind != PS_TOKEN_PUNCT || token->in_directive != opener->in_directive ||
            token->is_disabled || skipped_ifs > 0)
            continue;
        if (*pair == '<' && *token->text == ';')
            return NULL;
        parentheses += *pair == '<' ? (*token->text == '(') - (*token->text == ')') : 0;
        if (*pair == '<' && (ps_token_spells(token, "<<") || ps_token_spells(token, "<=") ||
                             ps_token_spells(token, "->")))
            token++;
        else if (parentheses == 0 &&
                 (depth += (*token->text == pair[0]) - (*token->text == pair[1])) == 0)
            return token;
    }
    return NULL;
}

static struct ps_token *read_parentheses(struct reader *reader, struct ps_token *opener)
{
    struct ps_token *closer = ps_find_closer(opener, reader->end);
    struct ps_token *word = reader->word;
    if (!closer || reader->tail || !word || word - 1 == reader->key)
        return closer;
    /* The name of a pointer to a function or to an array is inside the parentheses. */
    if (ps_token_is_among(closer + 1, "( [") && !ps_token_spells(closer + 1, "[[")) {
        for (struct ps_token *token = opener; token < closer; token++)
            token->is_declared =
                token->kind == PS_TOKEN_WORD && ps_token_is_among(token + 1, ") [ (");
        return closer;
    }
    word->is_declared = true;
    reader->item->is_function = !reader->item->body;
    bool is_plain = word != reader->item->first && !ps_token_is_among(word - 1, ": ~") &&
                    !ps_token_is(word, "operator");
    reader->item->name = is_plain ? word : NULL;
    reader->key = NULL;
    return closer;
}

static struct ps_token *read_braces(struct reader *reader, struct ps_token *brace)
{
    struct ps_declaration *item = reader->item;
    struct ps_token *closer = ps_find_closer(brace, reader->end);
    bool has_colon = reader->tail && ps_token_is(reader->tail, ":");
    bool initialises_member = has_colon && item->is_function && closer &&
                              ps_token_is_among(next_in_code(closer), ", { .");
    if (!closer || initialises_member || (reader->tail && ps_token_is(reader->tail, "=")))
        return closer;
    if (!item->body && (item->is_function || reader->key))
        item->body = has_colon ? reader->tail : brace;
    bool is_enum = reader->key && ps_has_word(item->first, brace, "enum");
    item->is_class |= reader->key && !is_enum;
    for (struct ps_token *token = brace + 1; is_enum && token < closer; token++)
        token->is_declared = token->kind == PS_TOKEN_WORD && !token->in_directive;
    if (item->is_function || (!reader->key && !ps_token_is_among(next_in_code(closer), "; ,")))
        item->last = closer;
    reader->key = reader->tail = NULL;
    return closer;
}

static struct ps_token *read_word(struct reader *reader, struct ps_token *token)
{
    struct ps_declaration *item = reader->item;
    if (!reader->tail && item->is_function && ps_token_is(token, "requires"))
        reader->tail = token;
    if (reader->tail ||
        (item->is_function && token->traits & PS_IS_MACRO && !ps_token_is(token + 1, "(")))
        return token;
    if (ps_token_is_among(token, attributes))
        return ps_token_is(token + 1, "(") ? ps_find_closer(token + 1, reader->end) : token;
    /* Any parentheses so far belonged to a macro in front of the declaration. */
    item->is_function = false;
    bool is_key = ps_token_is_among(token, "struct class union enum");
    reader->key = is_key ? token : reader->key;
    reader->word = is_key ? NULL : token;
    if (ps_token_is(token, "operator") && token + 1 < reader->end)
        for (token++; token + 1 < reader->end && !ps_token_is_among(token + 1, "( ;");)
            token++;
    return token;
}

/* Returns the last token consumed, or NULL if a bracket is not closed. */
static struct ps_token *read_token(struct reader *reader, struct ps_token *token)
{
    if (token->traits & PS_OPENS_BLOCK)
        return NULL;
    if (token->kind == PS_TOKEN_WORD)
        return read_word(reader, token);
    if (ps_token_spells(token, "::"))
        return token + 1;
    if (ps_token_is(token, "<") && reader->word)
        return ps_find_closer(token, reader->end);
    if (reader->word && ps_token_is_among(token, "; , = [ { :"))
        reader->word->is_declared = true;
    if (ps_token_is(token, ";"))
        reader->item->last = token;
    if (ps_token_is(token, ",") && reader->tail && ps_token_is(reader->tail, "="))
        reader->tail = NULL;
    else if (ps_token_is(token, "=") || (!reader->tail && ps_token_is_among(token, ": -")))
        reader->tail = token;
    reader->has_value |= ps_token_is(token, "=");
    struct ps_token *last = ps_token_is(token, "(")   ? read_parentheses(reader, token)
                            : ps_token_is(token, "{") ? read_braces(reader, token)
                            : ps_token_is(token, "[") ? ps_find_closer(token, reader->end)
                                                      : token;
    reader->word = ps_token_is_among(token, "* &") ? reader->word : NULL;
    return last;
}

/* A macro that makes whole declarations needs no semicolon. Returns its last token, or NULL. */
static struct ps_token *read_macro_call(struct ps_token *name, const struct ps_token *end)
{
    struct ps_token *last = ps_token_is(name + 1, "(") ? ps_find_closer(name + 1, end) : name;
    if (!last || name->kind != PS_TOKEN_WORD || name->traits & PS_OPENS_BLOCK)
        return NULL;
    const struct ps_token *next = next_in_code(last);
    bool looks_whole = last != name && next->line > last->line && !name->traits &&
                       next->kind == PS_TOKEN_WORD && !ps_token_is_among(next, attributes) &&
                       *name->text != '_' && !ps_token_is_among(name, attributes);
    bool is_whole = name->traits & PS_HAS_STATEMENT && !ps_token_is(next, "{");
    name->is_declared = is_whole || looks_whole;
    return name->is_declared ? last : NULL;
}

/* Returns the brace if a namespace or an extern "C" block starts here, or else NULL. */
static struct ps_token *read_scope(struct ps_token *token, char *scope)
{
    token += ps_token_is(token, "inline");
    struct ps_token *brace = next_in_code(token);
    if (ps_token_is(token, "extern") && brace->kind == PS_TOKEN_LITERAL)
        brace = next_in_code(brace);
    else if (!ps_token_is(token, "namespace"))
        return NULL;
    while (ps_token_is(token, "namespace") && (brace->kind == PS_TOKEN_WORD || *brace->text == ':'))
        brace = next_in_code(brace);
    for (token++; ps_token_is(brace, "{") && token < brace; token = next_in_code(token))
        if (token->kind == PS_TOKEN_WORD)
            ps_format_append(scope, PS_MAX_SCOPE_BYTES, "%.*s::", (int)token->length, token->text);
    return ps_token_is(brace, "{") ? brace : NULL;
}

/* Returns the declaration's last token, or NULL if a bracket is not closed. */
static struct ps_token *read_item(struct ps_declaration *item, const struct ps_token *end)
{
    struct reader reader = {item, end};
    item->name = item->body = NULL;
    item->is_function = item->is_class = false;
    item->last = read_macro_call(item->first, end);
    for (struct ps_token *token = item->first; !item->last; token = next_in_code(token)) {
        if (!(token = read_token(&reader, token)))
            return NULL;
        if (next_in_code(token) >= end || ps_token_is(next_in_code(token), "}"))
            item->last = token;
    }
    item->body = item->body ? item->body : item->last;
    item->is_function &=
        !reader.has_value && !ps_head_has(item, "typedef") && ps_token_is_among(item->last, "; }");
    item->name = item->is_function ? item->name : NULL;
    return item->last;
}

bool ps_decls_read(struct ps_decls *decls, struct ps_token *first, const struct ps_token *end)
{
    struct ps_bytes found = {0};
    struct ps_declaration item = {0};
    size_t scope_lengths[MAX_SCOPE_DEPTH + 1];
    int depth = 0;
    struct ps_token *token = first - 1;
    while (token && depth >= 0 && depth < MAX_SCOPE_DEPTH && (token = next_in_code(token)) < end) {
        scope_lengths[depth] = strlen(item.scope);
        item.first = token;
        struct ps_token *brace = read_scope(token, item.scope);
        depth += (brace != NULL) - ps_token_is(token, "}");
        if (brace || ps_token_is_among(token, "public protected private"))
            token = brace ? brace : token + 1;
        else if (ps_token_is(token, "}") && depth >= 0)
            item.scope[scope_lengths[depth]] = '\0';
        else if (!ps_token_is_among(token, "; }") && (token = read_item(&item, end)))
            ps_bytes_put(&found, &item, sizeof item);
    }
    bool is_valid = token && depth == 0;
    *decls =
        (struct ps_decls){(void *)found.data, is_valid ? found.size / sizeof item : 0, !is_valid};
    return !found.failed;
}

void ps_decls_free(struct ps_decls *decls)
{
    free(decls->items);
    *decls = (struct ps_decls){0};
}

const struct ps_declaration *ps_decls_find(const struct ps_decls *decls,
                                           const struct ps_token *token)
{
    for (size_t low = 0, high = decls->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (token < decls->items[middle].first)
            high = middle;
        else if (token > decls->items[middle].last)
            low = middle + 1;
        else
            return &decls->items[middle];
    }
    return NULL;
}

bool ps_head_has(const struct ps_declaration *function, const char *list)
{
    for (struct ps_token *token = function->first; token < function->body;
         token = next_in_code(token))
        if (ps_token_is_among(token, list))
            return true;
    return false;
}
