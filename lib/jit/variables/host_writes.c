#include "jit/variables/host_writes.h"

#include "base/numbers.h"
#include "jit/source/index.h"

#define UPLOADS "cudaMemcpyToSymbol cudaMemcpyToSymbolAsync"

/* These calls and keywords do not modify their arguments. */
static const char readers[] = "cudaMemcpyFromSymbol cudaMemcpyFromSymbolAsync cudaGetSymbolSize "
                              "cudaMemPrefetchAsync cudaMemAdvise sizeof decltype printf fprintf "
                              "fwrite memcmp assert if for while switch";

enum { MAX_PARAMETERS = 32, MAX_MACRO_DEPTH = 32 };
enum effect { READS, MAY_WRITE, WRITES };

struct search {
    const struct ps_unit *units;
    struct ps_host_target target;
    struct ps_bytes names;   /* the variable's name, and the macros that expand to it */
    struct ps_bytes uploads; /* UPLOADS, and the macros that use them */
    struct ps_bytes macros;  /* an index of the #defines */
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
static bool is_copied_to(const struct ps_token *pointer)
{
    for (const struct ps_token *token = pointer; token->kind != PS_TOKEN_END; token++)
        if (ps_starts_with(token->text, "cudaMemcpy") && ps_tokens_match(token + 2, pointer))
            return true;
    return false;
}

static enum effect effect_of_use(struct search *search, const struct ps_token *name);

/* Whether the macro's body writes to its parameter at `index`. */
// NOLINTNEXTLINE(misc-no-recursion)
static bool macro_writes(struct search *search, const struct ps_token *macro, size_t index)
{
    for (struct ps_entry *each = ps_index_find(&search->macros, macro); each;
         each = ps_index_next(&search->macros, each)) {
        const struct ps_token *end = ps_directive_end(each->name);
        const struct ps_token *parameter =
            each->name + ps_min(2 + 2 * index, (size_t)(end - each->name));
        /* Each parameter is followed once, since macros can refer to each other. */
        size_t bit = index < MAX_PARAMETERS ? (size_t)1 << index : 0;
        if (!bit || each->value & bit || search->depth == MAX_MACRO_DEPTH)
            continue;
        each->value |= bit;
        bool writes = false;
        search->depth++;
        for (const struct ps_token *use = parameter + 1; use < end && !writes; use++)
            writes = ps_tokens_match(use, parameter) && effect_of_use(search, use) == WRITES;
        search->depth--;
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
        return !search->target.is_written_by_kernels || is_copied_to(name - 2) ? WRITES : READS;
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

static bool is_before_launch(const struct ps_token *token, const struct ps_token *end)
{
    while (token < end && !ps_is_launch(token))
        token++;
    return token < end;
}

static bool counts_as_write(struct search *search, const struct ps_token *token,
                            const struct ps_token *end)
{
    enum effect effect = effect_of_use(search, token);
    if (effect != MAY_WRITE)
        return effect == WRITES;
    return !search->target.is_const &&
           (!search->target.is_written_by_kernels || is_before_launch(token, end));
}

static bool is_left_out(const struct ps_token *token)
{
    return token->replacement && token->replacement[0] == '\0';
}

/* A host function stays if a kernel uses its name. Its write is the host's if no kernel makes one.
 * The tokens have traits only if host code was left out. */
static bool is_kept_write(struct search *search, const struct ps_declaration *item,
                          const struct ps_token *token)
{
    return !search->target.is_written_by_kernels && item->last->traits && token > item->body &&
           !token->is_declared && effect_of_use(search, token) == WRITES;
}

/* Device functions that no kernel calls are left out too, but no host would have run them. */
static struct ps_token *skip_device_function(struct ps_token *token, const struct ps_token *last)
{
    if (!(token->traits & (PS_HAS_DEVICE | PS_HAS_GLOBAL)) || token->in_directive)
        return token;
    while (token < last && !ps_token_is_among(token, "; {"))
        token++;
    struct ps_token *closer = ps_token_is(token, "{") ? ps_find_closer(token, last + 1) : NULL;
    return closer ? closer : token;
}

/* Whether the token is a macro whose expansion writes to the variable. */
// NOLINTNEXTLINE(misc-no-recursion)
static bool expands_to_write(struct search *search, const struct ps_token *token, int depth)
{
    for (struct ps_entry *each = ps_index_find(&search->macros, token);
         each && !each->is_visited && depth < MAX_MACRO_DEPTH;
         each = ps_index_next(&search->macros, each)) {
        each->is_visited = true;
        const struct ps_token *end = ps_directive_end(each->name);
        for (const struct ps_token *use = each->name + 1; use < end; use++) {
            if (is_use(search, use) && effect_of_use(search, use) == WRITES)
                return true;
            if (expands_to_write(search, use, depth + 1))
                return true;
        }
    }
    return false;
}

static const struct ps_token *search_declaration(struct search *search,
                                                 const struct ps_declaration *item)
{
    long depth = 0;
    long hidden_from = LONG_MAX; /* the depth of the block in which another variable has the name */
    for (struct ps_token *token = item->first; token < item->last; token++) {
        if (token->in_directive)
            continue;
        depth += ps_token_is(token, "{") - ps_token_is(token, "}");
        if (ps_token_is(token, "}") && depth < hidden_from)
            hidden_from = LONG_MAX;
        if (search->target.is_written_by_kernels ||
            !(ps_traits_of(token - 1, token + 2) & PS_HAS_HOST))
            token = skip_device_function(token, item->last);
        if (token->traits & PS_IS_MACRO && is_left_out(token) && !token->is_disabled &&
            hidden_from == LONG_MAX && expands_to_write(search, token, 0))
            return token;
        if (!is_use(search, token))
            continue;
        if (hidden_from == LONG_MAX && is_declaration(item, token))
            hidden_from = depth + (ps_find_argument(token).bracket != NULL);
        if ((hidden_from == LONG_MAX || ps_token_spells(token - 2, "::")) &&
            (is_left_out(token) ? counts_as_write(search, token, item->last)
                                : is_kept_write(search, item, token)))
            return token;
    }
    return NULL;
}

static const struct ps_token *search_unit(struct search *search, const struct ps_unit *unit)
{
    const struct ps_token *found = NULL;
    for (size_t i = 0; !found && i < unit->decls.count; i++)
        found = search_declaration(search, &unit->decls.items[i]);
    return found;
}

bool ps_find_host_write(const struct ps_unit *units, struct ps_host_target target,
                        struct ps_source_loc *loc)
{
    struct search search = {units, target};
    ps_units_list_synonyms(units, target.name, false, &search.names);
    ps_units_list_synonyms(units, UPLOADS, true, &search.uploads);
    for (const struct ps_unit *unit = units; unit; unit = unit->next)
        ps_index_macros(&unit->tokens, &search.macros);
    ps_index_sort(&search.macros);
    *loc = (struct ps_source_loc){0};
    for (; units && !loc->unit; units = units->next) {
        const struct ps_token *token = search_unit(&search, units);
        if (token)
            *loc = (struct ps_source_loc){units, token};
    }
    bool has_memory = !search.names.failed && !search.uploads.failed && !search.macros.failed;
    ps_bytes_free(&search.macros);
    ps_bytes_free(&search.names);
    ps_bytes_free(&search.uploads);
    return has_memory;
}
