#include "suites/service/payload.h"

#include <stdatomic.h>

enum { MAX_ROUNDS = 4 };

#define GOLDEN_RATIO UINT64_C(0x9E3779B97F4A7C15)

/* An input's words are this far apart. So are its results' words, by another amount, which lets the
 * check do without a multiplication for each word. */
#define WORD_STEP 0x85EBCA6BU

uint64_t take_serials(void)
{
    static _Atomic uint64_t ranges;
    return ++ranges << 32;
}

struct payload payload_of(uint64_t serial, struct lengths lengths)
{
    uint64_t bits = serial * GOLDEN_RATIO;
    bits = (bits ^ bits >> 32) * GOLDEN_RATIO;
    uint64_t choices = (lengths.most - lengths.least) / ITEM_BYTES + 1;
    return (struct payload){lengths.least + ((bits >> 40) * choices >> 24) * ITEM_BYTES,
                            (uint32_t)(bits >> 32) % MAX_ROUNDS + 1, (uint32_t)bits};
}

void write_payload(struct payload payload, void *in)
{
    uint32_t *words = in;
    uint32_t word = payload.first_word;
    for (size_t i = 0; i < payload.bytes / sizeof word; i++, word += WORD_STEP)
        words[i] = word;
}

void check_payload(struct payload payload, const void *out, uint64_t out_bytes)
{
    if (out_bytes != payload.bytes)
        die("%ju bytes came back for %ju", (uintmax_t)out_bytes, (uintmax_t)payload.bytes);
    struct lcg step = fold_steps(payload.rounds);
    const uint32_t *words = out;
    uint32_t word = payload.first_word * step.multiplier + step.increment;
    uint32_t differences = 0;
    for (size_t i = 0; i < payload.bytes / sizeof word; i++, word += WORD_STEP * step.multiplier)
        differences |= words[i] ^ (word | 1);
    if (differences != 0)
        die("a batch's result is wrong");
}
