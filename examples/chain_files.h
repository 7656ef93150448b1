/*
 * The files of signal_chain.c and image_chain.c: one input, and two outputs that appear whole or
 * not at all. The parts, and the exit statuses, are those of the penstock command.
 */
#ifndef CHAIN_FILES_H
#define CHAIN_FILES_H

#include "cli/input.h"
#include "cli/output.h"

struct chain_files {
    struct input input;
    struct output outputs[2];
};

/* `paths` are the input's and then the outputs'. */
int chain_files_open(struct chain_files *files, char *const *paths);

/* Refuses an output that would replace this file. `what` is as in "the input". */
int chain_files_spare(const struct chain_files *files, struct file_id file, const char *what);

/* Keeps the outputs only if `status` is CLI_DONE. Returns it, or the failure to keep them. */
int chain_files_finish(struct chain_files *files, int status);

#endif
