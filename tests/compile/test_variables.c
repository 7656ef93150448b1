/* Tests variables that outlast a launch: which kernels keep values in them, and which variables are
 * never filled. */
#include "support/answers.h"

#include "client/runtime.h"
#include "jit/compat/host_code.h"
#include "jit/variables/host_writes.h"

#include <stdlib.h>
#include <unistd.h>

#define PTX_START ".version 8.0\n.target sm_75\n.address_size 64\n"

static struct rig rig;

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
        skip_because("it takes only source");
    open_rig();
}

static void open_rig_for_clang(void)
{
    if (!device_is("cpu") || access("/usr/bin/clang++", X_OK) != 0)
        skip_because("it takes the cpu device and clang++");
    set_variable("PENSTOCK_CXX", "/usr/bin/clang++");
    open_rig();
}

/* The kernels whose names start with "keeps" must have the flag, and no others. */
static void assert_flags_follow_names(size_t kernel_count)
{
    for (size_t i = 0; i < kernel_count; i++) {
        const penstock_kernel *kernel = penstock_program_kernel(rig.program, i);
        assert_non_null(kernel);
        bool keeps = kernel->flags & PENSTOCK_KERNEL_KEEPS_VARIABLES;
        if (keeps != (strncmp(kernel->name, "keeps", strlen("keeps")) == 0))
            fail_msg("%s %s variables", kernel->name, keeps ? "keeps" : "does not keep");
    }
    assert_null(penstock_program_kernel(rig.program, kernel_count));
}

/* Replaces the rig's program with a program built from its cubin. */
static int build_from_own_cubin(void)
{
    size_t size = rig.program->image.place.size;
    char *cubin = malloc(size);
    assert_int_equal(
        pread(rig.runtime->memory.store.fd, cubin, size, (off_t)rig.program->image.place.offset),
        size);
    int status = BUILD(&rig, .source = cubin, .source_size = size);
    free(cubin);
    return status;
}

static const char every_use[] =
    "struct Tally { int n[4]; __device__ void add(int i) { n[i]++; } };\n"
    "__device__ int counter, set_once = 3, pointee, far, left[9], right[9], count_1;\n"
    "__device__ int *pointer = &pointee; __device__ Tally tally, copied;\n"
    "namespace a { static __device__ volatile int flag; }\n"
    "__device__ float table[4] = {1, 2, 3, 4}, tap_1[2] = {5, 6}, zero = 0;\n"
    "__device__ const float fixed[2] = {1, 2}; __constant__ float gains[2] = {3, 4};\n"
    "__device__ float dot(const float *a, const int *b, int n) {\n"
    "    float sum = 0; for (int i = 0; i < n; i++) sum += a[i] * b[i]; return sum; }\n"
    "__device__ float filter(const float *taps, int i) { float sum = 0;\n"
    "    _Pragma(\"unroll\") for (int j = 0; j < 16; j++) sum += powf(sum, taps[(i + j) % 4]);\n"
    "    return sum; }\n"
    "__device__ float twice(int i) { return filter(table, i) + filter(table, i + 1); }\n"
    "__device__ __noinline__ void poke(int *p) { *p += 1; }\n"
    "__device__ __noinline__ float peek(const float *p, int i) { return p[i]; }\n"
    "__device__ int deep(int n) { return n < 2 ? ++far : deep(n - 1) * deep(n - 2); }\n"
    "#define KERNEL(name, ...) __global__ void name(int *y, int i) { __VA_ARGS__; }\n"
    "KERNEL(keeps_by_atomic, *y = atomicAdd(&counter, 1))\n"
    "KERNEL(keeps_by_writing, set_once = i)\n"
    "KERNEL(keeps_by_reading, *y = set_once)\n"
    "KERNEL(keeps_by_pointer, *pointer += 1)\n"
    "KERNEL(keeps_by_method, tally.add(i); *y = tally.n[0])\n"
    "KERNEL(keeps_by_copy, Tally old = copied; copied = *(Tally *)y; *y = old.n[i])\n"
    "KERNEL(keeps_by_choice, int *p = i ? left : right; for (; *y; ++y) *p++ += *y)\n"
    "KERNEL(keeps_by_call, poke(&count_1); *y = count_1)\n"
    "KERNEL(keeps_by_recursion, *y = deep(i))\n"
    "KERNEL(keeps_in_volatile, *y = a::flag; a::flag = i)\n"
    "template <int N> KERNEL(keeps_in_static, static int calls; *y = calls += N)\n"
    "KERNEL(reads_tables, *y = table[i] + __ldg(&tap_1[i]) + fmaxf(zero, i) + dot(table, y, i))\n"
    "KERNEL(reads_in_helpers, *y = twice(i))\n"
    "KERNEL(reads_by_copy, float own[4]; memcpy(own, table, i); *y = own[*y])\n"
    "KERNEL(keeps_by_memcpy, memcpy(left, y, i))\n"
    "KERNEL(reads_constants, *y = peek(fixed, i) + peek(gains, i) + sinf(i))\n"
    "KERNEL(shares, __shared__ int s[64]; s[threadIdx.x] = i; __syncthreads(); *y = s[i])\n"
    "KERNEL(prints, printf(\"%s %d\", \"a = b\", i); assert(i))\n"
    "KERNEL(uses_nothing, *y = i)\n";

