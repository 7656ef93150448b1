#include "jit/source/host_code.h"

#include "base/numbers.h"

#include <ctype.h>
#include <stdlib.h>

/* A function or a macro, which counts only if its name is used. */
struct node {
    const struct ps_token *name;
    struct ps_token *first;
    struct ps_token *end;
    const struct ps_function_outline *function; /* NULL for a macro */
    bool is_reached;
    struct node *next_to_visit;
};

struct graph {
    struct node *nodes; /* in order of name, once all are in */
    size_t count;
    struct node *to_visit;
};

static const char blank[] = "";

static bool is_launch(const struct ps_token *token)
{
    return token->kind == PS_TOKEN_SIGN && ps_starts_with(token->text, "<<<") &&
           !ps_token_is(token - 1, "operator");
}

static bool is_main(const struct ps_function_outline *function)
{
    return function->name && ps_token_is(function->name, "main") &&
           !ps_function_head_has(function, "__global__");
}

struct ps_place ps_find_host_code(const struct ps_unit *units)
{
    for (; units; units = units->next) {
        for (const struct ps_token *token = units->tokens.first; token < units->tokens.end; token++)
            if (is_launch(token) || (ps_token_is(token, "int") && ps_token_is(token + 1, "main") &&
                                     ps_token_is(token + 2, "(")))
                return (struct ps_place){units, token};
    }
    return (struct ps_place){0};
}

/* Such a function goes even if a kernel or a variable shares its name. */
static bool needs_a_host(const struct ps_function_outline *function)
{
    for (const struct ps_token *token = function->body; token < function->last; token++)
        if (is_launch(token) ||
            (token->kind == PS_TOKEN_WORD && ps_token_is(token + 1, "(") &&
             ps_starts_with(token->text, "cuda") && isupper((unsigned char)token->text[4])))
            return true;
    return is_main(function);
}

static int compare_names(const struct ps_token *a, const struct ps_token *b)
{
    int order = memcmp(a->text, b->text, ps_min(a->length, b->length));
    return order != 0 ? order : (a->length > b->length) - (a->length < b->length);
}

static int compare_nodes(const void *a, const void *b)
{
    return compare_names(((const struct node *)a)->name, ((const struct node *)b)->name);
}

static struct node *first_named(const struct graph *graph, const struct ps_token *name)
{
    size_t low = 0;
    for (size_t high = graph->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (compare_names(graph->nodes[middle].name, name) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return graph->nodes + low;
}

static bool has_name(const struct graph *graph, const struct node *node,
                     const struct ps_token *name)
{
    return node < graph->nodes + graph->count && compare_names(node->name, name) == 0;
}

static void reach(struct graph *graph, struct node *node)
{
    node->is_reached = true;
    node->next_to_visit = graph->to_visit;
    graph->to_visit = node;
}

static void reach_by_name(struct graph *graph, const struct ps_token *token)
{
    if (token->kind != PS_TOKEN_WORD)
        return;
    for (struct node *node = first_named(graph, token);
         has_name(graph, node, token) && !node->is_reached; node++)
        reach(graph, node);
}

static void set_replacement(struct ps_token *first, const struct ps_token *end, const char *text)
{
    for (; first < end; first++)
        if (!first->in_directive)
            first->replacement = text;
}

/* The words that mark a function for the device, with the macros that stand for them. */
static void list_marks(struct ps_unit *units, struct ps_bytes *marks)
{
    ps_bytes_printf(marks, "__global__ __device__");
    for (; units; units = units->next) {
        for (struct ps_token *token = units->tokens.first; token < units->tokens.end; token++) {
            if (!ps_token_starts(token, "define"))
                continue;
            const struct ps_token *end = ps_directive_end(token);
            const struct ps_token *word = token + 3;
            while (word < end && !ps_token_is_among(word, ps_bytes_text(marks)))
                word++;
            if (word < end)
                ps_bytes_printf(marks, " %.*s", (int)token[2].length, token[2].text);
        }
    }
}

/* Each function that might go is blanked now, and brought back if it is reached. */
static void add_nodes(struct ps_unit *unit, const char *marks, struct ps_bytes *nodes)
{
    for (struct ps_token *token = unit->tokens.first; token < unit->tokens.end; token++)
        if (ps_token_starts(token, "define"))
            ps_bytes_put(nodes, &(struct node){token + 2, token + 2, ps_directive_end(token)},
                         sizeof(struct node));
    for (size_t i = 0; i < unit->outline.count; i++) {
        const struct ps_function_outline *function = &unit->outline.functions[i];
        bool must_go = needs_a_host(function);
        if (ps_function_head_has(function, marks) || (!function->name && !must_go))
            continue;
        set_replacement(function->first, function->last + 1, blank);
        if (!must_go)
            ps_bytes_put(
                nodes,
                &(struct node){function->name, function->first, function->last + 1, function},
                sizeof(struct node));
    }
}

static void follow_uses(struct graph *graph, const struct ps_unit *units)
{
    for (; units; units = units->next)
        for (const struct ps_token *token = units->tokens.first; token < units->tokens.end; token++)
            if (!token->in_directive && !token->replacement)
                reach_by_name(graph, token);
    for (struct node *node; (node = graph->to_visit);) {
        graph->to_visit = node->next_to_visit;
        if (node->function)
            set_replacement(node->first, node->end, NULL);
        for (const struct ps_token *token = node->first; token < node->end; token++)
            reach_by_name(graph, token);
    }
}

static void name_the_blanked(const struct ps_unit *units, struct ps_bytes *names)
{
    for (; units; units = units->next) {
        for (size_t i = 0; i < units->outline.count; i++) {
            const struct ps_function_outline *function = &units->outline.functions[i];
            const struct ps_token *name = function->name;
            if (name && name->replacement && function->body != function->last)
                ps_bytes_printf(names, "%s%.*s", names->size ? ", " : "", (int)name->length,
                                name->text);
        }
    }
}

bool ps_leave_out_host_code(struct ps_unit *units, struct ps_bytes *names)
{
    struct ps_bytes marks = {0};
    struct ps_bytes nodes = {0};
    list_marks(units, &marks);
    ps_bytes_put(&nodes, "", 0);
    for (struct ps_unit *unit = units; unit; unit = unit->next)
        add_nodes(unit, ps_bytes_text(&marks), &nodes);
    bool has_memory = !marks.failed && !nodes.failed;
    if (has_memory) {
        struct graph graph = {(struct node *)nodes.data, nodes.size / sizeof(struct node), NULL};
        qsort(graph.nodes, graph.count, sizeof *graph.nodes, compare_nodes);
        follow_uses(&graph, units);
        name_the_blanked(units, names);
    }
    ps_bytes_free(&marks);
    ps_bytes_free(&nodes);
    return has_memory;
}
