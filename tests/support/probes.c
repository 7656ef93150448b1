#include "probes.h"

#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

static const char probe_source[] = TIMER_SOURCE
    "enum Deed { COMPUTE, DAWDLE, HANG, WRITE_BAD_ADDRESS, TRAP, FAIL_ASSERTION, MISALIGN,\n"
    "            END_WORKER };\n"
    "__global__ void probe(const unsigned *x, unsigned *y, unsigned n, unsigned salt,\n"
    "                      Deed deed, bool adds) {\n"
    "    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;\n"
    "    if (i == 0 && deed == HANG) printf(\"%u hangs\\n\", salt);\n"
    "    if (i == 0 && deed == HANG) wait_for(10000000000);\n"
    "    if (i == 0 && deed == DAWDLE) wait_for(50000000);\n"
    "    if (i == 0 && deed == WRITE_BAD_ADDRESS) *(volatile unsigned *)(64L * deed) = salt;\n"
    "    if (i == 0 && deed == TRAP) __trap();\n"
    "    assert(i > 0 || deed != FAIL_ASSERTION);\n"
    "    if (i == 0 && deed == MISALIGN) *(volatile unsigned *)((char *)y + (deed - MISALIGN + 1)) "
    "= 0;\n"
    "#if defined PENSTOCK_CPU && defined MAY_EXIT\n"
    "    if (deed == END_WORKER) _exit(9);\n"
    "#endif\n"
    "    if (i < n) y[i] = (adds ? y[i] : 0) + 3 * x[i] + salt;\n"
    "}\n";

static int plan_probes(struct rig *rig, penstock_pipeline_options plan, bool adds)
{
    penstock_slot slots[] = {
        {"x", PENSTOCK_SLOT_INPUT},     {"y", adds ? PENSTOCK_SLOT_INOUT : PENSTOCK_SLOT_OUTPUT},
        {"n", PENSTOCK_SLOT_COUNT},     {"salt", PENSTOCK_SLOT_SCALAR},
        {"deed", PENSTOCK_SLOT_SCALAR}, {"adds", PENSTOCK_SLOT_SCALAR}};
    plan.slots = slots;
    plan.slot_count = LENGTH(slots);
    rig->adds = adds;
    return rig_plan(rig, plan);
}

int rig_plan_probes(struct rig *rig, penstock_pipeline_options plan)
{
    return plan_probes(rig, plan, false);
}

int rig_plan_in_out_probes(struct rig *rig, penstock_pipeline_options plan)
{
    return plan_probes(rig, plan, true);
}

void rig_open_for_probes(struct rig *rig, penstock_options options)
{
    rig_open(rig, options, probe_source);
    assert_ok(rig_plan_probes(rig, (penstock_pipeline_options){0}));
}

void rig_guard_probes(struct rig *rig)
{
    rig->compile_flags = 0;
    rig_compile(rig, probe_source);
}

/* The cpu device would not guard a kernel that can exit, so only this one has that deed. */
static void compile_unguarded(struct rig *rig, uint64_t flags)
{
    char source[sizeof probe_source + 32];
    (void)snprintf(source, sizeof source, "#define MAY_EXIT\n%s", probe_source);
    rig->compile_flags = flags | PENSTOCK_COMPILE_UNGUARDED;
    rig_compile(rig, source);
}

void rig_open_for_faults(struct rig *rig, penstock_options options)
{
    rig_open(rig, options, NULL);
    compile_unguarded(rig, 0);
    assert_ok(rig_plan_probes(rig, (penstock_pipeline_options){0}));
}

void rig_open_for_groups(struct rig *rig, penstock_options options)
{
    rig_open(rig, options, NULL);
    rig->compile_flags = PENSTOCK_COMPILE_COALESCE;
    rig_compile(rig, probe_source);
}

void rig_open_for_group_faults(struct rig *rig, penstock_options options)
{
    rig_open(rig, options, NULL);
    compile_unguarded(rig, PENSTOCK_COMPILE_COALESCE);
}

static unsigned input_at(const struct probe *probe, unsigned index)
{
    return (index + probe->salt) * 2654435761U;
}

static void fill(const struct probe *probe, unsigned *x, unsigned *y)
{
    for (unsigned i = 0; i < probe->items; i++)
        x[i] = input_at(probe, i);
    memset(y, POISON, probe->items * sizeof *y);
}

int probe_prepare(struct probe *probe, struct rig *rig, unsigned items, enum deed deed)
{
    static atomic_uint last_salt;
    *probe = (struct probe){.rig = rig,
                            .pipeline = rig->pipeline,
                            .queue = rig->queue,
                            .adds = rig->adds,
                            .items = items,
                            .salt = atomic_fetch_add(&last_salt, 7919),
                            .deed = deed};
    if (probe->queue)
        return 0;
    uint64_t size = items * sizeof(unsigned);
    penstock_buffer *pair[2];
    int status = penstock_buffer_acquire_all(rig->runtime, (uint64_t[]){size, size}, 2, pair);
    if (status != 0)
        return status;
    probe->in = pair[0];
    probe->out = pair[1];
    fill(probe, penstock_buffer_data(probe->in), penstock_buffer_data(probe->out));
    return 0;
}

