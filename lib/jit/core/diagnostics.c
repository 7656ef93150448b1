#include "jit/core/diagnostics.h"

#include <ctype.h>
#include <stdlib.h>

static const struct ps_token *first_on_line(const struct ps_tokens *tokens, uint32_t line)
{
    const struct ps_token *low = tokens->first;
    for (const struct ps_token *high = tokens->end; low < high;) {
        const struct ps_token *middle = low + (high - low) / 2;
        if (middle->line < line)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Reads "name(12): " or "name:12:5: ". Returns the rest of the line, or NULL. */
static const char *read_place(const struct ps_unit *units, const char *text,
                              struct ps_diagnostic *error)
{
    for (; units; units = units->next) {
        const char *rest = ps_starts_with(text, units->name) ? text + strlen(units->name) : "";
        if ((*rest != '(' && *rest != ':') || !isdigit((unsigned char)rest[1]))
            continue;
        error->line = (uint32_t)strtoul(rest + 1, NULL, 10);
        error->loc = (struct ps_source_loc){units, first_on_line(&units->tokens, error->line)};
        return rest + strspn(rest, "():0123456789 ");
    }
    return NULL;
}

static const char *next_line(const char *text)
{
    text += strcspn(text, "\n");
    return text + (*text == '\n');
}

static bool has_phrase(const char *line, const char *phrase)
{
    return memmem(line, strcspn(line, "\n"), phrase, strlen(phrase));
}

bool ps_next_error(const struct ps_unit *units, const char **output, struct ps_diagnostic *error)
{
    const char *line = *output;
    for (bool is_found = false; *line && !is_found; line = next_line(line)) {
        const char *kind = read_place(units, line, error);
        is_found = kind && ps_starts_with_listed(kind, "error fatal catastrophic");
        error->text = is_found ? line : NULL;
    }
    if (!**output || !error->text)
        return false;
    error->length = strcspn(error->text, "\n");
    /* g++ names the macro's definition first, and the outermost use last. */
    for (; *line == ' ' || has_phrase(line, ": note: "); line = next_line(line))
        if (*line != ' ' && has_phrase(line, ": note: in expansion of macro"))
            (void)read_place(units, line, error);
    *output = line;
    return true;
}
