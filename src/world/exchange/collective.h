/* The inside of a channel: its alltoallv, and the queue of collective exchanges that take turns at
 * it. */
#ifndef RH_WORLD_COLLECTIVE_H
#define RH_WORLD_COLLECTIVE_H

#include "world/coll/channel_state.h"
#include "world/exchange/request.h"

void rh_i_channel_enqueue(rh_request *request);

/* Advance the exchanges up to and including last, in order. With a waiter, until last is done. If
 * the world breaks, they all fail. */
void rh_i_channel_advance(rh_i_channel *channel, const rh_request *last, rh_i_waiter *waiter);

#endif
