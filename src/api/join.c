/* A compute rank reads no file: it asks a server for the schema, and then for the books. */
#include <string.h>

#include "api/ops.h"
#include "store/graph/life.h"
#include "store/route/route.h"

static rh_status serve_description(rh_graph *graph, const rh_i_op_request *request,
                                   rh_i_buffer *reply)
{
    (void)request;
    uint64_t share = graph->share;
    rh_status status = rh_i_buffer_append(reply, &share, sizeof share);
    return status == RH_OK ? rh_i_schema_pack(graph->schema, reply) : status;
}

const rh_i_op rh_i_op_description = {serve_description, RH_I_REACH_SERVER};

static rh_status serve_book(rh_graph *graph, const rh_i_op_request *request, rh_i_buffer *reply)
{
    rh_i_bytes extra = request->extra;
    rh_i_topic topic;
    rh_status status = rh_i_topic_take(graph, RH_NODE, &extra, &topic);
    for (size_t i = 0; status == RH_OK && i < request->count; i++) {
        rh_i_ids entries = graph->books[topic.type].entries;
        rh_i_span span = rh_i_block_span(rh_i_ids_at(request->rows, i),
                                         rh_i_graph_type(graph, topic.type)->count);
        if (span.count == 0)
            return rh_i_malformed("a block past the book's end");
        status = rh_i_buffer_append(reply, rh_i_ids_address(entries, (size_t)span.first),
                                    (size_t)span.count * rh_i_id_size(entries.wide));
    }
    return status;
}

const rh_i_op rh_i_op_book = {serve_book, RH_I_REACH_SERVER};

/* Compute ranks spread over the servers. */
static int home_server(const rh_graph *graph)
{
    return rh_world_describe(graph->world)->rank % graph->server_count;
}

static rh_status plan_description(void *graph, rh_i_router *router)
{
    rh_i_item_list list = {&rh_i_op_description, RH_I_NO_TYPE, .count = 1};
    return rh_i_route_range(router, &list, home_server(graph));
}

static rh_status take_description(void *user, const rh_i_slice *slice, rh_i_bytes reply)
{
    (void)slice;
    rh_graph *graph = user;
    const uint64_t *share = rh_i_bytes_take(&reply, 1, sizeof *share);
    rh_status status = share ? rh_i_schema_unpack(&reply, &graph->own_schema) : RH_ERR_FORMAT;
    return status == RH_OK ? rh_i_graph_lay_out(graph, graph->own_schema, (rh_share)*share)
                           : status;
}

/* A list for each node type. */
static rh_status plan_books(void *user, rh_i_router *router)
{
    rh_graph *graph = user;
    rh_status status = RH_OK;
    for (int type = 0; status == RH_OK && type < graph->schema->node_type_count; type++) {
        if (!rh_i_graph_add_book(graph, type))
            return RH_ERR_NOMEM;
        size_t entry_bytes = rh_i_id_size(graph->books[type].entries.wide);
        size_t nodes = (size_t)rh_i_graph_type(graph, type)->count;
        rh_i_item_list list = {&rh_i_op_book, RH_I_NO_TYPE,
                               rh_i_divide_up(nodes, RH_I_BLOCK_ENTRIES),
                               .item_bytes = RH_I_BLOCK_ENTRIES * entry_bytes};
        status = rh_i_route_range(router, &list, home_server(graph));
    }
    return status;
}

static rh_status pack_book(void *graph, const rh_i_slice *slice, rh_i_buffer *request)
{
    (void)graph;
    return rh_i_buffer_append(request, &(rh_i_topic){(int32_t)slice->list, 0}, sizeof(rh_i_topic));
}

/* A slice of a range has consecutive blocks. */
static rh_status take_book(void *user, const rh_i_slice *slice, rh_i_bytes reply)
{
    const rh_graph *graph = user;
    int64_t nodes = rh_i_graph_type(graph, (int)slice->list)->count;
    rh_i_ids book = graph->books[slice->list].entries;
    size_t first = (size_t)rh_i_block_span(slice->items[0], nodes).first;
    size_t count = rh_i_min(slice->count * RH_I_BLOCK_ENTRIES, (size_t)nodes - first);
    const void *entries = rh_i_bytes_take(&reply, count, rh_i_id_size(book.wide));
    if (!entries)
        return RH_ERR_FORMAT;
    memcpy((void *)rh_i_ids_address(book, first), entries, count * rh_i_id_size(book.wide));
    return RH_OK;
}

rh_status rh_i_graph_join(rh_graph *graph, const char *name)
{
    static const rh_i_phase phases[] = {{plan_description, .unpack = take_description},
                                        {plan_books, pack_book, .unpack = take_book}};
    rh_status status = rh_i_service_find(graph->world, name, &graph->service);
    return status == RH_OK ? rh_i_graph_query(graph, "rh_graph_open", NULL, phases, 2, graph, RH_OK)
                           : status;
}
