#include "jit/compat/platform.h"

const char ps_platform_macros[] =
    "#define __linux__ 1\n#define __linux 1\n#define __gnu_linux__ 1\n"
    "#define __unix__ 1\n#define __unix 1\n";

/* The names that compilers predefine start with an underscore. */
static bool is_about_host(const struct ps_token *word)
{
    return ps_token_is_among(word, "defined linux unix WIN32 WIN64") ||
           (*word->text == '_' && !(word->traits & PS_IS_MACRO) &&
            !ps_starts_with_listed(word->text, "__CUDA __cplusplus __cpp"));
}

/* Returns the #endif of the #if at `token` if it is such a check, or else NULL. */
static const struct ps_token *find_end_of_check(struct ps_token *token)
{
    bool tests_host = false;
    for (const struct ps_token *first = token; !ps_token_starts(token, "endif");) {
        struct ps_token *end = token->starts_directive ? ps_directive_end(token) : token + 1;
        if (token == first || ps_token_starts(token, "elif")) {
            for (token += 2; token < end; token++) {
                if (token->kind == PS_TOKEN_WORD && !is_about_host(token))
                    return NULL;
                tests_host |= token->kind == PS_TOKEN_WORD;
            }
        } else if (token->starts_directive
                       ? !ps_token_is_among(token + 1, "else error warning include")
                       : !token->replacement) {
            return NULL;
        }
        token = end;
    }
    return tests_host ? token : NULL;
}

void ps_drop_platform_checks(struct ps_unit *unit)
{
    const struct ps_token *end = NULL;
    bool is_error = false;
    for (struct ps_token *token = unit->tokens.first; token < unit->tokens.end; token++) {
        if (token->starts_directive && ps_token_is_among(token + 1, "if ifdef ifndef"))
            end = find_end_of_check(token);
        if (token->starts_directive)
            is_error = end && token < end && ps_token_is(token + 1, "error");
        if (is_error && token->in_directive)
            token->replacement = "";
    }
}
