#include "jit/variables/globals.h"

#include "base/failure.h"
#include "jit/coalesce/check.h"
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

static int mark_unfilled(struct ps_jit *jit, struct ps_global *global, struct ps_source_loc loc,
                         const char *cause, const char *identifier)
{
    struct ps_bytes reason = {0};
    if (loc.unit)
        ps_bytes_printf(&reason, "%s:%u", loc.unit->name, loc.token->line);
    else
        ps_bytes_printf(&reason, "%s", jit->inputs.name);
    ps_bytes_printf(&reason, ": %s the variable %s", cause, identifier);
    global->unfilled_reason = reason.data;
    return reason.failed ? ps_fail_no_memory(&jit->error) : 0;
}

/* The toolkit's headers have variables of their own, whose initialisers cannot be looked up. */
static bool lacks_initialiser(const struct ps_jit *jit, const char *identifier,
                              struct ps_source_loc *bare)
{
    if (!jit->expressions)
        return true;
    bool may_be_users = jit->has_computed_include || ps_units_find(jit->units, identifier).unit;
    for (const struct ps_unit *unit = jit->units; unit; unit = unit->next)
        may_be_users |= strstr(unit->text.data, "##") != NULL;
    return may_be_users && !ps_has_initialiser(jit->units, identifier, bare);
}

static bool is_in_function(const struct ps_global *global)
{
    return ps_starts_with_listed(global->symbol, "_ZZ _ZGV");
}

static int check_is_filled(struct ps_jit *jit, struct ps_global *global, const char *identifier,
                           struct ps_variable declared)
{
    /* Host code cannot reach a function's static variable, so an initial zero there is intended. */
    if (!global->is_read || is_in_function(global))
        return 0;
    struct ps_host_target target = {.name = identifier,
                                    .is_array = declared.loc.unit &&
                                                ps_token_is(declared.loc.token + 1, "["),
                                    .starts_as_zero = global->starts_as_zero,
                                    .is_written_by_kernels = global->is_written,
                                    .is_const = ps_is_const(declared)};
    struct ps_source_loc loc = {0};
    if (jit->host_code.unit && !ps_find_host_write(jit->units, target, &loc))
        return ps_fail_no_memory(&jit->error);
    if (loc.unit)
        return mark_unfilled(jit, global, loc, "host code is not run, so this line does not fill",
                             identifier);
    if (!global->starts_as_zero || global->is_written || !lacks_initialiser(jit, identifier, &loc))
        return 0;
    return mark_unfilled(jit, global, loc.unit ? loc : ps_units_find(jit->units, identifier),
                         jit->units ? "nothing fills" : "a cubin has only zeros in", identifier);
}

static int check_global(struct ps_jit *jit, struct ps_global *global, const char *name,
                        bool is_provided)
{
    char copy[PS_MAX_SYMBOL_BYTES];
    ps_format(copy, sizeof copy, "%s", name);
    const char *identifier = cut_to_identifier(copy);
    struct ps_variable declared = {0};
    /* A virtual table has its class's name, whose definition can look like a variable's. */
    if (jit->expressions && !ps_starts_with(global->symbol, "_ZT"))
        declared = ps_find_variable(jit->units, identifier);
    if (is_provided && !declared.loc.unit) {
        global->is_written = false;
        return 0;
    }
    /* An address that escapes counts as written, unless the declaration says that it is const. */
    global->is_written &= !declared.loc.unit || declared.is_writable;
    if (global->is_written && jit->units)
        deny_coalescing(jit, global, identifier, declared.loc);
    /* The compiler may have put the value of a const variable into the code. State starts from the
     * image, which lacks what a constructor writes. */
    if (!ps_is_const(declared) && !(global->is_constructed && global->is_written) &&
        !is_in_function(global) && !(global->name = strdup(name)))
        return ps_fail_no_memory(&jit->error);
    return check_is_filled(jit, global, identifier, declared);
}

int ps_check_globals(struct ps_jit *jit)
{
    int status = jit->globals.failed ? ps_fail_no_memory(&jit->error) : 0;
    for (size_t i = 0; status == 0 && i < jit->globals.count; i++) {
        /* When the optimiser splits a variable, it appends "_$_" and a number to each part's
         * name. */
        char symbol[PS_MAX_SYMBOL_BYTES];
        ps_format(symbol, sizeof symbol, "%s", jit->globals.items[i].symbol);
        char *part = strstr(symbol, "_$_");
        if (part)
            *part = '\0';
        char *demangled = ps_demangle(symbol);
        const char *name = demangled ? as_in_source(demangled) : symbol;
        /* The names of the compiler's strings and temporaries have a $. */
        bool is_provided = strchr(symbol, '$') ||
                           ps_starts_with_listed(symbol, read_only_symbols) ||
                           (demangled && ps_starts_with_listed(name, library_scopes));
        if (symbol[0])
            status = check_global(jit, &jit->globals.items[i], name, is_provided);
        free(demangled);
    }
    return status;
}
