#include "ingest/resolve/graphs.h"

#include <inttypes.h>
#include <stdlib.h>

#include "array/cursor.h"
#include "array/repeat.h"
#include "array/spill.h"
#include "array/views.h"
#include "format/graphs.h"
#include "ingest/model/graph_ids.h"
#include "ingest/resolve/resolve.h"

rh_i_named *rh_i_input_graph_ranges(const rh_i_input_graph *graph)
{
    int graphs = rh_i_input_graph_find(graph, RH_NODE, RH_I_GRAPH_TYPE);
    int nodes = rh_i_input_graph_find(graph, RH_NODE, RH_I_DEFAULT_NODE_TYPE);
    if (!graph->reserves_graphs || graphs < 0 || nodes < 0 || graph->type_count[RH_NODE] != 2 ||
        graph->type_count[RH_EDGE] > 1)
        return NULL;
    const rh_i_input_type *edges = graph->type_count[RH_EDGE] ? graph->types[RH_EDGE][0] : NULL;
    rh_i_named *ranges = rh_i_named_find(&graph->types[RH_NODE][graphs]->attrs, RH_I_GRAPH_RANGES);
    bool fits = ranges && ranges->array->dtype == RH_INT64 &&
                ranges->array->row_bytes == sizeof(rh_i_graph_range) &&
                (!edges || (edges->source == nodes && edges->target == nodes));
    return fits ? ranges : NULL;
}

static const char *label_of(const rh_i_input_item *item)
{
    const rh_i_array *array = item->values ? item->values : item->ids[0];
    return array ? rh_i_array_label(array) : "the count of nodes";
}

static rh_status check_options(const rh_i_input *input)
{
    static const rh_i_option refused[] = {RH_I_MAP, RH_I_KEYS, RH_I_DANGLING, RH_I_FIRST_ID};
    for (size_t i = 0; i < RH_I_COUNT_OF(refused); i++)
        if (rh_i_input_has(input, refused[i]))
            return rh_i_fail(RH_ERR_ARGUMENT, "--%s cannot be used on a data set of whole graphs",
                             rh_i_option_name(refused[i]));
    return RH_OK;
}

/* A set that names no type is one of graphs. */
static rh_status give_type(rh_i_input_item *item)
{
    bool of_edges = item->role == RH_I_ROLE_EDGES || item->role == RH_I_ROLE_EDGE_ATTR;
    const char *usual = of_edges                      ? RH_I_DEFAULT_EDGE_TYPE
                        : item->role == RH_I_ROLE_SET ? RH_I_GRAPH_TYPE
                                                      : RH_I_DEFAULT_NODE_TYPE;
    if (!item->type && !(item->type = rh_i_copy_text(usual)))
        return RH_ERR_NOMEM;
    bool is_known = of_edges ? strcmp(item->type, usual) == 0
                             : strcmp(item->type, RH_I_GRAPH_TYPE) == 0 ||
                                   strcmp(item->type, RH_I_DEFAULT_NODE_TYPE) == 0;
    if (!is_known)
        return rh_i_fail(RH_ERR_UNSUPPORTED,
                         "%s is of the type '%s', but whole graphs have only the types graph, node "
                         "and node__to__node",
                         label_of(item), item->type);
    if (rh_i_same_text(item->name, RH_I_GRAPH_RANGES))
        return rh_i_fail(RH_ERR_ARGUMENT, "%s: the name '%s' is reserved", label_of(item),
                         item->name);
    if (item->role == RH_I_ROLE_EDGE_ATTR && item->ids[0])
        return rh_i_fail(RH_ERR_UNSUPPORTED,
                         "%s: in whole graphs, an edge attribute cannot be joined on its ends",
                         label_of(item));
    return RH_OK;
}

