#include "cli/args/argument.h"

#include "base/element_type.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const struct file_form {
    const char *start; /* if it ends in =, then N: follows */
    uint32_t kind;
    enum unit unit;
} file_forms[] = {{"in:", PENSTOCK_SLOT_INPUT, EACH_ITEM},
                  {"in,item=", PENSTOCK_SLOT_INPUT, EACH_ITEM},
                  {"out:", PENSTOCK_SLOT_OUTPUT, EACH_ITEM},
                  {"out,item=", PENSTOCK_SLOT_OUTPUT, EACH_ITEM},
                  {"out,batch=", PENSTOCK_SLOT_OUTPUT, EACH_BATCH},
                  {"out,block=", PENSTOCK_SLOT_OUTPUT, EACH_BLOCK},
                  {"inout:", PENSTOCK_SLOT_INOUT, EACH_ITEM},
                  {"inout,item=", PENSTOCK_SLOT_INOUT, EACH_ITEM},
                  {"const:", PENSTOCK_SLOT_CONSTANT, WHOLE_RUN},
                  {"state,size=", PENSTOCK_SLOT_STATE, WHOLE_RUN}};

#define FILE_FORM_COUNT (sizeof file_forms / sizeof *file_forms)

/* Integers are parsed separately, since a double cannot hold every 64-bit integer. */
static int parse_number(const char *text, penstock_binding *value)
{
    const char *digits = text + (text[0] == '-' || text[0] == '+');
    int base = digits[0] == '0' && tolower((unsigned char)digits[1]) == 'x' ? 16 : 10;
    char *end;
    errno = 0;
    *value = text[0] == '-' ? penstock_bind_int(strtoll(text, &end, base))
                            : penstock_bind_uint(strtoull(text, &end, base));
    if (isdigit((unsigned char)digits[0]) && *end == '\0')
        return errno == 0
                   ? CLI_DONE
                   : FAIL(CLI_BAD_INPUT, "%s does not fit in 64 bits; as a real number, write %s.0",
                          text, text);

    errno = 0;
    *value = penstock_bind_float(strtod(text, &end));
    if (end == text || *end != '\0' || isspace((unsigned char)text[0]))
        return FAIL(CLI_BAD_USAGE,
                    "\"%s\" is not in:PATH, out:PATH, inout:PATH, const:PATH, state,size=N:PATH, "
                    "count or a number",
                    text);
    /* ERANGE is also set for a subnormal number, which has only lost precision and is accepted. */
    bool lost = errno != 0 && !(value->value.f != 0 && value->value.f > -1 && value->value.f < 1);
    return lost ? FAIL(CLI_BAD_INPUT, "%s does not fit in a double", text) : CLI_DONE;
}

static bool has_extension(const char *path, const char *extension)
{
    const char *dot = strrchr(path, '.');
    return dot && strcasecmp(dot, extension) == 0;
}

static int take_path(struct argument *argument)
{
    if (!argument->path[0])
        return FAIL(CLI_BAD_USAGE, "\"%s\" needs a path", argument->text);
    if (argument->format != FORMAT_UNSTATED)
        return CLI_DONE;
    if (has_extension(argument->path, ".npz"))
        return FAIL(CLI_BAD_INPUT, "%s names " NPZ_REFUSAL, argument->path);
    if (has_extension(argument->path, ".npy"))
        argument->format = FORMAT_NPY;
    return CLI_DONE;
}

static const char *take_format(const char *text, struct argument *argument)
{
    bool is_npy = ps_starts_with(text, "npy:");
    if (!is_npy && !ps_starts_with(text, "raw:"))
        return text;
    argument->format = is_npy ? FORMAT_NPY : FORMAT_RAW;
    return strchr(text, ':') + 1;
}

/* Steps over a type prefix such as "f32:". */
static const char *take_type(const char *text, struct argument *argument)
{
    const struct ps_element_type *each;
    for (uint32_t id = 1; (each = ps_element_type_of(id)); id++) {
        size_t length = strlen(each->short_name);
        if (!ps_starts_with(text, each->short_name) || text[length] != ':')
            continue;
        argument->number = each->id;
        argument->type = each->type;
        argument->element_size = each->size;
        return text + length + 1;
    }
    return text;
}

/* Steps over an optional type prefix and an optional format prefix, in either order. */
static const char *take_prefixes(const char *text, struct argument *argument)
{
    text = take_type(take_format(text, argument), argument);
    return argument->format == FORMAT_UNSTATED ? take_format(text, argument) : text;
}

static int parse_file(const char *text, const struct file_form *form, struct argument *argument)
{
    argument->kind = form->kind;
    argument->unit = form->unit;
    argument->elements = form->kind != PENSTOCK_SLOT_CONSTANT;
    argument->path = text + strlen(form->start);
    if (argument->path[-1] == '=') {
        if (!read_count(&argument->path, MAX_COUNT, &argument->elements) ||
            argument->elements == 0 || *argument->path++ != ':')
            return FAIL(CLI_BAD_USAGE, "\"%s\" is not %sN:PATH with an N from 1 to %ju",
                        argument->text, form->start, (uintmax_t)MAX_COUNT);
    }
    return take_path(argument);
}

