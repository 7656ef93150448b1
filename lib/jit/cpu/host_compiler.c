/* Compiles for the cpu device, with the machine's C++ compiler. */
#include "base/io.h"
#include "base/numbers.h"
#include "base/text.h"
#include "cpu/entry.h"
#include "jit/core/compiler.h"
#include "jit/core/log.h"
#include "jit/core/needs_checks.h"
#include "jit/cpu/command.h"
#include "jit/cpu/cxx.h"
#include "jit/cpu/guard_sites.h"
#include "jit/cpu/hooking.h"
#include "jit/cpu/object_globals.h"
#include "jit/cpu/usage.h"
#include "jit/headers/header_shims.h"
#include "jit/util/preludes.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

/* In the listing pass only kernels have this alignment, which identifies them in the object
 * file. */
enum { KERNEL_ALIGNMENT = 2048 };

/* Kernels may pun types and let integers wrap, since both work on a GPU. A misaligned access fails,
 * as it does on a GPU. A missing return fails too, and an endless loop is kept, since the compilers
 * would otherwise run on into arbitrary code. Stack probes keep a large frame from jumping over the
 * end of its stack. Multiplies and adds are never fused, on any processor. */
#define BUILDING_FLAGS                                                                             \
    "-O2 -fvisibility=hidden -fno-strict-aliasing -fwrapv -fstack-clash-protection "               \
    "-ffp-contract=off -ffunction-sections -fdata-sections -fstack-usage -fno-finite-loops "       \
    "-fsanitize=alignment,return -MD -MT image "
#define UNCHECKED_FLAGS BUILDING_FLAGS "-fsanitize-undefined-trap-on-error"

/* In this mode the address sanitizer only calls a hook before each access. A site is known by its
 * return address and its line, so no call may become a jump or be merged with another, and clang++,
 * which adds the hooks last, may not merge accesses either. */
#define CHECKED_FLAGS                                                                              \
    BUILDING_FLAGS "-DPENSTOCK_CHECKS -U_FORTIFY_SOURCE -fsanitize=kernel-address "                \
                   "-fno-sanitize-recover=alignment -fno-optimize-sibling-calls -gdwarf-4 -g1 "
#define GCC_CHECKED_FLAGS                                                                          \
    CHECKED_FLAGS "--param=asan-instrumentation-with-call-threshold=0 --param=asan-stack=0 "       \
                  "--param=asan-globals=0 -fno-crossjumping -fno-tree-tail-merge -fno-ipa-icf"
#define CLANG_CHECKED_FLAGS                                                                        \
    CHECKED_FLAGS "-mllvm -asan-instrumentation-with-call-threshold=0 -mllvm -asan-stack=0 "       \
                  "-mllvm -asan-globals=0 -mllvm -asan-opt-same-temp=0 -mllvm "                    \
                  "-enable-tail-merge=0 -mllvm -disable-loop-idiom-all -fno-vectorize "            \
                  "-fno-slp-vectorize"

/* These limits inline functions of any usual size, but keep a deep call tree quick to compile. */
#define CLANG_INLINING_FLAGS "-mllvm -inline-threshold=10000"
#define GCC_INLINING_FLAGS "-finline-limit=10000 --param=large-stack-frame=1000000"

/* Otherwise clang++ folds, splits or narrows a static variable, which a slot then cannot fill. */
#define CLANG_KEEP_VARIABLES                                                                       \
    "#pragma clang diagnostic ignored \"-Wpragma-clang-attribute\"\n"                              \
    "#pragma clang attribute penstock.push(__attribute__((annotate(\"\"))), apply_to = "           \
    "variable(is_global))\n"
#define CLANG_END_OF_SOURCE "\n\n#pragma clang attribute penstock.pop\n"

static struct ps_cxx cxx;
static char units_dir[PATH_MAX];

/* build() leaves these for read_usage(). */
static bool has_checks;
static struct ps_bytes built_file;
static struct ps_elf built;

