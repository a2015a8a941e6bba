/* The inside of a channel: its alltoallv, and the queue of collective exchanges that take turns at
 * it. */
#ifndef RH_WORLD_COLLECTIVE_H
#define RH_WORLD_COLLECTIVE_H

#include "world/coll/alltoallv.h"
#include "world/exchange/request.h"

struct rh_i_channel {
    rh_i_alltoallv alltoallv;
    rh_request *oldest, *newest;
    rh_i_buffer scratch;
    _Atomic rh_timeout deadline; /* Independent exchanges read it on any thread. */
    atomic_bool background;
    atomic_bool cancelled;
    /* A serving thread's channel does this while it waits, and says whether there was work. */
    bool (*meanwhile)(void *server_thread);
    void *server_thread;
    bool own_thread; /* The server_thread is a thread of the library's, and not the caller. */
};

/* A channel with no communicator yet. Local. */
rh_status rh_i_channel_new(rh_world *world, int rank, int size, rh_i_channel **out);

/* A waiter for this channel; seconds may be RH_DEFAULT_TIMEOUT. */
rh_i_waiter rh_i_channel_waiter(rh_i_channel *channel, double seconds);

/* Wait for the alltoallv under way. Giving up breaks the world. */
rh_status rh_i_channel_await(rh_i_channel *channel, rh_i_waiter *waiter);

void rh_i_channel_enqueue(rh_request *request);

/* Advance the exchanges up to and including last, in order. With a waiter, until last is done. If
 * the world breaks, they all fail. */
void rh_i_channel_advance(rh_i_channel *channel, const rh_request *last, rh_i_waiter *waiter);

#endif
