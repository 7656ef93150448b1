/* Shims: Penstock's own versions of the standard headers that NVRTC lacks, and of the toolkit's
 * headers for the cpu device. */
#ifndef PS_JIT_HEADERS_HEADER_SHIMS_H
#define PS_JIT_HEADERS_HEADER_SHIMS_H

#include <stdbool.h>
#include <stddef.h>

struct ps_header_shim {
    const char *name;
    const char *text;
};

/* Returns a GPU's shim of that name, or NULL. The cpu device has each of these headers too, as a
 * shim or from the host. */
const struct ps_header_shim *ps_find_header_shim(const char *name);

/* Whether the cpu device has the header, as a shim or in place of a GPU's shim. */
bool ps_cpu_has_header(const char *name);

/* Returns the shim that source gets in place of a header of the toolkit, or else `name`. The
 * toolkit's own headers still get the original. `nvrtc_version` is 0 for the cpu device. */
const char *ps_substitute_header(const char *name, unsigned nvrtc_version);

/* Writes a device's shims into `dir`. The shims must be files: headers in memory would take
 * priority over those of the same names that CUDA 12's libcu++ includes from its own directory.
 * Returns 0 or a negative errno. */
int ps_write_header_shims(const char *dir, bool for_cpu);

#endif
