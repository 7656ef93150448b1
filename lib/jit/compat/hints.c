#include "jit/compat/hints.h"

#include "base/numbers.h"
#include "jit/compat/header_kinds.h"
#include "jit/compat/lookalikes.h"

static bool says_any(const char *error, const char *const *phrases)
{
    while (*phrases && !strstr(error, *phrases))
        phrases++;
    return *phrases != NULL;
}

#define SAYS(error, ...) says_any(error, (const char *const[]){__VA_ARGS__, NULL})

static bool is_about_unknown_name(const char *error)
{
    return SAYS(error, "undefined", "undeclared", "not declared", "unknown type", "incomplete type",
                "been declared", "member", "does not name", "namespace", "__host__",
                "not a template", "not a class", "no template named", "not a type",
                "before '(' token");
}

static const char *explain_missing_header(const struct ps_failed_compile *compile,
                                          const char *error)
{
    if (compile->for_gpu && !compile->has_toolkit_headers)
        return "if it is the toolkit's, its headers were not found: install them, or set CUDA_HOME";
    if (strstr(error, "cupy/"))
        return "CuPy's own headers need its include folder; or use <cuda/std/complex>";
    return "give its folder with -I or include_folders";
}

/* Finds the first #include that was given this replacement, and that a kernel may have needed. */
static bool find_replaced_header(const struct ps_unit *unit, const char *replacement,
                                 char name[PATH_MAX])
{
    for (; unit; unit = unit->next) {
        for (const struct ps_token *token = unit->tokens.first; token < unit->tokens.end; token++) {
            if (token->kind != PS_TOKEN_HEADER || token->is_disabled || !token->replacement ||
                strcmp(token->replacement, replacement) != 0)
                continue;
            ps_header_name(token, name);
            if (!ps_header_is_optional(name))
                return true;
        }
    }
    return false;
}

/* Returns the feature that the name in g++'s or clang's quotes belongs to, or NULL. */
static const char *find_missing_cpu_feature(const struct ps_failed_compile *compile,
                                            const char *error)
{
    static const char *const features[][2] = {
        {"'tex1D 'tex2D 'tex3D 'texCubemap 'cudaTexture 'CUtexObject", "textures"},
        {"'surf1D 'surf2D 'surf3D 'surfCubemap 'cudaSurface 'CUsurfObject", "surfaces"},
        {"'__cluster 'this_cluster 'cluster_group", "clusters"},
        {"'__nv_fp", "floats of fewer than 16 bits"},
        {"'cub' 'cub::", "CUB"},
        {"'cuda' 'cuda::", "libcu++"},
        {"'nvcuda 'wmma", "tensor cores"},
        {"'curand", "cuRAND"},
        {"'__pipeline_", "asynchronous copies"},
        {"'__", "such intrinsic"},
    };
    /* For a parameter of unknown type, g++ first says "declared void", and clang++ takes an unknown
     * template for a cast. The next error has the name. */
    const char *vague = strstr(error, "declared void") ? "declared void" : "function-style cast";
    const char *output = strstr(compile->output, vague);
    const char *later = strstr(error, vague) && output ? strstr(output, "error: ") : NULL;
    char cause[PS_MESSAGE_BYTES];
    ps_format(cause, sizeof cause, "%.*s", (int)strcspn(later ? later : error, "\n"),
              later ? later : error);
    if (SAYS(cause, "asm", "no such instruction", "invalid instruction", "invalid register name"))
        return "inline PTX";
    if (!is_about_unknown_name(cause))
        return NULL;
    for (size_t i = 0; i < PS_LENGTH(features); i++)
        for (const char *quote = cause; (quote = strchr(quote, '\'')); quote++)
            if (ps_starts_with_listed(quote, features[i][0]))
                return features[i][1];
    char header[PATH_MAX];
    return find_replaced_header(compile->units, "<" PS_LACKING_HEADER ">", header)
               ? ps_header_missing_cpu_feature(header)
               : NULL;
}

static bool names_instance(const struct ps_failed_compile *compile, const char *error)
{
    return compile->has_instances && SAYS(error, "__nv_name_map", "<entry points>");
}

static bool names_old_warp_call(const char *error)
{
    const char *name = strstr(error, "__");
    return name && ps_is_listed("__shfl __shfl_up __shfl_down __shfl_xor __ballot __any __all",
                                name, strcspn(name, "'\""));
}

