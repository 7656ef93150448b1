#include "worker/engine/stopping.h"

#include "worker/engine/arguments.h"
#include "worker/engine/runs.h"
#include "worker/engine/state.h"
#include "worker/engine/violation.h"

/* The client stops a whole request through its offer, and one batch of a run through its entry. */
static void find_asked(const struct ps_engine *engine, const struct ps_flight *flight, bool *asked)
{
    for (const struct ps_flight_request *request = flight->requests;
         request < flight->requests + flight->request_count; request++) {
        bool has_all = ps_is_asked_to_stop(engine->channel, request->tag);
        for (uint32_t i = 0; i < request->batch_count; i++)
            *asked++ = has_all || (request->entries &&
                                   ps_entry_at(flight->version, request->entries, i)->is_cancelled);
    }
}

/* Adjacent batches share an upload, since a time-out stops a whole group. */
static int stop_members(struct ps_engine *engine, const struct ps_flight *flight)
{
    struct ps_stop_flags *flags = &engine->stop_flags;
    bool asked[PENSTOCK_MAX_GROUP_LIMIT] = {0};
    find_asked(engine, flight, asked);
    int status = 0;
    for (uint32_t first = 0, end; status == 0 && first < flight->batch_count; first = end + 1) {
        end = first;
        while (end < flight->batch_count && asked[end] &&
               !ps_stop_flags_host_has_set(flags, flight->frame, end))
            end++;
        if (end > first)
            status = ps_stop_flags_set(flags, flight->frame, first, end - first);
    }
    return status;
}

static int stop_serial(struct ps_engine *engine, const struct ps_flight *flight)
{
    for (uint32_t i = 0; i < flight->batch_count; i++)
        if (ps_is_asked_to_stop(engine->channel, flight->requests[i].tag))
            return ps_stop_flags_set_first(&engine->stop_flags, flight->frame);
    return 0;
}

int ps_engine_obey_stops(struct ps_engine *engine)
{
    int status = 0;
    for (struct ps_node *node = engine->in_flight.first; status == 0 && node; node = node->next) {
        const struct ps_flight *flight = ps_flight_at(node);
        if (ps_version_can_stop(flight->version))
            status = (ps_flight_is_serial(flight) ? stop_serial : stop_members)(engine, flight);
    }
    return status;
}

/* Returns the launch that wrote the report, counted from 1. It is 0 if the report is damaged, as
 * only a stray write of an unguarded kernel can make it. */
static uint16_t explain_report(const struct ps_flight *flight, uint32_t member,
                               struct penstock_report report, struct ps_error *outcome)
{
    const struct ps_loaded_version *version = flight->version;
    if (report.launch >= version->launch_count ||
        !(version->launches[report.launch].layout.features & PS_HAS_CHECKS)) {
        ps_error_set(outcome, PENSTOCK_EFAULT, "a kernel faulted, and its report is damaged");
        return 0;
    }
    const struct ps_loaded_launch *launch = &version->launches[report.launch];
    char *entry = flight->tables->members + ps_entry_offset(launch, flight->capacity, member);
    ps_explain_violation(flight->pipeline, launch, entry + sizeof(struct penstock_member), &report,
                         outcome);
    return (uint16_t)(report.launch + 1);
}

/* If the batch's stop flag is set, this sets `outcome` to EFAULT or ECANCELED, and `launch`. */
static bool explain_stop(const struct ps_engine *engine, const struct ps_flight *flight,
                         uint32_t member, struct ps_error *outcome, uint16_t *launch)
{
    const struct ps_stop_flags *flags = &engine->stop_flags;
    if (ps_stop_flags_has_report(flags, flight->frame, member)) {
        *launch = explain_report(flight, member,
                                 *ps_stop_flags_report(flags, flight->frame, member), outcome);
        return true;
    }
    if (!ps_stop_flags_host_has_set(flags, flight->frame, member))
        return false;
    *launch = 0;
    ps_fail_stopped(outcome);
    return true;
}

