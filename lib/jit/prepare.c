#include "jit/prepare.h"

#include "base/failure.h"
#include "jit/includes.h"
#include "jit/source/dialect.h"
#include "jit/source/host_code.h"

#define ALLOWING_MACRO "PENSTOCK_ALLOW_VOLATILE"

static int leave_out_host_code(struct ps_jit *jit)
{
    struct ps_bytes names = {0};
    bool has_memory = ps_leave_out_host_code(jit->units, &names);
    if (names.size > 0)
        ps_bytes_printf(&jit->notes, "%s: note: host code is left out: %s\n", jit->recipe.name,
                        names.data);
    ps_bytes_free(&names);
    return has_memory ? 0 : ps_fail_no_memory(&jit->error);
}

/* Code that knows of __syncwarp() or of fences is more likely to have another reason. */
static int check_volatile(struct ps_jit *jit)
{
    struct ps_place place = ps_find_volatile_sharing(jit->units);
    if (!place.unit || ps_units_find(jit->units, ALLOWING_MACRO).unit ||
        strstr(jit->settings.defines.data, "#define " ALLOWING_MACRO))
        return 0;
    bool only_warns = ps_units_find(jit->units, "__syncwarp __threadfence").unit;
    ps_bytes_printf(&jit->notes,
                    "%s:%u: %s: the cpu device does not keep a warp's lanes in step, so volatile "
                    "warp-synchronous code gives wrong results: put __syncwarp() between its "
                    "steps, or use shuffles; if this is no such code, define " ALLOWING_MACRO "\n",
                    place.unit->name, place.token->line, only_warns ? "warning" : "error");
    return only_warns ? 0 : PENSTOCK_ECOMPILE;
}

int ps_prepare_source(struct ps_jit *jit)
{
    bool on_cpu = jit->recipe.target.kind == PS_DEVICE_CPU;
    int status = ps_gather_headers(jit);
    if (status == 0 && (jit->host_code = ps_find_host_code(jit->units)).unit)
        status = leave_out_host_code(jit);
    if (status == 0)
        status = ps_settle_other_includes(jit);
    if (status == 0 && on_cpu)
        status = check_volatile(jit);
    for (struct ps_unit *unit = jit->units; status == 0 && unit; unit = unit->next) {
        ps_drop_integer_typedefs(unit);
        if (on_cpu) {
            ps_drop_c_linkage(unit);
            ps_mark_kernel_ends(unit);
        }
        ps_tokens_write(&unit->tokens, &unit->edited);
        if (unit->edited.failed)
            status = ps_fail_no_memory(&jit->error);
    }
    return status;
}
