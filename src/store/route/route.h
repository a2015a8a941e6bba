/* Asking a graph's owners: an exchange whose plan steps route lists of items, each to a rank that
 * holds its part. */
#ifndef RH_STORE_ROUTE_H
#define RH_STORE_ROUTE_H

#include "store/graph/graph.h"
#include "world/exchange/exchange.h"

/* What a graph serves. An operation is a descriptor beside its handler, and is listed in
 * src/api/open.c, whose order numbers it on the wire. */

/* Who can serve an operation for a part. */
typedef enum rh_i_reach {
    RH_I_REACH_STRUCTURE, /* Its holders, and with replicated structure any rank that stores. */
    RH_I_REACH_HOLDERS,
    RH_I_REACH_FIRST_HOLDER, /* The one rank that keeps its rows of created attributes. */
    RH_I_REACH_SERVER        /* No part is meant: its number is that of a server. */
} rh_i_reach;

/* As a type: rows are plain numbers, which the handler checks. */
enum { RH_I_NO_TYPE = -1 };

/* As rh_i_serve_fn. The request's part is within reach, and its rows exist in its type. */
typedef rh_status rh_i_handler(rh_graph *graph, const rh_i_op_request *request, rh_i_buffer *reply);

typedef struct rh_i_op {
    rh_i_handler *serve;
    rh_i_reach reach;
} rh_i_op;

/* Whether this rank can serve for a part. */
static inline bool rh_i_graph_reaches(const rh_graph *graph, rh_i_reach reach, int part)
{
    switch (reach) {
    case RH_I_REACH_STRUCTURE: return graph->parts[part] != NULL;
    case RH_I_REACH_HOLDERS: return graph->holds[part];
    case RH_I_REACH_FIRST_HOLDER: return part % graph->server_count == graph->server;
    default: return part == graph->server;
    }
}

/* An operation's place in the graph's table. */
uint16_t rh_i_op_number(const rh_graph *graph, const rh_i_op *op);

/* The serve function of a graph's service: check a request, and call its handler. */
rh_i_serve_fn rh_i_graph_serve;

/* RH_ERR_FORMAT, for a request that no rank would send. */
#define rh_i_malformed(what) rh_i_fail(RH_ERR_FORMAT, "malformed request: %s", what)

/* Whether every row of a request is below bound. */
bool rh_i_rows_below(const rh_i_op_request *request, int64_t bound);

/* The args of an operation that concerns one type, which need not be that of its rows. */
typedef struct rh_i_topic {
    int32_t type;
    int32_t detail; /* Such as a set's index. */
} rh_i_topic;

/* Take a topic, whose type is of that kind, off the front of extra. */
rh_status rh_i_topic_take(const rh_graph *graph, rh_kind kind, rh_i_bytes *extra,
                          rh_i_topic *topic);

typedef struct rh_i_item_list {
    const rh_i_op *op;
    int type;         /* Whose rows the items are, or RH_I_NO_TYPE. For in-edges, the targets'. */
    size_t count;     /* At most UINT32_MAX. */
    const rh_id *ids; /* Nodes of that type, which are checked; or NULL, and then: */
    const rh_i_address *addresses; /* Places that exist; RH_I_NOWHERE leaves an item out. */
    size_t item_bytes; /* What an item is expected to add to the pack step's bytes and the reply. */
    rh_i_bytes args;   /* Sent with every slice. Borrowed until the phase ends. */
} rh_i_item_list;

#define RH_I_BYTES_OF(object) ((rh_i_bytes){(const char *)&(object), sizeof(object)})

/* An exchange with a graph, whose digest is mixed into the signature. */
rh_i_exchange rh_i_graph_exchange(rh_graph *graph, rh_i_signature signature,
                                  const rh_i_phase *phases, int phase_count, void *user);

/* Run such an exchange on the world's channel, for a public call about a type. That may be NULL
 * after a failure to find it. */
rh_status rh_i_graph_query(rh_graph *graph, const char *call, const rh_type_info *type,
                           const rh_i_phase *phases, int phase_count, void *user, rh_status status);

/* The graph that a plan step routes for. */
rh_graph *rh_i_route_graph(const rh_i_router *router);

/* RH_ERR_LIMIT if a list cannot have so many items. */
rh_status rh_i_check_item_count(size_t count);

/* From a plan step: sort a list by part, and add it. Its ids are not needed afterwards. */
rh_status rh_i_route(rh_i_router *router, const rh_i_item_list *list);

/* The same for a list with no ids or addresses, whose items are rows 0 to count of one part. */
rh_status rh_i_route_range(rh_i_router *router, const rh_i_item_list *list, int part);

/* Add one such range for each server from first on, in steps. */
rh_status rh_i_route_servers(rh_i_router *router, const rh_i_item_list *list, int first, int step);

/* Put a reply that has size bytes for each item of a slice into an array over the whole list. */
rh_status rh_i_reply_scatter(const rh_i_slice *slice, rh_i_bytes reply, size_t size, void *out);

/* Long arrays travel as a range whose rows are blocks of this many entries. */
enum { RH_I_BLOCK_ENTRIES = 4096 };

/* The entries of one block of an array of count; none if it is past the end. */
rh_i_span rh_i_block_span(uint64_t block, int64_t count);

#endif
