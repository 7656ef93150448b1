/* Measures Penstock beside hand-written pipelines. docs/performance.md gives the method. */
#include "report.h"
#include "through_penstock.h"

#include <errno.h>
#include <getopt.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <uv.h>

#define MIB ((size_t)1 << 20)
#define TOTAL_BYTES (1024 * MIB)

static struct results results = {
    .repeats = 51,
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

/* Takes as many runs as each sample's count asks for. Every round has its own random order, so that
 * drift, and whatever one run leaves behind for the next, hit all alike. */
static void race(const struct workload *work, struct sample *samples, size_t rounds)
{
    static unsigned seed = 1;
    struct field *field = &results.field;
    for (size_t round = 0; round < rounds; round++) {
        size_t order[MAX_CONTENDERS] = {0};
        for (size_t i = 0; i < field->count; i++) {
            size_t place = (size_t)rand_r(&seed) % (i + 1);
            order[i] = order[place];
            order[place] = i;
        }
        for (size_t *i = order; i < order + field->count; i++)
            if (samples[*i].count > 0)
                samples[*i].rates[round] = measure(&field->all[*i], work);
    }
    for (size_t i = 0; i < field->count; i++)
        qsort(samples[i].rates, samples[i].count, sizeof(double), compare_rates);
}

static bool reaches_final(const struct trial *trial, size_t index)
{
    const struct contender *all = results.field.all;
    for (size_t i = 0; all[index].family && i < results.field.count; i++)
        if (all[i].family == all[index].family &&
            median(&trial->heats[i]) > median(&trial->heats[index]))
            return false;
    return all[index].role != SERIAL_PAGEABLE;
}

/* A link's speed can swing by a quarter from run to run, and the best of a dozen short samples
 * would then measure luck. So the heats only choose, and the figures come from a long final. */
static void hold_trial(struct trial *trial)
{
    struct field *field = &results.field;
    for (size_t i = 0; i < field->count; i++) {
        if (field->all[i].prepare)
            field->all[i].prepare(&field->all[i], &trial->work);
        measure(&field->all[i], &trial->work);
        trial->heats[i].count = HEAT_REPEATS;
    }
    race(&trial->work, trial->heats, HEAT_REPEATS);
    for (size_t i = 0; i < field->count; i++)
        trial->final[i].count = reaches_final(trial, i) ? results.repeats : 0;
    race(&trial->work, trial->final, results.repeats);
    for (size_t i = 0; i < field->count; i++)
        if (field->all[i].tidy)
            field->all[i].tidy(&field->all[i], &trial->work);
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
            results.repeats = parse_number(optarg, "--repeats", HEAT_REPEATS, MAX_REPEATS);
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
    /* A bad path shows now, but earlier results stay until there are new ones. */
    FILE *json = choices.json_path ? fopen(choices.json_path, "ae") : NULL;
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
        if (ftruncate(fileno(json), 0) != 0 && errno != EINVAL)
            die("cannot write %s: %s", choices.json_path, strerror(errno));
        write_json(&results, json);
        if (ferror(json) || fclose(json) != 0)
            die("cannot write %s: %s", choices.json_path, strerror(errno));
    }
    return EXIT_SUCCESS;
}
