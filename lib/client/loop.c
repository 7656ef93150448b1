#include "client/loop.h"

#include "client/core/attachment.h"
#include "client/dispatch.h"

static bool on_readable(void *owner)
{
    penstock_runtime *runtime = owner;
    ps_lock(&runtime->core);
    ps_run_due(runtime);
    bool is_finished = ps_is_finished(runtime);
    ps_unlock(&runtime->core);
    return is_finished;
}

static void on_left(void *runtime)
{
    ps_runtime_free(runtime);
}

/* This blocks, since the host may never run the loop again. Nothing else is left on the loop. */
static void drain_without_loop(void *owner)
{
    penstock_runtime *runtime = owner;
    ps_lock(&runtime->core);
    runtime->awaits_close_call = !runtime->core.closing;
    ps_begin_close(&runtime->core, PENSTOCK_CLOSE_DRAIN);
    ps_queues_adopt(&runtime->queues, runtime->core.options.loop);
    while (!ps_is_finished(runtime))
        ps_await_and_run(runtime, PS_NEVER, PTHREAD_CANCEL_DISABLE);
    /* A host that has not called penstock_close() yet still has its pointer to the runtime. */
    bool is_kept = runtime->has_left_loop = runtime->awaits_close_call;
    ps_unlock(&runtime->core);
    if (!is_kept)
        ps_runtime_free(runtime);
}

int ps_loop_attach(penstock_runtime *runtime, struct ps_error *error)
{
    static const struct ps_attachment_ops ops = {on_readable, on_left, drain_without_loop};
    struct ps_core *core = &runtime->core;
    struct ps_attachment_options options = {core, core->options.loop, core->tasks.fd, &ops,
                                            runtime};
    return ps_attach(options, error) ? 0 : error->code;
}
