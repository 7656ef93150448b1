#include "jit/from_source.h"

#include "jit/compat/typedefs.h"
#include "jit/retry.h"
#include "jit/symbols/kernel_names.h"
#include "jit/symbols/signature.h"

#include <stdlib.h>

/* Parallel lists, with one entry for each kernel. */
struct findings {
    struct ps_kernel_names kernel_names;
    struct ps_strlist symbols;
    struct ps_strlist signatures;
};

/* A symbol with C linkage does not encode its namespace, so that is looked up in the source. */
static const char *scope_of(const struct ps_unit *units, const char *symbol)
{
    for (; units; units = units->next) {
        for (size_t i = 0; i < units->decls.count; i++) {
            const struct ps_declaration *function = &units->decls.items[i];
            if (function->name && ps_token_is(function->name, symbol) &&
                !function->name->replacement && !ps_head_has(function, "__device__"))
                return function->scope;
        }
    }
    return "";
}

static int fail_no_kernels(struct ps_jit *jit)
{
    for (const struct ps_unit *unit = jit->units; unit; unit = unit->next) {
        for (size_t i = 0; i < unit->decls.count; i++) {
            const struct ps_declaration *function = &unit->decls.items[i];
            if (function->name && ps_token_is(function->first, "template") &&
                ps_head_has(function, "__global__"))
                return PS_FAIL(&jit->error, PENSTOCK_ECOMPILE,
                               "%s:%u: error: there is no kernel but a template: name an instance, "
                               "as in %s%.*s<...>, in the compile's instances or with --name",
                               unit->name, function->name->line, function->scope,
                               (int)function->name->length, function->name->text);
        }
    }
    return PS_FAIL(&jit->error, PENSTOCK_ECOMPILE,
                   "%s: error: there is no kernel: it takes a __global__ function",
                   jit->inputs.name);
}

static int find_kernels(struct ps_jit *jit, const struct ps_compiler *compiler,
                        struct ps_kernel_names *kernel_names)
{
    struct ps_strlist listed = {0};
    int status = compiler->list(jit, &listed);
    for (size_t i = 0; i < listed.count; i++)
        ps_kernel_names_add_symbol(kernel_names, listed.items[i],
                                   scope_of(jit->units, listed.items[i]));
    for (size_t i = 0; i < jit->inputs.instances.count; i++) {
        struct ps_bytes code = {0};
        ps_put_renamed(&code, jit->inputs.instances.items[i], jit->renaming);
        ps_kernel_names_add_instance(kernel_names, jit->inputs.instances.items[i],
                                     ps_bytes_text(&code));
        listed.failed |= code.failed;
        ps_bytes_free(&code);
    }
    if (status == 0 && (listed.failed || !ps_kernel_names_finish(kernel_names)))
        status = ps_fail_no_memory(&jit->error);
    ps_strlist_free(&listed);
    return status == 0 && kernel_names->names.count == 0 ? fail_no_kernels(jit) : status;
}

static int compile_round(struct ps_jit *jit, const struct ps_compiler *compiler,
                         struct findings *found)
{
    ps_kernel_names_free(&found->kernel_names);
    ps_strlist_free(&found->symbols);
    ps_strlist_free(&found->signatures);
    ps_global_list_free(&jit->globals);
    ps_bytes_free(&jit->sites);
    int status = find_kernels(jit, compiler, &found->kernel_names);
    return status == 0 ? compiler->build(jit, &found->kernel_names.expressions, &found->symbols,
                                         &found->signatures)
                       : status;
}

static int compile_in_rounds(struct ps_jit *jit, const struct ps_compiler *compiler,
                             struct findings *found)
{
    struct ps_retry retry = {0};
    int status = ps_read_source(jit, &retry.round);
    if (status == 0)
        status = ps_prepare_source(jit, &retry.round);
    for (bool is_new = true; is_new;) {
        if (status == 0)
            status = compile_round(jit, compiler, found);
        is_new = status == PENSTOCK_ECOMPILE && ps_prepare_retry(jit, &retry, &status);
    }
    ps_retry_free(&retry);
    return status;
}

int ps_compile_source(struct ps_jit *jit, const struct ps_compiler *compiler)
{
    /* Static, because `jit->kernels` points into it. */
    static struct findings found;
    int status = compile_in_rounds(jit, compiler, &found);
    if (status != 0)
        return status;

    jit->expressions = &found.kernel_names.expressions;
    size_t count = found.kernel_names.names.count;
    jit->kernels = calloc(count + 1, sizeof *jit->kernels);
    if (!jit->kernels || found.symbols.failed || found.signatures.failed || jit->image.failed)
        return ps_fail_no_memory(&jit->error);
    for (; status == 0 && jit->kernel_count < count; jit->kernel_count++) {
        struct ps_kernel *kernel = &jit->kernels[jit->kernel_count];
        kernel->public.name = found.kernel_names.names.items[jit->kernel_count];
        kernel->symbol = found.symbols.items[jit->kernel_count];
        status = ps_signature_parse(found.signatures.items[jit->kernel_count], kernel, &jit->error);
    }
    return status == 0 ? compiler->read_usage(jit) : status;
}
