/* A batch while it grows: what its seeds set up, and what each hop leaves for the next. */
#ifndef RH_SAMPLE_GROWTH_H
#define RH_SAMPLE_GROWTH_H

#include "sample/batch.h"
#include "sample/numbering.h"
#include "sample/question.h"

/* The edges that one node drew of one type. */
typedef struct rh_i_drawn {
    size_t offset; /* Of its records, among the answers. */
    uint32_t count;
    int32_t part;
} rh_i_drawn;

typedef struct rh_i_growing_type {
    /* Node types. The frontier is the nodes from begin to end. */
    rh_i_numbering numbering;
    size_t begin;
    size_t end;

    /* Edge types. */
    rh_i_buffer periods;     /* rh_i_period for each tree, if its edges have times. */
    rh_i_buffer bans;        /* rh_i_ban, sorted. */
    rh_i_buffer targets;     /* uint32_t for each edge so far. */
    rh_i_draw_header header; /* For this hop. */
    rh_i_buffer drawn;       /* rh_i_drawn for each node of the frontier. */
    size_t drawn_count;      /* The edges of them all. */
    rh_i_buffer merged;      /* For a bidirectional subgraph. */
} rh_i_growing_type;

/* Kept from batch to batch, with all its buffers. */
typedef struct rh_i_growth {
    rh_i_asker asker;
    const rh_i_plan *plan;
    bool asks_others; /* Whether hops are exchanges, since some rank lacks some part's edges. */
    rh_batch *batch;
    rh_i_growing_type *types;
    size_t edge_count; /* Drawn so far. */
    rh_i_buffer seeds; /* int64_t for each tree: the seed that it belongs to. */
    rh_i_errand errand;
    int *groups;         /* The edge type of each of the errand's groups. */
    rh_i_buffer answers; /* All of this hop's. */
    rh_i_buffer request, scratch, spare;
} rh_i_growth;

/* Work on a batch stops once it is known to need more bytes than this. A small max_batch_bytes is
 * only checked at the end, when the error can give the exact size. */
static inline size_t rh_i_working_limit(const rh_sampler_options *options)
{
    return options->max_batch_bytes > 0 ? rh_i_max(options->max_batch_bytes, 64 << 20) : SIZE_MAX;
}

/* growth starts zeroed, and is to be freed even on failure. */
rh_status rh_i_growth_init(rh_i_growth *growth, const rh_i_plan *plan, int threads);
void rh_i_growth_free(rh_i_growth *growth);

/* Give a grown batch its public form, and check its size. Local. */
rh_status rh_i_growth_finish(rh_i_growth *growth);

/* The attribute that times an edge type's edges, or NULL. */
const rh_attr *rh_i_edge_clock(const rh_i_plan *plan, int type);

/* Build the indexes that hops need, and set asks_others. */
rh_status rh_i_hops_prepare(rh_i_growth *growth, rh_i_call *call);

/* How many hops a batch takes, with the one that induces a subgraph. */
static inline int rh_i_hop_count(const rh_i_plan *plan)
{
    return plan->hops + (plan->options.subgraph == RH_SUBGRAPH_INDUCED);
}

/* Draw for the frontiers of all types, in one exchange. The hop after the last takes every in-edge
 * of every node, for an induced subgraph. */
rh_status rh_i_hop_draw(rh_i_growth *growth, rh_i_call *call, int hop);

/* Add what was drawn to the batch, and advance the frontiers. Local. */
rh_status rh_i_hop_merge(rh_i_growth *growth, int hop);

/* Add the reverses of the batch's edges, and merge repeats. Local. */
rh_status rh_i_make_bidirectional(rh_i_growth *growth);

#endif
