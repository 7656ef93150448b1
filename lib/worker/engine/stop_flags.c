#include "worker/engine/stop_flags.h"

enum { FRAME_FLAG_BYTES = PENSTOCK_MAX_GROUP_LIMIT * sizeof(uint64_t) };

int ps_stop_flags_open(struct ps_stop_flags *flags, struct ps_device *device, uint32_t depth)
{
    flags->device = device;
    uint64_t flag_bytes = (uint64_t)depth * FRAME_FLAG_BYTES;
    uint64_t size = flag_bytes + sizeof(struct penstock_heap);
    uint64_t address = 0;
    void *host = NULL;
    uint64_t host_address = 0;
    int status = device->ops->create_stream(device, false, &flags->stream);
    if (status == 0)
        status = device->ops->allocate(device, size, &address);
    if (status == 0)
        status = device->ops->zero(device, flags->stream, address, size);
    if (status == 0)
        status = device->ops->synchronize(device, flags->stream);
    if (status == 0)
        status =
            ps_map_pinned(device, depth * sizeof(struct ps_frame_reports), &host, &host_address);
    for (uint64_t i = 0; status == 0 && i < depth; i++) {
        flags->frames[i] = (struct ps_frame_flags){
            .host = (struct ps_frame_reports *)host + i,
            .first = {.stop = address + i * FRAME_FLAG_BYTES,
                      .epoch = 1,
                      .report = host_address + i * sizeof(struct ps_frame_reports),
                      .heap = address + flag_bytes}};
        status = device->ops->create_event(device, &flags->frames[i].event);
    }
    return status;
}

void ps_stop_flags_clear(struct ps_stop_flags *flags, uint32_t frame)
{
    struct ps_frame_flags *own = &flags->frames[frame];
    if (!own->has_uploads && own->reports_end == 0)
        return;
    memset(own->host->reports, 0, own->reports_end * sizeof *own->host->reports);
    own->reports_end = 0;
    own->has_uploads = false;
    own->first.epoch++;
}

int ps_stop_flags_set(struct ps_stop_flags *flags, uint32_t frame, uint32_t first, uint32_t count)
{
    struct ps_device *device = flags->device;
    struct ps_frame_flags *own = &flags->frames[frame];
    uint64_t *words = &own->host->uploaded[first];
    for (uint32_t i = 0; i < count; i++)
        words[i] = own->first.epoch;
    own->has_uploads = true;
    int status = device->ops->upload(device, flags->stream, own->first.stop + first * sizeof *words,
                                     words, count * sizeof *words);
    return status == 0 ? device->ops->record(device, flags->stream, own->event) : status;
}

bool ps_stop_flags_collect(struct ps_stop_flags *flags, uint32_t frame, uint32_t count)
{
    struct ps_frame_flags *own = &flags->frames[frame];
    while (count > 0 && !ps_stop_flags_has_report(flags, frame, count - 1))
        count--;
    own->reports_end = count;
    return own->has_uploads || count > 0;
}
