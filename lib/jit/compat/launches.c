#include "jit/compat/launches.h"

#include "base/numbers.h"
#include "jit/source/index.h"
#include "jit/source/locals.h"
#include "jit/source/traits.h"

enum {
    MAX_INSTANCES = 256,
    MAX_PARAMS = 32,
    MAX_DEPTH = 8,
    MAX_TEXT_BYTES = 4096,
    /* The search gives up after a number of steps that grows with the source, up to a limit. */
    MIN_STEPS = 1 << 18,
    STEPS_PER_BYTE = 512,
    MAX_STEPS = 1 << 24
};

/* The compiler's messages name an instance by this file name, which ends in the template's name. */
#define LABEL "#line 1 \"<launch "
#define NAME_IT "name an instance, as in %.*s<...>, in the compile's instances or with --name"

/* The compiler deduces a T by calling the function that takes the same form of parameter. Its name
 * has a letter for each of const and volatile, and then for *, & or &&. */
#define DEDUCER(name, param)                                                                       \
    "template <class T> __device__ penstock_holder<T> penstock_deduce_" name "(" param ");\n"
#define DEDUCERS(name, type)                                                                       \
    DEDUCER(name, type)                                                                            \
    DEDUCER(name "p", type "*") DEDUCER(name "r", type "&") DEDUCER(name "rr", type "&&")

static const char helpers[] = PS_VALUE_DECLARATIONS
    "template <class T> struct penstock_holder { using type = T; };\n"
    "template <class Holder> using penstock_held = typename Holder::type;\n" DEDUCERS("", "T")
        DEDUCERS("c", "const T") DEDUCERS("v", "volatile T") DEDUCERS("cv", "const volatile T");

/* A declaration or a #define. */
struct place {
    const struct ps_unit *unit;
    const char *scope;
    struct ps_span all;
    struct ps_token *name;
    struct ps_token *params; /* the bracket before a template's or a macro's parameters, or NULL */
    bool is_device_code;
    bool may_be_in_class;
    const struct ps_token *declared; /* the first name that it declares */
    bool is_open; /* its uses are being followed, so reaching it again is a cycle */
};

struct search {
    const struct ps_unit *units;
    struct ps_bytes places;
    struct ps_bytes uses;   /* an index of names that arguments may follow, with their places */
    struct ps_bytes undefs; /* an index of the name in each #undef */
    struct ps_bytes usings; /* directives for the namespaces around the uses being followed */
    struct ps_bytes *code;
    const char *kernel;
    size_t count;
    long steps;
    struct ps_source_loc unknown; /* a use of the kernel whose arguments were not found */
    bool failed;
};

struct binding {
    const struct ps_token *name; /* or NULL */
    struct ps_bytes value;       /* it has no data if the value is unknown */
    bool is_macros;              /* so a ## beside it is carried out */
    bool is_value;               /* so it needs parentheses within an expression */
};

/* Splits the list in the brackets at `opener`, if there are any. Returns the number of items. */
static size_t split(struct ps_token *opener, const struct ps_token *end,
                    struct ps_span items[MAX_PARAMS])
{
    bool is_list = opener && ps_token_is_among(opener, "( <") && !ps_is_launch(opener);
    struct ps_token *closer = is_list ? ps_find_closer(opener, end) : NULL;
    size_t count = 0;
    for (struct ps_token *token = opener; closer && token + 1 < closer && count < MAX_PARAMS;
         count++) {
        items[count].first = token + 1;
        token = items[count].end = ps_end_of_argument(token + 1, closer);
    }
    return count;
}

/* Returns the ( that follows a name, its template arguments and a <<<...>>>, or NULL. */
static struct ps_token *find_call(struct ps_token *token, const struct ps_token *end)
{
    if (ps_token_is(++token, "<") && !ps_is_launch(token) && (token = ps_find_closer(token, end)))
        token++;
    if (token && ps_is_launch(token))
        while (token < end && !ps_token_is(token, ";") &&
               !(ps_token_is(token, "(") && ps_token_is(token - 1, ">") &&
                 ps_token_is(token - 2, ">")))
            token++;
    return token && ps_token_is(token, "(") ? token : NULL;
}

