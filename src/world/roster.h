/* Who is in a world: every rank's role, host and name. */
#ifndef RH_WORLD_ROSTER_H
#define RH_WORLD_ROSTER_H

#include <rankhop/world.h>

enum { RH_I_GROUP_SIZE = 64, RH_I_HOST_SIZE = 256, RH_I_WORKER_SIZE = RH_I_GROUP_SIZE + 16 };

/* What a rank tells the others when it joins. */
typedef struct rh_i_card {
    uint64_t round_bytes;
    int32_t role;
    int32_t serving_threads;
    int32_t first_core; /* Ranks of a host with the same first core share their cores. */
    int32_t cores;
    char group[RH_I_GROUP_SIZE];
    char host[RH_I_HOST_SIZE];
} rh_i_card;

typedef struct rh_i_seat {
    int host; /* The first global rank on the same host. */
    int rank; /* Within the role. */
    char worker[RH_I_WORKER_SIZE];
} rh_i_seat;

typedef struct rh_i_roster {
    rh_i_card *cards; /* By global rank, as are the seats. */
    rh_i_seat *seats;
    int *storage; /* The global ranks of each role, in order. */
    int *compute;
    int cores;
} rh_i_roster;

/* Learn the roster, and fill in the world's info and round size. Collective over all ranks. */
rh_status rh_i_roster_gather(rh_world *world);

void rh_i_roster_free(rh_i_roster *roster);

/* The global ranks that share this rank's role. */
const int *rh_i_roster_peers(const rh_world *world);

#endif
