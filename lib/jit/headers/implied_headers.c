#include "jit/headers/implied_headers.h"

#include "base/numbers.h"

enum condition { IN_STD, IN_THRUST, FOR_NVCC, FOR_CPU };

/* Each list has the starts of names. NULL stands for any name. */
static const struct {
    enum condition condition;
    const char *header;
    const char *names;
} implied[] = {
    {IN_STD, "penstock-std-names.cuh", NULL},
    {IN_STD, "algorithm",
     "all_of any_of binary_search clamp copy_ count equal fill find for_each lower_bound "
     "max_element "
     "min_element none_of reverse sort transform upper_bound"},
    {IN_STD, "array", "array"},
    {IN_STD, "functional", "greater less minus multiplies plus"},
    {IN_STD, "limits", "numeric_limits"},
    {IN_STD, "tuple", "make_tuple tie tuple"},
    {IN_STD, "type_traits",
     "add_ bool_constant common_type conditional decay enable_if false_type integral_constant is_ "
     "make_signed make_unsigned remove_ true_type underlying_type void_t"},
    {IN_STD, "utility", "declval index_sequence integer_sequence make_in make_pair pair swap"},
    {IN_THRUST, "thrust/complex.h", "complex"},
    {IN_THRUST, "thrust/iterator/counting_iterator.h", "counting_iterator make_counting_iterator"},
    {IN_THRUST, "thrust/pair.h", "make_pair pair"},
    {IN_THRUST, "thrust/tuple.h", "make_tuple tie tuple"},
    {IN_THRUST, "thrust/swap.h", "max min swap"},
    {FOR_NVCC, "cuda_fp16.h", "__float2half __half __half2 half2"},
    {FOR_NVCC, "cuda_bf16.h", "__bfloat16 __float2bfloat16 __nv_bfloat16 nv_bfloat16"},
    {FOR_NVCC, "cuComplex.h", "cuComplex cuDoubleComplex cuFloatComplex"},
    {FOR_NVCC, "penstock-host-types.cuh", "CUdeviceptr FILE cudaError_t cudaEvent_t cudaStream_t"},
    {FOR_CPU, "penstock-intrinsics.cuh",
     "__dadd_ __ddiv_ __dmul_ __drcp_ __dsqrt_ __dsub_ __fadd_ __fdiv_ __fma_ __fmaf_ __fmul_ "
     "__frcp_ __fsqrt_ __fsub_ __v"},
};

/* NVRTC has these by itself, and the cpu device's prelude has the rounding to nearest. */
static bool needs_no_header(const struct ps_token *token)
{
    return ps_token_is_among(token, "forward move ptrdiff_t size_t") ||
           (token->length > 3 && ps_starts_with(token->text + token->length - 3, "_rn") &&
            !ps_starts_with_listed(token->text, "__fmaf_ieee __float2 __half __bfloat16"));
}

static bool is_in(const struct ps_token *token, const char *space)
{
    return ps_token_spells(token - 2, "::") && ps_token_is(token - 3, space) &&
           !token[-3].replacement;
}

static bool applies(enum condition condition, const struct ps_token *token, bool for_cpu,
                    bool was_for_nvcc)
{
    if (condition == IN_STD)
        return is_in(token, "std") && !is_in(token - 3, "cuda");
    if (condition == IN_THRUST)
        return is_in(token, "thrust");
    return condition == FOR_NVCC ? was_for_nvcc : for_cpu && *token->text == '_';
}

/* Inside a function or a class, this knows only `struct x`, `typedef ... x;` and `using x =`. */
static bool is_declared(const struct ps_token *token)
{
    if (token->is_declared)
        return true;
    if (ps_token_is(token + 1, ";"))
        return token[-1].kind == PS_TOKEN_WORD || ps_token_is_among(token - 1, "} *");
    return ps_token_is_among(token - 1, "class enum struct union using") &&
           ps_token_is_among(token + 1, "{ : =");
}

/* Sets a bit of `used` for each entry that the token needs, and of `own` for each that would clash
 * with the source's own declaration. */
static void read_word(const struct ps_token *token, bool for_cpu, bool was_for_nvcc, unsigned *used,
                      unsigned *own)
{
    bool opens_std = ps_token_is(token - 1, "namespace") && ps_token_is(token, "std") &&
                     ps_token_is(token + 1, "{");
    bool is_half =
        ps_token_is(token, "half") && (ps_token_is(token + 1, "*") || is_declared(token));
    for (size_t i = 0; i < PS_LENGTH(implied); i++) {
        if (opens_std && implied[i].condition == IN_STD && !for_cpu && !was_for_nvcc)
            *own |= 1U << i;
        if (!applies(implied[i].condition, token, for_cpu, was_for_nvcc) ||
            (implied[i].names &&
             !ps_starts_with_listed(is_half ? "half2" : token->text, implied[i].names)) ||
            needs_no_header(token))
            continue;
        if (implied[i].condition != FOR_NVCC || !is_declared(token))
            *used |= 1U << i;
        else if (is_half || !implied[i].names || ps_token_is_among(token, implied[i].names))
            *own |= 1U << i;
    }
}

/* The source's own #include may be under an #if, or follow macros that configure the header. */
static unsigned find_included(const struct ps_token *token)
{
    char name[PATH_MAX];
    ps_header_name(token, name);
    for (size_t i = 0; i < PS_LENGTH(implied); i++)
        if (implied[i].condition == FOR_NVCC && strcmp(name, implied[i].header) == 0)
            return 1U << i;
    return 0;
}

void ps_find_implied_headers(const struct ps_unit *units, bool for_cpu, bool was_for_nvcc,
                             struct ps_strlist *headers)
{
    unsigned used = 0;
    unsigned own = 0;
    for (; units; units = units->next) {
        for (const struct ps_token *token = units->tokens.first; token < units->tokens.end;
             token++) {
            if (token->kind == PS_TOKEN_HEADER)
                own |= find_included(token);
            else if (token->kind == PS_TOKEN_WORD && !token->replacement && !token->is_disabled)
                read_word(token, for_cpu, was_for_nvcc, &used, &own);
        }
    }
    for (size_t i = 0; i < PS_LENGTH(implied); i++)
        if ((used & ~own) >> i & 1)
            ps_strlist_add(headers, "%s", implied[i].header);
}
