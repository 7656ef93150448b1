#include "jit/variables/host_writes.h"

#include "base/numbers.h"

#include <stdlib.h>

#define UPLOADS "cudaMemcpyToSymbol cudaMemcpyToSymbolAsync"

/* These calls and keywords do not modify their arguments. */
static const char readers[] = "cudaMemcpyFromSymbol cudaMemcpyFromSymbolAsync cudaGetSymbolSize "
                              "cudaMemPrefetchAsync cudaMemAdvise sizeof decltype printf fprintf "
                              "fwrite memcmp assert if for while switch";

enum { MAX_MACRO_DEPTH = 32 };
enum effect { READS, MAY_WRITE, WRITES };

struct search {
    const struct ps_unit *units;
    struct ps_host_target target;
    const struct ps_unit *unit; /* the one that is being searched */
    struct ps_bytes names;      /* the variable's name, and the macros that expand to it */
    struct ps_bytes uploads;    /* UPLOADS, and the macros that use them */
    struct ps_bytes writers;    /* the macros whose expansion writes to the variable */
    struct ps_bytes followed;   /* the addresses of the macros' parameters that were followed */
    int depth;
};

/* Steps over the subscripts and members that follow a name. */
static const struct ps_token *skip_selectors(const struct ps_token *token)
{
    for (long depth = 0; (++token)->kind != PS_TOKEN_END;) {
        if (depth == 0 && !ps_token_is_among(token, "[ .") && !ps_token_is(token - 1, "."))
            break;
        depth += ps_token_is(token, "[") - ps_token_is(token, "]");
    }
    return token;
}

static bool is_zero(const struct ps_token *token)
{
    return ps_token_is_among(token, "false NULL nullptr") ||
           (*token->text == '0' && strspn(token->text, "0fFuUlL") >= token->length);
}

/* A fraction such as 0.0f is three tokens. */
static bool is_only_zero(const struct ps_token *token)
{
    while (is_zero(token) || ps_token_is_among(token, ". f"))
        token++;
    return ps_token_is_among(token, "; , )");
}

static bool is_step(const struct ps_token *token)
{
    return ps_token_spells(token, "++") || ps_token_spells(token, "--");
}

static bool is_assignment(const struct ps_token *token)
{
    token += ps_token_spells(token, "<<=") || ps_token_spells(token, ">>=")
                 ? 2
                 : ps_token_is_among(token, "+ - * / % & | ^");
    return ps_token_is(token, "=") && !ps_token_is(token + 1, "=");
}

static enum effect effect_of_function(const struct search *search,
                                      const struct ps_declaration *function, size_t index)
{
    bool is_const = false;
    bool is_indirect = false;
    for (const struct ps_token *token = function->name + 2; token < function->body; token++) {
        if (ps_find_argument(token).index == index) {
            is_const |= ps_token_is(token, "const");
            is_indirect |= ps_token_is_among(token, "& * [");
        }
    }
    if (is_indirect && ps_has_word(function->body, function->last, ps_bytes_text(&search->uploads)))
        return WRITES;
    return is_indirect && !is_const ? MAY_WRITE : READS;
}

/* Whether a later cudaMemcpy writes through `pointer`, which holds the variable's device
 * address. */
static bool is_copied_to(const struct search *search, const struct ps_token *pointer)
{
    for (struct ps_entry *each = ps_unit_find_word(search->unit, pointer->text, pointer->length);
         each; each = ps_index_next(&search->unit->words, each))
        if (each->name > pointer && ps_starts_with(each->name[-2].text, "cudaMemcpy"))
            return true;
    return false;
}

static enum effect effect_of_use(struct search *search, const struct ps_token *name);

