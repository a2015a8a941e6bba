#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "array/spill.h"
#include "array/views.h"
#include "base/dtype.h"
#include "format/schema.h"
#include "ingest/resolve/id_usage.h"
#include "ingest/resolve/resolve.h"

#define NO_EDGES "the input has no edges: name an array edge_index, or give --edges"

static rh_kind kind_of(const rh_i_input_item *item)
{
    return item->role <= RH_I_ROLE_EDGE_ATTR ? RH_EDGE : RH_NODE;
}

static const char *label_of(const rh_i_input_item *item)
{
    const rh_i_array *array = item->values ? item->values : item->ids[0];
    return array ? rh_i_array_label(array) : "the count of nodes";
}

/* The owner of an item that names none: the only type of its kind, or else a new one. */
static rh_status default_type(rh_i_input_graph *graph, rh_kind kind, rh_i_input_type **out)
{
    if (graph->type_count[kind] > 1 ||
        (kind == RH_EDGE && graph->type_count[kind] == 0 && graph->type_count[RH_NODE] > 1))
        return rh_i_fail(RH_ERR_ARGUMENT, "the graph has several types, such as '%s', so name one",
                         graph->types[graph->type_count[kind] ? kind : RH_NODE][0]->name);
    if (graph->type_count[kind] == 1) {
        *out = graph->types[kind][0];
        return RH_OK;
    }
    const char *node =
        graph->type_count[RH_NODE] ? graph->types[RH_NODE][0]->name : RH_I_DEFAULT_NODE_TYPE;
    char *name = kind == RH_EDGE ? rh_i_format("%s__to__%s", node, node) : rh_i_copy_text(node);
    rh_status status = name ? rh_i_input_graph_type(graph, kind, name, out) : RH_ERR_NOMEM;
    free(name);
    return status;
}

static rh_status place(rh_i_input_graph *graph, rh_i_input_item *item)
{
    if (item->role == RH_I_ROLE_MAP && item->type &&
        rh_i_input_graph_find(graph, RH_NODE, item->type) < 0)
        return rh_i_fail(RH_ERR_NOT_FOUND, "there is no node type '%s'", item->type);
    return item->type ? rh_i_input_graph_type(graph, kind_of(item), item->type, &item->owner)
                      : default_type(graph, kind_of(item), &item->owner);
}

/* Items that name a type go first, nodes before edges, and maps go last, as they add no type. */
static int phase_of(const rh_i_input_item *item)
{
    if (item->role == RH_I_ROLE_MAP)
        return 3;
    return item->type ? kind_of(item) == RH_EDGE : 2;
}

rh_status rh_i_staging_place(rh_i_staging *staging)
{
    rh_status status = RH_OK;
    rh_i_input_item *item = NULL;
    for (int phase = 0; phase <= 3; phase++)
        for (size_t i = 0; status == RH_OK && (item = rh_i_staging_at(staging, i)); i++)
            if (phase_of(item) == phase)
                status = rh_i_error_prefix(place(staging->graph, item), label_of(item));
    if (status == RH_OK && staging->graph->type_count[RH_NODE] == 0)
        return rh_i_fail(RH_ERR_ARGUMENT, "there is no graph: give an input, or --edges");
    return status;
}

/* Edges given in several items follow one another. */
static rh_status add_edges(const rh_i_staging *staging, rh_i_input_item *item)
{
    rh_i_input_type *type = item->owner;
    rh_i_array **ends[2] = {&type->sources, &type->targets};
    rh_status status = RH_OK;
    if (type->attrs.count > 0)
        return rh_i_fail(RH_ERR_EXISTS, "%s: '%s' has its edges already", label_of(item),
                         type->name);
    for (int end = 0; status == RH_OK && end < 2; end++) {
        const rh_i_input_type *nodes = rh_i_staging_end(staging, item, end);
        status = rh_i_view_ids(&item->ids[end], nodes->name, nodes->count);
        if (status == RH_OK)
            status = rh_i_view_append(ends[end], item->ids[end]);
    }
    if (status == RH_OK)
        type->count = type->sources->rows;
    return status;
}

