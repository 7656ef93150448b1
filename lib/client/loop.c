#include "client/loop.h"

#include "client/close.h"
#include "client/dispatch.h"

#include <stdlib.h>
#include <uv.h>

static void on_handle_closed(uv_handle_t *handle)
{
    penstock_runtime *runtime = handle->data;
    free(handle);
    ps_runtime_free(runtime);
}

static void on_readable(uv_poll_t *handle, int status, int events)
{
    (void)status;
    (void)events;
    penstock_runtime *runtime = handle->data;
    /* The descriptor is shared with the parent, whose doorbells a child must not take. */
    if (ps_enter(runtime) != 0) {
        uv_poll_stop(handle);
        return;
    }
    ps_run_due(runtime);
    bool finished = ps_is_finished(runtime);
    ps_leave(runtime, 0);
    if (finished)
        uv_close((uv_handle_t *)handle, on_handle_closed);
}

int ps_loop_attach(penstock_runtime *runtime, struct ps_error *error)
{
    uv_poll_t *handle = malloc(sizeof *handle);
    if (!handle)
        return ps_fail_no_memory(error);
    int failure = uv_poll_init(runtime->options.loop, handle, runtime->tasks.fd);
    if (failure != 0) {
        free(handle);
        return ps_fail_system(error, failure, "join the loop");
    }
    handle->data = runtime;
    /* It fails only if another handle has the same descriptor, which the call above ruled out. */
    uv_poll_start(handle, UV_READABLE, on_readable);
    return 0;
}
