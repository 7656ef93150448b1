#include "report.h"

static double median(const struct results *results, const struct trial *trial, size_t contender)
{
    const double *rates = trial->rates[contender];
    return (rates[(results->repeats - 1) / 2] + rates[results->repeats / 2]) / 2;
}

static size_t fastest(const struct results *results, const struct trial *trial, unsigned role)
{
    size_t best = 0;
    double best_rate = 0;
    for (size_t i = 0; i < results->field.count; i++) {
        if (results->field.all[i].role == role && median(results, trial, i) > best_rate) {
            best = i;
            best_rate = median(results, trial, i);
        }
    }
    return best;
}

static double ratio(const struct results *results, const struct trial *trial)
{
    return median(results, trial, fastest(results, trial, PENSTOCK)) /
           median(results, trial, fastest(results, trial, trial->rival_role));
}

static const char *rival_name(const struct results *results, const struct trial *trial)
{
    return results->field.all[fastest(results, trial, trial->rival_role)].name;
}

void print_table(const struct results *results)
{
    const struct trial *end = results->trials + TRIAL_COUNT;
    printf("%s, %s. GB/s each way, medians of %u runs of %zu MiB, all outputs checked.\n",
           results->device->name, results->device->driver, results->repeats,
           results->trials[0].work.total_bytes >> 20);
    printf("The heavy kernel takes %.0f us, and one upload of its batch %.0f us.\n\n%-28s",
           results->balance.kernel_microseconds, results->balance.copy_microseconds, "");
    for (const struct trial *trial = results->trials; trial < end; trial++)
        printf("%14s", trial->work.name);
    for (size_t i = 0; i < results->field.count; i++) {
        printf("\n%-28s", results->field.all[i].name);
        for (const struct trial *trial = results->trials; trial < end; trial++)
            printf("%14.1f", median(results, trial, i));
    }
    printf("\n\n");
    for (const struct trial *trial = results->trials; trial < end; trial++)
        printf("%-14s %.3f of %-28s target %.2f: %s\n", trial->work.name, ratio(results, trial),
               rival_name(results, trial), trial->target,
               ratio(results, trial) >= trial->target ? "met" : "MISSED");
}

static void write_json_string(FILE *file, const char *text)
{
    (void)fputc('"', file);
    for (; *text; text++)
        (void)fprintf(
            file, *text == '"' || *text == '\\' || (unsigned char)*text < ' ' ? "\\u%04x" : "%c",
            *text);
    (void)fputc('"', file);
}

static void write_trial(const struct results *results, const struct trial *trial, FILE *file)
{
    (void)fprintf(
        file,
        "  {\"name\": \"%s\", \"batch_bytes\": %zu, \"total_bytes\": %zu, \"rounds\": %u,\n"
        "   \"against\": \"%s\", \"ratio\": %.4f, \"target\": %.2f, \"met\": %s,\n"
        "   \"gb_per_second\": {",
        trial->work.name, trial->work.batch_bytes, trial->work.total_bytes, trial->work.rounds,
        rival_name(results, trial), ratio(results, trial), trial->target,
        ratio(results, trial) >= trial->target ? "true" : "false");
    for (size_t i = 0; i < results->field.count; i++)
        (void)fprintf(file, "%s\n    \"%s\": {\"median\": %.3f, \"least\": %.3f, \"most\": %.3f}",
                      i > 0 ? "," : "", results->field.all[i].name, median(results, trial, i),
                      trial->rates[i][0], trial->rates[i][results->repeats - 1]);
    (void)fputs("}}", file);
}

void write_json(const struct results *results, FILE *file)
{
    (void)fputs("{\"device\": ", file);
    write_json_string(file, results->device->name);
    (void)fprintf(file,
                  ", \"driver\": \"%s\", \"repeats\": %u,\n"
                  " \"heavy_kernel_us\": %.1f, \"heavy_upload_us\": %.1f,\n \"workloads\": [\n",
                  results->device->driver, results->repeats, results->balance.kernel_microseconds,
                  results->balance.copy_microseconds);
    for (size_t i = 0; i < TRIAL_COUNT; i++) {
        write_trial(results, &results->trials[i], file);
        (void)fputs(i + 1 < TRIAL_COUNT ? ",\n" : "]}\n", file);
    }
}
