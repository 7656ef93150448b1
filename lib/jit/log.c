#include "jit/log.h"

#include "base/failure.h"

void ps_log_set(struct ps_jit *jit, const char *output, const char *stand_in)
{
    ps_bytes_free(&jit->log);
    for (const char *found; (found = strstr(output, stand_in)); output = found + strlen(stand_in)) {
        ps_bytes_put(&jit->log, output, (size_t)(found - output));
        ps_bytes_printf(&jit->log, "%s", jit->request.name);
    }
    ps_bytes_printf(&jit->log, "%s", output);
}

int ps_log_fail_with_first_error(struct ps_jit *jit)
{
    /* The linker's line comes first, since the "error:" after it says only that linking failed. */
    static const char *const signs[] = {"undefined reference", "error:", "fatal", ""};
    const char *log = ps_bytes_text(&jit->log);
    const char *line = NULL;
    for (size_t i = 0; !line; i++)
        line = strstr(log, signs[i]);
    while (line > log && line[-1] != '\n')
        line--;
    return PS_FAIL(&jit->error, PENSTOCK_ECOMPILE, "%s does not compile: %.*s", jit->request.name,
                   (int)strcspn(line, "\n"), line);
}
