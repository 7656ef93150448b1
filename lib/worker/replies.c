#include "worker/replies.h"

#include "base/io.h"
#include "worker/engine/stopping.h"

/* The most that a reply takes in the ring, with its size. */
#define REPLY_SPACE (sizeof(struct ps_wire_reply) + sizeof(uint64_t))
_Static_assert(PS_MAX_SERIAL_LAUNCHES *REPLY_SPACE < PS_RING_BYTES, "a serial group's replies fit");

/* `listeners` has a bit for each ps_listener. */
static void publish(struct ps_replies *replies, uint32_t listeners)
{
    ps_ring_publish(&replies->ring);
    for (int i = 0; i < PS_LISTENER_COUNT; i++)
        if (listeners >> i & 1 && ps_reply_signal_raise(&replies->runs->signals[i]))
            ps_eventfd_signal(PS_FD_REPLY_DOORBELL + i);
}

void ps_reply_to_request(struct ps_replies *replies, uint64_t tag, int status,
                         const uint64_t *numbers, uint8_t count)
{
    struct ps_wire_reply record = {.tag = tag, .status = status, .length_count = count};
    memcpy(record.lengths, numbers, count * sizeof *numbers);
    ps_ring_write(&replies->ring, &record, PS_REPLY_HEAD_BYTES + count * sizeof *numbers);
    publish(replies, 1U << PS_CALLBACK_THREAD);
}

/* These two fill in a batch's outcome, and return the size of its reply. */
static size_t put_failure(const struct ps_error *outcome, struct ps_wire_reply *record)
{
    size_t size = strlen(outcome->message);
    record->status = outcome->code;
    record->driver_code = outcome->driver_code;
    record->length_count = 0;
    memcpy(record->message, outcome->message, size);
    return PS_REPLY_HEAD_BYTES + size;
}

static size_t put_lengths(const struct ps_flight *flight, uint32_t member,
                          struct ps_wire_reply *record)
{
    record->status = flight->outcome.code;
    record->driver_code = 0;
    record->length_count =
        (uint8_t)(flight->is_group ? flight->pipeline->length_count : flight->lengths.count);
    for (size_t i = 0; i < record->length_count; i++)
        record->lengths[i] = ps_flight_length(flight, member, i);
    return PS_REPLY_HEAD_BYTES + record->length_count * sizeof *record->lengths;
}

static bool shares_commit(const struct ps_flight *flight)
{
    return ps_flight_is_serial(flight) && flight->outcome.code == 0;
}

/* Describes the next member, and those after it in its run that have ended in the same way. Returns
 * the size of the reply. */
static size_t describe(const struct ps_engine *engine, const struct ps_owed_replies *owed,
                       struct ps_wire_reply *record)
{
    const struct ps_flight *flight = owed->flight;
    const struct ps_flight_request *request = &flight->requests[owed->request];
    uint32_t request_end = owed->request_start + request->batch_count;
    uint32_t end = ps_engine_end_of_alike(engine, flight, owed->member, request_end);
    record->tag = request->tag;
    record->slot = flight->overrun_slot;
    record->group_peers = (uint16_t)(flight->is_group ? flight->batch_count - 1 : 0);
    record->has_run = flight->has_run;
    record->awaits_commit = shares_commit(flight) && end < flight->batch_count;
    record->has_more = end < request_end;
    record->followers = (uint16_t)(end - owed->member - 1);
    record->run_batches = owed->run_limits.batches;
    record->run_items = owed->run_limits.items;
    struct ps_error own;
    const struct ps_error *outcome =
        ps_engine_outcome_of(engine, flight, owed->member, &own, &record->launch);
    return outcome->code == 0 || outcome->code == PENSTOCK_EOVERFLOW
               ? put_lengths(flight, owed->member, record)
               : put_failure(outcome, record);
}

/* Replies that share a commit are written all at once, since the worker could die between two
 * parts. */
bool ps_replies_flush(struct ps_replies *replies, const struct ps_engine *engine)
{
    struct ps_owed_replies *owed = &replies->owed;
    const struct ps_flight *flight = owed->flight;
    if (!flight || (shares_commit(flight) &&
                    !ps_ring_has_space(&replies->ring, flight->batch_count * REPLY_SPACE)))
        return false;
    uint32_t listeners = 0;
    while (owed->request < flight->request_count) {
        struct ps_wire_reply record;
        size_t size = describe(engine, owed, &record);
        if (!ps_ring_write(&replies->ring, &record, size))
            break;
        listeners |= 1U << flight->requests[owed->request].listener;
        owed->member += record.followers + 1U;
        owed->request += !record.has_more;
        owed->request_start = record.has_more ? owed->request_start : owed->member;
    }
    publish(replies, listeners);
    if (owed->request == flight->request_count)
        owed->flight = NULL;
    return listeners != 0;
}
