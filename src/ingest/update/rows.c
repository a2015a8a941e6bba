#include "ingest/update/rows.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "array/cursor.h"
#include "array/scatter.h"
#include "array/views.h"
#include "ingest/resolve/id_usage.h"
#include "ingest/resolve/resolve.h"

typedef struct repeated {
    rh_i_array head;
    char row[];
} repeated;

static rh_status read_repeated(rh_i_array *array, int64_t first, size_t count, void *out)
{
    (void)first;
    for (size_t i = 0; i < count; i++)
        memcpy((char *)out + i * array->row_bytes, ((repeated *)array)->row, array->row_bytes);
    return RH_OK;
}

rh_i_array *rh_i_rows_repeated(const rh_i_array *like, const void *row, int64_t count)
{
    rh_i_array head = rh_i_array_like(like);
    head.rows = count;
    head.label = "--fill";
    head.read = read_repeated;
    repeated *array = rh_i_array_create(&head, sizeof *array + like->row_bytes);
    if (array)
        memcpy(array->row, row, like->row_bytes);
    return (rh_i_array *)array;
}

rh_status rh_i_rows_from(rh_i_array **array, int64_t first)
{
    return rh_i_view_rows(array, first, (*array)->rows - first);
}

const char *rh_i_row_name(const rh_i_input_type *type, int64_t id, rh_i_location *name)
{
    char *key = type->keys ? rh_i_alloc(type->keys->row_bytes + 1, 1) : NULL;
    if (key && rh_i_array_read(type->keys, id, 1, key) == RH_OK)
        snprintf(name->text, sizeof name->text, "'%.100s'", key);
    else
        snprintf(name->text, sizeof name->text, "%" PRId64, id);
    free(key);
    return name->text;
}

static rh_status fail_length(const rh_i_input_type *type, const rh_i_array *values)
{
    const bool may_grow = type->source < 0 && !type->keys;
    return rh_i_fail(RH_ERR_FORMAT,
                     "%s has %" PRId64 " rows, but '%s' has %" PRId64
                     " stored %s and gains %" PRId64
                     ", so it needs a row for each new one or for all%s",
                     rh_i_array_label(values), values->rows, type->name, type->stored_count,
                     rh_i_row_noun(type), type->count - type->stored_count,
                     may_grow ? "; --node-count says how many there are to be in all" : "");
}

rh_status rh_i_cover_in_order(const rh_i_staging *staging, rh_i_input_item *item,
                              rh_i_coverage *out)
{
    const rh_i_input_type *type = item->owner;
    const int64_t added = type->count - type->stored_count;
    rh_status status = RH_OK;
    if (item->blank_rows[0] + item->blank_rows[1] > 0)
        status =
            rh_i_blank_rows_add(staging, item, item->values->rows <= added ? added : type->count);
    const int64_t rows = item->values->rows;
    *out = (rh_i_coverage){.stored_rows = rows - added, .rows = rows};
    return status != RH_OK || rows == added || rows == type->count
               ? status
               : fail_length(type, item->values);
}

typedef struct marking {
    const rh_i_input_type *type;
    rh_i_coverage *coverage;
    bool is_in_order;
} marking;

static rh_status mark_rows(void *user, int64_t first, size_t count, void *rows)
{
    marking *self = user;
    rh_i_coverage *coverage = self->coverage;
    const int64_t *ids = rows;
    const int64_t start = self->type->count - coverage->rows + first;
    for (size_t i = 0; i < count; i++) {
        rh_i_location place;
        rh_i_location name;
        if (rh_i_bit(coverage->has_row, ids[i]))
            return rh_i_fail(RH_ERR_FORMAT,
                             "%s: the node %s is repeated; --id picks another column of ids",
                             rh_i_array_locate(coverage->ids, first + (int64_t)i, &place),
                             rh_i_row_name(self->type, ids[i], &name));
        rh_i_bit_set(coverage->has_row, ids[i]);
        coverage->stored_rows += ids[i] < self->type->stored_count;
        self->is_in_order &= ids[i] == start + (int64_t)i;
    }
    return RH_OK;
}

