#include "device/cpu/faults.h"

#include "base/numbers.h"

#include <penstock/status.h>

#include <inttypes.h>
#include <signal.h>
#include <stdatomic.h>
#include <unistd.h>

static const struct {
    int signal;
    const char *name;
    const char *meaning;
    bool has_address;
} kinds[] = {
    {SIGSEGV, "SIGSEGV", "an illegal memory access", true},
    {SIGBUS, "SIGBUS", "an illegal memory access", true},
    /* A failed check of alignment raises one of these two, depending on the processor. */
    {SIGILL, "SIGILL", "a misaligned address or an illegal instruction", false},
    {SIGTRAP, "SIGTRAP", "a misaligned address or an illegal instruction", false},
    {PENSTOCK_CPU_TRAP_SIGNAL, "__trap", "a trap", false},
    {SIGFPE, "SIGFPE", "an integer division by zero, or one that overflows", false},
    {SIGABRT, "SIGABRT", "a failed assertion", false},
};

static struct sigaction earlier_actions[PS_LENGTH(kinds)];
static _Thread_local volatile sig_atomic_t in_kernel;
static _Atomic uintptr_t fault_address;
static atomic_int fault_kind = -1;

static void on_signal(int signal, siginfo_t *info, void *context)
{
    (void)context;
    int kind = 0;
    while (kinds[kind].signal != signal)
        kind++;
    if (!in_kernel) {
        /* The worker's own crash must not be blamed on a batch. */
        sigaction(signal, &earlier_actions[kind], NULL);
        (void)raise(signal);
        return;
    }
    fault_address = (uintptr_t)info->si_addr;
    fault_kind = kind;
    for (;;)
        pause();
}

void ps_faults_catch(void)
{
    struct sigaction action = {.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO | SA_ONSTACK};
    for (size_t i = 0; i < PS_LENGTH(kinds); i++)
        sigaction(kinds[i].signal, &action, &earlier_actions[i]);
}

void ps_faults_prepare_thread(void)
{
    static _Thread_local char memory[1 << 16];
    stack_t stack = {.ss_sp = memory, .ss_size = sizeof memory};
    sigaltstack(&stack, NULL);
}

void ps_faults_run_kernel(penstock_cpu_entry *entry, const struct penstock_cpu_launch *launch)
{
    in_kernel = 1;
    entry(launch);
    in_kernel = 0;
}

int ps_faults_check(struct ps_error *error)
{
    int kind = fault_kind;
    if (kind < 0)
        return 0;
    if (!kinds[kind].has_address)
        return PS_FAIL(error, PENSTOCK_EFAULT, "%s (%s)", kinds[kind].meaning, kinds[kind].name);
    return PS_FAIL(error, PENSTOCK_EFAULT, "%s at address 0x%" PRIxPTR " (%s)", kinds[kind].meaning,
                   (uintptr_t)fault_address, kinds[kind].name);
}
