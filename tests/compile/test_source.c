/* Tests source as people write it. Each program is also run if there is a device. */
#include "support/answers.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static struct rig rig;

static void open_without_caches(void)
{
    rig_open(&rig,
             (penstock_options){.flags = PENSTOCK_NO_DISK_CACHE | PENSTOCK_NO_MEMORY_CACHE |
                                         PENSTOCK_NO_STANDBY},
             NULL);
}

TEST(templates_are_instantiated_by_name_and_found_by_any_matching_name)
{
    open_without_caches();
    static const char source[] =
        "typedef float real; enum { FOUR = 4 };\n"
        "namespace dsp { template <class T, int N> __global__ void scale(int *y) {\n"
        "    extern __shared__ char none[]; if (!y) none[0] = 1; *y = N * sizeof(T); }\n"
        "template __global__ void scale<char, 3>(int *); }\n"
        "namespace a::b { extern \"C\" __global__ void plain(int *y) { *y = 7; } }\n"
        "extern \"C\" { __global__ void div(int *y) { *y = 8; } }\n"
        "__device__ int gamma = 9; static __global__ void index(int *y) { *y = gamma; }\n";
    assert_ok(BUILD(&rig, .source = source,
                    INSTANCES("dsp::scale<real,FOUR>", "dsp::scale<double, 5>",
                              "dsp::scale<char,3>", "dsp::scale< double,5 >")));
    assert_null(penstock_program_kernel(rig.program, 6));
    assert_answer(&rig, "dsp::scale<real, FOUR>", 16);
    assert_answer(&rig, "scale<double,5>", 40);
    assert_answer(&rig, "scale<char, 3>", 3);
    assert_answer(&rig, "a::b::plain", 7);
    assert_answer(&rig, "plain", 7);
    assert_answer(&rig, "div", 8);
    assert_answer(&rig, "index", 9);
    const penstock_kernel *kernel;
    assert_refused(
        penstock_program_find(rig.program, "scale", &kernel), PENSTOCK_EINVAL,
        "could be several kernels; the program has a::b::plain, div, dsp::scale<char, 3>");
    assert_refused(penstock_program_find(rig.program, "lain", &kernel), PENSTOCK_EINVAL,
                   "no kernel named lain");
    assert_refused(penstock_program_find(rig.program, "scale<int, 1>", &kernel), PENSTOCK_EINVAL,
                   "instance is named when compiling");

    static const char only_template[] =
        "template <class T = int> __global__ void only(T *y) { *y = 1; }";
    assert_refused(BUILD(&rig, .source = only_template), PENSTOCK_ECOMPILE, "as in only<...>");
    assert_refused(BUILD(&rig, .source = only_template, INSTANCES("only<missing>")),
                   PENSTOCK_ECOMPILE, "check that each instance names a kernel template");
    rig_close(&rig);
}

TEST(fmad_false_rounds_a_product_before_it_is_added)
{
#ifdef __x86_64__
    if (device_is("cpu") && !__builtin_cpu_supports("fma"))
        skip_because("this processor cannot fuse");
#endif
    open_without_caches();
    /* The attribute lets the compiler fuse, as it may anywhere on ARM. That would leave 2^-24. */
    static const char source[] = "#if defined PENSTOCK_CPU && defined __x86_64__\n"
                                 "__attribute__((target(\"fma\")))\n"
                                 "#endif\n"
                                 "__device__ float rest(float a, float c) { return a * a - c; }\n"
                                 "__global__ void k(int *y) {\n"
                                 "    volatile float a = 1 + 1 / 4096.f, c = 1 + 1 / 2048.f;\n"
                                 "    *y = rest(a, c) == 0 ? 1 : 2;\n"
                                 "}\n";
    assert_ok(BUILD(&rig, .source = source, OPTIONS("--fmad=false")));
    assert_answer(&rig, "k", 1);
    assert_null(strstr(penstock_program_log(rig.program), "ignores"));
    rig_close(&rig);
}

