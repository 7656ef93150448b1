#include "kernel_file.h"

#include "counts.h"
#include "pipeline.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

/* The path is polled. A watch on the file would be lost when an editor renames another over it, and
 * a watch on its directory would miss a change behind a symbolic link. */
static struct {
    uv_timer_t timer;
    struct stat last_seen;
    struct stat last_tried;
    penstock_program *compiling;
    void (*on_first_load)(bool succeeded); /* NULL once it has been called */
} watch;

static void finish_load(const char *problem)
{
    const char *path = service.settings.kernel_path;
    void (*on_first_load)(bool) = watch.on_first_load;
    watch.on_first_load = NULL;
    if (on_first_load) {
        if (problem)
            log_line("cannot serve %s: %s", path, problem);
        on_first_load(!problem);
    } else if (problem) {
        count_add(COUNT_REFUSED_RELOADS, 1);
        log_line("the old kernel stays, since %s is refused: %s", path, problem);
    } else {
        count_add(COUNT_RELOADS, 1);
        log_line("reloaded %s", path);
    }
}

static void on_compiled(penstock_program *program, int status, void *user)
{
    (void)user;
    if (program != watch.compiling)
        return;
    watch.compiling = NULL;
    const char *log = penstock_program_log(program);
    if (status == PENSTOCK_ECOMPILE) {
        finish_load(log);
    } else if (status != 0) {
        finish_load(penstock_last_error());
    } else {
        (void)fputs(log, stderr); /* The log warns if the kernel does not coalesce. */
        finish_load(pipeline_use_program(program));
    }
    penstock_program_release(program);
}

/* Without this, a slow compile could finish last, and replace a newer version with an older one. */
static void cancel_compile(void)
{
    penstock_program_release(watch.compiling);
    watch.compiling = NULL;
}

/* Returns NULL, or the cause of a failure. The caller frees `*text` in either case. */
static const char *read_source(char **text, size_t *size)
{
    struct stat info;
    if (stat(service.settings.kernel_path, &info) != 0)
        return strerror(errno);
    if (!S_ISREG(info.st_mode))
        return "it is not a regular file";
    if (info.st_size > PENSTOCK_MAX_SOURCE_BYTES)
        return "it is longer than 16 MiB";
    if (!(*text = calloc((size_t)info.st_size + 1, 1)))
        return strerror(ENOMEM);
    FILE *file = fopen(service.settings.kernel_path, "rbe");
    if (!file)
        return strerror(errno);
    *size = fread(*text, 1, (size_t)info.st_size, file);
    const char *problem = ferror(file) ? strerror(errno) : NULL;
    (void)fclose(file);
    return problem;
}

static void load(void)
{
    cancel_compile();
    watch.last_tried = watch.last_seen;
    penstock_compile_options options = {PENSTOCK_COMPILE_INIT, .name = service.settings.kernel_path,
                                        .flags = PENSTOCK_COMPILE_COALESCE, .on_done = on_compiled};
    char *text = NULL;
    const char *problem = read_source(&text, &options.source_size);
    options.source = text;
    if (!problem && penstock_compile(service.runtime, &options, &watch.compiling) != 0)
        problem = penstock_last_error();
    free(text);
    if (problem)
        finish_load(problem);
    else
        log_line("compiling %s", service.settings.kernel_path);
}

/* Returns a zeroed struct if the file does not exist. */
static struct stat stat_kernel_file(void)
{
    struct stat info;
    return stat(service.settings.kernel_path, &info) == 0 ? info : (struct stat){0};
}

static bool are_same(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino && a->st_size == b->st_size &&
           a->st_ctim.tv_sec == b->st_ctim.tv_sec && a->st_ctim.tv_nsec == b->st_ctim.tv_nsec;
}

/* A version has to be seen twice, since an editor may be halfway through saving it. */
static void on_tick(uv_timer_t *timer)
{
    (void)timer;
    struct stat now = stat_kernel_file();
    bool has_settled = are_same(&now, &watch.last_seen);
    watch.last_seen = now;
    if (has_settled && !are_same(&now, &watch.last_tried))
        load();
}

void kernel_file_watch(void (*on_first_load)(bool succeeded))
{
    uint32_t interval = service.settings.watch_interval_ms;
    watch.on_first_load = on_first_load;
    watch.last_seen = stat_kernel_file();
    uv_timer_init(service.main_loop, &watch.timer);
    uv_timer_start(&watch.timer, on_tick, interval, interval);
    load();
}

void kernel_file_close(void)
{
    cancel_compile();
    uv_close((uv_handle_t *)&watch.timer, NULL);
}
