#include "sample/anchors.h"

#include "sample/hop.h"
#include "util/random.h"

/* The key of a batch's labels is the subkey of this number, as a hop's is of the hop's. */
#define LABEL_STREAM (UINT64_MAX - 1)

/* Labels are what is to be predicted, so no time bounds them. */
static rh_i_index_key key_of(const rh_i_plan *plan, int type)
{
    return (rh_i_index_key){.type = type,
                            .time = -1,
                            .weight = rh_i_attr_place(plan->types[type].weight),
                            .mask = rh_i_attr_place(plan->types[type].mask),
                            .out = true};
}

rh_status rh_i_anchors_prepare(rh_i_sample_state *state, rh_i_channel *channel)
{
    const rh_i_plan *plan = state->plan;
    rh_status status = RH_OK;
    for (int i = 0; i < plan->label_type_count && status == RH_OK; i++) {
        rh_i_index_key key = key_of(plan, plan->label_types[i]);
        status = rh_i_index_require(plan->graph, channel, &key);
        state->asks_others |= plan->graph->held_count < plan->graph->schema->part_count;
    }
    return status;
}

static rh_status draw_labels(rh_i_sample_state *state, rh_i_channel *channel)
{
    const rh_i_plan *plan = state->plan;
    const size_t most[] = {plan->options.max_positives, plan->options.max_negatives};
    for (rh_i_type_state *type = state->types; type < state->types + plan->type_count; type++)
        type->header.rule.fanout = type->drawn_count = type->hubs.size = 0;
    for (size_t i = 0; i < RH_I_COUNT_OF(most) && (int)i < plan->label_type_count; i++) {
        int type = plan->label_types[i];
        rh_i_draw_rule rule = {
            .key = rh_i_subkey(rh_i_subkey(state->batch->info.key, LABEL_STREAM), i),
            .fanout = most[i] > 0 ? most[i] : RH_I_EVERY_EDGE,
            .max_edges = rh_i_working_limit(&plan->options) / RH_I_EDGE_BYTES,
            .wide = plan->types[type].wide};
        state->types[type].header = (rh_i_draw_header){.rule = rule, .index = key_of(plan, type)};
    }
    rh_i_type_state *anchors = &state->types[plan->seed_type->index];
    anchors->begin = 0;
    anchors->end = (size_t)state->batch->info.seed_count;
    rh_status status = rh_i_hop_exchange(state, channel);
    return status == RH_OK ? rh_i_failure_raise(&state->batch->failure) : status;
}

/* Give each target a tree of its own, which belongs to its anchor. */
static rh_status add_trees(rh_i_sample_state *state, int type, const int64_t *anchors,
                           int64_t *targets, size_t count)
{
    size_t first = rh_i_batch_count(&state->batch->types[type]);
    size_t first_tree = state->seeds.size / sizeof(int64_t);
    if (first_tree + count > RH_I_MAX_BATCH_NODES)
        return rh_i_fail(RH_ERR_LIMIT, "a batch has %zu anchors and labels; the limit is %zu",
                         first_tree + count, RH_I_MAX_BATCH_NODES);
    rh_status status = rh_i_add_roots(state, type, targets, count);
    for (size_t i = 0; i < count && status == RH_OK; i++) {
        rh_i_int64s(&state->seeds)[first_tree + i] = anchors[i];
        targets[i] = (int64_t)(first + i);
    }
    return status;
}

static rh_status add_targets(rh_i_sample_state *state, int type)
{
    const rh_i_type_state *labels = &state->types[type];
    size_t count = labels->drawn_count;
    int64_t *anchors = rh_i_buffer_reset(&state->batch->types[type].pairs, count,
                                         RH_I_LABEL_ROWS * sizeof *anchors);
    if (!anchors)
        return RH_ERR_NOMEM;
    int64_t *targets = anchors + count, *ids = targets + count;
    const rh_i_drawn *drawn = (const rh_i_drawn *)labels->drawn.data;
    size_t fields = rh_i_record_fields(&labels->header.rule);
    for (size_t anchor = 0, at = 0; at < count; anchor++) {
        rh_i_ids records = {state->replies.data + drawn[anchor].offset, labels->header.rule.wide};
        for (size_t i = 0; i < drawn[anchor].count; i++, at++) {
            anchors[at] = (int64_t)anchor;
            targets[at] = (int64_t)rh_i_ids_at(records, i * fields + RH_I_SOURCE);
            ids[at] = (int64_t)rh_i_ids_at(records, i * fields + RH_I_EDGE_ID);
        }
    }
    int target_type = rh_i_graph_type(state->plan->graph, type)->target;
    return state->plan->options.disjoint
               ? add_trees(state, target_type, anchors, targets, count)
               : rh_i_id_map_add(&state->types[target_type].id_map, targets, NULL, count);
}

rh_status rh_i_anchors_add_labels(rh_i_sample_state *state, rh_i_channel *channel)
{
    rh_status status = draw_labels(state, channel);
    for (int i = 0; i < state->plan->label_type_count && status == RH_OK; i++)
        status = add_targets(state, state->plan->label_types[i]);
    return status;
}
