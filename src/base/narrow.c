
#include <float.h>
#include <math.h>
#include <string.h>
#ifdef __x86_64__
#include <immintrin.h>
#endif

#include "base/dtype.h"
#include "base/memory.h"

enum { SIGN = 0x80, FLOAT8_NAN = 0x7f, LANES = 8, CHUNK = 256 };

/* Shifted into place, the bits of a float8 are those of a float16 that is 256 times smaller. */
float rh_i_float8_value(uint8_t bits)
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
VECTOR_CODE static void widen_by_eight(const float *scales, const uint8_t *values, size_t count,
                                       char *floats)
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
        widen_by_eight(scales, values, count, floats);
        return;
    }
#endif
    for (size_t i = 0; i < count; i++) {
        int8_t code = (int8_t)values[i];
        float value = !scales                  ? rh_i_float8_value(values[i])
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
