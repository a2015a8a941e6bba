#include "loader/source.h"

#include "base/hash.h"
#include "base/options.h"
#include "store/graph/graph.h"

rh_status rh_i_source_sampling(const rh_graph *graph, const rh_loader_options *options,
                               rh_sampler_options *sampling)
{
    rh_sampler_options_init(sampling, sizeof *sampling);
    rh_status status =
        rh_i_options_read(options->sampler, "rh_sampler_options", sampling, sizeof *sampling);
    if (status != RH_OK || !options->seed_set || sampling->seed_type ||
        sampling->seed_kind != RH_NODE)
        return status;

    const rh_set_info *set = NULL;
    status = rh_schema_find_set(graph->schema, options->seed_set, &set);
    if (status == RH_OK)
        sampling->seed_type = set->type->name;
    return status;
}

static rh_status find_set(rh_i_source *source, const char *name)
{
    const rh_schema *schema = source->graph->schema;
    for (source->subset = 0; source->subset < source->type->set_count; source->subset++) {
        const char *known = rh_schema_node_set(schema, source->type->index, source->subset)->name;
        if (strcmp(name, known) == 0 || rh_i_is_full_name(name, source->type, known))
            return RH_OK;
    }
    const rh_set_info *other = NULL;
    rh_status status = rh_schema_find_set(schema, name, &other);
    if (status != RH_OK)
        return rh_i_fail(RH_ERR_NOT_FOUND, "seed_set of \"%s\": %s", source->type->name,
                         rh_last_error());
    return rh_i_fail(RH_ERR_ARGUMENT, "seed_set \"%s\" is a set of \"%s\", but seed_type is \"%s\"",
                     name, other->type->name, source->type->name);
}

static rh_status find_attr(const rh_i_source *source, const char *name, const rh_attr **out)
{
    if (source->type->kind == RH_NODE)
        return rh_graph_node_attr(source->graph, source->type->name, name, out);
    if (source->given)
        return rh_i_fail(RH_ERR_ARGUMENT,
                         "links in a list need not be stored edges, so they cannot take values "
                         "from \"%s\"; pass their times and labels in the list",
                         name);
    return rh_graph_edge_attr(source->graph, source->type->name, name, out);
}

static rh_status find_mask(rh_i_source *source, const char *name)
{
    const rh_attr *mask = NULL;
    rh_status status = find_attr(source, name, &mask);
    if (status != RH_OK)
        return status;
    if (mask->index < 0 || mask->info.dtype != RH_BOOL || mask->info.row_bytes != 1)
        return rh_i_fail(RH_ERR_ARGUMENT,
                         "seed_set \"%s\" must be a stored attribute with one bool for each edge",
                         name);
    source->subset = mask->index;
    return RH_OK;
}

static rh_status find_seeds(rh_i_source *source, const rh_loader_options *options)
{
    if (options->seeds && options->seed_set)
        return rh_i_fail(RH_ERR_ARGUMENT, "seeds and seed_set cannot both be set");
    if (options->seeds)
        return rh_i_options_read(options->seeds, "rh_seeds", &source->list, sizeof source->list);
    if (options->dealing == RH_DEALING_OWN)
        return rh_i_fail(RH_ERR_ARGUMENT, "RH_DEALING_OWN needs a list of seeds on every rank");
    if (!options->seed_set)
        return RH_OK;
    return source->type->kind == RH_NODE ? find_set(source, options->seed_set)
                                         : find_mask(source, options->seed_set);
}

static rh_status find_times(rh_i_source *source, const char *name)
{
    if (source->list.times)
        return rh_i_fail(RH_ERR_ARGUMENT, "seed_time_attr is set, but the seeds have times");
    rh_status status = find_attr(source, name, &source->times);
    if (status != RH_OK)
        return status;
    source->list.time_dtype = source->times->info.dtype;
    if (source->times->info.row_bytes != rh_dtype_size(source->list.time_dtype))
        return rh_i_fail(RH_ERR_ARGUMENT, "seed_time_attr \"%s\" must have one value in each row",
                         name);
    return RH_OK;
}

static rh_status find_labels(rh_i_source *source, const char *name)
{
    if (source->type->kind == RH_NODE)
        return rh_i_fail(
            RH_ERR_ARGUMENT,
            "seed_label_attr is for links; list a node's labels in the sampler's attrs");
    rh_status status = find_attr(source, name, &source->labels);
    if (status != RH_OK)
        return status;
    const rh_attr_info *info = &source->labels->info;
    source->list.label_dtype = info->dtype;
    source->list.label_width = info->row_bytes / rh_dtype_size(info->dtype);
    return RH_OK;
}

/* Have the sampler judge seeds of the form that every batch will have. */
static rh_status check_form(const rh_i_plan *plan, rh_i_source *source)
{
    static const rh_id present = 0;
    rh_seeds form = source->list;
    if (!source->given) {
        form.count = 1;
        form.ids = &present;
        form.targets = source->type->kind == RH_EDGE ? &present : NULL;
    }
    form.times = source->times ? &present : form.times;
    form.labels = source->labels ? &present : form.labels;

    rh_seeds checked;
    rh_status status = rh_i_seeds_read(plan, &form, &checked);
    if (status == RH_OK && form.times)
        source->time_bytes = rh_dtype_size(form.time_dtype);
    if (status == RH_OK && form.labels)
        source->label_bytes = rh_dtype_size(form.label_dtype) * form.label_width;
    return status;
}

rh_status rh_i_source_read(const rh_i_plan *plan, const rh_loader_options *options,
                           rh_i_source *source)
{
    *source = (rh_i_source){.graph = plan->graph,
                            .type = plan->seed_type,
                            .given = options->seeds != NULL,
                            .subset = -1};
    rh_seeds_init(&source->list, sizeof source->list);
    rh_status status = find_seeds(source, options);
    if (status == RH_OK && options->seed_time_attr)
        status = find_times(source, options->seed_time_attr);
    if (status == RH_OK && options->seed_label_attr)
        status = find_labels(source, options->seed_label_attr);
    return status == RH_OK ? check_form(plan, source) : status;
}

uint64_t rh_i_source_digest(const rh_i_source *source)
{
    const rh_seeds *list = &source->list;
    if (list->count == 0)
        return 0;
    uint64_t digest = rh_i_hash(0, list->ids, list->count * sizeof *list->ids);
    if (list->targets)
        digest = rh_i_hash(digest, list->targets, list->count * sizeof *list->targets);
    if (list->times)
        digest = rh_i_hash(digest, list->times, list->count * source->time_bytes);
    if (list->labels)
        digest = rh_i_hash(digest, list->labels, list->count * source->label_bytes);
    return digest;
}
