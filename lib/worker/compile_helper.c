#include "worker/compile_helper.h"

#include "base/failure.h"
#include "base/io.h"
#include "jit/jit.h"
#include "worker/lifeline.h"

#include <ftw.h>
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

static pthread_mutex_t folder_lock = PTHREAD_MUTEX_INITIALIZER;
static char folder[PATH_MAX];

static int remove_entry(const char *path, const struct stat *facts, int type, struct FTW *place)
{
    (void)facts;
    (void)type;
    (void)place;
    (void)remove(path);
    return 0;
}

/* The main thread and the lifeline both end here, and the first to come does the work. */
static _Noreturn void finish(int exit_status)
{
    pthread_mutex_lock(&folder_lock);
    /* The group is this process, which ignores the signal, and the compiler's processes. */
    if (getpgrp() == getpid())
        kill(0, SIGTERM);
    while (wait(NULL) > 0 || errno == EINTR)
        continue;
    if (folder[0])
        nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    _exit(exit_status);
}

static void abandon(void)
{
    finish(EXIT_FAILURE);
}

static int make_folder(struct ps_error *error)
{
    const char *parent = getenv("TMPDIR");
    if (!parent || !parent[0])
        parent = "/tmp";
    pthread_mutex_lock(&folder_lock);
    ps_format(folder, sizeof folder, "%s/penstock-XXXXXX", parent);
    int failure = mkdtemp(folder) ? 0 : errno;
    if (failure != 0)
        folder[0] = '\0';
    pthread_mutex_unlock(&folder_lock);
    if (failure != 0)
        return PS_FAIL(error, PENSTOCK_ESETUP,
                       "cannot make a folder for the compiler in %s: %s; set TMPDIR", parent,
                       strerror(failure));
    return 0;
}

static int compile(struct ps_jit *jit)
{
    struct ps_bytes bytes = {0};
    int status =
        ps_read_whole(PS_FD_COMPILE_REQUEST, 2 * (size_t)PENSTOCK_MAX_SOURCE_BYTES, &bytes);
    if (status != 0)
        return ps_fail_system(&jit->error, status, "read the source");
    if (!ps_compile_request_decode(&bytes, &jit->request))
        return PS_FAIL(&jit->error, PENSTOCK_ESYSTEM, "the request to compile is damaged");
    status = ps_lifeline_start(abandon, &jit->error);
    if (status == 0 && jit->request.target.kind == PS_DEVICE_CPU)
        status = make_folder(&jit->error);
    jit->folder = folder;
    return status == 0 ? ps_jit_compile(jit) : status;
}

void ps_compile_helper_run(void)
{
    /* The compiler's own children then become ours to wait for, if it dies before them. */
    prctl(PR_SET_CHILD_SUBREAPER, 1);

    static struct ps_jit jit;
    int status = compile(&jit);
    struct ps_compile_reply reply = {.status = status,
                                     .message = status == 0 ? "" : jit.error.message,
                                     .log = ps_bytes_text(&jit.log),
                                     .compiler = jit.compiler};
    if (status == 0) {
        reply.image = jit.image.data;
        reply.image_size = jit.image.size;
        reply.kernels = jit.kernels;
        reply.kernel_count = jit.kernel_count;
    }
    struct ps_bytes bytes = {0};
    ps_compile_reply_encode(&reply, &bytes);
    status = bytes.failed ? -ENOMEM : ps_write_at(PS_FD_COMPILE_REPLY, bytes.data, bytes.size, 0);
    if (status != 0)
        (void)fprintf(stderr, "cannot hand back the program: %s\n", strerror(-status));
    finish(status == 0 ? EXIT_SUCCESS : EXIT_FAILURE);
}
