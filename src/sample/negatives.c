/* Two rejection loops, one inside the other: for a pair that is no edge, and for each of its ends a
 * node that exists by the seed's time. Either is a single round where its test does not apply. */
#include <math.h>
#include <string.h>

#include "sample/pick.h"
#include "sample/state.h"
#include "sample/triples.h"

enum {
    STRICT_TRIES = 1 << 15, /* For a pair that is no edge. After these the batch fails. */
    TIMELY_TRIES = 1 << 12  /* For a node no later than its seed. After these any will do. */
};

/* The key of a batch's negatives is the subkey of this number, as a hop's is of the hop's. */
#define NEGATIVE_STREAM UINT64_MAX

enum { BLOCK = 32, FETCH_BLOCKS = 1 << 13 };

/* Fetch the weights of some blocks, or if that is NULL, of those from first on. The last one is
 * padded with the last node. */
static rh_status fetch_blocks(rh_i_node_sampler *sampler, rh_i_channel *channel,
                              const rh_id *blocks, size_t first, size_t count)
{
    if (sampler->listed)
        return RH_OK;
    rh_id *ids = rh_i_buffer_reset(&sampler->ids, count * BLOCK, sizeof *ids);
    if (!ids || !rh_i_buffer_reset(&sampler->rows, count * BLOCK, sampler->weight->info.row_bytes))
        return RH_ERR_NOMEM;
    for (size_t i = 0; i < count * BLOCK; i++) {
        size_t block = blocks ? (size_t)blocks[i / BLOCK] : first + i / BLOCK;
        ids[i] = (rh_id)rh_i_min(block * BLOCK + i % BLOCK, (size_t)sampler->type->count - 1);
    }
    return rh_i_lookup_rows(channel, "rh_sample", sampler->weight, ids, count * BLOCK,
                            sampler->rows.data);
}

/* The running totals of the weights in a block that was fetched. */
static rh_status sum_block(const rh_i_node_sampler *sampler, size_t fetched, rh_id block,
                           double sums[BLOCK])
{
    for (size_t i = 0; i < BLOCK; i++) {
        rh_id id = block * BLOCK + (rh_id)i;
        if (id >= sampler->type->count)
            sums[i] = 0;
        else if (sampler->listed)
            sums[i] = sampler->listed[id];
        else if (rh_i_read_weight((rh_i_scalars){&sampler->weight->info, sampler->rows.data},
                                  fetched * BLOCK + i, id, &sums[i]) != RH_OK)
            return RH_ERR_ARGUMENT;
    }
    rh_i_running_sums(sums, BLOCK, sums);
    return RH_OK;
}

static rh_status weigh_blocks(rh_i_node_sampler *sampler, rh_i_channel *channel, size_t first,
                              size_t count, double *totals)
{
    rh_status status = fetch_blocks(sampler, channel, NULL, first, count);
    for (size_t i = 0; i < count && status == RH_OK; i++) {
        double sums[BLOCK] = {0};
        status = sum_block(sampler, i, (rh_id)(first + i), sums);
        totals[first + i] = sums[BLOCK - 1];
    }
    return status;
}

/* Reads every weight once. sampler starts zeroed, and is to be freed even on failure. */
static rh_status node_sampler_init(rh_i_node_sampler *sampler, rh_i_channel *channel,
                                   const rh_i_type_plan *planned, const double *listed)
{
    const rh_type_info *type = sampler->type = planned->info;
    const rh_attr *weight = sampler->weight = planned->weight;
    sampler->listed = listed;
    if (!(weight || listed) || type->count == 0)
        return RH_OK;
    size_t blocks = rh_i_divide_up((size_t)type->count, BLOCK);
    double *sums = rh_i_buffer_reset(&sampler->sums, blocks, sizeof *sums);
    rh_status status = sums ? RH_OK : RH_ERR_NOMEM;
    for (size_t first = 0; first < blocks && status == RH_OK; first += FETCH_BLOCKS)
        status =
            weigh_blocks(sampler, channel, first, rh_i_min(blocks - first, FETCH_BLOCKS), sums);
    if (status != RH_OK)
        return status;

    rh_i_running_sums(sums, blocks, sums);
    double total = sums[blocks - 1];
    if (total > 0 && !isinf(total))
        return RH_OK;
    if (!weight)
        return rh_i_fail(RH_ERR_ARGUMENT, "the weights of negatives of %s add up to %g", type->name,
                         total);
    return rh_i_fail(RH_ERR_ARGUMENT, "negative_weight_attr: the weights %s.%s add up to %g",
                     type->name, weight->info.name, total);
}