/* Whether the macro's body writes to its parameter at `index`. */
// NOLINTNEXTLINE(misc-no-recursion)
static bool macro_writes(struct search *search, const struct ps_token *macro, size_t index)
{
    if (!(macro->traits & PS_IS_MACRO) || search->depth == MAX_MACRO_DEPTH)
        return false;
    for (struct ps_mention each = ps_first_mention(search->units, macro->text, macro->length);
         each.unit; ps_next_mention(&each)) {
        if (!each.token->in_directive || !ps_token_starts(each.token - 2, "define") ||
            each.token->is_disabled)
            continue;
        const struct ps_token *end = ps_directive_end(each.token);
        const struct ps_token *parameter =
            each.token + ps_min(2 + 2 * index, (size_t)(end - each.token));
        /* Each parameter is followed once, since macros can refer to each other. */
        uintptr_t address = (uintptr_t)parameter;
        if (memmem(ps_bytes_text(&search->followed), search->followed.size, &address,
                   sizeof address))
            continue;
        ps_bytes_put(&search->followed, &address, sizeof address);
        const struct ps_unit *unit = search->unit;
        search->unit = each.unit;
        bool writes = false;
        search->depth++;
        for (const struct ps_token *use = parameter + 1; use < end && !writes; use++)
            writes = ps_tokens_match(use, parameter) && effect_of_use(search, use) == WRITES;
        search->depth--;
        search->unit = unit;
        if (writes)
            return true;
    }
    return false;
}

// NOLINTNEXTLINE(misc-no-recursion)
static enum effect effect_of_call(struct search *search, struct ps_argument argument,
                                  const struct ps_token *name, bool is_address)
{
    const struct ps_token *callee = argument.bracket - 1;
    const struct ps_token *after = skip_selectors(name);
    if (ps_token_is_among(callee, UPLOADS))
        return argument.index == 0 ? WRITES : READS;
    if (ps_token_is_among(callee, ps_bytes_text(&search->uploads)) ||
        macro_writes(search, callee, argument.index))
        return WRITES;
    if (ps_token_is(callee, "cudaGetSymbolAddress"))
        return !search->target.is_written_by_kernels || is_copied_to(search, name - 2) ? WRITES
                                                                                       : READS;
    if (ps_token_is_among(callee, "memset cudaMemset cudaMemsetAsync") &&
        search->target.starts_as_zero && ps_token_is(after, ",") && is_only_zero(after + 1))
        return READS;
    /* The argument list of a <<<...>>> launch follows a '>'. */
    if (ps_token_is_among(callee, readers) || ps_token_spells(callee - 1, ">>") ||
        (ps_token_is_among(callee, "memcpy cudaMemcpy cudaMemcpyAsync") && argument.index > 0))
        return READS;
    const struct ps_declaration *function = ps_units_find_function(search->units, callee);
    if (function && (is_address || ps_token_is_among(after, ", )")))
        return effect_of_function(search, function, argument.index);
    return is_address || ps_token_is(callee, "swap") ? MAY_WRITE : READS;
}

// NOLINTNEXTLINE(misc-no-recursion)
static enum effect effect_of_use(struct search *search, const struct ps_token *name)
{
    const struct ps_token *first = name;
    while (ps_token_spells(first - 2, "::"))
        first -= first[-3].kind == PS_TOKEN_WORD ? 3 : 2;
    const struct ps_token *after = skip_selectors(name);
    /* Macros put their parameters in parentheses. */
    while (ps_token_is(first - 1, "(") && ps_token_is(after, ")") &&
           (first[-2].kind != PS_TOKEN_WORD || ps_token_is_among(first - 2, "do else")) &&
           !ps_token_is(first - 2, ">")) {
        first--;
        after = skip_selectors(after);
    }
    if (search->target.starts_as_zero && ps_token_is(after, "=") && is_only_zero(after + 1))
        return READS;
    if (is_assignment(after) || is_step(after) || is_step(first - 2) ||
        (ps_token_spells(first - 2, ">>") && ps_token_is(first - 3, "cin")))
        return WRITES;

    /* A method can write to its object, and so can whoever has a reference that is not const. */
    if ((ps_token_is(after, "(") && ps_token_is(after - 2, ".")) ||
        (ps_token_is_among(first - 1, "= :") && ps_token_is(first - 3, "&") &&
         !ps_has_word(first - 4 - (first[-4].kind == PS_TOKEN_WORD), first, "const")))
        return MAY_WRITE;

