#include "client/memory/copy_pool.h"

#include "base/clock.h"
#include "base/failure.h"
#include "base/numbers.h"
#include "base/thread.h"

enum {
    CHUNK_BYTES = 256 << 10, /* tens of microseconds, the longest that an urgent copy waits */
    MOST_BY_DEFAULT = 8,     /* more threads only share the same memory bandwidth */
    MOST_PASSES = 8
};

/* A smaller set of small copies is done before a sleeping thread has woken. */
enum { LEAST_SHARED_BYTES = 64 << 10, SMALL_CHUNK_BYTES = 4 << 10 };

/* Under load, the next set of small copies comes within this time. */
#define SPIN_TIME (100 * PS_MICROSECOND)

void ps_copy_pool_init(struct ps_copy_pool *copy_pool, uint32_t wanted, bool may_spin)
{
    copy_pool->wanted = wanted;
    copy_pool->may_spin = may_spin;
    /* This fails only where there are more cores than a cpu_set_t holds. */
    bool is_known = sched_getaffinity(0, sizeof copy_pool->cores, &copy_pool->cores) == 0;
    uint64_t half = is_known ? (uint64_t)CPU_COUNT(&copy_pool->cores) / 2 : MOST_BY_DEFAULT;
    if (wanted == 0)
        copy_pool->wanted = (uint32_t)ps_min(ps_max(half, 1), MOST_BY_DEFAULT);
    pthread_mutex_init(&copy_pool->lock, NULL);
    pthread_cond_init(&copy_pool->has_work, NULL);
}

void ps_copy_pool_close(struct ps_copy_pool *copy_pool)
{
    pthread_mutex_lock(&copy_pool->lock);
    copy_pool->closing = true;
    pthread_mutex_unlock(&copy_pool->lock);
    pthread_cond_broadcast(&copy_pool->has_work);
    for (uint32_t i = 0; i < copy_pool->count; i++)
        pthread_join(copy_pool->threads[i], NULL);
    pthread_cond_destroy(&copy_pool->has_work);
    pthread_mutex_destroy(&copy_pool->lock);
}

static bool has_work(const struct ps_copy_pool *copy_pool)
{
    return copy_pool->urgent.first || copy_pool->bulk.first;
}

static struct ps_copy_job *choose_copy(struct ps_copy_pool *copy_pool)
{
    struct ps_node *bulk = copy_pool->bulk.first;
    bool takes_bulk = bulk && (!copy_pool->urgent.first || copy_pool->passes == MOST_PASSES);
    copy_pool->passes = bulk && !takes_bulk ? copy_pool->passes + 1 : 0;
    return PS_CONTAINER(takes_bulk ? bulk : copy_pool->urgent.first, struct ps_copy_job, node);
}

static void move_chunk(struct ps_copy_pool *copy_pool, struct ps_copy_job *copy)
{
    uint64_t from = copy->claimed;
    uint64_t to = copy->claimed = ps_min(from + CHUNK_BYTES, copy->size);
    copy->copying++;
    if (to == copy->size) {
        ps_list_remove(copy->queue, &copy->node);
        copy->queue = NULL;
    }
    bool has_more = has_work(copy_pool);
    copy_pool->has_large = has_more;
    pthread_mutex_unlock(&copy_pool->lock);
    /* Each thread wakes the next, so that the thread that adds a copy pays for one wake-up. */
    if (has_more)
        pthread_cond_signal(&copy_pool->has_work);
    copy->move(copy, from, to);
    pthread_mutex_lock(&copy_pool->lock);
    if (--copy->copying > 0 || copy->queue)
        return;
    pthread_mutex_unlock(&copy_pool->lock);
    copy->done(copy);
    pthread_mutex_lock(&copy_pool->lock);
}

static void help_with_small(struct ps_copy_pool *copy_pool)
{
    bool wants_more = --copy_pool->helpers_wanted > 0;
    pthread_mutex_unlock(&copy_pool->lock);
    if (wants_more)
        pthread_cond_signal(&copy_pool->has_work);
    for (uint64_t until = 0; !copy_pool->has_large; ps_relax()) {
        if (ps_small_copies_are_on_offer(&copy_pool->small)) {
            ps_small_copies_help(&copy_pool->small);
            until = 0;
        } else if (until == 0 && copy_pool->may_spin) {
            until = ps_now() + SPIN_TIME;
        } else if (ps_now() >= until) {
            break;
        }
    }
    copy_pool->helpers--;
    pthread_mutex_lock(&copy_pool->lock);
}

