/* Queries about edges: degrees, neighbours, ends and whether a pair is joined. */
#include <stdlib.h>
#include <string.h>

#include <rankhop/query.h>

#include "store/graph/rows.h"
#include "store/lookup/lookup.h"
#include "store/query/transpose.h"

/* The bits of a topic's detail. With OUT, sources and targets change places below. */
enum { WITH_IDS = 1, OUT = 2 };

/* Whichever of these a query has. */
typedef struct edge_query {
    rh_graph *graph;
    rh_i_topic topic;
    const rh_type_info *type;
    size_t count;
    const rh_id *ids; /* Targets, or for ends, edges. */
    const rh_id *sources;
    bool *found;
    int64_t *degrees;
    int64_t *offsets;
    rh_i_address *addresses;
    rh_id *out[2]; /* Sources, and then edge ids or targets. */
} edge_query;

/* What a handler reads. */
typedef struct adjacency {
    rh_i_topic topic;
    rh_type_info type;
    const rh_i_part_type *edges;
    rh_i_bytes extra; /* What follows the topic. */
} adjacency;

void rh_free(void *array)
{
    free(array);
}

static rh_status begin_query(edge_query *query, const char *call, const char *edge_type,
                             bool has_arrays)
{
    rh_status status =
        has_arrays ? rh_schema_find_type(query->graph->schema, RH_EDGE, edge_type, &query->type)
                   : rh_i_missing(call, "its arrays");
    query->topic.type = status == RH_OK ? query->type->index : RH_I_NO_TYPE;
    return status == RH_OK ? rh_i_check_item_count(query->count) : status;
}

static rh_status route_targets(rh_i_router *router, const edge_query *query, const rh_i_op *op,
                               size_t item_bytes)
{
    int type = query->topic.detail & OUT ? query->type->source : query->type->target;
    rh_i_item_list list = {op,
                           type,
                           query->count,
                           query->ids,
                           .item_bytes = item_bytes,
                           .args = RH_I_BYTES_OF(query->topic)};
    return rh_i_route(router, &list);
}

/* rows_of is RH_NODE if the request's rows are targets, and RH_EDGE if they are edges. */
static rh_status find_adjacency(rh_graph *graph, const rh_i_op_request *request, rh_kind rows_of,
                                adjacency *out)
{
    out->extra = request->extra;
    rh_status status = rh_i_topic_take(graph, RH_EDGE, &out->extra, &out->topic);
    if (status != RH_OK)
        return status;
    bool transposed = rows_of == RH_NODE && (out->topic.detail & OUT);
    out->type = rh_i_type_towards(rh_i_graph_type(graph, out->topic.type), transposed);
    if (request->type != (rows_of == RH_EDGE ? out->type.index : out->type.target))
        return rh_i_malformed("rows of the wrong type");
    const rh_i_out_edges *found = NULL;
    if (transposed)
        status = rh_i_transpose_find(graph, out->topic.type, request->part, &found);
    out->edges = found ? &found->reversed : &graph->parts[request->part]->types[out->topic.type];
    return status;
}

/* Run a query about nodes' edges, after any transposing that it needs. */
static rh_status run_query(edge_query *query, const char *call, const rh_i_phase *phases,
                           int phase_count, rh_status status)
{
    rh_graph *graph = query->graph;
    RH_I_LOCK_EXCHANGE(graph->world);
    if (status == RH_OK && (query->topic.detail & OUT))
        status = rh_i_transpose_require(graph, rh_i_world_channel(graph->world), call,
                                        query->topic.type);
    return rh_i_graph_query(graph, call, query->type, phases, phase_count, query, status);
}

static rh_i_span in_edges_of(const adjacency *held, const rh_i_op_request *request, size_t item)
{
    return rh_i_in_edges(held->edges, rh_i_ids_at(request->rows, item));
}

/* Widen a span of stored ids. False if any is not below bound. */
static bool read_ids(rh_i_ids stored, rh_i_span span, int64_t bound, rh_id *out)
{
    bool sound = true;
    for (int64_t i = 0; i < span.count; i++) {
        uint64_t id = rh_i_ids_at(stored, (size_t)(span.first + i));
        sound &= id < (uint64_t)bound;
        out[i] = (rh_id)id;
    }
    return sound;
}

static rh_status serve_degrees(rh_graph *graph, const rh_i_op_request *request, rh_i_buffer *reply)
{
    adjacency held;
    rh_status status = find_adjacency(graph, request, RH_NODE, &held);
    if (status != RH_OK)
        return status;
    int64_t *degrees = rh_i_buffer_extend(reply, request->count, sizeof *degrees);
    for (size_t i = 0; degrees && i < request->count; i++)
        degrees[i] = in_edges_of(&held, request, i).count;
    return degrees ? RH_OK : RH_ERR_NOMEM;
}

