#include "partition/ranks.h"

/* A failure reaches the ranks that are at work within about so long. */
#define HEARTBEAT_SECONDS 0.25

static rh_status agree_any(void *channel, rh_status status, bool *flag)
{
    return rh_i_agree_any(channel, RH_I_PARTITION_SIGNATURE, status, flag);
}

static rh_status all_gather_each(void *channel, rh_i_bytes own, rh_i_take_fn *take, void *user)
{
    return rh_i_all_gather_each(channel, RH_I_PARTITION_SIGNATURE, RH_OK, own, take, user);
}

static rh_status broadcast(void *channel, int root, rh_i_buffer *buffer)
{
    return rh_i_broadcast(channel, RH_I_PARTITION_SIGNATURE, RH_OK, root, buffer);
}

static rh_status all_to_all(void *channel, rh_i_pack_fn *pack, rh_i_take_fn *take, void *user)
{
    return rh_i_all_to_all(channel, RH_I_PARTITION_SIGNATURE, RH_OK, pack, take, user);
}

rh_i_group rh_i_group_of_world(rh_world *world)
{
    static const rh_i_collectives collectives = {agree_any, all_gather_each, broadcast, all_to_all};
    const rh_world_info *info = rh_world_describe(world);
    return (rh_i_group){.collectives = &collectives,
                        .channel = rh_i_world_channel(world),
                        .rank = info->rank,
                        .size = info->size,
                        .heartbeat_seconds = HEARTBEAT_SECONDS};
}
