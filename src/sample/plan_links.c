#include "sample/plan_links.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/dtype.h"
#include "base/hash.h"
#include "sample/pick.h"
#include "store/graph/graph.h"

static const char EDGES[] = RH_I_SPLIT_EDGES;
static const char LINKS[] = RH_I_SPLIT_LINKS;

/* A type's mask of a split, or if that is NULL, of any. NULL if it has none. */
static const rh_attr *find_mask(const rh_graph *graph, const rh_type_info *type, const char *split,
                                const char *suffix)
{
    for (int i = 0; graph->schema->reserves_splits && i < type->attr_count; i++) {
        const rh_attr *attr = rh_i_graph_attr(graph, type->index, i);
        rh_i_bytes name = rh_i_split_of(&attr->info, suffix);
        if (name.size > 0 &&
            (!split || (name.size == strlen(split) && memcmp(name.data, split, name.size) == 0)))
            return attr;
    }
    return NULL;
}

bool rh_i_type_is_split(const rh_graph *graph, const rh_type_info *type)
{
    return find_mask(graph, type, NULL, EDGES) || find_mask(graph, type, NULL, LINKS);
}

/* For a type that is split, but not by this name, which may be NULL. */
static rh_status refuse_split(const rh_graph *graph, const rh_type_info *type, const char *split)
{
    rh_i_buffer names = {0};
    rh_status status = RH_OK;
    for (int i = 0; i < type->attr_count && status == RH_OK; i++) {
        rh_i_bytes name = rh_i_split_of(&rh_i_graph_attr(graph, type->index, i)->info, EDGES);
        if (name.size > 0)
            status = rh_i_buffer_print(&names, "%s%.*s", names.size > 0 ? ", " : "", (int)name.size,
                                       name.data);
    }
    const char *known = names.size > 0 ? names.data : "none";
    if (status == RH_OK && split)
        status = rh_i_fail(RH_ERR_NOT_FOUND,
                           "split: %s has no mask " RH_I_SPLIT_PREFIX "%s%s; its splits are: %s",
                           type->name, split, EDGES, known);
    else if (status == RH_OK)
        status = rh_i_fail(RH_ERR_ARGUMENT,
                           "%s holds links that must carry no messages, so set split to one of: %s",
                           type->name, known);
    rh_i_buffer_free(&names);
    return status;
}

static void warn_of_whole_reverses(const rh_i_plan *plan)
{
    for (const rh_i_type_plan *type = plan->types; type < plan->types + plan->type_count; type++) {
        int reverse = type->mask ? rh_i_plan_reverse_by_name(plan, type->info) : -1;
        if (reverse >= 0 && !plan->types[reverse].mask)
            rh_i_log(plan->graph->world, RH_LOG_WARNING,
                     "%s has splits and %s has none, so a model can read held-out links from "
                     "their reverses; split both types",
                     type->info->name, plan->types[reverse].info->name);
    }
}

static rh_status read_split(rh_i_plan *plan, const char *split)
{
    bool reads_edges = plan->hops > 0 || plan->options.sample_fn || plan->options.degrees ||
                       plan->options.subgraph == RH_SUBGRAPH_INDUCED;
    if (!split && !reads_edges)
        return RH_OK;
    bool found = false;
    for (rh_i_type_plan *type = plan->types; type < plan->types + plan->type_count; type++) {
        if (!rh_i_type_is_split(plan->graph, type->info))
            continue;
        type->mask = split ? find_mask(plan->graph, type->info, split, EDGES) : NULL;
        if (!type->mask)
            return refuse_split(plan->graph, type->info, split);
        found = true;
    }
    if (split && !found)
        return rh_i_fail(RH_ERR_NOT_FOUND,
                         "split is '%s', but the data set has no link splits; masks that are named "
                         "for them need --link-splits",
                         split);
    if (!split)
        return RH_OK;
    plan->split_edges = find_mask(plan->graph, plan->seed_type, split, EDGES);
    plan->split_links = find_mask(plan->graph, plan->seed_type, split, LINKS);
    if (reads_edges)
        warn_of_whole_reverses(plan);
    return RH_OK;
}

