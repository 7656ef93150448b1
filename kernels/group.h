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
 * visible to the host at once. One that is all zeros does nothing. */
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

    /* If the host sets this flag, the block clears it in the table's `originals` once all its
     * writes are visible to the host. */
    unsigned is_awaited;
};

enum { PENSTOCK_MESSAGE_WORDS = 1024, PENSTOCK_RECEIVING_BLOCKS = 32 };

/* In nanoseconds. After that, a word that has not come counts as 0. */
#define PENSTOCK_MAILBOX_TIMEOUT 1000000000ULL

/*
 * The host's messages to launches that wait, in pinned memory. Such launches are numbered from 1,
 * and that number is a message's tag. Each 32-bit word of a message has the tag above it, so a
 * launch needs no second round trip over PCIe after it has seen a flag. A word with a later tag
 * counts as 0: the host overwrites a message of zeros without waiting for it to be read.
 */
struct penstock_mailbox {
    unsigned long long messages[2][PENSTOCK_MESSAGE_WORDS]; /* by the tag's lowest bit */
};

/* In device memory. The launches that follow one which waited read their tables from `message`. */
struct penstock_inbox {
    unsigned tags[PENSTOCK_RECEIVING_BLOCKS]; /* of the latest launch, for each of its blocks */
    unsigned message[PENSTOCK_MESSAGE_WORDS];
};

/* The kernel's parameter. */
struct penstock_move_table {
    unsigned long long descriptors;
    unsigned count;
    unsigned first;               /* the descriptor to start with; the order wraps around */
    unsigned long long originals; /* the descriptors as the host wrote them, in its memory */

    /* Unless `mailbox` is 0, the launch has PENSTOCK_RECEIVING_BLOCKS, and waits for a message of
     * `word_count` words. That starts with its descriptors, one for each of the first `count`
     * blocks. The next block copies the rest to the inbox. */
    unsigned long long mailbox;
    unsigned long long inbox;
    unsigned long long word_count;
};

#endif
