/* Joining many graphs into one, whose nodes and edges are theirs in order. */
#ifndef RH_INGEST_MODEL_GRAPH_IDS_H
#define RH_INGEST_MODEL_GRAPH_IDS_H

#include "array/array.h"
#include "array/task.h"

/* Counts are single RH_INT64 values, one for each graph. */

/* Fails at a count that is negative. */
rh_status rh_i_counts_sum(rh_i_array *counts, int64_t *total);

/* Replace one end of the edges, whose ids start from 0 in each graph, with ids in the whole. The
 * counts of edges must add up to its rows. RH_ERR_RANGE names a graph that an edge leaves. */
rh_status rh_i_graph_ids_join(const rh_i_task *task, rh_i_array *node_counts,
                              rh_i_array *edge_counts, rh_i_array **ids);

#endif
