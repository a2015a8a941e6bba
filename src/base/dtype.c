#include "base/dtype.h"

#include <math.h>
#include <string.h>

#include "base/memory.h"

static const struct {
    const char *name;
    size_t size;
    int64_t least;
    uint64_t most;
} dtypes[] = {
    [RH_BOOL] = {"bool", 1, 0, 1},
    [RH_INT8] = {"int8", 1, INT8_MIN, INT8_MAX},
    [RH_INT16] = {"int16", 2, INT16_MIN, INT16_MAX},
    [RH_INT32] = {"int32", 4, INT32_MIN, INT32_MAX},
    [RH_INT64] = {"int64", 8, INT64_MIN, INT64_MAX},
    [RH_UINT8] = {"uint8", 1, 0, UINT8_MAX},
    [RH_UINT16] = {"uint16", 2, 0, UINT16_MAX},
    [RH_UINT32] = {"uint32", 4, 0, UINT32_MAX},
    [RH_UINT64] = {"uint64", 8, 0, UINT64_MAX},
    [RH_FLOAT16] = {"float16", 2, 0, 0},
    [RH_BFLOAT16] = {"bfloat16", 2, 0, 0},
    [RH_FLOAT32] = {"float32", 4, 0, 0},
    [RH_FLOAT64] = {"float64", 8, 0, 0},
    [RH_FLOAT8_E4M3FN] = {"float8_e4m3fn", 1, 0, 0},
    [RH_QINT8] = {"qint8", 1, 0, 0},
};

typedef union element {
    uint8_t u8;
    uint16_t u16;
    uint32_t u32;
    uint64_t u64;
    int8_t i8;
    int16_t i16;
    int32_t i32;
    int64_t i64;
    float f32;
    double f64;
} element;

const char *rh_dtype_name(rh_dtype dtype)
{
    return (size_t)dtype < RH_I_COUNT_OF(dtypes) ? dtypes[dtype].name : NULL;
}

size_t rh_dtype_size(rh_dtype dtype)
{
    return (size_t)dtype < RH_I_COUNT_OF(dtypes) ? dtypes[dtype].size : 0;
}

rh_dtype rh_i_dtype_named(const char *name)
{
    for (rh_dtype dtype = RH_BOOL; dtype < RH_I_COUNT_OF(dtypes); dtype++)
        if (strcmp(dtypes[dtype].name, name) == 0)
            return dtype;
    return RH_DTYPE_NONE;
}

long double rh_i_dtype_value(rh_dtype dtype, const void *values, size_t index)
{
    element item = {.u64 = 0};
    memcpy(&item, (const char *)values + index * dtypes[dtype].size, dtypes[dtype].size);
    switch (dtype) {
    case RH_BOOL: return item.u8 != 0;
    case RH_INT8: return item.i8;
    case RH_INT16: return item.i16;
    case RH_INT32: return item.i32;
    case RH_INT64: return (long double)item.i64;
    case RH_UINT8: return item.u8;
    case RH_UINT16: return item.u16;
    case RH_UINT32: return item.u32;
    case RH_UINT64: return (long double)item.u64;
    case RH_FLOAT32: return item.f32;
    case RH_FLOAT64: return item.f64;
    case RH_FLOAT8_E4M3FN: return rh_i_float8_value(item.u8);
    case RH_QINT8: return item.i8 == RH_I_QINT8_NAN ? NAN : (float)item.i8;
    default: return rh_i_half_value(dtype, item.u16);
    }
}

/* Rounding to an odd float first makes the second rounding, to fewer bits, come out as one. */
static float round_to_odd(long double value)
{
    element item = {.f32 = (float)value};
    if (isfinite(item.f32) && item.f32 != value && item.u32 % 2 == 0)
        item.u32 += fabsl(item.f32) < fabsl(value) ? 1 : UINT32_MAX;
    return item.f32;
}

