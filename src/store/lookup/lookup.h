/* Lookups and edge tests for the layers above, on any channel. status is the caller's so far, and
 * is treated as by rh_i_exchange_run(). Nothing is allocated in steady state. */
#ifndef RH_STORE_LOOKUP_H
#define RH_STORE_LOOKUP_H

#include <rankhop/lookup.h>

#include "base/thread_pool.h"
#include "store/graph/graph.h"
#include "world/coll/channel.h"

/* Copies of some nodes' rows. It never changes, so any thread may read it. */
typedef struct rh_i_cache rh_i_cache;

typedef struct rh_i_lookup {
    rh_graph *graph;
    const char *call; /* For the signature, whose digest covers the attributes. */
    /* Fetches that have the same ids pointer, count and type are routed once. */
    const rh_fetch *fetches;
    size_t count;
    const rh_i_cache *cache; /* May be NULL. */
    rh_i_thread_pool
        *thread_pool; /* Shares the copying, and does nothing else meanwhile. May be NULL. */
    /* The ids of edge attributes are each an rh_i_address, which saves asking the directory. */
    bool edges_by_address;
    bool distinct; /* Ids seldom repeat, so it does not pay to look for repeats. */
} rh_i_lookup;

/* Even with no fetches it is an exchange, and shares status. */
rh_status rh_i_lookup_run(rh_i_channel *channel, const rh_i_lookup *lookup, rh_status status);

/* The same for one attribute. */
rh_status rh_i_lookup_rows(rh_i_channel *channel, const char *call, const rh_attr *attr,
                           const rh_id *ids, size_t count, void *rows);

/* Fetch the rows to keep. Each of wanted names a node attribute and ids, in any order; its rows
 * field is not read. Those of one type must have the same ids. Edge attributes and created ones,
 * which may change, are left out. Collective as a lookup is. Besides the rows as stored, a cache
 * takes 2 bits for each node of a type that it has. */
rh_status rh_i_cache_create(rh_graph *graph, rh_i_channel *channel, const rh_fetch *wanted,
                            size_t count, rh_status status, rh_i_cache **out);
void rh_i_cache_destroy(rh_i_cache **cache);

/* rh_graph_has_edges() for a type by index. */
rh_status rh_i_graph_has_edges(rh_graph *graph, rh_i_channel *channel, int edge_type,
                               const rh_id *sources, const rh_id *targets, size_t count,
                               bool *found, rh_status status);

#endif
