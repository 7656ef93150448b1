/* The rig is the tests' shared fixture: a runtime with one pipeline, and the events and log that it
 * has reported. */
#ifndef TESTS_SUPPORT_RIG_H
#define TESTS_SUPPORT_RIG_H

#include "harness.h"

#include <pthread.h>
#include <uv.h>

/* These set an array and its count, in a penstock_pipeline_options and in a penstock_batch. */
#define SLOTS(...)                                                                                 \
    .slots = (penstock_slot[]){__VA_ARGS__}, .slot_count = LENGTH(((penstock_slot[]){__VA_ARGS__}))
#define BINDINGS(...)                                                                              \
    .bindings = (penstock_binding[]){__VA_ARGS__},                                                 \
    .binding_count = LENGTH(((penstock_binding[]){__VA_ARGS__}))

/* These do the same in a penstock_launch, and in the options that have launches. */
#define ARGS(...)                                                                                  \
    .args = (const char *[]){__VA_ARGS__}, .arg_count = LENGTH(((const char *[]){__VA_ARGS__}))
#define LAUNCHES(...)                                                                              \
    .launches = (penstock_launch[]){__VA_ARGS__},                                                  \
    .launch_count = LENGTH(((penstock_launch[]){__VA_ARGS__}))

/* Gives a kernel wait_for(nanoseconds), on both devices. */
#define TIMER_SOURCE                                                                               \
    "#ifndef PENSTOCK_CPU\n"                                                                       \
    "__device__ long long nanoseconds() {\n"                                                       \
    "    long long now;\n"                                                                         \
    "    asm volatile(\"mov.u64 %0, %%globaltimer;\" : \"=l\"(now));\n"                            \
    "    return now;\n"                                                                            \
    "}\n"                                                                                          \
    "#else\n"                                                                                      \
    "#include <time.h>\n"                                                                          \
    "#include <unistd.h>\n"                                                                        \
    "long long nanoseconds() {\n"                                                                  \
    "    timespec now;\n"                                                                          \
    "    clock_gettime(CLOCK_MONOTONIC, &now);\n"                                                  \
    "    return now.tv_sec * 1000000000LL + now.tv_nsec;\n"                                        \
    "}\n"                                                                                          \
    "#endif\n"                                                                                     \
    "__device__ void wait_for(long long time) {\n"                                                 \
    "    for (long long end = nanoseconds() + time; nanoseconds() < end;) {}\n"                    \
    "}\n"

struct rig {
    penstock_runtime *runtime;
    uv_loop_t *loop; /* or NULL */
    penstock_program *program;
    penstock_pipeline *pipeline;
    penstock_queue *queue; /* or NULL; it is on the rig's loop, if there is one */
    uint64_t compile_flags;
    bool adds;       /* its pipeline is one for in-out probes */
    bool may_replay; /* a probe can be right although it took several attempts */
    size_t ended;    /* probes that have been called back */
    bool closed;

    /* The rig records events and log lines here, unless the options have callbacks of their own. */
    struct seen_event {
        penstock_event event; /* its strings are copied to the fields below */
        char message[512];
        char kernel[32];
        size_t ended_before;
    } events[64];
    size_t event_count;
    char log[8192];
};

/* With a NULL source it compiles nothing. */
void rig_open(struct rig *rig, penstock_options options, const char *source);
/* The rig's programs are then unguarded, so that their faults and time-outs cost a worker. */
void rig_open_unguarded(struct rig *rig, penstock_options options, const char *source);
void rig_compile(struct rig *rig, const char *source);
void rig_await_program(struct rig *rig);

/* Both functions fill in the struct sizes. By default a plan has one launch of the rig's only
 * kernel. */
int rig_plan(struct rig *rig, penstock_pipeline_options plan);
int rig_run(struct rig *rig, penstock_batch batch);

/* These are callbacks for a batch's on_done. */
void expect_success(const penstock_result *result, void *user);
void ignore_result(const penstock_result *result, void *user);

/* Runs the callbacks that are due, or that come within a moment. */
void rig_turn(struct rig *rig);
#define RUN_UNTIL(rig, condition) REPEAT_UNTIL(condition, rig_turn(rig))

penstock_health health_of(struct rig *rig, size_t device);
penstock_runtime_stats rig_runtime_stats(const struct rig *rig);
penstock_stats rig_pipeline_stats(const struct rig *rig);
pid_t worker_of(struct rig *rig, size_t device); /* once one is ready */

/* A stopped worker reads nothing, so on its release it reads all that was submitted at once. */
pid_t hold_device(struct rig *rig, size_t device);
void release_worker(pid_t worker);

/* These apply to the first device. */
#define rig_health(rig) health_of((rig), 0)
#define rig_worker(rig) worker_of((rig), 0)
#define rig_hold_worker(rig) hold_device((rig), 0)
pid_t rig_standby(struct rig *rig); /* once one is warm */

/* Kills the worker, and waits until its loss is counted. `orders` are for the workers that start
 * afterwards. */
void rig_replace_worker(struct rig *rig, const char *orders);

/* A traced thread stays until its tracer has waited for it, so its process cannot finish exiting.
 * This imitates a worker whose copies the driver is still stopping. */
pid_t rig_hold_exit(struct rig *rig, pid_t worker);
void allow_exit(pid_t thread);

/* Returns the first event of this kind that has arrived, or NULL. */
const struct seen_event *rig_event(const struct rig *rig, uint32_t kind);
size_t rig_count_events(const struct rig *rig, uint32_t kind);

/* Waits until every batch so far has been called back. It is for a rig without a loop. */
void rig_drain(struct rig *rig);

void rig_begin_close(struct rig *rig, penstock_close_mode mode);
void rig_await_close(struct rig *rig);
void rig_close(struct rig *rig);

/* The buffer holds a copy of `contents`, or else poison. */
enum { POISON = 0xA5 };
penstock_buffer *rig_buffer(struct rig *rig, const void *contents, uint64_t size);
bool is_filled(const void *data, size_t size, unsigned char byte);

/* Sets the orders for workers that start from now on: the NAME=VALUE settings that test_worker.c
 * lists. The first call must come before the open, with " " if there are none yet. */
void give_orders(const char *format, ...) __attribute__((format(printf, 1, 2)));

#endif