static bool make_integer(rh_dtype dtype, long double value, element *item)
{
    if (!(value >= (long double)dtypes[dtype].least && value <= (long double)dtypes[dtype].most))
        return false;
    uint64_t bits = value < 0 ? (uint64_t)(int64_t)value : (uint64_t)value;
    switch (dtypes[dtype].size) {
    case 1: item->u8 = (uint8_t)bits; break;
    case 2: item->u16 = (uint16_t)bits; break;
    case 4: item->u32 = (uint32_t)bits; break;
    default: item->u64 = bits;
    }
    return value == (value < 0 ? (long double)(int64_t)bits : (long double)bits);
}

static rh_status convert_each(rh_dtype from, const void *values, size_t count, rh_dtype to,
                              char *out)
{
    for (size_t i = 0; i < count; i++) {
        long double value = rh_i_dtype_value(from, values, i);
        element item = {.u64 = 0};
        if (to == RH_FLOAT64)
            item.f64 = (double)value;
        else if (to == RH_FLOAT32)
            item.f32 = (float)value;
        else if (rh_i_dtype_is_float(to))
            item.u16 = rh_i_half_bits(to, round_to_odd(value));
        else if (to == RH_FLOAT8_E4M3FN ? !rh_i_float8_bits(round_to_odd(value), &item.u8)
                                        : !make_integer(to, value, &item))
            return rh_i_fail(RH_ERR_RANGE, "%s cannot hold the value %.20Lg", dtypes[to].name,
                             value);
        memcpy(out + i * dtypes[to].size, &item, dtypes[to].size);
    }
    return RH_OK;
}

/* Integer features are widened for every batch, so they get plain loops. */
static bool integers_to_float32(rh_dtype from, const char *values, size_t count, char *out)
{
#define WIDEN(type)                                                                                \
    for (size_t i = 0; i < count; i++) {                                                           \
        type value;                                                                                \
        memcpy(&value, values + i * sizeof value, sizeof value);                                   \
        memcpy(out + i * sizeof(float), &(float){(float)value}, sizeof(float));                    \
    }                                                                                              \
    return true
    switch (from) {
    case RH_INT8: WIDEN(int8_t);
    case RH_INT16: WIDEN(int16_t);
    case RH_INT32: WIDEN(int32_t);
    case RH_INT64: WIDEN(int64_t);
    case RH_UINT8: WIDEN(uint8_t);
    default: return false;
    }
#undef WIDEN
}

static bool is_half(rh_dtype dtype)
{
    return dtype == RH_FLOAT16 || dtype == RH_BFLOAT16;
}

rh_status rh_dtype_convert(rh_dtype from, const void *values, size_t count, rh_dtype to, void *out)
{
    if (!rh_dtype_size(from) || !rh_dtype_size(to))
        return rh_i_fail(RH_ERR_ARGUMENT, "%d is not an element type",
                         (int)(rh_dtype_size(from) ? to : from));
    if (from != to && (from == RH_QINT8 || to == RH_QINT8))
        return rh_i_fail(RH_ERR_ARGUMENT, "qint8 cannot be converted without its scales");
    if (count == 0)
        return RH_OK;
    if (!values || !out)
        return rh_i_fail(RH_ERR_ARGUMENT, "converting %zu elements needs values and a result",
                         count);
    if (from == to)
        memmove(out, values, count * dtypes[to].size);
    else if (from == RH_FLOAT8_E4M3FN && rh_i_dtype_is_float(to))
        rh_i_narrow_widen(from, NULL, values, count, to, out);
    else if (is_half(from) && to == RH_FLOAT32)
        rh_i_half_widen(from, values, count, out);
    else if (from == RH_FLOAT32 && is_half(to))
        rh_i_half_narrow(to, values, count, out);
    else if (to != RH_FLOAT32 || !integers_to_float32(from, values, count, out))
        return convert_each(from, values, count, to, out);
    return RH_OK;
}
