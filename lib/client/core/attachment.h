/* Has a libuv loop watch a descriptor, for a runtime or a queue, and tells that owner when the host
 * ends the loop. Only the loop's thread uses an attachment. */
#ifndef PS_CLIENT_CORE_ATTACHMENT_H
#define PS_CLIENT_CORE_ATTACHMENT_H

#include "client/core/core.h"

/* All of these run without the lock and with thread cancellation disabled, and never in a forked
 * child. After either of the last two, the attachment is gone. */
struct ps_attachment_ops {
    bool (*on_readable)(void *owner); /* returns whether to leave the loop */
    void (*on_left)(void *owner);
    void (*on_closed_by_host)(void *owner);
};

struct ps_attachment_options {
    struct ps_core *core;
    struct uv_loop_s *loop;
    int fd;
    const struct ps_attachment_ops *ops;
    void *owner;
};

struct ps_attachment;

/* Returns NULL after a failure, and the loop then has no new handle. */
struct ps_attachment *ps_attach(struct ps_attachment_options options, struct ps_error *error);

/* Ends the calls to an owner whose handles the host is closing. */
void ps_attachment_disown(struct ps_attachment *attachment);

#endif
