#include "client/compile_job.h"

#include "base/clock.h"

#include <sys/socket.h>

/* For a helper to stop its compiler and remove its files, before it is killed. */
enum { TIDYING_MS = 2000 };

int ps_fail_compile_cancelled(struct ps_error *error)
{
    return PS_FAIL(error, PENSTOCK_ECANCELED, "the compile was cancelled");
}

static void finish(struct ps_compile_job *job)
{
    penstock_program *program = job->program;
    penstock_runtime *runtime = program->runtime;
    ps_child_forget(&job->helper);
    ps_close(&job->reply_fd);
    *job = (struct ps_compile_job){0};

    pthread_mutex_lock(&runtime->lock);
    ps_program_finish(program);
    pthread_mutex_unlock(&runtime->lock);
}

void ps_compile_job_start(struct ps_compile_job *job, penstock_program *program)
{
    *job =
        (struct ps_compile_job){.program = program,
                                .reply_fd = ps_memfd_from("penstock-compiled", NULL, 0),
                                .deadline = ps_later(ps_now(), ps_limit_of(program->timeout_ms))};
    int request_fd = ps_memfd_from("penstock-source", program->request.data, program->request.size);
    int status;
    if (request_fd < 0 || job->reply_fd < 0)
        status = ps_fail_system(&program->error, request_fd < 0 ? request_fd : job->reply_fd,
                                "hand the source to the compiler");
    else
        status = ps_child_start(&job->helper, &program->runtime->launcher,
                                (const char *[]){"compile", NULL},
                                (int[]){request_fd, job->reply_fd}, 2, &program->error);
    ps_close(&request_fd);
    if (status != 0)
        finish(job);
}

static void tell_to_stop(struct ps_compile_job *job)
{
    shutdown(job->helper.socket, SHUT_RDWR);
    job->phase = PS_COMPILE_TOLD_TO_STOP;
    job->deadline = ps_deadline_in(TIDYING_MS);
}

void ps_compile_job_cancel(struct ps_compile_job *job)
{
    if (job->phase != PS_COMPILE_RUNNING)
        return;
    ps_fail_compile_cancelled(&job->program->error);
    tell_to_stop(job);
}

static int take_reply(struct ps_compile_job *job, struct ps_bytes *bytes)
{
    penstock_program *program = job->program;
    struct ps_compile_reply *reply = &program->reply;
    int status = ps_read_whole(job->reply_fd, PS_MAX_COMPILE_REPLY_BYTES, bytes);
    if (status == 0)
        status = ps_compile_reply_decode(bytes, &program->head, reply);
    if (status != 0) {
        ps_compile_reply_free(reply);
        if (status != -EINVAL)
            return ps_fail_system(&program->error, status, "read the compiled program");
        char end[PS_MESSAGE_BYTES / 2];
        ps_child_describe_end(&job->helper, end, sizeof end);
        return PS_FAIL(&program->error, PENSTOCK_ESYSTEM,
                       "the compiler left no result, and its helper %s", end);
    }
    const char *image = reply->image;
    reply->image = NULL;
    if (reply->status != 0)
        return PS_FAIL(&program->error, reply->status, "%s", reply->message);
    return ps_store_put(&program->runtime->store, "a program", image, reply->image_size,
                        &program->image, &program->error);
}

void ps_compile_job_update(struct ps_compile_job *job, const struct pollfd *entries)
{
    if (ps_child_update(&job->helper, entries)) {
        struct ps_bytes bytes = {0};
        if (job->phase == PS_COMPILE_RUNNING)
            take_reply(job, &bytes);
        ps_bytes_free(&bytes);
        finish(job);
        return;
    }
    if (ps_now() < job->deadline)
        return;
    switch (job->phase) {
    case PS_COMPILE_RUNNING:
        ps_error_set(&job->program->error, PENSTOCK_ETIMEDOUT,
                     "the compiler was stopped after %u ms: raise timeout_ms if it needs longer",
                     job->program->timeout_ms);
        tell_to_stop(job);
        break;
    case PS_COMPILE_TOLD_TO_STOP:
        ps_child_kill(&job->helper);
        job->phase = PS_COMPILE_KILLED;
        job->deadline = ps_deadline_in(job->program->runtime->options.worker_timeout_ms);
        break;
    case PS_COMPILE_KILLED:
        finish(job);
        break;
    }
}
