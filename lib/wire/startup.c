#include "wire/startup.h"

#include <stdlib.h>
#include <string.h>

bool ps_device_choice_parse(const char *text, struct ps_device_choice *choice)
{
    static const char numbered[] = "cuda:";
    *choice = (struct ps_device_choice){.kind = PS_DEVICE_CUDA};
    if (strcmp(text, "cpu") == 0) {
        choice->kind = PS_DEVICE_CPU;
    } else if (strcmp(text, "auto") == 0) {
        choice->kind = PS_DEVICE_AUTO;
    } else if (strncmp(text, numbered, strlen(numbered)) == 0) {
        const char *number = text + strlen(numbered);
        size_t digits = strspn(number, "0123456789");
        if (digits == 0 || digits > 6 || number[digits] != '\0')
            return false;
        choice->index = (int)strtol(number, NULL, 10);
    } else if (strcmp(text, "cuda") != 0) {
        return false;
    }
    return true;
}

#define TERMINATE(array) ((array)[sizeof(array) - 1] = '\0')

void ps_report_terminate_strings(struct ps_report *report)
{
    TERMINATE(report->error.message);
    TERMINATE(report->facts.id);
    TERMINATE(report->facts.name);
    TERMINATE(report->facts.uuid);
    TERMINATE(report->facts.arch);
    TERMINATE(report->facts.driver);
    TERMINATE(report->facts.note);
}
