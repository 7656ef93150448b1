/* Tests that the threads' caches of small buffers do not show in the pool's behaviour. */
#include "support/rig.h"

#include <stdatomic.h>
#include <string.h>

/* A released buffer is reused only after 1,024 later releases, so MANY goes well past that. */
enum { POOL_BYTES = 16 << 20, UNIT = PENSTOCK_BUFFER_ALIGNMENT, KEPT = 1024, MANY = 3 * KEPT };
enum { THREADS = 4, HELD = 64, FILLING = POOL_BYTES / (4 * UNIT) };

static struct rig rig;
static unsigned room_calls;
static penstock_buffer *buffers[FILLING];

static void count_room(penstock_runtime *runtime, void *user)
{
    (void)runtime;
    (void)user;
    room_calls++;
}

static void open_rig(void)
{
    room_calls = 0;
    rig_open(&rig, (penstock_options){.pool_bytes = POOL_BYTES, .on_pool_room = count_room}, NULL);
}

static uint64_t used_bytes(void)
{
    penstock_runtime_stats stats = {PENSTOCK_RUNTIME_STATS_INIT};
    assert_ok(penstock_get_runtime_stats(rig.runtime, &stats));
    return stats.pool_used_bytes;
}

static void acquire_many(size_t count, uint64_t size)
{
    for (size_t i = 0; i < count; i++)
        buffers[i] = rig_buffer(&rig, NULL, size);
}

static void release_many(size_t count)
{
    for (size_t i = 0; i < count; i++)
        assert_ok(penstock_buffer_release(buffers[i]));
}

static void assert_still_released(penstock_buffer *buffer)
{
    assert_null(penstock_buffer_data(buffer));
    assert_refused(penstock_buffer_release(buffer), PENSTOCK_EINVAL, "released before");
}

TEST(a_second_release_is_refused_until_1024_later_ones)
{
    open_rig();
    acquire_many(MANY, 100);
    penstock_buffer *first = rig_buffer(&rig, NULL, 100);
    assert_ok(penstock_buffer_release(first));
    release_many(KEPT - 1);
    acquire_many(KEPT, 100);
    assert_still_released(first);
    assert_int_equal(used_bytes(), (MANY + 1) * UNIT);
    rig_close(&rig);
}

/* The buffers that come back from the caches were released earlier, and not later. */
TEST(emptying_the_caches_does_not_count_as_later_releases)
{
    for (int is_small = 0; is_small <= 1; is_small++) {
        open_rig();
        acquire_many(MANY, 100);
        penstock_buffer *last = rig_buffer(&rig, NULL, is_small ? 100 : MIB);
        rig_buffer(&rig, NULL, 1);
        release_many(MANY);
        assert_ok(penstock_buffer_release(last));
        assert_refused(penstock_buffer_acquire(rig.runtime, POOL_BYTES, buffers), PENSTOCK_EAGAIN,
                       NULL);
        acquire_many(MANY, 100);
        assert_still_released(last);
        rig_close(&rig);
    }
}

TEST(a_reused_buffer_has_its_new_size_and_the_used_bytes_are_exact)
{
    static const uint64_t sizes[] = {UNIT, 0, 1, 3 * UNIT, 2 * UNIT + 1};
    open_rig();
    for (size_t i = 0; i < LENGTH(sizes); i++) {
        acquire_many(MANY, sizes[i]);
        for (size_t j = 0; j < MANY; j++)
            assert_int_equal(penstock_buffer_size(buffers[j]), sizes[i]);
        assert_int_equal(used_bytes(), MANY * (sizes[i] > UNIT ? 3 * UNIT : UNIT));
        release_many(MANY);
        assert_int_equal(used_bytes(), 0);
    }
    /* The cache has the first of these, and has to keep it when the second is refused. */
    assert_refused(
        penstock_buffer_acquire_all(rig.runtime, (uint64_t[]){1, POOL_BYTES}, 2, buffers),
        PENSTOCK_E2BIG, NULL);
    assert_true(!buffers[0] && used_bytes() == 0);
    rig_buffer(&rig, NULL, POOL_BYTES);
    rig_close(&rig);
}

