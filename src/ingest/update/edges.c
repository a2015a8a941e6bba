/* The edges that an update adds, what it gives for edges, and their reverses. */
#include <inttypes.h>
#include <stdlib.h>

#include "array/cursor.h"
#include "array/views.h"
#include "ingest/resolve/resolve.h"
#include "ingest/update/attrs.h"
#include "ingest/update/update.h"
#include "util/random.h"

#define BOTH_WAYS "--undirected adds the reverses of the new ones, and --directed leaves them out"

static bool has_new_edges(const rh_i_input_type *type)
{
    return type->count > type->stored_count;
}

static rh_status append_edges(rh_i_input_type *type, rh_i_array *sources, rh_i_array *targets)
{
    if (sources->rows == 0 && type->sources)
        return RH_OK;
    rh_status status = rh_i_view_append(&type->sources, sources);
    if (status == RH_OK)
        status = rh_i_view_append(&type->targets, targets);
    if (status == RH_OK)
        type->count = type->sources->rows;
    return status;
}

static rh_status take_edges(const rh_i_staging *staging, rh_i_input_item *item)
{
    rh_status status = RH_OK;
    for (int end = 0; status == RH_OK && end < 2; end++) {
        const rh_i_input_type *nodes = rh_i_staging_end(staging, item, end);
        status = rh_i_view_ids(&item->ids[end], nodes->name, nodes->count);
    }
    return status == RH_OK ? append_edges(item->owner, item->ids[0], item->ids[1]) : status;
}

/* The ends of a type's edges from first on. The caller releases them, also after a failure. */
static rh_status ends_from(const rh_i_input_type *type, int64_t first, rh_i_input_type *out)
{
    *out = (rh_i_input_type){.name = type->name,
                             .count = type->count - first,
                             .source = type->source,
                             .target = type->target,
                             .sources = rh_i_array_share(type->sources),
                             .targets = rh_i_array_share(type->targets)};
    rh_status status = rh_i_rows_from(&out->sources, first);
    return status == RH_OK ? rh_i_rows_from(&out->targets, first) : status;
}

static void release_ends(rh_i_input_type *ends)
{
    rh_i_array_release(&ends->sources);
    rh_i_array_release(&ends->targets);
}

/* Rows with ends are joined to all the edges if they are as many, and otherwise to the new ones. */
static rh_status join_on_ends(const rh_i_staging *staging, rh_i_input_item *item)
{
    rh_i_input_type *type = item->owner;
    const bool is_for_new = has_new_edges(type) && item->values->rows != type->count;
    rh_i_input_type ends;
    rh_status status = ends_from(type, is_for_new ? type->stored_count : 0, &ends);
    item->owner = &ends;
    if (status == RH_OK)
        status = rh_i_edge_join(staging, item);
    item->owner = type;
    release_ends(&ends);
    return status;
}

static rh_status take_attr(const rh_i_staging *staging, rh_i_input_item *item)
{
    if (!item->owner->sources)
        return rh_i_fail(RH_ERR_NOT_FOUND, "%s is an attribute of '%s', which has no edges",
                         rh_i_array_label(item->values), item->owner->name);
    rh_i_coverage coverage;
    rh_status status = item->ids[0] ? join_on_ends(staging, item) : RH_OK;
    if (status == RH_OK)
        status = rh_i_cover_in_order(staging, item, &coverage);
    return status == RH_OK ? rh_i_attr_update_from(staging, item, &coverage) : status;
}

/* A data set does not record that it is undirected, but its edges show it. */

typedef struct symmetry {
    int64_t end;
    uint64_t difference; /* The hashes of the edges less those of their reverses. */
    bool has_links;      /* Not all are self-loops. */
} symmetry;

static rh_status hash_edges(void *user, const rh_i_row_block *block)
{
    symmetry *found = user;
    const uint64_t *sources = block->rows[0];
    const uint64_t *targets = block->rows[1];
    for (size_t i = 0; i < block->count && block->first + (int64_t)i < found->end; i++) {
        found->difference +=
            rh_i_subkey(sources[i], targets[i]) - rh_i_subkey(targets[i], sources[i]);
        found->has_links |= sources[i] != targets[i];
    }
    return RH_OK;
}

