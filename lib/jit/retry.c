#include "jit/retry.h"

#include "base/failure.h"
#include "base/numbers.h"
#include "jit/compat/header_kinds.h"
#include "jit/compat/launches.h"
#include "jit/compat/platform.h"
#include "jit/core/diagnostics.h"
#include "jit/core/log.h"

#include <ctype.h>

enum { MAX_ROUNDS = 10 };

static struct ps_hash hash_texts(const struct ps_jit *jit)
{
    struct ps_hash hashes[2] = {ps_hash_of(jit->settings.defines.data, jit->settings.defines.size)};
    for (const struct ps_unit *unit = jit->units; unit; unit = unit->next) {
        hashes[1] = ps_hash_of(ps_bytes_text(&unit->edited), unit->edited.size);
        hashes[0] = ps_hash_of(hashes, sizeof hashes);
    }
    return hashes[0];
}

/* A source with no sign of a host has none of its errors passed over. */
static bool may_have_host_code(const struct ps_jit *jit)
{
    for (const struct ps_unit *unit = jit->units; unit; unit = unit->next)
        for (const struct ps_token *token = unit->tokens.first; token < unit->tokens.end; token++)
            if ((token->kind == PS_TOKEN_HEADER && *token->text == '<') ||
                ps_token_is_among(token, "__host__ _WIN32 " PS_PLATFORM_NAMES))
                return true;
    return jit->host_code.unit;
}

/* Without a declaration that clashes with a built-in one, kernels would use the built-in one. */
static bool is_clash(const struct ps_diagnostic *error)
{
    static const char *const phrases[] = {"already",          "redeclar",       "redefin",
                                          "conflicting decl", "ambiguating",    "assertion",
                                          "static_assert",    "cannot overload"};
    for (size_t i = 0; i < PS_LENGTH(phrases); i++)
        if (memmem(error->text, error->length, phrases[i], strlen(phrases[i])))
            return true;
    return false;
}

static bool has_name(const char *line, const struct ps_token *name)
{
    const char *end = line + strcspn(line, "\n");
    for (const char *at = line + 1;
         at < end && (at = memmem(at, (size_t)(end - at), name->text, name->length)); at++)
        if (isdigit((unsigned char)at[-1]) ||
            (strchr("\"'`: ", at[-1]) && strchr("\"'(<:", at[name->length])))
            return true;
    return false;
}

/* The cpu device constructs global objects, and the linker does not say which of them needs a
 * constructor that was left out. It names the class. */
static void mark_unconstructed(const struct ps_unit *unit, const char *error)
{
    for (size_t i = 0; i < unit->decls.count; i++) {
        const struct ps_declaration *item = &unit->decls.items[i];
        struct ps_token *name = ps_first_declared(item);
        /* An object with arguments looks like a prototype, whose parameters would be words. */
        bool is_object = !item->is_function || name[2].kind == PS_TOKEN_LITERAL;
        if (is_object && item->body == item->last && name[-1].kind == PS_TOKEN_WORD &&
            !name->replacement && has_name(error, name - 1))
            name->has_error = true;
    }
}

/* Declarations can share a line, and a sound one must not go with its neighbour. So the whole line
 * is marked only if no error on it names one of its words. */
static void mark_line(const struct ps_diagnostic *error)
{
    struct ps_token *first = (struct ps_token *)error->loc.token;
    bool is_placed = false;
    for (struct ps_token *token = first; token->line == error->line; token++) {
        token->has_error |= token->kind == PS_TOKEN_WORD && !token->replacement &&
                            !ps_token_is(token, "std") && has_name(error->text, token);
        is_placed |= token->has_error;
    }
    for (; !is_placed && first->line == error->line; first++)
        first->has_error = !first->replacement;
}

static bool lacks_library(const struct ps_unit *unit)
{
    for (; unit; unit = unit->next) {
        for (const struct ps_token *token = unit->tokens.first; token < unit->tokens.end; token++) {
            if (token->kind != PS_TOKEN_HEADER || token->is_disabled || !token->replacement ||
                token->replacement[0])
                continue;
            char name[PATH_MAX];
            ps_header_name(token, name);
            if (!ps_header_is_optional(name) && !ps_header_is_standard(name))
                return true;
        }
    }
    return false;
}

static void mark_errors(const struct ps_jit *jit, const char *output)
{
    jit->units->lacks_library = lacks_library(jit->units);
    const char *link_error = strstr(output, "undefined reference to ");
    for (const struct ps_unit *unit = jit->units; link_error && unit; unit = unit->next)
        mark_unconstructed(unit, link_error + strlen("undefined reference to"));
    for (struct ps_diagnostic error; ps_next_error(jit->units, &output, &error);)
        if (!is_clash(&error))
            mark_line(&error);
}

static void clear_errors(const struct ps_jit *jit)
{
    for (const struct ps_unit *unit = jit->units; unit; unit = unit->next)
        for (struct ps_token *token = unit->tokens.first; token < unit->tokens.end; token++)
            token->has_error = false;
}

/* A name that is pasted together, or used in a header that Penstock does not read, shows only when
 * the compiler misses it. */
