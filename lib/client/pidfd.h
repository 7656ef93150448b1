/* The pidfd calls, which glibc wraps only from 2.36. */
#ifndef PS_CLIENT_PIDFD_H
#define PS_CLIENT_PIDFD_H

#include <signal.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

static inline int ps_pidfd_open(pid_t pid)
{
    return (int)syscall(SYS_pidfd_open, pid, 0);
}

static inline void ps_pidfd_kill(int fd)
{
    syscall(SYS_pidfd_send_signal, fd, SIGKILL, NULL, 0);
}

/* Leaves `info` as it was if the host has reaped the child, or ignores SIGCHLD. */
static inline void ps_pidfd_reap(int fd, siginfo_t *info)
{
    enum { BY_PIDFD = 3 };
    waitid((idtype_t)BY_PIDFD, (id_t)fd, info, WEXITED | WNOHANG);
}

#endif
