#include "cli.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void say(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    (void)fputs("penstock: ", stderr);
    (void)vfprintf(stderr, format, args);
    (void)fputc('\n', stderr);
    va_end(args);
}

const char *tilde_hint(const char *path)
{
    return path[0] == '~' ? "; a shell does not expand ~ after a colon, so write $HOME" : "";
}

const char *choose_device(const char *given)
{
    const char *preset = getenv("PENSTOCK_DEVICE");
    return given || (preset && preset[0]) ? given : "auto";
}

bool take_option(char **argv, int *index, const char *name, const char **value)
{
    size_t length = strlen(name);
    const char *word = argv[*index];
    if (strncmp(word, name, length) != 0 || (word[length] != '=' && word[length] != '\0'))
        return false;
    if (word[length] == '=')
        *value = word + length + 1;
    else
        *value = argv[*index + 1] ? argv[++*index] : "";
    return true;
}

int check_device_option(const char *text)
{
    const char *number = strncmp(text, "cuda:", 5) == 0 ? text + 5 : "";
    if (strcmp(text, "auto") == 0 || strcmp(text, "cpu") == 0 || strcmp(text, "cuda") == 0 ||
        (number[0] && number[strspn(number, "0123456789")] == '\0'))
        return CLI_DONE;
    return FAIL(CLI_BAD_USAGE, "--device takes auto, cpu, cuda or cuda:N, not \"%s\"", text);
}
