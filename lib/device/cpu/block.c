#include "device/cpu/block.h"

#include "base/numbers.h"
#include "device/cpu/faults.h"
#include "device/cpu/fiber.h"
#include "device/cpu/warp.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>

#define BLOCK_FORMAT "block (%u, %u, %u)"
#define BLOCK_INDEX                                                                                \
    penstock_cpu_own_block_index[0], penstock_cpu_own_block_index[1],                              \
        penstock_cpu_own_block_index[2]

/* See cpu/entry.h. */
PS_THREAD_LOCAL uint32_t penstock_cpu_own_thread_index[3];
PS_THREAD_LOCAL uint32_t penstock_cpu_own_block_index[3];
PS_THREAD_LOCAL uint32_t penstock_cpu_own_block_size[3];
PS_THREAD_LOCAL uint32_t penstock_cpu_own_grid_size[3];
PS_THREAD_LOCAL struct penstock_cpu_block penstock_cpu_own_block;
#define BLOCK penstock_cpu_own_block

/* A fiber and the CUDA thread that it holds, in one cache line. */
struct block_fiber {
    _Alignas(64) struct ps_fiber fiber;
    uint16_t thread; /* counted from 1, or 0 while its thread has not had to wait */
    uint16_t index[3];
};

struct queue {
    struct block_fiber *fibers[PS_MAX_BLOCK_THREADS];
    unsigned head;
    unsigned tail;
};

/* The scheduler of one system thread. Between blocks its queues are empty and no thread waits. */
struct runner {
    void (*run)(void);
    unsigned thread_count;
    unsigned alive; /* threads that have not exited, started or not */
    struct block_fiber *current;
    struct queue ready;

    uint64_t barrier_site; /* which barrier the threads wait at, or 0 */
    unsigned barrier_votes;
    unsigned barrier_count;
    struct block_fiber *at_barrier[PS_MAX_BLOCK_THREADS];

    struct ps_warp warps[PS_MAX_BLOCK_THREADS / PS_WARP_LANES];
    struct block_fiber *fiber_of[PS_MAX_BLOCK_THREADS];

    /* Fiber 0 is the system thread's own stack, on which a block starts and ends. */
    struct block_fiber fibers[PS_MAX_BLOCK_THREADS];
    unsigned fiber_count;
    struct block_fiber *idle[PS_MAX_BLOCK_THREADS];
    unsigned idle_count;
    struct ps_stack stacks[PS_MAX_BLOCK_THREADS]; /* of those fibers, and all of one size */
    /* Where each fiber has called the kernel. The kernel's own stack is what lies below. */
    struct ps_fiber *exits[PS_MAX_BLOCK_THREADS];

    uint32_t stack_limit;
    uint64_t launch; /* counts the launches that this thread has had a part in */
    uint64_t cleared_for[PS_MAX_BLOCK_THREADS]; /* each fiber's latest launch */
};

static PS_THREAD_LOCAL struct runner *own_runner;

static void make_ready(struct runner *runner, struct block_fiber *fiber)
{
    runner->ready.fibers[runner->ready.tail++ % PS_MAX_BLOCK_THREADS] = fiber;
}

static void wake_lanes(struct runner *runner, unsigned warp, uint32_t lanes)
{
    for (; lanes; lanes &= lanes - 1)
        make_ready(runner, runner->fiber_of[warp * PS_WARP_LANES + ps_lowest_lane(lanes)]);
}

/* As on a GPU, a barrier does not wait for threads that have exited. An early return is deliberate,
 * but a thread that ran to the kernel's end has missed the barrier. */
static void open_barrier(struct runner *runner)
{
    if (BLOCK.ran_to_end)
        ps_faults_raise("a divergent barrier: only %u of the %u threads of " BLOCK_FORMAT
                        " reached the __syncthreads() in line %u, and others went past it",
                        runner->barrier_count, runner->thread_count, BLOCK_INDEX,
                        (uint32_t)runner->barrier_site);
    for (unsigned i = 0; i < runner->barrier_count; i++)
        make_ready(runner, runner->at_barrier[i]);
    BLOCK.votes = runner->barrier_votes;
    runner->barrier_site = runner->barrier_votes = runner->barrier_count = 0;
}

