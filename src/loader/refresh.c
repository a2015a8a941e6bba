#include "loader/refresh.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "loader/agree.h"
#include "store/lookup/lookup.h"
#include "store/mutable/mutable_attr.h"

static bool is_created(const rh_attr *attr)
{
    return attr->index < 0;
}

static rh_status find_greatest(rh_i_channel *channel, int ranks, int *value)
{
    int *all = rh_i_alloc((size_t)ranks, sizeof *all);
    rh_status status = rh_i_all_gather(channel, RH_I_CREATING, all ? RH_OK : RH_ERR_NOMEM, value,
                                       sizeof *value, all);
    for (int rank = 0; rank < ranks && status == RH_OK; rank++)
        *value = all[rank] > *value ? all[rank] : *value;
    free(all);
    return status;
}

rh_status rh_i_refresh_init(rh_i_refresh *refresh, const rh_i_plan *plan, rh_i_channel *channel,
                            int depth)
{
    *refresh = (rh_i_refresh){.plan = plan, .depth = depth};
    bool any = false;
    for (size_t index = 0; index < plan->attr_count; index++)
        any |= is_created(plan->attrs[index]);
    if (!any)
        return RH_OK;

    rh_world *world = plan->graph->world;
    bool collective = rh_i_channel_is_collective(channel);
    rh_status status = collective
                           ? find_greatest(channel, rh_world_describe(world)->size, &refresh->depth)
                           : RH_OK;
    if (status == RH_OK && refresh->depth > 0)
        status = rh_i_channel_create(world, !collective, RH_OK, &refresh->channel);
    return rh_i_agree_after_exchange(channel, RH_I_CREATING, status);
}

rh_status rh_i_refresh_check(rh_i_refresh *refresh, int64_t step)
{
    const rh_i_plan *plan = refresh->plan;
    uint64_t writes = 0;
    rh_status status = RH_OK;
    for (size_t index = 0; refresh->channel && index < plan->attr_count && status == RH_OK; index++)
        if (is_created(plan->attrs[index]))
            status = rh_i_attr_count_writes(plan->attrs[index], refresh->channel, &writes);
    if (status == RH_OK && (step < 0 || writes != refresh->writes)) {
        refresh->writes = writes;
        refresh->stale_end = step < 0 ? 0 : step + refresh->depth;
    }
    return status;
}

rh_status rh_i_refresh_batch(const rh_i_refresh *refresh, rh_batch *batch)
{
    const rh_i_plan *plan = refresh->plan;
    int64_t step = rh_batch_describe(batch)->step;
    if (step >= refresh->stale_end)
        return RH_OK;

    /* Ranks that took this batch on different sides of a write come here at different steps. */
    char subject[120];
    snprintf(subject, sizeof subject,
             "step %" PRId64 ", after a write; all ranks must write and take batches in one order",
             step);
    rh_i_signature signature = {"rh_loader_next", subject, (uint64_t)step};
    rh_status status = rh_i_agree(refresh->channel, signature, RH_OK);
    for (size_t index = 0; index < plan->attr_count && status == RH_OK; index++) {
        const rh_attr *attr = plan->attrs[index];
        if (!is_created(attr))
            continue;
        const rh_batch_nodes *nodes = &batch->types[attr->info.type->index].nodes;
        rh_fetch fetch = {attr, nodes->n_id, (size_t)nodes->count, rh_batch_rows(batch, index)};
        rh_i_lookup lookup = {plan->graph, signature.call, &fetch, 1,
                              .distinct = !plan->options.disjoint};
        status = rh_i_lookup_run(refresh->channel, &lookup, RH_OK);
    }
    return status;
}
