/* A parsed PTX module: its variables, its functions, and their statements and operands. */
#ifndef PS_JIT_PTX_MODULE_H
#define PS_JIT_PTX_MODULE_H

#include "base/text.h"
#include "jit/ptx/words.h"

#include <stdint.h>

/* The widest access that every GPU has. */
enum { PS_VECTOR_BYTES = 16 };

enum ps_ptx_form {
    PS_PTX_VALUE,   /* a name, an integer, or their sum */
    PS_PTX_ADDRESS, /* the same in brackets */
    PS_PTX_OTHER    /* a list, a vector, a floating-point number, or any other expression */
};

struct ps_ptx_operand {
    enum ps_ptx_form form;
    struct ps_ptx_word whole;
    struct ps_ptx_word name; /* of a value or an address; empty if it has none */
    int64_t number;
};

enum ps_ptx_statement_kind {
    PS_PTX_INSTRUCTION,
    PS_PTX_LABEL,
    PS_PTX_DIRECTIVE,
    PS_PTX_LOCATION, /* a .loc directive */
    PS_PTX_BRACE
};

struct ps_ptx_statement {
    enum ps_ptx_statement_kind kind;
    bool is_negated; /* its predicate is */
    const char *start;
    const char *end;              /* past its last character */
    struct ps_ptx_word predicate; /* empty if it has none */
    struct ps_ptx_word opcode;    /* or the label's name, or the directive */
    const struct ps_ptx_operand *operands;
    size_t operand_count;
};

/* A variable or a parameter. */
struct ps_ptx_declaration {
    struct ps_ptx_word name;
    uint64_t size; /* 0 if it is not known */
    uint64_t alignment;
    bool is_pointer; /* it has the attribute .ptr */
};

enum ps_ptx_kind {
    PS_PTX_KERNEL,
    PS_PTX_FUNCTION,
    PS_PTX_EXTERN, /* a function that the module does not define */
    PS_PTX_GLOBAL,
    PS_PTX_CONSTANT,
    PS_PTX_SHARED,
    PS_PTX_PROTOTYPE /* of a kernel or function that it does */
};

struct ps_ptx_item {
    enum ps_ptx_kind kind;
    const char *start; /* at .entry, .func or the state space */
    uint32_t line;     /* of `start`, for a function */
    struct ps_ptx_declaration declared;
    const char *params_end; /* the closing parenthesis, or NULL if there is no list */
    const char *body;       /* the opening brace, or `end` if there is none */
    const char *end;        /* the last character */
    struct ps_ptx_declaration *params;
    size_t param_count;
    struct ps_ptx_statement *statements;
    size_t statement_count;
    struct ps_ptx_operand *operands; /* of all of its statements */
    bool is_reached;
    struct ps_ptx_item *next_reached;
};

struct ps_ptx_file {
    uint64_t number;
    struct ps_ptx_word path; /* without its quotes */
};

/* All of it points into `text`. A zeroed struct may be freed. */
struct ps_ptx {
    const char *text;
    const char *defect; /* the first place that the parser did not understand, or NULL */
    struct ps_ptx_word version;
    struct ps_ptx_word target; /* the word that starts with sm_ */
    const char *header_end;    /* past .version, .target and .address_size */
    struct ps_ptx_item *items; /* in the order of the text */
    size_t count;
    struct ps_ptx_item **by_name; /* all but the prototypes, sorted */
    size_t defined_count;
    struct ps_ptx_file *files;
    size_t file_count;
};

/* Reads on past a defect, as far as it can. Returns false if memory runs out. */
bool ps_ptx_read(struct ps_ptx *ptx, const char *text);
void ps_ptx_free(struct ps_ptx *ptx);

/* These two are for the parser. The second prepares ps_ptx_find(), and returns false if memory runs
 * out. */
void ps_ptx_free_item(struct ps_ptx_item *item);
bool ps_ptx_index(struct ps_ptx *ptx);

/* Returns the function or variable of that name, but never a prototype, or NULL. */
struct ps_ptx_item *ps_ptx_find(const struct ps_ptx *ptx, struct ps_ptx_word name);

/* Returns the kernel, linked by `next_reached` to every item that it refers to, directly or not.
 * The list is valid until the next call. Returns NULL if there is no such kernel. */
const struct ps_ptx_item *ps_ptx_reach(struct ps_ptx *ptx, const char *kernel);

/* Whether the statement is a declaration in that state space, such as ".reg". */
static inline bool ps_ptx_declares(const struct ps_ptx_statement *statement, const char *space)
{
    return statement->kind == PS_PTX_DIRECTIVE && ps_starts_with(statement->start, space);
}

/* Reads the variable of that index from a declaration in a function. Returns false if there is
 * none, or if the declaration is in another state space. */
bool ps_ptx_read_variable(const struct ps_ptx_statement *statement, const char *space, size_t index,
                          struct ps_ptx_declaration *variable);

/* Returns false unless the function has a result in the .param space. */
bool ps_ptx_read_result(const struct ps_ptx_item *function, struct ps_ptx_declaration *result);

/* Returns the index of the parameter of that name, or the function's `param_count`. */
size_t ps_ptx_find_param(const struct ps_ptx_item *function, struct ps_ptx_word name);

/* Whether the statement is an instruction with one of the listed stems. */
static inline bool ps_ptx_is(const struct ps_ptx_statement *statement, const char *stems)
{
    return statement->kind == PS_PTX_INSTRUCTION &&
           ps_ptx_word_is(ps_ptx_stem(statement->opcode), stems);
}

/* Whether the statement can keep the next one from running. */
static inline bool ps_ptx_is_control(const struct ps_ptx_statement *statement)
{
    return ps_ptx_is(statement, "bra brx call ret exit trap brkpt");
}

/* Returns 1 for a brace that opens a scope, -1 for one that closes it, and otherwise 0. */
static inline int ps_ptx_depth_change(const struct ps_ptx_statement *statement)
{
    return (*statement->start == '{') - (*statement->start == '}');
}

static inline bool ps_ptx_is_variable(const struct ps_ptx_item *item)
{
    return item->kind == PS_PTX_GLOBAL || item->kind == PS_PTX_CONSTANT;
}

/* If this is true, the second operand is the address. */
static inline bool ps_ptx_loads_param(const struct ps_ptx_statement *statement)
{
    return ps_ptx_is(statement, "ld") && statement->operand_count == 2 &&
           ps_ptx_has_modifier(statement->opcode, "param param::entry");
}

/* The parts of "call (results), target, (arguments), prototype;". */
struct ps_ptx_call {
    const struct ps_ptx_operand *target;
    const struct ps_ptx_operand *arguments; /* or NULL */
    bool is_indirect;
};

/* Returns false if the statement is no call. */
bool ps_ptx_read_call(const struct ps_ptx_statement *statement, struct ps_ptx_call *call);

#define PS_PTX_EACH_STATEMENT(statement, function)                                                 \
    for (const struct ps_ptx_statement *(statement) = (function)->statements;                      \
         (statement) && (statement) < (function)->statements + (function)->statement_count;        \
         (statement)++)

#define PS_PTX_EACH_WORD(word, start, end)                                                         \
    for (struct ps_ptx_word word = ps_ptx_first_word(start);                                       \
         (word).length > 0 && (word).text < (end); (word) = ps_ptx_next_word(word))

#endif
