#include "store/route/route.h"

#include <string.h>

#include "store/graph/rows.h"
#include "util/random.h"

uint16_t rh_i_op_number(const rh_graph *graph, const rh_i_op *op)
{
    uint16_t number = 0;
    while (number < graph->op_count && graph->ops[number] != op)
        number++;
    return number;
}

bool rh_i_rows_below(const rh_i_op_request *request, int64_t bound)
{
    uint64_t largest = 0;
    for (size_t i = 0; i < request->count; i++)
        largest = rh_i_max(largest, rh_i_ids_at(request->rows, i));
    return request->count == 0 || largest < (uint64_t)bound;
}

static rh_status check_subject(const rh_graph *graph, rh_i_reach reach,
                               const rh_i_op_request *request)
{
    int type = request->type, part = request->part;
    if (reach == RH_I_REACH_SERVER)
        return type == RH_I_NO_TYPE ? RH_OK : rh_i_malformed("a type without a part");
    if (type < RH_I_NO_TYPE || type >= graph->schema->type_count)
        return rh_i_malformed("no such type");
    if (part < 0 || part >= graph->schema->part_count || !rh_i_graph_reaches(graph, reach, part))
        return rh_i_malformed("the part is not held here");
    if (type != RH_I_NO_TYPE && !rh_i_rows_below(request, graph->parts[part]->types[type].count))
        return rh_i_malformed("a row that the part lacks");
    return RH_OK;
}

