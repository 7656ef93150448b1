#include "stream.h"

#include <stdio.h>

static const char source[] = TIMER_SOURCE
    "enum Action { SUCCEED, LINGER, STALL, CRASH, OVERFLOW, OVERRUN,\n"
    "              STALL_ON_OVERFLOW };\n"
    "using u64 = unsigned long long;\n"
    "__global__ void advance(u64 *state, unsigned words, u64 salt) {\n"
    "    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;\n"
    "    if (i < words) state[i] = state[i] * 31 + salt + i;\n"
    "}\n"
    "__global__ void report(u64 *state, unsigned words, Action action,\n"
    "                       u64 salt, u64 *y, unsigned *length) {\n"
    "    if (threadIdx.x > 0) return;\n"
    "    if (action == LINGER) wait_for(100000000);\n"
    "    if (action == OVERFLOW) state[1] = 0;\n"
    "    bool follows_overflow = action == STALL_ON_OVERFLOW && state[1] == salt + 1;\n"
    "    if (action == STALL || follows_overflow) wait_for(10000000000);\n"
    "    if (action == CRASH) __trap();\n"
    "    if (action == OVERRUN) state[words] = 0;\n"
    "    y[0] = state[0];\n"
    "    y[1] = state[words - 1];\n"
    "    *length = action == OVERFLOW ? 3 : 2;\n"
    "}\n";

void rig_open_for_streams(struct rig *rig, penstock_options options)
{
    rig_open_unguarded(rig, options, source);
}

void rig_open_for_guarded_streams(struct rig *rig, penstock_options options)
{
    rig_open(rig, options, source);
}

int stream_plan(struct stream *stream, struct rig *rig, penstock_pipeline_options plan,
                penstock_slot state)
{
    state.name = "state";
    state.kind = PENSTOCK_SLOT_STATE;
    state.data_size = state.data_size ? state.data_size : 1000 * sizeof(uint64_t);
    *stream = (struct stream){.rig = rig, .words = (unsigned)(state.data_size / sizeof(uint64_t))};
    const uint64_t *start = state.data;
    stream->model[0] = start ? start[0] : 0;
    stream->model[1] = start ? start[stream->words - 1] : 0;
    penstock_slot slots[] = {state,
                             {"salt", PENSTOCK_SLOT_SCALAR},
                             {"action", PENSTOCK_SLOT_SCALAR},
                             {"y", PENSTOCK_SLOT_OUTPUT, .per_batch = 2, .length = "length"},
                             {"length", PENSTOCK_SLOT_LENGTH},
                             {"words", PENSTOCK_SLOT_COUNT, .count_of = "state"}};
    penstock_launch launches[] = {
        {rig->program, "advance", ARGS("state", "words", "salt"), .threads = "words"},
        {rig->program, "report", ARGS("state", "words", "action", "salt", "y", "length")}};
    plan.slots = slots;
    plan.slot_count = LENGTH(slots);
    plan.launches = launches;
    plan.launch_count = LENGTH(launches);
    int status = rig_plan(rig, plan);
    stream->pipeline = rig->pipeline;
    return status;
}

static void on_step_done(const penstock_result *result, void *user)
{
    struct step *step = user;
    struct stream *stream = step->stream;
    step->calls++;
    step->status = result->status;
    step->attempts = result->attempts;
    step->group_size = result->group_size;
    step->device = result->device;
    (void)snprintf(step->message, sizeof step->message, "%s", result->message);
    if (result->status == 0) {
        const uint64_t *y = penstock_buffer_data(step->out);
        stream->model[0] = stream->model[0] * 31 + step->salt;
        stream->model[1] = stream->model[1] * 31 + step->salt + stream->words - 1;
        stream->wrong += y[0] != stream->model[0] || y[1] != stream->model[1];
        stream->successes++;
    }
    penstock_buffer_release(step->out);
    if (step->then)
        step->then(step);
}

int step_submit(struct step *step, struct stream *stream, enum step_action action)
{
    static uint64_t last_salt;
    *step = (struct step){stream, step->deadline_ms, step->then, last_salt += 7919};
    int status = penstock_buffer_acquire(stream->rig->runtime, sizeof stream->model, &step->out);
    if (status != 0)
        return status;
    /* The worker refuses this batch, since only it knows how many blocks the items need. */
    penstock_shape shapes[] = {{{0}}, {.block = {1}}};
    penstock_batch batch = {PENSTOCK_BATCH_INIT,
                            .items = action == BAD_SHAPE ? UINT64_C(1) << 40 : 1,
                            BINDINGS(penstock_bind_nothing(), penstock_bind_uint(step->salt),
                                     penstock_bind_int(action), penstock_bind_buffer(step->out)),
                            .shapes = shapes,
                            .shape_count = LENGTH(shapes),
                            .deadline_ms = step->deadline_ms,
                            .on_done = on_step_done,
                            .user = step};
    status = penstock_submit(stream->pipeline, &batch, &step->id);
    if (status != 0)
        penstock_buffer_release(step->out);
    return status;
}

int step_run(struct stream *stream, enum step_action action)
{
    struct step step = {0};
    int status = step_submit(&step, stream, action);
    RUN_UNTIL(stream->rig, status != 0 || step.calls > 0);
    return status != 0 ? status : step.status;
}

void steps_start_together(struct step *steps, size_t count, struct stream *stream, size_t odd_one,
                          enum step_action action)
{
    pid_t worker = rig_hold_worker(stream->rig);
    for (size_t i = 0; i < count; i++)
        assert_ok(step_submit(&steps[i], stream, i == odd_one ? action : SUCCEED));
    release_worker(worker);
}

void assert_steps(const struct step *steps, size_t count, int status)
{
    for (size_t i = 0; i < count; i++) {
        assert_int_equal(steps[i].calls, 1);
        if (status == 0)
            assert_string_equal(steps[i].message, "");
        assert_string_equal(penstock_status_name(steps[i].status), penstock_status_name(status));
    }
}

void assert_stream(struct stream *stream, size_t successes)
{
    assert_int_equal(stream->wrong, 0);
    assert_int_equal(stream->successes, successes);
    penstock_buffer *copy = rig_buffer(stream->rig, NULL, stream->words * sizeof(uint64_t));
    assert_ok(penstock_submit_wait(
        stream->pipeline,
        &(penstock_batch){PENSTOCK_BATCH_INIT, BINDINGS(penstock_bind_read(copy))}));
    const uint64_t *words = penstock_buffer_data(copy);
    assert_int_equal(words[0], stream->model[0]);
    assert_int_equal(words[stream->words - 1], stream->model[1]);
    penstock_buffer_release(copy);
}