/* The first number of a key's stream picks the block, and the second the node. */
static rh_status draw_by_weight(rh_i_node_sampler *sampler, rh_i_channel *channel,
                                const uint64_t *keys, size_t count, rh_id *nodes)
{
    const double *totals = (const double *)sampler->sums.data;
    size_t blocks = sampler->sums.size / sizeof *totals;
    for (size_t i = 0; i < count; i++)
        nodes[i] = (rh_id)rh_i_pick_by_sums(&(rh_i_random){keys[i]}, totals, blocks);
    rh_status status = fetch_blocks(sampler, channel, nodes, 0, count);
    for (size_t i = 0; i < count && status == RH_OK; i++) {
        double sums[BLOCK] = {0};
        status = sum_block(sampler, i, nodes[i], sums);
        rh_i_random random = {keys[i]};
        rh_i_random_bits(&random);
        nodes[i] = nodes[i] * BLOCK + (rh_id)rh_i_pick_by_sums(&random, sums, BLOCK);
    }
    return status;
}

/* Draw a node with each key. It takes one exchange if the weights are an attribute. */
static rh_status node_sampler_draw(rh_i_node_sampler *sampler, rh_i_channel *channel,
                                   const uint64_t *keys, size_t count, rh_id *nodes)
{
    if (sampler->weight || sampler->listed)
        return draw_by_weight(sampler, channel, keys, count, nodes);
    for (size_t i = 0; i < count; i++)
        nodes[i] =
            (rh_id)rh_i_random_below(&(rh_i_random){keys[i]}, (uint64_t)sampler->type->count);
    return RH_OK;
}

/* A slot that keeps failing makes ever more attempts at once. When a round cannot hold them all it
 * favours the first slots, so that a hopeless task soon has a slot at its limit. */
enum { STRIDE_FACTOR = 8, ROUND_ATTEMPTS = 1 << 15 };

static size_t next_stride(const rh_i_retry *retry, rh_i_attempt next)
{
    return rh_i_min((size_t)next.number * (STRIDE_FACTOR - 1) + 1, retry->limit - next.number);
}

static rh_status begin_round(rh_i_retry *retry, size_t room)
{
    const rh_i_attempt *waiting = (const rh_i_attempt *)retry->waiting.data;
    size_t open = retry->waiting.size / sizeof *waiting;
    size_t slots = 0;
    size_t count = 0;
    while (slots < open && count < room)
        count += next_stride(retry, waiting[slots++]);

    size_t *settled = rh_i_buffer_reset(
        &retry->round, slots * sizeof *settled + count * (sizeof(rh_i_attempt) + sizeof(bool)), 1);
    if (!settled)
        return RH_ERR_NOMEM;
    rh_i_attempt *attempts = (rh_i_attempt *)(settled + slots);
    retry->count = count;
    retry->settled = settled;
    retry->attempts = attempts;
    retry->passed = (bool *)(attempts + count);
    memset(retry->passed, true, count);
    for (size_t i = 0; i < slots; i++)
        for (uint32_t step = 0; step < next_stride(retry, waiting[i]); step++)
            *attempts++ = (rh_i_attempt){waiting[i].slot, waiting[i].number + step};
    return RH_OK;
}

/* Begin the first round, which has attempt 0 of every slot. limit matches on every rank. */
static rh_status retry_start(rh_i_retry *retry, size_t slots, uint32_t limit)
{
    rh_i_attempt *waiting = rh_i_buffer_reset(&retry->waiting, slots, sizeof *waiting);
    if (!waiting)
        return RH_ERR_NOMEM;
    for (size_t slot = 0; slot < slots; slot++)
        waiting[slot] = (rh_i_attempt){(uint32_t)slot, 0};
    retry->limit = limit;
    return begin_round(retry, slots);
}

/* Read passed, and set settled. */
static void retry_judge(rh_i_retry *retry)
{
    rh_i_attempt *waiting = (rh_i_attempt *)retry->waiting.data;
    size_t *settled = (size_t *)retry->round.data;
    size_t still_open = 0;
    size_t first = 0;
    retry->settled_count = 0;
    for (size_t i = 0; i < retry->waiting.size / sizeof *waiting; i++) {
        rh_i_attempt next = waiting[i];
        size_t stride = first < retry->count ? next_stride(retry, next) : 0;
        size_t failed = 0;
        while (failed < stride && !retry->passed[first + failed])
            failed++;
        next.number += (uint32_t)failed;
        if (failed < stride || next.number == retry->limit)
            settled[retry->settled_count++] = first + rh_i_min(failed, stride - 1);
        else
            waiting[still_open++] = next;
        first += stride;
    }
    retry->waiting.size = still_open * sizeof *waiting;
}

