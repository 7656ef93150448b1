/* The state of one compile, which every step reads and adds to. */
#ifndef PS_JIT_CORE_CONTEXT_H
#define PS_JIT_CORE_CONTEXT_H

#include "jit/cache/deps.h"
#include "jit/compat/typedefs.h"
#include "jit/core/settings.h"
#include "jit/dataflow/global_list.h"
#include "wire/compile_reply.h"

/* Each compile has a process of its own, whose exit frees all of this. */
struct ps_jit {
    struct ps_compile_inputs inputs;
    /* The compile helper fills in this first group. `dir` is a private, empty directory. For a
     * GPU it can be NULL, and `folder_error` then says why. */
    const char *dir;
    struct ps_error folder_error;
    uint32_t memory_mib;
    uint64_t started;
    uint64_t time_limit;
    bool will_be_kept;

    struct ps_settings settings;
    struct ps_unit *units;          /* the source, then its headers */
    struct ps_strlist replacements; /* owns the strings that replace tokens */
    struct ps_renaming renaming;
    struct ps_source_loc host_code;
    struct ps_deps deps;
    bool includes_files;             /* the result depends on files besides the standard headers */
    bool has_computed_include;       /* the compiler must search the include directories itself */
    struct ps_bytes dropped_headers; /* the names of removed #includes, for the log */
    struct ps_bytes supplied;        /* what the source uses without including it, as code */
    bool may_use_host;               /* the source is knowingly written for the cpu device */

    struct ps_error error;
    char compiler[128];
    unsigned nvrtc_version; /* such as 1206, or 0 if NVRTC is not used */
    struct ps_bytes notes;  /* Penstock's own notes and warnings, for the log */
    struct ps_bytes output; /* what the compiler printed */
    struct ps_bytes log;
    struct ps_bytes image;
    struct ps_bytes sites; /* see wire/sites.h */
    uint64_t sites_start;  /* once they have been appended to the image */
    struct ps_kernel *kernels;
    size_t kernel_count;

    struct ps_global_list globals;

    /* For source: C++ for each kernel's address; valid until the kernels are sorted by name. */
    const struct ps_strlist *expressions;

    /* For a GPU, unless the input is a cubin: the PTX before and after the guard's pass. */
    struct ps_bytes ptx;
    struct ps_bytes rewritten_ptx; /* empty if the pass has changed nothing */
};

#endif
