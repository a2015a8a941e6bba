/* A batch while it is sampled: what its seeds set up, and what each hop leaves for the next. */
#ifndef RH_SAMPLE_STATE_H
#define RH_SAMPLE_STATE_H

#include "sample/batch.h"
#include "sample/index.h"

/* Numbering a batch's nodes of one type in order of first appearance. The table is sized by the
 * batch: hashed, or indexed by id once that is no larger. */

/* The most nodes of one type in a batch. */
#define RH_I_MAX_BATCH_NODES ((size_t)INT32_MAX)

/* Zeroed before its first start. */
typedef struct rh_i_id_map {
    rh_i_buffer *ids;   /* rh_id for each node so far. */
    rh_i_buffer *trees; /* int64_t for each, if trees are disjoint; else NULL. */
    size_t id_count;    /* Ids are below this. */
    size_t room;        /* The nodes that the table has room for. */
    size_t expected;    /* The room that the last batch needed. */
    size_t needed;      /* Likewise for this one, so far. */
    size_t slots;       /* Of the hashed table; 0 for one indexed by id. */
    rh_i_buffer table;
} rh_i_id_map;

/* Begin a batch, whose lists are borrowed. Until the first add, the caller may append nodes to
 * them; where one repeats, its first row is its number. */
void rh_i_id_map_start(rh_i_id_map *id_map, int64_t id_count, rh_i_buffer *ids, rh_i_buffer *trees);

/* Replace each id, which must be in range, by its node's number, appending new nodes to the lists.
 * trees has an entry for each id if trees are disjoint. */
rh_status rh_i_id_map_add(rh_i_id_map *id_map, int64_t *ids, const int64_t *trees, size_t count);

/* As above, but a node that the batch lacks becomes -1. */
rh_status rh_i_id_map_find(rh_i_id_map *id_map, int64_t *ids, const int64_t *trees, size_t count);

void rh_i_id_map_free(rh_i_id_map *id_map);

/* Drawing the links that a model should reject. Negative i goes with seed i modulo the seeds. */

/* Drawing nodes of one type from the whole graph, uniformly or in proportion to an attribute.
 * A rank keeps only the total weight of each block of ids, and fetches the blocks it draws. */
typedef struct rh_i_node_sampler {
    const rh_type_info *type;
    const rh_attr *weight; /* May be NULL. */
    const double *listed;  /* In its place, the plan's weight for every node; or NULL. */
    rh_i_buffer sums;      /* double: running totals of the blocks. */
    rh_i_buffer ids, rows;
} rh_i_node_sampler;

typedef struct rh_i_attempt {
    uint32_t slot;
    uint32_t number; /* From 0 in each slot. */
} rh_i_attempt;

/* Rejection sampling in rounds, for tests that need an exchange. Each slot settles on its first
 * attempt that passes, or else on its last, however the attempts are spread over rounds.
 * Zeroed before its first start. */
typedef struct rh_i_retry {
    size_t count; /* The attempts of this round. */
    const rh_i_attempt *attempts;
    bool *passed; /* For each; true until the caller says otherwise. */
    size_t settled_count;
    const size_t *settled; /* The attempts that the round's slots settled on. */

    uint32_t limit;
    rh_i_buffer waiting; /* The next attempt of each open slot. */
    rh_i_buffer round;
} rh_i_retry;

typedef struct rh_i_negatives {
    const rh_i_plan *plan;
    rh_i_node_sampler samplers[2]; /* By end; ends drawn alike use only the target's. */
    rh_i_retry pairs, nodes;
    rh_i_buffer ends, keys, drawn, times, relations;
} rh_i_negatives;

/* negatives starts zeroed, and is to be freed even on failure. */
rh_status rh_i_negatives_prepare(rh_i_negatives *negatives, const rh_i_plan *plan,
                                 rh_i_channel *channel);
void rh_i_negatives_free(rh_i_negatives *negatives);

/* Draw count pairs for seeds whose ids are checked. A triplet's source is its seed's. */
rh_status rh_i_negatives_draw(rh_i_negatives *negatives, rh_i_channel *channel,
                              const rh_seeds *seeds, uint64_t key, size_t count, rh_id *sources,
                              rh_id *targets);

/* A request for draws, as it travels: this header, the excluded pairs, the members, each node's
 * time range if there are times, and its tree if disjoint. The reply is that of rh_i_draw_edges().
 */
typedef struct rh_i_draw_header {
    rh_i_draw_rule rule;
    rh_i_index_key index;
    uint32_t excluded_count;
    uint32_t member_count;
    uint32_t related; /* Whether the excluded pairs have relations. */
    int32_t relation; /* If so, the place of the attribute with the edges' own. */
} rh_i_draw_header;

/* Any rank with the structure can draw, but only a holder has the attributes for an index. */
extern const rh_i_op rh_i_op_draw, rh_i_op_draw_indexed;

/* The edges that one node drew of one type. */
typedef struct rh_i_drawn {
    size_t offset; /* Of its records, among the replies. */
    uint32_t count;
    int32_t part;
} rh_i_drawn;