/* Begin another round, and set *more, if any rank has an open slot. */
static rh_status retry_next(rh_i_retry *retry, rh_i_channel *channel, bool *more)
{
    *more = retry->waiting.size > 0;
    rh_status status = retry->limit > 1
                           ? rh_i_exchange_any(channel, (rh_i_signature){.call = "rh_sample"}, more)
                           : RH_OK;
    return status == RH_OK && *more ? begin_round(retry, ROUND_ATTEMPTS) : status;
}

/* The streams of a pair: one for each end, and one that chooses between them. */
enum { SOURCE, TARGET, CHOICE };

typedef struct request {
    rh_i_negatives *negatives;
    rh_i_channel *channel;
    const rh_seeds *seeds;
    uint64_t key;
} request;

static rh_i_node_sampler *sampler_of(rh_i_negatives *negatives, int end)
{
    const rh_i_plan *plan = negatives->plan;
    bool alike = plan->seed_type->source == plan->seed_type->target &&
                 !plan->negative_weights[SOURCE] && !plan->negative_weights[TARGET];
    return &negatives->samplers[alike ? TARGET : end];
}

rh_status rh_i_negatives_prepare(rh_i_negatives *negatives, const rh_i_plan *plan,
                                 rh_i_channel *channel)
{
    negatives->plan = plan;
    if (plan->options.negatives == RH_NEGATIVES_NONE)
        return RH_OK;
    const rh_i_type_plan *source = &plan->types[plan->seed_type->source];
    const rh_i_type_plan *target = &plan->types[plan->seed_type->target];
    rh_i_node_sampler *samplers = negatives->samplers;
    rh_status status =
        node_sampler_init(&samplers[TARGET], channel, target, plan->negative_weights[TARGET]);
    if (status == RH_OK && sampler_of(negatives, SOURCE) == &samplers[SOURCE])
        status =
            node_sampler_init(&samplers[SOURCE], channel, source, plan->negative_weights[SOURCE]);
    return status;
}

static uint64_t key_of(const request *self, rh_i_attempt pair, int stream)
{
    return rh_i_subkey(rh_i_subkey(rh_i_subkey(self->key, pair.slot), pair.number),
                       (uint64_t)stream);
}

static size_t seed_of(const request *self, size_t pair)
{
    return self->negatives->pairs.attempts[pair].slot % self->seeds->count;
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
        size_t seed = seed_of(self, nodes->attempts[i].slot);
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
        keys[i] = rh_i_subkey(key_of(self, pair, end), nodes->attempts[i].number);
    }
    rh_status status =
        node_sampler_draw(sampler_of(negatives, end), self->channel, keys, nodes->count, drawn);
    if (status == RH_OK && time_attr)
        status = reject_late_nodes(self, time_attr, drawn);
    if (status != RH_OK)
        return status;

    retry_judge(nodes);
    for (size_t i = 0; i < nodes->settled_count; i++)
        out[nodes->attempts[nodes->settled[i]].slot] = drawn[nodes->settled[i]];
    return RH_OK;
}

/* Set one end of every pair in the round, to a node drawn or to its seed's. */
static rh_status draw_ends(const request *self, int end, rh_id *out)
{
    rh_i_negatives *negatives = self->negatives;
    const rh_i_retry *pairs = &negatives->pairs;
    const rh_sampler_options *options = &negatives->plan->options;
    const rh_id *kept = end == SOURCE ? self->seeds->ids : self->seeds->targets;
    if (!(end == SOURCE ? rh_i_draws_sources(options) : rh_i_draws_targets(options))) {
        for (size_t i = 0; i < pairs->count; i++)
            out[i] = kept[seed_of(self, i)];
        return RH_OK;
    }
    const rh_attr *time_attr = negatives->plan->types[sampler_of(negatives, end)->type->index].time;
    rh_status status = retry_start(&negatives->nodes, pairs->count, time_attr ? TIMELY_TRIES : 1);
    for (bool more = true; more && status == RH_OK;) {
        status = try_nodes(self, end, time_attr, out);
        if (status == RH_OK)
            status = retry_next(&negatives->nodes, self->channel, &more);
    }
    for (size_t i = 0; options->corrupt == RH_CORRUPT_EITHER && i < pairs->count; i++) {
        rh_i_random random = {key_of(self, pairs->attempts[i], CHOICE)};
        if (rh_i_random_below(&random, 2) != (uint64_t)end)
            out[i] = kept[seed_of(self, i)];
    }
    return status;
}

