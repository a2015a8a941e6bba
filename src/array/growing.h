/* An array that grows at its end: in memory while there is room, and from then on in a spill. */
#ifndef RH_ARRAY_GROWING_H
#define RH_ARRAY_GROWING_H

#include "array/array.h"
#include "array/task.h"

/* An empty array of single values, whose first memory bytes stay in memory. task must outlive it.
 * NULL for RH_ERR_NOMEM. */
rh_i_array *rh_i_growing_create(const rh_i_task *task, rh_dtype dtype, size_t memory);

rh_status rh_i_growing_append(rh_i_array *array, const void *rows, size_t count);

#endif
