#include "jit/jit.h"

#include "jit/compiler.h"
#include "jit/log.h"
#include "jit/signature.h"

#include <ctype.h>
#include <stdlib.h>

/* For each kernel, in the same order. */
struct findings {
    struct ps_names listed;
    struct ps_names names;
    struct ps_names param_lists;
    struct ps_names expressions;
    struct ps_names symbols;
    struct ps_names signatures;
    struct ps_names unique_names;
};

/* NVRTC would take the first NUL for the end, and compile only what stands before it. */
static int refuse_nul_bytes(struct ps_jit *jit)
{
    const struct ps_compile_request *request = &jit->request;
    if (strlen(request->source) == request->source_size)
        return 0;
    size_t line = 1;
    for (const char *next = request->source; *next; next++)
        line += *next == '\n';
    ps_bytes_printf(
        &jit->log,
        "%s:%zu: error: the source holds a NUL byte; if it is UTF-16, save it as UTF-8\n",
        request->name, line);
    return PENSTOCK_ECOMPILE;
}

static int run_compiler(struct ps_jit *jit, const struct ps_compiler *compiler,
                        struct findings *found)
{
    int status = refuse_nul_bytes(jit);
    if (status == 0)
        status = compiler->list(jit, &found->listed);
    if (status != 0)
        return status;
    for (size_t i = 0; i < found->listed.count; i++)
        ps_symbol_explain(found->listed.items[i], &found->names, &found->param_lists,
                          &found->expressions);
    if (found->listed.failed || found->names.failed || found->param_lists.failed ||
        found->expressions.failed)
        return ps_fail_no_memory(&jit->error);
    if (found->listed.count == 0) {
        ps_bytes_printf(&jit->log,
                        "%s: error: there is no kernel: it takes a __global__ function that is not "
                        "a template\n",
                        jit->request.name);
        return PENSTOCK_ECOMPILE;
    }
    return compiler->build(jit, &found->expressions, &found->symbols, &found->signatures);
}

static bool is_overloaded(const struct ps_names *names, size_t index)
{
    for (size_t i = 0; i < names->count; i++)
        if (i != index && strcmp(names->items[i], names->items[index]) == 0)
            return true;
    return false;
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(((const struct ps_kernel *)a)->public.name,
                  ((const struct ps_kernel *)b)->public.name);
}

static int describe_kernels(struct ps_jit *jit, struct findings *found)
{
    size_t count = found->names.count;
    for (size_t i = 0; i < count; i++)
        ps_names_add(&found->unique_names, "%s%s", found->names.items[i],
                     is_overloaded(&found->names, i) ? found->param_lists.items[i] : "");
    jit->kernels = calloc(count + 1, sizeof *jit->kernels);
    if (!jit->kernels || found->unique_names.failed || found->symbols.failed ||
        found->signatures.failed || jit->image.failed)
        return ps_fail_no_memory(&jit->error);

    for (; jit->kernel_count < count; jit->kernel_count++) {
        struct ps_kernel *kernel = &jit->kernels[jit->kernel_count];
        kernel->public.name = found->unique_names.items[jit->kernel_count];
        kernel->symbol = found->symbols.items[jit->kernel_count];
        int status =
            ps_signature_parse(found->signatures.items[jit->kernel_count], kernel, &jit->error);
        if (status != 0)
            return status;
    }
    qsort(jit->kernels, count, sizeof *jit->kernels, compare_names);
    return 0;
}

/* NVRTC takes a name that starts with a dash for an option, and looks for headers in its folder. */
static void make_label(struct ps_jit *jit)
{
    const char *slash = strrchr(jit->request.name, '/');
    ps_format(jit->label, sizeof jit->label, "./%.100s", slash ? slash + 1 : jit->request.name);
    for (char *letter = jit->label + 2; *letter; letter++)
        if (!isalnum((unsigned char)*letter) && !strchr("._-", *letter))
            *letter = '_';
    if (jit->label[2] == '\0' || jit->label[2] == '.')
        ps_format(jit->label, sizeof jit->label, "./kernel.cu");
}

int ps_jit_compile(struct ps_jit *jit)
{
    make_label(jit);
    const struct ps_compiler *compiler = &ps_host_compiler;
#if PS_HAVE_CUDA
    if (jit->request.target.kind == PS_DEVICE_CUDA)
        compiler = &ps_nvrtc_compiler;
#endif
    /* The kernels point into it. */
    static struct findings found;
    int status = run_compiler(jit, compiler, &found);
    if (status == PENSTOCK_ECOMPILE)
        return ps_log_fail_with_first_error(jit);
    return status == 0 ? describe_kernels(jit, &found) : status;
}
