/* The floating types of one byte, float8_e4m3fn and qint8. Narrowing rounds to nearest, ties to
 * even. Widening gives the same bytes on every processor. */
#ifndef RH_BASE_NARROW_H
#define RH_BASE_NARROW_H

#include <rankhop/base.h>

enum { RH_I_QINT8_MOST = 127, RH_I_QINT8_NAN = -128 };

/* The least float8 above 0; and the most that rounds to the greatest, 448. */
#define RH_I_FLOAT8_LEAST 0x1p-9F
#define RH_I_FLOAT8_LIMIT 464.0F

float rh_i_float8_value(uint8_t bits);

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