rh_status rh_i_cover_ids(rh_i_input_item *table, rh_i_coverage *out)
{
    const rh_i_input_type *type = table->owner;
    rh_status status = rh_i_view_ids(&table->ids[0], type->name, type->count);
    *out = (rh_i_coverage){0, table->ids[0]->rows, table->ids[0], rh_i_bits_alloc(type->count)};
    marking marks = {type, out, true};
    if (status == RH_OK)
        status = out->has_row ? rh_i_array_each(out->ids, mark_rows, &marks) : RH_ERR_NOMEM;
    if (marks.is_in_order &&
        (out->rows == type->count || out->rows == type->count - type->stored_count))
        out->ids = NULL;
    return status;
}

/* The state of filling the rows from first on. */
typedef struct arrangement {
    const rh_i_task *task;
    const rh_i_coverage *coverage;
    int64_t first;
    rh_i_scatter scatter;
} arrangement;

static rh_status put_others(arrangement *rows, rh_i_array *stored, const void *filler)
{
    const int64_t stored_count = stored && rows->first == 0 ? stored->rows : 0;
    rh_i_cursor cursor = {.array = stored, .task = rows->task, .stage = "joining rows"};
    rh_status status = RH_OK;
    for (int64_t at = 0; status == RH_OK && at < rows->scatter.head.rows; at++) {
        const void *row = filler;
        if (at < stored_count)
            status = rh_i_cursor_next(&cursor, &row);
        if (status == RH_OK && !rh_i_bit(rows->coverage->has_row, rows->first + at))
            status = rh_i_scatter_put(&rows->scatter, at, row);
    }
    rh_i_cursor_free(&cursor);
    return status;
}

static rh_status put_given(arrangement *rows, rh_i_array *values)
{
    rh_i_cursor ids = {.array = rows->coverage->ids};
    rh_i_cursor cursor = {.array = values, .task = rows->task, .stage = "joining rows"};
    rh_status status = RH_OK;
    for (int64_t r = 0; status == RH_OK && r < values->rows; r++) {
        int64_t id = 0;
        const void *row = NULL;
        status = rh_i_cursor_integer(&ids, &id);
        if (status == RH_OK)
            status = rh_i_cursor_next(&cursor, &row);
        if (status == RH_OK)
            status = rh_i_scatter_put(&rows->scatter, id - rows->first, row);
    }
    rh_i_cursor_free(&ids);
    rh_i_cursor_free(&cursor);
    return status;
}

static rh_status arrange(const rh_i_task *task, const rh_i_input_type *type,
                         const rh_i_coverage *coverage, rh_i_array *stored, const void *filler,
                         rh_i_array **values)
{
    arrangement rows = {task, coverage, .first = coverage->stored_rows ? 0 : type->stored_count};
    rh_i_array head = rh_i_array_like(*values);
    head.rows = type->count - rows.first;
    head.label = rh_i_array_label(*values);
    rh_status status = rh_i_scatter_begin(task, &head, &rows.scatter);
    if (status == RH_OK && coverage->rows < head.rows)
        status = put_others(&rows, stored, filler);
    if (status == RH_OK)
        status = put_given(&rows, *values);
    return rh_i_scatter_finish(&rows.scatter, status, values);
}

rh_status rh_i_rows_complete(const rh_i_task *task, const rh_i_input_type *type,
                             const rh_i_coverage *coverage, rh_i_array *stored, const void *filler,
                             rh_i_array **values)
{
    rh_status status =
        coverage->ids ? arrange(task, type, coverage, stored, filler, values) : RH_OK;
    if (status != RH_OK || ((*values)->rows == type->count && type->stored_count > 0))
        return status;
    rh_i_array *whole = stored ? rh_i_array_share(stored) : NULL;
    if (!stored && type->stored_count > 0 &&
        !(whole = rh_i_rows_repeated(*values, filler, type->stored_count)))
        return RH_ERR_NOMEM;
    if (!whole || (*values)->rows > 0)
        status = rh_i_view_append(&whole, *values);
    if (status == RH_OK)
        return rh_i_array_replace(values, whole);
    rh_i_array_release(&whole);
    return status;
}
