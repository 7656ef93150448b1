#include "jit/guard/support.h"

#include "base/numbers.h"
#include "guard.h"
#include "jit/guard/failures.h"
#include "jit/guard/zeroing.h"

/* CUDA aligns a block to 16 bytes. */
static void emit_malloc(struct ps_bytes *out)
{
    ps_bytes_printf(out,
                    "ld.param.u64 $ps_span, [$ps_param1];\n"
                    "call ($ps_address), malloc, ($ps_span);\n"
                    "st.param.u64 [$ps_result], $ps_address;\n"
                    "setp.eq.u64 $ps_p, $ps_guard, 0;\n"
                    "setp.eq.or.u64 $ps_p, $ps_address, 0, $ps_p;\n"
                    "@$ps_p ret;\n"
                    "ld.u64 $ps_a, [$ps_guard+%zu];\n"
                    "not.b64 $ps_b, $ps_address;\n"
                    "red.global.max.u64 [$ps_a+%zu], $ps_b;\n"
                    "add.s64 $ps_b, $ps_address, $ps_span;\n"
                    "red.global.max.u64 [$ps_a+%zu], $ps_b;\n"
                    "mov.u64 $ps_a, $ps_address;\n",
                    offsetof(struct penstock_guard, heap),
                    offsetof(struct penstock_heap, inverted_start),
                    offsetof(struct penstock_heap, end));
    ps_emit_zeros(out, (struct ps_zeros){"", PS_VECTOR_BYTES, .label = 0});
    ps_emit_zeros(out, (struct ps_zeros){"", 1, .label = 1});
    ps_bytes_printf(out, "membar.gl;\nret;\n");
}

/* The arguments after the key are the text, the file, the line, the function and a character's
 * size. */
static void emit_assert(struct ps_bytes *out)
{
    struct ps_bytes details = {0};
    ps_bytes_printf(&details,
                    "ld.param.u32 $ps_r, [$ps_param4];\n"
                    "st.global.u32 [$ps_a+%zu], $ps_r;\n"
                    "ld.param.u64 $ps_address, [$ps_param2];\n"
                    "mov.u64 $ps_b, $ps_a;\n"
                    "mov.u32 $ps_fuel, %zu;\n"
                    "$ps_copy:\n"
                    ".pragma \"nounroll\";\n"
                    "ld.u8 $ps_r, [$ps_address];\n"
                    "st.global.u8 [$ps_b+%zu], $ps_r;\n"
                    "add.s64 $ps_address, $ps_address, 1;\n"
                    "add.s64 $ps_b, $ps_b, 1;\n"
                    "sub.u32 $ps_fuel, $ps_fuel, 1;\n"
                    "setp.ne.u32 $ps_p, $ps_fuel, 0;\n"
                    "setp.ne.and.u32 $ps_p, $ps_r, 0, $ps_p;\n"
                    "@$ps_p bra $ps_copy;\n",
                    offsetof(struct penstock_report, line), sizeof(struct penstock_report){0}.text,
                    offsetof(struct penstock_report, text));
    ps_bytes_printf(out, "setp.eq.u64 $ps_p, $ps_guard, 0;\n"
                         "@$ps_p trap;\n"
                         "ld.param.u32 $ps_key, [$ps_param1];\n"
                         "mov.u64 $ps_address, 0;\n"
                         "mov.u64 $ps_span, 0;\n");
    ps_emit_report(out, ps_bytes_text(&details));
    out->failed |= details.failed;
    ps_bytes_free(&details);
}

void ps_emit_support(struct ps_bytes *out, const struct ps_plan *plan, bool as_prototypes)
{
    const struct {
        bool is_called;
        const char *head;
        void (*emit_body)(struct ps_bytes *out);
    } functions[] = {
        {plan->allocates,
         "(.param .b64 $ps_result) $ps_malloc(.param .b64 $ps_param0, .param .b64 $ps_param1)",
         emit_malloc},
        {plan->asserts,
         "$ps_assert(.param .b64 $ps_param0, .param .b32 $ps_param1, .param .b64 $ps_param2, "
         ".param .b64 $ps_param3, .param .b32 $ps_param4, .param .b64 $ps_param5, "
         ".param .b64 $ps_param6)",
         emit_assert}};
    for (size_t i = 0; i < PS_LENGTH(functions); i++) {
        if (!functions[i].is_called)
            continue;
        ps_bytes_printf(out, "\n.func %s%s\n", functions[i].head, as_prototypes ? ";" : "");
        if (as_prototypes)
            continue;
        ps_bytes_printf(out, "{\n" PS_REGISTERS "ld.param.u64 $ps_guard, [$ps_param0];\n");
        functions[i].emit_body(out);
        ps_bytes_printf(out, "}\n");
    }
}
