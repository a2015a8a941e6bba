/* Two rejection loops, one inside the other: for a pair that is no edge, and for each of its ends a
 * node that exists by the seed's time. Either is a single round where its test does not apply. */
#include "sample/negatives.h"

#include "base/dtype.h"
#include "sample/time_units.h"
#include "util/random.h"

enum { SOURCE, TARGET };

typedef struct request {
    rh_i_negatives *negatives;
    rh_i_channel *channel;
    const rh_seeds *seeds;
    uint64_t key;
} request;

static rh_i_node_sampler *sampler_of(rh_i_negatives *negatives, int end)
{
    const rh_type_info *link = negatives->plan->seed_type;
    return &negatives->samplers[link->source == link->target ? TARGET : end];
}

rh_status rh_i_negatives_prepare(rh_i_negatives *negatives, const rh_i_plan *plan,
                                 rh_i_channel *channel)
{
    negatives->plan = plan;
    if (plan->options.negatives == RH_NEGATIVES_NONE)
        return RH_OK;
    const rh_i_type_plan *source = &plan->types[plan->seed_type->source];
    const rh_i_type_plan *target = &plan->types[plan->seed_type->target];
    rh_status status =
        rh_i_node_sampler_init(&negatives->samplers[TARGET], channel, target->info, target->weight);
    if (status == RH_OK && source != target)
        status = rh_i_node_sampler_init(&negatives->samplers[SOURCE], channel, source->info,
                                        source->weight);
    return status;
}

static rh_status reject_late_nodes(const request *self, const rh_attr *time_attr,
                                   const rh_id *drawn)
{
    rh_i_negatives *negatives = self->negatives;
    const rh_i_retry *nodes = &negatives->nodes;
    void *times = rh_i_buffer_reset(&negatives->times, nodes->count, time_attr->info.row_bytes);
    rh_status status =
        times ? rh_i_lookup_rows(self->channel, "rh_sample", time_attr, drawn, nodes->count, times)
              : RH_ERR_NOMEM;
    rh_i_time_rule rule = rh_i_plan_time_rule(negatives->plan, time_attr, self->seeds->time_unit);
    rule.windowed = false;
    for (size_t i = 0; i < nodes->count && status == RH_OK; i++) {
        size_t seed = negatives->pairs.attempts[nodes->attempts[i].slot].slot % self->seeds->count;
        long double bound = rh_i_dtype_value(self->seeds->time_dtype, self->seeds->times, seed);
        rh_i_time_range range = rh_i_time_range_of(&rule, time_attr->info.dtype, bound);
        uint64_t time = rh_i_time_key(time_attr->info.dtype, times, i);
        nodes->passed[i] = time >= range.first && time <= range.last;
    }
    return status;
}

static rh_status try_nodes(const request *self, int end, const rh_attr *time_attr, rh_id *out)
{
    rh_i_negatives *negatives = self->negatives;
    rh_i_retry *nodes = &negatives->nodes;
    uint64_t *keys = rh_i_buffer_reset(&negatives->keys, nodes->count, sizeof *keys);
    rh_id *drawn = rh_i_buffer_reset(&negatives->drawn, nodes->count, sizeof *drawn);
    if (!keys || !drawn)
        return RH_ERR_NOMEM;
    for (size_t i = 0; i < nodes->count; i++) {
        rh_i_attempt pair = negatives->pairs.attempts[nodes->attempts[i].slot];
        uint64_t pair_key = rh_i_subkey(rh_i_subkey(self->key, pair.slot), pair.number);
        keys[i] = rh_i_subkey(rh_i_subkey(pair_key, (uint64_t)end), nodes->attempts[i].number);
    }
    rh_status status = rh_i_node_sampler_draw(sampler_of(negatives, end), self->channel, keys,
                                              nodes->count, drawn);
    if (status == RH_OK && time_attr)
        status = reject_late_nodes(self, time_attr, drawn);
    if (status != RH_OK)
        return status;

    rh_i_retry_judge(nodes);
    for (size_t i = 0; i < nodes->settled_count; i++)
        out[nodes->attempts[nodes->settled[i]].slot] = drawn[nodes->settled[i]];
    return RH_OK;
}

