#include "jit/source/index.h"

#include <stdlib.h>

static int compare_names(const struct ps_token *a, const struct ps_token *b)
{
    return a->length != b->length ? (int)a->length - (int)b->length
                                  : memcmp(a->text, b->text, a->length);
}

static int compare_entries(const void *left, const void *right)
{
    const struct ps_entry *a = left;
    const struct ps_entry *b = right;
    int order = compare_names(a->name, b->name);
    order = order ? order : a->is_secondary - b->is_secondary;
    return order ? order : (a->value > b->value) - (a->value < b->value);
}

void ps_index_add(struct ps_bytes *index, struct ps_entry entry)
{
    ps_bytes_put(index, &entry, sizeof entry);
}

void ps_index_macros(const struct ps_tokens *tokens, struct ps_bytes *index)
{
    for (struct ps_token *token = tokens->first; token != tokens->end; token++)
        if (ps_token_starts(token, "define") && !token->is_disabled && token[2].in_directive)
            ps_index_add(index, (struct ps_entry){token + 2});
}

void ps_index_sort(struct ps_bytes *index)
{
    if (index->data)
        qsort(index->data, index->size / sizeof(struct ps_entry), sizeof(struct ps_entry),
              compare_entries);
}

struct ps_entry *ps_index_find(const struct ps_bytes *index, const struct ps_token *name)
{
    struct ps_entry *entries = (struct ps_entry *)index->data;
    struct ps_entry *found = NULL;
    for (size_t low = 0, high = index->size / sizeof *entries; low < high;) {
        size_t middle = low + (high - low) / 2;
        int order = compare_names(entries[middle].name, name);
        found = order == 0 ? entries + middle : found;
        if (order < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return found;
}

struct ps_entry *ps_index_next(const struct ps_bytes *index, struct ps_entry *entry)
{
    bool is_last = (char *)(entry + 1) == index->data + index->size;
    return !is_last && ps_tokens_match(entry->name, entry[1].name) ? entry + 1 : NULL;
}