    bool is_address = ps_token_is(first - 1, "&") && ps_token_is_among(first - 2, "( ) , =");
    is_address |= search->target.is_array && !ps_has_word(name, after, "[ .");
    /* Skip grouping parentheses, which have no name in front of them. */
    struct ps_argument argument = ps_find_argument(first);
    while (argument.bracket && argument.bracket[-1].kind != PS_TOKEN_WORD &&
           !ps_token_is(argument.bracket - 1, ">"))
        argument = ps_find_argument(argument.bracket);
    if (argument.bracket && ps_token_is(argument.bracket, "("))
        return effect_of_call(search, argument, name, is_address);
    return is_address ? MAY_WRITE : READS;
}

/* Whether this use of the name declares a local variable or a parameter. */
static bool is_declaration(const struct ps_declaration *function, const struct ps_token *name)
{
    if (function->is_function && name < function->body)
        return true;
    const struct ps_token *type = name - 1;
    while (ps_token_is_among(type, "* &"))
        type--;
    if (ps_token_is(type, ","))
        return !ps_find_argument(name).bracket && ps_token_is_among(name + 1, "= ; , [");
    if (type->kind != PS_TOKEN_WORD || ps_token_is_among(type, "return else do case"))
        return false;
    return type == name - 1 || type[-1].kind == PS_TOKEN_WORD ||
           ps_token_is_among(type - 1, "; { }");
}

static bool is_use(const struct search *search, const struct ps_token *token)
{
    if (token->is_disabled || ps_token_is(token - 1, ".") || ps_token_spells(token - 2, "->"))
        return false;
    /* Old programs name a symbol in a string. */
    if (*token->text == '"' && token->length > 2)
        return ps_is_listed(search->target.name, token->text + 1, token->length - 2) &&
               ps_token_is_among(token - 2, ps_bytes_text(&search->uploads));
    return ps_token_is_among(token, ps_bytes_text(&search->names)) && !ps_token_is(token + 1, "(");
}

/* Appends the macros whose own body writes to the variable by this word. */
static void list_writers(struct search *search, const char *word, size_t length,
                         struct ps_bytes *list)
{
    for (struct ps_mention each = ps_first_mention(search->units, word, length); each.unit;
         ps_next_mention(&each)) {
        const struct ps_token *macro = ps_macro_around(each.token);
        search->unit = each.unit;
        search->followed.size = 0;
        if (macro && is_use(search, each.token) && effect_of_use(search, each.token) == WRITES)
            ps_bytes_printf(list, " %.*s", (int)macro->length, macro->text);
    }
}

static bool is_left_out(const struct search *search, const struct ps_token *token)
{
    /* Kernels write a variable through functions that serve both, so only the host's side counts.
     */
    if (token->is_host_too && search->target.is_written_by_kernels && !token->is_in_host_pass)
        return false;
    return (token->replacement && token->replacement[0] == '\0') ||
           (token->is_unreached && (search->target.has_host || token->is_in_host_pass));
}

/* A host function stays if a kernel uses its name, and so does the host's side of a function that
 * serves both. A write there is the host's if no kernel makes one, or if no kernel could. */
static bool is_hosts_write(const struct search *search, const struct ps_declaration *item,
                           const struct ps_token *token)
{
    const struct ps_token *bracket = ps_find_argument(token).bracket;
    if (search->target.has_host && bracket &&
        ps_token_is_among(bracket - 1, ps_bytes_text(&search->uploads)))
        return true;
    if (!item || token <= item->body || token->is_declared)
        return false;
    if (search->target.is_written_by_kernels)
        return search->target.has_host && token->is_in_host_pass && token->is_host_too;
    return search->target.has_host || token->is_in_host_pass;
}

/* `item` is NULL if the declarations around the token cannot be read. */
static bool is_write(struct search *search, const struct ps_declaration *item,
                     const struct ps_token *token, bool is_hidden)
{
    /* Device functions that no kernel calls are left out too, but no host would have run them. */
    if ((token->is_device_code && !token->is_host_too) ||
        (is_hidden && !ps_token_spells(token - 2, "::")))
        return false;
    search->followed.size = 0;
    enum effect effect = ps_token_is_among(token, ps_bytes_text(&search->writers)) ? WRITES
                         : is_use(search, token) ? effect_of_use(search, token)
                                                 : READS;
    if (effect == MAY_WRITE)
        return is_left_out(search, token) && !search->target.is_const &&
               (!search->target.is_written_by_kernels || token->precedes_launch);
    return effect == WRITES && (is_left_out(search, token) || is_hosts_write(search, item, token));
}

