#include "suites/service/usage.h"

#include "harness/failure.h"
#include "suites/common/runtime.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static double sum_over_processes(penstock_runtime *runtime, bool with_standby,
                                 double (*usage_of)(pid_t))
{
    penstock_health health = {PENSTOCK_HEALTH_INIT};
    check(penstock_get_health(runtime, 0, &health));
    /* The standby is not listed while it reserves memory, which it does after the first batch. */
    while (with_standby && health.standby_pid == 0 && health.workers_lost == 0) {
        await_workers(runtime, true);
        check(penstock_get_health(runtime, 0, &health));
    }
    if (health.workers_lost > 0)
        die("the runtime has lost a worker, whose usage would not count: %s", health.cause);
    return usage_of(getpid()) + usage_of(health.worker_pid) +
           (with_standby ? usage_of(health.standby_pid) : 0);
}

static double processor_seconds_of(pid_t process)
{
    clockid_t clock;
    struct timespec time;
    if (clock_getcpuclockid(process, &clock) != 0 || clock_gettime(clock, &time) != 0)
        die("cannot read the processor time of process %d", process);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

double processor_seconds(penstock_runtime *runtime)
{
    return sum_over_processes(runtime, true, processor_seconds_of);
}

double processor_seconds_without_standby(penstock_runtime *runtime)
{
    return sum_over_processes(runtime, false, processor_seconds_of);
}

/* The counters in /proc/PID/status are only estimates. */
static double private_bytes_of(pid_t process)
{
    static const char key[] = "\nAnonymous:";
    char path[64];
    char text[4096] = "";
    (void)snprintf(path, sizeof path, "/proc/%d/smaps_rollup", process);
    FILE *file = fopen(path, "re");
    const char *line = file && fread(text, 1, sizeof text - 1, file) > 0 ? strstr(text, key) : NULL;
    if (!line)
        die("cannot read %s", path);
    (void)fclose(file);
    return 1024 * strtod(line + strlen(key), NULL);
}

double private_bytes(penstock_runtime *runtime)
{
    return sum_over_processes(runtime, true, private_bytes_of);
}
