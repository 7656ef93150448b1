#include "reordering.h"

#include "base/list.h"

#include <penstock/runtime.h>
#include <stdlib.h>

enum { MAX_STREAMS = 8 * PENSTOCK_MAX_DEPTH, STEPS_PER_REDRAW = 40 };

struct queue {
    struct ps_stream *stream;
    struct ps_list steps;
    uint64_t queued;
    uint64_t done;
    unsigned weight;
};

/* Replaces an event. The real device never sees the engine's events. */
struct position {
    const struct queue *queue;
    uint64_t steps;
};

struct step {
    struct ps_node node;
    enum { WAIT, TIMING_EVENT, UPLOAD, DOWNLOAD, ROWS, COPY, ZERO, MARKER, LAUNCH } kind;
    struct position position;
    struct ps_timing_event *timing_event;
    const void *host;
    uint64_t address;
    uint64_t source;
    uint64_t number;
    struct ps_rows rows;
    struct ps_launch launch;
    char arguments[];
};

static struct ps_device_ops real;
static struct reordering chosen;
static struct queue queues[MAX_STREAMS];
static unsigned queue_count;
static uint64_t launches_queued;

static unsigned draw(unsigned bound)
{
    return (unsigned)rand_r(&chosen.seed) % bound;
}

static struct queue *queue_of(struct ps_stream *stream)
{
    return (struct queue *)stream;
}

static bool is_reached(struct position position)
{
    return !position.queue || position.queue->done >= position.steps;
}

static bool can_run(const struct queue *queue)
{
    return queue->steps.first &&
           is_reached(PS_CONTAINER(queue->steps.first, struct step, node)->position);
}

static int issue(struct ps_device *device, struct ps_stream *stream, const struct step *step)
{
    switch (step->kind) {
    case TIMING_EVENT:
        return real.record_timing_event(device, stream, step->timing_event);
    case UPLOAD:
        return real.upload(device, stream, step->address, step->host, step->number);
    case DOWNLOAD:
        return real.download(device, stream, (void *)step->host, step->address, step->number);
    case ROWS:
        return real.move_rows(device, stream, &step->rows);
    case COPY:
        return real.copy(device, stream, step->address, step->source, step->number);
    case ZERO:
        return real.zero(device, stream, step->address, step->number);
    case MARKER:
        return real.write_marker(device, stream, step->address, (uint32_t)step->number);
    case LAUNCH:
        return real.launch(device, stream, &step->launch);
    default:
        return 0;
    }
}

/* The weights differ widely and change now and then, so that each stream in turn runs far ahead. */
static struct queue *draw_queue(void)
{
    bool redraws = draw(STEPS_PER_REDRAW) == 0;
    struct queue *drawn = NULL;
    unsigned total = 0;
    for (struct queue *queue = queues; queue < queues + queue_count; queue++) {
        if (redraws || queue->weight == 0)
            queue->weight = 1U << 3 * draw(4);
        if (can_run(queue) && draw(total += queue->weight) < queue->weight)
            drawn = queue;
    }
    return drawn;
}

static int run_one_step(struct ps_device *device)
{
    struct queue *queue = draw_queue();
    if (!queue)
        return 0;
    struct step *step = PS_CONTAINER(ps_list_pop(&queue->steps), struct step, node);
    int status = issue(device, queue->stream, step);
    free(step);
    queue->done++;
    return status == 0 ? real.synchronize(device, queue->stream) : status;
}

static int create_stream(struct ps_device *device, bool is_urgent, struct ps_stream **stream)
{
    if (queue_count == MAX_STREAMS)
        abort();
    *stream = (struct ps_stream *)&queues[queue_count];
    return real.create_stream(device, is_urgent, &queues[queue_count++].stream);
}

static int create_event(struct ps_device *device, struct ps_event **event)
{
    struct position *position = calloc(1, sizeof *position);
    *event = (struct ps_event *)position;
    return *event ? 0 : ps_fail_no_memory(&device->error);
}

static int synchronize(struct ps_device *device, struct ps_stream *stream)
{
    int status = 0;
    while (status == 0 && queue_of(stream)->steps.first)
        status = run_one_step(device);
    return status;
}

