/* The command line. */
#ifndef SERVICE_SETTINGS_H
#define SERVICE_SETTINGS_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/socket.h>

enum { MAX_THREADS = 256 };

struct address {
    const char *text;
    struct sockaddr_storage socket;
};

struct settings {
    const char *kernel_path;
    const char *kernel_name; /* NULL for the file's only kernel */
    const char *device;
    struct address listen;
    struct address admin;
    uint32_t threads;
    uint32_t pool_bytes;
    uint32_t max_request_bytes;
    uint32_t max_connections;
    uint32_t queue_limit;
    uint32_t kernel_timeout_ms;
    uint32_t io_timeout_ms;
    uint32_t idle_timeout_ms;
    uint32_t watch_interval_ms;
    uint32_t restart_limit;
    uint32_t waiting; /* penstock_waiting */
    bool echoes;
};

/* Exits after --help. If the command line is wrong, prints the cause and exits with status 2. */
struct settings settings_parse(int argc, char **argv);

#endif
