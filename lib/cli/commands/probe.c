#include "cli/commands/probe.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define FIX_FOR_GPU                                                                                \
    "; see in nvidia-smi whether it is full or taken, or choose another with --device"

#define COPY(to, from) (void)snprintf(to, sizeof(to), "%s", from)

/* Drops duplicates: several steps can hit the same error, and the chosen device's comes first. */
static void note_finding(struct probe *probe, const char *part, bool is_problem, const char *cause,
                         const char *fix)
{
    for (size_t i = 0; i < probe->finding_count; i++)
        if (ps_starts_with(probe->findings[i].message, cause))
            return;
    struct finding *finding = &probe->findings[probe->finding_count++];
    *finding = (struct finding){part, is_problem};
    (void)snprintf(finding->message, sizeof finding->message, "%s%s", cause, fix);
}

static int open_device(const char *device, penstock_runtime **runtime)
{
    penstock_options options = {PENSTOCK_OPTIONS_INIT, .flags = PENSTOCK_NO_STANDBY,
                                .device = device, .pool_bytes = 1 << 20};
    return penstock_open(&options, runtime);
}

static const struct probed_device *note_device(struct probe *probe,
                                               const penstock_device_info *info)
{
    struct probed_device *device = &probe->devices[probe->device_count++];
    *device = (struct probed_device){.memory_bytes = info->memory_bytes,
                                     .multiprocessors = info->multiprocessors,
                                     .copy_engines = info->copy_engines};
    COPY(device->id, info->id);
    COPY(device->name, info->name);
    COPY(device->uuid, info->uuid);
    COPY(device->arch, info->arch);
    COPY(device->driver, info->driver);
    return device;
}

/* The library's message suggests a fix for a missing compiler, but not for a broken one. */
static const char *fix_for_compiler(const char *cause, bool is_for_cpu)
{
    if (strstr(cause, "PENSTOCK_") || strstr(cause, ": install"))
        return "";
    return is_for_cpu ? "; reinstall g++, or set PENSTOCK_CXX"
                      : "; reinstall NVRTC, or set PENSTOCK_NVRTC";
}

/* The source is unique each time, since only a cache miss shows whether the cache is writable. */
static void try_compiler(struct probe *probe, penstock_runtime *runtime, bool is_for_cpu,
                         bool is_needed)
{
    struct timespec time;
    clock_gettime(CLOCK_REALTIME, &time);
    char text[128];
    (void)snprintf(text, sizeof text, "__global__ void probe_%jd_%ld_%d() {}",
                   (intmax_t)time.tv_sec, time.tv_nsec, getpid());
    bool lacks_gpu = strcmp(penstock_device(runtime, 0)->id, "cpu") == 0;
    const char *gpu_arch = lacks_gpu ? "sm_90" : NULL;
    penstock_compile_options source = {PENSTOCK_COMPILE_INIT, .source = text,
                                       .arch = is_for_cpu ? "cpu" : gpu_arch};
    penstock_program *program = NULL;
    int status = penstock_compile(runtime, &source, &program);
    if (status == 0)
        status = penstock_program_wait(program, -1);
    if (status != 0)
        note_finding(probe, is_for_cpu ? "cxx" : "nvrtc", is_needed, penstock_last_error(),
                     fix_for_compiler(penstock_last_error(), is_for_cpu));
    const penstock_program_info *info = penstock_program_about(program);
    if (status == 0)
        (void)snprintf(is_for_cpu ? probe->cxx : probe->nvrtc, FACT_BYTES, "%s", info->compiler);
    if (info->cache_folder[0])
        COPY(probe->cache, info->cache_folder);
    if (info->cache_problem[0])
        note_finding(probe, "cache", false, info->cache_problem,
                     "; every run compiles anew until you mend that, or set PENSTOCK_CACHE_DIR to "
                     "a folder of your own");
    penstock_program_release(program);
}

