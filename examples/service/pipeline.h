/* The one pipeline that all threads share, and the sizes that follow from its kernel. */
#ifndef SERVICE_PIPELINE_H
#define SERVICE_PIPELINE_H

#include "service.h"

enum { SLOT_INPUT, SLOT_OUTPUT, SLOT_COUNT };

/* The first program sets these before the serving threads start, and they never change. */
struct pipeline {
    penstock_pipeline *handle;
    uint64_t input_element_bytes; /* a body is a whole number of these */
    uint64_t output_element_bytes;
    uint64_t thread_bytes; /* a thread's part of the pool, for inputs and again for outputs */
};

extern struct pipeline pipeline;

/* Makes later requests run this program's kernel. Returns NULL, or why it cannot be served. */
const char *pipeline_use_program(penstock_program *program);

/* Returns the size of a buffer that can hold a body of `length` bytes, or its output. */
uint64_t pipeline_buffer_bytes(uint32_t length);

#endif