/* If `text` starts like a file argument but matches no form, fails with a list of the forms that it
 * may have meant. */
static int check_not_a_file(const char *text)
{
    char forms[128] = "";
    size_t length = strcspn(text, ",:");
    for (const struct file_form *form = file_forms; form < file_forms + FILE_FORM_COUNT; form++) {
        size_t used = strlen(forms);
        if (strcspn(form->start, ",:") == length && strncmp(form->start, text, length) == 0)
            (void)snprintf(forms + used, sizeof forms - used, "%s%s%sPATH", used ? " or " : "",
                           form->start, strchr(form->start, '=') ? "N:" : "");
    }
    return forms[0] ? FAIL(CLI_BAD_USAGE, "\"%s\" is not %s", text, forms) : CLI_DONE;
}

static int parse_after_type(const char *text, struct argument *argument)
{
    for (const struct file_form *form = file_forms; form < file_forms + FILE_FORM_COUNT; form++)
        if (ps_starts_with(text, form->start))
            return parse_file(text, form, argument);
    if (argument->format != FORMAT_UNSTATED)
        return FAIL(CLI_BAD_USAGE,
                    "in \"%s\", the format has to be followed by a file, as in npy:in:-",
                    argument->text);
    argument->kind = strcmp(text, "count") == 0 ? PENSTOCK_SLOT_COUNT : PENSTOCK_SLOT_SCALAR;
    if (argument->kind == PENSTOCK_SLOT_COUNT)
        return CLI_DONE;
    int status = check_not_a_file(text);
    return status == CLI_DONE ? parse_number(text, &argument->value) : status;
}

/* `length` is that of the name, which starts the argument's text. */
static int take_name(struct argument *argument, size_t length)
{
    if (length >= sizeof argument->name)
        return FAIL(CLI_BAD_USAGE, "the name in \"%s\" is longer than %zu characters",
                    argument->text, sizeof argument->name - 1);
    memcpy(argument->name, argument->text, length);
    return CLI_DONE;
}

/* The size of a variable is known, so it has two forms that a parameter lacks. */
static int parse_for_variable(const char *text, struct argument *argument)
{
    static const struct file_form padded = {"const,padded:", PENSTOCK_SLOT_CONSTANT, WHOLE_RUN};
    static const struct file_form state = {"state:", PENSTOCK_SLOT_STATE, WHOLE_RUN};
    argument->is_padded = ps_starts_with(text, padded.start);
    argument->has_variables_size = ps_starts_with(text, state.start);
    if (argument->is_padded || argument->has_variables_size)
        return parse_file(text, argument->is_padded ? &padded : &state, argument);
    int status = parse_after_type(text, argument);
    if (status == CLI_DONE && (is_read_by_item(argument) || argument->kind == PENSTOCK_SLOT_OUTPUT))
        return FAIL(CLI_BAD_USAGE,
                    "in \"%s\", the variable takes a number, count, const:PATH or state:PATH; a "
                    "parameter's argument has no name",
                    argument->text);
    return status;
}

int parse_argument(const char *text, struct argument *argument)
{
    argument->text = text;
    size_t length = strspn(text, IDENTIFIER_CHARACTERS);
    while (length > 0 && ps_starts_with(text + length, "::"))
        length += 2 + strspn(text + length + 2, IDENTIFIER_CHARACTERS);
    if (length == 0 || text[length] != '=')
        return parse_after_type(take_prefixes(text, argument), argument);
    int status = take_name(argument, length);
    return status == CLI_DONE
               ? parse_for_variable(take_prefixes(text + length + 1, argument), argument)
               : status;
}

/* A map sees one element of each array, so the forms with item=, batch= or block= do not apply. */
static bool suits_a_map(const char *text)
{
    char *end;
    (void)strtod(text, &end);
    return ps_starts_with(text, "in:") || ps_starts_with(text, "out:") ||
           ps_starts_with(text, "inout:") || (end != text && *end == '\0');
}

int parse_variable(const char *text, struct argument *argument)
{
    size_t length = strspn(text, IDENTIFIER_CHARACTERS);
    argument->text = text;
    if (length == 0 || text[length] != '=')
        return FAIL(CLI_BAD_USAGE,
                    "\"%s\" is not a variable such as x=f32:in:PATH; is the expression in quotes?",
                    text);
    if (take_name(argument, length) != CLI_DONE)
        return CLI_BAD_USAGE;
    const char *rest = take_prefixes(text + length + 1, argument);
    if (argument->number == 0)
        return FAIL(CLI_BAD_USAGE,
                    "\"%s\" needs a type after its =, as in %s=f32:...: i8 to i64, u8 to u64, f32 "
                    "or f64",
                    text, argument->name);
    if (!suits_a_map(rest))
        return FAIL(CLI_BAD_USAGE,
                    "in \"%s\", the type has to be followed by in:PATH, out:PATH, inout:PATH or a "
                    "number",
                    text);
    return parse_after_type(rest, argument);
}
