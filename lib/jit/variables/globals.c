#include "jit/variables/globals.h"

#include "base/failure.h"
#include "jit/coalesce/check.h"
#include "jit/compat/host_code.h"
#include "jit/symbols/demangle.h"
#include "jit/variables/declared.h"
#include "jit/variables/host_writes.h"

#include <stdlib.h>

/* Libraries and Penstock's preludes keep only constants in these scopes. */
static const char library_scopes[] =
    "std:: cuda:: cub:: thrust:: cooperative_groups:: nvcuda:: penstock_";

/* Virtual tables, Penstock's own variables, and the tables of the math functions and of cuRAND. */
static const char read_only_symbols[] = "__ _ZT penstock_ precalc_xorwow mrg32k3a";

/* Cuts a name such as "dsp::gain<float>" down to "gain", in place. */
static const char *cut_to_identifier(char *name)
{
    char *end = name + strlen(name);
    for (int depth = 0; end > name && (depth > 0 || strchr(">]", end[-1])); end--)
        depth += !!strchr(">]", end[-1]) - !!strchr("<[", end[-1]);
    *end = '\0';
    while (end > name && !strchr(": ", end[-1]))
        end--;
    return end;
}

/* NVRTC puts a variable with internal linkage in a namespace of its own. */
static const char *as_in_source(const char *name)
{
    const char *inner = ps_starts_with(name, "_INTERNAL_") ? strstr(name, "::") : NULL;
    return inner ? inner + 2 : name;
}

static void deny_coalescing(struct ps_jit *jit, const struct ps_global *global,
                            const char *identifier, struct ps_source_loc declaration)
{
    struct ps_source_loc loc =
        declaration.unit ? declaration : ps_units_find(jit->units, identifier);
    for (size_t i = 0; i < jit->kernel_count; i++)
        if (global->is_used_by[i] && jit->kernels[i].public.flags & PENSTOCK_KERNEL_COALESCES)
            ps_deny_coalescing(
                jit, &jit->kernels[i],
                (struct ps_source_line){loc.unit, loc.unit ? loc.token->line : 0},
                "they would share the variable %s while they run; %s, or pass it as a "
                "parameter",
                identifier,
                declaration.unit ? "make it const or __constant__"
                                 : "write const and = in its declaration, with no macro");
}

/* The toolkit's headers have variables of their own, whose initialisers cannot be looked up. */
static bool lacks_initialiser(const struct ps_jit *jit, const char *identifier,
                              struct ps_source_loc *bare)
{
    if (!jit->expressions)
        return true;
    bool may_be_users = jit->has_computed_include || ps_units_find(jit->units, identifier).unit;
    for (const struct ps_unit *unit = jit->units; unit && !may_be_users; unit = unit->next)
        may_be_users = strstr(unit->text.data, "##") != NULL;
    return may_be_users && !ps_has_initialiser(jit->units, identifier, bare);
}

static bool is_in_function(const struct ps_global *global)
{
    return ps_starts_with_listed(global->symbol, "_ZZ _ZGV");
}

/* What the source calls a variable, and how it declares it. */
struct identity {
    char name[PS_MAX_SYMBOL_BYTES];
    char buffer[PS_MAX_SYMBOL_BYTES];
    const char *identifier; /* within `buffer` */
    struct ps_variable declared;
};

/* Returns false if the variable is not the user's. */
static bool identify(const struct ps_jit *jit, const struct ps_global *global, struct identity *id)
{
    /* When the optimiser splits a variable, it appends "_$_" and a number to each part's name. */
    char *symbol = id->buffer;
    ps_format(symbol, sizeof id->buffer, "%s", global->symbol);
    char *part = strstr(symbol, "_$_");
    if (part)
        *part = '\0';
    char *demangled = ps_demangle(symbol);
    ps_format(id->name, sizeof id->name, "%s", demangled ? as_in_source(demangled) : symbol);
    /* The names of the compiler's strings and temporaries have a $. */
    bool is_provided = strchr(symbol, '$') || ps_starts_with_listed(symbol, read_only_symbols) ||
                       (demangled && ps_starts_with_listed(id->name, library_scopes));
    free(demangled);
    ps_format(id->buffer, sizeof id->buffer, "%s", id->name);
    id->identifier = cut_to_identifier(id->buffer);
    id->declared = (struct ps_variable){0};
    /* A virtual table has its class's name, whose definition can look like a variable's. */
    if (jit->expressions && !ps_starts_with(global->symbol, "_ZT"))
        id->declared = ps_find_variable(jit->units, id->identifier);
    return !is_provided || id->declared.loc.unit;
}