/* The lanes of a warp that lie in [first, end). */
static uint32_t lanes_between(unsigned warp, unsigned first, unsigned end)
{
    unsigned base = warp * PS_WARP_LANES;
    uint64_t below_end = (UINT64_C(1) << ps_min(end - base, PS_WARP_LANES)) - 1;
    return (uint32_t)below_end & UINT32_MAX << (ps_max(first, base) - base);
}

static void note_exits(struct runner *runner, unsigned first, unsigned end)
{
    for (unsigned warp = first / PS_WARP_LANES; warp * PS_WARP_LANES < end; warp++)
        wake_lanes(runner, warp,
                   ps_warp_leave(&runner->warps[warp], lanes_between(warp, first, end)));
    runner->alive -= end - first;
    if (runner->barrier_count > 0 && runner->barrier_count == runner->alive)
        open_barrier(runner);
}

/* Call it when a thread first has to wait. Its loop has by then run the earlier threads to their
 * ends. */
static void note_first_wait(struct runner *runner)
{
    const uint32_t *index = penstock_cpu_own_thread_index;
    const uint32_t *size = penstock_cpu_own_block_size;
    unsigned thread = index[0] + size[0] * (index[1] + size[1] * index[2]);
    unsigned started = BLOCK.started;
    if (started == 0) {
        runner->alive = runner->thread_count;
        for (unsigned warp = 0; warp * PS_WARP_LANES < runner->thread_count; warp++)
            runner->warps[warp].alive = lanes_between(warp, 0, runner->thread_count);
    }
    if (started < thread)
        note_exits(runner, started, thread);
    BLOCK.started = thread + 1;
    runner->fiber_of[thread] = runner->current;
    runner->current->thread = (uint16_t)(thread + 1);
    for (size_t axis = 0; axis < 3; axis++)
        runner->current->index[axis] = (uint16_t)index[axis];
}

static void run_fiber(void);

static void report_lack_of_stack(void)
{
    ps_faults_raise("a lack of memory for the stack of a thread: %s", strerror(errno));
}

static struct block_fiber *take_idle_fiber(struct runner *runner)
{
    if (runner->idle_count > 0)
        return runner->idle[--runner->idle_count];
    unsigned number = ++runner->fiber_count;
    if (!ps_stack_map(&runner->stacks[number], runner->stacks->size))
        report_lack_of_stack();
    ps_fiber_make(&runner->fibers[number].fiber, number, &runner->stacks[number], run_fiber);
    return &runner->fibers[number];
}

static void report_deadlock(const struct runner *runner)
{
    const struct ps_warp *warp = runner->warps;
    while (!warp->waiting)
        warp++;
    unsigned lane = ps_lowest_lane(warp->waiting);
    ps_faults_raise("a divergent warp call: thread %u of " BLOCK_FORMAT " waits with the mask "
                    "0x%08x, but some of those lanes wait at %s",
                    (unsigned)(warp - runner->warps) * PS_WARP_LANES + lane, BLOCK_INDEX,
                    warp->lanes[lane].mask,
                    warp->lanes[lane].mask & warp->alive & ~warp->waiting
                        ? "a __syncthreads()"
                        : "another kind of call, or with another mask");
}

static inline struct block_fiber *take_ready_fiber(struct runner *runner)
{
    return runner->ready.fibers[runner->ready.head++ % PS_MAX_BLOCK_THREADS];
}

static struct block_fiber *choose_when_none_is_ready(struct runner *runner)
{
    if (BLOCK.started < runner->thread_count)
        return take_idle_fiber(runner);
    if (runner->alive == 0)
        return runner->fibers;
    for (unsigned warp = 0; warp * PS_WARP_LANES < runner->thread_count; warp++)
        wake_lanes(runner, warp, ps_warp_converge(&runner->warps[warp]));
    if (runner->ready.head == runner->ready.tail)
        report_deadlock(runner);
    return take_ready_fiber(runner);
}

