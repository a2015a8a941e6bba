/* What a loader needs of a sampler. Each call that takes a channel is collective on it where asks
 * are, takes the caller's status so far, and then returns the same status on every rank. */
#ifndef RH_SAMPLE_SAMPLER_H
#define RH_SAMPLE_SAMPLER_H

#include <rankhop/sampler.h>

#include "sample/batch.h"
#include "world/coll/channel.h"

struct rh_i_cache;

/* As rh_sampler_create(), on a channel, and with an allocator for its batches or NULL. The sampler
 * keeps its graph alive, but does not end with the world: its owner calls rh_sampler_destroy(). */
rh_status rh_i_sampler_create(rh_graph *graph, const rh_sampler_options *options,
                              const rh_allocator *allocator, rh_i_channel *channel,
                              rh_status status, rh_sampler **out);

const rh_i_plan *rh_i_sampler_plan(const rh_sampler *sampler);

/* For a sampler of whole graphs. */
const struct rh_i_collator *rh_i_sampler_collator(const rh_sampler *sampler);

/* By node type. The list starts empty, and may be changed before the first batch. */
rh_i_omitted *rh_i_sampler_omitted(rh_sampler *sampler);

/* Whether the first stage involves other ranks; the same on all that share its channel. If not, its
 * status is this rank's own, and must be passed to the second stage. */
bool rh_i_sampler_exchanges(const rh_sampler *sampler);

/* The first stage of rh_sample(): all of a batch but its attribute rows. The batch comes from the
 * sampler's pool, and *out is NULL on failure. With no seeds, their pointers may be NULL, but the
 * batch has labels only if seeds->labels is not. One thread at a time.
 * A rank may fail alone after the last hop's exchange. Such a failure stays in the batch, and the
 * second stage shares it, so that no handshake is spent on it. */
rh_status rh_i_sample_structure(rh_sampler *sampler, rh_i_channel *channel, const rh_seeds *given,
                                uint64_t key, rh_status status, rh_batch **out);

/* The second stage, which every batch goes through, even with no attributes: fetch the rows, from
 * the cache where it is not NULL and has them. One thread at a time, which may run while another
 * is in the first stage on another channel. batch may be NULL if status is a failure. The caller
 * still releases the batch on failure. */
rh_status rh_i_sample_fetch(rh_sampler *sampler, rh_i_channel *channel,
                            const struct rh_i_cache *cache, rh_status status, rh_batch *batch);

#endif
