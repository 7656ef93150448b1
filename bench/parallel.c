#include "parallel.h"

#include "failure.h"

#include <pthread.h>

enum { THREADS = 16 };

struct share {
    share_fn *job;
    const void *context;
    size_t first;
    size_t end;
    bool went_well;
};

static void *do_share(void *argument)
{
    struct share *share = argument;
    share->went_well = share->job(share->context, share->first, share->end);
    return NULL;
}

bool in_parallel(share_fn *job, const void *context, size_t units)
{
    pthread_t threads[THREADS];
    struct share shares[THREADS];
    for (size_t i = 0; i < THREADS; i++) {
        shares[i] = (struct share){job, context, units * i / THREADS, units * (i + 1) / THREADS};
        if (pthread_create(&threads[i], NULL, do_share, &shares[i]) != 0)
            die("cannot start a thread");
    }
    bool went_well = true;
    for (size_t i = 0; i < THREADS; i++) {
        pthread_join(threads[i], NULL);
        went_well &= shares[i].went_well;
    }
    return went_well;
}
