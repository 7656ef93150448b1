#include "device/cpu/checks.h"

#include "device/cpu/block.h"
#include "device/cpu/faults.h"
#include "device/cpu/heap.h"
#include "device/cpu/memory.h"
#include "device/cpu/module.h"
#include "device/cpu/stopping.h"

#include <signal.h>
#include <stdatomic.h>

/* No site has this key, so the message has no line. */
#define UNKNOWN_KEY UINT32_MAX

struct access {
    uintptr_t site;
    uintptr_t address;
    uint64_t size;
    bool writes;
};

static PS_THREAD_LOCAL struct {
    const struct ps_grid *grid; /* NULL outside a guarded kernel */
    const struct ps_image *image;
    uintptr_t dynamic_shared;
    struct access constant_read; /* the latest that missed the cache */
} own;

PS_THREAD_LOCAL struct ps_window ps_recent_windows[2][PS_RECENT_WINDOWS];

void ps_checks_begin(const struct ps_grid *grid, const unsigned char *dynamic_shared)
{
    own.grid = grid;
    own.image = ps_image_of(grid->kernel);
    own.dynamic_shared = (uintptr_t)dynamic_shared;
    own.constant_read = (struct access){0};
    memset(ps_recent_windows, 0, sizeof ps_recent_windows);
    ps_stopping_watch(grid->guard, own.image->code);
}

void ps_checks_begin_block(void)
{
    if (own.grid)
        ps_image_zero_shared(own.image,
                             (struct ps_window){own.dynamic_shared, own.grid->shape.shared_bytes});
}

void ps_checks_end(void)
{
    ps_stopping_unwatch();
    own.grid = NULL;
}

/* Caches the window if it holds the access. */
static bool try_window(const struct access *access, struct ps_window window)
{
    if (!ps_window_holds(window, access->address, access->size))
        return false;
    *ps_recent_window(access->site, access->writes ? PENSTOCK_SITE_WRITE : PENSTOCK_SITE_READ) =
        window;
    return true;
}

static bool try_ranges(const struct access *access)
{
    const struct penstock_guard *guard = own.grid->guard;
    const struct penstock_range *ranges = ps_guard_ranges(guard, own.grid->param_count);
    for (unsigned i = 0; i < guard->range_count; i++) {
        bool is_read_only = ranges[i].size & PENSTOCK_READ_ONLY;
        struct ps_window window = {ranges[i].start, ranges[i].size & ~PENSTOCK_READ_ONLY};
        if ((is_read_only && access->writes) || !try_window(access, window))
            continue;
        if (is_read_only)
            own.constant_read = *access;
        return true;
    }
    return false;
}

/* The entry point is checked like the kernel, which is inlined into it. It reads the parameters,
 * which end before the hidden one. */
static bool try_parameters(const struct access *access)
{
    const struct ps_grid *grid = own.grid;
    if (access->writes || grid->param_count == 0)
        return false;
    uintptr_t first = (uintptr_t)grid->params[0];
    return try_window(access, (struct ps_window){(uintptr_t)grid->params,
                                                 grid->param_count * sizeof *grid->params}) ||
           try_window(access, (struct ps_window){first, (uintptr_t)grid->guard - first});
}

static bool find_variable(uintptr_t address, struct ps_image_variable *variable)
{
    if (!ps_image_find_variable(own.image, address, variable))
        return false;
    if (variable->window.start == own.dynamic_shared) {
        variable->window.size = own.grid->shape.shared_bytes;
        variable->symbol = "extern __shared__";
    }
    return true;
}

static bool try_image(const struct access *access)
{
    struct ps_image_variable variable;
    if (find_variable(access->address, &variable))
        return !(variable.is_read_only && access->writes) && try_window(access, variable.window);
    /* These windows are not cached, because they include the gaps between variables. */
    const struct ps_window *literals = own.image->literals;
    return !access->writes && (ps_window_holds(literals[0], access->address, access->size) ||
                               ps_window_holds(literals[1], access->address, access->size));
}

/* The heap is not cached either, because another thread can free it. */
bool ps_check_access(uintptr_t site, enum penstock_site_kind kind, uintptr_t address, uint64_t size)
{
    struct access access = {site, address, size, kind != PENSTOCK_SITE_READ};
    if (!own.grid || size == 0 || try_window(&access, ps_block_stack()) || try_ranges(&access) ||
        try_window(&access, ps_block_find_built_in(address, access.writes)) ||
        try_parameters(&access) || try_image(&access) || ps_heap_holds(address, size))
        return true;
    ps_report_access(site, kind, address, size);
    return false;
}

/* `fault` is for the case that the worker has to be replaced. */
static void publish(uintptr_t site, struct penstock_report report, const char *fault)
{
    if (!ps_stopping_set_flag())
        return;
    const struct penstock_guard *guard = own.grid->guard;
    struct penstock_report *shown = ps_cpu_at(guard->report);
    report.launch = guard->launch;
    size_t skipped = offsetof(struct penstock_report, launch);
    memcpy((char *)shown + skipped, (char *)&report + skipped, sizeof report - skipped);
    bool is_in_image = ps_window_holds(own.image->code, site - 1, 1);
    atomic_store((_Atomic unsigned *)&shown->key,
                 is_in_image ? (unsigned)(site - own.image->base) : UNKNOWN_KEY);
    if (guard->traps)
        ps_faults_raise("%s", fault);
}

static void set_text(struct penstock_report *report, const char *text)
{
    memcpy(report->text, text, strnlen(text, sizeof report->text));
}

void ps_report_access(uintptr_t site, enum penstock_site_kind kind, uintptr_t address,
                      uint64_t size)
{
    if (!own.grid)
        __builtin_trap();
    struct penstock_report report = {
        .kind = (unsigned short)kind, .address = address, .size = size};
    struct ps_image_variable variable;
    if (find_variable(address, &variable) &&
        !(variable.is_read_only && kind != PENSTOCK_SITE_READ)) {
        report.address -= variable.window.start;
        report.line = (unsigned)ps_min(variable.window.size, UINT32_MAX);
        set_text(&report, variable.symbol);
    }
    publish(site, report, "an illegal memory access");
}

void ps_report_trap(uintptr_t site)
{
    if (!own.grid)
        (void)raise(PENSTOCK_CPU_TRAP_SIGNAL);
    publish(site, (struct penstock_report){.kind = PENSTOCK_SITE_TRAP}, "a trap");
}

/* <assert.h> does not declare this under NDEBUG. */
void ps_libc_assert_fail(const char *text, const char *file, unsigned line,
                         const char *function) __asm__("__assert_fail");

void ps_report_assertion(uintptr_t site, const char *text, const char *file, unsigned line,
                         const char *function)
{
    if (!own.grid)
        ps_libc_assert_fail(text, file, line, function);
    struct penstock_report report = {.kind = PENSTOCK_SITE_ASSERTION, .line = line};
    set_text(&report, text);
    publish(site, report, "a failed assertion");
}

/* g++ leaves out the check of a write that follows a read of the same address, as in `c[i] += 1`.
 * That read has the write's size, and usually its line. */
bool ps_report_protected_write(uintptr_t address, uintptr_t instruction)
{
    const struct access *read = &own.constant_read;
    if (!own.grid || read->size == 0 || !ps_window_holds(own.image->code, instruction, 1))
        return false;
    ps_report_access(read->address == address ? read->site : 0, PENSTOCK_SITE_WRITE, address,
                     read->size);
    return true;
}
