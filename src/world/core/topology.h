/* Who is in a world: every rank's role, host and name. */
#ifndef RH_WORLD_TOPOLOGY_H
#define RH_WORLD_TOPOLOGY_H

#include <rankhop/world.h>

enum { RH_I_GROUP_SIZE = 64, RH_I_HOST_SIZE = 256, RH_I_WORKER_SIZE = RH_I_GROUP_SIZE + 16 };

/* What a rank tells the others when it joins. */
typedef struct rh_i_rank_record {
    uint64_t round_bytes;
    int32_t role;
    int32_t serving_threads;
    int32_t first_core; /* Ranks of a host with the same first core share their cores. */
    int32_t cores;
    char group[RH_I_GROUP_SIZE];
    char host[RH_I_HOST_SIZE];
} rh_i_rank_record;

typedef struct rh_i_rank_info {
    int host; /* The first global rank on the same host. */
    int rank; /* Within the role. */
    char worker[RH_I_WORKER_SIZE];
    /* After a timeout: whether it has shown that it is not stalled, and been shown the same. */
    _Atomic bool present, told;
} rh_i_rank_info;

typedef struct rh_i_topology {
    rh_i_rank_record *records; /* By global rank, as are the ranks. */
    rh_i_rank_info *ranks;
    int *storage; /* The global ranks of each role, in order. */
    int *compute;
    int cores;
} rh_i_topology;

void rh_i_topology_free(rh_i_topology *topology);

/* The global ranks that share this rank's role. */
const int *rh_i_topology_peers(const rh_world *world);

#endif
