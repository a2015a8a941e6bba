/* A loader's ranks succeed or fail together, on either transport. */
#ifndef RH_LOADER_AGREE_H
#define RH_LOADER_AGREE_H

#include "world/coll/channel.h"

#define RH_I_CREATING ((rh_i_signature){.call = "rh_loader_create"})

/* Share the outcome of an exchange, unless the transport already has. */
static inline rh_status rh_i_agree_after_exchange(rh_i_channel *channel, rh_i_signature signature,
                                                  rh_status status)
{
    return rh_i_channel_is_collective(channel) ? status : rh_i_agree(channel, signature, status);
}

#endif
