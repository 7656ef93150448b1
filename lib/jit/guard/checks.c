#include "jit/guard/checks.h"

#include "base/numbers.h"
#include "guard.h"
#include "jit/guard/failures.h"
#include "jit/guard/lookup.h"
#include "jit/guard/matrices.h"
#include "jit/guard/parameters.h"

/* An inexact address is compared with so many of its origins before its range is looked up. */
enum { MAX_CANDIDATES = 4 };

enum { NAME_BYTES = 32 };

static const struct ps_origin *origin_of(struct ps_function *function, const struct ps_check *check)
{
    const struct ps_origin *origin = ps_exact_origin(
        &function->origins, ps_trace_base(&function->origins, check->first.address));
    return origin && origin->window && !check->first.is_generic ? NULL : origin;
}

bool ps_needs_check(struct ps_function *function, const struct ps_ptx_statement *statement,
                    struct ps_check *check)
{
    struct ps_access access;
    if (!function->own->has_checks || ps_read_access(statement, &access) != PS_KNOWN_ACCESS ||
        ps_shared_matrix_address(function, statement))
        return false;
    *check = (struct ps_check){.first = access,
                               .statement = statement,
                               .low = access.address->number,
                               .high = (int64_t)((uint64_t)access.address->number + access.size),
                               .alignment = access.alignment,
                               .writes = access.kind != PENSTOCK_SITE_READ,
                               .has_span = access.source_size || access.stride};
    return true;
}

struct ps_ptx_word ps_base_of(const struct ps_check *check)
{
    struct ps_ptx_word name = check->first.address->name;
    return name.length > 0 ? name : ps_ptx_word_of("0");
}

/* If each offset is aligned, then one test of the base does for all. */
bool ps_is_mergeable(const struct ps_check *check)
{
    int64_t offset = check->first.address->number;
    return !check->has_span && offset % check->first.alignment == 0 && offset >= INT32_MIN &&
           offset <= INT32_MAX;
}

bool ps_merge_checks(const struct ps_function *function, struct ps_check *check,
                     const struct ps_check *other)
{
    if (ps_ptx_compare(ps_base_of(check), ps_base_of(other)) != 0 ||
        ps_definition_of(&function->definitions, check->first.address) !=
            ps_definition_of(&function->definitions, other->first.address) ||
        !ps_is_mergeable(check) || !ps_is_mergeable(other) ||
        check->first.is_generic != other->first.is_generic)
        return false;
    check->low = other->low < check->low ? other->low : check->low;
    check->high = other->high > check->high ? other->high : check->high;
    check->alignment = (uint32_t)ps_max(check->alignment, other->alignment);
    check->writes |= other->writes;
    return true;
}

static void emit_address(struct ps_function *function, const struct ps_check *check)
{
    PS_EMIT(function, "mov.u64 $ps_address, %.*s;\nadd.s64 $ps_address, $ps_address, %jd;\n",
            PS_PTX_TEXT(ps_base_of(check)), (intmax_t)check->low);
}

static bool is_predicate(const struct ps_function *function, const struct ps_ptx_operand *operand)
{
    const struct ps_ptx_statement *definition = ps_definition_of(&function->definitions, operand);
    return definition && (ps_ptx_is(definition, "setp testp isspacep") ||
                          ps_ptx_has_modifier(definition->opcode, "pred"));
}

