#include "jit/core/needs_checks.h"

#define RISKY_WORDS                                                                                \
    "for while do goto assert abort __trap __brkpt asm __asm __asm__ new delete malloc free "      \
    "alloca struct class union include"

/* After one of these, a * or an & declares or uses a pointer. */
#define NOT_OPERANDS                                                                               \
    "auto bool char const double else float int long return short signed unsigned void volatile"

static bool ends_operand(const struct ps_token *token)
{
    if (token->kind != PS_TOKEN_WORD)
        return token->kind == PS_TOKEN_LITERAL || ps_token_is(token, ")");
    bool is_typedef = token->length > 2 && ps_starts_with(token->text + token->length - 2, "_t");
    return !is_typedef && !ps_token_is_among(token, NOT_OPERANDS);
}

/* The user's text is given no pointer, so it can only reach memory by making one. */
static bool is_risky(const struct ps_token *token)
{
    if (token->kind == PS_TOKEN_WORD)
        return ps_token_is_among(token, RISKY_WORDS) ||
               ps_starts_with_listed(token->text, "penstock __builtin");
    if (token->kind == PS_TOKEN_LITERAL)
        return token->text[token->length - 1] == '"';
    if (ps_token_is_among(token, "* &") && !ps_token_spells(token - 1, "&&"))
        return !ends_operand(token - 1) || ps_token_is_among(token + 1, ") > *");
    return ps_token_is(token, "[") || ps_token_spells(token, "->");
}

/* lib/ops puts a #line with a file name before each part of the source. */
static bool has_users_token(const struct ps_tokens *tokens,
                            bool (*matches)(const struct ps_token *))
{
    bool is_users = true;
    for (const struct ps_token *token = tokens->first; token < tokens->end; token++) {
        if (ps_token_starts(token, "line") && token[3].in_directive && *token[3].text == '"') {
            token += 3;
            is_users = !ps_starts_with_listed(token->text, "\"penstock/ \"variables\"");
        } else if (is_users && matches(token)) {
            return true;
        }
    }
    return false;
}

/* Running out of memory also gives true, which is the safe answer. */
static bool has_risky_defines(const struct ps_jit *jit)
{
    struct ps_bytes text = {0};
    ps_bytes_printf(&text, "%s\n", ps_bytes_text(&jit->settings.defines));
    struct ps_tokens tokens = {0};
    bool has_risk =
        text.failed || !ps_tokens_read(&tokens, text.data) || has_users_token(&tokens, is_risky);
    ps_tokens_free(&tokens);
    ps_bytes_free(&text);
    return has_risk;
}

bool ps_needs_checks(const struct ps_jit *jit)
{
    if (jit->inputs.is_unguarded)
        return false;
    return jit->inputs.operation[0] == '\0' || has_users_token(&jit->units->tokens, is_risky) ||
           has_risky_defines(jit);
}

static bool is_code(const struct ps_token *token)
{
    return !token->in_directive;
}

bool ps_needs_zeroing(const struct ps_jit *jit)
{
    return ps_needs_checks(jit) ||
           (!jit->inputs.is_unguarded && has_users_token(&jit->units->tokens, is_code));
}
