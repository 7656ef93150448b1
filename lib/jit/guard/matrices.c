#include "jit/guard/matrices.h"

#include "jit/guard/accesses.h"

const struct ps_ptx_operand *ps_shared_matrix_address(struct ps_function *function,
                                                      const struct ps_ptx_statement *statement)
{
    struct ps_access access;
    if (!function->own->has_checks || !ps_ptx_is(statement, "wmma") ||
        ps_read_access(statement, &access) != PS_KNOWN_ACCESS || !access.is_generic)
        return NULL;
    const struct ps_origin *origin =
        ps_exact_origin(&function->origins, ps_trace_base(&function->origins, access.address));
    return origin && origin->window && strcmp(origin->window, "shared") == 0 ? access.address
                                                                             : NULL;
}

/* The space is the modifier before the type, which comes last. */
void ps_emit_shared_matrix(struct ps_function *function, const struct ps_ptx_statement *statement,
                           const struct ps_ptx_operand *address)
{
    const char *type = memrchr(statement->opcode.text, '.', statement->opcode.length);
    const char *rest = address->whole.text + address->whole.length;
    PS_EMIT(function, "cvta.to.shared.u64 $ps_a, %.*s;\n%.*s.shared%.*s[$ps_a+%jd]%.*s\n",
            PS_PTX_TEXT(address->name), (int)(type - statement->start), statement->start,
            (int)(address->whole.text - type), type, (intmax_t)address->number,
            (int)(statement->end - rest), rest);
}
