/* The owners in a data set of whole graphs. Each part takes a run of graphs, and as nearly as it
 * can the same bytes as the others. */
#ifndef RH_PARTITION_GRAPHS_H
#define RH_PARTITION_GRAPHS_H

#include "ingest/resolve/graphs.h"
#include "partition/job.h"

static inline bool rh_i_job_has_graphs(const rh_i_partition_job *job)
{
    return rh_i_input_graph_ranges(&job->input) != NULL;
}

/* Settle the method, and refuse one that would cut a graph. */
rh_status rh_i_graphs_choose_method(rh_i_partition_job *job);

rh_status rh_i_graphs_choose_owners(rh_i_partition_job *job);

#endif
