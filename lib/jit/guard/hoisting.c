#include "jit/guard/hoisting.h"

#include "base/text.h"

/* A moved variable whose scope is still open. */
struct moved {
    struct ps_ptx_word name;
    int depth;
};

struct hoister {
    const struct ps_ptx *ptx;
    struct ps_bytes declarations;
    struct ps_bytes rest; /* the text after the header */
    const char *copied;
    struct ps_bytes open; /* a stack of struct moved */
};

static void copy_up_to(struct hoister *hoister, const char *end)
{
    ps_bytes_put(&hoister->rest, hoister->copied, (size_t)(end - hoister->copied));
    hoister->copied = end;
}

static size_t open_count(const struct hoister *hoister)
{
    return hoister->open.size / sizeof(struct moved);
}

/* A moved variable gets a prefix that makes it unique. NVRTC's own names already are, and debug
 * information refers to them. */
static void put_word(const struct hoister *hoister, struct ps_bytes *out, struct ps_ptx_word word)
{
    const struct moved *open = (const void *)hoister->open.data;
    size_t i = open_count(hoister);
    while (i > 0 && ps_ptx_compare(open[i - 1].name, word) != 0)
        i--;
    if (i > 0 && !ps_starts_with(word.text, "_Z"))
        ps_bytes_printf(out, "$ps_shared%td", open[i - 1].name.text - hoister->ptx->text);
    else
        ps_bytes_put(out, word.text, word.length);
}

static void move_declaration(struct hoister *hoister, const struct ps_ptx_statement *statement,
                             int depth)
{
    struct ps_ptx_declaration variable;
    for (size_t i = 0; ps_ptx_read_variable(statement, ".shared", i, &variable); i++)
        ps_bytes_put(&hoister->open, &(struct moved){variable.name, depth}, sizeof(struct moved));
    PS_PTX_EACH_WORD (word, statement->start, statement->end) {
        ps_bytes_put(&hoister->declarations, " ", 1);
        put_word(hoister, &hoister->declarations, word);
        copy_up_to(hoister, word.text);
        hoister->copied += word.length;
    }
}

static void rename_in(struct hoister *hoister, const struct ps_ptx_statement *statement)
{
    PS_PTX_EACH_WORD (word, statement->start, statement->end) {
        /* A variable can have the name of an opcode. */
        if (statement->kind == PS_PTX_INSTRUCTION && word.text == statement->opcode.text)
            continue;
        copy_up_to(hoister, word.text);
        put_word(hoister, &hoister->rest, word);
        hoister->copied += word.length;
    }
}

static void close_scopes(struct hoister *hoister, int depth)
{
    const struct moved *open = (const void *)hoister->open.data;
    while (open_count(hoister) > 0 && open[open_count(hoister) - 1].depth > depth)
        hoister->open.size -= sizeof *open;
}

static void hoist_from(struct hoister *hoister, const struct ps_ptx_item *function)
{
    bool is_nameable = function->kind == PS_PTX_KERNEL;
    int depth = 0;
    PS_PTX_EACH_STATEMENT (statement, function) {
        struct ps_ptx_declaration variable;
        is_nameable &= statement->kind == PS_PTX_DIRECTIVE || statement->kind == PS_PTX_LOCATION;
        depth += ps_ptx_depth_change(statement);
        close_scopes(hoister, depth);
        if (!is_nameable && ps_ptx_read_variable(statement, ".shared", 0, &variable))
            move_declaration(hoister, statement, depth);
        else if (open_count(hoister) > 0)
            rename_in(hoister, statement);
    }
    hoister->open.size = 0;
}

void ps_hoist_shared(const struct ps_ptx *ptx, struct ps_bytes *out)
{
    struct hoister hoister = {ptx, .copied = ptx->header_end};
    for (size_t i = 0; i < ptx->count; i++)
        hoist_from(&hoister, &ptx->items[i]);
    if (hoister.declarations.size > 0)
        ps_bytes_printf(out, "%.*s%s%s%s", (int)(ptx->header_end - ptx->text), ptx->text,
                        hoister.declarations.data, ps_bytes_text(&hoister.rest), hoister.copied);
    out->failed |= hoister.declarations.failed || hoister.rest.failed || hoister.open.failed;
    ps_bytes_free(&hoister.declarations);
    ps_bytes_free(&hoister.rest);
    ps_bytes_free(&hoister.open);
}
