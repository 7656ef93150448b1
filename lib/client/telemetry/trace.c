/* The calls that start and stop a trace, and Chrome's format for it. */
#include "base/abi.h"
#include "client/telemetry/collect.h"
#include "client/telemetry/escape.h"

#include <penstock/trace.h>
#include <stdlib.h>

enum { DEFAULT_MAX_BYTES = 16 << 20, MICROSECONDS = 3 };

static const struct ps_struct_kind options_kind =
    PS_STRUCT_KIND(penstock_trace_options, PENSTOCK_TRACE_INIT, max_bytes);

int penstock_trace_start(penstock_runtime *runtime, const penstock_trace_options *options)
{
    struct ps_error *error = ps_thread_error();
    if (!runtime)
        return PS_FAIL_NULL("runtime");
    struct ps_telemetry *telemetry = ps_telemetry_of(runtime);
    penstock_trace_options taken = {PENSTOCK_TRACE_INIT};
    int status = options ? ps_take_struct(&options_kind, &taken, options, error) : 0;
    if (status != 0)
        return status;
    if (taken.max_bytes > 0 && taken.max_bytes < PENSTOCK_MIN_TRACE_BYTES)
        return PS_FAIL(error, PENSTOCK_EINVAL, "max_bytes is %ju, but it is at least %u",
                       (uintmax_t)taken.max_bytes, PENSTOCK_MIN_TRACE_BYTES);
    if ((status = ps_enter_records(telemetry)) != 0)
        return status;
    if (ps_timeline_is_on(&telemetry->records->timeline))
        return ps_leave(telemetry->core, PS_FAIL(error, PENSTOCK_EINVAL, "a trace is on already"));
    ps_timeline_start(&telemetry->records->timeline,
                      taken.max_bytes ? taken.max_bytes : DEFAULT_MAX_BYTES);
    ps_devices_update_tracing(telemetry->devices);
    return ps_leave(telemetry->core, 0);
}

int penstock_trace_stop(penstock_runtime *runtime)
{
    if (!runtime)
        return PS_FAIL_NULL("runtime");
    struct ps_telemetry *telemetry = ps_telemetry_of(runtime);
    int status = ps_enter(telemetry->core);
    if (status != 0)
        return status;
    struct ps_timeline dropped = telemetry->records->timeline;
    telemetry->records->timeline = (struct ps_timeline){0};
    ps_devices_update_tracing(telemetry->devices);
    ps_unlock(telemetry->core);
    ps_timeline_free(&dropped);
    return 0;
}

/* A viewer cannot draw events that overlap on one thread, so a track has as many rows as it needs.
 */
struct track {
    unsigned row_count;
    uint64_t row_ends[PENSTOCK_MAX_DEPTH];
};

struct writer {
    struct ps_bytes out;
    struct track (*tracks)[PS_TRACK_COUNT]; /* for each device */
};

static unsigned thread_of(unsigned track, unsigned row)
{
    return row * PS_TRACK_COUNT + track + 1;
}

static void add_row(struct writer *writer, unsigned device, unsigned track)
{
    static const char *const names[PS_TRACK_COUNT] = {
        [PS_ON_UPLOAD] = "upload",        [PS_ON_COMPUTE] = "compute",
        [PS_ON_DOWNLOAD] = "download",    [PS_ON_LATE_DOWNLOAD] = "download by length",
        [PS_RECOVERY_TRACK] = "recovery", [PS_CACHE_TRACK] = "programs without a compiler"};
    unsigned row = writer->tracks[device][track].row_count++;
    char name[32];
    if (names[track])
        ps_format(name, sizeof name, "%s", names[track]);
    else if (track < PS_STREAM_ROLE_COUNT)
        ps_format(name, sizeof name, "branch %u", track - PS_ON_FIRST_BRANCH + 1);
    else
        ps_format(name, sizeof name, "compiler %u", track - PS_FIRST_COMPILER_TRACK + 1);
#define ABOUT_TRACK(what) ",\n{\"ph\":\"M\",\"pid\":%u,\"tid\":%u,\"name\":\"" what "\",\"args\":"
    ps_bytes_printf(&writer->out,
                    ABOUT_TRACK("thread_name") "{\"name\":\"%s\"}}" ABOUT_TRACK(
                        "thread_sort_index") "{\"sort_index\":%u}}",
                    device + 1, thread_of(track, row), name, device + 1, thread_of(track, row),
                    track * PENSTOCK_MAX_DEPTH + row);
}

/* Only a flight's spans need more than one row. */
static unsigned find_row(struct writer *writer, const struct ps_traced *event)
{
    struct track *track = &writer->tracks[event->device][event->track];
    unsigned row = 0;
    while (event->track < PS_STREAM_ROLE_COUNT && row + 1 < PS_LENGTH(track->row_ends) &&
           track->row_ends[row] > event->start)
        row++;
    if (row == track->row_count)
        add_row(writer, event->device, event->track);
    track->row_ends[row] = event->end;
    return row;
}

