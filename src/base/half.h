/* The two 16-bit floating types. Narrowing rounds to nearest, ties to even. */
#ifndef RH_BASE_HALF_H
#define RH_BASE_HALF_H

#include <rankhop/base.h>

float rh_i_half_value(rh_dtype half, uint16_t bits);
uint16_t rh_i_half_bits(rh_dtype half, float value);

/* The same over arrays, which need not be aligned, with vector code where the processor has it. */
void rh_i_half_widen(rh_dtype half, const void *values, size_t count, void *floats);
void rh_i_half_narrow(rh_dtype half, const void *floats, size_t count, void *out);

#endif
