#include "sample/batch.h"

#include "format/schema.h"

const rh_batch_info *rh_batch_describe(const rh_batch *batch)
{
    return batch ? &batch->info : NULL;
}

static rh_status find_type(const rh_batch *batch, rh_kind kind, const char *name,
                           const rh_i_batch_type **out)
{
    if (!batch)
        return rh_i_fail(RH_ERR_ARGUMENT, "the batch is NULL");
    const rh_type_info *type = NULL;
    rh_status status = rh_schema_find_type(batch->layout->schema, kind, name, &type);
    if (status == RH_OK)
        *out = &batch->types[type->index];
    return status;
}

rh_status rh_batch_get_nodes(const rh_batch *batch, const char *type, const rh_batch_nodes **out)
{
    if (!out)
        return rh_i_fail(RH_ERR_ARGUMENT, "rh_batch_get_nodes: out is NULL");
    const rh_i_batch_type *found = NULL;
    rh_status status = find_type(batch, RH_NODE, type, &found);
    *out = found ? &found->nodes : NULL;
    return status;
}

rh_status rh_batch_get_edges(const rh_batch *batch, const char *type, const rh_batch_edges **out)
{
    if (!out)
        return rh_i_fail(RH_ERR_ARGUMENT, "rh_batch_get_edges: out is NULL");
    const rh_i_batch_type *found = NULL;
    rh_status status = find_type(batch, RH_EDGE, type, &found);
    *out = found ? &found->edges : NULL;
    return status;
}

static int64_t sum_of_first(const int64_t *counts, int count)
{
    int64_t sum = 0;
    for (int i = 0; i < count; i++)
        sum += counts[i];
    return sum;
}

rh_status rh_batch_get_block(const rh_batch *batch, const char *edge_type, int layer, rh_block *out)
{
    if (!out)
        return rh_i_fail(RH_ERR_ARGUMENT, "rh_batch_get_block: out is NULL");
    *out = (rh_block){0};
    const rh_i_batch_type *type = NULL;
    rh_status status = find_type(batch, RH_EDGE, edge_type, &type);
    if (status != RH_OK)
        return status;
    const rh_i_batch_layout *layout = batch->layout;
    if (layout->subgraph != RH_SUBGRAPH_DIRECTIONAL)
        return rh_i_fail(RH_ERR_ARGUMENT,
                         "%s batch has no blocks, since its edges do not belong to hops; sample a "
                         "directional subgraph",
                         layout->subgraph == RH_SUBGRAPH_INDUCED ? "an induced"
                                                                 : "a bidirectional");
    if (layer < 0 || layer >= layout->hops)
        return rh_i_fail(RH_ERR_RANGE, "a batch of %d hops has no block for layer %d", layout->hops,
                         layer);

    const rh_type_info *info = &layout->schema->types[type - batch->types].info;
    int hops = layout->hops - layer;
    *out = (rh_block){.num_sources = sum_of_first(batch->types[info->source].num_sampled, hops + 1),
                      .num_targets = sum_of_first(batch->types[info->target].num_sampled, hops),
                      .num_edges = sum_of_first(type->num_sampled, hops),
                      .row_ptr = rh_i_int64s(&type->row_ptr),
                      .sources = type->edges.edge_index,
                      .targets = type->edges.edge_index + type->edges.count};
    return RH_OK;
}

void *rh_batch_rows(const rh_batch *batch, size_t index)
{
    return batch && index < batch->layout->attr_count ? batch->rows[index].data : NULL;
}
