/* What a client asks of a compile helper, and the answer. Decoded values point into the bytes. */
#ifndef PS_WIRE_COMPILE_H
#define PS_WIRE_COMPILE_H

#include "base/bytes.h"
#include "wire/startup.h"

#include <penstock/program.h>

enum { PS_MAX_COMPILE_REPLY_BYTES = 1 << 30, PS_MAX_SYMBOL_BYTES = 2048 };

struct ps_compile_request {
    struct ps_target target;
    const char *name;
    const char *source;
    size_t source_size;
};

void ps_compile_request_encode(const struct ps_compile_request *request, struct ps_bytes *out);
bool ps_compile_request_decode(const struct ps_bytes *bytes, struct ps_compile_request *request);

struct ps_param {
    penstock_param public;
    uint32_t alignment; /* of the parameter itself, so a pointer's own */
};

struct ps_kernel {
    penstock_kernel public;
    const char *symbol; /* what the device looks up in the image */
    struct ps_param *params;
};

struct ps_compile_reply {
    int status;
    const char *message;
    const char *log;
    const char *compiler;
    const char *image;
    size_t image_size;
    struct ps_kernel *kernels;
    size_t kernel_count;
};

/* The size of the parameter itself. */
static inline uint64_t ps_param_size(const struct ps_param *param)
{
    return param->public.flags & PENSTOCK_PARAM_POINTER ? sizeof(uint64_t)
                                                        : param->public.element_size;
}

/* A reply is its head and its image. They are apart so that the client can keep just the head. */
void ps_compile_reply_encode(const struct ps_compile_reply *reply, struct ps_bytes *out);

/* Copies the head into `head`. Returns 0, -EINVAL or -ENOMEM. Free the reply in every case. */
int ps_compile_reply_decode(const struct ps_bytes *bytes, struct ps_bytes *head,
                            struct ps_compile_reply *reply);
void ps_compile_reply_free(struct ps_compile_reply *reply);

#endif
