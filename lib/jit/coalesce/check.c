#include "jit/coalesce/check.h"

#include <stdarg.h>
#include <stdio.h>

void ps_allow_coalescing(struct ps_kernel *kernel)
{
    kernel->public.flags |= PENSTOCK_KERNEL_COALESCES;
}

bool ps_any_coalesces(const struct ps_jit *jit)
{
    for (size_t i = 0; i < jit->kernel_count; i++)
        if (jit->kernels[i].public.flags & PENSTOCK_KERNEL_COALESCES)
            return true;
    return false;
}

void ps_limit_default_coalescing(const struct ps_jit *jit, struct ps_kernel *kernel, bool uses_heap)
{
    if (!jit->inputs.coalesces_all && jit->inputs.operation[0] == '\0' &&
        (uses_heap || !(kernel->public.flags & PENSTOCK_KERNEL_GUARDED)))
        kernel->public.flags &= ~(uint32_t)PENSTOCK_KERNEL_COALESCES;
}

void ps_deny_coalescing(struct ps_jit *jit, struct ps_kernel *kernel, struct ps_source_line line,
                        const char *format, ...)
{
    bool is_news = ps_any_coalesces(jit);
    for (struct ps_kernel *each = jit->kernels; each < jit->kernels + jit->kernel_count; each++) {
        if (!kernel || each == kernel) {
            each->public.flags &= ~(uint32_t)PENSTOCK_KERNEL_COALESCES;
        }
    }
    if (!is_news || !(jit->inputs.coalesces_all || (line.unit && jit->inputs.operation_coalesces)))
        return;

    char reason[2 * PS_MESSAGE_BYTES];
    va_list args;
    va_start(args, format);
    (void)vsnprintf(reason, sizeof reason, format, args);
    va_end(args);
    if (line.unit)
        ps_bytes_printf(&jit->notes, "%s:%u", line.unit->name, line.number);
    else
        ps_bytes_printf(&jit->notes, "%s", jit->inputs.name);
    ps_bytes_printf(&jit->notes, ": warning: batches of %s will not coalesce: %s\n",
                    kernel ? kernel->public.name : "this program", reason);
}
