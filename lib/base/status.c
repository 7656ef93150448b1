#include "base/status.h"

struct ps_error *ps_thread_error(void)
{
    static _Thread_local struct ps_error last_error;
    return &last_error;
}

const char *penstock_last_error(void)
{
    return ps_thread_error()->message;
}

const char *penstock_status_name(int status)
{
    switch (status) {
#define NAME_CASE(name, value, text)                                                               \
    case (value):                                                                                  \
        return #name;
        PENSTOCK_STATUS_LIST(NAME_CASE)
    default:
        return "EUNKNOWN";
    }
}

const char *penstock_status_text(int status)
{
    switch (status) {
#define TEXT_CASE(name, value, text)                                                               \
    case (value):                                                                                  \
        return (text);
        PENSTOCK_STATUS_LIST(TEXT_CASE)
    default:
        return "unknown status";
    }
}

const char *penstock_version(void)
{
    return PS_VERSION;
}
