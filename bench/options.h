/* The benchmark's command line. A part is one name that --only accepts. */
#ifndef BENCH_OPTIONS_H
#define BENCH_OPTIONS_H

#include <penstock/penstock.h>

#include <stdbool.h>

struct bench_options {
    const char *json_path;
    const char *trace_directory;
    unsigned repeats;
    bool has_only;
    bool is_quick;
    bool without_peers;
    bool has_equal_lengths;
    bool depths[PENSTOCK_MAX_DEPTH + 1]; /* indexed by depth */
};

/* Dies with a message if the arguments are wrong. */
const struct bench_options *parse_options(int argc, char **argv);

/* The parts that --only names are selected. Without it, all are, or a few under --quick. */
bool is_selected(const char *part);
bool is_any_service_part_selected(void);

#endif
