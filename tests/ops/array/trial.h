/* What the tests of the array operations share: a rig, sizes, and short ways to compile. */
#ifndef TESTS_OPS_ARRAY_TRIAL_H
#define TESTS_OPS_ARRAY_TRIAL_H

#include "ops/arrays.h"

#define VARIABLES(...)                                                                             \
    .variables = (penstock_variable[]){__VA_ARGS__},                                               \
    .variable_count = LENGTH(((penstock_variable[]){__VA_ARGS__}))
#define INPUT(name, type)                                                                          \
    {                                                                                              \
        name, PENSTOCK_VARIABLE_INPUT, PENSTOCK_##type                                             \
    }
#define OUTPUT(name, type)                                                                         \
    {                                                                                              \
        name, PENSTOCK_VARIABLE_OUTPUT, PENSTOCK_##type                                            \
    }
#define SCALAR(name, type)                                                                         \
    {                                                                                              \
        name, PENSTOCK_VARIABLE_SCALAR, PENSTOCK_##type                                            \
    }

/* A checked pipeline, and a batch that has to succeed. */
#define PLAN(...)                                                                                  \
    assert_ok(rig_plan(                                                                            \
        &rig, (penstock_pipeline_options){.flags = PENSTOCK_PIPELINE_CHECKED, __VA_ARGS__}))
#define RUN(count, ...)                                                                            \
    assert_ok(rig_run(&rig, (penstock_batch){.items = (count), BINDINGS(__VA_ARGS__)}))

extern struct rig rig;

void open_rig(void);

/* Each fills in the sizes, and gives the rig a program that has compiled without a warning. */
penstock_program *use_map(penstock_map map);
penstock_program *use_filter(penstock_filter filter);
penstock_program *use_reduce(penstock_reduce reduce);
penstock_program *use_scan(penstock_scan scan);
penstock_program *use_histogram(penstock_histogram histogram);

/* The bytes of a tile of the widest array, where there are few arrays. */
enum { MAP_TILE = 8192, SWEEP_TILE = 32768, LOOK_BACK_TILE = 40960 };

/* From 0 to more tiles than the device runs at once, which $TEST_MANY_TILES can change. */
enum { SIZE_COUNT = 8 };
size_t size_to_try(size_t index, size_t tile_bytes, size_t element_size);

/* Keeps what a result tells of the first slots: give a batch .on_done and .user. */
struct outcome {
    uint64_t used[PENSTOCK_MAX_VARIABLES];
    uint64_t needed[PENSTOCK_MAX_VARIABLES];
};
void keep_outcome(const penstock_result *result, void *outcome);

/* The same elements, which must not be released apart from the whole. */
struct array first_of(struct array array, size_t count);
penstock_binding bind_part(struct array array, size_t first, size_t count);

/* The elements that are greater than `least`. */
struct array reference_threshold(struct array x, double least);

#endif
