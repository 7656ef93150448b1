/* A table that is searched by a token's spelling. Several entries can have one name. */
#ifndef PS_JIT_SOURCE_INDEX_H
#define PS_JIT_SOURCE_INDEX_H

#include "jit/source/tokens.h"

/* The table's user gives the other fields their meaning. */
struct ps_entry {
    struct ps_token *name;
    size_t value;
    bool is_secondary; /* such entries follow the others of their name */
    bool is_visited;
};

/* An index is an array of entries in a ps_bytes. It must be sorted before it is searched. */
void ps_index_add(struct ps_bytes *index, struct ps_entry entry);
void ps_index_sort(struct ps_bytes *index);

/* Adds the name in each #define. */
void ps_index_macros(const struct ps_tokens *tokens, struct ps_bytes *index);

/* These return the first and the next entry of a name, or NULL. */
struct ps_entry *ps_index_find(const struct ps_bytes *index, const struct ps_token *name);
struct ps_entry *ps_index_next(const struct ps_bytes *index, struct ps_entry *entry);

#endif