/* Splits `flags` at spaces, so it is only for Penstock's own flags and never for the user's. */
static void add_flags(struct ps_strlist *args, const char *flags)
{
    for (int length; *flags; flags += length + (flags[length] == ' ')) {
        length = (int)strcspn(flags, " ");
        ps_strlist_add(args, "%.*s", length, flags);
    }
}

static const char *path_of(const char *dir, const char *name)
{
    static char path[PATH_MAX];
    ps_format(path, sizeof path, "%s/%s", dir, name);
    return path;
}

/* Frees `text`. */
static int write_file(struct ps_jit *jit, const char *path, struct ps_bytes text)
{
    int status = text.failed ? -ENOMEM : ps_write_file(path, text.data, text.size);
    ps_bytes_free(&text);
    char action[PS_MESSAGE_BYTES / 2];
    ps_format(action, sizeof action, "write %s", path);
    return status == 0 ? 0 : ps_fail_system(&jit->error, status, action);
}

static void note_ignored_options(struct ps_jit *jit)
{
    for (size_t i = 0; i < jit->settings.options.count; i++) {
        const char *option = jit->settings.options.items[i];
        if (!ps_is_listed("--fmad=false -fmad=false", option, strlen(option)))
            ps_bytes_printf(&jit->notes, "%s: note: the cpu device ignores %s\n", jit->inputs.name,
                            option);
    }
}

static int open_cxx(struct ps_jit *jit)
{
    /* TMPDIR gets the compiler's temporary files removed with our directory, and LC_ALL keeps its
     * errors marked "error:". */
    if (setenv("TMPDIR", jit->dir, 1) != 0 || setenv("LC_ALL", "C", 1) != 0 ||
        setenv("PWD", PS_DEBUG_WORKING_DIR, 1) != 0)
        return ps_fail_no_memory(&jit->error);
    ps_format(units_dir, sizeof units_dir, "%s/source", jit->dir);
    if (mkdir(units_dir, S_IRWXU) != 0)
        return ps_fail_system(&jit->error, errno, "make a folder for the source");
    note_ignored_options(jit);
    return ps_cxx_find(jit, &cxx);
}

/* Runs the compiler with `args`, and frees them. Returns ECOMPILE if the compiler reports
 * failure. */
static int run(struct ps_jit *jit, struct ps_strlist args, struct ps_bytes *output)
{
    const char **argv = args.failed ? NULL : calloc(args.count + 2, sizeof *argv);
    int result = -ENOMEM;
    if (argv) {
        argv[0] = cxx.path;
        memcpy((void *)(argv + 1), args.items, args.count * sizeof *argv);
        result = ps_command_run(argv, output);
    }
    free((void *)argv);
    ps_strlist_free(&args);
    if (result < 0)
        return ps_fail_system(&jit->error, result, "run the C++ compiler");
    if (WIFSIGNALED(result))
        return PS_FAIL(&jit->error, PENSTOCK_ESYSTEM, "%s was killed by signal %d", cxx.path,
                       WTERMSIG(result));
    return result == 0 ? 0 : PENSTOCK_ECOMPILE;
}

static struct ps_strlist compile_args(const struct ps_jit *jit, const char *flags,
                                      const char *output)
{
    struct ps_strlist args = {0};
    add_flags(&args, "-c -x c++ -pipe -fPIC -fno-exceptions -Wno-attributes -Wno-narrowing");
    add_flags(&args, flags);
    /* Otherwise g++ calls a nonexistent initialiser for `extern __shared__`, and marks templates'
     * static variables in a way that keeps the image from ever being unloaded. */
    if (!cxx.is_clang)
        add_flags(&args, "-fno-extern-tls-init -fno-gnu-unique");
    /* Otherwise g++ folds a static variable that nothing writes to zero, and drops its symbol. */
    if (!cxx.is_clang)
        add_flags(&args, "-fno-ipa-reference-addressable");
    ps_strlist_add(&args, "-std=%s", jit->settings.standard);
    ps_strlist_add(&args, "-fmacro-prefix-map=%s=.", units_dir);
    ps_strlist_add(&args, "-fdebug-prefix-map=%s=" PS_DEBUG_UNITS_DIR, units_dir);
    ps_strlist_add(&args, "-include%s/prelude.h", jit->dir);
    ps_strlist_add(&args, "-o%s/%s", jit->dir, output);
    return args;
}

