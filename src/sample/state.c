/* The start and the end of a batch's structure. */
#include "sample/state.h"

#include <stdlib.h>
#include <string.h>

rh_status rh_i_sample_state_init(rh_i_sample_state *state, const rh_i_plan *plan, int threads)
{
    state->plan = plan;
    state->types = rh_i_alloc((size_t)plan->type_count, sizeof *state->types);
    state->list_types = rh_i_alloc((size_t)plan->type_count, sizeof *state->list_types);
    if (!state->types || !state->list_types)
        return RH_ERR_NOMEM;
    return rh_i_thread_pool_create(threads, &state->thread_pool);
}

void rh_i_sample_state_free(rh_i_sample_state *state)
{
    for (int i = 0; state->types && i < state->plan->type_count; i++) {
        rh_i_type_state *type = &state->types[i];
        rh_i_id_map_free(&type->id_map);
        rh_i_buffer_free(&type->time_ranges);
        rh_i_buffer_free(&type->excluded);
        rh_i_buffer_free(&type->targets);
        rh_i_buffer_free(&type->drawn);
        rh_i_buffer_free(&type->members);
        rh_i_buffer_free(&type->hubs);
        rh_i_buffer_free(&type->merged);
    }
    free(state->types);
    free(state->list_types);
    rh_i_thread_pool_destroy(&state->thread_pool);
    rh_i_buffer_free(&state->seeds);
    rh_i_buffer_free(&state->replies);
    rh_i_buffer_free(&state->request);
    rh_i_buffer_free(&state->scratch);
    rh_i_buffer_free(&state->spare);
}

rh_status rh_i_add_roots(rh_i_sample_state *state, int type, const rh_id *ids, size_t count)
{
    rh_i_batch_type *nodes = &state->batch->types[type];
    rh_status status = rh_i_buffer_append(&nodes->ids, ids, count * sizeof *ids);
    if (status != RH_OK || !state->plan->options.disjoint)
        return status;

    size_t first_tree = state->seeds.size / sizeof(int64_t);
    int64_t *trees = rh_i_buffer_extend(&nodes->trees, count, sizeof *trees);
    int64_t *seeds = rh_i_buffer_extend(&state->seeds, count, sizeof *seeds);
    if (!trees || !seeds)
        return RH_ERR_NOMEM;
    for (size_t i = 0; i < count; i++) {
        trees[i] = (int64_t)(first_tree + i);
        seeds[i] = (int64_t)i % state->batch->info.seed_count;
    }
    return RH_OK;
}

static void finish_nodes(const rh_i_sample_state *state, rh_i_batch_type *type)
{
    size_t count = rh_i_batch_count(type);
    int64_t *trees = state->plan->options.disjoint ? rh_i_int64s(&type->trees) : NULL;
    if (trees && (state->plan->seed_type->kind == RH_EDGE || state->plan->label_type_count > 0))
        for (size_t i = 0; i < count; i++)
            trees[i] = rh_i_int64s(&state->seeds)[trees[i]];
    type->nodes = (rh_batch_nodes){.count = (int64_t)count,
                                   .n_id = rh_i_int64s(&type->ids),
                                   .batch = trees,
                                   .num_sampled = type->num_sampled};
}

static rh_status finish_edges(const rh_i_sample_state *state, int index, rh_i_batch_type *type)
{
    size_t count = rh_i_batch_count(type);
    int64_t *targets = rh_i_buffer_extend(&type->ends, count, sizeof *targets);
    if (!targets)
        return RH_ERR_NOMEM;
    if (state->plan->types[index].out) { /* The nodes expanded are the stored sources. */
        memcpy(targets, type->ends.data, count * sizeof *targets);
        targets = rh_i_int64s(&type->ends);
    }
    const uint32_t *narrow = (const uint32_t *)state->types[index].targets.data;
    for (size_t i = 0; i < count; i++)
        targets[i] = narrow[i];
    bool by_hop = state->plan->options.subgraph == RH_SUBGRAPH_DIRECTIONAL;
    type->edges =
        (rh_batch_edges){(int64_t)count, rh_i_int64s(&type->ends), rh_i_int64s(&type->ids),
                         .num_sampled = by_hop ? type->num_sampled : NULL};
    return RH_OK;
}

/* A batch's size is that of its arrays with an entry for each node or edge. */
rh_status rh_i_check_batch_size(const rh_i_plan *plan, const rh_batch *batch)
{
    long double bytes = 0;
    for (const rh_i_batch_type *type = batch->types; type < batch->types + plan->type_count; type++)
        bytes += (long double)(type->ids.size + type->trees.size + type->ends.size +
                               type->pairs.size + type->scores.size);
    for (size_t i = 0; i < plan->attr_count; i++) {
        const rh_attr_info *attr = &plan->attrs[i]->info;
        bytes += (long double)rh_i_batch_count(&batch->types[attr->type->index]) *
                 (long double)attr->row_bytes;
    }
    for (int i = plan->graph->schema->node_type_count;
         plan->options.degrees && i < plan->type_count; i++)
        bytes += (long double)(rh_i_batch_count(&batch->types[plan->types[i].info->target]) *
                               sizeof(rh_degree));
    size_t limit = plan->options.max_batch_bytes;
    if (limit > 0 && bytes > (long double)limit)
        return rh_i_fail(RH_ERR_LIMIT, "the batch needs %.0Lf bytes, and max_batch_bytes is %zu",
                         bytes, limit);
    return RH_OK;
}

rh_status rh_i_finish_batch(rh_i_sample_state *state)
{
    const rh_i_plan *plan = state->plan;
    bool mirrors = plan->options.subgraph == RH_SUBGRAPH_BIDIRECTIONAL;
    rh_status status = mirrors ? rh_i_make_bidirectional(state) : RH_OK;
    for (int i = 0; i < plan->type_count && status == RH_OK; i++) {
        if (plan->types[i].info->kind == RH_NODE)
            finish_nodes(state, &state->batch->types[i]);
        else
            status = finish_edges(state, i, &state->batch->types[i]);
    }
    rh_i_batch_show_pairs(plan, state->batch);
    return status;
}
