/* Tests whole programs: what is left out of them, and which templates are instantiated. */
#include "support/answers.h"

#include <string.h>

static struct rig rig;

static void open_without_caches(void)
{
    rig_open(&rig,
             (penstock_options){.flags = PENSTOCK_NO_DISK_CACHE | PENSTOCK_NO_MEMORY_CACHE |
                                         PENSTOCK_NO_STANDBY},
             NULL);
}

static void assert_kernel_count(size_t count)
{
    assert_non_null(penstock_program_kernel(rig.program, count - 1));
    assert_null(penstock_program_kernel(rig.program, count));
}

#define MAIN "int main() {}\n"

TEST(every_kind_of_declaration_that_no_kernel_reaches_is_left_out)
{
    open_without_caches();
    assert_ok(BUILD(
        &rig,
        HEADERS({"errors.h",
                 "template <class B> struct Failure : B {\n"
                 "    explicit Failure(const std::string &why); ~Failure() throw(); };\n"
                 "template <class B> Failure<B>::Failure(const std::string &why)\n"
                 "    : B{why}, count(1) {}\n"
                 "template <class B> Failure<B>::~Failure() throw() {}\n"
                 "void check(cublasStatus_t s) {}\n#define check(s) check((s))\n"},
                {"table.inc", "1, 2, 3"}),
        .source =
            "#include <cublas_v2.h>\n#include <host/framework.h>\n#include \"errors.h\"\n"
            "#if !defined(_WIN32) && !defined(__APPLE__)\n#error \"not this system\"\n#endif\n"
            "#ifndef _OPENMP\n#include <omp.h>\n#error needs OpenMP\n#endif\n"
            "#ifdef __linux__\nconst int SYSTEM = 100;\n#endif\n"
            "static size_t cublas_bytes = 64; FILE *log_file, *(*opener)(Path) = nullptr;\n"
            "typedef struct { std::string title; } options; using Rows = std::vector<Row>;\n"
            "enum Kind : Small { FIRST = HOST_FIRST }; namespace fs = host::files;\n"
            "const Entry entries[] = {\n#include \"table.inc\"\n};\n"
            "auto later = [](Task t) { return t; };\n"
            "struct Span { int at; __device__ int end() const { return at + 1; }\n"
            "    void print(std::ostream &out) const { out << at; }\n"
            "    static Span load(Path path); };\n"
            "Span Span::load(Path path) { return read(path); }\n"
            "__host__ __device__ int unused(Complex c) { return c.real(); }\n"
            "extern \"C\"__global__ void k(int *y) { *y = SYSTEM + Span{2}.end(); }\n"
            "#ifdef WIDE\nvoid run(Wide w) {\n#else\nvoid run(Narrow n) {\n#endif\n"
            "#pragma omp parallel for\n    for (;;) {}\n}\n"
            "#define WRAP(name) void name(Tensor t) { k<<<1, 1>>>(t.data()); }\n"
            "WRAP(first) WRAP(second)\nREGISTER(first)\n"
            "#define BOTH(name, n) __global__ void name##_kernel(int *y) { *y = n; } \\\n"
            "    void name(Tensor t) { name##_kernel<<<1, 1>>>(t.data()); }\n"
            "BOTH(five, 5)\n"
            "MODULE(NAME, m) { m.def(\"first\", &first); }\n"
            "int main() try { run(0); } catch (...) {}\n"
            "static_assert(__LINE__ == 43);\n"));
    assert_answer(&rig, "k", 103);
    assert_answer(&rig, "five_kernel", 5);
    assert_kernel_count(2);
    rig_close(&rig);
}

