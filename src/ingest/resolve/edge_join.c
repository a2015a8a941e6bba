#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "array/cursor.h"
#include "array/spill.h"
#include "array/views.h"
#include "base/hash.h"
#include "ingest/resolve/id_usage.h"
#include "ingest/resolve/resolve.h"
#include "ingest/text/paths.h"

/* The most that a dictionary holds for a pair of ids. */
enum { BYTES_PER_ROW = 72 };

/* Receives the ends of each row in order. */
typedef rh_status (*pair_fn)(void *user, int64_t row, const int64_t pair[2]);

static rh_status each_pair(const rh_i_task *task, rh_i_array *sources, rh_i_array *targets,
                           pair_fn visit, void *user)
{
    rh_i_cursor ends[2] = {{.array = sources, .task = task, .stage = "joining rows"},
                           {.array = targets}};
    rh_status status = RH_OK;
    for (int64_t row = 0, pair[2]; status == RH_OK && row < sources->rows; row++) {
        for (int end = 0; status == RH_OK && end < 2; end++)
            status = rh_i_cursor_integer(&ends[end], &pair[end]);
        if (status == RH_OK)
            status = visit(user, row, pair);
    }
    rh_i_cursor_free(&ends[0]);
    rh_i_cursor_free(&ends[1]);
    return status;
}

/* The same sum comes from the same pairs in any order. */
static rh_status add_to_sum(void *user, int64_t row, const int64_t pair[2])
{
    (void)row;
    *(uint64_t *)user += rh_i_hash(0, pair, 2 * sizeof *pair);
    return RH_OK;
}

/* Sets *sum to 0 at the first row that does not open with two ids. */
static rh_status sum_leading_values(rh_i_array *values, uint64_t *sum)
{
    rh_i_cursor rows = {.array = values};
    rh_status status = RH_OK;
    for (int64_t row = 0, pair[2]; status == RH_OK && row < values->rows; row++) {
        const void *cells = NULL;
        status = rh_i_cursor_next(&rows, &cells);
        if (status == RH_OK && rh_dtype_convert(values->dtype, cells, 2, RH_INT64, pair) != RH_OK) {
            *sum = 0;
            break;
        }
        if (status == RH_OK)
            add_to_sum(sum, row, pair);
    }
    rh_i_cursor_free(&rows);
    return status;
}

static rh_status check_attr(const rh_i_staging *staging, const rh_i_input_item *attr)
{
    uint64_t sums[2] = {0, 0};
    rh_status status = sum_leading_values(attr->values, &sums[0]);
    rh_i_input_item *item = NULL;
    for (size_t i = 0; status == RH_OK && sums[0] && (item = rh_i_staging_at(staging, i)); i++) {
        if (item->role != RH_I_ROLE_EDGES || item->owner != attr->owner ||
            item->ids[0]->dtype == RH_UINT64)
            continue;
        for (int end = 0; status == RH_OK && end < 2; end++)
            status = rh_i_view_cast(&item->ids[end], RH_INT64, NULL);
        if (status == RH_OK)
            status = each_pair(staging->task, item->ids[0], item->ids[1], add_to_sum, &sums[1]);
    }
    if (status != RH_OK || !sums[0] || sums[0] != sums[1])
        return status;
    const char *file = rh_i_base_name(rh_i_array_label(attr->values));
    return rh_i_fail(RH_ERR_FORMAT,
                     "%s: its first two columns are the ends of the edges, and would be stored as "
                     "values of '%s'; --source %s=1 --target %s=2 joins the rows on them, and "
                     "--source %s=none keeps them",
                     rh_i_array_label(attr->values), attr->name, file, file, file);
}

rh_status rh_i_edge_join_check(const rh_i_staging *staging)
{
    rh_status status = RH_OK;
    const rh_i_input_item *item = NULL;
    for (size_t i = 0; status == RH_OK && (item = rh_i_staging_at(staging, i)); i++)
        if (item->may_hold_ends && rh_i_array_width(item->values) > 2)
            status = check_attr(staging, item);
    return status;
}

