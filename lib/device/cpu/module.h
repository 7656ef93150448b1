/* The cpu device's programs, which are shared libraries. device.h describes the operations. */
#ifndef PS_DEVICE_CPU_MODULE_H
#define PS_DEVICE_CPU_MODULE_H

#include "cpu/entry.h"
#include "device/cpu/image.h"
#include "device/device.h"

int ps_cpu_load(struct ps_device *device, const void *image, size_t size,
                struct ps_module **module);
void ps_cpu_unload(struct ps_device *device, struct ps_module *module);
int ps_cpu_find_variable(struct ps_device *device, struct ps_module *module, const char *symbol,
                         uint64_t *address, uint64_t *size);

/* Returns NULL, with the reason in dlerror(), if there is no such symbol. */
void *ps_module_find(const struct ps_module *module, const char *symbol);

/* The kernel's module must be loaded. Any thread may call this. */
const struct ps_image *ps_image_of(const struct penstock_cpu_kernel *kernel);

#endif