typedef struct rh_i_type_state {
    /* Node types. The frontier is the nodes from begin to end. */
    rh_i_id_map id_map;
    size_t begin;
    size_t end;
    rh_i_buffer members; /* rh_i_source_pair by tree, sorted, for inducing at hubs. */

    /* Edge types. */
    rh_i_buffer time_ranges; /* rh_i_time_range for each tree, if its edges have times. */
    rh_i_buffer excluded;    /* rh_i_source_pair by target, sorted. */
    rh_i_buffer targets;     /* uint32_t for each edge so far. */
    rh_i_draw_header header; /* For this hop. */
    rh_i_buffer drawn;       /* rh_i_drawn for each node of the frontier. */
    size_t drawn_count;      /* The edges of them all. */
    rh_i_buffer hubs;        /* For each, its rh_i_address if it was put off; empty if none was. */
    rh_i_buffer merged;      /* For a bidirectional subgraph. */
} rh_i_type_state;

/* Kept from batch to batch, with all its buffers. */
typedef struct rh_i_sample_state {
    rh_i_thread_pool *thread_pool;
    const rh_i_plan *plan;
    bool asks_others; /* Whether hops are exchanges, since some rank lacks some part's edges. */
    rh_batch *batch;
    rh_i_type_state *types;
    size_t edge_count;   /* Drawn so far. */
    rh_i_buffer seeds;   /* int64_t for each tree: the seed that it belongs to. */
    int *list_types;     /* The edge type of each of the exchange's lists. */
    rh_i_buffer replies; /* All of this hop's. */
    rh_i_buffer request, scratch, spare;
} rh_i_sample_state;

/* Work on a batch stops once it is known to need more bytes than this. A small max_batch_bytes is
 * only checked at the end, when the error can give the exact size. */
static inline size_t rh_i_working_limit(const rh_sampler_options *options)
{
    return options->max_batch_bytes > 0 ? rh_i_max(options->max_batch_bytes, 64 << 20) : SIZE_MAX;
}

/* state starts zeroed, and is to be freed even on failure. */
rh_status rh_i_sample_state_init(rh_i_sample_state *state, const rh_i_plan *plan, int threads);
void rh_i_sample_state_free(rh_i_sample_state *state);

/* Append nodes to the batch, repeats and all. If disjoint, each is the root of a new tree, and root
 * i belongs to seed i modulo the seeds. */
rh_status rh_i_add_roots(rh_i_sample_state *state, int type, const rh_id *ids, size_t count);

/* Each edge type gains the reverses of its mirror's edges. Of the edges that then join the same two
 * nodes the first stays, and those drawn come before those added. */
rh_status rh_i_make_bidirectional(rh_i_sample_state *state);

/* Give a sampled batch its public form. Local. */
rh_status rh_i_finish_batch(rh_i_sample_state *state);

/* RH_ERR_LIMIT if a finished batch, with its rows, is past max_batch_bytes. */
rh_status rh_i_check_batch_size(const rh_i_plan *plan, const rh_batch *batch);

/* The attribute that times an edge type's edges, or NULL. */
const rh_attr *rh_i_edge_time_attr(const rh_i_plan *plan, int type);

/* Build the indexes that hops need, and set asks_others. */
rh_status rh_i_hops_prepare(rh_i_sample_state *state, rh_i_channel *channel);

/* How many hops a batch takes, with the one that induces a subgraph. */
static inline int rh_i_hop_count(const rh_i_plan *plan)
{
    return plan->hops + (plan->options.subgraph == RH_SUBGRAPH_INDUCED);
}

/* Draw for the frontiers of all types, in one exchange. The hop after the last finds the edges of
 * an induced subgraph, in two: it takes every in-edge of most nodes, and then sends the batch's
 * nodes to the holders of hubs, whose in-edges are far more. */
rh_status rh_i_hop_draw(rh_i_sample_state *state, rh_i_channel *channel, int hop);

/* Add what was drawn to the batch, and advance the frontiers. Local. */
rh_status rh_i_hop_merge(rh_i_sample_state *state, int hop);

/* Have the holders build the indexes, if the plan asks for degrees. */
rh_status rh_i_degrees_prepare(const rh_i_plan *plan, rh_i_channel *channel);

/* Fill in the degrees of every edge type, in one exchange, which shares status. */
rh_status rh_i_degrees_fetch(const rh_i_plan *plan, rh_i_channel *channel, rh_status status,
                             rh_batch *batch);

extern const rh_i_op rh_i_op_degree_sums;

/* Whether rh_i_init_seeds() may take exchanges: for nodes' times, or to weigh or test negatives. */
bool rh_i_seeds_need_exchange(const rh_i_plan *plan);

/* Set up an empty batch for its first hop, from seeds that rh_i_seeds_read() has passed. */
rh_status rh_i_init_seeds(rh_i_sample_state *state, rh_i_negatives *negatives,
                          rh_i_channel *channel, const rh_seeds *seeds);

#endif