static rh_status find_symmetry(const rh_i_task *task, const rh_i_input_type *type, int64_t first,
                               int64_t end, symmetry *out)
{
    *out = (symmetry){.end = end - first};
    rh_i_progress progress = {.task = task};
    rh_i_input_type ends;
    rh_status status = ends_from(type, first, &ends);
    if (status == RH_OK)
        status = rh_i_progress_start(&progress, "looking for reverse edges", ends.count);
    if (status == RH_OK)
        status = rh_i_walk(&progress, 1, ends.sources, ends.targets, hash_edges, out);
    release_ends(&ends);
    return status;
}

static rh_status fail_directed(const rh_i_input_type *type)
{
    return rh_i_fail(
        RH_ERR_ARGUMENT,
        "not every stored edge of '%s' has its reverse, so --undirected would treat the new ones "
        "differently; leave it out, and list any reverses that they are to have",
        type->name);
}

static rh_status reverse_within(const rh_i_staging *staging, rh_i_input_type *type)
{
    symmetry stored;
    rh_status status = find_symmetry(staging->task, type, 0, type->stored_count, &stored);
    if (status != RH_OK)
        return status;
    return stored.difference == 0 ? rh_i_edges_append_reverses(staging->task, type)
                                  : fail_directed(type);
}

static rh_status check_within(const rh_i_staging *staging, const rh_i_input_type *type)
{
    symmetry found;
    rh_status status = find_symmetry(staging->task, type, type->stored_count, type->count, &found);
    if (status != RH_OK || found.difference == 0)
        return status;
    status = find_symmetry(staging->task, type, 0, type->stored_count, &found);
    if (status != RH_OK || found.difference != 0 || !found.has_links)
        return status;
    return rh_i_fail(RH_ERR_ARGUMENT, "each stored edge of '%s' has its reverse; " BOTH_WAYS,
                     type->name);
}

/* The type that has the reverses of one between two node types, or NULL. It is added if adds. */
static rh_status find_reverse(const rh_i_staging *staging, const rh_i_input_type *type, bool adds,
                              rh_i_input_type **out)
{
    rh_i_input_graph *graph = staging->graph;
    char *name = rh_i_edges_reverse_name(graph, type);
    if (!name)
        return RH_ERR_NOMEM;
    const int index = rh_i_input_graph_find(graph, RH_EDGE, name);
    *out = index >= 0 ? graph->types[RH_EDGE][index] : NULL;
    rh_status status = !*out && adds ? rh_i_input_graph_type(graph, RH_EDGE, name, out) : RH_OK;
    free(name);
    return status;
}

static rh_status check_between(const rh_i_staging *staging, const rh_i_input_type *type)
{
    rh_i_input_type *reverse = NULL;
    rh_status status = find_reverse(staging, type, false, &reverse);
    if (status != RH_OK || !reverse || !type->is_stored || !reverse->is_stored ||
        reverse->stored_count != type->stored_count || reverse->count == type->count)
        return status;
    return rh_i_fail(RH_ERR_ARGUMENT, "'%s' has the reverses of the edges of '%s'; " BOTH_WAYS,
                     reverse->name, type->name);
}

static bool is_given(const rh_i_staging *staging, const rh_i_input_type *type)
{
    const rh_i_input_item *item = NULL;
    for (size_t i = 0; (item = rh_i_staging_at(staging, i)); i++)
        if (item->owner == type)
            return true;
    return false;
}

/* The reverse type is given the rows that this one was given, and those that filled its gaps. */
static rh_status mirror_attr(const rh_i_staging *staging, const rh_i_input_type *type,
                             const rh_i_named *attr, rh_i_input_type *reverse)
{
    const rh_i_input_item *item = rh_i_item_named(staging, type, RH_I_ROLE_EDGE_ATTR, attr->name);
    const bool is_known = rh_i_named_find(&reverse->attrs, attr->name) != NULL;
    if (!item && !is_known)
        return RH_OK;
    const bool is_whole = !is_known || (item && item->values->rows == type->count);
    const int64_t first = is_whole ? 0 : type->stored_count;
    const rh_i_coverage coverage = {type->stored_count - first, .rows = type->count - first};
    rh_i_named given = *attr;
    given.array = rh_i_array_share(attr->array);
    rh_status status = rh_i_rows_from(&given.array, first);
    if (status == RH_OK)
        status = rh_i_attr_update(staging, reverse, &given, &coverage);
    rh_i_array_release(&given.array);
    return status;
}

