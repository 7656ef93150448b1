/* Compiles for the cpu device, with the machine's C++ compiler. */
#include "base/io.h"
#include "base/numbers.h"
#include "jit/command.h"
#include "jit/compiler.h"
#include "jit/elf.h"
#include "jit/log.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static const char *command;
static char prelude_path[PATH_MAX];
static char source_path[PATH_MAX];
static char output_path[PATH_MAX];
static char naming_flag[2 * PATH_MAX];

static int find_command(struct ps_jit *jit)
{
    const char *chosen = getenv("PENSTOCK_CXX");
    const char *candidates[] = {"g++", "clang++", "c++", NULL};
    if (chosen && chosen[0]) {
        candidates[0] = chosen;
        candidates[1] = NULL;
    }
    int result = -ENOENT;
    struct ps_bytes version = {0};
    for (const char **next = candidates; *next && result == -ENOENT; next++) {
        command = *next;
        result = ps_command_run((const char *[]){command, "--version", NULL}, &version);
    }
    const char *text = ps_bytes_text(&version);
    ps_format(jit->compiler, sizeof jit->compiler, "%.*s", (int)strcspn(text, "\n"), text);
    ps_bytes_free(&version);
    if (result >= 0)
        return 0;
    return PS_FAIL(&jit->error, PENSTOCK_ESETUP,
                   "the cpu device needs a C++ compiler, but %s cannot be run (%s): install g++, "
                   "or set PENSTOCK_CXX",
                   candidates[0], strerror(-result));
}

static int write_file(struct ps_jit *jit, const char *path, const char *text, size_t size)
{
    int status = ps_write_file(path, text, size);
    return status == 0 ? 0
                       : PS_FAIL(&jit->error, PENSTOCK_ESYSTEM, "cannot write %s: %s", path,
                                 strerror(-status));
}

static const char *const listing_flags[] = {"-c", "-fPIC", "-ffunction-sections",
                                            "-DPENSTOCK_KERNEL_ALIGNMENT=2048", NULL};
static struct ps_names dynamic_shared;

/* Kernels pun types and let integers wrap, since both work on a GPU. With -z defs, a function that
 * is never defined fails here and not in the worker. A misaligned access faults, as on a GPU. */
static const char *const building_flags[] = {"-O2",
                                             "-fPIC",
                                             "-fvisibility=hidden",
                                             "-fno-strict-aliasing",
                                             "-fwrapv",
                                             "-fstack-clash-protection",

                                             "-fsanitize=alignment",
                                             "-fsanitize-undefined-trap-on-error",
                                             "-pipe",
                                             "-shared",
                                             "-Wl,-z,defs",
                                             NULL};

/* Returns as ps_command_run() does. */
static int invoke(const char *const *flags, const char *path, struct ps_bytes *output)
{
    const char *argv[256] = {command,      "-std=c++17", "-fno-exceptions", naming_flag, "-include",
                             prelude_path, "-o",         output_path,       "-x",        "c++",
                             path};
    size_t count = 0;
    while (argv[count])
        count++;
    for (size_t i = 0; i < dynamic_shared.count && i < 200; i++)
        argv[count++] = dynamic_shared.items[i];
    if (!strstr(command, "clang"))
        argv[count++] = "-fno-extern-tls-init";
    while (*flags)
        argv[count++] = *flags++;
    return ps_command_run(argv, output);
}

/* A compiler that cannot compile nothing at all is broken, whatever the source is like. */
static int blame(struct ps_jit *jit, const char *const *flags)
{
    struct ps_bytes output = {0};
    int status = PENSTOCK_ECOMPILE;
    if (invoke(flags, "/dev/null", &output) != 0)
        status = PS_FAIL(&jit->error, PENSTOCK_ESETUP, "the C++ compiler %s does not work: %s",
                         command, ps_bytes_text(&output));
    ps_bytes_free(&output);
    return status;
}

static int compile(struct ps_jit *jit, const char *const *flags, bool listing,
                   struct ps_bytes *file, struct ps_names *functions)
{
    struct ps_elf elf;
    struct ps_bytes output = {0};
    int result = invoke(flags, source_path, &output);
    ps_log_set(jit, ps_bytes_text(&output), source_path);
    ps_bytes_free(&output);
    if (result < 0)
        return ps_fail_system(&jit->error, result, "run the C++ compiler");
    if (WIFSIGNALED(result))
        return PS_FAIL(&jit->error, PENSTOCK_ESYSTEM, "%s was killed by signal %d", command,
                       WTERMSIG(result));
    if (result != 0)
        return blame(jit, flags);
    if (ps_read_file(output_path, PS_MAX_COMPILE_REPLY_BYTES / 2, file) != 0 ||
        !ps_elf_open(&elf, file->data, file->size))
        return PS_FAIL(&jit->error, PENSTOCK_ESETUP,
                       "%s did not write a 64-bit ELF file of at most 512 MiB", command);
    for (size_t i = 0; i < elf.symbol_count; i++) {
        Elf64_Sym symbol = ps_elf_symbol(&elf, i);
        const char *name = ps_elf_symbol_name(&elf, symbol);
        if (ps_elf_defines_function(symbol) &&
            (!listing || ps_elf_section(&elf, symbol.st_shndx).sh_addralign == 2048))
            ps_names_add(functions, "%s", name);
        if (listing && symbol.st_shndx == SHN_UNDEF && ELF64_ST_TYPE(symbol.st_info) == STT_TLS) {
            ps_names_add(&dynamic_shared, "-Wl,--defsym=%s=penstock_dynamic_shared", name);
            ps_names_add(&dynamic_shared, "-DPENSTOCK_HAS_DYNAMIC_SHARED");
        }
    }
    return 0;
}

