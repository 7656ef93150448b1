#include "client/relief.h"

#include "base/clock.h"
#include "client/placement.h"
#include "client/route.h"
#include "client/worker.h"

/* Without a sign of life, or in one kernel beyond twice what is usual there. */
#define HELD_UP_AFTER (100 * PS_MILLISECOND)

/* A move puts a batch at the back of a queue. Among devices that all run long kernels it could be
 * passed on for good. */
enum { MOST_RELIEFS = 3 };

static bool is_in_long_kernel(const struct ps_worker *worker)
{
    return worker && worker->watch.last_look != 0 && worker->watch.in_kernel >= HELD_UP_AFTER;
}

static bool is_held_up(const struct ps_worker *worker)
{
    return worker && worker->watch.last_look != 0 &&
           (worker->watch.silent >= HELD_UP_AFTER ||
            worker->watch.in_kernel >= HELD_UP_AFTER + 2 * worker->watch.usual_kernel);
}

static void move_if_better(struct ps_batch *batch, bool any_is_idle)
{
    struct ps_crew *from = ps_crew_of(batch);
    bool flees = !ps_crew_is_brisk(from) && batch->reliefs < MOST_RELIEFS;
    /* One that waits for its group to fill would start that wait anew. */
    bool spreads = any_is_idle && !ps_awaits_company(batch);
    struct ps_crew *to = flees || spreads ? ps_find_better_crew(batch) : NULL;
    if (!to || !ps_link_withdraw(&from->active->link, &batch->request))
        return;
    batch->reliefs += flees;
    batch->state = PS_WAITING;
    ps_move_batch(batch, to);
    ps_route(batch);
    ps_worker_ping_if_idle(from->active);
}

static void relieve(struct ps_crew *crew, bool any_is_idle)
{
    struct ps_link *link = &crew->active->link;
    const struct ps_list *lists[] = {&link->sent, &link->shares[false].queued,
                                     &link->shares[true].queued};
    for (size_t i = 0; i < PS_LENGTH(lists); i++) {
        for (struct ps_node *node = lists[i]->first; node;) {
            struct ps_request *request = ps_request_at(node);
            node = node->next;
            if (request->record->type != PS_REQUEST_BATCH)
                continue;
            struct ps_batch *batch = ps_batch_of(request);
            if (!batch->pipeline->home)
                move_if_better(batch, any_is_idle);
        }
    }
}

void ps_relieve_devices(penstock_runtime *runtime)
{
    bool any_is_brisk = false;
    bool any_is_idle = false;
    PS_EACH_CREW (crew, runtime) {
        crew->is_in_long_kernel = is_in_long_kernel(crew->active);
        crew->is_held_up = is_held_up(crew->active);
        any_is_brisk |= ps_crew_is_brisk(crew);
        any_is_idle |= ps_crew_is_brisk(crew) && crew->load == 0;
    }
    PS_EACH_CREW (crew, runtime)
        if (crew->active && crew->roaming_batches > 0 &&
            (any_is_idle || (any_is_brisk && !ps_crew_is_brisk(crew))))
            relieve(crew, any_is_idle);
}
