/* Tests calls from threads that have a small stack, or that are cancelled. */
#include "support/probes.h"
#include "support/processes.h"

#include <penstock/arrow.h>
#include <penstock/tensor.h>

#include <errno.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The first size is what penstock.h promises. The second adds space for libc and the caller. */
enum { STATED_STACK_BYTES = 20 << 10, SMALL_STACK_BYTES = 32 << 10 };

/* libc takes the thread-local buffers of support/processes.c out of each thread's stack. */
enum { SUPPORT_LOCALS_BYTES = 3 * PATH_MAX };

static struct rig rig;

/* A tour makes every kind of call. It runs on a thread of its own, where a test cannot assert. */
static struct {
    penstock_runtime *runtime;
    penstock_program *program;
    penstock_pipeline *pipeline;
    penstock_buffer *buffer;
    penstock_exported_tensor *exported;
    bool is_cancelled;
    const char *stack_top;
    int failed_line;
    char failure[1024];
    bool is_complete;
} tour;

static void expect_at(int status, int expected, int line)
{
    if (status == expected || tour.failed_line != 0)
        return;
    tour.failed_line = line;
    (void)snprintf(tour.failure, sizeof tour.failure, "%s", penstock_last_error());
}

#define EXPECT(call, expected) expect_at((call), (expected), __LINE__)
#define STEP(call) EXPECT(call, 0)

/* Runs a call that is a cancellation point, with cancellation disabled. */
#define BLOCKING(step)                                                                             \
    (pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, NULL), (step),                                 \
     pthread_setcancelstate(PTHREAD_CANCEL_ENABLE, NULL))

enum { ITEMS = 16 << 10 };
static int numbers[ITEMS];
static int table[MIB]; /* large enough that the memory limits are read for it */

static void tour_operation(int status, penstock_program *const *program)
{
    STEP(status);
    penstock_program_release(*program);
}

static void tour_operations(void)
{
    static const penstock_variable variables[] = {{"x", PENSTOCK_VARIABLE_INPUT, PENSTOCK_F32},
                                                  {"y", PENSTOCK_VARIABLE_OUTPUT, PENSTOCK_F32}};
    static const double weight = 1;
    static const penstock_map map = {PENSTOCK_MAP_INIT, "y = x", variables, 2};
    static const penstock_filter filter = {PENSTOCK_FILTER_INIT, "x > 0", variables, 2};
    static const penstock_reduce reduce = {PENSTOCK_REDUCE_INIT, PENSTOCK_F64};
    static const penstock_scan scan = {PENSTOCK_SCAN_INIT, PENSTOCK_F64};
    static const penstock_histogram histogram = {PENSTOCK_HISTOGRAM_INIT, PENSTOCK_F32, .bins = 4};
    static const penstock_convolution convolution = {PENSTOCK_CONVOLUTION_INIT, PENSTOCK_F32,
                                                     .most_taps = 3};
    static const penstock_stencil stencil = {PENSTOCK_STENCIL_INIT, PENSTOCK_F32,
                                             .weights = &weight, 1, 1};
    static const penstock_transpose transpose = {PENSTOCK_TRANSPOSE_INIT, PENSTOCK_F32};
    static const penstock_gather gather = {PENSTOCK_GATHER_INIT, PENSTOCK_F32};
    static const penstock_product product = {PENSTOCK_PRODUCT_INIT, PENSTOCK_F32, .inner = 2, 2};
    penstock_runtime *runtime = tour.runtime;
    penstock_program *made;
    tour_operation(penstock_compile_map(runtime, &map, NULL, &made), &made);
    tour_operation(penstock_compile_filter(runtime, &filter, NULL, &made), &made);
    tour_operation(penstock_compile_reduce(runtime, &reduce, NULL, &made), &made);
    tour_operation(penstock_compile_scan(runtime, &scan, NULL, &made), &made);
    tour_operation(penstock_compile_histogram(runtime, &histogram, NULL, &made), &made);
    tour_operation(penstock_compile_convolution(runtime, &convolution, NULL, &made), &made);
    tour_operation(penstock_compile_stencil(runtime, &stencil, NULL, &made), &made);
    tour_operation(penstock_compile_transpose(runtime, &transpose, NULL, &made), &made);
    tour_operation(penstock_compile_gather(runtime, &gather, NULL, &made), &made);
    tour_operation(penstock_compile_product(runtime, &product, NULL, &made), &made);
}

