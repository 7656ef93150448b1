/* `penstock check`: compiles for a GPU that need not be there, and tells what each kernel takes. */
#include "cli/args/source.h"
#include "cli/commands/commands.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { DEFAULT_BLOCK_THREADS = 256 };

struct check {
    struct source source;
    const char *arch;
    uint32_t block[3];
    uint64_t shared_bytes;
    penstock_program *program;
};

static int parse_word(char **argv, int *index, struct check *check)
{
    const char *value;
    int status;
    if (take_source_option(argv, index, &check->source, &status))
        return status;
    if (take_option(argv, index, "--arch", &check->arch))
        return CLI_DONE;
    if (take_option(argv, index, "--block", &value))
        return parse_extent("--block", value, check->block);
    if (take_option(argv, index, "--shared", &value))
        return parse_count("--shared", value, 0, INT32_MAX, &check->shared_bytes);
    const char *word = argv[*index];
    if (word[0] == '-' && word[1])
        return FAIL(CLI_BAD_USAGE, "check has no option %s: see penstock check --help", word);
    if (check->source.path)
        return FAIL(CLI_BAD_USAGE, "check takes one file, and not also %s", word);
    check->source.path = word;
    return CLI_DONE;
}

static uint32_t block_threads(const struct check *check, const penstock_kernel *kernel)
{
    uint32_t bound = kernel->bounded_threads;
    if (check->block[0] == 0)
        return bound > 0 && bound < DEFAULT_BLOCK_THREADS ? bound : DEFAULT_BLOCK_THREADS;
    uint64_t threads = 1;
    for (size_t axis = 0; axis < 3; axis++) {
        threads *= check->block[axis] ? check->block[axis] : 1;
        threads = threads < UINT32_MAX ? threads : UINT32_MAX;
    }
    return (uint32_t)threads;
}

static void print_occupancy(const struct check *check, const penstock_kernel *kernel)
{
    static const char *const limits[] = {"threads", "registers", "shared memory",
                                         "the number of blocks", "__launch_bounds__"};
    penstock_occupancy occupancy = {PENSTOCK_OCCUPANCY_INIT};
    uint32_t threads = block_threads(check, kernel);
    if (penstock_program_occupancy(check->program, kernel->name, threads,
                                   (uint32_t)check->shared_bytes, &occupancy) != 0) {
        printf("  occupancy  not known: %s\n", penstock_last_error());
        return;
    }
    printf("  occupancy  %u block%s of %u threads on a multiprocessor, %u of %u warps\n",
           occupancy.blocks, occupancy.blocks == 1 ? "" : "s", threads, occupancy.warps,
           occupancy.most_warps);
    const char *separator = "  limit      ";
    for (size_t i = 0; i < sizeof limits / sizeof *limits; i++) {
        if (occupancy.limited_by >> i & 1) {
            printf("%s%s", separator, limits[i]);
            separator = ", ";
        }
    }
    puts(occupancy.blocks == 0 ? ": it cannot be launched like this" : "");
}

static void print_global(const penstock_global *global)
{
    const penstock_param *elements = global->elements;
    printf("  variable   %s, %ju bytes", global->name, (uintmax_t)global->size);
    if (!(elements->flags & PENSTOCK_PARAM_UNTYPED))
        printf(" of %.*s", (int)strlen(elements->spelling) - 1, elements->spelling);
    printf("%s%s\n", global->flags & PENSTOCK_GLOBAL_WRITTEN ? ", written" : "",
           global->flags & PENSTOCK_GLOBAL_UNFILLED ? ": needs a value" : "");
}

static void print_kernel(const struct check *check, const penstock_kernel *kernel)
{
    /* The name of an overload already includes its parameters. */
    bool is_whole = strrchr(kernel->name, '\0')[-1] == ')';
    printf("\n%s%s", kernel->name, is_whole ? "" : "(");
    for (size_t i = 0; !is_whole && i < kernel->param_count; i++)
        printf("%s%s", i > 0 ? ", " : "", kernel->params[i]->spelling);
    puts(is_whole ? "" : ")");
    printf("  guarded    %s\n", kernel->flags & PENSTOCK_KERNEL_GUARDED ? "yes" : "no");
    printf("  coalesces  %s\n", kernel->flags & PENSTOCK_KERNEL_COALESCES ? "yes" : "no");
    if (kernel->flags & (PENSTOCK_KERNEL_NEEDS_Y | PENSTOCK_KERNEL_NEEDS_Z))
        printf("  needs      --grid, with a %c\n",
               kernel->flags & PENSTOCK_KERNEL_NEEDS_Z ? 'z' : 'y');
    for (size_t i = 0; i < kernel->global_count; i++)
        print_global(kernel->globals[i]);
    if (strcmp(check->arch, "cpu") == 0)
        return;
    printf("  registers  %u for each thread\n", kernel->registers);
    printf("  shared     %u bytes static, %ju dynamic\n", kernel->shared_bytes,
           (uintmax_t)check->shared_bytes);
    printf("  stack      %u bytes for each thread%s\n", kernel->stack_bytes,
           kernel->flags & PENSTOCK_KERNEL_RECURSES ? ", since it can recurse: see --stack" : "");
    if (strncmp(check->source.text, "\177ELF", 4) == 0)
        puts("  spills     not told by a cubin");
    else
        printf("  spills     %u bytes stored, %u loaded\n", kernel->spill_store_bytes,
               kernel->spill_load_bytes);
    print_occupancy(check, kernel);
}

static int print_program(const struct check *check)
{
    const penstock_program_info *info = penstock_program_about(check->program);
    const struct words *names = &check->source.names;
    const penstock_kernel *kernel;
    for (size_t i = 0; i < names->count; i++)
        if (penstock_program_find(check->program, names->items[i], &kernel) != 0)
            return FAIL(CLI_BAD_INPUT, "--name: %s", penstock_last_error());
    printf("%s: for %s; compiler: %s\n", check->source.path, info->arch, info->compiler);
    for (size_t i = 0; i < names->count; i++)
        if (penstock_program_find(check->program, names->items[i], &kernel) == 0)
            print_kernel(check, kernel);
    for (size_t i = 0; names->count == 0 && (kernel = penstock_program_kernel(check->program, i));
         i++)
        print_kernel(check, kernel);
    return CLI_DONE;
}

int check_command(char **argv)
{
    static struct check check = {.arch = "sm_90"};
    int status = CLI_DONE;
    for (int i = 0; status == CLI_DONE && argv[i]; i++)
        status = parse_word(argv, &i, &check);
    if (status == CLI_DONE && !check.source.path)
        status = FAIL(CLI_BAD_USAGE, "check needs a source file: see penstock check --help");
    if (status == CLI_DONE)
        status = source_read(&check.source);

    penstock_runtime *runtime = NULL;
    penstock_options options = {PENSTOCK_OPTIONS_INIT, .device = "cpu", .pool_bytes = 1 << 16,
                                .flags = PENSTOCK_NO_STANDBY};
    if (status == CLI_DONE && penstock_open(&options, &runtime) != 0)
        status = FAIL_FROM_LIBRARY();
    if (status == CLI_DONE)
        status = source_compile(&check.source, runtime, check.arch, true, &check.program);
    if (check.program && penstock_program_status(check.program) == PENSTOCK_ESETUP &&
        strcmp(check.arch, "cpu") != 0)
        say("--arch cpu checks the source without NVRTC and nvJitLink");
    if (status == CLI_DONE)
        status = print_program(&check);
    penstock_close_wait(runtime, PENSTOCK_CLOSE_DRAIN);
    free(check.source.text);
    return status;
}
