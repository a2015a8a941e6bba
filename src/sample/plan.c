#include "sample/plan.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/hash.h"
#include "base/options.h"
#include "sample/index.h"

/* Whether another type can hold the reverses of this one's edges. */
static bool runs_against(const rh_type_info *type, const rh_type_info *other)
{
    return other->kind == RH_EDGE && other->source == type->target && other->target == type->source;
}

/* The middle of source__relation__target. */
static rh_i_bytes relation_of(const rh_i_plan *plan, const rh_type_info *type)
{
    size_t before = strlen(plan->types[type->source].info->name) + 2;
    size_t after = strlen(plan->types[type->target].info->name) + 2;
    size_t length = strlen(type->name);
    return length < before + after ? (rh_i_bytes){type->name, length}
                                   : (rh_i_bytes){type->name + before, length - before - after};
}

static bool is_rev_of(rh_i_bytes reverse, rh_i_bytes relation)
{
    return reverse.size == relation.size + 4 && memcmp(reverse.data, "rev_", 4) == 0 &&
           memcmp(reverse.data + 4, relation.data, relation.size) == 0;
}

/* The type paired with this one by the prefix rev_, else itself if its ends are alike, else -1. */
static int reverse_by_name(const rh_i_plan *plan, const rh_type_info *type)
{
    rh_i_bytes relation = relation_of(plan, type);
    for (int i = 0; i < plan->type_count; i++) {
        if (!runs_against(type, plan->by_name[i]))
            continue;
        rh_i_bytes other = relation_of(plan, plan->by_name[i]);
        if (is_rev_of(other, relation) || is_rev_of(relation, other))
            return plan->by_name[i]->index;
    }
    return type->source == type->target ? type->index : -1;
}

static int only_opposite(const rh_i_plan *plan, const rh_type_info *type)
{
    int found = -1;
    for (int i = 0; i < plan->type_count; i++) {
        if (!runs_against(type, plan->types[i].info))
            continue;
        if (found >= 0)
            return -1;
        found = i;
    }
    return found;
}

static void find_mirror(const rh_i_plan *plan, rh_i_type_plan *type)
{
    type->mirror = reverse_by_name(plan, type->info);
    if (type->mirror < 0)
        type->mirror = only_opposite(plan, type->info);
    if (type->mirror < 0)
        rh_i_log(plan->graph->world, RH_LOG_WARNING,
                 "%s has no reverse type, so bidirectional batches keep its edges as drawn",
                 type->info->name);
}

static bool same_shape(const rh_attr_info *a, const rh_attr_info *b)
{
    return a->ndim == b->ndim &&
           (a->ndim == 0 || memcmp(a->shape, b->shape, (size_t)a->ndim * sizeof *a->shape) == 0);
}

/* An added edge carries the row of the edge that it reverses. */
static rh_status find_mirror_attr(rh_i_plan *plan, size_t index)
{
    const rh_attr_info *attr = &plan->attrs[index]->info;
    int mirror = plan->types[attr->type->index].mirror;
    if (mirror < 0 || mirror == attr->type->index)
        return RH_OK;

    const char *mirror_name = plan->types[mirror].info->name;
    const rh_attr *twin = NULL;
    if (rh_graph_edge_attr(plan->graph, mirror_name, attr->name, &twin) != RH_OK ||
        twin->stored->dtype != plan->attrs[index]->stored->dtype || !same_shape(&twin->info, attr))
        return rh_i_fail(RH_ERR_ARGUMENT,
                         "a bidirectional subgraph cannot carry %s.%s: it gains the reverses of "
                         "%s, which has no attribute of that name, type and shape",
                         attr->type->name, attr->name, mirror_name);
    plan->types[mirror].fetches = true;
    plan->mirror_attrs[index] = twin;
    return twin->info.dtype == attr->dtype
               ? RH_OK
               : rh_attr_as(twin, attr->dtype, &plan->mirror_attrs[index]);
}

/* Such a type may well hold the reverses, from which a model would read the answer. */
static void warn_of_opposites(const rh_i_plan *plan)
{
    for (int i = 0; i < plan->type_count; i++)
        if (runs_against(plan->seed_type, plan->by_name[i]) &&
            plan->by_name[i]->index != plan->types[plan->seed_type->index].mirror)
            rh_i_log(plan->graph->world, RH_LOG_WARNING,
                     "exclude_targets leaves the edges of %s; if they are the reverses of %s, name "
                     "it as reverse_type",
                     plan->by_name[i]->name, plan->seed_type->name);
}

static rh_status find_excluded_reverse(rh_i_plan *plan, const char *name)
{
    if (!name) {
        plan->reverse_type = reverse_by_name(plan, plan->seed_type);
        if (plan->reverse_type < 0)
            warn_of_opposites(plan);
        return RH_OK;
    }
    const rh_type_info *type = NULL;
    rh_status status = rh_schema_find_type(plan->graph->schema, RH_EDGE, name, &type);
    if (status != RH_OK)
        return rh_i_fail(status, "reverse_type: %s", rh_last_error());
    if (!runs_against(plan->seed_type, type))
        return rh_i_fail(RH_ERR_ARGUMENT, "reverse_type: %s does not run opposite to %s",
                         type->name, plan->seed_type->name);
    plan->reverse_type = type->index;
    return RH_OK;
}

