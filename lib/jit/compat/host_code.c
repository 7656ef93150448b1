#include "jit/compat/host_code.h"

#include "base/numbers.h"
#include "jit/compat/extent.h"
#include "jit/source/index.h"
#include "jit/source/traits.h"

enum { MAX_CLASS_DEPTH = 8 };

/* A declaration or a macro. The nodes of a class's members follow its own. */
struct node {
    struct ps_token *first, *body, *last;
    const struct ps_token *name; /* the first, or NULL */
    size_t descendants;
    unsigned traits;
    enum ps_extent extent; /* what stays of it if it is reached */
    int needs;             /* it is reached when this many of its names and its class are */
    bool may_be_used_unseen;
    bool is_listed;
    bool is_called;
    struct node *next_to_visit;
};

struct graph {
    const struct ps_unit *units;
    struct ps_bytes nodes;
    struct ps_bytes names; /* an index of the nodes' numbers */
    struct node *to_visit;
    /* A library's template or a pasted name may use any device function or static member. */
    bool hides_uses;
};

struct ps_source_loc ps_find_host_code(const struct ps_unit *units, bool *is_certain)
{
    struct ps_source_loc found = {0};
    for (*is_certain = false; units; units = units->next) {
        for (const struct ps_token *token = units->tokens.first; token < units->tokens.end;
             token++) {
            bool is_main = ps_token_is(token, "main") && ps_token_is_among(token - 1, "int void");
            if (token->is_disabled ||
                !(is_main || ps_is_launch(token) || ps_is_runtime_name(token)))
                continue;
            *is_certain =
                !token->is_conditional && !token->in_directive && !ps_is_runtime_name(token);
            if (*is_certain || !found.unit)
                found = (struct ps_source_loc){units, token};
            if (*is_certain)
                return found;
        }
    }
    return found;
}

static struct node *node_at(const struct graph *graph, size_t number)
{
    return (struct node *)graph->nodes.data + number;
}

/* Returns the A of A::name or A<T>::~name, or NULL. */
static struct ps_token *find_qualifier(const struct ps_declaration *item, struct ps_token *name)
{
    name -= ps_token_is(name - 1, "~");
    if (!ps_token_spells(name - 2, "::"))
        return NULL;
    name -= 3;
    for (long depth = 0; name > item->first && (depth > 0 || ps_token_is(name, ">")); name--)
        depth += ps_token_is(name, ">") - ps_token_is(name, "<");
    return name->kind == PS_TOKEN_WORD ? name : NULL;
}

/* An entry is secondary if its name has to be declared elsewhere too. */
static void add_names(struct graph *graph, const struct ps_declaration *item, struct node *node,
                      bool is_member)
{
    size_t number = graph->nodes.size / sizeof *node;
    const struct ps_token *start = item->first + ps_token_is(item->first, "extern");
    bool is_template = ps_token_is(start, "template");
    bool is_instance = is_template && (!ps_token_is(start + 1, "<") || ps_token_is(start + 2, ">"));
    bool is_root =
        is_member
            ? (!item->is_function && (!ps_head_has(item, "static") || ps_head_has(item, ","))) ||
                  node->traits & PS_HAS_DEVICE || ps_head_has(item, "virtual override")
        : node->traits & PS_HAS_GLOBAL ? !is_template || is_instance
        : node->traits & PS_HAS_DEVICE ? !item->is_function && !item->is_class
                                       : ps_token_is(start + 1, "namespace");
    /* A pragma in front, such as pack, also applies to later declarations. */
    is_root |= ps_traits_of(item->first, item->body) & PS_HAS_PRAGMA;
    /* What a macro declares cannot be seen. The toolkit's macros start with an underscore. */
    for (const struct ps_token *token = item->first; token <= item->last; token++) {
        is_root |= token->is_declared &&
                   (token->traits & PS_IS_MACRO || (is_member && *token->text == '_'));
        node->name = !node->name && token->is_declared ? token : node->name;
    }
    node->needs = is_member + (!is_root && node->name);
    for (struct ps_token *token = item->first; token <= item->last; token++) {
        if (is_root || !token->is_declared)
            continue;
        struct ps_token *qualifier = token == node->name && !ps_token_is(start, "using")
                                         ? find_qualifier(item, token)
                                         : NULL;
        ps_index_add(&graph->names,
                     (struct ps_entry){token, number,
                                       qualifier || is_instance || ps_token_is(token + 1, "<")});
        if (qualifier)
            ps_index_add(&graph->names, (struct ps_entry){qualifier, number, true});
        node->needs += qualifier != NULL;
        if (is_member || qualifier)
            break;
    }
}

