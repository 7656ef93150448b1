#include "jit/signature.h"

#include "base/failure.h"

#include <stdlib.h>

/* The C++ ABI's demangler. Its header is for C++ only. */
// NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
char *__cxa_demangle(const char *symbol, char *buffer, size_t *size, int *status);

static bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

/* Returns text that the same source could have held, to free, or NULL. */
static char *demangle(const char *symbol)
{
    static const char unnamed[] = "(anonymous namespace)::";
    int status;
    char *text = starts_with(symbol, "_Z") ? __cxa_demangle(symbol, NULL, NULL, &status) : NULL;
    for (char *found; text && (found = strstr(text, unnamed));)
        memmove(found, found + strlen(unnamed), strlen(found + strlen(unnamed)) + 1);
    return text;
}

/* The opening bracket of the parameter list that ends a demangled name, or NULL. */
static const char *find_param_list(const char *text)
{
    int depth = 0;
    for (const char *next = text + strlen(text); next > text; next--) {
        depth += (next[-1] == ')') - (next[-1] == '(');
        if (depth == 0)
            return next[-1] == '(' ? next - 1 : NULL;
    }
    return NULL;
}

void ps_symbol_explain(const char *symbol, struct ps_names *names, struct ps_names *param_lists,
                       struct ps_names *expressions)
{
    char *text = demangle(symbol);
    const char *params = text ? find_param_list(text) : NULL;
    if (params) {
        /* Only an instance of a template has its return type in its name. */
        const char *name = text + (starts_with(text, "void ") ? strlen("void ") : 0);
        int length = (int)(params - name);
        ps_names_add(names, "%.*s", length, name);
        ps_names_add(param_lists, "%s", params);
        ps_names_add(expressions, "static_cast<void (*)%s>(&%.*s)", params, length, name);
    } else {
        ps_names_add(names, "%s", symbol);
        ps_names_add(param_lists, "%s", "");
        ps_names_add(expressions, "&%s", symbol);
    }
    free(text);
}

/* Reads a template's integer argument, such as "4l, ". */
static uint64_t take_number(char **next)
{
    uint64_t number = strtoull(*next, next, 10);
    *next += strspn(*next, "l, ");
    return number;
}

/* Reads a template's last argument, and ends it in place. */
static const char *take_type(char **next)
{
    char *type = *next;
    char *end = type;
    for (int depth = 0; *end && (depth > 0 || *end != '>'); end++)
        depth += (*end == '<') - (*end == '>');
    *next = *end ? end + 1 : end;
    while (end > type && end[-1] == ' ')
        end--;
    *end = '\0';
    return type;
}

int ps_signature_parse(const char *symbol, struct ps_kernel *kernel, struct ps_error *error)
{
    static const char param_start[] = "penstock_param<";
    char *text = demangle(symbol);
    if (!text)
        return PS_FAIL(error, PENSTOCK_ECOMPILE,
                       "the parameter types of %s are too complex to read", kernel->public.name);
    size_t most = 0;
    for (const char *next = text; (next = strstr(next, param_start)); next++)
        most++;

    /* The spellings point into a copy of the text, which follows the parameters. */
    size_t text_size = strlen(text) + 1;
    kernel->params = malloc(most * sizeof *kernel->params + text_size);
    char *next = kernel->params ? memcpy(kernel->params + most, text, text_size) : NULL;
    free(text);
    if (!next)
        return ps_fail_no_memory(error);

    while ((next = strstr(next, param_start))) {
        struct ps_param *param = &kernel->params[kernel->public.param_count++];
        next += strlen(param_start);
        param->public.type = (uint32_t)take_number(&next);
        param->public.flags = (uint32_t)take_number(&next);
        param->public.element_size = take_number(&next);
        param->alignment = (uint32_t)take_number(&next);
        param->public.spelling = take_type(&next);
    }
    return 0;
}
