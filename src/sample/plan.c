#include "sample/plan.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/options.h"
#include "sample/index.h"
#include "sample/plan_links.h"

enum { MAX_HOPS = 1024 };

static const rh_sampler_options defaults = {
    .struct_size = sizeof defaults, .negative_ratio = 1, .window_dtype = RH_INT64};

void rh_sampler_options_init(rh_sampler_options *options, size_t size)
{
    rh_i_options_init(options, size, &defaults, sizeof defaults);
}

static int compare_types(const void *a, const void *b)
{
    const rh_type_info *left = *(const rh_type_info *const *)a;
    const rh_type_info *right = *(const rh_type_info *const *)b;
    if (left->kind != right->kind)
        return left->kind == RH_NODE ? -1 : 1;
    return strcmp(left->name, right->name);
}

static rh_status list_types(rh_i_plan *plan)
{
    size_t count = (size_t)plan->graph->schema->type_count;
    plan->types = rh_i_alloc(count, sizeof *plan->types);
    plan->by_name = rh_i_alloc(count, sizeof *plan->by_name);
    if (!plan->types || !plan->by_name)
        return RH_ERR_NOMEM;
    plan->type_count = plan->graph->schema->type_count;
    for (int i = 0; i < plan->type_count; i++) {
        const rh_type_info *type = plan->by_name[i] = rh_i_graph_type(plan->graph, i);
        plan->types[i] = (rh_i_type_plan){.info = type, .mirror = -1};
        if (type->kind == RH_EDGE)
            plan->types[i].wide = rh_i_is_wide(type->count) ||
                                  rh_i_is_wide(rh_i_graph_type(plan->graph, type->source)->count);
    }
    qsort(plan->by_name, count, sizeof *plan->by_name, compare_types);
    for (int i = 0; i < plan->type_count; i++)
        plan->types[plan->by_name[i]->index].place = i;
    return RH_OK;
}

/* type is NULL for the default. */
static rh_status check_fanout(const rh_i_plan *plan, const char *type, const int64_t *counts,
                              size_t hops)
{
    const char *of = type ? " of " : "";
    const char *whose = type ? type : "";
    if (hops != (size_t)plan->hops)
        return rh_i_fail(RH_ERR_ARGUMENT,
                         "fan-out lists of unequal length: %s has %zu hops, and another has %d",
                         whose, hops, plan->hops);
    if (hops > 0 && !counts)
        return rh_i_fail(RH_ERR_ARGUMENT, "the fan-out%s%s is NULL", of, whose);
    for (size_t hop = 0; hop < hops; hop++)
        if (counts[hop] < -1)
            return rh_i_fail(RH_ERR_ARGUMENT,
                             "the fan-out%s%s is %" PRId64 " in hop %zu; use -1 for every edge", of,
                             whose, counts[hop], hop + 1);
    return RH_OK;
}

static void set_fanout(rh_i_plan *plan, int type, const int64_t *counts)
{
    int64_t *own = plan->fanouts + (size_t)type * (size_t)plan->hops;
    for (int hop = 0; hop < plan->hops; hop++)
        own[hop] = counts[hop];
    plan->types[type].fanout = own;
}

static rh_status read_type_fanout(rh_i_plan *plan, const rh_fanout *given)
{
    const rh_type_info *type = NULL;
    rh_status status = rh_schema_find_type(plan->graph->schema, RH_EDGE, given->edge_type, &type);
    if (status != RH_OK)
        return rh_i_fail(status, "fan-out: %s", rh_last_error());
    if (plan->types[type->index].fanout)
        return rh_i_fail(RH_ERR_ARGUMENT, "the fan-out of %s is given twice", type->name);
    status = check_fanout(plan, type->name, given->counts, given->hops);
    if (status == RH_OK)
        set_fanout(plan, type->index, given->counts);
    return status;
}

static rh_status read_fanouts(rh_i_plan *plan, const rh_sampler_options *options)
{
    bool has_default = options->type_fanout_count == 0 || (options->fanout && options->hops > 0);
    size_t hops = has_default ? options->hops : options->type_fanouts[0].hops;
    if (hops > MAX_HOPS)
        return rh_i_fail(RH_ERR_LIMIT, "the fan-out has %zu hops; the limit is %d", hops, MAX_HOPS);
    plan->hops = (int)hops;
    plan->fanouts = rh_i_alloc((size_t)plan->type_count * hops, sizeof *plan->fanouts);
    rh_status status = plan->fanouts ? RH_OK : RH_ERR_NOMEM;
    if (status == RH_OK && has_default)
        status = check_fanout(plan, NULL, options->fanout, hops);
    for (size_t i = 0; i < options->type_fanout_count && status == RH_OK; i++)
        status = read_type_fanout(plan, &options->type_fanouts[i]);
    if (status == RH_OK)
        status = rh_i_plan_withhold_labels(plan);

    for (int i = 0; i < plan->type_count && status == RH_OK; i++) {
        if (plan->types[i].info->kind == RH_NODE || plan->types[i].fanout)
            continue;
        if (!has_default)
            return rh_i_fail(RH_ERR_ARGUMENT,
                             "the edge type %s has no fan-out, and there is no default",
                             plan->types[i].info->name);
        set_fanout(plan, i, options->fanout);
    }
    return status;
}

