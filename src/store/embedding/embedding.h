/* Embeddings and optimisers, as the files of this folder share them. */
#ifndef RH_STORE_EMBEDDING_H
#define RH_STORE_EMBEDDING_H

#include "store/embedding/update.h"

extern const rh_i_op rh_i_op_embedding_fill;

/* Whether a name is of the kind that an embedding gets when it is given none. */
bool rh_i_is_default_name(const char *name);

/* Fail unless an attribute is a created one of nodes, with one or more RH_FLOAT32 values each. */
rh_status rh_i_embedding_check(const rh_attr *attr);

static inline size_t rh_i_embedding_width(const rh_attr *attr)
{
    return attr->stored->row_bytes / sizeof(float);
}

/* Set every value of such an attribute. Collective in every world. */
rh_status rh_i_embedding_fill(const char *call, const rh_attr *attr, float value);

/* One embedding of an optimiser. */
typedef struct rh_i_trained {
    const rh_attr *rows;
    const rh_attr *states[RH_I_MOST_STATES]; /* NULL where the method has fewer. */
    uint64_t steps;
    rh_optimizer_options options;

    /* For the step under way. */
    rh_i_sums sums;
    rh_i_update_rule rule;
} rh_i_trained;

struct rh_optimizer {
    rh_graph *graph;
    rh_i_finalizer finalizer;
    rh_method method;
    rh_i_buffer settings, reports, additions; /* For the step under way. */
    size_t count;
    rh_i_trained embeddings[];
};

/* Such as "Adagrad". */
const char *rh_i_optimizer_name(rh_method method);

/* RH_ERR_STATE if any of its attributes was dropped. */
rh_status rh_i_optimizer_check(const rh_optimizer *optimizer);

#endif
