/* A sampler's options and seeds, held in one place, and batches in plain arrays. */
#ifndef TESTS_SAMPLE_RECIPE_H
#define TESTS_SAMPLE_RECIPE_H

#include "support/plain_graph.h"

enum { MAX_HOPS = 3, MAX_SEEDS = 2500, MAX_FETCHED = 4 };

/* It points into itself, so it is never copied. */
typedef struct recipe {
    rh_sampler_options options;
    rh_seeds seeds;
    uint64_t key;
    int64_t fanout[MAX_HOPS];
    rh_fanout type_fanout;
    int64_t type_counts[MAX_HOPS];
    const rh_attr *attrs[MAX_FETCHED];
    double window;
    rh_id ids[MAX_SEEDS];
    rh_id targets[MAX_SEEDS];
    double times[MAX_SEEDS]; /* Or int64_t. */
    int64_t relations[MAX_SEEDS];
    int16_t labels[2 * MAX_SEEDS];
} recipe;

/* Default options with one fan-out for every hop, and no seeds. */
void recipe_init(recipe *r, size_t hops, int64_t fanout);
void recipe_add_node(recipe *r, rh_id id);
void recipe_add_link(recipe *r, rh_id source, rh_id target);
void recipe_add_attr(recipe *r, rh_graph *graph, const char *name);

/* Give every seed so far this time. */
void recipe_set_time(recipe *r, int64_t time);

/* Create a sampler, take one batch and destroy the sampler. */
rh_status recipe_try(rh_graph *graph, const recipe *r, rh_batch **out);
rh_batch *recipe_sample(rh_graph *graph, const recipe *r);

const rh_batch_nodes *nodes_of(const rh_batch *batch, const char *type);
const rh_batch_edges *edges_of(const rh_batch *batch, const char *type);

/* Every rank calls both, but only the first has a job, to which it adds the input. */
rh_partition *start_partition(int parts, const char *method);
void finish_partition(rh_partition *job, const char *path);

/* An array of the user's, for graphs written out in a test. */
typedef struct named_array {
    const char *name;
    rh_dtype dtype;
    int64_t count; /* Columns of an edge_index; rows of anything else. */
    const void *data;
} named_array;

/* Partition arrays, which end with a NULL name, into ranges of ids. Every rank calls it. */
const char *write_arrays(const char *name, const named_array *arrays, int parts);

/* Run body on both transports. */
void on_both_transports(const char *path, void (*body)(rh_graph *graph, void *user), void *user);

#endif