static const struct ps_token *name_of(struct ps_span param, bool is_macro)
{
    const struct ps_token *name = param.first;
    while (name + 1 < param.end && !ps_token_is(name + 1, "="))
        name++;
    static const struct ps_token rest = {"__VA_ARGS__", .length = sizeof "__VA_ARGS__" - 1};
    if (is_macro)
        return name->kind == PS_TOKEN_WORD ? name : &rest;
    return name > param.first && name->kind == PS_TOKEN_WORD ? name : NULL;
}

/* Returns how many of the names were replaced, or -1 if one has no value. A template's other names
 * keep their meaning at its use, unlike a macro's, so they get a mark. */
static int substitute(struct ps_bytes *out, struct ps_span text, const struct binding *bindings,
                      size_t count)
{
    int replaced = 0;
    for (const struct ps_token *token = text.first; token < text.end; token++) {
        size_t i = 0;
        while (i < count && !(bindings[i].name && ps_tokens_match(bindings[i].name, token)))
            i++;
        if (count > 0 && bindings->is_macros && ps_token_is(token, "#"))
            continue;
        bool is_selected =
            ps_token_spells(token - 2, "::") || ps_token_is(token - 1, PS_FOREIGN_MARK);
        if (i == count || is_selected) {
            if (count > 0 && !bindings->is_macros && token->kind == PS_TOKEN_WORD && !is_selected)
                ps_bytes_printf(out, " " PS_FOREIGN_MARK);
            ps_put_token(out, token);
            continue;
        }
        if (!bindings[i].value.data)
            return -1;
        const char *value = bindings[i].value.data;
        bool is_operand = bindings[i].is_value && !(ps_token_is_among(token - 1, "< ,") &&
                                                    ps_token_is_among(token + 1, ", > ."));
        /* A const in front of a T applies to the whole type, even if that is a pointer. */
        bool is_qualified = !bindings->is_macros && ps_token_is_among(token - 1, "const volatile");
        ps_bytes_printf(out,
                        is_operand     ? "%s(%s)"
                        : is_qualified ? "%spenstock_same<%s >"
                                       : "%s%s",
                        ps_token_is(token - 1, "#") ? "" : " ", value + strspn(value, " "));
        replaced++;
    }
    return replaced;
}

static void put_span(struct ps_bytes *out, struct ps_span span)
{
    (void)substitute(out, span, NULL, 0);
}

/* A parameter that is a T, or a pointer or reference to one. */
struct form {
    bool is_const, is_volatile; /* of the T */
    int stars;
    int ampersands;
    bool is_pack;
};

/* Returns false if the parameter has any other form. */
static bool read_form(struct ps_span param, const struct ps_token *name, struct form *form)
{
    *form = (struct form){0};
    bool has_name = false;
    for (struct ps_token *token = param.first;
         token && token < param.end && !ps_token_is(token, "="); token = token ? token + 1 : NULL) {
        bool is_qualifier = ps_token_is_among(token, "const volatile");
        if (!has_name && !is_qualifier && !ps_tokens_match(token, name))
            return false;
        if (ps_token_is_among(token, ": < (") || (form->stars == 0 && token->traits & PS_IS_MACRO))
            return false;
        has_name |= !is_qualifier;
        form->is_const |= form->stars == 0 && ps_token_is(token, "const");
        form->is_volatile |= form->stars == 0 && ps_token_is(token, "volatile");
        form->stars += ps_token_is_among(token, "* [");
        form->ampersands += ps_token_is(token, "&");
        form->is_pack |= ps_token_is(token, ".");
        token = ps_token_is(token, "[") ? ps_find_closer(token, param.end) : token;
    }
    return has_name;
}

static void put_deduced(struct ps_bytes *out, struct form form, struct ps_span argument)
{
    ps_bytes_printf(out, "%spenstock_held<decltype(penstock_deduce_%s%s%.*s(",
                    out->size ? ", " : "", form.is_const ? "c" : "", form.is_volatile ? "v" : "",
                    form.stars ? 1 : form.ampersands, form.stars ? "p" : "rr");
    for (int level = 1; level < form.stars; level++)
        ps_bytes_printf(out, "*");
    ps_bytes_printf(out, "(");
    put_span(out, argument);
    ps_bytes_printf(out, ")))>");
}

/* Gives the binding a value from the first parameter that has a form. Returns whether the arguments
 * may decide it, so that its default does not apply. */
