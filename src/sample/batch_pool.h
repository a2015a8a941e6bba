/* Batches, and arrays detached from them, come from their sampler's pool and go back to it, so that
 * steady work allocates nothing large. The pool lasts until the sampler and all of those are gone.
 */
#ifndef RH_SAMPLE_BATCH_POOL_H
#define RH_SAMPLE_BATCH_POOL_H

#include "sample/batch.h"

/* The pool borrows nothing from the plan. */
rh_status rh_i_batch_pool_create(const rh_i_plan *plan, rh_i_batch_pool **out);
void rh_i_batch_pool_close(rh_i_batch_pool **pool);

/* For the arrays that can be detached. Call it before any batch is taken. */
void rh_i_batch_pool_set_allocator(rh_i_batch_pool *pool, const rh_allocator *allocator);

/* An empty batch. */
rh_status rh_i_batch_pool_take(rh_i_batch_pool *pool, rh_batch **out);

#endif
