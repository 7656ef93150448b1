#include "jit/source/tokens.h"

#include "base/numbers.h"

#include <ctype.h>
#include <stdlib.h>

enum { MAX_RAW_DELIMITER = 16 };

/* The spaces that web pages and word processors insert: in UTF-8, and last in Windows-1252. */
static const char *const odd_spaces[] = {"\xC2\xA0",     "\xE2\x80\xAF", "\xE2\x81\x9F",
                                         "\xE2\x81\xA0", "\xE3\x80\x80", "\xEF\xBB\xBF",
                                         "\xA0"};

struct lexer {
    struct ps_bytes array;
    char *next;
    uint32_t line;
    bool at_line_start;
    bool in_directive;
};

static size_t odd_space_length(const char *text)
{
    if ((unsigned char)text[0] < 0x80)
        return 0;
    /* U+2000 to U+200F */
    if (ps_starts_with(text, "\xE2\x80") && (unsigned char)text[2] >> 4 == 8)
        return 3;
    for (size_t i = 0; i < PS_LENGTH(odd_spaces); i++)
        if (ps_starts_with(text, odd_spaces[i]))
            return strlen(odd_spaces[i]);
    return 0;
}

static void advance_to(struct lexer *lexer, const char *end)
{
    for (; lexer->next < end; lexer->next++)
        lexer->line += *lexer->next == '\n';
}

static const char *end_of_line_comment(const char *text)
{
    const char *end = text + strcspn(text, "\n");
    while (*end && end[-1] == '\\')
        end += 1 + strcspn(end + 1, "\n");
    return end;
}

static const char *past(const char *text, const char *closer)
{
    const char *found = strstr(text, closer);
    return found ? found + strlen(closer) : text + strlen(text);
}

/* Pasting can leave blanks after a line-continuation backslash. Moves the backslash to the line's
 * end and returns the next line, or returns NULL if anything else follows the backslash. */
static char *fix_continuation(char *backslash)
{
    char *end = backslash + 1;
    for (size_t length; (length = *end == ' ' || *end == '\t' ? 1 : odd_space_length(end)) > 0;)
        end += length;
    if (*end != '\n')
        return NULL;
    memset(backslash, ' ', (size_t)(end - backslash));
    end[-1] = '\\';
    return end + 1;
}

static void skip_blanks(struct lexer *lexer)
{
    for (;;) {
        char *at = lexer->next;
        memset(at, ' ', odd_space_length(at));
        const char *end = NULL;
        if (*at == '\n') {
            lexer->at_line_start = true;
            lexer->in_directive = false;
        }
        if (isspace((unsigned char)*at))
            end = at + 1;
        else if (*at == '\\')
            end = fix_continuation(at);
        else if (ps_starts_with(at, "//"))
            end = end_of_line_comment(at);
        else if (ps_starts_with(at, "/*"))
            end = past(at + 2, "*/");
        if (!end)
            return;
        advance_to(lexer, end);
    }
}

/* Stops at the line's end, so that an apostrophe in the prose of an #if 0 swallows nothing more. */
static const char *end_of_quoted(const char *text, char closer, bool has_escapes)
{
    for (text++; *text && *text != '\n' && *text != closer; text++)
        text += has_escapes && text[0] == '\\' && text[1];
    return text + (*text == closer);
}

static const char *end_of_raw_string(const char *quote)
{
    int length = 0;
    while (length <= MAX_RAW_DELIMITER && !strchr("(\n", quote[1 + length]))
        length++;
    if (quote[1 + length] != '(')
        return quote;
    char closer[MAX_RAW_DELIMITER + 4];
    ps_format(closer, sizeof closer, ")%.*s\"", length, quote + 1);
    return past(quote + 1 + length, closer);
}

static bool is_in_word(const char *text)
{
    unsigned char letter = (unsigned char)*text;
    return isalnum(letter) || letter == '_' || letter == '$' ||
           (letter >= 0x80 && odd_space_length(text) == 0);
}

