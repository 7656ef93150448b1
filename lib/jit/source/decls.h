/*
 * Splits a file or the body of a class into declarations, as far as that can be done without
 * preprocessing. It is more exact once the tokens have their traits.
 */
#ifndef PS_JIT_SOURCE_DECLS_H
#define PS_JIT_SOURCE_DECLS_H

#include "jit/source/tokens.h"

enum { PS_MAX_SCOPE_BYTES = 256 };

struct ps_declaration {
    struct ps_token *first;
    struct ps_token *name; /* NULL for an operator, a qualified name, or anything but a function */
    /* The opening brace of a function or type, or the colon before it. Without one, it is `last`.
     */
    struct ps_token *body;
    struct ps_token *last;
    bool is_function;
    bool is_class;
    char scope[PS_MAX_SCOPE_BYTES]; /* "dsp::" */
};

/* A zeroed struct is valid and empty. */
struct ps_decls {
    struct ps_declaration *items;
    size_t count;
    bool is_unreadable; /* the brackets do not balance, so the list is empty */
};

/* Sets `is_declared` in each name that is declared, or in the word "operator". Returns false if
 * memory runs out. */
bool ps_decls_read(struct ps_decls *decls, struct ps_token *first, const struct ps_token *end);
void ps_decls_free(struct ps_decls *decls);

/* Returns the declaration that the token is in, or NULL. */
const struct ps_declaration *ps_decls_find(const struct ps_decls *decls,
                                           const struct ps_token *token);

/* Returns the bracket that closes `opener`, or NULL if there is none before `end`. */
struct ps_token *ps_find_closer(struct ps_token *opener, const struct ps_token *end);

/* Returns the traits of a function's head, or of the whole of any other declaration. */
static inline unsigned ps_declaration_traits(const struct ps_declaration *item)
{
    return ps_traits_of(item->first, item->is_function ? item->body : item->last + 1);
}

/* Returns the first name that is declared, or `body` if there is none before it. */
static inline struct ps_token *ps_first_declared(const struct ps_declaration *item)
{
    struct ps_token *name = item->first;
    while (name < item->body && !name->is_declared)
        name++;
    return name;
}

/* Whether any word in `list` appears before the function's body. */
bool ps_head_has(const struct ps_declaration *function, const char *list);

#endif
