/* Fuzzes a client's channel to a worker that writes nonsense. An input is a series of steps. */
#include "fuzz.h"

#include "client/process/channel.h"

enum { SEND, WITHDRAW, REPLY, RAW_BYTES, STEP_KINDS };
enum { MAX_REQUESTS = 16, REQUESTS_FOR_EACH_PING = 4 };

struct tracked {
    struct ps_request request;
    struct ps_wire_header record;
    bool is_outstanding;
};

static struct {
    struct ps_channel channel;
    struct ps_ring writer;
    struct tracked requests[MAX_REQUESTS];
    size_t sent_count;
    size_t done_count;
    struct ps_wire_reply latest;
    bool has_lost_framing;
} rig;

/* This memory replaces a memfd for each input. Old bytes may stay in it, since an input reads only
 * what it has written. */
int ps_shared_memory_create(struct ps_shared_memory *memory, const char *what, uint64_t size,
                            struct ps_error *error)
{
    static struct ps_channel_memory channel;
    CHECK(what && error && size == sizeof channel);
    channel.requests.written = channel.requests.read = 0;
    memory->data = &channel;
    return 0;
}

void ps_shared_memory_free(struct ps_shared_memory *memory)
{
    memory->data = NULL;
}

static void on_reply(struct ps_request *request, const struct ps_wire_reply *reply)
{
    struct tracked *tracked = PS_CONTAINER(request, struct tracked, request);
    CHECK(tracked->is_outstanding && !rig.channel.damaged);
    CHECK(reply->tag == request->tag && reply->status <= 0);
    CHECK(memchr(reply->message, '\0', sizeof reply->message));
    CHECK(!reply->has_more || tracked->record.type == PS_REQUEST_BATCH);
    tracked->is_outstanding = reply->has_more;
    rig.latest = *reply;
    rig.done_count++;
}

static void send_request(void)
{
    if (rig.sent_count == MAX_REQUESTS)
        return;
    struct tracked *tracked = &rig.requests[rig.sent_count++];
    tracked->record.type =
        rig.sent_count % REQUESTS_FOR_EACH_PING == 0 ? PS_REQUEST_PING : PS_REQUEST_BATCH;
    tracked->request = (struct ps_request){
        .record = &tracked->record, .size = sizeof tracked->record, .done = on_reply};
    tracked->is_outstanding = true;
    ps_channel_send(&rig.channel, &tracked->request);
}

static void withdraw(struct tracked *tracked)
{
    if (tracked->is_outstanding && tracked->record.type == PS_REQUEST_BATCH)
        tracked->is_outstanding = !ps_channel_withdraw(&rig.channel, &tracked->request);
}

/* Only a batch can have more than one reply. */
static bool is_awaited(const struct ps_wire_reply *reply)
{
    bool found = false;
    for (const struct tracked *each = rig.requests; each < rig.requests + MAX_REQUESTS; each++)
        found |= each->is_outstanding && each->request.tag == reply->tag &&
                 (!reply->has_more || each->record.type == PS_REQUEST_BATCH);
    return found;
}

static void reply_with(struct ps_reader record)
{
    struct ps_wire_reply sent = {0};
    memcpy(&sent, record.next, ps_min(record.left, sizeof sent));
    bool is_valid = !rig.channel.damaged && record.left >= PS_REPLY_HEAD_BYTES &&
                    record.left < PS_REPLY_HEAD_BYTES + sizeof sent.message && sent.status <= 0 &&
                    sent.length_count * sizeof *sent.lengths <= record.left - PS_REPLY_HEAD_BYTES &&
                    is_awaited(&sent);
    size_t done_before = rig.done_count;
    if (record.left == 0 || !ps_ring_write(&rig.writer, record.next, record.left))
        return;
    ps_ring_publish(&rig.writer);
    ps_channel_collect(&rig.channel);
    if (rig.has_lost_framing)
        return;
    CHECK(rig.channel.damaged == !is_valid && rig.done_count == done_before + is_valid);
    CHECK(!is_valid || strcmp(rig.latest.message, sent.message) == 0);
    CHECK(!is_valid ||
          (rig.latest.followers == sent.followers && rig.latest.run_batches == sent.run_batches &&
           rig.latest.run_items == sent.run_items));
}

