/* A range of the pool, contiguous or in strided rows. */
#ifndef PS_WIRE_VIEW_H
#define PS_WIRE_VIEW_H

#include "base/numbers.h"

/* This is the most that a GPU's copy engines take. */
#define PS_MAX_PITCH UINT64_C(0x7FFFFFFF)

struct ps_view {
    uint64_t offset;
    uint64_t size;  /* without what lies between the rows */
    uint64_t width; /* both are 0 for a contiguous range */
    uint64_t pitch;
};

/* Returns the distance from the view's first byte to its end, or UINT64_MAX on overflow. */
static inline uint64_t ps_view_span(const struct ps_view *view)
{
    uint64_t span = view->size;
    if (view->width == 0 || view->size == 0)
        return span;
    uint64_t gaps = (view->size - 1) / view->width;
    bool overflows = __builtin_mul_overflow(gaps, view->pitch - view->width, &span) ||
                     __builtin_add_overflow(span, view->size, &span);
    return overflows ? UINT64_MAX : span;
}

static inline bool ps_view_fits(const struct ps_view *view, uint64_t total)
{
    return view->width <= view->pitch && view->pitch <= PS_MAX_PITCH &&
           ps_range_fits(view->offset, ps_view_span(view), total);
}

/* `second` has to start within the span of `first`. */
bool ps_view_rows_meet(const struct ps_view *first, const struct ps_view *second);

/* This is exact, except that interleaved rows of different pitches can be reported as
 * overlapping. */
static inline bool ps_views_overlap(const struct ps_view *a, const struct ps_view *b)
{
    const struct ps_view *first = a->offset <= b->offset ? a : b;
    const struct ps_view *second = first == a ? b : a;
    return second->offset - first->offset < ps_view_span(first) && second->size > 0 &&
           ps_view_rows_meet(first, second);
}

/* Both copy `size` bytes, from the view's packed byte `at` on: into the view, and out of it. */
void ps_view_unpack(const struct ps_view *view, char *base, uint64_t at, const char *packed,
                    uint64_t size);
void ps_view_pack(const struct ps_view *view, const char *base, uint64_t at, char *packed,
                  uint64_t size);

/* Zeroes the view's bytes from `at` to its end. */
void ps_view_zero(const struct ps_view *view, char *base, uint64_t at);

#endif