static bool deduce(struct binding *binding, const struct place *callee, struct ps_token *use,
                   const struct ps_token *end)
{
    struct ps_span params[MAX_PARAMS];
    struct ps_span arguments[MAX_PARAMS];
    size_t count = split(find_call(callee->name, callee->all.end), callee->all.end, params);
    size_t given = split(find_call(use, end), end, arguments);
    bool is_mentioned = false;
    for (size_t i = 0; i < count && i < given && binding->name && !binding->value.data; i++) {
        is_mentioned |= ps_span_has(params[i], binding->name);
        struct form form;
        if (read_form(params[i], binding->name, &form))
            for (size_t each = i; each < (form.is_pack ? given : i + 1); each++)
                put_deduced(&binding->value, form, arguments[each]);
    }
    return is_mentioned;
}

/* Appends `text` with the parameters of `callee` replaced by what `use` gives them. Without a use,
 * it only tells whether the text has any. Returns as substitute() does. */
static int bind(struct ps_bytes *out, struct ps_span text, const struct place *callee,
                struct ps_token *use, const struct ps_token *end)
{
    struct ps_span params[MAX_PARAMS];
    struct ps_span arguments[MAX_PARAMS];
    struct binding bindings[MAX_PARAMS] = {0};
    bool is_macro = callee->name->in_directive;
    size_t count = split(callee->params, callee->all.end, params);
    size_t given =
        use && ps_token_is(use + 1, is_macro ? "(" : "<") ? split(use + 1, end, arguments) : 0;
    for (size_t i = 0; i < count; i++) {
        bindings[i] = (struct binding){name_of(params[i], is_macro), .is_macros = is_macro};
        bindings[i].is_value =
            !is_macro && !ps_token_is_among(params[i].first, "class typename template");
        if (i < given)
            put_span(&bindings[i].value,
                     (struct ps_span){arguments[i].first,
                                      arguments[i + 1 == count ? given - 1 : i].end});
        if (i < given || !use || is_macro || deduce(&bindings[i], callee, use, end))
            continue;
        struct ps_token *equals = params[i].first;
        while (equals < params[i].end && !ps_token_is(equals, "="))
            equals++;
        if (equals < params[i].end &&
            substitute(&bindings[i].value, (struct ps_span){equals + 1, params[i].end}, bindings,
                       i) < 0)
            ps_bytes_free(&bindings[i].value);
    }
    int replaced = substitute(out, text, bindings, count);
    for (size_t i = 0; i < count; i++) {
        out->failed |= bindings[i].value.failed;
        ps_bytes_free(&bindings[i].value);
    }
    return replaced;
}

static bool is_namespace(struct search *search, const struct ps_token *name)
{
    for (struct ps_mention each = ps_first_mention(search->units, name->text, name->length);
         each.unit && --search->steps > 0; ps_next_mention(&each))
        if (ps_token_is(each.token - 1, "namespace") ||
            (ps_token_spells(each.token - 2, "::") && ps_token_is(each.token - 4, "namespace")))
            return true;
    return false;
}

/* Instances follow the source, in the global namespace. With a using-directive for each namespace
 * around the use, a name that one of them hides is ambiguous there, and cannot be mistaken. */
static void add_usings(struct search *search, const struct place *place)
{
    char scope[PS_MAX_SCOPE_BYTES];
    ps_format(scope, sizeof scope, "%s", place->scope);
    const struct ps_token *qualifier = place->declared;
    while (ps_token_spells(qualifier - 2, "::") && qualifier[-3].kind == PS_TOKEN_WORD)
        qualifier -= 3;
    for (; qualifier != place->declared && is_namespace(search, qualifier); qualifier += 3)
        ps_format_append(scope, sizeof scope, "%.*s::", (int)qualifier->length, qualifier->text);
    for (const char *end = scope; (end = strstr(end, "::")); end += strlen("::"))
        ps_bytes_printf(&search->usings, "using namespace %.*s; ", (int)(end - scope), scope);
}

static bool add_instance(struct search *search, const char *text)
{
    struct ps_bytes body = {0};
    ps_bytes_printf(&body, "%.*s(void)&%s; }\n", (int)search->usings.size,
                    ps_bytes_text(&search->usings), text);
    for (char *mark = body.data; mark && (mark = strchr(mark, *PS_FOREIGN_MARK));)
        *mark = ' ';
    bool is_new = !strstr(ps_bytes_text(search->code), ps_bytes_text(&body));
    if (is_new && ++search->count <= MAX_INSTANCES)
        ps_bytes_printf(search->code,
                        "%s" LABEL "%zu of %s>\"\ninline void penstock_launch_%zu() { %s",
                        search->count == 1 ? helpers : "", search->count, search->kernel,
                        search->count, ps_bytes_text(&body));
    search->failed |= body.failed;
    ps_bytes_free(&body);
    return !is_new || search->count <= MAX_INSTANCES;
}

