#include "jit/guard/loops.h"

#include "base/numbers.h"
#include "jit/guard/checks.h"
#include "jit/guard/locals.h"
#include "jit/guard/parameters.h"
#include "jit/guard/polls.h"
#include "jit/guard/regions.h"

/* Checking a strip costs about as much as checking this many iterations. */
enum { MIN_STRIP = 4, MAX_BASES = 16 };

struct strips {
    struct ps_function *function;
    const struct ps_loop *loop;
    struct ps_check checks[MAX_BASES];
    size_t check_count;
    bool is_widened;
    char checked[PS_LABEL_TEXT_BYTES]; /* the label of the copy with checks */
};

static bool add_access(struct strips *strips, const struct ps_check *wanted)
{
    enum ps_change change = ps_loop_change(strips->loop, wanted->first.address);
    if (change == PS_UNKNOWN_CHANGE || !ps_is_mergeable(wanted))
        return false;
    strips->is_widened |= change == PS_WIDENED;
    for (size_t i = 0; i < strips->check_count; i++)
        if (ps_merge_checks(strips->function, &strips->checks[i], wanted))
            return true;
    if (strips->check_count == MAX_BASES)
        return false;
    strips->checks[strips->check_count++] = *wanted;
    return true;
}

/* Sets $ps_trips to a number of iterations that the loop is sure to run, and at most `limit`. */
static void emit_trip_count(struct ps_function *function, const struct ps_loop_condition *condition,
                            uint32_t limit)
{
    unsigned bits = condition->counter.bits;
    bool rises = condition->step > 0;
    bool includes_bound = strchr("lg", condition->comparison[0]) && condition->comparison[1] == 'e';
    PS_EMIT(function, "{ .reg .b%u $ps_from, $ps_to, $ps_left;\n", bits);
    PS_EMIT(function, "add.s%u $ps_from, %.*s, %jd;\n", bits, PS_PTX_TEXT(condition->counter.name),
            (intmax_t)condition->offset);
    PS_EMIT(function, "mov.b%u $ps_to, %.*s;\n", bits, PS_PTX_TEXT(condition->bound));
    PS_EMIT(function, "setp.%s.%c%u $ps_p, $ps_from, $ps_to;\n", condition->comparison,
            condition->is_signed ? 's' : 'u', bits);
    PS_EMIT(function, "sub.s%u $ps_left, %s;\n", bits,
            rises ? "$ps_to, $ps_from" : "$ps_from, $ps_to");
    PS_EMIT(function, "sub.s%u $ps_left, $ps_left, %d;\n", bits, !includes_bound);
    /* ptxas does not simplify a division by a constant. */
    uint32_t step = (uint32_t)(rises ? condition->step : -condition->step);
    if (step & (step - 1))
        PS_EMIT(function, "div.u%u $ps_left, $ps_left, %u;\n", bits, step);
    else
        PS_EMIT(function, "shr.u%u $ps_left, $ps_left, %d;\n", bits, __builtin_ctz(step));
    PS_EMIT(function, "min.u%u $ps_left, $ps_left, %u;\n", bits, limit - 2);
    PS_EMIT(function,
            "cvt.u32.u%u $ps_trips, $ps_left; }\n"
            "add.u32 $ps_trips, $ps_trips, 2;\n"
            "selp.u32 $ps_trips, $ps_trips, 1, $ps_p;\n",
            bits);
}

/* Runs an iteration's integer arithmetic alone, and keeps each base in $ps_<name><check>. */
static void emit_dry_run(const struct strips *strips, const char *name)
{
    struct ps_function *function = strips->function;
    const struct ps_loop *loop = strips->loop;
    size_t check = 0;
    for (const struct ps_ptx_statement *each = loop->label + 1; each < loop->branch; each++) {
        if (loop->values[each - loop->label].change != PS_UNKNOWN_CHANGE)
            ps_emit_statement(function, each);
        if (check == strips->check_count || strips->checks[check].statement != each)
            continue;
        PS_EMIT(function, "mov.u64 $ps_%s%zu, %.*s;\n", name, check,
                PS_PTX_TEXT(ps_base_of(&strips->checks[check])));
        check++;
    }
}

