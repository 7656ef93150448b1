/* Tests which kernels a GPU's compile guards, and what it says about the others. */
#include "support/answers.h"

#include "client/runtime.h"

#include <stdlib.h>

static struct rig rig;

#define LOG penstock_program_log(rig.program)

#define PTX_HEADER ".version 8.0\n.target sm_75\n.address_size 64\n"

static void open_rig(void)
{
    rig_open(&rig,
             (penstock_options){.worker_path = TEST_WORKER_PATH,
                                .flags = PENSTOCK_NO_STANDBY | PENSTOCK_NO_DISK_CACHE},
             NULL);
}

static const struct ps_kernel *kernel_named(const char *name)
{
    const penstock_kernel *kernel;
    assert_ok(penstock_program_find(rig.program, name, &kernel));
    return PS_CONTAINER(kernel, const struct ps_kernel, public);
}

static void assert_guarded(const char *name, uint32_t features)
{
    if (!(kernel_named(name)->public.flags & PENSTOCK_KERNEL_GUARDED))
        fail_msg("%s is not guarded: %s", name, LOG);
    assert_int_equal(kernel_named(name)->features, features);
}

static void assert_unguarded(const char *name, const char *reason)
{
    assert_false(kernel_named(name)->public.flags & PENSTOCK_KERNEL_GUARDED);
    assert_int_equal(kernel_named(name)->features, 0);
    assert_contains(LOG, reason);
}

TEST(a_kernel_is_guarded_unless_the_user_opts_out)
{
    open_rig();
    assert_ok(BUILD(&rig, .source = GIVES("1")));
    assert_guarded("k", PS_HAS_CHECKS);
    assert_string_equal(LOG, "");
    assert_contains(penstock_program_about(rig.program)->compiler, "NVRTC");
    assert_ok(BUILD(&rig, .source = GIVES("1"), .flags = PENSTOCK_COMPILE_UNGUARDED));
    assert_unguarded("k", "kernel.cu: note: it is compiled without the guard");
    rig_close(&rig);
}

TEST(a_kernel_gets_only_the_features_that_it_needs)
{
    open_rig();
    assert_ok(BUILD(
        &rig, .source = "__device__ __noinline__ int at(int *p, char n) { return p[*p + n]; }\n"
                        "__global__ void traced(int *y) { y[y[0]] = 1; }\n"
                        "__global__ void helped(int *y) { *y = at(y + 1, *y); }\n"
                        "__global__ void loaded(int **y) { **y = 1; }\n"
                        "__global__ void heaped(void **y) { *y = malloc(4); }\n"));
    assert_guarded("traced", PS_HAS_CHECKS);
    assert_guarded("helped", PS_HAS_CHECKS | PS_NEEDS_RANGES);
    assert_guarded("loaded", PS_HAS_CHECKS | PS_NEEDS_RANGES);
    assert_guarded("heaped", PS_HAS_CHECKS | PS_USES_HEAP);
    rig_close(&rig);
}

TEST(an_unknown_access_leaves_only_its_own_kernels_unguarded)
{
    static const char source[] =
        "__device__ __noinline__ int at(int *p, char n) { return p[*p + n]; }\n"
        "__device__ __noinline__ void drop(int *p) {\n"
        "    asm volatile(\"discard.global.L2 [%0], 128;\" :: \"l\"(p)); }\n"
        "__global__ void plain(int *y) { *y = at(y + 1, *y); }\n"
        "__global__ void dropping(int *y) { drop(y); *y = at(y + 1, *y); }\n"
        "__global__ void textured(float *y, cudaTextureObject_t t) { *y = tex1Dfetch<float>(t, 0); "
        "}\n"
        "__global__ void bulky(int *y) { __shared__ int s[4];\n"
        "    asm volatile(\"cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], 16;\"\n"
        "        :: \"l\"(y), \"r\"((unsigned)__cvta_generic_to_shared(s))); }\n";
    open_rig();
    assert_ok(BUILD(&rig, .source = source, .arch = "sm_90"));
    assert_guarded("plain", PS_HAS_CHECKS | PS_NEEDS_RANGES);
    assert_unguarded("dropping",
                     "kernel.cu: warning: dropping is not guarded, so it can harm other "
                     "batches: the guard does not know the PTX \"discard.global.L2 [");
    assert_unguarded("textured", "the guard does not know the PTX \"tex.1d");
    assert_unguarded("bulky", "the guard does not know the PTX \"cp.async.bulk");
    rig_close(&rig);
}

TEST(a_module_that_the_pass_cannot_rewrite_still_builds)
{
    open_rig();
    /* This kernel has one of the names that the pass adds. */
    assert_ok(BUILD(&rig, .source = PTX_HEADER ".visible .entry k() { .reg .f64 $ps_p; ret; }\n"));
    assert_unguarded("k", "this program is not guarded, so it can harm other batches: its PTX does "
                          "not assemble once it is rewritten (");

    assert_ok(BUILD(&rig, .source = PTX_HEADER ".visible .entry k(.param .u64 y) { .reg .b64 p;\n"
                                               "ld.param.u64 p, [y]; st .u64 [p], p; ret; }\n"));
    assert_unguarded("k", "its PTX cannot be parsed at \".u64 [p], p\"");
    rig_close(&rig);
}

