#include "ingest/resolve/id_usage.h"

#include <inttypes.h>
#include <stdlib.h>

#include "array/views.h"

/* A generous figure for what partitioning holds for each node. */
enum { BYTES_PER_NODE = 32 };

typedef struct visitor {
    const rh_i_task *task;
    rh_i_array *array;
    rh_i_ids_fn visit;
    void *user;
} visitor;

typedef struct usage {
    int64_t mentions;
    int64_t largest;
    rh_i_array *array; /* Where the largest is. */
    int64_t row;
    uint8_t *seen;
} usage;

rh_status rh_i_bits_unite(rh_i_group *group, rh_status status, uint8_t *bits, int64_t count,
                          int64_t *set)
{
    int64_t *words = (void *)bits;
    status = rh_i_group_all_reduce(group, status, RH_I_BIT_OR, words, (size_t)count / 64 + 1);
    *set = 0;
    for (int64_t i = 0; status == RH_OK && i <= count / 64; i++)
        *set += __builtin_popcountll((uint64_t)words[i]);
    return status;
}

static rh_status visit_block(void *user, int64_t first, size_t count, void *rows)
{
    const visitor *self = user;
    rh_status status = self->visit(self->user, self->array, first, count, rows);
    return status == RH_OK ? rh_i_task_progress(self->task, "checking ids", first + (int64_t)count,
                                                self->array->rows)
                           : status;
}

rh_status rh_i_id_usage_each(const rh_i_staging *staging, const rh_i_input_type *type,
                             rh_i_ids_fn visit, void *user)
{
    rh_status status = RH_OK;
    rh_i_input_item *item = NULL;
    for (size_t i = 0; (item = rh_i_staging_at(staging, i)); i++)
        for (int end = 0; status == RH_OK && end < 2; end++)
            if (item->ids[end] && rh_i_staging_end(staging, item, end) == type) {
                status = rh_i_view_cast(&item->ids[end], RH_INT64, NULL);
                visitor self = {staging->task, item->ids[end], visit, user};
                const rh_i_range share = rh_i_group_share(self.task->group, self.array->rows);
                if (status == RH_OK)
                    status =
                        rh_i_array_each_in(self.array, share.first, share.end, visit_block, &self);
                status = rh_i_group_agree(self.task->group, status);
            }
    return status;
}

static bool records_first_ids(const rh_i_input_graph *graph)
{
    for (int i = 0; i < graph->type_count[RH_NODE]; i++)
        if (graph->types[RH_NODE][i]->is_stored && graph->types[RH_NODE][i]->first_id > 0)
            return true;
    return false;
}

/* An update cannot be undone, and would take the next file of the same source one node off. */
static rh_status refuse_first_id(const rh_i_input_type *type, const rh_i_array *ids)
{
    return rh_i_fail(RH_ERR_ARGUMENT,
                     "%s: the ids of '%s' were imported with --first-id %" PRId64
                     "; give --first-id %s=%" PRId64 "%s",
                     rh_i_array_label(ids), type->name, type->first_id, type->name, type->first_id,
                     type->first_id > 0 ? ", or 0 if these are the data set's row numbers"
                                        : ", or whatever these start at");
}

static rh_status shift_ids(const rh_i_staging *staging, rh_i_input_type *type, rh_i_array **ids)
{
    const rh_i_setting *general = rh_i_staging_setting(staging, RH_I_FIRST_ID, NULL);
    const rh_i_setting *own = rh_i_staging_setting(staging, RH_I_FIRST_ID, type->name);
    if (!own && !general)
        return type->is_stored && type->first_id > 0 ? refuse_first_id(type, *ids) : RH_OK;
    const int64_t first_id = strtoll((own ? own : general)->value, NULL, 10);
    /* Where types were imported differently, one number cannot be meant for all. */
    if (!own && first_id > 0 && type->is_stored && type->first_id != first_id &&
        records_first_ids(staging->graph))
        return refuse_first_id(type, *ids);
    if (type->count < 0)
        type->first_id = first_id;
    return rh_i_view_from_first(ids, first_id);
}

