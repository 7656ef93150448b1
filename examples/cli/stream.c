#include "stream.h"

#include "sizing.h"

#include <assert.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

struct open_batch {
    penstock_binding bindings[PENSTOCK_MAX_PARAMS];
    uint64_t items;
    bool ended;
    int status;
    char message[1024];
};

struct flow {
    struct stream *stream;
    penstock_runtime *runtime;
    penstock_pipeline *pipeline;
    struct open_batch ring[MOST_OPEN_BATCHES];
    uint64_t submitted;
    bool input_ended;
};

static int acquire_buffers(struct flow *flow, struct open_batch *batch)
{
    const struct stream *stream = flow->stream;
    for (size_t i = 0; i < stream->column_count; i++) {
        const struct column *column = &stream->columns[i];
        batch->bindings[i] = column->argument->value;
        if (!is_streamed(column))
            continue;
        penstock_buffer *buffer;
        if (penstock_buffer_acquire(
                flow->runtime, bytes_in_batch(stream, column, stream->batch_items), &buffer) != 0)
            return FAIL_FROM_LIBRARY();
        batch->bindings[i] = penstock_bind_buffer(buffer);
    }
    return CLI_DONE;
}

static int read_batch(struct stream *stream, struct open_batch *batch)
{
    const struct column *first = NULL;
    for (size_t i = 0; i < stream->column_count; i++) {
        struct column *column = &stream->columns[i];
        if (!is_input(column))
            continue;
        penstock_buffer *buffer = batch->bindings[i].value.buffer;
        uint64_t bytes;
        int status = input_read(&column->input, penstock_buffer_data(buffer),
                                penstock_buffer_size(buffer), &bytes);
        if (status == CLI_DONE)
            status = check_whole_items(column, column->input.bytes_read);
        if (status != CLI_DONE)
            return status;
        uint64_t items = bytes / unit_bytes(column);
        if (first && items != batch->items) {
            const struct column *shorter = items < batch->items ? column : first;
            return FAIL(CLI_BAD_INPUT,
                        "the inputs differ in length: %s ends after %ju items, but %s goes on",
                        shorter->input.name,
                        (uintmax_t)(shorter->input.bytes_read / unit_bytes(shorter)),
                        (shorter == first ? column : first)->input.name);
        }
        first = first ? first : column;
        batch->items = items;
    }
    return CLI_DONE;
}

static void on_done(const penstock_result *result, void *user)
{
    struct open_batch *batch = user;
    batch->ended = true;
    batch->status = result->status;
    (void)snprintf(batch->message, sizeof batch->message, "%s", result->message);
}

static struct open_batch *batch_of(struct flow *flow, uint64_t number)
{
    return &flow->ring[number % flow->stream->open_batches];
}

static int submit_next(struct flow *flow)
{
    struct stream *stream = flow->stream;
    struct open_batch *batch = batch_of(flow, flow->submitted);
    int status = read_batch(stream, batch);
    if (status != CLI_DONE)
        return status;
    flow->input_ended = batch->items < stream->batch_items;
    if (stream->line->is_one_batch && !flow->input_ended)
        return FAIL(CLI_BAD_INPUT, "the input has grown since --batch all took its size");
    for (size_t i = 0; i < stream->column_count; i++)
        if (stream->columns[i].argument->is_first_item)
            batch->bindings[i] = penstock_bind_uint(flow->submitted * stream->batch_items);
    batch->ended = false;
    penstock_batch request = {PENSTOCK_BATCH_INIT,         .items = batch->items,
                              .bindings = batch->bindings, .binding_count = stream->column_count,
                              .on_done = on_done,          .user = batch};
    int refusal = penstock_submit(flow->pipeline, &request, NULL);
    if (refusal != 0 && refusal != PENSTOCK_EDEVICELOST && refusal != PENSTOCK_ESUSPENDED)
        return FAIL_FROM_LIBRARY();
    /* These wait for their turn, since an earlier batch is their cause. */
    if (refusal != 0) {
        on_done(&(penstock_result){.status = refusal, .message = penstock_last_error()}, batch);
        flow->input_ended = true;
    }
    flow->submitted++;
    return CLI_DONE;
}

static struct open_batch *await_batch(struct flow *flow, uint64_t number)
{
    struct open_batch *batch = batch_of(flow, number);
    while (!batch->ended)
        penstock_dispatch(flow->runtime, -1);
    return batch;
}

