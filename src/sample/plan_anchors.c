/* What a plan says of anchors' labels. */
#include "sample/plan.h"

#include "sample/plan_links.h"
#include "store/graph/graph.h"

static rh_status read_label_type(rh_i_plan *plan, const char *option, const char *name)
{
    const rh_type_info *type = NULL;
    rh_status status = rh_schema_find_type(plan->graph->schema, RH_EDGE, name, &type);
    if (status != RH_OK)
        return rh_i_fail(status, "%s: %s", option, rh_last_error());
    if (rh_i_type_is_split(plan->graph, type))
        return rh_i_fail(RH_ERR_ARGUMENT,
                         "%s: %s has link splits, which a loader of links takes; labels need a "
                         "type of their own",
                         option, type->name);
    plan->label_types[plan->label_type_count++] = type->index;
    return RH_OK;
}

rh_status rh_i_plan_read_anchors(rh_i_plan *plan, const rh_sampler_options *options)
{
    rh_status status = read_label_type(plan, "positive_type", options->positive_type);
    if (status == RH_OK && options->negative_type)
        status = read_label_type(plan, "negative_type", options->negative_type);
    if (status != RH_OK)
        return status;
    const rh_type_info *positive = plan->types[plan->label_types[0]].info;
    const rh_type_info *last = plan->types[plan->label_types[plan->label_type_count - 1]].info;
    if (options->negative_type && last == positive)
        return rh_i_fail(RH_ERR_ARGUMENT, "positive_type and negative_type are both %s",
                         positive->name);
    if (last->source != positive->source || last->target != positive->target)
        return rh_i_fail(RH_ERR_ARGUMENT,
                         "negative_type %s must join the same node types as positive_type %s",
                         last->name, positive->name);
    if (plan->seed_type && plan->seed_type->index != positive->source)
        return rh_i_fail(RH_ERR_ARGUMENT,
                         "positive_type %s must start at the anchors, but seed_type is %s",
                         positive->name, plan->seed_type->name);
    plan->seed_type = plan->types[positive->source].info;
    return RH_OK;
}

static bool draws_any(const rh_i_plan *plan, const int64_t *fanout)
{
    for (int hop = 0; hop < plan->hops; hop++)
        if (fanout[hop] != 0)
            return true;
    return false;
}

static rh_status withhold(rh_i_plan *plan, int type)
{
    rh_i_type_plan *planned = &plan->types[type];
    if (planned->fanout && draws_any(plan, planned->fanout))
        return rh_i_fail(RH_ERR_ARGUMENT,
                         "%s holds the anchors' labels or their reverses, which carry no messages, "
                         "so its fan-out must be 0 or left out",
                         planned->info->name);
    planned->withheld = true;
    planned->fanout = plan->fanouts + (size_t)type * (size_t)plan->hops; /* All 0. */
    return RH_OK;
}

rh_status rh_i_plan_withhold_labels(rh_i_plan *plan)
{
    rh_status status = RH_OK;
    for (int i = 0; i < plan->label_type_count && status == RH_OK; i++) {
        int reverse = rh_i_plan_reverse_by_name(plan, plan->types[plan->label_types[i]].info);
        status = withhold(plan, plan->label_types[i]);
        if (status == RH_OK && reverse >= 0)
            status = withhold(plan, reverse);
    }
    bool has_others = plan->label_type_count == 0 || plan->hops == 0;
    for (int i = plan->graph->schema->node_type_count; i < plan->type_count; i++)
        has_others |= !plan->types[i].withheld;
    if (status != RH_OK || has_others)
        return status;
    return rh_i_fail(RH_ERR_ARGUMENT,
                     "positive_type %s carries no messages, and the graph has no edge type that "
                     "does; store the labels as a type of their own, or sample links with "
                     "exclude_targets",
                     plan->types[plan->label_types[0]].info->name);
}
