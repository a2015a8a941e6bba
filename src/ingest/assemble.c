#include "ingest/assemble.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/dtype.h"
#include "format/schema.h"
#include "ingest/census.h"
#include "ingest/join.h"
#include "ingest/spill.h"
#include "ingest/views.h"

#define NO_EDGES "the input has no edges: name an array edge_index, or give --edges"

static rh_kind kind_of(const rh_i_piece *piece)
{
    return piece->role <= RH_I_ROLE_EDGE_ATTR ? RH_EDGE : RH_NODE;
}

static const char *label_of(const rh_i_piece *piece)
{
    const rh_i_array *array = piece->values ? piece->values : piece->ids[0];
    return array ? rh_i_array_label(array) : "the count of nodes";
}

/* The owner of a piece that names none: the only type of its kind, or else a new one. */
static rh_status default_type(rh_i_whole *whole, rh_kind kind, rh_i_whole_type **out)
{
    if (whole->type_count[kind] > 1 ||
        (kind == RH_EDGE && whole->type_count[kind] == 0 && whole->type_count[RH_NODE] > 1))
        return rh_i_fail(RH_ERR_ARGUMENT, "the graph has several types, such as '%s', so name one",
                         whole->types[whole->type_count[kind] ? kind : RH_NODE][0]->name);
    if (whole->type_count[kind] == 1) {
        *out = whole->types[kind][0];
        return RH_OK;
    }
    const char *node =
        whole->type_count[RH_NODE] ? whole->types[RH_NODE][0]->name : RH_I_DEFAULT_NODE_TYPE;
    char *name = kind == RH_EDGE ? rh_i_format("%s__to__%s", node, node) : rh_i_copy_text(node);
    rh_status status = name ? rh_i_whole_type_named(whole, kind, name, out) : RH_ERR_NOMEM;
    free(name);
    return status;
}

static rh_status place(rh_i_whole *whole, rh_i_piece *piece)
{
    if (piece->role == RH_I_ROLE_MAP && piece->type &&
        rh_i_whole_find(whole, RH_NODE, piece->type) < 0)
        return rh_i_fail(RH_ERR_NOT_FOUND, "there is no node type '%s'", piece->type);
    return piece->type ? rh_i_whole_type_named(whole, kind_of(piece), piece->type, &piece->owner)
                       : default_type(whole, kind_of(piece), &piece->owner);
}

/* Pieces that name a type go first, nodes before edges, and maps go last, as they add no type. */
static int turn_of(const rh_i_piece *piece)
{
    if (piece->role == RH_I_ROLE_MAP)
        return 3;
    return piece->type ? kind_of(piece) == RH_EDGE : 2;
}

rh_status rh_i_draft_place(rh_i_draft *draft)
{
    rh_status status = RH_OK;
    rh_i_piece *piece = NULL;
    for (int turn = 0; turn <= 3; turn++)
        for (size_t i = 0; status == RH_OK && (piece = rh_i_draft_at(draft, i)); i++)
            if (turn_of(piece) == turn)
                status = rh_i_blame(place(draft->whole, piece), label_of(piece));
    if (status == RH_OK && draft->whole->type_count[RH_NODE] == 0)
        return rh_i_fail(RH_ERR_ARGUMENT, "there is no graph: give an input, or --edges");
    return status;
}

/* Edges given in several pieces follow one another. */
static rh_status add_edges(const rh_i_draft *draft, rh_i_piece *piece)
{
    rh_i_whole_type *type = piece->owner;
    rh_i_array **ends[2] = {&type->sources, &type->targets};
    rh_status status = RH_OK;
    if (type->attrs.count > 0)
        return rh_i_fail(RH_ERR_EXISTS, "%s: '%s' has its edges already", label_of(piece),
                         type->name);
    for (int end = 0; status == RH_OK && end < 2; end++) {
        const rh_i_whole_type *nodes = rh_i_draft_end(draft, piece, end);
        status = rh_i_view_ids(&piece->ids[end], nodes->name, nodes->count);
        if (status == RH_OK)
            status = rh_i_view_append(ends[end], piece->ids[end]);
    }
    if (status == RH_OK)
        type->count = type->sources->rows;
    return status;
}

static int64_t rows_of(const rh_i_piece *piece)
{
    if (piece->role == RH_I_ROLE_COUNT)
        return piece->count;
    return piece->values && !piece->order ? piece->values->rows : -1;
}

