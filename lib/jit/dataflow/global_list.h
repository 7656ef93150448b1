/* The list of a program's global and static variables, and how its compiled code uses each. */
#ifndef PS_JIT_DATAFLOW_GLOBAL_LIST_H
#define PS_JIT_DATAFLOW_GLOBAL_LIST_H

#include "base/bytes.h"

struct ps_global {
    char *symbol;
    bool *is_used_by; /* indexed by kernel */
    bool starts_as_zero;
    bool is_constructed; /* code that runs at the load uses it, which only the cpu device allows */
    bool is_read;        /* or may be */
    bool is_written;     /* or may be */

    /* jit/variables sets these. */
    char *name;            /* as C++ spells it, or NULL if no slot can name the variable */
    char *unfilled_reason; /* NULL if the program itself gives the variable its value */
};

/* A zeroed struct is valid and empty. Once `failed` is set, it stays set. */
struct ps_global_list {
    struct ps_global *items;
    size_t count;
    bool failed; /* memory ran out */
};

/* Records that a kernel uses a variable, and adds the variable if it is new. Returns a pointer that
 * is valid until the next call, or NULL if memory runs out. */
struct ps_global *ps_global_list_add(struct ps_global_list *list, const char *symbol, size_t length,
                                     size_t kernel, size_t kernel_count);

/* Returns NULL if the symbol is not in the list. */
struct ps_global *ps_global_list_find(const struct ps_global_list *list, const char *symbol,
                                      size_t length);

void ps_global_list_free(struct ps_global_list *list);

#endif
