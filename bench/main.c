/* The benchmark's command line. */
#include "cache.h"
#include "chain/chain.h"
#include "cpu_device.h"
#include "operations/operations.h"
#include "through_penstock.h"
#include "throughput.h"

#include <errno.h>
#include <getopt.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static struct results results = {.repeats = 51};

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
    const char *only;
    bool depths[PENSTOCK_MAX_DEPTH + 1];
};

static bool includes(const struct choices *choices, const char *part)
{
    return !choices->only || strcmp(choices->only, part) == 0;
}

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
                                            {"only", required_argument, NULL, 'o'},
                                            {0}};
    int letter;
    while ((letter = getopt_long(argc, argv, "", options, NULL)) != -1 && letter != '?') {
        if (letter == 'j')
            choices->json_path = optarg;
        else if (letter == 'o')
            choices->only = optarg;
        else if (letter == 'r')
            results.repeats = parse_number(optarg, "--repeats", HEAT_REPEATS, MAX_REPEATS);
        else
            parse_depths(optarg, choices->depths);
    }
    if (letter == '?' || optind < argc ||
        !(includes(choices, "throughput") || includes(choices, "recovery") ||
          includes(choices, "cache") || includes(choices, "cpu") || includes(choices, "chain") ||
          includes(choices, "operations")))
        die("usage: bench/run [--json FILE] [--repeats N] [--depths N,N,...] [--only "
            "throughput|recovery|operations|chain|cache|cpu]");
}

static void name_device(void)
{
    penstock_runtime *runtime;
    penstock_options options = {PENSTOCK_OPTIONS_INIT, .device = BENCH_ON_GPU ? "cuda" : "cpu",
                                .pool_bytes = 1 << 20, .flags = PENSTOCK_NO_STANDBY};
    check(penstock_open(&options, &runtime));
    (void)snprintf(results.device, sizeof results.device, "%s", penstock_device(runtime, 0)->name);
    (void)snprintf(results.driver, sizeof results.driver, "%s",
                   penstock_device(runtime, 0)->driver);
    check(penstock_close_wait(runtime, PENSTOCK_CLOSE_DRAIN));
}

static unsigned repeats_up_to(unsigned most)
{
    return results.repeats < most ? results.repeats : most;
}

static void measure(const struct choices *choices)
{
    enum { MOST_SLOW_REPEATS = 15, MOST_OPERATION_REPEATS = 7, MOST_CHAIN_REPEATS = 25 };
    unsigned slow_repeats = repeats_up_to(MOST_SLOW_REPEATS);
    if (includes(choices, "cache")) {
        (void)fputs("measuring the cache\n", stderr);
        measure_cache(&results.comparisons, slow_repeats);
    }
    if (includes(choices, "cpu")) {
        (void)fputs("measuring the cpu device\n", stderr);
        measure_cpu_device(&results.comparisons, slow_repeats);
    }
#if BENCH_ON_GPU
    /* This comes before the parts that leave a context of this process on the GPU. */
    if (includes(choices, "recovery")) {
        (void)fputs("measuring recovery\n", stderr);
        measure_recovery(&results.with_standby, true, results.repeats);
        measure_recovery(&results.without_standby, false, HEAT_REPEATS);
    }
    const struct peers *peers = includes(choices, "operations") ? load_peers() : NULL;
    if (peers) {
        (void)fputs("measuring operations\n", stderr);
        measure_operations(&results.operations, peers, "cuda", 16384,
                           repeats_up_to(MOST_OPERATION_REPEATS));
    } else if (!choices->only) {
        (void)fputs("without nvcc and cuBLAS, operations are left out\n", stderr);
    } else if (includes(choices, "operations")) {
        die("that part takes nvcc and cuBLAS, with which bench/run builds the peers");
    }
    if (includes(choices, "chain")) {
        (void)fputs("measuring chains\n", stderr);
        measure_chains(&results.chains, "cuda", 16 << 20, repeats_up_to(MOST_CHAIN_REPEATS));
    }
    if (includes(choices, "throughput"))
        measure_throughput(&results, choices->depths);
#else
    if (results.comparisons.count == 0)
        die("that part takes a working GPU, and a whole CUDA toolkit to link the baselines");
    if (!choices->only)
        (void)fputs("without a GPU and a toolkit, only the cache and the cpu device are measured\n",
                    stderr);
#endif
}

int main(int argc, char **argv)
{
    become_cache_trial_if_asked(argc, argv);
    struct choices choices = {0};
    parse_options(argc, argv, &choices);
    name_device();
    /* A bad path shows now, but earlier results stay until there are new ones. */
    FILE *json = choices.json_path ? fopen(choices.json_path, "ae") : NULL;
    if (choices.json_path && !json)
        die("cannot write %s: %s", choices.json_path, strerror(errno));
    measure(&choices);
    print_table(&results);
    print_comparisons(&results.comparisons);
    if (json) {
        if (ftruncate(fileno(json), 0) != 0 && errno != EINVAL)
            die("cannot write %s: %s", choices.json_path, strerror(errno));
        write_json(&results, json);
        if (ferror(json) || fclose(json) != 0)
            die("cannot write %s: %s", choices.json_path, strerror(errno));
    }
    return EXIT_SUCCESS;
}
