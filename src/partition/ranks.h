/* The ranks of a world as the group that shares a partitioning job. */
#ifndef RH_PARTITION_RANKS_H
#define RH_PARTITION_RANKS_H

#include "array/group.h"
#include "world/coll/channel.h"

/* What the ranks tell each other that they are doing. */
#define RH_I_PARTITION_SIGNATURE ((rh_i_signature){.call = "rh_partition_run_parallel"})

/* Those in this rank's role, on the world's channel. Local. */
rh_i_group rh_i_group_of_world(rh_world *world);

#endif