/* Afterwards the caller frees `tokens`. */
static struct ps_span read_text(struct search *search, struct ps_bytes *text,
                                struct ps_tokens *tokens)
{
    ps_bytes_put(text, "", 0);
    search->failed |= text->failed || !ps_tokens_read(tokens, text->data);
    search->steps -= (long)text->size;
    return (struct ps_span){tokens->first, tokens->end};
}

/* Instances follow the source, where a macro may no longer mean what it did at `use`. */
static bool has_stale_macro(struct search *search, struct ps_span text, const struct place *place,
                            const struct ps_token *use)
{
    for (const struct ps_token *token = text.first; token < text.end; token++)
        for (struct ps_entry *undef = ps_index_find(&search->undefs, token); undef;
             undef = ps_index_next(&search->undefs, undef))
            if (--search->steps < 0 || (uintptr_t)undef->name > (uintptr_t)use ||
                (uintptr_t)undef->name < (uintptr_t)place->unit->tokens.first)
                return true;
    return false;
}

/* The arguments of a use are not those of a partial specialisation's own parameters. */
static bool is_specialisation(const struct place *place)
{
    return place->name->is_declared && ps_token_is(place->name + 1, "<");
}

static bool follow_uses(struct search *search, const struct place *callee, struct ps_span text,
                        int depth);

/* `text` names an instance in terms of the parameters of `callee`. */
// NOLINTNEXTLINE(misc-no-recursion)
static bool follow_use(struct search *search, const struct place *callee, struct ps_span text,
                       const struct ps_entry *use, int depth)
{
    struct place *place = (struct place *)search->places.data + use->value;
    if (place->is_open)
        return false;
    struct ps_bytes texts[3] = {0};
    struct ps_tokens tokens[2] = {0};
    bool is_known = bind(&texts[0], text, callee, use->name, place->all.end) >= 0 &&
                    texts[0].size < MAX_TEXT_BYTES;
    if (is_known) {
        struct ps_token *closer = place->params ? ps_find_closer(place->params, use->name) : NULL;
        struct ps_surroundings around = {search->units,
                                         {place->params, closer ? closer : place->params},
                                         {closer ? closer + 1 : place->all.first, use->name},
                                         place->may_be_in_class};
        is_known = ps_put_without_locals(&texts[1], read_text(search, &texts[0], &tokens[0]),
                                         &around, &search->steps);
        text = read_text(search, &texts[1], &tokens[1]);
        is_known &= search->steps > 0 && texts[1].size < MAX_TEXT_BYTES;
    }
    place->is_open = true;
    size_t outer_usings = search->usings.size;
    add_usings(search, place);
    if (is_known && place->name &&
        (place->name->in_directive || bind(&texts[2], text, place, NULL, NULL) < 0))
        is_known = depth < MAX_DEPTH && !is_specialisation(place) &&
                   follow_uses(search, place, text, depth + 1);
    else if (is_known)
        is_known = !has_stale_macro(search, text, place, use->name) &&
                   add_instance(search, ps_bytes_text(&texts[1]));
    search->usings.size = outer_usings;
    place->is_open = false;
    if (!is_known && depth == 0 && !search->unknown.unit)
        search->unknown = (struct ps_source_loc){place->unit, use->name};
    for (size_t i = 0; i < 3; i++)
        ps_bytes_free(&texts[i]);
    ps_tokens_free(&tokens[0]);
    ps_tokens_free(&tokens[1]);
    return is_known;
}

/* Returns whether the arguments of every use were found. */
// NOLINTNEXTLINE(misc-no-recursion)
static bool follow_uses(struct search *search, const struct place *callee, struct ps_span text,
                        int depth)
{
    bool is_known = true;
    for (struct ps_entry *use = ps_index_find(&search->uses, callee->name);
         use && (search->steps > 0 || is_known); use = ps_index_next(&search->uses, use)) {
        const struct place *place = (const struct place *)search->places.data + use->value;
        bool is_launched = ps_token_is(use->name + 1, "<") && use->name != place->name;
        bool is_own = place->name && ps_tokens_match(place->name, callee->name) && place->params;
        search->steps -= place->all.end - use->name;
        if (depth == 0 ? is_launched : !is_own)
            is_known &= follow_use(search, callee, text, use, depth);
    }
    return is_known;
}