static inline void switch_to(struct runner *runner, struct block_fiber *next)
{
    struct block_fiber *self = runner->current;
    runner->current = next;
    for (size_t axis = 0; axis < 3; axis++)
        penstock_cpu_own_thread_index[axis] = next->index[axis];
    if (next != self)
        ps_fiber_switch(&self->fiber, &next->fiber);
}

static void run_others(struct runner *runner)
{
    BLOCK.row_end = 0;
    switch_to(runner, runner->ready.head != runner->ready.tail ? take_ready_fiber(runner)
                                                               : choose_when_none_is_ready(runner));
}

/* Call it when the kernel's loop over the threads has returned. */
static void note_end_of_loop(struct runner *runner)
{
    uint16_t *thread = &runner->current->thread;
    if (*thread != 0) {
        note_exits(runner, *thread - 1U, *thread);
    } else {
        note_exits(runner, BLOCK.started, runner->thread_count);
        BLOCK.started = runner->thread_count;
    }
    *thread = 0;
}

/* Under AddressSanitizer, `exit` would not be on the stack. This frame also keeps the kernel's
 * below that of ps_stack_clear(), which that function cannot clear. */
PS_UNSANITIZED __attribute__((noinline)) static void call_kernel(struct runner *runner)
{
    struct ps_fiber exit;
    runner->exits[runner->current - runner->fibers] = &exit;
    ps_fiber_call(&exit, runner->run);
}

/* A variable that a kernel reads before it writes it must not show an earlier batch's data. */
PS_UNSANITIZED static void run_kernel(struct runner *runner)
{
    size_t fiber = (size_t)(runner->current - runner->fibers);
    if (runner->cleared_for[fiber] != runner->launch)
        ps_stack_clear(&runner->stacks[fiber], runner->stack_limit);
    runner->cleared_for[fiber] = runner->launch;
    call_kernel(runner);
}

/* To the scheduler this looks like an early return of the thread. If the thread has not had to
 * wait, those that its loop has yet to start are skipped too. */
PS_UNSANITIZED void ps_block_leave_kernel(void)
{
    struct ps_fiber abandoned;
    ps_fiber_switch(&abandoned, own_runner->exits[own_runner->current - own_runner->fibers]);
}

static void run_fiber(void)
{
    for (struct runner *runner = own_runner;;) {
        run_kernel(runner);
        note_end_of_loop(runner);
        runner->idle[runner->idle_count++] = runner->current;
        run_others(runner);
    }
}

__attribute__((noinline)) static void arrive_at_barrier(unsigned long long site, unsigned vote)
{
    struct runner *runner = own_runner;
    if (runner->current->thread == 0)
        note_first_wait(runner);
    if (runner->barrier_count > 0 && site != runner->barrier_site)
        ps_faults_raise("a divergent barrier: threads of " BLOCK_FORMAT
                        " wait at two different __syncthreads(), in lines %u and %u",
                        BLOCK_INDEX, (uint32_t)runner->barrier_site, (uint32_t)site);
    runner->barrier_site = site;
    runner->barrier_votes += vote;
    runner->at_barrier[runner->barrier_count++] = runner->current;
    if (runner->barrier_count == runner->alive)
        open_barrier(runner);
    run_others(runner);
}

/* The fast path, which needs no stack frame: nearly every thread has waited before, and is neither
 * the first nor the last at the barrier. */
static void barrier(unsigned long long site, unsigned vote)
{
    struct runner *runner = own_runner;
    if (BLOCK.row_end != 0 || site != runner->barrier_site || vote != 0 ||
        runner->ready.head == runner->ready.tail) {
        arrive_at_barrier(site, vote);
        return;
    }
    runner->at_barrier[runner->barrier_count++] = runner->current;
    switch_to(runner, take_ready_fiber(runner));
}

static unsigned long long warp_call(enum penstock_cpu_warp_call call, unsigned mask,
                                    unsigned long long value, unsigned source)
{
    struct runner *runner = own_runner;
    if (runner->current->thread == 0)
        note_first_wait(runner);
    unsigned thread = runner->current->thread - 1U;
    unsigned lane = thread % PS_WARP_LANES;
    if (!(mask >> lane & 1))
        ps_faults_raise("a warp call by thread %u of " BLOCK_FORMAT
                        ", whose own lane is not in its mask 0x%08x",
                        thread, BLOCK_INDEX, mask);
    struct ps_warp *warp = &runner->warps[thread / PS_WARP_LANES];
    warp->lanes[lane] = (struct ps_lane){call, mask, source % PS_WARP_LANES, value, 0};
    wake_lanes(runner, thread / PS_WARP_LANES, ps_warp_arrive(warp, lane));
    run_others(runner);
    return warp->lanes[lane].result;
}

