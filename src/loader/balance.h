/* Sharing one step's graphs among ranks, so that they have nearly the same nodes. */
#ifndef RH_LOADER_BALANCE_H
#define RH_LOADER_BALANCE_H

#include "sample/collate.h"

/* Starts as {.budget = budget}. The rest is room that it keeps from one step to the next. */
typedef struct rh_i_balancer {
    rh_i_extent budget;
    rh_i_buffer sorted, dealt, shares, heap, owners, rows;
} rh_i_balancer;

/* Rearrange the rows of share_count batches, which have these sizes. Batch n has
 * starts[n + 1] - starts[n] of them. Afterwards those counts differ by at most 1, and the graphs in
 * each batch are in their old order. Nothing changes if that would break the budget, or give the
 * fullest batch more nodes. The result depends only on the sizes and the starts. */
rh_status rh_i_balance(rh_i_balancer *self, const rh_i_extent *sizes, int64_t *rows, size_t *starts,
                       size_t share_count);

void rh_i_balancer_free(rh_i_balancer *self);

#endif