/* After a failed compile, tries an empty file. If that fails too, the compiler is broken and the
 * source is not to blame. */
static int blame_source_or_compiler(struct ps_jit *jit, const char *flags)
{
    struct ps_bytes output = {0};
    struct ps_strlist args = compile_args(jit, flags, "object.o");
    add_flags(&args, "/dev/null");
    int status = run(jit, args, &output);
    if (status == PENSTOCK_ECOMPILE)
        status = PS_FAIL(&jit->error, PENSTOCK_ESETUP, "the C++ compiler %s does not work: %s",
                         cxx.path, ps_bytes_text(&output));
    ps_bytes_free(&output);
    return status == 0 ? PENSTOCK_ECOMPILE : status;
}

static int read_elf(struct ps_jit *jit, const char *name, struct ps_bytes *file, struct ps_elf *elf)
{
    /* An earlier round may have filled it. */
    ps_bytes_free(file);
    int status = ps_read_file(path_of(jit->dir, name), PS_MAX_IMAGE_BYTES, file);
    if (status == -EFBIG)
        return ps_fail_image_too_large(&jit->error);
    if (status != 0 || !ps_elf_open(elf, ps_bytes_text(file), file->size))
        return PS_FAIL(&jit->error, PENSTOCK_ESETUP, "%s did not write a 64-bit ELF file",
                       cxx.path);
    return 0;
}

static struct ps_strlist source_compile_args(const struct ps_jit *jit, const char *flags,
                                             const char *output)
{
    struct ps_strlist args = compile_args(jit, flags, output);
    ps_strlist_add(&args, "-isystem%s/shims", jit->dir);
    ps_strlist_add(&args, "-include%s/supplied.h", jit->dir);
    ps_strlist_add(&args, "-include%s/defines.h", jit->dir);
    for (size_t i = 0; jit->has_computed_include && i < jit->settings.include_dirs.count; i++)
        ps_strlist_add(&args, "-I%s/", jit->settings.include_dirs.items[i]);
    /* The toolkit's CUDA headers were replaced or left out earlier, but it can hold other
     * headers. */
    for (size_t i = 0; i < jit->settings.toolkit_dirs.count; i++)
        ps_strlist_add(&args, "-idirafter%s/", jit->settings.toolkit_dirs.items[i]);
    ps_strlist_add(&args, "%s/%s", units_dir, jit->units->label);
    return args;
}

static int compile(struct ps_jit *jit, const char *flags, struct ps_bytes *file, struct ps_elf *elf)
{
    struct ps_bytes output = {0};
    int status = run(jit, source_compile_args(jit, flags, "object.o"), &output);
    bool is_about_source = strstr(ps_bytes_text(&output), units_dir) != NULL &&
                           !strstr(ps_bytes_text(&output), "<penstock prelude>");
    ps_log_set_output(jit, ps_bytes_text(&output), units_dir);
    ps_bytes_free(&output);
    if (status == PENSTOCK_ECOMPILE && !is_about_source)
        return blame_source_or_compiler(jit, flags);
    return status == 0 ? read_elf(jit, "object.o", file, elf) : status;
}

static struct ps_bytes join(const char *text, const char *more)
{
    struct ps_bytes joined = {0};
    ps_bytes_printf(&joined, "%s%s", text, more);
    return joined;
}

static int write_shims(struct ps_jit *jit)
{
    const char *dir = path_of(jit->dir, "shims");
    int status = mkdir(dir, S_IRWXU) == 0 ? ps_write_header_shims(dir, true) : -errno;
    return status == 0 || status == -EEXIST
               ? 0
               : ps_fail_system(&jit->error, status, "write the toolkit's headers");
}

