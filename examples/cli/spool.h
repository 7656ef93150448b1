/* Finding the size of a pipe, by reading it to its end. */
#ifndef CLI_SPOOL_H
#define CLI_SPOOL_H

#include "input.h"

/* Copies the input to a nameless file in $TMPDIR, which it is then read from. */
int spool_input(struct input *input);

#endif
