/* Recognises the instructions that can access global memory, and how much of it each touches. */
#ifndef PS_JIT_GUARD_ACCESSES_H
#define PS_JIT_GUARD_ACCESSES_H

#include "jit/ptx/module.h"

struct ps_access {
    const struct ps_ptx_operand *address;
    uint32_t kind; /* penstock_site_kind */
    uint32_t size; /* for a matrix, of one row or column */
    uint32_t alignment;
    bool is_generic; /* the address can also be in shared, local or parameter memory */

    /* A cp.async can have a register that shortens the read, or a predicate that omits it. */
    const struct ps_ptx_operand *source_size;

    /* A matrix can have a stride, which counts elements. */
    const struct ps_ptx_operand *stride;
    uint32_t strides; /* between its first row or column and its last */
    uint32_t element_bits;
};

enum ps_access_class { PS_NO_GLOBAL_ACCESS, PS_KNOWN_ACCESS, PS_UNKNOWN_ACCESS };

/* Fills in `access` if it is known. Any instruction with an address that is not listed as harmless
 * is unknown, so that a new one in PTX cannot go unchecked. */
enum ps_access_class ps_read_access(const struct ps_ptx_statement *statement,
                                    struct ps_access *access);

/* Returns the size of what a plain load, store or atomic accesses. */
uint32_t ps_access_bytes(struct ps_ptx_word opcode);

#endif
