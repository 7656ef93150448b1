/* `penstock info`: opens the device and compiles a kernel, so what it prints is known to work. */
#include "cli.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

struct printer {
    bool json;
    size_t fields;
};

static void print_key(struct printer *printer, const char *key)
{
    if (printer->json)
        printf("%s\"%s\": ", printer->fields++ == 0 ? "{" : ", ", key);
    else
        printf("%-16s ", key);
}

/* The length of the well-formed UTF-8 character that starts here, or 0. */
static size_t character_length(const unsigned char *text)
{
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    if (text[0] < 0x80)
        return 1;
    if (text[0] < 0xC0 || text[0] >= 0xF8)
        return 0;
    size_t length = 2 + (size_t)(text[0] >= 0xE0) + (size_t)(text[0] >= 0xF0);
    uint32_t point = text[0] & (0x7FU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((text[i] & 0xC0) != 0x80)
            return 0;
        point = point << 6 | (text[i] & 0x3FU);
    }
    bool surrogate = point >= 0xD800 && point <= 0xDFFF;
    return point >= least[length] && point <= 0x10FFFF && !surrogate ? length : 0;
}

static void print_json_string(const char *text)
{
    putchar('"');
    for (const unsigned char *next = (const unsigned char *)text; *next;) {
        size_t length = character_length(next);
        if (length == 0)
            printf("\\ufffd");
        else if (*next < ' ' || *next == '"' || *next == '\\')
            printf("\\u%04x", *next);
        else
            printf("%.*s", (int)length, (const char *)next);
        next += length ? length : 1;
    }
    putchar('"');
}

static void print_text(struct printer *printer, const char *key, const char *text)
{
    if (!printer->json && !text[0])
        return;
    print_key(printer, key);
    if (printer->json)
        print_json_string(text);
    else
        puts(text);
}

static void print_number(struct printer *printer, const char *key, uint64_t number)
{
    print_key(printer, key);
    printf("%" PRIu64 "%s", number, printer->json ? "" : "\n");
}

static void print_device(struct printer *printer, const penstock_device_info *device)
{
    print_text(printer, "device", device->id);
    print_text(printer, "name", device->name);
    print_text(printer, "note", device->note);
    print_text(printer, "uuid", device->uuid);
    print_text(printer, "arch", device->arch);
    print_text(printer, "driver", device->driver);
    print_number(printer, "memory_bytes", device->memory_bytes);
    print_number(printer, "multiprocessors", device->multiprocessors);
    print_number(printer, "copy_engines", device->copy_engines);
}

static int print_compiler(struct printer *printer, penstock_runtime *runtime)
{
    penstock_compile_options source = {PENSTOCK_COMPILE_INIT, .source = "__global__ void f() {}"};
    penstock_program *program = NULL;
    int status = penstock_compile(runtime, &source, &program);
    if (status == 0)
        status = penstock_program_wait(program, -1);
    const penstock_program_info *info = penstock_program_about(program);
    print_text(printer, "compiler", info->compiler);
    print_text(printer, "cache", info->cache_folder);
    print_text(printer, "cache_problem", info->cache_problem);
    return status;
}

int info_command(char **argv)
{
    struct printer printer = {0};
    const char *device = NULL;
    for (int i = 0; argv[i]; i++) {
        if (strcmp(argv[i], "--json") == 0)
            printer.json = true;
        else if (!take_option(argv, &i, "--device", &device))
            return FAIL(CLI_BAD_USAGE, "info takes --json and --device, not \"%s\"", argv[i]);
    }
    if (device && check_device_option(device) != CLI_DONE)
        return CLI_BAD_USAGE;

    print_text(&printer, "version", penstock_version());
    penstock_options options = {PENSTOCK_OPTIONS_INIT, .flags = PENSTOCK_NO_STANDBY,
                                .device = choose_device(device), .pool_bytes = 1 << 20};
    penstock_runtime *runtime = NULL;
    int status = penstock_open(&options, &runtime);
    if (status == 0) {
        print_device(&printer, penstock_device(runtime, 0));
        status = print_compiler(&printer, runtime);
    }
    print_text(&printer, "problem", status == 0 ? "" : penstock_last_error());
    if (printer.json)
        puts("}");
    penstock_close_wait(runtime, PENSTOCK_CLOSE_DRAIN);
    return status == 0 ? CLI_DONE : CLI_BAD_INPUT;
}
