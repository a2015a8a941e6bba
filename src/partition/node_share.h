/* The neighbours of a run of nodes on each rank of a group, for a method that runs on all. */
#ifndef RH_PARTITION_NODE_SHARE_H
#define RH_PARTITION_NODE_SHARE_H

#include "partition/job.h"

/* The runs follow one another, and have about equal numbers of nodes and neighbours together. */
typedef struct rh_i_node_share {
    rh_i_range nodes;
    int64_t *starts; /* In the list, for each node of the run, and then the list's length. */
    void *list;      /* The numbers of the neighbours, with repeats. */
} rh_i_node_share;

/* Collective. Every rank also gets the whole graph, whose list is on disk. A number takes 8 bytes
 * if is_wide, and else 4. The caller frees both results, also after a failure. */
rh_status rh_i_node_share_gather(rh_i_partition_job *job, bool is_wide, rh_i_neighbours *graph,
                                 rh_i_node_share *out);
void rh_i_node_share_free(rh_i_node_share *share);

#endif
