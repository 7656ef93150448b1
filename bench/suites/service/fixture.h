/* A runtime with memory to work on, and the pipelines and batches that the parts make on it. */
#ifndef BENCH_SUITES_SERVICE_FIXTURE_H
#define BENCH_SUITES_SERVICE_FIXTURE_H

#include "suites/service/kernels.h"
#include "suites/service/region.h"

#include <uv.h>

enum { DEFAULT_QUEUE_LIMIT = 1024, QUEUE_LIMIT = 4096 };

struct service_fixture {
    penstock_runtime *runtime;
    bool has_loop;
    uv_loop_t loop;
    struct region region;
    penstock_program *programs[KERNEL_COUNT];
};

/* The caller must first set `has_loop`. */
void open_fixture(struct service_fixture *fixture, penstock_options options, size_t region_bytes);
void close_fixture(struct service_fixture *fixture);

/* The shared fixture has a loop, default options and a ready standby. The first call opens it. */
struct service_fixture *shared_fixture(void);
void close_shared_fixture(void);

struct region make_pool_region(struct service_fixture *fixture, size_t bytes);

/* This fills in the slots and the launch, and `options` gives the rest. */
penstock_pipeline *make_pipeline(struct service_fixture *fixture, enum kernel kernel,
                                 penstock_pipeline_options options);

/* A callback that stops the uv_loop_t that it is given. */
void stop_loop(void *loop);

/* Stops the fixture's loop once every accepted batch has been called back. Any thread may call it.
 */
void stop_when_drained(struct service_fixture *fixture);

enum { IN_SLOT, OUT_SLOT };
enum { MAP_BINDINGS = 2, SCRAMBLE_BINDINGS = 4 };

/* Returns the batch at `offset` in `batches`, which must lie in `region`. It has no callback yet.
 * It points to `bindings`, which needs MAP_BINDINGS entries for MAP and BLOCK_SUM, and
 * SCRAMBLE_BINDINGS for the others. The last of those is the rounds. */
penstock_batch describe_batch(enum kernel kernel, const struct region *region,
                              const struct batches *batches, size_t offset,
                              penstock_binding *bindings);

/* Submits the batch that is reserved in a queue of a SCRAMBLE pipeline, or dies. */
void submit_reserved(penstock_queue *queue, size_t bytes, unsigned rounds);

#endif