static void add_place(struct search *search, struct place place)
{
    for (struct ps_token *token = place.all.first; !place.is_device_code && token < place.all.end;
         token++)
        if (token->kind == PS_TOKEN_WORD && !token->is_disabled &&
            token->in_directive == place.all.first->in_directive &&
            (token->traits & PS_IS_MACRO || ps_token_is_among(token + 1, "< (")))
            ps_index_add(&search->uses,
                         (struct ps_entry){token, search->places.size / sizeof place});
    ps_bytes_put(&search->places, &place, sizeof place);
}

static struct place place_of(const struct ps_unit *unit, const struct ps_declaration *item)
{
    struct place place = {unit,
                          item->scope,
                          {item->first, item->last + 1},
                          .is_device_code =
                              item->is_function &&
                              ps_declaration_traits(item) & (PS_HAS_GLOBAL | PS_HAS_DEVICE),
                          .may_be_in_class = !item->name,
                          .declared = ps_first_declared(item)};
    struct ps_token *token = item->first;
    if (!ps_token_is(token, "template") || !ps_token_is(token + 1, "<") ||
        ps_token_is(token + 2, ">"))
        return place;
    place.params = token + 1;
    /* The parameters of `template <class T> void A<T>::f()` are those of A. */
    for (; token < item->body && !place.name; token++) {
        const struct ps_token *closer =
            ps_token_is(token + 1, "<") ? ps_find_closer(token + 1, item->body) : NULL;
        bool is_class = closer && ps_token_spells(closer + 1, "::") && closer[3].is_declared;
        place.name = is_class || (token->is_declared && !token->traits) ? token : NULL;
    }
    return place;
}

static void add_places(struct search *search, const struct ps_unit *unit)
{
    for (size_t i = 0; i < unit->decls.count; i++)
        add_place(search, place_of(unit, &unit->decls.items[i]));
    for (struct ps_token *token = unit->tokens.first; token < unit->tokens.end; token++) {
        if (ps_token_starts(token, "undef"))
            ps_index_add(&search->undefs, (struct ps_entry){token + 2});
        if (!ps_token_starts(token, "define") || !token[2].in_directive)
            continue;
        struct ps_token *name = token + 2;
        struct ps_token *end = ps_directive_end(name);
        add_place(search, (struct place){unit,
                                         "",
                                         {name, end},
                                         name,
                                         ps_macro_has_params(name) ? name + 1 : NULL,
                                         name->traits & PS_HAS_GLOBAL,
                                         .declared = name});
    }
}

static bool is_named(struct ps_strings named, const struct ps_token *name)
{
    for (size_t i = 0; i < named.count; i++) {
        size_t length = strcspn(named.items[i], "< ");
        const char *start = named.items[i] + length - name->length;
        if (length >= name->length && memcmp(start, name->text, name->length) == 0 &&
            (length == name->length || start[-1] == ':'))
            return true;
    }
    return false;
}

static void follow_kernel(struct search *search, const struct place *kernel, struct ps_bytes *notes)
{
    char name[PS_MAX_SCOPE_BYTES * 2];
    ps_format(name, sizeof name, "%s%.*s", kernel->scope, (int)kernel->name->length,
              kernel->name->text);
    struct ps_span params[MAX_PARAMS];
    size_t count = split(kernel->params, kernel->all.end, params);
    struct ps_bytes text = {0};
    ps_bytes_printf(&text, "::%s<", name);
    for (size_t i = 0; i < count && name_of(params[i], false); i++)
        ps_bytes_printf(&text, "%s%.*s", i ? ", " : "", (int)name_of(params[i], false)->length,
                        name_of(params[i], false)->text);
    ps_bytes_printf(&text, " >");
    struct ps_tokens tokens = {0};
    search->kernel = name;
    search->unknown.unit = NULL;
    follow_uses(search, kernel, read_text(search, &text, &tokens), 0);
    search->kernel = NULL;
    if (search->unknown.unit)
        ps_bytes_printf(
            notes,
            "%s:%u: warning: this launch of the template %s is passed over, since %s: " NAME_IT
            "\n",
            search->unknown.unit->name, search->unknown.token->line, name,
            search->count > MAX_INSTANCES
                ? "there are too many instances"
                : "its arguments are not known, or use a name that may hide another",
            (int)strlen(name), name);
    ps_tokens_free(&tokens);
    ps_bytes_free(&text);
}

