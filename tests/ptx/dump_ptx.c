/*
 * Compiles one file for a GPU in this process, and writes what went into and came out of the PTX
 * pass to a directory, for the tests beside this file. Exits with 77 if the toolkit is missing.
 */
#include "base/failure.h"
#include "base/io.h"
#include "base/json.h"
#include "jit/jit.h"
#include "wire/sites.h"

#include <getopt.h>
#include <limits.h>
#include <stdlib.h>

enum { MAX_ARGUMENTS = 64, SKIPPED = 77, MISUSED = 2 };

static FILE *create(const char *dir, const char *name)
{
    char path[PATH_MAX];
    ps_format(path, sizeof path, "%s/%s", dir, name);
    FILE *file = fopen(path, "wb");
    if (!file) {
        perror(path);
        exit(MISUSED);
    }
    return file;
}

static void save(const char *dir, const char *name, const char *data, size_t size)
{
    FILE *file = create(dir, name);
    (void)fwrite(data, 1, size, file);
    (void)fclose(file);
}

static void write_kernel(FILE *file, const struct ps_kernel *kernel)
{
    (void)fputs("{\"name\": ", file);
    ps_write_json_string(file, kernel->public.name);
    (void)fputs(", \"symbol\": ", file);
    ps_write_json_string(file, kernel->symbol);
    (void)fprintf(file,
                  ", \"flags\": %u, \"features\": %u, \"registers\": %u, \"local_bytes\": %u, "
                  "\"max_threads\": %u, \"params\": [",
                  kernel->public.flags, kernel->features, kernel->public.registers,
                  kernel->public.stack_bytes, kernel->public.bounded_threads);
    for (size_t i = 0; i < kernel->public.param_count; i++)
        (void)fprintf(file, "%s{\"size\": %ju, \"alignment\": %u, \"is_pointer\": %s}",
                      i > 0 ? ", " : "", (uintmax_t)ps_param_size(&kernel->params[i]),
                      kernel->params[i].alignment,
                      kernel->params[i].public.flags & PENSTOCK_PARAM_POINTER ? "true" : "false");
    (void)fputs("]}", file);
}

/* The pass numbers its keys from 1, without gaps. */
static void write_sites(FILE *file, const struct ps_bytes *sites)
{
    const char *comma = "";
    bool is_used = true;
    for (uint32_t key = 1; is_used; key++) {
        struct ps_reader table = ps_reader_of(sites);
        struct ps_site site;
        for (is_used = false; ps_site_find_next(&table, key, &site); is_used = true, comma = ",") {
            (void)fprintf(file, "%s\n{\"file\": ", comma);
            ps_write_json_string(file, site.file);
            (void)fputs(", \"variable\": ", file);
            ps_write_json_string(file, site.variable);
            (void)fprintf(file,
                          ", \"key\": %u, \"line\": %u, \"kind\": %u, \"size\": %u, "
                          "\"alignment\": %u, \"param\": %u, \"offset\": %jd, "
                          "\"variable_size\": %ju}",
                          site.key, site.line, site.kind, site.size, site.alignment, site.param,
                          (intmax_t)site.offset, (uintmax_t)site.variable_size);
        }
    }
}

static void save_results(const char *dir, const struct ps_jit *jit, int status)
{
    const char *original = ps_bytes_text(&jit->ptx);
    const char *guarded = jit->rewritten_ptx.size > 0 ? jit->rewritten_ptx.data : original;
    save(dir, "original.ptx", original, strlen(original));
    save(dir, "guarded.ptx", guarded, strlen(guarded));
    save(dir, "image.cubin", ps_bytes_text(&jit->image),
         jit->sites_start > 0 ? jit->sites_start : jit->image.size);
    save(dir, "log.txt", ps_bytes_text(&jit->log), jit->log.size);
    FILE *file = create(dir, "program.json");
    (void)fprintf(file, "{\"status\": %d, \"message\": ", status);
    ps_write_json_string(file, status == 0 ? "" : jit->error.message);
    (void)fputs(",\n\"kernels\": [", file);
    for (size_t i = 0; status == 0 && i < jit->kernel_count; i++) {
        (void)fputs(i > 0 ? ",\n" : "\n", file);
        write_kernel(file, &jit->kernels[i]);
    }
    (void)fputs("],\n\"sites\": [", file);
    write_sites(file, &jit->sites);
    (void)fputs("]}\n", file);
    (void)fclose(file);
}

static void append(struct ps_strings *list, const char *text)
{
    if (!list->items)
        list->items = (const char **)calloc(MAX_ARGUMENTS, sizeof *list->items);
    if (!list->items || list->count == MAX_ARGUMENTS)
        exit(MISUSED);
    ((const char **)list->items)[list->count++] = text;
}

static bool read_arguments(int argc, char **argv, struct ps_compile_inputs *inputs)
{
    static const struct option options[] = {{"arch", required_argument, NULL, 'a'},
                                            {"coalesce", no_argument, NULL, 'c'},
                                            {"unguarded", no_argument, NULL, 'u'},
                                            {"name", required_argument, NULL, 'n'},
                                            {"option", required_argument, NULL, 'o'},
                                            {"operation", required_argument, NULL, 'p'},
                                            {0}};
    for (int option; (option = getopt_long(argc, argv, "I:", options, NULL)) != -1;) {
        inputs->coalesces_all |= option == 'c';
        inputs->is_unguarded |= option == 'u';
        if (option == 'a')
            inputs->target.sm = (uint32_t)strtoul(optarg, NULL, 10);
        else if (option == 'n')
            append(&inputs->instances, optarg);
        else if (option == 'o')
            append(&inputs->options, optarg);
        else if (option == 'p')
            inputs->operation = optarg;
        else if (option == 'I')
            append(&inputs->include_dirs, optarg);
        else if (option == '?')
            return false;
    }
    return argc - optind == 2;
}

int main(int argc, char **argv)
{
    /* These are static, because only the exit of a process frees a compile. */
    static struct ps_bytes source;
    static struct ps_jit jit = {
        .inputs = {.target = {PS_DEVICE_CUDA, 90}, .operation = "", .stack_bytes = 1024},
        .memory_mib = PENSTOCK_OFF};
    if (!read_arguments(argc, argv, &jit.inputs) ||
        ps_read_file(argv[optind], PS_MAX_IMAGE_BYTES, &source) != 0) {
        (void)fputs("usage: dump-ptx [--arch SM] [--coalesce] [--unguarded] [--name INSTANCE] "
                    "[--option OPTION] [--operation NAME] [-I DIR] FILE OUT_DIR\n",
                    stderr);
        return MISUSED;
    }
    const char *slash = strrchr(argv[optind], '/');
    jit.inputs.name = slash ? slash + 1 : argv[optind];
    jit.inputs.source = ps_bytes_text(&source);
    jit.inputs.source_size = source.size;
    static char scratch[PATH_MAX];
    ps_format(scratch, sizeof scratch, "%s/compiler-XXXXXX", argv[optind + 1]);
    jit.dir = mkdtemp(scratch);
    if (!jit.dir) {
        perror(scratch);
        return MISUSED;
    }
    int status = ps_jit_compile(&jit);
    save_results(argv[optind + 1], &jit, status);
    if (status != 0)
        (void)fprintf(stderr, "%s\n", jit.error.message);
    return status == PENSTOCK_ESETUP ? SKIPPED : status != 0;
}
