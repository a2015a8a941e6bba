/* What a graph answers. A request is a list of questions, each about some rows of one part, and
 * each kind of question has one handler. Routers write the questions and read the answers. */
#ifndef RH_STORE_OP_H
#define RH_STORE_OP_H

#include "store/graph/graph.h"

/* Who can answer a kind of question about a part. */
typedef enum rh_i_reach {
    RH_I_REACH_STRUCTURE, /* Its holders, and with replicated structure any rank that stores. */
    RH_I_REACH_HOLDERS,
    RH_I_REACH_FIRST_HOLDER, /* The one rank that keeps its rows of created attributes. */
    RH_I_REACH_SERVER        /* No part is meant: its number is that of a server. */
} rh_i_reach;

typedef enum rh_i_op {
    RH_I_OP_DESCRIPTION,
    RH_I_OP_BOOK,
    RH_I_OP_ROWS,
    RH_I_OP_DIRECTORY,
    RH_I_OP_DEGREES,
    RH_I_OP_NEIGHBORS,
    RH_I_OP_ENDS,
    RH_I_OP_HAS_EDGES,
    RH_I_OP_SET,
    RH_I_OP_KEYS,
    RH_I_OP_KEY_IDS,
    RH_I_OP_MUTABLE_CREATE,
    RH_I_OP_MUTABLE_DROP,
    RH_I_OP_MUTABLE_GET,
    RH_I_OP_MUTABLE_PUT,
    RH_I_OP_DRAW,         /* RH_I_REACH_STRUCTURE */
    RH_I_OP_DRAW_INDEXED, /* RH_I_REACH_HOLDERS, since indexes come from attributes. */
    RH_I_OP_DEGREE_SUMS,  /* RH_I_REACH_HOLDERS */
    RH_I_OP_INDEX,        /* RH_I_REACH_SERVER */
    RH_I_OP_SEEDS,        /* RH_I_REACH_HOLDERS */
    RH_I_OP_COUNT
} rh_i_op;

/* As a type: rows are plain numbers, which the handler checks. */
enum { RH_I_NO_TYPE = -1 };

typedef struct rh_i_op_request {
    rh_i_op op;
    const rh_i_part *part; /* Within the kind's reach here; NULL for RH_I_REACH_SERVER. */
    int type;              /* One of the schema, or RH_I_NO_TYPE. */
    size_t count;
    rh_i_ids rows;    /* Each exists in that type and part. */
    rh_i_bytes extra; /* What the router's pack step added: aligned to 8 bytes, and unchecked. */
    /* As for any service, but asker is the user of this rank's router. */
    rh_i_serving serving;
} rh_i_op_request;

/* Append the answer to reply, whose size is a multiple of 8. Runs on several threads at once. */
typedef rh_status rh_i_handler(rh_graph *graph, const rh_i_op_request *question,
                               rh_i_buffer *reply);

rh_i_handler rh_i_serve_description;
rh_i_handler rh_i_serve_book;
rh_i_handler rh_i_serve_rows;
rh_i_handler rh_i_serve_directory;
rh_i_handler rh_i_serve_degrees;
rh_i_handler rh_i_serve_neighbors;
rh_i_handler rh_i_serve_ends;
rh_i_handler rh_i_serve_has_edges;
rh_i_handler rh_i_serve_set;
rh_i_handler rh_i_serve_keys;
rh_i_handler rh_i_serve_key_ids;
rh_i_handler rh_i_serve_mutable_create;
rh_i_handler rh_i_serve_mutable_drop;
rh_i_handler rh_i_serve_mutable_get;
rh_i_handler rh_i_serve_mutable_put;

/* Handlers that the layers above define. */
rh_i_handler rh_i_serve_draw;
rh_i_handler rh_i_serve_degree_sums;
rh_i_handler rh_i_serve_index;
rh_i_handler rh_i_serve_seeds;

rh_i_reach rh_i_op_reach(rh_i_op op);

/* Whether this rank can answer for a part. */
static inline bool rh_i_graph_reaches(const rh_graph *graph, rh_i_reach reach, int part)
{
    switch (reach) {
    case RH_I_REACH_STRUCTURE: return graph->parts[part] != NULL;
    case RH_I_REACH_HOLDERS: return graph->holds[part];
    case RH_I_REACH_FIRST_HOLDER: return part % graph->server_count == graph->server;
    default: return part == graph->server;
    }
}

/* RH_ERR_FORMAT, for a question that no router would ask. */
#define rh_i_malformed(what) rh_i_fail(RH_ERR_FORMAT, "malformed request: %s", what)

/* Whether every row of a question is below bound. */
bool rh_i_rows_below(const rh_i_op_request *question, int64_t bound);

/* A question on the wire: this, the rows and the extra bytes, each padded to 8 bytes. An answer is
 * its size in 8 bytes, and then its bytes, padded likewise. */
typedef struct rh_i_op_header {
    uint16_t op;
    uint16_t wide;
    int32_t type;
    uint32_t part;
    uint32_t count;
    uint64_t extra_bytes;
} rh_i_op_header;

/* As rh_i_bytes_take(), for a piece that is padded to 8 bytes. */
static inline const void *rh_i_take_padded(rh_i_bytes *message, size_t bytes)
{
    return rh_i_bytes_take(message, rh_i_divide_up(bytes, RH_I_WORD), RH_I_WORD);
}

/* The serve function of a graph's service. */
rh_status rh_i_graph_serve(void *graph, const rh_i_serving *serving, rh_i_bytes request,
                           rh_i_buffer *reply);

#endif
