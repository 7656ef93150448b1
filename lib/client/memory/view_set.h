/*
 * A set of views that can tell whether a new view overlaps any of them. It allocates nothing.
 *
 * A single interval tree would cost several times as much as the rest of a small batch. So the
 * address space is divided into cells, whose sizes are powers of four. An entry belongs to the cell
 * in which it starts, of the smallest size that is at least its length. Cells are hashed to many
 * small trees. Until a set is first searched its entries are only kept in a list, which is cheaper
 * still.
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

enum { PS_MOST_VIEW_TABLE_BITS = 18 };

/* Sets of different addresses can share a table. A zeroed table is empty. Only the first 2^bits
 * trees are in use, a few times as many as there are entries, so searching them all stays cheap. */
struct ps_view_table {
    uint64_t count;
    int bits;
    struct ps_view_entry *trees[1 << PS_MOST_VIEW_TABLE_BITS];
};

/* A zeroed set is valid and empty. */
struct ps_view_set {
    struct ps_list list;
    struct ps_view_table *table; /* NULL while its entries are in the list */
    uint64_t cell_sizes;         /* the OR of its entries' sizes, and of some removed ones */
    uint64_t count;
};

/* Most trees are empty or have one entry, and the inline functions below deal with those. These
 * three do the rest, and the first two return the new root. */
struct ps_view_entry *ps_view_tree_insert(struct ps_view_entry *root, struct ps_view_entry *entry);
struct ps_view_entry *ps_view_tree_erase(struct ps_view_entry *root,
                                         const struct ps_view_entry *entry);
const struct ps_view_entry *ps_view_tree_search(const struct ps_view_entry *root,
                                                const struct ps_view_entry *sought);

void ps_view_set_move_to_table(struct ps_view_set *set, struct ps_view_table *table);
void ps_view_table_resize(struct ps_view_table *table); /* to suit its count */

/* This is for a view that covers so many cells that searching every tree is cheaper. */
const struct ps_view_entry *ps_view_table_search_all(struct ps_view_table *table,
                                                     const struct ps_view_entry *sought);

/* The logarithm of the size of the entry's cell, which is at least 4 bytes. Reductions write
 * adjacent numbers, and larger cells would gather those into deep trees. */
static inline int ps_cell_bits_of(const struct ps_view_entry *entry)
{
    return (65 - __builtin_clzll((entry->end - entry->start - 1) | 3)) & ~1;
}

/* Neighbouring cells get neighbouring trees, for cache locality. The upper bits are added so that
 * cells at a regular stride spread out too. */
static inline struct ps_view_entry **ps_tree_of_cell(struct ps_view_table *table, uint64_t cell)
{
    int bits = table->bits;
    return &table->trees[(cell + (cell >> bits) + (cell >> 2 * bits)) & ((1U << bits) - 1)];
}

static inline void ps_view_table_put(struct ps_view_table *table, struct ps_view_entry *entry)
{
    struct ps_view_entry **tree = ps_tree_of_cell(table, entry->start >> ps_cell_bits_of(entry));
    entry->children[0] = entry->children[1] = NULL;
    entry->subtree_end = entry->end;
    *tree = *tree ? ps_view_tree_insert(*tree, entry) : entry;
}

/* Entries may overlap each other. Each spans at most 2^62 bytes. */
static inline void ps_view_set_add(struct ps_view_set *set, struct ps_view_entry *entry)
{
    struct ps_view_table *table = set->table;
    set->count++;
    if (!table) {
        ps_list_append(&set->list, &entry->node);
        return;
    }
    if (++table->count > (1U << table->bits) / 2 && table->bits < PS_MOST_VIEW_TABLE_BITS)
        ps_view_table_resize(table);
    set->cell_sizes |= UINT64_C(1) << ps_cell_bits_of(entry);
    ps_view_table_put(table, entry);
}

static inline void ps_view_set_remove(struct ps_view_set *set, struct ps_view_entry *entry)
{
    if (set->table) {
        struct ps_view_entry **tree =
            ps_tree_of_cell(set->table, entry->start >> ps_cell_bits_of(entry));
        bool is_alone = *tree == entry && !entry->children[0] && !entry->children[1];
        *tree = is_alone ? NULL : ps_view_tree_erase(*tree, entry);
        set->table->count--;
    } else {
        ps_list_remove(&set->list, &entry->node);
    }
    if (--set->count == 0)
        *set = (struct ps_view_set){0};
}

/* Returns an entry that overlaps `sought`, as ps_views_overlap() defines it, or NULL. Every search
 * of a set must pass the same `table`. */
static inline const struct ps_view_entry *ps_view_set_find(struct ps_view_set *set,
                                                           struct ps_view_table *table,
                                                           const struct ps_view_entry *sought)
{
    if (set->list.first)
        ps_view_set_move_to_table(set, table);
    for (uint64_t sizes = set->cell_sizes; sizes != 0; sizes &= sizes - 1) {
        int bits = __builtin_ctzll(sizes);
        /* An entry can reach into the cell after its own. */
        uint64_t cell = ps_max(sought->start >> bits, 1) - 1;
        uint64_t last = (sought->end - 1) >> bits;
        if (last - cell > 8 * table->count)
            return ps_view_table_search_all(table, sought);
        for (; cell <= last; cell++) {
            const struct ps_view_entry *tree = *ps_tree_of_cell(table, cell);
            const struct ps_view_entry *found = tree && tree->subtree_end > sought->start
                                                    ? ps_view_tree_search(tree, sought)
                                                    : NULL;
            if (found)
                return found;
        }
    }
    return NULL;
}

#endif
