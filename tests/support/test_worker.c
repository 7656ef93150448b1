/*
 * The real worker, around a device that misbehaves as the environment asks:
 *
 *   TEST_SEED                    reorder work; see reordering.h, also for the next two
 *   TEST_STREAM_WITHOUT_WAITS
 *   TEST_LAUNCHES_BEFORE_START
 *   TEST_ALLOCATIONS             fail every allocation after this many
 *   TEST_DEVICE_BYTES            have only this much memory
 *   TEST_FULL_WHILE              have no memory while this file exists
 *   TEST_REFUSED_LAUNCH          refuse this launch, counted from 1
 *   TEST_SM                      have NVRTC compile for this architecture, with no GPU to run it on
 *   TEST_CALL                    make this call fail; see injection.h, also for the next two
 *   TEST_POINT
 *   TEST_MISHAP
 *   TEST_LINGERING_WHILE         complete no event while this file exists; see lingering.h
 *   TEST_PRELAUNCHES             count launches in this file; see prelaunches.h
 *   TEST_STRAGGLING              have one block of a scatter run late; see straggling.h
 *   TEST_WITHHOLDING             buffer printed output until an event ends; see withholding.h
 *   TEST_MALLOC                  fail this allocation of host memory, and print "injected"
 *   TEST_NO_LOAD                 load no program
 *   TEST_NO_MARKS                write no progress markers
 *   TEST_NO_STOPS                never set a stop flag
 *   TEST_NO_TIMES                fail to read timing events
 *   TEST_NO_START                fail to open the device
 *   TEST_REPORT_DELAY_MS         delay the report that the worker is ready
 *   TEST_UUID                    claim these facts of the device
 *   TEST_EXCLUSIVE
 *   TEST_MPS
 *   TEST_GRAPHS
 *   TEST_MULTIPROCESSORS
 *   TEST_MAPPED_BYTES
 *   TEST_GRANULE_BYTES
 *   TEST_ORDERS                  a file of NAME=VALUE words that replace these, if it exists; the
 *                                word ONCE removes it, so that only one worker obeys
 */
#include "device/open.h"
#include "failing_malloc.h"
#include "injection.h"
#include "lingering.h"
#include "prelaunches.h"
#include "reordering.h"
#include "straggling.h"
#include "withholding.h"
#include "worker/worker.h"
#include "wrapped.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

static struct ps_device_ops real;
static uint64_t allocations_left;
static uint64_t bytes_left;
static uint64_t launches_until_refusal;
static struct penstock_range stop_flags;

static uint64_t setting(const char *name, uint64_t fallback)
{
    const char *text = getenv(name);
    return text ? strtoull(text, NULL, 10) : fallback;
}

static const char *text_setting(const char *name)
{
    const char *text = getenv(name);
    return text ? text : "";
}

static void read_orders(void)
{
    FILE *file = fopen(text_setting("TEST_ORDERS"), "re");
    for (char word[4096]; file && fscanf(file, "%4095s", word) == 1;) {
        char *value = strchr(word, '=');
        if (value)
            *value++ = '\0';
        (void)(value ? setenv(word, value, 1) : unlink(text_setting("TEST_ORDERS")));
    }
    if (file)
        (void)fclose(file);
}

static void *send_late(void *report);

/* The worker keeps running while its report is delayed, as it does when the supervisor is slow. */
WRAPPED(ssize_t, send, (int fd, const void *data, size_t size, int flags))
{
    static struct ps_report ready;
    if (!getenv("TEST_REPORT_DELAY_MS") || size != sizeof ready ||
        ((const struct ps_report *)data)->error.code != 0)
        return real_send(fd, data, size, flags);
    memcpy(&ready, data, size);
    pthread_t thread;
    if (pthread_create(&thread, NULL, send_late, &ready) != 0 || pthread_detach(thread) != 0)
        abort();
    return (ssize_t)size;
}

static void *send_late(void *report)
{
    usleep((useconds_t)setting("TEST_REPORT_DELAY_MS", 0) * 1000);
    (void)real_send(PS_FD_SOCKET, report, sizeof(struct ps_report), MSG_NOSIGNAL);
    return NULL;
}

static void say_injected(void)
{
    puts("injected");
}

static int skip_marker(struct ps_device *device, struct ps_stream *stream, uint64_t to,
                       uint32_t value)
{
    (void)device;
    (void)stream;
    (void)to;
    (void)value;
    return 0;
}

static int refuse_load(struct ps_device *device, const void *image, size_t size,
                       struct ps_module **module)
{
    (void)image;
    (void)size;
    (void)module;
    return PS_FAIL(&device->error, PENSTOCK_ELAUNCH, "the test's device loads nothing");
}

static int refuse_time(struct ps_device *device, struct ps_timing_event *from,
                       struct ps_timing_event *to, int64_t *time)
{
    (void)from;
    (void)to;
    *time = 0;
    return PS_FAIL(&device->error, PENSTOCK_ESYSTEM, "the test's device has no clock");
}

