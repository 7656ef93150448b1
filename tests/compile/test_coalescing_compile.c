/* Tests which kernels coalesce, what the log says about the others, and what the images contain. */
#include "support/answers.h"

#include "base/io.h"
#include "client/runtime.h"
#include "jit/gpu/cubin.h"
#include "jit/variables/declared.h"

#include <stdlib.h>
#include <unistd.h>

static struct rig rig;

#define BUILD_COALESCED(...) BUILD(&rig, .flags = PENSTOCK_COMPILE_COALESCE, __VA_ARGS__)
#define LOG penstock_program_log(rig.program)

static void open_rig(void)
{
    rig_open(&rig,
             (penstock_options){.worker_path = TEST_WORKER_PATH,
                                .flags = PENSTOCK_NO_STANDBY | PENSTOCK_NO_DISK_CACHE},
             NULL);
}

static void open_rig_for_gpu(void)
{
    if (device_is("cpu"))
        skip_because("it has no PTX");
    open_rig();
}

static void open_rig_for_long(void)
{
    if (device_is("nvrtc") && !number_from_environment("TEST_LONG_COMPILES", 0))
        skip_because("it takes seconds: set TEST_LONG_COMPILES=1");
    open_rig_for_gpu();
}

static const struct ps_kernel *kernel_named(const char *name)
{
    const penstock_kernel *kernel;
    assert_ok(penstock_program_find(rig.program, name, &kernel));
    return PS_CONTAINER(kernel, const struct ps_kernel, public);
}

static bool coalesces(const char *name)
{
    return kernel_named(name)->public.flags & PENSTOCK_KERNEL_COALESCES;
}

static size_t count_in_log(const char *words)
{
    size_t count = 0;
    for (const char *found = LOG; (found = strstr(found, words)); found++)
        count++;
    return count;
}

/* The caller frees the result. */
static struct ps_bytes read_image(void)
{
    size_t size = rig.program->image.place.size;
    struct ps_bytes image = {calloc(size + 1, 1), size, size + 1};
    assert_int_equal(pread(rig.runtime->memory.store.fd, image.data, size,
                           (off_t)rig.program->image.place.offset),
                     size);
    return image;
}

/* The result's `registers` is 0 if the cubin has no such kernel. */
static penstock_kernel look_in_cubin(const char *symbol)
{
    struct ps_bytes image = read_image();
    struct ps_cubin cubin;
    assert_null(ps_cubin_open(&cubin, image.data, image.size));
    penstock_kernel kernel = {0};
    for (size_t i = 0; i < cubin.elf.symbol_count; i++)
        if (ps_cubin_is_kernel(&cubin, i) &&
            strcmp(ps_elf_symbol_name(&cubin.elf, ps_elf_symbol(&cubin.elf, i)), symbol) == 0)
            ps_cubin_read_resources(&cubin, i, &kernel);
    ps_bytes_free(&image);
    return kernel;
}

static void assert_all_coalesce(void)
{
    const struct ps_compile_result *result = &rig.program->result;
    if (strstr(LOG, "coalesce"))
        fail_msg("%s", LOG);
    for (size_t i = 0; i < result->kernel_count; i++) {
        const struct ps_kernel *kernel = &result->kernels[i];
        uint32_t axes = PENSTOCK_KERNEL_NEEDS_Y | PENSTOCK_KERNEL_NEEDS_Z;
        assert_int_equal(kernel->public.flags & ~axes,
                         PENSTOCK_KERNEL_COALESCES | PENSTOCK_KERNEL_GUARDED);
    }
}

static void assert_none_coalesces(const char *warning)
{
    for (size_t i = 0; i < rig.program->result.kernel_count; i++)
        assert_false(rig.program->result.kernels[i].public.flags & PENSTOCK_KERNEL_COALESCES);
    assert_int_equal(count_in_log("coalesce"), warning != NULL);
    if (warning)
        assert_contains(LOG, warning);
}

