#include "jit/jit.h"

#include "base/io.h"
#include "base/numbers.h"
#include "jit/coalesce/coalescing.h"
#include "jit/core/log.h"
#include "jit/from_source.h"
#include "jit/gpu/from_image.h"
#include "jit/gpu/resources.h"
#include "jit/guard/program.h"
#include "jit/stacks/stacks.h"
#include "jit/variables/globals.h"
#include "jit/variables/listing.h"

#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

/* The limit is added to what the process has already mapped, which under a sanitizer is
 * terabytes. */
static void limit_memory(uint32_t mebibytes)
{
    uint64_t kibibytes = ps_read_number("/proc/self", "status", "VmData:", 0);
    struct rlimit limit;
    if (kibibytes > 0 && mebibytes != PENSTOCK_OFF && getrlimit(RLIMIT_DATA, &limit) == 0) {
        limit.rlim_cur = ps_min(limit.rlim_cur, (kibibytes << 10) + ((uint64_t)mebibytes << 20));
        setrlimit(RLIMIT_DATA, &limit);
    }
}

/* Returns NULL if this build has no compiler for the target. */
static const struct ps_compiler *compiler_of(const struct ps_jit *jit)
{
#if PS_HAVE_CUDA
    if (jit->inputs.target.kind == PS_DEVICE_CUDA)
        return &ps_nvrtc_compiler;
#endif
    return jit->inputs.target.kind == PS_DEVICE_CUDA ? NULL : &ps_host_compiler;
}

static int compile_source(struct ps_jit *jit)
{
    const struct ps_compiler *compiler = compiler_of(jit);
    if (!compiler)
        return PS_FAIL(&jit->error, PENSTOCK_ESETUP,
                       "this Penstock was built without the CUDA toolkit's headers, and cannot "
                       "compile for a GPU: install them, and build it with -Dcuda=enabled");
    int status = compiler->open(jit);
    return status == 0 ? ps_compile_source(jit, compiler) : status;
}

static int compile_anything(struct ps_jit *jit)
{
    const struct ps_compile_inputs *inputs = &jit->inputs;
    if (ps_is_binary_image(inputs->source, inputs->source_size))
        return ps_program_from_cubin(jit);
    struct ps_unit *source;
    int status = ps_unit_add(&jit->units, inputs->name, inputs->source, inputs->source_size,
                             &source, &jit->error);
    if (status != 0)
        return status;
    return ps_is_ptx(&source->tokens) ? ps_program_from_ptx(jit) : compile_source(jit);
}

static int append_sites(struct ps_jit *jit)
{
    if (jit->image.size + jit->sites.size > PS_MAX_IMAGE_BYTES)
        return ps_fail_image_too_large(&jit->error);
    jit->sites_start = jit->sites.size > 0 ? jit->image.size : 0;
    ps_bytes_put(&jit->image, ps_bytes_text(&jit->sites), jit->sites.size);
    return jit->image.failed || jit->sites.failed ? ps_fail_no_memory(&jit->error) : 0;
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(((const struct ps_kernel *)a)->public.name,
                  ((const struct ps_kernel *)b)->public.name);
}

int ps_jit_compile(struct ps_jit *jit)
{
    limit_memory(jit->memory_mib);
    ps_deps_begin(&jit->deps);
    int status = ps_settings_read(&jit->settings, &jit->inputs, &jit->error);
    if (status == 0)
        status = compile_anything(jit);
    if (jit->inputs.target.kind == PS_DEVICE_CUDA)
        ps_read_kernel_resources(jit);
    if (status == 0 && jit->inputs.is_unguarded)
        ps_bytes_printf(&jit->notes, "%s: note: it is compiled without the guard, as asked\n",
                        jit->inputs.name);
    if (status == 0) {
        ps_ask_for_coalescing(jit);
        status = ps_check_globals(jit);
    }
    if (status == 0 && jit->inputs.target.kind == PS_DEVICE_CUDA)
        status = ps_guard_program(jit);
    if (status == 0)
        status = ps_list_globals(jit, jit->expressions ? compiler_of(jit) : NULL);
    if (status == 0)
        status = ps_size_stacks(jit);
    if (status == 0)
        status = append_sites(jit);
    if (status == 0)
        qsort(jit->kernels, jit->kernel_count, sizeof *jit->kernels, compare_names);
    return ps_log_finish(jit, status);
}
