#include "client/process/channel.h"

#include "base/io.h"
#include "base/processor.h"

#include <sys/eventfd.h>
#include <sys/mman.h>

/* Buckets are reused newest first, so only as many are touched as have been in use at once. */
struct ps_tags {
    uint32_t buckets_used;
    uint32_t spare_count;
    uint64_t spare[PS_TAG_BUCKETS];
    struct ps_request *by_tag[PS_TAG_BUCKETS];
};

/* Publishing early lets a worker start on the first requests while the rest are being written. */
enum { MOST_BYTES_UNPUBLISHED = 16 << 10 };

/* The worker was the last to write a tag's offer word, so that cache line is prefetched this
 * early. */
enum { TAGS_AHEAD = 12 };

int ps_channel_open(struct ps_channel *channel, struct ps_error *error)
{
    *channel = (struct ps_channel){.doorbell_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)};
    if (channel->doorbell_fd < 0)
        return ps_fail_system(error, errno, "make an eventfd");
    void *tags = mmap(NULL, sizeof *channel->tags, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (tags == MAP_FAILED)
        return ps_fail_system(error, errno, "map memory for tags");
    channel->tags = tags;
    int status = ps_shared_memory_create(&channel->shm, "the channel to the worker",
                                         sizeof(struct ps_channel_memory), error);
    if (status != 0)
        return status;
    channel->shared = channel->shm.data;
    channel->requests.memory = &channel->shared->requests;
    channel->replies.memory = &channel->shared->replies;
    channel->telemetry.memory = &channel->shared->telemetry;
    channel->credits[false] =
        (struct ps_credits){.tags_left = PS_PRIORITY_TAGS, .bytes_left = PS_MAX_OPEN_BYTES / 4};
    channel->credits[true] = (struct ps_credits){.tags_left = PS_TAG_BUCKETS / 4 * 3,
                                                 .bytes_left = (uint64_t)PS_MAX_OPEN_BYTES / 4 * 3};
    return 0;
}

void ps_channel_close(struct ps_channel *channel)
{
    ps_close(&channel->doorbell_fd);
    ps_shared_memory_free(&channel->shm);
    if (channel->tags)
        munmap(channel->tags, sizeof *channel->tags);
    channel->tags = NULL;
}

static bool is_batch(const struct ps_request *request)
{
    return request->record->type == PS_REQUEST_BATCH;
}

static void publish(struct ps_channel *channel)
{
    if (!channel->has_begun || channel->requests.shown == channel->requests.position)
        return;
    channel->was_asleep = ps_ring_publish(&channel->requests);
    if (channel->was_asleep)
        ps_eventfd_signal(channel->doorbell_fd);
}

static bool can_write(struct ps_channel *channel, const struct ps_request *request)
{
    const struct ps_credits *credits = &channel->credits[request->is_bulk];
    return credits->tags_left > 0 && credits->bytes_left >= request->size &&
           !(request->is_bulk && channel->queued_others > 0) &&
           ps_ring_has_space(&channel->requests, request->size);
}

static void write_request(struct ps_channel *channel, struct ps_request *request)
{
    struct ps_tags *tags = channel->tags;
    uint64_t tag = tags->spare_count > 0 ? tags->spare[--tags->spare_count] : ++tags->buckets_used;
    if (tags->spare_count >= TAGS_AHEAD) {
        uint64_t later = tags->spare[tags->spare_count - TAGS_AHEAD];
        ps_prefetch_to_write(ps_offer_of(channel->shared, later));
        ps_prefetch_to_write(&tags->by_tag[later % PS_TAG_BUCKETS]);
    }
    tags->by_tag[tag % PS_TAG_BUCKETS] = request;
    channel->credits[request->is_bulk].tags_left--;
    channel->credits[request->is_bulk].bytes_left -= request->size;
    request->record->tag = request->tag = tag;
    ps_offer(channel->shared, tag);
    channel->damaged |= !ps_ring_write(&channel->requests, request->record, request->size);
    ps_list_append(&channel->sent, &request->node);
    if (channel->requests.position - channel->requests.shown >= MOST_BYTES_UNPUBLISHED)
        publish(channel);
}

static void unlink_request(struct ps_channel *channel, struct ps_request *request)
{
    struct ps_credits *credits = &channel->credits[request->is_bulk];
    if (request->tag == 0) {
        ps_list_remove(&credits->queued, &request->node);
        channel->queued_others -= !is_batch(request);
        return;
    }
    struct ps_tags *tags = channel->tags;
    tags->by_tag[request->tag % PS_TAG_BUCKETS] = NULL;
    tags->spare[tags->spare_count++] = request->tag + PS_TAG_BUCKETS;
    credits->tags_left++;
    credits->bytes_left += request->size;
    ps_list_remove(&channel->sent, &request->node);
}

static void send_queued(struct ps_channel *channel)
{
    for (struct ps_credits *credits = channel->credits;
         credits < channel->credits + PS_LENGTH(channel->credits); credits++) {
        for (struct ps_request *request;
             (request = ps_request_at(credits->queued.first)) && can_write(channel, request);) {
            unlink_request(channel, request);
            write_request(channel, request);
        }
    }
    publish(channel);
}