const rh_i_op rh_i_op_degrees = {serve_degrees, RH_I_REACH_STRUCTURE};
const rh_i_op rh_i_op_out_degrees = {serve_degrees, RH_I_REACH_HOLDERS};

static rh_status plan_degrees(void *user, rh_i_router *router)
{
    const edge_query *query = user;
    const rh_i_op *op = query->topic.detail & OUT ? &rh_i_op_out_degrees : &rh_i_op_degrees;
    return route_targets(router, query, op, sizeof(int64_t));
}

static rh_status take_degrees(void *user, const rh_i_slice *slice, rh_i_bytes reply)
{
    edge_query *query = user;
    return rh_i_reply_scatter(slice, reply, sizeof *query->degrees, query->degrees);
}

static rh_status ask_degrees(const char *call, int way, rh_graph *graph, const char *edge_type,
                             const rh_id *nodes, size_t count, int64_t *degrees)
{
    static const rh_i_phase phase = {plan_degrees, .unpack = take_degrees, .streamed = true};
    if (!graph)
        return rh_i_missing(call, "a graph");
    edge_query query = {graph, {.detail = way}, .count = count, .ids = nodes, .degrees = degrees};
    rh_status status = begin_query(&query, call, edge_type, count == 0 || (nodes && degrees));
    return run_query(&query, call, &phase, 1, status);
}

rh_status rh_graph_in_degrees(rh_graph *graph, const char *edge_type, const rh_id *targets,
                              size_t count, int64_t *degrees)
{
    return ask_degrees(__func__, 0, graph, edge_type, targets, count, degrees);
}

rh_status rh_graph_out_degrees(rh_graph *graph, const char *edge_type, const rh_id *sources,
                               size_t count, int64_t *degrees)
{
    return ask_degrees(__func__, OUT, graph, edge_type, sources, count, degrees);
}

/* For each target its sources, and then its edge ids if those are wanted. */
static rh_status serve_neighbors(rh_graph *graph, const rh_i_op_request *request,
                                 rh_i_buffer *reply)
{
    adjacency held;
    rh_status status = find_adjacency(graph, request, RH_NODE, &held);
    for (size_t i = 0; status == RH_OK && i < request->count; i++) {
        bool with_ids = held.topic.detail & WITH_IDS;
        rh_i_span span = in_edges_of(&held, request, i);
        rh_id *out = rh_i_buffer_extend(reply, (size_t)span.count * (1 + with_ids), sizeof *out);
        if (!out)
            return RH_ERR_NOMEM;
        int64_t sources = rh_i_graph_type(graph, held.type.source)->count;
        if (!read_ids(held.edges->sources, span, sources, out) ||
            (with_ids && !read_ids(held.edges->ids, span, held.type.count, out + span.count)))
            return rh_i_graph_damaged(graph, request->part, held.topic.type);
    }
    return status;
}

const rh_i_op rh_i_op_neighbors = {serve_neighbors, RH_I_REACH_STRUCTURE};
const rh_i_op rh_i_op_out_neighbors = {serve_neighbors, RH_I_REACH_HOLDERS};

static size_t lists_wanted(const edge_query *query)
{
    return query->topic.detail & WITH_IDS ? 2 : 1;
}

/* Degrees come first, which size the result. */
static rh_status plan_neighbors(void *user, rh_i_router *router)
{
    edge_query *query = user;
    query->offsets[0] = 0;
    for (size_t i = 0; i < query->count; i++)
        query->offsets[i + 1] += query->offsets[i];
    size_t total = (size_t)query->offsets[query->count];
    for (size_t list = 0; list < lists_wanted(query); list++)
        if (!(query->out[list] = rh_i_alloc_aligned(total, sizeof(rh_id))))
            return RH_ERR_NOMEM;
    size_t mean_degree = rh_i_divide_up(total, rh_i_max(query->count, 1));
    const rh_i_op *op = query->topic.detail & OUT ? &rh_i_op_out_neighbors : &rh_i_op_neighbors;
    return route_targets(router, query, op, mean_degree * lists_wanted(query) * sizeof(rh_id));
}

static rh_status take_neighbors(void *user, const rh_i_slice *slice, rh_i_bytes reply)
{
    edge_query *query = user;
    for (size_t i = 0; i < slice->count; i++) {
        const int64_t *offset = &query->offsets[slice->items[i]];
        size_t degree = (size_t)(offset[1] - offset[0]);
        for (size_t list = 0; list < lists_wanted(query); list++) {
            const rh_id *ids = rh_i_bytes_take(&reply, degree, sizeof *ids);
            if (!ids)
                return RH_ERR_FORMAT;
            memcpy(query->out[list] + offset[0], ids, degree * sizeof *ids);
        }
    }
    return RH_OK;
}