rh_status rh_i_graph_serve(void *context, const rh_i_op_request *request, rh_i_buffer *reply)
{
    rh_graph *graph = context;
    if (request->op >= graph->op_count)
        return rh_i_malformed("no such operation");
    const rh_i_op *op = graph->ops[request->op];
    rh_status status = check_subject(graph, op->reach, request);
    return status == RH_OK ? op->serve(graph, request, reply) : status;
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

rh_i_exchange rh_i_graph_exchange(rh_graph *graph, rh_i_signature signature,
                                  const rh_i_phase *phases, int phase_count, void *user)
{
    atomic_fetch_add_explicit(&graph->exchanges, 1, memory_order_relaxed);
    signature.digest = rh_i_subkey(graph->digest, signature.digest);
    return (rh_i_exchange){signature, &graph->service, phases, phase_count, .user = user};
}

rh_status rh_i_graph_query(rh_graph *graph, const char *call, const rh_type_info *type,
                           const rh_i_phase *phases, int phase_count, void *user, rh_status status)
{
    RH_I_LOCK_EXCHANGE(graph->world);
    rh_i_signature signature = {call, type ? type->name : NULL, type ? (uint64_t)type->index : 0};
    rh_i_exchange exchange = rh_i_graph_exchange(graph, signature, phases, phase_count, user);
    return rh_i_exchange_run(rh_i_world_channel(graph->world), &exchange, status);
}

rh_status rh_i_check_item_count(size_t count)
{
    if (count > UINT32_MAX)
        return rh_i_fail(RH_ERR_LIMIT, "%zu ids in one call; the limit is %u", count, UINT32_MAX);
    return RH_OK;
}

rh_graph *rh_i_route_graph(const rh_i_router *router)
{
    return router->exchange.service->context;
}

/* Only a serving thread may run a nested handler. */
static int choose_server(const rh_i_router *router, rh_i_reach reach, int part)
{
    const rh_graph *graph = rh_i_route_graph(router);
    if (rh_i_graph_reaches(graph, reach, part))
        return router->exchange.nested ? graph->server : RH_I_SELF;
    if (reach == RH_I_REACH_SERVER || reach == RH_I_REACH_FIRST_HOLDER)
        return part % graph->server_count;
    return rh_i_graph_holder(graph, part, graph->exchanges);
}

static rh_i_op_header header_of(const rh_i_router *router, const rh_i_item_list *list)
{
    return (rh_i_op_header){.op = rh_i_op_number(rh_i_route_graph(router), list->op),
                            .type = list->type,
                            .count = (uint32_t)list->count,
                            .item_bytes = list->item_bytes};
}

rh_status rh_i_route_range(rh_i_router *router, const rh_i_item_list *list, int part)
{
    rh_i_op_header header = header_of(router, list);
    header.part = part;
    return rh_i_router_add_range(router, choose_server(router, list->op->reach, part), header,
                                 list->args);
}

rh_status rh_i_route_servers(rh_i_router *router, const rh_i_item_list *list, int first, int step)
{
    rh_status status = RH_OK;
    for (int server = first; status == RH_OK && server < rh_i_route_graph(router)->server_count;
         server += step)
        status = rh_i_route_range(router, list, server);
    return status;
}

/* Count each part's items. Returns whether any row needs 8 bytes. */
static bool count_by_part(const rh_i_address *addresses, size_t count, size_t *counts)
{
    rh_i_address all_bits = 0;
    for (size_t i = 0; i < count; i++) {
        if (addresses[i] == RH_I_NOWHERE)
            continue;
        counts[rh_i_address_place(addresses[i]).part]++;
        all_bits |= addresses[i];
    }
    return rh_i_is_wide(rh_i_address_place(all_bits).row);
}

/* Queue a bucket for each part that has items, and turn counts into where each starts. */
static rh_status make_buckets(rh_i_router *router, rh_i_reach reach, rh_i_bucket next,
                              size_t *counts)
{
    size_t start = 0;
    for (int part = 0; part < rh_i_route_graph(router)->schema->part_count; part++) {
        size_t count = counts[part];
        counts[part] = start;
        if (count == 0)
            continue;
        next.header.part = part;
        next.header.count = (uint32_t)count;
        rh_status status = rh_i_router_enqueue(router, choose_server(router, reach, part), &next);
        if (status != RH_OK)
            return status;
        start += count;
        next.items_at += count * sizeof(uint32_t);
        next.rows_at += count * rh_i_id_size(next.header.wide);
    }
    return RH_OK;
}

static rh_status sort_by_part(rh_i_router *router, const rh_i_item_list *list, size_t number,
                              const rh_i_address *addresses)
{
    size_t parts = (size_t)rh_i_route_graph(router)->schema->part_count;
    size_t *ends = rh_i_buffer_reset(&router->counts, parts, sizeof *ends);
    if (!ends)
        return RH_ERR_NOMEM;
    memset(ends, 0, router->counts.size);
    size_t count = list->count;
    bool wide = count_by_part(addresses, count, ends);

    rh_i_bucket first = {number, header_of(router, list), list->args, router->items.size,
                         .rows_at = router->rows.size};
    first.header.wide = wide;
    uint32_t *items = rh_i_buffer_extend(&router->items, count, sizeof *items);
    void *rows = rh_i_buffer_extend(&router->rows, rh_i_round_up(count, 2), rh_i_id_size(wide));
    rh_status status =
        items && rows ? make_buckets(router, list->op->reach, first, ends) : RH_ERR_NOMEM;
    for (size_t i = 0; i < count && status == RH_OK; i++) {
        if (addresses[i] == RH_I_NOWHERE)
            continue;
        rh_i_place place = rh_i_address_place(addresses[i]);
        size_t at = ends[place.part]++;
        items[at] = (uint32_t)i;
        rh_i_ids_put(rows, wide, at, (uint64_t)place.row);
    }
    return status;
}

rh_status rh_i_route(rh_i_router *router, const rh_i_item_list *list)
{
    size_t number = router->list_count++;
    rh_status status = rh_i_check_item_count(list->count);
    if (status != RH_OK || list->count == 0)
        return status;
    if (!list->ids)
        return sort_by_part(router, list, number, list->addresses);
    rh_i_address *located = rh_i_buffer_reset(&router->addresses, list->count, sizeof *located);
    if (!located)
        return RH_ERR_NOMEM;
    status =
        rh_i_graph_locate(rh_i_route_graph(router), list->type, list->ids, list->count, located);
    return status == RH_OK ? sort_by_part(router, list, number, located) : status;
}

rh_status rh_i_reply_scatter(const rh_i_slice *slice, rh_i_bytes reply, size_t size, void *out)
{
    const void *values = rh_i_bytes_take(&reply, slice->count, size);
    if (!values)
        return RH_ERR_FORMAT;
    rh_i_rows_copy(size, slice->count, values, RH_I_IN_ORDER, out, rh_i_slice_items(slice));
    return RH_OK;
}

rh_i_span rh_i_block_span(uint64_t block, int64_t count)
{
    if (block >= rh_i_divide_up((size_t)count, RH_I_BLOCK_ENTRIES))
        return (rh_i_span){0, 0};
    int64_t first = (int64_t)block * RH_I_BLOCK_ENTRIES;
    return (rh_i_span){first, (int64_t)rh_i_min((size_t)(count - first), RH_I_BLOCK_ENTRIES)};
}
