/* The cpu device's limits, and how it treats kernels that would hang or misbehave on a GPU.
 * tests/kernels has the kernels that work. */
#include "support/answers.h"

static struct rig rig;

static void assert_faults(const char *kernel, penstock_shape shape, const char *words)
{
    int answer;
    assert_refused(rig_ask(&rig, kernel, shape, &answer), PENSTOCK_EFAULT, words);
}

TEST(a_divergent_barrier_or_warp_call_is_a_fault_and_not_a_hang)
{
    rig_open(
        &rig, (penstock_options){0},
        "#define T threadIdx.x\n"
        "__global__ void two(int *) { if (T % 2) __syncthreads(); else __syncthreads(); }\n"
        "__global__ void low(int *) { if (T < 16) __syncthreads(); }\n"
        "__global__ void high(int *) { if (T >= 16) __syncthreads(); }\n"
        "__device__ void wait() { __syncthreads(); }\n"
        "__global__ void uneven(int *) { for (int i = 0; i <= T / 60; i++) wait(); }\n"
        "__global__ void mixed(int *) { if (T < 8) __syncwarp(); __syncthreads(); }\n"
        "__global__ void kinds(int *y) { *y = T ? __any_sync(~0u, 1) : __shfl_sync(~0u, 1, 0); }\n"
        "__global__ void outside(int *y) { *y = __shfl_sync(1, 1, 0); }\n"
        "#define KERNEL __global__\n#define SYNC __syncthreads()\n"
        "KERNEL void hidden(int *) { if (T < 16) SYNC; }\n"
        "__device__ int lacks_return(int x) { if (x) return 1; }\n"
        "__global__ void falls_off(int *y) { *y = lacks_return(*y); }\n"
        "__global__ void leaves(int *y) {\n"
        "    if (T < 3 || T >= 40) return;\n"
        "    int lanes = __popc(__ballot_sync(~0u, 1)); *y = 100 * __syncthreads_count(1) + lanes; "
        "}\n");
    penstock_shape shape = {.grid = {3}, .block = {64}};
    assert_faults("two", shape, "wait at two different __syncthreads(), in lines 2 and 2");
    assert_faults("low", shape, "only 16 of the 64 threads of block (");
    assert_faults("high", shape, "only 48 of the 64 threads of block (");
    assert_faults("hidden", shape, "only 16 of the 64 threads");
    assert_faults("falls_off", shape, "a missing return");
    assert_faults("uneven", shape, "reached the __syncthreads() in line 5, and others went past");
    assert_faults("mixed", shape,
                  "mask 0xffffffff, but some of those lanes wait at a __syncthreads()");
    assert_faults("kinds", shape, "wait at another kind of call");
    assert_faults("outside", shape, "whose own lane is not in its mask 0x00000001");
    assert_answer(&rig, "leaves", 3708);
    rig_close(&rig);
}

TEST(overruns_of_shared_memory_and_stacks_are_faults)
{
    rig_open_unguarded(
        &rig, (penstock_options){0},
        "__global__ void last(int *y) {\n"
        "    extern __shared__ int s[]; s[gridDim.x] = 5; __syncthreads(); *y = s[gridDim.x]; }\n"
        "template <int KiB> __device__ int sum() {\n"
        "    volatile char local[KiB << 10]; local[threadIdx.x] = 1; __syncthreads();\n"
        "    return local[threadIdx.x]; }\n"
        "__global__ void roomy(int *y) { *y = sum<512>(); }\n"
        "__global__ void greedy(int *y) { *y = sum<2048>(); }\n");
    int answer;
    assert_ok(rig_ask(&rig, "last",
                      (penstock_shape){{(227 << 8) - 1}, {1}, .shared_bytes = 227 << 10}, &answer));
    assert_int_equal(answer, 5);
    assert_faults("last", (penstock_shape){{8}, {1}, .shared_bytes = 32},
                  "a write past the 32 bytes of dynamic shared memory");
    assert_ok(rig_ask(&rig, "roomy", (penstock_shape){.block = {1024}}, &answer));
    assert_faults("greedy", (penstock_shape){.block = {8}}, "a stack overflow");
    rig_close(&rig);
}

/* `meet` and `sleepy` end only if another block or thread runs meanwhile, so each gives up after
 * ten seconds. */
TEST(blocks_run_on_several_cores_and_a_sleeping_thread_lets_others_run)
{
    rig_open(&rig, (penstock_options){0},
             "#include <ctime>\n"
             "__device__ int arrived;\n"
             "__global__ void meet(int *y) {\n"
             "    atomicAdd(&arrived, 1);\n"
             "    for (auto end = clock64() + 10000000000; clock64() < end;)\n"
             "        if (atomicAdd(&arrived, 0) == 2) { atomicAdd(y, 1); break; } }\n"
             "__global__ void count(int *y) { for (int i = 0; i < 2000; i++) atomicAdd(y, 1); }\n"
             "__global__ void sleepy(int *y) {\n"
             "    if (threadIdx.x == 63) atomicExch(y, 6);\n"
             "    long end = clock() + 10000000000;\n"
             "    while (atomicAdd(y, 0) == 0) { assert(clock() < end); __nanosleep(100); } }\n");
    assert_answer(&rig, "sleepy", 6);
    int answer;
    assert_ok(rig_ask(&rig, "count", (penstock_shape){{5, 4, 3}, {32}}, &answer));
    assert_int_equal(answer, 60 * 32 * 2000);
    if (penstock_device(rig.runtime, 0)->multiprocessors > 1) {
        assert_ok(rig_ask(&rig, "meet", (penstock_shape){{2}, {1}}, &answer));
        assert_int_equal(answer, 2);
    }
    rig_close(&rig);
}

