#include "format/graphs.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "util/random.h"

static int type_named(const rh_schema *schema, const char *name)
{
    for (int type = 0; type < schema->type_count; type++)
        if (strcmp(schema->types[type].info.name, name) == 0)
            return type;
    return -1;
}

static bool is_ranges(const rh_attr_info *attr)
{
    return strcmp(attr->name, RH_I_GRAPH_RANGES) == 0 && attr->dtype == RH_INT64 &&
           attr->row_bytes == sizeof(rh_i_graph_range);
}

bool rh_i_schema_find_graphs(const rh_schema *schema, rh_i_graph_types *types)
{
    if (!schema->reserves_graphs || schema->node_type_count != 2 || schema->type_count > 3)
        return false;
    *types = (rh_i_graph_types){.graphs = type_named(schema, RH_I_GRAPH_TYPE),
                                .nodes = type_named(schema, RH_I_DEFAULT_NODE_TYPE),
                                .edges = schema->type_count == 3 ? 2 : -1};
    if ((unsigned)types->graphs > 1 || (unsigned)types->nodes > 1)
        return false;
    const rh_type_info *edges = rh_schema_type(schema, types->edges);
    if (edges && (edges->source != types->nodes || edges->target != types->nodes))
        return false;
    const rh_i_type *graphs = &schema->types[types->graphs];
    while (types->ranges < graphs->info.attr_count && !is_ranges(&graphs->attrs[types->ranges]))
        types->ranges++;
    return types->ranges < graphs->info.attr_count;
}

const rh_attr_info *rh_schema_graph_ranges(const rh_schema *schema)
{
    rh_i_graph_types types;
    return schema && rh_i_schema_find_graphs(schema, &types)
               ? &schema->types[types.graphs].attrs[types.ranges]
               : NULL;
}

static int64_t count_of(const rh_schema *schema, int type)
{
    return type < 0 ? 0 : schema->types[type].info.count;
}

static bool lies_within(int64_t first, int64_t count, int64_t total)
{
    return (uint64_t)count <= RH_I_MAX_GRAPH_SIZE && first >= 0 && first <= total - count;
}

/* Rows are by rising id, so the two ends settle all between. A part as partitioning writes it has
 * one run of ids, which saves a cache miss in the book. */
static bool find_nodes(const rh_i_part *part, const rh_i_part_type *nodes, const rh_i_book *book,
                       rh_i_stored_graph *graph)
{
    const rh_i_graph_range *range = &graph->range;
    if (range->nodes == 0 || nodes->count == 0)
        return range->nodes == 0;
    rh_id least = (rh_id)rh_i_ids_at(nodes->ids, 0);
    if ((rh_id)rh_i_ids_at(nodes->ids, (size_t)nodes->count - 1) == least + nodes->count - 1) {
        graph->node_row = (size_t)(range->first_node - least);
        return lies_within(range->first_node - least, range->nodes, nodes->count);
    }
    rh_i_place first = rh_i_book_find(book, range->first_node);
    rh_i_place last = rh_i_book_find(book, range->first_node + range->nodes - 1);
    graph->node_row = (size_t)first.row;
    return first.part == part->number && last.part == part->number &&
           last.row - first.row == range->nodes - 1;
}

/* Each loop misses the cache for every graph. Kept short, it has many misses under way at once. */
size_t rh_i_part_find_graphs(const rh_i_part *part, const rh_i_graph_types *types,
                             const rh_i_book *book, const size_t *rows, size_t count,
                             rh_i_stored_graph *out)
{
    const rh_i_graph_range *ranges = part->types[types->graphs].attrs[types->ranges];
    int64_t nodes = count_of(part->schema, types->nodes);
    int64_t edges = count_of(part->schema, types->edges);
    for (size_t i = 0; i < count; i++)
        out[i] = (rh_i_stored_graph){.range = ranges[rows[i]]};
    for (size_t i = 0; i < count; i++) {
        const rh_i_graph_range *range = &out[i].range;
        if (!lies_within(range->first_node, range->nodes, nodes) ||
            !lies_within(range->first_edge, range->edges, edges) ||
            !find_nodes(part, &part->types[types->nodes], book, &out[i]))
            return i;
    }
    for (size_t i = 0; i < count && types->edges >= 0; i++) {
        const int64_t *offsets = part->types[types->edges].offsets + out[i].node_row;
        out[i].edge_row = (size_t)offsets[0];
        if (offsets[out[i].range.nodes] - offsets[0] != out[i].range.edges)
            return i;
    }
    return count;
}

