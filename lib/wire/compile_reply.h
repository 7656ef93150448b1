/* A compile helper's reply. Decoded values point into the encoded bytes. */
#ifndef PS_WIRE_COMPILE_REPLY_H
#define PS_WIRE_COMPILE_REPLY_H

#include "base/bytes.h"

#include <penstock/program.h>

enum {
    PS_MAX_IMAGE_BYTES = 256 << 20,
    PS_MAX_COMPILE_REPLY_BYTES = 1 << 30,
    PS_MAX_SYMBOL_BYTES = 2048,
    PS_MAX_VARIABLE_SYMBOL_BYTES = 512
};

struct ps_param {
    penstock_param public;
    uint32_t alignment; /* of the parameter itself, so a pointer's own */
};

struct ps_kernel_global {
    penstock_global public;
    struct ps_param elements;
    const char *symbol;
    const char *unfilled_reason; /* starts with a file and a line; "" unless it is UNFILLED */
    uint64_t initial_offset;     /* of its initial bytes in the image, or 0 if they are zeros */
};

/* A kernel that has checks, or coalesces, takes the hidden parameter of kernels/guard.h. An
 * operation's kernel can be GUARDED and have no checks. */
enum ps_kernel_feature {
    PS_HAS_CHECKS = 1 << 0,
    PS_NEEDS_RANGES = 1 << 1, /* some of its checks are against the whole batch */
    PS_USES_HEAP = 1 << 2     /* it calls malloc() or free() */
};

struct ps_kernel {
    penstock_kernel public;
    const char *symbol; /* what the device looks up in the image */
    struct ps_param *params;
    struct ps_kernel_global *globals;
    bool keeps_unlisted;  /* it uses a written variable that is not among `globals` */
    uint32_t features;    /* enum ps_kernel_feature */
    uint32_t stack_limit; /* the stack that each thread needs, or 0 if the device knows */
};

/* Whether the same inputs may be given this result again. */
enum ps_reuse {
    PS_REUSE_NEVER,
    PS_REUSE_IF_UNCHANGED, /* it has included files, which a helper has to check */
    PS_REUSE_FREELY
};

/* This is what the caches keep. */
struct ps_compile_result {
    int status;
    enum ps_reuse reuse;
    const char *message;
    const char *log;
    const char *compiler;
    struct ps_kernel *kernels;
    size_t kernel_count;
    struct ps_reader image;
    uint64_t sites_start;  /* the offset within `image` of the table of sites.h, or 0 */
    struct ps_reader deps; /* see jit/cache/deps.h */
};

/* Returns the size of the parameter itself, and not of what it points to. */
static inline uint64_t ps_param_size(const struct ps_param *param)
{
    return param->public.flags & PENSTOCK_PARAM_POINTER ? sizeof(uint64_t)
                                                        : param->public.element_size;
}

/* Converting a scalar writes as many bytes as its type has, so the two have to agree. */
bool ps_size_suits_type(uint64_t size, uint32_t type);

void ps_compile_result_encode(const struct ps_compile_result *result, struct ps_bytes *out);

/* All but the image and the dependencies is copied into `head`, so that the client can keep just
 * that. Returns 0, -EINVAL or -ENOMEM. Free the result in every case. */
int ps_compile_result_decode(struct ps_reader reader, struct ps_bytes *head,
                             struct ps_compile_result *result);
void ps_compile_result_free(struct ps_compile_result *result);

struct ps_compile_reply {
    penstock_origin origin;
    const char *cache_problem;
    struct ps_reader result;
};

void ps_compile_reply_encode(const struct ps_compile_reply *reply, struct ps_bytes *out);
bool ps_compile_reply_decode(struct ps_reader reader, struct ps_compile_reply *reply);

#endif
