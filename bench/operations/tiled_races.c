#include "operations/races.h"

#define TRANSPOSE_TARGET 0.85
#define SMALL_STENCIL_TARGET 0.65
#define PRODUCT_TARGET 0.7

/* For sums of under a hundred terms, and of thousands. TF32 would fail the second. */
#define SHORT_SUM_TOLERANCE 1e-4F
#define LONG_SUM_TOLERANCE 1e-3F

enum { MAX_STENCIL_SIDE = 9, TAPS = 32, GATHER_STRIDE = 4 };

static struct attempt on_image(const struct track *track, const char *name, double target)
{
    return (struct attempt){name, target, .x = track->floats,
                            .extras = {{"width", PENSTOCK_SLOT_SCALAR}},
                            .bindings = {penstock_bind_uint(track->inputs.side)}};
}

/* One that reads an array and writes one. */
static struct task one_pass(const struct track *track, reference_fn *reference, size_t extent,
                            float tolerance)
{
    return (struct task){.reference = reference,
                         .y_count = track->inputs.count,
                         .work = 2 * array_bytes(track),
                         .extent = extent,
                         .tolerance = tolerance};
}

static void race_transpose(struct track *track)
{
    penstock_transpose transpose = {PENSTOCK_TRANSPOSE_INIT, .type = PENSTOCK_F32};
    struct attempt attempt = on_image(track, NULL, TRANSPOSE_TARGET);
    check(penstock_compile_transpose(track->runtime, &transpose, NULL, &attempt.launch.program));
    begin_against_copy(track, "transpose, float");
    enter_attempt(track, &attempt, one_pass(track, plain_transpose, 0, 0));
    finish_contest(track);
}

/* Random weights cannot be separated, so both kernels do the same arithmetic. */
static void race_stencil(struct track *track, const char *name, uint32_t side, double target)
{
    double weights[MAX_STENCIL_SIDE * MAX_STENCIL_SIDE];
    for (uint32_t i = 0; i < side * side; i++)
        weights[i] = (double)track->inputs.floats[i];
    penstock_stencil stencil = {PENSTOCK_STENCIL_INIT, .type = PENSTOCK_F32, .weights = weights,
                                .columns = side, .rows = side};
    struct attempt tiled = on_image(track, "Penstock", target);
    check(penstock_compile_stencil(track->runtime, &stencil, NULL, &tiled.launch.program));

    char kernel[32];
    (void)snprintf(kernel, sizeof kernel, "untiled<%u>", side);
    uint32_t cells = (uint32_t)track->inputs.side;
    penstock_shape shape = {.grid = {cells / 32, cells / 8}, .block = {32, 8}};
    struct attempt untiled = on_image(track, "a plain kernel, untiled", 0);
    untiled.launch = (penstock_launch){track->kernels, kernel, .shape = &shape};
    untiled.extras[1] = (penstock_slot){"weights", PENSTOCK_SLOT_SCALAR};
    untiled.bindings[1] = penstock_bind_bytes(track->inputs.floats, sizeof(float) * side * side);

    struct task task = one_pass(track, plain_stencil, side, SHORT_SUM_TOLERANCE);
    begin_against_copy(track, name);
    enter_attempt(track, &tiled, task);
    enter_attempt(track, &untiled, task);
    finish_contest(track);
}

static void race_convolution(struct track *track)
{
    penstock_convolution convolution = {PENSTOCK_CONVOLUTION_INIT, .type = PENSTOCK_F32,
                                        .most_taps = TAPS};
    struct attempt attempt = {
        .x = track->floats,
        .extras = {{"taps", PENSTOCK_SLOT_CONSTANT, .data = track->inputs.floats,
                    .data_size = TAPS * sizeof(float)},
                   {"history", PENSTOCK_SLOT_STATE}}};
    check(
        penstock_compile_convolution(track->runtime, &convolution, NULL, &attempt.launch.program));
    begin_against_copy(track, "convolution, 32 taps, float");
    enter_attempt(track, &attempt, one_pass(track, plain_convolution, TAPS, SHORT_SUM_TOLERANCE));
    finish_contest(track);
}

static void race_gather(struct track *track)
{
    penstock_gather gather = {PENSTOCK_GATHER_INIT, .type = PENSTOCK_F32};
    struct attempt attempt = {
        .x = track->floats,
        .extras = {{"first", PENSTOCK_SLOT_SCALAR}, {"stride", PENSTOCK_SLOT_SCALAR}},
        .bindings = {penstock_bind_uint(0), penstock_bind_uint(GATHER_STRIDE)}};
    check(penstock_compile_gather(track->runtime, &gather, NULL, &attempt.launch.program));
    /* The stride is shorter than the memory's unit of transfer, so all of x has to be read. */
    struct task task = {.reference = plain_gather,
                        .y_count = track->inputs.count / GATHER_STRIDE,
                        .work = array_bytes(track) + array_bytes(track) / GATHER_STRIDE,
                        .extent = GATHER_STRIDE};
    begin_against_copy(track, "gather, every 4th float");
    enter_attempt(track, &attempt, task);
    finish_contest(track);
}

static void race_product(struct track *track)
{
    size_t side = track->inputs.side / 4;
    size_t bytes = side * side * sizeof(float);
    penstock_product product = {PENSTOCK_PRODUCT_INIT, .type = PENSTOCK_F32, .inner = side,
                                .columns = side};
    struct attempt attempt = {
        .target = PRODUCT_TARGET,
        .items = side,
        .extras = {{"weights", PENSTOCK_SLOT_CONSTANT, .data = track->inputs.floats + side * side,
                    .data_size = bytes}}};
    check(penstock_compile_product(track->runtime, &product, NULL, &attempt.launch.program));
    check(penstock_constant_create(track->runtime, track->inputs.floats, bytes, &attempt.x));
    struct task task = {.reference = plain_product,
                        .y_count = side * side,
                        .work = 2 * (double)(side * side * side),
                        .extent = side,
                        .tolerance = LONG_SUM_TOLERANCE};
    begin_contest(track, "matrix product, float", "GFLOP/s");
    enter_peer(track, "cuBLAS without TF32", PEER_PRODUCT, task);
    enter_attempt(track, &attempt, task);
    finish_contest(track);
}

void race_tiled_operations(struct track *track)
{
    race_transpose(track);
    race_stencil(track, "stencil, 3 by 3, float", 3, SMALL_STENCIL_TARGET);
    race_stencil(track, "stencil, 9 by 9, float", MAX_STENCIL_SIDE, 0);
    race_convolution(track);
    race_gather(track);
    race_product(track);
}
