#include "worker/engine/transfers.h"

/* Copies the view's first `size` bytes, which can end within a row. */
static int move(const struct ps_copy_stream *copy_stream, const struct ps_view *view,
                uint64_t address, uint64_t size, bool to_device)
{
    struct ps_device *device = copy_stream->device;
    struct ps_rows rows = {copy_stream->pool + view->offset,     address,  view->width, view->pitch,
                           view->width ? size / view->width : 0, to_device};
    int status = rows.count > 0 ? device->ops->move_rows(device, copy_stream->stream, &rows) : 0;
    uint64_t moved = rows.count * rows.width;
    if (status != 0 || moved == size)
        return status;
    char *host = rows.host + rows.count * rows.pitch;
    return to_device ? device->ops->upload(device, copy_stream->stream, address + moved, host,
                                           size - moved)
                     : device->ops->download(device, copy_stream->stream, host, address + moved,
                                             size - moved);
}

static int move_range(const struct ps_copy_stream *copy_stream, const struct ps_job *job,
                      uint32_t slot, uint64_t direction)
{
    const struct ps_view *view = &job->bindings[slot].view;
    return ps_job_moves(job, slot, direction)
               ? move(copy_stream, view, job->layout.slots[slot].range, view->size,
                      direction == PS_H2D)
               : 0;
}

int ps_queue_uploads(const struct ps_copy_stream *copy_stream, const struct ps_job *job)
{
    int status = 0;
    for (uint32_t i = 0; status == 0 && i < job->pipeline->slot_count; i++)
        status = move_range(copy_stream, job, i, PS_H2D);
    return status;
}

int ps_queue_downloads(const struct ps_copy_stream *copy_stream, const struct ps_job *job,
                       struct ps_output_lengths *lengths)
{
    struct ps_device *device = copy_stream->device;
    uint64_t shadowed = 0;
    int status = 0;
    for (uint32_t i = 0; status == 0 && i < job->pipeline->slot_count; i++) {
        const struct ps_wire_slot *slot = &job->pipeline->slots[i];
        const struct ps_slot_address *placed = &job->layout.slots[i];
        uint64_t size = ps_shadowed_bytes(slot, &job->bindings[i]);
        if (size > 0)
            status = device->ops->download(
                device, copy_stream->stream, job->memory->shadows + job->shadow + shadowed,
                ps_job_commits(job, i) ? placed->snapshot : placed->range, size);
        shadowed += ps_shadow_size(size);
        if (slot->length > 0)
            lengths->slots[lengths->count++] =
                (struct ps_sized_output){job->bindings[i].view, ps_job_moves(job, i, PS_D2H),
                                         placed->range, slot->element_size, slot->length - 1};
        else if (status == 0 && slot->kind != PENSTOCK_SLOT_INOUT)
            status = move_range(copy_stream, job, i, PS_D2H);
    }
    for (uint32_t i = 0; status == 0 && lengths->count > 0 && i < job->pipeline->slot_count; i++)
        if (job->pipeline->slots[i].kind == PENSTOCK_SLOT_LENGTH)
            status = device->ops->download(device, copy_stream->stream, &lengths->words[i],
                                           job->layout.slots[i].range, sizeof *lengths->words);
    return status;
}

bool ps_output_lengths_fit(const struct ps_output_lengths *lengths)
{
    bool fit = true;
    for (size_t i = 0; i < lengths->count; i++) {
        const struct ps_sized_output *slot = &lengths->slots[i];
        fit &= ps_length_fits(&slot->view, slot->element_size, ps_output_length(lengths, i));
    }
    return fit;
}

int ps_queue_late_downloads(const struct ps_copy_stream *copy_stream,
                            const struct ps_output_lengths *lengths)
{
    int status = 0;
    for (size_t i = 0; status == 0 && i < lengths->count; i++) {
        const struct ps_sized_output *slot = &lengths->slots[i];
        /* A stray kernel could have changed the word since it was checked. */
        uint64_t size = ps_min(ps_output_length(lengths, i) * slot->element_size, slot->view.size);
        if (slot->is_downloaded)
            status = move(copy_stream, &slot->view, slot->address, size, false);
    }
    return status;
}
