#include "world/core/topology.h"

#include <stdlib.h>

#include "world/core/state.h"

void rh_i_topology_free(rh_i_topology *topology)
{
    free(topology->records);
    free(topology->ranks);
    free(topology->storage);
    free(topology->compute);
}

const int *rh_i_topology_peers(const rh_world *world)
{
    return world->info.role == RH_ROLE_STORAGE ? world->topology.storage : world->topology.compute;
}

const char *rh_world_worker(const rh_world *world, rh_role role, int rank)
{
    if (!world)
        return NULL;
    role = role == RH_ROLE_STORAGE || role == RH_ROLE_COMPUTE ? role : world->info.role;
    const rh_i_topology *topology = &world->topology;
    bool storage = role == RH_ROLE_STORAGE;
    if (rank < 0 || rank >= (storage ? world->info.storage_ranks : world->info.compute_ranks))
        return NULL;
    return topology->ranks[storage ? topology->storage[rank] : topology->compute[rank]].worker;
}

int rh_i_world_cores(const rh_world *world)
{
    return world->topology.cores;
}

int rh_i_world_server_host(const rh_world *world, int server)
{
    return world->topology.ranks[world->topology.storage[server]].host;
}
