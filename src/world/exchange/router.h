/* The router queues a phase's items by server, writes them into requests a chunk at a time, and
 * hands the replies to the phase's steps. The transports move the bytes. */
#ifndef RH_WORLD_ROUTER_H
#define RH_WORLD_ROUTER_H

#include "world/exchange/exchange.h"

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
