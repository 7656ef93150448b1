/* The scheduler's parts: the run queues, the transfer policy and the cost model. */
#include "base/clock.h"
#include "support/harness.h"
#include "worker/engine/cost_model.h"
#include "worker/run_queue.h"
#include "worker/transfer_policy.h"

#include <stdlib.h>
#include <string.h>

static struct ps_backlog backlog;
static struct ps_channel_memory channel;

static void add(struct ps_run_queue *queue, uint64_t tag, uint32_t weight, uint64_t now)
{
    struct ps_queue_entry *entry = ps_queue_entry_new(&backlog, sizeof(struct ps_wire_header));
    assert_non_null(entry);
    memcpy(entry->record, &(struct ps_wire_header){.tag = tag}, entry->size);
    entry->id = tag;
    ps_offer(&channel, tag);
    ps_backlog_add(&backlog, queue, entry, weight, now);
}

static uint64_t take_due(uint64_t now)
{
    struct ps_run_queue *queue = ps_backlog_due(&backlog, 0, now);
    if (!queue)
        return 0;
    struct ps_queue_entry *entry = ps_run_queue_pop(&backlog, queue);
    uint64_t tag = ps_queue_entry_tag(entry);
    ps_queue_entry_free(&backlog, entry);
    ps_backlog_requeue(&backlog, queue);
    return tag;
}

TEST(batches_of_many_queues_come_out_in_the_order_of_their_arrival)
{
    static struct ps_run_queue queues[20];
    unsigned seed = 1;
    for (uint64_t tag = 1; tag <= 2000; tag++)
        add(&queues[(size_t)rand_r(&seed) % LENGTH(queues)], tag, 0, 0);
    for (uint64_t tag = 1; tag <= 2000; tag++)
        assert_int_equal(take_due(0), tag);
    assert_int_equal(take_due(0), 0);
}

TEST(a_batch_that_is_sent_again_gets_its_old_place)
{
    static const uint64_t ids[] = {3, 7, 8, 5, 1, 6, 2};
    struct ps_run_queue queue = {0};
    struct ps_run_queue other = {0};
    for (size_t i = 0; i < LENGTH(ids); i++) {
        add(&queue, ids[i], 0, 0);
        if (i == 0)
            add(&other, 4, 0, 0);
    }
    add(&queue, 9, 0, 0);
    for (uint64_t id = 1; id <= 9; id++)
        assert_int_equal(take_due(0), id);
}

TEST(a_queue_that_waits_for_a_group_delays_no_other_queue)
{
    struct ps_run_queue delayed = {.delay = PS_SECOND};
    struct ps_run_queue other = {0};
    add(&delayed, 1, PS_FULL_WEIGHT / 2, PS_SECOND);
    add(&other, 2, 0, PS_SECOND);
    assert_int_equal(take_due(PS_SECOND), 2);
    assert_int_equal(take_due(PS_SECOND), 0);
    assert_int_equal(ps_backlog_next_due(&backlog, PS_SECOND), 2 * PS_SECOND);
    add(&delayed, 3, PS_FULL_WEIGHT / 2, PS_SECOND + 10);
    assert_int_equal(take_due(PS_SECOND + 10), 1);
    assert_int_equal(take_due(2 * PS_SECOND), 0);
    assert_int_equal(take_due(2 * PS_SECOND + 10), 3);
}

TEST(withdrawn_batches_do_not_pile_up)
{
    struct ps_run_queue queue = {0};
    add(&queue, 1, 0, 0);
    for (uint64_t round = 0; round < UINT64_C(5) * PS_TAG_BUCKETS; round++) {
        uint64_t tag = 2 + round * PS_TAG_BUCKETS;
        add(&queue, tag, 0, 0);
        assert_true(ps_withdraw(&channel, tag));
        ps_backlog_sweep(&backlog, &channel);
        assert_true(backlog.count <= UINT64_C(2) * PS_TAG_BUCKETS);
    }
    assert_int_equal(take_due(0), 1);
    ps_backlog_clear(&backlog, &queue);
    assert_int_equal(backlog.bytes, 0);
}

/* Runs flights of a megabyte for a second, at these rates in GB/s. Returns the share of the time
 * that was zero-copy. */
static double run_flights(struct ps_transfer_policy *policy, uint64_t copied_rate,
                          uint64_t zero_copy_rate, bool is_busy)
{
    enum { BYTES = 1000000 };
    uint64_t times[2] = {0, 0};
    while (times[false] + times[true] < PS_SECOND) {
        bool uses_kernel = ps_transfer_policy_uses_kernel(policy);
        uint64_t time = BYTES / (uses_kernel ? zero_copy_rate : copied_rate);
        ps_transfer_policy_update(policy, uses_kernel, BYTES, is_busy ? time : 0);
        times[uses_kernel] += time;
    }
    return (double)times[true] / PS_SECOND;
}

TEST(the_faster_transfer_mode_is_found_again_when_pcie_rates_change)
{
    struct ps_transfer_policy policy = {0};
    assert_true(run_flights(&policy, 26, 32, false) == 0);
    assert_true(run_flights(&policy, 26, 32, true) > 0.97);
    for (int second = 0; second < 20; second++)
        assert_true(run_flights(&policy, 26, 32, true) > 0.99);
    for (int second = 0; second < 5; second++)
        run_flights(&policy, 47, 41, true);
    assert_true(run_flights(&policy, 47, 41, true) < 0.01);
    assert_true(run_flights(&(struct ps_transfer_policy){0}, 100, 101, true) < 0.02);
}

TEST(one_short_sample_does_not_let_a_group_grow_without_bound)
{
    struct ps_cost_model cost = {0};
    ps_cost_model_update(&cost, 40 * PS_MILLISECOND, 1, 1);
    ps_cost_model_update(&cost, 0, 1, 1);
    assert_true(ps_cost_model_allows(&cost, 50 * PS_MILLISECOND, 4, 4));
    assert_false(ps_cost_model_allows(&cost, 50 * PS_MILLISECOND, 6, 4));
    assert_false(ps_cost_model_allows(&cost, 50 * PS_MILLISECOND, 4, 6));
}