static struct runner *make_runner(void)
{
    /* Unlike the heap, a new mapping is not next to the shared memory that a kernel can overrun. */
    struct runner *runner =
        mmap(NULL, sizeof *runner, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (runner == MAP_FAILED)
        ps_faults_raise("a lack of memory for a block: %s", strerror(errno));
    runner->current = runner->fibers;
    *runner->stacks = ps_stack_of_thread();
    return runner;
}

static void resize_stacks(struct runner *runner, size_t size)
{
    if (runner->stacks->size == size)
        return;
    for (unsigned i = 0; i <= runner->fiber_count; i++)
        if (!ps_stack_resize(&runner->stacks[i], size))
            report_lack_of_stack();
}

void ps_block_check_stack(uintptr_t address)
{
    const struct runner *runner = own_runner;
    if (runner && ps_stack_is_overflow(&runner->stacks[runner->current - runner->fibers], address))
        ps_faults_raise("a stack overflow: a thread of " BLOCK_FORMAT " needs more than the "
                        "compile's stack_bytes for recursion, or more than 512 KiB in all",
                        BLOCK_INDEX);
}

struct ps_window ps_block_stack(void)
{
    size_t fiber = (size_t)(own_runner->current - own_runner->fibers);
    uintptr_t bottom = (uintptr_t)own_runner->stacks[fiber].top - own_runner->stacks[fiber].size;
    return (struct ps_window){bottom, (uintptr_t)own_runner->exits[fiber] - bottom};
}

#define WINDOW_OF(variable) ((struct ps_window){(uintptr_t) & (variable), sizeof(variable)})

struct ps_window ps_block_find_built_in(uintptr_t address, bool to_write)
{
    enum { WRITABLE_COUNT = 3 };
    const struct ps_window windows[] = {WINDOW_OF(penstock_cpu_own_thread_index),
                                        WINDOW_OF(BLOCK.ran_to_end),
                                        WINDOW_OF(BLOCK.row_end),
                                        WINDOW_OF(penstock_cpu_own_block_index),
                                        WINDOW_OF(penstock_cpu_own_block_size),
                                        WINDOW_OF(penstock_cpu_own_grid_size),
                                        WINDOW_OF(BLOCK)};
    for (size_t i = 0; i < (to_write ? WRITABLE_COUNT : PS_LENGTH(windows)); i++)
        if (ps_window_holds(windows[i], address, 1))
            return windows[i];
    return (struct ps_window){0};
}

void ps_block_prepare(const struct penstock_cpu_kernel *kernel, const uint32_t grid[3],
                      const uint32_t size[3], const void *const *params, uint32_t stack_limit)
{
    if (!own_runner)
        own_runner = make_runner();
    resize_stacks(own_runner, ps_stack_size_for(stack_limit));
    own_runner->stack_limit = stack_limit;
    own_runner->launch++;
    own_runner->run = kernel->run;
    own_runner->thread_count = size[0] * size[1] * size[2];
    memcpy(penstock_cpu_own_grid_size, grid, sizeof penstock_cpu_own_grid_size);
    memcpy(penstock_cpu_own_block_size, size, sizeof penstock_cpu_own_block_size);
    BLOCK =
        (struct penstock_cpu_block){.params = params, .barrier = barrier, .warp_call = warp_call};
}

void ps_block_run(const uint32_t index[3])
{
    memcpy(penstock_cpu_own_block_index, index, sizeof penstock_cpu_own_block_index);
    BLOCK.started = BLOCK.ran_to_end = 0;
    run_kernel(own_runner);
    if (BLOCK.started == 0)
        return;
    note_end_of_loop(own_runner);
    run_others(own_runner);
}