typedef struct join_state {
    rh_i_input_item *item;
    rh_i_dictionary pairs; /* Numbered by their rows. */
    uint8_t *is_used;      /* A bit for each row. */
    char *row;
    rh_i_spill joined;
} join_state;

static rh_status add_to_chain(void *user, int64_t row, const int64_t pair[2])
{
    (void)row;
    *(uint64_t *)user = rh_i_hash(*(uint64_t *)user, pair, 2 * sizeof *pair);
    return RH_OK;
}

static rh_status index_row(void *user, int64_t row, const int64_t pair[2])
{
    join_state *join = user;
    int64_t first = 0;
    rh_status status = rh_i_dictionary_add(&join->pairs, pair, 2 * sizeof *pair, &first);
    if (status != RH_OK || first == row)
        return status;
    rh_i_location here;
    rh_i_location there;
    return rh_i_fail(RH_ERR_FORMAT,
                     "%s has the same ends as %s, so the rows cannot be joined on them; list the "
                     "rows in the order of the edges",
                     rh_i_array_locate(join->item->ids[0], row, &here),
                     rh_i_array_locate(join->item->ids[0], first, &there));
}

static rh_status copy_row(void *user, int64_t edge, const int64_t pair[2])
{
    join_state *join = user;
    rh_i_array *values = join->item->values;
    int64_t row = rh_i_dictionary_find(&join->pairs, pair, 2 * sizeof *pair);
    rh_i_location place;
    if (row < 0)
        return rh_i_fail(
            RH_ERR_FORMAT,
            "%s: the edge has no row in %s, which is joined on its sources and targets; "
            "--source %s=none takes its rows in order, and all its columns as values",
            rh_i_array_locate(join->item->owner->sources, edge, &place), rh_i_array_label(values),
            rh_i_base_name(rh_i_array_label(values)));
    rh_i_bit_set(join->is_used, row);
    rh_status status = rh_i_array_read(values, row, 1, join->row);
    return status == RH_OK ? rh_i_spill_append(&join->joined, join->row, values->row_bytes)
                           : status;
}

static rh_status reorder(const rh_i_task *task, rh_i_input_item *item)
{
    const rh_i_input_type *type = item->owner;
    rh_i_array head = rh_i_array_like(item->values);
    head.label = rh_i_array_label(item->values);
    if ((size_t)head.rows > task->memory / BYTES_PER_ROW)
        return rh_i_fail(RH_ERR_LIMIT,
                         "joining the rows of %s on their ends needs --memory %zuM; in the order "
                         "of the edges, they need none",
                         head.label,
                         (((size_t)head.rows * BYTES_PER_ROW + task->reserved) >> 20) + 1);
    join_state join = {.item = item,
                       .is_used = rh_i_bits_alloc(head.rows),
                       .row = rh_i_alloc(item->values->row_bytes, 1),
                       .joined = {.task = task}};
    rh_status status = join.is_used && join.row
                           ? each_pair(task, item->ids[0], item->ids[1], index_row, &join)
                           : RH_ERR_NOMEM;
    if (status == RH_OK)
        status = each_pair(task, type->sources, type->targets, copy_row, &join);
    rh_i_location place;
    for (int64_t row = 0; status == RH_OK && row < head.rows; row++)
        if (!rh_i_bit(join.is_used, row))
            status = rh_i_fail(RH_ERR_FORMAT, "%s: '%s' has no edge with these ends",
                               rh_i_array_locate(item->ids[0], row, &place), type->name);
    rh_i_dictionary_free(&join.pairs);
    free(join.is_used);
    free(join.row);
    return rh_i_spill_finish(&join.joined, status, &head, &item->values);
}

rh_status rh_i_edge_join(const rh_i_staging *staging, rh_i_input_item *item)
{
    const rh_i_input_type *type = item->owner;
    if (!type->sources)
        return RH_OK;
    uint64_t chains[2] = {0, 0};
    rh_status status =
        each_pair(staging->task, item->ids[0], item->ids[1], add_to_chain, &chains[0]);
    if (status == RH_OK)
        status = each_pair(staging->task, type->sources, type->targets, add_to_chain, &chains[1]);
    return status == RH_OK && chains[0] != chains[1] ? reorder(staging->task, item) : status;
}