static void put_key(struct ps_bytes *out, const char *key)
{
    bool is_first = out->size > 0 && out->data[out->size - 1] == '{';
    ps_put_text(out, is_first ? "\"" : ",\"");
    ps_put_text(out, key);
    ps_put_text(out, "\":");
}

static void put_number(struct ps_bytes *out, const char *key, uint64_t value, unsigned decimals)
{
    put_key(out, key);
    ps_put_decimal(out, value, decimals);
}

static void put_string(struct ps_bytes *out, const char *key, const char *text)
{
    if (!text[0])
        return;
    put_key(out, key);
    ps_put_json_string(out, text);
}

static void put_event(const struct ps_traced *event, void *user)
{
    static const char *const categories[] = {
        [PS_TRACED_UPLOAD] = "upload", [PS_TRACED_DOWNLOAD] = "download",
        [PS_TRACED_KERNEL] = "kernel", [PS_TRACED_COMPILE] = "compile",
        [PS_TRACED_FAULT] = "fault",   [PS_TRACED_HOLD] = "fence",
        [PS_TRACED_REPLAY] = "replay"};
    struct writer *writer = user;
    struct ps_bytes *out = &writer->out;
    unsigned row = find_row(writer, event);
    ps_put_text(out, event->end ? ",\n{\"ph\":\"X\"" : ",\n{\"ph\":\"i\",\"s\":\"t\"");
    put_number(out, "pid", event->device + 1U, 0);
    put_number(out, "tid", thread_of(event->track, row), 0);
    put_number(out, "ts", event->start, MICROSECONDS);
    if (event->end)
        put_number(out, "dur", event->end - event->start, MICROSECONDS);
    put_string(out, "cat", categories[event->kind]);
    put_string(out, "name", event->name);
    ps_put_text(out, ",\"args\":{");
    put_string(out, "pipeline", event->pipeline);
    if (event->batch)
        put_number(out, "batch", event->batch, 0);
    if (event->batch_count)
        put_number(out, "batches", event->batch_count, 0);
    if (event->bytes)
        put_number(out, "bytes", event->bytes, 0);
    put_string(out, "detail", event->detail);
    ps_put_text(out, "}}");
}

/* Each device is shown as a process in the trace viewer. */
static void name_device(struct writer *writer, const struct ps_device_ctx *device)
{
    struct ps_bytes *out = &writer->out;
    char name[sizeof device->facts.id + sizeof device->facts.name + 16];
    ps_format(name, sizeof name, "Penstock on %s, %s", device->facts.id, device->facts.name);
    ps_bytes_printf(out, "%s\n{\"ph\":\"M\",\"pid\":%u,\"name\":\"process_name\",\"args\":{",
                    device->index > 0 ? "," : "", device->index + 1);
    put_string(out, "name", name);
    ps_put_text(out, "}}");
    for (unsigned track = PS_ON_UPLOAD; track <= PS_ON_DOWNLOAD; track++)
        add_row(writer, device->index, track);
}

static struct ps_bytes write_json(const struct ps_telemetry *telemetry,
                                  const struct ps_timeline *timeline)
{
    struct writer writer = {.tracks = calloc(telemetry->devices->count, sizeof *writer.tracks)};
    if (!writer.tracks)
        return (struct ps_bytes){.failed = true};
    struct ps_bytes *out = &writer.out;
    ps_put_text(out, "{\"displayTimeUnit\":\"ns\",\"otherData\":{");
    put_string(out, "penstock", penstock_version());
    put_string(out, "device", telemetry->devices->facts.name);
    put_number(out, "dropped_events", timeline->dropped, 0);
    ps_put_text(out, "},\"traceEvents\":[");
    PS_EACH_DEVICE (device, telemetry->devices)
        name_device(&writer, device);
    ps_timeline_visit(timeline, put_event, &writer);
    ps_put_text(out, "\n]}\n");
    free(writer.tracks);
    return writer.out;
}

int penstock_trace_take(penstock_runtime *runtime, char **json, size_t *size)
{
    if (!json)
        return PS_FAIL_NULL("json");
    *json = NULL;
    if (!runtime)
        return PS_FAIL_NULL("runtime");
    struct ps_telemetry *telemetry = ps_telemetry_of(runtime);
    int status = ps_enter_records(telemetry);
    if (status != 0)
        return status;
    struct ps_timeline *timeline = &telemetry->records->timeline;
    if (!ps_timeline_is_on(timeline))
        return ps_leave(telemetry->core,
                        PS_FAIL(ps_thread_error(), PENSTOCK_EINVAL,
                                "no trace is on: call penstock_trace_start() first"));
    struct ps_timeline taken = ps_timeline_detach(timeline);
    ps_unlock(telemetry->core);

    struct ps_bytes out = write_json(telemetry, &taken);
    if (out.failed) {
        ps_lock(telemetry->core);
        if (timeline->since == taken.since)
            ps_timeline_put_back(timeline, &taken);
        ps_unlock(telemetry->core);
    }
    ps_timeline_free(&taken);
    return ps_hand_over(&out, json, size, ps_thread_error());
}