TEST(what_a_kernel_reaches_in_any_way_stays)
{
    open_without_caches();
    assert_ok(BUILD(
        &rig, DEFINES("ENTRY=KERNEL void"),
        HEADERS({"late.h", "#define KERNEL __global__\n"},
                {"body.inc", "atomicMax(y, 1 + from_body());"},
                {"open.h", "#define OPEN(name) __global__ void name(int *y) {\n"
                           "#define CLOSE }\nOPEN(opened) atomicOr(y, 9); CLOSE\n"}),
        .source =
            "#include \"late.h\"\n#include \"open.h\"\n#include <type_traits>\n"
            "struct V { int x; };\nV operator+(V a, V b) { return {a.x + b.x}; }\n"
            "template <class T> struct Width { static const int n = 0; };\n"
            "template <class T> struct Width<T *> { static const int n = 1; };\n"
            "template <class T> int code() { return 0; }\ntemplate <> int code<V>() { return 1; }\n"
            "int pick(long) { return 0; }\n#define renamed pick\nint renamed(int) { return 1; }\n"
            "namespace inner { const int LEVEL = 1; int level(); }\nconst int LEVEL = 0;\n"
            "int inner::level() { return LEVEL; }\n"
            "enum { NONE, ONE }; typedef int (*Step)(int), Pair[2];\n"
            "struct Range { int v[1]; int *begin() { return v; } int *end() { return v + 1; }\n"
            "    int (*step)(int); int last; operator int() const; };\n"
            "Range::operator int() const { return sizeof(Range) == 24; }\n"
            "#define GLUE(a, b) a##b\nconst int glued_1 = 1;\n"
            "int from_body() {\n#ifdef ON_HOST\nk<<<1, 1>>>(0);\n#endif\nreturn 6; }\n"
            "namespace far { int near(int) { return 1; } template <class T> const int tag = 0; }\n"
            "namespace by = far; using by::near; int near(long) { return 0; }\n"
            "template <> const int by::tag<int> = 1; using namespace far;\n"
            "#define PACKED _Pragma(\"pack(push, 1)\")\nPACKED struct Idle {};\n"
            "struct Tight { char a; int b; };\n#pragma pack(pop)\n"
            "__global__ void others(int *y) { *y = near(0) + 10 * tag<int> + 100 * sizeof(Tight); "
            "}\n"
            "__global__ void included(int *y) {\n#include \"body.inc\"\n}\n"
            "template <class T> __global__ void listed(T *y) { *y = 4; }\n"
            "template __global__ void listed(int *);\n"
            "ENTRY k(int *y) { Pair p = {ONE}; Range range = {{1}}; int sum = range;\n"
            "    for (int v : range) sum += v;\n"
            "    *y = sum + p[0] + (V{0} + V{1}).x + Width<V *>::n + code<V>() + pick(0) +\n"
            "        inner::level() + GLUE(glued_, 1); }\n" MAIN));
    assert_answer(&rig, "k", 9);
    assert_answer(&rig, "others", 511);
    assert_answer(&rig, "included", 7);
    assert_answer(&rig, "opened", 9);
    assert_answer(&rig, "listed", 4);
    rig_close(&rig);
}

TEST(host_code_that_shares_a_name_with_a_kernels_code_is_left_out)
{
    open_without_caches();
    assert_ok(BUILD(
        &rig, .source =
                  "using namespace host::names;\n"
                  "std::vector<int> data;\nnamespace app { cublasHandle_t handle; }\nstruct "
                  "timeval end;\n"
                  "struct result { std::string text; };\n"
                  "void elsewhere();\nvoid count() { elsewhere(); }\n"
                  "__host__ int sum(int n) { return host_sum(n); }\n"
                  "struct Buffer {\n    int *at;\n"
                  "    Buffer(int n) : at(nullptr) { cudaMalloc(&at, n); }\n"
                  "    Buffer(const std::string &path);\n    Buffer();\n"
                  "    ~Buffer() { cudaFree(at); }\n"
                  "    static std::mutex lock; static const Format format = RGB;\n"
                  "    __device__ int size() const { return sizeof *this; }\n};\n"
                  "Buffer::Buffer(const std::string &path) { load(path); }\n"
                  "Buffer::Buffer() { cudaMalloc(&at, 4); }\nBuffer y;\n"
                  "std::ostream &operator<<(std::ostream &out, const Buffer &b) { return out; }\n"
                  "__global__ void by_value(Buffer b) { *b.at = b.size(); }\n"
                  "extern \"C\" __global__ void k(int *y) {\n"
                  "    int data = 1, handle = 2, result = 3, count = 4, sum = 5;\n"
                  "    *y = data + handle + result + count + sum + sizeof(Buffer); }\n"
                  "void k(int n) { k<<<1, n>>>(nullptr); }\n"));
    assert_answer(&rig, "k", 23);
    assert_kernel_count(2);
    rig_close(&rig);
}

