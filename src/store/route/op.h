/* What a graph serves. An operation is a descriptor beside its handler, and is listed in
 * src/api/ops.c, whose order numbers it on the wire. */
#ifndef RH_STORE_OP_H
#define RH_STORE_OP_H

#include "store/graph/graph.h"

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

#endif