TEST(errors_in_ptx_have_the_users_own_lines)
{
    open_rig();
    assert_int_equal(BUILD(&rig, .source = PTX_HEADER ".visible .entry k() {\nmov.u32 r, 1;\n}\n"),
                     PENSTOCK_ECOMPILE);
    assert_contains(LOG, "line 5");
    assert_int_equal(BUILD(&rig, .source = "__global__ void k() { asm(\"hop.u32;\"); }"),
                     PENSTOCK_ECOMPILE);
    assert_contains(LOG, "hop");
    assert_null(strstr(LOG, "guard"));
    rig_close(&rig);
}

TEST(old_ptx_and_large_parameters_are_guarded)
{
    open_rig();
    assert_ok(BUILD(&rig, .source = ".version 6.0\n.target sm_50\n.address_size 64\n"
                                    ".visible .entry k(.param .u64 y, .param .b8 big[4000]) {\n"
                                    ".reg .b64 p; ld.param.u64 p, [y]; st.u64 [p], p; ret; }\n"));
    assert_guarded("k", PS_HAS_CHECKS | PS_NEEDS_RANGES);
    rig_close(&rig);
}

#define HOARD                                                                                      \
    "template <int N> __device__ void hoard(int *y, const int *x) { int held[N];\n"                \
    "    _Pragma(\"unroll\") for (int i = 0; i < N; i++) held[i] = x[y[i]];\n"                     \
    "    __syncthreads();\n"                                                                       \
    "    _Pragma(\"unroll\") for (int i = 0; i < N; i++) y[N - 1 - i] = held[i]; }\n"              \
    "template <int N> __global__ void k(int *y, int *x) { hoard<N>(y + threadIdx.x, x); }\n"

TEST(a_block_that_suits_the_users_code_still_launches)
{
    static const char *const names[] = {"k<50>", "k<52>", "k<54>", "k<56>", "k<58>", "k<60>"};
    uint32_t unguarded[LENGTH(names)];
    open_rig();
    penstock_compile_options options = {.source = HOARD,
                                        .arch = "sm_90",
                                        .instances = names,
                                        .instance_count = LENGTH(names),
                                        .flags = PENSTOCK_COMPILE_UNGUARDED};
    assert_ok(rig_build(&rig, options));
    for (size_t i = 0; i < LENGTH(names); i++)
        unguarded[i] = kernel_named(names[i])->public.registers;
    options.flags = PENSTOCK_COMPILE_COALESCE;
    assert_ok(rig_build(&rig, options));
    /* A block of 1,024 threads can have 64 registers for each. */
    assert_in_range(unguarded[0], 1, 64);
    for (size_t i = 0; i < LENGTH(names); i++)
        if (unguarded[i] <= 64)
            assert_in_range(kernel_named(names[i])->public.registers, 1, 64);
    rig_close(&rig);
}

TEST(limits_on_registers_reach_the_assembler)
{
    static const char *const options[] = {"--maxrregcount=32", "-Xptxas=--maxrregcount=32"};
    open_rig();
    for (size_t i = 0; i < LENGTH(options); i++) {
        assert_ok(BUILD(&rig, .source = HOARD, INSTANCES("k<60>"), OPTIONS(options[i])));
        assert_guarded("k<60>", PS_HAS_CHECKS);
        assert_in_range(kernel_named("k<60>")->public.registers, 1, 32);
        assert_true(kernel_named("k<60>")->public.spill_store_bytes > 0);
    }
    rig_close(&rig);
}

TEST(without_nvjitlink_a_guarded_compile_fails)
{
    setenv("PENSTOCK_NVJITLINK", "/nonexistent/libnvJitLink.so", 1);
    open_rig();
    assert_refused(BUILD(&rig, .source = GIVES("1")), PENSTOCK_ESETUP,
                   "the guard and coalescing need nvJitLink");
    assert_ok(BUILD(&rig, .source = GIVES("1"), .flags = PENSTOCK_COMPILE_UNGUARDED));
    unsetenv("PENSTOCK_NVJITLINK");
    rig_close(&rig);
}

static void build_map(const char *source)
{
    static const penstock_variable x_and_y[] = {{"x", PENSTOCK_VARIABLE_INPUT, PENSTOCK_I32},
                                                {"y", PENSTOCK_VARIABLE_OUTPUT, PENSTOCK_I32}};
    penstock_program_release(rig.program);
    assert_ok(penstock_compile_map(
        rig.runtime, &(penstock_map){PENSTOCK_MAP_INIT, "y = f(x)", x_and_y, 2},
        &(penstock_compile_options){PENSTOCK_COMPILE_INIT, .source = source}, &rig.program));
    assert_ok(penstock_program_wait(rig.program, -1));
}

TEST(an_operation_has_checks_only_if_its_expression_can_stray)
{
    open_rig();
    build_map("int f(int x) { return 2 * x; }");
    assert_guarded("penstock_map", 0);
    build_map("const int table[] = {3, 1, 4};\nint f(int x) { return table[x]; }");
    assert_guarded("penstock_map", PS_HAS_CHECKS);
    rig_close(&rig);
}