TEST(a_declaration_stays_if_only_its_neighbour_on_the_line_fails)
{
    open_without_caches();
    assert_ok(BUILD(
        &rig, .source =
                  "#include <type_traits>\nint pick(long) { return 0; }\n"
                  "int pick(const int &) { return 1; } int pick(std::string s) { return 0; }\n"
                  "namespace a { int near(int) { return 10; } } int near(long) { return 0; }\n"
                  "using std::cout; using a::near;\n"
                  "struct Yes : std::false_type { static constexpr bool value = true; };\n"
                  "__global__ void k(int *y) { int cout = std::negation<Yes>() ? 0 : 100;\n"
                  "    *y = pick(0) + near(0) + cout; }\n" MAIN));
    assert_answer(&rig, "k", 111);
    rig_close(&rig);
}

TEST(a_kernel_never_gets_another_declaration_in_place_of_one_that_fails)
{
    static const char *const sources[] = {
        "int pick(long) { return 1; }\nint pick(int) { return culprit; }\n" GIVES("pick(0)") MAIN,
        "int pick(long) { return 1; }\nint pick(culprit) { return 2; }\n" GIVES("pick(0)") MAIN,
        "template <class T> struct Of { enum { n = 1 }; };\n"
        "template <> struct Of<int> { enum { n = culprit }; };\n" GIVES("Of<int>::n") MAIN,
        "template <class T> const int n = 1;\n"
        "template <> const int n<int> = culprit;\n" GIVES("n<int>") MAIN,
        "template <class T> struct Of { enum { n = 1 }; };\n"
        "#define OF(T) template <> struct Of<T> { enum { n = culprit }; };\nOF(int)\n" GIVES(
            "Of<int>::n") MAIN,
        "template <class T> struct Of { static int n() { return 1; } };\n"
        "template <> int Of<int>::n() { return culprit; }\n" GIVES("Of<int>::n()") MAIN,
        "const int n = 1; namespace a {\nconst int n = culprit;\n" GIVES("n") "}\n" MAIN,
        "struct S { int a;\nculprit *b; };\n" GIVES("sizeof(S)") MAIN,
        "const int TILE = 64;\nstatic_assert(TILE < 64, \"culprit\");\n" GIVES("TILE") MAIN,
        "#if TILE < 64\n#error culprit\n#endif\n" GIVES("1") MAIN,
        "int pick(long) { return 1; }\n"
        "__host__ __device__ int pick(int, host::culprit *log = 0) { return 2; }\n" GIVES("pick(0)")
            MAIN,
        "struct S { int *p; __host__ __device__ ~S() { ++*p; culprit(cudaFree(p)); } };\n" GIVES(
            "*S{y}.p") MAIN,
        "const int A = culprit;\nconst int B = A;\nconst int C = B;\n" GIVES("C") MAIN,
        /* With no sign of a host, nothing is left out. */
        "int unused() { return culprit; }\n" GIVES("1"),
    };
    open_without_caches();
    for (size_t i = 0; i < LENGTH(sources); i++) {
        assert_int_equal(BUILD(&rig, .source = sources[i]), PENSTOCK_ECOMPILE);
        assert_contains(penstock_program_log(rig.program), "culprit");
    }
    rig_close(&rig);
}