static int64_t rows_of(const rh_i_input_item *item)
{
    if (item->role == RH_I_ROLE_COUNT)
        return item->count;
    return item->values && !item->order ? item->values->rows : -1;
}

/* The first item to tell how many nodes a type has, a map aside. */
static const rh_i_input_item *find_counter(const rh_i_staging *staging, const rh_i_input_type *type)
{
    const rh_i_input_item *item = NULL;
    for (size_t i = 0; (item = rh_i_staging_at(staging, i)); i++)
        if (item->owner == type && item->role != RH_I_ROLE_MAP &&
            (kind_of(item) == RH_NODE ? rows_of(item) >= 0 : item->role == RH_I_ROLE_EDGES))
            break;
    return item;
}

static bool has_blank_rows(const rh_i_input_item *item)
{
    return item->blank_rows[0] + item->blank_rows[1] > 0;
}

/* The count of nodes, if an item that is in no doubt of its rows tells it; else -1. */
static int64_t sure_count(const rh_i_staging *staging, const rh_i_input_type *type)
{
    const rh_i_input_item *item = NULL;
    for (size_t i = 0; type->count < 0 && (item = rh_i_staging_at(staging, i)); i++)
        if (item->owner == type && !has_blank_rows(item) && rows_of(item) >= 0)
            return rows_of(item);
    return type->count;
}

static rh_status add_blank_rows(const rh_i_staging *staging, rh_kind kind)
{
    rh_status status = RH_OK;
    rh_i_input_item *item = NULL;
    for (size_t i = 0; status == RH_OK && (item = rh_i_staging_at(staging, i)); i++)
        if (kind_of(item) == kind && has_blank_rows(item))
            status = rh_i_blank_rows_add(staging, item, sure_count(staging, item->owner));
    return status;
}

static rh_status count_nodes(rh_i_staging *staging, rh_i_input_type *type)
{
    const rh_i_input_item *counter = find_counter(staging, type);
    if (!counter)
        return rh_i_id_usage_count(staging, type);
    type->count = rows_of(counter);
    return RH_OK;
}

static rh_status check_length(const rh_i_staging *staging, const rh_i_input_item *item)
{
    const rh_i_input_type *type = item->owner;
    if (rows_of(item) < 0 || rows_of(item) == type->count)
        return RH_OK;
    if (type->count < 0)
        return rh_i_fail(RH_ERR_FORMAT, "%s is an attribute of '%s', which has no edge_index",
                         label_of(item), type->name);
    const rh_i_input_item *counter = find_counter(staging, type);
    bool cites = counter && counter != item;
    return rh_i_fail(RH_ERR_FORMAT, "%s has %" PRId64 " rows, but '%s' has %" PRId64 " %s%s%s%s",
                     label_of(item), rows_of(item), type->name, type->count,
                     kind_of(item) == RH_NODE ? "nodes" : "edges", cites ? ", going by " : "",
                     cites ? label_of(counter) : "",
                     staging->graph->type_count[RH_EDGE] == 0 ? "; also, " NO_EDGES : "");
}

typedef struct member_list {
    rh_i_spill spill;
    int64_t first_id;
} member_list;

static rh_status spill_members(void *user, int64_t first, size_t count, void *rows)
{
    member_list *list = user;
    rh_status status = RH_OK;
    for (size_t i = 0; status == RH_OK && i < count; i++) {
        const int64_t id = list->first_id + first + (int64_t)i;
        if (((const int64_t *)rows)[i])
            status = rh_i_spill_append(&list->spill, &id, sizeof id);
    }
    return status;
}

