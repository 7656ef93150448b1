/* Tests that right code which treats its pointers oddly is guarded, and still runs. */
#include "support/rig.h"

#include <stdio.h>

enum { ITEMS = 64 };

static struct rig rig;

/* Each body has to copy x[i] to y[i], in one block. */
static void assert_copies(const char *before, const char *body)
{
    char source[2048];
    (void)snprintf(source, sizeof source,
                   "%s\n__global__ void odd(const int *x, int *y, int *t, int n) {\n"
                   "    int i = threadIdx.x;\n%s\n}\n",
                   before, body);
    rig_open(&rig, (penstock_options){0}, source);
    assert_true(penstock_program_kernel(rig.program, 0)->flags & PENSTOCK_KERNEL_GUARDED);
    assert_ok(rig_plan(
        &rig,
        (penstock_pipeline_options){
            SLOTS({"x", PENSTOCK_SLOT_INPUT}, {"y", PENSTOCK_SLOT_OUTPUT},
                  {"t", PENSTOCK_SLOT_SCRATCH, PENSTOCK_SLOT_ZEROED}, {"n", PENSTOCK_SLOT_COUNT}),
            LAUNCHES({rig.program, .shape = &(penstock_shape){.block = {ITEMS}}})}));
    int x[ITEMS];
    int y[ITEMS];
    for (int i = 0; i < ITEMS; i++)
        x[i] = 1000 + i;
    assert_ok(rig_run(&rig, (penstock_batch){.items = ITEMS,
                                             BINDINGS(penstock_bind_const_memory(x, sizeof x),
                                                      penstock_bind_memory(y, sizeof y))}));
    assert_memory_equal(x, y, sizeof x);
    rig_close(&rig);
}

TEST(a_pointer_chosen_at_run_time)
{
    assert_copies("", "t[i] = x[i]; __syncthreads();\n"
                      "const int *from = x[0] % 3 == i % 3 ? x : t; y[i] = from[i];");
}

TEST(buffers_that_swap_in_a_loop)
{
    assert_copies("", "int *a = t, *b = y; a[i] = x[i];\n"
                      "for (int round = 0; round < n + 1; round++) {\n"
                      "    ((volatile int *)b)[i] = a[i]; int *c = a; a = b; b = c;\n"
                      "}");
}

TEST(a_pointer_that_passes_through_an_integer)
{
    assert_copies("", "volatile unsigned long long hidden = ~(unsigned long long)(x + i);\n"
                      "y[i] = *(const int *)~hidden;");
}

TEST(one_slot_reached_by_its_distance_from_another)
{
    assert_copies("", "y[i] = *(const int *)((size_t)t + ((size_t)(x + i) - (size_t)t));");
}

TEST(a_pointer_that_passes_through_shared_memory)
{
    assert_copies("", "__shared__ const int *kept[64]; kept[63 - i] = x + 63 - i;\n"
                      "__syncthreads(); y[i] = *kept[i];");
}

TEST(a_pointer_that_passes_through_global_memory)
{
    assert_copies("", "if (i == 0) *(const int **)t = x;\n"
                      "__syncthreads(); y[i] = (*(const int *volatile *)t)[i];");
}

TEST(a_pointer_that_leaves_its_range_and_comes_back)
{
    assert_copies("",
                  "const int *far = x - 100000LL * n; y[i] = far[100000LL * x[0] / 1000 * n + i];");
}

TEST(a_helper_that_gets_global_shared_and_local_memory)
{
    assert_copies("__device__ __noinline__ void move(int *to, const int *from) { *to = *from; }",
                  "__shared__ int tile[64]; int own[2];\n"
                  "move(tile + i, x + i); move(own + i % 2, tile + i); move(y + i, own + i % 2);");
    /* The guard inlines only a kernel's own calls. */
    assert_copies("__device__ __noinline__ void put(int *to, const int *from) { *to = *from; }\n"
                  "__device__ __noinline__ void move(int *to, const int *from) { put(to, from); }",
                  "__shared__ int tile[64]; int own[2];\n"
                  "move(tile + i, x + i); move(own + i % 2, tile + i); move(y + i, own + i % 2);");
}

TEST(a_pointer_that_may_be_to_a_variable)
{
    assert_copies("__device__ const int zeros[64] = {};",
                  "const int *from = i % 2 ? zeros : t; y[i] = x[i] + from[i];");
}

TEST(vectors_that_end_with_their_slot)
{
    assert_copies("", "if (i < n / 4) ((int4 *)y)[i] = ((const int4 *)x)[i];");
}

TEST(memory_from_the_heap)
{
    assert_copies("", "volatile int *own = (int *)malloc(n * sizeof(int));\n"
                      "own[i] = x[i]; y[i] = own[i]; free((int *)own);");
}