static rh_status take_differences(const rh_i_task *task, rh_i_array **array)
{
    rh_i_array head = {.dtype = RH_INT64, .label = rh_i_array_label(*array)};
    rh_i_cursor offsets = {.array = *array};
    rh_i_spill counts = {.task = task};
    int64_t last = -1;
    rh_status status = (*array)->rows > 0 ? rh_i_cursor_integer(&offsets, &last) : RH_OK;
    if (status == RH_OK && last != 0)
        status =
            rh_i_fail(RH_ERR_FORMAT, "%s must begin with 0, and have one more value for each graph",
                      head.label);
    for (int64_t graph = 0, next = 0; status == RH_OK && graph < (*array)->rows - 1; graph++) {
        status = rh_i_cursor_integer(&offsets, &next);
        if (status == RH_OK && next < last)
            status = rh_i_fail(RH_ERR_FORMAT,
                               "%s falls from %" PRId64 " to %" PRId64 " at graph %" PRId64,
                               head.label, last, next, graph);
        if (status == RH_OK)
            status = rh_i_spill_append(&counts, &(int64_t){next - last}, sizeof next);
        last = next;
    }
    rh_i_cursor_free(&offsets);
    return rh_i_spill_finish(&counts, status, &head, array);
}

/* Remove the offsets of a name from the items, and give the counts between them. */
static rh_status take_counts(rh_i_staging *staging, const char *name, const char *what,
                             rh_i_array **counts)
{
    const rh_i_input_item *item = NULL;
    size_t index = 0;
    while ((item = rh_i_staging_at(staging, index)) &&
           !(item->values && rh_i_same_text(item->name, name)))
        index++;
    if (!item)
        return rh_i_fail(RH_ERR_ARGUMENT,
                         "--graphs needs an OGB folder, a TUDataset folder, or an array '%s' that "
                         "says where each graph's %s begin, and where the last ones end",
                         name, what);
    *counts = rh_i_array_share(item->values);
    rh_i_staging_remove(staging, index);
    rh_status status = rh_i_view_flat(counts);
    if (status == RH_OK)
        status = rh_i_view_cast(counts, RH_INT64, NULL);
    return status == RH_OK ? take_differences(staging->task, counts) : status;
}

/* Remove every item of edges, and give their ends, in order. They stay NULL if there is none. */
static rh_status take_edges(rh_i_staging *staging, rh_i_array *ends[2])
{
    rh_status status = RH_OK;
    rh_i_input_item *item = NULL;
    for (size_t i = 0; status == RH_OK && (item = rh_i_staging_at(staging, i));) {
        if (item->role != RH_I_ROLE_EDGES) {
            i++;
            continue;
        }
        for (int end = 0; status == RH_OK && end < 2; end++) {
            status = item->spellings[end].has_words
                         ? rh_i_fail(RH_ERR_FORMAT, "%s: the ids in whole graphs must be numbers",
                                     label_of(item))
                         : rh_i_view_cast(&item->ids[end], RH_INT64, NULL);
            if (status == RH_OK)
                status = rh_i_view_append(&ends[end], item->ids[end]);
        }
        rh_i_staging_remove(staging, i);
    }
    return status;
}

static rh_status join_edges(rh_i_staging *staging, rh_i_array *ends[2], rh_i_array *counts)
{
    int64_t total = 0;
    rh_status status = rh_i_counts_sum(counts, &total);
    if (status == RH_OK && counts->rows != staging->graph_sizes->rows)
        return rh_i_fail(RH_ERR_FORMAT, "%s is for %" PRId64 " graphs, but %s for %" PRId64,
                         rh_i_array_label(counts), counts->rows,
                         rh_i_array_label(staging->graph_sizes), staging->graph_sizes->rows);
    if (status == RH_OK && total != ends[0]->rows)
        return rh_i_fail(RH_ERR_FORMAT, "%s ends at %" PRId64 ", but there are %" PRId64 " edges",
                         rh_i_array_label(counts), total, ends[0]->rows);
    for (int end = 0; status == RH_OK && end < 2; end++)
        status = rh_i_graph_ids_join(staging->task, staging->graph_sizes, counts, &ends[end]);
    rh_i_input_item edges = {
        .role = RH_I_ROLE_EDGES, .type = RH_I_DEFAULT_EDGE_TYPE, .ids = {ends[0], ends[1]}};
    return status == RH_OK ? rh_i_staging_add(staging, edges) : status;
}