rh_status rh_i_mask_members(const rh_i_task *task, rh_i_array *mask, int64_t first_id,
                            rh_i_array **ids)
{
    const rh_i_range share = rh_i_group_share(task->group, mask->rows);
    member_list list = {{.task = task, .is_shared = true}, first_id};
    rh_i_array head = {.dtype = RH_INT64, .label = rh_i_array_label(mask)};
    rh_i_array *flags = rh_i_array_share(mask);
    rh_status status = rh_i_view_cast(&flags, RH_INT64, NULL);
    if (status == RH_OK)
        status = rh_i_array_each_in(flags, share.first, share.end, spill_members, &list);
    rh_i_array_release(&flags);
    return rh_i_spill_finish(&list.spill, status, &head, ids);
}

static rh_status ignore_rows(void *user, int64_t first, size_t count, void *rows)
{
    (void)user, (void)first, (void)count, (void)rows;
    return RH_OK;
}

/* A set of ids with a row for each node may well be an attribute or a mask. */
static rh_status check_full_set(const rh_i_staging *staging, const rh_i_input_item *item)
{
    if (!item->is_named_idx)
        return rh_i_task_notice(
            staging->task,
            "%s has a row for each node, and is read as the ids of the set '%s'; "
            "a mask of 0 and 1 needs --node-attr %s_mask=FILE",
            label_of(item), item->name, item->name);
    rh_status status = rh_i_array_each(item->ids[0], ignore_rows, NULL);
    if (status != RH_OK)
        return rh_i_error_idx_hint(status, item->type, item->name);
    return rh_i_task_notice(staging->task,
                            "%s has a row for each node, but its name makes it the node set '%s'; "
                            "for an attribute, rename it or add " RH_I_IDX_OPTION,
                            label_of(item), item->name, RH_I_IDX_NAME(item->type, item->name));
}

static rh_status add_set(const rh_i_staging *staging, rh_i_input_item *item, const char *name)
{
    rh_i_input_type *type = item->owner;
    rh_status status = item->values
                           ? rh_i_mask_members(staging->task, item->values, 0, &item->ids[0])
                           : rh_i_view_ids(&item->ids[0], type->name, type->count);
    if (status == RH_OK && !item->values && type->count > 0 && item->ids[0]->rows == type->count)
        status = check_full_set(staging, item);
    return status == RH_OK
               ? rh_i_error_prefix(rh_i_named_add(&type->sets, name, item->ids[0]), label_of(item))
               : status;
}

static bool is_given_as_set(const rh_i_staging *staging, const rh_i_input_type *type,
                            const char *name)
{
    const rh_i_input_item *item = NULL;
    for (size_t i = 0; (item = rh_i_staging_at(staging, i)); i++)
        if (item->owner == type && item->role == RH_I_ROLE_SET && strcmp(item->name, name) == 0)
            return true;
    return rh_i_named_find(&type->sets, name) != NULL;
}

/* The node attribute NAME_mask is also the set NAME, whatever kind of file it came from. */
static rh_status add_set_of_mask(const rh_i_staging *staging, rh_i_input_item *item)
{
    size_t stem = rh_i_stem_length(item->name, "_mask");
    if (stem == 0)
        return RH_OK;
    if (item->class_names || rh_i_dtype_is_float(item->values->dtype) ||
        rh_i_array_width(item->values) != 1)
        return rh_i_task_notice(staging->task,
                                "%s: '%s' gives no node set, as it is not one boolean or integer "
                                "for each node (see --node-set)",
                                label_of(item), item->name);
    char *name = rh_i_format("%.*s", (int)stem, item->name);
    if (!name)
        return RH_ERR_NOMEM;
    rh_status status =
        is_given_as_set(staging, item->owner, name)
            ? rh_i_task_notice(staging->task,
                               "%s: '%s' gives no node set, as '%s' is given by itself",
                               label_of(item), item->name, name)
            : add_set(staging, item, name);
    free(name);
    return status;
}