TEST(defines_and_options_reach_the_source_and_not_the_prelude)
{
    open_without_caches();
    assert_ok(BUILD(
        &rig,
        .source =
            "#ifdef GONE\n#error\n#endif\n"
            "template <class X> concept Any = true;\n"
            "__global__ void k(T *y) { assert(!y); *y = value + TWICE(N) + ON + sizeof TEXT; }",
        DEFINES("T=int", "value=100", "TWICE(x)=(2 * (x))", "ON", "GONE", "TEXT=\"$(a) `b`\""),
        OPTIONS("-DN=10", "-U", "GONE", "--std=c++20", "-D", "NDEBUG", "--use_fast_math",
                "-lineinfo")));
    assert_answer(&rig, "k", 130);
    if (device_is("cpu"))
        assert_contains(penstock_program_log(rig.program), "ignores --use_fast_math");
    else
        assert_refused(BUILD(&rig, .source = GIVES("1"), OPTIONS("--fast")), PENSTOCK_EINVAL,
                       "unrecognized option --fast");

    static const char *const bad_defines[] = {"1A", "A B", "A=1\n#error", "A=\\", "=1"};
    for (size_t i = 0; i < LENGTH(bad_defines); i++)
        assert_refused(BUILD(&rig, .source = GIVES("1"), DEFINES(bad_defines[i])), PENSTOCK_EINVAL,
                       "is not NAME or NAME=VALUE");
    assert_refused(BUILD(&rig, .source = GIVES("1"), OPTIONS("-arch=sm_80")), PENSTOCK_EINVAL,
                   "set the compile's arch");
    assert_refused(BUILD(&rig, .source = GIVES("1"), OPTIONS("--pre-include=x.h")), PENSTOCK_EINVAL,
                   "not supported");
    assert_refused(BUILD(&rig, .source = GIVES("1"), OPTIONS("x.cu")), PENSTOCK_EINVAL, "no dash");
    assert_refused(BUILD(&rig, .source = GIVES("1"), DEFINES("A", NULL)), PENSTOCK_EINVAL,
                   "defines[1]: it is NULL");
    assert_refused(BUILD(&rig, .source = GIVES("1"), .defines = bad_defines, .define_count = 1025),
                   PENSTOCK_E2BIG, "at most 1024 defines");
    assert_refused(BUILD(&rig, .source = GIVES("1"), .arch = "90"), PENSTOCK_EINVAL, "sm_90");
    rig_close(&rig);
}

TEST(headers_come_from_memory_and_from_directories)
{
    open_without_caches();
    char dirs[2][PATH_MAX];
    (void)snprintf(dirs[0], PATH_MAX, "%s/it's \"one\"", scratch_folder());
    (void)snprintf(dirs[1], PATH_MAX, "-I%s/two", scratch_folder());
    scratch_file("it's \"one\"/sub/a.h",
                 "\xEF\xBB\xBF#pragma once\r\n#include \"util.h\"\r\n"
                 "#include \"../sub/a.h\"\r\nconst\xC2\xA0int A = SUB;\r\n");
    scratch_file("it's \"one\"/sub/util.h", "#define SUB 1");
    scratch_file("it's \"one\"/util.h", "#define TOP 20");
    scratch_file("two/util.h", "#error hidden by the first folder");
    scratch_file("two/b.h", "const int B = 300;");
    scratch_file("two/dsp/c.h", "#error hidden by the one in memory");
    assert_ok(BUILD(&rig,
                    .source = "#include \"sub/a.h\"\n#include <util.h>\n#include \"sub\\a.h\"\n"
                              "#if __has_include(<b.h>) && !__has_include(\"none.h\")\n"
                              "  # include <b.h> // comment\n#endif\n"
                              "#if 0\n#include \"none.h\"\nit's prose\n#endif\n"
                              "#include <dsp/c.h>\n" GIVES("A + TOP + B + C"),
                    FOLDERS(dirs[0]), OPTIONS(dirs[1]),
                    HEADERS({"dsp/c.h", "#include \"../dsp/./d.h\""},
                            {"dsp/d.h", "const int C = 4000;junk", 19})));
    assert_answer(&rig, "k", 4321);

    assert_ok(BUILD(&rig, .source = "#include CHOSEN\n" GIVES("B"), DEFINES("CHOSEN=\"b.h\""),
                    OPTIONS(dirs[1])));
    assert_answer(&rig, "k", 300);
    rig_close(&rig);
}

