#include "suites/service/feed.h"

#include "harness/figures.h"

#include <stdlib.h>

enum { MAX_PER_CALL = 256 };

struct queue {
    struct feed *feed;
    penstock_pipeline *pipeline;
    size_t outstanding;
};

struct feed {
    struct run_data data;
    struct feed_plan plan;
    struct service_fixture *fixture;
    struct queue queues[MAX_PIPELINES];
    size_t per_call;
    size_t count;
    size_t submitted;
    size_t finished;
    uint64_t group_sizes;
};

/* Only one run is in progress at a time, so all feeds share this space for its batches. */
static struct {
    penstock_batch *batches;
    penstock_binding *bindings;
    size_t capacity;
} prepared;

static void submit_more(struct feed *feed)
{
    while (feed->submitted < feed->count) {
        const penstock_batch *next = &prepared.batches[feed->submitted];
        struct queue *queue = next->user;
        if (queue->outstanding + feed->per_call > feed->plan.queue_limit)
            return;
        size_t left = feed->count - feed->submitted;
        size_t accepted = 0;
        int status = 0;
        if (feed->plan.one_by_one) {
            status = penstock_submit(queue->pipeline, next, NULL);
            accepted = status == 0;
        } else {
            status = penstock_submit_many(queue->pipeline, next,
                                          left < feed->per_call ? left : feed->per_call, NULL,
                                          &accepted);
        }
        feed->submitted += accepted;
        queue->outstanding += accepted;
        if (status == PENSTOCK_EAGAIN)
            return;
        check(status);
    }
}

static void on_queue_room(penstock_pipeline *pipeline, void *feed)
{
    (void)pipeline;
    submit_more(feed);
}

static void on_done(const penstock_result *result, void *user)
{
    struct queue *queue = user;
    struct feed *feed = queue->feed;
    check_result(result, NULL);
    feed->group_sizes += result->group_size;
    queue->outstanding--;
    if (++feed->finished == feed->count)
        uv_stop(&feed->fixture->loop);
    else if (queue->outstanding + feed->per_call <= feed->plan.queue_limit)
        submit_more(feed);
}

static void reserve_batches(size_t count)
{
    if (count <= prepared.capacity)
        return;
    free(prepared.batches);
    free(prepared.bindings);
    prepared.capacity = 2 * count;
    prepared.batches = allocate(prepared.capacity * sizeof *prepared.batches);
    prepared.bindings = allocate(prepared.capacity * SCRAMBLE_BINDINGS * sizeof *prepared.bindings);
}

static void prepare(const struct bench_case *self)
{
    struct feed *feed = self->state;
    enum kernel kernel = feed->data.job.kernel;
    take_batches(&feed->data, self->count);
    const struct batches *batches = &feed->data.batches;
    penstock_pipeline_options options = {PENSTOCK_PIPELINE_INIT,
                                         .queue_limit = feed->plan.queue_limit,
                                         .on_queue_room = on_queue_room, .user = feed};
    for (struct queue *queue = feed->queues; queue < feed->queues + feed->plan.pipelines; queue++)
        if (!queue->pipeline)
            *queue = (struct queue){feed, make_pipeline(feed->fixture, kernel, options)};

    reserve_batches(batches->count);
    size_t stride = kernel == MAP || kernel == BLOCK_SUM ? MAP_BINDINGS : SCRAMBLE_BINDINGS;
    size_t next_queue = 0;
    for (size_t i = 0; i < batches->count; i++) {
        penstock_batch *batch = &prepared.batches[i];
        penstock_binding *bindings = &prepared.bindings[i * stride];
        *batch =
            describe_batch(kernel, feed->data.region, batches, offset_of(batches, i), bindings);
        if (stride == SCRAMBLE_BINDINGS)
            bindings[stride - 1] = penstock_bind_uint(feed->data.job.rounds);
        batch->on_done = on_done;
        batch->user = &feed->queues[next_queue];
        if ((i + 1) % feed->per_call == 0 && ++next_queue == feed->plan.pipelines)
            next_queue = 0;
    }
    feed->count = batches->count;
    feed->submitted = feed->finished = feed->group_sizes = 0;
}

static void run(const struct bench_case *self)
{
    struct feed *feed = self->state;
    submit_more(feed);
    uv_run(&feed->fixture->loop, UV_RUN_DEFAULT);
}

struct bench_case make_feed(const char *name, struct region *region, struct job job,
                            struct feed_plan plan)
{
    struct feed *feed = allocate(sizeof *feed);
    feed->data = make_run_data(job, region);
    if (plan.queue_limit == 0)
        plan.queue_limit = job.kernel == MAP ? QUEUE_LIMIT : DEFAULT_QUEUE_LIMIT;
    plan.pipelines = plan.pipelines ? plan.pipelines : 1;
    feed->plan = plan;
    feed->fixture = shared_fixture();
    size_t half_queue = plan.queue_limit / 2;
    feed->per_call = plan.one_by_one ? 1 : half_queue < MAX_PER_CALL ? half_queue : MAX_PER_CALL;
    struct bench_case made = make_batch_case(name, &feed->data);
    made.before = prepare;
    made.run = run;
    return made;
}

void free_feed(const struct bench_case *self)
{
    struct feed *feed = self->state;
    for (size_t i = 0; i < feed->plan.pipelines; i++)
        penstock_pipeline_release(feed->queues[i].pipeline);
    free(feed);
}

double mean_group_size(const struct bench_case *self)
{
    const struct feed *feed = self->state;
    return ratio_of((double)feed->group_sizes, (double)feed->finished);
}