static void alter_facts(struct ps_device_facts *facts)
{
    if (getenv("TEST_SM"))
        facts->target = (struct ps_target){PS_DEVICE_CUDA, (uint32_t)setting("TEST_SM", 0), 13000};
    if (getenv("TEST_UUID"))
        ps_format(facts->uuid, sizeof facts->uuid, "%s", text_setting("TEST_UUID"));
    facts->exclusive = (uint32_t)setting("TEST_EXCLUSIVE", facts->exclusive);
    facts->under_mps = (uint32_t)setting("TEST_MPS", facts->under_mps);
    facts->has_graphs = (uint32_t)setting("TEST_GRAPHS", facts->has_graphs);
    facts->multiprocessors = (uint32_t)setting("TEST_MULTIPROCESSORS", facts->multiprocessors);
    facts->granule_bytes = setting("TEST_GRANULE_BYTES", facts->granule_bytes);
    facts->mapped_bytes = (uint32_t)setting("TEST_MAPPED_BYTES", facts->mapped_bytes);
}

static int charge(struct ps_device *device, uint64_t size)
{
    if (allocations_left == 0 || size > bytes_left ||
        access(text_setting("TEST_FULL_WHILE"), F_OK) == 0)
        return PS_FAIL(&device->error, PENSTOCK_ENOMEM, "the test's device is full");
    allocations_left--;
    bytes_left -= size;
    return 0;
}

/* The first allocation has the stop flags. It belongs to a worker's start, as its context does. */
static int allocate(struct ps_device *device, uint64_t size, uint64_t *address)
{
    bool is_first = stop_flags.size == 0;
    int status = is_first ? 0 : charge(device, size);
    if (status == 0)
        status = real.allocate(device, size, address);
    if (status == 0 && is_first)
        stop_flags = (struct penstock_range){*address, size};
    return status;
}

static int upload_unless_stop(struct ps_device *device, struct ps_stream *stream, uint64_t to,
                              const void *from, uint64_t size)
{
    return to - stop_flags.start < stop_flags.size ? 0
                                                   : real.upload(device, stream, to, from, size);
}

static int allocate_read_only(struct ps_device *device, uint64_t size, struct ps_read_only *memory)
{
    int status = charge(device, size);
    return status == 0 ? real.allocate_read_only(device, size, memory) : status;
}

static void release_read_only(struct ps_device *device, struct ps_read_only memory, uint64_t size)
{
    bytes_left += size;
    real.release_read_only(device, memory, size);
}

static void release(struct ps_device *device, uint64_t address, uint64_t size)
{
    bytes_left += size;
    real.release(device, address, size);
}

static int launch(struct ps_device *device, struct ps_stream *stream, const struct ps_launch *work)
{
    if (--launches_until_refusal == 0)
        return PS_FAIL(&device->error, PENSTOCK_ELAUNCH, "the test's device refuses");
    return real.launch(device, stream, work);
}

static int open_altered(struct ps_device_choice choice, struct ps_device **device,
                        struct ps_error *error)
{
    read_orders();
    if (getenv("TEST_NO_START"))
        return PS_FAIL(error, PENSTOCK_ESYSTEM, "the test's device is away");
    on_failed_allocation = say_injected;
    fail_allocation((long)setting("TEST_MALLOC", 0), false);
    int status = ps_device_open(choice, device, error);
    if (status != 0)
        return status;
    static struct ps_device_ops ops;
    ops = *(*device)->ops;
    (*device)->ops = &ops;
    if (getenv("TEST_SEED"))
        add_reordering(&ops,
                       (struct reordering){(unsigned)setting("TEST_SEED", 0),
                                           (unsigned)setting("TEST_STREAM_WITHOUT_WAITS", 0),
                                           (unsigned)setting("TEST_LAUNCHES_BEFORE_START", 0)});
    if (getenv("TEST_CALL"))
        add_injection(&ops, (struct injection){setting("TEST_CALL", 0), text_setting("TEST_POINT"),
                                               text_setting("TEST_MISHAP")});
    if (getenv("TEST_LINGERING_WHILE"))
        add_lingering(&ops, text_setting("TEST_LINGERING_WHILE"));
    if (getenv("TEST_PRELAUNCHES"))
        add_prelaunches(*device, &ops, text_setting("TEST_PRELAUNCHES"));
    if (getenv("TEST_STRAGGLING"))
        add_straggling(&ops);
    if (setting("TEST_WITHHOLDING", 0))
        add_withholding(&ops);
    real = ops;
    allocations_left = setting("TEST_ALLOCATIONS", UINT64_MAX);
    bytes_left = setting("TEST_DEVICE_BYTES", INT64_MAX);
    launches_until_refusal = setting("TEST_REFUSED_LAUNCH", UINT64_MAX);
    ops.allocate = allocate;
    ops.release = release;
    ops.allocate_read_only = allocate_read_only;
    ops.release_read_only = release_read_only;
    ops.launch = launch;
    ops.load = getenv("TEST_NO_LOAD") ? refuse_load : ops.load;
    ops.write_marker = getenv("TEST_NO_MARKS") ? skip_marker : ops.write_marker;
    ops.upload = getenv("TEST_NO_STOPS") ? upload_unless_stop : ops.upload;
    ops.time_between = getenv("TEST_NO_TIMES") ? refuse_time : ops.time_between;
    /* These settings count or fail calls that a graph of launches does not make. */
    if (getenv("TEST_CALL") || getenv("TEST_SEED") || getenv("TEST_NO_MARKS") ||
        getenv("TEST_REFUSED_LAUNCH"))
        (*device)->facts.has_graphs = false;
    alter_facts(&(*device)->facts);
    return 0;
}

int main(int argc, char **argv)
{
    return ps_worker_main(argc, argv, open_altered);
}
