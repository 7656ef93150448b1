#include "jit/variables/listing.h"

#include "base/elf.h"
#include "base/numbers.h"
#include "jit/symbols/signature.h"

#include <stdlib.h>

#define DESCRIPTION "penstock_global"

static const struct ps_param untyped = {
    {"void*", PENSTOCK_TYPE_OPAQUE, PENSTOCK_PARAM_POINTER | PENSTOCK_PARAM_UNTYPED, 1},
    sizeof(uint64_t)};

/* A variable that the optimiser has split or removed has no symbol of its own, and gets no size. */
static void locate(const struct ps_jit *jit, struct ps_kernel_global *listed)
{
    struct ps_elf image;
    if (!ps_elf_open(&image, ps_bytes_text(&jit->image), jit->image.size))
        return;
    for (size_t i = 0; i < image.symbol_count; i++) {
        Elf64_Sym symbol = ps_elf_symbol(&image, i);
        const char *name = ps_elf_symbol_name(&image, symbol);
        const struct ps_global *global = ps_global_list_find(&jit->globals, name, strlen(name));
        if (!global || !global->name || symbol.st_shndx == SHN_UNDEF || strstr(name, "_$_") ||
            strlen(name) > PS_MAX_VARIABLE_SYMBOL_BYTES)
            continue;
        Elf64_Shdr section = ps_elf_section(&image, symbol.st_shndx);
        /* The symbols of a cubin count from their section, and those of a library from its start.
         */
        uint64_t offset =
            symbol.st_value - (jit->inputs.target.kind == PS_DEVICE_CPU ? section.sh_addr : 0);
        /* An address in an initialiser is not in the image, and differs between workers. */
        if (!ps_range_fits(offset, symbol.st_size, section.sh_size) ||
            ps_elf_has_relocation(&image, symbol))
            continue;
        listed[global - jit->globals.items] = (struct ps_kernel_global){
            .public = {.name = global->name,
                       .size = symbol.st_size,
                       .flags = (global->is_written ? PENSTOCK_GLOBAL_WRITTEN : 0) |
                                (global->unfilled_reason ? PENSTOCK_GLOBAL_UNFILLED : 0)},
            .elements = untyped,
            .symbol = global->symbol,
            .unfilled_reason = global->unfilled_reason ? global->unfilled_reason : "",
            .initial_offset = section.sh_type == SHT_NOBITS ? 0 : section.sh_offset + offset};
    }
}

/* Returns whether there is any variable to describe. CUDA refuses the decltype of a __managed__
 * variable without the inner parentheses. */
static bool append_descriptions(const struct ps_kernel_global *listed, size_t count,
                                const char *description, struct ps_bytes *source)
{
    ps_bytes_printf(source, "\ntemplate <int, class> __global__ void " DESCRIPTION "() {}\n");
    size_t before = source->size;
    for (size_t i = 0; i < count; i++)
        if (listed[i].public.size > 0)
            ps_bytes_printf(source,
                            "template __global__ void " DESCRIPTION
                            "<%zu, penstock_elements<decltype((::%s))>::%s>();\n",
                            i, listed[i].public.name, description);
    return source->size > before;
}

static int read_description(struct ps_jit *jit, const char *symbol, struct ps_kernel_global *listed)
{
    static const char start[] = "_Z15" DESCRIPTION "ILi";
    size_t index = ps_starts_with(symbol, start) ? strtoul(symbol + strlen(start), NULL, 10)
                                                 : jit->globals.count;
    if (index >= jit->globals.count || listed[index].public.size == 0)
        return 0;
    struct ps_kernel parsed = {.public.name = listed[index].public.name};
    int status = ps_signature_parse(symbol, &parsed, &jit->error);
    if (status != 0 || parsed.public.param_count != 1)
        return status;
    listed[index].elements = parsed.params[0];
    /* A pointer means nothing outside its worker, and the value of a const may be in the code. */
    if (strcmp(parsed.params->public.spelling, "void*") == 0 ||
        parsed.params->public.flags & PENSTOCK_PARAM_CONST)
        listed[index].public.size = 0;
    return 0;
}

/* An image does not record types, so the source is compiled once more, with a kernel whose name
 * spells out each. `description` is a member of penstock_elements. */
