#include "jit/guard/program.h"

#include "base/failure.h"
#include "base/numbers.h"
#include "jit/coalesce/check.h"
#include "jit/core/log.h"
#include "jit/core/needs_checks.h"
#include "jit/gpu/assembler.h"
#include "jit/gpu/resources.h"
#include "jit/guard/optimise.h"
#include "jit/guard/plan.h"
#include "jit/guard/rewrite.h"

#include <stdlib.h>

/* A quarter of a multiprocessor has 512 registers for each lane, and gives them out by eights. It
 * holds up to 16 warps, and up to 8 of one block. */
enum { REGISTERS_PER_LANE = 512, REGISTER_UNIT = 8, MAX_WARPS = 16, MAX_WARPS_OF_BLOCK = 8 };

/* Returns the most registers with which as many warps fit as with `registers`, up to `most`. */
static uint32_t top_of_class(uint32_t registers, uint32_t most)
{
    uint64_t warps = REGISTERS_PER_LANE / ps_round_up(ps_max(registers, 1), REGISTER_UNIT);
    return (uint32_t)(REGISTERS_PER_LANE / ps_min(ps_max(warps, 1), most) / REGISTER_UNIT *
                      REGISTER_UNIT);
}

/* A build works on a copy of the compile's state, so that it can be dropped. */
struct build {
    struct ps_jit jit;
    int status;
};

static void drop(struct build *build)
{
    struct ps_jit *jit = &build->jit;
    ps_bytes_free(&jit->notes);
    ps_bytes_free(&jit->output);
    ps_bytes_free(&jit->image);
    ps_bytes_free(&jit->sites);
    ps_bytes_free(&jit->rewritten_ptx);
    free(jit->kernels);
}

/* `limits` is as for ps_rewrite_ptx(). The result has no image if the pass changes nothing. */
static struct build build_from(struct ps_jit *original, const char *text, const uint32_t *limits)
{
    struct build build = {*original};
    struct ps_jit *jit = &build.jit;
    jit->notes = jit->output = jit->image = jit->sites = jit->rewritten_ptx = (struct ps_bytes){0};
    jit->kernels = calloc(jit->kernel_count + 1, sizeof *jit->kernels);
    if (jit->kernels)
        memcpy(jit->kernels, original->kernels, jit->kernel_count * sizeof *jit->kernels);
    if (!jit->kernels || !ps_rewrite_ptx(jit, text, limits, &jit->rewritten_ptx)) {
        build.status = ps_fail_no_memory(&jit->error);
    } else if (jit->rewritten_ptx.size > 0) {
        build.status = ps_assemble_ptx(jit, jit->rewritten_ptx.data);
        ps_read_kernel_resources(jit);
    }
    /* Loading nvJitLink has added to these. */
    original->deps = jit->deps;
    return build;
}

/* What a called function spills shows only in the stack. */
static bool spills_more(const struct build *build, const struct build *other, size_t kernel)
{
    const penstock_kernel *a = &build->jit.kernels[kernel].public;
    const penstock_kernel *b = &other->jit.kernels[kernel].public;
    return a->spill_store_bytes > b->spill_store_bytes || a->stack_bytes > b->stack_bytes;
}

/* Returns the limit that gives a kernel as many warps as the original has, or 0 if it needs none.
 */
static uint32_t limit_for(const struct ps_jit *original, const struct build *build, size_t kernel,
                          uint32_t most_warps)
{
    uint32_t top = top_of_class(original->kernels[kernel].public.registers, most_warps);
    return build->jit.kernels[kernel].public.registers > top ? top : 0;
}

static bool has_any(const uint32_t *limits, size_t count)
{
    while (count > 0 && limits[count - 1] == 0)
        count--;
    return count > 0;
}

/*
 * The checks take registers, and nvJitLink can take three times as many as NVRTC for the same code.
 * So a kernel is held to the original's occupancy if that makes it spill no more. Otherwise it is
 * still held to the original's largest block, which has to launch. The linker refuses a limit that
 * a called function exceeds, and `first` then stays.
 */
