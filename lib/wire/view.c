#include "wire/view.h"

#include "base/streaming.h"

bool ps_view_rows_meet(const struct ps_view *first, const struct ps_view *second)
{
    uint64_t period = ps_common_divisor(first->pitch, second->pitch);
    if (first->width == 0 || period == 0)
        return true;
    uint64_t phase = (second->offset - first->offset) % period;
    return phase < first->width || (second->width ? second->width : second->size) > period - phase;
}

/* A position in a view, and the bytes from there to the end of its row. */
struct cursor {
    uint64_t offset;
    uint64_t left;
};

static struct cursor seek(const struct ps_view *view, uint64_t at)
{
    if (view->width == 0)
        return (struct cursor){view->offset + at, view->size - at};
    return (struct cursor){view->offset + at / view->width * view->pitch + at % view->width,
                           view->width - at % view->width};
}

/* Where rows are copied to or from. */
struct side {
    char *start;
    uint64_t step;
};

/* Large views use non-temporal stores. Other threads copy them than the one that reads them, so
 * they would be in the wrong core's cache anyway. */
static void copy_piece(const struct ps_view *view, char *to, const char *from, uint64_t size)
{
    enum { LARGE_VIEW_BYTES = 256 << 10, LONG_PIECE_BYTES = 16 << 10 };
    if (size >= LONG_PIECE_BYTES && view->size >= LARGE_VIEW_BYTES)
        ps_copy_past_caches(to, from, size);
    else
        memcpy(to, from, size);
}

static inline void copy_rows_of(size_t width, struct side to, struct side from, uint64_t count)
{
    for (uint64_t row = 0; row < count; row++)
        memcpy(to.start + row * to.step, from.start + row * from.step, width);
}

/* With a constant width, a row is one load and one store, and not a call. */
static void copy_rows(const struct ps_view *view, struct side to, struct side from, uint64_t width,
                      uint64_t count)
{
    if (width == 1)
        copy_rows_of(1, to, from, count);
    else if (width == 2)
        copy_rows_of(2, to, from, count);
    else if (width == 4)
        copy_rows_of(4, to, from, count);
    else if (width == 8)
        copy_rows_of(8, to, from, count);
    else
        for (uint64_t row = 0; row < count; row++)
            copy_piece(view, to.start + row * to.step, from.start + row * from.step, width);
}

/* It copies the rest of a row, then whole rows, and then the start of one. */
static inline void copy_view(const struct ps_view *view, char *base, uint64_t at, char *packed,
                             uint64_t size, bool packs)
{
    for (uint64_t done = 0; done < size;) {
        struct cursor cursor = seek(view, at + done);
        uint64_t width = ps_min(cursor.left, size - done);
        uint64_t count = width > 0 && width == view->width ? (size - done) / width : 1;
        struct side sides[] = {{base + cursor.offset, view->pitch}, {packed + done, width}};
        if (count == 1)
            copy_piece(view, sides[packs].start, sides[!packs].start, width);
        else
            copy_rows(view, sides[packs], sides[!packs], width, count);
        done += width * count;
    }
}

void ps_view_unpack(const struct ps_view *view, char *base, uint64_t at, const char *packed,
                    uint64_t size)
{
    copy_view(view, base, at, (char *)packed, size, false);
}

void ps_view_pack(const struct ps_view *view, const char *base, uint64_t at, char *packed,
                  uint64_t size)
{
    copy_view(view, (char *)base, at, packed, size, true);
}

void ps_view_zero(const struct ps_view *view, char *base, uint64_t at)
{
    while (at < view->size) {
        struct cursor cursor = seek(view, at);
        uint64_t size = ps_min(cursor.left, view->size - at);
        memset(base + cursor.offset, 0, size);
        at += size;
    }
}