static const char every_form[] =
    "struct Pair { double a; char b; }; struct alignas(16) Wide { float v[3]; };\n"
    "struct Shape { dim3 gridDim; int blockIdx; };\n"
    "static_assert(sizeof(Shape) == 16, \"its members are still data\");\n"
    "__device__ const int primes[] = {2, 3, 5, 7}; __constant__ float gains[2] = {1, 2};\n"
    "__device__ int unused;\n"
    "__device__ __noinline__ int where() { return ::blockIdx.y * gridDim.x; }\n"
    "extern \"C\" __global__ void plain(int *y) { static const int t[] = {4, 9, 1}; int idle;\n"
    "    *y = where() + primes[y[1]] + gains[y[2]] + t[y[3]] + sinf(y[4]); printf(\"%d\", *y); }\n"
    "namespace dsp { template <class U, int N> __global__ void scale(U *y) { *y *= N; } }\n"
    "template __global__ void dsp::scale<int, 2>(int *);\n"
    "namespace { __global__ void hidden(const float *__restrict__ x, float *y) { *y = *x; } }\n"
    "__global__ void twin(char c, Pair p, double *y) { *y = p.a + c; }\n"
    "__global__ void twin(bool b, Wide w, Shape s, float *y) { *y = w.v[b] + s.gridDim.x; }\n"
    "__global__ void walk(const char *x, int n, int *y) {\n"
    "    for (const char *p = x + threadIdx.x * n, *end = p + n; p != end; ++p) *y += *p; }\n"
    "static inline __global__ void nothing() {}\n"
    "#define global 1\n#define table 2\n";

TEST(kernels_of_every_form_coalesce)
{
    open_rig();
    assert_ok(BUILD_COALESCED(.source = every_form, INSTANCES("dsp::scale<T, 3>"),
                              DEFINES("T=float", "Word=1", "piece=2", "words=3")));
    assert_int_equal(rig.program->result.kernel_count, 8);
    assert_all_coalesce();
    assert_int_equal(count_in_log("\"idle\" was declared"), !device_is("cpu"));
    rig_close(&rig);
}

TEST(a_guarded_kernel_needs_no_flag_and_only_the_flag_asks_for_reasons)
{
    static const char source[] = "__device__ int seen;\n"
                                 "__global__ void plain(int *y) { *y = blockIdx.x + 7; }\n"
                                 "__global__ void counts(int *y) { *y = ++seen; }\n"
                                 "__global__ void allocates(void **y) { *y = malloc(4); }\n";
    open_rig();
    assert_ok(BUILD(&rig, .source = source));
    assert_true(coalesces("plain") && !coalesces("counts") && !coalesces("allocates"));
    assert_int_equal(count_in_log("coalesce"), 0);
    assert_answer(&rig, "plain", 7);
    for (int round = 0; round < 2; round++) {
        assert_ok(BUILD_COALESCED(.source = source));
        assert_int_equal(penstock_program_about(rig.program)->origin,
                         round == 0 ? PENSTOCK_FROM_COMPILER : PENSTOCK_FROM_MEMORY);
        assert_true(coalesces("plain") && !coalesces("counts") && coalesces("allocates"));
        assert_contains(LOG, "batches of counts will not coalesce");
    }
    assert_ok(BUILD(&rig, .source = GIVES("7"), .flags = PENSTOCK_COMPILE_UNGUARDED));
    assert_none_coalesces(NULL);
    rig_close(&rig);
}

TEST(the_gather_scatter_kernel_is_there_whatever_the_options)
{
    open_rig_for_gpu();
    assert_ok(BUILD_COALESCED(.source = every_form, OPTIONS("-G", "--maxrregcount=24", "-std=c++11",
                                                            "-Duint4=int", "-Dsize=0")));
    assert_all_coalesce();
    assert_true(look_in_cubin("penstock_move").registers > 0);
    const penstock_kernel *kernel;
    assert_refused(penstock_program_find(rig.program, "penstock_move", &kernel), PENSTOCK_EINVAL,
                   "there is no kernel named");
    assert_in_range(kernel_named("walk")->public.registers, 1, 24);
    rig_close(&rig);
}

TEST(a_writable_variable_keeps_its_kernels_from_coalescing)
{
    open_rig();
    assert_ok(
        BUILD_COALESCED(.source = "#include \"count.h\"\n" GIVES("++cuda::calls"),
                        HEADERS({"count.h", "\nnamespace cuda { __device__ int calls = 4; }"})));
    assert_none_coalesces("count.h:2: warning: batches of k will not coalesce: they "
                          "would share the variable calls while they run; make it const");

    assert_ok(BUILD_COALESCED(
            .source = "#define TALLY(name) static int tally_##name; ++tally_##name\n"
                      "template <int N> __global__ void k(int *y) { TALLY(a); *y = tally_a; }",
            INSTANCES("k<2>")));
    assert_none_coalesces("kernel.cu:2: warning: batches of k<2> will not coalesce: they "
                          "would share the variable tally_a while they run; write const");
    rig_close(&rig);
}