static const char *end_of_word(const char *text)
{
    bool is_number = isdigit((unsigned char)*text);
    while (is_in_word(text) || (is_number && *text == '\'' && isalnum((unsigned char)text[1])))
        text = ps_next_character(text);
    return text;
}

static bool expects_header(const struct lexer *lexer)
{
    const struct ps_token *here = (const void *)(lexer->array.data + lexer->array.size);
    return lexer->in_directive &&
           (ps_token_starts(here - 2, "include") ||
            (ps_token_is(here - 2, "__has_include") && ps_token_is(here - 1, "(")));
}

static const char *classify(const struct lexer *lexer, enum ps_token_kind *kind)
{
    const char *text = lexer->next;
    *kind = PS_TOKEN_LITERAL;
    if ((*text == '<' || *text == '"') && expects_header(lexer)) {
        const char *end = end_of_quoted(text, *text == '<' ? '>' : '"', false);
        if (end - text > 2 && strchr(">\"", end[-1]))
            *kind = PS_TOKEN_HEADER;
        return end;
    }
    if (*text == '"' || *text == '\'')
        return end_of_quoted(text, *text, true);
    if (!is_in_word(text)) {
        *kind = PS_TOKEN_PUNCT;
        return text + 1;
    }
    const char *end = end_of_word(text);
    if (*end == '"' && ps_is_listed("R LR uR UR u8R", text, (size_t)(end - text)))
        return end_of_raw_string(end);
    if (!isdigit((unsigned char)*text))
        *kind = PS_TOKEN_WORD;
    return end;
}

static void put_margin(struct ps_bytes *array)
{
    for (int i = 0; i < PS_TOKEN_MARGIN; i++)
        ps_bytes_put(array, &(struct ps_token){.text = ""}, sizeof(struct ps_token));
}

static bool starts_include_guard(const struct ps_token *token)
{
    return ps_token_starts(token, "ifndef") && token[2].in_directive &&
           ps_token_starts(token + 3, "define") && ps_tokens_match(token + 2, token + 5);
}

static void mark_conditionals(const struct ps_tokens *tokens)
{
    size_t depth = 0;
    size_t disabled_depth = 0; /* the depth of the outermost #if 0 */
    for (struct ps_token *token = tokens->first; token < tokens->end; token++) {
        if (token->starts_directive && ps_token_is_among(token + 1, "if ifdef ifndef"))
            depth += token > tokens->first || !starts_include_guard(token);
        if (disabled_depth == 0 && ps_token_starts(token, "if") && ps_token_is(token + 2, "0") &&
            ps_directive_end(token) == token + 3)
            disabled_depth = depth;
        if (depth == disabled_depth && token->starts_directive &&
            ps_token_is_among(token + 1, "else elif endif"))
            disabled_depth = 0;
        depth -= depth > 0 && ps_token_starts(token, "endif");
        token->is_disabled = disabled_depth > 0;
        token->is_conditional = depth > 0;
    }
}

enum side { EITHER_SIDE, DEVICE_SIDE, HOST_SIDE };

/* Returns which of nvcc's passes the condition of the directive at `start` asks for. */
static enum side read_side(struct ps_token *start)
{
    const struct ps_token *end = ps_directive_end(start);
    for (const struct ps_token *name = start; name < end; name++) {
        if (!ps_token_is_among(name, PS_DEVICE_PASS_NAMES))
            continue;
        const struct ps_token *before = name - 1;
        while (ps_token_is_among(before, "defined ("))
            before--;
        /* In the host's pass, the macro counts as 0. */
        bool is_true_of_zero = ps_token_is_among(before, "! ifndef") ||
                               ps_token_is(name + 1, "<") ||
                               (ps_token_spells(name + 1, "==") && ps_token_is(name + 3, "0"));
        return is_true_of_zero ? HOST_SIDE : DEVICE_SIDE;
    }
    return EITHER_SIDE;
}

