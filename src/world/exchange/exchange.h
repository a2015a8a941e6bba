/* An exchange asks servers about items, and is the one way that the layers above move data,
 * whichever transport carries it. Servers are numbered by their rank within the storage role.
 *
 * It has one or more phases. Each begins with a plan step, which adds lists of items to the router,
 * and the other steps then see those items in slices. Every item is in exactly one slice, and
 * slices come in no fixed order. What other ranks must answer goes in chunks of about
 * round_bytes, which bounds the memory. */
#ifndef RH_WORLD_EXCHANGE_H
#define RH_WORLD_EXCHANGE_H

#include <rankhop/request.h>

#include "world/coll/channel.h"
#include "world/rpc/service.h"

typedef struct rh_i_router rh_i_router;

/* Items of one list and one part; never none. */
typedef struct rh_i_slice {
    size_t list; /* Numbered from 0 in each phase, in the order added. */
    int part;
    size_t count;
    const uint32_t *items; /* Positions in the list, rising. */
    rh_i_ids rows;         /* Each item's row in the part. */
} rh_i_slice;

static inline rh_i_ids rh_i_slice_items(const rh_i_slice *slice)
{
    return (rh_i_ids){slice->items, false};
}

/* The steps run on the thread that begins the exchange or on one that waits for it, never two at
 * once, and never after it has failed or timed out. All but plan may be NULL. */
typedef struct rh_i_phase {
    /* Add the lists. It can use the replies of earlier phases. */
    rh_status (*plan)(void *user, rh_i_router *router);
    /* Append what the handler needs besides the rows and the list's args. */
    rh_status (*pack)(void *user, const rh_i_slice *slice, rh_i_buffer *request);
    /* Take the handler's reply, which starts on a word. */
    rh_status (*unpack)(void *user, const rh_i_slice *slice, rh_i_bytes reply);
    /* Do a slice that this rank can answer for. Without this step, such a slice goes through pack,
     * the handler and unpack like any other, but not through MPI. */
    rh_status (*work)(void *user, const rh_i_slice *slice);
    /* Whether unpack can fail on a well-formed reply, as by allocating. The last phase then ends
     * with a handshake that shares the outcome. */
    bool unpack_can_fail;
    /* Whether a reply has exactly item_bytes for each item, and the handler can serve any of a
     * request's rows apart from the others. The collective transport then streams the replies. */
    bool streamed;
} rh_i_phase;

typedef struct rh_i_exchange {
    rh_i_signature signature;
    const rh_i_service *service;
    const rh_i_phase *phases;
    int phase_count; /* The same on every rank; 0 counts as 1. */
    void *user;
    rh_i_thread_pool *thread_pool; /* For the handlers that this rank runs meanwhile; or NULL. */
    /* Whether the handler, on the independent transport, asks other servers in turn. Those inner
     * exchanges must not be nested. A server goes on answering plain requests while it waits. */
    bool nested;
} rh_i_exchange;

/* Run an exchange to its end, allocating nothing once buffers have grown.
 * status is the caller's so far: if it is a failure no step runs, and only the signature is read.
 * On the collective transport every rank returns the same status and message. On the independent
 * one the call is local, and any number of threads may share the channel. */
rh_status rh_i_exchange_run(rh_i_channel *channel, const rh_i_exchange *exchange, rh_status status);

/* Run the first phase with no other rank. This one must be able to answer for every item. */
rh_status rh_i_exchange_run_local(rh_world *world, const rh_i_exchange *exchange);

/* Begin an exchange, which is copied; status is as above, and surfaces when the request is awaited.
 * finish, if not NULL, is called exactly once with the outcome: when the request is freed, or
 * before this returns a failure, which it does only if there can be no request. */
rh_status rh_i_exchange_begin(rh_i_channel *channel, const rh_i_exchange *exchange,
                              rh_status status, void (*finish)(void *user, rh_status outcome),
                              rh_request **out);

/* On a compute rank: wait until storage serves, and set the id of the service of that name. Local.
 * Returns the failure kept under the name, or RH_ERR_NOT_FOUND with the names served. */
rh_status rh_i_service_find(rh_world *world, const char *name, rh_i_service *service);

#endif
