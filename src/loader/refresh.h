/* Keeping the created attributes of prefetched batches as fresh as when the batches are taken.
 *
 * Before each batch is taken, the writes to those attributes are counted. If there are new ones,
 * every batch that may have been begun by then is stale, and its rows are fetched again when it is
 * taken. That rule does not depend on how far the threads have come, so on the collective transport
 * all ranks decide alike without a message. */
#ifndef RH_LOADER_REFRESH_H
#define RH_LOADER_REFRESH_H

#include "sample/sampler.h"

typedef struct rh_i_refresh {
    const rh_i_plan *plan;
    rh_i_channel *channel; /* The caller's; NULL if no batch can be stale. */
    int depth;             /* The most batches that are begun ahead. */
    uint64_t writes;
    int64_t stale_end; /* Batches before this step are stale. */
} rh_i_refresh;

/* Collective on the loader's channel and on the world's, and every rank gets the same status. */
rh_status rh_i_refresh_init(rh_i_refresh *refresh, const rh_i_plan *plan, rh_i_channel *channel,
                            int depth);

/* Count the writes before a step is taken, or with -1 before an epoch begins. Local. */
rh_status rh_i_refresh_check(rh_i_refresh *refresh, int64_t step);

/* Fetch a batch's created attributes again if it is stale. Collective as a lookup is. */
rh_status rh_i_refresh_batch(const rh_i_refresh *refresh, rh_batch *batch);

#endif
