/* One call on a sampler, which may take several exchanges. Its steps simply return when they fail.
 * The call remembers whether the other ranks know, and if not its end tells them, in place of
 * whichever exchange they have reached. */
#ifndef RH_SAMPLE_CALL_H
#define RH_SAMPLE_CALL_H

#include "store/errand.h"
#include "store/lookup.h"

typedef struct rh_i_call {
    rh_graph *graph;
    rh_i_channel *channel;
    rh_i_signature signature;
    rh_i_buffer *votes; /* Scratch space. */
    bool failure_known;
} rh_i_call;

rh_status rh_i_call_errand(rh_i_call *call, rh_i_errand *errand);
rh_status rh_i_call_lookup(rh_i_call *call, const rh_attr *attr, const rh_id *ids, size_t count,
                           void *rows);
rh_status rh_i_call_has_edges(rh_i_call *call, int edge_type, const rh_id *sources,
                              const rh_id *targets, size_t count, bool *found);

/* Set *flag if any rank that shares the call's exchanges has it set. */
rh_status rh_i_call_any(rh_i_call *call, bool *flag);

/* Share a status, unless it is a failure that the others know of. */
rh_status rh_i_call_agree(rh_i_call *call, rh_status status);

#endif
