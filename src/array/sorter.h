/* Putting rows in order, when each row's final position is known, in bounded memory.
 *
 * Rows that fit in memory go straight to their places. Otherwise the positions are divided into
 * windows that do fit: each row is appended to its window's region of a temporary file, and then
 * each window is read, arranged and written back. */
#ifndef RH_ARRAY_SORTER_H
#define RH_ARRAY_SORTER_H

#include "array/walk.h"

typedef struct rh_i_sorter rh_i_sorter;

typedef struct rh_i_sorting {
    rh_i_progress *progress; /* Only for cancelling. Its task must outlive the result. */
    size_t memory;
    bool on_disk; /* Even if it would fit: the result is to hold no memory. */
} rh_i_sorting;

/* For an array with the element type and extents of head. out is NULL after a failure. */
rh_status rh_i_sorter_begin(const rh_i_array *head, rh_i_sorting how, rh_i_sorter **out);

/* Each position is to be given once. Rows lie stride bytes apart. Numbers may be wider than the
 * array's, which takes their low bytes. */
rh_status rh_i_sorter_put(rh_i_sorter *sorter, const int64_t *positions, const void *rows,
                          size_t stride, size_t count);

/* Turn a sorter, which may be NULL, into the sorted array if status is RH_OK; else free it. */
rh_status rh_i_sorter_end(rh_i_sorter *sorter, rh_status status, rh_i_array **out);

/* The disk that sorting takes. */
double rh_i_sorter_disk(int64_t rows, size_t row_bytes, rh_i_sorting how);

#endif
