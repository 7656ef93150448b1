/* What a runtime holds. */
#ifndef PS_CLIENT_STATE_H
#define PS_CLIENT_STATE_H

#include "base/id_table.h"
#include "client/child.h"
#include "client/link.h"
#include "client/pool.h"
#include "client/printed.h"
#include "client/program_cache.h"
#include "client/shadow_area.h"
#include "client/status.h"
#include "client/store.h"
#include "wire/startup.h"

#include <penstock/runtime.h>

#include <pthread.h>

/* One is at work. The other is the standby, or one that is lost and has yet to exit. */
enum { PS_WORKER_COUNT = 2 };

/* What watch.c has seen of a worker. The times are those since it last made progress. */
struct ps_watch {
    uint64_t last_look; /* 0 while the worker has nothing to do */
    uint32_t mark;
    uint64_t reply_count;
    uint64_t pulses_asked;
    uint64_t in_launch_call;
    uint64_t in_kernel;
    uint64_t between_kernels;
    uint64_t silent;
};

/* Why a worker is given up. */
struct ps_loss {
    struct ps_error error; /* EFAULT, ETIMEDOUT, EWORKERLOST, or the runtime's failure */
    uint64_t time;
    uint32_t mark;
};

struct ps_worker {
    penstock_runtime *runtime;

    /* Only open, and then the supervisor's thread, use these. */
    struct ps_child child;
    bool may_report;
    uint64_t hung_up_at; /* when its socket ended, or 0 */
    bool cause_unknown;  /* of its loss, until it has exited */
    struct ps_printed printed;
    struct ps_watch watch;
    uint64_t start_time;
    uint64_t kill_time; /* for one that is leaving; PS_NEVER once that is done */
    uint64_t deadline;  /* for its start or its exit */
    struct ps_loss loss;

    /* The runtime's lock guards these, and only the supervisor's thread changes the phase. */
    enum { PS_ABSENT, PS_STARTING, PS_READY, PS_LEAVING, PS_ABANDONED } phase;
    bool was_active;
    bool has_served;
    bool is_warm;  /* as a standby, it has had everything loaded */
    bool is_unfit; /* it could not load something, perhaps for what another worker held */
    struct ps_link link;
    struct ps_node *last_resident; /* that it has been offered */
    struct ps_wire_reserve errand_record;
    struct ps_request errand; /* a PING or a RESERVE, which is open while it has its `done` */
    uint64_t reserved_bytes;

    bool marks_failed;        /* there was a fault, and they name no kernel */
    struct ps_list fenced;    /* the requests of the batches that it had when it was lost */
    struct ps_batch *running; /* the one of those whose kernel was on the device, or NULL */
    struct ps_batch *culprit; /* the one that is blamed, or NULL */
};

/* The workers in a row that came to nothing in one role. */
struct ps_setbacks {
    uint32_t count;
    uint64_t next_start;
};

struct ps_crew {
    struct ps_worker workers[PS_WORKER_COUNT];
    struct ps_worker *active; /* each is starting or ready, or else NULL */
    struct ps_worker *standby;
    struct ps_setbacks active_setbacks;
    struct ps_setbacks standby_setbacks;
    bool standby_barred;  /* until something frees device memory */
    uint64_t arena_bytes; /* the most that a batch has taken on the device */
    bool watching;        /* the supervisor wakes by itself, so a request need not wake it */
    bool had_requests;    /* since its last look */
    uint64_t next_look;
    uint64_t time_hung; /* in all the kernels that timed out */

    uint32_t health; /* as last told */
    uint64_t workers_lost;
    struct ps_error last_loss;
};

/* The batches that have been accepted and whose callbacks have not returned. */
struct ps_ledger {
    struct ps_list open; /* in the order of their ids */
    struct ps_list *buckets;
    uint64_t bucket_count; /* a power of two */
    uint64_t count;
    uint64_t unended;
    uint64_t last_id;
    uint64_t earliest_deadline; /* or earlier */
};

/* Events and lines of output that wait for the callback thread. */
struct ps_notices {
    struct ps_list waiting;
    size_t events;
    size_t line_bytes;
    uint64_t dropped_events;
    uint64_t dropped_lines;
    struct ps_task dropped_task;
};

struct penstock_runtime {
    /* Fixed at open. */
    penstock_options options; /* with defaults filled in, and without its strings */
    char *owner_page;         /* reads 1 here, and 0 in a forked child */
    struct ps_launcher launcher;
    struct ps_device_facts facts;
    penstock_device_info device;
    int supervisor_fd; /* an eventfd that wakes the supervisor */
    pthread_t supervisor;
    bool has_supervisor;

    bool checks_all; /* $PENSTOCK_CHECKED */

    struct ps_program_cache cache;
    struct ps_store store;
    struct ps_shadow_area shadows;

    pthread_mutex_t lock; /* guards all below, and all pipelines, programs and batches */
    struct ps_tasks tasks;
    struct ps_pool pool;
    struct ps_crew crew;
    struct ps_ledger ledger;
    struct ps_notices notices;
    struct ps_list residents;
    struct ps_list drains;
    struct ps_id_table programs;
    struct ps_id_table constants;
    struct ps_id_table pipelines;
    struct ps_id_table lineups;
    struct ps_list new_compiles; /* that the supervisor has not seen */
    uint32_t suspended_pipelines;
    struct ps_error failure; /* EDEVICELOST, or ECANCELED after an abort: nothing more will run */

    bool closing;
    bool aborting;
    bool processes_ended; /* the supervisor's last act */
    penstock_closed_fn *on_closed;
    void *closed_user;

    /* Without a loop, blocked threads take turns at running the callbacks. */
    pthread_cond_t turn_ended;
    bool turn_taken;
    pthread_t turn_thread;
    uint64_t busy_turns;
    size_t blocked_threads;
    bool being_freed;
};

static inline bool ps_is_forked(const penstock_runtime *runtime)
{
    return *runtime->owner_page == 0;
}

static inline int ps_check_owner(const penstock_runtime *runtime)
{
    if (ps_is_forked(runtime))
        return PS_FAIL(ps_thread_error(), PENSTOCK_EFORKED,
                       "this runtime was opened before fork(): open another in the child");
    return 0;
}

/* Takes the lock, unless this is a forked child, where a thread that is gone may hold it. */
static inline int ps_enter(penstock_runtime *runtime)
{
    int status = ps_check_owner(runtime);
    if (status == 0)
        pthread_mutex_lock(&runtime->lock);
    return status;
}

static inline int ps_leave(penstock_runtime *runtime, int status)
{
    pthread_mutex_unlock(&runtime->lock);
    return status;
}

static inline int ps_check_open(const penstock_runtime *runtime)
{
    return runtime->closing ? PS_FAIL(ps_thread_error(), PENSTOCK_ECLOSED, "the runtime is closing")
                            : 0;
}

static inline int ps_check_working(const penstock_runtime *runtime)
{
    if (runtime->closing || runtime->failure.code == 0)
        return ps_check_open(runtime);
    return PS_FAIL(ps_thread_error(), PENSTOCK_EDEVICELOST,
                   "this runtime has lost its device, so close it and open another: %s",
                   runtime->failure.message);
}

#endif