static void mark_host_pass(const struct ps_tokens *tokens)
{
    /* Each has a bit for every open #if, and the lowest is the innermost. */
    uint64_t in_host_branch = 0;
    uint64_t after_device_branch = 0;
    for (struct ps_token *token = tokens->first; token < tokens->end; token++) {
        if (token->starts_directive && ps_token_is_among(token + 1, "if ifdef ifndef elif else")) {
            int opens = *token[1].text == 'i';
            enum side side = read_side(token);
            after_device_branch = after_device_branch << opens | (side == DEVICE_SIDE);
            bool is_hosts = side == HOST_SIDE || (side == EITHER_SIDE && after_device_branch & 1);
            in_host_branch = (in_host_branch >> !opens) << 1 | is_hosts;
        } else if (ps_token_starts(token, "endif")) {
            in_host_branch >>= 1;
            after_device_branch >>= 1;
        }
        token->is_in_host_pass = in_host_branch != 0;
    }
}

bool ps_tokens_read(struct ps_tokens *tokens, char *text)
{
    *tokens = (struct ps_tokens){.text = text};
    struct lexer lexer = {.next = text, .line = 1, .at_line_start = true};
    put_margin(&lexer.array);
    for (skip_blanks(&lexer); *lexer.next && !lexer.array.failed; skip_blanks(&lexer)) {
        struct ps_token token = {.text = lexer.next,
                                 .line = lexer.line,
                                 .starts_directive = lexer.at_line_start && *lexer.next == '#'};
        advance_to(&lexer, classify(&lexer, &token.kind));
        token.length = (uint32_t)(lexer.next - token.text);
        token.in_directive = lexer.in_directive |= token.starts_directive;
        lexer.at_line_start = false;
        ps_bytes_put(&lexer.array, &token, sizeof token);
    }
    put_margin(&lexer.array);
    if (lexer.array.failed) {
        ps_bytes_free(&lexer.array);
        return false;
    }
    tokens->first = (struct ps_token *)lexer.array.data + PS_TOKEN_MARGIN;
    tokens->end = (struct ps_token *)(lexer.array.data + lexer.array.size) - PS_TOKEN_MARGIN;
    mark_conditionals(tokens);
    mark_host_pass(tokens);
    return true;
}

void ps_tokens_free(struct ps_tokens *tokens)
{
    if (tokens->first)
        free(tokens->first - PS_TOKEN_MARGIN);
    *tokens = (struct ps_tokens){0};
}

void ps_tokens_write(const struct ps_tokens *tokens, struct ps_bytes *out)
{
    const char *copied = tokens->text;
    for (const struct ps_token *token = tokens->first; token < tokens->end; token++) {
        if (!token->replacement)
            continue;
        ps_bytes_put(out, copied, (size_t)(token->text - copied));
        ps_bytes_put(out, token->replacement, strlen(token->replacement));
        for (copied = token->text; copied < token->text + token->length; copied++)
            if (*copied == '\n')
                ps_bytes_put(out, "\n", 1);
    }
    ps_bytes_printf(out, "%s\n", copied);
}

void ps_header_name(const struct ps_token *token, char name[PATH_MAX])
{
    ps_format(name, PATH_MAX, "%.*s", (int)token->length - 2, token->text + 1);
    for (char *slash = name; (slash = strchr(slash, '\\'));)
        *slash = '/';
}

struct ps_argument ps_find_argument(const struct ps_token *token)
{
    struct ps_argument argument = {0};
    for (long depth = 0; !token->starts_directive && (--token)->kind != PS_TOKEN_END &&
                         !ps_token_is_among(token, "; { }");) {
        depth += ps_token_is_among(token, ") ]") - ps_token_is_among(token, "( [");
        argument.index += depth == 0 && ps_token_is(token, ",");
        if (depth < 0)
            return (struct ps_argument){token, argument.index};
    }
    return argument;
}
