/*
 * A unit is an in-memory copy of the user's source or of one of the user's headers. The compiler
 * gets these copies and never the files, so the cache's hashes cover exactly what was compiled.
 */
#ifndef PS_JIT_SOURCE_UNIT_H
#define PS_JIT_SOURCE_UNIT_H

#include "base/hash.h"
#include "jit/source/decls.h"
#include "jit/source/index.h"

enum { PS_MAX_UNITS = 4096, PS_LABEL_BYTES = 128 };

struct ps_unit {
    struct ps_unit *next;
    char *name; /* for the log */
    bool is_file;
    struct ps_hash identity; /* equal for two paths to the same header */
    long changed;            /* the nanoseconds field of the file's ctime */

    /* A compiler could mistake `name` for an option or a path, so it gets this sanitised, unique
     * label instead. */
    char label[PS_LABEL_BYTES];
    char quoted_label[PS_LABEL_BYTES + 4]; /* for an #include */

    struct ps_bytes text;
    struct ps_tokens tokens;
    struct ps_bytes words; /* an index of the words and strings, with those of directives first */
    struct ps_decls decls;
    struct ps_bytes edited;
    /* Only for the first unit: a library's header was left out, so a name can be unknown without
     * being misspelt. */
    bool lacks_library;
};

/* Decodes and tokenises the data. The unit is appended to `units` even if that fails. Returns 0,
 * ECOMPILE, E2BIG, ESETUP or ENOMEM. */
int ps_unit_add(struct ps_unit **units, const char *name, const char *data, size_t size,
                struct ps_unit **added, struct ps_error *error);
void ps_units_free(struct ps_unit *units);

/* Returns the unit that an #include names, or NULL if the header is not the user's. This works
 * until the other headers are resolved, which replaces their tokens too. */
static inline struct ps_unit *ps_included_unit(const struct ps_token *token)
{
    if (token->kind != PS_TOKEN_HEADER || !token->replacement || !token->replacement[0])
        return NULL;
    return (struct ps_unit *)(token->replacement - offsetof(struct ps_unit, quoted_label));
}

/* Appends `words` and the names of the macros that contain one of them, separated by spaces. A
 * macro that contains a whole definition counts only with `also_definitions`. */
void ps_units_list_synonyms(const struct ps_unit *units, const char *words, bool also_definitions,
                            struct ps_bytes *list);

/* A token and the unit that it is in. */
struct ps_source_loc {
    const struct ps_unit *unit; /* NULL if there is none */
    const struct ps_token *token;
};
/* Finds the first token that is one of the words in `list` and has not been replaced. */
struct ps_source_loc ps_units_find(const struct ps_unit *units, const char *list);

/* Returns the first entry of `unit->words` that has this spelling, or NULL. */
struct ps_entry *ps_unit_find_word(const struct ps_unit *unit, const char *text, size_t length);

/* Steps through the tokens that spell a word or a string. Within a unit, it takes those in
 * directives and then the others, each in the source's order. */
struct ps_mention {
    const struct ps_unit *unit; /* NULL after the last */
    struct ps_token *token;
    struct ps_entry *entry;
};
struct ps_mention ps_first_mention(const struct ps_unit *units, const char *text, size_t length);
void ps_next_mention(struct ps_mention *mention);

/* Returns the first function of this name that has a body, or NULL. */
const struct ps_declaration *ps_units_find_function(const struct ps_unit *units,
                                                    const struct ps_token *name);

#endif
