#include "ingest/resolve/resolve.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "array/cursor.h"
#include "array/scatter.h"
#include "array/views.h"
#include "base/dtype.h"
#include "ingest/resolve/id_usage.h"

typedef struct join_state {
    const rh_i_staging *staging;
    rh_i_input_type *type;
    rh_i_array *ids; /* Checked against the type. */
    uint8_t *has_row;
    bool is_in_order;
} join_state;

/* A node as the user wrote it. */
static const char *name_node(const join_state *join, int64_t id, rh_i_location *name)
{
    const rh_i_input_type *type = join->type;
    char *key = type->keys ? rh_i_alloc(type->keys->row_bytes + 1, 1) : NULL;
    if (key && rh_i_array_read(type->keys, id, 1, key) == RH_OK)
        snprintf(name->text, sizeof name->text, "'%.100s'", key);
    else
        snprintf(name->text, sizeof name->text, "%" PRId64, id + rh_i_view_first_id(join->ids));
    free(key);
    return name->text;
}

static rh_status fail_repeated(const join_state *join, int64_t row, int64_t id)
{
    rh_i_cursor cursor = {.array = join->ids};
    int64_t first = 0;
    for (int64_t other = 0; rh_i_cursor_integer(&cursor, &other) == RH_OK && other != id;)
        first++;
    rh_i_cursor_free(&cursor);
    rh_i_location here;
    rh_i_location there;
    rh_i_location name;
    return rh_i_fail(RH_ERR_FORMAT,
                     "%s: the node %s is repeated from %s; --id picks another column of ids",
                     rh_i_array_locate(join->ids, row, &here), name_node(join, id, &name),
                     rh_i_array_locate(join->ids, first, &there));
}

static rh_status mark_rows(void *user, int64_t first, size_t count, void *rows)
{
    join_state *join = user;
    const int64_t *ids = rows;
    for (size_t i = 0; i < count; i++) {
        if (rh_i_bit(join->has_row, ids[i]))
            return fail_repeated(join, first + (int64_t)i, ids[i]);
        rh_i_bit_set(join->has_row, ids[i]);
        join->is_in_order &= ids[i] == first + (int64_t)i;
    }
    return RH_OK;
}

static rh_status check_rows(void *user, rh_i_array *array, int64_t first, size_t count,
                            const int64_t *ids)
{
    const join_state *join = user;
    for (size_t i = 0; i < count; i++)
        if (ids[i] >= 0 && ids[i] < join->type->count && !rh_i_bit(join->has_row, ids[i])) {
            rh_i_location place;
            rh_i_location name;
            return rh_i_fail(RH_ERR_FORMAT,
                             "%s: the node %s has no row in %s; to keep such nodes, give each "
                             "attribute of that table a value with --fill, or pick another "
                             "column of ids with --id",
                             rh_i_array_locate(array, first + (int64_t)i, &place),
                             name_node(join, ids[i], &name), rh_i_array_label(join->ids));
        }
    return RH_OK;
}

static bool is_filled(const join_state *join, const rh_i_input_item *table)
{
    bool has_attrs = false;
    const rh_i_input_item *item = NULL;
    for (size_t i = 0; (item = rh_i_staging_at(join->staging, i)); i++) {
        double fill = 0;
        if (item->order != table->order)
            continue;
        has_attrs |= item != table;
        if (item != table && !rh_i_staging_fill(join->staging, join->type->name, item->name, &fill))
            return false;
    }
    return has_attrs;
}

static rh_status check_gaps(join_state *join, const rh_i_input_item *table)
{
    const rh_i_input_type *type = join->type;
    const char *label = rh_i_array_label(join->ids);
    int64_t gaps = type->count - join->ids->rows;
    bool has_fill = is_filled(join, table);
    rh_status status = has_fill ? RH_OK : rh_i_id_usage_each(join->staging, type, check_rows, join);
    if (status != RH_OK)
        return status;
    if (!has_fill && gaps > join->ids->rows)
        return rh_i_fail(RH_ERR_FORMAT,
                         "%s has rows for only %" PRId64 " of the %" PRId64 " nodes of '%s', "
                         "since ids are row numbers; pass --keys to number them densely",
                         label, join->ids->rows, type->count, type->name);
    return rh_i_task_notice(join->staging->task,
                            "%s has no row for %" PRId64 " of the %" PRId64 " nodes of '%s'; %s",
                            label, gaps, type->count, type->name,
                            has_fill ? "they get the values of --fill"
                                     : "no edge uses them, and they get zeros or class -1 (--keys "
                                       "would leave them out, and --first-id 1 a node 0)");
}

