/* Comparing the name of a kernel or a variable with the name that a user gives for it. */
#ifndef PS_BASE_NAMES_H
#define PS_BASE_NAMES_H

#include "base/text.h"

/* A shortened name leaves out namespaces, template arguments or parameters. */
enum ps_likeness { PS_UNLIKE, PS_SHORTENED, PS_SAME };

/* Spaces do not count, and a NULL `wanted` is the same as any name. */
static inline enum ps_likeness ps_compare_names(const char *name, const char *wanted)
{
    const char *rest = wanted ? ps_skip_loosely(name, wanted) : "";
    if (rest && *rest == '\0')
        return PS_SAME;
    /* A "::" after a bracket is part of an argument, and not of a namespace. */
    const char *bracket = name + strcspn(name, "<(");
    for (const char *part = name; part && part < bracket; part = strstr(part + 1, "::")) {
        rest = ps_skip_loosely(part == name ? part : part + 2, wanted);
        if (rest && (*rest == '\0' || *rest == '<' || *rest == '('))
            return PS_SHORTENED;
    }
    return PS_UNLIKE;
}

#endif
