/* A plain serial sampler, written for clarity. It shares only the random streams with the library,
 * and knows nothing of parts, ranks, indexes or threads. */
#ifndef TESTS_SAMPLE_REFERENCE_H
#define TESTS_SAMPLE_REFERENCE_H

#include "sample/recipe.h"

typedef struct list {
    int64_t *at;
    size_t count;
    size_t room;
} list;

void list_add(list *to, int64_t value);

typedef struct reference_type {
    /* Along out-edges these point to the next two, and sources and targets change places. */
    const plain_type *plain;
    const rh_type_info *info;
    plain_type reversed;
    rh_type_info reversed_info;
    char name[64]; /* In the graph that is followed. */
    bool withheld; /* It has labels, or their reverses. */
    list pairs[3]; /* Of nodes: positions, roots and scores' bits. Of labels: both ends, and ids. */
    list ids;
    list num_sampled;
    list trees, batch;              /* Of nodes. */
    list sources, targets, origins; /* Of edges. An origin is the type that the id is of. */
} reference_type;

typedef struct reference {
    const recipe *recipe;
    int type_count;
    reference_type types[PLAIN_MAX_TYPES]; /* In the schema's order. */
    const rh_type_info *seed_type;
    list seed_of_tree;
    list link_sources, link_targets; /* Positions, for the seeds and then their negatives. */
} reference;

void reference_sample(reference *out, const plain_graph *graph, const rh_schema *schema,
                      const recipe *r);
void reference_free(reference *ref);

/* Its steps, for its other files. */
const plain_attr *reference_attr(const reference *ref, int type, const char *name);
int reference_place_of(const reference *ref, int type);
int64_t reference_fanout(const reference *ref, int type, size_t hop);
bool reference_may_follow(const reference *ref, int type, rh_id edge, int64_t tree);
list reference_subset(const list *from, const plain_attr *weight, size_t k, uint64_t key);
int64_t reference_number(reference *ref, int type, rh_id id, int64_t tree);
int64_t reference_add_end(reference *ref, int type, rh_id id, size_t seed);

void reference_set_types(reference *ref, const plain_graph *graph, const rh_schema *schema);
void reference_add_labels(reference *ref);
void reference_add_ppr(reference *ref);
void reference_free_extras(reference_type *type);

/* Free the result's offsets and in_edges. It borrows the rest. */
void plain_type_reverse(const plain_type *edges, int64_t source_count, plain_type *out);

/* The edges that PageRank may follow, among the nodes of all types in the order of their names. */
typedef struct walk_graph {
    size_t count;
    size_t first[PLAIN_MAX_TYPES];
    list *neighbours;
    double alpha, eps;
} walk_graph;

void walk_graph_make(walk_graph *out, const reference *ref);
void walk_graph_free(walk_graph *graph);
void walk_by_pushes(const walk_graph *graph, size_t root, uint64_t *received);
float walk_score(const walk_graph *graph, uint64_t received);
void walk_by_powers(const walk_graph *graph, const double *start, double *scores);

/* Every byte of the batch must be as the reference says. */
void assert_batch_is(const rh_batch *batch, const reference *ref);

/* Sample with both, and compare. */
void assert_recipe_matches(rh_graph *graph, const plain_graph *plain, const recipe *r);

#endif
