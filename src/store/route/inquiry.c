#include "store/route/inquiry.h"

#include "store/graph/rows.h"

rh_i_inquiry rh_i_inquiry_about(rh_graph *graph, const char *call, const rh_type_info *type)
{
    int index = type ? type->index : RH_I_NO_TYPE;
    return (rh_i_inquiry){.graph = graph,
                          .signature = {call, type ? type->name : NULL, (uint64_t)index},
                          .topic.type = index};
}

static void clear_router(void *router)
{
    rh_i_router_free(router);
}

rh_status rh_i_inquire(rh_i_inquiry *inquiry, const rh_i_router_steps *steps, rh_status status)
{
    rh_graph *graph = inquiry->graph;
    rh_i_channel *channel = inquiry->channel ? inquiry->channel : rh_i_world_channel(graph->world);
    rh_i_router *router = status == RH_OK ? rh_i_pool_take(&graph->routers, sizeof *router) : NULL;
    if (!router)
        return rh_i_router_run(NULL, channel, inquiry->signature,
                               status == RH_OK ? RH_ERR_NOMEM : status);
    router->graph = graph;
    router->steps = steps;
    router->user = inquiry;
    router->passes = inquiry->passes;
    inquiry->router = router;
    status = rh_i_router_run(router, channel, inquiry->signature, RH_OK);
    rh_i_pool_give(&graph->routers, router, clear_router);
    return status;
}

rh_status rh_i_inquiry_pack(void *inquiry, const rh_i_slice *slice, rh_i_buffer *request)
{
    (void)slice;
    return rh_i_buffer_append(request, &((rh_i_inquiry *)inquiry)->topic, sizeof(rh_i_topic));
}

rh_status rh_i_topic_take(const rh_graph *graph, rh_kind kind, rh_i_bytes *extra, rh_i_topic *topic)
{
    const rh_i_topic *given = rh_i_bytes_take(extra, 1, sizeof *given);
    const rh_type_info *type = given ? rh_schema_type(graph->schema, given->type) : NULL;
    if (!type || type->kind != kind)
        return rh_i_malformed(kind == RH_NODE ? "no such node type" : "no such edge type");
    *topic = *given;
    return RH_OK;
}

rh_status rh_i_reply_scatter(const rh_i_slice *slice, rh_i_bytes answer, size_t size, void *out)
{
    const void *values = rh_i_bytes_take(&answer, slice->count, size);
    if (!values)
        return RH_ERR_FORMAT;
    rh_i_rows_copy(size, slice->count, values, RH_I_IN_ORDER, out, rh_i_slice_items(slice));
    return RH_OK;
}

rh_status rh_i_blocks_list(rh_i_buffer *addresses, int part, int64_t count)
{
    size_t blocks = rh_i_divide_up((size_t)count, RH_I_BLOCK_ENTRIES);
    rh_i_address *listed = rh_i_buffer_extend(addresses, blocks, sizeof *listed);
    if (!listed)
        return RH_ERR_NOMEM;
    for (size_t block = 0; block < blocks; block++)
        listed[block] = rh_i_address_of(part, (int64_t)block);
    return RH_OK;
}

rh_status rh_i_blocks_add(rh_i_router *router, rh_i_op op, const rh_i_buffer *addresses,
                          size_t entry_bytes)
{
    rh_i_item_list list = {.op = op,
                           .type = RH_I_NO_TYPE,
                           .count = addresses->size / sizeof(rh_i_address),
                           .addresses = (const rh_i_address *)addresses->data,
                           .item_bytes = RH_I_BLOCK_ENTRIES * entry_bytes};
    return rh_i_router_add(router, &list);
}

rh_i_span rh_i_block_span(uint64_t block, int64_t count)
{
    if (block >= rh_i_divide_up((size_t)count, RH_I_BLOCK_ENTRIES))
        return (rh_i_span){0, 0};
    int64_t first = (int64_t)block * RH_I_BLOCK_ENTRIES;
    return (rh_i_span){first, (int64_t)rh_i_min((size_t)(count - first), RH_I_BLOCK_ENTRIES)};
}
