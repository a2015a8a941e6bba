/* Choosing the rows that a loader keeps, and those that its caller does. */
#ifndef RH_LOADER_CACHE_FILL_H
#define RH_LOADER_CACHE_FILL_H

#include "loader/seed_list.h"
#include "store/lookup/lookup.h"

/* Choose among the nodes that are most likely to be in a batch from the list. The likeliest, as
 * many as fit in caller_cache_bytes, become the sampler's omitted. Of the rest, those held
 * elsewhere fill a cache of cache_bytes, which stays NULL if it would be of no use. Collective on
 * the channel and on the world's, and every rank gets the same status. */
rh_status rh_i_fill_cache(rh_sampler *sampler, const rh_i_seed_list *list,
                          const rh_loader_options *options, rh_i_channel *channel,
                          rh_i_cache **out);

#endif
