#include "jit/source/unit.h"

#include "base/failure.h"
#include "jit/source/encoding.h"

#include <ctype.h>
#include <stdlib.h>

static void make_label(const struct ps_unit *units, struct ps_unit *unit, size_t number)
{
    const char *slash = strrchr(unit->name, '/');
    char base[PS_LABEL_BYTES];
    ps_format(base, sizeof base, "%.100s", slash ? slash + 1 : unit->name);
    for (char *letter = base; *letter; letter++)
        if (!isalnum((unsigned char)*letter) && !strchr("._-", *letter))
            *letter = '_';
    ps_format(unit->label, sizeof unit->label, "%s",
              base[0] && base[0] != '.' ? base : "kernel.cu");
    /* Sanitising removes every '+', so a numbered label cannot collide with an unnumbered one. */
    for (; units != unit; units = units->next)
        if (strcmp(units->label, unit->label) == 0)
            ps_format(unit->label, sizeof unit->label, "%zu+%s", number, base);
}

static bool index_words(struct ps_unit *unit)
{
    for (struct ps_token *token = unit->tokens.first; token < unit->tokens.end; token++)
        if (token->kind == PS_TOKEN_WORD || *token->text == '"')
            ps_index_add(&unit->words,
                         (struct ps_entry){token, (size_t)(token - unit->tokens.first),
                                           !token->in_directive});
    ps_index_sort(&unit->words);
    return !unit->words.failed;
}

int ps_unit_add(struct ps_unit **units, const char *name, const char *data, size_t size,
                struct ps_unit **added, struct ps_error *error)
{
    size_t count = 0;
    struct ps_unit **end = units;
    for (; *end; end = &(*end)->next)
        count++;
    if (count == PS_MAX_UNITS)
        return PS_FAIL(error, PENSTOCK_E2BIG, "the source includes more than %d headers",
                       PS_MAX_UNITS - 1);
    struct ps_unit *unit = *added = *end = calloc(1, sizeof *unit);
    if (!unit || !(unit->name = strdup(name)))
        return ps_fail_no_memory(error);
    make_label(*units, unit, count);

    int status = ps_decode_text(name, data, size, &unit->text, error);
    if (status != 0)
        return status;
    bool has_memory = ps_tokens_read(&unit->tokens, unit->text.data) && index_words(unit) &&
                      ps_decls_read(&unit->decls, unit->tokens.first, unit->tokens.end);
    return has_memory ? 0 : ps_fail_no_memory(error);
}

void ps_units_free(struct ps_unit *units)
{
    while (units) {
        struct ps_unit *unit = units;
        units = unit->next;
        ps_bytes_free(&unit->edited);
        ps_decls_free(&unit->decls);
        ps_bytes_free(&unit->words);
        ps_tokens_free(&unit->tokens);
        ps_bytes_free(&unit->text);
        free(unit->name);
        free(unit);
    }
}

struct ps_entry *ps_unit_find_word(const struct ps_unit *unit, const char *text, size_t length)
{
    return ps_index_find(&unit->words, &(struct ps_token){text, .length = (uint32_t)length});
}

struct ps_mention ps_first_mention(const struct ps_unit *units, const char *text, size_t length)
{
    for (; units; units = units->next) {
        struct ps_entry *entry = ps_unit_find_word(units, text, length);
        if (entry)
            return (struct ps_mention){units, entry->name, entry};
    }
    return (struct ps_mention){0};
}

void ps_next_mention(struct ps_mention *mention)
{
    struct ps_entry *next = ps_index_next(&mention->unit->words, mention->entry);
    *mention =
        next ? (struct ps_mention){mention->unit, next->name, next}
             : ps_first_mention(mention->unit->next, mention->token->text, mention->token->length);
}

struct ps_source_loc ps_units_find(const struct ps_unit *units, const char *list)
{
    for (; units; units = units->next) {
        const struct ps_token *first = NULL;
        for (const char *word = list; *word; word += strspn(word, " ")) {
            size_t length = strcspn(word, " ");
            for (struct ps_entry *each = ps_unit_find_word(units, word, length); each;
                 each = ps_index_next(&units->words, each))
                if (!each->name->replacement && (!first || each->name < first))
                    first = each->name;
            word += length;
        }
        if (first)
            return (struct ps_source_loc){units, first};
    }
    return (struct ps_source_loc){0};
}

void ps_units_list_synonyms(const struct ps_unit *units, const char *words, bool also_definitions,
                            struct ps_bytes *list)
{
    ps_bytes_printf(list, "%s", words);
    /* The list grows while it is read, until no other macro contains one of its words. */
    for (size_t at = 0, length; at < list->size; at += length + 1) {
        length = strcspn(list->data + at, " ");
        for (const struct ps_unit *unit = units; unit; unit = unit->next) {
            for (struct ps_entry *each = ps_unit_find_word(unit, list->data + at, length);
                 each && !each->is_secondary; each = ps_index_next(&unit->words, each)) {
                struct ps_token *macro = ps_macro_around(each->name);
                if (macro && !ps_token_is_among(macro, list->data) &&
                    (also_definitions || !ps_has_word(macro, ps_directive_end(macro), "{ ;")))
                    ps_bytes_printf(list, " %.*s", (int)macro->length, macro->text);
            }
        }
    }
}

const struct ps_declaration *ps_units_find_function(const struct ps_unit *units,
                                                    const struct ps_token *name)
{
    for (struct ps_mention each = ps_first_mention(units, name->text, name->length); each.unit;
         ps_next_mention(&each)) {
        const struct ps_declaration *function =
            each.token->is_declared ? ps_decls_find(&each.unit->decls, each.token) : NULL;
        if (function && function->name == each.token && function->body != function->last)
            return function;
    }
    return NULL;
}