rh_status rh_i_id_usage_shift(const rh_i_staging *staging)
{
    rh_status status = RH_OK;
    rh_i_input_item *item = NULL;
    for (size_t i = 0; (item = rh_i_staging_at(staging, i)); i++)
        /* A sparse matrix, which has extents, says itself where its indexes start. */
        for (int end = 0; status == RH_OK && end < 2 && item->ids[end] && !item->extents[0];
             end++) {
            rh_i_input_type *type = rh_i_staging_end(staging, item, end);
            if (!type->keys)
                status = shift_ids(staging, type, &item->ids[end]);
        }
    return status;
}

static rh_status find_largest(void *user, rh_i_array *array, int64_t first, size_t count,
                              const int64_t *ids)
{
    usage *found = user;
    found->mentions += (int64_t)count;
    for (size_t i = 0; i < count; i++)
        if (ids[i] > found->largest) {
            found->largest = ids[i];
            found->array = array;
            found->row = first + (int64_t)i;
        }
    return RH_OK;
}

static rh_status mark_seen(void *user, rh_i_array *array, int64_t first, size_t count,
                           const int64_t *ids)
{
    (void)array;
    (void)first;
    const usage *found = user;
    for (size_t i = 0; i < count; i++)
        if (ids[i] >= 0 && ids[i] <= found->largest)
            rh_i_bit_set(found->seen, ids[i]);
    return RH_OK;
}

static rh_status count_used(const rh_i_staging *staging, const rh_i_input_type *type, usage *found,
                            int64_t *used)
{
    found->seen = rh_i_bits_alloc(found->largest);
    rh_status status =
        found->seen ? rh_i_id_usage_each(staging, type, mark_seen, found) : RH_ERR_NOMEM;
    status = rh_i_bits_unite(staging->task->group, status, found->seen, found->largest, used);
    free(found->seen);
    return status;
}

static int64_t declared_count(const rh_i_staging *staging, const rh_i_input_type *type)
{
    int64_t count = 0;
    const rh_i_input_item *item = NULL;
    for (size_t i = 0; (item = rh_i_staging_at(staging, i)); i++)
        for (int end = 0; end < 2; end++)
            if (item->extents[end] > count && rh_i_staging_end(staging, item, end) == type)
                count = item->extents[end];
    return count;
}

rh_status rh_i_id_usage_count(const rh_i_staging *staging, rh_i_input_type *type)
{
    usage found = {.largest = -1};
    rh_status status = rh_i_id_usage_each(staging, type, find_largest, &found);
    rh_i_group *group = staging->task->group;
    const int64_t own_largest = found.largest;
    status = rh_i_group_all_reduce(group, status, RH_I_MAX, &found.largest, 1);
    status = rh_i_group_all_reduce(group, status, RH_I_SUM, &found.mentions, 1);
    type->count = declared_count(staging, type);
    if (status != RH_OK || found.largest < type->count)
        return status;
    bool fits = (size_t)found.largest < staging->task->memory / BYTES_PER_NODE;
    int64_t used = found.mentions;
    if (fits || (used > found.largest / 2 && (size_t)found.largest / 8 < staging->task->memory / 2))
        status = count_used(staging, type, &found, &used);
    bool is_sparse = used <= found.largest / 2;
    rh_i_location place;
    if (status == RH_OK && is_sparse && !fits && own_largest == found.largest)
        status = rh_i_fail(RH_ERR_LIMIT,
                           "%s: the id %" PRId64 " would give '%s' more nodes than fit in memory, "
                           "most of them unused, since ids are row numbers; pass --keys to number "
                           "them densely",
                           rh_i_array_locate(found.array, found.row, &place),
                           found.largest + rh_i_view_first_id(found.array), type->name);
    status = rh_i_group_agree(group, status);
    type->count = found.largest + (status == RH_OK);
    if (status == RH_OK && is_sparse)
        return rh_i_task_notice(staging->task,
                                "ids are row numbers, and those of '%s' use only %" PRId64
                                " of %" PRId64 "; --keys would number them densely",
                                type->name, used, type->count);
    return status;
}