static rh_status add_attr(rh_i_input_item *item)
{
    rh_i_named_list *attrs = &item->owner->attrs;
    rh_status status = rh_i_named_add(attrs, item->name, item->values);
    if (status != RH_OK)
        return rh_i_error_prefix(status, label_of(item));
    attrs->items[attrs->count - 1].class_count = item->class_count;
    attrs->items[attrs->count - 1].class_names = item->class_names;
    item->class_count = 0;
    item->class_names = NULL;
    return RH_OK;
}

static rh_status add_map(rh_i_input_item *item)
{
    if (item->owner->map)
        return rh_i_fail(RH_ERR_ARGUMENT, "'%s' has two maps: %s and %s", item->owner->name,
                         rh_i_array_label(item->owner->map), label_of(item));
    rh_status status = rh_i_view_cast(&item->values, RH_INT64, NULL);
    return status == RH_OK ? rh_i_array_replace(&item->owner->map, rh_i_array_share(item->values))
                           : status;
}

static rh_status add_item(const rh_i_staging *staging, rh_i_input_item *item)
{
    rh_status status = check_length(staging, item);
    if (status == RH_OK && item->role == RH_I_ROLE_NODE_ATTR)
        status = add_set_of_mask(staging, item);
    if (status != RH_OK)
        return status;
    switch (item->role) {
    case RH_I_ROLE_EDGE_ATTR:
    case RH_I_ROLE_NODE_ATTR: return add_attr(item);
    case RH_I_ROLE_SET: return add_set(staging, item, item->name);
    case RH_I_ROLE_MAP: return add_map(item);
    default: return RH_OK;
    }
}

/* A type without nodes needs no map of its own. */
static rh_status check_maps(rh_i_input_graph *graph)
{
    const rh_i_input_type *mapped = NULL;
    for (int i = 0; i < graph->type_count[RH_NODE]; i++)
        if (graph->types[RH_NODE][i]->map)
            mapped = graph->types[RH_NODE][i];
    for (int i = 0; mapped && i < graph->type_count[RH_NODE]; i++) {
        rh_i_input_type *type = graph->types[RH_NODE][i];
        if (!type->map && type->count > 0)
            return rh_i_fail(RH_ERR_ARGUMENT, "'%s' has a map, so '%s' needs one: --map %s=FILE",
                             mapped->name, type->name, type->name);
        if (!type->map)
            type->map = rh_i_array_create(&(rh_i_array){.dtype = RH_INT64}, sizeof(rh_i_array));
        if (!type->map)
            return RH_ERR_NOMEM;
    }
    return RH_OK;
}

rh_status rh_i_staging_assemble(rh_i_staging *staging)
{
    rh_i_input_graph *graph = staging->graph;
    rh_status status = add_blank_rows(staging, RH_NODE);
    rh_i_input_item *item = NULL;
    for (int i = 0; status == RH_OK && i < graph->type_count[RH_NODE]; i++)
        if (graph->types[RH_NODE][i]->count < 0)
            status = count_nodes(staging, graph->types[RH_NODE][i]);
    for (size_t i = 0; status == RH_OK && (item = rh_i_staging_at(staging, i)); i++)
        if (item->role == RH_I_ROLE_EDGES)
            status = add_edges(staging, item);
    if (status == RH_OK)
        status = add_blank_rows(staging, RH_EDGE);
    for (size_t i = 0; status == RH_OK && (item = rh_i_staging_at(staging, i)); i++)
        if (item->role == RH_I_ROLE_NODE_TABLE)
            status = rh_i_join(staging, item);
        else if (item->role == RH_I_ROLE_EDGE_ATTR && item->ids[0])
            status = rh_i_edge_join(staging, item);
    for (size_t i = 0; status == RH_OK && (item = rh_i_staging_at(staging, i)); i++)
        status = add_item(staging, item);
    if (status == RH_OK && graph->type_count[RH_EDGE] == 0 && !staging->graph_sizes)
        status = rh_i_task_notice(staging->task, NO_EDGES);
    return status == RH_OK ? check_maps(graph) : status;
}
