#include "jit/headers/c_library.h"

#include <stdlib.h>

#define FOR_BOTH                                                                                   \
    " abort atoi atol atoll bsearch div ldiv lldiv qsort strtol strtoll strtoul strtoull isalnum " \
    "isalpha isascii isblank iscntrl isdigit isgraph islower isprint ispunct isspace isupper "     \
    "isxdigit tolower toupper memchr memcmp strcasecmp strcat strchr strcmp strcpy strcspn "       \
    "strlen strncasecmp strncat strncmp strncpy strnlen strpbrk strrchr strspn strstr "            \
    "putchar __builtin_memcmp __builtin_strlen "
#define FOR_GPU                                                                                    \
    "calloc memmove puts fpclassify isgreater isgreaterequal isless islessequal "                  \
    "islessgreater isnormal isunordered __builtin_bswap16 __builtin_bswap32 __builtin_bswap64 "    \
    "__builtin_clz __builtin_clzl __builtin_clzll __builtin_ctz __builtin_ctzl __builtin_ctzll "   \
    "__builtin_ffs __builtin_ffsl __builtin_ffsll __builtin_memcpy __builtin_popcount "            \
    "__builtin_popcountl __builtin_popcountll __builtin_trap "

/* A function is known by the place of its name in here. */
static const char names[] = FOR_BOTH FOR_GPU PS_MATH_FUNCTIONS " ";
enum { GPU_START = sizeof FOR_BOTH - 1, MATH_START = GPU_START + sizeof FOR_GPU - 1 };
enum { LONGEST_NAME = 24 };

/* How the source uses a name. */
enum { CALLED = 1, DEFINED = 2, PERHAPS_DEFINED = 4, OTHERWISE = 8 };

static size_t find_name(const char *text, size_t length)
{
    char key[LONGEST_NAME + 3] = " ";
    if (length > LONGEST_NAME)
        return 0;
    memcpy(key + 1, text, length);
    key[length + 1] = ' ';
    const char *found = strstr(names, key);
    return found ? (size_t)(found + 1 - names) : 0;
}

static bool is_division_type(const struct ps_token *token)
{
    return ps_token_is_among(token, "div_t ldiv_t lldiv_t");
}

/* Returns 0 if the token names no such function. A GPU's long double is a double, so there sqrtl()
 * is sqrt(). */
static size_t find_function(const struct ps_token *token, bool for_cpu)
{
    if (token->kind != PS_TOKEN_WORD || token->replacement || token->is_disabled ||
        token->length < 3)
        return 0;
    size_t place = find_name(token->text, token->length - (is_division_type(token) ? 2 : 0));
    if (for_cpu)
        return place < GPU_START ? place : 0;
    if (place != 0 || token->text[token->length - 1] != 'l')
        return place < MATH_START ? place : 0;
    place = find_name(token->text, token->length - 1);
    return place >= MATH_START ? place : 0;
}

static bool has_body(const struct ps_token *name)
{
    enum { LONGEST_PARAMETERS = 64 };
    const struct ps_token *token = name + 2;
    for (int depth = 1; depth > 0; token++) {
        if (token->kind == PS_TOKEN_END || token > name + LONGEST_PARAMETERS)
            return false;
        depth += ps_token_is(token, "(") - ps_token_is(token, ")");
    }
    return token->in_directive == name->in_directive &&
           (ps_token_is_among(token, "{ const noexcept") || ps_token_spells(token, "->"));
}

static bool is_kernel(const struct ps_token *name, const char *kernel_words)
{
    enum { LONGEST_HEAD = 32 };
    for (const struct ps_token *token = name - 1;
         token->kind != PS_TOKEN_END && name - token < LONGEST_HEAD &&
         token->in_directive == name->in_directive && !ps_token_is_among(token, "; { }");
         token--)
        if (ps_token_is_among(token, kernel_words))
            return true;
    return false;
}

static bool is_in(const struct ps_token *token, const char *space)
{
    return ps_token_spells(token - 2, "::") && ps_token_is(token - 3, space);
}

static unsigned classify(const struct ps_token *token, const char *kernel_words)
{
    if (is_in(token, "std"))
        return is_in(token - 3, "cuda") ? OTHERWISE : CALLED;
    if (is_division_type(token))
        return token->is_declared ? OTHERWISE : CALLED;
    /* A kernel, a macro, a member and a variable keep their names. */
    if (!ps_token_is(token + 1, "(") || ps_token_is_among(token - 1, "void define .") ||
        ps_token_spells(token - 2, "->") || is_kernel(token, kernel_words))
        return OTHERWISE;
    if (!has_body(token))
        return CALLED;
    return token->is_conditional && !token->in_directive ? PERHAPS_DEFINED : DEFINED;
}

static void note_uses(const struct ps_tokens *tokens, bool for_cpu, const char *kernel_words,
                      unsigned *uses)
{
    for (const struct ps_token *token = tokens->first; token < tokens->end; token++) {
        size_t place = find_function(token, for_cpu);
        if (place != 0)
            uses[place] |= kernel_words ? classify(token, kernel_words) : OTHERWISE;
    }
}