TEST(a_kernel_keeps_the_variables_that_any_kernel_may_write)
{
    open_rig();
    assert_ok(BUILD(&rig, .source = every_use, INSTANCES("keeps_in_static<2>")));
    assert_flags_follow_names(19);
    rig_close(&rig);
}

TEST(clang_finds_the_same_variables)
{
    open_rig_for_clang();
    assert_ok(BUILD(&rig, .source = every_use, INSTANCES("keeps_in_static<2>")));
    assert_flags_follow_names(19);
    rig_close(&rig);
}

TEST(managed_variables_and_those_of_inline_ptx_are_kept)
{
    open_rig_for_gpu();
    assert_ok(BUILD(&rig, .source =
                              "__managed__ int total, limit = 7;\n"
                              "__global__ void keeps_managed(int *y) { *y = ++total; }\n"
                              "__global__ void keeps_its_own() {\n"
                              "    asm(\"{ .global .u32 n; red.global.add.u32 [n], 1; }\"); }\n"
                              "__global__ void reads(int *y) { *y = limit; }\n"));
    assert_flags_follow_names(3);
    rig_close(&rig);
}

TEST(ptx_tells_which_variables_are_written)
{
    open_rig_for_gpu();
    assert_ok(
        BUILD(&rig, .source = PTX_START
                    ".global .u32 table[2] = {1, 2}, second, third = 1, fourth = 1;\n"
                    ".func (.reg .u64 at) find() { mov.u64 at, third; ret; }\n"
                    ".entry keeps_second() { .reg .pred p; setp.eq.u32 p, 1, 1;\n"
                    "    again: @p red.global.add.u32 [second], 1; }\n"
                    ".entry keeps_third() { .reg .u64 a; call (a), find; st.global.u32 [a], 2; }\n"
                    ".entry keeps_fourth() { .reg .u64 a, b; .reg .u32 low, high;\n"
                    "    mov.u64 a, fourth; mov.b64 {low, high}, a; mov.b64 b, {low, high};\n"
                    "    st.global.u32 [b], 2; }\n"
                    ".entry reads(.param .u64 y) { .reg .u64 a; .reg .u32 v;\n"
                    "    ld.param.u64 a, [y]; ld.global.u32 v, [table+4]; st.u32 [a], v; }\n"));
    assert_flags_follow_names(4);
    rig_close(&rig);
}

static bool keeps_variables(const char *name)
{
    const penstock_kernel *kernel;
    assert_ok(penstock_program_find(rig.program, name, &kernel));
    return kernel->flags & PENSTOCK_KERNEL_KEEPS_VARIABLES;
}

