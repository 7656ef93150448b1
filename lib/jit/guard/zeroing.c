#include "jit/guard/zeroing.h"

#include "base/numbers.h"
#include "base/text.h"

enum { VECTOR_BYTES = 16 };

struct zeroing {
    struct ps_function *function;
    bool has_begun;
    struct ps_ptx_declaration dynamic; /* all such arrays are one; this is the best aligned */
};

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
    char type[16];
    ps_format(type, sizeof type, "%sb%u", width == VECTOR_BYTES ? "v2." : "",
              (unsigned)ps_min(8ULL * width, 64));
    PS_EMIT(function,
            "$ps_label%u:\n"
            ".pragma \"nounroll\";\n"
            "mad.lo.u32 $ps_at, $ps_thread, %u, $ps_from;\n"
            "setp.lt.u32 $ps_p, $ps_at, $ps_to;\n"
            "mov.u32 $ps_r, %.*s;\n"
            "add.u32 $ps_at, $ps_at, $ps_r;\n"
            "@$ps_p st.shared.%s [$ps_at], %s;\n",
            label, width, PS_PTX_TEXT(name), type, width == VECTOR_BYTES ? "{0, 0}" : "0");
    PS_EMIT(function,
            "mad.lo.u32 $ps_from, $ps_threads, %u, $ps_from;\n"
            "setp.lt.u32 $ps_p, $ps_from, $ps_to;\n"
            "@$ps_p bra.uni $ps_label%u;\n",
            width, label);
}

/* Returns the greatest power of two that divides `number`, up to the width of a vector. */
static unsigned width_for(uint64_t number)
{
    return 1U << __builtin_ctzll(number | VECTOR_BYTES);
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
    emit_loop(zeroing->function, variable.name, width_for(variable.size | variable.alignment));
}

static void emit_dynamic(struct ps_function *function, struct ps_ptx_declaration variable)
{
    unsigned width = width_for(variable.alignment);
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
        for (size_t i = 0; ps_ptx_read_shared(each, i, &variable); i++)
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
