#include "sample/call.h"

rh_status rh_i_call_lookup(rh_i_call *call, const rh_attr *attr, const rh_id *ids, size_t count,
                           void *rows)
{
    rh_fetch fetch = {attr, ids, count, rows};
    rh_i_lookup lookup = {
        .graph = call->graph, .call = call->signature.call, .fetches = &fetch, .count = 1};
    return rh_i_lookup_run(call->channel, &lookup, RH_OK);
}

rh_status rh_i_call_any(rh_i_call *call, bool *flag)
{
    if (!rh_i_channel_is_collective(call->channel))
        return RH_OK;
    size_t ranks = (size_t)rh_world_describe(call->graph->world)->size;
    bool *votes = rh_i_buffer_reset(call->votes, ranks, sizeof *votes);
    if (!votes)
        return RH_ERR_NOMEM;
    rh_status status =
        rh_i_all_gather(call->channel, call->signature, RH_OK, flag, sizeof *flag, votes);
    for (size_t rank = 0; status == RH_OK && rank < ranks; rank++)
        *flag |= votes[rank];
    return status;
}

rh_status rh_i_call_agree(rh_i_call *call, rh_status status)
{
    if (!rh_i_channel_is_collective(call->channel))
        return status;
    return rh_i_agree(call->channel, call->signature, status);
}
