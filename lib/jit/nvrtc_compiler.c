/* Compiles for a GPU. The image is a cubin, because PTX can be too new for the driver. */
#include "jit/compiler.h"
#include "jit/log.h"
#include "jit/nvrtc_library.h"

#include <stdlib.h>

#define PRELUDE_NAME "penstock-prelude.cuh"

static struct ps_nvrtc nvrtc;

static int check(struct ps_jit *jit, nvrtcResult result)
{
    if (result == NVRTC_SUCCESS)
        return 0;
    if (result == NVRTC_ERROR_COMPILATION)
        return PENSTOCK_ECOMPILE;
    if (result == NVRTC_ERROR_OUT_OF_MEMORY)
        return ps_fail_no_memory(&jit->error);
    return PS_FAIL(&jit->error, PENSTOCK_ESETUP, "%s cannot compile for sm_%u (%s): %s",
                   jit->compiler, jit->request.target.sm, nvrtc.GetErrorString(result),
                   ps_bytes_text(&jit->log));
}

static int fetch(struct ps_jit *jit, nvrtcProgram program,
                 nvrtcResult (*get_size)(nvrtcProgram, size_t *),
                 nvrtcResult (*get)(nvrtcProgram, char *), struct ps_bytes *out)
{
    size_t size = 0;
    int status = check(jit, get_size(program, &size));
    if (status != 0)
        return status;
    *out = (struct ps_bytes){.data = calloc(size + 1, 1), .size = size, .capacity = size + 1};
    return out->data ? check(jit, get(program, out->data)) : ps_fail_no_memory(&jit->error);
}

/* `kind` is "compute" for PTX, or "sm" for a cubin. */
static int compile(struct ps_jit *jit, const char *kind, const struct ps_names *wanted,
                   nvrtcProgram *program)
{
    int status = check(jit, nvrtc.CreateProgram(program, jit->request.source, jit->label, 1,
                                                (const char *[]){ps_nvrtc_prelude},
                                                (const char *[]){PRELUDE_NAME}));
    for (size_t i = 0; status == 0 && i < wanted->count; i++)
        status = check(jit, nvrtc.AddNameExpression(*program, wanted->items[i]));
    if (status != 0)
        return status;

    char architecture[48];
    ps_format(architecture, sizeof architecture, "--gpu-architecture=%s_%u", kind,
              jit->request.target.sm);
    /* Line numbers leave the code as it is, and compute-sanitizer and the profilers read them. */
    const char *options[5] = {architecture, "--std=c++17", "--generate-line-info",
                              "--pre-include=" PRELUDE_NAME};
    int count = 4;
    /* From 12.9, NVRTC has a cache, and starts the driver to reach it. */
    if (100 * nvrtc.major + nvrtc.minor >= 1209)
        options[count++] = "--no-cache";
    nvrtcResult result = nvrtc.CompileProgram(*program, count, options);

    struct ps_bytes output = {0};
    status = fetch(jit, *program, nvrtc.GetProgramLogSize, nvrtc.GetProgramLog, &output);
    ps_log_set(jit, ps_bytes_text(&output), jit->label);
    ps_bytes_free(&output);
    return status == 0 ? check(jit, result) : status;
}

/* A kernel is a line such as ".visible .entry scale(". */
static void list_entries(char *ptx, struct ps_names *symbols)
{
    static const char keyword[] = ".entry ";
    char *rest = NULL;
    for (char *line = strtok_r(ptx, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
        const char *found = line[0] == '.' && !strchr(line, '"') ? strstr(line, keyword) : NULL;
        if (!found || strncmp(line, ".extern", strlen(".extern")) == 0)
            continue;
        found += strlen(keyword);
        ps_names_add(symbols, "%.*s", (int)strcspn(found, "( "), found);
    }
}

static int list(struct ps_jit *jit, struct ps_names *symbols)
{
    int status = ps_nvrtc_load(&nvrtc, (int)jit->request.target.driver_version / 1000, &jit->error);
    if (status != 0)
        return status;
    ps_format(jit->compiler, sizeof jit->compiler, "NVRTC %d.%d", nvrtc.major, nvrtc.minor);

    nvrtcProgram program = NULL;
    struct ps_bytes ptx = {0};
    status = compile(jit, "compute", &(struct ps_names){0}, &program);
    if (status == 0)
        status = fetch(jit, program, nvrtc.GetPTXSize, nvrtc.GetPTX, &ptx);
    if (status == 0)
        list_entries(ptx.data, symbols);
    ps_bytes_free(&ptx);
    return status;
}

static int build(struct ps_jit *jit, const struct ps_names *expressions, struct ps_names *symbols,
                 struct ps_names *signatures)
{
    /* The symbol is asked for anew, since that of a static kernel can differ between compiles. */
    struct ps_names wanted = {0};
    for (size_t i = 0; i < expressions->count; i++) {
        ps_names_add(&wanted, "penstock_select(%s)", expressions->items[i]);
        ps_names_add(&wanted, PS_SIGNATURE_FORMAT, i, expressions->items[i]);
    }
    nvrtcProgram program = NULL;
    int status =
        wanted.failed ? ps_fail_no_memory(&jit->error) : compile(jit, "sm", &wanted, &program);
    for (size_t i = 0; status == 0 && i < wanted.count; i++) {
        const char *lowered = NULL;
        status = check(jit, nvrtc.GetLoweredName(program, wanted.items[i], &lowered));
        if (status == 0)
            ps_names_add(i % 2 == 0 ? symbols : signatures, "%s", lowered);
    }
    ps_names_free(&wanted);
    return status == 0 ? fetch(jit, program, nvrtc.GetCUBINSize, nvrtc.GetCUBIN, &jit->image)
                       : status;
}

const struct ps_compiler ps_nvrtc_compiler = {.list = list, .build = build};
