/* The command line of signal_chain.c, with the taps that it names. */
#ifndef SIGNAL_SETTINGS_H
#define SIGNAL_SETTINGS_H

#include "cli/file_id.h"

#include <stddef.h>
#include <stdint.h>

enum { MAX_LISTED = 64 };

struct taps {
    uint64_t start; /* the first sample that they filter */
    float *values;
    uint64_t count;
    struct file_id file; /* all zeros if they came from a pipe */
};

struct signal_settings {
    const char *device;
    char *const *paths; /* the input and the two outputs */
    uint64_t factor;
    uint64_t window;

    uint64_t sizes[MAX_LISTED]; /* of batches, in turn */
    size_t size_count;
    uint64_t largest_size;

    struct taps taps[MAX_LISTED]; /* in the order of their starts */
    size_t taps_count;
    uint64_t most_taps;
};

/* Prints the cause of a failure, and returns an exit status. Free the settings in every case. */
int signal_settings_take(int argc, char **argv, struct signal_settings *settings);
void signal_settings_free(struct signal_settings *settings);

#endif
