/* Queries about edges: degrees, neighbours, ends and whether a pair is joined. */
#include <rankhop/query.h>

#include <stdlib.h>
#include <string.h>

#include "store/graph/rows.h"
#include "store/lookup/directory.h"
#include "store/lookup/lookup.h"
#include "store/route/inquiry.h"

/* Whichever of these a query has. */
typedef struct edge_query {
    rh_i_inquiry base;
    const rh_type_info *type;
    size_t count;
    const rh_id *ids; /* Targets, or for ends, edges. */
    bool second_phase;
    const rh_id *sources;
    bool *found;
    int64_t *degrees;
    int64_t *offsets;
    rh_i_address *addresses;
    rh_id *out[2]; /* Sources, and then edge ids or targets. */
} edge_query;

/* What a handler answers from. */
typedef struct adjacency {
    rh_i_topic topic;
    const rh_type_info *type;
    const rh_i_part_type *edges;
    rh_i_bytes extra; /* What follows the topic. */
} adjacency;

void rh_free(void *array)
{
    free(array);
}

static rh_status begin_query(edge_query *query, rh_graph *graph, const char *call,
                             const char *edge_type, bool has_arrays)
{
    rh_status status = has_arrays
                           ? rh_schema_find_type(graph->schema, RH_EDGE, edge_type, &query->type)
                           : rh_i_missing(call, "its arrays");
    query->base = rh_i_inquiry_about(graph, call, query->type);
    return status == RH_OK ? rh_i_router_check_count(query->count) : status;
}

static rh_status ask_targets(const edge_query *query, rh_i_op op, size_t item_bytes)
{
    rh_i_item_list list = {op, query->type->target, query->count, query->ids,
                           .item_bytes = item_bytes};
    return rh_i_router_add(query->base.router, &list);
}

static rh_status find_adjacency(const rh_graph *graph, const rh_i_op_request *question,
                                adjacency *out)
{
    out->extra = question->extra;
    rh_status status = rh_i_topic_take(graph, RH_EDGE, &out->extra, &out->topic);
    if (status != RH_OK)
        return status;
    out->type = rh_i_graph_type(graph, out->topic.type);
    out->edges = &question->part->types[out->topic.type];
    int asked_about = question->op == RH_I_OP_ENDS ? out->type->index : out->type->target;
    return question->type == asked_about ? RH_OK : rh_i_malformed("rows of the wrong type");
}

