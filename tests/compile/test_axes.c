/* Tests that a kernel which needs a y or z axis is not launched in the default grid, which has only
 * x. */
#include "support/answers.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define KERNELS                                                                                    \
    "#define KERNEL(name, ...) __global__ void name(float *p, int w, int h) { __VA_ARGS__; }\n"    \
    "#define AT(a) (blockIdx.a * blockDim.a + threadIdx.a)\n"

static struct rig rig;

static void open_rig(void)
{
    rig_open(&rig, (penstock_options){.flags = PENSTOCK_NO_STANDBY | PENSTOCK_NO_DISK_CACHE}, NULL);
}

/* Each kernel's name starts with the axes that it needs, as in "xy_". */
static void assert_flags_follow_names(size_t kernel_count)
{
    for (size_t i = 0; i < kernel_count; i++) {
        const penstock_kernel *kernel = penstock_program_kernel(rig.program, i);
        assert_non_null(kernel);
        size_t length = strcspn(kernel->name, "_");
        uint32_t expected = (memchr(kernel->name, 'y', length) ? PENSTOCK_KERNEL_NEEDS_Y : 0) |
                            (memchr(kernel->name, 'z', length) ? PENSTOCK_KERNEL_NEEDS_Z : 0);
        if ((kernel->flags & ~(uint32_t)PENSTOCK_KERNEL_COALESCES) !=
            (expected | PENSTOCK_KERNEL_GUARDED))
            fail_msg("%s has the flags %u", kernel->name, kernel->flags);
    }
    assert_null(penstock_program_kernel(rig.program, kernel_count));
}

static void check_every_form(void)
{
    static const char source[] = KERNELS
        "__device__ int row() { return AT(y); }\n"
        "__device__ unsigned flat(dim3 at, dim3 size) {\n"
        "    return (at.z * size.y + at.y) * size.x + at.x; }\n"
        "KERNEL(xy_tutorial, int x = AT(x), y = AT(y); if (x < w && y < h) p[y * w + x] = 1)\n"
        "KERNEL(xy_helped, p[row() * w + AT(x)] = 1)\n"
        "KERNEL(xy_copied, dim3 block = blockIdx; p[block.y * w + block.x] = 1)\n"
        "KERNEL(xy_one_block, p[threadIdx.y * w + threadIdx.x] += 1)\n"
        "KERNEL(xy_square, p[(blockIdx.y * blockDim.x + threadIdx.y) * w + AT(x)] = 1)\n"
        "KERNEL(xy_warps, int y = blockIdx.x * blockDim.y + threadIdx.y;\n"
        "    for (int x = threadIdx.x; x < w; x += 32) p[y * w + x] += 1)\n"
        "KERNEL(xy_steps_along_x, for (int x = AT(x); x < w; x += gridDim.x * blockDim.x)\n"
        "    p[blockIdx.y * w + x] += 1)\n"
        "KERNEL(xy_transposes, p[AT(x) * gridDim.y * blockDim.y + AT(y)] = 1)\n"
        "KERNEL(xy_draws, p[AT(y) * gridDim.x * blockDim.x + AT(x)] = AT(y) < h / 2)\n"
        "KERNEL(xy_paints, p[AT(x) + AT(y) * blockDim.x * gridDim.x] = AT(x) * AT(y))\n"
        "KERNEL(xy_tallies, atomicAdd(&p[blockIdx.y], 1.0f))\n"
        "KERNEL(xy_moves, memcpy(p + blockIdx.y * w, p, w))\n"
        "KERNEL(xy_tiles, __shared__ float t[16][16]; t[threadIdx.y][threadIdx.x] = w;\n"
        "    __syncthreads(); p[AT(x)] = t[threadIdx.x][0])\n"
        "KERNEL(xyz_volume, p[(AT(z) * h + AT(y)) * w + AT(x)] = 1)\n"
        "KERNEL(xz_batched, p[blockIdx.z * w + AT(x)] = 1)\n"
        "KERNEL(x_plain, float2 v = ((float2 *)p)[AT(x)]; if (v.y < w) p[AT(x)] = v.y)\n"
        "KERNEL(x_flat, unsigned threads = blockDim.x * blockDim.y * blockDim.z;\n"
        "    unsigned i = flat(blockIdx, gridDim) * threads + flat(threadIdx, blockDim);\n"
        "    if (i < w) p[i] = 1)\n"
        "KERNEL(x_flat_grid, p[AT(y) * (gridDim.x * blockDim.x) + AT(x)] = 1)\n"
        "KERNEL(x_steps, for (int y = AT(y); y < h; y += gridDim.y * blockDim.y)\n"
        "    for (int x = AT(x); x < w; x += gridDim.x * blockDim.x) p[y * w + x] += 1)\n"
        "KERNEL(x_steps_in_block, for (int y = threadIdx.y; y < h; y += blockDim.y)\n"
        "    p[y * w + AT(x)] += 1)\n"
        "KERNEL(x_leads, if (threadIdx.x + threadIdx.y == 0 && !blockIdx.z) p[blockIdx.x] = 1)\n"
        "KERNEL(x_reports, p[AT(x)] = blockIdx.y; printf(\"%u\", threadIdx.z))\n"
        "KERNEL(x_shuffles, p[AT(x)] = __shfl_down_sync(~0U, p[AT(x)], 1))\n"
        "template <int N> KERNEL(x_template, p[N > 1 ? AT(y) : AT(x)] = 1)\n";
    open_rig();
    assert_ok(BUILD(&rig, .source = source, INSTANCES("x_template<1>")));
    assert_flags_follow_names(24);
    rig_close(&rig);
}