/* If only the stride in $ps_r is misaligned, then the second row is the access that has to fail. */
static void emit_matrix_span(struct ps_function *function, const struct ps_access *access)
{
    PS_EMIT(function,
            "mul.wide.u32 $ps_span, $ps_r, %u;\n"
            "add.s64 $ps_span, $ps_span, %u;\n"
            "shr.u64 $ps_span, $ps_span, 3;\n"
            "mul.wide.u32 $ps_a, $ps_r, %u;\n"
            "shr.u64 $ps_a, $ps_a, 3;\n",
            access->strides * access->element_bits, 8 * access->size + 7, access->element_bits);
    PS_EMIT(function,
            "and.b64 $ps_b, $ps_address, %u;\n"
            "setp.eq.u64 $ps_p, $ps_b, 0;\n"
            "and.b64 $ps_b, $ps_a, %u;\n"
            "setp.ne.and.u64 $ps_p, $ps_b, 0, $ps_p;\n"
            "@$ps_p add.s64 $ps_address, $ps_address, $ps_a;\n"
            "@$ps_p mov.u64 $ps_span, %u;\n",
            access->alignment - 1, access->alignment - 1, access->size);
}

/* Sets $ps_span. If that is 0 there is no access, and the check is skipped. */
static void emit_span(struct ps_function *function, const struct ps_access *access, uint32_t passed)
{
    const struct ps_ptx_operand *operand = access->stride ? access->stride : access->source_size;
    if (is_predicate(function, operand))
        PS_EMIT(function, "selp.u32 $ps_r, 0, %u, %.*s;\n", access->size,
                PS_PTX_TEXT(operand->whole));
    else
        PS_EMIT(function, "mov.b32 $ps_r, %.*s;\n", PS_PTX_TEXT(operand->whole));
    if (access->stride)
        emit_matrix_span(function, access);
    else
        PS_EMIT(function,
                "cvt.u64.u32 $ps_span, $ps_r;\n"
                "setp.eq.u32 $ps_p, $ps_r, 0;\n"
                "@$ps_p bra $ps_label%u;\n",
                passed);
}

/* Sets $ps_q if the address is misaligned. Returns false, and emits nothing, if it cannot be. */
static bool emit_alignment_test(struct ps_function *function, const struct ps_check *check)
{
    uint32_t mask = check->alignment - 1;
    uint32_t base_zeros = ps_trace_base(&function->origins, check->first.address).zeros;
    uint32_t excess = (uint32_t)check->first.address->number & (check->first.alignment - 1);
    if (excess == 0 && mask >> base_zeros == 0 && !check->first.stride)
        return false;
    PS_EMIT(function,
            "cvt.u32.u64 $ps_r, $ps_address;\n"
            "add.u32 $ps_r, $ps_r, %u;\n"
            "and.b32 $ps_r, $ps_r, %u;\n"
            "setp.ne.u32 $ps_q, $ps_r, 0;\n",
            (excess - (uint32_t)check->low) & mask, mask);
    return true;
}

/* Sets $ps_b to the first offset in a range that is too far for the check. That does not depend on
 * the address, so ptxas moves it out of loops. A read-only size is negative, so for a write its
 * sign clears the limit, as does that of a size which is less than the span. */
static void emit_limit(struct ps_function *function, const struct ps_check *check, size_t range)
{
    uintmax_t span = (uintmax_t)check->high - (uintmax_t)check->low;
    bool is_fixed = !check->has_span;
    /* In a slot, an aligned element is whole if it starts before the last whole one ends. */
    bool is_element = is_fixed && span == check->alignment && check->low % check->alignment == 0 &&
                      range < PS_MAX_ORIGINS && function->origins.items[range].param;
    PS_EMIT(function, "and.b64 $ps_b, $ps_size%zu, 0x%jX;\n", range,
            (uintmax_t)(~PENSTOCK_READ_ONLY & (is_element ? 0 - span : UINT64_MAX)));
    if (is_element && !check->writes)
        return;
    if (!is_fixed)
        PS_EMIT(function, "sub.s64 $ps_b, $ps_b, $ps_span;\nadd.s64 $ps_b, $ps_b, 1;\n");
    else if (!is_element)
        PS_EMIT(function, "sub.s64 $ps_b, $ps_b, %ju;\n", span - 1);
    if (check->writes)
        PS_EMIT(function, "or.b64 $ps_a, %s, $ps_size%zu;\n", is_element ? "0" : "$ps_b", range);
    PS_EMIT(function,
            "shr.s64 $ps_a, %s, 63;\nnot.b64 $ps_a, $ps_a;\nand.b64 $ps_b, $ps_b, $ps_a;\n",
            check->writes ? "$ps_a" : "$ps_b");
}