static rh_status mirror(const rh_i_staging *staging, const rh_i_input_type *type,
                        rh_i_input_type *reverse)
{
    if (is_given(staging, reverse))
        return rh_i_fail(RH_ERR_EXISTS,
                         "--undirected would make '%s' from '%s', but it is given too",
                         reverse->name, type->name);
    rh_i_input_type added;
    rh_status status = ends_from(type, type->stored_count, &added);
    if (status == RH_OK)
        status = append_edges(reverse, added.targets, added.sources);
    release_ends(&added);
    for (int i = 0; status == RH_OK && i < reverse->attrs.count; i++)
        if (!rh_i_named_find(&type->attrs, reverse->attrs.items[i].name))
            status = rh_i_attr_carry(staging, reverse, &reverse->attrs.items[i]);
    for (int i = 0; status == RH_OK && i < type->attrs.count; i++)
        status = mirror_attr(staging, type, &type->attrs.items[i], reverse);
    return status;
}

static rh_status reverse_between(const rh_i_staging *staging, const rh_i_input_type *type)
{
    rh_i_input_type *reverse = NULL;
    rh_status status = find_reverse(staging, type, type->stored_count == 0, &reverse);
    if (status == RH_OK && reverse && reverse->stored_count == type->stored_count)
        return mirror(staging, type, reverse);
    return status == RH_OK && has_new_edges(type) ? fail_directed(type) : status;
}

/* Those for which no rows are given. */
static rh_status carry_attrs(const rh_i_staging *staging, rh_i_input_type *type)
{
    rh_status status = RH_OK;
    for (int i = 0; status == RH_OK && i < type->attrs.count; i++) {
        rh_i_named *attr = &type->attrs.items[i];
        if (!rh_i_item_named(staging, type, RH_I_ROLE_EDGE_ATTR, attr->name))
            status = rh_i_attr_carry(staging, type, attr);
    }
    return status;
}

static rh_status settle_reverses(const rh_i_staging *staging, rh_i_input_type *type)
{
    const bool is_undirected = rh_i_staging_setting(staging, RH_I_UNDIRECTED, NULL) != NULL;
    if (rh_i_input_has(staging->input, RH_I_DIRECTED))
        return is_undirected
                   ? rh_i_fail(RH_ERR_ARGUMENT, "give --directed or --undirected, not both")
                   : RH_OK;
    if (type->source != type->target && is_undirected)
        return is_given(staging, type) ? reverse_between(staging, type) : RH_OK;
    if (type->source != type->target)
        return check_between(staging, type);
    if (!has_new_edges(type))
        return RH_OK;
    return is_undirected ? reverse_within(staging, type) : check_within(staging, type);
}

rh_status rh_i_update_edges(const rh_i_staging *staging)
{
    const rh_i_input_graph *graph = staging->graph;
    const int given = graph->type_count[RH_EDGE];
    rh_status status = RH_OK;
    rh_i_input_item *item = NULL;
    for (size_t i = 0; status == RH_OK && (item = rh_i_staging_at(staging, i)); i++)
        if (item->role == RH_I_ROLE_EDGES)
            status = take_edges(staging, item);
    for (size_t i = 0; status == RH_OK && (item = rh_i_staging_at(staging, i)); i++)
        if (item->role == RH_I_ROLE_EDGE_ATTR)
            status = take_attr(staging, item);
    for (int i = 0; status == RH_OK && i < given; i++)
        status = carry_attrs(staging, graph->types[RH_EDGE][i]);
    for (int i = 0; status == RH_OK && i < given; i++)
        status = settle_reverses(staging, graph->types[RH_EDGE][i]);
    const bool merges = rh_i_staging_setting(staging, RH_I_MERGE_EDGES, NULL) != NULL;
    for (int i = 0; status == RH_OK && merges && i < graph->type_count[RH_EDGE]; i++)
        if (has_new_edges(graph->types[RH_EDGE][i]))
            status = rh_i_edges_merge(staging->task, graph->types[RH_EDGE][i]);
    return status;
}
