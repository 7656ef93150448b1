/* Fuzzes a queue's slab by reserving, submitting and ending batches in any order. An input is the
 * queue's sizes and then steps. */
#include "fuzz.h"

#include "client/queue/entries.h"

enum { RESERVE, SUBMIT, END, STEP_KINDS };
enum { SLOTS = 2, MAX_STEPS = 64, MAX_UNITS = 16, UNIT = PENSTOCK_BUFFER_ALIGNMENT };

static char slab[SLOTS * MAX_UNITS * UNIT];

void *penstock_buffer_data(const penstock_buffer *buffer)
{
    (void)buffer;
    return slab;
}

struct model {
    struct ps_entries entries;
    struct {
        const penstock_entry *entry;
        struct ps_view ranges[SLOTS];
        bool has_ended;
    } batches[MAX_STEPS];
    uint32_t oldest; /* space is freed in order, so all batches from this one on have theirs */
    uint32_t count;
};

static struct ps_view range_of(const penstock_entry *entry, size_t slot)
{
    return (struct ps_view){(uint64_t)((char *)entry->data[slot] - slab), entry->sizes[slot]};
}

/* A callback may end batches between a reservation and its submit. */
static void check_reservation(const struct model *model)
{
    const struct ps_entries *entries = &model->entries;
    for (size_t slot = 0; slot < SLOTS; slot++) {
        struct ps_view range = range_of(entries->reserved, slot);
        CHECK(range.offset % UNIT == 0);
        CHECK(ps_range_fits(range.offset - slot * entries->ring_bytes, range.size,
                            entries->ring_bytes));
        for (uint32_t i = model->oldest; i < model->count; i++)
            CHECK(model->batches[i].entry != entries->reserved &&
                  !ps_views_overlap(&range, &model->batches[i].ranges[slot]));
    }
}

static void reserve(struct model *model, struct ps_reader *input)
{
    struct ps_error error;
    uint64_t sizes[SLOTS];
    bool is_too_long = false;
    for (size_t slot = 0; slot < SLOTS; slot++) {
        sizes[slot] = take_number(input, 1) * 17;
        is_too_long |= sizes[slot] > model->entries.ring_bytes;
    }
    uint32_t outstanding = model->count - model->oldest;
    int status = ps_entries_reserve(&model->entries, 1, sizes, &error);
    CHECK((status == 0) == (model->entries.reserved != NULL));
    if (outstanding == model->entries.limit)
        CHECK(status == PENSTOCK_EAGAIN);
    else if (is_too_long)
        CHECK(status == PENSTOCK_E2BIG);
    else
        CHECK(status == 0 || (status == PENSTOCK_EAGAIN && outstanding > 0));
    if (status == 0)
        check_reservation(model);
}

static void submit(struct model *model, struct ps_reader *input)
{
    struct ps_entries *entries = &model->entries;
    const penstock_entry *entry = model->batches[model->count].entry = entries->reserved;
    check_reservation(model);
    ps_entries_bind(entries);
    for (size_t slot = 0; slot < SLOTS; slot++) {
        CHECK(entries->bindings[slot].offset == range_of(entry, slot).offset);
        entries->bindings[slot].size >>= take_number(input, 1) % 4;
        model->batches[model->count].ranges[slot] =
            (struct ps_view){entries->bindings[slot].offset, entries->bindings[slot].size};
    }
    ps_entries_commit(entries, &(penstock_batch){.items = 1});
    model->count++;
}

static void end(struct model *model, struct ps_reader *input)
{
    uint32_t first =
        model->oldest + (uint32_t)take_number(input, 1) % (model->count - model->oldest);
    uint32_t end = (uint32_t)ps_min(first + 1 + take_number(input, 1) % 8, model->count);
    uint32_t count = 0;
    for (; first + count < end && !model->batches[first + count].has_ended; count++)
        model->batches[first + count].has_ended = true;
    if (count == 0)
        return;
    const penstock_entry *const *ended =
        ps_entries_complete(&model->entries, &(penstock_result){0}, first, count);
    for (uint32_t i = 0; i < count; i++)
        CHECK(ended[i] == model->batches[first + i].entry &&
              ended[i]->sizes[0] == model->batches[first + i].ranges[0].size);
    CHECK(ps_entries_release(&model->entries, first, count) == (first == model->oldest));
    while (model->oldest < model->count && model->batches[model->oldest].has_ended)
        model->oldest++;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct ps_plan_slot slots[SLOTS];
    static struct ps_pipeline_version version = {.plan = {.slots = slots, .slot_count = SLOTS}};
    struct ps_reader input = reader_of_input(data, size);
    struct model model = {0};
    struct ps_error error;
    for (size_t slot = 0; slot < SLOTS; slot++)
        slots[slot] = (struct ps_plan_slot){.kind = PENSTOCK_SLOT_INPUT, .directions = PS_H2D};
    version.format.gap = take_number(&input, 1) % 2 ? PS_GAP_BYTES : 0;
    CHECK(ps_entries_init(&model.entries, &version, &error) == 0);
    model.entries.ring_bytes = (1 + take_number(&input, 1) % MAX_UNITS) * UNIT;
    uint32_t limit = 1 + (uint32_t)take_number(&input, 1) % 12;
    CHECK(ps_entries_open(&model.entries, NULL, limit, &error) == 0);
    for (int step = 0; step < MAX_STEPS && input.left > 0; step++) {
        uint64_t kind = take_number(&input, 1) % STEP_KINDS;
        if (kind == END && model.oldest < model.count)
            end(&model, &input);
        else if (kind == SUBMIT && model.entries.reserved)
            submit(&model, &input);
        else
            reserve(&model, &input);
    }
    ps_entries_free(&model.entries);
    return 0;
}

/* The batches wrap around a ring of 8 units. */
void make_seeds(void)
{
    struct ps_bytes seed = {0};
    ps_bytes_put(&seed, (uint8_t[]){0, 7, 5}, 3);
    for (uint8_t i = 0; i < 12; i++) {
        ps_bytes_put(&seed, (uint8_t[]){RESERVE, 40, 5 * i, SUBMIT, 0, i % 2}, 6);
        if (i > 0)
            ps_bytes_put(&seed, (uint8_t[]){END, 0, 0}, 3);
    }
    save_seed(&seed);
}