/* Sets $ps_p unless the check's bytes are in the range that the registers $ps_start<range> and
 * $ps_size<range> hold, and sets `offset` to the distance from its start. */
static void emit_range_test(struct ps_function *function, const struct ps_check *check,
                            size_t range, const char *offset)
{
    emit_limit(function, check, range);
    PS_EMIT(function, "sub.s64 %s, $ps_address, $ps_start%zu;\nsetp.ge.u64 $ps_p, %s, $ps_b;\n",
            offset, range, offset);
}

/* The hardware checks an address that is within a window. A single aligned access cannot cross the
 * window's end, but anything longer can. */
static void emit_window_test(struct ps_function *function, const struct ps_check *check,
                             const char *window, uint32_t passed)
{
    if (!check->first.is_generic || (check->writes && strcmp(window, "param") == 0))
        return;
    uintmax_t span = (uintmax_t)check->high - (uintmax_t)check->low;
    PS_EMIT(function, "isspacep.%s $ps_p, $ps_address;\n", window);
    if (check->has_span)
        PS_EMIT(function, "add.s64 $ps_a, $ps_address, $ps_span;\nsub.s64 $ps_a, $ps_a, 1;\n");
    else if (span > check->first.alignment)
        PS_EMIT(function, "add.s64 $ps_a, $ps_address, %ju;\n", span - 1);
    if (check->has_span || span > check->first.alignment)
        PS_EMIT(function, "isspacep.%s $ps_q, $ps_a;\nand.pred $ps_p, $ps_p, $ps_q;\n", window);
    PS_EMIT(function, "@$ps_p bra $ps_label%u;\n", passed);
}

/* Addresses with one root nearly always stay in one range, so the last that was found is kept. */
static size_t cache_for(struct ps_function *function, uint32_t root)
{
    size_t cache = 0;
    while (cache < function->cache_count && function->cache_roots[cache] != root)
        cache++;
    if (cache == PS_RANGE_CACHES)
        cache = root % PS_RANGE_CACHES;
    else if (cache == function->cache_count)
        function->cache_roots[function->cache_count++] = root;
    return PS_MAX_ORIGINS + cache;
}

static void emit_inexact_test(struct ps_function *function, const struct ps_check *check,
                              uint32_t passed, const char *failed)
{
    struct ps_trace trace = ps_trace_base(&function->origins, check->first.address);
    for (size_t i = 0, tried = 0; i < function->origins.count && tried < MAX_CANDIDATES; i++) {
        if (!(trace.origins >> i & 1) || function->origins.items[i].window)
            continue;
        emit_range_test(function, check, i, "$ps_a");
        PS_EMIT(function, "@!$ps_p bra $ps_label%u;\n", passed);
        tried++;
    }
    size_t cache = cache_for(function, trace.root);
    emit_range_test(function, check, cache, "$ps_a");
    PS_EMIT(function, "@!$ps_p bra $ps_label%u;\n", passed);
    emit_window_test(function, check, "shared", passed);
    emit_window_test(function, check, "local", passed);
    if (function->plan->takes_param_address)
        emit_window_test(function, check, "param", passed);
    if (function->plan->has_clusters)
        emit_window_test(function, check, "shared::cluster", passed);
    ps_emit_lookup(function, cache);
    emit_range_test(function, check, cache, "$ps_a");
    PS_EMIT(function, "@$ps_p bra %s;\n", failed);
}

