/* Finding a source among one node's in-edges, which are not stored by source. A short list is
 * scanned. A hub's is sorted the first time it is searched, and its order lasts as long as the
 * graph: 4 bytes an edge. */
#ifndef RH_STORE_HUBS_H
#define RH_STORE_HUBS_H

#include "store/graph/graph.h"

/* A node with more in-edges than this is a hub. */
enum { RH_I_HUB_EDGES = 256 };

/* All of a node's in-edges, in memory that never changes and that the graph keeps. */
typedef struct rh_i_in_list {
    rh_i_ids sources; /* That of the edge in place i is number i * stride. */
    size_t stride;
    size_t count;
    rh_i_ids order; /* Of a hub, once sorted: the places, by source and then rising. */
} rh_i_in_list;

static inline uint64_t rh_i_in_source(const rh_i_in_list *list, size_t place)
{
    return rh_i_ids_at(list->sources, place * list->stride);
}

/* Set a hub's order. Safe on any thread. */
rh_status rh_i_hub_sort(rh_graph *graph, rh_i_in_list *hub);

/* The index in a hub's order of its first edge from source in a place from first on, or of what
 * would follow that edge. */
size_t rh_i_hub_search(const rh_i_in_list *hub, uint64_t source, size_t first);

/* Whether a list has an edge from source. Adds the edges read to *scanned. */
rh_status rh_i_has_source(rh_graph *graph, rh_i_in_list list, uint64_t source, bool *found,
                          uint64_t *scanned);

#endif
