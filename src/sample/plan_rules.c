/* What a sampler's options must satisfy on any graph. */
#include "sample/plan_links.h"

#include <math.h>

enum { MAX_THREADS = 1024 };

static rh_status check_ranges(const rh_sampler_options *options)
{
    const struct {
        const char *name;
        int value;
        int most;
    } fields[] = {
        {"seed_kind", (int)options->seed_kind, RH_EDGE},
        {"subgraph", (int)options->subgraph, RH_SUBGRAPH_INDUCED},
        {"temporal", (int)options->temporal, RH_TEMPORAL_LAST},
        {"draw", (int)options->draw, RH_DRAW_PPR},
        {"direction", (int)options->direction, RH_DIRECTION_OUT},
        {"negatives", (int)options->negatives, RH_NEGATIVES_TRIPLET},
        {"corrupt", (int)options->corrupt, RH_CORRUPT_EITHER},
        {"inverse_offset", options->inverse_offset, RH_I_RELATION_LIMIT / 2},
        {"sample_on", (int)options->sample_on, RH_SAMPLE_ON_STORAGE},
        {"threads", options->threads, MAX_THREADS},
    };
    for (size_t i = 0; i < RH_I_COUNT_OF(fields); i++)
        if (fields[i].value < 0 || fields[i].value > fields[i].most)
            return rh_i_fail(RH_ERR_ARGUMENT, "%s is %d, and must be from 0 to %d", fields[i].name,
                             fields[i].value, fields[i].most);

    double ratio = options->negative_ratio;
    if (options->negatives != RH_NEGATIVES_NONE && !(ratio > 0 && ratio <= INT32_MAX))
        return rh_i_fail(RH_ERR_ARGUMENT,
                         "negative_ratio is %g, and must be above 0 and below 2^31", ratio);
    if (options->negatives == RH_NEGATIVES_TRIPLET && ratio != floor(ratio))
        return rh_i_fail(RH_ERR_ARGUMENT, "negative_ratio is %g, but triplets need a whole number",
                         ratio);
    return RH_OK;
}

typedef struct rule {
    bool broken;
    const char *text;
} rule;

static rh_status check_rules(const rule *rules, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (rules[i].broken)
            return rh_i_fail(RH_ERR_ARGUMENT, "%s", rules[i].text);
    return RH_OK;
}

static rh_status check_draws(const rh_sampler_options *options)
{
    bool last = options->temporal == RH_TEMPORAL_LAST;
    bool labor = options->draw == RH_DRAW_LABOR;
    bool ppr = options->draw == RH_DRAW_PPR;
    bool links = options->seed_kind == RH_EDGE;
    bool on_storage = options->sample_on == RH_SAMPLE_ON_STORAGE;
    const rule rules[] = {
        {options->hops > 0 && !options->fanout && options->type_fanout_count == 0,
         "hops is set, but fanout is NULL"},
        {options->type_fanout_count > 0 && !options->type_fanouts,
         "type_fanout_count is set, but type_fanouts is NULL"},
        {options->attr_count > 0 && !options->attrs, "attr_count is set, but attrs is NULL"},
        {last && !options->time_attr, "the temporal strategy last needs time_attr"},
        {last && options->weight_attr,
         "the temporal strategy last cannot be combined with weight_attr"},
        {last && options->replace, "the temporal strategy last cannot be combined with replace"},
        {labor && options->replace,
         "the draw labor takes a subset, so it cannot be combined with replace"},
        {labor && options->weight_attr,
         "the draw labor is uniform, so it cannot be combined with weight_attr"},
        {labor && last,
         "the temporal strategy last draws nothing, so it cannot be combined with the draw labor"},
        {ppr && options->replace,
         "the draw ppr is not random, so it cannot be combined with replace"},
        {ppr && options->weight_attr,
         "the draw ppr counts every edge alike, so it cannot be combined with weight_attr"},
        {ppr && options->time_attr,
         "the draw ppr cannot be combined with time_attr; mask_attr can hide later edges"},
        {ppr && options->subgraph == RH_SUBGRAPH_BIDIRECTIONAL,
         "the draw ppr takes no edges, so its subgraph cannot be bidirectional; make it induced"},
        {!ppr && (options->ppr_alpha != 0 || options->ppr_eps != 0),
         "ppr_alpha and ppr_eps need the draw ppr"},
        {options->direction == RH_DIRECTION_OUT && options->relation_attr &&
             options->exclude_targets,
         "exclude_targets cannot tell relations apart along out-edges, so it cannot be combined "
         "with both relation_attr and the direction out"},
        {options->positive_type && links, "positive_type needs seeds that are nodes"},
        {options->negative_type && !options->positive_type, "negative_type needs positive_type"},
        {options->max_positives > 0 && !options->positive_type,
         "max_positives needs positive_type"},
        {options->max_negatives > 0 && !options->negative_type,
         "max_negatives needs negative_type"},
        {options->sample_fn && (options->hops > 0 || options->type_fanout_count > 0),
         "sample_fn cannot be combined with a fan-out, since it gives one to each draw"},
        {options->sample_fn && options->draw != RH_DRAW_INDEPENDENT,
         "sample_fn cannot be combined with the option draw, since each node draws on its own"},
        {options->sample_fn && on_storage,
         "sample_fn runs where it was given, so it cannot be combined with sample_on storage"},
        {on_storage && (options->negative_source_weights || options->negative_target_weights),
         "sample_on storage cannot carry listed weights of negatives in every request; store them, "
         "and name them in negative_weight_attr"},
        {options->degree_weight_attr && !options->degrees, "degree_weight_attr needs degrees"},
        {options->degrees && options->time_attr,
         "degrees cannot be combined with time_attr, as they count edges later than the seed"},
        {options->strict_time && !options->time_attr, "strict_time needs time_attr"},
        {options->time_window && !options->time_attr, "time_window needs time_attr"},
    };
    return check_rules(rules, RH_I_COUNT_OF(rules));
}

