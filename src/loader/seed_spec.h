/* Where a loader's seeds come from: its options, checked and resolved against a graph. */
#ifndef RH_LOADER_SEED_SPEC_H
#define RH_LOADER_SEED_SPEC_H

#include <rankhop/loader.h>

#include "sample/plan.h"

typedef struct rh_i_seed_spec {
    rh_graph *graph;
    const rh_type_info *type;
    bool given;
    /* The caller's list, borrowed, if given. The types of times and labels are set in any case. */
    rh_seeds seeds;
    /* If not given: the index of the node set or of the edge mask, or -1 for the whole type. */
    int subset;
    const rh_attr *times; /* NULL unless an attribute gives them. */
    const rh_attr *labels;
    size_t time_bytes; /* For each seed; 0 if it has none. */
    size_t label_bytes;
} rh_i_seed_spec;

/* The sampler's options, with the seed type filled in if only the seed set names it. Local. */
rh_status rh_i_seed_spec_sampling(const rh_graph *graph, const rh_loader_options *options,
                                  rh_sampler_options *sampling);

/* Local. */
rh_status rh_i_seed_spec_read(const rh_i_plan *plan, const rh_loader_options *options,
                              rh_i_seed_spec *spec);

/* A digest of the caller's list; 0 if there is none. */
uint64_t rh_i_seed_spec_digest(const rh_i_seed_spec *spec);

/* A seed is a row of numbers: its position in the seed list, its node, and for a link its target.
 * The position of a stored edge is its id. */
enum { RH_I_SEED_POSITION, RH_I_SEED_ID, RH_I_SEED_TARGET };

static inline size_t rh_i_seed_width(const rh_type_info *type)
{
    return type->kind == RH_EDGE ? 3 : 2;
}

#endif