/* Returns whether an error was put down to one of the declarations. */
// NOLINTNEXTLINE(misc-no-recursion)
static bool add_nodes(struct graph *graph, const struct ps_decls *decls, int depth)
{
    bool has_blamed = false;
    for (size_t i = 0; i < decls->count; i++) {
        const struct ps_declaration *item = &decls->items[i];
        struct node node = {item->first, item->body, item->last,
                            .traits = ps_declaration_traits(item)};
        add_names(graph, item, &node, depth > 0);
        size_t number = graph->nodes.size / sizeof node;
        ps_bytes_put(&graph->nodes, &node, sizeof node);
        struct ps_token *brace = item->body;
        while (item->is_class && !ps_token_is(brace, "{"))
            brace++;
        struct ps_decls members = {0};
        if (item->is_class && depth < MAX_CLASS_DEPTH)
            graph->nodes.failed |=
                !ps_decls_read(&members, brace + 1, ps_find_closer(brace, item->last + 1));
        bool is_members_fault = add_nodes(graph, &members, depth + 1);
        ps_decls_free(&members);
        bool has_error = false;
        for (const struct ps_token *token = item->first; token <= item->last; token++)
            has_error |= token->has_error && !is_members_fault;
        enum ps_extent before =
            ps_choose_extent(graph->units, item, item->first->failures, depth > 0);
        node.extent =
            has_error ? ps_choose_extent(graph->units, item, item->first->failures + 1, depth > 0)
                      : before;
        if (node.extent != before)
            item->first->failures++;
        item->first->has_failed |= has_error;
        node.may_be_used_unseen = (depth == 0 ? item->is_function && node.traits & PS_HAS_DEVICE
                                              : !item->is_function && node.needs > 1) &&
                                  !item->first->has_failed && node.name;
        node.is_listed = depth == 0 && (!item->is_function || item->body != item->last);
        node.descendants = graph->nodes.size / sizeof node - number - 1;
        has_blamed |= is_members_fault || node.extent != before;
        if (!graph->nodes.failed)
            *node_at(graph, number) = node;
    }
    return has_blamed;
}

static void satisfy(struct graph *graph, struct node *node, int count)
{
    if ((node->needs -= count) == 0 && node->extent < PS_KEEP_HEAD_IF_CALLED) {
        node->next_to_visit = graph->to_visit;
        graph->to_visit = node;
    }
}

static void use(struct graph *graph, const struct ps_token *name)
{
    graph->hides_uses |= ps_token_spells(name, "##") || ps_token_is_among(name, "cub thrust cuda");
    struct ps_entry *entry =
        name->kind == PS_TOKEN_WORD ? ps_index_find(&graph->names, name) : NULL;
    for (; entry && !entry->is_visited; entry = ps_index_next(&graph->names, entry)) {
        entry->is_visited = true;
        satisfy(graph, node_at(graph, entry->value), 1);
    }
}

/* A macro can give a function another name, under which it is called. */
static void note_call(struct graph *graph, const struct ps_token *name)
{
    bool is_call = ps_token_is(name + 1, "(") ||
                   (name->in_directive && (!name[1].in_directive || name[1].starts_directive));
    if (name->is_declared || !(is_call || ps_token_is(name + 1, "<")))
        return;
    for (struct ps_entry *entry = ps_index_find(&graph->names, name); entry;
         entry = ps_index_next(&graph->names, entry)) {
        struct node *node = node_at(graph, entry->value);
        node->is_called |= is_call || ps_token_is(node->first, "template");
    }
}

static void follow_uses(struct graph *graph)
{
    for (struct node *node; (node = graph->to_visit);) {
        graph->to_visit = node->next_to_visit;
        struct node *member = node + 1;
        for (struct ps_token *token = node->first;
             token <= (node->extent == PS_KEEP_ALL ? node->last : node->body); token++) {
            if (member <= node + node->descendants && token == member->first) {
                satisfy(graph, member, 1);
                token = member->last;
                member += member->descendants + 1;
            } else if (!token->is_disabled && !token->replacement) {
                use(graph, token);
                note_call(graph, token);
            }
        }
    }
}