static void tour_setting_up(void)
{
    static const penstock_compile_options source = {
        PENSTOCK_COMPILE_INIT,
        .source = "__global__ void add(const int *table, int *x, int *total, int n) {\n"
                  "    int i = blockIdx.x * blockDim.x + threadIdx.x;\n"
                  "    if (i < n) x[i] += table[0];\n"
                  "    if (i == 0) ++*total;\n"
                  "}\n"};
    static const penstock_slot slots[] = {
        {"table", PENSTOCK_SLOT_CONSTANT, .data = table, .data_size = sizeof table},
        {"x", PENSTOCK_SLOT_INOUT},
        {"total", PENSTOCK_SLOT_STATE, .data_size = sizeof(int)},
        {"n", PENSTOCK_SLOT_COUNT}};
    static penstock_launch launch;
    static const penstock_pipeline_options plan = {PENSTOCK_PIPELINE_INIT, .slots = slots,
                                                   LENGTH(slots), &launch, 1};
    static penstock_options options;
    options = with_test_defaults((penstock_options){0});
    STEP(penstock_open(&options, &tour.runtime));
    STEP(penstock_trace_start(tour.runtime, NULL));
    STEP(penstock_compile(tour.runtime, &source, &tour.program));
    BLOCKING(STEP(penstock_program_wait(tour.program, -1)));
    launch.program = tour.program;
    STEP(penstock_pipeline_create(tour.runtime, &plan, &tour.pipeline));
    table[0] = 1;
    STEP(penstock_pipeline_rewrite(tour.pipeline, "table", table, sizeof table));
    STEP(penstock_pipeline_replace(tour.pipeline, 0, tour.program, NULL));
    STEP(penstock_buffer_acquire(tour.runtime, sizeof numbers, &tour.buffer));
}

static void check_result(const penstock_result *result, void *user)
{
    (void)user;
    STEP(result->status);
}

static void tour_binder(uint64_t items, int expected, bool waits)
{
    static const int64_t shape = ITEMS;
    static const penstock_tensor tensor = {PENSTOCK_TENSOR_INIT, numbers, .shape = &shape,
                                           .ndim = 1, .bits = 32};
    static const penstock_batch batch = {PENSTOCK_BATCH_INIT, .on_done = check_result};
    penstock_binder *binder;
    STEP(penstock_binder_create(tour.pipeline, items, &binder));
    if (expected == 0)
        STEP(penstock_binder_set_tensor(binder, "x", &tensor));
    else
        STEP(penstock_binder_set(binder, "x", penstock_bind_range(tour.buffer, 0, 4)));
    if (waits)
        BLOCKING(EXPECT(penstock_binder_submit_wait(binder, &batch), expected));
    else
        EXPECT(penstock_binder_submit(binder, &batch, NULL), expected);
    penstock_binder_release(binder);
    BLOCKING(STEP(penstock_drain_wait(tour.runtime, NULL, -1)));
}

