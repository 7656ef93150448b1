#include "jit/gpu/usage.h"

#include "jit/dataflow/axes.h"
#include "jit/ptx/module.h"

#include <stdlib.h>

/* The instructions that take an address in global memory but never write there. */
static const char loads[] = "ld. ldu. ldmatrix. prefetch wmma.load. cp.async.ca. cp.async.cg.";

static struct ps_value value_of(struct ps_ptx_word word)
{
    return (struct ps_value){word.text, word.length};
}

static void add_edges(struct ps_flow *flow, struct ps_ptx_word word, const char *end,
                      struct ps_value to)
{
    for (; word.text < end; word = ps_ptx_next_word(word))
        if (ps_ptx_is_name(word))
            ps_flow_add(flow, value_of(word), to);
}

static void read_access(struct ps_flow *flow, struct ps_ptx_word opcode, const char *end)
{
    add_edges(flow, ps_ptx_next_word(opcode), end,
              ps_starts_with_listed(opcode.text, loads) ? PS_LOADED : PS_STORED);
    const char *open = memchr(opcode.text, '[', (size_t)(end - opcode.text));
    const char *close = open ? memrchr(open, ']', (size_t)(end - open)) : NULL;
    if (close)
        add_edges(flow, ps_ptx_first_word(open), close, PS_SELECTS);
}

/* `comma` precedes the source operands. Returns false unless the opcode is a sum or a product. */
static bool read_arithmetic(struct ps_flow *flow, struct ps_ptx_word opcode,
                            struct ps_ptx_word comma, const char *end)
{
    bool is_sum = ps_starts_with(opcode.text, "add.");
    struct ps_ptx_word a = ps_ptx_next_word(comma);
    struct ps_ptx_word b = ps_ptx_next_word(ps_ptx_next_word(a));
    if (b.text >= end || !(is_sum || ps_starts_with_listed(opcode.text, "mul mad")))
        return false;
    struct ps_value result = value_of(ps_ptx_next_word(opcode));
    /* A mad adds its last operand to a product. That product has no register, so the statement's
     * text serves as its name. */
    struct ps_ptx_word rest = ps_ptx_next_word(b);
    struct ps_ptx_word addend = ps_ptx_next_word(rest);
    if (*rest.text == ',' && addend.text < end) {
        struct ps_value product = {opcode.text, (size_t)(end - opcode.text)};
        ps_flow_add_operation(flow, PS_PRODUCT, value_of(a), value_of(b), product);
        ps_flow_add_operation(flow, PS_SUM, product, value_of(addend), result);
    } else {
        ps_flow_add_operation(flow, is_sum ? PS_SUM : PS_PRODUCT, value_of(a), value_of(b), result);
    }
    add_edges(flow, rest, end, result);
    return true;
}

static void read_instruction(struct ps_flow *flow, struct ps_ptx_word opcode, const char *end)
{
    if (memchr(opcode.text, '[', (size_t)(end - opcode.text)) ||
        ps_starts_with(opcode.text, "call")) {
        read_access(flow, opcode, end);
        return;
    }
    struct ps_ptx_word first = ps_ptx_next_word(opcode);
    struct ps_ptx_word comma = first;
    for (bool in_vector = false; comma.text < end && (in_vector || *comma.text != ',');
         comma = ps_ptx_next_word(comma))
        in_vector = *comma.text == '{' || (in_vector && *comma.text != '}');
    /* An equality test usually picks a block's first thread, which works in any launch shape. */
    if (ps_starts_with(opcode.text, "setp.")) {
        if (!ps_starts_with_listed(opcode.text, "setp.eq setp.ne"))
            add_edges(flow, comma, end, PS_SELECTS);
        return;
    }
    if (read_arithmetic(flow, opcode, comma, end))
        return;
    for (struct ps_ptx_word result = first; result.text < comma.text;
         result = ps_ptx_next_word(result))
        if (ps_ptx_is_name(result))
            add_edges(flow, comma, end, value_of(result));
}