TEST(an_overload_goes_whole_only_if_no_kernel_could_call_it)
{
    open_without_caches();
    assert_ok(BUILD(
        &rig,
        .source =
            "#include <opencv2/core.hpp>\nusing namespace std; typedef vector<int> Rows;\n"
            "int pick(long) { return 1; }\nint pick(cv::Mat m);\nint pick(const Rows &rows);\n"
            "template <class T> void pick(T, T) { host(T()); }\ntemplate void pick(int, int);\n"
            "int pick(ostream &out, int n = 0);\nvoid count(Mat &m);\n"
            "struct S { int n; S(int n) : n(n) {}\nS(const cv::Mat &m); };\n"
            "ostream &operator<<(ostream &, S);\n"
            "__global__ void k(int *y) { int count = 2; *y = count < 3 ? pick(0) + S(count).n : 0; "
            "}\n" MAIN));
    assert_answer(&rig, "k", 3);
    rig_close(&rig);
}

TEST(an_overload_with_a_misspelt_type_is_an_error)
{
    static const char *const sources[] = {
        "int pick(long) { return 1; }\nint pick(flaot *x) { return 2; }\n" GIVES("pick(0)") MAIN,
        "int pick(long) { return 1; }\nint pick(const flaot &vector);\n" GIVES("pick(0)") MAIN,
        "int pick(long) { return 1; }\nint pick(const std::sise_t &);\n" GIVES("pick(0)") MAIN,
        "struct S { int n; S(long) : n(1) {}\nS(const flaot &); };\n" GIVES("S{0}.n") MAIN,
    };
    open_without_caches();
    /* The rule is the same on both devices, and each compile takes g++ far longer. */
    for (size_t i = 0; i < (device_is("cpu") ? 1 : LENGTH(sources)); i++)
        assert_refused(BUILD(&rig, .source = sources[i]), PENSTOCK_ECOMPILE,
                       "the function in line 2 of kernel.cu has an unknown type");
    rig_close(&rig);
}

TEST(a_typo_in_a_kernel_is_not_put_down_to_host_code)
{
    open_without_caches();
    assert_refused(
        BUILD(&rig, .source = "#include <vector>\n" GIVES("culprit") "int main() { int culprit; }"),
        PENSTOCK_ECOMPILE, "culprit");
    assert_null(strstr(penstock_last_error(), "host"));
    rig_close(&rig);
}

TEST(a_write_by_the_host_is_found_in_whatever_is_left_out)
{
    open_without_caches();
    assert_ok(BUILD(
        &rig,
        .source =
            "__constant__ int by_method = 1, by_constructor = 1, by_initialiser = 1, spare = 1;\n"
            "__managed__ int by_parameter = 1, by_macro = 1, after_local = 1, by_device = 1;\n"
            "#define SET_TWICE(x) SET(2, x)\n#define SET(value, x) do { (x) = (value); } while "
            "(0)\n"
            "#define OUTER INNER\n#define INNER by_macro++\n"
            "struct Filter {\n    void other(int by_method) {}\n"
            "    void upload() { cudaMemcpyToSymbol(by_method, this, 4); }\n"
            "    Filter() { cudaMemcpyToSymbol(by_constructor, this, 4); }\n};\n"
            "static int status = cudaMemcpyToSymbol(by_initialiser, table, 4);\n"
            "__device__ void unused() { by_device = 2; }\n" GIVES(
                "sizeof(Filter) + by_method + by_constructor + by_initialiser + spare + "
                "by_parameter + by_macro + after_local + by_device") "int main() { "
                                                                     "SET_TWICE(by_parameter); "
                                                                     "OUTER; { int after_local; } "
                                                                     "after_local = 2;\n"
                                                                     "    int n; SET(spare, "
                                                                     "n);\n#if "
                                                                     "0\ncudaMemcpyToSymbol(spare, "
                                                                     "0, 4);\n#endif\n}\n"));
    const char *log = penstock_program_log(rig.program);
    static const char *const written[] = {"variable by_method",      "variable by_constructor",
                                          "variable by_initialiser", "variable by_parameter",
                                          "variable by_macro",       "variable after_local"};
    for (size_t i = 0; i < LENGTH(written); i++)
        assert_contains(log, written[i]);
    assert_null(strstr(log, "variable spare"));
    assert_null(strstr(log, "variable by_device"));
    rig_close(&rig);
}

