#include "command_line.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

static int parse_option(char **argv, int *index, struct command_line *line)
{
    const char *value;
    int status;
    if (take_source_option(argv, index, &line->source, &status))
        return status;
    if (take_option(argv, index, "--device", &line->device))
        return check_device_option(line->device);
    if (take_option(argv, index, "--batch", &value))
        return parse_count("--batch", value, 1, UINT64_C(1) << 40, &line->batch_items);
    if (take_option(argv, index, "--block", &value))
        return parse_extent("--block", value, line->shape.block);
    if (take_option(argv, index, "--grid", &value))
        return parse_extent("--grid", value, line->shape.grid);
    if (take_option(argv, index, "--shared", &value)) {
        uint64_t bytes = 0;
        status = parse_count("--shared", value, 0, INT32_MAX, &bytes);
        line->shape.shared_bytes = (uint32_t)bytes;
        return status;
    }
    if (take_option(argv, index, "--timeout", &value)) {
        uint64_t milliseconds = 0;
        status = parse_count("--timeout", value, 0, INT32_MAX, &milliseconds);
        line->timeout_ms = milliseconds == 0 ? PENSTOCK_OFF : (uint32_t)milliseconds;
        return status;
    }
    if (is_switch(argv[*index], "--keep-going"))
        return set_switch(argv[*index], &line->keep_going);
    if (is_switch(argv[*index], "--checked"))
        return set_switch(argv[*index], &line->checked);
    return FAIL(CLI_BAD_USAGE, "there is no option %s: see penstock --help", argv[*index]);
}

/* Integers are kept apart from other numbers, since a double cannot hold all of 64 bits. */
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
                    "\"%s\" is not in:PATH, out:PATH, inout:PATH, const:PATH, count or a number",
                    text);
    /* ERANGE is also set for a small number that has only lost digits. */
    bool lost = errno != 0 && !(value->value.f != 0 && value->value.f > -1 && value->value.f < 1);
    return lost ? FAIL(CLI_BAD_INPUT, "%s does not fit in a double", text) : CLI_DONE;
}

static int check_path(const struct argument *argument)
{
    size_t length = strlen(argument->path);
    if (length == 0)
        return FAIL(CLI_BAD_USAGE, "\"%s\" needs a path", argument->text);
    if (length >= 4 && strcasecmp(argument->path + length - 4, ".npy") == 0)
        return FAIL(
            CLI_BAD_INPUT,
            "%s: only raw arrays are read and written, as by NumPy's tofile(), and not .npy",
            argument->path);
    return CLI_DONE;
}

/* Steps over a start such as "f32:". */
static const char *take_type(const char *text, struct argument *argument)
{
    static const char types[] = "i8:i16:i32:i64:u8:u16:u32:u64:f32:f64:";
    for (const char *type = types; *type; type = strchr(type, ':') + 1) {
        size_t length = strcspn(type, ":") + 1;
        if (strncmp(text, type, length) != 0)
            continue;
        argument->type = type[0] == 'f'   ? PENSTOCK_TYPE_FLOAT
                         : type[0] == 'i' ? PENSTOCK_TYPE_INT
                                          : PENSTOCK_TYPE_UINT;
        argument->element_size = (uint32_t)strtoul(type + 1, NULL, 10) / 8;
        return text + length;
    }
    return text;
}

static int parse_argument(const char *text, struct argument *argument)
{
    static const struct {
        const char *prefix;
        uint32_t kind;
    } files[] = {{"in:", PENSTOCK_SLOT_INPUT},
                 {"out:", PENSTOCK_SLOT_OUTPUT},
                 {"inout:", PENSTOCK_SLOT_INOUT},
                 {"const:", PENSTOCK_SLOT_CONSTANT}};
    argument->text = text;
    text = take_type(text, argument);
    for (size_t i = 0; i < sizeof files / sizeof *files; i++) {
        if (strncmp(text, files[i].prefix, strlen(files[i].prefix)) == 0) {
            argument->kind = files[i].kind;
            argument->path = text + strlen(files[i].prefix);
            return check_path(argument);
        }
    }
    argument->kind = strcmp(text, "count") == 0 ? PENSTOCK_SLOT_COUNT : PENSTOCK_SLOT_SCALAR;
    return argument->kind == PENSTOCK_SLOT_COUNT ? CLI_DONE : parse_number(text, &argument->value);
}

static int check_whole(const struct command_line *line)
{
    if (!line->source.path || strncmp(line->source.path, "in:", 3) == 0 ||
        strncmp(line->source.path, "inout:", 6) == 0)
        return FAIL(CLI_BAD_USAGE,
                    "run needs a source file before its arguments: see penstock --help");
    if (line->source.names.count > 1)
        return FAIL(CLI_BAD_USAGE, "run takes one --name");
    size_t inputs = 0;
    size_t readers_of_stdin = strcmp(line->source.path, "-") == 0;
    for (const struct argument *each = line->arguments;
         each < line->arguments + line->argument_count; each++) {
        inputs += is_read_by_item(each);
        readers_of_stdin +=
            each->path && each->kind != PENSTOCK_SLOT_OUTPUT && strcmp(each->path, "-") == 0;
    }
    if (inputs == 0)
        return FAIL(CLI_BAD_USAGE,
                    "run needs an in:PATH or an inout:PATH, which gives the number of items");
    if (readers_of_stdin > 1)
        return FAIL(CLI_BAD_USAGE, "only one file can be standard input");
    if ((line->shape.block[1] > 1 || line->shape.block[2] > 1) && line->shape.grid[0] == 0)
        return FAIL(CLI_BAD_USAGE, "a --block with Y or Z needs --grid");
    return CLI_DONE;
}

/* "-" is a file, and "-1" and "-inf" are numbers, though "-Info" is a folder. */
static bool is_option(const char *word)
{
    char *end;
    (void)strtod(word, &end);
    return word[0] == '-' && word[1] != '\0' && (end == word || (word[1] == 'I' && *end));
}

int parse_command_line(char **argv, struct command_line *line)
{
    int status = CLI_DONE;
    for (int i = 0; status == CLI_DONE && argv[i]; i++) {
        if (is_option(argv[i]))
            status = parse_option(argv, &i, line);
        else if (!line->source.path)
            line->source.path = argv[i];
        else if (line->argument_count == PENSTOCK_MAX_PARAMS)
            status =
                FAIL(CLI_BAD_USAGE, "a kernel takes at most %d arguments", PENSTOCK_MAX_PARAMS);
        else
            status = parse_argument(argv[i], &line->arguments[line->argument_count++]);
    }
    return status == CLI_DONE ? check_whole(line) : status;
}
