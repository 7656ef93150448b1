/* NVRTC's entry points, loaded at run time. */
#ifndef PS_JIT_NVRTC_LIBRARY_H
#define PS_JIT_NVRTC_LIBRARY_H

#include "base/error.h"

#include <nvrtc.h>

#define PS_NVRTC_CALLS(X)                                                                          \
    X(Version)                                                                                     \
    X(GetErrorString)                                                                              \
    X(CreateProgram)                                                                               \
    X(AddNameExpression)                                                                           \
    X(CompileProgram)                                                                              \
    X(GetProgramLogSize)                                                                           \
    X(GetProgramLog)                                                                               \
    X(GetPTXSize)                                                                                  \
    X(GetPTX)                                                                                      \
    X(GetCUBINSize)                                                                                \
    X(GetCUBIN)                                                                                    \
    X(GetLoweredName)

struct ps_nvrtc {
#define PS_NVRTC_FIELD(name) __typeof__ (&nvrtc##name)(name);
    PS_NVRTC_CALLS(PS_NVRTC_FIELD)
#undef PS_NVRTC_FIELD
    int major;
    int minor;
};

/* Loads the newest NVRTC whose cubins a driver of this major version can run, or gives ESETUP. */
int ps_nvrtc_load(struct ps_nvrtc *nvrtc, int driver_major, struct ps_error *error);

#endif
