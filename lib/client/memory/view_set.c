/* Each tree is a treap, so its depth, and that of the recursion here, is logarithmic. */
#include "client/memory/view_set.h"

#include "base/numbers.h"

#include <stdlib.h>

enum { LEFT, RIGHT };
enum { LONGEST_LIST = 8, MOST_TABLE_BITS = 18 };

/* There are a few times as many trees as entries, so searching them all stays cheap. */
struct ps_view_table {
    uint64_t cell_sizes; /* the OR of its entries' sizes, and of some removed ones */
    int bits;
    struct ps_view_entry *trees[];
};

/* The multiplier of Fibonacci hashing. */
#define GOLDEN_RATIO UINT64_C(0x9E3779B97F4A7C15)

/* A hash of the entry's address serves as the treap's random priority. */
static uint64_t priority_of(const struct ps_view_entry *entry)
{
    uint64_t bits = (uintptr_t)entry * GOLDEN_RATIO;
    return (bits ^ bits >> 32) * GOLDEN_RATIO;
}

/* Returns the side of `parent` on which `entry` belongs. Addresses break ties. */
static int side_of(const struct ps_view_entry *entry, const struct ps_view_entry *parent)
{
    return entry->start != parent->start ? entry->start > parent->start
                                         : (uintptr_t)entry > (uintptr_t)parent;
}

static struct ps_view_entry *with_child(struct ps_view_entry *parent, int side,
                                        struct ps_view_entry *child)
{
    const struct ps_view_entry *other = parent->children[!side];
    parent->children[side] = child;
    parent->subtree_end =
        ps_max(parent->end, ps_max(child ? child->subtree_end : 0, other ? other->subtree_end : 0));
    return parent;
}

static struct ps_view view_of(const struct ps_view_entry *entry)
{
    uint64_t span = entry->end - entry->start;
    uint64_t gaps = entry->pitch ? (span - 1) / entry->pitch * (entry->pitch - entry->width) : 0;
    return (struct ps_view){entry->start, span - gaps, entry->width, entry->pitch};
}

bool ps_view_entries_overlap(const struct ps_view_entry *a, const struct ps_view_entry *b)
{
    struct ps_view views[] = {view_of(a), view_of(b)};
    return ps_views_overlap(&views[0], &views[1]);
}

/* NOLINTBEGIN(misc-no-recursion) */

static struct ps_view_entry *insert(struct ps_view_entry *root, struct ps_view_entry *entry)
{
    if (!root)
        return entry;
    int side = side_of(entry, root);
    struct ps_view_entry *child = insert(root->children[side], entry);
    if (priority_of(child) <= priority_of(root))
        return with_child(root, side, child);
    return with_child(child, !side, with_child(root, side, child->children[!side]));
}

static struct ps_view_entry *join(struct ps_view_entry *left, struct ps_view_entry *right)
{
    if (!left || !right)
        return left ? left : right;
    return priority_of(left) > priority_of(right)
               ? with_child(left, RIGHT, join(left->children[RIGHT], right))
               : with_child(right, LEFT, join(left, right->children[LEFT]));
}

static struct ps_view_entry *erase(struct ps_view_entry *root, const struct ps_view_entry *entry)
{
    if (root == entry)
        return join(root->children[LEFT], root->children[RIGHT]);
    int side = side_of(entry, root);
    return with_child(root, side, erase(root->children[side], entry));
}

static const struct ps_view_entry *search(const struct ps_view_entry *root,
                                          const struct ps_view_entry *sought)
{
    for (; root && root->subtree_end > sought->start; root = root->children[RIGHT]) {
        const struct ps_view_entry *found = search(root->children[LEFT], sought);
        if (found || root->start >= sought->end)
            return found;
        if (ps_view_entries_overlap(root, sought))
            return root;
    }
    return NULL;
}

/* NOLINTEND(misc-no-recursion) */

/* The logarithm of the size of the entry's cell, which is at least 4 bytes. Reductions write
 * adjacent numbers, and larger cells would gather those into deep trees. */
static int cell_bits_of(const struct ps_view_entry *entry)
{
    return (65 - __builtin_clzll((entry->end - entry->start - 1) | 3)) & ~1;
}

/* Neighbouring cells get neighbouring trees, for cache locality. The upper bits are added so that
 * cells at a regular stride spread out too. */
static inline size_t index_of_cell(uint64_t cell, int bits)
{
    return (cell + ((cell + (cell >> bits)) >> bits)) & ((1U << bits) - 1);
}

static inline struct ps_view_entry **tree_of_cell(struct ps_view_table *table, uint64_t cell)
{
    return &table->trees[index_of_cell(cell, table->bits)];
}