/* Finds the bases of the strip's first, second and last iteration. The last only shows whether an
 * index of 32 bits wraps. */
static void emit_samples(const struct strips *strips)
{
    struct ps_function *function = strips->function;
    const struct ps_induction *inductions = strips->loop->inductions;
    size_t count = strips->loop->induction_count;
    for (size_t i = 0; i < count; i++)
        PS_EMIT(function, ".reg .b%u $ps_saved%zu, $ps_step%zu;\nmov.b%u $ps_saved%zu, %.*s;\n",
                inductions[i].bits, i, i, inductions[i].bits, i, PS_PTX_TEXT(inductions[i].name));
    emit_dry_run(strips, "first");
    for (size_t i = 0; strips->is_widened && i < count; i++)
        PS_EMIT(function, "sub.s%u $ps_step%zu, %.*s, $ps_saved%zu;\n", inductions[i].bits, i,
                PS_PTX_TEXT(inductions[i].name), i);
    emit_dry_run(strips, "second");
    for (size_t i = 0; strips->is_widened && i < count; i++)
        PS_EMIT(function, "mad.lo.s%u %.*s, $ps_step%zu, $ps_steps%u, $ps_saved%zu;\n",
                inductions[i].bits, PS_PTX_TEXT(inductions[i].name), i, inductions[i].bits, i);
    if (strips->is_widened)
        emit_dry_run(strips, "last");
    for (size_t i = 0; i < count; i++)
        PS_EMIT(function, "mov.b%u %.*s, $ps_saved%zu;\n", inductions[i].bits,
                PS_PTX_TEXT(inductions[i].name), i);
}

/* Sets $ps_span to the distance from a base's first value in the strip to its last. A stride has
 * to keep the alignment, and to fit 32 bits so that the addresses cannot wrap around. */
static void emit_distance(const struct strips *strips, size_t index)
{
    struct ps_function *function = strips->function;
    const struct ps_check *check = &strips->checks[index];
    PS_EMIT(function,
            "sub.s64 $ps_a, $ps_second%zu, $ps_first%zu;\n"
            "cvt.u32.u64 $ps_r, $ps_a;\n"
            "and.b32 $ps_r, $ps_r, -%u;\n"
            "cvt.s64.s32 $ps_b, $ps_r;\n"
            "setp.ne.u64 $ps_p, $ps_a, $ps_b;\n"
            "mul.wide.s32 $ps_span, $ps_r, $ps_steps32;\n",
            index, index, check->alignment);
    if (ps_loop_change(strips->loop, check->first.address) == PS_WIDENED)
        PS_EMIT(function,
                "add.s64 $ps_a, $ps_first%zu, $ps_span;\n"
                "setp.ne.or.u64 $ps_p, $ps_a, $ps_last%zu, $ps_p;\n",
                index, index);
    PS_EMIT(function, "@$ps_p bra %s;\n", strips->checked);
}

static void emit_strip_check(const struct strips *strips, size_t index)
{
    struct ps_function *function = strips->function;
    const struct ps_check *check = &strips->checks[index];
    PS_EMIT(function, "add.s64 $ps_address, $ps_first%zu, %jd;\n", index, (intmax_t)check->low);
    int64_t step;
    if (ps_loop_step(strips->loop, check->first.address, &step) && step >= 0 &&
        step % check->alignment == 0) {
        PS_EMIT(function, "mul.wide.u32 $ps_span, $ps_steps32, %jd;\n", (intmax_t)step);
    } else {
        emit_distance(strips, index);
        PS_EMIT(function, "min.s64 $ps_a, $ps_span, 0;\n"
                          "add.s64 $ps_address, $ps_address, $ps_a;\n"
                          "abs.s64 $ps_span, $ps_span;\n");
    }
    PS_EMIT(function, "add.s64 $ps_span, $ps_span, %jd;\n", (intmax_t)(check->high - check->low));
    ps_emit_span_check(function, check, strips->checked);
}

