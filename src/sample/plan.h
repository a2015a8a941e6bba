/* A sampler's options, checked and resolved against a graph. A plan never changes. */
#ifndef RH_SAMPLE_PLAN_H
#define RH_SAMPLE_PLAN_H

#include <rankhop/sampler.h>

#include "base/buffer.h"

/* What a plan says of one node or edge type. An attribute is NULL where the type has none. */
typedef struct rh_i_type_plan {
    /* Hops expand an edge type's targets. So if out is set, this points to reversed. */
    const rh_type_info *info;
    rh_type_info reversed; /* With its ends exchanged. */
    const int64_t *fanout; /* For an edge type, a count for each hop; else NULL. */
    const rh_attr *time;
    const rh_attr *weight; /* Of edges, or for a node type, of its negatives. */
    const rh_attr *mask;
    const rh_attr *degree_weight;
    const rh_attr *relation;
    int place;    /* In the plan's by_name. */
    int mirror;   /* In a bidirectional batch, the edge type whose reverses it gains; else -1. */
    bool fetches; /* Whether batches carry any of its attributes. */
    bool wide;    /* Whether drawn edges need 64-bit numbers. */
    bool out;     /* Whether hops follow its out-edges. */
    /* Whether it has anchors' labels or their reverses, so that no batch has its edges. */
    bool withheld;
} rh_i_type_plan;

typedef struct rh_i_plan {
    /* As given, with disjoint set if time implies it, and every pointer cleared but sample_fn's. */
    rh_sampler_options options;
    rh_graph *graph;
    int hops;
    int type_count;
    rh_i_type_plan *types; /* By type index. */
    /* Node types and then edge types, by name. Batches follow this order and not the indexes, which
     * depend on how the input happened to list the types. */
    const rh_type_info **by_name;
    const rh_type_info *seed_type;
    const rh_attr **attrs;
    /* For each, the attribute that gives the rows of another type's reverses, or NULL. */
    const rh_attr **mirror_attrs;
    size_t attr_count;
    bool timed;
    rh_kind time_kind;      /* Whether nodes or edges have the times. */
    rh_dtype time_dtype;    /* The type of a batch's seed times, if they are the nodes' own. */
    rh_time_unit time_unit; /* The finest of the attributes', if each has one. */
    bool windowed;
    long double window;
    int reverse_type; /* The edge type in which seed links' reverses are excluded, or -1. */
    const rh_attr *split_edges;  /* The seed type's mask of the split's edges, or NULL. */
    const rh_attr *split_links;  /* The seed type's mask of the split's links, or NULL. */
    double *negative_weights[2]; /* The caller's, for sources and for targets, or NULL. */
    int label_types[2];          /* Of anchors' positives and negatives. */
    int label_type_count;        /* 0 unless the seeds are anchors. */
    int64_t ppr_count;           /* The nodes that PageRank takes for each root, or -1; else 0. */
    int64_t *fanouts;
    /* Lines of "name: value" for all that batches depend on, and their digest. */
    rh_i_buffer settings;
    uint64_t digest;
} rh_i_plan;

/* Local. plan starts zeroed, and is to be freed even on failure. */
rh_status rh_i_plan_make(rh_graph *graph, const rh_sampler_options *options, rh_i_plan *plan);
void rh_i_plan_free(rh_i_plan *plan);

/* Steps of rh_i_plan_make(), in their order. Until the last but one, types are as stored. */
rh_status rh_i_plan_check_options(const rh_sampler_options *options);
rh_status rh_i_plan_read_anchors(rh_i_plan *plan, const rh_sampler_options *options);
rh_status rh_i_plan_withhold_labels(rh_i_plan *plan);
rh_status rh_i_plan_read_ppr(rh_i_plan *plan);
rh_status rh_i_plan_find_reverses(rh_i_plan *plan, const char *reverse_type);
rh_status rh_i_plan_orient(rh_i_plan *plan);
rh_status rh_i_plan_describe(rh_i_plan *plan);

/* Whether a batch can have edges of an edge type. */
static inline bool rh_i_plan_follows(const rh_i_plan *plan, const rh_i_type_plan *type)
{
    bool follows = plan->options.subgraph == RH_SUBGRAPH_INDUCED || plan->options.sample_fn;
    for (int hop = 0; hop < plan->hops && !follows; hop++)
        follows = type->fanout[hop] != 0;
    return follows && !type->withheld;
}

/* The type paired with this one by the prefix rev_, else itself if its ends are alike, else -1. */
int rh_i_plan_reverse_by_name(const rh_i_plan *plan, const rh_type_info *type);

/* Lay a caller's seeds, whose struct may be shorter, over the defaults, and check that they suit
 * the plan: targets, times, labels and their types. Values are checked when sampled. Local. */
rh_status rh_i_seeds_read(const rh_i_plan *plan, const rh_seeds *given, rh_seeds *seeds);

#endif