/* An in-out keeps the bytes that were read, since zeros would destroy the only copy. */
static int take_failure(struct stream *stream, const struct open_batch *batch)
{
    say("batch %ju: %s (%ju items from item %ju)", (uintmax_t)stream->batches, batch->message,
        (uintmax_t)batch->items, (uintmax_t)stream->items);
    if (!stream->line->keep_going || batch->status == PENSTOCK_EDEVICELOST)
        return CLI_BATCH_FAILED;
    stream->failed_batches++;
    for (size_t i = 0; i < stream->column_count; i++)
        if (stream->columns[i].argument->kind == PENSTOCK_SLOT_OUTPUT)
            memset(penstock_buffer_data(batch->bindings[i].value.buffer), 0,
                   bytes_in_batch(stream, &stream->columns[i], batch->items));
    return CLI_DONE;
}

static int write_oldest(struct flow *flow)
{
    struct stream *stream = flow->stream;
    const struct open_batch *batch = await_batch(flow, stream->batches);
    if (batch->status != 0 && take_failure(stream, batch) != CLI_DONE)
        return CLI_BATCH_FAILED;
    /* An empty batch only found the end of the input, and must not add to an out,batch=. */
    bool counts = batch->items > 0 || stream->line->is_one_batch;
    for (size_t i = 0; counts && i < stream->column_count; i++) {
        struct column *column = &stream->columns[i];
        if (is_output(column) && is_streamed(column) &&
            output_write(&column->output, penstock_buffer_data(batch->bindings[i].value.buffer),
                         bytes_in_batch(stream, column, batch->items)) != CLI_DONE)
            return CLI_BAD_INPUT;
    }
    stream->items += batch->items;
    stream->batches++;
    return CLI_DONE;
}

/* Whoever feeds a pipe may be waiting for these results before sending more. */
static int write_all_open(void *user)
{
    struct flow *flow = user;
    int status = CLI_DONE;
    while (status == CLI_DONE && flow->stream->batches < flow->submitted)
        status = write_oldest(flow);
    return status;
}

/* A batch of no items launches nothing, and only reads. */
static int write_state(struct flow *flow, size_t index)
{
    struct column *column = &flow->stream->columns[index];
    penstock_buffer *buffer;
    if (penstock_buffer_acquire(flow->runtime, unit_bytes(column), &buffer) != 0)
        return FAIL_FROM_LIBRARY();
    penstock_binding bindings[PENSTOCK_MAX_PARAMS] = {0};
    bindings[index] = penstock_bind_read(buffer);
    penstock_batch request = {PENSTOCK_BATCH_INIT, .bindings = bindings,
                              .binding_count = index + 1};
    if (penstock_submit_wait(flow->pipeline, &request) != 0)
        return FAIL(CLI_BATCH_FAILED, "cannot fetch the state for %s: %s", column->output.name,
                    penstock_last_error());
    return output_write(&column->output, penstock_buffer_data(buffer), unit_bytes(column));
}

static uint64_t now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

int stream_run(struct stream *stream, penstock_runtime *runtime, penstock_pipeline *pipeline)
{
    assert(stream->open_batches > 0);
    struct flow flow = {.stream = stream, .runtime = runtime, .pipeline = pipeline};
    for (size_t i = 0; i < stream->column_count; i++) {
        stream->columns[i].input.before_waiting = write_all_open;
        stream->columns[i].input.user = &flow;
    }

    int status = CLI_DONE;
    for (size_t i = 0; status == CLI_DONE && i < stream->open_batches; i++)
        status = acquire_buffers(&flow, &flow.ring[i]);
    uint64_t start = now();
    while (status == CLI_DONE && (!flow.input_ended || stream->batches < flow.submitted)) {
        bool has_room = flow.submitted - stream->batches < stream->open_batches;
        status = has_room && !flow.input_ended ? submit_next(&flow) : write_oldest(&flow);
    }
    for (size_t i = 0; status == CLI_DONE && i < stream->column_count; i++)
        if (is_state(&stream->columns[i]))
            status = write_state(&flow, i);
    stream->seconds = (double)(now() - start) / 1e9;
    /* Open batches point into `flow`. */
    penstock_close_wait(runtime, status == CLI_DONE ? PENSTOCK_CLOSE_DRAIN : PENSTOCK_CLOSE_ABORT);
    return status;
}
