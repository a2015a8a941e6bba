/* The probability that a node is in one of this rank's batches, propagated hop by hop from its
 * seeds: the vertex inclusion probability of SALIENT++ (Kaler et al., MLSys 2023). Draws count as
 * independent and uniform, so times, weights and masks are ignored. */
#ifndef RH_LOADER_INCLUSION_H
#define RH_LOADER_INCLUSION_H

#include "loader/seed_list.h"

typedef struct rh_i_inclusion {
    size_t *first; /* Where each node type starts in chances, and then their length. */
    float *chances;
} rh_i_inclusion;

/* Collective on the channel and on the world's, and every rank gets the same status. It reads the
 * in-edges of every node that a hop can reach, and takes 12 bytes for each node of the graph.
 * Free the result in any case. */
rh_status rh_i_inclusion_estimate(const rh_i_plan *plan, const rh_i_seed_list *list,
                                  size_t batch_size, rh_i_channel *channel, rh_i_inclusion *out);

void rh_i_inclusion_free(rh_i_inclusion *inclusion);

#endif
