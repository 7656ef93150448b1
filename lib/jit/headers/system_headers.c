#include "jit/headers/system_headers.h"

#include "base/failure.h"
#include "base/numbers.h"
#include "jit/compat/header_kinds.h"
#include "jit/headers/c_library.h"
#include "jit/headers/header_shims.h"
#include "jit/headers/implied_headers.h"
#include "jit/headers/toolkit_headers.h"
#include "jit/util/preludes.h"

#include <stdlib.h>

/* Libraries that kernels use a part of, such as a type. Each list has the starts of names. */
static const struct {
    const char *headers;
    const char *names;
} libraries[] = {
    {"cublas", "cublasOperation_t cublasFillMode_t cublasSideMode_t cublasDiagType_t"},
    {"cudnn", "cudnn CUDNN_"},
    {"cufft.h", "cufftComplex cufftDouble cufftReal"},
    {"curand.h", "curandDirectionVectors"},
    {"nccl.h", "nccl"},
    {"thrust/", "thrust"},
};

/* What the source names, apart from the code that is left out. */
struct mentions {
    bool cpu_device;
    bool std;
    bool bfloat16;
    bool libraries[PS_LENGTH(libraries)];
};

static void note_mention(struct mentions *found, const struct ps_token *token)
{
    found->cpu_device |= ps_token_is(token, "PENSTOCK_CPU");
    found->std |= ps_token_is(token, "std");
    found->bfloat16 |= ps_starts_with_listed(token->text, "__nv_bfloat16 nv_bfloat16");
    for (size_t i = 0; i < PS_LENGTH(libraries); i++)
        found->libraries[i] |= ps_starts_with_listed(token->text, libraries[i].names);
}

static struct mentions find_mentions(const struct ps_unit *unit)
{
    struct mentions found = {0};
    for (; unit; unit = unit->next)
        for (const struct ps_token *token = unit->tokens.first; token < unit->tokens.end; token++)
            if (token->kind == PS_TOKEN_WORD && !token->replacement && !token->is_disabled)
                note_mention(&found, token);
    return found;
}

static bool is_for_cpu(const struct ps_jit *jit)
{
    return jit->inputs.target.kind == PS_DEVICE_CPU;
}

static bool is_only_for_host(const char *name, struct mentions mentions)
{
    for (size_t i = 0; i < PS_LENGTH(libraries); i++)
        if (ps_starts_with_listed(name, libraries[i].headers))
            return !mentions.libraries[i];
    return ps_header_is_for_host(name);
}

/* The host's compiler reports the headers that it read, but not the paths that it tried in vain. */
static void add_host_search_deps(struct ps_jit *jit, const char *name)
{
    const char *lists[] = {getenv("CPATH"), getenv("CPLUS_INCLUDE_PATH"),
                           "/usr/local/include:/usr/include"};
    for (size_t i = 0; i < PS_LENGTH(lists); i++)
        ps_deps_add_search_path(&jit->deps, lists[i], name);
    for (size_t i = 0; i < jit->settings.toolkit_dirs.count; i++)
        ps_deps_add_search_path(&jit->deps, jit->settings.toolkit_dirs.items[i], name);
}

static bool is_available(struct ps_jit *jit, const char *name)
{
    return is_for_cpu(jit) ? ps_cpu_has_header(name) : ps_find_toolkit_header(jit, name);
}

/* Returns what to write after #include, or NULL if memory runs out. With quotes, NVRTC would search
 * the working directory, which the cache does not track. */
static const char *spell(struct ps_jit *jit, const char *name, bool wraps)
{
    ps_strlist_add(&jit->replacements, "<%s%s>", wraps && !is_for_cpu(jit) ? PS_WRAPPER_PREFIX : "",
                   name);
    return jit->replacements.failed ? NULL : jit->replacements.items[jit->replacements.count - 1];
}

static void leave_out(struct ps_jit *jit, struct ps_token *header, const char *name)
{
    if (!ps_header_is_optional(name))
        ps_bytes_printf(&jit->dropped_headers, " <%s>", name);
    header[-2].replacement = header[-1].replacement = header->replacement = "";
}

/* Whether an #include of a header that the device does not have is left to the compiler. An unknown
 * header that is missing stays an error, since its macros could change a kernel. */
