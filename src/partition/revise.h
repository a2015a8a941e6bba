/* An update that changes only attributes and sets reads and writes only those. */
#ifndef RH_PARTITION_REVISE_H
#define RH_PARTITION_REVISE_H

#include "partition/job.h"

/* Whether the input has the types, nodes and edges of its base, and no more. */
bool rh_i_job_can_revise(const rh_i_partition_job *job);

/* Make the job a revision. This takes the place of copying the base and of the budget. */
rh_status rh_i_revision_prepare(rh_i_partition_job *job, bool *has_changes);

/* Write the new attributes of an edge type. The stored directory says where each row goes. */
rh_status rh_i_revision_write_edges(rh_i_partition_job *job, int type);

#endif
