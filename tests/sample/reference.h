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
    const plain_type *plain;
    const rh_type_info *info;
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

/* Every byte of the batch must be as the reference says. */
void assert_batch_is(const rh_batch *batch, const reference *ref);

/* Sample with both, and compare. */
void assert_recipe_matches(rh_graph *graph, const plain_graph *plain, const recipe *r);

#endif
