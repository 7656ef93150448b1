#include "jit/guard/accesses.h"

#include "base/numbers.h"
#include "guard.h"

#include <stdlib.h>

/* These take an address, but only as a hint or only in shared memory. */
static const char harmless[] = "prefetch prefetchu createpolicy applypriority mbarrier ldmatrix "
                               "stmatrix";

static const char private_spaces[] =
    "shared shared::cta shared::cluster local const param param::entry param::func";

enum { MAX_ALIGNMENT_OF_MATRIX = 16, MAX_SIDE = 256 };

static bool is_number(const struct ps_ptx_operand *operand)
{
    return operand->form == PS_PTX_VALUE && operand->name.length == 0;
}

uint32_t ps_access_bytes(struct ps_ptx_word opcode)
{
    uint32_t lanes = ps_ptx_has_modifier(opcode, "v8")   ? 8
                     : ps_ptx_has_modifier(opcode, "v4") ? 4
                     : ps_ptx_has_modifier(opcode, "v2") ? 2
                                                         : 1;
    return lanes * (ps_ptx_widest_type(opcode) / 8);
}

static bool read_plain(const struct ps_ptx_statement *statement, struct ps_access *access)
{
    struct ps_ptx_word opcode = statement->opcode;
    access->address = &statement->operands[ps_ptx_is(statement, "st red") ? 0 : 1];
    access->kind = ps_ptx_is(statement, "ld ldu") ? PENSTOCK_SITE_READ
                   : ps_ptx_is(statement, "st")   ? PENSTOCK_SITE_WRITE
                                                  : PENSTOCK_SITE_ATOMIC;
    access->size = access->alignment = ps_access_bytes(opcode);
    return access->size > 0 && !ps_ptx_has_modifier(opcode, "async bulk");
}

/* The operands are [to], [from], size, and then perhaps the source's size and a cache policy. */
static bool read_copy(const struct ps_ptx_statement *statement, struct ps_access *access)
{
    const struct ps_ptx_operand *operands = statement->operands;
    size_t count =
        statement->operand_count - ps_ptx_has_modifier(statement->opcode, "L2::cache_hint");
    if (!ps_ptx_has_modifier(statement->opcode, "ca cg") || count < 3 || !is_number(&operands[2]) ||
        (operands[2].number != 4 && operands[2].number != 8 && operands[2].number != 16))
        return false;
    access->address = &operands[1];
    access->kind = PENSTOCK_SITE_READ;
    access->size = access->alignment = (uint32_t)operands[2].number;
    if (count > 3 && !(is_number(&operands[3]) && operands[3].number == operands[2].number))
        access->source_size = &operands[3];
    return count == 3 || operands[3].form == PS_PTX_VALUE;
}

/* Reads a modifier such as "m16n16k8". */
static bool read_shape(struct ps_ptx_word opcode, uint32_t sides[3])
{
    for (struct ps_ptx_word part = ps_ptx_stem(opcode); ps_ptx_next_modifier(opcode, &part);) {
        char *next = (char *)part.text;
        size_t count = 0;
        while (count < 3 && *next == "mnk"[count] &&
               (sides[count] = (uint32_t)strtoul(next + 1, &next, 10)) - 1 < MAX_SIDE)
            count++;
        if (count == 3)
            return true;
    }
    return false;
}

static bool read_matrix(const struct ps_ptx_statement *statement, struct ps_access *access)
{
    struct ps_ptx_word opcode = statement->opcode;
    uint32_t sides[3];
    if (!read_shape(opcode, sides))
        return false;
    uint32_t rows = sides[ps_ptx_has_modifier(opcode, "b") ? 2 : 0];
    uint32_t columns = sides[ps_ptx_has_modifier(opcode, "a") ? 2 : 1];
    bool is_by_rows = ps_ptx_has_modifier(opcode, "row");
    bool is_store = ps_ptx_has_modifier(opcode, "store");
    access->address = &statement->operands[is_store ? 0 : 1];
    access->kind = is_store ? PENSTOCK_SITE_WRITE : PENSTOCK_SITE_READ;
    access->element_bits = ps_ptx_widest_type(opcode);
    access->size = (is_by_rows ? columns : rows) * access->element_bits / 8;
    access->alignment =
        (uint32_t)ps_min(access->size & (0 - access->size), MAX_ALIGNMENT_OF_MATRIX);
    access->strides = (is_by_rows ? rows : columns) - 1;
    if (statement->operand_count > 2)
        access->stride = &statement->operands[2];
    else
        access->size *= access->strides + 1;
    return access->size > 0 && (!access->stride || access->stride->form == PS_PTX_VALUE);
}

static bool has_address(const struct ps_ptx_statement *statement)
{
    for (size_t i = 0; i < statement->operand_count; i++)
        if (*statement->operands[i].whole.text == '[')
            return true;
    return false;
}

enum ps_access_class ps_read_access(const struct ps_ptx_statement *statement,
                                    struct ps_access *access)
{
    struct ps_ptx_word opcode = statement->opcode;
    if (!has_address(statement) || ps_ptx_is(statement, harmless))
        return PS_NO_GLOBAL_ACCESS;
    bool is_plain = ps_ptx_is(statement, "ld ldu st atom red");
    bool is_matrix = ps_ptx_is(statement, "wmma");
    bool is_copy = ps_ptx_is(statement, "cp") && !ps_ptx_has_modifier(opcode, "bulk");
    *access = (struct ps_access){.is_generic = !ps_ptx_has_modifier(opcode, "global")};
    if (((is_plain || is_matrix) && access->is_generic &&
         ps_ptx_has_modifier(opcode, private_spaces)) ||
        (is_copy && ps_ptx_has_modifier(opcode, "mbarrier")))
        return PS_NO_GLOBAL_ACCESS;
    bool is_known =
        statement->operand_count >= 2 && (is_plain    ? read_plain(statement, access)
                                          : is_matrix ? read_matrix(statement, access)
                                                      : is_copy && read_copy(statement, access));
    return is_known && access->address->form == PS_PTX_ADDRESS ? PS_KNOWN_ACCESS
                                                               : PS_UNKNOWN_ACCESS;
}