/* Opens each GPU separately, since cuda:all fails if any of them does. */
static void try_other_gpus(struct probe *probe)
{
    for (int index = 1; index < MAX_PROBED_GPUS; index++) {
        char id[32];
        (void)snprintf(id, sizeof id, "cuda:%d", index);
        penstock_runtime *runtime = NULL;
        int status = open_device(id, &runtime);
        /* A broken driver has already been reported for the first GPU. */
        if (status == PENSTOCK_ENODEVICE || status == PENSTOCK_ESETUP)
            return;
        if (status == 0) {
            note_device(probe, penstock_device(runtime, 0));
            penstock_close_wait(runtime, PENSTOCK_CLOSE_DRAIN);
            continue;
        }
        char cause[FINDING_BYTES];
        (void)snprintf(cause, sizeof cause, "%s cannot be opened: %s", id, penstock_last_error());
        note_finding(probe, "device", false, cause, FIX_FOR_GPU);
        if (status == PENSTOCK_ETIMEDOUT)
            return;
    }
}

/* The cpu device needs only the worker, so it distinguishes a broken worker from a broken
 * driver. */
static penstock_runtime *try_worker(struct probe *probe)
{
    penstock_runtime *runtime = NULL;
    int status = open_device("cpu", &runtime);
    if (status != 0)
        note_finding(probe, "worker", true, penstock_last_error(),
                     status == PENSTOCK_ESETUP && !strstr(penstock_last_error(), "PENSTOCK_WORKER")
                         ? "; install the penstock-worker of this build, or set PENSTOCK_WORKER "
                           "to it"
                         : "");
    return runtime;
}

static void measure_bandwidth(struct probe *probe, penstock_runtime *runtime)
{
    enum { TIMEOUT_MS = 10000 };
    probe->ceilings = (penstock_ceilings){PENSTOCK_CEILINGS_INIT};
    if (penstock_get_ceilings(runtime, 0, TIMEOUT_MS, &probe->ceilings) == 0)
        return;
    char cause[FINDING_BYTES];
    (void)snprintf(cause, sizeof cause, "the link's speed is not known: %s", penstock_last_error());
    note_finding(probe, "device", false, cause, FIX_FOR_GPU);
}

/* Returns NULL unless it has opened a GPU. */
static penstock_runtime *try_gpu(struct probe *probe, const char *device)
{
    penstock_runtime *runtime = NULL;
    int status = open_device(device, &runtime);
    if (status != 0) {
        bool lacks_fix = status == PENSTOCK_ENOMEM || status == PENSTOCK_ESYSTEM;
        note_finding(probe, "device", true, penstock_last_error(), lacks_fix ? FIX_FOR_GPU : "");
        return NULL;
    }
    COPY(probe->note, penstock_device(runtime, 0)->note);
    if (!probe->note[0]) {
        probe->chosen = note_device(probe, penstock_device(runtime, 0));
        for (size_t i = 1; penstock_device(runtime, i); i++)
            note_device(probe, penstock_device(runtime, i));
        measure_bandwidth(probe, runtime);
        return runtime;
    }
    note_finding(probe, "device", false, probe->note, "");
    penstock_close_wait(runtime, PENSTOCK_CLOSE_DRAIN);
    return NULL;
}

static bool is_only_cpus(const char *list)
{
    while (ps_starts_with(list, "cpu,"))
        list += strlen("cpu,");
    return strcmp(list, "cpu") == 0;
}

void probe_run(struct probe *probe, const char *device)
{
    penstock_runtime *cpu = try_worker(probe);
    if (!cpu)
        return;
    const char *name = device ? device : getenv("PENSTOCK_DEVICE");
    bool tries_all = name && strcmp(name, "auto") == 0;
    bool tries_gpu = !name || !is_only_cpus(name);
    penstock_runtime *gpu = tries_gpu ? try_gpu(probe, device) : NULL;
    bool takes_cpu = !tries_gpu || probe->note[0];
    if (tries_gpu)
        try_compiler(probe, gpu ? gpu : cpu, false, !takes_cpu);
    penstock_close_wait(gpu, PENSTOCK_CLOSE_ABORT);
    if (tries_all && !takes_cpu)
        try_other_gpus(probe);
    if (tries_all || takes_cpu) {
        const struct probed_device *seen = note_device(probe, penstock_device(cpu, 0));
        probe->chosen = takes_cpu ? seen : probe->chosen;
        try_compiler(probe, cpu, true, takes_cpu);
    }
    penstock_close_wait(cpu, PENSTOCK_CLOSE_DRAIN);
}
