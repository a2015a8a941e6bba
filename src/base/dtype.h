/* Reading and classifying elements. */
#ifndef RH_BASE_DTYPE_H
#define RH_BASE_DTYPE_H

#include <rankhop/base.h>

static inline bool rh_i_dtype_is_float(rh_dtype dtype)
{
    return dtype >= RH_FLOAT16 && dtype <= RH_FLOAT64;
}

/* Whether it is one of the floating types of one byte, which rh_i_dtype_is_float() leaves out. */
static inline bool rh_i_dtype_is_narrow(rh_dtype dtype)
{
    return dtype == RH_FLOAT8_E4M3FN || dtype == RH_QINT8;
}

/* The type of that name, or RH_DTYPE_NONE. */
rh_dtype rh_i_dtype_named(const char *name);

/* values[index], which need not be aligned. On x86-64 and AArch64 a long double holds every
 * element of every type exactly. For RH_QINT8 it has yet to be scaled. */
long double rh_i_dtype_value(rh_dtype dtype, const void *values, size_t index);

/* The two 16-bit floating types. Narrowing rounds to nearest, ties to even. */

float rh_i_half_value(rh_dtype half, uint16_t bits);
uint16_t rh_i_half_bits(rh_dtype half, float value);

/* The same over arrays, which need not be aligned, with vector code where the processor has it. */
void rh_i_half_widen(rh_dtype half, const void *values, size_t count, void *floats);
void rh_i_half_narrow(rh_dtype half, const void *floats, size_t count, void *out);

/* The floating types of one byte, float8_e4m3fn and qint8. Narrowing rounds to nearest, ties to
 * even. Widening gives the same bytes on every processor. */

enum { RH_I_QINT8_MOST = 127, RH_I_QINT8_NAN = -128 };

/* The least float8 above 0; and the most that rounds to the greatest, 448. */
#define RH_I_FLOAT8_LEAST 0x1p-9F
#define RH_I_FLOAT8_LIMIT 464.0F

/* False for a value that is infinite, or beyond that limit. */
bool rh_i_float8_bits(float value, uint8_t *bits);

/* The scale of a column of qint8, given its greatest magnitude. */
float rh_i_qint8_scale(float greatest);

/* value is NaN, or no greater in magnitude than the scale was chosen for. */
int8_t rh_i_qint8_code(double value, float scale);

/* Convert count elements to a floating type of 16 bits or more. For qint8, each has its own entry
 * in scales. Nothing need be aligned but scales. */
void rh_i_narrow_widen(rh_dtype from, const float *scales, const void *values, size_t count,
                       rh_dtype to, void *out);

#endif