static rh_status read_offsets(rh_i_staging *staging)
{
    rh_i_array *ends[2] = {NULL, NULL}, *edge_counts = NULL;
    rh_status status = take_counts(staging, "ptr", "nodes", &staging->graph_sizes);
    if (status == RH_OK)
        status = take_edges(staging, ends);
    if (status == RH_OK && ends[0])
        status = take_counts(staging, "edge_ptr", "edges", &edge_counts);
    if (status == RH_OK && ends[0])
        status = join_edges(staging, ends, edge_counts);
    rh_i_array_release(&ends[0]);
    rh_i_array_release(&ends[1]);
    rh_i_array_release(&edge_counts);
    return status;
}

static rh_status spill_sizes(void *spill, int64_t first, size_t count, void *rows)
{
    (void)first;
    const rh_i_graph_range *ranges = rows;
    rh_status status = RH_OK;
    for (size_t i = 0; status == RH_OK && i < count; i++)
        status = rh_i_spill_append(spill, &ranges[i].nodes, sizeof ranges[i].nodes);
    return status;
}

/* For a data set that is cut again. */
static rh_status keep_sizes(rh_i_staging *staging, rh_i_array *ranges)
{
    const rh_i_input_item *item = NULL;
    for (size_t i = 0; (item = rh_i_staging_at(staging, i)); i++)
        if (item->role == RH_I_ROLE_EDGES)
            return rh_i_fail(RH_ERR_UNSUPPORTED,
                             "%s: edges cannot be added to a data set of whole graphs",
                             label_of(item));
    rh_i_spill sizes = {.task = staging->task};
    return rh_i_spill_finish(&sizes, rh_i_array_each(ranges, spill_sizes, &sizes),
                             &(rh_i_array){.dtype = RH_INT64, .label = "the data set"},
                             &staging->graph_sizes);
}

/* A name with no type is the nodes', which a label of graphs seldom means. */
static rh_status check_node_attrs(const rh_i_staging *staging, int64_t nodes)
{
    const rh_i_input_item *item = NULL;
    for (size_t i = 0; (item = rh_i_staging_at(staging, i)); i++)
        if (item->role == RH_I_ROLE_NODE_ATTR && strcmp(item->type, RH_I_GRAPH_TYPE) != 0 &&
            item->values->rows != nodes && item->values->rows == staging->graph_sizes->rows)
            return rh_i_fail(RH_ERR_FORMAT,
                             "%s has a row for each graph, not each node; name it graph.%s",
                             label_of(item), item->name);
    return RH_OK;
}

static rh_status add_type(rh_i_input_graph *graph, const char *name, int64_t count)
{
    rh_i_input_type *type = NULL;
    rh_status status = rh_i_input_graph_type(graph, RH_NODE, name, &type);
    if (status == RH_OK)
        type->count = count;
    return status;
}

rh_status rh_i_graphs_stage(rh_i_staging *staging)
{
    const rh_i_named *ranges = rh_i_input_graph_ranges(staging->graph);
    if (!ranges && !rh_i_input_has(staging->input, RH_I_GRAPHS))
        return RH_OK;
    if (!ranges && staging->graph->type_count[RH_NODE] > 0)
        return rh_i_fail(RH_ERR_ARGUMENT,
                         "--graphs cannot take a data set that was written without it");
    if (ranges && staging->graph_sizes)
        return rh_i_fail(RH_ERR_UNSUPPORTED,
                         "graphs cannot be added to a data set of whole graphs");
    rh_status status = check_options(staging->input);
    for (size_t i = 0; status == RH_OK && rh_i_staging_at(staging, i); i++)
        status = give_type(rh_i_staging_at(staging, i));
    if (status == RH_OK && !staging->graph_sizes)
        status = ranges ? keep_sizes(staging, ranges->array) : read_offsets(staging);
    int64_t nodes = 0;
    if (status == RH_OK)
        status = rh_i_counts_sum(staging->graph_sizes, &nodes);
    if (status == RH_OK)
        status = check_node_attrs(staging, nodes);
    if (status == RH_OK)
        status = add_type(staging->graph, RH_I_DEFAULT_NODE_TYPE, nodes);
    return status == RH_OK ? add_type(staging->graph, RH_I_GRAPH_TYPE, staging->graph_sizes->rows)
                           : status;
}