/* The first piece to tell how many nodes a type has, a map aside. */
static const rh_i_piece *find_counter(const rh_i_draft *draft, const rh_i_whole_type *type)
{
    const rh_i_piece *piece = NULL;
    for (size_t i = 0; (piece = rh_i_draft_at(draft, i)); i++)
        if (piece->owner == type && piece->role != RH_I_ROLE_MAP &&
            (kind_of(piece) == RH_NODE ? rows_of(piece) >= 0 : piece->role == RH_I_ROLE_EDGES))
            break;
    return piece;
}

static rh_status count_nodes(rh_i_draft *draft, rh_i_whole_type *type)
{
    const rh_i_piece *counter = find_counter(draft, type);
    if (!counter)
        return rh_i_census_count(draft, type);
    type->count = rows_of(counter);
    return RH_OK;
}

static rh_status check_length(const rh_i_draft *draft, const rh_i_piece *piece)
{
    const rh_i_whole_type *type = piece->owner;
    if (rows_of(piece) < 0 || rows_of(piece) == type->count)
        return RH_OK;
    if (type->count < 0)
        return rh_i_fail(RH_ERR_FORMAT, "%s is an attribute of '%s', which has no edge_index",
                         label_of(piece), type->name);
    const rh_i_piece *counter = find_counter(draft, type);
    bool cites = counter && counter != piece;
    return rh_i_fail(RH_ERR_FORMAT, "%s has %" PRId64 " rows, but '%s' has %" PRId64 " %s%s%s%s",
                     label_of(piece), rows_of(piece), type->name, type->count,
                     kind_of(piece) == RH_NODE ? "nodes" : "edges", cites ? ", going by " : "",
                     cites ? label_of(counter) : "",
                     draft->whole->type_count[RH_EDGE] == 0 ? "; also, " NO_EDGES : "");
}

static rh_status spill_members(void *user, int64_t first, size_t count, void *rows)
{
    rh_status status = RH_OK;
    for (int64_t id = first; status == RH_OK && id < first + (int64_t)count; id++)
        if (((const int64_t *)rows)[id - first])
            status = rh_i_spill_append(user, &id, sizeof id);
    return status;
}

/* The ids of the rows of a mask that are not zero. */
static rh_status list_members(const rh_i_draft *draft, rh_i_array *mask, rh_i_array **ids)
{
    rh_i_spill spill = {.task = draft->task};
    rh_i_array head = {.dtype = RH_INT64, .label = rh_i_array_label(mask)};
    rh_i_array *flags = rh_i_array_share(mask);
    rh_status status = rh_i_view_cast(&flags, RH_INT64, NULL);
    if (status == RH_OK)
        status = rh_i_array_each(flags, spill_members, &spill);
    rh_i_array_release(&flags);
    return rh_i_spill_finish(&spill, status, &head, ids);
}

static rh_status pass_over(void *user, int64_t first, size_t count, void *rows)
{
    (void)user, (void)first, (void)count, (void)rows;
    return RH_OK;
}

/* A set of ids with a row for each node may well be an attribute or a mask. */
static rh_status check_full_set(const rh_i_draft *draft, const rh_i_piece *piece)
{
    if (!piece->is_named_idx)
        return rh_i_task_notice(
            draft->task,
            "%s has a row for each node, and is read as the ids of the set '%s'; "
            "a mask of 0 and 1 needs --node-attr %s_mask=FILE",
            label_of(piece), piece->name, piece->name);
    rh_status status = rh_i_array_each(piece->ids[0], pass_over, NULL);
    if (status != RH_OK)
        return rh_i_blame_idx(status, piece->type, piece->name);
    return rh_i_task_notice(draft->task,
                            "%s has a row for each node, but its name makes it the node set '%s'; "
                            "for an attribute, rename it or add " RH_I_IDX_OPTION,
                            label_of(piece), piece->name, RH_I_IDX_NAME(piece->type, piece->name));
}

static rh_status add_set(const rh_i_draft *draft, rh_i_piece *piece, const char *name)
{
    rh_i_whole_type *type = piece->owner;
    rh_status status = piece->values ? list_members(draft, piece->values, &piece->ids[0])
                                     : rh_i_view_ids(&piece->ids[0], type->name, type->count);
    if (status == RH_OK && !piece->values && type->count > 0 && piece->ids[0]->rows == type->count)
        status = check_full_set(draft, piece);
    return status == RH_OK
               ? rh_i_blame(rh_i_named_add(&type->sets, name, piece->ids[0]), label_of(piece))
               : status;
}

static bool is_given_as_set(const rh_i_draft *draft, const rh_i_whole_type *type, const char *name)
{
    const rh_i_piece *piece = NULL;
    for (size_t i = 0; (piece = rh_i_draft_at(draft, i)); i++)
        if (piece->owner == type && piece->role == RH_I_ROLE_SET && strcmp(piece->name, name) == 0)
            return true;
    return rh_i_named_find(&type->sets, name) != NULL;
}