static struct ps_bytes text_of(const struct ps_jit *jit, const struct ps_unit *unit)
{
    return join(unit->edited.data, cxx.is_clang && unit == jit->units ? CLANG_END_OF_SOURCE : "");
}

static int write_files(struct ps_jit *jit)
{
    int status = write_file(jit, path_of(jit->dir, "prelude.h"),
                            join("#line 1 \"<penstock prelude>\"\n", ps_host_prelude));
    if (status == 0)
        status =
            write_file(jit, path_of(jit->dir, "supplied.h"),
                       join("#line 1 \"<penstock library>\"\n", ps_bytes_text(&jit->supplied)));
    if (status == 0 && (jit->replacements.count > 0 || jit->has_computed_include))
        status = write_shims(jit);
    /* <assert.h> reads NDEBUG, so it follows the defines. */
    if (status == 0)
        status = write_file(jit, path_of(jit->dir, "defines.h"),
                            join(jit->settings.defines.data,
                                 cxx.is_clang ? "#include <assert.h>\n" CLANG_KEEP_VARIABLES
                                              : "#include <assert.h>\n"));
    for (const struct ps_unit *unit = jit->units; status == 0 && unit; unit = unit->next)
        status = write_file(jit, path_of(units_dir, unit->label), text_of(jit, unit));
    return status;
}

static int list(struct ps_jit *jit, struct ps_strlist *symbols)
{
    char flags[64];
    ps_format(flags, sizeof flags, "-ffunction-sections -DPENSTOCK_KERNEL_ALIGNMENT=%d",
              KERNEL_ALIGNMENT);
    struct ps_bytes object = {0};
    struct ps_elf elf = {0};
    int status = write_files(jit);
    if (status == 0)
        status = compile(jit, flags, &object, &elf);
    for (size_t i = 0; status == 0 && i < elf.symbol_count; i++) {
        Elf64_Sym symbol = ps_elf_symbol(&elf, i);
        if (ps_elf_defines_function(symbol) &&
            ps_elf_section(&elf, symbol.st_shndx).sh_addralign == KERNEL_ALIGNMENT)
            ps_strlist_add(symbols, "%s", ps_elf_symbol_name(&elf, symbol));
    }
    ps_bytes_free(&object);
    return status;
}

static int write_source_with_entries(struct ps_jit *jit, const struct ps_strlist *expressions,
                                     struct ps_strlist *symbols)
{
    struct ps_bytes text = text_of(jit, jit->units);
    ps_bytes_printf(&text, "\n#line 1 \"<entry points>\"\n");
    for (size_t i = 0; i < expressions->count; i++) {
        ps_strlist_add(symbols, "penstock_entry_%zu", i);
        ps_bytes_printf(&text,
                        "extern \"C\" __attribute__((__visibility__(\"default\"))) const "
                        "penstock_cpu_kernel penstock_entry_%zu = {"
                        "[] { PENSTOCK_RUN_BLOCK(%zu, %s); "
                        "}, penstock_find_dynamic_shared};\n"
                        "template void " PS_SIGNATURE_FORMAT "();\n",
                        i, i, expressions->items[i], i, expressions->items[i]);
    }
    return write_file(jit, path_of(units_dir, jit->units->label), text);
}

static int find_signature(struct ps_jit *jit, const struct ps_elf *object, size_t index,
                          struct ps_strlist *signatures)
{
    char start[64];
    ps_format(start, sizeof start, "_Z18penstock_signatureILi%zuE", index);
    for (size_t i = 0; i < object->symbol_count; i++) {
        const char *name = ps_elf_symbol_name(object, ps_elf_symbol(object, i));
        if (ps_starts_with(name, start)) {
            ps_strlist_add(signatures, "%s", name);
            return 0;
        }
    }
    return PS_FAIL(&jit->error, PENSTOCK_ESETUP, "%s left out a symbol table", cxx.path);
}

/* Every `extern __shared__` array is an undefined symbol. The linker aliases them all to one
 * buffer, which is defined here. */