static rh_i_span in_edges_of(const adjacency *held, const rh_i_op_request *question, size_t item)
{
    return rh_i_in_edges(held->edges, rh_i_ids_at(question->rows, item));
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

rh_status rh_i_serve_degrees(rh_graph *graph, const rh_i_op_request *question, rh_i_buffer *reply)
{
    adjacency held;
    rh_status status = find_adjacency(graph, question, &held);
    if (status != RH_OK)
        return status;
    int64_t *degrees = rh_i_buffer_extend(reply, question->count, sizeof *degrees);
    for (size_t i = 0; degrees && i < question->count; i++)
        degrees[i] = in_edges_of(&held, question, i).count;
    return degrees ? RH_OK : RH_ERR_NOMEM;
}

static rh_status plan_degrees(void *query, int phase)
{
    (void)phase;
    return ask_targets(query, RH_I_OP_DEGREES, sizeof(int64_t));
}

static rh_status take_degrees(void *user, const rh_i_slice *slice, rh_i_bytes answer)
{
    edge_query *query = user;
    return rh_i_reply_scatter(slice, answer, sizeof *query->degrees, query->degrees);
}

rh_status rh_graph_in_degrees(rh_graph *graph, const char *edge_type, const rh_id *targets,
                              size_t count, int64_t *degrees)
{
    static const rh_i_router_steps steps = {plan_degrees, rh_i_inquiry_pack,
                                            .unpack = take_degrees};
    if (!graph)
        return rh_i_missing(__func__, "a graph");
    edge_query query = {.count = count, .ids = targets, .degrees = degrees};
    rh_status status =
        begin_query(&query, graph, __func__, edge_type, count == 0 || (targets && degrees));
    return rh_i_inquire(&query.base, &steps, status);
}

/* For each target its sources, and then its edge ids if the topic's detail is set. */
rh_status rh_i_serve_neighbors(rh_graph *graph, const rh_i_op_request *question, rh_i_buffer *reply)
{
    adjacency held;
    rh_status status = find_adjacency(graph, question, &held);
    for (size_t i = 0; status == RH_OK && i < question->count; i++) {
        bool with_ids = held.topic.detail != 0;
        rh_i_span span = in_edges_of(&held, question, i);
        rh_id *out = rh_i_buffer_extend(reply, (size_t)span.count * (1 + with_ids), sizeof *out);
        if (!out)
            return RH_ERR_NOMEM;
        int64_t sources = rh_i_graph_type(graph, held.type->source)->count;
        if (!read_ids(held.edges->sources, span, sources, out) ||
            (with_ids && !read_ids(held.edges->ids, span, held.type->count, out + span.count)))
            return rh_i_graph_damaged(graph, question->part->number, held.topic.type);
    }
    return status;
}

static size_t lists_wanted(const edge_query *query)
{
    return query->base.topic.detail ? 2 : 1;
}

/* Degrees come first, which size the result. */
static rh_status plan_neighbors(void *user, int phase)
{
    edge_query *query = user;
    query->second_phase = phase > 0;
    if (phase == 0)
        return plan_degrees(query, phase);
    query->offsets[0] = 0;
    for (size_t i = 0; i < query->count; i++)
        query->offsets[i + 1] += query->offsets[i];
    size_t total = (size_t)query->offsets[query->count];
    for (size_t list = 0; list < lists_wanted(query); list++)
        if (!(query->out[list] = rh_i_alloc_aligned(total, sizeof(rh_id))))
            return RH_ERR_NOMEM;
    size_t mean_degree = rh_i_divide_up(total, rh_i_max(query->count, 1));
    return ask_targets(query, RH_I_OP_NEIGHBORS, mean_degree * lists_wanted(query) * sizeof(rh_id));
}

static rh_status take_neighbors(void *user, const rh_i_slice *slice, rh_i_bytes answer)
{
    edge_query *query = user;
    if (!query->second_phase)
        return take_degrees(query, slice, answer);
    for (size_t i = 0; i < slice->count; i++) {
        const int64_t *offset = &query->offsets[slice->items[i]];
        size_t degree = (size_t)(offset[1] - offset[0]);
        for (size_t list = 0; list < lists_wanted(query); list++) {
            const rh_id *ids = rh_i_bytes_take(&answer, degree, sizeof *ids);
            if (!ids)
                return RH_ERR_FORMAT;
            memcpy(query->out[list] + offset[0], ids, degree * sizeof *ids);
        }
    }
    return RH_OK;
}

rh_status rh_graph_in_neighbors(rh_graph *graph, const char *edge_type, const rh_id *targets,
                                size_t count, int64_t *offsets, rh_id **sources, rh_id **edge_ids)
{
    static const rh_i_router_steps steps = {plan_neighbors, rh_i_inquiry_pack,
                                            .unpack = take_neighbors};
    if (!graph)
        return rh_i_missing(__func__, "a graph");
    edge_query query = {.count = count, .ids = targets, .offsets = offsets};
    query.degrees = offsets ? offsets + 1 : NULL;
    rh_status status = begin_query(&query, graph, __func__, edge_type,
                                   offsets && sources && (count == 0 || targets));
    query.base.topic.detail = edge_ids != NULL;
    query.base.passes = 2;
    status = rh_i_inquire(&query.base, &steps, status);
    rh_id **results[] = {sources, edge_ids};
    for (size_t list = 0; list < RH_I_COUNT_OF(results); list++) {
        if (status != RH_OK)
            free(query.out[list]);
        if (results[list])
            *results[list] = status == RH_OK ? query.out[list] : NULL;
    }
    return status;
}

/* The row of the target whose in-edges include a stored position. */
static size_t target_row(const int64_t *offsets, size_t targets, int64_t position)
{
    size_t low = 0;
    for (size_t high = targets; high - low > 1;) {
        size_t middle = low + (high - low) / 2;
        if (offsets[middle] <= position)
            low = middle;
        else
            high = middle;
    }
    return low;
}

/* Every edge's source, and then every edge's target. */
rh_status rh_i_serve_ends(rh_graph *graph, const rh_i_op_request *question, rh_i_buffer *reply)
{
    adjacency held;
    rh_status status = find_adjacency(graph, question, &held);
    if (status != RH_OK)
        return status;
    rh_id *ends = rh_i_buffer_extend(reply, question->count, 2 * sizeof *ends);
    if (!ends)
        return RH_ERR_NOMEM;
    const rh_i_part_type *targets = &question->part->types[held.type->target];
    int64_t sources = rh_i_graph_type(graph, held.type->source)->count;
    for (size_t i = 0; i < question->count; i++) {
        int64_t position = (int64_t)rh_i_ids_at(question->rows, i);
        if (!read_ids(held.edges->sources, (rh_i_span){position, 1}, sources, &ends[i]))
            return rh_i_graph_damaged(graph, question->part->number, held.topic.type);
        size_t row = target_row(held.edges->offsets, (size_t)targets->count, position);
        ends[question->count + i] = (rh_id)rh_i_ids_at(targets->ids, row);
    }
    return RH_OK;
}

static rh_status plan_ends(void *user, int phase)
{
    edge_query *query = user;
    rh_i_router *router = query->base.router;
    int type = query->type->index;
    query->second_phase = phase > 0;
    if (phase == 0)
        return rh_i_directory_ask(router, type, query->ids, query->count, query->addresses);
    rh_i_item_list list = {RH_I_OP_ENDS, type, query->count, .addresses = query->addresses,
                           .item_bytes = 2 * sizeof(rh_id)};
    return rh_i_router_add(router, &list);
}

static rh_status take_ends(void *user, const rh_i_slice *slice, rh_i_bytes answer)
{
    edge_query *query = user;
    if (!query->second_phase)
        return rh_i_reply_scatter(slice, answer, sizeof *query->addresses, query->addresses);
    const rh_id *ends = rh_i_bytes_take(&answer, slice->count, 2 * sizeof *ends);
    for (size_t i = 0; ends && i < slice->count; i++) {
        query->out[0][slice->items[i]] = ends[i];
        query->out[1][slice->items[i]] = ends[slice->count + i];
    }
    return ends ? RH_OK : RH_ERR_FORMAT;
}

rh_status rh_graph_edge_ends(rh_graph *graph, const char *edge_type, const rh_id *edge_ids,
                             size_t count, rh_id *sources, rh_id *targets)
{
    static const rh_i_router_steps steps = {plan_ends, rh_i_inquiry_pack, .unpack = take_ends};
    if (!graph)
        return rh_i_missing(__func__, "a graph");
    edge_query query = {.count = count, .ids = edge_ids, .out = {sources, targets}};
    rh_status status = begin_query(&query, graph, __func__, edge_type,
                                   count == 0 || (edge_ids && sources && targets));
    if (status == RH_OK && !(query.addresses = rh_i_alloc_aligned(count, sizeof(rh_i_address))))
        status = RH_ERR_NOMEM;
    query.base.passes = 2;
    status = rh_i_inquire(&query.base, &steps, status);
    free(query.addresses);
    return status;
}

static bool has_source(rh_i_ids sources, rh_i_span span, rh_id source)
{
    for (int64_t at = span.first; at < span.first + span.count; at++)
        if (rh_i_ids_at(sources, (size_t)at) == (uint64_t)source)
            return true;
    return false;
}

/* A source for each target follows the topic. */
rh_status rh_i_serve_has_edges(rh_graph *graph, const rh_i_op_request *question, rh_i_buffer *reply)
{
    adjacency held;
    rh_status status = find_adjacency(graph, question, &held);
    if (status != RH_OK)
        return status;
    const rh_id *sources = rh_i_bytes_take(&held.extra, question->count, sizeof *sources);
    if (!sources)
        return RH_ERR_FORMAT;
    bool *found = rh_i_buffer_extend(reply, question->count, sizeof *found);
    for (size_t i = 0; found && i < question->count; i++)
        found[i] = has_source(held.edges->sources, in_edges_of(&held, question, i), sources[i]);
    return found ? RH_OK : RH_ERR_NOMEM;
}

static rh_status plan_pairs(void *user, int phase)
{
    (void)phase;
    edge_query *query = user;
    const rh_type_info *source_type = rh_i_graph_type(query->base.graph, query->type->source);
    rh_status status = rh_i_check_ids(source_type, query->sources, query->count);
    return status == RH_OK ? ask_targets(query, RH_I_OP_HAS_EDGES, sizeof(rh_id) + sizeof(bool))
                           : status;
}

static rh_status pack_pairs(void *user, const rh_i_slice *slice, rh_i_buffer *request)
{
    const edge_query *query = user;
    rh_status status = rh_i_inquiry_pack(user, slice, request);
    rh_id *sources = rh_i_buffer_extend(request, slice->count, sizeof *sources);
    if (status != RH_OK || !sources)
        return RH_ERR_NOMEM;
    rh_i_rows_copy(sizeof *sources, slice->count, query->sources, rh_i_slice_items(slice), sources,
                   RH_I_IN_ORDER);
    return RH_OK;
}

static rh_status take_pairs(void *user, const rh_i_slice *slice, rh_i_bytes answer)
{
    edge_query *query = user;
    return rh_i_reply_scatter(slice, answer, sizeof *query->found, query->found);
}

rh_status rh_i_graph_has_edges(rh_graph *graph, rh_i_channel *channel, int edge_type,
                               const rh_id *sources, const rh_id *targets, size_t count,
                               bool *found, rh_status status)
{
    static const rh_i_router_steps steps = {plan_pairs, pack_pairs, .unpack = take_pairs};
    const rh_type_info *type = status == RH_OK ? rh_i_graph_type(graph, edge_type) : NULL;
    edge_query query = {rh_i_inquiry_about(graph, "rh_graph_has_edges", type),
                        type,
                        count,
                        targets,
                        .sources = sources,
                        .found = found};
    query.base.channel = channel;
    return rh_i_inquire(&query.base, &steps, status);
}

rh_status rh_graph_has_edges(rh_graph *graph, const char *edge_type, const rh_id *sources,
                             const rh_id *targets, size_t count, bool *found)
{
    if (!graph)
        return rh_i_missing(__func__, "a graph");
    edge_query query = {.count = count};
    rh_status status = begin_query(&query, graph, __func__, edge_type,
                                   count == 0 || (sources && targets && found));
    return rh_i_graph_has_edges(graph, rh_i_world_channel(graph->world), query.base.topic.type,
                                sources, targets, count, found, status);
}
