#include "jit/nvrtc_library.h"

#include "base/failure.h"
#include "base/numbers.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdlib.h>

enum { OLDEST_MAJOR = 12 };

static void *open_in(const char *root, const char *folder, int major)
{
    char path[PATH_MAX];
    if (!root)
        return NULL;
    ps_format(path, sizeof path, "%s%slibnvrtc.so.%d", root, folder, major);
    return dlopen(path, RTLD_NOW | RTLD_LOCAL);
}

/* Only names with a version are tried: the one without is often missing, or a stub. */
static void *open_major(int major)
{
    char versioned_root[32];
    ps_format(versioned_root, sizeof versioned_root, "/usr/local/cuda-%d", major);
    const char *roots[] = {getenv("CUDA_HOME"), getenv("CUDA_PATH"), PS_CUDA_ROOT, versioned_root,
                           "/usr/local/cuda"};
    void *library = open_in("", "", major);
    for (size_t i = 0; !library && i < PS_LENGTH(roots); i++) {
        library = open_in(roots[i], "/lib64/", major);
        if (!library)
            library = open_in(roots[i], "/lib/", major);
    }
    return library;
}

/* NVRTC opens this by its bare name, which fails unless its folder is on the library path or it is
 * loaded already. If it is nowhere, the compile says so. */
static void preload_builtins(const struct ps_nvrtc *nvrtc, void *library)
{
    struct link_map *loaded = NULL;
    const char *slash =
        dlinfo(library, RTLD_DI_LINKMAP, &loaded) == 0 ? strrchr(loaded->l_name, '/') : NULL;
    if (!slash)
        return;
    char path[PATH_MAX];
    ps_format(path, sizeof path, "%.*s/libnvrtc-builtins.so.%d.%d", (int)(slash - loaded->l_name),
              loaded->l_name, nvrtc->major, nvrtc->minor);
    dlopen(path, RTLD_NOW | RTLD_LOCAL);
}

static int resolve_all(struct ps_nvrtc *nvrtc, void *library, struct ps_error *error)
{
#define ENTRY(name) {"nvrtc" #name, (void **)&nvrtc->name},
    const struct {
        const char *name;
        void **address;
    } entries[] = {PS_NVRTC_CALLS(ENTRY)};
#undef ENTRY
    for (size_t i = 0; i < PS_LENGTH(entries); i++)
        if (!(*entries[i].address = dlsym(library, entries[i].name)))
            return PS_FAIL(error, PENSTOCK_ESETUP, "NVRTC is incomplete: %s", dlerror());
    return 0;
}

int ps_nvrtc_load(struct ps_nvrtc *nvrtc, int driver_major, struct ps_error *error)
{
    void *library = NULL;
    const char *chosen = getenv("PENSTOCK_NVRTC");
    if (chosen && chosen[0] && !(library = dlopen(chosen, RTLD_NOW | RTLD_LOCAL)))
        return PS_FAIL(error, PENSTOCK_ESETUP, "cannot load PENSTOCK_NVRTC: %s", dlerror());
    for (int major = driver_major; !library && major >= OLDEST_MAJOR; major--)
        library = open_major(major);
    if (!library)
        return PS_FAIL(error, PENSTOCK_ESETUP,
                       "NVRTC (libnvrtc.so.%d) was not found: install it, or set CUDA_HOME to the "
                       "toolkit or PENSTOCK_NVRTC to the library",
                       driver_major);

    int status = resolve_all(nvrtc, library, error);
    if (status != 0)
        return status;
    if (nvrtc->Version(&nvrtc->major, &nvrtc->minor) != NVRTC_SUCCESS || nvrtc->major == 0)
        return PS_FAIL(error, PENSTOCK_ESETUP, "NVRTC gives no version: it may be a stub library");
    if (nvrtc->major > driver_major)
        return PS_FAIL(error, PENSTOCK_ESETUP, "NVRTC %d.%d is too new for a CUDA %d driver",
                       nvrtc->major, nvrtc->minor, driver_major);
    preload_builtins(nvrtc, library);
    return 0;
}