static void tour_batches(void)
{
    static penstock_binding bindings[2];
    static const penstock_batch batch = {PENSTOCK_BATCH_INIT, .items = ITEMS, .bindings = bindings,
                                         .binding_count = 2, .on_done = check_result};
    bindings[0] = penstock_bind_nothing();
    bindings[1] = penstock_bind_buffer(tour.buffer);
    /* The worker is asleep by now, so the submit has to write to its doorbell. */
    BLOCKING(sleep_milliseconds(100));
    STEP(penstock_submit(tour.pipeline, &batch, NULL));
    BLOCKING(STEP(penstock_dispatch(tour.runtime, -1)));
    BLOCKING(STEP(penstock_drain_wait(tour.runtime, NULL, -1)));
    bindings[1] = penstock_bind_memory(numbers, sizeof numbers);
    size_t accepted;
    STEP(penstock_submit_many(tour.pipeline, &batch, 1, NULL, &accepted));
    BLOCKING(STEP(penstock_drain_wait(tour.runtime, NULL, -1)));
    BLOCKING(STEP(penstock_submit_wait(tour.pipeline, &batch)));
    for (int waits = 0; waits <= 1; waits++) {
        tour_binder(ITEMS, 0, waits);
        /* A refused call uses the most stack, since it formats its message. */
        tour_binder(ITEMS, PENSTOCK_EINVAL, waits);
    }
    EXPECT(penstock_cancel(tour.runtime, 1), PENSTOCK_ENOENT);
    int total = 0;
    STEP(penstock_pipeline_copy_state(tour.pipeline, "total", &total, sizeof total));
    EXPECT(total, 5);
    EXPECT(numbers[ITEMS - 1], 4);
}

static void check_entries(const penstock_result *result, const penstock_entry *const *entries,
                          size_t count, void *user)
{
    (void)entries;
    (void)count;
    check_result(result, user);
}

static void tour_queue(void)
{
    static const penstock_queue_options options = {PENSTOCK_QUEUE_INIT, check_entries};
    static const penstock_batch batch = {PENSTOCK_BATCH_INIT, .items = 1};
    penstock_queue *queue;
    penstock_entry *entry;
    STEP(penstock_queue_create(tour.pipeline, &options, &queue));
    for (int round = 0; round < 2; round++) {
        STEP(penstock_queue_reserve(queue, 0, NULL, &entry));
        EXPECT(penstock_queue_submit(queue, &batch), PENSTOCK_EINVAL);
        STEP(penstock_queue_reserve(queue, 1, NULL, &entry));
        STEP(penstock_queue_submit(queue, &batch));
        STEP(round == 0 ? penstock_queue_dispatch(queue, -1)
                        : penstock_queue_close(queue, NULL, NULL));
    }
}

static void tour_figures(void)
{
    static penstock_health health = {PENSTOCK_HEALTH_INIT};
    static penstock_stats stats = {PENSTOCK_STATS_INIT};
    static penstock_explanation explanation = {PENSTOCK_EXPLANATION_INIT};
    STEP(penstock_get_health(tour.runtime, 0, &health));
    STEP(penstock_get_pipeline_stats(tour.pipeline, &stats));
    STEP(penstock_get_device_stats(tour.runtime, 0, &stats));
    BLOCKING(STEP(penstock_explain(tour.pipeline, -1, &explanation)));
    char *text = NULL;
    size_t size;
    STEP(penstock_render_metrics(tour.runtime, &text, &size));
    free(text);
    text = NULL;
    STEP(penstock_trace_take(tour.runtime, &text, &size));
    free(text);
}

static void tour_exports_and_close(void)
{
    static const int64_t shape = ITEMS;
    static penstock_tensor_output output = {PENSTOCK_TENSOR_OUTPUT_INIT,
                                            .type = PENSTOCK_TYPE_FLOAT, 4, 1, &shape};
    static penstock_arrow_output column = {PENSTOCK_ARROW_OUTPUT_INIT, "i"};
    static struct ArrowSchema schema;
    static struct ArrowArray array;
    output.buffer = column.values = tour.buffer;
    STEP(penstock_export_tensor(&output, 0, &tour.exported));
    STEP(penstock_export_arrow_batch(&column, 1, ITEMS, &schema, &array));
    if (array.release) {
        array.release(&array);
        schema.release(&schema);
    }
    STEP(penstock_buffer_release(tour.buffer));
    penstock_pipeline_release(tour.pipeline);
    penstock_program_release(tour.program);
    STEP(penstock_close(tour.runtime, PENSTOCK_CLOSE_DRAIN, NULL, NULL));
    STEP(penstock_close_wait(tour.runtime, PENSTOCK_CLOSE_DRAIN));
    penstock_exported_tensor_release(tour.exported);
}

