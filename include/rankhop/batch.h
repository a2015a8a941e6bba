/** @file
 *  Reading a sampled batch, in the layout of PyG's loaders. Every call is Local. */
#ifndef RANKHOP_BATCH_H
#define RANKHOP_BATCH_H

#include <rankhop/graph.h>

#ifdef __cplusplus
extern "C" {
#endif

/** A batch, and all reached through it, is valid until released, even past the world's end. */
typedef struct rh_batch rh_batch;

/** A batch's nodes of one type. A type that was never reached is present and empty. */
typedef struct rh_batch_nodes {
    int64_t count;
    const rh_id *n_id;          /**< The seeds as given, then in order of first appearance. */
    const int64_t *batch;       /**< Each node's seed; NULL unless disjoint. */
    const int64_t *num_sampled; /**< hops + 1 counts: the seeds, then each hop's new nodes. */
    /** Where the caller caches rows of this type, the positions in n_id of the other nodes, in
     *  order: stored attributes have rows for those alone. Otherwise NULL. */
    const int64_t *fetched;
    int64_t fetched_count;
    /** For whole graphs, seed i has the nodes from ptr[i] up to ptr[i + 1], and batch gives each
     *  node's i. Otherwise NULL, as it is for the type "graph", whose n_id are the graphs. */
    const int64_t *ptr;
    /** With RH_DRAW_PPR, 2 x ppr_count numbers: positions in n_id, and then the root that each was
     *  chosen for. Roots are the nodes before the hop: those of the seeds' or the links' source
     *  type, and then any of another. Ordered by root, and then best first. Otherwise NULL. */
    const int64_t *ppr_index;
    const float *ppr_score; /**< For each of those. */
    int64_t ppr_count;
} rh_batch_nodes;

/** A node's in-edges of one type in the whole graph, or with RH_DIRECTION_OUT its out-edges, less
 *  any that are masked. Each counts as its degree_weight_attr, or as 1. This struct is fixed. */
typedef struct rh_degree {
    double others;    /**< The sum over the edges from other nodes. */
    double loops;     /**< The sum over those from itself. */
    double last_loop; /**< The loop with the highest id, which PyG's gcn_norm keeps; or NaN. */
} rh_degree;

/** A batch's edges of one type, ordered by hop and then by the node expanded. */
typedef struct rh_batch_edges {
    int64_t count;
    const int64_t *edge_index;  /**< 2 x count positions in n_id: sources, then targets. */
    const rh_id *e_id;          /**< Original edge ids. */
    const int64_t *num_sampled; /**< hops counts; NULL unless the subgraph is directional. */
    const rh_degree *degrees;   /**< For each node of the type expanded; NULL unless asked for. */
    /** For whole graphs, whose edges are instead in order of graph and then of id: seed i has those
     *  from ptr[i] up to ptr[i + 1]. Otherwise NULL. */
    const int64_t *ptr;
    /** For positive_type and negative_type, 2 x label_count positions in n_id: the anchors, which
     *  never decrease, and then their targets. Otherwise NULL. */
    const int64_t *edge_label_index;
    const rh_id *label_id; /**< The id of each of those edges. */
    int64_t label_count;
} rh_batch_edges;

/** The edges of one type that one layer of a model needs. Its sources, targets and edges are the
 *  first of their types in the batch. This struct is fixed. */
typedef struct rh_block {
    int64_t num_sources; /**< The layer's input rows. */
    int64_t num_targets; /**< Its output rows. */
    int64_t num_edges;
    const int64_t *row_ptr; /**< Target t has the edges from row_ptr[t] up to row_ptr[t + 1]. */
    const int64_t *sources; /**< Each edge's source, as a position in n_id. */
    const int64_t *targets; /**< Likewise its target. */
} rh_block;

/** The links of a batch whose seeds are pairs. Indices are positions in n_id. */
typedef struct rh_batch_links {
    int64_t count;                   /**< The seeds, then any binary negatives; 0 for triplets. */
    const int64_t *edge_label_index; /**< 2 x count. */
    const void *edge_label;          /**< A row for each link, or each triplet; NULL if none. */
    rh_dtype label_dtype;
    int64_t label_width;
    const int64_t *src_index;     /**< For triplets, one for each seed; else NULL. */
    const int64_t *dst_pos_index; /**< Likewise. */
    const int64_t *dst_neg_index; /**< seed_count x negatives_per_seed. */
    int64_t negatives_per_seed;
    const int64_t *edge_label_type; /**< The relation of each link or triplet; NULL if none. */
} rh_batch_links;

typedef struct rh_batch_info {
    uint64_t key;   /**< Sampling the same seeds with this key gives the same batch. */
    int64_t step;   /**< Its place in this rank's epoch; 0 for one-off sampling. */
    int64_t number; /**< step x compute ranks + rank. */
    int64_t seed_count;
    int64_t step_seed_count; /**< The seeds of this step over all ranks, to scale a loss by. */
    const int64_t *input_id; /**< Each seed's position in the seed list. */
    /** The time of each seed, and then of each binary negative; NULL unless sampling by time. */
    const void *seed_time;
    rh_dtype time_dtype;
    int hops;
    const char *seed_type;
    const rh_batch_links *links; /**< NULL if the seeds are nodes. */
    /** What seed_time counts, if known. Times given in another unit than time_attr's are rounded
     *  down to that, or to the finest if types differ. */
    rh_time_unit time_unit;
} rh_batch_info;

/** The batch's key, its place in the epoch, and its seeds. */
RH_API const rh_batch_info *rh_batch_describe(const rh_batch *batch);

/** The batch's nodes or edges of a type. */
RH_API rh_status rh_batch_get_nodes(const rh_batch *batch, const char *type,
                                    const rh_batch_nodes **out);
RH_API rh_status rh_batch_get_edges(const rh_batch *batch, const char *type,
                                    const rh_batch_edges **out);

/** The block of an edge type for a layer, from 0 for the input layer to hops - 1 for the one whose
 *  targets are the seed nodes. Each layer's arrays are a prefix of layer 0's, and none is copied.
 *  @return RH_ERR_ARGUMENT unless the batch is directional, and was drawn along in-edges;
 *          RH_ERR_RANGE for another layer. */
RH_API rh_status rh_batch_get_block(const rh_batch *batch, const char *edge_type, int layer,
                                    rh_block *out);

/** The rows of the sampler's attrs[index], one for each node or edge of its type, or each that
 *  was fetched; aligned to 64 bytes; NULL past the end. The caller may change them. */
RH_API void *rh_batch_rows(const rh_batch *batch, size_t index);

/** Give a batch back, so that its memory serves a later one. Safe on any thread. */
RH_API void rh_batch_release(rh_batch **batch);

/** One array of a batch, with a life of its own. */
typedef struct rh_batch_array rh_batch_array;

/** Keep one array without copying it, and without keeping the rest of the batch. It stays valid
 *  until *out is released, whether that is before or after the batch. Ask the batch for it no more.
 *  @param[in] data A result of rh_batch_rows(), or a type's n_id, batch, fetched,
 *                  edge_index, e_id, degrees or row_ptr.
 *  @return RH_ERR_ARGUMENT for any other pointer. */
RH_API rh_status rh_batch_detach(rh_batch *batch, const void *data, rh_batch_array **out);

/** Give an array back, so that its memory serves a later batch. Safe on any thread. */
RH_API void rh_batch_array_release(rh_batch_array **array);

#ifdef __cplusplus
}
#endif

#endif
