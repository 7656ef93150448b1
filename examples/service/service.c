#include "service.h"

#include <stdarg.h>
#include <stdio.h>

struct service service;
_Thread_local uv_loop_t *thread_loop;

void log_line(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    flockfile(stderr); /* Another thread's line must not come between the pieces. */
    (void)fputs("service: ", stderr);
    (void)vfprintf(stderr, format, arguments);
    (void)fputc('\n', stderr);
    funlockfile(stderr);
    va_end(arguments);
}