/* The edges in order. */
typedef struct edge_reader {
    rh_i_cursor ends[2];
    int64_t count, at;
    int64_t ids[2]; /* Those of the edge at, unless that is count. */
} edge_reader;

static rh_status advance(edge_reader *edges)
{
    if (++edges->at == edges->count)
        return RH_OK;
    rh_status status = rh_i_cursor_integer(&edges->ends[0], &edges->ids[0]);
    return status == RH_OK ? rh_i_cursor_integer(&edges->ends[1], &edges->ids[1]) : status;
}

/* type may be NULL. The caller closes the reader, also after a failure. */
static rh_status open_edges(const rh_i_task *task, const char *stage, const rh_i_input_type *type,
                            edge_reader *edges)
{
    *edges = (edge_reader){.at = -1};
    if (type) {
        edges->ends[0] = (rh_i_cursor){.array = type->sources, .task = task, .stage = stage};
        edges->ends[1] = (rh_i_cursor){.array = type->targets};
        edges->count = type->count;
    }
    return advance(edges);
}

static void close_edges(edge_reader *edges)
{
    rh_i_cursor_free(&edges->ends[0]);
    rh_i_cursor_free(&edges->ends[1]);
}

/* Follow each edge but self-loops with its reverse. That keeps a graph's edges together, and is
 * the order in which OGB's loader has them. */
static rh_status add_reverses(const rh_i_task *task, rh_i_input_type *type)
{
    const rh_i_array head = {.dtype = RH_INT64, .label = "the edges"};
    rh_i_spill sources = {.task = task}, targets = {.task = task}, repeats = {.task = task};
    rh_i_array *copies = NULL;
    edge_reader edges;
    rh_status status = open_edges(task, "reversing edges", type, &edges);
    for (type->count = 0; status == RH_OK && edges.at < edges.count;) {
        const int64_t reverse[2] = {edges.ids[1], edges.ids[0]};
        const int64_t count = reverse[0] == reverse[1] ? 1 : 2;
        type->count += count;
        status = rh_i_spill_append(&sources, edges.ids, (size_t)count * sizeof count);
        if (status == RH_OK)
            status = rh_i_spill_append(&targets, reverse, (size_t)count * sizeof count);
        if (status == RH_OK)
            status = rh_i_spill_append(&repeats, &count, sizeof count);
        if (status == RH_OK)
            status = advance(&edges);
    }
    close_edges(&edges);
    status = rh_i_spill_finish(&sources, status, &head, &type->sources);
    status = rh_i_spill_finish(&targets, status, &head, &type->targets);
    status = rh_i_spill_finish(&repeats, status, &head, &copies);
    for (int i = 0; status == RH_OK && i < type->attrs.count; i++)
        status = rh_i_repeat(task, copies, type->count, &type->attrs.items[i].array);
    rh_i_array_release(&copies);
    return status == RH_OK ? rh_i_task_notice(task, "added %" PRId64 " reverse edges to '%s'",
                                              type->count - edges.count, type->name)
                           : status;
}