TEST(trouble_with_a_header_names_it_and_its_line)
{
    open_without_caches();
    assert_refused(BUILD(&rig, .source = "#include \"dsp/a b.h\"\n" GIVES("1"),
                         HEADERS({"dsp/a b.h", "\n\nnonsense here;"})),
                   PENSTOCK_ECOMPILE, device_is("cpu") ? "dsp/a b.h:3:" : "dsp/a b.h(3)");
    /* build.ninja is in the working directory, which is searched only if given with -I. */
    assert_refused(BUILD(&rig, .source = "#include \"build.ninja\"\n"), PENSTOCK_ECOMPILE,
                   "give its folder with -I");
    assert_refused(BUILD(&rig, .source = "#include <build.ninja>\n"), PENSTOCK_ECOMPILE,
                   "give its folder with -I");
    assert_refused(BUILD(&rig, .source = GIVES("1"), HEADERS({"a.h", ""}, {"a.h", ""})),
                   PENSTOCK_EINVAL, "two headers are named a.h");
    char pipe[PATH_MAX];
    (void)snprintf(pipe, sizeof pipe, "%s/pipe.h", scratch_folder());
    assert_int_equal(mkfifo(pipe, 0600), 0);
    assert_refused(BUILD(&rig, .source = "#include <pipe.h>", FOLDERS(scratch_folder())),
                   PENSTOCK_ECOMPILE, "pipe.h is not a regular file");
    assert_int_equal(truncate(scratch_file("huge.h", ""), PENSTOCK_MAX_SOURCE_BYTES + 1), 0);
    assert_refused(BUILD(&rig, .source = "#include <huge.h>", FOLDERS(scratch_folder())),
                   PENSTOCK_E2BIG, "huge.h is longer than");
    rig_close(&rig);
}

#define C_HEADERS                                                                                  \
    "#include <assert.h>\n#include <float.h>\n#include <limits.h>\n#include <math.h>\n"            \
    "#include <stdbool.h>\n#include <stddef.h>\n#include <stdint.h>\n#include <stdio.h>\n"         \
    "#include <stdlib.h>\n#include <string.h>\n#include <time.h>\n#include <algorithm>\n"          \
    "#include <cfloat>\n#include <cmath>\n#include <cstdint>\n#include <cstdio>\n"
#define C_USES                                                                                     \
    "struct S { char a; int64_t b; }; __constant__ float table[] = {INFINITY, -HUGE_VALF, NAN};\n" \
    "__device__ int use_c(int zero) {\n"                                                           \
    "    return (table[zero] > FLT_MAX) + (table[zero + 1] < -DBL_MAX) + isnan(table[zero + 2]) +" \
    "        (offsetof(S, b) == 8) + (UINT64_C(1) << 40 > UINT32_MAX) + (INT_MIN + INT_MAX == -1)" \
    "        + (std::uint8_t(257) == 1) + (std::abs(-1.5f) == 1.5f) + (abs(-1.5f) == 1.5f) +"      \
    "        (std::max(std::sqrt(4.0), M_PI) == 4 * atan(1.0)) + (1 + FLT_EPSILON / 2 == 1.0f); "  \
    "}\n"

TEST(the_usual_c_headers_are_there)
{
    open_without_caches();
    assert_ok(BUILD(&rig, .source = "#include <cuda_runtime.h>\n#include <cuda.h>\n"
                                    "#include \"device_launch_parameters.h\"\n"
                                    "#include <math_constants.h>\n" C_HEADERS C_USES GIVES(
                                        "use_c(blockIdx.x) + (CUDART_INF_F > CUDART_PI_F)")));
    assert_answer(&rig, "k", 12);
    assert_string_equal(penstock_program_log(rig.program), "");

    /* This source is written as it would be for bare NVRTC. */
    assert_ok(BUILD(&rig, .source =
                              "typedef long long int64_t; typedef unsigned long uint64_t;\n"
                              "typedef char int8_t; using uint = unsigned int;\n"
                              "int unmarked(int x) { return [](auto v) { return v; }(x); }\n" GIVES(
                                  "unmarked(sizeof(uint64_t) + sizeof(uint16_t))")));
    assert_answer(&rig, "k", 10);
    rig_close(&rig);
}

