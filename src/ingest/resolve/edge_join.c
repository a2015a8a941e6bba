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

/* The same sums come from the same pairs in any order. */
typedef struct pair_sums {
    uint64_t forward, backward;
    int64_t largest;
    bool has_others; /* Some row holds no ids here. */
} pair_sums;

static rh_status add_to_sums(void *user, int64_t row, const int64_t pair[2])
{
    (void)row;
    pair_sums *sums = user;
    sums->forward += rh_i_hash(0, pair, 2 * sizeof *pair);
    sums->backward += rh_i_hash(0, (int64_t[]){pair[1], pair[0]}, 2 * sizeof *pair);
    for (int end = 0; end < 2; end++)
        sums->largest = pair[end] > sums->largest ? pair[end] : sums->largest;
    return RH_OK;
}

/* Sum columns c and c + 1, for each c below count, for as long as any holds ids. */
static rh_status sum_values(rh_i_array *values, int count, pair_sums *sums, bool *has_ids)
{
    rh_i_cursor rows = {.array = values};
    size_t size = rh_dtype_size(values->dtype);
    rh_status status = RH_OK;
    *has_ids = true;
    for (int64_t row = 0, pair[2]; status == RH_OK && *has_ids && row < values->rows; row++) {
        const void *cells = NULL;
        status = rh_i_cursor_next(&rows, &cells);
        *has_ids = false;
        for (int c = 0; status == RH_OK && c < count; c++) {
            const char *first = (const char *)cells + (size_t)c * size;
            if (!sums[c].has_others &&
                rh_dtype_convert(values->dtype, first, 2, RH_INT64, pair) == RH_OK) {
                add_to_sums(&sums[c], row, pair);
                *has_ids = true;
            } else {
                sums[c].has_others = true;
            }
        }
    }
    rh_i_cursor_free(&rows);
    return status;
}

static rh_status sum_edges(const rh_i_staging *staging, const rh_i_input_type *type,
                           pair_sums *sums)
{
    rh_status status = RH_OK;
    rh_i_input_item *item = NULL;
    for (size_t i = 0; status == RH_OK && (item = rh_i_staging_at(staging, i)); i++) {
        if (item->role != RH_I_ROLE_EDGES || item->owner != type ||
            item->ids[0]->dtype == RH_UINT64)
            continue;
        for (int end = 0; status == RH_OK && end < 2; end++)
            status = rh_i_view_cast(&item->ids[end], RH_INT64, NULL);
        if (status == RH_OK)
            status = each_pair(staging->task, item->ids[0], item->ids[1], add_to_sums, sums);
    }
    return status;
}

/* The ends may come in either order, and after a few other columns. */
static rh_status check_attr(const rh_i_staging *staging, const rh_i_input_item *attr)
{
    enum { PLACES = 4 };
    pair_sums values[PLACES] = {0};
    pair_sums edges = {0};
    int count = (int)rh_i_min((size_t)rh_i_array_width(attr->values) - 1, PLACES);
    bool has_ids = false;
    rh_status status = sum_values(attr->values, count, values, &has_ids);
    if (status == RH_OK && has_ids)
        status = sum_edges(staging, attr->owner, &edges);
    /* Between nodes 0 and 1, one-hot values would pass for ends. */
    for (int c = 0; status == RH_OK && edges.largest > 1 && c < count; c++) {
        if (values[c].has_others ||
            values[c].forward + values[c].backward != edges.forward + edges.backward)
            continue;
        bool is_swapped = values[c].forward != edges.forward && values[c].backward == edges.forward;
        const char *file = rh_i_base_name(rh_i_array_label(attr->values));
        status = rh_i_fail(RH_ERR_FORMAT,
                           "%s: its columns %d and %d are the ends of the edges, and would be "
                           "stored as values of '%s'; --source %s=%d --target %s=%d joins the rows "
                           "on them, and --source %s=none keeps them",
                           rh_i_array_label(attr->values), c + 1, c + 2, attr->name, file,
                           c + 1 + is_swapped, file, c + 2 - is_swapped, file);
    }
    return status;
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
