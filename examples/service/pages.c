#include "pages.h"

#include "counts.h"
#include "service.h"

#include <inttypes.h>
#include <stdlib.h>

static penstock_health health_of(size_t device)
{
    penstock_health health = {PENSTOCK_HEALTH_INIT};
    if (penstock_get_health(service.runtime, device, &health) != 0) {
        health.state = PENSTOCK_FAILED;
        (void)snprintf(health.cause, sizeof health.cause, "%s", penstock_last_error());
    }
    return health;
}

unsigned best_device_state(void)
{
    return health_of(PENSTOCK_BEST_DEVICE).state;
}

bool write_health_page(FILE *page)
{
    unsigned state = best_device_state();
    (void)fprintf(page, "%s\n", service.is_draining ? "DRAINING" : penstock_health_name(state));
    const penstock_device_info *device;
    for (size_t i = 0; (device = penstock_device(service.runtime, i)); i++) {
        penstock_health health = health_of(i);
        (void)fprintf(page, "device %zu (%s): %s, worker %d, standby %d%s%s\n", i, device->id,
                      penstock_health_name(health.state), health.worker_pid, health.standby_pid,
                      health.cause[0] ? ", last loss: " : "", health.cause);
    }
    if (service.has_lost_queue)
        (void)fputs("a thread has lost its queue to a worker that would not exit\n", page);
    return !service.is_draining && !service.has_lost_queue && state != PENSTOCK_FAILED;
}

static void write_metric(FILE *page, const char *type, const char *name, enum count count,
                         const char *help)
{
    (void)fprintf(page, "# HELP service_%s %s\n# TYPE service_%s %s\nservice_%s %" PRId64 "\n",
                  name, help, name, type, name, count_total(count));
}

bool write_metrics_page(FILE *page)
{
    char *text;
    if (penstock_render_metrics(service.runtime, &text, NULL) != 0) {
        (void)fprintf(page, "%s\n", penstock_last_error());
        return false;
    }
    (void)fputs(text, page);
    free(text);
    write_metric(page, "gauge", "connections", COUNT_CONNECTIONS, "Connections being served.");
    write_metric(page, "gauge", "paused_connections", COUNT_PAUSED_CONNECTIONS,
                 "Connections that are not read, for lack of space.");
    write_metric(page, "gauge", "buffer_bytes", COUNT_BUFFER_BYTES,
                 "Memory that holds requests and replies.");
    write_metric(page, "counter", "pauses_total", COUNT_PAUSES,
                 "How often a connection was paused.");
    write_metric(page, "counter", "stalled_clients_total", COUNT_STALLED_CLIENTS,
                 "Clients that were too slow to send a frame or to take a reply.");
    write_metric(page, "counter", "succeeded_requests_total", COUNT_SUCCEEDED_REQUESTS,
                 "Requests answered with an output.");
    write_metric(page, "counter", "failed_requests_total", COUNT_FAILED_REQUESTS,
                 "Requests answered with a cause.");
    write_metric(page, "counter", "abandoned_requests_total", COUNT_ABANDONED_REQUESTS,
                 "Requests that were in progress when their connection ended.");
    write_metric(page, "counter", "reloads_total", COUNT_RELOADS, "Edits that were put to use.");
    write_metric(page, "counter", "refused_reloads_total", COUNT_REFUSED_RELOADS,
                 "Edits that left the old kernel in use.");
    return true;
}
