/* What a plan says of link splits, relations and the ends of negatives. */
#ifndef RH_SAMPLE_PLAN_LINKS_H
#define RH_SAMPLE_PLAN_LINKS_H

#include "format/splits.h"
#include "sample/plan.h"

enum { RH_I_RELATION_LIMIT = 1 << 24 }; /* A seed's relation is below this. */

/* Whether some split has a mask on an edge type. */
bool rh_i_type_is_split(const rh_graph *graph, const rh_type_info *type);

static inline bool rh_i_draws_sources(const rh_sampler_options *options)
{
    return options->negatives == RH_NEGATIVES_BINARY && options->corrupt != RH_CORRUPT_TARGET;
}

static inline bool rh_i_draws_targets(const rh_sampler_options *options)
{
    return options->negatives != RH_NEGATIVES_NONE && options->corrupt != RH_CORRUPT_SOURCE;
}

/* The attribute with the relations of the seeds' type, or NULL. */
static inline const rh_attr *rh_i_seed_relation(const rh_i_plan *plan)
{
    return plan->types[plan->seed_type->index].relation;
}

/* The attribute by which an edge type's exclusions go, or NULL if they take whole pairs. */
static inline const rh_attr *rh_i_excluded_relation(const rh_i_plan *plan, int type)
{
    return plan->options.exclude_targets ? plan->types[type].relation : NULL;
}

/* Steps of rh_i_plan_make(). The first follows the reading of attributes. */
rh_status rh_i_plan_read_links(rh_i_plan *plan, const rh_sampler_options *options);
rh_status rh_i_plan_describe_links(rh_i_plan *plan);

#endif
