/* Tests that outstanding batches can share only the bytes that none of them writes. */
#include "client/memory/view_set.h"
#include "support/rig.h"

#include <stdlib.h>
#include <string.h>

static struct rig rig;

static const char source[] = "__global__ void k(const char *x, char *y, char *s, int n) {\n"
                             "    int i = threadIdx.x;\n"
                             "    if (i < n && y) y[i] = x ? x[i] + 1 : 1;\n"
                             "}\n";

enum use { INPUT, OUTPUT, IN_OUT, STATE_WRITE, STATE_READ, USES };
enum { SIZE = 8 };

static penstock_pipeline *plan(enum use use)
{
    uint32_t kind = use == IN_OUT ? PENSTOCK_SLOT_INOUT : PENSTOCK_SLOT_OUTPUT;
    assert_ok(rig_plan(
        &rig, (penstock_pipeline_options){SLOTS({"x", PENSTOCK_SLOT_INPUT, PENSTOCK_SLOT_OPTIONAL},
                                                {"y", kind, PENSTOCK_SLOT_OPTIONAL},
                                                {"s", PENSTOCK_SLOT_STATE, .data_size = SIZE},
                                                {"n", PENSTOCK_SLOT_COUNT})}));
    return rig.pipeline;
}

static int submit(penstock_pipeline *pipeline, enum use use, penstock_binding range)
{
    penstock_binding bindings[3] = {{0}};
    if (use >= STATE_WRITE)
        range.kind = use == STATE_WRITE ? PENSTOCK_BIND_WRITE : PENSTOCK_BIND_READ;
    bindings[use == INPUT ? 0 : use < STATE_WRITE ? 1 : 2] = range;
    return penstock_submit(
        pipeline,
        &(penstock_batch){PENSTOCK_BATCH_INIT, .items = SIZE, .bindings = bindings,
                          .binding_count = LENGTH(bindings), .on_done = expect_success},
        NULL);
}

static penstock_binding moved(penstock_binding range, uint64_t offset)
{
    range.offset = offset;
    return range;
}

static bool writes(enum use use)
{
    return use != INPUT && use != STATE_WRITE;
}

/* A batch is outstanding until its callback, which cannot run before the drain. */
static void try_each_pair(penstock_pipeline *const *pipelines, penstock_binding range)
{
    for (enum use open = 0; open < USES; open++) {
        for (enum use next = 0; next < USES; next++) {
            assert_ok(submit(pipelines[open], open, moved(range, SIZE)));
            for (uint64_t offset = 1; offset < 2 * SIZE; offset += SIZE - 1) {
                int status = submit(pipelines[next], next, moved(range, offset));
                if (writes(open) || writes(next))
                    assert_refused(status, PENSTOCK_EINVAL, "of an open batch");
                else
                    assert_ok(status);
            }
            assert_ok(submit(pipelines[next], next, moved(range, 0)));
            assert_ok(submit(pipelines[next], next, moved(range, 2 * SIZE)));
            rig_drain(&rig);
        }
    }
}

TEST(an_overlap_with_an_outstanding_batch_is_refused_if_either_writes)
{
    rig_open(&rig,
             (penstock_options){.worker_path = TEST_WORKER_PATH, .flags = PENSTOCK_NO_STANDBY},
             source);
    penstock_pipeline *pipelines[USES];
    for (enum use use = 0; use < USES; use++)
        pipelines[use] = plan(use);
    char pageable[3 * SIZE] = "";
    try_each_pair(pipelines, penstock_bind_memory(pageable, SIZE));
    try_each_pair(pipelines, penstock_bind_range(rig_buffer(&rig, NULL, sizeof pageable), 0, SIZE));
    rig_close(&rig);
}

TEST(outstanding_batches_may_write_different_columns_of_one_table)
{
    rig_open(&rig,
             (penstock_options){.worker_path = TEST_WORKER_PATH, .flags = PENSTOCK_NO_STANDBY},
             source);
    penstock_buffer *table = rig_buffer(&rig, NULL, 3 * SIZE);
    assert_ok(submit(plan(OUTPUT), OUTPUT, penstock_bind_view(table, 0, 1, 3)));
    assert_ok(submit(plan(IN_OUT), IN_OUT, penstock_bind_view(table, 2, 1, 3)));
    assert_ok(submit(rig.pipeline, INPUT, penstock_bind_view(table, 1, 1, 3)));
    assert_refused(submit(rig.pipeline, INPUT, penstock_bind_view(table, 1, 2, 3)), PENSTOCK_EINVAL,
                   "slot \"x\": it overlaps an in-out of an open batch (slot \"y\", id 2)");
    rig_drain(&rig);
    const unsigned char *bytes = penstock_buffer_data(table);
    for (size_t i = 0; i < 3 * SIZE; i++)
        assert_int_equal(bytes[i], i % 3 == 1 ? POISON : 1);
    rig_close(&rig);
}

/* Returns a random view of up to 2^bits bytes, which sometimes has rows. */
static struct ps_view draw(unsigned *seed, unsigned bits)
{
    uint64_t size = 1 + (uint64_t)rand_r(seed) % (1U << (unsigned)rand_r(seed) % bits);
    uint64_t width = (uint64_t)rand_r(seed) % 3;
    return (struct ps_view){(uint64_t)rand_r(seed) % (16U << bits), size, width, width ? 5 : 0};
}

TEST(a_view_set_agrees_with_a_linear_search)
{
    enum { ENTRIES = 48, STEPS = 20000 };
    unsigned seed = 1;
    for (unsigned bits = 4; bits <= 24; bits += 5) {
        struct ps_view_set set = {0};
        struct ps_view_entry entries[ENTRIES];
        struct ps_view views[ENTRIES] = {0};
        size_t hits = 0;
        for (size_t step = 0; step < STEPS; step++) {
            size_t at = (size_t)rand_r(&seed) % ENTRIES;
            /* Sometimes nearly all entries are removed, so that the table shrinks and grows
             * again. */
            for (size_t i = 0; i < ENTRIES; i++) {
                if (views[i].size > 0 && (i == at || (step % 1000 == 500 && i > 0))) {
                    ps_view_set_remove(&set, &entries[i]);
                    views[i].size = 0;
                }
            }
            views[at] = draw(&seed, bits);
            ps_view_entry_init(&entries[at], &views[at]);
            bool overlaps = false;
            for (size_t i = 0; i < ENTRIES; i++)
                overlaps |= i != at && ps_views_overlap(&views[i], &views[at]);
            /* The first steps do no look-up, so their entries accumulate in the list. */
            if (step > 100) {
                const struct ps_view_entry *found = ps_view_set_find(&set, &entries[at]);
                assert_int_equal(found != NULL, overlaps);
                assert_true(!found || ps_views_overlap(&views[found - entries], &views[at]));
                hits += overlaps;
            }
            ps_view_set_add(&set, &entries[at]);
        }
        assert_in_range(hits, STEPS / 20, STEPS - STEPS / 20);
        for (size_t i = 0; i < ENTRIES; i++)
            ps_view_set_remove(&set, &entries[i]);
        assert_null(ps_view_set_find(&set, &(struct ps_view_entry){.end = 1 << 30}));
        ps_view_set_free(&set);
    }
}