static void take_result(struct probe *probe, const penstock_result *result, const unsigned *y)
{
    probe->calls++;
    probe->place = probe->rig->ended++;
    probe->thread = pthread_self();
    probe->result_id = result->id;
    probe->status = result->status;
    probe->attempts = result->attempts;
    probe->group_size = result->group_size;
    probe->device = result->device;
    probe->driver_error = result->driver_error;
    (void)snprintf(probe->kernel, sizeof probe->kernel, "%s", result->kernel);
    (void)snprintf(probe->message, sizeof probe->message, "%s", result->message);

    probe->right = result->status == 0 && result->message[0] == '\0' &&
                   (result->attempts == 1 || (probe->rig->may_replay && result->attempts > 1)) &&
                   (probe->id == 0 || result->id == probe->id) && result->slot_count == 6 &&
                   result->used[0] == 0 && result->used[1] == probe->items * sizeof *y;
    unsigned start = probe->adds ? POISON * 0x01010101U : 0;
    for (unsigned i = 0; y && probe->right && i < probe->items; i++)
        probe->right = y[i] == start + 3 * input_at(probe, i) + probe->salt;
    if (probe->then)
        probe->then(probe);
}

static void on_probe_done(const penstock_result *result, void *user)
{
    struct probe *probe = user;
    take_result(probe, result, penstock_buffer_data(probe->out));
}

/* The result describes only the first entry, so each of the others gets a copy with its own id and
 * sizes. */
static void on_entries_done(const penstock_result *result, const penstock_entry *const *entries,
                            size_t count, void *user)
{
    (void)user;
    for (size_t i = 0; i < count; i++) {
        const penstock_entry *entry = entries[i];
        struct probe *probe = entry->user;
        uint64_t used[6] = {0, entry->sizes[1]};
        penstock_result own = *result;
        own.id = i > 0 ? entry->id : result->id;
        own.used = i > 0 ? used : result->used;
        probe->called_with = count;
        probe->was_untouched = is_filled(entry->data[1], probe->items * sizeof(unsigned), POISON);
        take_result(probe, &own, entry->data[1]);
    }
}

int rig_queue_probes(struct rig *rig, penstock_queue_options options)
{
    options.size = sizeof options;
    options.on_done = on_entries_done;
    options.loop = rig->loop;
    return penstock_queue_create(rig->pipeline, &options, &rig->queue);
}

static int submit_to_queue(struct probe *probe)
{
    penstock_entry *entry;
    int status = penstock_queue_reserve(probe->queue, probe->items, NULL, &entry);
    if (status != 0)
        return status;
    fill(probe, entry->data[0], entry->data[1]);
    status = penstock_queue_submit(
        probe->queue,
        &(penstock_batch){PENSTOCK_BATCH_INIT, .items = probe->items,
                          BINDINGS(penstock_bind_nothing(), penstock_bind_nothing(),
                                   penstock_bind_nothing(), penstock_bind_uint(probe->salt),
                                   penstock_bind_int(probe->deed), penstock_bind_int(probe->adds)),
                          .deadline_ms = probe->deadline_ms, .user = probe});
    probe->id = status == 0 ? entry->id : 0;
    return status;
}

static int submit(struct probe *probe, bool waits)
{
    penstock_batch batch = {
        PENSTOCK_BATCH_INIT,
        .items = probe->items,
        BINDINGS(penstock_bind_buffer(probe->in), penstock_bind_buffer(probe->out),
                 penstock_bind_nothing(), penstock_bind_uint(probe->salt),
                 penstock_bind_int(probe->deed), penstock_bind_int(probe->adds)),
        .deadline_ms = probe->deadline_ms,
        .on_done = on_probe_done,
        .user = probe};
    return waits ? penstock_submit_wait(probe->pipeline, &batch)
                 : penstock_submit(probe->pipeline, &batch, &probe->id);
}

int probe_submit(struct probe *probe)
{
    return probe->queue ? submit_to_queue(probe) : submit(probe, false);
}

int probe_submit_wait(struct probe *probe)
{
    return submit(probe, true);
}

void probe_release(struct probe *probe)
{
    penstock_buffer_release(probe->in);
    penstock_buffer_release(probe->out);
    probe->in = probe->out = NULL;
}

void probe_start(struct probe *probe, struct rig *rig, unsigned items, enum deed deed)
{
    assert_ok(probe_prepare(probe, rig, items, deed));
    assert_ok(probe_submit(probe));
}

void assert_probe_works(struct rig *rig, unsigned items)
{
    struct probe probe;
    probe_start(&probe, rig, items, COMPUTE);
    RUN_UNTIL(rig, probe.calls > 0);
    assert_right_and_in_order(&probe, 1);
    probe_release(&probe);
}

bool probe_is_untouched(const struct probe *probe)
{
    return probe->queue ? probe->was_untouched
                        : is_filled(penstock_buffer_data(probe->out),
                                    probe->items * sizeof(unsigned), POISON);
}

void assert_failed(const struct probe *probe, int status, const char *words)
{
    assert_int_equal(probe->calls, 1);
    assert_contains(probe->message, words);
    assert_string_equal(penstock_status_name(probe->status), penstock_status_name(status));
}

void rig_start_together(struct rig *rig, struct probe *probes, size_t count)
{
    pid_t worker = rig_hold_worker(rig);
    for (size_t i = 0; i < count; i++)
        assert_ok(probe_submit(&probes[i]));
    release_worker(worker);
}

void rig_await_running(struct rig *rig, struct probe *probe)
{
    char line[32] = " hangs";
    if (probe)
        (void)snprintf(line, sizeof line, "%u hangs", probe->salt);
    if (device_is("cpu"))
        RUN_UNTIL(rig, strstr(rig->log, line));
    else
        sleep_milliseconds(300);
}

void assert_right_and_in_order(const struct probe *probes, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        assert_int_equal(probes[i].calls, 1);
        assert_string_equal(probes[i].message, "");
        assert_true(probes[i].right);
        assert_true(i == 0 || probes[i].place > probes[i - 1].place);
    }
}