/* Set passed to whether each pair is stored, with its seed's relation if there are relations. A
 * split knows nothing of the links that it holds out: a model that is never shown those as
 * negatives would learn which they are. */
static rh_status find_stored(const request *self, const rh_id *sources, const rh_id *targets)
{
    const rh_i_retry *pairs = &self->negatives->pairs;
    const rh_i_plan *plan = self->negatives->plan;
    if (!rh_i_seed_relation(plan) && !plan->split_edges)
        return rh_i_graph_has_edges(plan->graph, self->channel, plan->seed_type->index, sources,
                                    targets, pairs->count, pairs->passed, RH_OK);
    int64_t *relations = NULL;
    if (rh_i_seed_relation(plan)) {
        relations = rh_i_buffer_reset(&self->negatives->relations, pairs->count, sizeof *relations);
        if (!relations)
            return RH_ERR_NOMEM;
    }
    for (size_t i = 0; relations && i < pairs->count; i++)
        relations[i] = self->seeds->relations[seed_of(self, i)];
    return rh_i_has_triples(plan, self->channel,
                            (rh_i_triples){pairs->count, sources, relations, targets},
                            pairs->passed);
}

/* A seed that is not stored must not become its own corruption. */
static bool repeats_seed(const request *self, size_t pair, rh_id source, rh_id target)
{
    return self->negatives->plan->options.corrupt != RH_CORRUPT_BOTH &&
           source == self->seeds->ids[seed_of(self, pair)] &&
           target == self->seeds->targets[seed_of(self, pair)];
}

static rh_status reject_edges(const request *self, const rh_id *sources, const rh_id *targets)
{
    const rh_i_retry *pairs = &self->negatives->pairs;
    const rh_type_info *link = self->negatives->plan->seed_type;
    rh_status status = find_stored(self, sources, targets);
    for (size_t i = 0; i < pairs->count; i++)
        pairs->passed[i] = !pairs->passed[i] &&
                           (link->source != link->target || sources[i] != targets[i]) &&
                           !repeats_seed(self, i, sources[i], targets[i]);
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

    retry_judge(pairs);
    for (size_t i = 0; i < pairs->settled_count; i++) {
        size_t at = pairs->settled[i];
        if (!pairs->passed[at])
            return rh_i_fail(RH_ERR_LIMIT,
                             "strict_negatives: %d tries found no pair that is not an edge of %s",
                             STRICT_TRIES, plan->seed_type->name);
        sources[pairs->attempts[at].slot] = ends[at];
        targets[pairs->attempts[at].slot] = ends[pairs->count + at];
    }
    return RH_OK;
}

rh_status rh_i_negatives_draw(rh_i_negatives *negatives, rh_i_channel *channel,
                              const rh_seeds *seeds, uint64_t key, size_t count, rh_id *sources,
                              rh_id *targets)
{
    request self = {negatives, channel, seeds, rh_i_subkey(key, NEGATIVE_STREAM)};
    bool strict = negatives->plan->options.strict_negatives;
    rh_status status = retry_start(&negatives->pairs, count, strict ? STRICT_TRIES : 1);
    for (bool more = true; more && status == RH_OK;) {
        status = try_pairs(&self, sources, targets);
        if (status == RH_OK)
            status = retry_next(&negatives->pairs, channel, &more);
    }
    return status;
}

void rh_i_negatives_free(rh_i_negatives *negatives)
{
    for (int end = SOURCE; end <= TARGET; end++) {
        rh_i_buffer_free(&negatives->samplers[end].sums);
        rh_i_buffer_free(&negatives->samplers[end].ids);
        rh_i_buffer_free(&negatives->samplers[end].rows);
    }
    rh_i_buffer_free(&negatives->pairs.waiting);
    rh_i_buffer_free(&negatives->pairs.round);
    rh_i_buffer_free(&negatives->nodes.waiting);
    rh_i_buffer_free(&negatives->nodes.round);
    rh_i_buffer_free(&negatives->ends);
    rh_i_buffer_free(&negatives->keys);
    rh_i_buffer_free(&negatives->drawn);
    rh_i_buffer_free(&negatives->times);
    rh_i_buffer_free(&negatives->relations);
}