TEST(a_write_by_the_host_is_found_through_references_and_in_functions_that_stay)
{
    open_without_caches();
    assert_ok(BUILD(
        &rig, .source =
                  "struct P { int a; void set(int v) { a = v; } }; __managed__ P by_method = {1};\n"
                  "__managed__ int by_loop[1] = {1}, by_alias = 1, by_swap = 1, by_kept = 1, "
                  "by_both = 1;\n"
                  "__managed__ int spare[1] = {1};\n"
                  "void init() { by_kept = 2; }\n__host__ __device__ void both() { by_both = 2; }\n"
                  "__global__ void k(int *init) { *init = by_method.a + by_loop[0] + by_alias + "
                  "by_swap +\n"
                  "    by_kept + by_both + spare[0]; }\n"
                  "int main() { init(); both(); by_method.set(2); for (auto &v : by_loop) v = 2;\n"
                  "    int &r = by_alias; std::swap(by_swap, r); for (const int &v : spare) r += "
                  "v; }\n"));
    const char *log = penstock_program_log(rig.program);
    static const char *const written[] = {"variable by_method", "variable by_loop",
                                          "variable by_alias",  "variable by_swap",
                                          "variable by_kept",   "variable by_both"};
    for (size_t i = 0; i < LENGTH(written); i++)
        assert_contains(log, written[i]);
    assert_null(strstr(log, "variable spare"));
    rig_close(&rig);
}

TEST(a_write_by_the_host_is_found_behind_an_if_that_is_false_here)
{
    open_without_caches();
    assert_ok(BUILD(
        &rig,
        .source =
            "__constant__ int uploaded = 1, spare = 1; __managed__ int assigned = 1, counted, "
            "own;\n"
            "void set() { assigned = 2; }\nint count() { return ++own; }\n"
            "__host__ __device__ int next() {\n#ifdef __CUDA_ARCH__\n    return ++counted;\n#else\n"
            "    return counted = 5;\n#endif\n}\n" GIVES(
                "uploaded + spare + assigned + next() + count()") "#ifndef __CUDACC_RTC__\nint "
                                                                  "main() { "
                                                                  "cudaMemcpyToSymbol(uploaded, h, "
                                                                  "4); set(); next();\n"
                                                                  "#if 0\n    "
                                                                  "cudaMemcpyToSymbol(spare, h, "
                                                                  "4);\n#endif\n}\n#endif\n"));
    const char *log = penstock_program_log(rig.program);
    assert_null(strstr(log, "left out"));
    assert_contains(log, "variable uploaded");
    assert_contains(log, "variable assigned");
    assert_contains(log, "variable counted");
    assert_null(strstr(log, "variable spare"));
    assert_null(strstr(log, "variable own"));
    rig_close(&rig);
}

TEST(an_if_for_the_hosts_pass_is_a_sign_of_a_host)
{
    if (device_is("cpu"))
        skip_because("NVRTC tests the same code in less time");
    open_without_caches();
    assert_ok(BUILD(
        &rig, .source =
                  "__managed__ int gain = 1, spare = 1; void unused() { spare = 2; }\n"
                  "#if !defined(__CUDA_ARCH__)\nvoid set(int to) { gain = to; }\n#endif\n" GIVES(
                      "gain + spare")));
    assert_contains(penstock_program_log(rig.program), "variable gain");
    assert_null(strstr(penstock_program_log(rig.program), "variable spare"));
    rig_close(&rig);
}

