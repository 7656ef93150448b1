#include "jit/compat/extent.h"

/* Another declaration could take the place of one that is gone, so this asks for a sign that the
 * fault is a host type. Whatever is part of a class's layout stays. */
static bool may_go_whole(const struct ps_declaration *item, unsigned traits, bool is_member)
{
    bool may_be_host_type = false;
    for (const struct ps_token *token = item->first; token < item->body && !ps_token_is(token, "=");
         token++)
        may_be_host_type |= ps_token_is_among(token, ": < & * struct") || ps_is_runtime_name(token);
    /* A kernel needs no host type to call a function whose parameter of that type has a default. */
    if (item->is_function && traits & PS_HAS_DEVICE)
        for (const struct ps_token *token = ps_first_declared(item) + 3; token < item->body;
             token++)
            may_be_host_type &= !ps_token_is(token, "=");
    if (item->is_function)
        return may_be_host_type && !ps_head_has(item, "virtual");
    if (is_member)
        return may_be_host_type && ps_head_has(item, "static typedef using friend");
    if (ps_token_is(item->first, "template"))
        return item->is_class;
    if (item->first->is_declared)
        return !(traits & PS_HAS_COMPILE_TIME);
    return may_be_host_type || ps_token_is(item->first + 1, "namespace") ||
           (!item->scope[0] && !ps_head_has(item, "typedef using"));
}

enum ps_extent ps_choose_extent(const struct ps_declaration *item, int failures, bool is_member)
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
    if (failures > has_body && may_go_whole(item, traits, is_member))
        return PS_KEEP_NOTHING;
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