TEST(a_cubin_keeps_every_variable_that_could_be_written)
{
    open_rig_for_gpu();
    assert_ok(BUILD(&rig, .source = "__device__ int calls;\n" GIVES("++calls")));
    assert_ok(build_from_own_cubin());
    assert_true(keeps_variables("k"));

    assert_ok(BUILD(&rig, .source = "__constant__ int gain = 2;\n" GIVES(
                              "gain * sinf(*y) + printf(\"%d\", *y)")));
    assert_ok(build_from_own_cubin());
    assert_false(keeps_variables("k"));
    rig_close(&rig);
}

TEST(a_virtual_table_is_no_variable)
{
    open_rig();
    assert_ok(BUILD(
        &rig, .source = "struct B{ virtual int f() { return 1; } };\n"
                        "struct D:B{ int f() override { return 2; } };\n"
                        "__global__ void k(int *y) {\n"
                        "    B b; D d; B *volatile p = gridDim.x > 1 ? &b : &d; *y = p->f(); }\n"));
    assert_false(keeps_variables("k"));
    assert_answer(&rig, "k", 2);
    rig_close(&rig);
}

TEST(a_table_that_is_only_read_does_not_keep_a_program_from_coalescing)
{
    open_rig();
    assert_ok(BUILD(&rig, .source = "__device__ int table[] = {4, 5};\n" GIVES("table[gridDim.x]"),
                    .flags = PENSTOCK_COMPILE_COALESCE));
    assert_int_equal(penstock_program_kernel(rig.program, 0)->flags,
                     PENSTOCK_KERNEL_COALESCES | PENSTOCK_KERNEL_GUARDED);
    assert_answer(&rig, "k", 5);
    rig_close(&rig);
}

TEST(each_program_has_its_own_variables)
{
    static const char source[] = "__device__ int calls;\n"
                                 "__global__ void k(int *y) { if (!threadIdx.x) *y = ++calls; }";
    open_rig();
    assert_ok(BUILD(&rig, .source = source));
    assert_answer(&rig, "k", 1);
    penstock_program *first = rig.program;
    rig.program = NULL;
    assert_ok(BUILD(&rig, .source = source));
    assert_int_equal(penstock_program_about(rig.program)->origin, PENSTOCK_FROM_MEMORY);
    assert_true(keeps_variables("k"));
    assert_answer(&rig, "k", 1);
    penstock_program_release(first);
    rig_close(&rig);
}

/* The compile notes it, and a pipeline with no slot for the variable is refused. */
static void assert_unfilled(const char *source, const char *words)
{
    if (BUILD(&rig, .source = source) != 0)
        fail_msg("%s\ngave: %s", source, penstock_last_error());
    const penstock_kernel *kernel = penstock_program_kernel(rig.program, 0);
    const char *log = penstock_program_log(rig.program);
    bool is_flagged = false;
    for (size_t i = 0; i < kernel->global_count; i++)
        is_flagged |= kernel->globals[i]->flags & PENSTOCK_GLOBAL_UNFILLED;
    if (!is_flagged || !strstr(log, words))
        fail_msg("%s\ngave: %s", source, log);
    if (!device_is("nvrtc"))
        assert_refused(
            rig_plan(&rig, (penstock_pipeline_options){SLOTS({"y", PENSTOCK_SLOT_OUTPUT})}),
            PENSTOCK_EINVAL, "which k uses: name it as the variable of a slot");
}

