#include "report.h"

static double quantile(const struct sample *sample, size_t quarters)
{
    size_t place = (sample->count - 1) * quarters;
    return (sample->rates[place / 4] + sample->rates[(place + 3) / 4]) / 2;
}

double median(const struct sample *sample)
{
    return sample->count > 0 ? quantile(sample, 2) : 0;
}

static size_t fastest(const struct results *results, const struct trial *trial, unsigned role)
{
    size_t best = 0;
    double best_rate = 0;
    for (size_t i = 0; i < results->field.count; i++) {
        if (results->field.all[i].role == role && median(&trial->final[i]) > best_rate) {
            best = i;
            best_rate = median(&trial->final[i]);
        }
    }
    return best;
}

static double against_rival(const struct results *results, const struct trial *trial, unsigned role)
{
    return median(&trial->final[fastest(results, trial, role)]) /
           median(&trial->final[fastest(results, trial, trial->rival_role)]);
}

static double ratio(const struct results *results, const struct trial *trial)
{
    return against_rival(results, trial, PENSTOCK);
}

static const char *rival_name(const struct results *results, const struct trial *trial)
{
    return results->field.all[fastest(results, trial, trial->rival_role)].name;
}

static void print_medians(const struct results *results, bool of_final)
{
    const struct trial *end = results->trials + TRIAL_COUNT;
    printf("%s, medians of %-11u", of_final ? "Final" : "Heats",
           of_final ? results->repeats : HEAT_REPEATS);
    for (const struct trial *trial = results->trials; trial < end; trial++)
        printf("%14s", trial->work.name);
    for (size_t i = 0; i < results->field.count; i++) {
        printf("\n%-29s", results->field.all[i].name);
        for (const struct trial *trial = results->trials; trial < end; trial++) {
            const struct sample *sample = of_final ? &trial->final[i] : &trial->heats[i];
            if (sample->count > 0)
                printf("%14.1f", median(sample));
            else
                printf("%14s", "-");
        }
    }
    printf("\n\n");
}

void print_table(const struct results *results)
{
    const struct trial *end = results->trials + TRIAL_COUNT;
    printf("%s, %s. GB/s each way, in runs of %zu MiB with all outputs checked.\n",
           results->device->name, results->device->driver,
           results->trials[0].work.total_bytes >> 20);
    printf("The heavy kernel takes %.0f us, and one upload of its batch %.0f us.\n\n",
           results->balance.kernel_microseconds, results->balance.copy_microseconds);
    print_medians(results, false);
    print_medians(results, true);
    for (const struct trial *trial = results->trials; trial < end; trial++)
        printf("%-14s %.3f of %-26s (the ceiling is %.3f); target %.2f: %s\n", trial->work.name,
               ratio(results, trial), rival_name(results, trial),
               against_rival(results, trial, CEILING), trial->target,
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

static void write_samples(const struct field *field, const char *key, const struct sample *samples,
                          FILE *file)
{
    (void)fprintf(file, ",\n   \"%s\": {", key);
    const char *separator = "";
    for (size_t i = 0; i < field->count; i++) {
        if (samples[i].count == 0)
            continue;
        (void)fprintf(
            file, "%s\n    \"%s\": {\"median\": %.3f, \"quartiles\": [%.3f, %.3f], \"runs\": %zu}",
            separator, field->all[i].name, median(&samples[i]), quantile(&samples[i], 1),
            quantile(&samples[i], 3), samples[i].count);
        separator = ",";
    }
    (void)fputc('}', file);
}

static void write_trial(const struct results *results, const struct trial *trial, FILE *file)
{
    (void)fprintf(
        file,
        "  {\"name\": \"%s\", \"batch_bytes\": %zu, \"total_bytes\": %zu, \"rounds\": %u,\n"
        "   \"against\": \"%s\", \"ratio\": %.4f, \"target\": %.2f, \"met\": %s",
        trial->work.name, trial->work.batch_bytes, trial->work.total_bytes, trial->work.rounds,
        rival_name(results, trial), ratio(results, trial), trial->target,
        ratio(results, trial) >= trial->target ? "true" : "false");
    write_samples(&results->field, "heats", trial->heats, file);
    write_samples(&results->field, "final", trial->final, file);
    (void)fputc('}', file);
}

void write_json(const struct results *results, FILE *file)
{
    (void)fputs("{\"device\": ", file);
    write_json_string(file, results->device->name);
    (void)fprintf(file,
                  ", \"driver\": \"%s\", \"unit\": \"GB/s each way\",\n"
                  " \"heavy_kernel_us\": %.1f, \"heavy_upload_us\": %.1f,\n \"workloads\": [\n",
                  results->device->driver, results->balance.kernel_microseconds,
                  results->balance.copy_microseconds);
    for (size_t i = 0; i < TRIAL_COUNT; i++) {
        write_trial(results, &results->trials[i], file);
        (void)fputs(i + 1 < TRIAL_COUNT ? ",\n" : "]}\n", file);
    }
}