/* The result lasts, since tokens point to it until the source is written out. */
static const char *new_name(const struct ps_token *token, size_t place, bool is_own)
{
    static char new_names[sizeof names][3][LONGEST_NAME + sizeof "penstock_own_"];
    char *name = new_names[place][is_division_type(token) ? 2 : is_own];
    const char *prefix = is_own ? "penstock_own_" : place < MATH_START ? "penstock_" : "";
    ps_format(name, sizeof **new_names, "%s%.*s", prefix,
              (int)token->length - (!is_own && place >= MATH_START), token->text);
    return name;
}

static void use_library(struct ps_token *token, size_t place)
{
    token->replacement = new_name(token, place, false);
    if (!is_in(token, "std"))
        return;
    token[-3].replacement = "";
    if (ps_token_spells(token - 5, "::"))
        token[-5].replacement = token[-4].replacement = "";
}

/* What it takes to keep the line numbers of one unit. */
struct numbering {
    long shift;          /* from the source's own #line */
    bool has_more_lines; /* than the source has */
};

static void replace_with_latest(struct ps_jit *jit, struct ps_token *token)
{
    if (!jit->replacements.failed)
        token->replacement = jit->replacements.items[jit->replacements.count - 1];
}

/* A definition under an #if may be compiled out. So its name is a macro for the library's function
 * until a declaration is compiled. As an overload, the library's would win where it fits better. */
static void use_either(struct ps_jit *jit, struct ps_token *token, size_t place, bool is_first,
                       struct numbering *numbering)
{
    const char *own = token->replacement = new_name(token, place, true);
    if (is_first)
        ps_bytes_printf(&jit->supplied, "#define %s %s\n", own, new_name(token, place, false));
    if (token->in_directive || !(token->is_declared || has_body(token)))
        return;
    ps_strlist_add(&jit->replacements, "\n#undef %s\n#line %ld\n%s", own,
                   token->line + numbering->shift, own);
    replace_with_latest(jit, token);
    numbering->has_more_lines = true;
}

/* In a branch that is compiled out, the added lines count but their #line does not. */
static void keep_line_numbers(struct ps_jit *jit, struct ps_token *token,
                              struct numbering *numbering)
{
    if (ps_token_starts(token, "line") && token[2].kind == PS_TOKEN_LITERAL)
        numbering->shift = (long)(uint32_t)strtoul(token[2].text, NULL, 10) - token->line - 1;
    if (!numbering->has_more_lines ||
        !(ps_token_starts(token, "else") || ps_token_starts(token, "endif")))
        return;
    ps_strlist_add(&jit->replacements, "%.*s\n#line %ld", (int)token[1].length, token[1].text,
                   token->line + numbering->shift + 1);
    replace_with_latest(jit, token + 1);
}

/* The defines and the names of instances reach the compiler as they are, so their words keep their
 * meaning. Returns false if memory runs out. */
static bool find_uses(const struct ps_jit *jit, bool for_cpu, unsigned *uses)
{
    struct ps_bytes kernel_words = {0};
    ps_units_list_synonyms(jit->units, "__global__", false, &kernel_words);
    for (const struct ps_unit *unit = jit->units; unit; unit = unit->next)
        note_uses(&unit->tokens, for_cpu, ps_bytes_text(&kernel_words), uses);
    struct ps_bytes text = {0};
    ps_bytes_printf(&text, "%s\n", jit->settings.defines.data);
    for (size_t i = 0; i < jit->inputs.instances.count; i++)
        ps_bytes_printf(&text, "%s\n", jit->inputs.instances.items[i]);
    struct ps_tokens outside = {0};
    bool has_memory = !kernel_words.failed && !text.failed && ps_tokens_read(&outside, text.data);
    if (has_memory)
        note_uses(&outside, for_cpu, NULL, uses);
    ps_tokens_free(&outside);
    ps_bytes_free(&text);
    ps_bytes_free(&kernel_words);
    return has_memory;
}

bool ps_use_c_library(struct ps_jit *jit)
{
    bool for_cpu = jit->inputs.target.kind == PS_DEVICE_CPU;
    unsigned uses[sizeof names] = {0};
    jit->supplied.failed |= !find_uses(jit, for_cpu, uses);
    bool is_used = false;
    bool has_macro[sizeof names] = {0};
    for (struct ps_unit *unit = jit->units; unit; unit = unit->next) {
        struct numbering numbering = {0};
        for (struct ps_token *token = unit->tokens.first; token < unit->tokens.end; token++) {
            keep_line_numbers(jit, token, &numbering);
            size_t place = find_function(token, for_cpu);
            if (place == 0 || uses[place] & OTHERWISE)
                continue;
            bool is_standard = is_in(token, "std") || is_division_type(token);
            if (is_standard || !(uses[place] & (DEFINED | PERHAPS_DEFINED))) {
                use_library(token, place);
                is_used = true;
            } else if (!(uses[place] & DEFINED)) {
                use_either(jit, token, place, !has_macro[place], &numbering);
                is_used = has_macro[place] = true;
            } else if (for_cpu) {
                /* The host's compiler would take the source's function for the standard one. */
                token->replacement = new_name(token, place, true);
            }
        }
    }
    return is_used;
}
