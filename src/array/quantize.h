/* Views to and from the floating types of one byte. Each function replaces *array. */
#ifndef RH_ARRAY_QUANTIZE_H
#define RH_ARRAY_QUANTIZE_H

#include "array/array.h"
#include "array/task.h"

/* Narrow an array to RH_FLOAT8_E4M3FN or RH_QINT8, with fill as for rh_i_view_cast(). It is read
 * beforehand: to refuse a value that does not fit, and for RH_QINT8 to choose *scales, which the
 * caller frees. A notice tells how many values become 0. name is for messages. Collective. */
rh_status rh_i_quantize(const rh_i_task *task, const char *name, rh_dtype dtype, const double *fill,
                        rh_i_array **array, float **scales);

/* Widen such an array to RH_FLOAT32. scales, which is NULL for float8, is copied. */
rh_status rh_i_dequantize(rh_i_array **array, const float *scales);

#endif
