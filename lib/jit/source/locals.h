/* Rewrites an expression or a type from within a function, so that it holds outside it. */
#ifndef PS_JIT_SOURCE_LOCALS_H
#define PS_JIT_SOURCE_LOCALS_H

#include "jit/source/unit.h"

/* The rewritten text needs these declarations. */
#define PS_VALUE_DECLARATIONS                                                                      \
    "template <class T> using penstock_same = T;\n"                                                \
    "template <class T> __device__ const T *penstock_to_const(const T *);\n"                       \
    "template <class T> __device__ T &penstock_value();\n"                                         \
    "template <class T> __device__ constexpr T penstock_constant(T v) { return v; }\n"

struct ps_span {
    struct ps_token *first;
    struct ps_token *end;
};

static inline bool ps_span_has(struct ps_span span, const struct ps_token *name)
{
    while (span.first != span.end && !ps_tokens_match(span.first, name))
        span.first++;
    return span.first != span.end;
}

/* Returns the end of the argument, parameter or initialiser that starts at `token`. */
struct ps_token *ps_end_of_argument(struct ps_token *token, const struct ps_token *end);

/* Appends the token, with a space if it had one, except beside a ##. */
void ps_put_token(struct ps_bytes *out, const struct ps_token *token);

/* A word after this character comes from another function, so no name of this one can hide it. */
#define PS_FOREIGN_MARK "\x01"

/* Where a text stands. */
struct ps_surroundings {
    const struct ps_unit *units; /* their tokens must have traits */
    struct ps_span params;       /* of the template or macro around it, which are not replaced */
    struct ps_span before;       /* the rest of the declaration or macro, up to the text */
    bool may_be_in_class;
};

/* Appends `text`. A name that `before` declares is replaced: a type or a constant by its
 * definition, and a variable by a value of its type. Each token that is read counts against
 * `steps`, and nothing is replaced once they are spent. Returns false if a name may then mean
 * something else, as when its declaration depends on an #if or cannot be read. */
bool ps_put_without_locals(struct ps_bytes *out, struct ps_span text,
                           const struct ps_surroundings *around, long *steps);

#endif
