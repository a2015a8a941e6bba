#include "store/graph/holders.h"

#include <stdlib.h>

#include "base/memory.h"
#include "world/core/world.h"

static bool holds_group(const rh_world *world, rh_share share, int groups, int server, int group)
{
    if (share == RH_SHARE_RANK)
        return server % groups == group;
    int servers = rh_world_describe(world)->storage_ranks;
    int host = rh_i_world_server_host(world, server);
    for (int dealt = group; dealt < servers; dealt += groups)
        if (rh_i_world_server_host(world, dealt) == host)
            return true;
    return false;
}

/* Set first, and servers too once there is room for them. */
static void list_holders(rh_i_holders *holders, const rh_world *world, rh_share share)
{
    int servers = rh_world_describe(world)->storage_ranks;
    size_t count = 0;
    for (int group = 0; group < holders->groups; group++) {
        for (int server = 0; server < servers; server++) {
            if (!holds_group(world, share, holders->groups, server, group))
                continue;
            if (holders->servers)
                holders->servers[count] = server;
            count++;
        }
        holders->first[group + 1] = count;
    }
}

rh_status rh_i_holders_init(rh_i_holders *holders, const rh_world *world, int parts, rh_share share)
{
    int groups = rh_i_replica_group_count(parts, rh_world_describe(world)->storage_ranks);
    *holders = (rh_i_holders){.groups = groups};
    holders->first = rh_i_alloc((size_t)groups + 1, sizeof *holders->first);
    holders->turns = rh_i_alloc((size_t)groups, sizeof *holders->turns);
    if (!holders->first || !holders->turns)
        return RH_ERR_NOMEM;
    list_holders(holders, world, share);
    holders->servers = rh_i_alloc(holders->first[groups], sizeof *holders->servers);
    if (!holders->servers)
        return RH_ERR_NOMEM;
    list_holders(holders, world, share);
    return RH_OK;
}

void rh_i_holders_free(rh_i_holders *holders)
{
    free(holders->first);
    free(holders->servers);
    free((void *)holders->turns);
}
