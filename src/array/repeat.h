/* Arrays made by repeating or leaving out the rows of another, and spilled. */
#ifndef RH_ARRAY_REPEAT_H
#define RH_ARRAY_REPEAT_H

#include "array/array.h"
#include "array/task.h"

/* Replace *array with each of its rows as many times as that row of counts says. counts holds
 * single RH_BOOL or RH_INT64 values, and they must add up to total. Collective. */
rh_status rh_i_repeat(const rh_i_task *task, rh_i_array *counts, int64_t total, rh_i_array **array);

/* The RH_INT64 values 0 to count - 1, or NULL for RH_ERR_NOMEM. label may be NULL. */
rh_i_array *rh_i_row_numbers(const char *label, int64_t count);

#endif
