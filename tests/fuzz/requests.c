/* Fuzzes a worker's registry, jobs and layouts, on a mock device that only counts its resources. An
 * input is the entries of a run, and then a sequence of requests. */
#include "fuzz.h"

#include "base/io.h"
#include "worker/engine/arguments.h"
#include "worker/engine/group.h"
#include "worker/engine/layout.h"
#include "worker/engine/runs.h"
#include "worker/registry.h"

#include <sys/mman.h>
#include <unistd.h>

enum { POOL_BYTES = 1 << 20, SHADOW_BYTES = 1 << 16, DEVICE_BYTES = 8 << 20, MAX_THREADS = 512 };

/* A table takes memory in proportion to its highest id. */
enum { ID_COUNT = 4 };

static const uint64_t arena_address = 1ULL << 40;
static const uint64_t pool_address = 1ULL << 30;
static const struct ps_launch_limits limits = {.grid = {65535, 65535, 65535}};

enum { GRANULE_BYTES = 4096, VARIABLE_BYTES = 100 };

static struct {
    uint64_t allocated;
    int modules;
    bool can_pin;
    uint32_t run_length; /* what the worker finds when it seals a run */
} mock;

/* Replaces the mapping of the descriptor that a real worker starts with. */
int ps_map_whole(int fd, void **memory, uint64_t *size)
{
    CHECK(fd == PS_FD_SHADOWS);
    *size = SHADOW_BYTES;
    *memory = mmap(NULL, *size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return *memory == MAP_FAILED ? -errno : 0;
}

static int pin(struct ps_device *device, void *host, uint64_t size, uint64_t *address)
{
    (void)size;
    *address = (uintptr_t)host;
    return mock.can_pin ? 0 : ps_fail_no_memory(&device->error);
}

static int allocate(struct ps_device *device, uint64_t size, uint64_t *address)
{
    if (size > DEVICE_BYTES - mock.allocated)
        return ps_fail_no_memory(&device->error);
    mock.allocated += size;
    *address = size;
    return 0;
}

static void release(struct ps_device *device, uint64_t address, uint64_t size)
{
    (void)device;
    CHECK(address == size && size <= mock.allocated);
    mock.allocated -= size;
}

/* The mock checks uploads by address. A constant's address starts here, and any other allocation's
 * address equals its size. */
#define UPLOAD_ADDRESS (UINT64_C(1) << 62)

static int allocate_read_only(struct ps_device *device, uint64_t size, struct ps_read_only *memory)
{
    CHECK(size % device->facts.granule_bytes == 0);
    memory->for_uploads = UPLOAD_ADDRESS;
    return allocate(device, size, &memory->for_kernels);
}

static void release_read_only(struct ps_device *device, struct ps_read_only memory, uint64_t size)
{
    release(device, memory.for_kernels, size);
}

static int load(struct ps_device *device, const void *image, size_t size, struct ps_module **module)
{
    (void)image;
    if (size % 2 != 0)
        return PS_FAIL(&device->error, PENSTOCK_ELAUNCH, "the image is odd");
    *module = (struct ps_module *)&mock;
    mock.modules++;
    return 0;
}

static void unload(struct ps_device *device, struct ps_module *module)
{
    (void)device;
    mock.modules -= module != NULL;
}

static int find(struct ps_device *device, struct ps_module *module, const char *symbol,
                struct ps_function *function)
{
    CHECK(module);
    if (symbol[0] != 'k' && strcmp(symbol, PS_GATHER_SCATTER_SYMBOL) != 0)
        return PS_FAIL(&device->error, PENSTOCK_ELAUNCH, "there is no %s", symbol);
    *function = (struct ps_function){module, PS_DEFAULT_BLOCK_THREADS, MAX_THREADS, 48 << 10};
    return 0;
}

static int find_variable(struct ps_device *device, struct ps_module *module, const char *symbol,
                         uint64_t *address, uint64_t *size)
{
    CHECK(module);
    *address = (unsigned char)symbol[0];
    *size = VARIABLE_BYTES;
    return symbol[0] ? 0 : PS_FAIL(&device->error, PENSTOCK_ELAUNCH, "there is no such variable");
}

static int synchronize(struct ps_device *device, struct ps_stream *stream)
{
    (void)device;
    (void)stream;
    return 0;
}

static int upload(struct ps_device *device, struct ps_stream *stream, uint64_t to, const void *from,
                  uint64_t size)
{
    uint64_t offset = to - UPLOAD_ADDRESS;
    CHECK(from && (to == size || offset == 0 || ps_range_fits(offset, size, GRANULE_BYTES)));
    return synchronize(device, stream);
}

static int zero(struct ps_device *device, struct ps_stream *stream, uint64_t to, uint64_t size)
{
    bool ends_an_allocation =
        size <= PS_ALLOCATION_ALIGNMENT && (to + size) % PS_ALLOCATION_ALIGNMENT == 0;
    return to >= UPLOAD_ADDRESS && ends_an_allocation ? 0 : upload(device, stream, to, "", size);
}

static const struct ps_device_ops ops = {.pin = pin,
                                         .allocate = allocate,
                                         .release = release,
                                         .allocate_read_only = allocate_read_only,
                                         .release_read_only = release_read_only,
                                         .load = load,
                                         .unload = unload,
                                         .find = find,
                                         .find_variable = find_variable,
                                         .synchronize = synchronize,
                                         .upload = upload,
                                         .zero = zero};

static bool may_share_memory(const struct ps_job *job, uint32_t a, uint32_t b)
{
    const struct ps_live_range *live_ranges = job->version->live_ranges;
    return job->pipeline->slots[a].kind == PENSTOCK_SLOT_SCRATCH &&
           job->pipeline->slots[b].kind == PENSTOCK_SLOT_SCRATCH && !job->pipeline->checked &&
           (live_ranges[a].end <= live_ranges[b].first ||
            live_ranges[b].end <= live_ranges[a].first);
}

static struct ps_view with_redzones(const struct ps_job *job, uint32_t slot)
{
    uint64_t redzone = ps_layout_has_redzones(job, slot) ? PS_REDZONE_BYTES : 0;
    uint64_t size = job->bindings[slot].view.size;
    return (struct ps_view){job->layout.slots[slot].range - redzone,
                            size > 0 ? size + 2 * redzone : 0};
}

static void check_slots(const struct ps_job *job, uint64_t arena_bytes)
{
    uint64_t shadowed = 0;
    for (uint32_t i = 0; i < job->pipeline->slot_count; i++) {
        const struct ps_wire_binding *binding = &job->bindings[i];
        CHECK(!ps_job_moves(job, i, PS_H2D | PS_D2H) || ps_view_fits(&binding->view, POOL_BYTES));
        shadowed += ps_shadow_size(ps_shadowed_bytes(&job->pipeline->slots[i], binding));
        struct ps_view span = with_redzones(job, i);
        CHECK(job->layout.slots[i].range % 256 == 0);
        CHECK(ps_range_fits(span.offset - arena_address, span.size, arena_bytes));
        struct ps_device_span zeroed = ps_layout_zeroed(job, i);
        CHECK(zeroed.size == 0 ||
              ps_range_fits(zeroed.address - arena_address, zeroed.size, arena_bytes));
        for (uint32_t earlier = 0; earlier < i; earlier++) {
            struct ps_view other = with_redzones(job, earlier);
            CHECK(may_share_memory(job, i, earlier) || !ps_views_overlap(&span, &other));
        }
    }
    CHECK(shadowed == 0 ||
          (job->memory->shadows && ps_range_fits(job->shadow, shadowed, SHADOW_BYTES)));
}

static void check_launch(const struct ps_job *job, const struct ps_launch *launch)
{
    const struct ps_wire_shape *shape = &launch->shape;
    bool runs = job->has_launches && shape->threads > 0;
    CHECK(!runs || (shape->grid[0] > 0 && shape->block[0] > 0));
    CHECK(!runs || shape->shared_bytes <= launch->function->max_shared_bytes);
    for (uint32_t i = 0; i < launch->layout->param_count; i++) {
        struct ps_wire_param param = launch->layout->params[i];
        CHECK(param.slot < job->pipeline->slot_count || param.slot >= PS_WORKSPACE);
        size_t size = ps_is_address(job->pipeline, param) ? 8 : 1;
        CHECK(param.offset + size <= launch->layout->argument_bytes);
    }
}

static bool is_in_arena(uint64_t address, uint64_t size)
{
    return ps_range_fits(address - arena_address, size, PS_GROUP_ARENA_BYTES);
}

static struct ps_group_load measure(struct ps_job *job, struct ps_transfer_rules rules)
{
    return ps_job_is_run(job) ? ps_run_measure(job, rules, POOL_BYTES)
                              : ps_group_measure(job, rules);
}

/* A run has no lengths, so all that it transfers lies in the pool or in the shadows. */
static void check_run_transfers(const struct ps_group *group, const struct ps_device_memory *memory)
{
    const struct ps_group_tables *tables = group->memory.tables;
    for (uint32_t i = 0; i < group->gathered; i++) {
        const struct penstock_copy_descriptor *part = &tables->gathered[i];
        CHECK(part->from == 0 || ps_range_fits(part->from - pool_address, part->size, POOL_BYTES));
    }
    for (uint32_t i = 0; i < group->scattered; i++) {
        const struct penstock_copy_descriptor *part = &tables->scattered[i];
        CHECK(is_in_arena(part->from, part->size) &&
              (ps_range_fits(part->to - pool_address, part->size, POOL_BYTES) ||
               ps_range_fits(part->to - memory->shadow_address, part->size, memory->shadow_bytes)));
    }
    for (uint32_t i = 0; i < group->downloads.count; i++)
        CHECK(is_in_arena(group->downloads.addresses[i], group->downloads.sizes[i]) &&
              (lies_within(group->downloads.hosts[i], group->downloads.sizes[i], group->memory.pool,
                           POOL_BYTES) ||
               lies_within(group->downloads.hosts[i], group->downloads.sizes[i], memory->shadows,
                           memory->shadow_bytes)));
}

/* Adds the job to a group as many times as it fits. The tables lie between ASan's redzones. */
static void pack(struct ps_job *job)
{
    static struct ps_group_tables tables;
    static struct ps_group group;
    static char pool[POOL_BYTES];
    const struct ps_group_memory memory = {.pool = pool,
                                           .pool_address = pool_address,
                                           .tables = &tables,
                                           .tables_address = 1ULL << 32,
                                           .arena = {arena_address, PS_GROUP_ARENA_BYTES}};
    struct ps_transfer_rules rules = {2048, job->items % 2};
    uint64_t capacity = ps_min(job->batch_count * (1 + job->items % 64), PENSTOCK_MAX_GROUP_LIMIT);
    if (measure(job, rules).arena_bytes == 0)
        return;
    ps_group_open(&group, &memory, rules, job->version, (uint32_t)capacity);
    while (ps_group_admits(&group, job, measure(job, rules))) {
        if (ps_job_is_run(job))
            ps_run_add(&group, job, (struct penstock_guard){0});
        else
            ps_group_add(&group, job, &(struct penstock_guard){0});
    }
    if (ps_job_is_run(job))
        check_run_transfers(&group, job->memory);
    ps_group_close(&group);
    CHECK(group.count > 0 && group.count <= group.capacity && group.used <= PS_GROUP_ARENA_BYTES &&
          group.length_count <= PS_MAX_GROUP_LENGTHS);
    CHECK(group.gathered < PS_MAX_DESCRIPTORS && group.scattered < PS_MAX_DESCRIPTORS);
    for (uint32_t i = 0; i < group.gathered; i++)
        CHECK(is_in_arena(tables.gathered[i].to, tables.gathered[i].size));
    for (uint32_t i = 0; i < group.uploads.count; i++)
        CHECK(is_in_arena(group.uploads.addresses[i], group.uploads.sizes[i]) &&
              lies_within(group.uploads.hosts[i], group.uploads.sizes[i], pool, POOL_BYTES));
}

/* The steps of ps_engine_begin_single(). Returns false for a request that would end the worker. */
static bool begin_batch(const struct ps_registry *registry, char *request, size_t size)
{
    struct ps_job job;
    struct ps_error error;
    const struct ps_wire_batch *batch = (const void *)request;
    if (size >= sizeof *batch && batch->entry_offset < PS_ALL_ENTRY_BYTES)
        *ps_run_length(registry->memory.runs, batch->entry_offset) = mock.run_length;
    if (!ps_registry_decode(registry, &job, POOL_BYTES, request, size))
        return false;
    CHECK(job.batch_count - 1 < PENSTOCK_MAX_GROUP_LIMIT);
    CHECK(!job.entries ||
          lies_within(job.entries, (size_t)job.batch_count * job.version->runs.stride,
                      registry->memory.runs->entries, PS_ALL_ENTRY_BYTES));
    if (job.version->error.code != 0 || job.pipeline->error.code != 0 ||
        ps_job_resolve_shapes(&job, &limits, &error) != 0)
        return true;
    pack(&job);
    uint64_t arena_bytes = ps_layout_plan(&job, (struct ps_layout_options){.reuses_scratch = true});
    ps_layout_place(&job, arena_address);
    check_slots(&job, arena_bytes);
    for (uint32_t i = 0; i < job.version->launch_count; i++) {
        const struct ps_launch *launch = &job.launches[i];
        CHECK(lies_within(launch->arguments, launch->layout->argument_bytes, request, size));
        char *entry = malloc(job.version->launches[i].stride);
        ps_arguments_write(&job, i, &(struct penstock_guard){0}, entry);
        free(entry);
        check_launch(&job, launch);
    }
    return true;
}

static bool carry_out(struct ps_registry *registry, char *request, size_t size)
{
    struct ps_reader body = {.next = request, .left = size};
    struct ps_wire_header header;
    ps_read(&body, &header, sizeof header);
    header.object %= ID_COUNT;
    if (header.type == PS_REQUEST_BATCH)
        return begin_batch(registry, request, size);
    if (header.type == PS_REQUEST_RESERVE)
        return ps_arenas_reserve(registry->arenas, ps_read_u64(&body), DEVICE_BYTES) == 0;
    int outcome = 0;
    int status = ps_registry_apply(registry, &header, &body, &outcome);
    CHECK(outcome == 0 || outcome == PENSTOCK_ELAUNCH || outcome == PENSTOCK_ENOMEM);
    CHECK(status == 0 || status == registry->device->error.code);
    return status == 0;
}

static void drop_all(struct ps_registry *registry, struct ps_id_table *table, uint32_t type)
{
    for (uint32_t id = 0; id < ID_COUNT; id++)
        if (ps_id_table_get(table, id))
            CHECK(ps_registry_apply(registry, &(struct ps_wire_header){type, id}, NULL, NULL) == 0);
    ps_id_table_free(table);
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t capacity, unsigned seed)
{
    return nudge_or_mutate(data, size, capacity, seed);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    enum { STORE_BYTES = 1 << 20 };
    static int store_fd = -1;
    static struct ps_run_memory *runs;
    if (store_fd < 0) {
        runs = aligned_alloc(alignof(struct ps_run_memory), sizeof *runs);
        CHECK(runs);
        memset(runs, 0, sizeof *runs);
        store_fd = memfd_create("store", MFD_CLOEXEC);
        CHECK(store_fd >= 0 && ftruncate(store_fd, STORE_BYTES) == 0);
    }
    struct ps_reader input = reader_of_input(data, size);
    mock.can_pin = take_number(&input, 1) % 2 == 0;
    mock.run_length = (uint32_t)take_number(&input, sizeof mock.run_length);
    /* The entries end where the memory does, so that ASan sees a read past them. */
    struct ps_reader given = take_part(&input);
    char *entries = memcpy(runs->entries + PS_ALL_ENTRY_BYTES - given.left, given.next, given.left);
    struct ps_device device = {
        .ops = &ops, .facts = {.memory_bytes = DEVICE_BYTES, .granule_bytes = GRANULE_BYTES}};
    struct ps_arenas arenas = {.device = &device, .depth = 2};
    struct ps_backlog backlog = {0};
    struct ps_registry registry = {
        .device = &device,
        .backlog = &backlog,
        .arenas = &arenas,
        .memory = {.device = &device, .store_fd = store_fd, .runs = runs}};
    for (bool is_alive = true; is_alive && input.left > 0;) {
        struct ps_reader part = take_part(&input);
        char *request = copy_exactly(part);
        is_alive = carry_out(&registry, request, part.left);
        free(request);
    }
    drop_all(&registry, &registry.versions, PS_REQUEST_DROP_VERSION);
    drop_all(&registry, &registry.pipelines, PS_REQUEST_DROP_PIPELINE);
    drop_all(&registry, &registry.constants, PS_REQUEST_DROP_CONSTANT);
    drop_all(&registry, &registry.programs, PS_REQUEST_DROP_PROGRAM);
    (void)ps_arenas_reclaim(&arenas);
    ps_constant_memory_trim(&registry.constant_memory, &device);
    if (registry.memory.shadows)
        munmap(registry.memory.shadows, SHADOW_BYTES);
    memset(entries, 0, given.left);
    CHECK(mock.allocated == 0 && mock.modules == 0);
    return 0;
}

enum { SEED_SLOTS = 7 };

struct seed_pipeline {
    struct ps_wire_pipeline head;
    struct ps_wire_slot slots[SEED_SLOTS];
};

struct seed_batch {
    struct ps_wire_batch head;
    struct ps_wire_binding bindings[SEED_SLOTS];
    struct ps_wire_shape shape;
    char arguments[24];
};

static void put_start(struct ps_bytes *seed, uint32_t run_length, const void *entries, size_t size)
{
    struct ps_wire_program program = {{PS_REQUEST_LOAD_PROGRAM}, {0, 64}};
    struct ps_wire_constant constant = {{PS_REQUEST_LOAD_CONSTANT}, {0, 100}};
    put_number(seed, 0, 1);
    put_number(seed, run_length, sizeof run_length);
    put_part(seed, entries, size);
    put_part(seed, &program, sizeof program);
    put_part(seed, &constant, sizeof constant);
}

static void put_with_names(struct ps_bytes *seed, const struct seed_pipeline *pipeline)
{
    struct ps_bytes record = {0};
    ps_bytes_put(&record, pipeline, sizeof *pipeline);
    for (int i = 0; i < SEED_SLOTS; i++)
        ps_bytes_put_string(&record, "slot");
    put_part(seed, record.data, record.size);
    ps_bytes_free(&record);
}

static void put_pipeline(struct ps_bytes *seed, uint32_t last_kind, uint64_t state_bytes)
{
    struct seed_pipeline pipeline = {
        {{PS_REQUEST_LOAD_PIPELINE},
         SEED_SLOTS,
         last_kind == PENSTOCK_SLOT_COUNT,
         .group_limit = 8},
        {{PENSTOCK_SLOT_INOUT, 0, 4},
         {PENSTOCK_SLOT_CONSTANT},
         {last_kind},
         {state_bytes > 0 ? PENSTOCK_SLOT_STATE : PENSTOCK_SLOT_OUTPUT, .state = {0, state_bytes}},
         {PENSTOCK_SLOT_SCRATCH, 0, 4, 4, 7},
         {PENSTOCK_SLOT_SCRATCH},
         {PENSTOCK_SLOT_LENGTH}}};
    put_with_names(seed, &pipeline);
}

static void put_version(struct ps_bytes *seed)
{
    struct ps_wire_version head = {
        {PS_REQUEST_LOAD_VERSION}, .launch_count = 1, .variable_count = 1};
    /* Pointers at the very end, and a scalar where none would fit, are one step from overflow. */
    struct ps_wire_launch launch = {
        0, 24, 8, {{0, 0}, {0, 16}, {1, 16}, {2, 20}, {2, 17}, {4, 8}, {5, 8}, {PS_WORKSPACE, 16}}};
    launch.flags = PENSTOCK_KERNEL_GUARDED | PENSTOCK_KERNEL_COALESCES;
    launch.features = PS_HAS_CHECKS | PS_NEEDS_RANGES;
    struct ps_bytes version = {0};
    ps_bytes_put(&version, &head, sizeof head);
    ps_bytes_put(&version, &launch, sizeof launch);
    ps_bytes_put_string(&version, "name");
    ps_bytes_put_string(&version, "k");
    struct ps_wire_variable variable = {.slot = 1, .size = VARIABLE_BYTES};
    ps_bytes_put(&version, &variable, sizeof variable);
    ps_bytes_put_string(&version, "v");
    put_part(seed, version.data, version.size);
    ps_bytes_free(&version);
}

/* The inputs lie as in a queue's slab, and the last output ends where the pool does. If the
 * inputs are in-outs, the last shadow ends where the shadows do. */
static void save_run_seed(uint32_t count, uint32_t bytes, enum ps_listener listener, uint32_t kind)
{
    struct {
        uint64_t deadline;
        uint64_t items;
        struct ps_entry_range ranges[4];
        struct ps_entry_launch launch;
        char arguments[24];
    } entries[4] = {0};
    uint64_t stride = ps_range_stride(bytes, PS_GAP_BYTES);
    for (uint32_t i = 0; i < count; i++) {
        entries[i].items = entries[i].launch.threads = 200 + 100 * i;
        entries[i].ranges[0] = ps_entry_range_of(i * stride, bytes);
        entries[i].ranges[1] =
            ps_entry_range_of(POOL_BYTES - bytes - (count - 1 - i) * stride, bytes);
        entries[i].ranges[2] = entries[i].ranges[3] = ps_entry_range_of(0, 300);
    }
    struct seed_pipeline pipeline = {
        {{PS_REQUEST_LOAD_PIPELINE}, SEED_SLOTS, .replays = 1, .group_limit = 8},
        {{kind},
         {PENSTOCK_SLOT_CONSTANT},
         {PENSTOCK_SLOT_SCALAR},
         {PENSTOCK_SLOT_OUTPUT},
         {PENSTOCK_SLOT_SCRATCH},
         {PENSTOCK_SLOT_SCRATCH},
         {PENSTOCK_SLOT_COUNT}}};
    struct seed_batch batch = {
        {{PS_REQUEST_BATCH},
         .items = 200,
         .shadow = SHADOW_BYTES - count * ps_shadow_size(bytes),
         .listener = (uint8_t)listener,
         .followers = listener == PS_QUEUE_THREADS ? PS_STILL_OPEN : count - 1,
         .entry_offset = (uint32_t)(PS_ALL_ENTRY_BYTES - count * sizeof *entries)},
        {{{0, bytes}, 0, PS_H2D}, [3] = {{0, bytes}, 0, PS_D2H, PS_ZERO_ALL}},
        {.threads = 200}};
    struct ps_bytes seed = {0};
    put_start(&seed, count, entries, count * sizeof *entries);
    put_with_names(&seed, &pipeline);
    put_version(&seed);
    put_part(&seed, &batch, sizeof batch);
    save_seed(&seed);
}

void make_seeds(void)
{
    save_run_seed(2, 100, PS_CALLBACK_THREAD, PENSTOCK_SLOT_INPUT);
    save_run_seed(3, 100, PS_QUEUE_THREADS, PENSTOCK_SLOT_INOUT);
    save_run_seed(4, 5000, PS_QUEUE_THREADS, PENSTOCK_SLOT_INOUT);
    struct ps_wire_reserve reserve = {{PS_REQUEST_RESERVE}, DEVICE_BYTES};
    struct ps_wire_header drop = {PS_REQUEST_DROP_PIPELINE};
    struct seed_batch batch = {{{PS_REQUEST_BATCH}, .items = 1000},
                               {{{256, 4000, 4, 12}, 0, PS_H2D | PS_D2H, PS_ZERO_PADDING},
                                {{0, 50}, 50, PS_D2H},
                                {{PS_UNBOUND}},
                                {{PS_UNBOUND}},
                                {{0, 4000}, .zeroing = PS_ZERO_ALL},
                                {{0, 300}},
                                {{PS_UNBOUND}}},
                               {.threads = 1000, .workspace_bytes = 8}};
    for (int is_long = 0; is_long <= 1; is_long++) {
        struct ps_bytes seed = {0};
        put_start(&seed, 0, "", 0);
        if (is_long)
            put_part(&seed, &reserve, sizeof reserve);
        put_pipeline(&seed, PENSTOCK_SLOT_SCALAR, 100);
        put_version(&seed);
        put_part(&seed, &batch, sizeof batch);
        if (is_long) {
            put_part(&seed, &drop, sizeof drop);
            put_pipeline(&seed, PENSTOCK_SLOT_COUNT, 0);
            put_part(&seed, &batch, sizeof batch);
        }
        save_seed(&seed);
    }
    /* With no state, no view and no download from a constant, the batch can be grouped. */
    struct ps_bytes seed = {0};
    batch.bindings[0].view.width = batch.bindings[0].view.pitch = 0;
    batch.bindings[1] = batch.bindings[2];
    put_start(&seed, 0, "", 0);
    put_pipeline(&seed, PENSTOCK_SLOT_SCALAR, 0);
    put_version(&seed);
    put_part(&seed, &batch, sizeof batch);
    save_seed(&seed);
}
