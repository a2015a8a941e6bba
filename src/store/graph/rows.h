/* Copying rows between plain arrays: the inner loop of every lookup. */
#ifndef RH_STORE_ROWS_H
#define RH_STORE_ROWS_H

#include "base/thread_pool.h"
#include "format/part.h"

/* As a list of rows: 0, 1, 2 and so on. */
#define RH_I_IN_ORDER ((rh_i_ids){NULL, false})

/* Copy row from_rows[i] of from to row to_rows[i] of to, for each i below count, in that order. */
void rh_i_rows_copy(size_t row_bytes, size_t count, const void *from, rh_i_ids from_rows, void *to,
                    rh_i_ids to_rows);

/* The same copy, between two forms of an attribute that differ at most in their floating type. */
typedef struct rh_i_move {
    const rh_attr_info *from_form;
    const rh_attr_info *to_form;
    size_t count;
    const void *from;
    rh_i_ids from_rows;
    void *to;
    rh_i_ids to_rows; /* No row twice. */
    size_t to_count; /* The rows of all of to, if known. A large array is written past the cache. */
    rh_i_thread_pool *thread_pool; /* May be NULL. */
} rh_i_move;

void rh_i_rows_move(const rh_i_move *move);

#endif
