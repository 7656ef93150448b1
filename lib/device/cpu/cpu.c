#include "device/cpu/cpu.h"

#include "base/clock.h"
#include "device/cpu/block.h"
#include "device/cpu/checks.h"
#include "device/cpu/faults.h"
#include "device/cpu/grid.h"
#include "device/cpu/launch.h"
#include "device/cpu/memory.h"
#include "device/cpu/module.h"
#include "device/cpu/signal_context.h"
#include "device/cpu/stopping.h"
#include "device/cpu/stream.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/utsname.h>
#include <unistd.h>

/* An H100's limits, so that a shape that passes here also passes there. */
static const struct ps_launch_limits gpu_like_limits = {.grid = {INT32_MAX, 65535, 65535},
                                                        .block = {1024, 1024, 64},
                                                        .block_threads = PS_MAX_BLOCK_THREADS,
                                                        .shared_bytes = PENSTOCK_CPU_SHARED_BYTES};

static int pin(struct ps_device *device, void *host, uint64_t size, uint64_t *address)
{
    (void)device;
    (void)size;
    *address = (uintptr_t)host;
    return 0;
}

static void unpin(struct ps_device *device, void *host)
{
    (void)device;
    (void)host;
}

static int find(struct ps_device *device, struct ps_module *module, const char *symbol,
                struct ps_function *function)
{
    *function = (struct ps_function){.handle = strcmp(symbol, PS_GATHER_SCATTER_SYMBOL) == 0
                                                   ? &ps_cpu_gather_scatter
                                                   : ps_module_find(module, symbol),
                                     .best_threads = PS_DEFAULT_BLOCK_THREADS,
                                     .max_threads = gpu_like_limits.block_threads,
                                     .max_shared_bytes = gpu_like_limits.shared_bytes};
    return function->handle ? 0 : PS_FAIL(&device->error, PENSTOCK_ELAUNCH, "%s", dlerror());
}

/* Further streams share the last threads, as a GPU's share its work queues. The worker's first few
 * streams run no kernels, and must wait for none. */
static int create_stream(struct ps_device *device, bool is_urgent, struct ps_stream **stream)
{
    enum { WITHOUT_KERNELS = 3, THREADS = WITHOUT_KERNELS + PS_MAX_LAUNCHING_THREADS };
    static struct ps_stream *started[THREADS];
    static size_t count;
    (void)is_urgent;
    size_t index =
        count < THREADS ? count : WITHOUT_KERNELS + (count - THREADS) % PS_MAX_LAUNCHING_THREADS;
    int status = started[index] ? 0 : ps_stream_start(&started[index], &device->error);
    count += status == 0;
    *stream = started[index];
    return status;
}

static int create_event(struct ps_device *device, struct ps_event **event)
{
    *event = calloc(1, sizeof **event);
    return *event ? 0 : ps_fail_no_memory(&device->error);
}

static int synchronize(struct ps_device *device, struct ps_stream *stream)
{
    /* A stream whose kernel has faulted never reaches its end. */
    struct ps_event end = ps_stream_end(stream);
    while (!ps_event_await(end, ps_deadline_in(1)) && ps_faults_check(&device->error) == 0)
        continue;
    return ps_faults_check(&device->error);
}

static int query(struct ps_device *device, struct ps_event *event)
{
    int status = ps_faults_check(&device->error);
    return status == 0 && !ps_event_await(*event, 0) ? PENSTOCK_EPENDING : status;
}

struct ps_timing_event {
    _Atomic uint64_t time;
};

static int create_timing_event(struct ps_device *device, struct ps_timing_event **event)
{
    *event = calloc(1, sizeof **event);
    return *event ? 0 : ps_fail_no_memory(&device->error);
}

static int time_between(struct ps_device *device, struct ps_timing_event *from,
                        struct ps_timing_event *to, int64_t *time)
{
    (void)device;
    *time = (int64_t)(to->time - from->time);
    return 0;
}

static int record(struct ps_device *device, struct ps_stream *stream, struct ps_event *event)
{
    (void)device;
    *event = ps_stream_end(stream);
    return 0;
}

struct small_step {
    struct ps_step step;
    struct ps_event event;
    struct ps_rows rows;
    void *to;
    const void *from;
    uint64_t number; /* a size, or a progress marker */
};

static int push(struct ps_device *device, struct ps_stream *stream,
                void (*run)(struct ps_step *step), struct small_step contents)
{
    struct small_step *step = malloc(sizeof *step);
    if (!step)
        return ps_fail_no_memory(&device->error);
    *step = contents;
    step->step.run = run;
    ps_stream_push(stream, &step->step);
    return 0;
}

static void run_wait(struct ps_step *step)
{
    ps_event_await(((struct small_step *)step)->event, PS_NEVER);
}

static void run_copy(struct ps_step *step)
{
    struct small_step *move = (struct small_step *)step;
    memcpy(move->to, move->from, move->number);
}

static void run_words(struct ps_step *step)
{
    struct small_step *move = (struct small_step *)step;
    for (uint64_t i = 0; i < move->number / sizeof(uint64_t); i++)
        atomic_store_explicit((_Atomic uint64_t *)move->to + i, ((const uint64_t *)move->from)[i],
                              memory_order_relaxed);
}

static void run_rows(struct ps_step *step)
{
    const struct ps_rows *rows = &((struct small_step *)step)->rows;
    for (uint64_t i = 0; i < rows->count; i++) {
        char *apart = rows->host + i * rows->pitch;
        char *packed = ps_cpu_at(rows->address + i * rows->width);
        memcpy(rows->to_device ? packed : apart, rows->to_device ? apart : packed, rows->width);
    }
}

