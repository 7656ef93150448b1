/* Queues a single batch's uploads and downloads on the copy engines. */
#ifndef PS_WORKER_ENGINE_TRANSFERS_H
#define PS_WORKER_ENGINE_TRANSFERS_H

#include "worker/engine/job.h"

/* A slot that has a length. Its download can be queued only once the host knows the length. */
struct ps_sized_output {
    struct ps_view view;
    bool is_downloaded;
    uint64_t address;
    uint64_t element_size;
    uint64_t length_slot;
};

struct ps_output_lengths {
    uint64_t *words; /* pinned, with one word for each slot of the pipeline */
    uint16_t count;
    struct ps_sized_output slots[PENSTOCK_MAX_SLOTS];
};

/* A stream for copies between the pool and the device. */
struct ps_copy_stream {
    struct ps_device *device;
    struct ps_stream *stream;
    char *pool;
};

static inline void ps_output_lengths_reset(struct ps_output_lengths *lengths, uint64_t *words)
{
    lengths->words = words;
    lengths->count = 0;
}

int ps_queue_uploads(const struct ps_copy_stream *copy_stream, const struct ps_job *job);

/* ps_queue_downloads() queues everything whose size is known, and the lengths. Once the lengths
 * have arrived, and if they fit, ps_queue_late_downloads() queues the rest. */
int ps_queue_downloads(const struct ps_copy_stream *copy_stream, const struct ps_job *job,
                       struct ps_output_lengths *lengths);
int ps_queue_late_downloads(const struct ps_copy_stream *copy_stream,
                            const struct ps_output_lengths *lengths);

bool ps_output_lengths_fit(const struct ps_output_lengths *lengths);

static inline uint64_t ps_output_length(const struct ps_output_lengths *lengths, size_t index)
{
    return lengths->words[lengths->slots[index].length_slot];
}

#endif