static void assert_variables_without_values_need_slots(void)
{
    static const char *const sources[] = {
        "__constant__ float gain;\n" GIVES("*y * gain"),
        "__device__ float gain;\n" GIVES("fmaxf(*y, gain)"),
        "float other = 1, gain;\n" GIVES("other + gain"),
        "struct P { int a, b; }; namespace n { __constant__ P gain[2][2]; }\n" GIVES(
            "n::gain[1][*y].b"),
        "#define DECLARE(name) __device__ int name[8]\nDECLARE(gain);\n" GIVES("__ldg(gain + *y)"),
        "__constant__ int gain[8];\n"
        "__device__ __noinline__ int at(const int *p, int i) { return p[i]; }\n" GIVES(
            "at(gain, *y) + at(y, 1)"),
        "#define NAME(end) ga##end\n__constant__ int NAME(in);\n" GIVES("NAME(in)"),
        "#define TWO(a, b) __constant__ int a = 0, b\nTWO(other, gain);\n" GIVES("gain"),
        "#define BOTH __constant__ int gain\nBOTH; int other = 1;\n" GIVES("gain"),
        "#if 0\n__constant__ int gain = 1;\n#else\n__constant__ int gain;\n#endif\n" GIVES("gain"),
    };
    for (size_t i = 0; i < LENGTH(sources); i++)
        assert_unfilled(sources[i], "note: nothing fills the variable gain, so a slot has to");
    assert_refused(BUILD(&rig, .source = "__device__ int (*gain)[2];\n" GIVES("(*gain)[1] = 2")),
                   PENSTOCK_ECOMPILE,
                   "kernel.cu:1: error: nothing fills the variable gain, and no slot can");
    assert_unfilled(
        "#ifndef A\n__constant__ int gain;\n#else\n__constant__ int gain = 0;\n#endif\n" GIVES(
            "gain"),
        "kernel.cu:2: note");
    assert_unfilled("static __device__ int gain;\n" GIVES("gain"), "fills the variable gain");
    assert_unfilled("static __constant__ int gain;\n" GIVES("gain"), "fills the variable gain");
}

TEST(a_variable_that_nothing_fills_needs_a_slot)
{
    open_rig();
    assert_variables_without_values_need_slots();
    assert_unfilled("__device__ int gain; void never_called() { gain = 2; }\n" GIVES("gain"),
                    "fills the variable gain");
    rig_close(&rig);
}

TEST(clang_finds_the_variables_that_nothing_fills)
{
    open_rig_for_clang();
    assert_variables_without_values_need_slots();
    rig_close(&rig);
}

static void assert_every_form_is_listed(void)
{
    static const struct {
        const char *name;
        const char *elements;
        uint64_t size;
    } forms[] = {{"plain", "short*", 2}, {"local", "float*", 4},       {"n::grid", "double*", 48},
                 {"hidden", "Pair*", 8}, {"each<char>", "char*", 1},   {"managed", "int*", 4},
                 {"flag", "int*", 4},    {"shaky", "int volatile*", 4}};
    assert_ok(BUILD(
        &rig,
        .source =
            "short plain = 1; static __constant__ float local = 2; __managed__ int managed = 3;\n"
            "namespace n { static __device__ double grid[2][3] = {{4}}; } static __device__ int "
            "flag;\n"
            "struct Pair { int a, b; }; namespace { __constant__ Pair hidden = {5, 6}; }\n"
            "template <class T> __constant__ T each = 7; __device__ volatile int shaky = 8;\n"
            "__constant__ const int fixed[2] = {9}; __device__ short *pointer = &plain;\n"
            "__global__ void raise_flag() { flag = 5; }\n" GIVES(
                "plain + local + managed + **n::grid + flag + hidden.b + each<char> + shaky + "
                "fixed[gridDim.x] + *pointer")));
    const penstock_kernel *kernel = penstock_program_kernel(rig.program, 0);
    assert_int_equal(kernel->global_count, LENGTH(forms));
    for (size_t i = 0; i < LENGTH(forms); i++) {
        size_t at = 0;
        while (at + 1 < LENGTH(forms) && strcmp(kernel->globals[at]->name, forms[i].name) != 0)
            at++;
        assert_string_equal(kernel->globals[at]->name, forms[i].name);
        assert_string_equal(kernel->globals[at]->elements->spelling, forms[i].elements);
        assert_int_equal(kernel->globals[at]->size, forms[i].size);
    }
    rig_close(&rig);
}

TEST(every_form_of_variable_is_listed_with_its_type)
{
    open_rig();
    assert_every_form_is_listed();
}

