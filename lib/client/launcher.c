#include "client/launcher.h"

#include "base/failure.h"
#include "base/io.h"
#include "client/pidfd.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <stdlib.h>

#define WORKER_NAME "penstock-worker"

int ps_launcher_fail(const struct ps_launcher *launcher, int number, struct ps_error *error)
{
    char action[PS_MESSAGE_BYTES / 2];
    ps_format(action, sizeof action, "start %s", launcher->path);
    if (ps_fail_system(error, number, action) == PENSTOCK_ENOMEM)
        return PENSTOCK_ENOMEM;
    bool is_shortage = number == EMFILE || number == ENFILE || number == EAGAIN;
    return error->code = is_shortage ? PENSTOCK_ESYSTEM : PENSTOCK_ESETUP;
}

static bool try_path(struct ps_launcher *launcher, const char *folder, const char *rest)
{
    ps_format(launcher->path, sizeof launcher->path, "%s%s", folder, rest);
    launcher->executable_fd = open(launcher->path, O_PATH | O_CLOEXEC);
    return launcher->executable_fd >= 0;
}

static bool find_own_folder(char *folder)
{
    static const char anchor = 0;
    Dl_info library;
    char *slash = dladdr(&anchor, &library) && realpath(library.dli_fname, folder)
                      ? strrchr(folder, '/')
                      : NULL;
    if (slash)
        slash[1] = '\0';
    return slash != NULL;
}

static bool try_usual_places(struct ps_launcher *launcher)
{
    /* Where it lies in a build folder, in a prefix that has been moved, and as installed. */
    char folder[PATH_MAX];
    return (find_own_folder(folder) &&
            (try_path(launcher, folder, WORKER_NAME) ||
             try_path(launcher, folder, PS_WORKER_FROM_LIBDIR WORKER_NAME))) ||
           try_path(launcher, PS_WORKER_FOLDER, WORKER_NAME);
}

static int find_worker(struct ps_launcher *launcher, const char *path, struct ps_error *error)
{
    if (!path)
        path = secure_getenv("PENSTOCK_WORKER");
    bool chosen = path && path[0];
    if (chosen ? try_path(launcher, "", path) : try_usual_places(launcher))
        return 0;
    if (chosen || errno != ENOENT)
        return ps_launcher_fail(launcher, errno, error);
    return PS_FAIL(error, PENSTOCK_ESETUP,
                   WORKER_NAME " is neither beside the library nor in " PS_WORKER_FOLDER
                               ": install it, or set PENSTOCK_WORKER");
}

static int copy_environment(struct ps_launcher *launcher, struct ps_error *error)
{
    size_t count = 0;
    while (environ && environ[count])
        count++;
    launcher->environment = calloc(count + 1, sizeof *launcher->environment);
    if (!launcher->environment)
        return ps_fail_no_memory(error);
    for (size_t i = 0; i < count; i++)
        if (!(launcher->environment[i] = strdup(environ[i])))
            return ps_fail_no_memory(error);
    return 0;
}

int ps_launcher_open(struct ps_launcher *launcher, const char *path, struct ps_error *error)
{
    launcher->host_fd = ps_pidfd_open(getpid());
    if (launcher->host_fd < 0)
        return ps_fail_system(error, errno, "open a pidfd, which takes Linux 5.4 or later");
    int status = find_worker(launcher, path, error);
    return status == 0 ? copy_environment(launcher, error) : status;
}

void ps_launcher_close(struct ps_launcher *launcher)
{
    ps_close(&launcher->executable_fd);
    ps_close(&launcher->host_fd);
    for (char **entry = launcher->environment; entry && *entry; entry++)
        free(*entry);
    free(launcher->environment);
}
