#include "jit/compat/extent.h"

#include "jit/source/locals.h"

enum { MAX_TYPE_DEPTH = 3 };

/* No device has these types of C's and C++'s libraries. */
static const char host_types[] =
    "FILE DIR string wstring basic_string string_view vector deque list forward_list map multimap "
    "set multiset unordered_map unordered_set queue priority_queue stack valarray bitset variant "
    "any function unique_ptr shared_ptr weak_ptr ios ios_base streambuf istream ostream iostream "
    "wostream basic_istream basic_ostream ifstream ofstream fstream stringstream istringstream "
    "ostringstream exception thread mutex future regex chrono filesystem random_device mt19937 "
    "mt19937_64 default_random_engine host_vector device_vector device_ptr";

/* Returns whether the source declares the name, and sets `failed` to a declaration of it that does
 * not compile. */
static bool is_declared(const struct ps_unit *units, const struct ps_token *name,
                        const struct ps_declaration **failed)
{
    bool is_found = false;
    for (struct ps_mention each = ps_first_mention(units, name->text, name->length); each.unit;
         ps_next_mention(&each)) {
        const struct ps_declaration *item =
            each.token->is_declared ? ps_decls_find(&each.unit->decls, each.token) : NULL;
        bool is_type = item && !item->is_function && ps_first_declared(item) == each.token &&
                       ps_traits_of(item->first, each.token) & PS_HAS_COMPILE_TIME;
        is_found |= is_type || ps_token_is(each.token - 1, "namespace");
        *failed = is_type && item->first->failures > 0 ? item : *failed;
    }
    return is_found;
}

/* Whether the word is surely a type that only a host has, or the namespace of one. */
// NOLINTNEXTLINE(misc-no-recursion)
static bool is_host_type(const struct ps_unit *units, const struct ps_token *word, int depth)
{
    bool is_qualified = ps_token_spells(word - 2, "::");
    bool is_variable = !is_qualified && ps_token_is_among(word + 1, ", ) [ ( = ;") &&
                       !ps_token_is_among(word - 1, "( , <");
    if (word->kind != PS_TOKEN_WORD || is_variable || word->is_declared)
        return false;
    const struct ps_declaration *failed = NULL;
    bool is_own = is_declared(units, word, &failed) && !ps_token_is(word - 3, "std");
    if (!is_own)
        return ps_is_runtime_name(word) || ps_token_is_among(word, host_types) ||
               (units->lacks_library && !is_qualified && ps_token_spells(word + 1, "::") &&
                !ps_token_is_among(word, "std cuda cub thrust nvcuda cooperative_groups"));
    if (failed && depth < MAX_TYPE_DEPTH)
        for (const struct ps_token *token = failed->first; token < failed->last; token++)
            if (is_host_type(units, token, depth + 1))
                return true;
    return false;
}

/* Whether no kernel could call the function, however its other types are spelt. A kernel needs no
 * host type for a parameter that has a default. */
static bool needs_host_type(const struct ps_unit *units, const struct ps_declaration *function)
{
    const struct ps_token *name = ps_first_declared(function);
    for (struct ps_token *token = function->first; token < function->body; token++) {
        if (token > name + 2 && ps_token_is(token, "="))
            return false;
        if (!is_host_type(units, token, 0))
            continue;
        if (token < name)
            return true;
        const struct ps_token *end = ps_end_of_argument(token, function->body);
        return !ps_has_word(token, end, "=");
    }
    return false;
}

/* An explicit instantiation adds no overload. */
static bool is_instantiation(const struct ps_declaration *item)
{
    const struct ps_token *start = item->first + ps_token_is(item->first, "extern");
    return ps_token_is(start, "template") && !ps_token_is(start + 1, "<");
}

static bool looks_like_host_type(const struct ps_declaration *item)
{
    for (const struct ps_token *token = item->first; token < item->body && !ps_token_is(token, "=");
         token++)
        if (ps_token_is_among(token, ": < & * struct") || ps_is_runtime_name(token))
            return true;
    return false;
}

/* Another declaration could take the place of one that is gone, so this asks for a sign that the
 * fault is a host type. Whatever is part of a class's layout stays. */
static bool may_go_whole(const struct ps_declaration *item, unsigned traits, bool is_member)
{
    bool may_be_host_type = looks_like_host_type(item);
    if (is_member)
        return may_be_host_type && ps_head_has(item, "static typedef using friend");
    if (ps_token_is(item->first, "template"))
        return item->is_class;
    if (item->first->is_declared)
        return !(traits & PS_HAS_COMPILE_TIME);
    return may_be_host_type || ps_token_is(item->first + 1, "namespace") ||
           (!item->scope[0] && !ps_head_has(item, "typedef using"));
}

enum ps_extent ps_choose_extent(const struct ps_unit *units, const struct ps_declaration *item,
                                int failures, bool is_member)
{
    unsigned traits = ps_declaration_traits(item);
    bool has_body = item->body != item->last;
    if (traits & (PS_HAS_GLOBAL | PS_HAS_DEVICE) &&
        (traits & PS_HAS_GLOBAL || !item->is_function || !(traits & PS_HAS_HOST)))
        return PS_KEEP_ALL;
    /* A launch behind an #if may be compiled out, so it counts only after an error. */
    bool launches = !item->is_class && !(traits & PS_HAS_DEVICE) &&
                    ps_traits_of(item->first, item->last + 1) & PS_HAS_LAUNCH;
    for (const struct ps_token *token = item->first; failures == 0 && token < item->last; token++)
        launches &= !token->starts_directive;
    /* A function that launches a kernel often has the kernel's name, and would overload it. */
    for (const struct ps_token *token = item->body; launches && token <= item->last; token++)
        if (!item->is_function || (item->name && ps_tokens_match(token, item->name)))
            return PS_KEEP_NOTHING;
    failures += launches;
    if (failures > has_body && !item->is_function && may_go_whole(item, traits, is_member))
        return PS_KEEP_NOTHING;
    if (failures > has_body && item->is_function && !ps_head_has(item, "virtual"))
        return is_instantiation(item) || needs_host_type(units, item) ? PS_KEEP_NOTHING
                                                                      : PS_KEEP_HEAD_IF_CALLED;
    if (failures == 0 || !has_body)
        return PS_KEEP_ALL;
    const struct ps_token *name = ps_first_declared(item);
    /* A kernel's copy of an argument must not free what the host allocated. */
    if (ps_token_is(name - 1, "~") && !(traits & PS_HAS_DEVICE) &&
        ps_has_word(item->body, item->last, "cudaFree cudaFreeHost cudaFreeAsync"))
        return PS_KEEP_EMPTY_BODY;
    /* A qualified name is declared elsewhere, and only a specialisation may be declared again. */
    bool is_qualified = ps_token_spells(name - 2 - ps_token_is(name - 1, "~"), "::");
    bool is_specialisation =
        ps_token_is(item->first, "template") && ps_token_is(item->first + 2, ">");
    return item->is_function && is_qualified && !is_specialisation ? PS_KEEP_NOTHING : PS_KEEP_HEAD;
}
