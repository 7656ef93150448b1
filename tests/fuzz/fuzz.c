#include "fuzz.h"

#include "base/hash.h"

#include <limits.h>
#include <stdio.h>

enum { PART_LENGTH_BYTES = 2 };

static const char *seed_folder;

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
    (void)argc;
    (void)argv;
    seed_folder = getenv("FUZZ_WRITE_SEEDS");
    if (seed_folder)
        make_seeds();
    return 0;
}

size_t nudge_or_mutate(uint8_t *data, size_t size, size_t capacity, unsigned seed)
{
    static const int steps[] = {-8, -4, -2, -1, 1, 2, 4, 8};
    enum { TRIES = 64 };
    uint64_t choice = ps_hash_of(&seed, sizeof seed).low;
    if (size == 0 || choice % 2 == 0)
        return LLVMFuzzerMutate(data, size, capacity);
    int step = steps[choice / 2 % PS_LENGTH(steps)];
    for (int i = 0; i < TRIES && (i == 0 || data[choice % size] == 0); i++)
        choice = ps_hash_of(&choice, sizeof choice).low;
    data[choice % size] = (uint8_t)(data[choice % size] + step);
    return size;
}

void save_seed(struct ps_bytes *seed)
{
    static unsigned count;
    char path[PATH_MAX];
    ps_format(path, sizeof path, "%s/%u", seed_folder, ++count);
    FILE *file = fopen(path, "wb");
    CHECK(file && !seed->failed);
    CHECK(fwrite(ps_bytes_text(seed), 1, seed->size, file) == seed->size);
    CHECK(fclose(file) == 0);
    ps_bytes_free(seed);
}

void save_text_seed(const char *text)
{
    struct ps_bytes seed = {0};
    ps_bytes_put(&seed, text, strlen(text));
    save_seed(&seed);
}

void fail_check(const char *file, int line, const char *condition)
{
    (void)fprintf(stderr, "%s:%d: check failed: %s\n", file, line, condition);
    abort();
}

uint64_t take_number(struct ps_reader *input, size_t width)
{
    uint64_t number = 0;
    for (size_t i = 0; i < width && input->left > 0; i++)
        number |= (uint64_t)(unsigned char)*ps_read_in_place(input, 1) << 8 * i;
    return number;
}

struct ps_reader take_part(struct ps_reader *input)
{
    size_t size = take_number(input, PART_LENGTH_BYTES);
    size = ps_min(size, input->left);
    return (struct ps_reader){.next = ps_read_in_place(input, size), .left = size};
}

void put_number(struct ps_bytes *seed, uint64_t number, size_t width)
{
    for (size_t i = 0; i < width; i++)
        ps_bytes_put(seed, &(unsigned char){(unsigned char)(number >> 8 * i)}, 1);
}

void put_part(struct ps_bytes *seed, const void *data, size_t size)
{
    put_number(seed, size, PART_LENGTH_BYTES);
    ps_bytes_put(seed, data, size);
}

char *copy_exactly(struct ps_reader part)
{
    char *copy = malloc(ps_max(part.left, 1));
    CHECK(copy);
    return memcpy(copy, part.next, part.left);
}

char *copy_with_nul(struct ps_reader part)
{
    char *copy = calloc(part.left + 1, 1);
    CHECK(copy);
    return memcpy(copy, part.next, part.left);
}

bool lies_within(const void *part, size_t part_size, const void *whole, size_t whole_size)
{
    return ps_range_fits((uintptr_t)part - (uintptr_t)whole, part_size, whole_size);
}
