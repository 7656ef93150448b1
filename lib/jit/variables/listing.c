#include "jit/variables/listing.h"

#include "base/elf.h"
#include "base/numbers.h"
#include "jit/symbols/signature.h"
#include "jit/variables/globals.h"

#include <stdlib.h>

#define DESCRIPTION "penstock_global"
/* The compiler's messages name a description by this file name. */
#define LABEL "<variable %zu>"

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
                       .flags = global->is_written ? PENSTOCK_GLOBAL_WRITTEN : 0},
            .elements = untyped,
            .symbol = global->symbol,
            .unfilled_reason = "",
            .initial_offset = section.sh_type == SHT_NOBITS ? 0 : section.sh_offset + offset};
    }
}

/* The symbol of a variable with C linkage lacks its namespace. After a using-directive, ::name
 * finds it there, unless the global namespace has that name too. */
static void open_namespaces(const struct ps_unit *units, const char *name, struct ps_bytes *source)
{
    for (struct ps_mention each = ps_first_mention(units, name, strlen(name)); each.unit;
         ps_next_mention(&each)) {
        const struct ps_declaration *item = ps_decls_find(&each.unit->decls, each.token);
        if (!item || !item->scope[0] || each.token->replacement || each.token > item->body)
            continue;
        int length = (int)(strlen(item->scope) - strlen("::"));
        if (each.token->is_conditional)
            ps_bytes_printf(source, "namespace %.*s {}\n", length, item->scope);
        ps_bytes_printf(source, "using namespace %.*s;\n", length, item->scope);
    }
}

/* Returns whether there is any variable to describe. CUDA refuses the decltype of a __managed__
 * variable without the inner parentheses. */
static bool append_descriptions(const struct ps_jit *jit, const struct ps_kernel_global *listed,
                                const char *description, struct ps_bytes *source)
{
    ps_bytes_printf(source, "\ntemplate <int, class> __global__ void " DESCRIPTION "() {}\n");
    size_t before = source->size;
    bool has_c_linkage = ps_first_mention(jit->units, "\"C\"", strlen("\"C\"")).unit;
    for (size_t i = 0; i < jit->globals.count; i++) {
        if (listed[i].public.size == 0)
            continue;
        ps_bytes_printf(source, "#line 1 \"" LABEL "\"\n", i);
        if (has_c_linkage && strcmp(listed[i].symbol, listed[i].public.name) == 0)
            open_namespaces(jit->units, listed[i].symbol, source);
        ps_bytes_printf(source,
                        "template __global__ void " DESCRIPTION
                        "<%zu, penstock_elements<decltype((::%s))>::%s>();\n",
                        i, listed[i].public.name, description);
    }
    return source->size > before;
}

/* A variable of unknown type could be const, with its first value compiled into the code. So no
 * slot can name one that the compiler's `output` mentions, or any if that is NULL. */
static void unlist(struct ps_jit *jit, struct ps_kernel_global *listed, const char *output)
{
    for (size_t i = 0; i < jit->globals.count; i++) {
        char label[sizeof LABEL + 20];
        ps_format(label, sizeof label, LABEL, i);
        if (listed[i].public.size == 0 || (output && !strstr(output, label)))
            continue;
        listed[i].public.size = 0;
        ps_bytes_printf(
            &jit->notes,
            "%s: note: no slot can name the variable %s, since its type cannot be found "
            "by that name at the end of the source\n",
            jit->inputs.name, listed[i].public.name);
    }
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
 * spells out each. CUDA refuses a struct with no name there, which `is_nameless` works around. */
static int describe(struct ps_jit *jit, const struct ps_compiler *compiler,
                    struct ps_kernel_global *listed, bool is_nameless)
{
    const char *description = is_nameless ? "nameless_params" : "params";
    struct ps_bytes source = jit->units->edited;
    struct ps_bytes output = jit->output;
    jit->output = jit->units->edited = (struct ps_bytes){0};
    ps_bytes_put(&jit->units->edited, source.data, source.size);
    struct ps_strlist symbols = {0};
    int status = 0;
    if (append_descriptions(jit, listed, description, &jit->units->edited) &&
        !jit->units->edited.failed)
        status = compiler->list(jit, &symbols);
    if (symbols.failed || jit->units->edited.failed)
        status = ps_fail_no_memory(&jit->error);
    if (status == PENSTOCK_ECOMPILE && is_nameless)
        unlist(jit, listed, ps_bytes_text(&jit->output));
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

/* The second pair of tries is without the variables that failed in the first. */
static int find_types(struct ps_jit *jit, const struct ps_compiler *compiler,
                      struct ps_kernel_global *listed)
{
    for (int tries = 0; tries < 4; tries++) {
        int status = describe(jit, compiler, listed, tries % 2 == 1);
        if (status != PENSTOCK_ECOMPILE)
            return status;
    }
    unlist(jit, listed, NULL);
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
    for (size_t i = 0; status == 0 && i < jit->globals.count; i++) {
        struct ps_global *global = &jit->globals.items[i];
        status = ps_check_is_filled(jit, global, listed[i].public.size > 0);
        if (global->unfilled_reason) {
            listed[i].unfilled_reason = global->unfilled_reason;
            listed[i].public.flags |= PENSTOCK_GLOBAL_UNFILLED;
        }
    }
    for (size_t i = 0; status == 0 && i < jit->kernel_count; i++)
        status = add_to_kernel(jit, i, listed);
    free(listed);
    return status;
}