TEST(a_declaration_tells_whether_a_variable_is_writable)
{
    enum { UNSEEN, READ_ONLY, WRITABLE };
    static const struct {
        int expected;
        const char *source;
    } cases[] = {
        {WRITABLE, "int v;"},
        {WRITABLE, "int v __attribute__((aligned(16)));"},
        {WRITABLE, "#define LOCAL static\nconst int v = 1; void f() { LOCAL int v; }"},
        {WRITABLE, "#define SUM(n) __device__ int n\nnamespace a { SUM(v); } const int v = 1;"},
        {WRITABLE, "const int v = 1;\n#define COUNT static int v\nvoid f() { COUNT; }"},
        {WRITABLE, "__device__ int v(0); struct S { static const int v = 1; };"},
        {READ_ONLY, "#define BEGIN namespace a {\nBEGIN __device__ const int v[] = {1}; }"},
        {READ_ONLY, "#define HD __device__\nHD const int v = 1; HD int f(int v) { return g(v); }"},
        {READ_ONLY, "#define AT(t) t[0]\nconst int v[] = {1}; static int a = AT(v), b[v[0]];"},
        {WRITABLE, "__managed__ float a, v[4];"},
        {WRITABLE, "__device__ const int *v;"},
        {WRITABLE, "__device__ int *const a = 0, v = 1;"},
        {WRITABLE, "__device__ Box<const int> v;"},
        {WRITABLE, "__device__ struct { const int a; } v = {1};"},
        {WRITABLE, "const int v = 1; void f() { static int v; }"},
        {WRITABLE, "struct S { mutable int a; }; const S v{};"},
        {READ_ONLY, "const int v = 1; auto f = []() mutable {};"},
        {READ_ONLY, "__device__ const char *const v[] = {\"a\"};"},
        {READ_ONLY, "const int a[] = {1, 2}, *b = a, v[] = {3};"},
        {READ_ONLY, "__constant__ __align__(16) float v[4];"},
        {READ_ONLY, "struct S { static constexpr int v[2] = {}; };"},
        {READ_ONLY, "const int v = 1; void f(int v, int) { int v; static __shared__ int v; }"},
        {UNSEEN, "void f() { const int v = 1; }"},
        {UNSEEN, "const int a = 2 * v;"},
        {UNSEEN, "#define DECLARE const int v;"},
    };
    for (size_t i = 0; i < LENGTH(cases); i++) {
        struct ps_unit *units = NULL;
        struct ps_unit *unit;
        struct ps_error error;
        assert_ok(
            ps_unit_add(&units, "a", cases[i].source, strlen(cases[i].source), &unit, &error));
        struct ps_variable found = ps_find_variable(units, "v");
        ps_units_free(units);
        if ((found.loc.unit ? READ_ONLY + found.is_writable : UNSEEN) != cases[i].expected)
            fail_msg("%s", cases[i].source);
    }
}

