/* The tests run each page's examples, which start with "$ ", and compare what they print with the
 * lines that follow. */
#include "cli/commands/help.h"

#include <string.h>

#define RUN_USAGE "penstock run FILE.cu [OPTION...] ARG...\n"
#define MAP_USAGE "penstock map EXPRESSION [OPTION...] NAME=TYPE:ARG...\n"
#define CHECK_USAGE "penstock check FILE.cu [OPTION...]\n"
#define INFO_USAGE "penstock info [--json] [--device DEVICE]\n"

#define MAKE_KERNEL                                                                                \
    "  $ echo '__global__ void scale(const float *x, float *y, float a, int n) {\n"                \
    "  >   int i = blockIdx.x * blockDim.x + threadIdx.x;\n"                                       \
    "  >   if (i < n) y[i] = a * x[i]; }' > scale.cu\n"
#define MAKE_ARRAY "  $ printf abc | penstock map 'y = x' x=u8:in:- y=f32:out:x.npy\n"
#define SCALE_TO_TEXT                                                                              \
    "  $ penstock run scale.cu in:x.npy out:- 0.5 count --text\n"                                  \
    "  48.5\n"                                                                                     \
    "  49\n"                                                                                       \
    "  49.5\n"

#define FILES                                                                                      \
    "Files are raw little-endian arrays, or in NumPy's format if named .npy. The PATH - is\n"      \
    "standard input or output. npy: or raw: states a format whatever the name, as in npy:in:-.\n"  \
    "An output file appears whole or not at all.\n"

#define STREAM_OPTIONS                                                                             \
    "  --text               write outputs as numbers, one a line; not inout: files or .npy\n"      \
    "  --device DEVICE      auto, cpu, cuda, cuda:N, a UUID, cuda:all or a list such as\n"         \
    "                       cuda:0,cuda:2; default: $PENSTOCK_DEVICE, or auto\n"                   \
    "  --timeout MS         for the kernel in each batch; default: 30000; 0 for none\n"            \
    "  --keep-going         report a batch that fails, and go on; its out: is zeros\n"             \
    "  --checked            with --unguarded, fail a batch that writes just outside its arrays\n"  \
    "  --explain            tell what held the run back, and what would help\n"                    \
    "  --trace FILE.json    write a timeline in Chrome's trace format, also if a batch fails\n"

#define KERNEL_OPTIONS                                                                             \
    "  --name KERNEL        one of several, or a template's instance such as 'scale<float, 4>'\n"  \
    "  --shared BYTES       dynamic shared memory\n"                                               \
    "  --coalesce           say why batches cannot share a launch; let unguarded ones share\n"     \
    "  -I DIR               a folder with headers, after the file's own\n"

#define COMPILER_OPTIONS                                                                           \
    "  -D NAME[=VALUE]      a macro\n"                                                             \
    "  --nvrtc OPTION       an option for the compiler, such as --use_fast_math\n"                 \
    "  --stack BYTES        for each thread of a kernel that recurses; default: 32768\n"           \
    "  --unguarded          leave out the checks that keep a kernel within its arrays\n"           \
    "  --no-cache           compile anew, and keep nothing\n"

#define EXIT_STATUS                                                                                \
    "Exit status: 0 done; 1 bad source, input or set-up; 2 bad usage; 3 a batch failed.\n"

/* clang-format off */
static const char overview[] =
    "usage: " RUN_USAGE
    "       " MAP_USAGE
    "       " CHECK_USAGE
    "       " INFO_USAGE
    "       penstock --version\n"
    "\n"
    "  run      passes files through a CUDA kernel, on a GPU or on the CPU\n"
    "  map      does the same with an expression, and no kernel to write\n"
    "  check    compiles without a GPU, and tells what each kernel takes\n"
    "  info     tells of the devices, the compilers and the cache, and what is wrong\n"
    "\n"
    "`penstock COMMAND --help` has a command's arguments and options.\n"
    "\n"
    FILES
    "\n"
    "Examples:\n"
    MAKE_ARRAY
    MAKE_KERNEL
    SCALE_TO_TEXT
    "\n"
    EXIT_STATUS;

