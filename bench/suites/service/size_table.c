#include "suites/service/size_table.h"

#include "harness/figures.h"
#include "harness/isolation.h"
#include "harness/report.h"

#include <math.h>

#define EVERY_SIZE_TARGET 0.95

/* The quick form must have the two sizes that add_size_figures() names. */
static const struct {
    size_t bytes;
    const char *name;
    bool is_in_quick_form;
} sizes[MAX_SIZES] = {{KIB, "1 KiB"},         {4 * KIB, "4 KiB", true},
                      {16 * KIB, "16 KiB"},   {64 * KIB, "64 KiB", true},
                      {256 * KIB, "256 KiB"}, {MIB, "1 MiB", true},
                      {4 * MIB, "4 MiB"},     {16 * MIB, "16 MiB"},
                      {64 * MIB, "64 MiB"}};

/* Penstock is compared with the fastest of the rows from `first` up to `end`. */
static const struct reference {
    const char *name;
    size_t first;
    size_t end;
} by_hand = {"hand-written", 0, HAND_COALESCED}, limit = {"hand-coalesced", HAND_COALESCED, CUPY},
  cupy = {"CuPy", CUPY, PYTORCH}, pytorch = {"PyTorch", PYTORCH, SUBMIT_MANY},
  faster_peer = {"the faster peer", CUPY, SUBMIT_MANY};

static struct size_column *columns;
static size_t column_count;

void open_size_table(bool is_quick)
{
    columns = allocate_shared(MAX_SIZES * sizeof *columns);
    for (size_t i = 0; i < MAX_SIZES; i++)
        if (!is_quick || sizes[i].is_in_quick_form)
            columns[column_count++] = (struct size_column){sizes[i].bytes, sizes[i].name};
}

size_t size_count(void)
{
    return column_count;
}

struct size_column *size_column(size_t index)
{
    return &columns[index];
}

const char *row_name(size_t row)
{
    static const char *const names[] = {"CuPy", "PyTorch", "Penstock", "Penstock, one by one",
                                        "Penstock's map"};
    return row < FAMILY_COUNT ? family_name((enum family)row) : names[row - FAMILY_COUNT];
}

static double against(size_t own_row, const struct reference *reference, size_t size)
{
    const struct size_cell *cells = columns[size].cells;
    double best = 0;
    for (size_t row = reference->first; row < reference->end; row++)
        if (median(&cells[row].rates) > best)
            best = median(&cells[row].rates);
    return ratio_of(median(&cells[own_row].rates), best);
}

static const char *kind_of(size_t row)
{
    return row == READY_MADE ? "the map" : "own kernel";
}

static void add_figure_at(size_t row, size_t batch_bytes, const struct reference *reference,
                          double target)
{
    for (size_t size = 0; size < column_count; size++)
        if (columns[size].batch_bytes == batch_bytes)
            add_figure(against(row, reference, size), "times", at_least(target),
                       "%s, %s, against %s", kind_of(row), columns[size].name, reference->name);
}

/* A size that was not measured counts as the worst. */
static void add_worst_figure(size_t row, const struct reference *reference)
{
    double worst = against(row, reference, 0);
    for (size_t size = 1; size < column_count; size++)
        if (isnan(against(row, reference, size)) || against(row, reference, size) < worst)
            worst = against(row, reference, size);
    add_figure(worst, "times", (struct target){AT_LEAST, EVERY_SIZE_TARGET},
               "%s, the worst size, against %s", kind_of(row), reference->name);
}

void add_size_figures(void)
{
    add_figure_at(SUBMIT_MANY, 4 * KIB, &by_hand, 10);
    add_figure_at(SUBMIT_MANY, 64 * KIB, &limit, 0.85);
    add_worst_figure(SUBMIT_MANY, &by_hand);
    add_worst_figure(SUBMIT_MANY, &faster_peer);
    add_figure_at(READY_MADE, 4 * KIB, &by_hand, 15);
    add_figure_at(READY_MADE, 4 * KIB, &faster_peer, 50);
    add_figure_at(READY_MADE, 64 * KIB, &by_hand, 2.5);
    add_worst_figure(READY_MADE, &by_hand);
    add_worst_figure(READY_MADE, &faster_peer);
}

static void print_row(size_t row)
{
    printf("\n%-24s", row_name(row));
    for (size_t size = 0; size < column_count; size++) {
        const struct size_cell *cell = &columns[size].cells[row];
        if (cell->rates.count == 0)
            printf("%7s   ", "-");
        else
            printf(cell->depth > 0 ? "%7.*f/%-2u" : "%7.*f   ", median(&cell->rates) < 1 ? 3 : 2,
                   median(&cell->rates), cell->depth);
    }
    if (row < SUBMIT_MANY)
        return;
    printf("\n%-24s", "  its mean group");
    for (size_t size = 0; size < column_count; size++)
        printf("%7.1f   ", columns[size].cells[row].group_size);
}

static void print_ratios(const struct reference *reference)
{
    printf("\nagainst %-16s", reference->name);
    for (size_t size = 0; size < column_count; size++) {
        double ratio = against(SUBMIT_MANY, reference, size);
        if (isnan(ratio))
            printf("%7s   ", "-");
        else
            printf("%7.2f%-3s", ratio, reference != &limit && ratio < EVERY_SIZE_TARGET ? "!" : "");
    }
}

void print_size_table(void)
{
    if (!columns[0].is_measured)
        return;
    printf("\nGB/s each way, with the best depth after a slash. ! is under %.2f.\n%21s",
           EVERY_SIZE_TARGET, "");
    for (size_t size = 0; size < column_count; size++)
        printf("%10s", columns[size].name);
    for (size_t row = 0; row < ROW_COUNT; row++)
        print_row(row);
    print_ratios(&by_hand);
    print_ratios(&limit);
    print_ratios(&cupy);
    print_ratios(&pytorch);
    printf("\n\n");
}

static void write_column(const struct size_column *column, FILE *file)
{
    (void)fprintf(file, "\n  {\"batch_bytes\": %zu, \"rows\": [", column->batch_bytes);
    const char *separator = "";
    for (size_t row = 0; row < ROW_COUNT; row++) {
        const struct size_cell *cell = &column->cells[row];
        if (cell->rates.count == 0)
            continue;
        (void)fputs(separator, file);
        write_string("\n   {\"name\": ", row_name(row), file);
        (void)fprintf(file, ", \"hand_written\": %s", json_bool(row < by_hand.end));
        if (cell->depth > 0)
            (void)fprintf(file, ", \"depth\": %u", cell->depth);
        if (cell->group_size > 0)
            (void)fprintf(file, ", \"mean_group_size\": %.1f", cell->group_size);
        write_sample(",", "rate", &cell->rates, file);
        (void)fputc('}', file);
        separator = ",";
    }
    (void)fputs("]}", file);
}

void write_size_table(FILE *file)
{
    if (!columns[0].is_measured)
        return;
    (void)fputs(",\n \"sizes\": [", file);
    for (size_t size = 0; size < column_count; size++) {
        write_column(&columns[size], file);
        (void)fputc(size + 1 < column_count ? ',' : ']', file);
    }
}
