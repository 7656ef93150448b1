#include "prelaunches.h"

#include "device/device.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

static struct ps_device_ops real;
static bool has_real_graphs;
static struct prelaunch_counts *counts;
static struct penstock_mailbox *mailbox;
static atomic_uint latest_tag;

/* The latest graph's stream, the latest event there since, and the latest stream to wait for that.
 */
static struct order {
    struct ps_stream *stream;
    struct ps_event *event;
    struct ps_stream *follower;
} latest;

static bool is_waiting(void)
{
    unsigned tag = latest_tag;
    return tag > 0 && __atomic_load_n(mailbox->messages[tag % 2], __ATOMIC_RELAXED) >> 32 < tag;
}

static void *watch(void *unused)
{
    for (;; usleep(1000))
        counts->is_waiting = is_waiting();
    return unused;
}

static int pin(struct ps_device *device, void *host, uint64_t size, uint64_t *address)
{
    counts->blocked += is_waiting();
    if (size == sizeof *mailbox && !mailbox)
        mailbox = host;
    return real.pin(device, host, size, address);
}

static int allocate(struct ps_device *device, uint64_t size, uint64_t *address)
{
    counts->blocked += is_waiting();
    return real.allocate(device, size, address);
}

static void release(struct ps_device *device, uint64_t address, uint64_t size)
{
    counts->blocked += is_waiting();
    real.release(device, address, size);
}

static int load(struct ps_device *device, const void *image, size_t size, struct ps_module **module)
{
    counts->blocked += is_waiting();
    return real.load(device, image, size, module);
}

static void unload(struct ps_device *device, struct ps_module *module)
{
    counts->blocked += is_waiting();
    real.unload(device, module);
}

static int launch(struct ps_device *device, struct ps_stream *stream, const struct ps_launch *work)
{
    counts->blocked += is_waiting();
    counts->launched++;
    return real.launch(device, stream, work);
}

static int record(struct ps_device *device, struct ps_stream *stream, struct ps_event *event)
{
    latest.event = stream == latest.stream ? event : latest.event;
    return real.record(device, stream, event);
}

static int wait_for(struct ps_device *device, struct ps_stream *stream, struct ps_event *event)
{
    latest.follower = event == latest.event ? stream : latest.follower;
    return real.wait(device, stream, event);
}

static int replay(struct ps_device *device, struct ps_stream *stream, uint32_t frame,
                  const struct ps_launch *launches, uint32_t count)
{
    counts->blocked += is_waiting();
    bool prelaunches = frame == PS_PRELAUNCHED_GRAPH;
    if (prelaunches) {
        counts->unordered += latest.stream && stream != latest.stream && stream != latest.follower;
        latest = (struct order){stream};
    }
    int status = has_real_graphs ? real.replay(device, stream, frame, launches, count) : 0;
    for (uint32_t i = 0; !has_real_graphs && status == 0 && i < count; i++)
        status = real.launch(device, stream, &launches[i]);
    latest_tag += prelaunches;
    counts->prelaunched += prelaunches;
    counts->launched += !prelaunches;
    return status == 0 && counts->launches_block ? real.synchronize(device, stream) : status;
}

void add_prelaunches(struct ps_device *device, struct ps_device_ops *ops, const char *path)
{
    int fd = open(path, O_RDWR | O_CLOEXEC);
    counts = mmap(NULL, sizeof *counts, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    pthread_t thread;
    if (counts == MAP_FAILED || close(fd) != 0 || pthread_create(&thread, NULL, watch, NULL) != 0 ||
        pthread_detach(thread) != 0)
        abort();
    real = *ops;
    has_real_graphs = device->facts.has_graphs;
    device->facts.has_graphs = true;
    ops->pin = pin;
    ops->allocate = allocate;
    ops->release = release;
    ops->load = load;
    ops->unload = unload;
    ops->launch = launch;
    ops->record = record;
    ops->wait = wait_for;
    ops->replay = replay;
}
