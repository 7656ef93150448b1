/* A thread that runs queued steps in order. */
#ifndef PS_DEVICE_CPU_STREAM_H
#define PS_DEVICE_CPU_STREAM_H

#include "base/error.h"
#include "base/list.h"

#include <stdbool.h>
#include <stdint.h>

struct ps_stream;

/* The start of a block from malloc(), which the stream frees once it has run. */
struct ps_step {
    struct ps_node node;
    void (*run)(struct ps_step *step);
};

/* A place in a stream: the end of its first `steps` steps. All zeros has always been reached. */
struct ps_event {
    struct ps_stream *stream;
    uint64_t steps;
};

int ps_stream_start(struct ps_stream **stream, struct ps_error *error);
void ps_stream_push(struct ps_stream *stream, struct ps_step *step);

/* The end of all that has been pushed so far. */
struct ps_event ps_stream_end(struct ps_stream *stream);

/* Returns whether the place was reached by `deadline`. */
bool ps_event_await(struct ps_event event, uint64_t deadline);

#endif
