#include "base/dtype.h"

#include <float.h>
#include <math.h>
#include <string.h>

#include "base/memory.h"

#ifdef __x86_64__
#include <immintrin.h>
#endif

static uint32_t bits_of(float value)
{
    uint32_t bits = 0;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static float float_of(uint32_t bits)
{
    float value = 0;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static uint32_t shift_rounding(uint32_t bits, unsigned shift)
{
    return (bits + (1U << (shift - 1)) - 1 + ((bits >> shift) & 1)) >> shift;
}

/* NaNs become quiet and keep their leading payload, as the vector instructions have it. */
static float float16_value(uint32_t bits)
{
    uint32_t sign = (bits & 0x8000) << 16;
    uint32_t rest = bits & 0x7fff;
    if (rest >= 0x7c00)
        return float_of(sign | 0x7f800000 | rest << 13 | (rest > 0x7c00 ? 0x400000 : 0));
    if (rest < 0x400)
        return float_of(sign | bits_of((float)rest * 0x1p-24F));
    return float_of(sign | ((rest << 13) + (112U << 23)));
}

static uint32_t float16_magnitude(uint32_t rest)
{
    if (rest > 0x7f800000)
        return 0x7e00 | ((rest >> 13) & 0x3ff);
    if (rest >= 0x47800000)
        return 0x7c00;
    if (rest >= 0x38800000)
        return shift_rounding(rest - (112U << 23), 13);
    if (rest < 0x33000000)
        return 0;
    return shift_rounding((rest & 0x7fffff) | 0x800000, 126 - (rest >> 23));
}

float rh_i_half_value(rh_dtype half, uint16_t bits)
{
    return half == RH_BFLOAT16 ? float_of((uint32_t)bits << 16) : float16_value(bits);
}

uint16_t rh_i_half_bits(rh_dtype half, float value)
{
    uint32_t bits = bits_of(value);
    uint32_t rest = bits & 0x7fffffff;
    if (half == RH_FLOAT16)
        return (uint16_t)(((bits >> 16) & 0x8000) | float16_magnitude(rest));
    return (uint16_t)(rest > 0x7f800000 ? (bits >> 16) | 0x40 : shift_rounding(bits, 16));
}

#ifdef __x86_64__
/* Returns how many elements it did. Every processor with AVX2 has F16C. */
__attribute__((target("avx2,f16c"))) static size_t widen_by_eight(rh_dtype half, const char *values,
                                                                  size_t count, char *floats)
{
    size_t done = 0;
    for (; done + 8 <= count; done += 8) {
        __m128i narrow = _mm_loadu_si128((const void *)(values + 2 * done));
        __m256i wide = half == RH_FLOAT16 ? _mm256_castps_si256(_mm256_cvtph_ps(narrow))
                                          : _mm256_slli_epi32(_mm256_cvtepu16_epi32(narrow), 16);
        _mm256_storeu_si256((void *)(floats + 4 * done), wide);
    }
    return done;
}

__attribute__((target("avx2,f16c"))) static __m128i eight_bfloat16(__m256 floats)
{
    __m256i bits = _mm256_castps_si256(floats);
    __m256i high = _mm256_srli_epi32(bits, 16);
    __m256i bias =
        _mm256_add_epi32(_mm256_and_si256(high, _mm256_set1_epi32(1)), _mm256_set1_epi32(0x7fff));
    __m256i rounded = _mm256_srli_epi32(_mm256_add_epi32(bits, bias), 16);
    __m256i is_nan = _mm256_castps_si256(_mm256_cmp_ps(floats, floats, _CMP_UNORD_Q));
    __m256i all =
        _mm256_blendv_epi8(rounded, _mm256_or_si256(high, _mm256_set1_epi32(0x40)), is_nan);
    return _mm_packus_epi32(_mm256_castsi256_si128(all), _mm256_extracti128_si256(all, 1));
}

__attribute__((target("avx2,f16c"))) static size_t
narrow_by_eight(rh_dtype half, const char *floats, size_t count, char *out)
{
    size_t done = 0;
    for (; done + 8 <= count; done += 8) {
        __m256 wide = _mm256_loadu_ps((const void *)(floats + 4 * done));
        __m128i narrow = half == RH_FLOAT16 ? _mm256_cvtps_ph(wide, _MM_FROUND_TO_NEAREST_INT)
                                            : eight_bfloat16(wide);
        _mm_storeu_si128((void *)(out + 2 * done), narrow);
    }
    return done;
}
#endif

void rh_i_half_widen(rh_dtype half, const void *values, size_t count, void *floats)
{
    size_t done = 0;
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx2"))
        done = widen_by_eight(half, values, count, floats);
#endif
    for (; done < count; done++) {
        uint16_t bits = 0;
        memcpy(&bits, (const char *)values + 2 * done, sizeof bits);
        float value = rh_i_half_value(half, bits);
        memcpy((char *)floats + 4 * done, &value, sizeof value);
    }
}

void rh_i_half_narrow(rh_dtype half, const void *floats, size_t count, void *out)
{
    size_t done = 0;
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx2"))
        done = narrow_by_eight(half, floats, count, out);
#endif
    for (size_t i = done; i < count; i++) {
        float value = 0;
        memcpy(&value, (const char *)floats + 4 * i, sizeof value);
        uint16_t bits = rh_i_half_bits(half, value);
        memcpy((char *)out + 2 * i, &bits, sizeof bits);
    }
}

enum { SIGN = 0x80, FLOAT8_NAN = 0x7f, LANES = 8, CHUNK = 256 };

/* Shifted into place, the bits of a float8 are those of a float16 that is 256 times smaller. */
static float float8_value(uint8_t bits)
{
    unsigned rest = bits & FLOAT8_NAN;
    float size =
        rest == FLOAT8_NAN ? NAN : 256 * rh_i_half_value(RH_FLOAT16, (uint16_t)(rest << 7));
    return bits & SIGN ? -size : size;
}

bool rh_i_float8_bits(float value, uint8_t *bits)
{
    float size = fabsf(value);
    uint32_t rest = 0;
    memcpy(&rest, &size, sizeof rest);
    if (!(size <= RH_I_FLOAT8_LIMIT))
        rest = FLOAT8_NAN;
    else if (size < 0x1p-6F)
        rest = (uint32_t)lrintf(size / RH_I_FLOAT8_LEAST);
    else
        rest = (rest - (120U << 23) + 0x7ffff + ((rest >> 20) & 1)) >> 20;
    *bits = (uint8_t)((signbit(value) ? SIGN : 0) | rest);
    return !(size > RH_I_FLOAT8_LIMIT);
}

/* A scale is never subnormal, since a program may have set the processor to take those for 0. */
float rh_i_qint8_scale(float greatest)
{
    float scale = greatest > 0 ? fmaxf(greatest / RH_I_QINT8_MOST, FLT_MIN) : 1;
    return isinf(scale * RH_I_QINT8_MOST) ? nextafterf(scale, 0) : scale;
}

int8_t rh_i_qint8_code(double value, float scale)
{
    return (int8_t)(isnan(value) ? RH_I_QINT8_NAN : lrint(value / scale));
}

#ifdef __x86_64__
#define VECTOR_CODE __attribute__((target("avx2,f16c")))

VECTOR_CODE static __m256 eight_float8(__m128i bytes)
{
    __m128i shifted = _mm_slli_epi16(_mm_cvtepi8_epi16(bytes), 7); /* The sign is there twice. */
    __m128i rest = _mm_and_si128(shifted, _mm_set1_epi16(FLOAT8_NAN << 7));
    __m128i is_nan = _mm_cmpeq_epi16(rest, _mm_set1_epi16(FLOAT8_NAN << 7));
    __m128i size = _mm_blendv_epi8(rest, _mm_set1_epi16(0x7e00), is_nan);
    __m128i half = _mm_or_si128(size, _mm_and_si128(shifted, _mm_set1_epi16(INT16_MIN)));
    return _mm256_mul_ps(_mm256_cvtph_ps(half), _mm256_set1_ps(256));
}

VECTOR_CODE static __m256 eight_qint8(__m128i bytes, const float *scales)
{
    __m256i codes = _mm256_cvtepi8_epi32(bytes);
    __m256i is_nan = _mm256_cmpeq_epi32(codes, _mm256_set1_epi32(RH_I_QINT8_NAN));
    __m256 values = _mm256_mul_ps(_mm256_cvtepi32_ps(codes), _mm256_loadu_ps(scales));
    return _mm256_blendv_ps(values, _mm256_set1_ps(NAN), _mm256_castsi256_ps(is_nan));
}

/* count is at least LANES. The last step may overlap the one before. */
VECTOR_CODE static void widen_codes_by_eight(const float *scales, const uint8_t *values,
                                             size_t count, char *floats)
{
    for (size_t next = 0; next < count; next += LANES) {
        size_t at = rh_i_min(next, count - LANES);
        __m128i bytes = _mm_loadl_epi64((const void *)(values + at));
        _mm256_storeu_ps((void *)(floats + at * sizeof(float)),
                         scales ? eight_qint8(bytes, scales + at) : eight_float8(bytes));
    }
}
#endif

/* scales is NULL for float8. */
static void to_float32(const float *scales, const uint8_t *values, size_t count, char *floats)
{
#ifdef __x86_64__
    if (count >= LANES && __builtin_cpu_supports("avx2")) {
        widen_codes_by_eight(scales, values, count, floats);
        return;
    }
#endif
    for (size_t i = 0; i < count; i++) {
        int8_t code = (int8_t)values[i];
        float value = !scales                  ? float8_value(values[i])
                      : code == RH_I_QINT8_NAN ? NAN
                                               : (float)code * scales[i];
        memcpy(floats + i * sizeof value, &value, sizeof value);
    }
}

void rh_i_narrow_widen(rh_dtype from, const float *scales, const void *values, size_t count,
                       rh_dtype to, void *out)
{
    bool is_scaled = from == RH_QINT8;
    if (to == RH_FLOAT32) {
        to_float32(is_scaled ? scales : NULL, values, count, out);
        return;
    }
    for (size_t done = 0; done < count; done += CHUNK) {
        float floats[CHUNK];
        size_t step = rh_i_min(count - done, CHUNK);
        to_float32(is_scaled ? scales + done : NULL, (const uint8_t *)values + done, step,
                   (char *)floats);
        if (to != RH_FLOAT64)
            rh_i_half_narrow(to, floats, step, (char *)out + done * sizeof(uint16_t));
        for (size_t i = 0; to == RH_FLOAT64 && i < step; i++)
            memcpy((char *)out + (done + i) * sizeof(double), &(double){floats[i]}, sizeof(double));
    }
}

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
    case RH_FLOAT8_E4M3FN: return float8_value(item.u8);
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
