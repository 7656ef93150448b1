#include "wire/compile.h"

#include <errno.h>
#include <stdlib.h>

void ps_compile_request_encode(const struct ps_compile_request *request, struct ps_bytes *out)
{
    ps_bytes_put(out, &request->target, sizeof request->target);
    ps_bytes_put_string(out, request->name);
    ps_bytes_put_blob(out, request->source, request->source_size);
}

bool ps_compile_request_decode(const struct ps_bytes *bytes, struct ps_compile_request *request)
{
    struct ps_reader reader = {.next = bytes->data, .left = bytes->size};
    ps_read(&reader, &request->target, sizeof request->target);
    request->name = ps_read_string(&reader);
    request->source = ps_read_blob(&reader, &request->source_size);
    return !reader.failed;
}

static void encode_kernel(const struct ps_kernel *kernel, struct ps_bytes *out)
{
    ps_bytes_put_string(out, kernel->public.name);
    ps_bytes_put_string(out, kernel->symbol);
    ps_bytes_put_u64(out, kernel->public.param_count);
    for (size_t i = 0; i < kernel->public.param_count; i++) {
        const struct ps_param *param = &kernel->params[i];
        ps_bytes_put_string(out, param->public.spelling);
        ps_bytes_put_u64(out, param->public.type);
        ps_bytes_put_u64(out, param->public.flags);
        ps_bytes_put_u64(out, param->public.element_size);
        ps_bytes_put_u64(out, param->alignment);
    }
}

void ps_compile_reply_encode(const struct ps_compile_reply *reply, struct ps_bytes *out)
{
    struct ps_bytes head = {0};
    ps_bytes_put_u64(&head, (uint64_t)-reply->status);
    ps_bytes_put_string(&head, reply->message);
    ps_bytes_put_string(&head, reply->log);
    ps_bytes_put_string(&head, reply->compiler);
    ps_bytes_put_u64(&head, reply->kernel_count);
    for (size_t i = 0; i < reply->kernel_count; i++)
        encode_kernel(&reply->kernels[i], &head);

    ps_bytes_put_blob(out, head.data, head.size);
    ps_bytes_put_blob(out, reply->image, reply->image_size);
    out->failed |= head.failed;
    ps_bytes_free(&head);
}

/* Converting a scalar writes as many bytes as its type has, so the two have to agree. */
static bool size_suits_type(uint64_t size, uint32_t type)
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

static int decode_kernel(struct ps_reader *reader, struct ps_kernel *kernel)
{
    kernel->public.name = ps_read_string(reader);
    kernel->symbol = ps_read_string(reader);
    size_t count = ps_read_at_most(reader, reader->left / sizeof(struct ps_param));

    /* One allocation holds the parameters and then the public array of pointers to them. */
    kernel->params = calloc(count + 1, sizeof(struct ps_param) + sizeof(void *));
    if (!kernel->params)
        return -ENOMEM;
    const penstock_param **pointers = (void *)(kernel->params + count);
    kernel->public.params = pointers;
    kernel->public.param_count = count;

    for (size_t i = 0; i < count; i++) {
        struct ps_param *param = &kernel->params[i];
        pointers[i] = &param->public;
        param->public.spelling = ps_read_string(reader);
        param->public.type = (uint32_t)ps_read_at_most(reader, PENSTOCK_TYPE_FLOAT);
        param->public.flags = (uint32_t)ps_read_at_most(reader, UINT32_MAX);
        param->public.element_size = ps_read_at_most(reader, INT64_MAX);
        param->alignment = (uint32_t)ps_read_at_most(reader, UINT32_MAX);
        if (param->alignment == 0 ||
            !size_suits_type(param->public.element_size, param->public.type))
            return -EINVAL;
    }
    return 0;
}

int ps_compile_reply_decode(const struct ps_bytes *bytes, struct ps_bytes *head,
                            struct ps_compile_reply *reply)
{
    *reply = (struct ps_compile_reply){0};
    struct ps_reader whole = {.next = bytes->data, .left = bytes->size};
    size_t head_size;
    const char *head_data = ps_read_blob(&whole, &head_size);
    reply->image = ps_read_blob(&whole, &reply->image_size);
    if (whole.failed)
        return -EINVAL;
    ps_bytes_put(head, head_data, head_size);
    if (head->failed)
        return -ENOMEM;

    struct ps_reader reader = {.next = head->data, .left = head->size};
    reply->status = -(int)ps_read_at_most(&reader, INT16_MAX);
    reply->message = ps_read_string(&reader);
    reply->log = ps_read_string(&reader);
    reply->compiler = ps_read_string(&reader);
    size_t count = ps_read_at_most(&reader, reader.left / sizeof(uint64_t));
    reply->kernels = calloc(count + 1, sizeof *reply->kernels);
    if (!reply->kernels)
        return -ENOMEM;
    int status = 0;
    while (status == 0 && !reader.failed && reply->kernel_count < count)
        status = decode_kernel(&reader, &reply->kernels[reply->kernel_count++]);
    return status == 0 && reader.failed ? -EINVAL : status;
}

void ps_compile_reply_free(struct ps_compile_reply *reply)
{
    for (size_t i = 0; i < reply->kernel_count; i++)
        free(reply->kernels[i].params);
    free(reply->kernels);
    *reply = (struct ps_compile_reply){0};
}
