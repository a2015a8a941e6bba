/* The inside of a channel: its shipment, and the queue of collective asks that take turns at it. */
#ifndef RH_WORLD_QUEUE_H
#define RH_WORLD_QUEUE_H

#include "world/request.h"
#include "world/shipment.h"

struct rh_i_channel {
    rh_i_shipment shipment;
    rh_request *oldest, *newest;
    rh_i_buffer scratch;
    _Atomic rh_timeout deadline; /* Independent asks read it on any thread. */
    atomic_bool background;
    atomic_bool cancelled;
    /* A serving thread's channel does this while it waits, and says whether there was work. */
    bool (*meanwhile)(void *servant);
    void *servant;
    bool own_thread; /* The servant is a thread of the library's, and not the caller. */
};

/* A channel with no communicator yet. Local. */
rh_status rh_i_channel_new(rh_world *world, int rank, int size, rh_i_channel **out);

/* A waiter for this channel; seconds may be RH_DEFAULT_TIMEOUT. */
rh_i_waiter rh_i_channel_waiter(rh_i_channel *channel, double seconds);

/* Wait for the shipment under way. Giving up breaks the world. */
rh_status rh_i_channel_await(rh_i_channel *channel, rh_i_waiter *waiter);

void rh_i_channel_enqueue(rh_request *request);

/* Advance the asks up to and including last, in order. With a waiter, until last is done. If the
 * world breaks, they all fail. */
void rh_i_channel_advance(rh_i_channel *channel, const rh_request *last, rh_i_waiter *waiter);

#endif
