/* Attributes for the code that kernels call. */
#ifndef PS_DEVICE_CPU_ATTRIBUTES_H
#define PS_DEVICE_CPU_ATTRIBUTES_H

/* The device is only linked into executables, where such a variable can be reached without a
 * call. */
#define PS_THREAD_LOCAL __attribute__((tls_model("initial-exec"))) _Thread_local

/* For a function that can be on the stack when a thread leaves its kernel. It then never returns,
 * which would leave stale records in a sanitizer that the worker is built with. */
#define PS_UNSANITIZED __attribute__((no_sanitize("address", "thread", "undefined")))

/* The function returns with zeros in all registers that its caller does not keep. */
#if __has_attribute(zero_call_used_regs)
#define PS_ZEROES_REGISTERS __attribute__((zero_call_used_regs("all"), noinline))
#else
#define PS_ZEROES_REGISTERS __attribute__((noinline))
#endif

#endif
