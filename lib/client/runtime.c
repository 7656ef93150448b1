/* Opening and closing a runtime. */
#include "client/runtime.h"

#include "base/abi.h"
#include "base/cancel.h"
#include "base/condition.h"
#include "client/loop.h"

#include <stdlib.h>

enum {
    DEFAULT_POOL_BYTES = 256 << 20,
    DEFAULT_DEPTH = 6,
    DEFAULT_WORKER_TIMEOUT_MS = 60000,
    DEFAULT_STALL_TIMEOUT_MS = 5000,
    DEFAULT_RESTART_LIMIT = 8,
    DEFAULT_RESTART_DELAY_MS = 100
};

static const struct ps_struct_kind options_kind =
    PS_STRUCT_KIND(penstock_options, PENSTOCK_OPTIONS_INIT, staging_threads);

static int take_options(const penstock_options *given, penstock_options *options,
                        struct ps_error *error)
{
    static const penstock_options defaults = {PENSTOCK_OPTIONS_INIT};
    int status = ps_take_struct(&options_kind, options, given ? given : &defaults, error);
    if (status == 0)
        status = ps_check_flags(options->flags,
                                PENSTOCK_NO_STANDBY | PENSTOCK_KILL_UNDER_MPS |
                                    PENSTOCK_NO_MEMORY_CACHE | PENSTOCK_NO_DISK_CACHE |
                                    PENSTOCK_NO_STATISTICS,
                                "a runtime", error);
    if (status != 0)
        return status;
    if (options->depth > PENSTOCK_MAX_DEPTH)
        return PS_FAIL(error, PENSTOCK_E2BIG, "depth is %u, but it is at most %d", options->depth,
                       PENSTOCK_MAX_DEPTH);
    if (options->waiting > PENSTOCK_WAIT_SLEEP)
        return PS_FAIL(error, PENSTOCK_ENOTSUP,
                       "Penstock %s has no way of waiting with the number %u", penstock_version(),
                       options->waiting);
    if (options->staging_threads > PS_MAX_COPY_THREADS)
        return PS_FAIL(error, PENSTOCK_E2BIG, "staging_threads is %u, but it is at most %d",
                       options->staging_threads, PS_MAX_COPY_THREADS);
    if (options->pool_bytes == 0)
        options->pool_bytes = DEFAULT_POOL_BYTES;
    if (options->shadow_bytes > 0 && options->shadow_bytes < PENSTOCK_BUFFER_ALIGNMENT)
        return PS_FAIL(error, PENSTOCK_EINVAL,
                       "shadow_bytes is %ju, but one shadow takes at least %d",
                       (uintmax_t)options->shadow_bytes, PENSTOCK_BUFFER_ALIGNMENT);
    ps_default(&options->depth, DEFAULT_DEPTH);
    ps_default(&options->worker_timeout_ms, DEFAULT_WORKER_TIMEOUT_MS);
    ps_default(&options->stall_timeout_ms, DEFAULT_STALL_TIMEOUT_MS);
    ps_default(&options->restart_limit, DEFAULT_RESTART_LIMIT);
    ps_default(&options->restart_delay_ms, DEFAULT_RESTART_DELAY_MS);
    return 0;
}

static int read_devices(const char *given, struct ps_device_list *devices, struct ps_error *error)
{
    if (given)
        return ps_device_list_parse(given, "the device", devices, error);
    const char *preset = getenv("PENSTOCK_DEVICE");
    return ps_device_list_parse(preset && preset[0] ? preset : "cuda", "PENSTOCK_DEVICE", devices,
                                error);
}

/* Connects the modules. The result has acquired nothing yet, and ps_runtime_free() accepts it. */
static penstock_runtime *make_empty(penstock_options options)
{
    penstock_runtime *runtime = calloc(1, sizeof *runtime);
    if (!runtime)
        return NULL;
    struct ps_core *core = &runtime->core;
    if (options.shadow_bytes == 0)
        options.shadow_bytes = ps_min(options.pool_bytes, DEFAULT_POOL_BYTES);
    ps_core_init(core, runtime, &options);
    runtime->records.is_on = !(options.flags & PENSTOCK_NO_STATISTICS);
    runtime->launcher.executable_fd = runtime->launcher.host_fd = -1;
    ps_events_init(&runtime->events, core, ps_pipeline_ref, ps_pipeline_unref);
    ps_memory_init(&runtime->memory, core);
    runtime->devices = (struct ps_device_set){.core = core,
                                              .launcher = &runtime->launcher,
                                              .memory = &runtime->memory,
                                              .events = &runtime->events,
                                              .records = &runtime->records,
                                              .collect_telemetry = ps_collect_telemetry};
    runtime->constants = (struct ps_constant_set){&runtime->devices};
    ps_pipelines_init(&runtime->pipelines, &runtime->devices, &runtime->programs);
    runtime->queues = (struct ps_queue_set){&runtime->pipelines};
    runtime->spin = (struct ps_spin){&runtime->devices, &core->tasks, PS_CALLBACK_THREAD};
    runtime->telemetry =
        (struct ps_telemetry){core, &runtime->devices, &runtime->pipelines, &runtime->records};
    ps_condition_init(&runtime->blocking.turn_ended);
    return runtime;
}