static void *serve(void *argument)
{
    struct ps_copy_pool *copy_pool = argument;
    pthread_setname_np(pthread_self(), "penstock-copy");
    /* The thread that started the pool may be pinned to one core. */
    (void)sched_setaffinity(0, sizeof copy_pool->cores, &copy_pool->cores);
    pthread_mutex_lock(&copy_pool->lock);
    while (!copy_pool->closing) {
        if (has_work(copy_pool))
            move_chunk(copy_pool, choose_copy(copy_pool));
        else if (copy_pool->helpers_wanted > 0)
            help_with_small(copy_pool);
        else
            pthread_cond_wait(&copy_pool->has_work, &copy_pool->lock);
    }
    pthread_mutex_unlock(&copy_pool->lock);
    return NULL;
}

int ps_copy_pool_start(struct ps_copy_pool *copy_pool, struct ps_error *error)
{
    if (copy_pool->count > 0)
        return 0;
    int failure = 0;
    pthread_mutex_lock(&copy_pool->lock);
    while (failure == 0 && copy_pool->count < copy_pool->wanted) {
        failure = ps_start_thread(&copy_pool->threads[copy_pool->count], serve, copy_pool);
        copy_pool->count += failure == 0;
    }
    pthread_mutex_unlock(&copy_pool->lock);
    return copy_pool->count > 0 ? 0
                                : ps_fail_system(error, failure, "start a thread for large copies");
}

void ps_copy_pool_add(struct ps_copy_pool *copy_pool, struct ps_copy_job *copy, bool is_urgent)
{
    pthread_mutex_lock(&copy_pool->lock);
    copy->queue = is_urgent ? &copy_pool->urgent : &copy_pool->bulk;
    ps_list_append(copy->queue, &copy->node);
    copy_pool->has_large = true;
    pthread_mutex_unlock(&copy_pool->lock);
    pthread_cond_signal(&copy_pool->has_work);
}

/* If no thread can be started, the caller does all of the copies. */
static void call_helpers(struct ps_copy_pool *copy_pool)
{
    struct ps_error unused;
    if (ps_copy_pool_start(copy_pool, &unused) != 0 || copy_pool->helpers == copy_pool->count)
        return;
    uint32_t missing = copy_pool->count - copy_pool->helpers;
    copy_pool->helpers += missing;
    pthread_mutex_lock(&copy_pool->lock);
    copy_pool->helpers_wanted += missing;
    pthread_mutex_unlock(&copy_pool->lock);
    pthread_cond_signal(&copy_pool->has_work);
}

static void finish_small(struct ps_copy_pool *copy_pool)
{
    ps_small_copies_offer(&copy_pool->small);
    if (copy_pool->small.bytes >= LEAST_SHARED_BYTES)
        call_helpers(copy_pool);
    ps_small_copies_finish(&copy_pool->small);
}

void ps_copy_pool_end_small(struct ps_copy_pool *copy_pool)
{
    if (!copy_pool)
        return;
    finish_small(copy_pool);
    ps_spin_unlock(&copy_pool->small_owner);
}

void ps_copy_pool_add_small(struct ps_copy_pool *copy_pool, struct ps_small_copy copy)
{
    if (!copy_pool) {
        ps_small_copy_make(&copy);
        return;
    }
    for (uint32_t left = copy.size; left > 0; left -= copy.size) {
        copy.size = left < 2 * SMALL_CHUNK_BYTES ? left : SMALL_CHUNK_BYTES;
        while (!ps_small_copies_add(&copy_pool->small, copy))
            finish_small(copy_pool);
        copy.at += copy.size;
        copy.packed += copy.size;
    }
}

void ps_copy_pool_cut_short(struct ps_copy_pool *copy_pool, struct ps_copy_job *copy)
{
    pthread_mutex_lock(&copy_pool->lock);
    if (copy->queue) {
        copy->size = copy->claimed;
        ps_list_remove(copy->queue, &copy->node);
        copy->queue = &copy_pool->urgent;
        ps_list_insert(copy->queue, NULL, &copy->node);
    }
    pthread_mutex_unlock(&copy_pool->lock);
}
