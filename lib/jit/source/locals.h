/* Rewrites an expression or a type from within a function, so that it holds outside it. */
#ifndef PS_JIT_SOURCE_LOCALS_H
#define PS_JIT_SOURCE_LOCALS_H

#include "jit/source/decls.h"

/* The rewritten text needs these declarations. */
#define PS_VALUE_DECLARATIONS                                                                      \
    "template <class T> __device__ T &penstock_value();\n"                                         \
    "template <class T> __device__ constexpr T penstock_constant(T v) { return v; }\n"

struct ps_span {
    struct ps_token *first;
    struct ps_token *end;
};

/* Returns the end of the argument, parameter or initialiser that starts at `token`. */
struct ps_token *ps_end_of_argument(struct ps_token *token, const struct ps_token *end);

/* Appends the token, with a space if it had one, except beside a ##. */
void ps_put_token(struct ps_bytes *out, const struct ps_token *token);

/* Appends `text`. A name that `before` declares is replaced: a type or a constant by its
 * definition, and a variable by a value of its type. `before` is the function up to the place of
 * the text. Each token that is read counts against `steps`, and nothing is replaced once they are
 * spent. Returns false if a name's declaration depends on an #if. */
bool ps_put_without_locals(struct ps_bytes *out, struct ps_span text, struct ps_span before,
                           long *steps);

#endif
