#include "spinning.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

struct prelaunch_counts *watch_prelaunches(penstock_options *options, const char *orders)
{
    const char *path = scratch_file("counts", "");
    int fd = open(path, O_RDWR | O_CLOEXEC);
    assert_int_equal(ftruncate(fd, sizeof(struct prelaunch_counts)), 0);
    struct prelaunch_counts *counts =
        mmap(NULL, sizeof *counts, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    assert_true(counts != MAP_FAILED && close(fd) == 0);
    give_orders("TEST_PRELAUNCHES=%s %s", path, orders);
    options->worker_path = TEST_WORKER_PATH;
    options->waiting = PENSTOCK_WAIT_SPIN;
    return counts;
}

void check_prelaunches(struct prelaunch_counts *counts)
{
    assert_int_equal(counts->blocked, 0);
    assert_int_equal(counts->unordered, 0);
    assert_int_equal(munmap(counts, sizeof *counts), 0);
}
