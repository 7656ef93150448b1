#include "jit/dataflow/global_list.h"

#include <stdlib.h>
#include <string.h>

static int compare(const struct ps_global *global, const char *symbol, size_t length)
{
    int order = strncmp(global->symbol, symbol, length);
    return order != 0 ? order : global->symbol[length] != '\0';
}

/* The list is kept sorted by symbol. */
static size_t find_position(const struct ps_global_list *list, const char *symbol, size_t length)
{
    size_t low = 0;
    for (size_t high = list->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (compare(&list->items[middle], symbol, length) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

struct ps_global *ps_global_list_find(const struct ps_global_list *list, const char *symbol,
                                      size_t length)
{
    size_t at = find_position(list, symbol, length);
    return at < list->count && compare(&list->items[at], symbol, length) == 0 ? &list->items[at]
                                                                              : NULL;
}

static struct ps_global *insert(struct ps_global_list *list, const char *symbol, size_t length,
                                size_t kernel_count)
{
    struct ps_global *items = realloc(list->items, (list->count + 1) * sizeof *items);
    list->items = items ? items : list->items;
    struct ps_global global = {strndup(symbol, length), calloc(kernel_count, sizeof(bool))};
    if (!items || !global.symbol || !global.is_used_by) {
        free(global.symbol);
        free(global.is_used_by);
        list->failed = true;
        return NULL;
    }
    size_t at = find_position(list, symbol, length);
    memmove(items + at + 1, items + at, (list->count++ - at) * sizeof *items);
    items[at] = global;
    return &items[at];
}

struct ps_global *ps_global_list_add(struct ps_global_list *list, const char *symbol, size_t length,
                                     size_t kernel, size_t kernel_count)
{
    struct ps_global *global = ps_global_list_find(list, symbol, length);
    if (!global)
        global = insert(list, symbol, length, kernel_count);
    if (global)
        global->is_used_by[kernel] = true;
    return global;
}

void ps_global_list_free(struct ps_global_list *list)
{
    for (size_t i = 0; i < list->count; i++) {
        free(list->items[i].symbol);
        free(list->items[i].name);
        free(list->items[i].unfilled_reason);
        free(list->items[i].is_used_by);
    }
    free(list->items);
    *list = (struct ps_global_list){0};
}
