/*
 * Compiles for a GPU with NVRTC. The image is a cubin, because PTX can be too new for the driver.
 */
#include "base/numbers.h"
#include "jit/core/compiler.h"
#include "jit/core/log.h"
#include "jit/gpu/toolkit.h"
#include "jit/gpu/usage.h"
#include "jit/headers/header_shims.h"
#include "jit/headers/system_headers.h"
#include "jit/util/preludes.h"

#include <dlfcn.h>
#include <nvrtc.h>
#include <stdlib.h>

#define PRELUDE_NAME "<penstock prelude>"

#define CALLS(X)                                                                                   \
    X(Version)                                                                                     \
    X(GetNumSupportedArchs)                                                                        \
    X(GetSupportedArchs)                                                                           \
    X(GetErrorString)                                                                              \
    X(CreateProgram)                                                                               \
    X(DestroyProgram)                                                                              \
    X(AddNameExpression)                                                                           \
    X(CompileProgram)                                                                              \
    X(GetProgramLogSize)                                                                           \
    X(GetProgramLog)                                                                               \
    X(GetPTXSize)                                                                                  \
    X(GetPTX)                                                                                      \
    X(GetCUBINSize)                                                                                \
    X(GetCUBIN)                                                                                    \
    X(GetLoweredName)

static struct {
#define FIELD(name) __typeof__ (&nvrtc##name)(name);
    CALLS(FIELD)
#undef FIELD
    int major;
    int minor;
} nvrtc;

static void get_version(unsigned *major, unsigned *minor)
{
    nvrtc.major = nvrtc.minor = 0;
    (void)nvrtc.Version(&nvrtc.major, &nvrtc.minor);
    *major = (unsigned)nvrtc.major;
    *minor = (unsigned)nvrtc.minor;
}

static bool supports(const struct ps_target *target)
{
    int archs[256];
    int count = 0;
    if (nvrtc.GetNumSupportedArchs(&count) != NVRTC_SUCCESS || count > (int)PS_LENGTH(archs) ||
        nvrtc.GetSupportedArchs(archs) != NVRTC_SUCCESS)
        return false;
    for (int i = 0; i < count; i++)
        if (archs[i] == (int)target->sm)
            return true;
    return false;
}

static int open_nvrtc(struct ps_jit *jit)
{
#define ENTRY(name) {"nvrtc" #name, (void **)&nvrtc.name},
    static const struct ps_entry_point entries[] = {CALLS(ENTRY)};
#undef ENTRY
    static struct ps_toolkit_library library = {"NVRTC", "libnvrtc.so",      "PENSTOCK_NVRTC",
                                                entries, PS_LENGTH(entries), get_version,
                                                supports};
    int status = ps_toolkit_load(jit, &library);
    if (status != 0)
        return status;
    jit->nvrtc_version = 100 * library.major + library.minor;
    ps_toolkit_find_headers(jit, &library);

    /* NVRTC opens its builtins library by bare name, which fails unless the library is on the
     * search path or already loaded. So preload it. If it is missing, the compile reports that. */
    char path[PATH_MAX];
    ps_format(path, sizeof path, "%s/libnvrtc-builtins.so.%d.%d", library.dir, nvrtc.major,
              nvrtc.minor);
    ps_deps_add_file(&jit->deps, path);
    dlopen(path, RTLD_NOW | RTLD_LOCAL);
    return 0;
}