TEST(source_that_compiles_as_it_is_stays_untouched)
{
    open_without_caches();
    assert_ok(BUILD(&rig, .source = "template <class T> __global__ void other(T *y) {}\n"
                                    "__global__ void elsewhere(volatile int *flag);\n"
                                    "int unused() { __shared__ int s; return s = 1; }\n" GIVES(
                                        "3") "#ifndef __CUDACC_RTC__\n"
                                             "int main() { other<int><<<1, 1>>>(0); }\n#endif\n"));
    assert_answer(&rig, "k", 3);
    assert_kernel_count(1);
    assert_null(strstr(penstock_program_log(rig.program), "left out"));
    rig_close(&rig);
}

TEST(templates_that_host_code_launches_are_instantiated)
{
    open_without_caches();
    assert_ok(BUILD(
        &rig, INSTANCES("named<2>"),
        .source =
            "namespace dsp { template <class T, int N = 1> __global__ void size(int *y) { *y = N * "
            "sizeof(T); } }\n"
            "template <class T, class U> __global__ void given(int *y, const T *x, U u) {}\n"
            "template <int N> __global__ void named(int *y) { *y = N; }\n"
            "template <class T> __global__ void unknown(T *y) {}\n"
            "template <class T> __global__ void broken(T *y) { *y = T::none; }\n"
            "using namespace dsp; const int GLOBAL = 3; short *on_device;\n"
            "#define RUN(T, n) size<T##2, (n) + extra><<<1, 1>>>(y);\n"
            "template <int N, class T> void launch(T *x) {\n"
            "    constexpr int two = 2, twice = two * N, spare = (two * twice);\n"
            "    size<T, twice><<<1, 1>>>(0); }\n"
            "template <class T> struct Plan { void run(); };\n"
            "template <class T> void Plan<T>::run() { size<T, 7><<<1, 1>>>(0); }\n"
            "int main() { int *y; double *a, *b; typedef char byte; const int extra = 1;\n"
            "    { const int GLOBAL = 4; }\n"
            "    size<byte, GLOBAL><<<1, 1>>>(y); size<long><<<1, 1>>>(y);\n"
            "    RUN(int, 4) launch<5>(b); Plan<short>().run();\n"
            "    const float scale = atof(\"1\");\n"
            "    given<<<dim3(1, 1), 1>>>(y, b + 1, scale); given<<<1, 1>>>(y, on_device, 1u);\n"
            "    named<1><<<1, 1>>>(y); broken<int><<<1, 1>>>(y);\n"
            "    unknown<<<1, 1>>>(tensor.data()); }\n"));
    assert_answer(&rig, "size<char, 3>", 3);
    assert_answer(&rig, "size<long, 1>", 8);
    assert_answer(&rig, "size<int2, 5>", 40);
    assert_answer(&rig, "size<double, 10>", 80);
    assert_answer(&rig, "size<short, 7>", 14);
    assert_answer(&rig, "named", 2);
    const penstock_kernel *kernel;
    assert_ok(penstock_program_find(rig.program, "given<double, float>", &kernel));
    assert_ok(penstock_program_find(rig.program, "given<short, unsigned int>", &kernel));
    assert_kernel_count(8);
    assert_contains(penstock_program_log(rig.program), "name an instance, as in unknown<...>");
    assert_contains(penstock_program_log(rig.program), "name an instance, as in broken<...>");

    assert_refused(BUILD(&rig, .source =
                                   "template <class T> __global__ void only(T y) { culprit(y); }\n"
                                   "int main() { only<int><<<1, 1>>>(1); }"),
                   PENSTOCK_ECOMPILE, "culprit");
    assert_refused(BUILD(&rig, .source = "template <class T> __global__ void only(T y) {}\n"
                                         "int main() { only<<<1, 1>>>(from_host()); }"),
                   PENSTOCK_ECOMPILE, "name an instance, as in only<...>");
    assert_refused(BUILD(&rig, .source = "template <class T> struct Box {};\n"
                                         "template <class T> __global__ void only(Box<T> y) {}\n"
                                         "int main() { only<<<1, 1>>>(make_box()); }"),
                   PENSTOCK_ECOMPILE, "name an instance, as in only<...>");
    rig_close(&rig);
}

