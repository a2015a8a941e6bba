/* The steps that make a coarser graph from a finer one. Each reads the edges in order, and holds
 * only arrays by node. Graphs here have under 2^32 nodes. */
#ifndef RH_PARTITION_LEVELS_H
#define RH_PARTITION_LEVELS_H

#include "partition/job.h"

/* How many clusters to make. */
typedef struct rh_i_cluster_counts {
    int64_t most;   /* Clusters outgrow their cap if need be. Over half the nodes, and no fewer than
                       least. */
    int64_t wanted; /* Sets the cap. */
    int64_t least;  /* Merging stops here. */
} rh_i_cluster_counts;

typedef struct rh_i_clusters {
    int64_t count;
    uint32_t *of_node;
} rh_i_clusters;

/* The caller frees out->of_node, also after a failure. */
rh_status rh_i_cluster(const rh_i_neighbours *graph, rh_i_cluster_counts counts, uint64_t key,
                       rh_i_progress *progress, rh_i_clusters *out);

/* A graph with a node for each cluster, whose loads and edges are the sums of its members'. memory
 * is for sorting. The caller frees out, also after a failure. */
rh_status rh_i_contract(const rh_i_neighbours *graph, rh_i_clusters clusters,
                        rh_i_progress *progress, size_t memory, rh_i_neighbours *out);

/* Keep the heaviest edges of a contracted graph that fit in so many entries. */
rh_status rh_i_sparsify(rh_i_neighbours *graph, int64_t most_entries, rh_i_progress *progress);

#endif