static void want_quoted_names(const char *output, struct ps_bytes *wanted)
{
    for (const char *line = output; *line; line += *line == '\n') {
        const char *end = line + strcspn(line, "\n");
        bool is_error =
            *line != ' ' && memmem(line, (size_t)(end - line), "error", strlen("error"));
        for (bool is_quoted = false; line < end; line++) {
            is_quoted ^= *line == '"' || *line == '\'';
            if (is_error)
                ps_bytes_put(
                    wanted,
                    is_quoted && (isalnum((unsigned char)*line) || *line == '_') ? line : " ", 1);
        }
    }
}

/* Returns the start of a declaration that `error` names and that was left out for an error of its
 * own. */
static struct ps_source_loc find_missed(const struct ps_unit *units, const char *error)
{
    for (; units; units = units->next) {
        const struct ps_token *first = NULL;
        for (const struct ps_token *token = units->tokens.first; token < units->tokens.end;
             token++) {
            first = token->failures > 0 ? token : first;
            if (first && token->is_declared && has_name(error, token))
                return (struct ps_source_loc){units, first};
            first = token->is_declared ? NULL : first;
        }
    }
    return (struct ps_source_loc){0};
}

/* Returns the error in `earlier` that removed what `error` misses, or NULL. */
static const char *find_cause(const struct ps_unit *units, const char *error, const char *earlier)
{
    struct ps_source_loc missed = find_missed(units, error);
    struct ps_diagnostic cause = {.line = UINT32_MAX};
    for (struct ps_diagnostic each; missed.unit && ps_next_error(units, &earlier, &each);)
        if (each.loc.unit == missed.unit && each.line >= missed.token->line &&
            each.line < cause.line)
            cause = each;
    return cause.text;
}

/* The last round's error can be the mere result of what an earlier round's error left out. */
static void report_cause(struct ps_jit *jit, const struct ps_retry *retry)
{
    const char *rest = ps_bytes_text(&retry->earlier_output);
    const char *cause =
        jit->error.code != 0 && retry->round.launches.data ? strrchr(rest, '\f') : NULL;
    cause = cause ? cause + strspn(cause, "\f\n") : NULL;
    /* Naming an instance helps if the launch's arguments failed, and not if the kernel did. */
    if (cause && ps_starts_with(ps_log_first_error(cause), "<launch "))
        cause = NULL;
    const char *error = ps_log_first_error(ps_bytes_text(&jit->output));
    for (unsigned i = 0; i < retry->count && (error = find_cause(jit->units, error, rest)); i++)
        cause = error;
    if (cause && *cause) {
        jit->error = (struct ps_error){0};
        ps_bytes_free(&jit->output);
        ps_bytes_printf(&jit->output, "%.*s", (int)strcspn(cause, "\f"), cause);
    }
}

/* An error of the linker or the assembler does not tell which instance it comes from. */
static void drop_launches(const struct ps_jit *jit, struct ps_round *round, const char *output)
{
    const char *rest = output;
    struct ps_diagnostic error;
    bool is_placed = ps_next_error(jit->units, &rest, &error) || strstr(output, "<launch ");
    ps_drop_failed_launches(&round->launches, is_placed ? output : NULL, ps_log_first_error(output),
                            &round->notes);
}

enum step { STRIP, BLAME, WANT, DROP_LAUNCHES, GIVE_UP };

static int take_step(struct ps_jit *jit, struct ps_round *round, enum step step)
{
    const char *output = ps_bytes_text(&jit->output);
    int status = 0;
    if (step == STRIP)
        status = ps_start_stripping(jit, round);
    else if (step == BLAME)
        mark_errors(jit, output);
    else if (step == WANT)
        want_quoted_names(output, &round->wanted);
    else if (jit->error.code == 0)
        drop_launches(jit, round, output);
    if (status == 0)
        status = ps_prepare_source(jit, round);
    clear_errors(jit);
    return status;
}

bool ps_prepare_retry(struct ps_jit *jit, struct ps_retry *retry, int *status)
{
    struct ps_round *round = &retry->round;
    bool has_stripped = round->strips;
    if (!jit->units->edited.data || (!has_stripped && !may_have_host_code(jit)))
        return false;
    struct ps_hash before = hash_texts(jit);
    enum step step = ++retry->count == MAX_ROUNDS ? GIVE_UP : has_stripped ? BLAME : STRIP;
    for (; step < GIVE_UP; step++) {
        int prepared = take_step(jit, round, step);
        if (ps_hashes_match(before, hash_texts(jit)) &&
            (prepared == 0 || prepared == PENSTOCK_ECOMPILE))
            continue;
        if (step != STRIP)
            ps_bytes_printf(&retry->earlier_output, "\f\n%s", ps_bytes_text(&jit->output));
        ps_bytes_free(&jit->output);
        if (prepared == 0 || prepared == PENSTOCK_ECOMPILE)
            jit->error = (struct ps_error){0};
        *status = prepared;
        return true;
    }
    report_cause(jit, retry);
    return false;
}

void ps_retry_free(struct ps_retry *retry)
{
    ps_bytes_free(&retry->round.wanted);
    ps_bytes_free(&retry->round.launches);
    ps_bytes_free(&retry->round.defines);
    ps_bytes_free(&retry->round.notes);
    ps_bytes_free(&retry->earlier_output);
}