static void write_raw(struct ps_reader bytes)
{
    rig.has_lost_framing = true;
    for (size_t i = 0; i < bytes.left; i++)
        rig.writer.memory->data[rig.writer.position++ % PS_RING_BYTES] =
            (unsigned char)bytes.next[i];
    ps_ring_publish(&rig.writer);
    ps_channel_collect(&rig.channel);
}

static void reset(uint64_t start)
{
    struct ps_error error;
    memset(&rig, 0, sizeof rig);
    CHECK(ps_channel_open(&rig.channel, &error) == 0);
    ps_channel_begin(&rig.channel);
    struct ps_ring_memory *replies = &rig.channel.shared->replies;
    replies->written = replies->read = start;
    rig.channel.replies = rig.writer = (struct ps_ring){replies, start, start, start};
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct ps_reader input = reader_of_input(data, size);
    reset(PS_RING_BYTES - take_number(&input, 1));
    while (input.left > 0) {
        uint64_t kind = take_number(&input, 1) % STEP_KINDS;
        if (kind == SEND)
            send_request();
        else if (kind == WITHDRAW)
            withdraw(&rig.requests[take_number(&input, 1) % MAX_REQUESTS]);
        else if (kind == REPLY)
            reply_with(take_part(&input));
        else
            write_raw(take_part(&input));
    }

    /* No damage may lose a request: each one that had no reply must remain for the next worker. */
    bool claimed;
    for (struct ps_request *request; (request = ps_channel_take_newest(&rig.channel, &claimed));) {
        struct tracked *tracked = PS_CONTAINER(request, struct tracked, request);
        CHECK(tracked->is_outstanding);
        tracked->is_outstanding = false;
    }
    for (size_t i = 0; i < MAX_REQUESTS; i++)
        CHECK(!rig.requests[i].is_outstanding);
    CHECK(rig.channel.reply_count == rig.done_count);
    ps_channel_close(&rig.channel);
    return 0;
}

void make_seeds(void)
{
    /* The last length is one byte too long. */
    const size_t lengths[] = {0, 9, PS_MESSAGE_BYTES - 1, PS_MESSAGE_BYTES};
    for (size_t i = 0; i < PS_LENGTH(lengths); i++) {
        struct ps_bytes seed = {0};
        ps_bytes_put(&seed, (char[]){10, SEND, SEND, SEND, WITHDRAW, 2, REPLY}, 7);
        struct ps_wire_reply reply = {.tag = 2, .status = PENSTOCK_EFAULT};
        memset(reply.message, 'm', sizeof reply.message);
        put_part(&seed, &reply, PS_REPLY_HEAD_BYTES + lengths[i]);
        const uint32_t framed[1 + PS_REPLY_HEAD_BYTES / sizeof(uint32_t)] = {PS_REPLY_HEAD_BYTES,
                                                                             1};
        put_number(&seed, RAW_BYTES, 1);
        put_part(&seed, framed, sizeof framed);
        save_seed(&seed);
    }
    /* A run is answered in three parts. The ping cannot be. */
    for (uint64_t tag = 3; tag <= REQUESTS_FOR_EACH_PING; tag++) {
        struct ps_bytes seed = {0};
        ps_bytes_put(&seed, (char[]){10, SEND, SEND, SEND, SEND}, 5);
        for (int part = 0; part < 3; part++) {
            struct ps_wire_reply reply = {.tag = tag,
                                          .has_more = part < 2,
                                          .followers = 5,
                                          .run_batches = 9,
                                          .run_items = 99};
            put_number(&seed, REPLY, 1);
            put_part(&seed, &reply, PS_REPLY_HEAD_BYTES);
        }
        /* libFuzzer leaves the order of equal-sized seeds to the file system. */
        put_number(&seed, 0, tag);
        save_seed(&seed);
    }
}
