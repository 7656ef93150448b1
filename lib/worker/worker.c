#include "worker/worker.h"

#include "worker/compile_helper.h"
#include "worker/parent_watch.h"
#include "worker/serve.h"

#include <penstock/runtime.h>

#include <dirent.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

enum { EXIT_USAGE = 2, EXIT_HANDLER_SECONDS = 10 };

/* Descriptors that the host opened without O_CLOEXEC, such as a listening socket, must not stay
 * open here. The worker's own descriptors, which are below `end`, must not reach a compiler. */
static void close_inherited_descriptors(int end)
{
    DIR *listing = opendir("/proc/self/fd");
    if (!listing)
        return;
    for (struct dirent *entry; (entry = readdir(listing));) {
        int fd = (int)strtol(entry->d_name, NULL, 10);
        if (fd <= STDERR_FILENO || fd == dirfd(listing))
            continue;
        if (fd < end)
            fcntl(fd, F_SETFD, FD_CLOEXEC);
        else
            close(fd);
    }
    closedir(listing);
}

static void set_up_process(const char *name, int descriptor_end)
{
    /* A service manager signals every process of a service, and the host may want to drain. */
    static const int ignored[] = {SIGINT, SIGTERM, SIGHUP, SIGPIPE};
    for (size_t i = 0; i < PS_LENGTH(ignored); i++)
        (void)signal(ignored[i], SIG_IGN);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);

    prctl(PR_SET_NAME, name);
    close_inherited_descriptors(descriptor_end);
}

/* The cpu device holds a descriptor for each program. */
static void raise_descriptor_limit(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
        limit.rlim_cur = limit.rlim_max;
        setrlimit(RLIMIT_NOFILE, &limit);
    }
}

/* Streams that share one of a GPU's work queues wait for each other, but each queue makes a worker
 * slower to start and to exit. Besides the frames' streams, two carry uploads and stop flags. */
static void ask_for_work_queues(uint32_t depth)
{
    enum { DEFAULT_QUEUES = 8, MAX_QUEUES = 32 };
    char count[16];
    ps_format(count, sizeof count, "%u",
              (unsigned)ps_min(ps_max(depth + 2, DEFAULT_QUEUES), MAX_QUEUES));
    (void)setenv("CUDA_DEVICE_MAX_CONNECTIONS", count, 0);
}

static int run_server(struct ps_device_choice choice, uint32_t depth, ps_device_opener *open_device)
{
    raise_descriptor_limit();
    ask_for_work_queues(depth);
    /* Unbuffered output makes a kernel's printf reach the client at once. The empty program name
     * makes its assert messages start with the file name. */
    (void)setvbuf(stdout, NULL, _IONBF, 0);
    static char no_name[] = "";
    program_invocation_short_name = no_name;

    struct ps_report failure = {0};
    struct ps_shared shared;
    struct ps_device *device = NULL;
    int status = ps_shared_map(&shared, &failure.error);
    if (status == 0)
        status = ps_parent_watch_start(&shared.channel->heartbeat, &failure.error);
    if (status == 0)
        status = open_device(choice, &device, &failure.error);
    if (status == 0)
        status = ps_serve(&shared, device, depth, &failure);
    if (status != 0) {
        ps_report_failure(&failure);
        _exit(EXIT_FAILURE);
    }
    /* Exit handlers run, for the sake of profilers, but they cannot hold up a close for long. */
    alarm(EXIT_HANDLER_SECONDS);
    return EXIT_SUCCESS;
}

int ps_worker_main(int argc, char **argv, ps_device_opener *open_device)
{
    if (argc >= 3 && strcmp(argv[1], ps_build_id) != 0) {
        (void)fprintf(stderr, "this worker is of build %s, but the library is of build %s\n",
                      ps_build_id, argv[1]);
        return EXIT_USAGE;
    }
    if (argc == 3 && strcmp(argv[2], "compile") == 0) {
        set_up_process("penstock-jit", PS_FD_COMPILE_END);
        ps_compile_helper_run();
    }
    struct ps_device_choice choice;
    unsigned long depth = argc == 6 ? strtoul(argv[4], NULL, 10) : 0;
    if (depth >= 1 && depth <= PENSTOCK_MAX_DEPTH && strcmp(argv[2], "serve") == 0 &&
        ps_device_choice_parse(argv[3], &choice)) {
        choice.was_seen = argv[5][0];
        choice.uuid = choice.was_seen ? argv[5] : choice.uuid;
        set_up_process("penstock-worker", PS_FD_SERVE_END);
        return run_server(choice, (uint32_t)depth, open_device);
    }
    (void)fputs("penstock-worker is started by the Penstock library. The command is `penstock`.\n",
                stderr);
    return EXIT_USAGE;
}
