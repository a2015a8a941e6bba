/* Drawing the links that a model should reject. Negative i goes with seed i modulo the seeds. */
#ifndef RH_SAMPLE_NEGATIVES_H
#define RH_SAMPLE_NEGATIVES_H

#include "sample/plan.h"
#include "store/lookup/lookup.h"

/* Drawing nodes of one type from the whole graph, uniformly or in proportion to an attribute.
 * A rank keeps only the total weight of each block of ids, and fetches the blocks it draws. */
typedef struct rh_i_node_sampler {
    const rh_type_info *type;
    const rh_attr *weight; /* May be NULL. */
    rh_i_buffer sums;      /* double: running totals of the blocks. */
    rh_i_buffer ids, rows;
} rh_i_node_sampler;

typedef struct rh_i_attempt {
    uint32_t slot;
    uint32_t number; /* From 0 in each slot. */
} rh_i_attempt;

/* Rejection sampling in rounds, for tests that need an exchange. Each slot settles on its first
 * attempt that passes, or else on its last, however the attempts are spread over rounds.
 * Zeroed before its first start. */
typedef struct rh_i_retry {
    size_t count; /* The attempts of this round. */
    const rh_i_attempt *attempts;
    bool *passed; /* For each; true until the caller says otherwise. */
    size_t settled_count;
    const size_t *settled; /* The attempts that the round's slots settled on. */

    uint32_t limit;
    rh_i_buffer waiting; /* The next attempt of each open slot. */
    rh_i_buffer round;
} rh_i_retry;

typedef struct rh_i_negatives {
    const rh_i_plan *plan;
    rh_i_node_sampler samplers[2]; /* By end; alike ends use only the target's. */
    rh_i_retry pairs, nodes;
    rh_i_buffer ends, keys, drawn, times;
} rh_i_negatives;

/* negatives starts zeroed, and is to be freed even on failure. */
rh_status rh_i_negatives_prepare(rh_i_negatives *negatives, const rh_i_plan *plan,
                                 rh_i_channel *channel);
void rh_i_negatives_free(rh_i_negatives *negatives);

/* Draw count pairs for seeds whose ids are checked. A triplet's source is its seed's. */
rh_status rh_i_negatives_draw(rh_i_negatives *negatives, rh_i_channel *channel,
                              const rh_seeds *seeds, uint64_t key, size_t count, rh_id *sources,
                              rh_id *targets);

#endif
