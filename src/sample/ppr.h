/* The hop that takes each root's nodes of highest personalised PageRank. The rank that wants the
 * batch does all the pushing, and holders only send it lists of neighbours. */
#ifndef RH_SAMPLE_PPR_H
#define RH_SAMPLE_PPR_H

#include "sample/state.h"

/* Kept from batch to batch, with all its buffers. */
typedef struct rh_i_ppr rh_i_ppr;

/* Local. *out is to be destroyed even on failure. */
rh_status rh_i_ppr_create(rh_i_sample_state *state, rh_i_ppr **out);
void rh_i_ppr_destroy(rh_i_ppr **ppr);

/* In place of rh_i_hop_draw() for hop 0. It adds nodes and no edges. */
rh_status rh_i_ppr_draw(rh_i_ppr *self, rh_i_channel *channel);

/* As with draws, only a holder can serve what needs an index. */
extern const rh_i_op rh_i_op_lists, rh_i_op_lists_indexed;

#endif
