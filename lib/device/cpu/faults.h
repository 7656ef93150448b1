/* Turns the signals that a kernel raises into a sticky error, as on a GPU. */
#ifndef PS_DEVICE_CPU_FAULTS_H
#define PS_DEVICE_CPU_FAULTS_H

#include "base/error.h"
#include "cpu/entry.h"

void ps_faults_catch(void);

/* Gives the calling thread a stack on which an overflow of its own can be reported. */
void ps_faults_prepare_thread(void);

/* Does not return if the kernel faults: its stream stops there, while the others go on. */
void ps_faults_run_kernel(penstock_cpu_entry *entry, const struct penstock_cpu_launch *launch);

/* 0, or EFAULT once any kernel has faulted. */
int ps_faults_check(struct ps_error *error);

#endif
