#include "stream.h"

#include <stdio.h>
#include <string.h>
#include <time.h>

/* Enough to keep the device busy while this thread reads and writes. */
enum { BATCHES_OPEN = 4 };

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
    struct open_batch ring[BATCHES_OPEN];
    uint64_t submitted;
    bool input_ended;
};

static int check_whole_elements(const struct column *column, uint64_t bytes)
{
    if (bytes % column->element_size == 0)
        return CLI_DONE;
    return FAIL(
        CLI_BAD_INPUT, "%s has %ju bytes, which is not a whole number of %ju-byte elements (%s)",
        column->input.name, (uintmax_t)bytes, (uintmax_t)column->element_size, column->type);
}

int stream_check_sizes(const struct stream *stream)
{
    const struct column *first = NULL;
    for (const struct column *column = stream->columns;
         column < stream->columns + stream->column_count; column++) {
        if (!is_input(column) || !column->input.size_known)
            continue;
        if (check_whole_elements(column, column->input.size) != CLI_DONE)
            return CLI_BAD_INPUT;
        first = first ? first : column;
        uint64_t expected = first->input.size / first->element_size;
        uint64_t items = column->input.size / column->element_size;
        if (items != expected)
            return FAIL(
                CLI_BAD_INPUT, "the inputs differ in length: %s has %ju items, and %s has %ju",
                first->input.name, (uintmax_t)expected, column->input.name, (uintmax_t)items);
    }
    return CLI_DONE;
}

uint64_t stream_pool_bytes(const struct stream *stream)
{
    uint64_t total = 0;
    for (size_t i = 0; i < stream->column_count; i++) {
        const struct column *column = &stream->columns[i];
        uint64_t buffers = is_input(column) || is_output(column) ? BATCHES_OPEN : 0;
        uint64_t bytes;
        if (__builtin_mul_overflow(stream->batch_items, buffers * column->element_size, &bytes) ||
            __builtin_add_overflow(total, bytes, &total) ||
            __builtin_add_overflow(total, buffers * PENSTOCK_BUFFER_ALIGNMENT, &total))
            return UINT64_MAX;
    }
    return total;
}

static int acquire_buffers(struct flow *flow, struct open_batch *batch)
{
    const struct stream *stream = flow->stream;
    for (size_t i = 0; i < stream->column_count; i++) {
        const struct column *column = &stream->columns[i];
        batch->bindings[i] = column->argument->value;
        if (!is_input(column) && !is_output(column))
            continue;
        penstock_buffer *buffer;
        if (penstock_buffer_acquire(flow->runtime, stream->batch_items * column->element_size,
                                    &buffer) != 0)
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
            status = check_whole_elements(column, column->input.bytes_read);
        if (status != CLI_DONE)
            return status;
        uint64_t items = bytes / column->element_size;
        if (first && items != batch->items) {
            const struct column *shorter = items < batch->items ? column : first;
            return FAIL(CLI_BAD_INPUT,
                        "the inputs differ in length: %s ends after %ju items, but %s goes on",
                        shorter->input.name,
                        (uintmax_t)(shorter->input.bytes_read / shorter->element_size),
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

static int submit_next(struct flow *flow)
{
    struct open_batch *batch = &flow->ring[flow->submitted % BATCHES_OPEN];
    int status = read_batch(flow->stream, batch);
    if (status != CLI_DONE)
        return status;
    flow->input_ended = batch->items < flow->stream->batch_items;
    batch->ended = false;
    penstock_batch request = {
        PENSTOCK_BATCH_INIT,         .items = batch->items,
        .bindings = batch->bindings, .binding_count = flow->stream->column_count,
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
    struct open_batch *batch = &flow->ring[number % BATCHES_OPEN];
    while (!batch->ended)
        penstock_dispatch(flow->runtime, -1);
    return batch;
}

/* An in-out keeps the bytes that were read, since zeros would destroy the only copy. */
static int take_failure(struct stream *stream, const struct open_batch *batch)
{
    say("batch %ju: %s (%ju items from item %ju)", (uintmax_t)stream->batches, batch->message,
        (uintmax_t)batch->items, (uintmax_t)stream->items);
    if (!stream->keep_going || batch->status == PENSTOCK_EDEVICELOST)
        return CLI_BATCH_FAILED;
    stream->failed_batches++;
    for (size_t i = 0; i < stream->column_count; i++)
        if (stream->columns[i].argument->kind == PENSTOCK_SLOT_OUTPUT)
            memset(penstock_buffer_data(batch->bindings[i].value.buffer), 0,
                   batch->items * stream->columns[i].element_size);
    return CLI_DONE;
}

static int write_oldest(struct flow *flow)
{
    struct stream *stream = flow->stream;
    const struct open_batch *batch = await_batch(flow, stream->batches);
    if (batch->status != 0 && take_failure(stream, batch) != CLI_DONE)
        return CLI_BATCH_FAILED;
    for (size_t i = 0; i < stream->column_count; i++) {
        struct column *column = &stream->columns[i];
        if (is_output(column) &&
            output_write(&column->output, penstock_buffer_data(batch->bindings[i].value.buffer),
                         batch->items * column->element_size) != CLI_DONE)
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

static uint64_t now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

int stream_run(struct stream *stream, penstock_runtime *runtime, penstock_pipeline *pipeline)
{
    struct flow flow = {.stream = stream, .runtime = runtime, .pipeline = pipeline};
    for (size_t i = 0; i < stream->column_count; i++) {
        stream->columns[i].input.before_waiting = write_all_open;
        stream->columns[i].input.user = &flow;
    }

    int status = CLI_DONE;
    for (size_t i = 0; status == CLI_DONE && i < BATCHES_OPEN; i++)
        status = acquire_buffers(&flow, &flow.ring[i]);
    uint64_t start = now();
    while (status == CLI_DONE && (!flow.input_ended || stream->batches < flow.submitted)) {
        bool has_room = flow.submitted - stream->batches < BATCHES_OPEN;
        status = has_room && !flow.input_ended ? submit_next(&flow) : write_oldest(&flow);
    }
    stream->seconds = (double)(now() - start) / 1e9;
    /* Open batches point into `flow`. */
    penstock_close_wait(runtime, status == CLI_DONE ? PENSTOCK_CLOSE_DRAIN : PENSTOCK_CLOSE_ABORT);
    return status;
}
