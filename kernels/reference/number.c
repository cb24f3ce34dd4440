/* Conversions between element types. */
#include "kernels/reference/number.h"
#include "kernels/reference/kernels.h"

#include <math.h>
#include <string.h>

enum {
    F16_FRACTION_BITS = 10,
    F16_BIAS = 15,
    BF16_FRACTION_BITS = 7,
    F32_FRACTION_BITS = 23,
    F32_BIAS = 127,
    F64_FRACTION_BITS = 52,
    F64_BIAS = 1023
};

static float float_from_bits(uint32_t bits)
{
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static float widen_bf16(uint16_t half)
{
    return float_from_bits((uint32_t)half << 16);
}

static uint32_t bits_of_float(float value)
{
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

/* Masks take the place of branches, so that the loop that widens weights is vectorized. */
static float widen_f16(uint16_t half)
{
    int32_t magnitude = half & 0x7fff;
    int32_t exponent = magnitude >> F16_FRACTION_BITS;
    uint32_t subnormal_mask = -(uint32_t)(exponent == 0);
    uint32_t special_mask = -(uint32_t)(exponent == 0x1f);
    uint32_t subnormal = bits_of_float((float)magnitude * 0x1p-24F);
    uint32_t normal = ((uint32_t)magnitude << (F32_FRACTION_BITS - F16_FRACTION_BITS)) +
                      ((F32_BIAS - F16_BIAS) << F32_FRACTION_BITS);
    normal |= special_mask & 0xffU << F32_FRACTION_BITS;
    uint32_t sign = (uint32_t)(half & 0x8000) << 16;
    return float_from_bits(sign | (subnormal & subnormal_mask) | (normal & ~subnormal_mask));
}

/* Rounds to either 16-bit format in one step, since going through f32 would round twice. */
static uint16_t narrow(number value, int fraction_bits)
{
    int bias = (1 << (14 - fraction_bits)) - 1;
    uint64_t infinity = (uint64_t)(2 * bias + 1) << fraction_bits;
    uint64_t sign = value.bits >> 63 << 15;
    if (isnan(value.real)) {
        return (uint16_t)(sign | infinity | 1U << (fraction_bits - 1));
    }
    uint64_t leading_one = UINT64_C(1) << F64_FRACTION_BITS;
    uint64_t significand = (value.bits & (leading_one - 1)) | leading_one;
    int exponent = (int)(value.bits >> F64_FRACTION_BITS & 0x7ff) - F64_BIAS + bias;
    int dropped = F64_FRACTION_BITS - fraction_bits;
    if (exponent < 1) {
        dropped = dropped + 1 - exponent < 63 ? dropped + 1 - exponent : 63;
        exponent = 1;
    }
    uint64_t under_half = (UINT64_C(1) << (dropped - 1)) - 1;
    uint64_t rounded = (significand + under_half + (significand >> dropped & 1)) >> dropped;
    /* The leading one, and any carry out of the rounding, add to the exponent. */
    uint64_t magnitude = ((uint64_t)(exponent - 1) << fraction_bits) + rounded;
    return (uint16_t)(sign | (magnitude < infinity ? magnitude : infinity));
}

number number_decode(tenon_element_type type, const void *data, int64_t index)
{
    switch (type) {
    case TENON_F32:
        return (number){.real = ((const float *)data)[index]};
    case TENON_F16:
        return (number){.real = widen_f16(((const uint16_t *)data)[index])};
    case TENON_BF16:
        return (number){.real = widen_bf16(((const uint16_t *)data)[index])};
    case TENON_F64:
        return (number){.real = ((const double *)data)[index]};
    case TENON_I8:
        return (number){.bits = (uint64_t)((const int8_t *)data)[index]};
    case TENON_I16:
        return (number){.bits = (uint64_t)((const int16_t *)data)[index]};
    case TENON_I32:
        return (number){.bits = (uint64_t)((const int32_t *)data)[index]};
    case TENON_U8:
        return (number){.bits = ((const uint8_t *)data)[index]};
    case TENON_U16:
        return (number){.bits = ((const uint16_t *)data)[index]};
    case TENON_U32:
        return (number){.bits = ((const uint32_t *)data)[index]};
    case TENON_I64:
    case TENON_U64:
        return (number){.bits = ((const uint64_t *)data)[index]};
    case TENON_BOOL:
        return (number){.bits = ((const uint8_t *)data)[index] != 0};
    }
    return (number){0};
}

void number_encode(tenon_element_type type, void *data, int64_t index, number value)
{
    switch (type) {
    case TENON_F32:
        ((float *)data)[index] = (float)value.real;
        break;
    case TENON_F16:
        ((uint16_t *)data)[index] = narrow(value, F16_FRACTION_BITS);
        break;
    case TENON_BF16:
        ((uint16_t *)data)[index] = narrow(value, BF16_FRACTION_BITS);
        break;
    case TENON_F64:
        ((double *)data)[index] = value.real;
        break;
    case TENON_I8:
    case TENON_U8:
        ((uint8_t *)data)[index] = (uint8_t)value.bits;
        break;
    case TENON_I16:
    case TENON_U16:
        ((uint16_t *)data)[index] = (uint16_t)value.bits;
        break;
    case TENON_I32:
    case TENON_U32:
        ((uint32_t *)data)[index] = (uint32_t)value.bits;
        break;
    case TENON_I64:
    case TENON_U64:
        ((uint64_t *)data)[index] = value.bits;
        break;
    case TENON_BOOL:
        ((uint8_t *)data)[index] = value.bits != 0;
        break;
    }
}

number number_highest(tenon_element_type type)
{
    const tenon_element_traits *traits = tenon_element(type);
    if (traits->is_float) {
        return (number){.real = INFINITY};
    }
    size_t value_bits = type == TENON_BOOL ? 1 : 8 * traits->bytes - traits->is_signed;
    return (number){.bits = value_bits < 64 ? (UINT64_C(1) << value_bits) - 1 : UINT64_MAX};
}

number number_lowest(tenon_element_type type)
{
    const tenon_element_traits *traits = tenon_element(type);
    if (traits->is_float) {
        return (number){.real = -INFINITY};
    }
    return (number){.bits = traits->is_signed ? ~number_highest(type).bits : 0};
}

static number real_to_integer(double value, tenon_element_type to)
{
    if (to == TENON_BOOL) {
        return (number){.bits = value != 0};
    }
    if (isnan(value)) {
        return (number){.bits = 0};
    }
    if (value >= (double)number_highest(to).bits) {
        return number_highest(to);
    }
    if (value <= (double)(int64_t)number_lowest(to).bits) {
        return number_lowest(to);
    }
    return (number){.bits = value < 0 ? (uint64_t)(int64_t)value : (uint64_t)value};
}

static number integer_to_real(uint64_t bits, bool is_signed, tenon_element_type to)
{
    /* Small integers need no branch on their sign, which random weights would mispredict. */
    if (is_signed && (int64_t)bits == (int32_t)bits) {
        return (number){.real = (int32_t)bits};
    }
    bool negative = is_signed && (int64_t)bits < 0;
    uint64_t magnitude = negative ? 0 - bits : bits;
    /* A narrower float must not be rounded twice, so fold what a double drops into one bit. */
    if (to != TENON_F64 && magnitude >> 53 && magnitude & 0x7ff) {
        magnitude = (magnitude & ~UINT64_C(0x7ff)) | 0x800;
    }
    return (number){.real = negative ? -(double)magnitude : (double)magnitude};
}

number number_cast(number value, tenon_element_type from, tenon_element_type to)
{
    const tenon_element_traits *source = tenon_element(from);
    if (source->is_float == tenon_element(to)->is_float) {
        return value;
    }
    return source->is_float ? real_to_integer(value.real, to)
                            : integer_to_real(value.bits, source->is_signed, to);
}

static void cast_all(const reference_call *call, tenon_element_type from, tenon_element_type to)
{
    const void *source = call->inputs[0].data;
    void *destination = call->outputs[0].data;
    int64_t count = tenon_shape_elements(call->inputs[0].shape);
    for (int64_t i = 0; i < count; i++) {
        number_encode(to, destination, i, number_cast(number_decode(from, source, i), from, to));
    }
}

SPECIALIZED bool reference_cast(reference_call *call)
{
    tenon_element_type from = call->inputs[0].type;
    tenon_element_type to = call->outputs[0].type;
    if (from == TENON_F16 && to == TENON_F32) {
        cast_all(call, TENON_F16, TENON_F32);
    } else if (from == TENON_F32 && to == TENON_F16) {
        cast_all(call, TENON_F32, TENON_F16);
    } else if (from == TENON_I8 && to == TENON_U8) {
        cast_all(call, TENON_I8, TENON_U8);
    } else if (to == TENON_F32) {
        cast_all(call, from, TENON_F32);
    } else {
        cast_all(call, from, to);
    }
    return true;
}

double reference_load_real(tenon_element_type type, const void *data, int64_t index)
{
    return number_cast(number_decode(type, data, index), type, TENON_F64).real;
}

int64_t reference_load_integer(tenon_element_type type, const void *data, int64_t index)
{
    return (int64_t)number_cast(number_decode(type, data, index), type, TENON_I64).bits;
}

void reference_store_real(tenon_element_type type, void *data, int64_t index, double value)
{
    number_encode(type, data, index, number_cast((number){.real = value}, TENON_F64, type));
}

void reference_store_integer(tenon_element_type type, void *data, int64_t index, int64_t value)
{
    number wide = {.bits = (uint64_t)value};
    number_encode(type, data, index, number_cast(wide, TENON_I64, type));
}
