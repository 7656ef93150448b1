#include "jit/guard/zeroing.h"

struct zeroing {
    struct ps_function *function;
    bool has_begun;
    struct ps_ptx_declaration dynamic; /* all such arrays are one; this is the best aligned */
};

unsigned ps_store_width(uint64_t number)
{
    return 1U << __builtin_ctzll(number | PS_VECTOR_BYTES);
}

static void emit_store(struct ps_bytes *out, const char *space, unsigned width, const char *address)
{
    if (width == PS_VECTOR_BYTES)
        ps_bytes_printf(out, "st%s.v2.b64 [%s], {0, 0};\n", space, address);
    else
        ps_bytes_printf(out, "st%s.b%u [%s], 0;\n", space, 8 * width, address);
}

void ps_emit_zeros(struct ps_bytes *out, struct ps_zeros loop)
{
    ps_bytes_printf(out,
                    "$ps_label%u:\n%s"
                    "setp.lt.u64 $ps_p, $ps_span, %u;\n"
                    "@$ps_p bra $ps_zeroed%u;\n",
                    loop.label, loop.is_unrolled ? "" : ".pragma \"nounroll\";\n", loop.width,
                    loop.label);
    emit_store(out, loop.space, loop.width, "$ps_a");
    ps_bytes_printf(out,
                    "add.s64 $ps_a, $ps_a, %u;\n"
                    "sub.s64 $ps_span, $ps_span, %u;\n"
                    "bra $ps_label%u;\n"
                    "$ps_zeroed%u:\n",
                    loop.width, loop.width, loop.label, loop.label);
}

static void begin(struct zeroing *zeroing)
{
    if (zeroing->has_begun)
        return;
    zeroing->has_begun = true;
    PS_EMIT(zeroing->function, "{ .reg .b32 $ps_thread, $ps_threads, $ps_from, $ps_to, $ps_at;\n"
                               "mov.u32 $ps_thread, %%tid.z;\n"
                               "mov.u32 $ps_threads, %%ntid.z;\n");
    for (const char *axis = "yx"; *axis; axis++)
        PS_EMIT(zeroing->function,
                "mov.u32 $ps_r, %%ntid.%c;\n"
                "mov.u32 $ps_at, %%tid.%c;\n"
                "mad.lo.u32 $ps_thread, $ps_thread, $ps_r, $ps_at;\n"
                "mul.lo.u32 $ps_threads, $ps_threads, $ps_r;\n",
                *axis, *axis);
}

/* Zeroes the bytes from $ps_from up to $ps_to. All threads loop equally often, so that ptxas need
 * not join the warps again. */
static void emit_loop(struct ps_function *function, struct ps_ptx_word name, unsigned width)
{
    uint32_t label = function->label_count++;
    PS_EMIT(function,
            "$ps_label%u:\n"
            ".pragma \"nounroll\";\n"
            "mad.lo.u32 $ps_at, $ps_thread, %u, $ps_from;\n"
            "setp.lt.u32 $ps_p, $ps_at, $ps_to;\n"
            "mov.u32 $ps_r, %.*s;\n"
            "add.u32 $ps_at, $ps_at, $ps_r;\n"
            "@$ps_p ",
            label, width, PS_PTX_TEXT(name));
    emit_store(function->out, ".shared", width, "$ps_at");
    PS_EMIT(function,
            "mad.lo.u32 $ps_from, $ps_threads, %u, $ps_from;\n"
            "setp.lt.u32 $ps_p, $ps_from, $ps_to;\n"
            "@$ps_p bra.uni $ps_label%u;\n",
            width, label);
}

static void add_variable(struct zeroing *zeroing, struct ps_ptx_declaration variable)
{
    begin(zeroing);
    if (variable.size == 0) {
        if (variable.alignment > zeroing->dynamic.alignment)
            zeroing->dynamic = variable;
        return;
    }
    PS_EMIT(zeroing->function, "mov.u32 $ps_from, 0;\nmov.u32 $ps_to, %ju;\n",
            (uintmax_t)variable.size);
    emit_loop(zeroing->function, variable.name, ps_store_width(variable.size | variable.alignment));
}

static void emit_dynamic(struct ps_function *function, struct ps_ptx_declaration variable)
{
    unsigned width = ps_store_width(variable.alignment);
    PS_EMIT(function,
            "mov.u32 $ps_from, 0;\n"
            "mov.u32 $ps_to, %%dynamic_smem_size;\n"
            "and.b32 $ps_to, $ps_to, -%u;\n",
            width);
    emit_loop(function, variable.name, width);
    PS_EMIT(function, "mov.u32 $ps_from, $ps_to;\nmov.u32 $ps_to, %%dynamic_smem_size;\n");
    emit_loop(function, variable.name, 1);
}

void ps_emit_shared_zeroing(struct ps_function *function, const struct ps_ptx_statement *first)
{
    struct zeroing zeroing = {function};
    const struct ps_ptx_item *kernel = function->item;
    for (const struct ps_ptx_statement *each = kernel->statements; each && each < first; each++) {
        struct ps_ptx_declaration variable;
        for (size_t i = 0; ps_ptx_read_variable(each, ".shared", i, &variable); i++)
            add_variable(&zeroing, variable);
    }
    for (const struct ps_ptx_item *item =
             ps_ptx_reach(&function->plan->ptx, function->own->kernel->symbol);
         item; item = item->next_reached)
        /* The kernel cannot name one that is declared later, or hidden by a register. */
        if (item->kind == PS_PTX_SHARED && item->start < kernel->start &&
            !ps_mentions_of(&function->definitions, item->declared.name).first)
            add_variable(&zeroing, item->declared);
    if (zeroing.dynamic.alignment > 0)
        emit_dynamic(function, zeroing.dynamic);
    if (zeroing.has_begun)
        PS_EMIT(function, "}\nbar.sync 0;\n");
}
