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

#endif
