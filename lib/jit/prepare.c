#include "jit/prepare.h"

#include "base/failure.h"
#include "jit/compat/compat.h"
#include "jit/compat/host_code.h"
#include "jit/compat/launches.h"
#include "jit/compat/macros.h"
#include "jit/compat/platform.h"
#include "jit/compat/typedefs.h"
#include "jit/headers/system_headers.h"
#include "jit/headers/user_headers.h"

#define ALLOWING_MACRO "PENSTOCK_ALLOW_VOLATILE"

static int check_defines(struct ps_jit *jit)
{
    struct ps_tokens defines;
    if (!ps_tokens_read(&defines, jit->settings.defines.data))
        return ps_fail_no_memory(&jit->error);
    const struct ps_token *name = ps_find_overridden_define(&jit->units->tokens, &defines);
    ps_tokens_free(&defines);
    if (!name)
        return 0;
    return PS_FAIL(&jit->error, PENSTOCK_ECOMPILE,
                   "%s:%u: error: this line would replace the value that was given for %.*s: put "
                   "#ifndef and #endif around it, or leave out that define",
                   jit->units->name, name->line, (int)name->length, name->text);
}

static int strip_host_code(struct ps_jit *jit, const struct ps_round *round)
{
    struct ps_bytes outside = {0};
    ps_bytes_printf(&outside, "%s%s\n%s\n", jit->settings.defines.data,
                    ps_bytes_text(&round->wanted), ps_bytes_text(&round->launches));
    for (size_t i = 0; i < jit->inputs.instances.count; i++)
        ps_bytes_printf(&outside, "%s\n", jit->inputs.instances.items[i]);
    /* A header that Penstock does not read can use any name, as a macro that pastes can. */
    ps_bytes_printf(&outside, "%s", jit->has_computed_include ? "##" : "");
    struct ps_tokens also_used = {0};
    struct ps_bytes names = {0};
    bool has_memory = !outside.failed && ps_tokens_read(&also_used, outside.data) &&
                      ps_strip_host_code(jit->units, &also_used, &names);
    ps_tokens_free(&also_used);
    ps_bytes_free(&outside);
    if (names.size > 0)
        ps_bytes_printf(&jit->notes, "%s: note: host code is left out: %s\n", jit->inputs.name,
                        names.data);
    ps_bytes_free(&names);
    return has_memory ? 0 : ps_fail_no_memory(&jit->error);
}

/* Rejects volatile warp-synchronous code. If the source uses __syncwarp() or fences, volatile more
 * likely has another purpose, so that case only gets a warning. */
static int check_volatile(struct ps_jit *jit)
{
    struct ps_source_loc loc = ps_find_volatile_sharing(jit->units);
    if (!loc.unit || ps_units_find(jit->units, ALLOWING_MACRO).unit ||
        strstr(jit->settings.defines.data, "#define " ALLOWING_MACRO))
        return 0;
    struct ps_source_loc unfenced;
    if (!ps_find_unfenced_volatile(jit->units, &unfenced))
        return ps_fail_no_memory(&jit->error);
    bool only_warns = !unfenced.unit && ps_units_find(jit->units, PS_FENCES).unit;
    if (unfenced.unit)
        loc = unfenced;
    ps_bytes_printf(&jit->notes,
                    "%s:%u: %s: the cpu device does not keep a warp's lanes in step, so volatile "
                    "warp-synchronous code gives wrong results: put __syncwarp() between its "
                    "steps, or use shuffles; if this is no such code, define " ALLOWING_MACRO "\n",
                    loc.unit->name, loc.token->line, only_warns ? "warning" : "error");
    return only_warns ? 0 : PENSTOCK_ECOMPILE;
}

static void warn_of_active_mask(struct ps_jit *jit)
{
    struct ps_source_loc loc = ps_units_find(jit->units, "__activemask coalesced_threads");
    if (loc.unit)
        ps_bytes_printf(
            &jit->notes,
            "%s:%u: warning: on the cpu device, __activemask() gives all the lanes that "
            "come to it, even by different branches or in different rounds of a loop\n",
            loc.unit->name, loc.token->line);
}

