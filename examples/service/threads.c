#include "threads.h"

#include "server.h"
#include "work.h"

#include <pthread.h>

struct thread {
    pthread_t id;
    uv_loop_t loop;
    uv_async_t wake;
    uv_sem_t started;
    bool has_queue; /* set before `started` is posted */

    pthread_mutex_t lock; /* guards the rest */
    struct list arrivals;
    bool must_stop;
};

static struct thread threads[MAX_THREADS];
static size_t thread_count;
static size_t next_thread;

/* The connections that have ended, and that the main thread has yet to hear of. */
static struct {
    uv_async_t wake;
    atomic_size_t count;
    void (*callback)(void);
} ended;

/* The next three functions run on the serving threads. */

static void report_connection_ended(void)
{
    ended.count++;
    uv_async_send(&ended.wake);
}

static void on_wake(uv_async_t *wake)
{
    struct thread *thread = wake->data;
    pthread_mutex_lock(&thread->lock);
    for (struct connection *connection; (connection = list_pop(&thread->arrivals));)
        server_add(connection);
    bool must_stop = thread->must_stop;
    pthread_mutex_unlock(&thread->lock);

    if (service.is_draining)
        server_drain();
    if (must_stop) {
        server_close();
        uv_close((uv_handle_t *)wake, NULL);
    }
}

static void *serve(void *argument)
{
    struct thread *thread = argument;
    pthread_setname_np(pthread_self(), "serving");
    thread_loop = &thread->loop;
    server_open(report_connection_ended);
    thread->has_queue = work_open();
    uv_sem_post(&thread->started);
    uv_run(thread_loop, UV_RUN_DEFAULT);
    return NULL;
}

static void on_connections_ended(uv_async_t *wake)
{
    (void)wake;
    for (size_t count = atomic_exchange(&ended.count, 0); count > 0; count--)
        ended.callback();
}

/* Returns a status of libuv's. After a failure the process exits, so nothing is undone. */
static int start_thread(struct thread *thread)
{
    *thread = (struct thread){.wake.data = thread, .lock = PTHREAD_MUTEX_INITIALIZER};
    int status = uv_loop_init(&thread->loop);
    if (status == 0)
        status = uv_async_init(&thread->loop, &thread->wake, on_wake);
    if (status == 0)
        status = uv_sem_init(&thread->started, 0);
    if (status == 0)
        status = uv_translate_sys_error(pthread_create(&thread->id, NULL, serve, thread));
    if (status == 0)
        uv_sem_wait(&thread->started);
    return status;
}

bool threads_start(void (*on_connection_ended)(void))
{
    int status = uv_async_init(service.main_loop, &ended.wake, on_connections_ended);
    if (status == 0)
        ended.callback = on_connection_ended;
    while (status == 0 && thread_count < service.settings.threads) {
        status = start_thread(&threads[thread_count]);
        if (status == 0 && !threads[thread_count++].has_queue)
            return false;
    }
    if (status != 0)
        log_line("cannot start a thread: %s", uv_strerror(status));
    return status == 0;
}

void threads_hand_over(struct connection *connection)
{
    struct thread *thread = &threads[next_thread++ % thread_count];
    pthread_mutex_lock(&thread->lock);
    list_append(&thread->arrivals, &connection->in_server, connection);
    pthread_mutex_unlock(&thread->lock);
    uv_async_send(&thread->wake);
}

void threads_wake(void)
{
    for (size_t i = 0; i < thread_count; i++)
        uv_async_send(&threads[i].wake);
}

static void stop_thread(struct thread *thread)
{
    /* The lock is held for the send too, or the thread could close the handle first. */
    pthread_mutex_lock(&thread->lock);
    thread->must_stop = true;
    uv_async_send(&thread->wake);
    pthread_mutex_unlock(&thread->lock);
    pthread_join(thread->id, NULL);
    uv_sem_destroy(&thread->started);
    uv_loop_close(&thread->loop);
}

void threads_stop(void)
{
    while (thread_count > 0)
        stop_thread(&threads[--thread_count]);
    if (ended.callback)
        uv_close((uv_handle_t *)&ended.wake, NULL);
}