static int list(struct ps_jit *jit, struct ps_names *symbols)
{
    ps_format(prelude_path, PATH_MAX, "%s/penstock-prelude.h", jit->folder);
    ps_format(source_path, PATH_MAX, "%s/source.cu", jit->folder);
    ps_format(output_path, PATH_MAX, "%s/output", jit->folder);
    ps_format(naming_flag, sizeof naming_flag, "-fmacro-prefix-map=%s=%s", source_path, jit->label);
    /* Its temporary files then go with the folder, and its errors are marked "error:". */
    if (setenv("TMPDIR", jit->folder, 1) != 0 || setenv("LC_ALL", "C", 1) != 0)
        return ps_fail_no_memory(&jit->error);

    struct ps_bytes object = {0};
    int status = find_command(jit);
    if (status == 0)
        status = write_file(jit, prelude_path, ps_host_prelude, strlen(ps_host_prelude));
    if (status == 0)
        status = write_file(jit, source_path, jit->request.source, jit->request.source_size);
    if (status == 0)
        status = compile(jit, listing_flags, true, &object, symbols);
    ps_bytes_free(&object);
    return status;
}

static int write_source_with_entries(struct ps_jit *jit, const struct ps_names *expressions,
                                     struct ps_names *symbols)
{
    struct ps_bytes text = {0};
    ps_bytes_printf(&text, "%s\n\n#line 1 \"<entry points>\"\n", jit->request.source);
    for (size_t i = 0; i < expressions->count; i++) {
        ps_names_add(symbols, "penstock_entry_%zu", i);
        ps_bytes_printf(
            &text,
            "extern \"C\" __attribute__((__visibility__(\"default\"))) const penstock_cpu_kernel "
            "penstock_entry_%zu = {[](penstock_cpu_block *penstock_it) "
            "{ penstock_run_block(%s, penstock_it); }, penstock_find_dynamic_shared};\n"
            "template void " PS_SIGNATURE_FORMAT "();\n",
            i, expressions->items[i], i, expressions->items[i]);
    }
    int status = text.failed ? ps_fail_no_memory(&jit->error)
                             : write_file(jit, source_path, text.data, text.size);
    ps_bytes_free(&text);
    return status;
}

static const char *find_signature(const struct ps_names *functions, size_t index)
{
    char start[64];
    ps_format(start, sizeof start, "_Z18penstock_signatureILi%zuE", index);
    for (size_t i = 0; i < functions->count; i++)
        if (strncmp(functions->items[i], start, strlen(start)) == 0)
            return functions->items[i];
    return NULL;
}

/* Global variables are initialised when the image is loaded. A crash in that would end every worker
 * in turn, with no batch to blame. */
static int try_loading(struct ps_jit *jit)
{
    enum { CAME_THROUGH = 113 };
    pid_t child = fork();
    if (child == 0) {
        char path[32];
        ps_format(path, sizeof path, "/proc/self/fd/%d",
                  ps_memfd_from("penstock-module", jit->image.data, jit->image.size));
        void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
        if (library)
            dlclose(library);
        _exit(CAME_THROUGH);
    }
    int end = 0;
    if (child < 0 || waitpid(child, &end, 0) < 0)
        return ps_fail_system(&jit->error, errno, "try the program out");
    if (WIFEXITED(end) && WEXITSTATUS(end) == CAME_THROUGH)
        return 0;
    ps_bytes_printf(&jit->log,
                    "%s: error: constructing or destroying a global variable crashes or exits\n",
                    jit->request.name);
    return PENSTOCK_ECOMPILE;
}

static int build(struct ps_jit *jit, const struct ps_names *expressions, struct ps_names *symbols,
                 struct ps_names *signatures)
{
    struct ps_names functions = {0};
    int status = write_source_with_entries(jit, expressions, symbols);
    if (status == 0)
        status = compile(jit, building_flags, false, &jit->image, &functions);
    for (size_t i = 0; status == 0 && i < expressions->count; i++) {
        const char *signature = find_signature(&functions, i);
        if (signature)
            ps_names_add(signatures, "%s", signature);
        else
            status = PS_FAIL(&jit->error, PENSTOCK_ESETUP, "%s left out a symbol table", command);
    }
    ps_names_free(&functions);
    return status == 0 ? try_loading(jit) : status;
}

const struct ps_compiler ps_host_compiler = {.list = list, .build = build};