TEST(clang_lists_the_same_variables)
{
    open_rig_for_clang();
    assert_every_form_is_listed();
}

TEST(a_variable_that_has_its_value_is_accepted)
{
    open_rig();
    assert_ok(BUILD(
        &rig, .source =
                  "extern __device__ int zero; __device__ int zero = 0;\n"
                  "__constant__ int none[4] = {}, unused, braced{0};\n"
                  "struct Twice { __device__ int operator()(int x) { return 2 * x; } };\n"
                  "__device__ Twice twice; __device__ int calls, filled;\n"
                  "__global__ void fill() { filled = 1; }\n"
                  "__global__ void k(int *y) { static int own;\n"
                  "    if (threadIdx.x == 0)\n"
                  "        *y = twice(++calls) + zero + none[*y] + braced + own + filled; }\n"));
    assert_answer(&rig, "k", 2);
    assert_answer(&rig, "k", 4);

    assert_ok(BUILD(
        &rig, .source = "struct Pair { int v[2] = {}; }; __device__ constexpr Pair none;\n" GIVES(
                  "none.v[*y]")));
    assert_answer(&rig, "k", 0);
    rig_close(&rig);
}

TEST(an_initialiser_of_zeros_counts_however_it_is_written)
{
    open_rig();
    assert_ok(BUILD(
        &rig, .source =
                  "__device__ int (*hook)(int, int) = nullptr; __device__ int in_brackets(0);\n"
                  "#define SETTING(type, name, value) __constant__ type name = value\n"
                  "#define TABLE(name) __constant__ int name[2]\n"
                  "#define OFFSET __constant__ int offset = 0;\n"
                  "SETTING(int, bias, 0); TABLE(taps) = {}; OFFSET\n" GIVES(
                      "hook ? hook(1, 2) : 7 + in_brackets + bias + taps[blockIdx.x] + offset")));
    assert_answer(&rig, "k", 7);
    rig_close(&rig);
}

TEST(host_code_only_reads_a_const_table)
{
    open_rig();
    assert_ok(BUILD(
        &rig, .source = "const int taps[] = {3, 4};\n" GIVES(
                  "taps[blockIdx.x]") "int main() { return std::accumulate(taps, taps + 2, 0); }"));
    assert_answer(&rig, "k", 3);
    rig_close(&rig);
}

TEST(a_variable_that_host_code_would_fill_needs_a_slot)
{
    static const char words[] =
        "kernel.cu:3: note: host code is not run, so this line does not fill the variable gain";
    open_rig();
    assert_unfilled("__constant__ float gain = 1;\n" GIVES(
                        "gain") "int main() { float g = 2; UPLOAD(gain, g); }\n"
                                "#define UPLOAD(to, from) cudaMemcpyToSymbol(to, &from, 4)\n",
                    words);
    assert_unfilled("int gain = 1;\n" GIVES("gain") "int main() { gain = 0; }", words);
    assert_unfilled("int gain;\n" GIVES("atomicMin(&gain, *y)") "int main() { gain = 99; }", words);
    if (!device_is("cpu"))
        assert_unfilled("__managed__ float gain;\n" GIVES("gain") "int main() { gain = 2; }",
                        words);

    assert_ok(BUILD(
        &rig, .source = "int calls, gain = 5; __constant__ int spare;\n"
                        "__global__ void k(int *y) { if (!threadIdx.x) *y = calls += gain; }\n"
                        "int main() { calls = 0; cudaMemcpyToSymbol(spare, &gain, 4);\n"
                        "    k<<<1, gain>>>(0); report(&calls); }\n"));
    assert_answer(&rig, "k", 5);

    /* A helper function is not host code, even though its first token is replaced by the
     * renaming. */
    assert_ok(BUILD(&rig, .source = "typedef unsigned long long ulong; int last;\n"
                                    "ulong note() { return last = 6; }\n" GIVES(
                                        "(note(), last + 6)") "int main() {}"));
    assert_answer(&rig, "k", 12);
    rig_close(&rig);
}