static void limit_registers(struct ps_jit *original, const char *text, struct build *first,
                            uint32_t *limits)
{
    size_t count = original->kernel_count;
    for (size_t i = 0; i < count; i++)
        limits[i] = limit_for(original, first, i, MAX_WARPS);
    bool is_settled = false;
    for (size_t round = 0; round < 2 && !is_settled && has_any(limits, count); round++) {
        struct build next = build_from(original, text, limits);
        is_settled = true;
        for (size_t i = 0; round == 0 && i < count; i++) {
            if (next.status == 0 && !spills_more(&next, first, i))
                continue;
            uint32_t looser = original->kernels[i].public.bounded_threads > 0
                                  ? 0
                                  : limit_for(original, first, i, MAX_WARPS_OF_BLOCK);
            is_settled &= looser == limits[i];
            limits[i] = looser;
        }
        bool is_better = is_settled && next.status == 0;
        drop(is_better ? first : &next);
        if (is_better)
            *first = next;
    }
}

static void swap(struct ps_bytes *a, struct ps_bytes *b)
{
    struct ps_bytes held = *a;
    *a = *b;
    *b = held;
}

/* The assembler's own output would only repeat the original's. */
static void adopt(struct ps_jit *jit, struct ps_jit *built)
{
    ps_bytes_printf(&jit->notes, "%s", ps_bytes_text(&built->notes));
    memcpy(jit->kernels, built->kernels, jit->kernel_count * sizeof *jit->kernels);
    if (built->rewritten_ptx.size == 0)
        return;
    swap(&jit->image, &built->image);
    swap(&jit->sites, &built->sites);
    swap(&jit->rewritten_ptx, &built->rewritten_ptx);
}

static int explain_failure(struct ps_jit *jit, const struct build *build)
{
    const char *output = ps_bytes_text(&build->jit.output);
    if (build->status != PENSTOCK_ECOMPILE) {
        jit->error = build->jit.error;
        return build->status;
    }
    if (ps_log_reports_out_of_memory(output))
        return ps_fail_no_memory(&jit->error);
    const char *line = ps_log_first_error(output);
    char reason[PS_MESSAGE_BYTES];
    ps_format(reason, sizeof reason, "its PTX does not assemble once it is rewritten (%.*s)",
              (int)strcspn(line, "\n"), line);
    ps_leave_unrewritten(jit, reason);
    return 0;
}

static bool has_more_shared(const struct build *build, const struct ps_jit *original)
{
    for (size_t i = 0; i < original->kernel_count; i++)
        if (build->jit.kernels[i].public.shared_bytes > original->kernels[i].public.shared_bytes)
            return true;
    return false;
}

static struct build edit_and_build(struct ps_jit *jit, unsigned edits, struct ps_bytes *text)
{
    ps_bytes_free(text);
    if (ps_optimise_ptx(jit->ptx.data, edits, text))
        return build_from(jit, ps_bytes_text(text), NULL);
    struct build failed = {0};
    failed.status = ps_fail_no_memory(&failed.jit.error);
    return failed;
}

/* The edits for speed must cost neither the guard nor shared memory that a launch counts on. */
static int build_best(struct ps_jit *jit, unsigned edits, uint32_t *limits)
{
    struct ps_bytes text = {0};
    struct build build = edit_and_build(jit, edits, &text);
    if (build.status == PENSTOCK_ECOMPILE || (build.status == 0 && has_more_shared(&build, jit))) {
        drop(&build);
        build = edit_and_build(jit, 0, &text);
    }
    int status = build.status == 0 ? 0 : explain_failure(jit, &build);
    if (build.status == 0) {
        limit_registers(jit, ps_bytes_text(&text), &build, limits);
        adopt(jit, &build.jit);
    }
    drop(&build);
    ps_bytes_free(&text);
    return status;
}

int ps_guard_program(struct ps_jit *jit)
{
    bool needs_checks = ps_needs_checks(jit);
    /* An operation without checks is safe by its design. */
    for (size_t i = 0; i < jit->kernel_count; i++)
        if (!jit->inputs.is_unguarded && !needs_checks)
            jit->kernels[i].public.flags |= PENSTOCK_KERNEL_GUARDED;
    if (!jit->ptx.data)
        ps_leave_unrewritten(jit, "a cubin cannot be rewritten; give the PTX or the source");
    if (!jit->ptx.data || !(ps_needs_zeroing(jit) || ps_any_coalesces(jit)))
        return 0;

    unsigned edits = PS_ALIGN_SHARED | (needs_checks && jit->expressions ? PS_INLINE_CALLS : 0);
    uint32_t *limits = calloc(jit->kernel_count + 1, sizeof *limits);
    int status = limits ? build_best(jit, edits, limits) : ps_fail_no_memory(&jit->error);
    free(limits);
    return status;
}
