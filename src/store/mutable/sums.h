/* Summing the rows that share a key, in the order given. A row whose key is alone is not copied. */
#ifndef RH_STORE_SUMS_H
#define RH_STORE_SUMS_H

#include "base/buffer.h"

/* Zeroed means empty. */
typedef struct rh_i_sums {
    size_t count;
    int64_t *keys;
    const void **rows; /* Borrowed, or in totals. */

    /* The rest is private. */
    rh_i_buffer lists, table, totals;
} rh_i_sums;

/* Empty the list, and make all the room that count rows can need. */
rh_status rh_i_sums_reset(rh_i_sums *sums, size_t count, size_t row_bytes);

static inline void rh_i_sums_append(rh_i_sums *sums, int64_t key, const void *row)
{
    sums->keys[sums->count] = key;
    sums->rows[sums->count++] = row;
}

/* Leave each key once, where it first stood, with the sum of its rows. */
void rh_i_sums_reduce(rh_i_sums *sums, rh_dtype dtype, size_t row_bytes);

void rh_i_sums_free(rh_i_sums *sums);

/* Add two rows of integers, RH_FLOAT32 or RH_FLOAT64. out may be either of them. */
void rh_i_row_add(rh_dtype dtype, size_t row_bytes, const void *a, const void *b, void *out);

#endif