/* Returns the flags for every kernel that reaches this function. */
static uint32_t read_function(const struct ps_ptx_item *function, struct ps_global_list *globals)
{
    struct ps_flow flow = {0};
    uint32_t flags = 0;
    /* The return value is declared before the function's name, and can be a register. */
    add_edges(&flow, ps_ptx_first_word(function->start), function->declared.name.text, PS_STORED);
    PS_PTX_EACH_STATEMENT (statement, function) {
        /* Inline PTX can declare a variable inside a function. */
        if (ps_ptx_word_is(statement->opcode, ".global"))
            flags |= PENSTOCK_KERNEL_KEEPS_VARIABLES;
        else if (statement->kind == PS_PTX_INSTRUCTION && statement->opcode.text < statement->end)
            read_instruction(&flow, statement->opcode, statement->end - 1);
    }
    globals->failed |= !ps_find_needed_axes(&flow, &flags);
    ps_flow_mark_globals(&flow, globals);
    return flags;
}

/* An address in an initialiser escapes, so the variable that it points to counts as written. */
static void read_initialiser(const struct ps_ptx_item *variable, struct ps_global_list *globals)
{
    struct ps_flow flow = {0};
    add_edges(&flow, ps_ptx_next_word(variable->declared.name), variable->end, PS_STORED);
    ps_flow_mark_globals(&flow, globals);
}

static void list_variables(struct ps_jit *jit, struct ps_ptx *ptx, size_t kernel)
{
    for (const struct ps_ptx_item *item = ps_ptx_reach(ptx, jit->kernels[kernel].symbol); item;
         item = item->next_reached) {
        if (!ps_ptx_is_variable(item))
            continue;
        struct ps_global *global =
            ps_global_list_add(&jit->globals, item->declared.name.text, item->declared.name.length,
                               kernel, jit->kernel_count);
        if (global)
            global->starts_as_zero = !memchr(item->declared.name.text, '=',
                                             (size_t)(item->end - item->declared.name.text));
    }
}

/* Kernels share functions, so each item is analysed once and its flags are cached. */
struct finding {
    bool is_read;
    uint32_t flags;
};

static void read_kernel(struct ps_jit *jit, struct ps_ptx *ptx, struct ps_kernel *kernel,
                        struct finding *findings)
{
    for (const struct ps_ptx_item *item = ps_ptx_reach(ptx, kernel->symbol); item;
         item = item->next_reached) {
        struct finding *finding = &findings[item - ptx->items];
        if (!finding->is_read && !ps_ptx_is_variable(item))
            finding->flags = read_function(item, &jit->globals);
        else if (!finding->is_read)
            read_initialiser(item, &jit->globals);
        finding->is_read = true;
        kernel->public.flags |= finding->flags;
    }
}

void ps_read_ptx_usage(struct ps_jit *jit, const char *text)
{
    struct ps_ptx ptx;
    struct finding *findings =
        ps_ptx_read(&ptx, text) ? calloc(ptx.count + 1, sizeof *findings) : NULL;
    jit->globals.failed |= !findings;
    for (size_t i = 0; findings && i < jit->kernel_count; i++)
        list_variables(jit, &ptx, i);
    for (size_t i = 0; findings && i < jit->kernel_count; i++)
        read_kernel(jit, &ptx, &jit->kernels[i], findings);
    for (size_t i = 0; i < ptx.count; i++) {
        struct ps_ptx_word name = ptx.items[i].declared.name;
        struct ps_global *global = ps_global_list_find(&jit->globals, name.text, name.length);
        if (global && ptx.items[i].kind == PS_PTX_CONSTANT)
            global->is_written = false;
    }
    free(findings);
    ps_ptx_free(&ptx);
}

void ps_read_cubin_usage(struct ps_jit *jit, const struct ps_cubin *cubin)
{
    const struct ps_elf *elf = &cubin->elf;
    for (size_t i = 0; i < elf->symbol_count; i++) {
        Elf64_Sym symbol = ps_elf_symbol(elf, i);
        const char *name = ps_elf_symbol_name(elf, symbol);
        const char *section = ps_elf_section_name(elf, ps_elf_section(elf, symbol.st_shndx));
        bool is_writable = ps_starts_with(section, ".nv.global");
        if (symbol.st_size == 0 || !(is_writable || strcmp(section, ".nv.constant3") == 0))
            continue;
        struct ps_global *global = NULL;
        for (size_t kernel = 0; kernel < jit->kernel_count; kernel++)
            global =
                ps_global_list_add(&jit->globals, name, strlen(name), kernel, jit->kernel_count);
        if (!global)
            continue;
        global->starts_as_zero = ps_elf_starts_as_zero(elf, symbol);
        global->is_read = true;
        global->is_written = is_writable;
    }
}
