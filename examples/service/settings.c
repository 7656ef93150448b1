#include "settings.h"

#include <penstock/penstock.h>

#include <ctype.h>
#include <getopt.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <uv.h>

enum { EXIT_USAGE = 2, DAY_MS = 24 * 60 * 60 * 1000 };

/* One of `text`, `address`, `number` and `flag` receives the value. */
struct setting {
    const char *name;
    const char *value_name;
    const char *default_value;
    const char *help;
    const char **text;
    struct address *address;
    uint32_t *number;
    uint32_t max;
    bool *flag;
};

static struct settings chosen;
static const char *waiting_name;

static const struct setting table[] = {
    {"--name", "KERNEL", NULL, "which kernel, if the file has several", &chosen.kernel_name},
    {"--device", "DEVICE", NULL, "as in penstock_options (default: $PENSTOCK_DEVICE, or auto)",
     &chosen.device},
    {"--listen", "ADDRESS", "127.0.0.1:0", "for requests; with port 0 the system picks one",
     .address = &chosen.listen},
    {"--admin", "ADDRESS", "127.0.0.1:0", "for /metrics and /healthz", .address = &chosen.admin},
    {"--threads", "N", "1", "that serve connections, each with a part of the pool",
     .number = &chosen.threads, .max = MAX_THREADS},
    {"--pool", "BYTES", "268435456", "pinned memory for requests and replies",
     .number = &chosen.pool_bytes, .max = UINT32_MAX},
    {"--max-request", "BYTES", "4194304", "the longest body", .number = &chosen.max_request_bytes,
     .max = 1U << 30},
    {"--max-connections", "N", "512", "more are refused", .number = &chosen.max_connections,
     .max = 1U << 20},
    {"--queue-limit", "N", "4096", "requests that one thread has submitted at once",
     .number = &chosen.queue_limit, .max = PENSTOCK_MAX_QUEUE_LIMIT},
    {"--kernel-timeout", "MS", "2000", "for a launch", .number = &chosen.kernel_timeout_ms,
     .max = DAY_MS},
    {"--io-timeout", "MS", "5000", "for a client to send a frame or take a reply",
     .number = &chosen.io_timeout_ms, .max = DAY_MS},
    {"--idle-timeout", "MS", "300000", "for a connection with no request",
     .number = &chosen.idle_timeout_ms, .max = DAY_MS},
    {"--watch-interval", "MS", "250", "between checks of the kernel's file",
     .number = &chosen.watch_interval_ms, .max = DAY_MS},
    {"--restart-limit", "N", "8", "workers that fail in a row until a device is lost",
     .number = &chosen.restart_limit, .max = 1000},
    {"--waiting", "HOW", "adaptive", "adaptive, spin or sleep", &waiting_name},
    {"--echo", "", NULL, "submit nothing, and answer each request with its own body",
     .flag = &chosen.echoes},
    {NULL}};

__attribute__((format(printf, 1, 2), noreturn)) static void refuse(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    (void)fputs("service: ", stderr);
    (void)vfprintf(stderr, format, arguments);
    (void)fputs("; see --help\n", stderr);
    va_end(arguments);
    exit(EXIT_USAGE);
}

static void print_help(void)
{
    printf("usage: service FILE.cu [OPTION...]\n\n"
           "Serves a kernel(const In *input, Out *output, unsigned count) over TCP.\n"
           "An ADDRESS is numeric, as 127.0.0.1:7070 or [::1]:7070.\n\n");
    for (const struct setting *setting = table; setting->name; setting++) {
        printf("  %-17s %-7s  %s", setting->name, setting->value_name, setting->help);
        if (setting->default_value)
            printf(" (default: %s)", setting->default_value);
        printf("\n");
    }
}

static bool parse_number(const char *text, uint32_t max, uint32_t *number)
{
    char *end;
    unsigned long long value = strtoull(text, &end, 10);
    *number = (uint32_t)value;
    return isdigit((unsigned char)text[0]) && *end == '\0' && value <= max;
}