static rh_status read_attrs(rh_i_plan *plan, const rh_sampler_options *options)
{
    plan->attrs = rh_i_alloc(options->attr_count, sizeof *plan->attrs);
    plan->mirror_attrs = rh_i_alloc(options->attr_count, sizeof *plan->mirror_attrs);
    if (!plan->attrs || !plan->mirror_attrs)
        return RH_ERR_NOMEM;
    for (size_t i = 0; i < options->attr_count; i++) {
        const rh_attr *attr = options->attrs[i];
        if (!attr || attr->graph != plan->graph)
            return rh_i_fail(RH_ERR_ARGUMENT, "attrs[%zu] is %s", i,
                             attr ? "of another graph" : "NULL");
        plan->attrs[plan->attr_count++] = attr;
        plan->types[attr->info.type->index].fetches = true;
    }
    return RH_OK;
}

/* An option that names a stored attribute with one value in each row. */
typedef struct column_option {
    const char *option;
    const char *name; /* NAME, for every type that has it, or TYPE.NAME. */
    size_t field;     /* The offset in rh_i_type_plan of what it sets. */
    const char *owners;
    bool (*admits)(const rh_i_plan *plan, const rh_type_info *type);
} column_option;

static bool is_edge_type(const rh_i_plan *plan, const rh_type_info *type)
{
    (void)plan;
    return type->kind == RH_EDGE;
}

static bool is_drawn_end(const rh_i_plan *plan, const rh_type_info *type)
{
    return (type->index == plan->seed_type->target && rh_i_draws_targets(&plan->options)) ||
           (type->index == plan->seed_type->source && rh_i_draws_sources(&plan->options));
}

static const rh_attr *stored_attr(const rh_graph *graph, const rh_type_info *type, const char *name)
{
    for (int i = 0; i < type->attr_count; i++) {
        const rh_attr *attr = rh_i_graph_attr(graph, type->index, i);
        if (strcmp(attr->info.name, name) == 0 || rh_i_is_full_name(name, type, attr->info.name))
            return attr;
    }
    return NULL;
}

static rh_status read_column(rh_i_plan *plan, const column_option *column)
{
    bool found = false;
    for (rh_i_type_plan *type = plan->types; type < plan->types + plan->type_count; type++) {
        const rh_attr *attr = stored_attr(plan->graph, type->info, column->name);
        if (!attr || (column->admits && !column->admits(plan, type->info)))
            continue;
        if (!rh_i_is_scalar(&attr->info))
            return rh_i_fail(RH_ERR_ARGUMENT, "%s: %s.%s must have one value in each row, not %zu",
                             column->option, type->info->name, attr->info.name,
                             attr->info.row_bytes / rh_dtype_size(attr->info.dtype));
        *(const rh_attr **)((char *)type + column->field) = attr;
        found = true;
    }
    if (!found)
        return rh_i_fail(RH_ERR_NOT_FOUND, "%s: no %s has a stored attribute '%s'", column->option,
                         column->owners, column->name);
    return RH_OK;
}

static rh_status read_columns(rh_i_plan *plan, const rh_sampler_options *options)
{
    const column_option columns[] = {
        {"time_attr", options->time_attr, offsetof(rh_i_type_plan, time), "type", NULL},
        {"weight_attr", options->weight_attr, offsetof(rh_i_type_plan, weight), "edge type",
         is_edge_type},
        {"mask_attr", options->mask_attr, offsetof(rh_i_type_plan, mask), "edge type",
         is_edge_type},
        {"degree_weight_attr", options->degree_weight_attr, offsetof(rh_i_type_plan, degree_weight),
         "edge type", is_edge_type},
        {"relation_attr", options->relation_attr, offsetof(rh_i_type_plan, relation), "edge type",
         is_edge_type},
        {"negative_weight_attr", options->negative_weight_attr, offsetof(rh_i_type_plan, weight),
         "node type that negatives come from", is_drawn_end},
    };
    rh_status status = RH_OK;
    for (size_t i = 0; i < RH_I_COUNT_OF(columns) && status == RH_OK; i++)
        if (columns[i].name)
            status = read_column(plan, &columns[i]);
    for (int i = 0; i < plan->type_count && status == RH_OK; i++) {
        const rh_attr *mask = plan->types[i].mask;
        if (mask && mask->info.dtype != RH_BOOL)
            return rh_i_fail(RH_ERR_ARGUMENT, "mask_attr: %s.%s is %s, not bool",
                             mask->info.type->name, mask->info.name,
                             rh_dtype_name(mask->info.dtype));
    }
    return status;
}