static void *make_tour(void *unused)
{
    /* Calling each part through a pointer keeps its locals out of the other parts' stack frames. */
    static void (*volatile const parts[])(void) = {tour_setting_up, tour_operations,
                                                   tour_batches,    tour_queue,
                                                   tour_figures,    tour_exports_and_close};
    tour.stack_top = __builtin_frame_address(0);
    if (tour.is_cancelled)
        pthread_cancel(pthread_self());
    for (size_t i = 0; i < LENGTH(parts); i++)
        parts[i]();
    tour.is_complete = true;
    pthread_testcancel();
    return unused;
}

static void run_tour(const pthread_attr_t *attributes, bool is_cancelled)
{
    memset(&tour, 0, sizeof tour);
    memset(numbers, 0, sizeof numbers);
    tour.is_cancelled = is_cancelled;
    pthread_t thread;
    void *result;
    assert_int_equal(pthread_create(&thread, attributes, make_tour, NULL), 0);
    assert_int_equal(pthread_join(thread, &result), 0);
    if (tour.failed_line != 0)
        fail_msg("the step on line %d failed: %s", tour.failed_line, tour.failure);
    assert_true(tour.is_complete);
    assert_true(result == (is_cancelled ? PTHREAD_CANCELED : NULL));
}

static void skip_if_sanitized(void)
{
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
    skip_because("a sanitizer makes stack frames larger");
#endif
}

/* This test comes first, so that it includes the stack that the dynamic linker's lazy binding
 * uses. */
TEST(no_call_takes_more_than_the_stated_stack)
{
    skip_if_sanitized();
    static _Alignas(4096) char stack[MIB];
    memset(stack, POISON, MIB);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    assert_int_equal(pthread_attr_setstack(&attributes, stack, MIB), 0);
    run_tour(&attributes, false);
    pthread_attr_destroy(&attributes);
    const char *deepest = stack;
    while (*deepest == (char)POISON)
        deepest++;
    print_message("the deepest call took %td bytes\n", tour.stack_top - deepest);
    assert_in_range(tour.stack_top - deepest, 1, STATED_STACK_BYTES);
}

TEST(calls_work_on_a_small_stack_and_the_librarys_threads_do_not_take_a_tiny_default)
{
    skip_if_sanitized();
    size_t least = (size_t)sysconf(_SC_THREAD_STACK_MIN);
    size_t small = SMALL_STACK_BYTES + SUPPORT_LOCALS_BYTES;
    pthread_attr_t before;
    pthread_attr_t attributes;
    assert_int_equal(pthread_getattr_default_np(&before), 0);
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, least);
    assert_int_equal(pthread_setattr_default_np(&attributes), 0);
    pthread_attr_setstacksize(&attributes, small > least ? small : least);
    run_tour(&attributes, false);
    assert_int_equal(pthread_setattr_default_np(&before), 0);
    pthread_attr_destroy(&attributes);
    pthread_attr_destroy(&before);
}

TEST(a_pending_cancel_waits_for_a_call_that_is_a_cancellation_point)
{
    run_tour(NULL, true);
}

static struct probe probe;
static _Atomic pid_t sleeper;

static void *dispatch_forever(void *unused)
{
    sleeper = gettid();
    while (penstock_dispatch(rig.runtime, -1) == 0)
        continue;
    return unused;
}

static void *dispatch_without_sleeping(void *unused)
{
    while (penstock_dispatch(rig.runtime, 0) == 0)
        continue;
    return unused;
}

static void *drain_pipeline(void *unused)
{
    sleeper = gettid();
    penstock_drain_wait(rig.runtime, rig.pipeline, -1);
    return unused;
}

static void *await_program(void *unused)
{
    sleeper = gettid();
    penstock_program_wait(rig.program, -1);
    return unused;
}

static void *submit_forever(void *unused)
{
    sleeper = gettid();
    while (probe_submit_wait(&probe) == 0)
        continue;
    return unused;
}

static pthread_t start_sleeper(void *(*run)(void *))
{
    pthread_t thread;
    sleeper = 0;
    assert_int_equal(pthread_create(&thread, NULL, run, NULL), 0);
    WAIT_UNTIL(sleeper != 0 && is_asleep(sleeper));
    return thread;
}

