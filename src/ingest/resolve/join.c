#include "ingest/resolve/resolve.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "array/route.h"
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

/* A node that two ranks have marked is found by reading the whole table. */
static rh_status mark_all_rows(join_state *join)
{
    rh_i_group *group = join->staging->task->group;
    const rh_i_range share = rh_i_group_share(group, join->ids->rows);
    int64_t marked = 0;
    rh_status status = rh_i_array_each_in(join->ids, share.first, share.end, mark_rows, join);
    status = rh_i_bits_unite(group, status, join->has_row, join->type->count, &marked);
    int64_t is_shuffled = !join->is_in_order;
    status = rh_i_group_all_reduce(group, status, RH_I_MAX, &is_shuffled, 1);
    join->is_in_order = !is_shuffled;
    if (status != RH_OK || marked == join->ids->rows)
        return status;
    memset(join->has_row, 0, (size_t)join->type->count / 8 + 1);
    return rh_i_array_each(join->ids, mark_rows, join);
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

/* One attribute, on its way into the order of the nodes. Each rank takes a share of them. */
typedef struct reordering {
    const join_state *join;
    rh_i_range share;
    rh_i_scatter scatter;
} reordering;

static void find_ranks(void *user, const rh_i_row_block *block, uint32_t *ranks)
{
    const join_state *join = ((reordering *)user)->join;
    const int64_t *ids = block->rows[0];
    for (size_t i = 0; i < block->count; i++)
        ranks[i] =
            (uint32_t)rh_i_group_rank_of(join->staging->task->group, ids[i], join->type->count);
}

static rh_status place_rows(void *user, const rh_i_row_block *block)
{
    reordering *self = user;
    const int64_t *ids = block->rows[0];
    const char *row = block->rows[1];
    rh_status status = RH_OK;
    for (size_t i = 0; status == RH_OK && i < block->count; i++) {
        status = rh_i_scatter_put(&self->scatter, ids[i] - self->share.first, row);
        row += self->scatter.head.row_bytes;
    }
    return status;
}

static rh_status fill_gaps(reordering *self, const rh_i_input_item *item)
{
    const join_state *join = self->join;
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
    for (int64_t id = self->share.first; status == RH_OK && id < self->share.end; id++)
        if (!rh_i_bit(join->has_row, id))
            status = rh_i_scatter_put(&self->scatter, id - self->share.first, row);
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
    const rh_i_task *task = join->staging->task;
    reordering self = {join, .share = rh_i_group_share(task->group, join->type->count)};
    rh_i_array head = rh_i_array_like(item->values);
    head.rows = join->type->count;
    head.label = rh_i_array_label(item->values);
    const rh_i_routing routing = {{join->ids, item->values},
                                  {sizeof(int64_t), item->values->row_bytes},
                                  1,
                                  find_ranks,
                                  place_rows,
                                  &self};
    rh_i_progress progress = {task, "joining rows", 0, join->ids->rows};
    status = rh_i_scatter_begin_share(task, &head, &self.scatter);
    if (status == RH_OK)
        status = rh_i_route_rows(&progress, &routing);
    if (status == RH_OK && has_gaps)
        status = fill_gaps(&self, item);
    return rh_i_scatter_finish(&self.scatter, status, &item->values);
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
        status = join.has_row ? mark_all_rows(&join) : RH_ERR_NOMEM;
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
