/* A probe is a batch for a rig that checks its own result. */
#ifndef TESTS_SUPPORT_PROBES_H
#define TESTS_SUPPORT_PROBES_H

#include "rig.h"

/* This selects what a probe's kernel does before it computes. A hang ends by itself after ten
 * seconds. Only an unguarded kernel on the cpu device can end its worker. */
enum deed { COMPUTE, DAWDLE, HANG, WRITE_BAD_ADDRESS, TRAP, FAIL_ASSERTION, MISALIGN, END_WORKER };

struct probe {
    struct rig *rig;
    penstock_pipeline *pipeline; /* these three are copied from the rig by probe_prepare() */
    penstock_queue *queue;       /* a probe for a queue has no buffers */
    bool adds;
    uint64_t deadline_ms;
    unsigned items;
    unsigned salt;
    enum deed deed;
    penstock_buffer *in;
    penstock_buffer *out;
    uint64_t id;
    void (*then)(struct probe *probe); /* called at the end of the callback, if set */

    unsigned calls;
    size_t place;       /* its position among the rig's callbacks */
    size_t called_with; /* how many entries its queue's callback had */
    bool was_untouched; /* its range in the slab, at the callback */
    pthread_t thread;
    uint64_t result_id;
    int status;
    uint32_t attempts;
    uint32_t group_size;
    uint32_t device;
    int driver_error;
    char kernel[32];
    bool right; /* it succeeded, and its result and output are as they should be */
    char message[512];
};

void rig_open_for_probes(struct rig *rig, penstock_options options);

/* The same with an unguarded kernel, whose faults and time-outs cost a worker. */
void rig_open_for_faults(struct rig *rig, penstock_options options);

/* With this pipeline option, even the first batches form a group if the worker reads them
 * together. */
#define GROUPS_AT_ONCE .group_delay_us = 1000

/* These do the same as the two above, but with a kernel that coalesces, and create no pipeline. */
void rig_open_for_groups(struct rig *rig, penstock_options options);
void rig_open_for_group_faults(struct rig *rig, penstock_options options);

/* Makes the guarded kernel the rig's, for the pipelines that are planned from now on. */
void rig_guard_probes(struct rig *rig);

/* Both functions give the rig a new pipeline. In the first, the output is an in-out, which the
 * kernel adds to. */
int rig_plan_in_out_probes(struct rig *rig, penstock_pipeline_options plan);
int rig_plan_probes(struct rig *rig, penstock_pipeline_options plan);

/* These return the library's status and assert nothing, so any thread may call them. The first
 * gives the rig a queue on its pipeline, for the probes that are prepared from now on. */
int rig_queue_probes(struct rig *rig, penstock_queue_options options);
int probe_prepare(struct probe *probe, struct rig *rig, unsigned items, enum deed deed);
int probe_submit(struct probe *probe);
int probe_submit_wait(struct probe *probe);
void probe_release(struct probe *probe);

void probe_start(struct probe *probe, struct rig *rig, unsigned items, enum deed deed);

/* Runs one probe to its end, and releases it. */
void assert_probe_works(struct rig *rig, unsigned items);

/* Submits prepared probes while the worker is stopped, so that it reads them all at once. */
void rig_start_together(struct rig *rig, struct probe *probes, size_t count);

/* Waits until this hanging probe is running, or any such probe if it is NULL. A GPU buffers what a
 * kernel prints, so on a GPU this only sleeps for a while. */
void rig_await_running(struct rig *rig, struct probe *probe);

void assert_failed(const struct probe *probe, int status, const char *words);

/* Returns whether the probe's output is unchanged since it was prepared. */
bool probe_is_untouched(const struct probe *probe);

/* Checks that each probe was called back once, with a correct result, after the one before it. */
void assert_right_and_in_order(const struct probe *probes, size_t count);

#endif
