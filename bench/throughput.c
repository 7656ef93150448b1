/* Measures Penstock beside hand-written pipelines. docs/performance.md gives the method. */
#include "report.h"
#include "through_penstock.h"

#include <errno.h>
#include <getopt.h>
#include <stdlib.h>
#include <string.h>
#include <uv.h>

#define MIB ((size_t)1 << 20)
#define TOTAL_BYTES (2048 * MIB)

enum { LEAST_REPEATS = 5 };

static struct results results = {
    .repeats = 7,
    .trials = {
        {{"light 1 MiB", 1 * MIB, TOTAL_BYTES, 1}, BY_HAND, 0.90},
        {{"light 4 MiB", 4 * MIB, TOTAL_BYTES, 1}, BY_HAND, 0.95},
        {{"light 16 MiB", 16 * MIB, TOTAL_BYTES, 1}, BY_HAND, 0.95},
        {{"light 64 MiB", 64 * MIB, TOTAL_BYTES, 1}, BY_HAND, 0.95},
        {{"heavy 16 MiB", 16 * MIB, TOTAL_BYTES, 0}, SERIAL_PINNED, 2.2},
    }};

static double measure(struct contender *contender, const struct workload *work)
{
    uint64_t start = uv_hrtime();
    contender->run(contender, work);
    uint64_t nanoseconds = uv_hrtime() - start;
    if (!check_and_poison(contender->data, work))
        die("%s gave wrong results for %s", contender->name, work->name);
    return (double)work->total_bytes / (double)nanoseconds;
}

static int compare_rates(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static void hold_trial(struct trial *trial)
{
    struct field *field = &results.field;
    for (struct contender *each = field->all; each < field->all + field->count; each++) {
        if (each->prepare)
            each->prepare(each, &trial->work);
        measure(each, &trial->work);
    }
    /* Every round has all the contenders, and starts with another, so that drift hits all alike. */
    for (size_t repeat = 0; repeat < results.repeats; repeat++) {
        for (size_t turn = 0; turn < field->count; turn++) {
            size_t i = (turn + repeat * field->count / results.repeats) % field->count;
            trial->rates[i][repeat] = measure(&field->all[i], &trial->work);
        }
    }
    for (size_t i = 0; i < field->count; i++) {
        qsort(trial->rates[i], results.repeats, sizeof(double), compare_rates);
        if (field->all[i].tidy)
            field->all[i].tidy(&field->all[i], &trial->work);
    }
}

static unsigned parse_number(const char *text, const char *option, unsigned least, unsigned most)
{
    char *end;
    unsigned long number = strtoul(text, &end, 10);
    if (*end || number < least || number > most)
        die("%s takes a number from %u to %u", option, least, most);
    return (unsigned)number;
}

struct choices {
    const char *json_path;
    bool depths[PENSTOCK_MAX_DEPTH + 1];
};

static void parse_depths(char *list, bool *depths)
{
    char *rest = NULL;
    for (char *word = strtok_r(list, ",", &rest); word; word = strtok_r(NULL, ",", &rest))
        depths[parse_number(word, "--depths", 1, PENSTOCK_MAX_DEPTH)] = true;
}

static void parse_options(int argc, char **argv, struct choices *choices)
{
    static const struct option options[] = {{"json", required_argument, NULL, 'j'},
                                            {"repeats", required_argument, NULL, 'r'},
                                            {"depths", required_argument, NULL, 'd'},
                                            {0}};
    int letter;
    while ((letter = getopt_long(argc, argv, "", options, NULL)) != -1 && letter != '?') {
        if (letter == 'j')
            choices->json_path = optarg;
        else if (letter == 'r')
            results.repeats = parse_number(optarg, "--repeats", LEAST_REPEATS, MAX_REPEATS);
        else
            parse_depths(optarg, choices->depths);
    }
    if (letter == '?' || optind < argc)
        die("usage: bench/run [--json FILE] [--repeats N] [--depths N,N,...]");
}

int main(int argc, char **argv)
{
    struct choices choices = {0};
    parse_options(argc, argv, &choices);
    results.device = enter_penstock(&results.field, TOTAL_BYTES, 0);
    FILE *json = choices.json_path ? fopen(choices.json_path, "we") : NULL;
    if (choices.json_path && !json)
        die("cannot write %s: %s", choices.json_path, strerror(errno));
    for (unsigned depth = 1; depth <= PENSTOCK_MAX_DEPTH; depth++)
        if (choices.depths[depth])
            enter_penstock(&results.field, TOTAL_BYTES, depth);
    enter_by_hand(&results.field, TOTAL_BYTES);

    for (struct trial *trial = results.trials; trial < results.trials + TRIAL_COUNT; trial++) {
        (void)fprintf(stderr, "measuring %s\n", trial->work.name);
        if (trial->work.rounds == 0) {
            results.balance = balance_kernel_with_copy(trial->work.batch_bytes);
            trial->work.rounds = results.balance.rounds;
        }
        hold_trial(trial);
    }
    print_table(&results);
    if (json) {
        write_json(&results, json);
        if (ferror(json) || fclose(json) != 0)
            die("cannot write %s: %s", choices.json_path, strerror(errno));
    }
    return EXIT_SUCCESS;
}