static int add_dynamic_shared(struct ps_jit *jit, const struct ps_elf *object,
                              struct ps_strlist *args)
{
    size_t before = args->count;
    for (size_t i = 0; i < object->symbol_count; i++) {
        Elf64_Sym symbol = ps_elf_symbol(object, i);
        if (symbol.st_shndx == SHN_UNDEF && ELF64_ST_TYPE(symbol.st_info) == STT_TLS &&
            !ps_starts_with(ps_elf_symbol_name(object, symbol), PENSTOCK_CPU_VARIABLE_PREFIX))
            ps_strlist_add(args, "-Wl,--defsym=\"%s\"=penstock_dynamic_shared",
                           ps_elf_symbol_name(object, symbol));
    }
    if (args->count == before)
        return 0;
    struct ps_bytes text = {0};
    ps_bytes_printf(
        &text,
        "extern \"C\" { alignas(1024) __thread unsigned char penstock_dynamic_shared[%d];"
        "unsigned char *penstock_find_dynamic_shared() "
        "{ return penstock_dynamic_shared; } }\n",
        PENSTOCK_CPU_SHARED_BYTES + PENSTOCK_CPU_SHARED_GUARD_BYTES);
    ps_strlist_add(args, "%s/shared.cpp", jit->dir);
    return write_file(jit, path_of(jit->dir, "shared.cpp"), text);
}

/* The linker takes the names of files from the debug information. */
static int run_linker(struct ps_jit *jit, struct ps_strlist args)
{
    static const char working_dir[] = PS_DEBUG_WORKING_DIR "/";
    struct ps_bytes output = join(ps_bytes_text(&jit->output), "");
    int status = run(jit, args, &output);
    for (char *at = output.data; at && (at = strstr(at, working_dir));)
        memmove(at, at + strlen(working_dir), strlen(at + strlen(working_dir)) + 1);
    ps_log_set_output(jit, ps_bytes_text(&output), PS_DEBUG_UNITS_DIR);
    ps_bytes_free(&output);
    return status;
}

/* With -z defs, a function that is never defined fails here and not in the worker. As on a
 * GPU, that holds only if a kernel can reach the call. */
static int link_image(struct ps_jit *jit, const struct ps_elf *object)
{
    struct ps_strlist args = {0};
    add_flags(&args, "-shared -fPIC -Wl,-z,defs -Wl,-Bsymbolic -Wl,--gc-sections");
    ps_strlist_add(&args, "-o%s/image.so", jit->dir);
    ps_strlist_add(&args, "%s/%s", jit->dir, has_checks ? "hooked.o" : "object.o");
    int status = add_dynamic_shared(jit, object, &args);
    if (status == 0 && has_checks) {
        add_flags(&args, "-Wl,--emit-relocs");
        status = write_file(jit, path_of(jit->dir, "hooked.o"), ps_hook_object(object));
    }
    if (status == 0)
        status = run_linker(jit, args);
    struct ps_elf image;
    if (status == 0)
        status = read_elf(jit, "image.so", &jit->image, &image);
    return status == 0 && has_checks
               ? ps_list_guard_sites(jit, &image, path_of(jit->dir, "image.so"))
               : status;
}

/* Loads the image in a child process. Loading runs the constructors of global variables, and a
 * crash there would kill every worker in turn, with no batch to blame. */
static int try_loading(struct ps_jit *jit)
{
    enum { EXIT_LOADED = 113 };
    pid_t child = fork();
    if (child == 0) {
        char path[32];
        ps_format(path, sizeof path, "/proc/self/fd/%d",
                  ps_memfd_from("penstock-module", jit->image.data, jit->image.size));
        void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
        if (library)
            dlclose(library);
        _exit(EXIT_LOADED);
    }
    int end = 0;
    if (child < 0 || waitpid(child, &end, 0) < 0)
        return ps_fail_system(&jit->error, errno, "try the program out");
    if (WIFEXITED(end) && WEXITSTATUS(end) == EXIT_LOADED)
        return 0;
    ps_bytes_printf(&jit->output,
                    "%s: error: constructing or destroying a global variable crashes or exits\n",
                    jit->inputs.name);
    return PENSTOCK_ECOMPILE;
}

