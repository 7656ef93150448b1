#include "base/id_table.h"

#include <stdlib.h>
#include <string.h>

void ps_id_table_free(struct ps_id_table *table)
{
    free(table->items);
    *table = (struct ps_id_table){0};
}

void *ps_id_table_get(const struct ps_id_table *table, uint32_t id)
{
    return id < table->capacity ? table->items[id] : NULL;
}

bool ps_id_table_set(struct ps_id_table *table, uint32_t id, void *item)
{
    if (id >= table->capacity) {
        if (id > UINT32_MAX / 4)
            return false;
        uint32_t capacity = 2 * id + 8;
        void **items = realloc(table->items, capacity * sizeof *items);
        if (!items)
            return false;
        memset(items + table->capacity, 0, (capacity - table->capacity) * sizeof *items);
        table->items = items;
        table->capacity = capacity;
    }
    table->items[id] = item;
    return true;
}

bool ps_id_table_add(struct ps_id_table *table, void *item, uint32_t *id)
{
    while (ps_id_table_get(table, table->lowest_free))
        table->lowest_free++;
    *id = table->lowest_free;
    return ps_id_table_set(table, *id, item);
}

void ps_id_table_remove(struct ps_id_table *table, uint32_t id)
{
    table->items[id] = NULL;
    if (id < table->lowest_free)
        table->lowest_free = id;
}