TEST(a_kernel_needs_the_axes_that_it_neither_flattens_nor_steps_through)
{
    check_every_form();
}

TEST(clang_finds_the_same_axes)
{
    if (!device_is("cpu") || access("/usr/bin/clang++", X_OK) != 0)
        skip_because("it takes the cpu device and clang++");
    set_variable("PENSTOCK_CXX", "/usr/bin/clang++");
    check_every_form();
}

TEST(deep_calls_do_not_make_the_check_slow)
{
    enum { DEPTH = 24 };
    char source[4096] = KERNELS "__device__ __noinline__ float f0(float x) { return sinf(x); }\n";
    for (int i = 1; i <= DEPTH; i++)
        (void)snprintf(
            source + strlen(source), sizeof source - strlen(source),
            "__device__ __noinline__ float f%d(float x) { return f%d(x) + f%d(2 * x); }\n", i,
            i - 1, i - 1);
    (void)snprintf(source + strlen(source), sizeof source - strlen(source),
                   "KERNEL(xy_deep, p[AT(y)] = f%d(*p))\n", DEPTH);
    open_rig();
    assert_ok(BUILD(&rig, .source = source));
    assert_flags_follow_names(1);
    rig_close(&rig);
}

TEST(libraries_alone_need_no_y)
{
    static const char source[] =
        "#include <cooperative_groups.h>\n#include <cooperative_groups/reduce.h>\n"
        "#include <cub/block/block_scan.cuh>\nnamespace cg = cooperative_groups;\n" KERNELS
        "KERNEL(x_scans, cub::BlockScan<float, 256>().InclusiveSum(p[AT(x)], p[AT(x)]))\n"
        "KERNEL(x_ranks, auto grid = cg::this_grid(); p[grid.thread_rank()] = 1; grid.sync())\n"
        "KERNEL(x_tiles, auto tile = cg::tiled_partition<32>(cg::this_thread_block());\n"
        "    p[tile.meta_group_rank()] = cg::reduce(tile, p[AT(x)], cg::plus<float>()))\n"
        "KERNEL(xy_groups, p[cg::this_thread_block().group_index().y * w + AT(x)] = 1)\n";
    if (device_is("cpu"))
        skip_because("it has no such libraries");
    open_rig();
    assert_ok(BUILD(&rig, .source = source));
    assert_flags_follow_names(4);
    assert_ok(BUILD(&rig, .source = source, OPTIONS("-G")));
    for (size_t i = 0; i < 3; i++)
        assert_int_equal(penstock_program_kernel(rig.program, i)->flags &
                             ~(uint32_t)PENSTOCK_KERNEL_COALESCES,
                         PENSTOCK_KERNEL_GUARDED);
    rig_close(&rig);
}

TEST(ptx_tells_its_axes)
{
    if (device_is("cpu"))
        skip_because("it takes only source");
    open_rig();
    assert_ok(BUILD(&rig, .source = ".version 8.0\n.target sm_75\n.address_size 64\n"
                                    ".entry xy_rows(.param .u64 p) { .reg .u64 a; .reg .u32 y;\n"
                                    "    ld.param.u64 a, [p]; mov.u32 y, %ctaid.y;\n"
                                    "    mad.wide.u32 a, y, 4, a; st.u32 [a], y; }\n"));
    assert_flags_follow_names(1);
    rig_close(&rig);
}

TEST(a_kernel_with_rows_runs_only_in_a_grid_that_is_given)
{
    enum { WIDTH = 8, HEIGHT = 4 };
    if (device_is("nvrtc"))
        skip_because("it runs nothing");
    open_rig();
    assert_ok(BUILD(&rig, .source =
                              KERNELS "__global__ void k(int *y) {\n"
                                      "    if (AT(x) < 8) y[AT(y) * 8 + AT(x)] = AT(y); }\n"));
    assert_ok(rig_plan(&rig, (penstock_pipeline_options){SLOTS({"y", PENSTOCK_SLOT_OUTPUT})}));
    penstock_buffer *y = rig_buffer(&rig, NULL, sizeof(int[HEIGHT][WIDTH]));
    penstock_batch batch = {.items = (uint64_t)WIDTH * HEIGHT, BINDINGS(penstock_bind_buffer(y))};
    assert_refused(rig_run(&rig, batch), PENSTOCK_EINVAL,
                   "the shape of k: the kernel takes its place from blockIdx.y or threadIdx.y");

    penstock_shape shape = {.block = {WIDTH}};
    batch.shapes = &shape;
    batch.shape_count = 1;
    assert_refused(rig_run(&rig, batch), PENSTOCK_EINVAL, "give a grid and a block");
    shape = (penstock_shape){.grid = {1, 2}, .block = {WIDTH, HEIGHT / 2}};
    assert_ok(rig_run(&rig, batch));
    for (int i = 0; i < WIDTH * HEIGHT; i++)
        assert_int_equal(((const int *)penstock_buffer_data(y))[i], i / WIDTH);
    penstock_buffer_release(y);
    rig_close(&rig);
}