/* Returns false if memory runs out. */
static bool check_global(struct ps_jit *jit, struct ps_global *global)
{
    struct identity id;
    bool is_users = identify(jit, global, &id);
    /* An address that escapes counts as written, unless the declaration says that it is const. */
    global->is_written &= is_users && (!id.declared.loc.unit || id.declared.is_writable);
    if (!is_users || !id.name[0])
        return true;
    if (global->is_written && jit->units)
        deny_coalescing(jit, global, id.identifier, id.declared.loc);
    /* The compiler may have put the value of a const variable into the code. State starts from the
     * image, which lacks what a constructor writes. */
    if (ps_is_const(id.declared) || (global->is_constructed && global->is_written) ||
        is_in_function(global))
        return true;
    global->name = strdup(id.name);
    return global->name;
}

/* Source that compiles as it is keeps its host code, behind an #if that is false here. */
static bool mark_kept_host_code(struct ps_jit *jit)
{
    bool is_stripped = ps_traits_of(jit->units->tokens.first, jit->units->tokens.end) != 0;
    if (is_stripped ||
        (!jit->host_code.unit && !ps_units_find(jit->units, PS_DEVICE_PASS_NAMES).unit))
        return true;
    struct ps_bytes outside = {0};
    ps_bytes_printf(&outside, "%s\n", ps_bytes_text(&jit->settings.defines));
    for (size_t i = 0; i < jit->expressions->count; i++)
        ps_bytes_printf(&outside, "%s\n", jit->expressions->items[i]);
    struct ps_tokens also_used = {0};
    bool has_memory = !outside.failed && ps_tokens_read(&also_used, outside.data) &&
                      ps_strip_host_code(jit->units, &also_used, NULL);
    ps_tokens_free(&also_used);
    ps_bytes_free(&outside);
    return has_memory;
}

int ps_check_globals(struct ps_jit *jit)
{
    bool has_memory = !jit->globals.failed;
    for (size_t i = 0; has_memory && i < jit->globals.count; i++)
        has_memory = check_global(jit, &jit->globals.items[i]);
    if (has_memory && jit->expressions && jit->globals.count > 0)
        has_memory = mark_kept_host_code(jit);
    return has_memory ? 0 : ps_fail_no_memory(&jit->error);
}

static int report_unfilled(struct ps_jit *jit, struct ps_global *global, bool can_name,
                           struct ps_source_loc loc, const char *cause, const char *identifier)
{
    const char *file = loc.unit ? loc.unit->name : jit->inputs.name;
    char line[16] = "";
    if (loc.unit)
        ps_format(line, sizeof line, ":%u", loc.token->line);
    if (!can_name)
        return PS_FAIL(&jit->error, PENSTOCK_ECOMPILE,
                       "%s%s: error: %s the variable %s, and no slot can, as with any pointer or "
                       "const: give it an initialiser, or make it a parameter",
                       file, line, cause, identifier);
    ps_bytes_printf(&jit->notes, "%s%s: note: %s the variable %s, so a slot has to\n", file, line,
                    cause, identifier);
    struct ps_bytes reason = {0};
    ps_bytes_printf(&reason, "%s%s: %s the variable %s", file, line, cause, identifier);
    global->unfilled_reason = reason.data;
    return reason.failed ? ps_fail_no_memory(&jit->error) : 0;
}

int ps_check_is_filled(struct ps_jit *jit, struct ps_global *global, bool can_name)
{
    struct identity id;
    /* Host code cannot reach a function's static variable, so an initial zero there is intended. */
    if (!global->is_read || is_in_function(global) || !identify(jit, global, &id) || !id.name[0])
        return 0;
    struct ps_host_target target = {.name = id.identifier,
                                    .is_array = id.declared.loc.unit &&
                                                ps_token_is(id.declared.loc.token + 1, "["),
                                    .starts_as_zero = global->starts_as_zero,
                                    .is_written_by_kernels = global->is_written,
                                    .is_const = ps_is_const(id.declared),
                                    .has_host = jit->host_code.unit};
    struct ps_source_loc loc = {0};
    if (jit->expressions && !ps_find_host_write(jit->units, target, &loc))
        return ps_fail_no_memory(&jit->error);
    if (loc.unit)
        return report_unfilled(jit, global, can_name, loc,
                               "host code is not run, so this line does not fill", id.identifier);
    if (!global->starts_as_zero || global->is_written ||
        !lacks_initialiser(jit, id.identifier, &loc))
        return 0;
    return report_unfilled(
        jit, global, can_name, loc.unit ? loc : ps_units_find(jit->units, id.identifier),
        jit->units ? "nothing fills" : "a cubin has only zeros in", id.identifier);
}
