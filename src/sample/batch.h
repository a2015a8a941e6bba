/* A batch, as the sampler fills it. */
#ifndef RH_SAMPLE_BATCH_H
#define RH_SAMPLE_BATCH_H

#include <rankhop/batch.h>

#include "sample/plan.h"

/* What a batch has of one type. Buffers hold int64_t unless they say otherwise. */
typedef struct rh_i_batch_type {
    rh_i_buffer ids;
    rh_i_buffer trees;   /* Each node's tree, and in the end that tree's seed. */
    rh_i_buffer ends;    /* Each edge's source, and in the end its target too. */
    rh_i_buffer row_ptr; /* Where the edges of each expanded node begin, and the last one's end. */
    rh_i_buffer addresses;            /* Where each edge is stored, if the type fetches. */
    rh_i_buffer mirrored;             /* Likewise for edges that are reverses of another type's. */
    rh_i_buffer degrees;              /* rh_degree for each node of the target type. */
    rh_i_buffer fetched, fetched_ids; /* The positions and ids of the nodes not omitted. */
    rh_i_buffer pairs;  /* Of nodes, ppr_index. Of edges, edge_label_index and then label_id. */
    rh_i_buffer scores; /* float: ppr_score. */
    int64_t *num_sampled;
    rh_batch_nodes nodes;
    rh_batch_edges edges;
} rh_i_batch_type;

enum { RH_I_LABEL_ROWS = 3 };

static inline size_t rh_i_batch_count(const rh_i_batch_type *type)
{
    return type->ids.size / sizeof(rh_id);
}

static inline int64_t *rh_i_int64s(const rh_i_buffer *buffer)
{
    return (int64_t *)buffer->data;
}

/* Batches, and arrays detached from them, come from their sampler's pool and go back to it, so that
 * steady work allocates nothing large. The pool lasts until the sampler and all of those are gone.
 */
typedef struct rh_i_batch_pool rh_i_batch_pool;

/* What all the batches of a sampler have in common. */
typedef struct rh_i_batch_layout {
    rh_schema *schema; /* A copy, since batches outlive the graph. */
    int seed_type;
    int hops;
    const char *no_blocks; /* Why batches have none, or NULL. */
    size_t attr_count;
} rh_i_batch_layout;

/* A loader overwrites step, number and step_seed_count, which start as 0, 0 and seed_count, and
 * input_id, which starts as 0, 1, 2 and so on. */
struct rh_batch {
    rh_batch_info info;
    rh_batch_links links;
    rh_i_batch_type *types;
    rh_i_buffer *rows; /* By attribute. */
    rh_i_buffer input_id, seed_times, link_ends, labels, relations, fetches;
    rh_i_failure failure; /* One that the other ranks have yet to learn of. */
    const rh_i_batch_layout *layout;
    rh_i_batch_pool *pool;
    size_t last_detached; /* A slot of the pool's. */
};

/* The pool borrows nothing from the plan. allocator, which may be NULL, is for the arrays that can
 * be detached. */
rh_status rh_i_batch_pool_create(const rh_i_plan *plan, const rh_allocator *allocator,
                                 rh_i_batch_pool **out);
void rh_i_batch_pool_close(rh_i_batch_pool **handle);

/* Point the public fields of scores and labels at their buffers, if the plan has any. */
void rh_i_batch_show_pairs(const rh_i_plan *plan, rh_batch *batch);

/* An empty batch. */
rh_status rh_i_batch_pool_take(rh_i_batch_pool *pool, rh_batch **out);

/* The nodes of one type whose stored rows a loader's caller keeps, and that batches therefore leave
 * out. Zeroed means none. */
typedef struct rh_i_omitted {
    rh_i_buffer ids; /* Ascending. */
    uint64_t *bits;  /* One for each node of the type. */
} rh_i_omitted;

/* Set the bits from the ids. */
rh_status rh_i_omitted_index(rh_i_omitted *omitted, int64_t node_count);

/* List the other nodes of a batch's type, in its fetched and fetched_ids. */
rh_status rh_i_omitted_filter(const rh_i_omitted *omitted, rh_i_batch_type *type);

#endif
