/* The test's side of prelaunches.h. */
#ifndef TESTS_SUPPORT_SPINNING_H
#define TESTS_SUPPORT_SPINNING_H

#include "prelaunches.h"
#include "rig.h"

/* Makes the options those of a spinning worker that prelaunches on either device, and gives it
 * these `orders` too. Returns what it counts. */
struct prelaunch_counts *watch_prelaunches(penstock_options *options, const char *orders);

/* Asserts that the workers kept the rules, and frees the counts. Call it after the close. */
void check_prelaunches(struct prelaunch_counts *counts);

#endif