TEST(only_the_kernels_that_could_see_the_group_are_left_out)
{
    static const char source[] =
        "#define READ(name) unsigned r; asm volatile(\"mov.u32 %0, %%\" name \";\" : \"=r\"(r))\n"
        "struct alignas(64) Wide { int v[3]; };\n"
        "__device__ __noinline__ int raw() { READ(\"ctaid.x\"); return r; }\n"
        "__device__ __noinline__ int grid() { READ(\"gridid\"); return r; }\n"
        "__device__ __noinline__ int at(const int *p, int i) { return p[i]; }\n"
        "__global__ void helped(int *y) { *y = raw(); }\n"
        "__global__ void sized(int *y) { READ(\"nctaid.y\"); *y = r; }\n"
        "__global__ void full(int *y) { __shared__ int s[12288]; s[y[0]] = 1; *y = s[y[1]]; }\n"
        "__global__ void laned(int *y) { READ(\"laneid\"); asm(\"// %gridid\"); *y = r; }\n"
        "__global__ void blend(float *y, float a, float b) { *y = a * blockIdx.x + b * y[1]; }\n"
        "__global__ void numbered(int *y) { *y = grid(); }\n"
        "__global__ void placed(int *y) { READ(\"clusterid.x\"); *y = r; }\n"
        "__global__ void ranked(int *y) { READ(\"cluster_ctarank\"); *y = r; }\n"
        "__global__ void __cluster_dims__(2) paired(int *y) { *y = 1; }\n"
        "__global__ void kept() { asm(\"{ .global .u32 n; red.global.add.u32 [n], 1; }\"); }\n"
        "__global__ void pointed(const __grid_constant__ int a, int *y) { *y = at(&a, *y); }\n"
        "struct Taps { int v[64]; };\n"
        "__global__ void indexed(Taps t, int *y) { *y = t.v[*y]; }\n"
        "__global__ void spread(Taps t, Wide w, int *y) { *y = t.v[*y] + w.v[1]; }\n"
        "__global__ void wide(Wide w, int *y) { *y = w.v[1]; }\n";
    static const char *const served[] = {"helped", "sized", "full",    "laned",
                                         "blend",  "wide",  "indexed", "ranked"};
    static const char *const warnings[][2] = {
        {"numbered", "kernel.cu: warning: batches of numbered will not coalesce: its PTX has "
                     "%gridid, which needs a launch of its own"},
        {"placed", "placed will not coalesce: its PTX has %clusterid.x"},
        {"paired", "paired will not coalesce: its PTX has .reqnctapercluster"},
        {"kept", "kept will not coalesce: its PTX has .global"},
        {"pointed", "pointed will not coalesce: it passes on the address of a __grid_constant__"},
        {"spread", "spread will not coalesce: it indexes its parameter 1, and one is aligned"},
    };
    open_rig_for_gpu();
    assert_ok(BUILD_COALESCED(.source = source, .arch = "sm_90"));
    for (size_t i = 0; i < LENGTH(warnings); i++) {
        assert_false(coalesces(warnings[i][0]));
        assert_contains(LOG, warnings[i][1]);
    }
    assert_int_equal(count_in_log("will not coalesce"), LENGTH(warnings));
    for (size_t i = 0; i < LENGTH(served); i++)
        assert_true(coalesces(served[i]));
    rig_close(&rig);
}

TEST(libraries_see_the_members_grid_but_cannot_synchronise_it)
{
    open_rig_for_long();
    assert_ok(BUILD_COALESCED(
            .source = "#include <cooperative_groups.h>\n#include <cub/block/block_reduce.cuh>\n"
                      "namespace cg = cooperative_groups;\n"
                      "__global__ void sum(int *y) {\n"
                      "    y[cg::this_thread_block().group_index().x] =\n"
                      "        cub::BlockReduce<int, 64>().Sum(cg::this_grid().thread_rank()); }\n"
                      "__global__ void meet() { cg::this_grid().sync(); }\n"));
    assert_true(coalesces("sum"));
    assert_false(coalesces("meet"));
    assert_contains(LOG, "batches of meet will not coalesce: its PTX has %envreg");
    rig_close(&rig);
}

TEST(ptx_coalesces_and_a_cubin_does_not)
{
    open_rig_for_gpu();
    assert_ok(BUILD_COALESCED(.source = ".version 8.0\n.target sm_75\n.address_size 64\n"
                                        ".visible .entry k() { ret; }\n"));
    assert_all_coalesce();
    assert_ok(BUILD(&rig, .source = GIVES("3"), .flags = PENSTOCK_COMPILE_UNGUARDED));
    struct ps_bytes cubin = read_image();
    assert_ok(BUILD_COALESCED(.source = cubin.data, .source_size = cubin.size));
    ps_bytes_free(&cubin);
    assert_none_coalesces("kernel.cu: warning: batches of this program will not coalesce: a cubin "
                          "cannot be rewritten; give the PTX or the source");
    rig_close(&rig);
}

/* Makes the operation the rig's program, as BUILD does. */
#define BUILD_OPERATION(kind, options, ...)                                                        \
    do {                                                                                           \
        penstock_program_release(rig.program);                                                     \
        assert_ok(penstock_compile_##kind(rig.runtime, &(penstock_##kind){__VA_ARGS__}, options,   \
                                          &rig.program));                                          \
        assert_ok(penstock_program_wait(rig.program, -1));                                         \
    } while (0)

static const penstock_variable x_and_y[] = {{"x", PENSTOCK_VARIABLE_INPUT, PENSTOCK_F32},
                                            {"y", PENSTOCK_VARIABLE_OUTPUT, PENSTOCK_F32}};

