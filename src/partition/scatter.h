/* Filling one array of every file at once. */
#ifndef RH_PARTITION_SCATTER_H
#define RH_PARTITION_SCATTER_H

#include "partition/job.h"

/* Everything of one type. */
rh_status rh_i_job_scatter_nodes(rh_i_partition_job *job, int type);
rh_status rh_i_job_scatter_edges(rh_i_partition_job *job, int type);

#endif
