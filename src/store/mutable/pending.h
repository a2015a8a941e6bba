/* The rows that ranks have sent to an owner in one call. They wait until all have come, so that
 * they are summed in rank order, and so that a call which fails changes nothing. */
#ifndef RH_STORE_PENDING_H
#define RH_STORE_PENDING_H

#include "base/thread_pool.h"
#include "format/part.h"
#include "store/mutable/sums.h"

/* Zeroed means empty. */
typedef struct rh_i_pending {
    rh_i_thread_pool *thread_pool; /* For whoever applies the sums to create and use. */

    /* The rest is private. */
    uint64_t call;
    rh_i_buffer pieces, items, values;
    rh_i_sums sums;
} rh_i_pending;

/* Rows from one rank, for one part. A rank sends each row of a part at most once in a call. */
typedef struct rh_i_piece {
    uint64_t call; /* Rises from call to call. What a failed one left is dropped by the next. */
    int sender;
    int part;
    size_t count;
    rh_i_ids rows;
    const void *values; /* To be copied; or NULL, and then row i is borrowed[items[i]]. */
    const void *const *borrowed;
    const uint32_t *items;
} rh_i_piece;

rh_status rh_i_pending_keep(rh_i_pending *pending, const rh_i_piece *piece, size_t row_bytes);

/* The sums of a call's pieces, whose keys are addresses. They last until the next piece comes. */
const rh_i_sums *rh_i_pending_take(rh_i_pending *pending, uint64_t call, rh_dtype dtype,
                                   size_t row_bytes);

void rh_i_pending_free(rh_i_pending *pending);

#endif