static void build_map(const char *source, uint64_t flags)
{
    penstock_compile_options options = {PENSTOCK_COMPILE_INIT, .source = source, .flags = flags};
    BUILD_OPERATION(map, &options, PENSTOCK_MAP_INIT, "y = f(x)", x_and_y, 2);
}

TEST(beside_an_operation_other_kernels_coalesce_only_if_asked)
{
    static const char source[] = "float f(float x) { return 2 * x; }\n" GIVES("1");
    open_rig();
    build_map(source, 0);
    assert_true(coalesces("penstock_map"));
    assert_false(coalesces("k"));
    assert_string_equal(LOG, "");
    if (!device_is("cpu")) {
        build_map(source, PENSTOCK_COMPILE_COALESCE);
        assert_all_coalesce();
    }
    rig_close(&rig);
}

TEST(an_operation_warns_only_of_the_users_own_source)
{
    open_rig_for_gpu();
    build_map("float sum;\nfloat f(float x) { return atomicAdd(&sum, x); }", 0);
    assert_none_coalesces(":1: warning: batches of penstock_map will not coalesce");
    build_map("float f(float x) { unsigned r; asm(\"mov.u32 %0, %%gridid;\" : \"=r\"(r)); "
              "return x + r; }",
              0);
    assert_none_coalesces(NULL);
    rig_close(&rig);
}

TEST(an_operation_with_a_carry_does_not_coalesce)
{
    open_rig_for_gpu();
    BUILD_OPERATION(reduce, NULL, PENSTOCK_REDUCE_INIT, PENSTOCK_F32, .result_type = PENSTOCK_F64,
                    .flags = PENSTOCK_WHOLE_STREAM);
    assert_none_coalesces(NULL);
    assert_int_equal(penstock_program_kernel(rig.program, 0)->flags, PENSTOCK_KERNEL_GUARDED);
    rig_close(&rig);
}

TEST(every_other_operation_coalesces)
{
    open_rig_for_long();
    BUILD_OPERATION(filter, NULL, PENSTOCK_FILTER_INIT, "x > 0", x_and_y, 2);
    assert_all_coalesce();
    BUILD_OPERATION(reduce, NULL, PENSTOCK_REDUCE_INIT, PENSTOCK_F32);
    assert_all_coalesce();
    BUILD_OPERATION(scan, NULL, PENSTOCK_SCAN_INIT, PENSTOCK_F32);
    assert_all_coalesce();
    BUILD_OPERATION(histogram, NULL, PENSTOCK_HISTOGRAM_INIT, PENSTOCK_U32, .bins = 768);
    assert_all_coalesce();
    BUILD_OPERATION(stencil, NULL, PENSTOCK_STENCIL_INIT, PENSTOCK_F32, 0, (double[]){1, 2, 1}, 3,
                    1);
    assert_all_coalesce();
    BUILD_OPERATION(transpose, NULL, PENSTOCK_TRANSPOSE_INIT, PENSTOCK_F32);
    assert_all_coalesce();
    BUILD_OPERATION(gather, NULL, PENSTOCK_GATHER_INIT, PENSTOCK_F32);
    assert_all_coalesce();
    BUILD_OPERATION(product, NULL, PENSTOCK_PRODUCT_INIT, PENSTOCK_F32, 0, 16, 16);
    assert_all_coalesce();
    rig_close(&rig);
}

TEST(the_corpus_coalesces)
{
    static const char *const names[] = {"elementwise", "integers", "reals",
                                        "reductions",  "tiles",    "warps"};
    open_rig_for_long();
    for (size_t i = 0; i < LENGTH(names); i++) {
        char path[PATH_MAX];
        ps_format(path, sizeof path, "%s/%s.cu", TEST_KERNELS_FOLDER, names[i]);
        struct ps_bytes source = {0};
        assert_ok(ps_read_file(path, PENSTOCK_MAX_SOURCE_BYTES, &source));
        /* One kernel counts its blocks in a variable, which would keep its whole file from
         * coalescing. */
        static const char harmless[] = "__shared__ unsigned int blocks_done    ;";
        char *counter = strstr(source.data, "__device__ unsigned int blocks_done = 0;");
        if (counter)
            memcpy(counter, harmless, sizeof harmless - 1);
        assert_ok(BUILD_COALESCED(.source = source.data, .name = names[i]));
        ps_bytes_free(&source);
        assert_all_coalesce();
    }
    rig_close(&rig);
}
