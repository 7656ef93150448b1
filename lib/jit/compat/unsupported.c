#include "jit/compat/unsupported.h"

static const char dynamic_parallelism[] =
    "dynamic parallelism is not supported: a kernel cannot launch kernels or call the CUDA runtime";
static const char texture_references[] = "texture references and surface references are gone from "
                                         "CUDA since 12.0: pass the array as a pointer";
static const char separate_compilation[] = "separate compilation is not supported: a program is "
                                           "one source, so #include the file that defines it";

static bool is_in_device_code(struct ps_source_loc loc)
{
    const struct ps_declaration *item = ps_decls_find(&loc.unit->decls, loc.token);
    return item && ps_declaration_traits(item) & (PS_HAS_GLOBAL | PS_HAS_DEVICE);
}

static bool is_named(const struct ps_token *token, const char *error)
{
    return memmem(error, strlen(error), token->text, token->length);
}

static bool is_runtime_call(const struct ps_token *token, const char *error)
{
    return ps_starts_with(token->text, "cuda") && ps_is_runtime_name(token) &&
           !token->is_declared &&
           !ps_starts_with_listed(token->text, "cudaTexture cudaSurface cudaGridDep cudaTrigger") &&
           is_named(token, error);
}

const char *ps_explain_unsupported(const struct ps_unit *units, struct ps_source_loc loc,
                                   const char *error)
{
    for (const struct ps_token *token = loc.token;
         token && token->kind != PS_TOKEN_END && token->line == loc.token->line; token++) {
        if (ps_token_is_among(token, "texture surface") && ps_token_is(token + 1, "<"))
            return texture_references;
        if (!token->replacement && (token->traits & PS_HAS_LAUNCH || is_runtime_call(token, error)))
            return is_in_device_code((struct ps_source_loc){loc.unit, token}) ? dynamic_parallelism
                                                                              : NULL;
    }
    if (!strstr(error, "Unresolved extern") && !strstr(error, "undefined reference"))
        return NULL;
    for (; units; units = units->next)
        for (const struct ps_token *token = units->tokens.first; token < units->tokens.end; token++)
            if (!token->replacement && is_runtime_call(token, error))
                return dynamic_parallelism;
    return separate_compilation;
}
