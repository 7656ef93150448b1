/* Tests that headers and library functions give the same on both devices. The kernels are in the
 * files beside this one, and assert their own results. */
#include "support/answers.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

static struct rig rig;

static void open_rig(void)
{
    rig_open(&rig, (penstock_options){.flags = PENSTOCK_NO_STANDBY}, NULL);
}

static const penstock_kernel *kernel_named(const char *name)
{
    const penstock_kernel *kernel;
    assert_ok(penstock_program_find(rig.program, name, &kernel));
    return kernel;
}

static void build_guarded(const char *file)
{
    char source[64];
    (void)snprintf(source, sizeof source, "#include \"%s\"\n", file);
    assert_ok(BUILD(&rig, .source = source, FOLDERS(TEST_HEADERS_FOLDER)));
    const penstock_kernel *kernel;
    for (size_t i = 0; (kernel = penstock_program_kernel(rig.program, i)); i++)
        if (!(kernel->flags & PENSTOCK_KERNEL_GUARDED))
            fail_msg("%s is unguarded: %s", kernel->name, penstock_program_log(rig.program));
}

static void assert_overrun_is_caught(const char *file)
{
    int answer;
    if (device_is("nvrtc"))
        return;
    assert_refused(rig_ask(&rig, "overrun", (penstock_shape){{1}, {1}}, &answer), PENSTOCK_EFAULT,
                   "at offset 4 of slot \"y\"");
    assert_contains(penstock_last_error(), file);
}

static void check_float16(void)
{
    build_guarded("float16.cuh");
    assert_answer(&rig, "k", 64 + 1280 + 19200);
    assert_overrun_is_caught("float16.cuh:");

    static const char *const spellings[] = {"__half const*", "__half2*", "__nv_bfloat16",
                                            "__nv_bfloat162*", "float2*"};
    static const unsigned sizes[] = {2, 4, 2, 4, 8};
    for (size_t i = 0; i < LENGTH(spellings); i++) {
        const penstock_param *param = kernel_named("describe")->params[i];
        assert_string_equal(param->spelling, spellings[i]);
        assert_int_equal(param->type, PENSTOCK_TYPE_OPAQUE);
        assert_int_equal(param->element_size, sizes[i]);
    }
}

TEST(half_precision_gives_a_gpus_bits)
{
    open_rig();
    check_float16();
    rig_close(&rig);
}

static void check_groups(void)
{
    build_guarded("groups.cuh");
    assert_answer(&rig, "k", 32);
    assert_false(kernel_named("k")->flags & PENSTOCK_KERNEL_NEEDS_Y);
    assert_true(kernel_named("rows")->flags & PENSTOCK_KERNEL_NEEDS_Y);
}

TEST(cooperative_groups_sync_exchange_and_reduce)
{
    open_rig();
    check_groups();
    rig_close(&rig);
}

static void check_library(void)
{
    static const char *const kernels[] = {"text", "algorithms", "thrust_algorithms",
                                          "complex_numbers"};
    build_guarded("library.cuh");
    for (size_t i = 0; !device_is("nvrtc") && i < LENGTH(kernels); i++) {
        int answer;
        assert_ok(rig_ask(&rig, kernels[i], (penstock_shape){{1}, {1}}, &answer));
        assert_int_equal(answer, 1);
    }
    assert_overrun_is_caught("library.cuh:");
}

TEST(the_c_library_algorithms_and_thrust_run_guarded)
{
    open_rig();
    check_library();
    rig_close(&rig);
}

TEST(clang_gives_the_same)
{
    if (!device_is("cpu") || access("/usr/bin/clang++", X_OK) != 0)
        skip_because("it takes the cpu device and clang++");
    set_variable("PENSTOCK_CXX", "/usr/bin/clang++");
    open_rig();
    check_float16();
    check_groups();
    check_library();
    rig_close(&rig);
}

TEST(an_unused_header_is_not_fatal)
{
    open_rig();
    assert_ok(BUILD(&rig, .source = "#include <cudaEGL.h>\n#include \"cuda_gl_interop.h\"\n"
                                    "#include <torch/extension.h>\n#include <unistd.h>\n"
                                    "#include \"sys/time.h\"\n#include <cublas_v2.h>\n"
                                    "#include <thrust/host_vector.h>\n#include <cuda_pipeline.h>\n"
                                    "#include <mma.h>\nusing namespace nvcuda;\n" GIVES("5")));
    assert_answer(&rig, "k", 5);
    /* The macros of an unknown header could change a kernel. */
    assert_refused(BUILD(&rig, .source = "#include <config.h>\n" GIVES("5")), PENSTOCK_ECOMPILE,
                   "give its folder with -I");
    assert_refused(BUILD(&rig, .source = "#include <omp.h>\n" GIVES("omp_get_thread_num()")),
                   PENSTOCK_ECOMPILE, "<omp.h> is for the host and was left out");
    rig_close(&rig);
}

TEST(what_a_header_of_the_host_would_have_brought_is_there)
{
    open_rig();
    assert_ok(BUILD(&rig, .source =
                              "#include <torch/extension.h>\n"
                              "struct Job { half *x; cudaStream_t stream; FILE *log; };\n" GIVES(
                                  "sizeof(Job) + std::min(std::numeric_limits<int>::max(), 100)")));
    assert_answer(&rig, "k", 124);
    assert_ok(BUILD(
        &rig, .source = "#include <torch/extension.h>\ntypedef float half;\n"
                        "__device__ int get(half *x) { return sizeof *x; }\n" GIVES("get(0)")));
    assert_answer(&rig, "k", 4);
    rig_close(&rig);
}

TEST(the_sources_own_names_keep_their_meaning)
{
    open_rig();
    assert_ok(BUILD(&rig,
                    .source = "#ifdef __CUDACC__\n"
                              "__device__ int isalpha(char) { return 7; }\n"
                              "template <class T> __device__ T div(T a, T b) { return a / b; }\n"
                              "#else\n"
                              "int strlen(const char *) { return 0; }\n"
                              "#endif\n"
                              "static_assert(__LINE__ == 7);\n"
                              "__device__ int tolower(int) { return 4000; }\n"
                              "const float half = 0.5f;\n"
                              "__global__ void __launch_bounds__(64) toupper(int *y) {\n"
                              "    *y = isalpha(95) + div(60, 3) + isdigit(1) + LOWER(65) +\n"
                              "         half * 100000 * strlen(\"a\");\n"
                              "}\n"
                              "int main() {}\n",
                    .defines = (const char *[]){"isdigit(c)=300", "LOWER=tolower"},
                    .define_count = 2));
    assert_answer(&rig, "toupper", 54327);
    rig_close(&rig);
}

TEST(what_only_the_host_has_is_refused_on_both_devices)
{
    open_rig();
    static const char with_rand[] = "#include <stdlib.h>\n" GIVES("rand()");
    const char *message = device_is("cpu") ? "uses rand of the host's libraries" : "\"rand\"";
    assert_refused(BUILD(&rig, .source = with_rand), PENSTOCK_ECOMPILE, message);
    assert_refused(BUILD(&rig, .source = with_rand, .flags = PENSTOCK_COMPILE_UNGUARDED),
                   PENSTOCK_ECOMPILE, message);
    assert_refused(BUILD(&rig, .source = GIVES("atomicMax((float *)y, 1.f)")), PENSTOCK_ECOMPILE,
                   "atomicMax");
    assert_ok(BUILD(&rig, .source = GIVES("3\n#ifdef PENSTOCK_CPU\n+ (rand() < 0)\n#endif\n")));
    assert_answer(&rig, "k", 3);
    rig_close(&rig);
}
