/* Ask the owners: the one way that the layers above move data, whichever transport carries it.
 *
 * An exchange goes in chunks. In each, the asker packs at most one request for every server, each
 * server runs its service over what it gets, and the asker unpacks the replies. Servers are
 * numbered by their rank within the storage role. Every request and reply starts on an 8-byte
 * boundary. */
#ifndef RH_WORLD_EXCHANGE_H
#define RH_WORLD_EXCHANGE_H

#include <rankhop/request.h>

#include "base/buffer.h"
#include "world/coll/channel.h"

/* What a service may use while it answers one request. */
typedef struct rh_i_serving {
    /* On the collective transport, the user of this rank's own exchange, which is the same call as
     * the client's. NULL on the independent one, where a request must carry all it needs. */
    void *asker;
    /* For asking other servers, if the exchange was nested and independent; else NULL. */
    rh_i_channel *channel;
    rh_i_buffer *scratch; /* This thread's, kept between requests. */
} rh_i_serving;

/* Append the answer to reply, which may hold earlier ones. A request is not to be trusted. On the
 * independent transport this runs on several threads at once. */
typedef rh_status (*rh_i_serve_fn)(void *context, const rh_i_serving *serving, rh_i_bytes request,
                                   rh_i_buffer *reply);

/* Something that ranks can ask: a graph. */
typedef struct rh_i_service {
    uint32_t id; /* The same on every rank; set by publishing or finding. */
    rh_i_serve_fn serve;
    void (*release)(void *context); /* Called once withdrawn and no client can ask any more. */
    void *context;
} rh_i_service;

/* Offer a service under a name, which may be NULL. Collective over the ranks that store, on the
 * world's channel, and an agreement on status. A failure is kept under the name, for compute ranks
 * to find, and release is not called. The service is borrowed until its release. */
rh_status rh_i_service_publish(rh_world *world, const char *name, rh_i_service *service,
                               rh_status status);

/* On a compute rank: wait until storage serves, and set the id of the service of that name. Local.
 * Returns the failure kept under the name, or RH_ERR_NOT_FOUND with the names served. */
rh_status rh_i_service_find(rh_world *world, const char *name, rh_i_service *service);

/* Say that this rank has finished with a published service. Local, and never waits. The release
 * comes at once on the collective transport, and otherwise after the last client's. Until then
 * an answer may say it again, which counts for nothing. */
void rh_i_service_withdraw(rh_world *world, rh_i_service *service);

/* The steps of an exchange. They run on the thread that begins it or on one that waits, never two
 * at once, and never after the exchange has failed or timed out. All but pack may be NULL. */
typedef struct rh_i_exchange_steps {
    /* Start a phase, which is a run of chunks. A later phase can use the replies of an earlier one.
     */
    rh_status (*prepare)(void *user, int phase);
    /* Append the next request for a server, or nothing to skip it, and set *more, which starts as
     * false, if another follows. A server's reply is unpacked before its next request is packed.
     * Keep a chunk's requests and expected replies, over all servers, near
     * rh_i_world_round_bytes(); a larger chunk still arrives whole. Whatever the asker holds
     * itself belongs in work, not in a request. */
    rh_status (*pack)(void *user, int server, rh_i_buffer *request, bool *more);
    /* Do the asker's own share, once a phase, while the first requests travel. */
    rh_status (*work)(void *user);
    rh_status (*unpack)(void *user, int server, rh_i_bytes reply);
    /* Whether unpack can fail on a well-formed reply, as by allocating. If so, a closing handshake
     * shares the outcome. */
    bool unpack_can_fail;
    /* Whether the service, on the independent transport, asks other servers in turn. Those inner
     * asks must not be nested. A server goes on answering plain requests while it waits. */
    bool nested;
} rh_i_exchange_steps;

typedef struct rh_i_exchange {
    rh_i_signature signature;
    const rh_i_service *service;
    const rh_i_exchange_steps *steps;
    void *user;
    int phases; /* The same on every rank; 0 counts as 1. */
    /* Use the collective transport in any world. The servers are then the channel's ranks, and the
     * service need not be published: this is how storage ranks work together before they serve. */
    bool in_step;
} rh_i_exchange;

/* Run an exchange to its end, allocating nothing once buffers have grown.
 * status is the caller's so far: if it is a failure no step runs, and only the signature is read.
 * On the collective transport every rank returns the same status and message. On the independent
 * one the call is local, and any number of threads may share the channel. */
rh_status rh_i_exchange_run(rh_i_channel *channel, const rh_i_exchange *exchange, rh_status status);

/* Begin an exchange, which is copied; status is as above, and surfaces when the request is awaited.
 * finish, if not NULL, is called exactly once with the outcome: when the request is freed, or
 * before this returns a failure, which it does only if there can be no request. */
rh_status rh_i_exchange_begin(rh_i_channel *channel, const rh_i_exchange *exchange,
                              rh_status status, void (*finish)(void *user, rh_status outcome),
                              rh_request **out);

#endif
