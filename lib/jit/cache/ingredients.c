#include "jit/cache/ingredients.h"

#include "base/clock.h"
#include "base/hash.h"
#include "base/io.h"

#include <penstock/program.h>

#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

/* An entry is this number, a hash and a path. */
enum { BY_STAMP, BY_CONTENTS };

static int64_t nanoseconds(struct timespec time)
{
    return (int64_t)((uint64_t)time.tv_sec * PS_SECOND + (uint64_t)time.tv_nsec);
}

void ps_ingredients_begin(struct ps_ingredients *ingredients)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    *ingredients = (struct ps_ingredients){.start = nanoseconds(now)};
}

/* The time of the last change of status is the one that no tool can set back. `settled` gets the
 * time from which another change would show, given how coarse the file's clock is. */
static struct ps_hash stamp(const char *path, int64_t *settled)
{
    struct stat facts;
    *settled = 0;
    if (stat(path, &facts) != 0)
        return (struct ps_hash){0};
    uint64_t tick = facts.st_ctim.tv_nsec == 0 ? 2 * PS_SECOND : 20 * PS_MILLISECOND;
    *settled = nanoseconds(facts.st_ctim) + (int64_t)tick;
    int64_t parts[] = {(int64_t)facts.st_ino, facts.st_size, nanoseconds(facts.st_mtim),
                       nanoseconds(facts.st_ctim)};
    return ps_hash_of(parts, sizeof parts);
}

static int compare_paths(const void *a, const void *b)
{
    return strcmp(a, b);
}

static bool is_new(struct ps_ingredients *ingredients, const char *path)
{
    if (tfind(path, &ingredients->paths, compare_paths))
        return false;
    char *copy = strdup(path);
    if (copy && tsearch(copy, &ingredients->paths, compare_paths))
        return true; // NOLINT(clang-analyzer-unix.Malloc): the tree has it
    free(copy);
    ps_ingredients_doubt(ingredients, true);
    return false;
}

static void add(struct ps_ingredients *ingredients, uint64_t kind, struct ps_hash hash,
                const char *path)
{
    ps_bytes_put_u64(&ingredients->list, kind);
    ps_bytes_put(&ingredients->list, &hash, sizeof hash);
    ps_bytes_put_string(&ingredients->list, path);
    ps_ingredients_doubt(ingredients, ingredients->list.failed);
}

bool ps_ingredients_note_file(struct ps_ingredients *ingredients, const char *path)
{
    if (!is_new(ingredients, path))
        return false;
    int64_t settled;
    add(ingredients, BY_STAMP, stamp(path, &settled), path);
    /* The compiler may have seen it as it was before. */
    if (settled > ingredients->start)
        ingredients->gap = "a file that it depends on has only just changed";
    return true;
}

void ps_ingredients_note_along(struct ps_ingredients *ingredients, const char *folders,
                               const char *name)
{
    while (folders && *folders) {
        char path[PATH_MAX];
        int length = (int)strcspn(folders, ":");
        ps_format(path, sizeof path, "%.*s/%s", length, folders, name);
        ps_ingredients_note_file(ingredients, path);
        folders += length + (folders[length] == ':');
    }
}

void ps_ingredients_note_contents(struct ps_ingredients *ingredients, const char *path,
                                  const struct ps_bytes *contents)
{
    if (is_new(ingredients, path))
        add(ingredients, BY_CONTENTS, ps_hash_of(contents->data, contents->size), path);
}

static bool is_unchanged(uint64_t kind, struct ps_hash noted, const char *path)
{
    int64_t settled;
    if (kind == BY_STAMP)
        return ps_hashes_match(noted, stamp(path, &settled));
    struct ps_bytes contents = {0};
    bool same = ps_read_file(path, PENSTOCK_MAX_SOURCE_BYTES, &contents) == 0 &&
                ps_hashes_match(noted, ps_hash_of(contents.data, contents.size));
    ps_bytes_free(&contents);
    return same;
}

bool ps_ingredients_are_unchanged(struct ps_reader list)
{
    while (list.left > 0) {
        uint64_t kind = ps_read_at_most(&list, BY_CONTENTS);
        struct ps_hash noted;
        ps_read(&list, &noted, sizeof noted);
        const char *path = ps_read_string(&list);
        if (list.failed || !is_unchanged(kind, noted, path))
            return false;
    }
    return !list.failed;
}
