#include "jit/guard/optimise.h"

#include "base/numbers.h"
#include "base/text.h"
#include "jit/guard/inlining.h"
#include "jit/ptx/definitions.h"

#include <stdlib.h>

enum { VECTOR_BYTES = 16 };

/* Inlining this many statements adds about a second to a compile. */
enum { MAX_INLINED_STATEMENTS = 2048 };

struct editor {
    const struct ps_ptx *ptx;
    struct ps_bytes *out;
    const char *copied;
    unsigned edits;
    size_t inlined_statements;
};

/* Returns the alignment in ".shared .align 4 .b8 name[64]" if the size is whole vectors. */
static struct ps_ptx_word find_low_alignment(struct ps_ptx_word space)
{
    static const char *const pattern[] = {".shared", ".align", "1 2 4 8", ".b8", NULL, "["};
    struct ps_ptx_word word = space;
    for (size_t i = 0; i < PS_LENGTH(pattern); i++, word = ps_ptx_next_word(word))
        if (pattern[i] && !ps_ptx_word_is(word, pattern[i]))
            return (struct ps_ptx_word){0};
    return strtoull(word.text, NULL, 0) % VECTOR_BYTES == 0 && *word.text != ']'
               ? ps_ptx_next_word(ps_ptx_next_word(space))
               : (struct ps_ptx_word){0};
}

/* In relocatable code, ptxas does not know where a shared array will lie. It merges loads from the
 * array only as far as its declared alignment allows. */
static void copy_to(struct editor *editor, const char *end)
{
    PS_PTX_EACH_WORD (word, editor->copied, end) {
        struct ps_ptx_word alignment = find_low_alignment(word);
        if (!(editor->edits & PS_ALIGN_SHARED) || alignment.length == 0 || alignment.text >= end)
            continue;
        ps_bytes_put(editor->out, editor->copied, (size_t)(alignment.text - editor->copied));
        ps_bytes_printf(editor->out, "%d", VECTOR_BYTES);
        editor->copied = alignment.text + alignment.length;
    }
    ps_bytes_put(editor->out, editor->copied, (size_t)(end - editor->copied));
    editor->copied = end;
}

static void replace(struct editor *editor, struct ps_ptx_word word, const char *text)
{
    copy_to(editor, word.text);
    ps_bytes_printf(editor->out, "%s", text);
    editor->copied += word.length;
}

/* A fence can make the read of an atomic matter, even if nothing uses its value. */
static bool may_acquire(const struct ps_ptx_item *kernel)
{
    PS_PTX_EACH_STATEMENT (statement, kernel)
        if (ps_ptx_is(statement, "membar fence call") ||
            ps_ptx_has_modifier(statement->opcode, "acquire acq_rel"))
            return true;
    return false;
}

/* ptxas makes such an atom a red, which is faster, unless the kernel has a fence like the guard's.
 */
static bool is_reduction(const struct ps_definitions *definitions,
                         const struct ps_ptx_statement *statement)
{
    if (!ps_ptx_is(statement, "atom") || statement->operand_count != 3 ||
        !ps_ptx_has_modifier(statement->opcode, "global") ||
        ps_ptx_has_modifier(statement->opcode, "exch"))
        return false;
    const struct ps_ptx_operand *operands = statement->operands;
    struct ps_ptx_word result = operands[0].name;
    struct ps_mentions mentions = ps_mentions_of(definitions, result);
    return mentions.first == statement && mentions.last == statement &&
           ps_ptx_compare(operands[1].name, result) != 0 &&
           ps_ptx_compare(operands[2].name, result) != 0;
}

static void edit_kernel(struct editor *editor, const struct ps_definitions *definitions)
{
    const struct ps_ptx_item *kernel = definitions->function;
    const struct ps_ptx_statement *location = NULL;
    bool keeps_atoms = may_acquire(kernel);
    unsigned calls = 0;
    PS_PTX_EACH_STATEMENT (statement, kernel) {
        struct ps_inlined_call call;
        if (statement->kind == PS_PTX_LOCATION) {
            location = statement;
        } else if (!keeps_atoms && is_reduction(definitions, statement)) {
            replace(editor, ps_ptx_stem(statement->opcode), "red");
            replace(editor, statement->operands[0].whole, "");
            replace(editor, ps_ptx_next_word(statement->operands[0].whole), "");
        } else if (editor->edits & PS_INLINE_CALLS &&
                   editor->inlined_statements < MAX_INLINED_STATEMENTS &&
                   ps_read_inlined_call(editor->ptx, definitions, statement, &call)) {
            copy_to(editor, statement->start);
            ps_emit_inlined_call(editor->out, &call, calls++);
            editor->inlined_statements += call.callee->statement_count;
            if (location)
                ps_bytes_put(editor->out, location->start,
                             (size_t)(location->end - location->start));
            statement = call.last;
            editor->copied = statement->end;
        }
    }
}

/* NVRTC's names are unique in the module. */
static bool is_movable(const struct ps_ptx_statement *statement)
{
    struct ps_ptx_declaration variable;
    return ps_ptx_read_shared(statement, 0, &variable) && ps_starts_with(variable.name.text, "_Z");
}

/* A kernel can zero a called function's shared variable only if it is declared outside. */
static void declare_shared_first(struct editor *editor)
{
    const struct ps_ptx *ptx = editor->ptx;
    copy_to(editor, ptx->header_end);
    for (size_t i = 0; i < ptx->count; i++) {
        const struct ps_ptx_item *item = &ptx->items[i];
        PS_PTX_EACH_STATEMENT (statement, item) {
            if (item->kind != PS_PTX_FUNCTION || !is_movable(statement))
                continue;
            ps_bytes_printf(editor->out, " ");
            copy_to(&(struct editor){ptx, editor->out, statement->start, editor->edits},
                    statement->end);
        }
    }
}

static void remove_moved(struct editor *editor, const struct ps_ptx_item *function)
{
    PS_PTX_EACH_STATEMENT (statement, function) {
        if (!is_movable(statement))
            continue;
        copy_to(editor, statement->start);
        editor->copied = statement->end;
    }
}

bool ps_optimise_ptx(const char *text, unsigned edits, struct ps_bytes *out)
{
    struct ps_ptx ptx;
    struct editor editor = {&ptx, out, text, edits};
    bool has_memory = ps_ptx_read(&ptx, text);
    bool is_understood = has_memory && !ptx.defect && ptx.header_end;
    if (is_understood)
        declare_shared_first(&editor);
    for (size_t i = 0; has_memory && is_understood && i < ptx.count; i++) {
        if (ptx.items[i].kind == PS_PTX_FUNCTION)
            remove_moved(&editor, &ptx.items[i]);
        if (ptx.items[i].kind != PS_PTX_KERNEL)
            continue;
        struct ps_definitions definitions;
        has_memory = ps_definitions_read(&definitions, &ptx.items[i]);
        if (has_memory)
            edit_kernel(&editor, &definitions);
        ps_definitions_free(&definitions);
    }
    copy_to(&editor, text + strlen(text));
    ps_ptx_free(&ptx);
    return has_memory && !out->failed;
}