static bool parse_address(const char *text, struct address *address)
{
    address->text = text;
    const char *colon = strrchr(text, ':');
    uint32_t port;
    char host[INET6_ADDRSTRLEN + 2];
    if (!colon || !parse_number(colon + 1, UINT16_MAX, &port) ||
        (size_t)(colon - text) >= sizeof host)
        return false;
    int length = (int)(colon - text);
    bool is_ip6 = text[0] == '[' && colon[-1] == ']';
    (void)snprintf(host, sizeof host, "%.*s", length - 2 * is_ip6, text + is_ip6);
    return is_ip6 ? uv_ip6_addr(host, (int)port, (struct sockaddr_in6 *)&address->socket) == 0
                  : uv_ip4_addr(host, (int)port, (struct sockaddr_in *)&address->socket) == 0;
}

static void assign(const struct setting *setting, const char *value)
{
    if (setting->flag)
        *setting->flag = true;
    if (setting->text)
        *setting->text = value;
    if (setting->address && !parse_address(value, setting->address))
        refuse("%s takes a numeric address and a port, as 127.0.0.1:7070, and not \"%s\"",
               setting->name, value);
    if (setting->number &&
        (!parse_number(value, setting->max, setting->number) || *setting->number == 0))
        refuse("%s takes a whole number from 1 to %u, and not \"%s\"", setting->name, setting->max,
               value);
}

static uint32_t find_waiting(const char *name)
{
    static const char *const names[] = {[PENSTOCK_WAIT_ADAPTIVE] = "adaptive",
                                        [PENSTOCK_WAIT_SPIN] = "spin",
                                        [PENSTOCK_WAIT_SLEEP] = "sleep"};
    for (uint32_t i = 0; i < sizeof names / sizeof names[0]; i++)
        if (strcmp(names[i], name) == 0)
            return i;
    refuse("--waiting takes adaptive, spin or sleep, and not \"%s\"", name);
}

static void set_kernel_path(const char *path)
{
    if (chosen.kernel_path)
        refuse("it serves one file, but got %s and %s", chosen.kernel_path, path);
    chosen.kernel_path = path;
}

static void parse_arguments(int argc, char **argv)
{
    /* getopt_long() returns FIRST_SETTING + i for table[i], and NOT_AN_OPTION for a file name. */
    enum { NOT_AN_OPTION = 1, HELP = 256, FIRST_SETTING };
    struct option options[sizeof table / sizeof *table + 1] = {{"help", no_argument, NULL, HELP}};
    for (int i = 0; table[i].name; i++)
        options[i + 1] = (struct option){table[i].name + strlen("--"),
                                         table[i].flag ? no_argument : required_argument, NULL,
                                         FIRST_SETTING + i};
    for (;;) {
        const char *word = argv[optind];
        int found = getopt_long(argc, argv, "-:", options, NULL);
        switch (found) {
        case -1: /* Anything that is left came after "--". */
            while (optind < argc)
                set_kernel_path(argv[optind++]);
            return;
        case NOT_AN_OPTION:
            set_kernel_path(optarg);
            break;
        case HELP:
            print_help();
            exit(EXIT_SUCCESS);
        case ':':
            refuse("%s needs a value", word);
        case '?':
            refuse("there is no option %s", word);
        default:
            assign(&table[found - FIRST_SETTING], optarg);
        }
    }
}

struct settings settings_parse(int argc, char **argv)
{
    /* The library's own default would not fall back on the CPU. */
    const char *device = getenv("PENSTOCK_DEVICE");
    chosen.device = device && device[0] ? device : "auto";
    for (const struct setting *setting = table; setting->name; setting++)
        if (setting->default_value)
            assign(setting, setting->default_value);
    parse_arguments(argc, argv);
    if (!chosen.kernel_path)
        refuse("name the file that has the kernel");
    chosen.waiting = find_waiting(waiting_name);
    return chosen;
}
