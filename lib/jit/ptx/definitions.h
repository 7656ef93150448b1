/* Numbers a function's registers and labels, and finds where each is defined. Names in nested
 * scopes are not told apart, so a name can seem to have more definitions than it has. */
#ifndef PS_JIT_PTX_DEFINITIONS_H
#define PS_JIT_PTX_DEFINITIONS_H

#include "jit/ptx/module.h"

struct ps_mentions {
    const struct ps_ptx_statement *first;
    const struct ps_ptx_statement *last;
};

struct ps_definitions {
    const struct ps_ptx_item *function;
    struct ps_ptx_word *names; /* sorted; of labels, and of registers that are written */
    size_t count;
    struct ps_mentions *mentions; /* for each name */

    /* For each operand, the last statement before it that defines its name, or NULL. */
    const struct ps_ptx_statement **of_operand;

    /* For each statement, the last one before it that mentions its result, or NULL. */
    const struct ps_ptx_statement **last_mention;
};

/* Returns false if memory runs out. Free the result in every case. */
bool ps_definitions_read(struct ps_definitions *definitions, const struct ps_ptx_item *function);
void ps_definitions_free(struct ps_definitions *definitions);

/* Returns the name's number, or `count` if the function does not define it. */
size_t ps_definitions_find(const struct ps_definitions *definitions, struct ps_ptx_word name);

/* Both are NULL if the function does not define the name. */
static inline struct ps_mentions ps_mentions_of(const struct ps_definitions *definitions,
                                                struct ps_ptx_word name)
{
    return definitions->mentions[ps_definitions_find(definitions, name)];
}

static inline const struct ps_ptx_statement *
ps_definition_of(const struct ps_definitions *definitions, const struct ps_ptx_operand *operand)
{
    return definitions->of_operand[operand - definitions->function->operands];
}

/* Returns the text with the names that a statement defines, which can be empty. */
struct ps_ptx_word ps_ptx_results(const struct ps_ptx_statement *statement);

#endif
