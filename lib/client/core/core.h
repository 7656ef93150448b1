/*
 * What every module of a runtime shares: the options, the lock, the queue of callbacks, and whether
 * the runtime still accepts work. In the client's comments, "the lock" is `ps_core.lock`.
 */
#ifndef PS_CLIENT_CORE_CORE_H
#define PS_CLIENT_CORE_CORE_H

#include "base/processor.h"
#include "base/status.h"
#include "client/core/tasks.h"

#include <penstock/runtime.h>

#include <pthread.h>

struct ps_core {
    /* These are fixed at open. */
    penstock_runtime *runtime;         /* the user's handle, to pass to callbacks */
    penstock_options options;          /* with defaults filled in, and without its strings */
    char *owner_page;                  /* reads 1 in this process, and 0 in a forked child */
    int supervisor_fd;                 /* an eventfd that wakes the supervisor thread */
    bool checks_all;                   /* $PENSTOCK_CHECKED */
    atomic_bool closing;               /* changed with the lock held */
    char padding[PS_CACHE_LINE_BYTES]; /* every submit reads the fields above */

    /* The lock guards the fields below, and every other module's unless its header says otherwise.
     */
    pthread_mutex_t lock;
    char more_padding[PS_CACHE_LINE_BYTES]; /* a thread may spin on the tasks */
    struct ps_tasks tasks;
    bool aborting;
    struct ps_error failure; /* set once the last device is lost: nothing more will run */
};

/* An initialised core may be closed, whether or not it has opened. */
void ps_core_init(struct ps_core *core, penstock_runtime *runtime, const penstock_options *options);
int ps_core_open(struct ps_core *core, struct ps_error *error);
void ps_core_close(struct ps_core *core);

int ps_make_eventfd(int *fd, struct ps_error *error);

/* The caller of these two holds the lock. A second close can only turn a drain into an abort. */
int ps_begin_close(struct ps_core *core, penstock_close_mode mode);
void ps_core_fail(struct ps_core *core, const struct ps_error *failure);

static inline bool ps_has_failed(const struct ps_core *core)
{
    return core->failure.code != 0;
}

static inline bool ps_accepts_work(const struct ps_core *core)
{
    return !core->closing && !ps_has_failed(core);
}

static inline void ps_wake_supervisor(const struct ps_core *core)
{
    ps_eventfd_signal(core->supervisor_fd);
}

/* Takes the lock, and spins for a moment before it sleeps. */
void ps_lock(struct ps_core *core);

static inline void ps_unlock(struct ps_core *core)
{
    pthread_mutex_unlock(&core->lock);
}

static inline bool ps_is_forked(const struct ps_core *core)
{
    return *core->owner_page == 0;
}

static inline int ps_check_owner(const struct ps_core *core)
{
    if (ps_is_forked(core))
        return PS_FAIL(ps_thread_error(), PENSTOCK_EFORKED,
                       "this runtime was opened before fork(): open another in the child");
    return 0;
}

/* Starts a public call by taking the lock. It fails in a forked child, where a thread that no
 * longer exists may hold the lock. */
static inline int ps_enter(struct ps_core *core)
{
    int status = ps_check_owner(core);
    if (status == 0)
        ps_lock(core);
    return status;
}

/* Releases the lock, and passes `status` on. */
static inline int ps_leave(struct ps_core *core, int status)
{
    ps_unlock(core);
    return status;
}

static inline int ps_check_open(const struct ps_core *core)
{
    return core->closing ? PS_FAIL(ps_thread_error(), PENSTOCK_ECLOSED, "the runtime is closing")
                         : 0;
}

#endif