TEST(unsupported_features_are_named_in_the_error)
{
    static const char *const sources[][2] = {
        {"#include <cuda_fp8.h>\n__global__ void k(__nv_fp8_e4m3 *y) {}", "has no floats of fewer"},
        {"#include <cub/cub.cuh>\nusing namespace cub;\n" GIVES("Sum()(1, 2)"), "has no CUB"},
        {"#include <mma.h>\n#include <cuda/atomic>\n" GIVES("cuda::atomic_ref<int>(*y)"),
         "has no libcu++"},
        {"#include <cooperative_groups.h>\n" GIVES("(cooperative_groups::this_grid().sync(), 1)"),
         "has no grid-wide sync()"},
        {"#include <cuda.h>\n__global__ void k(CUtexObject t) {}", "has no textures"},
        {"__global__ void k(cudaTextureObject_t t) {}", "has no textures"},
        {"__global__ void k(int *y) { asm(\"mov.u32 %0, %%laneid;\" : \"=r\"(*y)); }",
         "has no inline PTX"},
        {GIVES("__fns(1, 1, 1)"), "has no such intrinsic"},
        {".version 8.0\n", "cannot run PTX"},
    };
    rig_open(&rig, (penstock_options){0}, NULL);
    for (size_t i = 0; i < LENGTH(sources); i++)
        assert_refused(BUILD(&rig, .source = sources[i][0]), PENSTOCK_ECOMPILE, sources[i][1]);
    assert_ok(BUILD(&rig, .source = "#ifndef PENSTOCK_CPU\n#include <cuda_fp16.h>\n#else\nstruct "
                                    "__half {};\n#endif\n" GIVES("PENSTOCK_CPU")));
    rig_close(&rig);
}

#define WARP_SUM(between)                                                                          \
    "__global__ void k(int *y) {\n"                                                                \
    "    __shared__ int s[64]; int t = threadIdx.x; s[t] = t; __syncthreads();\n"                  \
    "    volatile int *v = s;\n"                                                                   \
    "    for (int i = 32; i > 0 && t < 32; i /= 2) {\n"                                            \
    "        int sum = v[t] + v[t + i]; " between " v[t] = sum; " between " }\n"                   \
    "    if (t == 0) *y = v[0]; }\n"

TEST(code_that_relies_on_a_warp_keeping_in_step_is_refused)
{
    rig_open(&rig, (penstock_options){0}, NULL);
    assert_refused(BUILD(&rig, .source = WARP_SUM("")), PENSTOCK_ECOMPILE,
                   "kernel.cu:3: error: the cpu device does not keep a warp's lanes in step");
    assert_refused(BUILD(&rig, .source = "typedef volatile int vint; __shared__ int s[2];"),
                   PENSTOCK_ECOMPILE, "in step");
    /* A fence in another function does nothing for this one. */
    assert_refused(BUILD(&rig, .source = "__device__ void f() { __threadfence(); }\n" WARP_SUM("")),
                   PENSTOCK_ECOMPILE, "kernel.cu:4: error: the cpu device does not keep");
    assert_ok(BUILD(&rig, .source = GIVES("__activemask()")));
    assert_contains(penstock_program_log(rig.program), "even by different branches");
    assert_ok(BUILD(&rig, .source = WARP_SUM("__syncwarp();")));
    assert_contains(penstock_program_log(rig.program), "kernel.cu:3: warning");
    assert_answer(&rig, "k", 2016);
    assert_ok(BUILD(
        &rig, .source = "#define WAIT __syncwarp();\n"
                        "__device__ void pause_here() { WAIT }\n"
                        "__device__ int first(const volatile int *p) { return *p; }\n" WARP_SUM(
                            "pause_here();")));
    assert_answer(&rig, "k", 2016);
    assert_ok(BUILD(&rig, .source = WARP_SUM(""), DEFINES("PENSTOCK_ALLOW_VOLATILE")));
    assert_string_equal(penstock_program_log(rig.program), "");
    rig_close(&rig);
}

TEST(more_memory_than_is_free_is_refused_before_it_is_written_to)
{
    rig_open(&rig, (penstock_options){0}, "__global__ void k(char *) {}");
    assert_ok(rig_plan(&rig, (penstock_pipeline_options){
                                 SLOTS({"t", PENSTOCK_SLOT_SCRATCH, PENSTOCK_SLOT_ANY_SIZE})}));
    uint64_t nearly_all = penstock_device(rig.runtime, 0)->memory_bytes - 8 * MIB;
    assert_refused(
        rig_run(&rig, (penstock_batch){.items = 1, BINDINGS(penstock_bind_size(nearly_all))}),
        PENSTOCK_ENOMEM, " leaves ");
    assert_ok(rig_run(&rig, (penstock_batch){.items = 1, BINDINGS(penstock_bind_size(64 * MIB))}));
    rig_close(&rig);
}
