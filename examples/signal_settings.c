#include "signal_settings.h"

#include "cli/input.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static const char usage[] =
    "usage: signal_chain [OPTION...] SAMPLES DECIMATED POWER TAPS [N:TAPS]...\n"
    "SAMPLES is raw int16, and the two outputs are raw float32. TAPS is a text file of numbers,\n"
    "and N:TAPS takes over at sample N, counted from 0.\n"
    "  --factor N         keep one sample in N; default: 4\n"
    "  --window N         of the running power, in kept samples; default: 64\n"
    "  --batches N,N...   the sizes to read in turn; default: 1000000,30011,500000\n"
    "  --device DEVICE    auto (the default), cpu, cuda or cuda:N";

enum { MAX_BATCH_SAMPLES = 1 << 26, MAX_FACTOR = 1 << 20, MAX_TAPS_FILE_BYTES = 4 << 20 };

static int parse_sizes(const char *text, struct signal_settings *settings)
{
    for (const char *next = text; settings->size_count < MAX_LISTED; next++) {
        uint64_t *size = &settings->sizes[settings->size_count++];
        if (!read_count(&next, MAX_BATCH_SAMPLES, size) || *size == 0 || (*next && *next != ','))
            break;
        settings->largest_size = *size > settings->largest_size ? *size : settings->largest_size;
        if (*next == '\0')
            return CLI_DONE;
    }
    return FAIL(CLI_BAD_USAGE, "--batches takes up to %d sizes from 1 to %d, not \"%s\"",
                MAX_LISTED, MAX_BATCH_SAMPLES, text);
}

static int parse_taps(const char *path, const char *text, const char *text_end, struct taps *taps)
{
    for (char *end; (text += strspn(text, " \t\r\n")) < text_end; text = end) {
        float value = strtof(text, &end);
        if (end == text || !isfinite(value) || (end < text_end && !isspace((unsigned char)*end)))
            return FAIL(CLI_BAD_INPUT, "tap %ju of %s is not a finite number in text",
                        (uintmax_t)taps->count + 1, path);
        if (taps->count == PENSTOCK_MAX_TAPS)
            return FAIL(CLI_BAD_INPUT, "%s has more than %d taps", path, PENSTOCK_MAX_TAPS);
        taps->values[taps->count++] = value;
    }
    return taps->count > 0 ? CLI_DONE : FAIL(CLI_BAD_INPUT, "%s has no taps", path);
}

static int read_taps(const char *path, struct taps *taps)
{
    taps->values = malloc(PENSTOCK_MAX_TAPS * sizeof(float));
    if (!taps->values)
        return FAIL(CLI_BAD_INPUT, "out of memory");
    struct input file;
    char *text;
    uint64_t size;
    int status = read_whole_file(&file, path, MAX_TAPS_FILE_BYTES, &text, &size);
    if (status == CLI_DONE)
        status = parse_taps(file.name, text, text + size, taps);
    if (status == CLI_DONE && file.is_file)
        taps->file = file.file;
    free(text);
    return status;
}

/* TAPS for the first, and N:TAPS for the others. */
static int add_taps(const char *word, struct signal_settings *settings)
{
    if (settings->taps_count == MAX_LISTED)
        return FAIL(CLI_BAD_USAGE, "there can be at most %d files of taps", MAX_LISTED);
    struct taps *taps = &settings->taps[settings->taps_count++];
    const char *path = word;
    if (taps > settings->taps && (!read_count(&path, UINT64_MAX, &taps->start) || *path++ != ':' ||
                                  taps->start <= taps[-1].start))
        return FAIL(CLI_BAD_USAGE, "\"%s\" is not N:TAPS with an N above %ju", word,
                    (uintmax_t)taps[-1].start);
    int status = read_taps(path, taps);
    settings->most_taps = taps->count > settings->most_taps ? taps->count : settings->most_taps;
    return status;
}

int signal_settings_take(int argc, char **argv, struct signal_settings *settings)
{
    *settings = (struct signal_settings){.factor = 4, .window = 64};
    const char *sizes = "1000000,30011,500000";
    const char *value;
    int status = CLI_DONE;
    int i = 1;
    for (; status == CLI_DONE && i < argc && starts_with(argv[i], "--"); i++) {
        if (take_option(argv, &i, "--factor", &value))
            status = parse_count("--factor", value, 1, MAX_FACTOR, &settings->factor);
        else if (take_option(argv, &i, "--window", &value))
            status = parse_count("--window", value, 1, PENSTOCK_MAX_TAPS, &settings->window);
        else if (take_option(argv, &i, "--device", &settings->device))
            status = check_device_option(settings->device);
        else if (!take_option(argv, &i, "--batches", &sizes))
            status = refuse_option(argv[i], usage);
    }
    if (status == CLI_DONE && argc - i < 4)
        return FAIL(CLI_BAD_USAGE, "it takes at least four files\n%s", usage);
    if (status == CLI_DONE)
        status = parse_sizes(sizes, settings);
    for (int taps = i + 3; status == CLI_DONE && taps < argc; taps++)
        status = add_taps(argv[taps], settings);
    settings->paths = argv + i;
    return status;
}

void signal_settings_free(struct signal_settings *settings)
{
    for (size_t i = 0; i < settings->taps_count; i++)
        free(settings->taps[i].values);
}