#define TOOLKIT_HEADERS                                                                            \
    "#include <cuda/std/cmath>\n#include <cuda/std/cstdint>\n#include <cuda/std/climits>\n"        \
    "#include <cuda/std/cfloat>\n#include <cuda_fp16.h>\n#include <limits>\n#include "             \
    "<type_traits>\n"
#define TOOLKIT_USES                                                                               \
    "static_assert(std::is_same<cuda::std::int64_t, int64_t>::value);\n"                           \
    "static_assert(std::numeric_limits<uint16_t>::max() == UINT16_MAX);\n" C_USES GIVES(           \
        "use_c(blockIdx.x) + __half2int_rn(__float2half(100.f) + "                                 \
        "__float2half(cuda::std::sqrt(4.f)))")

TEST(the_toolkits_headers_work_beside_them_in_either_order)
{
    if (device_is("cpu"))
        skip_because("the cpu device has none of them");
    open_without_caches();
    assert_ok(BUILD(&rig, .source = C_HEADERS TOOLKIT_HEADERS TOOLKIT_USES));
    assert_answer(&rig, "k", 113);
    assert_ok(BUILD(&rig, .source = TOOLKIT_HEADERS C_HEADERS TOOLKIT_USES));
    assert_answer(&rig, "k", 113);
    assert_string_equal(penstock_program_log(rig.program), "");

    assert_ok(BUILD(
        &rig, .source =
                  "#include <stdint.h>\n#include <cub/cub.cuh>\n#include <cuda/atomic>\n"
                  "#include <cooperative_groups.h>\n#include <cooperative_groups/reduce.h>\n"
                  "namespace cg = cooperative_groups;\n"
                  "__global__ void blocks(int *y) {\n"
                  "    typedef cub::BlockScan<int, 64> Scan; typedef cub::WarpReduce<int> Sum;\n"
                  "    __shared__ Scan::TempStorage a; __shared__ Sum::TempStorage b[2];\n"
                  "    int before; Scan(a).ExclusiveSum(1, before);\n"
                  "    int sum = Sum(b[threadIdx.x / 32]).Sum(before);\n"
                  "    if (threadIdx.x == 32) *y = sum; }\n"
                  "__global__ void groups(int *y) {\n"
                  "    auto tile = cg::tiled_partition<16>(cg::this_thread_block());\n"
                  "    int sum = cg::reduce(tile, (int)threadIdx.x, cg::plus<int>());\n"
                  "    if (tile.thread_rank() == 0) cuda::atomic_ref<int>(*y) += sum; }\n"));
    assert_answer(&rig, "blocks", 1520);
    assert_answer(&rig, "groups", 2016);
    rig_close(&rig);
}

static const char whole_program[] =
    "#include <iostream>\n#include <vector>\n#include <sys/time.h>\n#include <helper_cuda.h>\n"
    "#include <cstdio>\n#include \"common.h\"\nusing namespace std;\n"
    "#define KERNEL extern \"C\" __global__\n#define HD __host__ __device__\n"
    "#define MAKE(name, n) __global__ void name(int *y) { *y = n; }\n"
    "#define SQUARE(x) square(x)\n"
    "static void reference(vector<int> &y);\n"
    "constexpr int square(int x) { return x * x; }\n"
    "HD int twice(int x) { return 2 * x; }\n"
    "KERNEL void add(int *y) { const char *brace = \"}\"; *y = twice(SQUARE(3)) + (*brace == '}'); "
    "}\n"
    "MAKE(made, 5)\n"
    "void add(vector<int> &y) { int *d; CHECK(cudaMalloc(&d, 4)); add<<<1, 1>>>(d); }\n"
    "template <class T = int> auto show(T v) -> void { cout << v << R\"x(\n{)x\" << endl; }\n"
    "__host__ static void reference(vector<int> &y) { y.push_back(1'000); }\n"
    "int main(int argc, char **argv)\n{\n#ifdef VERBOSE\n    show(1);\n#endif\n"
    "    vector<int> y; add(y); reference(y);\n}\n";