static rh_status plan_find_reverses(rh_i_plan *plan, const char *reverse_type)
{
    plan->reverse_type = -1;
    bool mirrors = plan->options.subgraph == RH_SUBGRAPH_BIDIRECTIONAL;
    for (int i = plan->graph->schema->node_type_count; mirrors && i < plan->type_count; i++)
        find_mirror(plan, &plan->types[i]);
    rh_status status =
        plan->options.exclude_targets ? find_excluded_reverse(plan, reverse_type) : RH_OK;
    for (size_t i = 0; i < plan->attr_count && status == RH_OK; i++)
        status = find_mirror_attr(plan, i);
    return status;
}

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

/* A plan in words, for ranks to compare and for a mismatch to quote. Saved loader positions hold
 * their digest, so the words never change, and a new option adds a line only when it is set. */
static rh_status plan_describe(rh_i_plan *plan)
{
    rh_status status = describe_options(plan);
    if (status == RH_OK && plan->options.draw == RH_DRAW_LABOR)
        status = rh_i_buffer_print(&plan->settings, "draw: labor\n");
    if (status == RH_OK && plan->windowed && plan->options.window_unit != RH_UNIT_NONE)
        status = rh_i_buffer_print(&plan->settings, "window_unit: %s\n",
                                   rh_time_unit_name(plan->options.window_unit));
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

enum { MAX_HOPS = 1024, MAX_THREADS = 1024 };

static const rh_sampler_options defaults = {
    .struct_size = sizeof defaults, .negative_ratio = 1, .window_dtype = RH_INT64};

void rh_sampler_options_init(rh_sampler_options *options, size_t size)
{
    rh_i_options_init(options, size, &defaults, sizeof defaults);
}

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
        {"draw", (int)options->draw, RH_DRAW_LABOR},
        {"negatives", (int)options->negatives, RH_NEGATIVES_TRIPLET},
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

static rh_status check_combinations(const rh_sampler_options *options)
{
    bool last = options->temporal == RH_TEMPORAL_LAST;
    bool labor = options->draw == RH_DRAW_LABOR;
    bool links = options->seed_kind == RH_EDGE;
    bool negatives = options->negatives != RH_NEGATIVES_NONE;
    const struct {
        bool broken;
        const char *rule;
    } rules[] = {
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
        {options->degree_weight_attr && !options->degrees, "degree_weight_attr needs degrees"},
        {options->degrees && options->time_attr,
         "degrees cannot be combined with time_attr, as they count edges later than the seed"},
        {options->strict_time && !options->time_attr, "strict_time needs time_attr"},
        {options->time_window && !options->time_attr, "time_window needs time_attr"},
        {negatives && !links, "negatives need seeds that are links"},
        {options->exclude_targets && !links, "exclude_targets needs seeds that are links"},
        {options->strict_negatives && !negatives, "strict_negatives needs negatives"},
        {options->negative_weight_attr && !negatives, "negative_weight_attr needs negatives"},
        {options->reverse_type && !options->exclude_targets, "reverse_type needs exclude_targets"},
    };
    for (size_t i = 0; i < RH_I_COUNT_OF(rules); i++)
        if (rules[i].broken)
            return rh_i_fail(RH_ERR_ARGUMENT, "%s", rules[i].rule);
    return RH_OK;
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
    return type->index == plan->seed_type->target ||
           (type->index == plan->seed_type->source &&
            plan->options.negatives == RH_NEGATIVES_BINARY);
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

static rh_status read_seed_type(rh_i_plan *plan, const rh_sampler_options *options)
{
    rh_status status = rh_schema_find_type(plan->graph->schema, options->seed_kind,
                                           options->seed_type, &plan->seed_type);
    return status == RH_OK ? RH_OK : rh_i_fail(status, "seed_type: %s", rh_last_error());
}

static void clear_pointers(rh_sampler_options *options)
{
    options->fanout = NULL;
    options->type_fanouts = NULL;
    options->attrs = NULL;
    options->time_window = NULL;
    options->seed_type = options->reverse_type = NULL;
    options->weight_attr = options->mask_attr = options->time_attr = NULL;
    options->negative_weight_attr = options->degree_weight_attr = NULL;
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
        status = check_ranges(&given);
    if (status == RH_OK)
        status = check_combinations(&given);
    if (status == RH_OK)
        status = list_types(plan);
    for (size_t i = 0; i < RH_I_COUNT_OF(readers) && status == RH_OK; i++)
        status = readers[i](plan, &given);
    if (status == RH_OK && given.time_attr)
        status = rh_i_plan_read_time_units(plan);
    if (status == RH_OK)
        status = plan_find_reverses(plan, given.reverse_type);
    return status == RH_OK ? plan_describe(plan) : status;
}

void rh_i_plan_free(rh_i_plan *plan)
{
    free(plan->types);
    free(plan->by_name);
    free(plan->attrs);
    free(plan->mirror_attrs);
    free(plan->fanouts);
    rh_i_buffer_free(&plan->settings);
    *plan = (rh_i_plan){0};
}
