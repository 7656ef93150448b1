/*
 * A set of views that can tell whether a new view overlaps any of them. No call can fail.
 *
 * A single interval tree would cost several times as much as the rest of a small batch. So the
 * address space is divided into cells, whose sizes are powers of four. An entry belongs to the cell
 * in which it starts, of the smallest size that is at least its length. Cells are hashed to many
 * small trees. Until a set of more than a few entries is searched, they are only kept in a list,
 * which is cheaper still. That list also serves if memory runs out.
 */
#ifndef PS_CLIENT_MEMORY_VIEW_SET_H
#define PS_CLIENT_MEMORY_VIEW_SET_H

#include "base/list.h"
#include "wire/view.h"

/* An entry is kept small, since each cache line of a batch adds to the cost of a submit. */
struct ps_view_entry {
    union {
        struct ps_node node;               /* in the list */
        struct ps_view_entry *children[2]; /* in a tree, by start */
    };
    uint64_t subtree_end; /* the highest `end` from here down */
    uint64_t start;
    uint64_t end;   /* past its last byte */
    uint32_t width; /* both as in ps_view */
    uint32_t pitch;
};

/* The view must not be empty, and its pitch is at most PS_MAX_PITCH. */
static inline void ps_view_entry_init(struct ps_view_entry *entry, const struct ps_view *view)
{
    entry->start = view->offset;
    entry->end = view->offset + ps_view_span(view);
    entry->width = (uint32_t)view->width;
    entry->pitch = (uint32_t)view->pitch;
}

bool ps_view_entries_overlap(const struct ps_view_entry *a, const struct ps_view_entry *b);

/* A zeroed set is valid and empty. */
struct ps_view_set {
    struct ps_list list;         /* the entries that are not in the table */
    struct ps_view_table *table; /* or NULL */
    uint32_t count;
};

/* Entries may overlap each other. Each spans at most 2^62 bytes. */
void ps_view_set_add(struct ps_view_set *set, struct ps_view_entry *entry);
void ps_view_set_remove(struct ps_view_set *set, struct ps_view_entry *entry);

/* Returns an entry that overlaps `sought`, as ps_views_overlap() defines it, or NULL. */
const struct ps_view_entry *ps_view_set_find(struct ps_view_set *set,
                                             const struct ps_view_entry *sought);

/* Frees the table. The set stays valid if it is empty. */
void ps_view_set_free(struct ps_view_set *set);

#endif
