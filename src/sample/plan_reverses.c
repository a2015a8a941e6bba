/* Which edge types hold the reverses of which, for bidirectional batches, exclusion and labels; and
 * the reversed graph, on which hops along out-edges run. */
#include "sample/plan.h"

#include <stdlib.h>
#include <string.h>

#include "store/query/transpose.h"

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

int rh_i_plan_reverse_by_name(const rh_i_plan *plan, const rh_type_info *type)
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
        if (!runs_against(type, plan->types[i].info) || plan->types[i].withheld)
            continue;
        if (found >= 0)
            return -1;
        found = i;
    }
    return found;
}

static void find_mirror(const rh_i_plan *plan, rh_i_type_plan *type)
{
    type->mirror = rh_i_plan_reverse_by_name(plan, type->info);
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

/* Likewise for anchors, where most graphs have some type that runs against the labels. */
static void warn_of_label_reverses(const rh_i_plan *plan, const rh_type_info *labels)
{
    bool is_induced = plan->options.subgraph == RH_SUBGRAPH_INDUCED; /* Whatever the fan-out. */
    for (const rh_i_type_plan *type = plan->types; type < plan->types + plan->type_count; type++)
        if (runs_against(labels, type->info) && type->info->count == labels->count &&
            labels->count > 0 && rh_i_plan_follows(plan, type))
            rh_i_log(plan->graph->world, RH_LOG_WARNING,
                     "%s has as many edges as %s, and carries messages; if they are the labels' "
                     "reverses, give it %sthe labels' relation prefixed by rev_",
                     type->info->name, labels->name, is_induced ? "" : "a fan-out of 0, or ");
}

static rh_status find_excluded_reverse(rh_i_plan *plan, const char *name)
{
    if (!name) {
        plan->reverse_type = rh_i_plan_reverse_by_name(plan, plan->seed_type);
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

rh_status rh_i_plan_find_reverses(rh_i_plan *plan, const char *reverse_type)
{
    plan->reverse_type = -1;
    bool mirrors = plan->options.subgraph == RH_SUBGRAPH_BIDIRECTIONAL;
    for (int i = plan->graph->schema->node_type_count; mirrors && i < plan->type_count; i++)
        if (!plan->types[i].withheld)
            find_mirror(plan, &plan->types[i]);
    for (int i = 0; i < plan->label_type_count; i++)
        warn_of_label_reverses(plan, plan->types[plan->label_types[i]].info);
    rh_status status =
        plan->options.exclude_targets ? find_excluded_reverse(plan, reverse_type) : RH_OK;
    for (size_t i = 0; i < plan->attr_count && status == RH_OK; i++)
        status = find_mirror_attr(plan, i);
    return status;
}

typedef struct renamed {
    const rh_type_info *type;
    rh_i_buffer name;
} renamed;

static int compare_names(const void *a, const void *b)
{
    return strcmp(((const renamed *)a)->name.data, ((const renamed *)b)->name.data);
}

/* The order of edge types decides a batch, so take that of their names in the reversed graph. */
static rh_status order_as_reversed(rh_i_plan *plan)
{
    int first = plan->graph->schema->node_type_count;
    size_t count = (size_t)(plan->type_count - first);
    renamed *types = rh_i_alloc(count, sizeof *types);
    if (!types)
        return RH_ERR_NOMEM;
    rh_status status = RH_OK;
    for (size_t i = 0; i < count && status == RH_OK; i++) {
        const rh_type_info *type = types[i].type = plan->by_name[(size_t)first + i];
        rh_i_bytes relation = relation_of(plan, type);
        status = rh_i_buffer_print(&types[i].name, "%s__%.*s__%s",
                                   plan->types[type->target].info->name, (int)relation.size,
                                   relation.data, plan->types[type->source].info->name);
    }
    if (status == RH_OK)
        qsort(types, count, sizeof *types, compare_names);
    for (int place = first; place < plan->type_count && status == RH_OK; place++) {
        plan->by_name[place] = types[place - first].type;
        plan->types[plan->by_name[place]->index].place = place;
    }
    for (size_t i = 0; i < count; i++)
        rh_i_buffer_free(&types[i].name);
    free(types);
    return status;
}

rh_status rh_i_plan_orient(rh_i_plan *plan)
{
    bool out = plan->options.direction == RH_DIRECTION_OUT;
    for (int i = plan->graph->schema->node_type_count; i < plan->type_count; i++) {
        rh_i_type_plan *type = &plan->types[i];
        type->out = out;
        if (out || type->withheld)
            type->wide |= rh_i_is_wide(plan->types[type->info->target].info->count);
        type->reversed = rh_i_type_towards(type->info, true);
        if (out)
            type->info = &type->reversed;
    }
    return out ? order_as_reversed(plan) : RH_OK;
}
