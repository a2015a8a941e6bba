/* Keeping the owners of the data set that is input. */
#ifndef RH_PARTITION_KEEP_H
#define RH_PARTITION_KEEP_H

#include "partition/job.h"

/* Once the nodes are numbered: settle part_count, keeps_owners, and the method for new nodes. */
rh_status rh_i_keep_plan(rh_i_partition_job *job);

/* Give stored nodes their owners, merging runs of parts if there are to be fewer, and place the new
 * ones. If there are to be more parts, they are still to be split. Local. */
rh_status rh_i_keep_choose_owners(rh_i_partition_job *job);

#endif
