#include "jit/ptx/words.h"

#include "base/numbers.h"
#include "base/text.h"

#include <ctype.h>
#include <stdlib.h>

static const char *skip_blanks(const char *text)
{
    for (;;) {
        text += strspn(text, " \t\r\n\f\v");
        if (text[0] == '/' && text[1] == '/') {
            text += strcspn(text, "\n");
        } else if (text[0] == '/' && text[1] == '*') {
            for (text += 2; *text && !(text[0] == '*' && text[1] == '/');)
                text++;
            text += *text ? 2 : 0;
        } else {
            return text;
        }
    }
}

struct ps_ptx_word ps_ptx_first_word(const char *text)
{
    text = skip_blanks(text);
    size_t length = *text == '%';
    if (*text == '"') {
        length = 1 + strcspn(text + 1, "\"\n");
        return (struct ps_ptx_word){text, length + (text[length] == '"')};
    }
    for (;; length++) {
        char next = text[length];
        if (length > 0 && next == ':' && text[length + 1] == ':')
            length++;
        else if (!isalnum((unsigned char)next) && next != '_' && next != '$' && next != '.')
            return (struct ps_ptx_word){text, length == 0 && *text ? 1 : length};
    }
}

int ps_ptx_compare(struct ps_ptx_word a, struct ps_ptx_word b)
{
    if (a.length != b.length)
        return a.length < b.length ? -1 : 1;
    return a.length == 0 ? 0 : memcmp(a.text, b.text, a.length);
}

static int compare_words(const void *a, const void *b)
{
    return ps_ptx_compare(*(const struct ps_ptx_word *)a, *(const struct ps_ptx_word *)b);
}

size_t ps_ptx_sort_unique(struct ps_ptx_word *words, size_t count)
{
    size_t kept = 0;
    if (count > 0)
        qsort(words, count, sizeof *words, compare_words);
    for (size_t i = 0; i < count; i++)
        if (i == 0 || ps_ptx_compare(words[i], words[kept - 1]) != 0)
            words[kept++] = words[i];
    return kept;
}

const struct ps_ptx_word *ps_ptx_search(const struct ps_ptx_word *words, size_t count,
                                        struct ps_ptx_word word)
{
    return count > 0 ? bsearch(&word, words, count, sizeof word, compare_words) : NULL;
}

bool ps_ptx_names_register(struct ps_ptx_word declared, struct ps_ptx_word name)
{
    if (name.length < declared.length || memcmp(declared.text, name.text, declared.length) != 0)
        return false;
    struct ps_ptx_word next = ps_ptx_next_word(declared);
    if (*next.text != '<')
        return name.length == declared.length;
    const char *number = name.text + declared.length;
    return name.length > declared.length &&
           strspn(number, "0123456789") == name.length - declared.length &&
           strtoull(number, NULL, 10) < strtoull(ps_ptx_next_word(next).text, NULL, 0);
}

bool ps_ptx_word_is(struct ps_ptx_word word, const char *list)
{
    return word.length > 0 && ps_is_listed(list, word.text, word.length);
}

bool ps_ptx_is_name(struct ps_ptx_word word)
{
    return word.length > 0 && (isalpha((unsigned char)*word.text) || strchr("_$%", *word.text));
}

struct ps_ptx_word ps_ptx_stem(struct ps_ptx_word word)
{
    const char *dot = word.length > 0 ? memchr(word.text, '.', word.length) : NULL;
    return (struct ps_ptx_word){word.text, dot ? (size_t)(dot - word.text) : word.length};
}

bool ps_ptx_next_modifier(struct ps_ptx_word word, struct ps_ptx_word *part)
{
    size_t used = (size_t)(part->text - word.text) + part->length + 1;
    if (used > word.length)
        return false;
    *part = ps_ptx_stem((struct ps_ptx_word){word.text + used, word.length - used});
    return true;
}

bool ps_ptx_has_modifier(struct ps_ptx_word opcode, const char *list)
{
    for (struct ps_ptx_word part = ps_ptx_stem(opcode); ps_ptx_next_modifier(opcode, &part);)
        if (ps_ptx_word_is(part, list))
            return true;
    return false;
}

unsigned ps_ptx_type_bits(struct ps_ptx_word type)
{
    static const struct {
        unsigned bits;
        const char *names;
    } types[] = {{32, "b32 u32 s32 f32 tf32 f16x2 bf16x2"},
                 {64, "b64 u64 s64 f64"},
                 {16, "b16 u16 s16 f16 bf16"},
                 {8, "b8 u8 s8"},
                 {128, "b128"},
                 {4, "u4 s4"},
                 {1, "b1"}};
    for (size_t i = 0; i < PS_LENGTH(types); i++)
        if (ps_ptx_word_is(type, types[i].names))
            return types[i].bits;
    return 0;
}

unsigned ps_ptx_widest_type(struct ps_ptx_word word)
{
    unsigned bits = 0;
    for (struct ps_ptx_word part = ps_ptx_stem(word); ps_ptx_next_modifier(word, &part);)
        bits = (unsigned)ps_max(bits, ps_ptx_type_bits(part));
    return bits;
}