/* A call of an operator or a constructor does not show. */
static bool is_called_unseen(const struct graph *graph, const struct node *node)
{
    bool is_constructor = false;
    for (struct ps_entry *entry = ps_index_find(&graph->names, node->name); entry;
         entry = ps_index_next(&graph->names, entry))
        is_constructor |= ps_token_is_among(entry->name - 1, "struct class union");
    return is_constructor || ps_token_is(node->name, "operator");
}

/* If a kernel could call a function whose head fails, the head stays and the compile fails with it.
 * Without it, the kernel could silently get another overload. */
static void keep_called_heads(struct graph *graph)
{
    for (size_t i = 0; i < graph->nodes.size / sizeof(struct node); i++) {
        struct node *node = node_at(graph, i);
        if (node->extent != PS_KEEP_HEAD_IF_CALLED)
            continue;
        bool stays =
            node->needs <= 0 && (!node->name || node->is_called || is_called_unseen(graph, node));
        node->first->is_in_doubt = stays;
        node->extent = !stays                     ? PS_KEEP_NOTHING
                       : node->body == node->last ? PS_KEEP_ALL
                                                  : PS_KEEP_HEAD;
        satisfy(graph, node, 0);
    }
    follow_uses(graph);
}

static void reach(struct graph *graph, const struct ps_tokens *also_used)
{
    size_t count = graph->nodes.size / sizeof(struct node);
    for (size_t i = 0; i < count; i++)
        satisfy(graph, node_at(graph, i), 0);
    /* The compiler and the libraries use these names unseen. */
    static const char *const implicit[] = {"operator", "begin", "end", "get", "swap", "value"};
    for (size_t i = 0; i < PS_LENGTH(implicit); i++)
        use(graph, &(struct ps_token){implicit[i], .length = (uint32_t)strlen(implicit[i]),
                                      .kind = PS_TOKEN_WORD});
    /* Nothing need mention a library's template that the source specialises, a kernel that it
     * instantiates, or a qualifier that is not a class. */
    for (size_t i = 0; i < graph->names.size / sizeof(struct ps_entry); i++) {
        const struct ps_entry *entry = (struct ps_entry *)graph->names.data + i;
        const struct ps_entry *first =
            entry->is_secondary ? ps_index_find(&graph->names, entry->name) : NULL;
        if (first && (first == entry || node_at(graph, first->value)->traits & PS_HAS_GLOBAL ||
                      (ps_token_spells(entry->name + 1, "::") &&
                       !ps_token_is_among(first->name - 1, "struct class union"))))
            use(graph, entry->name);
    }
    for (const struct ps_token *token = also_used->first; token != also_used->end; token++)
        use(graph, token);
    follow_uses(graph);
    for (size_t i = 0; graph->hides_uses && i < count; i++)
        if (node_at(graph, i)->may_be_used_unseen)
            use(graph, node_at(graph, i)->name);
    follow_uses(graph);
}

/* Directives stay, except for those that mean nothing without the code around them. */
static void blank(struct ps_token *token, const struct ps_token *last)
{
    for (bool stays = false; token <= last; token++) {
        if (token->starts_directive) {
            const struct ps_unit *unit = ps_included_unit(token + 2);
            stays = unit ? ps_has_word(unit->tokens.first, unit->tokens.end, "define include")
                         : !ps_token_is(token + 1, "pragma") ||
                               !ps_token_is_among(token + 2, "unroll omp acc");
        }
        if (!token->in_directive || !stays)
            token->replacement = "";
    }
}

static enum ps_extent extent_of(const struct node *node)
{
    return node->first->in_directive ? PS_KEEP_ALL
           : node->needs > 0         ? PS_KEEP_NOTHING
                                     : node->extent;
}

static void mark_unreached(const struct graph *graph)
{
    for (size_t i = 0; i < graph->nodes.size / sizeof(struct node); i++) {
        const struct node *node = node_at(graph, i);
        for (struct ps_token *token = node->first;
             extent_of(node) != PS_KEEP_ALL && token <= node->last; token++)
            token->is_unreached = true;
    }
}

