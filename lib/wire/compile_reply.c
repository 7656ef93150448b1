#include "wire/compile_reply.h"

#include "base/numbers.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* The figures from `registers` to `flags`, which are all of one type. */
#define RESOURCES(kernel) ((char *)(kernel) + offsetof(penstock_kernel, registers))
enum {
    RESOURCE_BYTES =
        offsetof(penstock_kernel, flags) + sizeof(uint32_t) - offsetof(penstock_kernel, registers)
};

static void encode_param(const struct ps_param *param, struct ps_bytes *out)
{
    ps_bytes_put_string(out, param->public.spelling);
    ps_bytes_put_u64(out, param->public.type);
    ps_bytes_put_u64(out, param->public.flags);
    ps_bytes_put_u64(out, param->public.element_size);
    ps_bytes_put_u64(out, param->alignment);
}

static void encode_global(const struct ps_kernel_global *global, struct ps_bytes *out)
{
    ps_bytes_put_string(out, global->public.name);
    ps_bytes_put_u64(out, global->public.size);
    ps_bytes_put_u64(out, global->public.flags);
    ps_bytes_put_string(out, global->symbol);
    ps_bytes_put_string(out, global->unfilled_reason);
    ps_bytes_put_u64(out, global->initial_offset);
    encode_param(&global->elements, out);
}

static void encode_kernel(const struct ps_kernel *kernel, struct ps_bytes *out)
{
    ps_bytes_put_string(out, kernel->public.name);
    ps_bytes_put_string(out, kernel->symbol);
    ps_bytes_put_u64(out, kernel->features);
    ps_bytes_put(out, RESOURCES(&kernel->public), RESOURCE_BYTES);
    ps_bytes_put_u64(out, kernel->stack_limit);
    ps_bytes_put_u64(out, kernel->public.param_count);
    for (size_t i = 0; i < kernel->public.param_count; i++)
        encode_param(&kernel->params[i], out);
    ps_bytes_put_u64(out, kernel->keeps_unlisted);
    ps_bytes_put_u64(out, kernel->public.global_count);
    for (size_t i = 0; i < kernel->public.global_count; i++)
        encode_global(&kernel->globals[i], out);
}

void ps_compile_result_encode(const struct ps_compile_result *result, struct ps_bytes *out)
{
    struct ps_bytes head = {0};
    ps_bytes_put_u64(&head, (uint64_t)-result->status);
    ps_bytes_put_u64(&head, result->reuse);
    ps_bytes_put_string(&head, result->message);
    ps_bytes_put_string(&head, result->log);
    ps_bytes_put_string(&head, result->compiler);
    ps_bytes_put_u64(&head, result->sites_start);
    ps_bytes_put_u64(&head, result->kernel_count);
    for (size_t i = 0; i < result->kernel_count; i++)
        encode_kernel(&result->kernels[i], &head);

    ps_bytes_put_blob(out, head.data, head.size);
    ps_bytes_put_blob(out, result->image.next, result->image.left);
    ps_bytes_put_blob(out, result->deps.next, result->deps.left);
    out->failed |= head.failed;
    ps_bytes_free(&head);
}

bool ps_size_suits_type(uint64_t size, uint32_t type)
{
    switch (type) {
    case PENSTOCK_TYPE_OPAQUE:
        return size > 0;
    case PENSTOCK_TYPE_BOOL:
        return size == 1;
    case PENSTOCK_TYPE_FLOAT:
        return size == 4 || size == 8;
    default:
        return size == 1 || size == 2 || size == 4 || size == 8;
    }
}

static bool decode_param(struct ps_reader *reader, struct ps_param *param)
{
    param->public.spelling = ps_read_string(reader);
    param->public.type = (uint32_t)ps_read_at_most(reader, PENSTOCK_TYPE_FLOAT);
    param->public.flags = (uint32_t)ps_read_at_most(reader, UINT32_MAX);
    param->public.element_size = ps_read_at_most(reader, INT64_MAX);
    param->alignment = (uint32_t)ps_read_at_most(reader, UINT32_MAX);
    return param->alignment > 0 &&
           ps_size_suits_type(param->public.element_size, param->public.type);
}

static bool decode_global(struct ps_reader *reader, struct ps_kernel_global *global,
                          uint64_t image_size)
{
    global->public.name = ps_read_string(reader);
    global->public.elements = &global->elements.public;
    global->public.size = ps_read_at_most(reader, INT64_MAX);
    global->public.flags = (uint32_t)ps_read_at_most(reader, UINT32_MAX);
    global->symbol = ps_read_string(reader);
    global->unfilled_reason = ps_read_string(reader);
    global->initial_offset = ps_read_u64(reader);
    return decode_param(reader, &global->elements) && global->public.size > 0 &&
           strlen(global->symbol) <= PS_MAX_VARIABLE_SYMBOL_BYTES &&
           (global->initial_offset == 0 ||
            ps_range_fits(global->initial_offset, global->public.size, image_size));
}