static const penstock_header common = {
    "common.h", "#define CHECK(call) check(call)\n"
                "inline void check(cudaError_t e) { if (e) { std::cerr << e; exit(1); } }\n"};

TEST(a_whole_program_gives_its_kernels_or_says_what_to_remove)
{
    open_without_caches();
    assert_ok(BUILD(&rig, .source = whole_program, HEADERS(common)));
    assert_contains(penstock_program_log(rig.program),
                    "host code is left out: add, show, reference, main, check\n");
    assert_answer(&rig, "add", 19);
    assert_answer(&rig, "made", 5);

    assert_refused(BUILD(&rig, .source = "#include <regex>\nstd::regex words;\n" GIVES(
                                   "words.flags()") "int main() {}\n"),
                   PENSTOCK_ECOMPILE, "if that is host code, as in line 4 of kernel.cu, remove it");
    rig_close(&rig);
}

TEST(host_only_code_is_stripped_and_what_a_kernel_calls_stays)
{
    open_without_caches();
    assert_ok(BUILD(
        &rig, DEFINES("OP=named_outside"),
        .source =
            "#include <cublas_v2.h>\n#include <thrust/sort.h>\n#include <chrono>\n#include "
            "<mine.h>\n"
            "using namespace std::chrono; using std::cout; std::vector<int> all;\n"
            "struct Timer { cudaEvent_t start; Timer(); };\nTimer::Timer() { "
            "cudaEventCreate(&start); }\n"
            "struct P { int x; };\nstd::ostream &operator<<(std::ostream &o, P p) { return o; }\n"
            "int sum(const std::vector<int> &v) { thrust::sort(v); }\n"
            "__device__ int cudaClamp(int x) { return x; }\n"
            "__device__ int pick(long) { return 1; }\nint pick(int x) { return cudaClamp(2); }\n"
            "int named_outside(int x) { return 10 * x; }\n"
            "__global__ void k(int *y) { register int sum = OP(pick(0)); *y = P{sum}.x; }\n"
            "template <class T> void launch(T *y) { k << <1, 32 >> >(y); }\n"
            "template void launch<int>(int *y);\n"));
    assert_contains(penstock_program_log(rig.program),
                    "folders: <cublas_v2.h> <thrust/sort.h> <chrono> <mine.h>\n");
    assert_contains(penstock_program_log(rig.program), "left out: all, Timer, sum, launch\n");
    assert_answer(&rig, "k", 20);

    assert_refused(BUILD(&rig, .source = GIVES("__shfl_down(1, 1)") "int main() {}"),
                   PENSTOCK_ECOMPILE, "use the one that ends in _sync");
    rig_close(&rig);
}

TEST(a_sources_own_types_and_constants_keep_their_meaning)
{
    open_without_caches();
    assert_ok(BUILD(
        &rig,
        .source =
            "extern \"C\" { typedef unsigned long long uint64_t; }\n"
            "__device__ const float M_PI = 3, FOUR = 4; const float FLT_MAX = 50;\n"
            "#define KERNEL extern \"C\" __global__\n"
            "template <class T> struct Nothing { typedef void type; };\n"
            "template <class T> __global__ typename Nothing<T>::type other(T *y) { *y = 6; }\n"
            "template __global__ void other<int>(int *);\n"
            "namespace n { KERNEL void k(int *y) {\n"
            "    __shared__ alignas(16) int s[64]; int2 at = {threadIdx.x, 0}; s[at.x] = 0;\n"
            "#if __CUDA_ARCH__ >= 300\n    s[at.x] = 100;\n#endif\n"
            "    using namespace std; float none = NAN;\n"
            "    *y = M_PI + FLT_MAX + s[at.x] + (max(none, 1000.f) == 1000) * 1000; } }\n"
            "#include <algorithm>\n"));
    assert_answer(&rig, "k", 1153);
    assert_answer(&rig, "other", 6);
    assert_refused(
        BUILD(&rig, .source = "typedef unsigned long long uint;\n" GIVES("sizeof(uint)")),
        PENSTOCK_ECOMPILE, device_is("cpu") ? "kernel.cu:1:" : "kernel.cu(1)");
    rig_close(&rig);
}