TEST(host_code_tells_whether_it_writes_a_variable)
{
    enum { NEVER, UNLESS_KERNELS_WRITE, ALWAYS };
    static const struct {
        int expected;
        const char *source;
    } cases[] = {
        {ALWAYS, "int main() { v[i].x = 2; }"},
        {ALWAYS, "int main() { n::v[0] <<= 1; }"},
        {ALWAYS, "int main() { if (a) b(); else ++v[0]; }"},
        {ALWAYS, "int main() { std::cin >> v[0]; }"},
        {ALWAYS, "int main() { v[0] = 0.5f; }"},
        {ALWAYS, "int main() { int v; ::v[0] = 1; }"},
        {ALWAYS, "int main() { CHECK(cudaMemcpyToSymbol((const void *)(&v), h, 4)); }"},
        {ALWAYS, "int main() { cudaMemcpyToSymbol(\"v\", h, 4); }"},
        {ALWAYS, "int main() {\n#ifdef A\ncudaMemcpyToSymbolAsync(v, h, 4);\n#endif\n}"},
        {ALWAYS, "#if 0\n#else\nint main() { v[0] = 1; }\n#endif"},
        {ALWAYS, "#define V v\nint main() { cudaMemcpyToSymbol(V, h, 4); }"},
        {ALWAYS, "#define SET(x) cudaMemcpyToSymbol(v, x, 4);\nint main() { SET(h) }"},
        {ALWAYS, "template <class T> void up(int n, const T &s) { cudaMemcpyToSymbol(s, h, n); }\n"
                 "int main() { up(4, v); }"},
        {ALWAYS, "int main() { cudaGetSymbolAddress((void **)&p, v); cudaMemcpy(p, h, 4, way); }"},
        {ALWAYS, "int main() { fread(v, 1, 4, f); k<<<1, 1>>>(); }"},
        {ALWAYS, "int main() { memset(v, 1, 4); k<<<1, 1>>>(); }"},
        {ALWAYS, "void set(int &x) {} int main() { set(v[1]); k<<<1, 1>>>(); }"},
        {UNLESS_KERNELS_WRITE, "int main() { k<<<1, 1>>>(); use(v); }"},
        {UNLESS_KERNELS_WRITE, "int main() { int *p = &v[1]; }"},
        {UNLESS_KERNELS_WRITE, "int main() { cudaGetSymbolAddress(&p, v); cudaMemcpy(h, p, 4); }"},
        {NEVER, "int main() { v[0] = 0; v[1] = 0.0f; memset(v, 0, sizeof(v)); k<<<1, 1>>>(v); }"},
        {NEVER, "int main() { if (v[0] == 1 && v[1] <= 2) printf(\"%d\", a & v[0] - -1); }"},
        {NEVER, "int main() { cudaMemcpyFromSymbol(h, v, 4); memcpy(h, v, 4); f(v[0]); }"},
        {NEVER, "void show(int *n, const int *p) {} int main() { show(0, v); }"},
        {NEVER, "int main() { a.v = 1; b->v = 1; float *p, *v; v = p; }"},
        {NEVER, "void f(int v) { v = 1; } int main() { float v[4]; v[0] = 1; }"},
        {NEVER, "int main() {\n#if 0\n#if A\n#else\nv[0] = 1;\n#endif\n#endif\n}"},
        {ALWAYS, "#define OUTER V\n#define V v\nint main() { { int v; } OUTER[0] = 1; }"},
        {ALWAYS, "int main() { cudaMemcpyToSymbol(v, h, 4); END"},
        {NEVER, "#define BUMP v[0]++\n__global__ void k() { BUMP; } int main() {}"},
    };
    for (size_t i = 0; i < LENGTH(cases); i++) {
        struct ps_unit *units = NULL;
        struct ps_unit *unit;
        struct ps_error error;
        struct ps_bytes names = {0};
        assert_ok(
            ps_unit_add(&units, "a", cases[i].source, strlen(cases[i].source), &unit, &error));
        assert_true(ps_strip_host_code(units, &(struct ps_tokens){0}, &names));
        int found = NEVER;
        for (int kernels_write = 0; kernels_write < 2; kernels_write++) {
            struct ps_source_loc loc;
            struct ps_host_target target = {"v", true, true, kernels_write, .has_host = true};
            assert_true(ps_find_host_write(units, target, &loc));
            found += loc.unit != NULL;
        }
        ps_bytes_free(&names);
        ps_units_free(units);
        if (found != cases[i].expected)
            fail_msg("%s", cases[i].source);
    }
}

