/* Arrays made from other arrays as they are read. Each function replaces *array with its view. */
#ifndef RH_ARRAY_VIEWS_H
#define RH_ARRAY_VIEWS_H

#include "array/array.h"

/* One value a row, from an array of N, N x 1 or 1 x N. */
rh_status rh_i_view_flat(rh_i_array **array);

/* One column of an array of N x M. */
rh_status rh_i_view_column(rh_i_array **array, int column);

/* count of the rows, from first on. */
rh_status rh_i_view_rows(rh_i_array **array, int64_t first, int64_t count);

/* An array of N x 1 from one of N; any other stays as it is. */
rh_status rh_i_view_matrix(rh_i_array **array);

/* The sources (end 0) or targets (end 1) of an array of 2 x E or, failing that, E x 2. */
rh_status rh_i_view_end(rh_i_array **array, int end);

/* Another element type. NaN or NaT becomes *fill, unless that is NULL. Reading fails at a value
 * that an integer cannot hold, or that a float can hold only as infinity. */
rh_status rh_i_view_cast(rh_i_array **array, rh_dtype dtype, const double *fill);

/* The same values, as counts of a unit. */
rh_status rh_i_view_time_unit(rh_i_array **array, rh_time_unit unit);

/* Ids that start at first_id, as RH_INT64 values from 0. Reading fails at a smaller one. */
rh_status rh_i_view_from_first(rh_i_array **array, int64_t first_id);

/* What such a view, at or below array, has taken off its ids; else 0. */
int64_t rh_i_view_first_id(const rh_i_array *array);

/* RH_INT64 values, which fail to be read unless they are ids of a type of count nodes. */
rh_status rh_i_view_ids(rh_i_array **array, const char *type, int64_t count);

/* Of RH_INT64 values, each that is not negative becomes numbers[value]. The list is copied. */
rh_status rh_i_view_renumbered(rh_i_array **array, const int64_t *numbers, size_t count);

/* The rows of *array, which may be NULL, and then those of more, which must be alike. */
rh_status rh_i_view_append(rh_i_array **array, rh_i_array *more);

/* Of RH_INT64 or RH_FLOAT64 values, with rows[0] rows of one value before them and rows[1] after.
 */
rh_status rh_i_view_padded(rh_i_array **array, double value, const int64_t rows[2]);

/* The first count rows. If others were appended to just those, this gives their array back. */
rh_status rh_i_view_first_rows(rh_i_array **array, int64_t count);

#endif