static rh_status ask_neighbors(const char *call, int way, rh_graph *graph, const char *edge_type,
                               const rh_id *targets, size_t count, int64_t *offsets,
                               rh_id **sources, rh_id **edge_ids)
{
    static const rh_i_phase phases[] = {{plan_degrees, .unpack = take_degrees, .streamed = true},
                                        {plan_neighbors, .unpack = take_neighbors}};
    if (!graph)
        return rh_i_missing(call, "a graph");
    edge_query query = {graph, .count = count, .ids = targets, .offsets = offsets};
    query.degrees = offsets ? offsets + 1 : NULL;
    rh_status status =
        begin_query(&query, call, edge_type, offsets && sources && (count == 0 || targets));
    query.topic.detail = way | (edge_ids ? WITH_IDS : 0);
    status = run_query(&query, call, phases, 2, status);
    rh_id **results[] = {sources, edge_ids};
    for (size_t list = 0; list < RH_I_COUNT_OF(results); list++) {
        if (status != RH_OK)
            free(query.out[list]);
        if (results[list])
            *results[list] = status == RH_OK ? query.out[list] : NULL;
    }
    return status;
}

rh_status rh_graph_in_neighbors(rh_graph *graph, const char *edge_type, const rh_id *targets,
                                size_t count, int64_t *offsets, rh_id **sources, rh_id **edge_ids)
{
    return ask_neighbors(__func__, 0, graph, edge_type, targets, count, offsets, sources, edge_ids);
}

rh_status rh_graph_out_neighbors(rh_graph *graph, const char *edge_type, const rh_id *sources,
                                 size_t count, int64_t *offsets, rh_id **targets, rh_id **edge_ids)
{
    return ask_neighbors(__func__, OUT, graph, edge_type, sources, count, offsets, targets,
                         edge_ids);
}

/* Every edge's source, and then every edge's target. */
static rh_status serve_ends(rh_graph *graph, const rh_i_op_request *request, rh_i_buffer *reply)
{
    adjacency held;
    rh_status status = find_adjacency(graph, request, RH_EDGE, &held);
    if (status != RH_OK)
        return status;
    rh_id *ends = rh_i_buffer_extend(reply, request->count, 2 * sizeof *ends);
    if (!ends)
        return RH_ERR_NOMEM;
    const rh_i_part_type *targets = &graph->parts[request->part]->types[held.type.target];
    int64_t sources = rh_i_graph_type(graph, held.type.source)->count;
    for (size_t i = 0; i < request->count; i++) {
        int64_t position = (int64_t)rh_i_ids_at(request->rows, i);
        if (!read_ids(held.edges->sources, (rh_i_span){position, 1}, sources, &ends[i]))
            return rh_i_graph_damaged(graph, request->part, held.topic.type);
        size_t row = rh_i_target_row(held.edges->offsets, (size_t)targets->count, (size_t)position);
        ends[request->count + i] = (rh_id)rh_i_ids_at(targets->ids, row);
    }
    return RH_OK;
}

const rh_i_op rh_i_op_ends = {serve_ends, RH_I_REACH_STRUCTURE};

static rh_status plan_addresses(void *user, rh_i_router *router)
{
    edge_query *query = user;
    return rh_i_directory_route(router, &query->topic, query->ids, query->count, query->addresses);
}

static rh_status take_addresses(void *user, const rh_i_slice *slice, rh_i_bytes reply)
{
    return rh_i_reply_scatter(slice, reply, sizeof(rh_i_address), ((edge_query *)user)->addresses);
}

static rh_status plan_ends(void *user, rh_i_router *router)
{
    edge_query *query = user;
    rh_i_item_list list = {&rh_i_op_ends,
                           query->type->index,
                           query->count,
                           .addresses = query->addresses,
                           .item_bytes = 2 * sizeof(rh_id),
                           .args = RH_I_BYTES_OF(query->topic)};
    return rh_i_route(router, &list);
}

static rh_status take_ends(void *user, const rh_i_slice *slice, rh_i_bytes reply)
{
    edge_query *query = user;
    const rh_id *ends = rh_i_bytes_take(&reply, slice->count, 2 * sizeof *ends);
    for (size_t i = 0; ends && i < slice->count; i++) {
        query->out[0][slice->items[i]] = ends[i];
        query->out[1][slice->items[i]] = ends[slice->count + i];
    }
    return ends ? RH_OK : RH_ERR_FORMAT;
}

