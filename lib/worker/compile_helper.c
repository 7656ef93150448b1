/*
 * The helper only stands guard. A child of it compiles, in a process group with whatever that
 * starts, so one signal stops all of them at any moment, and there is always somebody left to tidy
 * up.
 */
#include "worker/compile_helper.h"

#include "base/failure.h"
#include "base/io.h"
#include "jit/jit.h"
#include "worker/lifeline.h"

#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

/* Returns the exit status. */
static int send_reply(const struct ps_jit *jit, int status)
{
    struct ps_compile_reply reply = {.status = status,
                                     .message = status == 0 ? "" : jit->error.message,
                                     .log = ps_bytes_text(&jit->log),
                                     .compiler = jit->compiler};
    if (status == 0) {
        reply.image = jit->image.data;
        reply.image_size = jit->image.size;
        reply.kernels = jit->kernels;
        reply.kernel_count = jit->kernel_count;
    }
    struct ps_bytes bytes = {0};
    ps_compile_reply_encode(&reply, &bytes);
    status = bytes.failed ? -ENOMEM : ps_write_at(PS_FD_COMPILE_REPLY, bytes.data, bytes.size, 0);
    ps_bytes_free(&bytes);
    if (status != 0)
        (void)fprintf(stderr, "cannot hand back the program: %s\n", strerror(-status));
    return status == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}

static int read_request(struct ps_jit *jit)
{
    static struct ps_bytes bytes;
    int status =
        ps_read_whole(PS_FD_COMPILE_REQUEST, 2 * (size_t)PENSTOCK_MAX_SOURCE_BYTES, &bytes);
    if (status != 0)
        return ps_fail_system(&jit->error, status, "read the source");
    if (!ps_compile_request_decode(&bytes, &jit->request))
        return PS_FAIL(&jit->error, PENSTOCK_ESYSTEM, "the request to compile is damaged");
    return 0;
}

static int make_folder(struct ps_jit *jit)
{
    static char path[PATH_MAX];
    const char *parent = getenv("TMPDIR");
    if (!parent || !parent[0])
        parent = "/tmp";
    ps_format(path, sizeof path, "%s/penstock-XXXXXX", parent);
    jit->folder = mkdtemp(path);
    if (!jit->folder)
        return PS_FAIL(&jit->error, PENSTOCK_ESETUP,
                       "cannot make a folder for the compiler in %s: %s; set TMPDIR", parent,
                       strerror(errno));
    return 0;
}

static int remove_entry(const char *path, const struct stat *facts, int type, struct FTW *place)
{
    (void)facts;
    (void)type;
    (void)place;
    (void)remove(path);
    return 0;
}

static void kill_own_group(int signal)
{
    (void)signal;
    kill(0, SIGKILL);
}

/* Returns 0 if the child has replied. */
static int compile_in_child(struct ps_jit *jit)
{
    /* The compiler's own children then become ours to wait for, if it dies before them. */
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    int alive[2];
    pid_t child = pipe2(alive, O_CLOEXEC) == 0 ? fork() : -1;
    if (child < 0)
        return ps_fail_system(&jit->error, errno, "start the compiler");
    /* Both set the group, so that it is there whichever runs first. */
    setpgid(child, child);
    if (child == 0) {
        /* In case somebody kills the helper itself. */
        (void)signal(SIGUSR1, kill_own_group);
        prctl(PR_SET_PDEATHSIG, SIGUSR1);
        _exit(send_reply(jit, ps_jit_compile(jit)));
    }
    close(alive[1]);
    ps_lifeline_await(alive[0]);

    kill(-child, SIGKILL);
    int end = 0;
    waitpid(child, &end, 0);
    while (wait(NULL) > 0)
        continue;
    if (WIFSIGNALED(end))
        return PS_FAIL(&jit->error, PENSTOCK_ESYSTEM, "the compiler was killed by signal %d",
                       WTERMSIG(end));
    return 0;
}

void ps_compile_helper_run(void)
{
    static struct ps_jit jit;
    int status = read_request(&jit);
    if (status == 0 && jit.request.target.kind == PS_DEVICE_CPU)
        status = make_folder(&jit);
    if (status == 0)
        status = compile_in_child(&jit);
    if (jit.folder)
        nftw(jit.folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    _exit(status == 0 ? EXIT_SUCCESS : send_reply(&jit, status));
}
