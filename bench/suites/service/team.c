#include "suites/service/team.h"

#include "suites/service/fixture.h"

#include <pthread.h>
#include <stdatomic.h>

static struct {
    member_fn *work;
    size_t count;
    pthread_barrier_t barrier;
    atomic_size_t started;
    atomic_size_t finished;
    _Atomic uint64_t start;
} team;

static void *run_member(void *fixture)
{
    team.work(team.started++);
    if (++team.finished == team.count)
        stop_when_drained(fixture);
    return NULL;
}

uint64_t run_team(size_t count, member_fn *work)
{
    struct service_fixture *fixture = shared_fixture();
    pthread_t threads[MAX_TEAM];
    team.work = work;
    team.count = count;
    team.started = team.finished = team.start = 0;
    if (count > MAX_TEAM || pthread_barrier_init(&team.barrier, NULL, (unsigned)count) != 0)
        die("cannot make a team of %zu threads", count);
    for (size_t i = 0; i < count; i++)
        if (pthread_create(&threads[i], NULL, run_member, fixture) != 0)
            die("cannot start a thread");
    uv_run(&fixture->loop, UV_RUN_DEFAULT);
    uint64_t end = uv_hrtime();
    for (size_t i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    pthread_barrier_destroy(&team.barrier);
    return end;
}

void wait_for_team(void)
{
    pthread_barrier_wait(&team.barrier);
}

void start_together(void)
{
    uint64_t unset = 0;
    wait_for_team();
    atomic_compare_exchange_strong(&team.start, &unset, uv_hrtime());
}

uint64_t team_start(void)
{
    return team.start;
}
