#include "contest.h"

#include "comparison.h"
#include "failure.h"

struct contest *add_contest(struct contests *list, const char *name, const char *unit)
{
    if (list->count == MAX_CONTESTS)
        die("there can be at most %d contests", MAX_CONTESTS);
    struct contest *contest = &list->all[list->count++];
    contest->name = name;
    contest->unit = unit;
    return contest;
}

void add_entrant(struct contest *contest, struct entrant entrant)
{
    if (contest->count == MAX_ENTRANTS)
        die("there can be at most %d entrants", MAX_ENTRANTS);
    contest->entrants[contest->count++] = entrant;
}

static double take_rate(const struct entrant *entrant)
{
    if (entrant->before)
        entrant->before(entrant->state);
    double start = milliseconds_now();
    entrant->run(entrant->state);
    double seconds = (milliseconds_now() - start) / 1e3;
    if (entrant->after)
        entrant->after(entrant->state);
    return entrant->work / seconds;
}

void hold_contest(struct contest *contest, unsigned rounds)
{
    for (unsigned round = 0; round <= rounds; round++) {
        size_t order[MAX_ENTRANTS];
        draw_order(order, contest->count);
        for (size_t i = 0; i < contest->count; i++) {
            struct entrant *entrant = &contest->entrants[order[i]];
            double rate = take_rate(entrant);
            if (round > 0)
                entrant->rates.values[entrant->rates.count++] = rate;
        }
    }
    for (size_t i = 0; i < contest->count; i++)
        sort_sample(&contest->entrants[i].rates);
}

static double ratio(const struct contest *contest, const struct entrant *entrant)
{
    return median(&entrant->rates) / median(&contest->entrants[0].rates);
}

static bool is_met(const struct contest *contest, const struct entrant *entrant)
{
    return ratio(contest, entrant) >= entrant->target;
}

static void print_contest(const struct contest *contest)
{
    printf("\n%s, in %s\n", contest->name, contest->unit);
    for (size_t i = 0; i < contest->count; i++) {
        const struct entrant *entrant = &contest->entrants[i];
        printf("    %-38s %8.1f  (%6.1f to %6.1f)", entrant->name, median(&entrant->rates),
               quantile(&entrant->rates, 1), quantile(&entrant->rates, 3));
        if (i > 0)
            printf("  %.3f", ratio(contest, entrant));
        if (entrant->target > 0)
            printf("; target %.2f: %s", entrant->target,
                   is_met(contest, entrant) ? "met" : "MISSED");
        printf("\n");
    }
}

void print_contests(const char *title, const struct contests *list)
{
    if (list->count > 0)
        printf("\n%s: medians of %zu, quartiles, and ratios to the first row.\n", title,
               list->all[0].entrants[0].rates.count);
    for (size_t i = 0; i < list->count; i++)
        print_contest(&list->all[i]);
}

static void write_contest(const struct contest *contest, FILE *file)
{
    (void)fprintf(file, "\n  {\"name\": \"%s\", \"unit\": \"%s\", \"rows\": [", contest->name,
                  contest->unit);
    for (size_t i = 0; i < contest->count; i++) {
        const struct entrant *entrant = &contest->entrants[i];
        (void)fprintf(file, "%s\n   {\"name\": \"%s\", \"ratio\": %.4f", i > 0 ? "," : "",
                      entrant->name, ratio(contest, entrant));
        if (entrant->target > 0)
            (void)fprintf(file, ", \"target\": %.2f, \"met\": %s", entrant->target,
                          is_met(contest, entrant) ? "true" : "false");
        write_sample(",", "rate", &entrant->rates, file);
        (void)fputc('}', file);
    }
    (void)fputs("]}", file);
}

void write_contests(const char *key, const struct contests *list, FILE *file)
{
    if (list->count > 0)
        (void)fprintf(file, ",\n \"%s\": [", key);
    for (size_t i = 0; i < list->count; i++) {
        write_contest(&list->all[i], file);
        (void)fputc(i + 1 < list->count ? ',' : ']', file);
    }
}
