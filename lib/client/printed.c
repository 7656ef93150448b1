#include "client/printed.h"

#include "base/error.h"

#include <string.h>

/* The driver and the C library word it alike, and neither gives it out in any other way. */
static void note_assertion(struct ps_printed *printed)
{
    const char *words = strstr(printed->line, " Assertion `");
    if (!words || !strstr(words, " failed."))
        return;
    /* It starts with the source's label. Before that can come output that had no newline. */
    const char *start = words;
    while (start > printed->line && strncmp(start, "./", 2) != 0)
        start--;
    ps_format(printed->assertion, sizeof printed->assertion, "%s", start);
}

static void end_line(struct ps_printed *printed, ps_line_fn *on_line, void *user)
{
    printed->line[printed->length] = '\0';
    printed->length = 0;
    note_assertion(printed);
    on_line(printed->line, user);
}

void ps_printed_add(struct ps_printed *printed, const char *data, size_t size, ps_line_fn *on_line,
                    void *user)
{
    for (const char *next = data; next < data + size; next++) {
        if (*next == '\n' || printed->length == sizeof printed->line - 1)
            end_line(printed, on_line, user);
        /* A NUL would hide the rest of its line. */
        if (*next != '\n' && *next != '\0')
            printed->line[printed->length++] = *next;
    }
}

void ps_printed_flush(struct ps_printed *printed, ps_line_fn *on_line, void *user)
{
    if (printed->length > 0)
        end_line(printed, on_line, user);
}
