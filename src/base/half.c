#include "base/dtype.h"

#include <string.h>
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
