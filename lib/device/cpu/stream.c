#include "device/cpu/stream.h"

#include "base/condition.h"
#include "base/failure.h"
#include "device/cpu/faults.h"

#include <stdlib.h>

struct ps_stream {
    pthread_mutex_t lock; /* guards all below */
    pthread_cond_t changed;
    struct ps_list steps;
    uint64_t pushed;
    uint64_t finished;
};

static _Noreturn void *run_steps(void *argument)
{
    struct ps_stream *stream = argument;
    ps_faults_prepare_thread();
    pthread_mutex_lock(&stream->lock);
    for (;;) {
        struct ps_node *node;
        while (!(node = ps_list_pop(&stream->steps)))
            pthread_cond_wait(&stream->changed, &stream->lock);
        pthread_mutex_unlock(&stream->lock);

        struct ps_step *step = PS_CONTAINER(node, struct ps_step, node);
        step->run(step);
        free(step);

        pthread_mutex_lock(&stream->lock);
        stream->finished++;
        pthread_cond_broadcast(&stream->changed);
    }
}

int ps_stream_start(struct ps_stream **stream, struct ps_error *error)
{
    struct ps_stream *made = calloc(1, sizeof *made);
    if (!made)
        return ps_fail_no_memory(error);
    pthread_mutex_init(&made->lock, NULL);
    ps_condition_init(&made->changed);

    int failure = ps_faults_start_thread(run_steps, made);
    if (failure != 0) {
        free(made);
        return ps_fail_system(error, failure, "start a thread for a stream");
    }
    *stream = made;
    return 0;
}

void ps_stream_push(struct ps_stream *stream, struct ps_step *step)
{
    pthread_mutex_lock(&stream->lock);
    ps_list_append(&stream->steps, &step->node);
    stream->pushed++;
    pthread_cond_broadcast(&stream->changed);
    pthread_mutex_unlock(&stream->lock);
}

struct ps_event ps_stream_end(struct ps_stream *stream)
{
    pthread_mutex_lock(&stream->lock);
    struct ps_event end = {stream, stream->pushed};
    pthread_mutex_unlock(&stream->lock);
    return end;
}

bool ps_event_await(struct ps_event event, uint64_t deadline)
{
    struct ps_stream *stream = event.stream;
    if (!stream)
        return true;
    pthread_mutex_lock(&stream->lock);
    while (stream->finished < event.steps &&
           ps_condition_wait(&stream->changed, &stream->lock, deadline))
        continue;
    bool reached = stream->finished >= event.steps;
    pthread_mutex_unlock(&stream->lock);
    return reached;
}