TEST(a_launch_gives_its_own_instance_or_none)
{
    open_without_caches();
    assert_ok(BUILD(
        &rig, .source =
                  "template <int N> __global__ void sum(int *y) { int unused; *y = N; }\n"
                  "template <class T> __global__ void broken(T *y) { *y = T::none; }\n"
                  "template <int N> __global__ void typed(int *y) { *y = N; }\n"
                  "template <int N> __global__ void stale(int *y) {}\n"
                  "template <int N> __global__ void either(int *y) {}\n"
                  "template <int M> void twice() { sum<M * 2><<<1, 1>>>(0); }\n#define TILE 16\n"
                  "int main() { twice<1 + 2>(); stale<TILE><<<1, 1>>>(0);\n"
                  "    constexpr float s = 3; const static int n = s / 2 * 4;\n"
                  "    for (const int n : {1}) {}\n"
                  "    broken<int><<<1, 1>>>(0); typed<n><<<1, 1>>>(0);\n"
                  "#ifndef WIDE\n    const int w = 1;\n#else\n    const int w = 2;\n#endif\n"
                  "    either<w><<<1, 1>>>(0); }\n#undef TILE\n#define TILE 32\n"));
    assert_answer(&rig, "sum", 6);
    assert_answer(&rig, "typed", 6);
    assert_kernel_count(2);
    assert_contains(penstock_program_log(rig.program), "name an instance, as in stale<...>");
    assert_contains(penstock_program_log(rig.program), "name an instance, as in either<...>");
    rig_close(&rig);
}

TEST(a_launch_never_takes_a_global_for_a_name_that_hides_it)
{
    open_without_caches();
    assert_ok(BUILD(
        &rig,
        .source =
            "template <int N> __global__ void hidden(int *y) { *y = N; }\n"
            "template <int N> __global__ void right(int *y) { *y = N; }\n"
            "template <class T> __global__ void typed(T *y) {}\n"
            "const int A = 1, B = 2, C = 3, D = 4, E = 5, F = 6, G = 7, H = 8, I = 9, J = 10, K = "
            "11;\n"
            "struct Local {}; float *data;\n#define TILE (F + 0)\n#define SETUP const int J = 0;\n"
            "struct Base { static const int A = 0; enum { B }; double *data; };\n"
            "struct Plan : Base { void run(); static const int I = 20;\n"
            "    void early() { hidden<C><<<1, 1>>>(0); right<I><<<1, 1>>>(0); }\n"
            "    template <int D> void each() { hidden<D><<<1, 1>>>(0); }\n"
            "    static constexpr int C = 0; };\n"
            "void Plan::run() { hidden<A><<<1, 1>>>(0); hidden<B><<<1, 1>>>(0); typed<<<1, "
            "1>>>(data); }\n"
            "namespace a { const int E = 0, K = 0; void far();\n"
            "    namespace b { void run() { hidden<E><<<1, 1>>>(0); } } }\n"
            "void a::far() { hidden<K><<<1, 1>>>(0); }\n"
            "template <int N> void add() { right<N + G><<<1, 1>>>(0); }\n"
            "void set_up() { SETUP hidden<J><<<1, 1>>>(0); }\n"
            "int main() { enum { FIRST, H }; hidden<H><<<1, 1>>>(0);\n"
            "    using a::K; hidden<K><<<1, 1>>>(0); const int F = 0, G = 100; hidden<TILE><<<1, "
            "1>>>(0);\n"
            "    struct Local {}; typed<Local><<<1, 1>>>(0); add<G>(); right<A><<<1, 1>>>(0); "
            "}\n"));
    assert_answer(&rig, "right<20>", 20);
    assert_answer(&rig, "right<107>", 107);
    assert_answer(&rig, "right<1>", 1);
    assert_kernel_count(3);
    assert_contains(penstock_program_log(rig.program),
                    "may hide another: name an instance, as in hidden<...>");
    rig_close(&rig);
}