/* The node attribute NAME_mask is also the set NAME, whatever kind of file it came from. */
static rh_status add_set_of_mask(const rh_i_draft *draft, rh_i_piece *piece)
{
    size_t stem = rh_i_stem_length(piece->name, "_mask");
    if (stem == 0)
        return RH_OK;
    if (piece->class_names || rh_i_dtype_is_float(piece->values->dtype) ||
        rh_i_array_width(piece->values) != 1)
        return rh_i_task_notice(draft->task,
                                "%s: '%s' gives no node set, as it is not one boolean or integer "
                                "for each node (see --node-set)",
                                label_of(piece), piece->name);
    char *name = rh_i_format("%.*s", (int)stem, piece->name);
    if (!name)
        return RH_ERR_NOMEM;
    rh_status status =
        is_given_as_set(draft, piece->owner, name)
            ? rh_i_task_notice(draft->task,
                               "%s: '%s' gives no node set, as '%s' is given by itself",
                               label_of(piece), piece->name, name)
            : add_set(draft, piece, name);
    free(name);
    return status;
}

static rh_status add_attr(rh_i_piece *piece)
{
    rh_i_named_list *attrs = &piece->owner->attrs;
    rh_status status = rh_i_named_add(attrs, piece->name, piece->values);
    if (status != RH_OK)
        return rh_i_blame(status, label_of(piece));
    attrs->items[attrs->count - 1].class_count = piece->class_count;
    attrs->items[attrs->count - 1].class_names = piece->class_names;
    piece->class_count = 0;
    piece->class_names = NULL;
    return RH_OK;
}

static rh_status add_map(rh_i_piece *piece)
{
    if (piece->owner->map)
        return rh_i_fail(RH_ERR_ARGUMENT, "'%s' has two maps: %s and %s", piece->owner->name,
                         rh_i_array_label(piece->owner->map), label_of(piece));
    rh_status status = rh_i_view_cast(&piece->values, RH_INT64, NULL);
    return status == RH_OK ? rh_i_array_replace(&piece->owner->map, rh_i_array_share(piece->values))
                           : status;
}

static rh_status add_piece(const rh_i_draft *draft, rh_i_piece *piece)
{
    rh_status status = check_length(draft, piece);
    if (status == RH_OK && piece->role == RH_I_ROLE_NODE_ATTR)
        status = add_set_of_mask(draft, piece);
    if (status != RH_OK)
        return status;
    switch (piece->role) {
    case RH_I_ROLE_EDGE_ATTR:
    case RH_I_ROLE_NODE_ATTR: return add_attr(piece);
    case RH_I_ROLE_SET: return add_set(draft, piece, piece->name);
    case RH_I_ROLE_MAP: return add_map(piece);
    default: return RH_OK;
    }
}

/* A type without nodes needs no map of its own. */
static rh_status check_maps(rh_i_whole *whole)
{
    const rh_i_whole_type *mapped = NULL;
    for (int i = 0; i < whole->type_count[RH_NODE]; i++)
        if (whole->types[RH_NODE][i]->map)
            mapped = whole->types[RH_NODE][i];
    for (int i = 0; mapped && i < whole->type_count[RH_NODE]; i++) {
        rh_i_whole_type *type = whole->types[RH_NODE][i];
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

rh_status rh_i_draft_assemble(rh_i_draft *draft)
{
    rh_i_whole *whole = draft->whole;
    rh_status status = RH_OK;
    rh_i_piece *piece = NULL;
    for (int i = 0; status == RH_OK && i < whole->type_count[RH_NODE]; i++)
        if (whole->types[RH_NODE][i]->count < 0)
            status = count_nodes(draft, whole->types[RH_NODE][i]);
    for (size_t i = 0; status == RH_OK && (piece = rh_i_draft_at(draft, i)); i++)
        if (piece->role == RH_I_ROLE_EDGES)
            status = add_edges(draft, piece);
    for (size_t i = 0; status == RH_OK && (piece = rh_i_draft_at(draft, i)); i++)
        if (piece->role == RH_I_ROLE_NODE_TABLE)
            status = rh_i_join(draft, piece);
    for (size_t i = 0; status == RH_OK && (piece = rh_i_draft_at(draft, i)); i++)
        status = add_piece(draft, piece);
    if (status == RH_OK && whole->type_count[RH_EDGE] == 0)
        status = rh_i_task_notice(draft->task, NO_EDGES);
    return status == RH_OK ? check_maps(whole) : status;
}
