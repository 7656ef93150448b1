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
    bool has_memory = ps_tokens_read(&unit->tokens, unit->text.data) &&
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
        ps_tokens_free(&unit->tokens);
        ps_bytes_free(&unit->text);
        free(unit->name);
        free(unit);
    }
}

struct ps_source_loc ps_units_find(const struct ps_unit *units, const char *list)
{
    for (; units; units = units->next)
        for (const struct ps_token *token = units->tokens.first; token < units->tokens.end; token++)
            if (!token->replacement && ps_token_is_among(token, list))
                return (struct ps_source_loc){units, token};
    return (struct ps_source_loc){0};
}

void ps_units_list_synonyms(const struct ps_unit *units, const char *words, bool also_definitions,
                            struct ps_bytes *list)
{
    ps_bytes_printf(list, "%s", words);
    for (; units; units = units->next) {
        for (struct ps_token *token = units->tokens.first; token < units->tokens.end; token++) {
            if (!ps_token_starts(token, "define"))
                continue;
            const struct ps_token *end = ps_directive_end(token);
            const struct ps_token *word = token + 3;
            while (word < end && !ps_token_is_among(word, ps_bytes_text(list)))
                word++;
            const struct ps_token *stop = token + 3;
            while (stop < end && (also_definitions || !ps_token_is_among(stop, "{ ;")))
                stop++;
            if (word < end && stop >= end)
                ps_bytes_printf(list, " %.*s", (int)token[2].length, token[2].text);
        }
    }
}

const struct ps_declaration *ps_units_find_function(const struct ps_unit *units,
                                                    const struct ps_token *name)
{
    for (; units; units = units->next) {
        for (size_t i = 0; i < units->decls.count; i++) {
            const struct ps_declaration *function = &units->decls.items[i];
            if (function->name && function->body != function->last &&
                ps_tokens_match(function->name, name))
                return function;
        }
    }
    return NULL;
}
