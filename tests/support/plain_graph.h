/* Random graphs in plain arrays, for tests to compare with, and worlds of every layout. */
#ifndef TESTS_SUPPORT_PLAIN_GRAPH_H
#define TESTS_SUPPORT_PLAIN_GRAPH_H

#include "support/harness.h"

enum { PLAIN_MAX_TYPES = 12, PLAIN_MAX_ATTRS = 16, PLAIN_MAX_SETS = 3 };

typedef struct plain_attr {
    const char *name;
    rh_dtype dtype;
    int ndim;         /* Of the whole array. */
    int64_t shape[4]; /* The first extent is the number of rows. */
    size_t row_bytes;
    void *rows;
} plain_attr;

typedef struct plain_set {
    const char *name;
    int64_t count;
    rh_id *ids;
} plain_set;

/* A node type has these attributes, unless said otherwise below:
 *   x float32[5]    y int64    big int64, from 2^53 + 1    cube uint8[2][3]    half float16[3]
 *   flag bool    time int64, 0 to 19    score float32, 0 to 3, often 0
 * and the sets train and val, which are unsorted and have no repeats.
 * An edge type has:
 *   edge_attr float32[2]    edge_label int32, 0 to 4    edge_mask bool
 *   edge_time int64, 0 to 19    edge_when float64, 0 to 19.5    edge_weight float32, as score */
typedef struct plain_type {
    const char *name;
    rh_kind kind;
    int64_t count;
    int attr_count;
    int set_count;
    plain_attr attrs[PLAIN_MAX_ATTRS];
    plain_set sets[PLAIN_MAX_SETS];

    /* Edge types. */
    int source; /* Positions in types. */
    int target;
    rh_id *sources; /* By edge id. */
    rh_id *targets;
    int64_t *offsets; /* The in-edges of node n are in_edges[offsets[n]] up to offsets[n + 1]. */
    rh_id *in_edges;  /* Edge ids, rising for each target. */
} plain_type;

/* Node types come first. A data set may order its types otherwise, so match them by name. */
typedef struct plain_graph {
    int type_count;
    int node_type_count;
    plain_type types[PLAIN_MAX_TYPES];
} plain_graph;

typedef enum plain_shape {
    /* One type of each kind, with skewed degrees, self-loops and parallel edges. No edge mentions
     * the last tenth of the nodes. */
    PLAIN_RANDOM,
    /* Nodes: user (as many as asked), item (half), tag (3, with only x and no set), none (0, with
     * only x). Edges: user__buys__item, item__bought_by__user (its reverse, edge for edge),
     * user__follows__user, tag__marks__item (no attributes) and item__has__none (no edges). */
    PLAIN_HETERO,
    /* As PLAIN_RANDOM, and then an edge from every other node to node 0. */
    PLAIN_HUB
} plain_shape;

/* The same for the same arguments, on every rank. edges is per edge type. */
plain_graph *plain_graph_create(plain_shape shape, int64_t nodes, int64_t edges, uint64_t seed);
void plain_graph_destroy(plain_graph *graph);

/* A type by name. */
const plain_type *plain_graph_type(const plain_graph *graph, const char *name);

/* An attribute by name, or NULL. */
const plain_attr *plain_type_attr(const plain_type *type, const char *name);

static inline const void *plain_row(const plain_attr *attr, rh_id id)
{
    return (const char *)attr->rows + (size_t)id * attr->row_bytes;
}

/* A partitioning job that borrows the graph's arrays, with no option set. */
rh_partition *plain_graph_job(const plain_graph *graph);

/* Write a data set to path, replacing any. Every rank calls it; rank 0 writes while the others
 * wait. method is "random", "range" or any other that the partition job takes. */
void plain_graph_write(const plain_graph *graph, const char *path, int parts, const char *method);

typedef enum test_layout {
    LAYOUT_COLLECTIVE,
    LAYOUT_BLOCKING, /* Collective, with no deadline. */
    LAYOUT_THREADS,  /* Both roles, with two serving threads on each rank. */
    LAYOUT_STORAGE,  /* Storage ranks, and the rest compute. */
    LAYOUT_COUNT
} test_layout;

typedef struct test_setup {
    test_layout layout;
    int storage_ranks;  /* For LAYOUT_STORAGE; 0 for half the ranks, rounded down. */
    size_t round_bytes; /* 0 for the default. */
    rh_load load;
    rh_share share;
    bool replicate_structure;
} test_setup;

/* A world over all ranks, or NULL if there are too few for the layout. */
rh_world *test_world_create(const test_setup *setup);

/* Create a world, open a data set, run body on the compute ranks while any others serve, and end
 * both. Does nothing if there are too few ranks for the layout. */
void test_on_graph(const test_setup *setup, const char *path,
                   void (*body)(rh_graph *graph, void *user), void *user);

#endif
