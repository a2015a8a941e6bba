/* The inside of a channel, for src/world alone. */
#ifndef RH_WORLD_CHANNEL_STATE_H
#define RH_WORLD_CHANNEL_STATE_H

#include "world/coll/alltoallv.h"
#include "world/coll/channel.h"

/* The buffers of streamed replies, for even and odd rounds. They are the channel's, since MPI may
 * still write to them after a request has been given up on. */
typedef struct rh_i_reply_stream {
    rh_i_buffer rows; /* A round takes round_bytes: first what is sent, and then what arrives. */
    size_t round_bytes, send_bytes;
    rh_i_buffer segments;
    rh_i_buffer requests, ends; /* Those being served, and where each client's end. */
} rh_i_reply_stream;

struct rh_i_channel {
    rh_i_alltoallv alltoallv;
    _Atomic rh_timeout deadline; /* Independent exchanges read it on any thread. */
    atomic_bool background;
    atomic_bool cancelled;
    _Atomic double quiet_for; /* Its background waiters set this. */

    /* The collective exchanges that take turns at the alltoallv, and how to finish them all. */
    struct rh_request *oldest, *newest;
    void (*flush)(rh_i_channel *channel, rh_i_waiter *waiter);
    rh_i_buffer scratch;
    rh_i_reply_stream stream;

    /* A serving thread's channel does this while it waits, and says whether there was work. */
    bool (*meanwhile)(void *server_thread);
    void *server_thread;
    bool own_thread; /* That thread is the library's, and not the caller. */
};

/* A channel with no communicator yet. Local. */
rh_status rh_i_channel_new(rh_world *world, int rank, int size, rh_i_channel **out);

/* Learn the topology through world->everyone, and fill in the world's info and round size.
 * Collective over all ranks. */
rh_status rh_i_topology_gather(rh_world *world);

/* A waiter for this channel; seconds may be RH_DEFAULT_TIMEOUT. */
rh_i_waiter rh_i_channel_waiter(rh_i_channel *channel, double seconds);

#endif
