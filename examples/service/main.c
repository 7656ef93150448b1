/* A TCP service that runs a kernel on each request. This file starts and stops it. */
#include "acceptor.h"
#include "admin.h"
#include "kernel_file.h"
#include "pages.h"
#include "threads.h"

#include <errno.h>
#include <limits.h>
#include <malloc.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

/* These are for the loops, compiles and workers. Replacing a worker must not run out of them. */
enum { SPARE_DESCRIPTORS = 256, DESCRIPTORS_PER_THREAD = 8 };

enum { STOP_SIGNAL_COUNT = 2 };
static const int stop_signal_numbers[STOP_SIGNAL_COUNT] = {SIGTERM, SIGINT};
static uv_signal_t stop_signals[STOP_SIGNAL_COUNT];
static bool is_closing_runtime;
static int exit_status = EXIT_SUCCESS;

static void on_runtime_closed(void *user)
{
    (void)user;
    threads_stop();
    for (size_t i = 0; i < STOP_SIGNAL_COUNT; i++)
        uv_close((uv_handle_t *)&stop_signals[i], NULL);
}

/* The runtime closes only now, because the serving threads call it for as long as they have
 * connections. */
static void on_drained(void)
{
    admin_close();
    is_closing_runtime = true;
    penstock_close(service.runtime,
                   service.is_aborting ? PENSTOCK_CLOSE_ABORT : PENSTOCK_CLOSE_DRAIN,
                   on_runtime_closed, NULL);
}

static void drain(void)
{
    service.is_draining = true;
    kernel_file_close();
    threads_wake();
    acceptor_drain(on_drained);
}

static void on_stop_signal(uv_signal_t *handle, int number)
{
    (void)handle;
    (void)number;
    if (!service.is_draining) {
        log_line("draining; a second signal aborts");
        drain();
        return;
    }
    log_line("aborting");
    exit_status = EXIT_FAILURE;
    service.is_aborting = true;
    threads_wake();
    if (is_closing_runtime)
        penstock_close(service.runtime, PENSTOCK_CLOSE_ABORT, NULL, NULL); /* aborts the drain */
}

static void on_first_load(bool succeeded)
{
    const char *admin_address = succeeded ? admin_open() : NULL;
    const char *address = admin_address ? acceptor_open() : NULL;
    if (!address) {
        exit_status = EXIT_FAILURE;
        drain();
        return;
    }
    printf("requests on %s, /healthz and /metrics on %s\n", address, admin_address);
    (void)fflush(stdout);
}

static void on_event(const penstock_event *event, void *user)
{
    (void)user;
    if (event->kind == PENSTOCK_EVENT_HEALTH)
        log_line("device %u is %s%s%s", event->device, penstock_health_name(event->state),
                 event->message[0] != '\0' ? ": " : "", event->message);
    else if (event->message[0] != '\0')
        log_line("device %u: %s: %s", event->device, penstock_event_name(event->kind),
                 event->message);
    if (event->kind == PENSTOCK_EVENT_HEALTH && event->state == PENSTOCK_FAILED)
        service.has_failed = best_device_state() == PENSTOCK_FAILED;
}

static void on_log(const penstock_log_line *line, void *user)
{
    (void)user;
    log_line("device %u printed: %s", line->device, line->text);
}

static bool reserve_descriptors(void)
{
    rlim_t needed = service.settings.max_connections + ACCEPTOR_MAX_BEING_REFUSED +
                    ADMIN_MAX_CONNECTIONS + SPARE_DESCRIPTORS +
                    service.settings.threads * DESCRIPTORS_PER_THREAD;
    struct rlimit limit = {0};
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0 && limit.rlim_cur >= needed)
        return true;
    limit.rlim_cur = needed;
    if (setrlimit(RLIMIT_NOFILE, &limit) == 0)
        return true;
    log_line(
        "%u connections take %ju descriptors, but the limit is %ju: raise `ulimit -n` or lower "
        "--max-connections",
        service.settings.max_connections, (uintmax_t)needed, (uintmax_t)limit.rlim_max);
    return false;
}

/* glibc would return the requests' buffers to the system after each burst, and then take a page
 * fault for each page of the next one. */
static void keep_freed_memory(void)
{
#ifdef __GLIBC__
    mallopt(M_MMAP_THRESHOLD, 32 << 20); /* the most that it accepts */
    mallopt(M_TRIM_THRESHOLD, INT_MAX);
#endif
}

static bool open_runtime(void)
{
    const struct settings *settings = &service.settings;
    penstock_options options = {PENSTOCK_OPTIONS_INIT,
                                .loop = service.main_loop,
                                .device = settings->device,
                                .pool_bytes = settings->pool_bytes,
                                .restart_limit = settings->restart_limit,
                                .waiting = settings->waiting,
                                .on_event = on_event,
                                .on_log = on_log};
    if (penstock_open(&options, &service.runtime) != 0) {
        log_line("%s", penstock_last_error());
        return false;
    }
    const penstock_device_info *device;
    for (size_t i = 0; (device = penstock_device(service.runtime, i)); i++)
        log_line("running on %s (%s)%s%s", device->id, device->name, device->note[0] ? ": " : "",
                 device->note);
    return true;
}

int main(int argc, char **argv)
{
    service.settings = settings_parse(argc, argv);
    /* A write to a client that has left would otherwise end the process. */
    (void)signal(SIGPIPE, SIG_IGN);
    keep_freed_memory();
    if (!reserve_descriptors())
        return EXIT_FAILURE;
    if (!(service.main_loop = uv_default_loop())) {
        log_line("cannot make a loop: %s", strerror(errno));
        return EXIT_FAILURE;
    }
    if (!open_runtime())
        return EXIT_FAILURE;
    for (size_t i = 0; i < STOP_SIGNAL_COUNT; i++) {
        uv_signal_init(service.main_loop, &stop_signals[i]);
        uv_signal_start(&stop_signals[i], on_stop_signal, stop_signal_numbers[i]);
    }
    kernel_file_watch(on_first_load);
    uv_run(service.main_loop, UV_RUN_DEFAULT);
    uv_loop_close(service.main_loop);
    return exit_status;
}
