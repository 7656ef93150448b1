/* Holds back a device's queued work, and runs it one step at a time in an order drawn from a seed:
 * any order that streams and events allow. Work that lacks a wait then goes wrong for certain. */
#ifndef TESTS_SUPPORT_REORDERING_H
#define TESTS_SUPPORT_REORDERING_H

#include "device/device.h"

struct reordering {
    unsigned seed;
    unsigned stream_without_waits;  /* counted from 1, in the order of their creation */
    unsigned launches_before_start; /* no batch moves until this many launches are queued */
};

void add_reordering(struct ps_device_ops *ops, struct reordering settings);

#endif
