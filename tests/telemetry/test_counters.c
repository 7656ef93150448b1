/* Tests the code between a device's timing events and the client's counters. */
#include "client/runtime.h"
#include "client/telemetry/escape.h"
#include "support/harness.h"

#include <penstock/trace.h>

TEST(a_time_lies_in_its_bucket_and_quantiles_are_within_an_eighth)
{
    for (uint64_t time = 1; time < 7200 * PS_SECOND; time += time / 97 + 1) {
        uint32_t bucket = ps_bucket_of(time);
        assert_in_range(time, bucket > 0 ? ps_bucket_end(bucket - 1) + 1 : 0,
                        ps_bucket_end(bucket));
        assert_int_equal(ps_bucket_of(ps_bucket_end(bucket)), bucket);
    }
    assert_int_equal(ps_bucket_of(0), 0);
    assert_int_equal(ps_bucket_of(UINT64_MAX), PS_BUCKET_COUNT - 1);
    struct ps_histogram before = {{5000}};
    struct ps_histogram now = before;
    for (uint64_t i = 1; i <= 1000; i++)
        now.counts[ps_bucket_of(i * i * PS_MICROSECOND)]++;
    for (uint64_t i = 10; i <= 1000; i += 33)
        assert_in_range(ps_histogram_quantile(&now, &before, i), i * i * 875, i * i * 1125);
}

static struct ps_channel_memory shared;
static penstock_pipeline pipeline;

static bool is_taken(const struct ps_wire_flight *flight, size_t size)
{
    static penstock_runtime runtime = {.core.runtime = &runtime,
                                       .devices.records = &runtime.records};
    static struct ps_device_ctx device = {&runtime.core, &runtime.devices};
    static struct ps_kernel kernel = {{"k"}};
    static struct ps_plan_launch launch = {.kernel = &kernel};
    static struct ps_pipeline_version version = {.plan = {.launches = &launch, .launch_count = 1}};
    static void *items[] = {&pipeline, &version};
    runtime.pipelines.by_id = (struct ps_id_table){&items[0], 1};
    runtime.pipelines.versions = (struct ps_id_table){&items[1], 1};
    struct ps_channel *channel = &(device.active = device.workers)->channel;
    shared.telemetry.written = shared.telemetry.read = 0;
    *channel = (struct ps_channel){.telemetry = {&shared.telemetry}};
    struct ps_ring writer = {&shared.telemetry};
    assert_true(ps_ring_write(&writer, flight, size));
    ps_ring_publish(&writer);
    uint64_t before = pipeline.records.counters.counts.flights;
    ps_collect_telemetry(&device);
    assert_int_equal(pipeline.records.counters.counts.flights, before + !channel->damaged);
    return !channel->damaged;
}

TEST(kernels_that_ran_side_by_side_divide_the_time)
{
    struct ps_wire_flight flight = {.span_count = 2,
                                    .stage_times[PS_COMPUTE] = 1000,
                                    .spans = {{.stage = PS_COMPUTE, .end = 400},
                                              {.stage = PS_COMPUTE, .start = 400, .end = 1000}}};
    ps_pipeline_records_begin_window(&pipeline.records);
    assert_true(is_taken(&flight, ps_wire_flight_size(2)));
    assert_int_equal(pipeline.records.kernels[0].time, 1000);
    flight.stage_times[PS_COMPUTE] = 250;
    assert_true(is_taken(&flight, ps_wire_flight_size(2)));
    assert_int_equal(pipeline.records.kernels[0].time, 1250);
}

TEST(the_client_trusts_no_index_in_an_entry)
{
    const struct ps_wire_flight bad[] = {
        {.span_count = 1, .version = 1},
        {.span_count = 1, .pipeline = 1},
        {.span_count = 2},
        {.span_count = 1, .start = 1},
        {.span_count = 1, .spans = {{.start = 1}}},
        {.span_count = 1, .spans = {{.stream = PS_STREAM_ROLE_COUNT}}},
        {.span_count = 1, .spans = {{.stage = PS_STAGE_COUNT}}},
        {.span_count = 1, .spans = {{.stage = PS_COMPUTE, .launch = 1}}},
    };
    const struct ps_wire_flight good = {.span_count = 1, .spans = {{.stage = PS_COMPUTE}}};
    assert_true(is_taken(&good, ps_wire_flight_size(1)));
    assert_false(is_taken(&good, 8));
    for (size_t i = 0; i < LENGTH(bad); i++)
        assert_false(is_taken(&bad[i], ps_wire_flight_size(1)));
}

static void expect_next(const struct ps_traced *event, void *next)
{
    assert_int_equal(event->batch, (*(uint64_t *)next)++);
    assert_string_equal(event->pipeline, "p");
}

TEST(a_timeline_keeps_the_newest_also_when_a_part_is_put_back)
{
    struct ps_timeline timeline;
    struct ps_timeline taken = {0};
    ps_timeline_start(&timeline, PENSTOCK_MIN_TRACE_BYTES);
    for (uint64_t i = 0; i < 20000; i++) {
        ps_timeline_add(&timeline, &(struct ps_traced){.batch = i, .pipeline = "p"});
        if (i == 19000)
            taken = ps_timeline_detach(&timeline);
    }
    ps_timeline_put_back(&timeline, &taken);
    assert_in_range(20000 - timeline.dropped, 1500, PENSTOCK_MIN_TRACE_BYTES / 40);
    uint64_t next = timeline.dropped;
    ps_timeline_visit(&timeline, expect_next, &next);
    assert_int_equal(next, 20000);
    ps_timeline_free(&timeline);
}

TEST(decimals_have_no_needless_digits)
{
    struct ps_bytes out = {0};
    const uint64_t values[] = {0, 1, 1000, 1050, UINT64_MAX};
    for (size_t i = 0; i < LENGTH(values); i++) {
        ps_put_decimal(&out, values[i], 3);
        ps_put_text(&out, " ");
    }
    assert_string_equal(out.data, "0 0.001 1 1.05 18446744073709551.615 ");
    ps_bytes_free(&out);
}
