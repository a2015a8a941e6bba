/* Running the caller's sample_fn, and the steps that it calls. */
#ifndef RH_SAMPLE_BATCH_BUILDER_H
#define RH_SAMPLE_BATCH_BUILDER_H

#include <rankhop/batch_builder.h>

#include "sample/state.h"
#include "util/random.h"

/* A function's draw, counted from 0, is the one hop of a disjoint batch with this key. */
static inline uint64_t rh_i_builder_draw_key(uint64_t key, uint64_t draw)
{
    return rh_i_subkey(rh_i_subkey(key, UINT64_MAX / 3), draw);
}

/* The state is borrowed. Local. Destroy the builder even on failure. */
rh_status rh_i_batch_builder_create(rh_i_sample_state *state, rh_batch_builder **out);
void rh_i_batch_builder_destroy(rh_batch_builder **builder);

/* As rh_i_hops_prepare(), for the function's draws. */
rh_status rh_i_batch_builder_prepare(rh_batch_builder *builder, rh_i_channel *channel);

/* Have the function add to the state's batch, which has its seeds unless status is a failure.
 * Collective where asks are. All its nodes are then the frontier. */
rh_status rh_i_batch_builder_run(rh_batch_builder *builder, rh_i_channel *channel,
                                 const rh_seeds *seeds, rh_status status);

#endif
