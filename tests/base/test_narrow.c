/* The floating types of one byte, against their definitions. */
#include <float.h>
#include <math.h>
#include <string.h>

#include "base/dtype.h"
#include "base/memory.h"
#include "support/harness.h"
#include "util/random.h"

enum { CODES = 256, GREATEST = 0x7e };

static double plain_float8(unsigned bits)
{
    int exponent = (int)(bits >> 3 & 15);
    int fraction = (int)(bits & 7);
    double size = exponent ? ldexp(8 + fraction, exponent - 10) : ldexp(fraction, -9);
    return copysign((bits & 0x7f) == 0x7f ? NAN : size, bits & 0x80 ? -1 : 1);
}

static unsigned narrowed(double value)
{
    uint8_t bits = 0;
    assert_ok(rh_dtype_convert(RH_FLOAT64, &value, 1, RH_FLOAT8_E4M3FN, &bits));
    return bits;
}

START_TEST(float8_rounds_to_nearest_even_or_fails)
{
    for (unsigned bits = 0; bits < GREATEST; bits++) {
        double middle = (plain_float8(bits) + plain_float8(bits + 1)) / 2;
        ck_assert_uint_eq(narrowed(plain_float8(bits)), bits);
        ck_assert_uint_eq(narrowed(-plain_float8(bits)), bits | 0x80);
        ck_assert_uint_eq(narrowed(nextafter(middle, 0)), bits);
        ck_assert_uint_eq(narrowed(middle), bits + bits % 2);
        ck_assert_uint_eq(narrowed(nextafter(middle, 1000)), bits + 1);
    }
    ck_assert(narrowed(464) == GREATEST && narrowed(NAN) == 0x7f && narrowed(1e-300) == 0);
    const double too_large[] = {nextafter(464, 1000), -465, 1e300, INFINITY};
    uint8_t bits = 0;
    for (size_t i = 0; i < RH_I_COUNT_OF(too_large); i++)
        assert_fails(rh_dtype_convert(RH_FLOAT64, &too_large[i], 1, RH_FLOAT8_E4M3FN, &bits),
                     RH_ERR_RANGE, "float8_e4m3fn cannot hold");
    assert_fails(rh_dtype_convert(RH_QINT8, &bits, 1, RH_INT8, &bits), RH_ERR_ARGUMENT, "scales");
}
END_TEST

/* A single element takes the plain code, and a longer row the vector code, where there is any. */
START_TEST(every_code_widens_alike_in_rows_of_any_length)
{
    const rh_dtype from = _i % 2 ? RH_QINT8 : RH_FLOAT8_E4M3FN;
    const rh_dtype to = (rh_dtype)(RH_FLOAT16 + _i / 2);
    const size_t size = rh_dtype_size(to);
    enum { COUNT = CODES + 45 };
    uint8_t codes[COUNT];
    float scales[COUNT];
    char wanted[COUNT * sizeof(double)];
    for (unsigned i = 0; i < COUNT; i++) {
        codes[i] = (uint8_t)(i * 37);
        scales[i] = rh_i_qint8_scale(0.3F * (float)(i * i));
        int8_t code = (int8_t)codes[i];
        float value = from != RH_QINT8 ? (float)plain_float8(codes[i])
                      : code == -128   ? NAN
                                       : (float)code * scales[i];
        assert_ok(rh_dtype_convert(RH_FLOAT32, &value, 1, to, wanted + i * size));
    }
    for (size_t count = 1; count <= COUNT; count += count < 20 ? 1 : COUNT - 20) {
        for (size_t first = 0; first + count <= COUNT; first++) {
            char got[COUNT * sizeof(double) + 2] = {0};
            rh_i_narrow_widen(from, scales + first, codes + first, count, to, got + 1);
            ck_assert(memcmp(got + 1, wanted + first * size, count * size) == 0 && got[0] == 0 &&
                      got[1 + count * size] == 0);
        }
    }
}
END_TEST

START_TEST(halves_narrow_alike_in_vector_code)
{
    enum { COUNT = 1 << 18 };
    static float values[COUNT];
    static uint16_t got[COUNT];
    const rh_dtype half = _i ? RH_BFLOAT16 : RH_FLOAT16;
    for (uint32_t i = 0; i < COUNT; i++) {
        const uint32_t low[] = {0, 0x8000, 0x1000, (uint16_t)rh_i_subkey(1, i)};
        memcpy(&values[i], &(uint32_t){i / 4 << 16 | low[i % 4]}, sizeof(float));
    }
    rh_i_half_narrow(half, values, COUNT, got);
    size_t same = 0;
    while (same < COUNT && got[same] == rh_i_half_bits(half, values[same]))
        same++;
    ck_assert_uint_eq(same, COUNT);
}
END_TEST

START_TEST(a_scale_holds_the_greatest_value)
{
    const float greatest[] = {0, FLT_TRUE_MIN, FLT_MIN, 1e-30F, 0.1F, 1, 127, 3e38F, FLT_MAX};
    for (size_t i = 0; i < RH_I_COUNT_OF(greatest); i++) {
        float scale = rh_i_qint8_scale(greatest[i]);
        int8_t code = rh_i_qint8_code(-greatest[i], scale);
        ck_assert(isnormal(scale) && code <= 0 && code != RH_I_QINT8_NAN);
        ck_assert(fabsf((float)code * scale + greatest[i]) <= scale / 2);
        ck_assert(greatest[i] < 1e-35F || code == -RH_I_QINT8_MOST);
    }
}
END_TEST

static void add_tests(TCase *tests)
{
    tcase_add_test(tests, float8_rounds_to_nearest_even_or_fails);
    tcase_add_loop_test(tests, every_code_widens_alike_in_rows_of_any_length, 0, 8);
    tcase_add_loop_test(tests, halves_narrow_alike_in_vector_code, 0, 2);
    tcase_add_test(tests, a_scale_holds_the_greatest_value);
}

int main(int argc, char **argv)
{
    return test_main(argc, argv, "serial", add_tests);
}