static const char run_page[] =
    "usage: " RUN_USAGE
    "\n"
    "Runs a kernel on files, which are one batch unless --batch cuts them. FILE may also be PTX\n"
    "or a cubin. There is one ARG for each parameter, whose type gives that of the elements:\n"
    "  in:PATH, out:PATH    one element for each item\n"
    "  inout:PATH           a file that is read, changed and replaced\n"
    "  in,item=N:PATH       N elements for each item, as 3 for RGB; also for out and inout\n"
    "  out,batch=N:PATH     N elements for each batch, which start as zeros\n"
    "  out,block=N:PATH     the same for each block\n"
    "  state,size=N:PATH    N elements that start as zeros, are kept from batch to batch, and\n"
    "                       are written at the end\n"
    "  const:PATH           a whole file, uploaded once\n"
    "  count                the number of items in the batch\n"
    "  a number             a scalar, converted to the parameter's type\n"
    "  TYPE:ARG             the same, held to a type: i8 to i64, u8 to u64, f32 or f64\n"
    "\n"
    "A __constant__ or __device__ variable is given by its name, anywhere among the ARGs:\n"
    "  NAME=ARG             a number, count, or const:PATH with the variable's size\n"
    "  NAME=const,padded:PATH   a file that may be shorter, and then zeros\n"
    "  NAME=state:PATH      the variable is kept from batch to batch, and written at the end\n"
    "\n"
    FILES
    "\n"
    "Options:\n"
    "  --batch auto|ITEMS   stream the files in batches of about 8 MiB, or of so many items; the\n"
    "                       kernel sees each alone, with indices and a count of its own\n"
    "  --batch all          one batch, without the default's limit of 1 GiB for each file\n"
    STREAM_OPTIONS
    "  --block X[,Y[,Z]]    default: by occupancy, at most 256 threads; 256 with out,block=\n"
    "  --grid X[,Y[,Z]]     default: one thread for each item\n"
    KERNEL_OPTIONS
    COMPILER_OPTIONS
    "\n"
    "Examples:\n"
    MAKE_KERNEL
    MAKE_ARRAY
    SCALE_TO_TEXT
    "  $ penstock run scale.cu in:x.npy out:y.npy -2 count\n"
    "  $ cat y.npy | penstock run scale.cu npy:in:- out:- 3 count --batch 2 | wc -c\n"
    "  12\n"
    "\n"
    EXIT_STATUS;

static const char map_page[] =
    "usage: " MAP_USAGE
    "\n"
    "Runs C++ statements for each item, whose index in the files is i. TYPE is i8 to i64, u8 to\n"
    "u64, f32 or f64, and each variable is one of these:\n"
    "  NAME=TYPE:in:PATH      the item's element, which cannot be assigned\n"
    "  NAME=TYPE:out:PATH     it starts as 0\n"
    "  NAME=TYPE:inout:PATH   the item's element, which is written back\n"
    "  NAME=TYPE:NUMBER       a scalar\n"
    "\n"
    FILES
    "\n"
    "Options:\n"
    "  --batch ITEMS|all    default: auto, which is about 8 MiB of the widest file\n"
    STREAM_OPTIONS
    COMPILER_OPTIONS
    "\n"
    "Examples:\n"
    MAKE_ARRAY
    "  $ penstock map 'y = a * x + i' x=f32:in:x.npy y=f64:out:- a=f32:0.5 --text\n"
    "  48.5\n"
    "  50\n"
    "  51.5\n"
    "\n"
    EXIT_STATUS;

static const char check_page[] =
    "usage: " CHECK_USAGE
    "\n"
    "Compiles for a GPU that need not be there, and prints each kernel's signature, whether it\n"
    "is guarded, and its registers, shared memory, spills and occupancy. FILE may also be PTX or\n"
    "a cubin.\n"
    "\n"
    "Options:\n"
    "  --arch sm_NN|cpu     default: sm_90; cpu needs no NVRTC, and gives no resources\n"
    "  --block X[,Y[,Z]]    for the occupancy; default: 256 threads\n"
    KERNEL_OPTIONS
    COMPILER_OPTIONS
    "\n"
    "Examples:\n"
    MAKE_KERNEL
    "  $ penstock check scale.cu --arch cpu | tail -n 3\n"
    "  scale(float const*, float*, float, int)\n"
    "    guarded    yes\n"
    "    coalesces  yes\n"
    "\n"
    EXIT_STATUS;

static const char info_page[] =
    "usage: " INFO_USAGE
    "\n"
    "Opens the devices and compiles a kernel for them. A `problem` keeps kernels from running on\n"
    "the device that `run` would take, and a `warning` does not. Each has its cause and its fix.\n"
    "\n"
    "Options:\n"
    "  --json               one object, for programs\n"
    "  --device DEVICE      as for run: it tries only those, and auto tries them all;\n"
    "                       default: $PENSTOCK_DEVICE, or auto\n"
    "\n"
    "Examples:\n"
    "  $ penstock info --device cpu > report.txt && echo ready\n"
    "  ready\n"
    "\n"
    "Exit status: 0 no problem; 1 a problem; 2 bad usage.\n";
/* clang-format on */

void print_help(FILE *file, const char *topic)
{
    static const struct {
        const char *command;
        const char *text;
    } pages[] = {{"run", run_page}, {"map", map_page}, {"check", check_page}, {"info", info_page}};
    const char *text = overview;
    for (size_t i = 0; topic && i < sizeof pages / sizeof *pages; i++)
        if (strcmp(topic, pages[i].command) == 0)
            text = pages[i].text;
    (void)fputs(text, file);
}