bool rh_i_part_order_edges(const rh_i_part *part, const rh_i_graph_types *types,
                           const rh_i_stored_graph *graph, uint32_t *ends, uint32_t *places)
{
    const rh_i_graph_range range = graph->range;
    size_t count = (size_t)range.edges, first = graph->edge_row;
    if (count == 0)
        return true;
    const rh_i_part_type edges = part->types[types->edges];

    /* Degrees are too irregular to branch on. So count the nodes whose edges begin at each place,
     * and add those up in passing. */
    memset(places, 0, count * sizeof *places);
    for (size_t node = 1; node < (size_t)range.nodes; node++) {
        size_t begin = (size_t)edges.offsets[graph->node_row + node] - first;
        if (begin < count)
            places[begin]++;
    }
    uint32_t *targets = memset(ends + count, 0xFF, count * sizeof *ends);
    uint32_t target = 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t place = rh_i_ids_at(edges.ids, first + i) - (uint64_t)range.first_edge;
        uint64_t source = rh_i_ids_at(edges.sources, first + i) - (uint64_t)range.first_node;
        if (place >= count || source >= (uint64_t)range.nodes || targets[place] != UINT32_MAX)
            return false;
        target += places[i];
        places[i] = (uint32_t)place;
        ends[place] = (uint32_t)source;
        targets[place] = target;
    }
    return true;
}

/* Each graph adds where it ends and takes off where it begins, which leaves the two extremes only
 * if each begins where the one before ends. */
static uint64_t boundary(rh_id graph, int64_t node, int64_t edge)
{
    return rh_i_subkey(rh_i_subkey((uint64_t)graph, (uint64_t)node), (uint64_t)edge);
}

uint64_t rh_i_graphs_balance(const rh_schema *schema)
{
    rh_i_graph_types types;
    if (!rh_i_schema_find_graphs(schema, &types))
        return 0;
    return boundary(count_of(schema, types.graphs), count_of(schema, types.nodes),
                    count_of(schema, types.edges)) -
           boundary(0, 0, 0);
}

static bool owns_its_edges(const rh_i_part *part, int type, const rh_i_stored_graph *graph)
{
    const rh_i_graph_range *range = &graph->range;
    for (size_t at = graph->edge_row; at < graph->edge_row + (size_t)range->edges; at++) {
        const rh_i_part_type *edges = &part->types[type];
        if (rh_i_ids_at(edges->ids, at) - (uint64_t)range->first_edge >= (uint64_t)range->edges ||
            rh_i_ids_at(edges->sources, at) - (uint64_t)range->first_node >= (uint64_t)range->nodes)
            return false;
        rh_i_scan_step(part, at);
    }
    return true;
}

bool rh_i_part_verify_graphs(const rh_i_part *part, const rh_i_graph_types *types,
                             const rh_i_book *book, uint64_t *balance, char *fault, size_t size)
{
    const rh_i_part_type *graphs = &part->types[types->graphs];
    for (size_t row = 0; row < (size_t)graphs->count; row++) {
        rh_i_stored_graph stored;
        const rh_i_graph_range *range = &stored.range;
        rh_id graph = (rh_id)rh_i_ids_at(graphs->ids, row);
        if (rh_i_part_find_graphs(part, types, book, &row, 1, &stored) == 0 ||
            !owns_its_edges(part, types->edges, &stored)) {
            snprintf(fault, size, "graph %" PRId64 " is not whole", graph);
            return false;
        }
        *balance += boundary(graph + 1, range->first_node + range->nodes,
                             range->first_edge + range->edges) -
                    boundary(graph, range->first_node, range->first_edge);
    }
    return true;
}
