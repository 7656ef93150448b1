/* The runtime's health, as the user reads it and is told of it. */
#ifndef PS_CLIENT_HEALTH_H
#define PS_CLIENT_HEALTH_H

#include "client/state.h"

/* For the supervisor, with the lock held: sends events for what has changed. */
void ps_health_publish(penstock_runtime *runtime);

#endif
