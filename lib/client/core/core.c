#include "client/core/core.h"

#include "base/numbers.h"
#include "base/processor.h"

#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/mman.h>

enum { LOCK_TRIES = 64, MOST_PAUSES = 16 };

void ps_core_init(struct ps_core *core, penstock_runtime *runtime, const penstock_options *options)
{
    *core = (struct ps_core){
        .runtime = runtime, .options = *options, .supervisor_fd = -1, .tasks.fd = -1};
    core->options.device = core->options.worker_path = core->options.cache_dir = NULL;
    pthread_mutex_init(&core->lock, NULL);
}

static int read_checked_variable(bool *checks_all, struct ps_error *error)
{
    const char *text = getenv("PENSTOCK_CHECKED");
    *checks_all = text && strcmp(text, "1") == 0;
    if (*checks_all || !text || !text[0] || strcmp(text, "0") == 0)
        return 0;
    return PS_FAIL(error, PENSTOCK_EINVAL, "PENSTOCK_CHECKED is \"%.64s\", and not 0 or 1", text);
}

/* The page detects a fork. Unlike getpid() it costs no system call, and unlike pthread_atfork() it
 * leaves no handler behind. */
static int make_owner_page(struct ps_core *core, struct ps_error *error)
{
    char *page = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (page == MAP_FAILED)
        return ps_fail_system(error, errno, "map a page");
    core->owner_page = page;
    *page = 1;
    return madvise(page, 1, MADV_WIPEONFORK) == 0
               ? 0
               : ps_fail_system(error, errno, "use MADV_WIPEONFORK");
}

int ps_make_eventfd(int *fd, struct ps_error *error)
{
    *fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    return *fd >= 0 ? 0 : ps_fail_system(error, errno, "make an eventfd");
}

int ps_core_open(struct ps_core *core, struct ps_error *error)
{
    int status = read_checked_variable(&core->checks_all, error);
    if (status == 0)
        status = make_owner_page(core, error);
    if (status == 0)
        status = ps_make_eventfd(&core->tasks.fd, error);
    return status == 0 ? ps_make_eventfd(&core->supervisor_fd, error) : status;
}

void ps_core_close(struct ps_core *core)
{
    ps_close(&core->tasks.fd);
    ps_close(&core->supervisor_fd);
    if (core->owner_page)
        munmap(core->owner_page, 1);
    pthread_mutex_destroy(&core->lock);
}

int ps_begin_close(struct ps_core *core, penstock_close_mode mode)
{
    if (mode != PENSTOCK_CLOSE_DRAIN && mode != PENSTOCK_CLOSE_ABORT)
        return PS_FAIL(ps_thread_error(), PENSTOCK_ENOTSUP, "Penstock %s has no close mode %d",
                       penstock_version(), (int)mode);
    core->closing = true;
    core->aborting |= mode == PENSTOCK_CLOSE_ABORT;
    ps_wake_supervisor(core);
    return 0;
}

void ps_core_fail(struct ps_core *core, const struct ps_error *failure)
{
    core->failure = *failure;
}

void ps_lock(struct ps_core *core)
{
    for (uint64_t tries = 1; pthread_mutex_trylock(&core->lock) != 0; tries++) {
        if (tries == LOCK_TRIES || core->options.waiting == PENSTOCK_WAIT_SLEEP) {
            pthread_mutex_lock(&core->lock);
            return;
        }
        /* Back off, since each try takes the lock's cache line away from its holder. */
        for (uint64_t i = 0; i < ps_min(tries, MOST_PAUSES); i++)
            ps_relax();
    }
}
