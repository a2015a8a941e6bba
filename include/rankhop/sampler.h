/** @file
 *  Sampling the neighbourhood of nodes or links, by the rules of PyG's loaders. */
#ifndef RANKHOP_SAMPLER_H
#define RANKHOP_SAMPLER_H

#include <rankhop/batch.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct rh_sampler rh_sampler;

/** The fan-out of one edge type. This struct is fixed. */
typedef struct rh_fanout {
    const char *edge_type;
    const int64_t *counts;
    size_t hops;
} rh_fanout;

typedef enum rh_subgraph {
    RH_SUBGRAPH_DIRECTIONAL = 0,   /**< The edges drawn. */
    RH_SUBGRAPH_BIDIRECTIONAL = 1, /**< Those and their reverses, with repeats merged. */
    RH_SUBGRAPH_INDUCED = 2        /**< Every stored edge among the sampled nodes. */
} rh_subgraph;

typedef enum rh_temporal {
    RH_TEMPORAL_UNIFORM = 0,
    RH_TEMPORAL_LAST = 1 /**< The latest edges; ties go to the highest edge id. */
} rh_temporal;

typedef enum rh_draw {
    RH_DRAW_INDEPENDENT = 0, /**< Each node draws on its own. */
    RH_DRAW_LABOR = 1, /**< Nodes that share neighbours tend to take the same, for fewer rows. */
    RH_DRAW_PPR = 2    /**< One hop, which takes the nodes of highest personalised PageRank. */
} rh_draw;

/** Which of a node's edges a hop follows. In a batch, an edge always runs as it is stored. */
typedef enum rh_direction { RH_DIRECTION_IN = 0, RH_DIRECTION_OUT = 1 } rh_direction;

typedef enum rh_negatives {
    RH_NEGATIVES_NONE = 0,
    RH_NEGATIVES_BINARY = 1, /**< Random pairs, labelled 0. */
    RH_NEGATIVES_TRIPLET = 2 /**< Random targets for each seed's source. */
} rh_negatives;

/** Which ends of a binary negative are drawn. The other end is its seed's. */
typedef enum rh_corrupt {
    RH_CORRUPT_BOTH = 0,
    RH_CORRUPT_SOURCE = 1,
    RH_CORRUPT_TARGET = 2,
    RH_CORRUPT_EITHER = 3 /**< One or the other, with equal chances. */
} rh_corrupt;

/** Which ranks make the structure of a batch. It is the same bytes either way. */
typedef enum rh_sample_on {
    RH_SAMPLE_ON_COMPUTE = 0, /**< The one that asks, with an exchange for each hop. */
    RH_SAMPLE_ON_STORAGE = 1  /**< A storage rank, for one request. The world must have some. */
} rh_sample_on;

typedef struct rh_batch_builder rh_batch_builder;
struct rh_seeds;

/** A sampler of the caller's own, which makes a batch by the steps in batch_builder.h. A loader
 *  calls it on a thread of its own, for one batch at a time, even if that has no seeds. To keep a
 *  batch the same on any ranks, take every random number from key. */
typedef rh_status (*rh_sample_fn)(void *user, rh_batch_builder *builder,
                                  const struct rh_seeds *seeds, uint64_t key);