/* Whether code outside the kernels and device functions uses the name, and has been compiled. */
static bool is_used_by_host(const struct ps_unit *units, const char *name, size_t length)
{
    for (struct ps_mention each = ps_first_mention(units, name, length); each.unit;
         ps_next_mention(&each)) {
        const struct ps_declaration *item = ps_decls_find(&each.unit->decls, each.token);
        if ((!each.token->is_device_code || each.token->is_host_too) &&
            (!each.token->replacement || (item && (item->is_class || item->first->has_failed))))
            return true;
    }
    return false;
}

/* Such a name is more likely a typo than the host's. */
static bool quotes_name_of_device_code(const struct ps_unit *units, const char *error)
{
    /* After a semicolon comes the compiler's own suggestion. */
    for (const char *quote = error; *(quote += strcspn(quote, "\"';")) && *quote != ';';) {
        size_t length = strcspn(++quote, "\"'");
        if (ps_first_mention(units, quote, length).unit && !is_used_by_host(units, quote, length))
            return true;
        quote += length + (quote[length] != '\0');
    }
    return false;
}

static struct ps_source_loc find_function_in_doubt(const struct ps_unit *units)
{
    for (; units; units = units->next)
        for (const struct ps_token *token = units->tokens.first; token < units->tokens.end; token++)
            if (token->is_in_doubt)
                return (struct ps_source_loc){units, token};
    return (struct ps_source_loc){0};
}

void ps_find_hint(const struct ps_failed_compile *compile, const char *error, char *hint,
                  size_t capacity)
{
    for (const struct ps_unit *unit = compile->units; unit; unit = unit->next) {
        uint32_t line;
        const char *lookalike = ps_find_lookalike(&unit->tokens, &line);
        if (lookalike) {
            ps_format(hint, capacity, "line %u of %s has %s", line, unit->name, lookalike);
            return;
        }
    }
    const char *missing_feature =
        compile->for_gpu ? NULL : find_missing_cpu_feature(compile, error);
    struct ps_source_loc doubt = find_function_in_doubt(compile->units);
    bool is_in_kernel = quotes_name_of_device_code(compile->units, error);
    char header[PATH_MAX];
    if (SAYS(error, "the cpu device", "there is no kernel", "a GPU does not have"))
        return;
    if (SAYS(error, "open source file", "No such file", "file not found"))
        ps_format(hint, capacity, "%s", explain_missing_header(compile, error));
    else if (names_instance(compile, error))
        ps_format(hint, capacity,
                  "check that each instance names a kernel template, with arguments that suit it");
    else if (names_old_warp_call(error))
        ps_format(hint, capacity,
                  "warp calls without a mask are gone from CUDA: use the one that ends in _sync, "
                  "with 0xffffffff first");
    else if (is_about_unknown_name(error) &&
             SAYS(error, "'__half' ", "'half' ", "'__nv_bfloat16' "))
        ps_format(hint, capacity, "half precision needs <cuda_fp16.h> or <cuda_bf16.h>");
    else if (is_about_unknown_name(error) && SAYS(error, "'thrust'", "\"thrust\""))
        ps_format(hint, capacity,
                  "a kernel has only the parts of Thrust that docs/compiling.md lists");
    else if (missing_feature)
        ps_format(hint, capacity, "the cpu device has no %s: see docs/cpu-device.md, or use a GPU",
                  missing_feature);
    else if (doubt.unit)
        ps_format(
            hint, capacity,
            "the function in line %u of %s has an unknown type, and a kernel may mean to call "
            "it: correct the type, or remove the function if it is host code",
            doubt.token->line, doubt.unit->name);
    else if (compile->host_code.unit && is_about_unknown_name(error) && !is_in_kernel)
        ps_format(hint, capacity,
                  "if that is host code, as in line %u of %s, remove it: keep only the kernels and "
                  "what they use",
                  compile->host_code.token->line, compile->host_code.unit->name);
    else if (is_about_unknown_name(error) && (!compile->host_code.unit || strstr(error, "std")) &&
             find_replaced_header(compile->units, "", header))
        ps_format(hint, capacity,
                  "<%s> is for the host and was left out, so a kernel cannot use it", header);
    else if (strstr(error, "__host__ function"))
        ps_format(hint, capacity, "remove that function or its header, or mark it __device__");
}
