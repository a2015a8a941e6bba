#include "sample/draw_request.h"

#include "base/clock.h"

static rh_status find_edges(rh_graph *graph, const rh_i_op_request *request,
                            const rh_i_index_key *key, rh_i_adjacency *out)
{
    const rh_type_info *type = rh_schema_type(graph->schema, key->type);
    if (!type || type->kind != RH_EDGE || type->target != request->type)
        return rh_i_malformed("no such edge type ends at these nodes");
    const rh_i_part *part = graph->parts[request->part];
    const rh_i_part_type *edges = &part->types[key->type];
    *out = (rh_i_adjacency){.graph = graph,
                            .csc = {.offsets = edges->offsets},
                            .targets = part->types[type->target].ids,
                            .sources = edges->sources,
                            .edge_ids = edges->ids,
                            .stored_count = (size_t)edges->count,
                            .source_count = (uint64_t)rh_i_graph_type(graph, type->source)->count,
                            .edge_count = (uint64_t)type->count};
    return rh_i_needs_index(key) ? rh_i_index_find(graph, key, part->number, &out->csc) : RH_OK;
}

static rh_status read_lists(rh_i_bytes lists, rh_i_draw *draw)
{
    draw->excluded.at = rh_i_bytes_take(&lists, draw->excluded.count, sizeof(rh_i_source_pair));
    draw->members.at = rh_i_bytes_take(&lists, draw->members.count, sizeof(rh_i_source_pair));
    if (!draw->excluded.at || !draw->members.at)
        return RH_ERR_FORMAT;
    if (draw->edges.csc.time_keys) {
        draw->time_ranges = rh_i_bytes_take(&lists, draw->count, sizeof *draw->time_ranges);
        if (!draw->time_ranges)
            return RH_ERR_FORMAT;
    }
    if (draw->rule.disjoint) {
        draw->trees = rh_i_bytes_take(&lists, draw->count, sizeof *draw->trees);
        if (!draw->trees)
            return RH_ERR_FORMAT;
    }
    return RH_OK;
}

static rh_status serve_draw(rh_graph *graph, const rh_i_op_request *request, rh_i_buffer *reply)
{
    rh_i_bytes extra = request->extra;
    const rh_i_draw_header *header = rh_i_bytes_take(&extra, 1, sizeof *header);
    if (!header)
        return RH_ERR_FORMAT;
    rh_i_draw draw = {.rule = header->rule,
                      .count = request->count,
                      .rows = request->rows,
                      .excluded.count = header->excluded_count,
                      .members.count = header->member_count};
    rh_status status = find_edges(graph, request, &header->index, &draw.edges);
    if (status == RH_OK)
        status = read_lists(extra, &draw);
    if (status != RH_OK)
        return status;

    uint64_t scanned = 0;
    double start = rh_i_now();
    status = rh_i_draw_edges(&draw, request->thread_pool, request->scratch, reply, &scanned);
    rh_i_count(graph->world, RH_COUNTER_SCANNED_EDGES, scanned);
    rh_i_count_seconds(graph->world, RH_COUNTER_SAMPLE_SECONDS, rh_i_now() - start);
    if (status == RH_ERR_FORMAT)
        return rh_i_graph_damaged(graph, request->part, header->index.type);
    return status;
}

const rh_i_op rh_i_op_draw = {serve_draw, RH_I_REACH_STRUCTURE};
const rh_i_op rh_i_op_draw_indexed = {serve_draw, RH_I_REACH_HOLDERS};
