/* Making the structure of batches on this rank: all of a batch but its rows. */
#ifndef RH_SAMPLE_STRUCTURE_H
#define RH_SAMPLE_STRUCTURE_H

#include "sample/ppr.h"

/* One thread at a time uses it. */
typedef struct rh_i_structure {
    rh_i_batch_pool *pool;
    rh_i_sample_state state;
    rh_i_ppr *ppr; /* NULL unless that is the draw. */
    rh_i_negatives negatives;
    rh_batch_builder *builder; /* NULL unless there is a sample_fn. */
} rh_i_structure;

/* Local. self starts zeroed, borrows the plan, and is to be freed even on failure. */
rh_status rh_i_structure_init(rh_i_structure *self, const rh_i_plan *plan,
                              const rh_allocator *allocator, int threads);
void rh_i_structure_free(rh_i_structure *self);

/* Have the holders build the indexes that the plan needs, and read any weights of negatives. */
rh_status rh_i_structure_prepare(rh_i_structure *self, rh_i_channel *channel);

/* As rh_i_sampler_exchanges(). */
bool rh_i_structure_exchanges(const rh_i_structure *self);

/* As rh_i_sample_structure(), for seeds that rh_i_seeds_read() has passed. */
rh_status rh_i_structure_sample(rh_i_structure *self, rh_i_channel *channel, const rh_seeds *seeds,
                                uint64_t key, rh_status status, rh_batch **out);

#endif