TEST(the_release_of_one_small_buffer_brings_the_room_callback)
{
    open_rig();
    for (unsigned round = 1; round <= 2; round++) {
        acquire_many(FILLING, 4 * UNIT);
        penstock_buffer *refused;
        assert_refused(penstock_buffer_acquire(rig.runtime, 1, &refused), PENSTOCK_EAGAIN, NULL);
        assert_ok(penstock_buffer_release(buffers[0]));
        buffers[0] = NULL;
        assert_ok(penstock_dispatch(rig.runtime, 0));
        assert_int_equal(room_calls, round);
        release_many(FILLING);
    }
    rig_close(&rig);
}

/* Each size leaves buffers in the cache, which push the one that stays further into the pool. */
TEST(buffers_that_stay_are_not_scattered_over_the_pool)
{
    open_rig();
    for (uint64_t units = 1; units <= 8; units++) {
        acquire_many(KEPT, units * UNIT);
        release_many(KEPT);
        rig_buffer(&rig, NULL, 9 * UNIT);
    }
    assert_ok(penstock_buffer_acquire(rig.runtime, POOL_BYTES / 4 * 3, buffers));
    rig_close(&rig);
}

static struct churner {
    pthread_t thread;
    unsigned char mark;
    size_t wrong;
} churners[THREADS];

static penstock_buffer *_Atomic passed;

/* A range that two threads have at once loses its mark. Some buffers change threads before they are
 * released. */
static void *churn(void *user)
{
    struct churner *churner = user;
    penstock_buffer *held[HELD] = {0};
    for (size_t i = 0; i < 4 * MANY + HELD; i++) {
        penstock_buffer **place = &held[i % HELD];
        churner->wrong +=
            !is_filled(penstock_buffer_data(*place), penstock_buffer_size(*place), churner->mark);
        churner->wrong +=
            penstock_buffer_release(i % 3 ? *place : atomic_exchange(&passed, *place)) != 0;
        *place = NULL;
        if (i < 4 * MANY && penstock_buffer_acquire(rig.runtime, 1 + i * 97 % 2000, place) == 0)
            memset(penstock_buffer_data(*place), churner->mark, penstock_buffer_size(*place));
        else
            churner->wrong += i < 4 * MANY;
    }
    return NULL;
}

/* In the second round, refusals keep emptying the caches while the threads use them. */
TEST(the_whole_pool_is_free_after_threads_have_churned_through_it)
{
    open_rig();
    for (int interferes = 0; interferes <= 1; interferes++) {
        penstock_buffer *obstacle = rig_buffer(&rig, NULL, 1);
        for (size_t i = 0; i < THREADS; i++) {
            churners[i] = (struct churner){.mark = (unsigned char)(i + 1)};
            assert_int_equal(pthread_create(&churners[i].thread, NULL, churn, &churners[i]), 0);
        }
        for (size_t i = 0; i < THREADS; i++) {
            for (int turn = 0; interferes && turn < 5; turn++) {
                assert_refused(penstock_buffer_acquire(rig.runtime, POOL_BYTES, buffers),
                               PENSTOCK_EAGAIN, NULL);
                assert_true(used_bytes() <= (THREADS * (HELD + 1) + 2) * 8 * UNIT);
                sleep_milliseconds(1);
            }
            assert_int_equal(pthread_join(churners[i].thread, NULL), 0);
            assert_int_equal(churners[i].wrong, 0);
        }
        assert_ok(penstock_buffer_release(atomic_exchange(&passed, NULL)));
        assert_ok(penstock_buffer_release(obstacle));
        assert_int_equal(used_bytes(), 0);
        assert_ok(penstock_buffer_release(rig_buffer(&rig, NULL, POOL_BYTES)));
    }
    rig_close(&rig);
}
