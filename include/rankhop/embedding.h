/** @file
 *  Trainable rows that live with their nodes' owners, their optimisers, and checkpoints.
 *  A call that is Collective here is so in every world. */
#ifndef RANKHOP_EMBEDDING_H
#define RANKHOP_EMBEDDING_H

#include <rankhop/graph.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct rh_embedding_options {
    size_t struct_size;
    uint64_t random_seed;
    double deviation; /**< Of the normal distribution that first values come from; 1. */
    /** Or a floating attribute to copy them from, with the same node type and width; NULL. */
    const rh_attr *initial;
} rh_embedding_options;

/** Fill in the defaults; size is sizeof *options. Local. */
RH_API void rh_embedding_options_init(rh_embedding_options *options, size_t size);

/** Create an attribute of width RH_FLOAT32 values for each node, as rh_graph_create_attr() does,
 *  and give it its first values. A random row depends only on the seed, the type's name and the
 *  node's id. Collective; every argument must match.
 *  @param[in] name NULL for a default name: the first of embedding, embedding-2, embedding-3 and so
 *             on that the type does not have. */
RH_API rh_status rh_embedding_create(rh_graph *graph, const char *node_type, const char *name,
                                     int64_t width, const rh_embedding_options *options,
                                     const rh_attr **out);

/** Updates embeddings from gradients. It ends with its world at the latest. */
typedef struct rh_optimizer rh_optimizer;

/** Each changes only the rows that have a gradient. Its state for the embedding NAME is kept in
 *  created attributes, which are named here. */
typedef enum rh_method {
    RH_METHOD_SGD = 0,
    RH_METHOD_ADAGRAD = 1,         /**< NAME_sum. */
    RH_METHOD_ROWWISE_ADAGRAD = 2, /**< NAME_sum, one value for each row: of its mean squares. */
    RH_METHOD_ADAM = 3             /**< NAME_exp_avg and NAME_exp_avg_sq, as torch's SparseAdam. */
} rh_method;

/** What a step does if any rank's gradient has an infinity or a NaN. */
typedef enum rh_nonfinite {
    RH_NONFINITE_ERROR = 0, /**< Change nothing, and fail. */
    RH_NONFINITE_SKIP = 1,  /**< Change nothing, in any embedding, and succeed. */
    RH_NONFINITE_APPLY = 2
} rh_nonfinite;

typedef struct rh_optimizer_options {
    size_t struct_size;
    rh_method method;
    rh_nonfinite nonfinite;
    double learning_rate;       /**< 0.01. */
    double beta1;               /**< Adam's; 0.9. */
    double beta2;               /**< Adam's; 0.999. */
    double epsilon;             /**< 0 for torch's: 1e-10 for Adagrad, and 1e-8 for Adam. */
    double weight_decay;        /**< Times a row, added to its gradient if it has one; 0. */
    double initial_accumulator; /**< Adagrad's first state; 0. */
    double gradient_scale;      /**< Multiplies gradients, as to undo the scaling of a loss; 1. */
} rh_optimizer_options;

/** The gradient of one lookup. */
typedef struct rh_gradient {
    const rh_attr *embedding;
    const rh_id *ids; /**< May repeat. */
    size_t count;
    const float *rows; /**< One for each id. */
} rh_gradient;

/** Fill in the defaults; size is sizeof *options. Local. */
RH_API void rh_optimizer_options_init(rh_optimizer_options *options, size_t size);

/** An optimiser for count created RH_FLOAT32 node attributes of one graph. Collective; every
 *  argument must match.
 *  @return RH_ERR_EXISTS if a name that its state needs is taken. */
RH_API rh_status rh_optimizer_create(const rh_attr *const *embeddings, size_t count,
                                     const rh_optimizer_options *options, rh_optimizer **out);

/** Drop the state and free the optimiser. The embeddings stay. Collective. */
RH_API rh_status rh_optimizer_destroy(rh_optimizer **optimizer);

/** Change the options of one embedding, or with NULL of all. The method must stay. Local; the next
 *  step fails unless all ranks have the same. */
RH_API rh_status rh_optimizer_set_options(rh_optimizer *optimizer, const rh_attr *embedding,
                                          const rh_optimizer_options *options);

/** Average the gradients over the compute ranks, and update the rows at their owners. Sums are made
 *  as by rh_attr_add(), and all ranks then read the new rows. Collective; a rank may pass any
 *  number of gradients for each embedding, or none. An embedding that no rank passes one for, even
 *  an empty one, takes no step, which matters to Adam. A mistake on any rank changes no row.
 *  @param[out] skipped Whether RH_NONFINITE_SKIP took effect. May be NULL. */
RH_API rh_status rh_optimizer_step(rh_optimizer *optimizer, const rh_gradient *gradients,
                                   size_t count, bool *skipped);

/** Save the rows, the state and the counts of steps to a folder, which every compute rank must
 *  reach. It replaces a checkpoint there, once it is whole. Collective; path must match.
 *  @param[in] extra Any bytes to keep with it, such as a dense model. Only rank 0's are read. */
RH_API rh_status rh_optimizer_save(rh_optimizer *optimizer, const char *path, const void *extra,
                                   size_t extra_bytes);

/** Restore what was saved, on any ranks, parts and roles. Embeddings are matched by node type and
 *  name, or those of a type that have default names by their order in the optimiser. Nodes that the
 *  graph has gained keep what they have. Collective.
 *  @param[out] extra Handed over, on every rank; see rh_free(). It and extra_bytes may be NULL.
 *  @return RH_ERR_FORMAT for a damaged checkpoint, and RH_ERR_ARGUMENT for one of another model,
 *          method or graph. No row has then changed. */
RH_API rh_status rh_optimizer_load(rh_optimizer *optimizer, const char *path, void **extra,
                                   size_t *extra_bytes);

/** Likewise for the rows of one embedding alone, whichever method saved them. If it has a default
 *  name, the checkpoint must have only one such of its type. Collective. */
RH_API rh_status rh_embedding_load(const rh_attr *embedding, const char *path);

#ifdef __cplusplus
}
#endif

#endif
