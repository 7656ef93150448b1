/* A stream is a pipeline with state, and a model of that state against which each callback is
 * checked. A step is one of its batches. */
#ifndef TESTS_SUPPORT_STREAM_H
#define TESTS_SUPPORT_STREAM_H

#include "rig.h"

/* This selects what a step does once it has changed the state. A hang ends by itself after ten
 * seconds. */
enum step_action { SUCCEED, LINGER, STALL, CRASH, OVERFLOW, OVERRUN, STALL_ON_OVERFLOW, BAD_SHAPE };

enum { STATE_SLOT = 0 };

struct stream {
    struct rig *rig;
    penstock_pipeline *pipeline;
    unsigned words;
    uint64_t model[2]; /* the state's first and last words, after the steps that have succeeded */
    size_t successes;
    size_t wrong; /* successes that did not agree with the model */
};

struct step {
    struct stream *stream;
    uint64_t deadline_ms;
    void (*then)(struct step *step); /* called at the end of the callback, if set */
    uint64_t salt;
    penstock_buffer *out;
    uint64_t id;

    unsigned calls;
    int status;
    uint32_t attempts;
    uint32_t group_size;
    uint32_t device;
    char message[256];
};

/* With the first, a CRASH costs a worker, and steps are never grouped. */
void rig_open_for_streams(struct rig *rig, penstock_options options);
void rig_open_for_guarded_streams(struct rig *rig, penstock_options options);

/* `state` gives the flags and the data; by default it has 1,000 words. */
int stream_plan(struct stream *stream, struct rig *rig, penstock_pipeline_options plan,
                penstock_slot state);

int step_submit(struct step *step, struct stream *stream, enum step_action action);
int step_run(struct stream *stream, enum step_action action);

/* Submits the steps while the worker is stopped, so that it reads them all at once. The step at
 * `odd_one` does `action`, and the others succeed. */
void steps_start_together(struct step *steps, size_t count, struct stream *stream, size_t odd_one,
                          enum step_action action);

void assert_steps(const struct step *steps, size_t count, int status);

/* Reads the state, and checks it and all results so far against the model. */
void assert_stream(struct stream *stream, size_t successes);

#endif