static rh_status fill_gaps(const join_state *join, const rh_i_input_item *item,
                           rh_i_scatter *scatter)
{
    const rh_i_array *values = item->values;
    double fill = item->class_names ? -1 : 0;
    if (!rh_i_staging_fill(join->staging, join->type->name, item->name, &fill) && fill == 0)
        return RH_OK;
    char *row = rh_i_alloc(values->row_bytes, 1);
    rh_status status = row ? RH_OK : RH_ERR_NOMEM;
    for (size_t at = 0; status == RH_OK && at < values->row_bytes;
         at += rh_dtype_size(values->dtype))
        status = rh_i_error_prefix(rh_dtype_convert(RH_FLOAT64, &fill, 1, values->dtype, row + at),
                                   "--fill");
    for (int64_t id = 0; status == RH_OK && id < join->type->count; id++)
        if (!rh_i_bit(join->has_row, id))
            status = rh_i_scatter_put(scatter, id, row);
    free(row);
    return status;
}

/* Whole numbers become floats where what fills their gaps is not one. */
static rh_status widen_for_fill(const join_state *join, rh_i_input_item *item)
{
    double fill = 0;
    int64_t whole = 0;
    rh_i_staging_fill(join->staging, join->type->name, item->name, &fill);
    bool fits = rh_dtype_convert(RH_FLOAT64, &fill, 1, item->values->dtype, &whole) == RH_OK;
    return fits || item->class_names ? RH_OK : rh_i_view_cast(&item->values, RH_FLOAT64, NULL);
}

static rh_status reorder(const join_state *join, rh_i_input_item *item)
{
    bool has_gaps = join->ids->rows < join->type->count;
    rh_status status = has_gaps ? widen_for_fill(join, item) : RH_OK;
    if (status != RH_OK)
        return status;
    rh_i_array head = rh_i_array_like(item->values);
    head.rows = join->type->count;
    head.label = rh_i_array_label(item->values);
    rh_i_cursor ids = {.array = join->ids};
    rh_i_cursor rows = {
        .array = item->values, .task = join->staging->task, .stage = "joining rows"};
    rh_i_scatter scatter;
    status = rh_i_scatter_begin(join->staging->task, &head, &scatter);
    for (int64_t r = 0; status == RH_OK && r < join->ids->rows; r++) {
        int64_t id = 0;
        const void *row = NULL;
        status = rh_i_cursor_integer(&ids, &id);
        if (status == RH_OK)
            status = rh_i_cursor_next(&rows, &row);
        if (status == RH_OK)
            status = rh_i_scatter_put(&scatter, id, row);
    }
    if (status == RH_OK && has_gaps)
        status = fill_gaps(join, item, &scatter);
    rh_i_cursor_free(&ids);
    rh_i_cursor_free(&rows);
    return rh_i_scatter_finish(&scatter, status, &item->values);
}

/* Features are often saved in the order of their table, which row numbers do not follow. */
static rh_status report_order(const join_state *join, const rh_i_input_item *table)
{
    const rh_i_input_item *attr = rh_i_staging_without_ids(join->staging, join->type);
    if (!attr || join->is_in_order || join->type->keys || table->given_as != RH_I_ROLE_NODE_TABLE)
        return RH_OK;
    return rh_i_task_notice(join->staging->task,
                            "the rows of %s go by row number, and not by the order of %s; "
                            "--keys would pair them with that table's rows",
                            rh_i_array_label(attr->values), rh_i_array_label(join->ids));
}

rh_status rh_i_join(const rh_i_staging *staging, rh_i_input_item *table)
{
    rh_i_input_type *type = table->owner;
    if ((size_t)type->count / 8 > staging->task->memory)
        return rh_i_fail(RH_ERR_LIMIT, "the %" PRId64 " nodes of '%s' do not fit in --memory",
                         type->count, type->name);
    rh_status status = rh_i_view_ids(&table->ids[0], type->name, type->count);
    join_state join = {staging, type, table->ids[0], rh_i_bits_alloc(type->count), true};
    if (status == RH_OK)
        status = join.has_row ? rh_i_array_each(join.ids, mark_rows, &join) : RH_ERR_NOMEM;
    if (status == RH_OK)
        status = report_order(&join, table);
    if (status == RH_OK && join.ids->rows < type->count) {
        join.is_in_order = false;
        status = check_gaps(&join, table);
    }
    rh_i_input_item *item = NULL;
    for (size_t i = 0; status == RH_OK && (item = rh_i_staging_at(staging, i)); i++)
        if (item != table && item->order == table->order && !join.is_in_order)
            status = reorder(&join, item);
    free(join.has_row);
    return status;
}
