/* Filling an array on disk in any order, through a bounded cache of its pages. */
#ifndef RH_ARRAY_SCATTER_H
#define RH_ARRAY_SCATTER_H

#include "array/spill.h"

typedef struct rh_i_scatter {
    rh_i_spill spill;
    rh_i_array head;
    size_t slot_count;
    char *pages;
    int64_t *numbers; /* The page in each slot, plus one. */
} rh_i_scatter;

/* Start with zeros, in the element type, extents and label of head. The caller finishes the
 * scatter, also after a failure. */
rh_status rh_i_scatter_begin(const rh_i_task *task, const rh_i_array *head, rh_i_scatter *scatter);

/* The same for this rank's share of the rows, which count from 0. Finishing is then collective, and
 * gives the whole array. */
rh_status rh_i_scatter_begin_share(const rh_i_task *task, const rh_i_array *head,
                                   rh_i_scatter *scatter);

/* One element, by its place in C order, to read or change until the next call. */
rh_status rh_i_scatter_element(rh_i_scatter *scatter, int64_t index, void **element);

rh_status rh_i_scatter_put(rh_i_scatter *scatter, int64_t row, const void *values);

/* Free the scatter and, if status is RH_OK, replace *out with the array. */
rh_status rh_i_scatter_finish(rh_i_scatter *scatter, rh_status status, rh_i_array **out);

#endif