static int edit_units(struct ps_jit *jit, const struct ps_round *round)
{
    struct ps_bytes kernel_qualifiers = {0};
    struct ps_bytes directives = {0};
    ps_units_list_synonyms(jit->units, "__global__", false, &kernel_qualifiers);
    bool failed = kernel_qualifiers.failed;
    bool for_cpu = jit->inputs.target.kind == PS_DEVICE_CPU;
    jit->renaming = ps_rename_own_typedefs(jit->units, for_cpu, &directives);
    for (struct ps_unit *unit = jit->units; !failed && unit; unit = unit->next) {
        ps_drop_register(unit);
        if (round->strips)
            ps_drop_platform_checks(unit);
        ps_undefine_redeclared_constants(unit, &directives);
        if (for_cpu) {
            ps_drop_c_linkage(jit->units, unit, &jit->replacements);
            ps_respell_shared_alignment(unit);
            ps_mark_kernel_ends(unit, kernel_qualifiers.data);
        }
        ps_separate_linkage(unit);
        ps_bytes_free(&unit->edited);
        ps_tokens_write(&unit->tokens, &unit->edited);
        if (unit == jit->units && round->launches.size > 0)
            ps_put_renamed(&unit->edited, round->launches.data, jit->renaming);
        failed = unit->edited.failed || jit->replacements.failed;
    }
    ps_bytes_free(&kernel_qualifiers);
    if (round->strips && !for_cpu && ps_units_find(jit->units, PS_PLATFORM_NAMES).unit)
        ps_bytes_printf(&directives, "%s", ps_platform_macros);
    ps_put_renamed(&directives, jit->settings.defines.data, jit->renaming);
    ps_bytes_free(&jit->settings.defines);
    jit->settings.defines = directives;
    return failed || directives.failed ? ps_fail_no_memory(&jit->error) : 0;
}

/* Undoes the edits of an earlier round. */
static void start_afresh(struct ps_jit *jit, const struct ps_round *round)
{
    for (const struct ps_unit *unit = jit->units; unit; unit = unit->next)
        for (struct ps_token *token = unit->tokens.first; token < unit->tokens.end; token++)
            token->replacement = NULL;
    ps_strlist_free(&jit->replacements);
    ps_bytes_free(&jit->dropped_headers);
    ps_bytes_free(&jit->notes);
    ps_bytes_printf(&jit->notes, "%s", ps_bytes_text(&round->notes));
    ps_bytes_free(&jit->settings.defines);
    ps_bytes_printf(&jit->settings.defines, "%s", ps_bytes_text(&round->defines));
}

int ps_start_stripping(struct ps_jit *jit, struct ps_round *round)
{
    round->strips = true;
    struct ps_tokens defines = {0};
    bool has_memory = ps_tokens_read(&defines, round->defines.data) &&
                      ps_instantiate_launches(jit->units, &defines, jit->inputs.instances,
                                              &round->launches, &round->notes);
    ps_tokens_free(&defines);
    return has_memory ? 0 : ps_fail_no_memory(&jit->error);
}

int ps_read_source(struct ps_jit *jit, struct ps_round *round)
{
    ps_bytes_printf(&round->defines, "%s", jit->settings.defines.data);
    ps_bytes_printf(&round->notes, "%s", ps_bytes_text(&jit->notes));
    int status = round->defines.failed ? ps_fail_no_memory(&jit->error) : check_defines(jit);
    if (status == 0)
        status = ps_resolve_user_headers(jit);
    bool is_certain = false;
    if (status == 0)
        jit->host_code = ps_find_host_code(jit->units, &is_certain);
    return is_certain ? ps_start_stripping(jit, round) : status;
}

int ps_prepare_source(struct ps_jit *jit, const struct ps_round *round)
{
    start_afresh(jit, round);
    int status = jit->settings.defines.failed ? ps_fail_no_memory(&jit->error)
                                              : ps_resolve_user_headers(jit);
    if (status == 0 && round->strips)
        status = strip_host_code(jit, round);
    if (status == 0)
        status = ps_resolve_system_headers(jit);
    int refusal = 0;
    if (status == 0 && jit->inputs.target.kind == PS_DEVICE_CPU) {
        warn_of_active_mask(jit);
        refusal = check_volatile(jit);
    }
    if (ps_units_find(jit->units, "__DATE__ __TIME__ __TIMESTAMP__").unit)
        jit->deps.gap = "it uses the time of its compile";
    if (status == 0)
        status = edit_units(jit, round);
    return status == 0 ? refusal : status;
}
