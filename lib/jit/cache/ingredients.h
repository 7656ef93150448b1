/*
 * The files that a compile depended on: those that it read, and those whose absence made it look
 * further. A kept result is used only while all of them are as they were.
 */
#ifndef PS_JIT_CACHE_INGREDIENTS_H
#define PS_JIT_CACHE_INGREDIENTS_H

#include "base/bytes.h"

struct ps_ingredients {
    struct ps_bytes list;
    void *paths;   /* a tree of those that have been noted */
    int64_t start; /* of the compile, in nanoseconds of the clock that files use */
    const char
        *gap; /* NULL, or why they are not the whole story, so that the result must not be kept */
};

/* For when something that should have been noted could not be. */
static inline void ps_ingredients_doubt(struct ps_ingredients *ingredients, bool is_in_doubt)
{
    if (is_in_doubt)
        ingredients->gap = "the files that it depends on could not all be told";
}

void ps_ingredients_begin(struct ps_ingredients *ingredients);

/* Notes a file in each folder of a list such as $PATH, which may be NULL. */
void ps_ingredients_note_along(struct ps_ingredients *ingredients, const char *folders,
                               const char *name);

/* By its size, inode and times, or as absent. Returns false if it had been noted already. */
bool ps_ingredients_note_file(struct ps_ingredients *ingredients, const char *path);

/* By the very bytes that the compiler gets. */
void ps_ingredients_note_contents(struct ps_ingredients *ingredients, const char *path,
                                  const struct ps_bytes *contents);

/* Takes a `list`. */
bool ps_ingredients_are_unchanged(struct ps_reader list);

#endif
