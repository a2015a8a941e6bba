#include <math.h>

#include "base/buffer.h"
#include "base/dtype.h"
#include "base/options.h"
#include "support/harness.h"

START_TEST(integers_convert_exactly_or_fail)
{
    const int64_t large = (INT64_C(1) << 53) + 1;
    uint64_t unsigned_large = 0;
    assert_ok(rh_dtype_convert(RH_INT64, &large, 1, RH_UINT64, &unsigned_large));
    ck_assert_uint_eq(unsigned_large, 9007199254740993U);

    int8_t small[2];
    assert_ok(rh_dtype_convert(RH_FLOAT64, (double[]){-128, 127}, 2, RH_INT8, small));
    ck_assert(small[0] == -128 && small[1] == 127);
    assert_fails(rh_dtype_convert(RH_FLOAT64, (double[]){128}, 1, RH_INT8, small), RH_ERR_RANGE,
                 "128");
    assert_fails(rh_dtype_convert(RH_FLOAT64, (double[]){1.5}, 1, RH_INT8, small), RH_ERR_RANGE,
                 "1.5");
    assert_fails(rh_dtype_convert(RH_FLOAT32, (float[]){NAN}, 1, RH_INT8, small), RH_ERR_RANGE,
                 "nan");
    assert_fails(rh_dtype_convert(RH_DTYPE_NONE, small, 1, RH_INT8, small), RH_ERR_ARGUMENT, "0");
    assert_fails(rh_dtype_convert(RH_INT8, NULL, 1, RH_INT8, small), RH_ERR_ARGUMENT, "values");
    assert_fails(rh_dtype_convert(RH_INT8, small, 1, RH_INT8, NULL), RH_ERR_ARGUMENT, "result");
    assert_ok(rh_dtype_convert(RH_INT8, NULL, 0, RH_INT8, NULL));
}
END_TEST

START_TEST(integers_widen_to_float32)
{
    const rh_dtype dtype = (rh_dtype)_i;
    const bool is_signed = dtype <= RH_INT64;
    const float values[] = {0, is_signed ? -128 : 255, 127};
    uint64_t stored[3];
    float widened[3];
    assert_ok(rh_dtype_convert(RH_FLOAT32, values, 3, dtype, stored));
    assert_ok(rh_dtype_convert(dtype, stored, 3, RH_FLOAT32, widened));
    for (int i = 0; i < 3; i++)
        ck_assert_float_eq(widened[i], values[i]);
}
END_TEST

/* Every finite value survives a round trip, and each midpoint goes to its even neighbour. */
START_TEST(halves_round_to_nearest_even)
{
    const rh_dtype half = _i ? RH_BFLOAT16 : RH_FLOAT16;
    const int fraction_bits = _i ? 7 : 10;
    const int bias = _i ? 127 : 15;
    static uint16_t all[1 << 16];
    static float wide[1 << 16];
    for (int bits = 0; bits < 1 << 16; bits++)
        all[bits] = (uint16_t)bits;
    assert_ok(rh_dtype_convert(half, all, 1 << 16, RH_FLOAT32, wide));

    int wrong = 0;
    for (int bits = 0; isfinite(wide[bits + 1]); bits++) {
        int exponent = bits >> fraction_bits;
        int digits = (bits & ((1 << fraction_bits) - 1)) + (exponent ? 1 << fraction_bits : 0);
        double value = ldexp(digits, (exponent ? exponent : 1) - bias - fraction_bits);
        double middle = (value + wide[bits + 1]) / 2;
        const double inputs[] = {value, middle, nextafter(middle, 0), nextafter(middle, INFINITY)};
        uint16_t got[4];
        assert_ok(rh_dtype_convert(RH_FLOAT64, inputs, 4, half, got));
        wrong += wide[bits] != value || rh_i_half_value(half, all[bits + 0x8000]) != -value;
        wrong +=
            got[0] != bits || got[1] != bits + bits % 2 || got[2] != bits || got[3] != bits + 1;
    }
    ck_assert_int_eq(wrong, 0);
    ck_assert(isnan(rh_i_half_value(half, rh_i_half_bits(half, NAN))));
    ck_assert(isinf(rh_i_half_value(half, rh_i_half_bits(half, 3.4e38F))));
}
END_TEST

START_TEST(buffers_grow_and_refuse_overflow)
{
    rh_i_buffer buffer = {0};
    for (int i = 0; i < 100; i++)
        assert_ok(rh_i_buffer_print(&buffer, "%02d,", i));
    ck_assert_uint_eq(buffer.size, 300);
    ck_assert_str_eq(buffer.data + 294, "98,99,");
    ck_assert_ptr_null(rh_i_buffer_extend(&buffer, SIZE_MAX / 2, 4));

    rh_i_bytes bytes = {buffer.data, buffer.size};
    ck_assert_ptr_eq(rh_i_bytes_take(&bytes, 99, 3), buffer.data);
    ck_assert_ptr_null(rh_i_bytes_take(&bytes, 4, 1));
    rh_i_buffer_free(&buffer);
}
END_TEST

START_TEST(options_may_be_shorter_or_longer)
{
    const size_t defaults[] = {0, 7, 8};
    size_t shorter[2];
    size_t longer[4];
    size_t full[] = {0, 7, 8};
    rh_i_options_init(shorter, sizeof shorter, defaults, sizeof defaults);
    shorter[1] = 1;
    assert_ok(rh_i_options_read(shorter, "rh_x", full, sizeof full));
    ck_assert(full[1] == 1 && full[2] == 8);

    rh_i_options_init(longer, sizeof longer, defaults, sizeof defaults);
    assert_ok(rh_i_options_read(longer, "rh_x", full, sizeof full));
    longer[3] = 1;
    assert_fails(rh_i_options_read(longer, "rh_x", full, sizeof full), RH_ERR_UNSUPPORTED, "rh_x");
    assert_fails(rh_i_options_read(defaults, "rh_x", full, sizeof full), RH_ERR_ARGUMENT,
                 "rh_x_init");
}
END_TEST

static void add_tests(TCase *tests)
{
    tcase_add_test(tests, integers_convert_exactly_or_fail);
    tcase_add_loop_test(tests, integers_widen_to_float32, RH_INT8, RH_UINT64 + 1);
    tcase_add_loop_test(tests, halves_round_to_nearest_even, 0, 2);
    tcase_add_test(tests, buffers_grow_and_refuse_overflow);
    tcase_add_test(tests, options_may_be_shorter_or_longer);
}

int main(int argc, char **argv)
{
    return test_main(argc, argv, "serial", add_tests);
}
