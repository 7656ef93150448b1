#include "worker/engine/prelaunch.h"

#include "base/clock.h"

/* A waiting kernel takes turns on the GPU with other processes, so it does not stay for long. */
#define LONGEST_WAIT (10 * PS_MILLISECOND)

/* Until this long after its launch, a graph has certainly not timed out. */
#define BEFORE_TIMEOUT (PENSTOCK_MAILBOX_TIMEOUT / 2)

/* A graph keeps its largest grid. Surplus blocks exit at once, but many would delay small batches.
 */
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
        status = device->ops->create_event(device, &prelaunch->ended);
    if (status == 0)
        status = ps_map_pinned(device, sizeof *prelaunch->mailbox, &mailbox,
                               &prelaunch->mailbox_address);
    prelaunch->mailbox = mailbox;
    prelaunch->device = status == 0 ? device : NULL;
    return status;
}

/* A move has a block for each descriptor, so that none waits for another's round trip. The first
 * move's marker is left out, since the host can write that itself. */
static uint64_t needed_blocks(const struct ps_sequence *sequence, uint32_t at)
{
    return sequence->descriptors[at] ? sequence->tables[at].count - (at == 0)
                                     : ps_shape_blocks(&sequence->launches[at].shape);
}

static uint32_t launched_blocks(const struct ps_prelaunch *prelaunch, uint32_t at)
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
        all = needed_blocks(batch.sequence, i) <= launched_blocks(prelaunch, i);
    return all;
}

static bool is_idle(const struct ps_prelaunch *prelaunch, uint64_t now)
{
    return now >= prelaunch->launch_time + LONGEST_WAIT;
}