static rh_status check_relations(const rh_i_plan *plan, const char *name)
{
    if (!rh_i_seed_relation(plan))
        return rh_i_fail(RH_ERR_NOT_FOUND, "relation_attr: the seeds' type %s has no '%s'",
                         plan->seed_type->name, name);
    for (int i = 0; i < plan->type_count; i++) {
        const rh_attr *attr = plan->types[i].relation;
        rh_dtype dtype = attr ? attr->stored->dtype : RH_INT64;
        if (rh_i_dtype_is_float(dtype) || rh_i_dtype_is_narrow(dtype))
            return rh_i_fail(RH_ERR_ARGUMENT, "relation_attr: %s.%s is %s, not an integer",
                             plan->types[i].info->name, name, rh_dtype_name(dtype));
    }
    return RH_OK;
}

static const char *const WEIGHT_OPTIONS[] = {"negative_source_weights", "negative_target_weights"};

static size_t count_at_end(const rh_i_plan *plan, int end)
{
    int type = end == 0 ? plan->seed_type->source : plan->seed_type->target;
    return (size_t)plan->types[type].info->count;
}

static rh_status copy_weights(rh_i_plan *plan, int end, const double *given)
{
    size_t count = count_at_end(plan, end);
    double *weights = plan->negative_weights[end] = rh_i_alloc(count, sizeof *weights);
    if (!weights)
        return RH_ERR_NOMEM;
    for (size_t i = 0; i < count; i++) {
        if (!(given[i] >= 0) || isinf(given[i]))
            return rh_i_fail(RH_ERR_ARGUMENT,
                             "%s: the weight of node %zu is %g, and must be finite and 0 or more",
                             WEIGHT_OPTIONS[end], i, given[i]);
        weights[i] = given[i] > 0 ? fmax(given[i], RH_I_LEAST_WEIGHT) : 0;
    }
    return RH_OK;
}

rh_status rh_i_plan_read_links(rh_i_plan *plan, const rh_sampler_options *options)
{
    rh_status status = read_split(plan, options->split);
    if (status == RH_OK && options->relation_attr)
        status = check_relations(plan, options->relation_attr);
    if (status == RH_OK && options->negative_source_weights)
        status = copy_weights(plan, 0, options->negative_source_weights);
    if (status == RH_OK && options->negative_target_weights)
        status = copy_weights(plan, 1, options->negative_target_weights);
    return status;
}

/* A split is described by its masks. */
rh_status rh_i_plan_describe_links(rh_i_plan *plan)
{
    static const char *const corruptions[] = {"both", "source", "target", "either"};
    const rh_sampler_options *options = &plan->options;
    rh_i_buffer *text = &plan->settings;
    rh_status status = RH_OK;
    if (options->corrupt != RH_CORRUPT_BOTH)
        status = rh_i_buffer_print(text, "corrupt: %s\n", corruptions[options->corrupt]);
    if (status == RH_OK && options->inverse_offset != 0)
        status = rh_i_buffer_print(text, "inverse_offset: %d\n", options->inverse_offset);
    for (int i = 0; i < plan->type_count && status == RH_OK; i++) {
        const rh_attr *relation = plan->types[plan->by_name[i]->index].relation;
        if (relation)
            status = rh_i_buffer_print(text, "relation_attr of %s: %s\n", plan->by_name[i]->name,
                                       relation->info.name);
    }
    for (int end = 0; end < 2 && status == RH_OK; end++)
        if (plan->negative_weights[end])
            status = rh_i_buffer_print(text, "%s: a list with digest %016" PRIx64 "\n",
                                       WEIGHT_OPTIONS[end],
                                       rh_i_hash(0, plan->negative_weights[end],
                                                 count_at_end(plan, end) * sizeof(double)));
    return status;
}
