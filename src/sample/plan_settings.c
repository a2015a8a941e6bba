/* A plan in words, for ranks to compare and for a mismatch to quote. Saved loader positions hold
 * their digest, so the words never change, and a new option adds a line only when it is set. */
#include "sample/plan.h"

#include <inttypes.h>

#include "base/hash.h"
#include "sample/plan_links.h"
#include "store/graph/graph.h"

static const char *name_of(const rh_attr *attr)
{
    return attr ? attr->info.name : "none";
}

static const char *yes_no(bool flag)
{
    return flag ? "yes" : "no";
}

static rh_status describe_options(rh_i_plan *plan)
{
    static const char *const subgraphs[] = {"directional", "bidirectional", "induced"};
    static const char *const negatives[] = {"none", "binary", "triplet"};
    const rh_sampler_options *options = &plan->options;

    /* Two doubles hold any window exactly, and print alike on every processor. */
    double window = plan->windowed ? (double)plan->window : -1;
    double rest = plan->windowed ? (double)(plan->window - window) : 0;
    return rh_i_buffer_print(
        &plan->settings,
        "seed_type: %s\nhops: %d\nreplace: %s\ndisjoint: %s\nsubgraph: %s\ntemporal: %s\n"
        "strict_time: %s\ntime_window: %.17g%+g\nnegatives: %s\nnegative_ratio: %.17g\n"
        "strict_negatives: %s\nexclude_targets: %s\nreverse_type: %s\nattr_count: %zu\n",
        plan->seed_type->name, plan->hops, yes_no(options->replace), yes_no(options->disjoint),
        subgraphs[options->subgraph], options->temporal == RH_TEMPORAL_LAST ? "last" : "uniform",
        yes_no(options->strict_time), window, rest, negatives[options->negatives],
        options->negatives != RH_NEGATIVES_NONE ? options->negative_ratio : 0,
        yes_no(options->strict_negatives), yes_no(options->exclude_targets),
        plan->reverse_type >= 0 ? plan->types[plan->reverse_type].info->name : "none",
        plan->attr_count);
}

static rh_status describe_type(rh_i_plan *plan, const rh_i_type_plan *type)
{
    const char *name = type->info->name;
    rh_i_buffer *text = &plan->settings;
    rh_status status = rh_i_buffer_print(
        text,
        "time_attr of %s: %s\nweight_attr of %s: %s\nmask_attr of %s: %s\nfanout of %s:", name,
        name_of(type->time), name, name_of(type->weight), name, name_of(type->mask), name);
    for (int hop = 0; type->fanout && hop < plan->hops && status == RH_OK; hop++)
        status = rh_i_buffer_print(text, "%c%" PRId64, hop > 0 ? ',' : ' ', type->fanout[hop]);
    if (status == RH_OK && type->fanout && plan->options.degrees)
        status = rh_i_buffer_print(text, "\ndegrees of %s: by %s%s", name,
                                   type->degree_weight ? "the attribute " : "count",
                                   type->degree_weight ? type->degree_weight->info.name : "");
    return status == RH_OK ? rh_i_buffer_print(text, "\n") : status;
}

static rh_status describe_kinds(rh_i_plan *plan)
{
    const rh_sampler_options *options = &plan->options;
    rh_status status = RH_OK;
    if (options->direction == RH_DIRECTION_OUT)
        status = rh_i_buffer_print(&plan->settings, "direction: out\n");
    if (status == RH_OK && options->draw == RH_DRAW_PPR)
        status = rh_i_buffer_print(&plan->settings, "draw: ppr\nppr_alpha: %.17g\nppr_eps: %.17g\n",
                                   options->ppr_alpha, options->ppr_eps);
    for (int i = 0; i < plan->label_type_count && status == RH_OK; i++) {
        const char *sign = i == 0 ? "positive" : "negative";
        status = rh_i_buffer_print(&plan->settings, "%s_type: %s\nmax_%ss: %zu\n", sign,
                                   plan->types[plan->label_types[i]].info->name, sign,
                                   i == 0 ? options->max_positives : options->max_negatives);
    }
    return status;
}

rh_status rh_i_plan_describe(rh_i_plan *plan)
{
    rh_status status = describe_options(plan);
    if (status == RH_OK && plan->options.draw == RH_DRAW_LABOR)
        status = rh_i_buffer_print(&plan->settings, "draw: labor\n");
    if (status == RH_OK && plan->options.whole_graphs)
        status = rh_i_buffer_print(&plan->settings, "whole_graphs: yes\n");
    if (status == RH_OK && plan->options.sample_fn)
        status = rh_i_buffer_print(&plan->settings, "sample_fn: yes\n");
    if (status == RH_OK && plan->windowed && plan->options.window_unit != RH_UNIT_NONE)
        status = rh_i_buffer_print(&plan->settings, "window_unit: %s\n",
                                   rh_time_unit_name(plan->options.window_unit));
    if (status == RH_OK)
        status = rh_i_plan_describe_links(plan);
    if (status == RH_OK)
        status = describe_kinds(plan);
    for (int i = 0; i < plan->type_count && status == RH_OK; i++)
        status = describe_type(plan, &plan->types[plan->by_name[i]->index]);
    for (size_t i = 0; i < plan->attr_count && status == RH_OK; i++) {
        const rh_attr_info *attr = &plan->attrs[i]->info;
        status = rh_i_buffer_print(&plan->settings, "attrs[%zu]: %s.%s as %s\n", i,
                                   attr->type->name, attr->name, rh_dtype_name(attr->dtype));
    }
    if (status == RH_OK)
        plan->digest = rh_i_hash(0, plan->settings.data, plan->settings.size);
    return status;
}
