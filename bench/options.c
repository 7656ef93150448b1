#include "options.h"

#include "harness/failure.h"
#include "harness/sample.h"

#include <errno.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MIN_REPEATS = 5, DEFAULT_REPEATS = 51 };

static const char *const part_names[] = {
    "throughput", "recovery", "operations", "chain",    "guard",  "cache",     "cpu",
    "statistics", "verdicts", "timelines",  "sizes",    "shapes", "neighbour", "reduction",
    "plain",      "latency",  "messages",   "priority", "idle",   "scaling",   "threads"};

enum { PART_COUNT = sizeof part_names / sizeof *part_names, FIRST_SERVICE_PART = 10 };

static struct bench_options options;
static bool selected[PART_COUNT];

static _Noreturn void die_of_usage(void)
{
    (void)fputs("the parts are", stderr);
    for (size_t i = 0; i < PART_COUNT; i++)
        (void)fprintf(stderr, " %s,", part_names[i]);
    (void)fprintf(stderr, " and service for those from %s on\n", part_names[FIRST_SERVICE_PART]);
    die("usage: bench/run [--quick] [--json FILE] [--repeats N] [--depths N,N,...] "
        "[--only PART,PART,...] [--no-peers] [--equal-lengths] [--traces DIRECTORY]");
}

static size_t find_part(const char *name)
{
    for (size_t i = 0; i < PART_COUNT; i++)
        if (strcmp(part_names[i], name) == 0)
            return i;
    die_of_usage();
}

bool is_selected(const char *part)
{
    return selected[find_part(part)];
}

bool is_any_service_part_selected(void)
{
    for (size_t i = FIRST_SERVICE_PART; i < PART_COUNT; i++)
        if (selected[i])
            return true;
    return false;
}

static void select_parts_from(size_t first)
{
    for (size_t i = first; i < PART_COUNT; i++)
        selected[i] = true;
}

static void select_parts(char *list)
{
    for (const char *word; (word = strsep(&list, ","));) {
        if (strcmp(word, "service") == 0)
            select_parts_from(FIRST_SERVICE_PART);
        else
            selected[find_part(word)] = true;
    }
}

static unsigned parse_number(const char *text, const char *option, unsigned min, unsigned max)
{
    char *end;
    unsigned long number = strtoul(text, &end, 10);
    if (*end || number < min || number > max)
        die("%s takes a number from %u to %u", option, min, max);
    return (unsigned)number;
}

static void parse_depths(char *list)
{
    char *rest = NULL;
    for (char *word = strtok_r(list, ",", &rest); word; word = strtok_r(NULL, ",", &rest))
        options.depths[parse_number(word, "--depths", 1, PENSTOCK_MAX_DEPTH)] = true;
}

static void parse_option(int letter)
{
    switch (letter) {
    case 'j':
        options.json_path = optarg;
        break;
    case 'r':
        options.repeats = parse_number(optarg, "--repeats", MIN_REPEATS, MAX_REPEATS);
        break;
    case 'd':
        parse_depths(optarg);
        break;
    case 'o':
        options.has_only = true;
        select_parts(optarg);
        break;
    case 'n':
        options.without_peers = true;
        break;
    case 'e':
        options.has_equal_lengths = true;
        break;
    case 't':
        options.trace_directory = optarg;
        break;
    case 'q':
        options.is_quick = options.without_peers = true;
        break;
    default:
        die_of_usage();
    }
}

static void apply_defaults(void)
{
    char quick_parts[] = "throughput,recovery,operations,guard,cpu,sizes,latency";
    if (options.repeats == 0)
        options.repeats = options.is_quick ? MIN_REPEATS : DEFAULT_REPEATS;
    if (options.has_only)
        return;
    if (options.is_quick)
        select_parts(quick_parts);
    else
        select_parts_from(0);
}

const struct bench_options *parse_options(int argc, char **argv)
{
    static const struct option known[] = {{"json", required_argument, NULL, 'j'},
                                          {"repeats", required_argument, NULL, 'r'},
                                          {"depths", required_argument, NULL, 'd'},
                                          {"only", required_argument, NULL, 'o'},
                                          {"no-peers", no_argument, NULL, 'n'},
                                          {"traces", required_argument, NULL, 't'},
                                          {"quick", no_argument, NULL, 'q'},
                                          {"equal-lengths", no_argument, NULL, 'e'},
                                          {0}};
    options = (struct bench_options){0};
    memset(selected, 0, sizeof selected);
    for (int letter; (letter = getopt_long(argc, argv, "", known, NULL)) != -1;)
        parse_option(letter);
    if (optind < argc)
        die_of_usage();
    apply_defaults();
    if (options.has_only && is_selected("timelines") && !options.trace_directory)
        die("the part timelines takes --traces DIRECTORY");
    if (options.trace_directory && access(options.trace_directory, W_OK | X_OK) != 0)
        die("cannot write in %s: %s", options.trace_directory, strerror(errno));
    return &options;
}
