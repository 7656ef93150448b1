#include "jit/headers/c_library.h"

#include <stdio.h>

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
enum { CALLED = 1, DEFINED = 2, IN_STD = 4, OTHERWISE = 8 };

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
    return ps_token_is_among(token, "{ const noexcept") || ps_token_spells(token, "->");
}

static bool is_in(const struct ps_token *token, const char *space)
{
    return ps_token_spells(token - 2, "::") && ps_token_is(token - 3, space);
}

static unsigned classify(const struct ps_token *token)
{
    if (is_in(token, "std"))
        return is_in(token - 3, "cuda") ? OTHERWISE : CALLED | IN_STD;
    if (is_division_type(token))
        return 0;
    /* A kernel, a macro, a member and a variable keep their names. */
    if (!ps_token_is(token + 1, "(") || ps_token_is_among(token - 1, "void define .") ||
        ps_token_spells(token - 2, "->"))
        return OTHERWISE;
    /* A definition under an #if may be compiled out, so the library has to be there too. */
    return !token->is_conditional && !token->in_directive && has_body(token) ? DEFINED : CALLED;
}

static void rename_function(struct ps_token *token, size_t place, bool is_own)
{
    /* Tokens point into this until the source is written out. */
    static char new_names[sizeof names][2][LONGEST_NAME + sizeof "penstock_own_"];
    char *name = new_names[place][is_division_type(token)];
    const char *prefix = is_own ? "penstock_own_" : place < MATH_START ? "penstock_" : "";
    (void)snprintf(name, sizeof **new_names, "%s%.*s", prefix,
                   (int)token->length - (place >= MATH_START), token->text);
    token->replacement = name;
    if (!is_in(token, "std"))
        return;
    token[-3].replacement = "";
    if (ps_token_spells(token - 5, "::"))
        token[-5].replacement = token[-4].replacement = "";
}

bool ps_use_c_library(struct ps_unit *units, bool for_cpu)
{
    unsigned uses[sizeof names] = {0};
    for (const struct ps_unit *unit = units; unit; unit = unit->next) {
        for (const struct ps_token *token = unit->tokens.first; token < unit->tokens.end; token++) {
            size_t place = find_function(token, for_cpu);
            uses[place] |= place ? classify(token) : 0;
        }
    }
    bool is_used = false;
    for (struct ps_unit *unit = units; unit; unit = unit->next) {
        for (struct ps_token *token = unit->tokens.first; token < unit->tokens.end; token++) {
            size_t place = find_function(token, for_cpu);
            bool is_supplied = (uses[place] | IN_STD) == (CALLED | IN_STD);
            /* The host's compiler would take the source's own function for the standard one. */
            bool is_own =
                for_cpu && (uses[place] | CALLED) == (DEFINED | CALLED) && !is_division_type(token);
            if (is_supplied || is_own)
                rename_function(token, place, is_own);
            is_used |= is_supplied;
        }
    }
    return is_used;
}
