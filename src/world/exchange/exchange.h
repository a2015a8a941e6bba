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

/* The router queues a phase's items by server, writes them into requests a chunk at a time, and
 * hands the replies to the phase's steps. The transports move the bytes. */

/* As a server: this rank, without a message. */
enum { RH_I_SELF = -1 };

/* The items of one list that are in one part. */
typedef struct rh_i_bucket {
    size_t list;
    rh_i_op_header header; /* Its count is that of all the items. */
    rh_i_bytes args;       /* Sent with every slice. Borrowed until the phase ends. */
    size_t items_at;       /* Offsets in the router's items and rows, which move as they grow. */
    size_t rows_at;

    /* The rest is the router's, and starts zeroed. */
    size_t answered;
    size_t asked; /* Those after the answered ones, in the chunk under way. */
    size_t next;  /* In its queue. */
} rh_i_bucket;

struct rh_i_router {
    rh_world *world;
    rh_i_exchange exchange;
    const rh_i_phase *phase; /* NULL before the first. */
    bool streams;            /* Whether the transport streams this phase's replies. */
    /* The streamed replies that the chunk under way is due, and the most by which one round can
     * exceed an equal share of them. */
    size_t streamed_bytes, streamed_slack;

    /* For whoever sorts lists into buckets. */
    size_t list_count;
    rh_i_buffer items, rows;
    rh_i_buffer addresses, counts; /* Scratch space. */

    rh_i_buffer buckets;
    rh_i_buffer queues; /* This rank's own buckets, and then those for each server. */
    size_t busy_servers;
    rh_i_buffer request, reply, scratch; /* For answering this rank's own requests. */
};

/* From a plan step. The bucket's items and rows must be in place when the step ends. */
rh_status rh_i_router_enqueue(rh_i_router *router, int server, const rh_i_bucket *bucket);

/* From a plan step: add a list for one server, whose rows are 0 to the header's count. */
rh_status rh_i_router_add_range(rh_i_router *router, int server, rh_i_op_header header,
                                rh_i_bytes args);

/* The rest is for the transports. */

bool rh_i_router_has_next_phase(const rh_i_router *router);
rh_status rh_i_router_plan(rh_i_router *router, bool can_stream);

/* Append the next chunk's requests for a server, if any are left. Sets *more if others follow. */
rh_status rh_i_router_pack(rh_i_router *router, int server, rh_i_buffer *message, bool *more);

bool rh_i_router_has_items(const rh_i_router *router, int server);

/* Do what is left of this rank's own share. */
rh_status rh_i_router_work(rh_i_router *router);

/* Take a server's replies to the chunk under way. */
rh_status rh_i_router_unpack(rh_i_router *router, int server, rh_i_bytes replies);

/* Streamed replies come in rounds. Each has an equal share of every request's items, so that both
 * sides know its size. Returns the first item of a round. The part decides which rounds take the
 * remainder, or the last would have an item of every request. */
static inline size_t rh_i_round_start(size_t items, int part, uint32_t round, uint32_t rounds)
{
    return (size_t)(((uint64_t)items * round + (uint32_t)part % rounds) / rounds);
}

/* The bytes that a server streams in one round, and taking them. */
size_t rh_i_router_round_bytes(const rh_i_router *router, int server, uint32_t round,
                               uint32_t rounds);
rh_status rh_i_router_unpack_round(rh_i_router *router, int server, uint32_t round, uint32_t rounds,
                                   const char *replies);

void rh_i_router_free(rh_i_router *router);

#endif