/* Only a template's first declaration has its default arguments. */
static bool is_first_kernel_template(struct search *search, const struct place *place)
{
    if (!place->name || place->name->in_directive ||
        !(ps_traits_of(place->all.first, place->name) & PS_HAS_GLOBAL))
        return false;
    struct ps_entry *entry = ps_index_find(&search->uses, place->name);
    bool is_first = entry && (!entry->is_visited || place->scope[0]);
    if (entry)
        entry->is_visited = true;
    return is_first;
}

bool ps_instantiate_launches(struct ps_unit *units, const struct ps_tokens *defines,
                             struct ps_strings named, struct ps_bytes *code, struct ps_bytes *notes)
{
    if (!ps_units_find(units, "template").unit)
        return true;
    struct ps_bytes macros = {0};
    struct search search = {units, .code = code, .steps = MIN_STEPS,
                            .failed = !ps_mark_traits(units, defines, &macros)};
    ps_bytes_free(&macros);
    for (const struct ps_unit *unit = units; unit; unit = unit->next) {
        add_places(&search, unit);
        search.steps =
            (long)ps_min((size_t)search.steps + STEPS_PER_BYTE * unit->text.size, MAX_STEPS);
    }
    ps_index_sort(&search.uses);
    ps_index_sort(&search.undefs);
    search.failed |= search.places.failed || search.uses.failed || search.undefs.failed;
    for (size_t i = 0; !search.failed && i < search.places.size / sizeof(struct place); i++) {
        const struct place *place = (const struct place *)search.places.data + i;
        if (is_first_kernel_template(&search, place) && !is_named(named, place->name))
            follow_kernel(&search, place, notes);
    }
    ps_bytes_free(&search.places);
    ps_bytes_free(&search.uses);
    ps_bytes_free(&search.undefs);
    search.failed |= search.usings.failed;
    ps_bytes_free(&search.usings);
    return !search.failed && !code->failed;
}

/* A warning also names the instance that it arises in, on its own line or on an indented one. */
static const char *find_in_errors(const char *line, const char *label, size_t length)
{
    for (bool is_warning = false; *line; line += *line == '\n') {
        size_t size = strcspn(line, "\n");
        if (*line != ' ')
            is_warning = memmem(line, size, ": warning", strlen(": warning"));
        const char *mention = is_warning ? NULL : memmem(line, size, label, length);
        if (mention)
            return mention;
        line += size;
    }
    return NULL;
}

void ps_drop_failed_launches(struct ps_bytes *code, const char *output, const char *error,
                             struct ps_bytes *notes)
{
    char warned[PS_MAX_SCOPE_BYTES * 2] = "";
    /* The assembler's errors name no instance, but a warning often names the one at fault. */
    bool has_error = output && find_in_errors(output, "<launch ", strlen("<launch "));
    for (char *line = code->data; line && (line = strstr(line, LABEL)); line++) {
        char *label = strchr(line, '<');
        size_t length = strcspn(label, ">");
        const char *mention = has_error ? find_in_errors(output, label, length)
                              : output  ? memmem(output, strlen(output), label, length)
                                        : NULL;
        if (output && !mention)
            continue;
        bool has_own_error =
            mention && memmem(mention, strcspn(mention, "\n"), "error: ", strlen("error: "));
        const char *cause = has_own_error ? strstr(mention, "error: ") + strlen("error: ") : error;
        const char *name = strstr(label, " of ") + strlen(" of ");
        int name_length = (int)(label + length - name);
        if (!ps_is_listed(warned, name, (size_t)name_length))
            ps_bytes_printf(notes,
                            "%.*s: warning: a launch of this template is passed over, since it "
                            "does not compile (%.*s): " NAME_IT "\n",
                            name_length, name, (int)strcspn(cause, "\n"), cause, name_length, name);
        ps_format(warned, sizeof warned, "%.*s", name_length, name);
        char *body = strchr(line, '\n') + 1;
        memset(line, ' ', (size_t)(body - line) + strcspn(body, "\n"));
    }
}
