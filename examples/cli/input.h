/* Files and pipes that are read from start to end. "-" is standard input. */
#ifndef CLI_INPUT_H
#define CLI_INPUT_H

#include "cli.h"
#include "file_id.h"

/* All zeros may be closed. */
struct input {
    const char *name;
    int fd;
    bool is_file;
    struct file_id file;
    bool size_known;
    uint64_t size;
    uint64_t bytes_read;

    /* If set, it is called when a read would block, and its failure ends the read. */
    int (*before_waiting)(void *user);
    void *user;
};

int input_open(struct input *input, const char *path);
void input_close(struct input *input);

/* Gives fewer than `size` bytes only at the end. */
int input_read(struct input *input, void *data, uint64_t size, uint64_t *count);

/* Opens, reads and closes. The caller frees the data in every case. A NUL follows it. */
int read_whole_file(struct input *input, const char *path, uint64_t limit, char **data,
                    uint64_t *size);

#endif
