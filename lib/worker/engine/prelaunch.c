#include "worker/engine/prelaunch.h"

#include "base/clock.h"

/* A waiting kernel takes turns on the GPU with other processes, so it does not stay for long. */
#define LONGEST_WAIT (10 * PS_MILLISECOND)

/* The blocks that a batch does not need exit at once, but so many take about a microsecond. */
enum { MAX_BLOCKS = 1024 };

/* After so many misses in a row, a graph is tried once in 64 batches. */
enum { MOST_MISSES = 6 };

enum { WORD_BYTES = sizeof(uint32_t) };

int ps_prelaunch_open(struct ps_prelaunch *prelaunch, struct ps_device *device,
                      struct ps_stream *stream)
{
    void *mailbox = NULL;
    uint64_t size = sizeof(struct penstock_inbox);
    int status = device->ops->allocate(device, size, &prelaunch->inbox_address);
    if (status == 0)
        status = device->ops->zero(device, stream, prelaunch->inbox_address, size);
    if (status == 0)
        status = device->ops->synchronize(device, stream);
    if (status == 0)
        status = ps_map_pinned(device, sizeof *prelaunch->mailbox, &mailbox,
                               &prelaunch->mailbox_address);
    prelaunch->mailbox = mailbox;
    prelaunch->device = status == 0 ? device : NULL;
    return status;
}

/* A move has a block for each descriptor, so that none waits for another's round trip. The first
 * move's marker is left out, since the host can write that itself. */
static uint64_t blocks_of(const struct ps_sequence *sequence, uint32_t at)
{
    return sequence->descriptors[at] ? sequence->tables[at].count - (at == 0)
                                     : ps_shape_blocks(&sequence->launches[at].shape);
}

static uint32_t blocks_for(const struct ps_prelaunch *prelaunch, uint32_t at)
{
    return at == 0 ? prelaunch->tables[0].count : prelaunch->launches[at].shape.grid[0];
}

/* Whether the batch differs from the graph at most in its numbers of blocks. */
static bool is_alike(const struct ps_prelaunch *prelaunch, struct ps_lone_batch batch)
{
    bool alike = batch.version == prelaunch->version &&
                 batch.compute->stream == prelaunch->stream &&
                 batch.sequence->count == prelaunch->count;
    for (uint32_t i = 0; alike && i < prelaunch->count; i++) {
        const struct ps_launch *own = &prelaunch->launches[i];
        const struct ps_launch *wanted = &batch.sequence->launches[i];
        alike = own->function == wanted->function &&
                own->shape.shared_bytes == wanted->shape.shared_bytes &&
                memcmp(own->shape.block, wanted->shape.block, sizeof own->shape.block) == 0;
    }
    return alike;
}

static bool fits(const struct ps_prelaunch *prelaunch, struct ps_lone_batch batch)
{
    bool all = is_alike(prelaunch, batch);
    for (uint32_t i = 0; all && i < prelaunch->count; i++)
        all = blocks_of(batch.sequence, i) <= blocks_for(prelaunch, i);
    return all;
}

bool ps_prelaunch_can_serve(const struct ps_prelaunch *prelaunch, struct ps_lone_batch batch)
{
    return prelaunch->is_waiting && fits(prelaunch, batch);
}

/* Writes the words from `start` to `end` of a message: `size` bytes of `data`, and then zeros. */
static void write_words(struct ps_prelaunch *prelaunch, uint32_t tag, uint32_t start, uint32_t end,
                        const char *data, size_t size)
{
    _Atomic uint64_t *words = (_Atomic uint64_t *)prelaunch->mailbox->messages[tag % 2];
    for (size_t i = start, at = 0; i < end; i++, at += WORD_BYTES) {
        uint32_t word = 0;
        if (at < size)
            memcpy(&word, data + at, WORD_BYTES);
        atomic_store_explicit(&words[i], (uint64_t)tag << 32 | word, memory_order_release);
    }
}

static void write_zeros(struct ps_prelaunch *prelaunch, uint32_t tag)
{
    write_words(prelaunch, tag, 0, prelaunch->starts[prelaunch->count], NULL, 0);
}

static uint32_t entry_bytes_of(struct ps_lone_batch batch, uint32_t at)
{
    return batch.version->launches[batch.sequence->indices[at]].stride;
}

void ps_prelaunch_post(struct ps_prelaunch *prelaunch, struct ps_lone_batch batch)
{
    const struct ps_sequence *sequence = batch.sequence;
    atomic_store_explicit(batch.compute->marker,
                          (uint32_t)sequence->descriptors[0][blocks_of(sequence, 0)].from,
                          memory_order_release);
    for (uint32_t i = 0; i < prelaunch->count; i++) {
        const struct penstock_copy_descriptor *descriptors = sequence->descriptors[i];
        write_words(prelaunch, prelaunch->tag, prelaunch->starts[i], prelaunch->starts[i + 1],
                    descriptors ? (const char *)descriptors
                                : sequence->launches[i].arguments - sizeof(struct penstock_member),
                    descriptors ? blocks_of(sequence, i) * sizeof *descriptors
                                : entry_bytes_of(batch, i));
    }
    prelaunch->is_waiting = false;
    prelaunch->misses = 0;
}