static void run_zero(struct ps_step *step)
{
    struct small_step *fill = (struct small_step *)step;
    memset(fill->to, 0, fill->number);
}

static void run_marker(struct ps_step *step)
{
    struct small_step *write = (struct small_step *)step;
    atomic_store((_Atomic uint32_t *)write->to, (uint32_t)write->number);
}

static void run_timing_event(struct ps_step *step)
{
    ((struct ps_timing_event *)((struct small_step *)step)->to)->time = ps_now();
}

static int record_timing_event(struct ps_device *device, struct ps_stream *stream,
                               struct ps_timing_event *event)
{
    return push(device, stream, run_timing_event, (struct small_step){.to = event});
}

static int wait_for(struct ps_device *device, struct ps_stream *stream, struct ps_event *event)
{
    return push(device, stream, run_wait, (struct small_step){.event = *event});
}

static int download(struct ps_device *device, struct ps_stream *stream, void *to, uint64_t from,
                    uint64_t size)
{
    return push(device, stream, run_copy,
                (struct small_step){.to = to, .from = ps_cpu_at(from), .number = size});
}

static int upload(struct ps_device *device, struct ps_stream *stream, uint64_t to, const void *from,
                  uint64_t size)
{
    /* An upload of this shape can be of stop flags, which running kernels read and set. */
    if (size <= PENSTOCK_MAX_GROUP_LIMIT * sizeof(uint64_t) &&
        (to | (uintptr_t)from | size) % sizeof(uint64_t) == 0)
        return push(device, stream, run_words,
                    (struct small_step){.to = ps_cpu_at(to), .from = from, .number = size});
    return download(device, stream, ps_cpu_at(to), (uintptr_t)from, size);
}

static int move_rows(struct ps_device *device, struct ps_stream *stream, const struct ps_rows *rows)
{
    return push(device, stream, run_rows, (struct small_step){.rows = *rows});
}

static int copy(struct ps_device *device, struct ps_stream *stream, uint64_t to, uint64_t from,
                uint64_t size)
{
    return download(device, stream, ps_cpu_at(to), from, size);
}

static int zero(struct ps_device *device, struct ps_stream *stream, uint64_t to, uint64_t size)
{
    return push(device, stream, run_zero, (struct small_step){.to = ps_cpu_at(to), .number = size});
}

static int write_marker(struct ps_device *device, struct ps_stream *stream, uint64_t to,
                        uint32_t value)
{
    return push(device, stream, run_marker,
                (struct small_step){.to = ps_cpu_at(to), .number = value});
}

static int replay(struct ps_device *device, struct ps_stream *stream, uint32_t frame,
                  const struct ps_launch *launches, uint32_t count)
{
    (void)stream;
    (void)frame;
    (void)launches;
    (void)count;
    return PS_FAIL(&device->error, PENSTOCK_ENOTSUP, "the cpu device has no graphs");
}

static const struct ps_device_ops cpu_ops = {
    .pin = pin,
    .unpin = unpin,
    .allocate = ps_cpu_allocate,
    .release = ps_cpu_release,
    .allocate_read_only = ps_cpu_allocate_read_only,
    .release_read_only = ps_cpu_release_read_only,
    .load = ps_cpu_load,
    .unload = ps_cpu_unload,
    .find = find,
    .find_variable = ps_cpu_find_variable,
    .create_stream = create_stream,
    .create_event = create_event,
    .synchronize = synchronize,
    .query = query,
    .create_timing_event = create_timing_event,
    .time_between = time_between,
    .record = record,
    .wait = wait_for,
    .record_timing_event = record_timing_event,
    .upload = upload,
    .download = download,
    .move_rows = move_rows,
    .move_many = ps_move_each,
    .copy = copy,
    .zero = zero,
    .write_marker = write_marker,
    .launch = ps_cpu_launch,
    .replay = replay,
};

static bool explain_access(uintptr_t address, ucontext_t *context)
{
    ps_block_check_stack(address);
    if (!ps_cpu_is_read_only(address))
        return false;
    if (!ps_report_protected_write(address, ps_interrupted_address(context)))
        ps_faults_raise("a write to a constant, which is read-only: use state or scratch");
    ps_divert_thread(context, ps_block_leave_kernel);
    return true;
}

int ps_cpu_open(struct ps_device **device, struct ps_error *error)
{
    int failure = ps_stopping_start();
    if (failure != 0)
        return ps_fail_system(error, failure, "start a thread to stop kernels");
    struct ps_device *cpu = calloc(1, sizeof *cpu);
    if (!cpu)
        return ps_fail_no_memory(error);
    cpu->ops = &cpu_ops;
    cpu->facts = (struct ps_device_facts){
        .id = "cpu",
        .name = "host processor",
        .memory_bytes = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE),
        /* No two constants share a mapping, so that a read far past one faults. */
        .granule_bytes = PS_ALLOCATION_ALIGNMENT,
        .multiprocessors = ps_grid_core_count(),
        .copy_engines = 2,
        .mapped_bytes = 48 << 10, /* as on an H100, so that the same paths are taken */
        .target = {.kind = PS_DEVICE_CPU},
        .limits = gpu_like_limits};
    struct utsname host;
    if (uname(&host) == 0)
        ps_format(cpu->facts.arch, sizeof cpu->facts.arch, "%s", host.machine);
    ps_faults_catch(explain_access);
    *device = cpu;
    return 0;
}
