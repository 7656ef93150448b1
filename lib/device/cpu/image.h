/* Where the code and the variables of a loaded program are. */
#ifndef PS_DEVICE_CPU_IMAGE_H
#define PS_DEVICE_CPU_IMAGE_H

#include "base/bytes.h"
#include "device/cpu/window.h"

struct ps_image_variable {
    struct ps_window window;
    const char *symbol;
    bool is_shared;
    bool is_read_only;
};

struct ps_image {
    uintptr_t base; /* the keys of its sites are counted from here */
    struct ps_window code;
    /* The read-only sections, which also have data with no symbol, such as strings. */
    struct ps_window literals[2];

    size_t tls_module;
    struct ps_bytes symbols;   /* the text of the variables' symbols */
    struct ps_bytes variables; /* of struct ps_image_variable; a shared one starts at an offset */
};

/* `library` is what dlopen() has made of the file. Returns false if memory runs out. Free the
 * image in every case. */
bool ps_image_read(struct ps_image *image, void *library, const char *file, size_t size);
void ps_image_free(struct ps_image *image);

/* Returns an empty window unless the symbol is a global variable that can be written. */
struct ps_window ps_image_find_writable(const struct ps_image *image, const char *symbol);

/* Finds the variable that holds `address`, or else the nearest one if the address is in a gap
 * beside it. Shared memory is that of the calling thread. */
bool ps_image_find_variable(const struct ps_image *image, uintptr_t address,
                            struct ps_image_variable *found);

/* Zeroes the calling thread's shared variables, and `dynamic`, which is the part of its dynamic
 * shared memory that is in use. */
void ps_image_zero_shared(const struct ps_image *image, struct ps_window dynamic);

#endif
