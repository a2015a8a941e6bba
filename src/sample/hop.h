/* The steps of rh_i_hop_draw(), for the other ways in which a batch asks for edges. */
#ifndef RH_SAMPLE_HOP_H
#define RH_SAMPLE_HOP_H

#include "sample/state.h"

/* Give every edge type the header of a hop, and forget what it drew before. */
void rh_i_hop_begin(rh_i_sample_state *state, int hop);

/* Draw for the frontiers by those headers, which the caller may have changed. */
rh_status rh_i_hop_exchange(rh_i_sample_state *state, rh_i_channel *channel);

/* Run a phase among the ranks if hops are exchanges, and otherwise on this one. */
rh_status rh_i_hop_run(rh_i_sample_state *state, rh_i_channel *channel, const rh_i_phase *phase,
                       void *user);

/* Append a type's header, and its excluded pairs whose nodes are in a part. book is theirs. */
rh_status rh_i_hop_pack_header(const rh_i_type_state *edges, const rh_i_book *book, int part,
                               rh_i_buffer *request);

#endif
