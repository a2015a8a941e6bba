#include "store/holders.h"

#include <stdlib.h>

#include "base/memory.h"
#include "world/world.h"

static bool holds_pile(const rh_world *world, rh_share share, int piles, int server, int pile)
{
    if (share == RH_SHARE_RANK)
        return server % piles == pile;
    int servers = rh_world_describe(world)->storage_ranks;
    int host = rh_i_world_server_host(world, server);
    for (int dealt = pile; dealt < servers; dealt += piles)
        if (rh_i_world_server_host(world, dealt) == host)
            return true;
    return false;
}

/* Set first, and servers too once there is room for them. */
static void list_holders(rh_i_holders *holders, const rh_world *world, rh_share share)
{
    int servers = rh_world_describe(world)->storage_ranks;
    size_t count = 0;
    for (int pile = 0; pile < holders->piles; pile++) {
        for (int server = 0; server < servers; server++) {
            if (!holds_pile(world, share, holders->piles, server, pile))
                continue;
            if (holders->servers)
                holders->servers[count] = server;
            count++;
        }
        holders->first[pile + 1] = count;
    }
}

rh_status rh_i_holders_init(rh_i_holders *holders, const rh_world *world, int parts, rh_share share)
{
    int piles = rh_i_pile_count(parts, rh_world_describe(world)->storage_ranks);
    *holders = (rh_i_holders){.piles = piles};
    holders->first = rh_i_alloc((size_t)piles + 1, sizeof *holders->first);
    holders->turns = rh_i_alloc((size_t)piles, sizeof *holders->turns);
    if (!holders->first || !holders->turns)
        return RH_ERR_NOMEM;
    list_holders(holders, world, share);
    holders->servers = rh_i_alloc(holders->first[piles], sizeof *holders->servers);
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
