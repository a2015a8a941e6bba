#include "ingest/model/graph_ids.h"

#include <inttypes.h>

#include "array/cursor.h"
#include "array/spill.h"
#include "array/views.h"

static rh_status add_up(void *user, int64_t first, size_t count, void *rows)
{
    (void)first;
    int64_t *total = user;
    for (const int64_t *value = rows; value < (int64_t *)rows + count; value++)
        if (*value < 0 || __builtin_add_overflow(*total, *value, total))
            return rh_i_fail(RH_ERR_FORMAT, "%" PRId64 " cannot be a count", *value);
    return RH_OK;
}

rh_status rh_i_counts_sum(rh_i_array *counts, int64_t *total)
{
    *total = 0;
    return rh_i_array_each(counts, add_up, total);
}

typedef struct one_graph {
    int64_t number, first_node, nodes, edges;
} one_graph;

static rh_status shift_graph(rh_i_cursor *ids, const one_graph *graph, rh_i_spill *spill)
{
    rh_status status = RH_OK;
    for (int64_t id = 0, left = graph->edges; status == RH_OK && left > 0; left--) {
        rh_i_location place;
        status = rh_i_cursor_integer(ids, &id);
        if (status == RH_OK && (id < 0 || id >= graph->nodes))
            return rh_i_fail(
                RH_ERR_RANGE,
                "%s: the id is not in a graph of %" PRId64
                " nodes, so an edge leaves graph %" PRId64 "; it is %" PRId64
                ", and ids start from 0 in each graph",
                rh_i_array_locate(ids->array, spill->size / (int64_t)sizeof id, &place),
                graph->nodes, graph->number, id);
        id += status == RH_OK ? graph->first_node : 0;
        if (status == RH_OK)
            status = rh_i_spill_append(spill, &id, sizeof id);
    }
    return status;
}

rh_status rh_i_graph_ids_join(const rh_i_task *task, rh_i_array *node_counts,
                              rh_i_array *edge_counts, rh_i_array **ids)
{
    rh_status status = rh_i_view_cast(ids, RH_INT64, NULL);
    rh_i_array head = {.dtype = RH_INT64, .label = rh_i_array_label(*ids)};
    rh_i_cursor ends = {.array = *ids, .task = task, .stage = "joining graphs"};
    rh_i_cursor nodes = {.array = node_counts};
    rh_i_cursor edges = {.array = edge_counts};
    rh_i_spill spill = {.task = task};
    for (one_graph graph = {0}; status == RH_OK && graph.number < node_counts->rows;
         graph.number++, graph.first_node += graph.nodes) {
        status = rh_i_cursor_integer(&nodes, &graph.nodes);
        if (status == RH_OK)
            status = rh_i_cursor_integer(&edges, &graph.edges);
        if (status == RH_OK)
            status = shift_graph(&ends, &graph, &spill);
    }
    rh_i_cursor_free(&ends);
    rh_i_cursor_free(&nodes);
    rh_i_cursor_free(&edges);
    return rh_i_spill_finish(&spill, status, &head, ids);
}