static void join_cancelled(pthread_t thread)
{
    void *result = NULL;
    int failure;
    WAIT_UNTIL((failure = pthread_tryjoin_np(thread, &result)) != EBUSY);
    assert_true(failure == 0 && result == PTHREAD_CANCELED);
}

static void cancel(pthread_t thread)
{
    assert_int_equal(pthread_cancel(thread), 0);
    join_cancelled(thread);
}

static void skip_if_thread_sanitized(void)
{
#ifdef __SANITIZE_THREAD__
    skip_because("ThreadSanitizer misses the locks of a thread that was cancelled in poll()");
#endif
}

TEST(threads_that_wait_can_be_cancelled_in_any_order_and_the_runtime_goes_on)
{
    skip_if_thread_sanitized();
    rig_open_for_probes(&rig, (penstock_options){.stall_timeout_ms = PENSTOCK_OFF});
    pid_t worker = rig_hold_worker(&rig);
    probe_start(&probe, &rig, 100, COMPUTE);
    /* The first thread sleeps on the doorbell, and the others queue up behind it. */
    void *(*const kinds[])(void *) = {dispatch_forever, drain_pipeline, dispatch_forever};
    for (size_t first = 0; first < LENGTH(kinds); first++) {
        pthread_t threads[LENGTH(kinds)];
        for (size_t i = 0; i < LENGTH(kinds); i++)
            threads[i] = start_sleeper(kinds[i]);
        for (size_t i = 0; i < LENGTH(kinds); i++)
            cancel(threads[(first + i) % LENGTH(kinds)]);
    }
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, dispatch_without_sleeping, NULL), 0);
    cancel(thread);
    release_worker(worker);
    rig_drain(&rig);
    assert_right_and_in_order(&probe, 1);

    /* If a cancelled wait leaked a reference, the pipeline's program would stay in the store. */
    penstock_pipeline_release(rig.pipeline);
    penstock_program_release(rig.program);
    RUN_UNTIL(&rig, bytes_held_open(getpid(), "penstock-store") == 0);
    rig_close(&rig);
}

TEST(a_wait_for_a_program_can_be_cancelled)
{
    skip_if_thread_sanitized();
    if (!device_is("cpu"))
        skip_because("it takes a compiler that can be made to hang");
    set_variable("PENSTOCK_CXX", scratch_file("c++", "#!/bin/sh\nexec sleep 100\n"));
    rig_open(&rig, (penstock_options){0}, NULL);
    penstock_compile_options source = {PENSTOCK_COMPILE_INIT, .source = "__global__ void k() {}"};
    assert_ok(penstock_compile(rig.runtime, &source, &rig.program));
    cancel(start_sleeper(await_program));
    assert_refused(penstock_program_wait(rig.program, 0), PENSTOCK_EPENDING, NULL);
    rig_close(&rig);
}

static atomic_bool callback_has_ended;

static void reach_cancellation_point(struct probe *ended)
{
    (void)ended;
    pthread_testcancel();
    callback_has_ended = true;
}

TEST(a_cancelled_submit_wait_first_finishes_its_batch_and_its_callback)
{
    rig_open_for_probes(&rig, (penstock_options){.stall_timeout_ms = PENSTOCK_OFF});
    pid_t worker = rig_hold_worker(&rig);
    assert_ok(probe_prepare(&probe, &rig, 100, COMPUTE));
    probe.then = reach_cancellation_point;
    pthread_t thread = start_sleeper(submit_forever);
    WAIT_UNTIL(penstock_drain_wait(rig.runtime, NULL, 0) == PENSTOCK_EPENDING);
    assert_int_equal(pthread_cancel(thread), 0);
    sleep_milliseconds(50);
    assert_int_equal(pthread_tryjoin_np(thread, NULL), EBUSY);
    release_worker(worker);
    join_cancelled(thread);
    assert_true(callback_has_ended);
    assert_right_and_in_order(&probe, 1);
    rig_close(&rig);
}