static void emit_tests(struct ps_function *function, const struct ps_check *check, uint32_t passed,
                       const char *failed)
{
    const struct ps_origin *origin = origin_of(function, check);
    bool may_be_misaligned = emit_alignment_test(function, check);
    if (origin && !origin->window) {
        emit_range_test(function, check, (size_t)(origin - function->origins.items), "$ps_address");
        PS_EMIT(function, "%s@$ps_p bra %s;\n",
                may_be_misaligned ? "or.pred $ps_p, $ps_p, $ps_q;\n" : "", failed);
    } else {
        if (may_be_misaligned)
            PS_EMIT(function, "@$ps_q bra %s;\n", failed);
        if (origin) {
            emit_window_test(function, check, origin->window, passed);
            PS_EMIT(function, "bra %s;\n", failed);
        } else {
            emit_inexact_test(function, check, passed, failed);
        }
    }
    PS_EMIT(function, "$ps_label%u:\n", passed);
}

void ps_emit_check(struct ps_function *function, struct ps_check *check)
{
    const struct ps_ptx_statement *statement = check->statement;
    uint32_t passed = function->label_count++;
    check->key = ps_add_failure(function, check->has_span);
    if (statement->predicate.length > 0)
        PS_EMIT(function, "@%s%.*s bra $ps_label%u;\n", statement->is_negated ? "" : "!",
                PS_PTX_TEXT(statement->predicate), passed);
    emit_address(function, check);
    if (check->has_span)
        emit_span(function, &check->first, passed);
    char failed[PS_LABEL_TEXT_BYTES];
    ps_format(failed, sizeof failed, "$ps_fail%u", check->key);
    emit_tests(function, check, passed, failed);
}

void ps_emit_span_check(struct ps_function *function, const struct ps_check *check,
                        const char *failed)
{
    struct ps_check spanned = *check;
    spanned.has_span = true;
    emit_tests(function, &spanned, function->label_count++, failed);
}

void ps_add_access_site(struct ps_function *function, const struct ps_check *check,
                        const struct ps_check *access)
{
    const struct ps_origin *origin = origin_of(function, check);
    struct ps_site site = {.key = check->key,
                           .kind = access->first.kind,
                           .size = access->has_span ? 0 : access->first.size,
                           .alignment = access->first.alignment,
                           .param = origin ? (uint32_t)origin->param : 0,
                           .offset = access->low - check->low};
    char name[PS_MAX_SYMBOL_BYTES];
    if (origin && origin->variable) {
        ps_format(name, sizeof name, "%.*s", PS_PTX_TEXT(origin->variable->declared.name));
        site.variable = name;
        site.variable_size = origin->variable->declared.size;
    }
    ps_add_site(function, access->statement, site);
}

void ps_emit_bounds(struct ps_function *function)
{
    for (size_t i = 0; i < function->origins.count; i++) {
        const struct ps_origin *origin = &function->origins.items[i];
        char start[NAME_BYTES];
        char size[NAME_BYTES];
        ps_format(start, sizeof start, "$ps_start%zu", i);
        ps_format(size, sizeof size, "$ps_size%zu", i);
        PS_EMIT(function, ".reg .b64 %s, %s;\n", start, size);
        if (origin->variable) {
            PS_EMIT(function, "cvta.%s.u64 %s, %.*s;\nmov.u64 %s, 0x%jX;\n",
                    origin->variable->kind == PS_PTX_CONSTANT ? "const" : "global", start,
                    PS_PTX_TEXT(origin->variable->declared.name), size,
                    (uintmax_t)ps_variable_size(function->plan, origin->variable));
        } else if (origin->param) {
            ps_emit_param_load(function, start, origin->param - 1);
            ps_emit_guard_load(function, size,
                               sizeof(struct penstock_guard) +
                                   (origin->param - 1) * sizeof(uint64_t));
        }
    }
    for (size_t i = PS_MAX_ORIGINS; i < PS_MAX_ORIGINS + function->cache_count; i++)
        PS_EMIT(function,
                ".reg .b64 $ps_start%zu, $ps_size%zu;\n"
                "mov.u64 $ps_start%zu, 0;\nmov.u64 $ps_size%zu, 0;\n",
                i, i, i, i);
}