bool ps_prelaunch_can_serve(const struct ps_prelaunch *prelaunch, struct ps_lone_batch batch)
{
    return prelaunch->is_waiting && !is_idle(prelaunch, batch.time) && fits(prelaunch, batch);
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

int ps_prelaunch_post(struct ps_prelaunch *prelaunch, struct ps_lone_batch batch)
{
    const struct ps_sequence *sequence = batch.sequence;
    atomic_store_explicit(batch.compute->marker,
                          (uint32_t)sequence->descriptors[0][needed_blocks(sequence, 0)].from,
                          memory_order_release);
    for (uint32_t i = 0; i < prelaunch->count; i++) {
        const struct penstock_copy_descriptor *descriptors = sequence->descriptors[i];
        write_words(prelaunch, prelaunch->tag, prelaunch->starts[i], prelaunch->starts[i + 1],
                    descriptors ? (const char *)descriptors
                                : sequence->launches[i].arguments - sizeof(struct penstock_member),
                    descriptors ? needed_blocks(sequence, i) * sizeof *descriptors
                                : entry_bytes_of(batch, i));
    }
    prelaunch->is_waiting = false;
    prelaunch->misses = 0;
    /* If some of the graph's blocks have timed out, the batch runs in part. A new worker undoes
     * that. */
    return ps_now() < prelaunch->launch_time + BEFORE_TIMEOUT
               ? 0
               : PS_FAIL(&prelaunch->device->error, PENSTOCK_EWORKERLOST,
                         "the worker was held up while it handed a batch to a waiting kernel");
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

/* Gives the blocks with which each launch would fit the batch, as well as the earlier ones if it is
 * like them. Returns whether such a graph is within the limits. */
static bool choose_blocks(const struct ps_prelaunch *prelaunch, struct ps_lone_batch batch,
                          uint64_t *blocks)
{
    const struct ps_sequence *sequence = batch.sequence;
    bool grows = is_alike(prelaunch, batch);
    bool all = sequence->count <= PS_MAX_PRELAUNCHES;
    uint64_t bytes = 0;
    for (uint32_t i = 0; all && i < sequence->count; i++) {
        bool is_move = sequence->descriptors[i] != NULL;
        blocks[i] = ps_max(needed_blocks(sequence, i), grows ? launched_blocks(prelaunch, i) : 0);
        bytes += is_move ? blocks[i] * sizeof(struct penstock_copy_descriptor)
                         : entry_bytes_of(batch, i);
        /* Only a kernel that coalesces can take its parameters from a table. */
        all = blocks[i] <= (i == 0 ? PENSTOCK_RECEIVING_BLOCKS - 1 : MAX_BLOCKS) &&
              (is_move || sequence->launches[i].layout->flags & PENSTOCK_KERNEL_COALESCES);
    }
    return all && bytes <= (uint64_t)PENSTOCK_MESSAGE_WORDS * WORD_BYTES;
}

/* All graphs share the inbox and count their tags there, so they have to run one after the other. A
 * parked graph may not even have started. */
static int change_stream(struct ps_prelaunch *prelaunch, struct ps_stream *stream)
{
    struct ps_device *device = prelaunch->device;
    struct ps_stream *former = prelaunch->stream;
    prelaunch->stream = stream;
    if (!former || former == stream)
        return 0;
    int status = device->ops->record(device, former, prelaunch->ended);
    return status == 0 ? device->ops->wait(device, stream, prelaunch->ended) : status;
}

static int remodel(struct ps_prelaunch *prelaunch, struct ps_lone_batch batch,
                   const uint64_t *blocks)
{
    prelaunch->version = batch.version;
    prelaunch->count = batch.sequence->count;
    for (uint32_t i = 0; i < prelaunch->count; i++)
        add_launch(prelaunch, batch, i, (uint32_t)blocks[i]);
    prelaunch->launches[0].shape.grid[0] = PENSTOCK_RECEIVING_BLOCKS;
    prelaunch->tables[0].mailbox = prelaunch->mailbox_address;
    prelaunch->tables[0].inbox = prelaunch->inbox_address;
    prelaunch->tables[0].word_count = prelaunch->starts[prelaunch->count];
    /* The tags wrap around, so a word that has not been used for long could seem to be new. An
     * earlier graph that has yet to read its message has been parked, and expects zeros anyway. */
    write_zeros(prelaunch, prelaunch->tag - 1);
    write_zeros(prelaunch, prelaunch->tag);
    return change_stream(prelaunch, batch.compute->stream);
}

/* A graph that the device refuses costs only its gain. */
static int launch(struct ps_prelaunch *prelaunch, uint64_t now)
{
    struct ps_device *device = prelaunch->device;
    int status = device->ops->replay(device, prelaunch->stream, PS_PRELAUNCHED_GRAPH,
                                     prelaunch->launches, prelaunch->count);
    prelaunch->is_waiting = status == 0;
    prelaunch->tag += status == 0;
    prelaunch->launch_time = now;
    /* Under a profiler or CUDA_LAUNCH_BLOCKING, the call returns only when the graph times out. */
    if (ps_now() >= now + BEFORE_TIMEOUT) {
        ps_prelaunch_park(prelaunch);
        prelaunch->batches_to_skip = UINT32_MAX;
    }
    return status == PENSTOCK_EFAULT ? status : 0;
}

int ps_prelaunch_launch_like(struct ps_prelaunch *prelaunch, struct ps_lone_batch batch)
{
    if (prelaunch->batches_to_skip > 0) {
        prelaunch->batches_to_skip--;
        return 0;
    }
    if (fits(prelaunch, batch))
        return launch(prelaunch, batch.time);
    uint64_t blocks[PS_MAX_PRELAUNCHES] = {0};
    if (!choose_blocks(prelaunch, batch, blocks))
        return 0;
    int status = remodel(prelaunch, batch, blocks);
    return status == 0 ? launch(prelaunch, batch.time) : status;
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
    if (is_idle(prelaunch, now))
        ps_prelaunch_park(prelaunch);
}

void ps_prelaunch_reset(struct ps_prelaunch *prelaunch)
{
    ps_prelaunch_park(prelaunch);
    prelaunch->version = NULL;
}
