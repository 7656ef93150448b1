#include "device/cpu/heap.h"

#include "base/numbers.h"

#include <pthread.h>
#include <search.h>
#include <stdlib.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* guards the tree */
static void *tree;                                       /* of struct ps_window, for tsearch() */

/* Windows that overlap compare as equal. An empty one still has an address of its own. */
static int compare(const void *first, const void *second)
{
    const struct ps_window *a = first;
    const struct ps_window *b = second;
    if (a->start < b->start)
        return b->start - a->start < a->size ? 0 : -1;
    return a->start - b->start < ps_max(b->size, 1) ? 0 : 1;
}

static struct ps_window *find(uintptr_t address)
{
    struct ps_window **node = tfind(&(struct ps_window){address, 1}, &tree, compare);
    return node ? *node : NULL;
}

void *ps_heap_allocate(size_t size)
{
    void *memory = calloc(ps_max(size, 1), 1);
    struct ps_window *window = memory ? malloc(sizeof *window) : NULL;
    bool is_listed = false;
    if (window) {
        *window = (struct ps_window){(uintptr_t)memory, size};
        pthread_mutex_lock(&lock);
        is_listed = tsearch(window, &tree, compare) != NULL;
        pthread_mutex_unlock(&lock);
    }
    if (is_listed)
        return memory;
    free(window);
    free(memory);
    return NULL;
}

void ps_heap_free(void *memory)
{
    pthread_mutex_lock(&lock);
    struct ps_window *window = find((uintptr_t)memory);
    if (window)
        tdelete(window, &tree, compare);
    pthread_mutex_unlock(&lock);
    free(window);
    free(memory);
}

bool ps_heap_holds(uintptr_t address, uint64_t size)
{
    pthread_mutex_lock(&lock);
    const struct ps_window *window = find(address);
    bool holds = window && ps_window_holds(*window, address, size);
    pthread_mutex_unlock(&lock);
    return holds;
}
