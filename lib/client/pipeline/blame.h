/*
 * What becomes of a lost worker's batches: which one is blamed, and which are replayed.
 *
 * A GPU goes on with queued downloads after it has reported a fault, and even after SIGKILL. Only
 * the exit of the process stops them. So each batch that the worker had claimed is held: it neither
 * ends nor runs again until the pidfd reports that exit. The caller of each function holds the
 * lock.
 */
#ifndef PS_CLIENT_PIPELINE_BLAME_H
#define PS_CLIENT_PIPELINE_BLAME_H

#include "client/device/restart.h"
#include "client/device/watchdog.h"
#include "client/pipeline/batch.h"

/* What is known about the loss of one worker. */
struct ps_blame {
    struct ps_list held;      /* the requests of the batches that the worker had claimed */
    struct ps_batch *running; /* one of those whose kernel was on the device, or NULL */
    uint32_t running_launch;  /* as in that kernel's marker */
    uint64_t running_count;   /* how many batches had a kernel on the device */
    bool spans_pipelines;     /* those are not all of one pipeline */
    struct ps_batch *culprit; /* the one that is blamed, or NULL */
    bool markers_failed;      /* there was a fault, but no progress marker names a kernel */
    bool has_suspects;        /* the markers name several kernels or batches; one is to blame */
};

/* What the worker's progress markers say that it is running. */
void ps_read_progress(const struct ps_worker *worker, struct ps_progress *progress);

/* Holds the batches that a lost worker has claimed, makes its others WAITING, and finds the
 * culprit. `loss` is the worker's, and its error becomes the culprit's failure. */
struct ps_loss_report ps_hold_batches(struct ps_pipeline_set *set, struct ps_worker *worker,
                                      struct ps_loss *loss);

/* Ends each held batch, or leaves it WAITING to be replayed. If the worker has not exited, all end
 * with its device's failure, and their memory is quarantined. */
void ps_release_batches(struct ps_pipeline_set *set, const struct ps_worker *worker, bool exited);

#endif
