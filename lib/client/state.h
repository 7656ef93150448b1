/* What a runtime holds. */
#ifndef PS_CLIENT_STATE_H
#define PS_CLIENT_STATE_H

#include "base/id_table.h"
#include "client/child.h"
#include "client/link.h"
#include "client/pool.h"
#include "client/status.h"
#include "client/store.h"
#include "wire/startup.h"

#include <penstock/runtime.h>

#include <pthread.h>

/* Only open, and then the supervisor's thread, use it. */
struct ps_worker {
    struct ps_child child;
    bool may_report;
    uint64_t exit_deadline; /* 0 until it is killed */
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

    struct ps_worker worker;
    struct ps_store store;

    pthread_mutex_t lock; /* guards all below, and all pipelines, programs and batches */
    struct ps_tasks tasks;
    struct ps_pool pool;
    struct ps_link link;
    struct ps_id_table programs;
    struct ps_id_table pipelines;
    struct ps_list waiting_compiles;
    struct ps_error failure; /* why the worker is of no more use, if it is not */

    bool closing;
    bool aborting;
    bool processes_ended; /* the supervisor's last act */
    penstock_closed_fn *on_closed;
    void *closed_user;
    struct ps_wire_header stop_record;
    struct ps_request stop;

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
                   "this runtime has lost its worker, so close it and open another: %s",
                   runtime->failure.message);
}

#endif