static bool has_overflowed(const struct ps_flight *flight, uint32_t member)
{
    uint32_t count = flight->pipeline->length_count;
    for (uint32_t i = member * count; i < (member + 1) * count; i++)
        if (flight->tables->lengths[i] > flight->tables->max_lengths[i])
            return true;
    return false;
}

/* The members before one that has a report ran to their ends. If the host has set the flag, any of
 * them may have been cut short, so their lengths mean nothing. */
static void find_first_failure(const struct ps_engine *engine, struct ps_flight *flight,
                               bool is_stopped)
{
    uint32_t reporter = 0;
    while (reporter < flight->batch_count &&
           !(is_stopped && ps_stop_flags_has_report(&engine->stop_flags, flight->frame, reporter)))
        reporter++;
    if (is_stopped && reporter == flight->batch_count) {
        ps_state_fail_out_of_order(&flight->outcome);
        return;
    }
    uint32_t first = 0;
    while (first < reporter && !has_overflowed(flight, first))
        first++;
    flight->failed_member = first < flight->batch_count ? first : PS_NO_MEMBER;
    if (first < reporter)
        ps_fail_overflow(&flight->outcome);
    else if (is_stopped)
        explain_stop(engine, flight, first, &flight->outcome, &flight->failed_launch);
}

/* A batch that has failed already keeps that failure: one that ran on the state of a failed batch
 * may well have strayed. */
void ps_engine_note_failures(struct ps_engine *engine, struct ps_flight *flight)
{
    bool is_stopped =
        flight->version->features & PS_HAS_CHECKS &&
        ps_stop_flags_collect(&engine->stop_flags, flight->frame, flight->batch_count);
    if (flight->outcome.code != 0)
        return;
    if (is_stopped && flight->batch_count == 1)
        explain_stop(engine, flight, 0, &flight->outcome, &flight->failed_launch);
    else if (ps_flight_is_serial(flight))
        find_first_failure(engine, flight, is_stopped);
    else
        flight->has_stopped_members = is_stopped;
    if (is_stopped)
        flight->redzones = NULL;
}

const struct ps_error *ps_engine_outcome_of(const struct ps_engine *engine,
                                            const struct ps_flight *flight, uint32_t member,
                                            struct ps_error *own, uint16_t *launch)
{
    *launch = flight->failed_launch;
    if (flight->has_stopped_members && explain_stop(engine, flight, member, own, launch))
        return own;
    if (flight->outcome.code == 0 || !ps_flight_is_serial(flight) || flight->batch_count == 1 ||
        (member == 0 && flight->failed_member == 0))
        return &flight->outcome;
    *launch = 0;
    if (ps_is_asked_to_stop(engine->channel, flight->requests[member].tag))
        ps_fail_stopped(own);
    else
        ps_state_fail_out_of_order(own);
    return own;
}

static bool has_flag_set(const struct ps_stop_flags *flags, uint32_t frame, uint32_t member)
{
    return ps_stop_flags_has_report(flags, frame, member) ||
           ps_stop_flags_host_has_set(flags, frame, member);
}

uint32_t ps_engine_end_of_alike(const struct ps_engine *engine, const struct ps_flight *flight,
                                uint32_t member, uint32_t end)
{
    if (!flight->has_stopped_members)
        return end;
    uint32_t next = member;
    while (next < end && !has_flag_set(&engine->stop_flags, flight->frame, next))
        next++;
    return (uint32_t)ps_max(next, member + 1);
}

void ps_engine_explain_trap(const struct ps_engine *engine, struct ps_report *failure)
{
    int driver_code = failure->error.driver_code;
    for (struct ps_node *node = engine->in_flight.first; node; node = node->next) {
        const struct ps_flight *flight = ps_flight_at(node);
        for (uint32_t i = 0; flight->version->traps && i < flight->batch_count; i++) {
            struct ps_error violation;
            uint16_t launch = 0;
            if (!explain_stop(engine, flight, i, &violation, &launch) || launch == 0)
                continue;
            failure->error = violation;
            failure->error.driver_code = driver_code;
            failure->violator = (struct ps_violator){flight->requests[i].tag, launch - 1U};
            return;
        }
    }
}
