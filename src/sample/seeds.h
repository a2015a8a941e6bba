/* Starting a batch from its seeds, which rh_i_seeds_read() has passed. */
#ifndef RH_SAMPLE_SEEDS_H
#define RH_SAMPLE_SEEDS_H

#include "sample/negatives.h"
#include "sample/state.h"

/* Whether rh_i_init_seeds() may take exchanges: for nodes' times, or to weigh or test negatives. */
bool rh_i_seeds_need_exchange(const rh_i_plan *plan);

/* Set up an empty batch for its first hop. */
rh_status rh_i_init_seeds(rh_i_sample_state *state, rh_i_negatives *negatives,
                          rh_i_channel *channel, const rh_seeds *seeds);

/* The share of rh_i_init_seeds() that is special to links. */
rh_status rh_i_init_links(rh_i_sample_state *state, rh_i_negatives *negatives,
                          rh_i_channel *channel, const rh_seeds *seeds);

#endif
