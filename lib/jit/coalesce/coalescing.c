#include "jit/coalesce/coalescing.h"

#include "jit/coalesce/check.h"

/* PTX and cubins lack the gather/scatter kernel that a group needs. */
static bool is_candidate(const struct ps_jit *jit, const struct ps_kernel *kernel)
{
    const struct ps_compile_inputs *inputs = &jit->inputs;
    if (inputs->coalesces_all)
        return true;
    if (inputs->operation[0] != '\0')
        return inputs->operation_coalesces && strcmp(kernel->public.name, inputs->operation) == 0;
    return jit->expressions && !inputs->is_unguarded;
}

void ps_ask_for_coalescing(struct ps_jit *jit)
{
    for (struct ps_kernel *kernel = jit->kernels; kernel < jit->kernels + jit->kernel_count;
         kernel++) {
        if (is_candidate(jit, kernel))
            ps_allow_coalescing(kernel);
        if (jit->inputs.target.kind == PS_DEVICE_CPU)
            ps_limit_default_coalescing(jit, kernel, kernel->features & PS_USES_HEAP);
    }
}
