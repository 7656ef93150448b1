#include "comparison.h"

#include <uv.h>

struct comparison *add_comparison(struct comparisons *list, struct comparison comparison)
{
    list->all[list->count] = comparison;
    return &list->all[list->count++];
}

void add_times(struct comparison *comparison, double slower_ms, double faster_ms)
{
    comparison->slower_ms.values[comparison->slower_ms.count++] = slower_ms;
    comparison->faster_ms.values[comparison->faster_ms.count++] = faster_ms;
}

static double ratio(const struct comparison *each)
{
    return median(&each->slower_ms) / median(&each->faster_ms);
}

static bool is_met(const struct comparison *each)
{
    return each->at_most > 0 ? ratio(each) <= each->at_most : ratio(each) >= each->at_least;
}

static void print_side(const char *name, const struct sample *sample)
{
    printf("    %-22s %9.3f ms  (quartiles %.3f to %.3f)\n", name, median(sample),
           quantile(sample, 1), quantile(sample, 3));
}

void print_comparisons(struct comparisons *list)
{
    for (struct comparison *each = list->all; each < list->all + list->count; each++) {
        sort_sample(&each->slower_ms);
        sort_sample(&each->faster_ms);
        printf("\n%s: %.1f times; the target is %s %.0f: %s\n", each->name, ratio(each),
               each->at_most > 0 ? "at most" : "at least", each->at_most + each->at_least,
               is_met(each) ? "met" : "MISSED");
        print_side(each->slower_name, &each->slower_ms);
        print_side(each->faster_name, &each->faster_ms);
    }
}

void write_comparisons(const struct comparisons *list, FILE *file)
{
    for (const struct comparison *each = list->all; each < list->all + list->count; each++) {
        (void)fprintf(file, ",\n \"%s\": {\"ratio\": %.2f, \"%s\": %.0f, \"met\": %s, \"ms\": {",
                      each->name, ratio(each), each->at_most > 0 ? "at_most" : "at_least",
                      each->at_most + each->at_least, is_met(each) ? "true" : "false");
        write_sample("", each->slower_name, &each->slower_ms, file);
        write_sample(",", each->faster_name, &each->faster_ms, file);
        (void)fputs("}}", file);
    }
}

double milliseconds_now(void)
{
    return (double)uv_hrtime() / 1e6;
}
