/* Finding a program's kernels. */
#include "base/names.h"
#include "base/text.h"
#include "client/compile/program.h"

const penstock_kernel *penstock_program_kernel(const penstock_program *program, size_t index)
{
    if (!program || program->status != 0 || index >= program->result.kernel_count)
        return NULL;
    return &program->result.kernels[index].public;
}

static int fail_with_list(const struct ps_compile_result *result, const char *name, bool several)
{
    struct ps_error *error = ps_thread_error();
    if (!name)
        ps_error_set(error, PENSTOCK_EINVAL, "name one of the program's kernels:");
    else if (several)
        ps_error_set(error, PENSTOCK_EINVAL, "%.255s could be several kernels; the program has",
                     name);
    else
        ps_error_set(error, PENSTOCK_EINVAL, "there is no kernel named %.255s%s; the program has",
                     name,
                     strchr(name, '<') ? " (a template's instance is named when compiling)" : "");
    for (size_t i = 0; i < result->kernel_count; i++)
        ps_format_append(error->message, sizeof error->message, "%s %s", i > 0 ? "," : "",
                         result->kernels[i].public.name);
    return PENSTOCK_EINVAL;
}

int penstock_program_find(const penstock_program *program, const char *name,
                          const penstock_kernel **kernel)
{
    if (!kernel)
        return PS_FAIL_NULL("kernel");
    *kernel = NULL;
    int status = penstock_program_status(program);
    if (status != 0)
        return status;
    const struct ps_compile_result *result = &program->result;
    const penstock_kernel *found[PS_SAME + 1] = {0};
    size_t counts[PS_SAME + 1] = {0};
    for (size_t i = 0; i < result->kernel_count; i++) {
        enum ps_likeness likeness = ps_compare_names(result->kernels[i].public.name, name);
        found[likeness] = &result->kernels[i].public;
        counts[likeness]++;
    }
    enum ps_likeness best = counts[PS_SAME] > 0 ? PS_SAME : PS_SHORTENED;
    if (counts[best] != 1)
        return fail_with_list(result, name, counts[best] > 1);
    *kernel = found[best];
    return 0;
}
