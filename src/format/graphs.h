/* Data sets of whole graphs. Each graph is a node of the type "graph", whose reserved attribute
 * says which nodes and edges it has. They follow those of the graph before, and lie in its part. */
#ifndef RH_FORMAT_GRAPHS_H
#define RH_FORMAT_GRAPHS_H

#include "format/part.h"

#define RH_I_GRAPH_TYPE "graph"
#define RH_I_GRAPH_RANGES "__ranges"

/* The most nodes, or edges, in one graph. */
#define RH_I_MAX_GRAPH_SIZE INT64_C(0xFFFFFFFE)

/* A row of the reserved attribute. */
typedef struct rh_i_graph_range {
    int64_t first_node, nodes;
    int64_t first_edge, edges;
} rh_i_graph_range;

typedef struct rh_i_graph_types {
    int graphs, nodes;
    int edges;  /* -1 if there is no edge type. */
    int ranges; /* The reserved attribute's place among those of graphs. */
} rh_i_graph_types;

/* False unless the schema is one of whole graphs. */
bool rh_i_schema_find_graphs(const rh_schema *schema, rh_i_graph_types *types);

static inline bool rh_i_schema_has_graphs(const rh_schema *schema)
{
    return rh_i_schema_find_graphs(schema, &(rh_i_graph_types){0});
}

/* Where a part has one graph. Its edges are by target, and so not in the order of their ids. */
typedef struct rh_i_stored_graph {
    rh_i_graph_range range;
    size_t node_row, edge_row;
} rh_i_stored_graph;

/* Find the graphs in count rows that exist; book is that of the nodes. Returns count, or the index
 * of one for which the part lacks a node, or has another number of edges than its range says. */
size_t rh_i_part_find_graphs(const rh_i_part *part, const rh_i_graph_types *types,
                             const rh_i_book *book, const size_t *rows, size_t count,
                             rh_i_stored_graph *out);

/* Write a graph's sources and then its targets to ends, counted from its first node and in the
 * order of their ids. places gets each stored edge's place in that order. False unless those ids
 * are its range's, each once, and every source is its own. */
bool rh_i_part_order_edges(const rh_i_part *part, const rh_i_graph_types *types,
                           const rh_i_stored_graph *graph, uint32_t *ends, uint32_t *places);

/* Whether each graph of a part is whole. If not, fault names the first that is not. *balance,
 * summed over all parts, must equal the result of the next function, which is 0 for any other data
 * set. */
bool rh_i_part_verify_graphs(const rh_i_part *part, const rh_i_graph_types *types,
                             const rh_i_book *book, uint64_t *balance, char *fault, size_t size);
uint64_t rh_i_graphs_balance(const rh_schema *schema);

#endif
