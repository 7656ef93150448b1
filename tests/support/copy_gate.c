#include "copy_gate.h"

#include "harness.h"
#include "wire/view.h"
#include "wrapped.h"

#include <errno.h>
#include <pthread.h>

static pthread_t test_thread;
_Atomic(const void *) gate;
atomic_uint at_gate;
atomic_uint chunks;
_Atomic(const void *) last_packed;
atomic_int threads_allowed;

void reset_gate(void)
{
    test_thread = pthread_self();
    gate = NULL;
    at_gate = chunks = 0;
    threads_allowed = 100;
}

static void pass_gate(const void *base)
{
    if (pthread_equal(pthread_self(), test_thread))
        return;
    chunks++;
    at_gate += gate == base;
    while (gate == base)
        sleep_milliseconds(1);
}

WRAPPED(void, ps_view_pack,
        (const struct ps_view *view, const char *base, uint64_t at, char *packed, uint64_t size))
{
    pass_gate(base);
    last_packed = base;
    real_ps_view_pack(view, base, at, packed, size);
}

WRAPPED(void, ps_view_unpack,
        (const struct ps_view *view, char *base, uint64_t at, const char *packed, uint64_t size))
{
    pass_gate(base);
    real_ps_view_unpack(view, base, at, packed, size);
}

WRAPPED(int, pthread_create,
        (pthread_t * thread, const pthread_attr_t *attributes, void *(*run)(void *),
         void *argument))
{
    return threads_allowed-- > 0 ? real_pthread_create(thread, attributes, run, argument) : EAGAIN;
}