rh_status rh_graph_edge_ends(rh_graph *graph, const char *edge_type, const rh_id *edge_ids,
                             size_t count, rh_id *sources, rh_id *targets)
{
    static const rh_i_phase phases[] = {{plan_addresses, .unpack = take_addresses},
                                        {plan_ends, .unpack = take_ends}};
    if (!graph)
        return rh_i_missing(__func__, "a graph");
    edge_query query = {graph, .count = count, .ids = edge_ids, .out = {sources, targets}};
    rh_status status =
        begin_query(&query, __func__, edge_type, count == 0 || (edge_ids && sources && targets));
    if (status == RH_OK && !(query.addresses = rh_i_alloc_aligned(count, sizeof(rh_i_address))))
        status = RH_ERR_NOMEM;
    status = rh_i_graph_query(graph, __func__, query.type, phases, 2, &query, status);
    free(query.addresses);
    return status;
}

/* A source for each target follows the topic. */
static rh_status serve_has_edges(rh_graph *graph, const rh_i_op_request *request,
                                 rh_i_buffer *reply)
{
    adjacency held;
    rh_status status = find_adjacency(graph, request, RH_NODE, &held);
    if (status != RH_OK)
        return status;
    const rh_id *sources = rh_i_bytes_take(&held.extra, request->count, sizeof *sources);
    if (!sources)
        return RH_ERR_FORMAT;
    bool *found = rh_i_buffer_extend(reply, request->count, sizeof *found);
    if (!found)
        return RH_ERR_NOMEM;
    rh_i_ids stored = held.edges->sources;
    uint64_t scanned = 0;
    for (size_t i = 0; i < request->count && status == RH_OK; i++) {
        rh_i_span span = in_edges_of(&held, request, i);
        rh_i_in_list list = {{rh_i_ids_address(stored, (size_t)span.first), stored.wide},
                             .stride = 1,
                             .count = (size_t)span.count};
        status = rh_i_has_source(graph, list, (uint64_t)sources[i], &found[i], &scanned);
    }
    rh_i_count(graph->world, RH_COUNTER_SCANNED_EDGES, scanned);
    return status;
}

const rh_i_op rh_i_op_has_edges = {serve_has_edges, RH_I_REACH_STRUCTURE};

static rh_status plan_pairs(void *user, rh_i_router *router)
{
    edge_query *query = user;
    const rh_type_info *source_type = rh_i_graph_type(query->graph, query->type->source);
    rh_status status = rh_i_check_ids(source_type, query->sources, query->count);
    return status == RH_OK
               ? route_targets(router, query, &rh_i_op_has_edges, sizeof(rh_id) + sizeof(bool))
               : status;
}

static rh_status pack_pairs(void *user, const rh_i_slice *slice, rh_i_buffer *request)
{
    const edge_query *query = user;
    rh_id *sources = rh_i_buffer_extend(request, slice->count, sizeof *sources);
    if (!sources)
        return RH_ERR_NOMEM;
    rh_i_rows_copy(sizeof *sources, slice->count, query->sources, rh_i_slice_items(slice), sources,
                   RH_I_IN_ORDER);
    return RH_OK;
}

static rh_status take_pairs(void *user, const rh_i_slice *slice, rh_i_bytes reply)
{
    edge_query *query = user;
    return rh_i_reply_scatter(slice, reply, sizeof *query->found, query->found);
}

rh_status rh_i_graph_has_edges(rh_graph *graph, rh_i_channel *channel, int edge_type,
                               const rh_id *sources, const rh_id *targets, size_t count,
                               bool *found, rh_status status)
{
    static const rh_i_phase phase = {plan_pairs, pack_pairs, .unpack = take_pairs};
    const rh_type_info *type = status == RH_OK ? rh_i_graph_type(graph, edge_type) : NULL;
    edge_query query = {graph, {edge_type, 0}, type, count, targets, sources, .found = found};
    rh_i_signature signature = {"rh_graph_has_edges", type ? type->name : NULL,
                                (uint64_t)edge_type};
    rh_i_exchange exchange = rh_i_graph_exchange(graph, signature, &phase, 1, &query);
    return rh_i_exchange_run(channel, &exchange, status);
}

rh_status rh_graph_has_edges(rh_graph *graph, const char *edge_type, const rh_id *sources,
                             const rh_id *targets, size_t count, bool *found)
{
    RH_I_LOCK_EXCHANGE(rh_graph_world(graph));
    if (!graph)
        return rh_i_missing(__func__, "a graph");
    edge_query query = {graph, .count = count};
    rh_status status =
        begin_query(&query, __func__, edge_type, count == 0 || (sources && targets && found));
    return rh_i_graph_has_edges(graph, rh_i_world_channel(graph->world), query.topic.type, sources,
                                targets, count, found, status);
}
