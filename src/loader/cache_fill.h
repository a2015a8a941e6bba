/* Choosing the remote rows that a loader keeps. */
#ifndef RH_LOADER_CACHE_FILL_H
#define RH_LOADER_CACHE_FILL_H

#include "loader/seed_list.h"
#include "store/lookup/lookup.h"

/* A cache of the nodes held elsewhere that are most likely to be in a batch from the list, whose
 * stored rows take at most bytes. *out stays NULL if batches carry no row that could be kept.
 * Collective on the channel and on the world's, and every rank gets the same status. */
rh_status rh_i_fill_cache(const rh_i_plan *plan, const rh_i_seed_list *list, size_t batch_size,
                          size_t bytes, rh_i_channel *channel, rh_i_cache **out);

#endif