static inline void put_in_table(struct ps_view_table *table, struct ps_view_entry *entry)
{
    struct ps_view_entry **tree = tree_of_cell(table, entry->start >> cell_bits_of(entry));
    table->cell_sizes |= UINT64_C(1) << cell_bits_of(entry);
    entry->children[LEFT] = entry->children[RIGHT] = NULL;
    entry->subtree_end = entry->end;
    *tree = *tree ? insert(*tree, entry) : entry;
}

static int bits_for(uint64_t count)
{
    int bits = 2;
    while (bits < MOST_TABLE_BITS && (1U << bits) / 2 < count)
        bits++;
    return bits;
}

/* Moves all entries to a table that suits their number, unless memory runs out. */
static void make_table(struct ps_view_set *set)
{
    int bits = bits_for(set->count);
    struct ps_view_table *table =
        calloc(1, sizeof *table + (sizeof(struct ps_view_entry *) << bits));
    if (!table)
        return;
    table->bits = bits;
    for (struct ps_node *node; (node = ps_list_pop(&set->list));)
        put_in_table(table, PS_CONTAINER(node, struct ps_view_entry, node));
    for (size_t i = 0; set->table && i < 1U << set->table->bits; i++) {
        for (struct ps_view_entry *root; (root = set->table->trees[i]);) {
            set->table->trees[i] = erase(root, root);
            put_in_table(table, root);
        }
    }
    free(set->table);
    set->table = table;
}

void ps_view_set_add(struct ps_view_set *set, struct ps_view_entry *entry)
{
    set->count++;
    if (!set->table) {
        ps_list_append(&set->list, &entry->node);
        return;
    }
    if (set->count > (1U << set->table->bits) / 2 && set->table->bits < MOST_TABLE_BITS)
        make_table(set);
    put_in_table(set->table, entry);
}

void ps_view_set_remove(struct ps_view_set *set, struct ps_view_entry *entry)
{
    set->count--;
    if (!set->table) {
        ps_list_remove(&set->list, &entry->node);
        return;
    }
    struct ps_view_entry **tree = tree_of_cell(set->table, entry->start >> cell_bits_of(entry));
    bool is_alone = *tree == entry && !entry->children[LEFT] && !entry->children[RIGHT];
    *tree = is_alone ? NULL : erase(*tree, entry);
    if (set->count == 0)
        set->table->cell_sizes = 0;
}

static const struct ps_view_entry *search_list(const struct ps_view_set *set,
                                               const struct ps_view_entry *sought)
{
    for (struct ps_node *node = set->list.first; node; node = node->next) {
        const struct ps_view_entry *entry = PS_CONTAINER(node, struct ps_view_entry, node);
        if (entry->start < sought->end && sought->start < entry->end &&
            ps_view_entries_overlap(entry, sought))
            return entry;
    }
    return NULL;
}

/* A table shrinks only here, where its size costs time, so that bursts do not keep resizing it. */
static const struct ps_view_entry *search_every_tree(struct ps_view_set *set,
                                                     const struct ps_view_entry *sought)
{
    if (set->table->bits > bits_for(set->count) + 2)
        make_table(set);
    const struct ps_view_entry *found = NULL;
    for (size_t i = 0; !found && i < 1U << set->table->bits; i++)
        found = search(set->table->trees[i], sought);
    return found;
}

const struct ps_view_entry *ps_view_set_find(struct ps_view_set *set,
                                             const struct ps_view_entry *sought)
{
    if (!set->table && set->count > LONGEST_LIST)
        make_table(set);
    if (!set->table)
        return search_list(set, sought);
    struct ps_view_entry *const *trees = set->table->trees;
    int table_bits = set->table->bits;
    for (uint64_t sizes = set->table->cell_sizes; sizes != 0; sizes &= sizes - 1) {
        int bits = __builtin_ctzll(sizes);
        /* An entry can reach into the cell after its own. */
        uint64_t cell = ps_max(sought->start >> bits, 1) - 1;
        uint64_t last = (sought->end - 1) >> bits;
        if (last - cell > 8 * (uint64_t)set->count)
            return search_every_tree(set, sought);
        for (; cell <= last; cell++) {
            const struct ps_view_entry *tree = trees[index_of_cell(cell, table_bits)];
            const struct ps_view_entry *found =
                tree && tree->subtree_end > sought->start ? search(tree, sought) : NULL;
            if (found)
                return found;
        }
    }
    return NULL;
}

void ps_view_set_free(struct ps_view_set *set)
{
    free(set->table);
    set->table = NULL;
}
