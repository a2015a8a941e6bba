#include "sample/growth.h"

#include <stdlib.h>

rh_status rh_i_growth_init(rh_i_growth *growth, const rh_i_plan *plan, int threads)
{
    growth->plan = plan;
    growth->types = rh_i_alloc((size_t)plan->type_count, sizeof *growth->types);
    growth->groups = rh_i_alloc((size_t)plan->type_count, sizeof *growth->groups);
    if (!growth->types || !growth->groups)
        return RH_ERR_NOMEM;
    return rh_i_crew_create(threads, &growth->asker.crew);
}

void rh_i_growth_free(rh_i_growth *growth)
{
    for (int i = 0; growth->types && i < growth->plan->type_count; i++) {
        rh_i_growing_type *type = &growth->types[i];
        rh_i_numbering_free(&type->numbering);
        rh_i_buffer_free(&type->periods);
        rh_i_buffer_free(&type->bans);
        rh_i_buffer_free(&type->targets);
        rh_i_buffer_free(&type->drawn);
        rh_i_buffer_free(&type->merged);
    }
    free(growth->types);
    free(growth->groups);
    rh_i_crew_destroy(&growth->asker.crew);
    rh_i_errand_free(&growth->errand);
    rh_i_buffer_free(&growth->seeds);
    rh_i_buffer_free(&growth->answers);
    rh_i_buffer_free(&growth->request);
    rh_i_buffer_free(&growth->scratch);
    rh_i_buffer_free(&growth->spare);
}

static void finish_nodes(const rh_i_growth *growth, rh_i_batch_type *type)
{
    size_t count = rh_i_batch_count(type);
    int64_t *trees = growth->plan->options.disjoint ? rh_i_int64s(&type->trees) : NULL;
    if (trees && growth->plan->seed_type->kind == RH_EDGE)
        for (size_t i = 0; i < count; i++)
            trees[i] = rh_i_int64s(&growth->seeds)[trees[i]];
    type->nodes =
        (rh_batch_nodes){(int64_t)count, rh_i_int64s(&type->ids), trees, type->num_sampled};
}

static rh_status finish_edges(const rh_i_growth *growth, int index, rh_i_batch_type *type)
{
    size_t count = rh_i_batch_count(type);
    int64_t *targets = rh_i_buffer_extend(&type->ends, count, sizeof *targets);
    if (!targets)
        return RH_ERR_NOMEM;
    const uint32_t *narrow = (const uint32_t *)growth->types[index].targets.data;
    for (size_t i = 0; i < count; i++)
        targets[i] = narrow[i];
    bool by_hop = growth->plan->options.subgraph == RH_SUBGRAPH_DIRECTIONAL;
    type->edges = (rh_batch_edges){(int64_t)count, rh_i_int64s(&type->ends),
                                   rh_i_int64s(&type->ids), by_hop ? type->num_sampled : NULL};
    return RH_OK;
}

/* A batch's size is that of its arrays with an entry for each node or edge. */
static rh_status check_size(const rh_i_plan *plan, const rh_batch *batch)
{
    long double bytes = 0;
    for (const rh_i_batch_type *type = batch->types; type < batch->types + plan->type_count; type++)
        bytes += (long double)(type->ids.size + type->trees.size + type->ends.size);
    for (size_t i = 0; i < plan->attr_count; i++) {
        const rh_attr_info *attr = &plan->attrs[i]->info;
        bytes += (long double)rh_i_batch_count(&batch->types[attr->type->index]) *
                 (long double)attr->row_bytes;
    }
    size_t limit = plan->options.max_batch_bytes;
    if (limit > 0 && bytes > (long double)limit)
        return rh_i_fail(RH_ERR_LIMIT, "the batch needs %.0Lf bytes, and max_batch_bytes is %zu",
                         bytes, limit);
    return RH_OK;
}

rh_status rh_i_growth_finish(rh_i_growth *growth)
{
    const rh_i_plan *plan = growth->plan;
    rh_status status = plan->options.subgraph == RH_SUBGRAPH_BIDIRECTIONAL
                           ? rh_i_make_bidirectional(growth)
                           : RH_OK;
    for (int i = 0; i < plan->type_count && status == RH_OK; i++) {
        if (plan->types[i].info->kind == RH_NODE)
            finish_nodes(growth, &growth->batch->types[i]);
        else
            status = finish_edges(growth, i, &growth->batch->types[i]);
    }
    return status == RH_OK ? check_size(plan, growth->batch) : status;
}