typedef struct rh_sampler_options {
    size_t struct_size;
    /** Edges to draw for each node, hop by hop; -1 takes all. The default for every edge type. */
    const int64_t *fanout;
    size_t hops;
    const rh_fanout *type_fanouts; /**< Edge types with a fan-out of their own. */
    size_t type_fanout_count;
    const rh_attr *const *attrs; /**< Node and edge attributes that batches carry. */
    size_t attr_count;
    const char *seed_type;   /**< A node type, or an edge type if seed_kind is RH_EDGE. */
    const char *weight_attr; /**< Draw edges in proportion to this edge attribute. */
    const char *mask_attr;   /**< Follow only edges where this boolean attribute is true. */
    /** A node or edge attribute. A neighbour qualifies if its time is at most the seed's. A type
     *  without the attribute is unbounded. Implies disjoint. */
    const char *time_attr;
    /** If not NULL, one value of window_dtype: neighbours older than the seed by more are out. */
    const void *time_window;
    const char *negative_weight_attr; /**< Draw negatives in proportion to this node attribute. */
    const char *reverse_type;         /**< For exclude_targets: the type of the reverse edges. */
    double negative_ratio;            /**< Negatives for each seed; 1. */
    size_t max_batch_bytes;           /**< A larger batch fails with RH_ERR_LIMIT; 0 for any. */
    rh_kind seed_kind;
    rh_subgraph subgraph;
    rh_temporal temporal;
    rh_dtype window_dtype;
    rh_negatives negatives;
    int threads;           /**< Threads that sample; 0 for this rank's share of its cores. */
    bool replace;          /**< Draw with replacement. */
    bool disjoint;         /**< Grow one tree for each seed. */
    bool strict_time;      /**< A neighbour's time must be less than the seed's. */
    bool strict_negatives; /**< No negative is a self-loop or a stored edge; see split. */
    bool exclude_targets;  /**< Keep the seed links and their reverses out of every hop. */
    bool degrees;          /**< Carry each node's degree in the whole graph; see rh_degree. */
    const char *degree_weight_attr; /**< In those degrees, an edge counts as this attribute. */
    rh_draw draw;
    rh_time_unit window_unit; /**< What time_window counts; by default, what time_attr does. */
    /** One of the data set's link splits, such as "train". Hops follow only its edges, and a loader
     *  of links that is given no seeds takes its links. Strict negatives avoid only those two. A
     *  data set that has splits needs one. */
    const char *split;
    /** An integer attribute of the seed links' type. Seeds then have relations, which their
     *  negatives share, and exclude_targets and strict_negatives pass over other relations. */
    const char *relation_attr;
    /** In place of negative_weight_attr: a weight for every node of that end's type, or NULL to
     *  draw that end uniformly. Copied. */
    const double *negative_source_weights;
    const double *negative_target_weights;
    rh_corrupt corrupt;
    /** For exclude_targets: relations r and r + inverse_offset are each other's reverses. */
    int inverse_offset;
    /** Seeds are the graphs of a data set of whole graphs, and a batch is those graphs joined into
     *  one, in one exchange. There is no fan-out, and no other option that concerns drawing. */
    bool whole_graphs;
    rh_direction direction;
    /** Makes the seed nodes anchors. Their out-edges of this type are their labels, whose targets
     *  are sampled around as seeds are. The type carries no messages. */
    const char *positive_type;
    const char *negative_type; /**< Likewise for stored negatives; may be NULL. */
    size_t max_positives;      /**< An anchor with more gets a random subset; 0 for all. */
    size_t max_negatives;      /**< Likewise. */
    double ppr_alpha;          /**< The chance that a walk stops at each node; 0 for 0.2. */
    double ppr_eps;            /**< The mass, for each edge, that a node may keep; 0 for 1e-4. */
    rh_sample_fn sample_fn;    /**< In place of a fan-out. */
    void *sample_user;         /**< Passed to it, and borrowed while the sampler or loader lasts. */
    rh_sample_on sample_on;
    bool reserved[4];
} rh_sampler_options;

/** Nodes, or links from ids[i] to targets[i]. Links need not be stored edges. */
typedef struct rh_seeds {
    size_t struct_size;
    size_t count;
    const rh_id *ids;
    const rh_id *targets; /**< NULL for nodes. */
    const void *times;    /**< One for each seed, or NULL to take the nodes' own. */
    const void *labels;   /**< For links, count x label_width values; may be NULL. */
    size_t label_width;   /**< 1. */
    rh_dtype time_dtype;  /**< RH_INT64. */
    rh_dtype label_dtype; /**< RH_FLOAT32. */
    /** What times count; by default, what time_attr does. Other units are converted exactly. */
    rh_time_unit time_unit;
    const int64_t *relations; /**< With relation_attr, one for each link, from 0 to 2^24 - 1. */
    bool reserved[8];
} rh_seeds;

/** Fill in the defaults; size is that of the struct. Local. */
RH_API void rh_sampler_options_init(rh_sampler_options *options, size_t size);
RH_API void rh_seeds_init(rh_seeds *seeds, size_t size);

/** Check the options and build the indexes that times, weights, masks and out-edges need.
 *  Collective, and options must match; Local where requests are independent.
 *  @return RH_ERR_ARGUMENT or RH_ERR_NOT_FOUND, naming the option; RH_ERR_MISMATCH. */
RH_API rh_status rh_sampler_create(rh_graph *graph, const rh_sampler_options *options,
                                   rh_sampler **out);

/** Free a sampler. Local. Batches stay valid. */
RH_API void rh_sampler_destroy(rh_sampler **sampler);

/** Sample one batch, which depends only on the graph, the options, the seeds and the key.
 *  Collective; Local where requests are independent. One thread at a time uses a sampler.
 *  Cost: one exchange for each hop, one for all attributes, and one for any degrees. */
RH_API rh_status rh_sample(rh_sampler *sampler, const rh_seeds *seeds, uint64_t key,
                           rh_batch **out);

#ifdef __cplusplus
}
#endif

#endif
