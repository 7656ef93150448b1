#include "suites/service/run_data.h"

struct run_data make_run_data(struct job job, struct region *region)
{
    size_t bytes = job.varies ? space_for_mean(job.batch_bytes) : job.batch_bytes;
    size_t out_bytes = job.kernel == BLOCK_SUM ? bytes / BLOCK_THREADS : bytes;
    job.rounds = job.rounds ? job.rounds : 1;
    return (struct run_data){
        {region->data, 0, bytes, out_bytes, job.varies, job.kernel == IN_PLACE}, region, job};
}

void check_run(const struct run_data *data)
{
    if (data->job.kernel == BLOCK_SUM)
        check_block_sums(&data->batches);
    else
        check_map(&data->batches, data->job.kernel == SCRAMBLE ? data->job.rounds : 1);
}

static void check_output(const struct bench_case *self)
{
    check_run(self->state);
}

struct bench_case make_batch_case(const char *name, struct run_data *data)
{
    size_t bytes = data->job.batch_bytes;
    return (struct bench_case){.name = name,
                               .state = data,
                               .count = SHUFFLED_BATCHES,
                               .work_each = (double)bytes / 1e9,
                               .after = check_output,
                               .count_step = SHUFFLED_BATCHES,
                               .max_count = data->region->bytes / data->batches.bytes /
                                            SHUFFLED_BATCHES * SHUFFLED_BATCHES,
                               .batch_bytes = bytes};
}

void take_batches(struct run_data *data, size_t count)
{
    data->batches.count = count;
    if (data->region)
        data->batches.data = take_range(data->region, count * data->batches.bytes);
    if (data->batches.is_in_place)
        copy_inputs_to_outputs(&data->batches);
}