TEST(a_limit_that_is_only_used_stays_defined)
{
    open_without_caches();
    assert_ok(BUILD(
        &rig, .source = "bool is_top(float d) { return FLT_MAX == d; }\n"
                        "bool is_low(int i) { return i < 0 and INT_MIN == i; }\n"
                        "const float ONE = 1, M_E = 10; enum { UINT8_MAX = 100 };\n"
                        "int first(int LONG_MAX) { return LONG_MAX; }\n" GIVES(
                            "is_top(FLT_MAX) + is_low(INT_MIN) + M_E + UINT8_MAX + first(1000)")));
    assert_answer(&rig, "k", 1112);
    rig_close(&rig);
}

TEST(a_sources_own_typedef_keeps_its_type)
{
    open_without_caches();
    assert_ok(BUILD(
        &rig, DEFINES("WIDE=ulong"), INSTANCES("scaled<ulong>"),
        HEADERS(
            {"types.h", "typedef unsigned long long ulong;\ntypedef unsigned long long ulong;"}),
        .source =
            "#include \"types.h\"\n#include <cstdint>\n#include <type_traits>\n"
            "typedef long long int64_t; typedef unsigned long uint64_t; typedef char int8_t;\n"
            "#ifndef OFF\nusing ssize_t = int64_t;\n#else\ntypedef long ssize_t;\n#endif\n"
            "#ifdef OFF\ntypedef long long ptrdiff_t;\n#endif\n"
            "#define SAME(a, b) static_assert(std::is_same<a, b>::value);\n"
            "SAME(ulong, unsigned long long) SAME(WIDE, unsigned long long)\n"
            "SAME(int64_t, long long) SAME(uint64_t, unsigned long) SAME(int8_t, char)\n"
            "SAME(ssize_t, long long) SAME(ptrdiff_t, long)\n"
            "static_assert(__LINE__ == 17 && sizeof(std::uint64_t) == 8);\n"
            "namespace n { typedef short ulong; SAME(ulong, short) }\n"
            "int pick(unsigned long) { return 1; } int pick(unsigned long long) { return 2; }\n"
            "#define NAMED(T) __global__ void of_##T(int *y) { *y = sizeof(T); }\nNAMED(ulong)\n"
            "template <class T> __global__ void scaled(int *y) { *y = pick(T()); }\n"
            "__global__ void k(int *y) { __shared__ ulong sum; sum = 0; __syncthreads();\n"
            "    atomicAdd(&sum, ulong(1)); __syncthreads(); *y = sum + pick(sum); }\n"));
    assert_answer(&rig, "k", 66);
    assert_answer(&rig, "scaled<ulong>", 2);
    assert_answer(&rig, "of_ulong", 8);
    rig_close(&rig);
}

TEST(a_define_that_the_source_would_replace_is_refused)
{
    open_without_caches();
    assert_refused(BUILD(&rig, .source = "\n#define TAPS 5\n" GIVES("TAPS"), DEFINES("TAPS=31")),
                   PENSTOCK_ECOMPILE,
                   "kernel.cu:2: error: this line would replace the value that was given for TAPS");
    assert_ok(BUILD(&rig, DEFINES("A=1000", "B=1", "B=200", "C=1", "D=4"),
                    .source =
                        "#ifndef A\n#define A 1\n#endif\n#define B 200\n#undef C\n#define C 30\n"
                        "#if !defined(D)\n#define D 1\n#endif\n" GIVES("A + B + C + D")));
    assert_answer(&rig, "k", 1234);
    static const char with_switch[] = "#define FAST\n#ifdef FAST\n" GIVES("1") "#endif\n";
    assert_ok(BUILD(&rig, .source = with_switch, DEFINES("FAST")));
    assert_refused(BUILD(&rig, .source = with_switch, DEFINES("FAST=0")), PENSTOCK_ECOMPILE,
                   "would replace");
    rig_close(&rig);
}

