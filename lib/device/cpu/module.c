#include "device/cpu/module.h"

#include "base/io.h"
#include "base/list.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

struct ps_module {
    struct ps_node node;
    void *library;
    /* Stays open, because dlopen() identifies a library by its path, which has this number. */
    int fd;
    char path[32];
    struct ps_image image;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* guards the list */
static struct ps_list modules;

static void destroy(struct ps_module *module)
{
    if (module->library)
        dlclose(module->library);
    /* If the library stays loaded, its descriptor stays open too. Otherwise the next program would
     * reuse the path and get this library's kernels. */
    if (!module->library || !dlopen(module->path, RTLD_NOW | RTLD_NOLOAD))
        ps_close(&module->fd);
    ps_image_free(&module->image);
    free(module);
}

static int open_library(struct ps_device *device, const void *image, size_t size,
                        struct ps_module *module)
{
    module->fd = ps_memfd_from("penstock-module", image, size);
    if (module->fd < 0)
        return ps_fail_system(&device->error, module->fd, "hold a program");
    ps_format(module->path, sizeof module->path, "/proc/self/fd/%d", module->fd);
    module->library = dlopen(module->path, RTLD_NOW | RTLD_LOCAL);
    if (!module->library)
        return PS_FAIL(&device->error, PENSTOCK_ELAUNCH, "%s", dlerror());
    return ps_image_read(&module->image, module->library, image, size)
               ? 0
               : ps_fail_no_memory(&device->error);
}

int ps_cpu_load(struct ps_device *device, const void *image, size_t size, struct ps_module **module)
{
    struct ps_module *made = calloc(1, sizeof *made);
    if (!made)
        return ps_fail_no_memory(&device->error);
    int status = open_library(device, image, size, made);
    if (status != 0) {
        destroy(made);
        return status;
    }
    pthread_mutex_lock(&lock);
    ps_list_append(&modules, &made->node);
    pthread_mutex_unlock(&lock);
    *module = made;
    return 0;
}

void ps_cpu_unload(struct ps_device *device, struct ps_module *module)
{
    (void)device;
    pthread_mutex_lock(&lock);
    ps_list_remove(&modules, &module->node);
    pthread_mutex_unlock(&lock);
    destroy(module);
}

void *ps_module_find(const struct ps_module *module, const char *symbol)
{
    return dlsym(module->library, symbol);
}

/* The library's own lookup knows only exported symbols. */
int ps_cpu_find_variable(struct ps_device *device, struct ps_module *module, const char *symbol,
                         uint64_t *address, uint64_t *size)
{
    struct ps_window window = ps_image_find_writable(&module->image, symbol);
    *address = window.start;
    *size = window.size;
    return window.size > 0
               ? 0
               : PS_FAIL(&device->error, PENSTOCK_ELAUNCH, "the image lacks %s", symbol);
}

const struct ps_image *ps_image_of(const struct penstock_cpu_kernel *kernel)
{
    const struct ps_image *found = NULL;
    pthread_mutex_lock(&lock);
    for (struct ps_node *node = modules.last; node && !found; node = node->prev) {
        const struct ps_image *image = &PS_CONTAINER(node, struct ps_module, node)->image;
        if (ps_window_holds(image->code, (uintptr_t)kernel->run, 1))
            found = image;
    }
    pthread_mutex_unlock(&lock);
    return found;
}
