/* Drawing nodes of one type from the whole graph, uniformly or in proportion to an attribute.
 * A rank keeps only the total weight of each block of ids, and fetches the blocks it draws. */
#ifndef RH_SAMPLE_NODE_SAMPLER_H
#define RH_SAMPLE_NODE_SAMPLER_H

#include "store/lookup/lookup.h"
#include "store/route/route.h"

enum { RH_I_NODE_BLOCK = 32 };

typedef struct rh_i_node_sampler {
    const rh_type_info *type;
    const rh_attr *weight; /* May be NULL. */
    rh_i_buffer sums;      /* double: running totals of the blocks. */
    rh_i_buffer ids, rows;
} rh_i_node_sampler;

/* Reads every weight once. sampler starts zeroed, and is to be freed even on failure. */
rh_status rh_i_node_sampler_init(rh_i_node_sampler *sampler, rh_i_channel *channel,
                                 const rh_type_info *type, const rh_attr *weight);

/* Draw a node with each key. It takes one exchange if there are weights. */
rh_status rh_i_node_sampler_draw(rh_i_node_sampler *sampler, rh_i_channel *channel,
                                 const uint64_t *keys, size_t count, rh_id *nodes);

void rh_i_node_sampler_free(rh_i_node_sampler *sampler);

#endif