TEST(ptx_and_cubins_need_their_variables_filled)
{
#define READS_GAIN                                                                                 \
    ".entry k(.param .u64 y) { .reg .u64 a; .reg .u32 v;\n"                                        \
    "ld.param.u64 a, [y]; ld.const.u32 v, [gain]; st.u32 [a], v; }\n"
    open_rig_for_gpu();
    assert_unfilled(PTX_START ".const .u32 gain;\n" READS_GAIN,
                    "kernel.cu:4: note: nothing fills the variable gain");
    assert_ok(BUILD(&rig, .source = PTX_START ".const .u32 gain = 0;\n" READS_GAIN));
    assert_ok(build_from_own_cubin());
    assert_contains(penstock_program_log(rig.program),
                    "a cubin has only zeros in the variable gain");
    const penstock_global *gain = penstock_program_kernel(rig.program, 0)->globals[0];
    assert_int_equal(gain->flags, PENSTOCK_GLOBAL_UNFILLED);
    assert_int_equal(gain->size, sizeof(int));
    assert_true(gain->elements->flags & PENSTOCK_PARAM_UNTYPED);

    assert_ok(BUILD(
        &rig, .source = "__device__ int one = 1; __constant__ int *at = &one;\n" GIVES("*at")));
    assert_ok(build_from_own_cubin());
    rig_close(&rig);
}

TEST(a_variable_is_listed_with_its_type_only_if_the_image_has_its_initialiser)
{
    open_rig();
    assert_ok(BUILD(&rig, .source =
                              "__device__ struct Text { const char *at; int n; } text = {\"ab\"};\n"
                              "#ifdef PENSTOCK_CPU\n"
                              "int constructed = clock();\n"
                              "#else\n"
                              "#define constructed *y\n"
                              "#endif\n"
                              "__constant__ struct { int a, b; } nameless = {1, 2};\n" GIVES(
                                  "text.at[text.n++] + ++constructed + nameless.b")));
    const penstock_kernel *kernel = penstock_program_kernel(rig.program, 0);
    assert_int_equal(kernel->global_count, 1);
    assert_string_equal(kernel->globals[0]->name, "nameless");
    assert_int_equal(kernel->globals[0]->elements->element_size, 2 * sizeof(int));
    rig_close(&rig);
}

TEST(no_slot_can_name_a_variable_that_may_be_const)
{
    if (device_is("cpu"))
        skip_because("it drops C linkage");
    open_rig();
    assert_ok(BUILD(
        &rig,
        .source =
            "#define TABLE(name) __constant__ const int name[2] = {1, 2}\nTABLE(fixed);\n"
            "namespace dsp { extern \"C\" { __constant__ short gain = 3; } }\n"
            "__constant__ int renamed = 4;\n" GIVES(
                "fixed[0] + fixed[gridDim.x] + dsp::gain + renamed") "#define renamed unknown\n"));
    const penstock_kernel *kernel = penstock_program_kernel(rig.program, 0);
    assert_int_equal(kernel->global_count, 1);
    assert_contains(kernel->globals[0]->name, "gain");
    assert_string_equal(kernel->globals[0]->elements->spelling, "short*");
    assert_contains(penstock_program_log(rig.program), "no slot can name the variable renamed");
    assert_answer(&rig, "k", 10);
    rig_close(&rig);
}