/* The part of a declaration in which another variable has the name. */
struct hiding {
    const struct ps_declaration *item; /* NULL if nothing is hidden */
    const struct ps_token *read;       /* the braces are counted up to here */
    long depth;                        /* 0 in the block of that variable */
};

static bool still_hides(struct hiding *hiding, const struct ps_declaration *item,
                        const struct ps_token *token)
{
    if (hiding->item != item)
        hiding->item = NULL;
    for (; hiding->item && hiding->read < token; hiding->read++) {
        if (hiding->read->in_directive)
            continue;
        hiding->depth += ps_token_is(hiding->read, "{") - ps_token_is(hiding->read, "}");
        if (hiding->depth < 0 && ps_token_is(hiding->read, "}"))
            hiding->item = NULL;
    }
    return hiding->item;
}

/* `uses` holds the tokens of the unit that could write to the variable, in the source's order. */
static const struct ps_token *search_unit(struct search *search, const struct ps_token *const *uses,
                                          size_t count)
{
    struct hiding hiding = {0};
    for (size_t i = 0; i < count; i++) {
        const struct ps_token *token = uses[i];
        const struct ps_declaration *item = ps_decls_find(&search->unit->decls, token);
        bool is_hidden = still_hides(&hiding, item, token);
        if (item && !is_hidden && is_use(search, token) && is_declaration(item, token))
            hiding = (struct hiding){item, token, -(ps_find_argument(token).bracket != NULL)};
        else if (is_write(search, item, token, is_hidden))
            return token;
    }
    return NULL;
}

static int compare_places(const void *left, const void *right)
{
    const struct ps_token *const *a = left;
    const struct ps_token *const *b = right;
    return (*a > *b) - (*a < *b);
}

static void list_uses(const struct ps_unit *unit, const char *words, struct ps_bytes *uses)
{
    for (size_t length; *(words += strspn(words, " ")); words += length) {
        length = strcspn(words, " ");
        for (struct ps_entry *each = ps_unit_find_word(unit, words, length); each;
             each = ps_index_next(&unit->words, each))
            if (!each->name->in_directive && !each->name->is_disabled)
                ps_bytes_put(uses, &each->name, sizeof(void *));
    }
}

bool ps_find_host_write(const struct ps_unit *units, struct ps_host_target target,
                        struct ps_source_loc *loc)
{
    struct search search = {units, target};
    ps_units_list_synonyms(units, target.name, false, &search.names);
    ps_units_list_synonyms(units, UPLOADS, true, &search.uploads);
    struct ps_bytes words = {0};
    ps_bytes_printf(&words, "%s \"%s\"", ps_bytes_text(&search.names), target.name);
    struct ps_bytes direct = {0};
    for (size_t at = 0, length; at < words.size; at += length + 1) {
        length = strcspn(words.data + at, " ");
        list_writers(&search, words.data + at, length, &direct);
    }
    ps_units_list_synonyms(units, ps_bytes_text(&direct), true, &search.writers);
    ps_bytes_printf(&words, "%s", ps_bytes_text(&search.writers));

    struct ps_bytes uses = {0};
    *loc = (struct ps_source_loc){0};
    for (const struct ps_unit *unit = units; unit && !loc->unit; unit = unit->next) {
        uses.size = 0;
        list_uses(unit, ps_bytes_text(&words), &uses);
        size_t count = uses.size / sizeof(void *);
        if (count > 0)
            qsort(uses.data, count, sizeof(void *), compare_places);
        search.unit = unit;
        const struct ps_token *token = search_unit(&search, (void *)uses.data, count);
        if (token)
            *loc = (struct ps_source_loc){unit, token};
    }
    struct ps_bytes *lists[] = {
        &search.names, &search.uploads, &search.writers, &search.followed, &words, &direct, &uses};
    bool has_memory = true;
    for (size_t i = 0; i < PS_LENGTH(lists); i++) {
        has_memory &= !lists[i]->failed;
        ps_bytes_free(lists[i]);
    }
    return has_memory;
}
