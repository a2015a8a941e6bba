/* Seeds that are anchors. An anchor's out-edges of two types are its labels, positive and negative,
 * and their targets are roots of the batch as it is. */
#ifndef RH_SAMPLE_ANCHORS_H
#define RH_SAMPLE_ANCHORS_H

#include "sample/state.h"

/* Build the indexes of any labels, and add to asks_others. Before rh_i_hops_prepare(). */
rh_status rh_i_anchors_prepare(rh_i_sample_state *state, rh_i_channel *channel);

/* Draw the labels of a batch that has only its anchors, in one exchange, and add their targets. */
rh_status rh_i_anchors_add_labels(rh_i_sample_state *state, rh_i_channel *channel);

#endif
