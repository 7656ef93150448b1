/* Splits PTX into words. */
#ifndef PS_JIT_PTX_WORDS_H
#define PS_JIT_PTX_WORDS_H

#include <stdbool.h>
#include <stddef.h>
#include <string.h>

/* A name, a number, a string, one punctuation character, or all of "ld.shared::cta.u32" or
 * "%ctaid.x". */
struct ps_ptx_word {
    const char *text;
    size_t length; /* 0 at the end of the text */
};

/* The arguments for "%.*s". */
#define PS_PTX_TEXT(word) (int)(word).length, (word).text

/* Returns the first word at or after `text`, skipping comments. */
struct ps_ptx_word ps_ptx_first_word(const char *text);

static inline struct ps_ptx_word ps_ptx_next_word(struct ps_ptx_word word)
{
    return ps_ptx_first_word(word.text + word.length);
}

static inline struct ps_ptx_word ps_ptx_word_of(const char *text)
{
    return (struct ps_ptx_word){text, strlen(text)};
}

/* Orders words by length first, so it is only for searching. */
int ps_ptx_compare(struct ps_ptx_word a, struct ps_ptx_word b);

/* Sorts the words and drops repeated ones. Returns how many are left. */
size_t ps_ptx_sort_unique(struct ps_ptx_word *words, size_t count);

/* Returns NULL if the word is not among the sorted ones. */
const struct ps_ptx_word *ps_ptx_search(const struct ps_ptx_word *words, size_t count,
                                        struct ps_ptx_word word);

/* Whether `declared`, a name in a .reg directive, declares `name`: alone, or as in "%r<9>". */
bool ps_ptx_names_register(struct ps_ptx_word declared, struct ps_ptx_word name);

/* `list` is separated by spaces. */
bool ps_ptx_word_is(struct ps_ptx_word word, const char *list);

/* Whether the word is an identifier, which includes a register. */
bool ps_ptx_is_name(struct ps_ptx_word word);

/* Returns the part before the first dot, such as "ld" or "%ctaid". */
struct ps_ptx_word ps_ptx_stem(struct ps_ptx_word word);

/* Steps `part` from the stem or a modifier of `word` to the next modifier, without its dot. Returns
 * false after the last. */
bool ps_ptx_next_modifier(struct ps_ptx_word word, struct ps_ptx_word *part);

/* Whether the opcode has one of the listed modifiers. */
bool ps_ptx_has_modifier(struct ps_ptx_word opcode, const char *list);

/* Returns the bits of a type such as "f16x2", or 0 if the word is no type. */
unsigned ps_ptx_type_bits(struct ps_ptx_word type);

/* Returns the bits of the widest type among a word's modifiers, or 0 if it has none. */
unsigned ps_ptx_widest_type(struct ps_ptx_word word);

#endif