TEST(linkage_and_alignment_keep_their_meaning)
{
    open_without_caches();
    assert_ok(BUILD(&rig, .source = "extern \"C\" __device__ int twice(int);\n"
                                    "extern \"C\" {\n__device__ int printf(const char *, ...);\n"
                                    "__device__ int twice(int x) { return 2 * x; }\n"
                                    "__global__ void k(int *y) { __shared__ char odd;\n"
                                    "    __shared__ alignas(double2) char s[64]; odd = s[0] = 1;\n"
                                    "    if (*y < 0) printf(\"%p\", &odd);\n"
                                    "    *y = twice(4) + size_t(s) % 16; } }\n"));
    assert_answer(&rig, "k", 8);
    rig_close(&rig);
}

TEST(what_only_looks_like_host_code_or_does_not_count_is_left_alone)
{
    open_without_caches();
    assert_ok(BUILD(
        &rig, .source =
                  "#ifndef INFINITY\nconst float INFINITY = 5;\n#endif\n"
                  "constexpr int cudaStreamCount = 20; enum cublasOperation_t { OP = 300 };\n"
                  "template <class T> struct Of { static constexpr int n = 1; };\n"
                  "template <> struct Of<float> { static constexpr int n = 4;\n"
                  "#ifndef __CUDACC_RTC__\n    static cudaError_t init();\n#endif\n};\n"
                  "__constant__ int gain = 5000;\n#if 0\nint main() { cudaMemcpyToSymbol(gain, 0, "
                  "4); }\n#endif\n"
                  "#define OTHER __global__ void other() {}\nOTHER\n__device__ int get() { return "
                  "int(gain); }\n"
                  "int pick(long) { return 1; }\nint pick(int) {\n#ifdef HOST\n    std::cout << "
                  "1;\n#endif\n    return 0; }\n"
                  "__global__ void k(int *y) { int sum = get() + pick(0); __syncthreads();\n"
                  "    *y = sum + Of<float>::n + cudaStreamCount + OP + (INFINITY < 6); }\n"));
    assert_answer(&rig, "k", 5324);
    assert_null(strstr(penstock_program_log(rig.program), "host code is not run"));
    rig_close(&rig);
}

TEST(a_linked_header_includes_what_lies_beside_the_link)
{
    char link[PATH_MAX];
    (void)snprintf(link, sizeof link, "%s/b/add.h", scratch_folder());
    scratch_file("a/amount.h", "+ 1");
    scratch_file("b/amount.h", "+ 10");
    assert_int_equal(symlink(scratch_file("a/add.h", "#include \"amount.h\""), link), 0);
    open_without_caches();
    assert_ok(BUILD(&rig, .source = GIVES("\n#include <a/add.h>\n#include <b/add.h>\n"),
                    FOLDERS(scratch_folder())));
    assert_answer(&rig, "k", 11);
    rig_close(&rig);
}

TEST(a_compiler_that_wants_too_much_memory_is_stopped)
{
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
    skip_because("the limit comes on top of the terabytes that a sanitizer maps");
#endif
    open_without_caches();
    /* Without a memory limit, the compiler would run out of time first. */
    int status = BUILD(&rig,
                       .source = "#define A(x) x x x x x x x x x x\n#define B(x) A(A(A(x)))\n"
                                 "__global__ void k(volatile int *y) { B(B(*y = *y / y[1];)) }",
                       .memory_mib = 100, .timeout_ms = 20000);
    assert_true(status == PENSTOCK_E2BIG || status == PENSTOCK_ESYSTEM);
    assert_contains(penstock_last_error(), "memory_mib");
    rig_close(&rig);
}
