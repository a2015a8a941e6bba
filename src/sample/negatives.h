/* Drawing the links that a model should reject. Negative i goes with seed i modulo the seeds. */
#ifndef RH_SAMPLE_NEGATIVES_H
#define RH_SAMPLE_NEGATIVES_H

#include "sample/node_sampler.h"
#include "sample/plan.h"
#include "sample/retry.h"

enum {
    RH_I_STRICT_TRIES = 1 << 15, /* For a pair that is no edge. After these the batch fails. */
    RH_I_TIMELY_TRIES = 1 << 12  /* For a node no later than its seed. After these any will do. */
};

/* The key of a batch's negatives is the subkey of this number, as a hop's is of the hop's. */
#define RH_I_NEGATIVE_STREAM UINT64_MAX

typedef struct rh_i_negatives {
    const rh_i_plan *plan;
    rh_i_node_sampler
        samplers[2]; /* For sources and for targets; alike ends use only the second. */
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
