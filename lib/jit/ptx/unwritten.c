/*
 * A forward data-flow analysis. The function is first reduced to a list of steps. That list is then
 * run for 64 names at a time, with a bit for each that is set while it may be unwritten.
 */
#include "jit/ptx/unwritten.h"

#include "base/numbers.h"

#include <stdlib.h>

enum { NAMES_PER_RUN = 64 };

/* Past this many steps, which take under a second, every name still in doubt counts as unwritten.
 */
enum { MAX_STEPS = 1 << 28 };

enum action { READ, WRITE, DECLARE, ARRIVE, BRANCH, LEAVE };

struct step {
    enum action action;
    uint32_t name;
};

struct name {
    size_t written_in; /* the latest stretch without a label or a declaration that wrote it */
    size_t doubt;      /* its number among the names in doubt, from 1, or 0 */
    uint64_t arriving; /* for a label: the bits of the branches to it */
};

struct analysis {
    const struct ps_definitions *definitions;
    struct ps_bytes *found;
    struct name *names; /* one more than the function defines, for all the others */
    struct ps_bytes steps;
    size_t stretch;
    size_t doubt_count;
    size_t steps_run;
};

static void add_step(struct analysis *analysis, enum action action, size_t name)
{
    ps_bytes_put(&analysis->steps, &(struct step){action, (uint32_t)name}, sizeof(struct step));
}

/* Most registers are written just before they are read, and are never in doubt. */
static void add_read(struct analysis *analysis, struct ps_ptx_word word)
{
    size_t index = ps_definitions_find(analysis->definitions, word);
    struct name *name = &analysis->names[index];
    if (index == analysis->definitions->count) {
        word = ps_ptx_stem(word);
        ps_bytes_put(analysis->found, &word, sizeof word);
    } else if (name->written_in != analysis->stretch) {
        name->doubt = name->doubt ? name->doubt : ++analysis->doubt_count;
        add_step(analysis, READ, index);
    }
}

/* A branch through a table goes to the spare name, which stands for every label. */
static void add_branch(struct analysis *analysis, const struct ps_ptx_statement *statement)
{
    if (ps_ptx_is(statement, "brx"))
        add_step(analysis, BRANCH, analysis->definitions->count);
    else if (ps_ptx_is(statement, "bra") && statement->operand_count > 0)
        add_step(analysis, BRANCH,
                 ps_definitions_find(analysis->definitions, statement->operands[0].name));
    if (statement->predicate.length == 0 && ps_ptx_is(statement, "bra brx ret exit trap"))
        add_step(analysis, LEAVE, analysis->definitions->count);
}

static void add_instruction(struct analysis *analysis, const struct ps_ptx_statement *statement)
{
    struct ps_ptx_word results = ps_ptx_results(statement);
    const char *sources = results.length > 0 ? results.text + results.length
                                             : statement->opcode.text + statement->opcode.length;
    if (statement->predicate.length > 0)
        add_read(analysis, statement->predicate);
    PS_PTX_EACH_WORD (word, sources, ps_ptx_is(statement, "bra") ? sources : statement->end)
        if (ps_ptx_is_name(word))
            add_read(analysis, word);
    PS_PTX_EACH_WORD (word, results.text, results.text + results.length) {
        /* A write that has a predicate, or is to one element of a vector, can leave old bits. */
        if (statement->predicate.length > 0 || ps_ptx_stem(word).length < word.length)
            continue;
        size_t index = ps_definitions_find(analysis->definitions, word);
        analysis->names[index].written_in = analysis->stretch;
        add_step(analysis, WRITE, index);
    }
    add_branch(analysis, statement);
}

static void add_statement(struct analysis *analysis, const struct ps_ptx_statement *statement)
{
    const struct ps_definitions *definitions = analysis->definitions;
    if (statement->kind == PS_PTX_INSTRUCTION) {
        add_instruction(analysis, statement);
    } else if (statement->kind == PS_PTX_LABEL) {
        analysis->stretch++;
        add_step(analysis, ARRIVE, ps_definitions_find(definitions, statement->opcode));
    } else if (ps_ptx_declares(statement, ".reg")) {
        /* An earlier scope may have written a register of the same name. */
        analysis->stretch++;
        PS_PTX_EACH_WORD (word, statement->start, statement->end)
            add_step(analysis, DECLARE, ps_definitions_find(definitions, word));
    }
}

static uint64_t bit_of(const struct name *name, size_t run)
{
    bool is_in_run = name->doubt > 0 && (name->doubt - 1) / NAMES_PER_RUN == run;
    return is_in_run ? UINT64_C(1) << (name->doubt - 1) % NAMES_PER_RUN : 0;
}

/* Goes through the steps once. Returns whether any label has gained a bit. */
static bool run_steps(struct analysis *analysis, size_t run, uint64_t *read_unwritten)
{
    const struct step *steps = (const void *)analysis->steps.data;
    size_t count = analysis->steps.size / sizeof *steps;
    const struct name *anywhere = &analysis->names[analysis->definitions->count];
    uint64_t unwritten = UINT64_MAX;
    bool has_changed = false;
    for (size_t i = 0; i < count; i++) {
        struct name *name = &analysis->names[steps[i].name];
        switch (steps[i].action) {
        case READ:
            *read_unwritten |= unwritten & bit_of(name, run);
            break;
        case WRITE:
            unwritten &= ~bit_of(name, run);
            break;
        case DECLARE:
            unwritten |= bit_of(name, run);
            break;
        case ARRIVE:
            unwritten |= name->arriving | anywhere->arriving;
            break;
        case BRANCH:
            has_changed |= (unwritten & ~name->arriving) != 0;
            name->arriving |= unwritten;
            break;
        case LEAVE:
            unwritten = 0;
            break;
        }
    }
    analysis->steps_run += count;
    return has_changed;
}

static void settle(struct analysis *analysis, size_t run)
{
    size_t count = analysis->definitions->count;
    uint64_t read_unwritten = 0;
    for (size_t i = 0; i <= count; i++)
        analysis->names[i].arriving = 0;
    while (analysis->steps_run < MAX_STEPS && run_steps(analysis, run, &read_unwritten))
        continue;
    if (analysis->steps_run >= MAX_STEPS)
        read_unwritten = UINT64_MAX;
    for (size_t i = 0; i < count; i++)
        if (read_unwritten & bit_of(&analysis->names[i], run))
            ps_bytes_put(analysis->found, &analysis->definitions->names[i],
                         sizeof(struct ps_ptx_word));
}

bool ps_find_unwritten(const struct ps_definitions *definitions, struct ps_bytes *names)
{
    struct analysis analysis = {definitions, names,
                                calloc(definitions->count + 1, sizeof(struct name)), .stretch = 1};
    if (!analysis.names)
        return false;
    PS_PTX_EACH_STATEMENT (statement, definitions->function)
        add_statement(&analysis, statement);
    for (size_t run = 0; run * NAMES_PER_RUN < analysis.doubt_count; run++)
        settle(&analysis, run);
    names->size = sizeof(struct ps_ptx_word) *
                  ps_ptx_sort_unique((void *)names->data, names->size / sizeof(struct ps_ptx_word));
    bool has_memory = !analysis.steps.failed && !names->failed;
    ps_bytes_free(&analysis.steps);
    free(analysis.names);
    return has_memory;
}