static void strip(const struct graph *graph, struct ps_bytes *names)
{
    for (size_t i = 0; i < graph->nodes.size / sizeof(struct node); i++) {
        const struct node *node = node_at(graph, i);
        enum ps_extent extent = extent_of(node);
        if (extent == PS_KEEP_ALL)
            continue;
        blank(extent == PS_KEEP_NOTHING ? node->first : node->body, node->last);
        if (extent != PS_KEEP_NOTHING)
            node->last->replacement = extent == PS_KEEP_HEAD ? ";" : "{}";
        for (struct ps_token *token = node->first; token < node->body; token++)
            if ((token->traits & (PS_HAS_HOST | PS_HAS_DEVICE)) == PS_HAS_HOST &&
                !token->in_directive)
                token->replacement = "";
        if (node->name && node->is_listed && !ps_token_is_among(node->name - 1, ": ~") &&
            !ps_token_is(node->name, "operator"))
            ps_bytes_printf(names, "%s%.*s", names->size ? ", " : "", (int)node->name->length,
                            node->name->text);
        i += node->descendants;
    }
}

/* A header that is included within a declaration does not consist of declarations. */
// NOLINTNEXTLINE(misc-no-recursion)
static void keep_included_whole(const struct ps_token *token, const struct ps_token *end)
{
    for (; token < end; token++) {
        struct ps_unit *unit = ps_included_unit(token);
        if (unit && !unit->decls.is_unreadable) {
            unit->decls = (struct ps_decls){unit->decls.items, .is_unreadable = true};
            keep_included_whole(unit->tokens.first, unit->tokens.end);
        }
    }
}

/* A macro can define a kernel together with the function that launches it. */
static void strip_launchers(struct ps_token *name, const struct ps_token *end)
{
    struct ps_token *first = ps_macro_has_params(name) ? ps_find_closer(name + 1, end) : name;
    unsigned traits = 0;
    for (struct ps_token *token = first; token && ++token < end;) {
        traits |= token->traits;
        if (!ps_token_is_among(token, "{ ;"))
            continue;
        struct ps_token *last = ps_token_is(token, "{") ? ps_find_closer(token, end) : token;
        for (; last && token < last; token++)
            traits |= token->traits & PS_HAS_LAUNCH;
        while (last && first++ < last &&
               (traits & (PS_HAS_LAUNCH | PS_HAS_GLOBAL | PS_HAS_DEVICE)) == PS_HAS_LAUNCH)
            first->replacement = "";
        token = first = last;
        traits = 0;
    }
}

bool ps_strip_host_code(struct ps_unit *units, const struct ps_tokens *also_used,
                        struct ps_bytes *names)
{
    struct graph graph = {units};
    graph.nodes.failed = !ps_mark_traits(units, also_used, &graph.names);
    for (size_t i = 0; i < graph.names.size / sizeof(struct ps_entry); i++) {
        struct ps_entry *macro = (struct ps_entry *)graph.names.data + i;
        *macro = (struct ps_entry){macro->name, i};
        struct node node = {macro->name, .last = ps_directive_end(macro->name) - 1, .needs = 1};
        ps_bytes_put(&graph.nodes, &node, sizeof node);
        if (names && macro->name->traits & PS_HAS_GLOBAL)
            strip_launchers(macro->name, node.last + 1);
    }
    for (const struct ps_unit *unit = units; unit; unit = unit->next)
        for (size_t i = 0; i < unit->decls.count; i++)
            keep_included_whole(unit->decls.items[i].first, unit->decls.items[i].last);
    for (const struct ps_unit *unit = units; unit; unit = unit->next) {
        add_nodes(&graph, &unit->decls, 0);
        struct node whole = {unit->tokens.first, .last = unit->tokens.end - 1};
        if (unit->decls.is_unreadable)
            ps_bytes_put(&graph.nodes, &whole, sizeof whole);
    }
    bool has_memory = !graph.nodes.failed && !graph.names.failed;
    if (has_memory) {
        ps_index_sort(&graph.names);
        reach(&graph, also_used);
        keep_called_heads(&graph);
        if (names)
            strip(&graph, names);
        else
            mark_unreached(&graph);
    }
    ps_bytes_free(&graph.nodes);
    ps_bytes_free(&graph.names);
    return has_memory;
}
