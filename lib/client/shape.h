/* Launch shapes: the user's, checked against the device's limits. */
#ifndef PS_CLIENT_SHAPE_H
#define PS_CLIENT_SHAPE_H

#include "wire/messages.h"
#include "wire/startup.h"

/* Lays element `index` of the user's shapes over `shape`. */
int ps_shape_overlay(struct ps_wire_shape *shape, const penstock_shape *given, size_t stride,
                     size_t index, const struct ps_launch_limits *limits, struct ps_error *error);

/* Whether a batch can be launched in it, which a pipeline's own shape need not be. */
int ps_shape_check_complete(const struct ps_wire_shape *shape, struct ps_error *error);

#endif
