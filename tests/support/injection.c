#include "injection.h"

#include <signal.h>
#include <stdio.h>
#include <unistd.h>

static struct ps_device_ops real;
static struct injection chosen;
static uint64_t calls;
static bool broken;

static bool is_chosen(const char *point)
{
    return strcmp(chosen.point, point) == 0 && ++calls == chosen.number;
}

static int inject(struct ps_device *device, int status)
{
    puts("injected");
    if (strcmp(chosen.failure, "kill") == 0)
        (void)raise(SIGKILL);
    while (strcmp(chosen.failure, "hang") == 0)
        pause();
    if (strcmp(chosen.failure, "pause") == 0)
        return (int)sleep(1);
    broken = strcmp(chosen.failure, "sticky-error") == 0;
    return PS_FAIL(&device->error, status, "the test's device fails");
}

/* `status` is what the cuda device would return for an unknown error in this call. */
static int before(struct ps_device *device, const char *point, int status)
{
    if (broken)
        return PS_FAIL(&device->error, status, "the test's device is broken");
    return is_chosen("") || is_chosen(point) ? inject(device, status) : 0;
}

/* Waits for the stream to reach this point before it injects the failure. */
static int after(struct ps_device *device, struct ps_stream *stream, const char *point)
{
    if (!is_chosen(point))
        return 0;
    int status = real.synchronize(device, stream);
    return status == 0 ? inject(device, PENSTOCK_ESYSTEM) : status;
}

#define WRAP_AT(point, name, status, parameters, ...)                                              \
    static int failing_##name parameters                                                           \
    {                                                                                              \
        int failure = before(device, point, status);                                               \
        return failure != 0 ? failure : real.name(device, __VA_ARGS__);                            \
    }
#define WRAP(name, ...) WRAP_AT("before-" #name, name, __VA_ARGS__)
#define DEVICE struct ps_device *device
#define STREAM struct ps_stream *stream

WRAP(pin, PENSTOCK_ESYSTEM, (DEVICE, void *host, uint64_t size, uint64_t *to), host, size, to)
WRAP(allocate, PENSTOCK_ESYSTEM, (DEVICE, uint64_t size, uint64_t *address), size, address)
WRAP(allocate_read_only, PENSTOCK_ESYSTEM, (DEVICE, uint64_t size, struct ps_read_only *memory),
     size, memory)
WRAP(load, PENSTOCK_ELAUNCH, (DEVICE, const void *image, size_t size, struct ps_module **module),
     image, size, module)
WRAP(find, PENSTOCK_ELAUNCH,
     (DEVICE, struct ps_module *module, const char *symbol, struct ps_function *function), module,
     symbol, function)
WRAP(create_stream, PENSTOCK_ESYSTEM, (DEVICE, bool is_urgent, struct ps_stream **stream),
     is_urgent, stream)
WRAP(create_event, PENSTOCK_ESYSTEM, (DEVICE, struct ps_event **event), event)
WRAP(synchronize, PENSTOCK_ESYSTEM, (DEVICE, STREAM), stream)
WRAP(record, PENSTOCK_ESYSTEM, (DEVICE, STREAM, struct ps_event *event), stream, event)
WRAP(wait, PENSTOCK_ESYSTEM, (DEVICE, STREAM, struct ps_event *event), stream, event)
WRAP(move_rows, PENSTOCK_ESYSTEM, (DEVICE, STREAM, const struct ps_rows *rows), stream, rows)
WRAP(copy, PENSTOCK_ESYSTEM, (DEVICE, STREAM, uint64_t to, uint64_t from, uint64_t size), stream,
     to, from, size)
WRAP(zero, PENSTOCK_ESYSTEM, (DEVICE, STREAM, uint64_t to, uint64_t size), stream, to, size)
WRAP_AT("before-marker", write_marker, PENSTOCK_ESYSTEM,
        (DEVICE, STREAM, uint64_t to, uint32_t value), stream, to, value)
WRAP(upload, PENSTOCK_ESYSTEM, (DEVICE, STREAM, uint64_t to, const void *from, uint64_t size),
     stream, to, from, size)
WRAP(download, PENSTOCK_ESYSTEM, (DEVICE, STREAM, void *to, uint64_t from, uint64_t size), stream,
     to, from, size)
WRAP(launch, PENSTOCK_ELAUNCH, (DEVICE, STREAM, const struct ps_launch *work), stream, work)

static int upload(DEVICE, STREAM, uint64_t to, const void *from, uint64_t size)
{
    int status = failing_upload(device, stream, to, from, size);
    return status == 0 ? after(device, stream, "after-upload") : status;
}

static int launch(DEVICE, STREAM, const struct ps_launch *work)
{
    int status = failing_launch(device, stream, work);
    return status == 0 ? after(device, stream, "after-launch") : status;
}

static int download(DEVICE, STREAM, void *to, uint64_t from, uint64_t size)
{
    uint64_t half = size / 2;
    int status = failing_download(device, stream, to, from, half);
    if (status == 0)
        status = after(device, stream, "half-download");
    if (status == 0)
        status = real.download(device, stream, (char *)to + half, from + half, size - half);
    return status == 0 ? after(device, stream, "after-download") : status;
}

static int query(DEVICE, struct ps_event *event)
{
    int status = broken ? 0 : real.query(device, event);
    return status == 0 ? before(device, "before-reply", PENSTOCK_ESYSTEM) : status;
}

void add_injection(struct ps_device_ops *ops, struct injection settings)
{
    real = *ops;
    chosen = settings;
    ops->pin = failing_pin;
    ops->allocate = failing_allocate;
    ops->allocate_read_only = failing_allocate_read_only;
    ops->load = failing_load;
    ops->find = failing_find;
    ops->create_stream = failing_create_stream;
    ops->create_event = failing_create_event;
    ops->synchronize = failing_synchronize;
    ops->query = query;
    ops->record = failing_record;
    ops->wait = failing_wait;
    ops->upload = upload;
    ops->download = download;
    ops->move_rows = failing_move_rows;
    ops->move_many = ps_move_each;
    ops->copy = failing_copy;
    ops->zero = failing_zero;
    ops->write_marker = failing_write_marker;
    ops->launch = launch;
}
