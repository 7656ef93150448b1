#include "arrays.h"

#include <math.h>
#include <string.h>

size_t size_of(uint32_t type)
{
    if (is_float(type))
        return type == PENSTOCK_F32 ? 4 : 8;
    return (size_t)1 << (type - PENSTOCK_I8) % 4;
}

bool is_float(uint32_t type)
{
    return type >= PENSTOCK_F32;
}

static uint64_t random_bits(void)
{
    static uint64_t state = UINT64_C(0x9E3779B97F4A7C15);
    state ^= state << 13;
    state ^= state >> 7;
    state ^= state << 17;
    return state;
}

uint64_t random_below(uint64_t limit)
{
    return random_bits() % limit;
}

static unsigned char *element(struct array array, size_t index)
{
    if (index >= array.count)
        fail_msg("the reference reaches element %zu of %zu", index, array.count);
    return array.bytes + index * size_of(array.type);
}

/* An integer, extended to 64 bits. */
static uint64_t bits_at(struct array array, size_t index)
{
    uint64_t bits = 0, sign = UINT64_C(1) << (8 * size_of(array.type) - 1);
    memcpy(&bits, element(array, index), size_of(array.type));
    return array.type <= PENSTOCK_I64 ? (bits ^ sign) - sign : bits;
}

static void set_bits(struct array array, size_t index, uint64_t bits)
{
    memcpy(element(array, index), &bits, size_of(array.type));
}

double value_at(struct array array, size_t index)
{
    const void *at = element(array, index);
    if (is_float(array.type))
        return array.type == PENSTOCK_F32 ? (double)*(const float *)at : *(const double *)at;
    uint64_t bits = bits_at(array, index);
    return array.type == PENSTOCK_U64 ? (double)bits : (double)(int64_t)bits;
}

void set_value(struct array array, size_t index, double value)
{
    void *at = element(array, index);
    if (array.type == PENSTOCK_F32)
        *(float *)at = (float)value;
    else if (array.type == PENSTOCK_F64)
        *(double *)at = value;
    else
        set_bits(array, index, (uint64_t)(int64_t)value);
}

void copy_element(struct array to, size_t to_index, struct array from, size_t from_index)
{
    memcpy(element(to, to_index), element(from, from_index), size_of(to.type));
}

void add_product(struct array sums, size_t index, struct array a, size_t a_index, struct array b,
                 size_t b_index)
{
    if (!is_float(sums.type)) {
        set_bits(sums, index, bits_at(sums, index) + bits_at(a, a_index) * bits_at(b, b_index));
        return;
    }
    double p = value_at(a, a_index), q = value_at(b, b_index), sum = value_at(sums, index);
    set_value(sums, index,
              sums.type == PENSTOCK_F32 ? (double)fmaf((float)p, (float)q, (float)sum)
                                        : fma(p, q, sum));
}

struct array poisoned_array(struct rig *rig, uint32_t type, size_t count)
{
    penstock_buffer *buffer = rig_buffer(rig, NULL, (count + 1) * size_of(type));
    return (struct array){type, count, buffer, penstock_buffer_data(buffer)};
}

struct array random_array(struct rig *rig, uint32_t type, size_t count)
{
    struct array array = poisoned_array(rig, type, count);
    for (size_t i = 0; i < count; i++) {
        if (is_float(type))
            set_value(array, i, (double)(int64_t)random_bits() * 0x1p-63);
        else
            set_bits(array, i, random_bits());
    }
    return array;
}

void release_array(struct array array)
{
    assert_ok(penstock_buffer_release(array.buffer));
}

void assert_same_elements(struct array found, struct array expected)
{
    assert_int_equal(found.count, expected.count);
    for (size_t i = 0; i < found.count; i++)
        if (bits_at(found, i) != bits_at(expected, i))
            fail_msg("element %zu of %zu is %.17g, and not %.17g", i, found.count,
                     value_at(found, i), value_at(expected, i));
}

penstock_binding bind_array(struct array array)
{
    return penstock_bind_range(array.buffer, 0, array.count * size_of(array.type));
}

struct array padded_array(struct rig *rig, struct array packed, size_t width)
{
    struct array padded = poisoned_array(rig, packed.type, packed.count / width * (width + 1));
    for (size_t i = 0; i < packed.count; i++)
        copy_element(padded, i + i / width, packed, i);
    return padded;
}

penstock_binding bind_padded(struct array padded, size_t width)
{
    size_t size = size_of(padded.type);
    return penstock_bind_view(padded.buffer, 0, width * size, (width + 1) * size);
}

void open_without_standby(struct rig *rig)
{
    rig_open(rig, (penstock_options){.flags = PENSTOCK_NO_STANDBY}, NULL);
}

void use_program(struct rig *rig, penstock_program *program)
{
    assert_ok(penstock_program_wait(program, -1));
    assert_string_equal(penstock_program_log(program), "");
    rig->program = program;
}

void plan_images(struct rig *rig, uint32_t slot_flags)
{
    assert_ok(rig_plan(rig, (penstock_pipeline_options){
                                SLOTS({"x", PENSTOCK_SLOT_INPUT, slot_flags},
                                      {POISONED_Y, slot_flags}, {"width", PENSTOCK_SLOT_SCALAR}),
                                .flags = PENSTOCK_PIPELINE_CHECKED}));
}

int run_image(struct rig *rig, size_t items, penstock_binding x, penstock_binding y, size_t width)
{
    return rig_run(rig,
                   (penstock_batch){.items = items, BINDINGS(x, y, penstock_bind_uint(width))});
}
