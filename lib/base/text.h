/* Small string helpers. */
#ifndef PS_BASE_TEXT_H
#define PS_BASE_TEXT_H

#include <stdbool.h>
#include <string.h>

static inline bool ps_starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

static inline bool ps_ends_with(const char *text, const char *end)
{
    return strlen(text) >= strlen(end) && strcmp(text + strlen(text) - strlen(end), end) == 0;
}

/* Whether the `length` bytes of `word` are one of the words of `list`, which spaces separate. */
static inline bool ps_is_listed(const char *list, const char *word, size_t length)
{
    for (size_t size; *list; list += size + (list[size] == ' ')) {
        size = strcspn(list, " ");
        if (size == length && memcmp(list, word, length) == 0)
            return true;
    }
    return false;
}

/* Whether `text` starts with one of the words of such a list. */
static inline bool ps_starts_with_listed(const char *text, const char *list)
{
    for (size_t size; *list; list += size + (list[size] == ' ')) {
        size = strcspn(list, " ");
        if (strncmp(text, list, size) == 0)
            return true;
    }
    return false;
}

/* Steps over `start` at the front of `text`, whatever spaces either has. NULL if it is not there.
 */
static inline const char *ps_skip_loosely(const char *text, const char *start)
{
    for (;; text++, start++) {
        text += strspn(text, " \t");
        start += strspn(start, " \t");
        if (*start == '\0' || *text != *start)
            return *start == '\0' ? text : NULL;
    }
}

#endif
