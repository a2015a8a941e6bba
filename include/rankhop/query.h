/** @file
 *  Questions about a graph's structure, sets and keys, for any ids.
 *  Each is Collective, and type must match; Local where requests are independent. */
#ifndef RANKHOP_QUERY_H
#define RANKHOP_QUERY_H

#include <rankhop/graph.h>

#ifdef __cplusplus
extern "C" {
#endif

/** Free an array that a query handed over. Local. */
RH_API void rh_free(void *array);

/** The number of edges of a type that end at each of count nodes. */
RH_API rh_status rh_graph_in_degrees(rh_graph *graph, const char *edge_type, const rh_id *targets,
                                     size_t count, int64_t *degrees);

/** The in-edges of count nodes, each node's in order of edge id.
 *  @param[out] offsets  count + 1 positions: node i's edges are offsets[i] to offsets[i + 1].
 *  @param[out] sources  Handed over; see rh_free().
 *  @param[out] edge_ids Likewise. May be NULL. */
RH_API rh_status rh_graph_in_neighbors(rh_graph *graph, const char *edge_type, const rh_id *targets,
                                       size_t count, int64_t *offsets, rh_id **sources,
                                       rh_id **edge_ids);

/** The same two for the edges that start at nodes. The first call or sampler that needs a type's
 *  out-edges has the holders index them, in 12 bytes an edge, for as long as the graph is open. */
RH_API rh_status rh_graph_out_degrees(rh_graph *graph, const char *edge_type, const rh_id *sources,
                                      size_t count, int64_t *degrees);
RH_API rh_status rh_graph_out_neighbors(rh_graph *graph, const char *edge_type,
                                        const rh_id *sources, size_t count, int64_t *offsets,
                                        rh_id **targets, rh_id **edge_ids);

/** The two ends of each of count edges. */
RH_API rh_status rh_graph_edge_ends(rh_graph *graph, const char *edge_type, const rh_id *edge_ids,
                                    size_t count, rh_id *sources, rh_id *targets);

/** Whether an edge runs from each source to its target. */
RH_API rh_status rh_graph_has_edges(rh_graph *graph, const char *edge_type, const rh_id *sources,
                                    const rh_id *targets, size_t count, bool *found);

/** Every member of a node set, in its given order.
 *  @param[in]  name As for rh_schema_find_set().
 *  @param[out] ids  Room for the set's count. */
RH_API rh_status rh_graph_node_set(rh_graph *graph, const char *name, rh_id *ids);

/** The ids of nodes that the input named by keys.
 *  @return RH_ERR_NOT_FOUND, naming the key. */
RH_API rh_status rh_graph_keys_to_ids(rh_graph *graph, const char *node_type,
                                      const char *const *keys, size_t count, rh_id *ids);

/** The keys of count nodes.
 *  @param[out] keys count strings in one block, handed over; see rh_free(). */
RH_API rh_status rh_graph_ids_to_keys(rh_graph *graph, const char *node_type, const rh_id *ids,
                                      size_t count, char ***keys);

#ifdef __cplusplus
}
#endif

#endif
