/*
 * Splits source into tokens before preprocessing, so that parts can be replaced without moving a
 * line. Invalid source never makes the lexer fail: reporting errors is the compiler's job.
 */
#ifndef PS_JIT_SOURCE_TOKENS_H
#define PS_JIT_SOURCE_TOKENS_H

#include "base/bytes.h"
#include "base/text.h"
#include "base/utf8.h"

#include <limits.h>

enum ps_token_kind {
    PS_TOKEN_END,
    PS_TOKEN_WORD,
    PS_TOKEN_LITERAL,
    PS_TOKEN_HEADER, /* of an #include or a __has_include, with its quotes or brackets */
    PS_TOKEN_PUNCT   /* one character */
};

/* What a token is, or what a macro of its name can expand to. */
enum ps_trait {
    PS_IS_MACRO = 1,
    PS_HAS_STATEMENT = 2, /* a semicolon or a brace */
    PS_OPENS_BLOCK = 4,   /* a brace that it does not close, other than a namespace's */
    PS_HAS_GLOBAL = 8,
    PS_HAS_DEVICE = 16, /* __device__, or another qualifier of device memory */
    PS_HAS_HOST = 32,
    PS_HAS_LAUNCH = 64,
    PS_HAS_COMPILE_TIME = 128, /* a type's definition, or constexpr */
    PS_HAS_PRAGMA = 256
};

struct ps_token {
    const char *text;
    const char *replacement; /* or NULL */
    uint32_t length;
    uint32_t line;
    enum ps_token_kind kind;
    bool in_directive : 1;
    bool starts_directive : 1;
    bool is_conditional : 1;  /* behind an #if other than an include guard */
    bool is_disabled : 1;     /* behind an #if 0, so it is compiled out */
    bool is_in_host_pass : 1; /* behind a test for the device's pass, on the host's side of it */
    bool is_device_code : 1;  /* this and the next four: see traits.h */
    bool is_host_too : 1;
    bool precedes_launch : 1;
    bool is_in_class : 1;
    bool is_enumerator : 1;
    bool is_unreached : 1; /* see host_code.h */
    bool is_declared : 1;  /* see decls.h */
    bool has_error : 1;    /* see host_code.h */
    bool has_failed : 1;   /* the declaration that starts here has had an error */
    bool is_in_doubt : 1;  /* the function that starts here has a head that fails, and may be called
                            */
    uint8_t failures;      /* of the declaration that starts here: see host_code.h */
    uint16_t traits;       /* see traits.h */
};

/* A zeroed struct may be freed. */
struct ps_tokens {
    /* PS_TOKEN_MARGIN end tokens pad both sides, so that looking back or ahead needs no checks. */
    struct ps_token *first;
    struct ps_token *end;
    const char *text;
};

enum { PS_TOKEN_MARGIN = 4 };

/* Penstock defines these macros on both devices, and nvcc's pass over host code does not. */
#define PS_DEVICE_PASS_NAMES "__CUDA_ARCH__ __CUDACC_RTC__"

/* Modifies `text`: outside comments and literals, Unicode spaces become ASCII spaces. Returns false
 * if memory runs out. */
bool ps_tokens_read(struct ps_tokens *tokens, char *text);
void ps_tokens_free(struct ps_tokens *tokens);

/* Appends the text with the replacements made. */
void ps_tokens_write(const struct ps_tokens *tokens, struct ps_bytes *out);

/* Gets the name from a PS_TOKEN_HEADER, with Windows backslashes turned into slashes. */
void ps_header_name(const struct ps_token *token, char name[PATH_MAX]);

/* The innermost open bracket around a token, and the token's argument position within it. */
struct ps_argument {
    const struct ps_token *bracket; /* NULL if there is none */
    size_t index;
};
struct ps_argument ps_find_argument(const struct ps_token *token);

/* Steps over a whole UTF-8 sequence, or else one byte, so that a continuation byte is never
 * mistaken for a Windows-1252 character. */
static inline const char *ps_next_character(const char *text)
{
    unsigned char lead = (unsigned char)*text++;
    while (lead >= 0xC2 && ps_utf8_is_continuation(*text))
        text++;
    return text;
}

static inline bool ps_token_is(const struct ps_token *token, const char *text)
{
    return token->length == strlen(text) && memcmp(token->text, text, token->length) == 0;
}

static inline bool ps_tokens_match(const struct ps_token *a, const struct ps_token *b)
{
    return a->length == b->length && memcmp(a->text, b->text, a->length) == 0;
}

/* Whether an operator such as "::" or "++" starts here. Each of its characters is a separate
 * token. */
static inline bool ps_token_spells(const struct ps_token *token, const char *spelling)
{
    return token->kind == PS_TOKEN_PUNCT && ps_starts_with(token->text, spelling);
}

/* Whether a <<< starts here. */
static inline bool ps_is_launch(const struct ps_token *token)
{
    return ps_token_is(token, "<") && ps_token_is(token + 1, "<") && ps_token_is(token + 2, "<") &&
           !ps_token_is(token - 1, "operator");
}

/* Whether this looks like a call or a type of the CUDA runtime or of cuBLAS. */
static inline bool ps_is_runtime_name(const struct ps_token *token)
{
    const char *end = token->text + token->length;
    size_t prefix = ps_starts_with(token->text, "cuda")     ? 4
                    : ps_starts_with(token->text, "cublas") ? 6
                                                            : 0;
    return prefix > 0 && token->text[prefix] >= 'A' && token->text[prefix] <= 'Z' &&
           (ps_token_is(token + 1, "(") || ps_starts_with(end - 2, "_t") ||
            ps_token_is(token, "cudaDeviceProp"));
}

/* Spaces separate the list's entries. */
static inline bool ps_token_is_among(const struct ps_token *token, const char *list)
{
    return ps_is_listed(list, token->text, token->length);
}

static inline bool ps_has_word(const struct ps_token *token, const struct ps_token *end,
                               const char *words)
{
    while (token < end && !ps_token_is_among(token, words))
        token++;
    return token < end;
}

/* Whether the token is the # of the directive `name`, such as "include". */
static inline bool ps_token_starts(const struct ps_token *token, const char *name)
{
    return token->starts_directive && token[1].in_directive && ps_token_is(token + 1, name);
}

/* Returns all the traits of the tokens from `token` up to `end`, apart from directives. */
static inline unsigned ps_traits_of(const struct ps_token *token, const struct ps_token *end)
{
    unsigned traits = 0;
    for (; token < end; token++)
        traits |= token->in_directive || token->is_disabled ? 0 : token->traits;
    return traits;
}

static inline struct ps_token *ps_directive_end(struct ps_token *token)
{
    do
        token++;
    while (token->in_directive && !token->starts_directive);
    return token;
}

/* `name` is that of a #define. After a space, a bracket would start the macro's body. */
static inline bool ps_macro_has_params(const struct ps_token *name)
{
    return name->text[name->length] == '(';
}

/* Returns the name of the macro whose parameters or body the token is in, or NULL. */
static inline struct ps_token *ps_macro_around(struct ps_token *token)
{
    struct ps_token *start = token;
    while (start->in_directive && !start->starts_directive)
        start--;
    return ps_token_starts(start, "define") && token > start + 2 ? start + 2 : NULL;
}

#endif