static int query(struct ps_device *device, struct ps_event *event)
{
    int status = 0;
    for (unsigned steps = launches_queued < chosen.launches_before_start ? 0 : draw(8);
         status == 0 && steps > 0; steps--)
        status = run_one_step(device);
    return status == 0 && !is_reached(*(struct position *)event) ? PENSTOCK_EPENDING : status;
}

static int record(struct ps_device *device, struct ps_stream *stream, struct ps_event *event)
{
    (void)device;
    *(struct position *)event = (struct position){queue_of(stream), queue_of(stream)->queued};
    return 0;
}

static int defer(struct ps_device *device, struct ps_stream *stream, struct step contents)
{
    size_t extra = contents.kind == LAUNCH ? ps_declared_bytes(contents.launch.layout) : 0;
    struct step *step = malloc(sizeof *step + extra);
    if (!step)
        return ps_fail_no_memory(&device->error);
    *step = contents;
    if (extra > 0)
        step->launch.arguments = memcpy(step->arguments, contents.launch.arguments, extra);
    ps_list_append(&queue_of(stream)->steps, &step->node);
    queue_of(stream)->queued++;
    return 0;
}

static int wait_for(struct ps_device *device, struct ps_stream *stream, struct ps_event *event)
{
    if (queue_of(stream) - queues + 1 == chosen.stream_without_waits)
        return 0;
    return defer(device, stream,
                 (struct step){.kind = WAIT, .position = *(struct position *)event});
}

static int record_timing_event(struct ps_device *device, struct ps_stream *stream,
                               struct ps_timing_event *timing_event)
{
    return defer(device, stream, (struct step){.kind = TIMING_EVENT, .timing_event = timing_event});
}

static int upload(struct ps_device *device, struct ps_stream *stream, uint64_t to, const void *from,
                  uint64_t size)
{
    return defer(device, stream,
                 (struct step){.kind = UPLOAD, .address = to, .host = from, .number = size});
}

static int download(struct ps_device *device, struct ps_stream *stream, void *to, uint64_t from,
                    uint64_t size)
{
    return defer(device, stream,
                 (struct step){.kind = DOWNLOAD, .host = to, .address = from, .number = size});
}

static int move_rows(struct ps_device *device, struct ps_stream *stream, const struct ps_rows *rows)
{
    return defer(device, stream, (struct step){.kind = ROWS, .rows = *rows});
}

static int copy(struct ps_device *device, struct ps_stream *stream, uint64_t to, uint64_t from,
                uint64_t size)
{
    return defer(device, stream,
                 (struct step){.kind = COPY, .address = to, .source = from, .number = size});
}

static int zero(struct ps_device *device, struct ps_stream *stream, uint64_t to, uint64_t size)
{
    return defer(device, stream, (struct step){.kind = ZERO, .address = to, .number = size});
}

static int write_marker(struct ps_device *device, struct ps_stream *stream, uint64_t to,
                        uint32_t value)
{
    return defer(device, stream, (struct step){.kind = MARKER, .address = to, .number = value});
}

static int launch(struct ps_device *device, struct ps_stream *stream, const struct ps_launch *work)
{
    launches_queued++;
    return defer(device, stream, (struct step){.kind = LAUNCH, .launch = *work});
}

static int refuse_replay(struct ps_device *device, struct ps_stream *stream, uint32_t frame,
                         const struct ps_launch *launches, uint32_t count)
{
    (void)stream;
    (void)frame;
    (void)launches;
    return PS_FAIL(&device->error, PENSTOCK_ENOTSUP, "%u launches are reordered one by one", count);
}

void add_reordering(struct ps_device_ops *ops, struct reordering settings)
{
    real = *ops;
    chosen = settings;
    ops->create_stream = create_stream;
    ops->create_event = create_event;
    ops->synchronize = synchronize;
    ops->query = query;
    ops->record = record;
    ops->wait = wait_for;
    ops->record_timing_event = record_timing_event;
    ops->upload = upload;
    ops->download = download;
    ops->move_rows = move_rows;
    ops->move_many = ps_move_each;
    ops->copy = copy;
    ops->zero = zero;
    ops->write_marker = write_marker;
    ops->launch = launch;
    ops->replay = refuse_replay;
}