static int build(struct ps_jit *jit, const struct ps_strlist *expressions,
                 struct ps_strlist *symbols, struct ps_strlist *signatures)
{
    has_checks = ps_needs_checks(jit);
    const char *checked_flags = cxx.is_clang ? CLANG_CHECKED_FLAGS : GCC_CHECKED_FLAGS;
    int status = write_source_with_entries(jit, expressions, symbols);
    if (status == 0)
        status = compile(jit, has_checks ? checked_flags : UNCHECKED_FLAGS, &built_file, &built);
    for (size_t i = 0; status == 0 && i < expressions->count; i++)
        status = find_signature(jit, &built, i, signatures);
    if (status == 0) {
        ps_find_object_globals(&built, symbols, &jit->globals);
        status = link_image(jit, &built);
    }
    ps_cxx_add_header_deps(jit, path_of(jit->dir, "object.d"));
    return status == 0 ? try_loading(jit) : status;
}

static bool may_use_y_or_z(const struct ps_unit *units)
{
    for (; units; units = units->next)
        for (const struct ps_token *token = units->tokens.first; token < units->tokens.end; token++)
            if (ps_token_is_among(token, "block_index group_index thread_index") ||
                (ps_token_is_among(token, "threadIdx blockIdx") && !ps_token_is(token + 2, "x")))
                return true;
    return false;
}

/* Machine code does not show how a value is used, so this asks the compiler for its optimised
 * intermediate code. There the kernels have their calls inlined, and g++ drops the other
 * functions. */
static int read_optimised_code(struct ps_jit *jit)
{
    if (jit->globals.count == 0 && !may_use_y_or_z(jit->units))
        return 0;
    struct ps_strlist args = source_compile_args(
        jit, "-S -O2 -w -fno-strict-aliasing -fwrapv -fno-tree-vectorize -DPENSTOCK_FLAT_KERNELS",
        cxx.is_clang ? "optimised" : "unused.s");
    add_flags(&args, cxx.is_clang ? "-emit-llvm -fno-slp-vectorize " CLANG_INLINING_FLAGS
                                  : "-fwhole-program -fno-ivopts -fno-ipa-icf " GCC_INLINING_FLAGS);
    if (!cxx.is_clang)
        ps_strlist_add(&args, "-fdump-tree-optimized-asmname=%s/optimised", jit->dir);
    struct ps_bytes text = {0};
    int status = run(jit, args, &jit->output);
    if (status == 0) {
        int failure = ps_read_file(path_of(jit->dir, "optimised"), PS_MAX_IMAGE_BYTES, &text);
        if (failure != 0)
            status = ps_fail_system(&jit->error, failure, "read the compiler's optimised code");
    }
    if (status == 0)
        (cxx.is_clang ? ps_read_llvm_usage : ps_read_gimple_usage)(jit, ps_bytes_text(&text));
    ps_bytes_free(&text);
    return status;
}

static int read_usage(struct ps_jit *jit)
{
    int status = 0;
    for (size_t i = 0; status == 0 && !jit->may_use_host && i < jit->kernel_count; i++)
        status = ps_refuse_host_calls(jit, &built, &jit->kernels[i]);
    if (status == 0)
        status = read_optimised_code(jit);
    for (size_t i = 0; status == 0 && i < jit->kernel_count; i++) {
        if (has_checks)
            status = ps_describe_hooked_kernel(jit, &built, &jit->kernels[i]);
        else if (!jit->inputs.is_unguarded)
            jit->kernels[i].public.flags |= PENSTOCK_KERNEL_GUARDED;
    }
    return status;
}

const struct ps_compiler ps_host_compiler = {
    .open = open_cxx, .list = list, .build = build, .read_usage = read_usage};