TEST(a_launch_never_takes_a_global_for_a_name_that_a_macro_declares)
{
    open_without_caches();
    assert_ok(BUILD(
        &rig,
        .source =
            "template <int N> __global__ void hidden(int *y) { *y = N; }\n"
            "template <int N> __global__ void right(int *y) { *y = N; }\n"
            "const int A = 1, B = 2, C = 3, D = 4;\n"
            "#define FORWARD(...) CONSTANT(__VA_ARGS__)\n"
            "#define CONSTANT(value, name) const int name = value;\n"
            "struct Plan { CONSTANT(0, C) void run() { hidden<C><<<1, 1>>>(0); } };\n"
            "int main() { CONSTANT(D, A) FORWARD(0, B)\n"
            "    hidden<A><<<1, 1>>>(0); hidden<B><<<1, 1>>>(0); right<D><<<1, 1>>>(0); }\n"));
    assert_answer(&rig, "right<4>", 4);
    assert_kernel_count(1);
    assert_contains(penstock_program_log(rig.program), "as in hidden<...>");
    rig_close(&rig);
}

TEST(template_arguments_are_deduced_as_the_compiler_would)
{
    if (device_is("cpu"))
        skip_because("NVRTC tests the same code in less time");
    open_without_caches();
    assert_ok(BUILD(
        &rig, .source =
                  "template <class T> __global__ void plain(T *x) {}\n"
                  "template <class T> __global__ void constant(T const *__restrict__ x) {}\n"
                  "template <class T> __global__ void rows(T **x) {}\n"
                  "template <class... T> __global__ void pack(T... x) {}\n"
                  "template <class T> struct Box {};\n"
                  "template <class T = int> __global__ void boxed(Box<T> x) {}\n"
                  "template <class T> void run(const T x) { plain<<<1, 1>>>(x); }\n"
                  "int main() { const float *in; const char **table; short *out; long grid[2][3];\n"
                  "    if (!in) in = 0;\n"
                  "    plain<<<1, 1>>>(in); constant<<<1, 1>>>(in); rows<<<1, 1>>>(table);\n"
                  "    const auto *view = out; plain<<<1, 1>>>(view); plain<<<1, 1>>>(grid);\n"
                  "    typedef int *P; const P p = 0; plain<<<1, 1>>>(p); run<double *>(0);\n"
                  "    pack<<<1, 1>>>(1, 2.0); boxed<<<1, 1>>>(Box<char>()); }\n"));
    static const char *const instances[] = {
        "plain<float const>", "constant<float>", "rows<char const>", "plain<short const>",
        "plain<int>",         "plain<double>",   "pack<int, double>"};
    const penstock_kernel *kernel;
    for (size_t i = 0; i < LENGTH(instances); i++)
        assert_ok(penstock_program_find(rig.program, instances[i], &kernel));
    assert_kernel_count(LENGTH(instances));
    rig_close(&rig);
}

TEST(what_cannot_work_is_named)
{
    static const char *const cases[][2] = {
        {"texture<float, 1> table;\n" GIVES("tex1Dfetch(table, 0)") MAIN, "texture references"},
        {"__global__ void child() {}\n__global__ void k() { child<<<1, 1>>>(); }",
         "dynamic parallelism"},
        {GIVES("cudaDeviceSynchronize()"), "dynamic parallelism"},
        {"extern __device__ int elsewhere(int);\n" GIVES("elsewhere(*y)"), "separate compilation"},
    };
    open_without_caches();
    for (size_t i = 0; i < LENGTH(cases); i++)
        assert_refused(BUILD(&rig, .source = cases[i][0]), PENSTOCK_ECOMPILE, cases[i][1]);
    rig_close(&rig);
}
