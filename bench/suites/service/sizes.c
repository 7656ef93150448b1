/* The part "sizes": a light kernel and the map at each batch size, against the hand-written
 * baselines. */
#include "harness/isolation.h"
#include "harness/tuning.h"
#include "suites/service/feed.h"
#include "suites/service/parts.h"
#include "suites/service/size_table.h"

static void measure_size(struct size_column *column, const struct service_settings *settings)
{
    struct job job = {SCRAMBLE, column->batch_bytes, !settings->has_equal_lengths};
    struct job map = {MAP, job.batch_bytes, job.varies};
    struct bench_suite suite = {0};
    const struct bench_case *rows[ROW_COUNT] = {0};
    for (size_t row = SUBMIT_MANY; row < ROW_COUNT; row++) {
        struct bench_case feed =
            make_feed(row_name(row), &shared_fixture()->region, row == READY_MADE ? map : job,
                      (struct feed_plan){.one_by_one = row == SUBMIT_EACH});
        calibrate(&feed, MEASURED_RUN_MS);
        rows[row] = add_case(&suite, feed);
    }
    add_hand_written(&suite, job, settings->repeats, rows);
    rows[HAND_COALESCED] = add_case(&suite, tune_family(HAND_COALESCED, job, settings->repeats));
    run_suite(&suite, settings->repeats);

    for (size_t row = 0; row < FAMILY_COUNT; row++) {
        if (!rows[row])
            continue;
        column->cells[row] = (struct size_cell){rows[row]->results, depth_of(rows[row])};
        free_hand_written(rows[row]);
    }
    for (size_t row = SUBMIT_MANY; row < ROW_COUNT; row++) {
        column->cells[row] =
            (struct size_cell){rows[row]->results, .group_size = mean_group_size(rows[row])};
        free_feed(rows[row]);
    }
    column->is_measured = true;
}

void measure_sizes(const struct service_settings *settings)
{
    for (size_t i = 0; i < size_count(); i++) {
        struct size_column *column = size_column(i);
        if (column->is_measured)
            continue;
        show_progress("  %zu KiB", column->batch_bytes / KIB);
        measure_size(column, settings);
    }
}
