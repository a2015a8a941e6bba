/* A router asks the owners about items: it sorts them by part, keeps those that this rank can
 * answer for, and sends the rest to the parts' holders in waves of about round_bytes.
 *
 * The caller adds lists of items, such as one for each edge type, and then sees them as runs.
 * Every item is in exactly one run, and runs come in no fixed order. */
#ifndef RH_STORE_ROUTER_H
#define RH_STORE_ROUTER_H

#include "store/route/op.h"

typedef struct rh_i_item_list {
    rh_i_op op;
    int type;         /* Whose rows the items are, or RH_I_NO_TYPE. For in-edges, the targets'. */
    size_t count;     /* At most UINT32_MAX. */
    const rh_id *ids; /* Nodes of that type, which are checked; or NULL, and then: */
    const rh_i_address *addresses; /* Places that exist; RH_I_NOWHERE leaves an item out. */
    size_t item_bytes;             /* What an item is expected to add to question and answer. */
} rh_i_item_list;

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

/* As the steps of an ask. */
typedef struct rh_i_router_steps {
    /* Call rh_i_router_add() for each list of a pass. */
    rh_status (*plan)(void *user, int phase);
    /* Append what the handler needs besides the rows, which travel anyway. May be NULL. */
    rh_status (*pack)(void *user, const rh_i_slice *slice, rh_i_buffer *request);
    /* Take the handler's answer, of any size and aligned to 8 bytes. May be NULL. */
    rh_status (*unpack)(void *user, const rh_i_slice *slice, rh_i_bytes answer);
    /* Do a run of this rank's own, from graph->parts[slice->part]. If NULL, such runs go to
     * rh_i_router_relay(), or if the handler may ask other servers, to this rank's server. */
    rh_status (*work)(void *user, const rh_i_slice *slice);
    bool unpack_can_fail;
    bool nested;
} rh_i_router_steps;

/* Zeroed means ready. Set the first fields before each run. Reusing one allocates nothing. */
typedef struct rh_i_router {
    rh_graph *graph;
    const rh_i_router_steps *steps;
    void *user;
    int passes; /* The same on every rank; 0 counts as 1. */

    /* The rest is private. */
    rh_i_buffer items, rows;   /* Of every list, sorted by part. */
    rh_i_buffer buckets;       /* The items of each list and part. */
    rh_i_buffer queues;        /* The buckets for each server, and last this rank's own. */
    rh_i_buffer located, ends; /* For sorting one list. */
    rh_i_buffer request, reply, scratch; /* For answering this rank's own questions. */
    size_t list_count;
    size_t busy_servers;
    uint64_t turn;
} rh_i_router;

/* RH_ERR_LIMIT if a list cannot have so many items. */
rh_status rh_i_router_check_count(size_t count);

/* Only from the plan step. The list and its arrays are not needed afterwards. */
rh_status rh_i_router_add(rh_i_router *router, const rh_i_item_list *list);

/* Only from the work step: take the run at hand through pack, the handler and unpack like
 * any other, without touching MPI. */
rh_status rh_i_router_relay(rh_i_router *router);

/* As rh_i_exchange_run(). The graph's digest is mixed into the signature. If status is a failure,
 * router may be NULL. */
rh_status rh_i_router_run(rh_i_router *router, rh_i_channel *channel, rh_i_signature signature,
                          rh_status status);

/* Run one pass without any exchange. Local. This rank must be able to answer for every item. */
rh_status rh_i_router_run_here(rh_i_router *router);

/* The same as an ask, for rh_i_exchange_begin(). Its user is the router. */
rh_i_exchange rh_i_router_ask(rh_i_router *router, rh_i_signature signature);

void rh_i_router_free(rh_i_router *router);

#endif