static int start(penstock_runtime *runtime, const penstock_options *options, struct ps_error *error)
{
    struct ps_device_list devices;
    int status = read_devices(options->device, &devices, error);
    if (status == 0)
        status = ps_core_open(&runtime->core, error);
    if (status == 0)
        status = ps_programs_open(&runtime->programs, &runtime->devices, options, error);
    if (status == 0)
        status = ps_launcher_open(&runtime->launcher, options->worker_path, error);
    if (status == 0)
        status = ps_memory_open(&runtime->memory, options->shadow_bytes > 0, error);
    if (status == 0)
        status = ps_devices_open(&runtime->devices, &devices, error);
    if (status == 0)
        status = ps_supervisor_start(runtime, error);
    if (status != 0)
        return status;

    /* This comes last, because a handle cannot be taken back without an iteration of the loop. */
    if (options->loop && (status = ps_loop_attach(runtime, error)) != 0) {
        pthread_mutex_lock(&runtime->core.lock);
        ps_leave(&runtime->core, ps_begin_close(&runtime->core, PENSTOCK_CLOSE_ABORT));
    }
    return status;
}

int penstock_open(const penstock_options *options, penstock_runtime **runtime)
{
    PS_DEFER_CANCEL();
    struct ps_error *error = ps_thread_error();
    if (!runtime)
        return PS_FAIL_NULL("runtime");
    *runtime = NULL;
    penstock_options taken;
    int status = take_options(options, &taken, error);
    if (status != 0)
        return status;
    penstock_runtime *made = make_empty(taken);
    if (!made)
        return ps_fail_no_memory(error);
    status = start(made, &taken, error);
    if (status == 0)
        *runtime = made;
    else
        ps_runtime_free(made);
    return status;
}

const penstock_device_info *penstock_device(const penstock_runtime *runtime, size_t index)
{
    return runtime && index < runtime->devices.count ? &runtime->devices.all[index].info : NULL;
}

int penstock_close(penstock_runtime *runtime, penstock_close_mode mode,
                   penstock_closed_fn *on_closed, void *user)
{
    int status = runtime ? ps_enter(&runtime->core) : PS_FAIL_NULL("runtime");
    if (status != 0)
        return status;
    bool is_first = !runtime->core.closing || runtime->awaits_close_call;
    bool cuts_short = mode == PENSTOCK_CLOSE_ABORT && !on_closed;
    status = is_first || cuts_short ? ps_begin_close(&runtime->core, mode)
                                    : ps_check_open(&runtime->core);
    if (status != 0 || !is_first)
        return ps_leave(&runtime->core, status);
    if (runtime->core.options.loop)
        ps_queues_adopt(&runtime->queues, NULL);
    runtime->awaits_close_call = false;
    runtime->on_closed = on_closed;
    runtime->closed_user = user;
    bool has_left_loop = runtime->has_left_loop;
    ps_unlock(&runtime->core);
    if (has_left_loop)
        ps_runtime_free(runtime);
    return 0;
}

void ps_runtime_free(penstock_runtime *runtime)
{
    PS_DEFER_CANCEL();
    if (runtime->supervisor.is_started)
        pthread_join(runtime->supervisor.thread, NULL);
    ps_copy_pool_close(&runtime->memory.copy_pool);
    ps_devices_kill_workers(&runtime->devices);
    ps_events_free(&runtime->events);
    ps_timeline_free(&runtime->records.timeline);
    ps_queues_free(&runtime->queues);
    ps_pipelines_free(&runtime->pipelines);
    ps_programs_free(&runtime->programs);
    ps_constants_free(&runtime->constants);
    ps_devices_free(&runtime->devices);
    ps_memory_close(&runtime->memory);
    ps_launcher_close(&runtime->launcher);
    pthread_cond_destroy(&runtime->blocking.turn_ended);
    ps_core_close(&runtime->core);

    penstock_closed_fn *on_closed = runtime->on_closed;
    void *user = runtime->closed_user;
    free(runtime);
    if (on_closed)
        on_closed(user);
}

/* A public call finds its module through one of these, and so never sees the whole runtime. */
struct ps_memory *ps_memory_of(penstock_runtime *runtime)
{
    return &runtime->memory;
}

struct ps_constant_set *ps_constants_of(penstock_runtime *runtime)
{
    return &runtime->constants;
}

struct ps_program_set *ps_programs_of(penstock_runtime *runtime)
{
    return &runtime->programs;
}

struct ps_pipeline_set *ps_pipelines_of(penstock_runtime *runtime)
{
    return &runtime->pipelines;
}

struct ps_queue_set *ps_queues_of(penstock_runtime *runtime)
{
    return &runtime->queues;
}

struct ps_telemetry *ps_telemetry_of(penstock_runtime *runtime)
{
    return &runtime->telemetry;
}