static int describe(struct ps_jit *jit, const struct ps_compiler *compiler,
                    struct ps_kernel_global *listed, const char *description)
{
    struct ps_bytes source = jit->units->edited;
    struct ps_bytes output = jit->output;
    jit->output = jit->units->edited = (struct ps_bytes){0};
    ps_bytes_put(&jit->units->edited, source.data, source.size);
    struct ps_strlist symbols = {0};
    int status = 0;
    if (append_descriptions(listed, jit->globals.count, description, &jit->units->edited) &&
        !jit->units->edited.failed)
        status = compiler->list(jit, &symbols);
    if (symbols.failed || jit->units->edited.failed)
        status = ps_fail_no_memory(&jit->error);
    ps_bytes_free(&jit->output);
    ps_bytes_free(&jit->units->edited);
    jit->output = output;
    jit->units->edited = source;
    for (size_t i = 0; status == 0 && i < symbols.count; i++)
        status = read_description(jit, symbols.items[i], listed);
    ps_strlist_free(&symbols);
    if (status == PENSTOCK_ECOMPILE)
        jit->error = (struct ps_error){0};
    return status;
}

/* CUDA refuses a struct with no name in the name of a kernel. If the second try fails too, as for C
 * linkage inside a namespace, all the variables stay untyped. */
static int find_types(struct ps_jit *jit, const struct ps_compiler *compiler,
                      struct ps_kernel_global *listed)
{
    int status = describe(jit, compiler, listed, "params");
    if (status == PENSTOCK_ECOMPILE)
        status = describe(jit, compiler, listed, "nameless_params");
    return status == PENSTOCK_ECOMPILE ? 0 : status;
}

static int report_unfilled(struct ps_jit *jit, const struct ps_global *global, bool is_listed)
{
    const char *reason = global->unfilled_reason;
    const char *cause = reason + strlen(reason);
    while (!ps_starts_with(cause, ": "))
        cause--;
    int length = (int)(cause - reason);
    if (!is_listed)
        return PS_FAIL(&jit->error, PENSTOCK_ECOMPILE,
                       "%.*s: error%s, and no slot can, as with any pointer or const: give it an "
                       "initialiser, or make it a parameter",
                       length, reason, cause);
    ps_bytes_printf(&jit->notes, "%.*s: note%s, so a slot has to\n", length, reason, cause);
    return 0;
}

static int add_to_kernel(struct ps_jit *jit, size_t index, const struct ps_kernel_global *listed)
{
    struct ps_kernel *kernel = &jit->kernels[index];
    struct ps_bytes used = {0};
    /* Only a variable of inline PTX has set the flag by now. */
    kernel->keeps_unlisted = kernel->public.flags & PENSTOCK_KERNEL_KEEPS_VARIABLES;
    for (size_t i = 0; i < jit->globals.count; i++) {
        const struct ps_global *global = &jit->globals.items[i];
        if (!global->is_used_by[index])
            continue;
        if (global->is_written)
            kernel->public.flags |= PENSTOCK_KERNEL_KEEPS_VARIABLES;
        if (listed[i].public.size > 0)
            ps_bytes_put(&used, &listed[i], sizeof *listed);
        else
            kernel->keeps_unlisted |= global->is_written;
    }
    kernel->globals = (void *)used.data;
    kernel->public.global_count = used.size / sizeof *listed;
    return used.failed ? ps_fail_no_memory(&jit->error) : 0;
}

int ps_list_globals(struct ps_jit *jit, const struct ps_compiler *compiler)
{
    /* This is parallel to `jit->globals`. One that no slot can name has the size 0. */
    struct ps_kernel_global *listed = calloc(jit->globals.count + 1, sizeof *listed);
    if (!listed)
        return ps_fail_no_memory(&jit->error);
    locate(jit, listed);
    int status = compiler ? find_types(jit, compiler, listed) : 0;
    for (size_t i = 0; status == 0 && i < jit->globals.count; i++)
        if (jit->globals.items[i].unfilled_reason)
            status = report_unfilled(jit, &jit->globals.items[i], listed[i].public.size > 0);
    for (size_t i = 0; status == 0 && i < jit->kernel_count; i++)
        status = add_to_kernel(jit, i, listed);
    free(listed);
    return status;
}
