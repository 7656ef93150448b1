#include "harness/figures.h"

#include "harness/failure.h"
#include "harness/isolation.h"
#include "harness/report.h"

#include <math.h>
#include <stdarg.h>
#include <string.h>

enum { MAX_FIGURES = 256 };

static struct {
    struct figure all[MAX_FIGURES];
    size_t count;
} * figures;

void open_figures(void)
{
    figures = allocate_shared(sizeof *figures);
}

void add_figure(double value, const char *unit, struct target target, const char *name_format, ...)
{
    struct figure added = {current_part(), "", value, unit, target};
    va_list args;
    va_start(args, name_format);
    (void)vsnprintf(added.name, sizeof added.name, name_format, args);
    va_end(args);

    size_t index = 0;
    while (index < figures->count && (strcmp(figures->all[index].part, added.part) != 0 ||
                                      strcmp(figures->all[index].name, added.name) != 0))
        index++;
    if (index == MAX_FIGURES)
        die("there can be at most %d figures", MAX_FIGURES);
    figures->all[index] = added;
    figures->count += index == figures->count;
}

void add_rate(const struct bench_case *measured)
{
    add_figure(if_measured(median(&measured->results)), "GB/s", NO_TARGET, "%s", measured->name);
}

double if_measured(double value)
{
    return value > 0 ? value : (double)NAN;
}

double ratio_of(double value, double base)
{
    return if_measured(value) / if_measured(base);
}

void print_figure(const struct figure *figure)
{
    if (!isfinite(figure->value)) {
        printf("  %-56s not measured\n", figure->name);
        return;
    }
    printf("  %-56s %9.*f %s", figure->name, fabs(figure->value) < 100 ? 3 : 0, figure->value,
           figure->unit);
    if (figure->target.kind != UNBOUNDED)
        printf("; target %s %g: %s", figure->target.kind == AT_LEAST ? "at least" : "at most",
               figure->target.bound, met_or_missed(meets(figure->value, figure->target)));
    printf("\n");
}

void print_figures(void)
{
    for (size_t i = 0; i < figures->count; i++) {
        if (i == 0 || strcmp(figures->all[i].part, figures->all[i - 1].part) != 0)
            printf("%s\n", figures->all[i].part);
        print_figure(&figures->all[i]);
    }
}

void write_figure(const struct figure *figure, FILE *file)
{
    write_string("\n  {\"part\": ", figure->part, file);
    write_string(", \"name\": ", figure->name, file);
    write_string(", \"unit\": ", figure->unit, file);
    if (figure->target.kind != UNBOUNDED)
        (void)fprintf(file, ", \"%s\": %g, \"met\": %s",
                      figure->target.kind == AT_LEAST ? "at_least" : "at_most",
                      figure->target.bound, json_bool(meets(figure->value, figure->target)));
    if (isfinite(figure->value))
        (void)fprintf(file, ", \"value\": %.6g}", figure->value);
    else
        (void)fputs(", \"value\": null}", file);
}

void write_figures(FILE *file)
{
    (void)fputs(",\n \"service\": [", file);
    for (size_t i = 0; i < figures->count; i++) {
        (void)fputs(i > 0 ? "," : "", file);
        write_figure(&figures->all[i], file);
    }
    (void)fputc(']', file);
}