static int check(struct ps_jit *jit, nvrtcResult result)
{
    if (result == NVRTC_SUCCESS)
        return 0;
    if (result == NVRTC_ERROR_COMPILATION)
        return PENSTOCK_ECOMPILE;
    if (result == NVRTC_ERROR_OUT_OF_MEMORY)
        return ps_fail_no_memory(&jit->error);
    const char *output = ps_bytes_text(&jit->output);
    if (result == NVRTC_ERROR_INVALID_OPTION && !strstr(output, "gpu-architecture"))
        return PS_FAIL(&jit->error, PENSTOCK_EINVAL, "%s refuses an option: %.*s", jit->compiler,
                       (int)strcspn(output, "\n"), output);
    char arch[PS_ARCH_BYTES];
    ps_arch_format(&jit->inputs.target, arch);
    return PS_FAIL(&jit->error, PENSTOCK_ESETUP, "%s cannot compile for %s (%s): %s", jit->compiler,
                   arch, nvrtc.GetErrorString(result), output);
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

static void add_wrappers(const struct ps_jit *jit, struct ps_strlist *names,
                         struct ps_strlist *texts)
{
    for (size_t i = 0; i < jit->replacements.count; i++) {
        const char *name = jit->replacements.items[i] + 1;
        size_t first = 0;
        while (strcmp(jit->replacements.items[first] + 1, name) != 0)
            first++;
        if (first < i || !ps_starts_with(name, PS_WRAPPER_PREFIX))
            continue;
        ps_strlist_add(names, "%.*s", (int)strlen(name) - 1, name);
        ps_strlist_add(texts, "#include <%s\n%s", name + strlen(PS_WRAPPER_PREFIX),
                       ps_nvrtc_constants);
    }
}

/* One run of the compiler. */
struct pass {
    const char *before; /* what follows the prelude */
    const char *source;
    const struct ps_strlist *wanted; /* the expressions to lower; NULL stops the pass at PTX */
};

static int create(struct ps_jit *jit, struct pass pass, nvrtcProgram *program)
{
    struct ps_strlist names = {0};
    struct ps_strlist texts = {0};
    ps_strlist_add(&names, PRELUDE_NAME);
    ps_strlist_add(&texts, "%s%s%s%s", ps_nvrtc_prelude, pass.before, ps_bytes_text(&jit->supplied),
                   jit->settings.defines.data);
    add_wrappers(jit, &names, &texts);
    for (const struct ps_unit *unit = jit->units->next; unit; unit = unit->next) {
        ps_strlist_add(&names, "./%s", unit->label);
        ps_strlist_add(&texts, "%s", unit->edited.data);
    }
    char label[PS_LABEL_BYTES + 2];
    ps_format(label, sizeof label, "./%s", jit->units->label);
    int status = names.failed || texts.failed
                     ? ps_fail_no_memory(&jit->error)
                     : check(jit, nvrtc.CreateProgram(program, pass.source, label, (int)names.count,
                                                      (const char *const *)texts.items,
                                                      (const char *const *)names.items));
    ps_strlist_free(&names);
    ps_strlist_free(&texts);
    return status;
}

/* CUDA 12 refuses an option that is given twice. `spellings` are without their dashes. */
static void add_unless_given(struct ps_strlist *options, const char *spellings, const char *option)
{
    for (size_t i = 0; i < options->count; i++) {
        const char *name = options->items[i] + strspn(options->items[i], "-");
        if (ps_is_listed(spellings, name, strcspn(name, "=")))
            return;
    }
    ps_strlist_add(options, "%s", option);
}

/* Shims are written only when needed, so that source with no #include compiles even without a
 * temporary directory. */
static bool needs_shims(const struct ps_jit *jit)
{
    return jit->replacements.count > 0 || jit->has_computed_include;
}

static int write_shims(struct ps_jit *jit)
{
    if (!jit->dir) {
        jit->error = jit->folder_error;
        return jit->error.code;
    }
    int status = ps_write_header_shims(jit->dir, false);
    return status == 0 ? 0 : ps_fail_system(&jit->error, status, "write the standard headers");
}

static void choose_options(const struct ps_jit *jit, bool for_cubin, struct ps_strlist *options)
{
    const struct ps_settings *settings = &jit->settings;
    for (size_t i = 0; i < settings->options.count; i++)
        ps_strlist_add(options, "%s", settings->options.items[i]);
    /* Line information does not change the code, and compute-sanitizer and the profilers use it. */
    add_unless_given(options, "generate-line-info lineinfo device-debug G", "-lineinfo");
    add_unless_given(options, "device-as-default-execution-space default-device",
                     "-default-device");
    add_unless_given(options, "device-int128", "--device-int128");
    /* From 12.9 on, NVRTC has a cache of its own, and initialises the driver to reach it. */
    if (jit->nvrtc_version >= 1209)
        add_unless_given(options, "no-cache", "--no-cache");

    char arch[PS_ARCH_BYTES];
    ps_arch_format(&jit->inputs.target, arch);
    ps_strlist_add(options, "--gpu-architecture=%s%s", for_cubin ? "sm" : "compute", arch + 2);
    ps_strlist_add(options, "--std=%s", settings->standard);
    ps_strlist_add(options, "--pre-include=" PRELUDE_NAME);
    /* Warning 47 is a redefined macro. libcu++ and source for bare NVRTC redefine the prelude's. */
    ps_strlist_add(options, "--diag-suppress=47");
    if (for_cubin)
        ps_strlist_add(options, "--ptxas-options=-v");
    if (settings->defines_ndebug)
        ps_strlist_add(options, "-DNDEBUG");
    if (needs_shims(jit))
        ps_strlist_add(options, "--include-path=%s", jit->dir);
    for (size_t i = 0; jit->has_computed_include && i < settings->include_dirs.count; i++)
        ps_strlist_add(options, "--include-path=%s", settings->include_dirs.items[i]);
    for (size_t i = 0; i < settings->toolkit_dirs.count; i++)
        ps_strlist_add(options, "--include-path=%s", settings->toolkit_dirs.items[i]);
}

static int compile(struct ps_jit *jit, struct pass pass, nvrtcProgram *program)
{
    const struct ps_strlist *wanted = pass.wanted;
    struct ps_strlist options = {0};
    choose_options(jit, wanted != NULL, &options);
    int status = options.failed ? ps_fail_no_memory(&jit->error) : create(jit, pass, program);
    for (size_t i = 0; status == 0 && wanted && i < wanted->count; i++)
        status = check(jit, nvrtc.AddNameExpression(*program, wanted->items[i]));
    if (status == 0) {
        nvrtcResult result =
            nvrtc.CompileProgram(*program, (int)options.count, (const char *const *)options.items);
        struct ps_bytes output = {0};
        status = fetch(jit, *program, nvrtc.GetProgramLogSize, nvrtc.GetProgramLog, &output);
        ps_log_set_output(jit, ps_bytes_text(&output), ".");
        ps_bytes_free(&output);
        status = status == 0 ? check(jit, result) : status;
    }
    ps_strlist_free(&options);
    return status;
}

/* In PTX, a kernel starts with a line such as ".visible .entry scale(". */
static void list_entries(char *ptx, struct ps_strlist *symbols)
{
    static const char keyword[] = ".entry ";
    char *rest = NULL;
    for (char *line = strtok_r(ptx, "\n", &rest); line; line = strtok_r(NULL, "\n", &rest)) {
        const char *found = line[0] == '.' && !strchr(line, '"') ? strstr(line, keyword) : NULL;
        if (!found || strncmp(line, ".extern", strlen(".extern")) == 0)
            continue;
        found += strlen(keyword);
        ps_strlist_add(symbols, "%.*s", (int)strcspn(found, "( "), found);
    }
}

static int list(struct ps_jit *jit, struct ps_strlist *symbols)
{
    nvrtcProgram program = NULL;
    struct ps_bytes ptx = {0};
    int status = needs_shims(jit) ? write_shims(jit) : 0;
    if (status == 0)
        status = compile(jit, (struct pass){"", jit->units->edited.data}, &program);
    if (status == 0)
        status = fetch(jit, program, nvrtc.GetPTXSize, nvrtc.GetPTX, &ptx);
    if (status == 0)
        list_entries(ptx.data, symbols);
    ps_bytes_free(&ptx);
    if (program)
        (void)nvrtc.DestroyProgram(&program);
    return status;
}

static int fetch_results(struct ps_jit *jit, nvrtcProgram program)
{
    int status = fetch(jit, program, nvrtc.GetCUBINSize, nvrtc.GetCUBIN, &jit->image);
    return status == 0 ? fetch(jit, program, nvrtc.GetPTXSize, nvrtc.GetPTX, &jit->ptx) : status;
}

static int build(struct ps_jit *jit, const struct ps_strlist *expressions,
                 struct ps_strlist *symbols, struct ps_strlist *signatures)
{
    /* Ask for each symbol again, since a static kernel's symbol can differ between compiles. */
    struct ps_strlist wanted = {0};
    for (size_t i = 0; i < expressions->count; i++) {
        ps_strlist_add(&wanted, "penstock_select(%s)", expressions->items[i]);
        ps_strlist_add(&wanted, PS_SIGNATURE_FORMAT, i, expressions->items[i]);
    }
    nvrtcProgram program = NULL;
    struct pass pass = {ps_nvrtc_gather_scatter, jit->units->edited.data, &wanted};
    int status = wanted.failed ? ps_fail_no_memory(&jit->error) : compile(jit, pass, &program);
    for (size_t i = 0; status == 0 && i < wanted.count; i++) {
        const char *lowered = NULL;
        status = check(jit, nvrtc.GetLoweredName(program, wanted.items[i], &lowered));
        if (status == 0)
            ps_strlist_add(i % 2 == 0 ? symbols : signatures, "%s", lowered);
    }
    ps_strlist_free(&wanted);
    return status == 0 ? fetch_results(jit, program) : status;
}

static int read_usage(struct ps_jit *jit)
{
    ps_read_ptx_usage(jit, jit->ptx.data);
    return 0;
}

const struct ps_compiler ps_nvrtc_compiler = {
    .open = open_nvrtc, .list = list, .build = build, .read_usage = read_usage};
