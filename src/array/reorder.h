/* Out-of-core transposition. */
#ifndef RH_ARRAY_REORDER_H
#define RH_ARRAY_REORDER_H

#include "array/array.h"
#include "array/task.h"

/* Replace a stored array in Fortran order with a copy in C order, if it is so wide that reading a
 * block of rows would take a short read for each column. Two rows are left, as they may be edges.
 * Collective. */
rh_status rh_i_reorder_if_wide(const rh_i_task *task, rh_i_array **array);

#endif
