/* The tables from which one launch serves many batches. Both the worker and its kernels include
 * this file. */
#ifndef PENSTOCK_GROUP_H
#define PENSTOCK_GROUP_H

/* One batch's entry in a launch's table. The batch's arguments follow, and the next entry starts at
 * a multiple of 16 bytes. */
struct penstock_member {
    unsigned grid[3];
    unsigned blocks; /* in that grid, or 0 if the batch skips this launch */
};

enum { PENSTOCK_MOVE_THREADS = 256 };

/* What one block of the gather/scatter kernel, penstock_move(), copies at a time. A descriptor of
 * size 0 is a progress marker: it writes the number in `from` to the word at `to`, and makes it
 * visible to the host at once. */
struct penstock_copy_descriptor {
    unsigned long long to;
    unsigned long long from; /* or 0 for zeros */
    unsigned size;

    /* Unless `element_size` is 0, the range has a length: a 64-bit count of elements, which lies
     * `length_ahead` bytes past `from`. Only that many elements of the range are copied. */
    unsigned element_size;
    unsigned length_ahead;
    unsigned offset_in_range;

    /* Unless `width` is 0, the bytes are in rows, and each side skips its gap after a row. */
    unsigned width;
    unsigned to_gap;
    unsigned from_gap;

    /* If the host sets this flag, the block clears it once all its writes are visible to the
     * host. */
    unsigned is_awaited;
};

/* The kernel's parameter. */
struct penstock_move_table {
    unsigned long long descriptors;
    unsigned count;
    unsigned first; /* the descriptor to start with; the order wraps around */
};

#endif