static rh_status check_links(const rh_sampler_options *options)
{
    bool links = options->seed_kind == RH_EDGE;
    bool negatives = options->negatives != RH_NEGATIVES_NONE;
    const rule rules[] = {
        {negatives && !links, "negatives need seeds that are links"},
        {options->exclude_targets && !links, "exclude_targets needs seeds that are links"},
        {options->strict_negatives && !negatives, "strict_negatives needs negatives"},
        {options->negative_weight_attr && !negatives, "negative_weight_attr needs negatives"},
        {options->split && options->mask_attr,
         "split chooses the edges to follow, so it cannot be combined with mask_attr"},
        {options->relation_attr && !links, "relation_attr needs seeds that are links"},
        {options->corrupt != RH_CORRUPT_BOTH && options->negatives != RH_NEGATIVES_BINARY,
         "corrupt needs binary negatives"},
        {options->inverse_offset && !(options->relation_attr && options->exclude_targets),
         "inverse_offset needs relation_attr and exclude_targets"},
        {options->inverse_offset && options->subgraph == RH_SUBGRAPH_BIDIRECTIONAL,
         "a bidirectional subgraph adds reverses with the same relation, so it cannot be combined "
         "with inverse_offset"},
        {options->negative_source_weights && !rh_i_draws_sources(options),
         "negative_source_weights needs negatives whose sources are drawn"},
        {options->negative_target_weights && !rh_i_draws_targets(options),
         "negative_target_weights needs negatives whose targets are drawn"},
        {options->negative_weight_attr &&
             (options->negative_source_weights || options->negative_target_weights),
         "negative_weight_attr cannot be combined with listed weights of negatives"},
        {options->reverse_type && !options->exclude_targets, "reverse_type needs exclude_targets"},
    };
    return check_rules(rules, RH_I_COUNT_OF(rules));
}

/* Options that need one of these are left to the rules above. */
static rh_status check_whole_graphs(const rh_sampler_options *options)
{
    const struct {
        bool is_set;
        const char *name;
    } others[] = {
        {options->hops > 0 || options->type_fanout_count > 0, "a fanout"},
        {options->seed_kind != RH_NODE, "seeds that are links"},
        {options->subgraph != RH_SUBGRAPH_DIRECTIONAL, "subgraph"},
        {options->draw != RH_DRAW_INDEPENDENT, "draw"},
        {options->direction != RH_DIRECTION_IN, "direction"},
        {options->positive_type, "positive_type"},
        {options->weight_attr, "weight_attr"},
        {options->mask_attr, "mask_attr"},
        {options->time_attr, "time_attr"},
        {options->split, "split"},
        {options->replace, "replace"},
        {options->disjoint, "disjoint"},
        {options->degrees, "degrees"},
        {options->sample_fn != NULL, "sample_fn"},
        {options->sample_on != RH_SAMPLE_ON_COMPUTE, "sample_on: a batch is one exchange already"},
    };
    for (size_t i = 0; options->whole_graphs && i < RH_I_COUNT_OF(others); i++)
        if (others[i].is_set)
            return rh_i_fail(RH_ERR_ARGUMENT, "whole_graphs cannot be combined with %s",
                             others[i].name);
    return RH_OK;
}

rh_status rh_i_plan_check_options(const rh_sampler_options *options)
{
    rh_status status = check_ranges(options);
    if (status == RH_OK)
        status = check_whole_graphs(options);
    if (status == RH_OK)
        status = check_draws(options);
    return status == RH_OK ? check_links(options) : status;
}