static void emit_strip_checks(const struct strips *strips)
{
    struct ps_function *function = strips->function;
    PS_EMIT(function,
            "setp.lt.u32 $ps_p, $ps_trips, %d;\n"
            "@$ps_p bra %s;\n"
            "{ .reg .b32 $ps_steps32;\n"
            ".reg .b64 $ps_steps64, $ps_first<%d>, $ps_second<%d>, $ps_last<%d>;\n"
            "sub.u32 $ps_steps32, $ps_trips, 1;\n"
            "cvt.u64.u32 $ps_steps64, $ps_steps32;\n",
            MIN_STRIP, strips->checked, MAX_BASES, MAX_BASES, MAX_BASES);
    emit_samples(strips);
    for (size_t i = 0; i < strips->check_count; i++)
        emit_strip_check(strips, i);
    PS_EMIT(function, "}\n");
}

static void emit_branch(struct ps_function *function, const struct ps_ptx_statement *branch,
                        struct ps_ptx_word target)
{
    PS_EMIT(function, "@%s%.*s bra %.*s;\n", branch->is_negated ? "!" : "",
            PS_PTX_TEXT(branch->predicate), PS_PTX_TEXT(target));
}

static void emit_checked_copy(const struct strips *strips)
{
    struct ps_function *function = strips->function;
    const struct ps_loop *loop = strips->loop;
    uint32_t done = function->label_count++;
    PS_EMIT(function, "bra $ps_label%u;\n%s:\n", done, strips->checked);
    for (const struct ps_ptx_statement *each = loop->label + 1; each < loop->branch; each++) {
        struct ps_check check;
        if (ps_needs_check(function, each, &check))
            each = ps_emit_region(function, each);
        else
            ps_emit_statement(function, each);
    }
    ps_emit_loop_poll(function, loop->branch);
    emit_branch(function, loop->branch, ps_ptx_word_of(strips->checked));
    PS_EMIT(function, "$ps_label%u:\n", done);
}

const struct ps_ptx_statement *ps_emit_counted_loop(struct ps_function *function,
                                                    const struct ps_ptx_statement *label)
{
    const struct ps_loop *loop = function->loop;
    if (!ps_loop_read(function->loop, label))
        return NULL;
    uint32_t fuel = ps_fuel_for(label, loop->branch);
    if (PS_FUEL / fuel < MIN_STRIP)
        return NULL;
    struct strips strips = {function, loop};
    for (const struct ps_ptx_statement *each = label + 1; each < loop->branch; each++) {
        struct ps_check check;
        if (ps_needs_check(function, each, &check) && !add_access(&strips, &check))
            return NULL;
    }
    uint32_t strip = function->label_count++;
    ps_format(strips.checked, sizeof strips.checked, "$ps_checked%u", strip);
    ps_emit_with_zeroing(function, label);
    emit_trip_count(function, &loop->condition, PS_FUEL / fuel);
    if (strips.check_count > 0)
        emit_strip_checks(&strips);
    PS_EMIT(function, "mad.lo.s32 $ps_fuel, $ps_trips, -%u, $ps_fuel;\n$ps_strip%u:\n", fuel,
            strip);
    for (const struct ps_ptx_statement *each = label + 1; each < loop->branch; each++)
        ps_emit_statement(function, each);
    PS_EMIT(function,
            "add.s32 $ps_trips, $ps_trips, -1;\n"
            "setp.ne.s32 $ps_p, $ps_trips, 0;\n"
            "@$ps_p bra $ps_strip%u;\n",
            strip);
    ps_emit_poll(function, 0);
    emit_branch(function, loop->branch, label->opcode);
    if (strips.check_count > 0)
        emit_checked_copy(&strips);
    ps_emit_frame_zeroing(function, loop->branch + 1);
    return loop->branch;
}
