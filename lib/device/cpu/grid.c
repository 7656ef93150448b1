#include "device/cpu/grid.h"

#include "device/cpu/block.h"
#include "device/cpu/checks.h"
#include "device/cpu/faults.h"
#include "device/cpu/stopping.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

enum {
    /* Each thread that runs blocks can need 2,048 mappings for its fibers, and Linux allows a
     * process 65,530. */
    MAX_CORES = 30 - PS_MAX_LAUNCHING_THREADS,
    /* A core takes blocks in runs. The runs are short, so that all cores end at about the same
     * time. */
    RUNS_PER_CORE = 16,
    GUARD_PATTERN = 0xD7
};

struct work {
    const struct ps_grid *grid;
    uint64_t block_count;
    uint64_t run_length;
    _Atomic uint64_t next_block;
    unsigned helpers; /* pool threads that are running its blocks */
};

static struct {
    pthread_mutex_t lock; /* guards the other fields, and each work's `helpers` */
    pthread_cond_t has_work;
    pthread_cond_t helper_left;
    struct work *work;
    unsigned thread_count;
} pool = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, PTHREAD_COND_INITIALIZER, NULL, 0};

static pthread_once_t cores_counted = PTHREAD_ONCE_INIT;
static unsigned core_count;

static void count_cores(void)
{
    cpu_set_t allowed;
    core_count = sched_getaffinity(0, sizeof allowed, &allowed) == 0
                     ? (unsigned)ps_min((unsigned)CPU_COUNT(&allowed), MAX_CORES)
                     : MAX_CORES;
}

unsigned ps_grid_core_count(void)
{
    pthread_once(&cores_counted, count_cores);
    return core_count;
}

static void check_guard(const unsigned char *guard, uint64_t shared_bytes)
{
    if (guard[0] != GUARD_PATTERN ||
        memcmp(guard, guard + 1, PENSTOCK_CPU_SHARED_GUARD_BYTES - 1) != 0)
        ps_faults_raise("a write past the %ju bytes of dynamic shared memory that its launch has",
                        (uintmax_t)shared_bytes);
}

static void take_blocks(struct work *work)
{
    const uint32_t *extent = work->grid->shape.grid;
    for (uint64_t next;
         (next = atomic_fetch_add(&work->next_block, work->run_length)) < work->block_count;) {
        for (uint64_t end = ps_min(next + work->run_length, work->block_count);
             next < end && !ps_is_stopped(); next++) {
            uint32_t row = (uint32_t)(next / extent[0]);
            ps_checks_begin_block();
            ps_block_run(
                (uint32_t[]){(uint32_t)(next % extent[0]), row % extent[1], row / extent[1]});
        }
    }
}

static void run_blocks(struct work *work)
{
    const struct ps_grid *grid = work->grid;
    const struct ps_wire_shape *shape = &grid->shape;
    ps_faults_blame_kernel(true);
    ps_block_prepare(grid->kernel, shape->grid, shape->block, grid->params, grid->stack_limit);
    unsigned char *shared = grid->kernel->dynamic_shared ? grid->kernel->dynamic_shared() : NULL;
    if (grid->guard) {
        ps_checks_begin(grid, shared);
        take_blocks(work);
        ps_checks_end();
    } else if (shared) {
        memset(shared + shape->shared_bytes, GUARD_PATTERN, PENSTOCK_CPU_SHARED_GUARD_BYTES);
        take_blocks(work);
        check_guard(shared + shape->shared_bytes, shape->shared_bytes);
    } else {
        take_blocks(work);
    }
    ps_faults_blame_kernel(false);
}

static _Noreturn void *run_helper(void *unused)
{
    (void)unused;
    ps_faults_prepare_thread();
    pthread_mutex_lock(&pool.lock);
    for (;;) {
        while (!pool.work || pool.work->next_block >= pool.work->block_count)
            pthread_cond_wait(&pool.has_work, &pool.lock);
        struct work *work = pool.work;
        work->helpers++;
        pthread_mutex_unlock(&pool.lock);
        run_blocks(work);
        pthread_mutex_lock(&pool.lock);
        work->helpers--;
        pthread_cond_broadcast(&pool.helper_left);
    }
}

/* A thread that cannot be started only makes the launch slower. */
static void wake_helpers(struct work *work, uint64_t wanted)
{
    pthread_mutex_lock(&pool.lock);
    while (pool.thread_count < wanted && ps_faults_start_thread(run_helper, NULL) == 0)
        pool.thread_count++;
    pool.work = work;
    for (uint64_t i = 0; i < wanted; i++)
        pthread_cond_signal(&pool.has_work);
    pthread_mutex_unlock(&pool.lock);
}

void ps_grid_run(const struct ps_grid *grid)
{
    const uint32_t *extent = grid->shape.grid;
    uint64_t cores = ps_grid_core_count();
    struct work work = {.grid = grid, .block_count = (uint64_t)extent[0] * extent[1] * extent[2]};
    work.run_length = ps_divide_up(work.block_count, cores * RUNS_PER_CORE);
    wake_helpers(&work, ps_min(cores, work.block_count) - 1);
    run_blocks(&work);

    pthread_mutex_lock(&pool.lock);
    if (pool.work == &work)
        pool.work = NULL;
    while (work.helpers > 0)
        pthread_cond_wait(&pool.helper_left, &pool.lock);
    pthread_mutex_unlock(&pool.lock);
}