static rh_status read_time(rh_i_plan *plan, const rh_sampler_options *options)
{
    for (const rh_i_type_plan *type = plan->types; type < plan->types + plan->type_count; type++) {
        if (!type->time)
            continue;
        if (plan->timed && plan->time_kind != type->info->kind)
            return rh_i_fail(RH_ERR_ARGUMENT,
                             "time_attr: both nodes and edges have '%s'; write TYPE.NAME",
                             options->time_attr);
        if (!plan->timed || type->info == plan->seed_type)
            plan->time_dtype = type->time->info.dtype;
        plan->timed = true;
        plan->time_kind = type->info->kind;
    }
    plan->options.disjoint |= plan->timed;
    if (!options->time_window)
        return RH_OK;

    if (rh_dtype_size(options->window_dtype) == 0)
        return rh_i_fail(RH_ERR_ARGUMENT, "window_dtype %d is not an element type",
                         (int)options->window_dtype);
    plan->window =
        rh_i_time_value(options->window_dtype, options->window_unit, options->time_window, 0);
    if (!(plan->window >= 0))
        return rh_i_fail(RH_ERR_ARGUMENT, "time_window is %Lg, and must be 0 or more",
                         plan->window);
    plan->windowed = isfinite(plan->window);
    return RH_OK;
}

static rh_status read_graph_type(rh_i_plan *plan, const char *name)
{
    const rh_attr_info *ranges = rh_schema_graph_ranges(plan->graph->schema);
    if (!ranges)
        return rh_i_fail(RH_ERR_ARGUMENT,
                         "whole_graphs needs a data set that was written with --graphs");
    plan->seed_type = ranges->type;
    if (name && strcmp(name, ranges->type->name) != 0)
        return rh_i_fail(RH_ERR_ARGUMENT,
                         "with whole_graphs the seeds are graphs, so seed_type cannot be '%s'",
                         name);
    return RH_OK;
}

static rh_status read_seed_type(rh_i_plan *plan, const rh_sampler_options *options)
{
    if (options->whole_graphs)
        return read_graph_type(plan, options->seed_type);
    rh_status status = RH_OK;
    if (options->seed_type || !options->positive_type)
        status = rh_schema_find_type(plan->graph->schema, options->seed_kind, options->seed_type,
                                     &plan->seed_type);
    if (status != RH_OK)
        return rh_i_fail(status, "seed_type: %s", rh_last_error());
    return options->positive_type ? rh_i_plan_read_anchors(plan, options) : RH_OK;
}

static void clear_pointers(rh_sampler_options *options)
{
    options->fanout = NULL;
    options->type_fanouts = NULL;
    options->attrs = NULL;
    options->time_window = NULL;
    options->positive_type = options->negative_type = NULL;
    options->seed_type = options->reverse_type = NULL;
    options->weight_attr = options->mask_attr = options->time_attr = NULL;
    options->negative_weight_attr = options->degree_weight_attr = NULL;
    options->split = options->relation_attr = NULL;
    options->negative_source_weights = options->negative_target_weights = NULL;
}

rh_status rh_i_plan_make(rh_graph *graph, const rh_sampler_options *options, rh_i_plan *plan)
{
    static rh_status (*const readers[])(rh_i_plan *, const rh_sampler_options *) = {
        read_seed_type, read_fanouts, read_attrs, read_columns, read_time};

    rh_sampler_options given = defaults;
    rh_status status = rh_i_options_read(options, "rh_sampler_options", &given,
                                         offsetof(rh_sampler_options, reserved));
    plan->graph = graph;
    plan->options = given;
    clear_pointers(&plan->options);
    if (status == RH_OK)
        status = rh_i_plan_check_options(&given);
    if (status == RH_OK)
        status = list_types(plan);
    for (size_t i = 0; i < RH_I_COUNT_OF(readers) && status == RH_OK; i++)
        status = readers[i](plan, &given);
    if (status == RH_OK)
        status = rh_i_plan_read_links(plan, &given);
    if (status == RH_OK && given.time_attr)
        status = rh_i_plan_read_time_units(plan);
    if (status == RH_OK && given.draw == RH_DRAW_PPR)
        status = rh_i_plan_read_ppr(plan);
    if (status == RH_OK)
        status = rh_i_plan_find_reverses(plan, given.reverse_type);
    if (status == RH_OK)
        status = rh_i_plan_orient(plan);
    return status == RH_OK ? rh_i_plan_describe(plan) : status;
}

void rh_i_plan_free(rh_i_plan *plan)
{
    free(plan->types);
    free(plan->by_name);
    free(plan->attrs);
    free(plan->mirror_attrs);
    free(plan->negative_weights[0]);
    free(plan->negative_weights[1]);
    free(plan->fanouts);
    rh_i_buffer_free(&plan->settings);
    *plan = (rh_i_plan){0};
}