/* Take the edges whose sources are in a graph, and count them into its range. */
static rh_status take_graph(edge_reader *edges, int64_t graph, rh_i_graph_range *range)
{
    const int64_t first = range->first_node, end = first + range->nodes;
    rh_status status = RH_OK;
    while (status == RH_OK && edges->at < edges->count && edges->ids[0] < end) {
        rh_i_location place;
        if (edges->ids[0] < first)
            return rh_i_fail(RH_ERR_FORMAT,
                             "%s: this edge of an earlier graph follows one of graph %" PRId64
                             "; edges must be in the order of their graphs",
                             rh_i_array_locate(edges->ends[0].array, edges->at, &place), graph);
        if (edges->ids[1] < first || edges->ids[1] >= end)
            return rh_i_fail(RH_ERR_RANGE,
                             "%s: an edge leaves graph %" PRId64 ", counting graphs from 0",
                             rh_i_array_locate(edges->ends[1].array, edges->at, &place), graph);
        status = advance(edges);
    }
    range->edges = edges->at - range->first_edge;
    if (status == RH_OK &&
        (range->nodes > RH_I_MAX_GRAPH_SIZE || range->edges > RH_I_MAX_GRAPH_SIZE))
        return rh_i_fail(RH_ERR_LIMIT,
                         "graph %" PRId64 " passes the limit of %" PRId64 " nodes or edges", graph,
                         RH_I_MAX_GRAPH_SIZE);
    return status;
}

static rh_status measure(const rh_i_staging *staging, const rh_i_input_type *type, rh_i_array **out)
{
    const rh_i_array head = {.dtype = RH_INT64, .ndim = 1, .shape = {4}, .label = "the graphs"};
    rh_i_cursor sizes = {.array = staging->graph_sizes};
    rh_i_spill ranges = {.task = staging->task};
    rh_i_graph_range range = {0};
    edge_reader edges;
    rh_status status = open_edges(staging->task, "checking graphs", type, &edges);
    for (int64_t graph = 0; status == RH_OK && graph < sizes.array->rows; graph++) {
        range = (rh_i_graph_range){range.first_node + range.nodes, .first_edge = edges.at};
        status = rh_i_cursor_integer(&sizes, &range.nodes);
        if (status == RH_OK)
            status = take_graph(&edges, graph, &range);
        if (status == RH_OK)
            status = rh_i_spill_append(&ranges, &range, sizeof range);
    }
    close_edges(&edges);
    rh_i_cursor_free(&sizes);
    return rh_i_spill_finish(&ranges, status, &head, out);
}

static rh_status change_edges(const rh_i_staging *staging, rh_i_input_type *type)
{
    rh_status status = RH_OK;
    if (rh_i_staging_setting(staging, RH_I_UNDIRECTED, NULL))
        status = add_reverses(staging->task, type);
    if (status == RH_OK && rh_i_staging_setting(staging, RH_I_MERGE_EDGES, NULL))
        status = rh_i_edges_merge(staging->task, type);
    return status;
}

rh_status rh_i_graphs_finish(const rh_i_staging *staging)
{
    rh_i_input_graph *graph = staging->graph;
    rh_i_input_type *edges = graph->type_count[RH_EDGE] > 0 ? graph->types[RH_EDGE][0] : NULL;
    rh_status status = edges ? change_edges(staging, edges) : RH_OK;
    rh_i_array *ranges = NULL;
    if (status == RH_OK)
        status = measure(staging, edges, &ranges);
    if (status != RH_OK)
        return status;
    int type = rh_i_input_graph_find(graph, RH_NODE, RH_I_GRAPH_TYPE);
    rh_i_named_list *attrs = &graph->types[RH_NODE][type]->attrs;
    graph->reserves_graphs = true;
    rh_i_named *old = rh_i_named_find(attrs, RH_I_GRAPH_RANGES);
    status = old ? rh_i_array_replace(&old->array, rh_i_array_share(ranges))
                 : rh_i_named_add(attrs, RH_I_GRAPH_RANGES, ranges);
    rh_i_array_release(&ranges);
    return status;
}
