/* The nodes that an update adds, and what it gives for nodes. */
#include <inttypes.h>
#include <stdlib.h>

#include "array/views.h"
#include "ingest/resolve/graphs.h"
#include "ingest/resolve/id_usage.h"
#include "ingest/resolve/resolve.h"
#include "ingest/update/attrs.h"
#include "ingest/update/sets.h"
#include "ingest/update/update.h"

void rh_i_update_begin(rh_i_staging *staging)
{
    staging->has_stored_keys = true;
    for (int kind = RH_NODE; kind <= RH_EDGE; kind++) {
        for (int i = 0; i < staging->graph->type_count[kind]; i++) {
            rh_i_input_type *type = staging->graph->types[kind][i];
            type->is_stored = true;
            type->stored_count = type->count;
            staging->has_stored_keys &= kind == RH_EDGE || type->keys;
        }
    }
}

static rh_i_input_item *find_item(const rh_i_staging *staging, const rh_i_input_type *type,
                                  rh_i_role role)
{
    rh_i_input_item *item = NULL;
    for (size_t i = 0; (item = rh_i_staging_at(staging, i)); i++)
        if (item->owner == type && item->role == role)
            break;
    return item;
}

/* The ids past the stored ones. */
typedef struct new_ids {
    int64_t first, largest, mentions;
    rh_i_array *reading;
    rh_i_array *array; /* Where the largest is. */
    int64_t row;
} new_ids;

static rh_status note_new_ids(void *user, int64_t first, size_t count, void *rows)
{
    new_ids *found = user;
    const int64_t *ids = rows;
    for (size_t i = 0; i < count; i++) {
        found->mentions += ids[i] >= found->first;
        if (ids[i] > found->largest) {
            found->largest = ids[i];
            found->array = found->reading;
            found->row = first + (int64_t)i;
        }
    }
    return RH_OK;
}

/* Edges and tables add nodes. Nothing can take them away again, so a wild id is refused. */
static rh_status count_by_ids(const rh_i_staging *staging, rh_i_input_type *type)
{
    new_ids found = {.first = type->count, .largest = type->count - 1};
    rh_status status = RH_OK;
    rh_i_input_item *item = NULL;
    for (size_t i = 0; (item = rh_i_staging_at(staging, i)); i++) {
        const bool adds = item->role == RH_I_ROLE_EDGES || item->given_as == RH_I_ROLE_NODE_TABLE;
        for (int end = 0; status == RH_OK && adds && end < 2 && item->ids[end]; end++) {
            if (rh_i_staging_end(staging, item, end) != type)
                continue;
            type->count = item->extents[end] > type->count ? item->extents[end] : type->count;
            status = rh_i_view_cast(&item->ids[end], RH_INT64, NULL);
            found.reading = item->ids[end];
            if (status == RH_OK)
                status = rh_i_array_each(found.reading, note_new_ids, &found);
        }
    }
    if (status != RH_OK || found.largest < type->count)
        return status;
    const int64_t beyond = found.largest - found.first;
    rh_i_location place;
    if (beyond / 2 > found.mentions && beyond > found.first)
        return rh_i_fail(RH_ERR_RANGE,
                         "%s: the id %" PRId64 " would add to the %" PRId64 " nodes of '%s' even "
                         "more, most of them unused, since ids are row numbers; if that is meant, "
                         "give --node-count",
                         rh_i_array_locate(found.array, found.row, &place),
                         found.largest + rh_i_view_first_id(found.array), found.first, type->name);
    type->count = found.largest + 1;
    return RH_OK;
}

static rh_status count_new_type(const rh_i_staging *staging, rh_i_input_type *type)
{
    rh_i_input_item *counter = (rh_i_input_item *)rh_i_staging_without_ids(staging, type);
    if (!counter)
        return rh_i_id_usage_count(staging, type);
    const bool has_blanks = counter->blank_rows[0] + counter->blank_rows[1] > 0;
    rh_status status = has_blanks ? rh_i_blank_rows_add(staging, counter, -1) : RH_OK;
    type->count = counter->values->rows;
    return status;
}

/* A type that only an attribute or a set names most likely holds a typing error. */
static bool is_meant(const rh_i_staging *staging, const rh_i_input_type *type)
{
    const rh_i_input_item *item = NULL;
    for (size_t i = 0; (item = rh_i_staging_at(staging, i)); i++) {
        if (item->role == RH_I_ROLE_EDGES
                ? rh_i_staging_end(staging, item, 0) == type ||
                      rh_i_staging_end(staging, item, 1) == type
                : item->owner == type &&
                      (item->role == RH_I_ROLE_COUNT || item->given_as == RH_I_ROLE_NODE_TABLE))
            return true;
    }
    return type->is_stored;
}

static rh_status count_nodes(const rh_i_staging *staging, rh_i_input_type *type)
{
    const rh_i_input_item *said = find_item(staging, type, RH_I_ROLE_COUNT);
    if (!is_meant(staging, type))
        return rh_i_fail(RH_ERR_NOT_FOUND,
                         "the data set has no node type '%s'; a new one needs --nodes, --edges or "
                         "--node-count",
                         type->name);
    if (said && (type->keys ? said->count != type->count : said->count < type->stored_count))
        return rh_i_fail(RH_ERR_ARGUMENT,
                         "the count of nodes is given as %" PRId64 ", but '%s' has %" PRId64
                         "%s; it counts the stored and the new together",
                         said->count, type->name, type->count, type->keys ? " keys" : " already");
    if (said)
        type->count = said->count;
    if (said || type->keys)
        return RH_OK;
    return type->is_stored ? count_by_ids(staging, type) : count_new_type(staging, type);
}