/* Reads a count, and allocates that many items of `size` bytes. The public array of pointers to
 * them follows in the same allocation. Returns NULL if memory runs out. */
static void *allocate_list(struct ps_reader *reader, size_t size, size_t *count)
{
    *count = ps_read_at_most(reader, reader->left / sizeof(struct ps_param));
    return calloc(*count + 1, size + sizeof(void *));
}

static int decode_globals(struct ps_reader *reader, struct ps_kernel *kernel, uint64_t image_size)
{
    kernel->keeps_unlisted = ps_read_at_most(reader, 1) != 0;
    size_t count;
    kernel->globals = allocate_list(reader, sizeof *kernel->globals, &count);
    if (!kernel->globals)
        return -ENOMEM;
    const penstock_global **pointers = (void *)(kernel->globals + count);
    kernel->public.globals = pointers;
    kernel->public.global_count = count;
    for (size_t i = 0; i < count; i++) {
        pointers[i] = &kernel->globals[i].public;
        if (!decode_global(reader, &kernel->globals[i], image_size))
            return -EINVAL;
    }
    return 0;
}

static int decode_kernel(struct ps_reader *reader, struct ps_kernel *kernel, uint64_t image_size)
{
    kernel->public.name = ps_read_string(reader);
    kernel->symbol = ps_read_string(reader);
    kernel->features = (uint32_t)ps_read_at_most(reader, UINT32_MAX);
    ps_read(reader, RESOURCES(&kernel->public), RESOURCE_BYTES);
    kernel->stack_limit = (uint32_t)ps_read_at_most(reader, UINT32_MAX);
    size_t count;
    kernel->params = allocate_list(reader, sizeof *kernel->params, &count);
    if (!kernel->params)
        return -ENOMEM;
    const penstock_param **pointers = (void *)(kernel->params + count);
    kernel->public.params = pointers;
    kernel->public.param_count = count;

    for (size_t i = 0; i < count; i++) {
        pointers[i] = &kernel->params[i].public;
        if (!decode_param(reader, &kernel->params[i]))
            return -EINVAL;
    }
    return decode_globals(reader, kernel, image_size);
}

int ps_compile_result_decode(struct ps_reader reader, struct ps_bytes *head,
                             struct ps_compile_result *result)
{
    *result = (struct ps_compile_result){0};
    struct ps_reader head_part = ps_read_part(&reader);
    result->image = ps_read_part(&reader);
    result->deps = ps_read_part(&reader);
    if (reader.failed)
        return -EINVAL;
    ps_bytes_put(head, head_part.next, head_part.left);
    if (head->failed)
        return -ENOMEM;

    reader = ps_reader_of(head);
    result->status = -(int)ps_read_at_most(&reader, INT16_MAX);
    result->reuse = (enum ps_reuse)ps_read_at_most(&reader, PS_REUSE_FREELY);
    result->message = ps_read_string(&reader);
    result->log = ps_read_string(&reader);
    result->compiler = ps_read_string(&reader);
    result->sites_start =
        ps_read_at_most(&reader, result->image.left > 0 ? result->image.left - 1 : 0);
    size_t count = ps_read_at_most(&reader, reader.left / sizeof(uint64_t));
    result->kernels = calloc(count + 1, sizeof *result->kernels);
    if (!result->kernels)
        return -ENOMEM;
    int status = 0;
    while (status == 0 && !reader.failed && result->kernel_count < count)
        status =
            decode_kernel(&reader, &result->kernels[result->kernel_count++], result->image.left);
    return status == 0 && reader.failed ? -EINVAL : status;
}

void ps_compile_result_free(struct ps_compile_result *result)
{
    for (size_t i = 0; i < result->kernel_count; i++) {
        free(result->kernels[i].params);
        free(result->kernels[i].globals);
    }
    free(result->kernels);
    *result = (struct ps_compile_result){0};
}

void ps_compile_reply_encode(const struct ps_compile_reply *reply, struct ps_bytes *out)
{
    ps_bytes_put_u64(out, reply->origin);
    ps_bytes_put_string(out, reply->cache_problem);
    ps_bytes_put_blob(out, reply->result.next, reply->result.left);
}

bool ps_compile_reply_decode(struct ps_reader reader, struct ps_compile_reply *reply)
{
    reply->origin = (penstock_origin)ps_read_at_most(&reader, PENSTOCK_FROM_DISK);
    reply->cache_problem = ps_read_string(&reader);
    reply->result = ps_read_part(&reader);
    return !reader.failed;
}
