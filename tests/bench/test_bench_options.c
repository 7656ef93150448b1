/* The options that the benchmark accepts. test_benchmark.py has those that it refuses. */
#include "options.h"
#include "support/harness.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

static const struct bench_options *parse(const char *arguments)
{
    /* The options point into the words, so the words must outlive this call. */
    static char words[256];
    char *argv[16] = {0};
    int argc = 0;
    (void)snprintf(words, sizeof words, "measure %s", arguments);
    for (char *rest = words, *word; (word = strtok_r(rest, " ", &rest));)
        argv[argc++] = word;
    optind = 0;
    return parse_options(argc, argv);
}

static const char *selected_parts(void)
{
    static const char *const parts[] = {
        "throughput", "recovery", "operations", "chain",    "guard",  "cache",     "cpu",
        "statistics", "verdicts", "timelines",  "sizes",    "shapes", "neighbour", "reduction",
        "plain",      "latency",  "messages",   "priority", "idle",   "scaling",   "threads"};
    static char text[256];
    size_t length = 0;
    text[0] = '\0';
    for (size_t i = 0; i < LENGTH(parts); i++)
        if (is_selected(parts[i]))
            length += (size_t)snprintf(text + length, sizeof text - length, "%s%s",
                                       length > 0 ? " " : "", parts[i]);
    return text;
}

TEST(without_options_every_part_runs_in_full)
{
    const struct bench_options *options = parse("");
    assert_int_equal(options->repeats, 51);
    assert_false(options->is_quick || options->without_peers || options->has_only);
    assert_null(options->json_path);
    assert_string_equal(selected_parts(),
                        "throughput recovery operations chain guard cache cpu statistics "
                        "verdicts timelines sizes shapes neighbour reduction plain latency "
                        "messages priority idle scaling threads");
}

TEST(only_selects_the_parts_that_it_names)
{
    parse("--only cpu,chain --only cache");
    assert_string_equal(selected_parts(), "chain cache cpu");
    assert_false(is_any_service_part_selected());

    parse("--only service");
    assert_string_equal(
        selected_parts(),
        "sizes shapes neighbour reduction plain latency messages priority idle scaling threads");
    assert_true(is_any_service_part_selected());
}

TEST(the_quick_form_has_the_main_parts_and_few_repeats)
{
    const struct bench_options *options = parse("--quick");
    assert_true(options->is_quick && options->without_peers);
    assert_int_equal(options->repeats, 5);
    assert_string_equal(selected_parts(), "throughput recovery operations guard cpu sizes latency");
}

TEST(only_and_repeats_override_the_quick_form_in_either_order)
{
    const char *orders[] = {"--quick --only plain --repeats 9", "--repeats 9 --only plain --quick"};
    for (size_t i = 0; i < LENGTH(orders); i++) {
        const struct bench_options *options = parse(orders[i]);
        assert_true(options->is_quick);
        assert_int_equal(options->repeats, 9);
        assert_string_equal(selected_parts(), "plain");
    }
}

TEST(depths_and_paths_are_kept)
{
    const struct bench_options *options = parse("--depths 2,8 --json r.json --traces . --no-peers");
    for (unsigned depth = 0; depth <= PENSTOCK_MAX_DEPTH; depth++)
        assert_int_equal(options->depths[depth], depth == 2 || depth == 8);
    assert_string_equal(options->json_path, "r.json");
    assert_string_equal(options->trace_directory, ".");
    assert_true(options->without_peers);
}
