/*
 * Decides which accesses a guarded kernel may make, and reports its violations as kernels/guard.h
 * describes. All of this acts on the calling system thread. A `site` is the return address of the
 * hook that the kernel called.
 */
#ifndef PS_DEVICE_CPU_CHECKS_H
#define PS_DEVICE_CPU_CHECKS_H

#include "device/cpu/grid.h"
#include "device/cpu/window.h"

/* Outside these calls every access is allowed, and a failure raises the signal that it would with
 * no hooks. That is for a program's unguarded kernels, and for the constructors of its variables.
 * `dynamic_shared` may be NULL. */
void ps_checks_begin(const struct ps_grid *grid, const unsigned char *dynamic_shared);
void ps_checks_end(void);

/* Zeroes the calling thread's shared memory, if it is running a guarded kernel. */
void ps_checks_begin_block(void);

/* A cache of the window that each site used last, for reads and for writes. Sites can share an
 * entry, since any window that it holds is allowed to all of them. */
enum { PS_RECENT_WINDOWS = 256 };
extern PS_THREAD_LOCAL struct ps_window ps_recent_windows[2][PS_RECENT_WINDOWS];

PS_UNSANITIZED static inline struct ps_window *ps_recent_window(uintptr_t site,
                                                                enum penstock_site_kind kind)
{
    return &ps_recent_windows[kind != PENSTOCK_SITE_READ][site / 4 % PS_RECENT_WINDOWS];
}

/* Returns whether the access is allowed, and reports it if not. */
bool ps_check_access(uintptr_t site, enum penstock_site_kind kind, uintptr_t address,
                     uint64_t size);

/* Each of these reports a violation, after which the thread has to leave its kernel. `kind` is 0 if
 * it is not known. */
void ps_report_access(uintptr_t site, enum penstock_site_kind kind, uintptr_t address,
                      uint64_t size);
void ps_report_trap(uintptr_t site);
void ps_report_assertion(uintptr_t site, const char *text, const char *file, unsigned line,
                         const char *function);

/* Call it after a write to read-only memory has raised a signal at `instruction`. Returns whether
 * it has reported that write. */
bool ps_report_protected_write(uintptr_t address, uintptr_t instruction);

#endif
