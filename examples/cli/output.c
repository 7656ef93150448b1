#include "output.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAX_LINKS = 40 };

static int fail_to_write(const struct output *output)
{
    return FAIL(CLI_BAD_INPUT, "cannot write %s: %s", output->name, strerror(errno));
}

static size_t folder_length(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? (size_t)(slash + 1 - path) : 0;
}

/* Writes the folder of `path`, and then `name`. */
static bool join_path(char *joined, const char *path, const char *name)
{
    size_t length = name[0] == '/' ? 0 : folder_length(path);
    if (length + strlen(name) >= PATH_MAX) {
        errno = ENAMETOOLONG;
        return false;
    }
    memmove(joined, path, length);
    memcpy(joined + length, name, strlen(name) + 1);
    return true;
}

/* A link stays a link, and the file that it points to is replaced, or made if it is missing. */
static bool find_target(struct output *output, const char *path)
{
    bool fits = join_path(output->target, "", path);
    for (int links = 0; fits && links < MAX_LINKS; links++) {
        char next[PATH_MAX] = "";
        if (readlink(output->target, next, sizeof next - 1) < 0)
            return errno == EINVAL || errno == ENOENT;
        fits = join_path(output->target, output->target, next);
    }
    errno = fits ? ELOOP : errno;
    return false;
}

static bool choose_hidden_name(const struct output *output, char *path)
{
    unsigned long long noise = 0;
    char name[40];
    if (getrandom(&noise, sizeof noise, 0) < 0)
        return false;
    (void)snprintf(name, sizeof name, ".penstock-%016llx", noise);
    return join_path(path, output->target, name);
}

static bool open_temporary(struct output *output, struct stat *folder_facts)
{
    char path[PATH_MAX];
    if (!join_path(path, output->target, ".") || stat(path, folder_facts) != 0)
        return false;
    output->fd = open(path, O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666);
    if (output->fd >= 0 || errno != EOPNOTSUPP || !choose_hidden_name(output, path))
        return output->fd >= 0;
    output->fd = open(path, O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0666);
    if (output->fd >= 0)
        memcpy(output->temporary, path, sizeof path);
    return output->fd >= 0;
}

static bool open_replacement(struct output *output, const char *path, const struct stat *old,
                             struct stat *folder_facts)
{
    output->replaces = true;
    /* Renaming would get past a file's own protection. */
    if ((old && access(path, W_OK) != 0) || !find_target(output, path) ||
        !open_temporary(output, folder_facts))
        return false;
    if (!old)
        return true;
    /* Only root may keep the owner, and the group's rights must not pass to another group. */
    bool same_group = fchown(output->fd, old->st_uid, old->st_gid) == 0 ||
                      fchown(output->fd, (uid_t)-1, old->st_gid) == 0;
    (void)fchmod(output->fd, old->st_mode & (same_group ? 0777 : 0707));
    return true;
}

int output_open(struct output *output, const char *path)
{
    bool is_stdout = strcmp(path, "-") == 0 || strcmp(path, "/dev/stdout") == 0;
    output->name = is_stdout ? "standard output" : path;
    struct stat old;
    struct stat facts;
    bool exists = !is_stdout && stat(path, &old) == 0;
    if (is_stdout || (exists && !S_ISREG(old.st_mode))) {
        output->fd = is_stdout ? STDOUT_FILENO : open(path, O_WRONLY | O_CLOEXEC);
        if (output->fd < 0 || fstat(output->fd, &facts) != 0)
            return fail_to_write(output);
    } else if (!open_replacement(output, path, exists ? &old : NULL, &facts)) {
        return fail_to_write(output);
    }
    output->device = facts.st_dev;
    output->inode = facts.st_ino;
    return CLI_DONE;
}

bool outputs_collide(const struct output *a, const struct output *b)
{
    return a->device == b->device && a->inode == b->inode && strcmp(a->name, "/dev/null") != 0 &&
           strcmp(a->target + folder_length(a->target), b->target + folder_length(b->target)) == 0;
}

int output_write(struct output *output, const void *data, uint64_t size)
{
    for (uint64_t done = 0; done < size;) {
        ssize_t more = write(output->fd, (const char *)data + done, size - done);
        if (more >= 0)
            done += (uint64_t)more;
        else if (errno == EAGAIN)
            poll(&(struct pollfd){.fd = output->fd, .events = POLLOUT}, 1, -1);
        else if (errno != EINTR)
            return fail_to_write(output);
    }
    /* The disk can then work beside the device, and not all at the end. */
    if (output->replaces && size >= 1 << 20)
        (void)sync_file_range(output->fd, (off_t)output->size, (off_t)size, SYNC_FILE_RANGE_WRITE);
    output->size += size;
    return CLI_DONE;
}

int output_secure(struct output *output)
{
    if (!output->replaces)
        return CLI_DONE;
    if (fsync(output->fd) != 0)
        return fail_to_write(output);
    if (output->temporary[0])
        return CLI_DONE;
    /* linkat() cannot replace a file, so there has to be a name to rename from. */
    char own[32];
    char path[PATH_MAX];
    (void)snprintf(own, sizeof own, "/proc/self/fd/%d", output->fd);
    if (!choose_hidden_name(output, path) ||
        linkat(AT_FDCWD, own, AT_FDCWD, path, AT_SYMLINK_FOLLOW) != 0)
        return fail_to_write(output);
    memcpy(output->temporary, path, sizeof path);
    return CLI_DONE;
}

int output_publish(struct output *output)
{
    if (output->replaces && rename(output->temporary, output->target) != 0)
        return fail_to_write(output);
    output->temporary[0] = '\0';
    return CLI_DONE;
}

void output_close(struct output *output)
{
    if (output->temporary[0])
        unlink(output->temporary);
    if (output->fd > STDERR_FILENO)
        close(output->fd);
}