static rh_status take_map(const rh_i_staging *staging, rh_i_input_item *item,
                          const rh_i_coverage *coverage)
{
    rh_i_input_type *type = item->owner;
    if (type->map)
        return rh_i_fail(RH_ERR_ARGUMENT, "'%s' has two maps", type->name);
    type->map = rh_i_array_share(item->values);
    rh_status status = rh_i_view_cast(&type->map, RH_INT64, NULL);
    return status == RH_OK
               ? rh_i_rows_complete(staging->task, type, coverage, NULL, &(int64_t){-1}, &type->map)
               : status;
}

static rh_status take_rows(const rh_i_staging *staging, rh_i_input_item *item,
                           const rh_i_coverage *coverage)
{
    rh_i_input_type *type = item->owner;
    if (item->role == RH_I_ROLE_MAP)
        return take_map(staging, item, coverage);
    const bool is_extended =
        coverage->stored_rows == 0 && rh_i_named_find(&type->attrs, item->name);
    rh_status status = rh_i_attr_update_from(staging, item, coverage);
    const rh_i_named *attr = rh_i_named_find(&type->attrs, item->name);
    return status == RH_OK && attr ? rh_i_set_follow_mask(staging, type, attr, is_extended)
                                   : status;
}

/* Features are often saved in the order of their table, which need not be that of the ids. */
static rh_status check_order(const rh_i_staging *staging, const rh_i_input_item *table,
                             const rh_i_coverage *coverage)
{
    const rh_i_input_item *attr = rh_i_staging_without_ids(staging, table->owner);
    if (!attr || !coverage->ids || table->given_as != RH_I_ROLE_NODE_TABLE ||
        attr->values->rows != coverage->rows)
        return RH_OK;
    return rh_i_fail(RH_ERR_ARGUMENT,
                     "the rows of %s could follow the ids of '%s', or the other order of %s; give "
                     "them a column of ids, or update them by themselves",
                     rh_i_array_label(attr->values), table->owner->name,
                     rh_i_array_label(table->ids[0]));
}

static rh_status take_table(const rh_i_staging *staging, rh_i_input_item *table)
{
    rh_i_coverage coverage;
    rh_status status = rh_i_cover_ids(table, &coverage);
    if (status == RH_OK)
        status = check_order(staging, table, &coverage);
    rh_i_input_item *item = NULL;
    for (size_t i = 0; status == RH_OK && (item = rh_i_staging_at(staging, i)); i++)
        if (item != table && item->order == table->order)
            status = take_rows(staging, item, &coverage);
    free(coverage.has_row);
    return status;
}

static rh_status take_item(const rh_i_staging *staging, rh_i_input_item *item)
{
    if (item->role == RH_I_ROLE_NODE_TABLE)
        return take_table(staging, item);
    if (item->role == RH_I_ROLE_SET)
        return rh_i_set_update(staging, item);
    if (item->role == RH_I_ROLE_COUNT || item->order)
        return RH_OK;
    rh_i_coverage coverage;
    rh_status status = rh_i_cover_in_order(staging, item, &coverage);
    return status == RH_OK ? take_rows(staging, item, &coverage) : status;
}

static rh_status update_type(const rh_i_staging *staging, rh_i_input_type *type)
{
    rh_status status = count_nodes(staging, type);
    if (status == RH_OK && staging->graph_sizes && type->count > type->stored_count)
        return rh_i_fail(RH_ERR_UNSUPPORTED,
                         "nodes and graphs cannot be added to a data set of whole graphs, but the "
                         "input has %" PRId64 " of '%s', where %" PRId64 " are stored",
                         type->count, type->name, type->stored_count);
    if (status == RH_OK && (size_t)type->count / 8 > staging->task->memory)
        return rh_i_fail(RH_ERR_LIMIT, "the %" PRId64 " nodes of '%s' do not fit in --memory",
                         type->count, type->name);
    rh_i_input_item *item = NULL;
    for (size_t i = 0; status == RH_OK && (item = rh_i_staging_at(staging, i)); i++)
        if (item->owner == type)
            status = take_item(staging, item);
    for (int i = 0; status == RH_OK && i < type->attrs.count; i++) {
        rh_i_named *attr = &type->attrs.items[i];
        if (rh_i_item_named(staging, type, RH_I_ROLE_NODE_ATTR, attr->name) ||
            attr == rh_i_input_graph_ranges(staging->graph))
            continue;
        status = rh_i_attr_carry(staging, type, attr);
        if (status == RH_OK)
            status = rh_i_set_follow_mask(staging, type, attr, true);
    }
    return status;
}

rh_status rh_i_update_nodes(const rh_i_staging *staging)
{
    rh_status status = RH_OK;
    for (int i = 0; status == RH_OK && i < staging->graph->type_count[RH_NODE]; i++)
        status = update_type(staging, staging->graph->types[RH_NODE][i]);
    return status;
}