void ps_channel_begin(struct ps_channel *channel)
{
    channel->has_begun = true;
    publish(channel);
}

void ps_channel_send(struct ps_channel *channel, struct ps_request *request)
{
    struct ps_list *queued = &channel->credits[request->is_bulk].queued;
    if (!queued->first && can_write(channel, request)) {
        write_request(channel, request);
    } else {
        request->tag = 0;
        ps_list_append(queued, &request->node);
        channel->queued_others += !is_batch(request);
    }
    if (!channel->is_corked)
        send_queued(channel);
}

void ps_channel_cork(struct ps_channel *channel)
{
    channel->is_corked = true;
}

void ps_channel_uncork(struct ps_channel *channel)
{
    channel->is_corked = false;
    send_queued(channel);
}

bool ps_channel_withdraw(struct ps_channel *channel, struct ps_request *request)
{
    if (request->tag != 0 && !ps_withdraw(channel->shared, request->tag))
        return false;
    unlink_request(channel, request);
    return true;
}

struct ps_request *ps_channel_take_newest(struct ps_channel *channel, bool *claimed)
{
    struct ps_node *newest = channel->sent.last;
    for (size_t i = 0; i < PS_LENGTH(channel->credits); i++)
        newest = channel->credits[i].queued.last ? channel->credits[i].queued.last : newest;
    struct ps_request *request = ps_request_at(newest);
    if (!request)
        return NULL;
    *claimed = is_batch(request) && !ps_channel_withdraw(channel, request);
    if (*claimed || !is_batch(request))
        unlink_request(channel, request);
    return request;
}

static struct ps_request *find_sent(const struct ps_channel *channel, uint64_t tag)
{
    struct ps_request *request = channel->tags->by_tag[tag % PS_TAG_BUCKETS];
    return request && request->tag == tag ? request : NULL;
}

/* With thousands outstanding, a batch has left the CPU's caches by the time of its reply. This
 * prefetches the block around its request, which is what its reply and its callback touch. */
static void fetch_ahead(const struct ps_channel *channel)
{
    enum { REPLIES_AHEAD = 6, BYTES_BEFORE = 40, BYTES_AFTER = 512 };
    uint64_t tag = ps_ring_peek_ahead(&channel->replies, REPLIES_AHEAD, PS_REPLY_HEAD_BYTES);
    uintptr_t request = (uintptr_t)channel->tags->by_tag[tag % PS_TAG_BUCKETS];
    for (uintptr_t at = request - BYTES_BEFORE; request && at < request + BYTES_AFTER;
         at += PS_CACHE_LINE_BYTES)
        __builtin_prefetch((const void *)at); // NOLINT(performance-no-int-to-ptr)
}

void ps_channel_collect_some(struct ps_channel *channel, uint64_t most)
{
    for (uint64_t count = 0; count < most && !channel->damaged;) {
        struct ps_wire_reply reply;
        ptrdiff_t size =
            ps_ring_read(&channel->replies, &reply, PS_REPLY_HEAD_BYTES + sizeof reply.message - 1);
        if (size == 0)
            break;
        fetch_ahead(channel);
        bool is_valid =
            size >= PS_REPLY_HEAD_BYTES && reply.status <= 0 &&
            reply.length_count * sizeof *reply.lengths <= (size_t)size - PS_REPLY_HEAD_BYTES;
        struct ps_request *request = is_valid ? find_sent(channel, reply.tag) : NULL;
        if (!request || (reply.has_more && !is_batch(request))) {
            channel->damaged = true;
            return;
        }
        reply.message[size - PS_REPLY_HEAD_BYTES] = '\0';
        channel->reply_count++;
        count += !reply.awaits_commit;
        if (!reply.has_more)
            unlink_request(channel, request);
        request->done(request, &reply);
    }
    ps_ring_release(&channel->replies);
    send_queued(channel);
}

void ps_channel_read_telemetry(struct ps_channel *channel, ps_take_flight_fn *take, void *user)
{
    struct ps_wire_flight flight;
    /* The ring's space is released only after the loop, so a busy worker cannot keep it going. */
    for (ptrdiff_t size; !channel->damaged &&
                         (size = ps_ring_read(&channel->telemetry, &flight, sizeof flight)) != 0;)
        channel->damaged = size < 0 || !take(&flight, (size_t)size, user);
    ps_ring_release(&channel->telemetry);
}

bool ps_channel_is_marked(const struct ps_channel *channel, const struct ps_request *request,
                          uint32_t marker)
{
    return is_batch(request) && !ps_is_on_offer(channel->shared, request->tag) &&
           ps_marker_flight(marker) == ps_flight_of(channel->shared, request->tag);
}

struct ps_request *ps_channel_find_by_marker(const struct ps_channel *channel, uint32_t marker,
                                             uint64_t *batch_count)
{
    const struct ps_flight_info *info =
        ps_flight_info_of(channel->shared, ps_marker_flight(marker));
    struct ps_request *request = find_sent(channel, info->tag);
    *batch_count = info->batch_count;
    return request && ps_channel_is_marked(channel, request, marker) ? request : NULL;
}
