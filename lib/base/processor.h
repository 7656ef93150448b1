/* Hints to the processor. */
#ifndef PS_BASE_PROCESSOR_H
#define PS_BASE_PROCESSOR_H

enum { PS_CACHE_LINE_BYTES = 64 };

/* Call this in each iteration of a spin loop. */
static inline void ps_relax(void)
{
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}

/* Uses assembly on x86-64, where the baseline target turns the builtin into a read prefetch. */
static inline void ps_prefetch_to_write(const void *address)
{
#if defined(__x86_64__)
    __asm__ volatile("prefetchw (%0)" : : "r"(address));
#else
    __builtin_prefetch(address, 1);
#endif
}

/* Inlines all that a function calls. A small batch's time is mostly that of its instructions, and
 * calls between small functions would be a good part of those. */
#define PS_FLATTEN __attribute__((flatten))

#endif
