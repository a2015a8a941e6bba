/* One call on a sampler, which may take several exchanges. Its steps simply return when they fail,
 * and rh_i_call_agree() then tells the other ranks, in place of whichever exchange they are in. */
#ifndef RH_SAMPLE_CALL_H
#define RH_SAMPLE_CALL_H

#include "store/lookup/lookup.h"
#include "store/route/route.h"

typedef struct rh_i_call {
    rh_graph *graph;
    rh_i_channel *channel;
    rh_i_signature signature;
    rh_i_buffer *votes; /* Scratch space. */
} rh_i_call;

rh_status rh_i_call_lookup(rh_i_call *call, const rh_attr *attr, const rh_id *ids, size_t count,
                           void *rows);

/* Set *flag if any rank that shares the call's exchanges has it set. */
rh_status rh_i_call_any(rh_i_call *call, bool *flag);

/* Share a status with those ranks. */
rh_status rh_i_call_agree(rh_i_call *call, rh_status status);

#endif
