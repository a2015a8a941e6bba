/* Putting a hop's replies in the order of the frontier, and numbering the nodes they reach. */
#include "sample/state.h"

/* The new ends of an edge type's lists. addresses and trees are NULL where not kept. */
typedef struct lists {
    int64_t *sources;
    uint32_t *targets;
    rh_id *ids;
    rh_i_address *addresses;
    int64_t *trees;
} lists;

static rh_status extend_lists(rh_i_sample_state *state, int type, size_t count, lists *out)
{
    rh_i_batch_type *edges = &state->batch->types[type];
    *out = (lists){0};
    if (!(out->sources = rh_i_buffer_extend(&edges->ends, count, sizeof(int64_t))) ||
        !(out->targets =
              rh_i_buffer_extend(&state->types[type].targets, count, sizeof(uint32_t))) ||
        !(out->ids = rh_i_buffer_extend(&edges->ids, count, sizeof(rh_id))))
        return RH_ERR_NOMEM;
    if (state->plan->types[type].fetches &&
        !(out->addresses = rh_i_buffer_extend(&edges->addresses, count, sizeof(rh_i_address))))
        return RH_ERR_NOMEM;
    if (state->plan->options.disjoint &&
        !(out->trees = rh_i_buffer_reset(&state->spare, count, sizeof(int64_t))))
        return RH_ERR_NOMEM;
    return RH_OK;
}

static void unpack_records(const rh_i_sample_state *state, int type, lists out)
{
    const rh_i_type_state *edges = &state->types[type];
    const rh_i_drawn *drawn = (const rh_i_drawn *)edges->drawn.data;
    size_t fields = rh_i_record_fields(&edges->header.rule);
    int target_type = state->plan->types[type].info->target;
    size_t begin = state->types[target_type].begin;
    size_t end = state->types[target_type].end;
    size_t at = 0;
    for (size_t target = begin; target < end; target++, drawn++) {
        rh_i_ids records = {state->replies.data + drawn->offset, edges->header.rule.wide};
        for (size_t i = 0, count = drawn->count; i < count; i++, at++) {
            out.sources[at] = (int64_t)rh_i_ids_at(records, i * fields + RH_I_SOURCE);
            out.ids[at] = (rh_id)rh_i_ids_at(records, i * fields + RH_I_EDGE_ID);
            out.targets[at] = (uint32_t)target;
            if (out.addresses)
                out.addresses[at] = rh_i_address_of(
                    drawn->part, (int64_t)rh_i_ids_at(records, i * fields + RH_I_POSITION));
        }
    }
    /* An out-edge is stored with the node that it leads to. */
    const rh_i_book *book = &state->plan->graph->books[state->plan->types[type].info->source];
    for (size_t i = 0; out.addresses && edges->header.index.out && i < at; i++)
        out.addresses[i] = rh_i_address_of(rh_i_book_find(book, out.sources[i]).part,
                                           rh_i_address_place(out.addresses[i]).row);
    const int64_t *trees = rh_i_int64s(&state->batch->types[target_type].trees);
    for (size_t i = 0; out.trees && i < at; i++)
        out.trees[i] = trees[out.targets[i]];
}

static void cut_lists(rh_i_sample_state *state, int type, size_t count)
{
    rh_i_batch_type *edges = &state->batch->types[type];
    edges->ids.size = edges->ends.size = count * sizeof(int64_t);
    edges->addresses.size = rh_i_min(edges->addresses.size, edges->ids.size);
    state->types[type].targets.size = count * sizeof(uint32_t);
}

static size_t keep_inner_edges(lists all, size_t count)
{
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        all.sources[kept] = all.sources[i];
        all.targets[kept] = all.targets[i];
        all.ids[kept] = all.ids[i];
        if (all.addresses)
            all.addresses[kept] = all.addresses[i];
        kept += all.sources[i] >= 0;
    }
    return kept;
}

/* A node is expanded once, and frontiers follow each other, so each hop adds to one array. */
static rh_status extend_row_ptr(rh_i_sample_state *state, int type)
{
    const rh_i_type_state *edges = &state->types[type];
    const rh_i_type_state *frontier = &state->types[state->plan->types[type].info->target];
    rh_i_batch_type *listed = &state->batch->types[type];
    size_t count = frontier->end - frontier->begin;
    listed->row_ptr.size = frontier->begin * sizeof(int64_t);
    int64_t *row_ptr = rh_i_buffer_extend(&listed->row_ptr, count + 1, sizeof *row_ptr);
    if (!row_ptr)
        return RH_ERR_NOMEM;
    const rh_i_drawn *drawn = edges->drawn_count > 0 ? (const rh_i_drawn *)edges->drawn.data : NULL;
    int64_t end = row_ptr[0] = (int64_t)rh_i_batch_count(listed);
    for (size_t i = 0; i < count; i++)
        row_ptr[i + 1] = end += drawn ? drawn[i].count : 0;
    return RH_OK;
}

static rh_status merge_type(rh_i_sample_state *state, int type, int hop)
{
    bool inducing = hop == state->plan->hops;
    if (inducing)
        cut_lists(state, type, 0);
    if (state->plan->options.subgraph == RH_SUBGRAPH_DIRECTIONAL &&
        extend_row_ptr(state, type) != RH_OK)
        return RH_ERR_NOMEM;
    size_t count = state->types[type].drawn_count;
    if (count == 0)
        return RH_OK;
    lists added;
    rh_status status = extend_lists(state, type, count, &added);
    if (status != RH_OK)
        return status;
    unpack_records(state, type, added);

    rh_i_id_map *sources = &state->types[state->plan->types[type].info->source].id_map;
    if (!inducing) {
        state->batch->types[type].num_sampled[hop] = (int64_t)count;
        return rh_i_id_map_add(sources, added.sources, added.trees, count);
    }
    status = rh_i_id_map_find(sources, added.sources, added.trees, count);
    cut_lists(state, type, keep_inner_edges(added, count));
    return status;
}

rh_status rh_i_hop_merge(rh_i_sample_state *state, int hop)
{
    const rh_i_plan *plan = state->plan;
    int node_types = plan->graph->schema->node_type_count;
    rh_status status = RH_OK;
    for (int i = node_types; i < plan->type_count && status == RH_OK; i++)
        status = merge_type(state, plan->by_name[i]->index, hop);
    for (int i = 0; i < node_types && hop < plan->hops; i++) {
        rh_i_type_state *frontier = &state->types[i];
        frontier->begin = frontier->end;
        frontier->end = rh_i_batch_count(&state->batch->types[i]);
        state->batch->types[i].num_sampled[hop + 1] = (int64_t)(frontier->end - frontier->begin);
    }
    return status;
}
