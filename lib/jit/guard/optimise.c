#include "jit/guard/optimise.h"

#include "base/numbers.h"
#include "jit/guard/hoisting.h"
#include "jit/guard/inlining.h"
#include "jit/ptx/definitions.h"

#include <stdlib.h>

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
    return strtoull(word.text, NULL, 0) % PS_VECTOR_BYTES == 0 && *word.text != ']'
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
        ps_bytes_printf(editor->out, "%d", PS_VECTOR_BYTES);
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

static bool is_understood(const struct ps_ptx *ptx)
{
    return !ptx->defect && ptx->header_end;
}

/* `hoisted` keeps the text of `ptx`, if that is not the original. */
static bool read_hoisted(struct ps_ptx *ptx, const char *text, struct ps_bytes *hoisted)
{
    if (!ps_ptx_read(ptx, text))
        return false;
    if (is_understood(ptx))
        ps_hoist_shared(ptx, hoisted);
    if (hoisted->failed || hoisted->size == 0)
        return !hoisted->failed;
    ps_ptx_free(ptx);
    return ps_ptx_read(ptx, hoisted->data);
}

bool ps_optimise_ptx(const char *text, unsigned edits, struct ps_bytes *out)
{
    struct ps_ptx ptx;
    struct ps_bytes hoisted = {0};
    bool has_memory = read_hoisted(&ptx, text, &hoisted);
    struct editor editor = {&ptx, out, ptx.text, edits};
    for (size_t i = 0; has_memory && is_understood(&ptx) && i < ptx.count; i++) {
        if (ptx.items[i].kind != PS_PTX_KERNEL)
            continue;
        struct ps_definitions definitions;
        has_memory = ps_definitions_read(&definitions, &ptx.items[i]);
        if (has_memory)
            edit_kernel(&editor, &definitions);
        ps_definitions_free(&definitions);
    }
    copy_to(&editor, ptx.text + strlen(ptx.text));
    ps_ptx_free(&ptx);
    ps_bytes_free(&hoisted);
    return has_memory && !out->failed;
}
