#include "jit/ptx/module.h"

#include <stdlib.h>

static int compare_names(const void *a, const void *b)
{
    return ps_ptx_compare((*(const struct ps_ptx_item *const *)a)->declared.name,
                          (*(const struct ps_ptx_item *const *)b)->declared.name);
}

bool ps_ptx_index(struct ps_ptx *ptx)
{
    ptx->by_name = calloc(ptx->count + 1, sizeof(struct ps_ptx_item *));
    if (!ptx->by_name)
        return false;
    for (size_t i = 0; i < ptx->count; i++)
        if (ptx->items[i].kind < PS_PTX_PROTOTYPE)
            ptx->by_name[ptx->defined_count++] = &ptx->items[i];
    qsort(ptx->by_name, ptx->defined_count, sizeof(struct ps_ptx_item *), compare_names);
    return true;
}

void ps_ptx_free_item(struct ps_ptx_item *item)
{
    free(item->params);
    free(item->statements);
    free(item->operands);
}

void ps_ptx_free(struct ps_ptx *ptx)
{
    for (size_t i = 0; i < ptx->count; i++)
        ps_ptx_free_item(&ptx->items[i]);
    free(ptx->items);
    free(ptx->by_name);
    free(ptx->files);
    *ptx = (struct ps_ptx){0};
}

struct ps_ptx_item *ps_ptx_find(const struct ps_ptx *ptx, struct ps_ptx_word name)
{
    const struct ps_ptx_item *key = &(struct ps_ptx_item){.declared.name = name};
    struct ps_ptx_item **found = ps_ptx_is_name(name)
                                     ? bsearch(&key, ptx->by_name, ptx->defined_count,
                                               sizeof(struct ps_ptx_item *), compare_names)
                                     : NULL;
    return found ? *found : NULL;
}

/* Indirect calls need no special case: the code that takes a function's address names it. */
static void reach_from(struct ps_ptx *ptx, struct ps_ptx_item *first)
{
    struct ps_ptx_item *last = first;
    first->is_reached = true;
    for (const struct ps_ptx_item *item = first; item; item = item->next_reached) {
        PS_PTX_EACH_WORD (word, item->declared.name.text, item->end) {
            struct ps_ptx_item *named = ps_ptx_find(ptx, word);
            if (named && !named->is_reached) {
                named->is_reached = true;
                last = last->next_reached = named;
            }
        }
    }
}

const struct ps_ptx_item *ps_ptx_reach(struct ps_ptx *ptx, const char *kernel)
{
    for (size_t i = 0; i < ptx->count; i++) {
        ptx->items[i].is_reached = false;
        ptx->items[i].next_reached = NULL;
    }
    struct ps_ptx_item *item = ps_ptx_find(ptx, ps_ptx_word_of(kernel));
    if (item)
        reach_from(ptx, item);
    return item;
}

size_t ps_ptx_find_param(const struct ps_ptx_item *function, struct ps_ptx_word name)
{
    size_t index = 0;
    while (index < function->param_count && ps_ptx_compare(function->params[index].name, name) != 0)
        index++;
    return index;
}

bool ps_ptx_read_call(const struct ps_ptx_statement *statement, struct ps_ptx_call *call)
{
    if (!ps_ptx_is(statement, "call") || statement->operand_count == 0)
        return false;
    const struct ps_ptx_operand *next = statement->operands;
    const struct ps_ptx_operand *end = next + statement->operand_count;
    next += *next->whole.text == '(' && next + 1 < end;
    call->target = next++;
    call->arguments = next < end && *next->whole.text == '(' ? next++ : NULL;
    call->is_indirect = next < end;
    return true;
}