/* Adds a launch of so many blocks, which takes what it needs from its part of the inbox. */
static void add_launch(struct ps_prelaunch *prelaunch, struct ps_lone_batch batch, uint32_t at,
                       uint32_t blocks)
{
    struct ps_launch *launch = &prelaunch->launches[at];
    uint64_t part = prelaunch->inbox_address + offsetof(struct penstock_inbox, message) +
                    (uint64_t)prelaunch->starts[at] * WORD_BYTES;
    uint32_t bytes = blocks * sizeof(struct penstock_copy_descriptor);
    *launch = batch.sequence->launches[at];
    memcpy(launch->shape.grid, (uint32_t[]){blocks, 1, 1}, sizeof launch->shape.grid);
    if (batch.sequence->descriptors[at]) {
        prelaunch->tables[at] = (struct penstock_move_table){
            part, blocks, .originals = batch.sequence->tables[at].originals};
        launch->arguments = (char *)&prelaunch->tables[at];
    } else {
        bytes = entry_bytes_of(batch, at);
        launch->arguments = prelaunch->arguments[at / 2];
        memset(launch->arguments, 0, ps_declared_bytes(launch->layout));
        *ps_launch_table(launch->layout, launch->arguments) = (struct penstock_table){part, bytes};
    }
    prelaunch->starts[at + 1] = prelaunch->starts[at] + bytes / WORD_BYTES;
}

/* Only a kernel that coalesces can take its parameters from a table. */
static bool is_within_limits(struct ps_lone_batch batch, const uint32_t *blocks)
{
    const struct ps_sequence *sequence = batch.sequence;
    uint64_t bytes = 0;
    bool all = blocks[0] < PENSTOCK_RECEIVING_BLOCKS;
    for (uint32_t i = 0; i < sequence->count; i++) {
        bool is_move = sequence->descriptors[i] != NULL;
        bytes += is_move ? blocks[i] * sizeof(struct penstock_copy_descriptor)
                         : entry_bytes_of(batch, i);
        all &= blocks[i] <= MAX_BLOCKS &&
               (is_move || sequence->launches[i].layout->flags & PENSTOCK_KERNEL_COALESCES);
    }
    return all && bytes <= (uint64_t)PENSTOCK_MESSAGE_WORDS * WORD_BYTES;
}

/* Makes the graph fit the batch, as well as the earlier ones if it is like them. */
static bool remodel(struct ps_prelaunch *prelaunch, struct ps_lone_batch batch)
{
    uint32_t count = batch.sequence->count;
    if (count > PS_MAX_PRELAUNCHES)
        return false;
    bool grows = is_alike(prelaunch, batch);
    uint32_t blocks[PS_MAX_PRELAUNCHES] = {0};
    for (uint32_t i = 0; i < count; i++)
        blocks[i] = (uint32_t)ps_max(ps_min(blocks_of(batch.sequence, i), MAX_BLOCKS + 1),
                                     grows ? blocks_for(prelaunch, i) : 0);
    if (!is_within_limits(batch, blocks))
        return false;
    prelaunch->version = batch.version;
    prelaunch->stream = batch.compute->stream;
    prelaunch->count = count;
    for (uint32_t i = 0; i < count; i++)
        add_launch(prelaunch, batch, i, blocks[i]);
    prelaunch->launches[0].shape.grid[0] = PENSTOCK_RECEIVING_BLOCKS;
    prelaunch->tables[0].mailbox = prelaunch->mailbox_address;
    prelaunch->tables[0].inbox = prelaunch->inbox_address;
    prelaunch->tables[0].word_count = prelaunch->starts[count];
    /* The tags wrap around, so a word that has not been used for long could seem to be new. Both
     * of the latest graphs have been parked or have ended, so these zeros change nothing for them.
     */
    write_zeros(prelaunch, prelaunch->tag - 1);
    write_zeros(prelaunch, prelaunch->tag);
    return true;
}

int ps_prelaunch_launch_like(struct ps_prelaunch *prelaunch, struct ps_lone_batch batch,
                             uint64_t now)
{
    if (prelaunch->batches_to_skip > 0) {
        prelaunch->batches_to_skip--;
        return 0;
    }
    if (!fits(prelaunch, batch) && !remodel(prelaunch, batch))
        return 0;
    struct ps_device *device = prelaunch->device;
    int status = device->ops->replay(device, batch.compute->stream, PS_PRELAUNCHED_GRAPH,
                                     prelaunch->launches, prelaunch->count);
    prelaunch->is_waiting = status == 0;
    prelaunch->tag += status == 0;
    prelaunch->launch_time = now;
    return status == PENSTOCK_EFAULT ? status : 0;
}

void ps_prelaunch_park(struct ps_prelaunch *prelaunch)
{
    if (!prelaunch->is_waiting)
        return;
    write_zeros(prelaunch, prelaunch->tag);
    prelaunch->is_waiting = false;
    prelaunch->batches_to_skip = (1U << prelaunch->misses) - 1;
    prelaunch->misses = (uint32_t)ps_min(prelaunch->misses + 1, MOST_MISSES);
}

void ps_prelaunch_park_if_idle(struct ps_prelaunch *prelaunch, uint64_t now)
{
    if (now >= prelaunch->launch_time + LONGEST_WAIT)
        ps_prelaunch_park(prelaunch);
}

void ps_prelaunch_reset(struct ps_prelaunch *prelaunch)
{
    ps_prelaunch_park(prelaunch);
    prelaunch->version = NULL;
}
