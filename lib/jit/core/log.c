#include "jit/core/log.h"

#include "base/failure.h"
#include "base/numbers.h"
#include "jit/compat/hints.h"
#include "jit/compat/unsupported.h"
#include "jit/core/diagnostics.h"

static const struct ps_unit *unit_with_label(const struct ps_unit *units, const char *text)
{
    const struct ps_unit *longest = NULL;
    for (; units; units = units->next)
        if (ps_starts_with(text, units->label) &&
            (!longest || strlen(units->label) > strlen(longest->label)))
            longest = units;
    return longest;
}

void ps_log_set_output(struct ps_jit *jit, const char *output, const char *dir)
{
    ps_bytes_free(&jit->output);
    size_t length = strlen(dir);
    for (const char *found; (found = strstr(output, dir));) {
        const struct ps_unit *unit =
            found[length] == '/' ? unit_with_label(jit->units, found + length + 1) : NULL;
        ps_bytes_put(&jit->output, output, (size_t)(found - output));
        ps_bytes_printf(&jit->output, "%s", unit ? unit->name : dir);
        output = found + length + (unit ? 1 + strlen(unit->label) : 0);
    }
    ps_bytes_printf(&jit->output, "%s", output);
}

/* Skips indented lines, which quote the source and so can contain any words, and notes and
 * warnings, which hold the source's names. */
static const char *find_line(const char *log, const char *words)
{
    for (const char *found = log; (found = strstr(found, words)); found++) {
        const char *line = found;
        while (line > log && line[-1] != '\n')
            line--;
        size_t length = (size_t)(found - line);
        if (*line != ' ' && !memmem(line, length, ": note: ", strlen(": note: ")) &&
            !memmem(line, length, ": warning: ", strlen(": warning: ")))
            return line;
    }
    return NULL;
}

static const char *find_first(const char *log, const char *const *phrases, size_t count)
{
    const char *line = NULL;
    for (size_t i = 0; !line && i < count; i++)
        line = find_line(log, phrases[i]);
    return line;
}

const char *ps_log_first_error(const char *log)
{
    /* "undefined reference" is tried first: the "error:" after it only says that linking failed. */
    static const char *const errors[] = {"undefined reference", "error:", "Error:", "error ",
                                         "fatal"};
    const char *line = find_first(log, errors, PS_LENGTH(errors));
    return line ? line : log;
}

bool ps_log_reports_out_of_memory(const char *log)
{
    static const char *const phrases[] = {"out of memory", "memory exhausted", "Out of memory"};
    return find_first(log, phrases, PS_LENGTH(phrases));
}

int ps_log_finish(struct ps_jit *jit, int status)
{
    ps_bytes_printf(&jit->log, "%s%s", ps_bytes_text(&jit->notes), ps_bytes_text(&jit->output));
    if (status == PENSTOCK_ECOMPILE && jit->error.code == PENSTOCK_ECOMPILE)
        ps_bytes_printf(&jit->log, "%s\n", jit->error.message);
    const char *log = ps_bytes_text(&jit->log);
    bool is_out_of_memory =
        status == PENSTOCK_ENOMEM || (status != 0 && ps_log_reports_out_of_memory(log));
    if (is_out_of_memory && jit->memory_mib != PENSTOCK_OFF)
        return PS_FAIL(&jit->error, PENSTOCK_E2BIG,
                       "the compiler ran out of its %u MiB: raise memory_mib if it needs more",
                       jit->memory_mib);
    if (status != PENSTOCK_ECOMPILE)
        return status;

    const char *line = ps_log_first_error(log);
    char first[PS_MESSAGE_BYTES / 2];
    ps_format(first, sizeof first, "%.*s", (int)strcspn(line, "\n"), line);
    char hint[PS_MESSAGE_BYTES / 2] = "";
    struct ps_failed_compile compile = {.units = jit->units,
                                        .host_code = jit->host_code,
                                        .output = ps_bytes_text(&jit->output),
                                        .for_gpu = jit->inputs.target.kind == PS_DEVICE_CUDA,
                                        .has_toolkit_headers = jit->settings.toolkit_dirs.count > 0,
                                        .has_instances = jit->inputs.instances.count > 0};
    struct ps_diagnostic diagnostic;
    const char *rest = line;
    bool is_located = ps_next_error(jit->units, &rest, &diagnostic) && diagnostic.text == line;
    const char *unsupported = ps_explain_unsupported(
        jit->units, is_located ? diagnostic.loc : (struct ps_source_loc){0}, first);
    if (unsupported)
        ps_format(hint, sizeof hint, "%s", unsupported);
    else
        ps_find_hint(&compile, first, hint, sizeof hint);
    if (hint[0])
        ps_bytes_printf(&jit->log, "%s: note: %s\n", jit->inputs.name, hint);
    return PS_FAIL(&jit->error, status, "%s does not compile: %s%s%s", jit->inputs.name, first,
                   hint[0] ? "; " : "", hint);
}