static bool is_left_to_compiler(const struct ps_jit *jit, const struct ps_token *header,
                                const char *name)
{
    if (ps_header_is_optional(name) || ps_header_is_for_host(name))
        return false;
    if (ps_header_is_standard(name))
        return is_for_cpu(jit) && !jit->host_code.unit && header->text[0] == '<';
    return !jit->host_code.unit || header->text[0] != '<';
}

static void note_host_header(struct ps_jit *jit, const struct ps_unit *unit,
                             const struct ps_token *header, const char *name)
{
    add_host_search_deps(jit, name);
    if (jit->may_use_host || header->is_conditional || header->text[0] != '<')
        return;
    jit->may_use_host = true;
    ps_bytes_printf(&jit->notes,
                    "%s:%u: warning: <%s> is the host's, so a kernel that uses it does not compile "
                    "for a GPU\n",
                    unit->name, header->line, name);
}

static void resolve_include(struct ps_jit *jit, const struct ps_unit *unit, struct ps_token *header,
                            struct mentions mentions)
{
    char written[PATH_MAX];
    ps_header_name(header, written);
    bool is_directive = header[-1].kind == PS_TOKEN_WORD;
    if (is_directive && is_only_for_host(written, mentions)) {
        leave_out(jit, header, written);
        return;
    }
    const char *name = ps_substitute_header(written, jit->nvrtc_version);
    if (is_available(jit, name)) {
        header->replacement = spell(jit, name, is_directive);
    } else if (is_directive && is_for_cpu(jit) && ps_header_missing_cpu_feature(name)) {
        ps_bytes_printf(&jit->dropped_headers, " <%s>", name);
        header->replacement = spell(jit, PS_LACKING_HEADER, false);
    } else if (is_directive && !is_left_to_compiler(jit, header, name)) {
        leave_out(jit, header, name);
    } else {
        header->replacement = spell(jit, name, false);
        jit->includes_files = true;
        if (is_for_cpu(jit))
            note_host_header(jit, unit, header, name);
    }
}

static void supply(struct ps_jit *jit, struct mentions mentions)
{
    ps_bytes_free(&jit->supplied);
    /* Kernels put bfloat16 behind a test for the first architecture that has it. */
    if (is_for_cpu(jit) && mentions.bfloat16 && !mentions.cpu_device)
        ps_bytes_printf(&jit->supplied, "#undef __CUDA_ARCH__\n#define __CUDA_ARCH__ 800\n");
    /* On the cpu device, the host's C++ library calls memcmp() too. */
    if (ps_use_c_library(jit) ||
        (is_for_cpu(jit) && (mentions.std || jit->includes_files || jit->has_computed_include)))
        ps_bytes_printf(&jit->supplied, "%s", ps_library_c);

    struct ps_strlist implied = {0};
    ps_find_implied_headers(jit->units, is_for_cpu(jit),
                            jit->host_code.unit || jit->dropped_headers.size > 0, &implied);
    for (size_t i = 0; i < implied.count; i++) {
        const char *name = ps_substitute_header(implied.items[i], jit->nvrtc_version);
        const char *spelling = is_available(jit, name) ? spell(jit, name, true) : NULL;
        if (spelling)
            ps_bytes_printf(&jit->supplied, "#include %s\n", spelling);
    }
    jit->supplied.failed |= implied.failed;
    ps_strlist_free(&implied);
}

int ps_resolve_system_headers(struct ps_jit *jit)
{
    struct mentions mentions = find_mentions(jit->units);
    jit->may_use_host = mentions.cpu_device;
    for (struct ps_unit *unit = jit->units; unit; unit = unit->next)
        for (struct ps_token *token = unit->tokens.first; token < unit->tokens.end; token++)
            if (token->kind == PS_TOKEN_HEADER && !token->replacement)
                resolve_include(jit, unit, token, mentions);
    supply(jit, mentions);
    if (jit->dropped_headers.size > 0)
        ps_bytes_printf(
            &jit->notes,
            "%s: note: these headers are left out as the host's, or for want of their folders:%s\n",
            jit->inputs.name, jit->dropped_headers.data);
    return jit->replacements.failed || jit->supplied.failed ? ps_fail_no_memory(&jit->error) : 0;
}