/* Draw one end of every pair in the round. */
static rh_status draw_ends(const request *self, int end, rh_id *out)
{
    rh_i_negatives *negatives = self->negatives;
    const rh_i_retry *pairs = &negatives->pairs;
    if (end == SOURCE && negatives->plan->options.negatives == RH_NEGATIVES_TRIPLET) {
        for (size_t i = 0; i < pairs->count; i++)
            out[i] = self->seeds->ids[pairs->attempts[i].slot % self->seeds->count];
        return RH_OK;
    }
    const rh_attr *time_attr = negatives->plan->types[sampler_of(negatives, end)->type->index].time;
    rh_status status =
        rh_i_retry_start(&negatives->nodes, pairs->count, time_attr ? RH_I_TIMELY_TRIES : 1);
    for (bool more = true; more && status == RH_OK;) {
        status = try_nodes(self, end, time_attr, out);
        if (status == RH_OK)
            status = rh_i_retry_next(&negatives->nodes, self->channel, &more);
    }
    return status;
}

static rh_status reject_edges(const request *self, const rh_id *sources, const rh_id *targets)
{
    const rh_i_retry *pairs = &self->negatives->pairs;
    const rh_type_info *link = self->negatives->plan->seed_type;
    rh_status status =
        rh_i_graph_has_edges(self->negatives->plan->graph, self->channel, link->index, sources,
                             targets, pairs->count, pairs->passed, RH_OK);
    for (size_t i = 0; i < pairs->count; i++)
        pairs->passed[i] =
            !pairs->passed[i] && (link->source != link->target || sources[i] != targets[i]);
    return status;
}

static rh_status try_pairs(const request *self, rh_id *sources, rh_id *targets)
{
    rh_i_retry *pairs = &self->negatives->pairs;
    const rh_i_plan *plan = self->negatives->plan;
    rh_id *ends = rh_i_buffer_reset(&self->negatives->ends, 2 * pairs->count, sizeof *ends);
    rh_status status = ends ? draw_ends(self, SOURCE, ends) : RH_ERR_NOMEM;
    if (status == RH_OK)
        status = draw_ends(self, TARGET, ends + pairs->count);
    if (status == RH_OK && plan->options.strict_negatives)
        status = reject_edges(self, ends, ends + pairs->count);
    if (status != RH_OK)
        return status;

    rh_i_retry_judge(pairs);
    for (size_t i = 0; i < pairs->settled_count; i++) {
        size_t at = pairs->settled[i];
        if (!pairs->passed[at])
            return rh_i_fail(RH_ERR_LIMIT,
                             "strict_negatives: %d tries found no pair that is not an edge of %s",
                             RH_I_STRICT_TRIES, plan->seed_type->name);
        sources[pairs->attempts[at].slot] = ends[at];
        targets[pairs->attempts[at].slot] = ends[pairs->count + at];
    }
    return RH_OK;
}

rh_status rh_i_negatives_draw(rh_i_negatives *negatives, rh_i_channel *channel,
                              const rh_seeds *seeds, uint64_t key, size_t count, rh_id *sources,
                              rh_id *targets)
{
    request self = {negatives, channel, seeds, rh_i_subkey(key, RH_I_NEGATIVE_STREAM)};
    bool strict = negatives->plan->options.strict_negatives;
    rh_status status = rh_i_retry_start(&negatives->pairs, count, strict ? RH_I_STRICT_TRIES : 1);
    for (bool more = true; more && status == RH_OK;) {
        status = try_pairs(&self, sources, targets);
        if (status == RH_OK)
            status = rh_i_retry_next(&negatives->pairs, channel, &more);
    }
    return status;
}

void rh_i_negatives_free(rh_i_negatives *negatives)
{
    rh_i_node_sampler_free(&negatives->samplers[SOURCE]);
    rh_i_node_sampler_free(&negatives->samplers[TARGET]);
    rh_i_retry_free(&negatives->pairs);
    rh_i_retry_free(&negatives->nodes);
    rh_i_buffer_free(&negatives->ends);
    rh_i_buffer_free(&negatives->keys);
    rh_i_buffer_free(&negatives->drawn);
    rh_i_buffer_free(&negatives->times);
}
