#include "sample/structure.h"

#include "base/clock.h"
#include "sample/anchors.h"
#include "sample/batch_builder.h"

rh_status rh_i_structure_init(rh_i_structure *self, const rh_i_plan *plan,
                              const rh_allocator *allocator, int threads)
{
    rh_status status = rh_i_batch_pool_create(plan, allocator, &self->pool);
    if (status == RH_OK)
        status = rh_i_sample_state_init(&self->state, plan, threads);
    if (status == RH_OK && plan->ppr_count != 0)
        status = rh_i_ppr_create(&self->state, &self->ppr);
    if (status == RH_OK && plan->options.sample_fn)
        status = rh_i_batch_builder_create(&self->state, &self->builder);
    return status;
}

void rh_i_structure_free(rh_i_structure *self)
{
    rh_i_batch_builder_destroy(&self->builder);
    rh_i_negatives_free(&self->negatives);
    rh_i_ppr_destroy(&self->ppr);
    rh_i_sample_state_free(&self->state);
    rh_i_batch_pool_close(&self->pool);
}

rh_status rh_i_structure_prepare(rh_i_structure *self, rh_i_channel *channel)
{
    rh_status status = rh_i_anchors_prepare(&self->state, channel);
    if (status == RH_OK)
        status = rh_i_hops_prepare(&self->state, channel);
    if (status == RH_OK)
        status = rh_i_negatives_prepare(&self->negatives, self->state.plan, channel);
    if (status == RH_OK && self->builder)
        status = rh_i_batch_builder_prepare(self->builder, channel);
    return status;
}

bool rh_i_structure_exchanges(const rh_i_structure *self)
{
    return self->builder || self->state.asks_others || rh_i_seeds_need_exchange(self->state.plan);
}

static rh_status start(rh_i_structure *self, rh_i_channel *channel, const rh_seeds *seeds,
                       uint64_t key)
{
    rh_status status = rh_i_batch_pool_take(self->pool, &self->state.batch);
    if (status != RH_OK)
        return status;
    self->state.batch->info.key = key;
    return rh_i_init_seeds(&self->state, &self->negatives, channel, seeds);
}

/* The work that follows a hop's exchange, or the seeds if hop is -1. */
static rh_status merge_hop(rh_i_sample_state *state, int hop)
{
    double began = rh_i_now();
    rh_status status = rh_i_failure_raise(&state->batch->failure);
    if (status == RH_OK && hop >= 0)
        status = rh_i_hop_merge(state, hop);
    if (status == RH_OK && hop + 1 == rh_i_hop_count(state->plan))
        status = rh_i_finish_batch(state);
    rh_i_count_seconds(state->plan->graph->world, RH_COUNTER_SAMPLE_SECONDS, rh_i_now() - began);
    return status;
}

rh_status rh_i_structure_sample(rh_i_structure *self, rh_i_channel *channel, const rh_seeds *seeds,
                                uint64_t key, rh_status status, rh_batch **out)
{
    rh_i_sample_state *state = &self->state;
    rh_i_signature signature = {"rh_sample", NULL, state->plan->digest};
    int hops = rh_i_hop_count(state->plan);
    state->batch = NULL;
    if (status == RH_OK)
        status = start(self, channel, seeds, key);
    if (self->builder)
        status = rh_i_batch_builder_run(self->builder, channel, seeds, status);
    for (int hop = 0; hop < hops && status == RH_OK; hop++) {
        status = hop == 0 && self->ppr ? rh_i_ppr_draw(self->ppr, channel)
                                       : rh_i_hop_draw(state, channel, hop);
        if (status == RH_OK && hop + 1 < hops)
            status = merge_hop(state, hop);
    }
    bool agreed = status == RH_OK && hops > 0 && state->asks_others;
    if (!agreed && rh_i_structure_exchanges(self))
        status = rh_i_exchange_agree(channel, signature, status);

    if (status == RH_OK)
        rh_i_failure_keep(&state->batch->failure, merge_hop(state, hops - 1));
    else
        rh_batch_release(&state->batch);
    *out = state->batch;
    return status;
}
