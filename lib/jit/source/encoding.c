#include "jit/source/encoding.h"

#include <string.h>

enum { BYTE_ORDER_MARK = 0xFEFF, END_OF_FILE_MARK = 0x1A };

struct encoding {
    size_t width;
    bool big_endian;
};

static uint32_t unit_at(const char *data, struct encoding encoding)
{
    uint32_t unit = 0;
    for (size_t i = 0; i < encoding.width; i++)
        unit = unit << 8 | (unsigned char)data[encoding.big_endian ? i : encoding.width - 1 - i];
    return unit;
}

static bool is_ascii(uint32_t unit)
{
    return unit > 0 && unit < 0x80;
}

/* Without a mark, source starts with two ASCII characters, if only those of a comment. */
static struct encoding detect(const char *data, size_t size)
{
    static const struct encoding wide[] = {{4, false}, {4, true}, {2, false}, {2, true}};
    for (const struct encoding *each = wide; each < wide + sizeof wide / sizeof *wide; each++) {
        uint32_t first = size >= each->width ? unit_at(data, *each) : 0;
        if (first == BYTE_ORDER_MARK || (is_ascii(first) && size >= 2 * each->width &&
                                         is_ascii(unit_at(data + each->width, *each))))
            return *each;
    }
    return (struct encoding){1, false};
}

static void put_character(struct ps_bytes *text, uint32_t point)
{
    static const unsigned char leads[] = {0, 0, 0xC0, 0xE0, 0xF0};
    if (point > 0x10FFFF || (point >= 0xD800 && point < 0xE000))
        point = 0xFFFD;
    size_t length = 1U + (point >= 0x80) + (point >= 0x800) + (point >= 0x10000);
    unsigned char bytes[4];
    for (size_t i = length - 1; i > 0; i--, point >>= 6)
        bytes[i] = (unsigned char)(0x80 | (point & 0x3F));
    bytes[0] = (unsigned char)(leads[length] | point);
    ps_bytes_put(text, bytes, length);
}

static void put_wide(struct ps_bytes *text, const char *data, size_t size, struct encoding encoding)
{
    for (size_t at = 0; at + encoding.width <= size; at += encoding.width) {
        uint32_t point = unit_at(data + at, encoding);
        bool leads_pair = encoding.width == 2 && point >> 10 == 0xD800 >> 10 && at + 4 <= size;
        if (leads_pair && unit_at(data + at + 2, encoding) >> 10 == 0xDC00 >> 10) {
            at += 2;
            point = 0x10000 + ((point & 0x3FF) << 10 | (unit_at(data + at, encoding) & 0x3FF));
        }
        put_character(text, point);
    }
}

/* A carriage return is a line end, unless more of them and a line feed follow. */
static size_t end_lines_plainly(char *to, const char *from, const char *end)
{
    const char *start = to;
    while (from < end) {
        size_t returns = strspn(from, "\r");
        if (returns > 0 && from[returns] != '\n')
            to = (char *)memset(to, '\n', returns) + returns;
        from += returns;
        if (from < end)
            *to++ = *from++;
    }
    return (size_t)(to - start);
}

size_t ps_decode_text(const char *data, size_t size, struct ps_bytes *text)
{
    struct encoding encoding = detect(data, size);
    ps_bytes_put(text, data, encoding.width == 1 ? size : 0);
    if (encoding.width > 1)
        put_wide(text, data, size, encoding);
    if (text->failed)
        return 0;

    size_t mark = strncmp(text->data, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0;
    text->size = end_lines_plainly(text->data, text->data + mark, text->data + text->size);
    /* A size from sizeof counts the string's own end. */
    while (text->size > 0 &&
           (text->data[text->size - 1] == '\0' || text->data[text->size - 1] == END_OF_FILE_MARK))
        text->size--;
    text->data[text->size] = '\0';

    size_t line = 1;
    for (const char *next = text->data; *next; next++)
        line += *next == '\n';
    return strlen(text->data) == text->size ? 0 : line;
}
