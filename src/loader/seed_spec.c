#include "loader/seed_spec.h"

#include "base/hash.h"
#include "base/options.h"
#include "store/graph/graph.h"

rh_status rh_i_seed_spec_sampling(const rh_graph *graph, const rh_loader_options *options,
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

static rh_status find_set(rh_i_seed_spec *spec, const char *name)
{
    const rh_schema *schema = spec->graph->schema;
    for (spec->subset = 0; spec->subset < spec->type->set_count; spec->subset++) {
        const char *known = rh_schema_node_set(schema, spec->type->index, spec->subset)->name;
        if (strcmp(name, known) == 0 || rh_i_is_full_name(name, spec->type, known))
            return RH_OK;
    }
    const rh_set_info *other = NULL;
    rh_status status = rh_schema_find_set(schema, name, &other);
    if (status != RH_OK)
        return rh_i_fail(RH_ERR_NOT_FOUND, "seed_set of \"%s\": %s", spec->type->name,
                         rh_last_error());
    return rh_i_fail(RH_ERR_ARGUMENT, "seed_set \"%s\" is a set of \"%s\", but seed_type is \"%s\"",
                     name, other->type->name, spec->type->name);
}

static rh_status find_attr(const rh_i_seed_spec *spec, const char *name, const rh_attr **out)
{
    if (spec->type->kind == RH_NODE)
        return rh_graph_node_attr(spec->graph, spec->type->name, name, out);
    if (spec->given)
        return rh_i_fail(RH_ERR_ARGUMENT,
                         "links in a list need not be stored edges, so they cannot take values "
                         "from \"%s\"; pass their times and labels in the list",
                         name);
    return rh_graph_edge_attr(spec->graph, spec->type->name, name, out);
}

static rh_status find_mask(rh_i_seed_spec *spec, const char *name)
{
    const rh_attr *mask = NULL;
    rh_status status = find_attr(spec, name, &mask);
    if (status != RH_OK)
        return status;
    if (mask->index < 0 || mask->info.dtype != RH_BOOL || mask->info.row_bytes != 1)
        return rh_i_fail(RH_ERR_ARGUMENT,
                         "seed_set \"%s\" must be a stored attribute with one bool for each edge",
                         name);
    spec->subset = mask->index;
    return RH_OK;
}

static rh_status find_seeds(rh_i_seed_spec *spec, const rh_loader_options *options)
{
    if (options->seeds && options->seed_set)
        return rh_i_fail(RH_ERR_ARGUMENT, "seeds and seed_set cannot both be set");
    if (options->seeds)
        return rh_i_options_read(options->seeds, "rh_seeds", &spec->seeds,
                                 offsetof(rh_seeds, reserved));
    if (options->dealing == RH_DEALING_OWN)
        return rh_i_fail(RH_ERR_ARGUMENT, "RH_DEALING_OWN needs a list of seeds on every rank");
    if (!options->seed_set)
        return RH_OK;
    return spec->type->kind == RH_NODE ? find_set(spec, options->seed_set)
                                       : find_mask(spec, options->seed_set);
}

static rh_status find_times(rh_i_seed_spec *spec, const char *name)
{
    if (spec->seeds.times)
        return rh_i_fail(RH_ERR_ARGUMENT, "seed_time_attr is set, but the seeds have times");
    rh_status status = find_attr(spec, name, &spec->times);
    if (status != RH_OK)
        return status;
    spec->seeds.time_dtype = spec->times->info.dtype;
    if (spec->times->info.row_bytes != rh_dtype_size(spec->seeds.time_dtype))
        return rh_i_fail(RH_ERR_ARGUMENT, "seed_time_attr \"%s\" must have one value in each row",
                         name);
    return RH_OK;
}

static rh_status find_labels(rh_i_seed_spec *spec, const char *name)
{
    if (spec->type->kind == RH_NODE)
        return rh_i_fail(
            RH_ERR_ARGUMENT,
            "seed_label_attr is for links; list a node's labels in the sampler's attrs");
    rh_status status = find_attr(spec, name, &spec->labels);
    if (status != RH_OK)
        return status;
    const rh_attr_info *info = &spec->labels->info;
    spec->seeds.label_dtype = info->dtype;
    spec->seeds.label_width = info->row_bytes / rh_dtype_size(info->dtype);
    return RH_OK;
}

/* Have the sampler judge seeds of the form that every batch will have. */
static rh_status check_form(const rh_i_plan *plan, rh_i_seed_spec *spec)
{
    static const rh_id present = 0;
    rh_seeds form = spec->seeds;
    if (!spec->given) {
        form.count = 1;
        form.ids = &present;
        form.targets = spec->type->kind == RH_EDGE ? &present : NULL;
    }
    /* With a time attribute of plain numbers, they are compared as they are. */
    if (spec->times && plan->time_unit != RH_UNIT_NONE)
        form.time_unit = spec->seeds.time_unit = spec->times->info.time_unit;
    form.times = spec->times ? &present : form.times;
    form.labels = spec->labels ? &present : form.labels;

    rh_seeds checked;
    rh_status status = rh_i_seeds_read(plan, &form, &checked);
    if (status == RH_OK && form.times)
        spec->time_bytes = rh_dtype_size(form.time_dtype);
    if (status == RH_OK && form.labels)
        spec->label_bytes = rh_dtype_size(form.label_dtype) * form.label_width;
    return status;
}

rh_status rh_i_seed_spec_read(const rh_i_plan *plan, const rh_loader_options *options,
                              rh_i_seed_spec *spec)
{
    *spec = (rh_i_seed_spec){.graph = plan->graph,
                             .type = plan->seed_type,
                             .given = options->seeds != NULL,
                             .subset = -1};
    rh_seeds_init(&spec->seeds, sizeof spec->seeds);
    rh_status status = find_seeds(spec, options);
    if (status == RH_OK && options->seed_time_attr)
        status = find_times(spec, options->seed_time_attr);
    if (status == RH_OK && options->seed_label_attr)
        status = find_labels(spec, options->seed_label_attr);
    return status == RH_OK ? check_form(plan, spec) : status;
}

uint64_t rh_i_seed_spec_digest(const rh_i_seed_spec *spec)
{
    const rh_seeds *list = &spec->seeds;
    if (list->count == 0)
        return 0;
    uint64_t digest = rh_i_hash(0, list->ids, list->count * sizeof *list->ids);
    if (list->targets)
        digest = rh_i_hash(digest, list->targets, list->count * sizeof *list->targets);
    if (list->times)
        digest = rh_i_hash(digest + list->time_unit, list->times, list->count * spec->time_bytes);
    if (list->labels)
        digest = rh_i_hash(digest, list->labels, list->count * spec->label_bytes);
    return digest;
}
