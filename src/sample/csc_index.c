#include "sample/csc_index.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "sample/pick.h"

enum { SHORT_LIST = 32 };

typedef struct entry {
    uint64_t time_key;
    size_t position;
    double weight;
} entry;

static long double value_at(rh_i_scalars column, size_t index)
{
    long double value =
        rh_i_time_value(column.attr->dtype, column.attr->time_unit, column.values, index);
    return column.attr->scales ? (float)value * column.attr->scales[0] : value;
}

rh_status rh_i_check_times(rh_i_scalars times, const rh_i_part_type *owners)
{
    bool is_float = rh_i_dtype_is_float(times.attr->dtype);
    size_t count = is_float || times.attr->time_unit ? (size_t)owners->count : 0;
    for (size_t i = 0; i < count; i++)
        if (isnan(value_at(times, i)))
            return rh_i_fail(RH_ERR_ARGUMENT,
                             "the time %s of %s %" PRIu64
                             " is %s; --fill replaces it when partitioning",
                             times.attr->name, times.attr->type->name, rh_i_ids_at(owners->ids, i),
                             is_float ? "NaN" : "NaT");
    return RH_OK;
}

static rh_status nan_weight(const rh_attr_info *attr, rh_id id)
{
    return rh_i_fail(RH_ERR_ARGUMENT, "the weight %s of %s %" PRId64 " is NaN", attr->name,
                     attr->type->name, id);
}

rh_status rh_i_read_weight(rh_i_scalars weights, size_t index, rh_id id, double *out)
{
    double weight = (double)value_at(weights, index);
    if (isnan(weight))
        return nan_weight(weights.attr, id);
    if (weight < 0 || isinf(weight))
        return rh_i_fail(RH_ERR_ARGUMENT, "the weight %s of %s %" PRId64 " is %s: %g",
                         weights.attr->name, weights.attr->type->name, id,
                         weight < 0 ? "negative" : "infinite", weight);
    *out = weight > 0 && weight < RH_I_LEAST_WEIGHT ? RH_I_LEAST_WEIGHT : weight;
    return RH_OK;
}

static rh_status list_in_edges(const rh_i_part_type *edges, size_t row,
                               const rh_i_index_inputs *columns, rh_i_buffer *list)
{
    rh_i_span span = rh_i_in_edges(edges, row);
    entry *next = rh_i_buffer_reset(list, (size_t)span.count, sizeof *next);
    if (!next)
        return RH_ERR_NOMEM;
    for (size_t at = (size_t)span.first; at < (size_t)(span.first + span.count); at++) {
        *next = (entry){.position = at, .weight = 1};
        if (columns->times.attr)
            next->time_key = rh_i_time_key(columns->times.attr->dtype, columns->times.values, at);
        rh_id id = (rh_id)rh_i_ids_at(edges->ids, at);
        if (columns->weights.attr &&
            rh_i_read_weight(columns->weights, at, id, &next->weight) != RH_OK)
            return RH_ERR_ARGUMENT;
        next += next->weight > 0 && (!columns->mask.attr || value_at(columns->mask, at) != 0);
    }
    list->size = (size_t)((char *)next - list->data);
    return RH_OK;
}

static int compare_entries(const void *a, const void *b)
{
    const entry *left = a;
    const entry *right = b;
    if (left->time_key != right->time_key)
        return left->time_key < right->time_key ? -1 : 1;
    return (left->position > right->position) - (left->position < right->position);
}

static void sort_by_time(entry *list, size_t count)
{
    if (count > SHORT_LIST) {
        qsort(list, count, sizeof *list, compare_entries);
        return;
    }
    for (size_t i = 1; i < count; i++) {
        entry moving = list[i];
        size_t hole = i;
        for (; hole > 0 && list[hole - 1].time_key > moving.time_key; hole--)
            list[hole] = list[hole - 1];
        list[hole] = moving;
    }
}

/* Weights are kept relative to the target's heaviest, so that their sum cannot overflow. */
static void store_weights(const entry *list, size_t count, double *weights)
{
    double heaviest = 0;
    for (size_t i = 0; i < count; i++)
        heaviest = list[i].weight > heaviest ? list[i].weight : heaviest;
    for (size_t i = 0; i < count; i++) {
        double share = list[i].weight / heaviest;
        weights[i] = share > RH_I_LEAST_WEIGHT ? share : RH_I_LEAST_WEIGHT;
    }
}

static void store_target(const rh_i_csc_index *index, const rh_i_part_type *edges, size_t row,
                         entry *list, size_t count)
{
    size_t first = (size_t)index->offsets[row];
    ((int64_t *)index->offsets)[row + 1] = (int64_t)(first + count);
    if (index->time_keys)
        sort_by_time(list, count);
    for (size_t i = 0; i < count; i++) {
        size_t at = list[i].position;
        uint64_t record[RH_I_FIELDS] = {rh_i_ids_at(edges->sources, at),
                                        rh_i_ids_at(edges->ids, at), at};
        for (size_t field = 0; field < RH_I_FIELDS; field++)
            rh_i_ids_put((void *)index->records.data, index->records.wide,
                         (first + i) * RH_I_FIELDS + field, record[field]);
        if (index->time_keys)
            index->time_keys[first + i] = list[i].time_key;
    }
    if (index->weights) {
        store_weights(list, count, index->weights + first);
        rh_i_running_sums(index->weights + first, count, index->sums + first);
    }
}

static void *array_if(bool wanted, size_t count, size_t size, rh_status *status)
{
    void *array = wanted && *status == RH_OK ? rh_i_alloc_aligned(count, size) : NULL;
    if (wanted && !array)
        *status = RH_ERR_NOMEM;
    return array;
}

rh_status rh_i_csc_index_build(const rh_i_part_type *edges, size_t target_count,
                               const rh_i_index_inputs *columns, rh_i_csc_index *out)
{
    rh_status status = RH_OK;
    size_t count = (size_t)edges->count;
    bool wide = edges->sources.wide || edges->ids.wide;
    int64_t *offsets = array_if(true, target_count + 1, sizeof *offsets, &status);
    *out = (rh_i_csc_index){.offsets = offsets, .records.wide = wide};
    out->records.data = array_if(true, count, RH_I_FIELDS * rh_i_id_size(wide), &status);
    out->time_keys = array_if(columns->times.attr, count, sizeof(uint64_t), &status);
    out->weights = array_if(columns->weights.attr, count, sizeof(double), &status);
    out->sums = array_if(columns->weights.attr, count, sizeof(double), &status);
    if (status != RH_OK)
        return status;

    rh_i_buffer list = {0};
    offsets[0] = 0;
    for (size_t row = 0; row < target_count && status == RH_OK; row++) {
        status = list_in_edges(edges, row, columns, &list);
        if (status == RH_OK)
            store_target(out, edges, row, (entry *)list.data, list.size / sizeof(entry));
    }
    rh_i_buffer_free(&list);
    return status;
}

rh_status rh_i_csc_index_degrees(const rh_i_part *part, int type, const rh_i_index_inputs *columns,
                                 rh_i_csc_index *out)
{
    const rh_type_info *info = &part->schema->types[type].info;
    const rh_i_part_type *edges = &part->types[type];
    const rh_i_part_type *targets = &part->types[info->target];
    rh_degree *degrees = rh_i_alloc((size_t)targets->count, sizeof *degrees);
    *out = (rh_i_csc_index){.degrees = degrees};
    if (!degrees)
        return RH_ERR_NOMEM;
    for (size_t row = 0; row < (size_t)targets->count; row++) {
        uint64_t self = info->source == info->target ? rh_i_ids_at(targets->ids, row) : UINT64_MAX;
        rh_degree degree = {.last_loop = NAN};
        for (size_t at = (size_t)edges->offsets[row]; at < (size_t)edges->offsets[row + 1]; at++) {
            if (columns->mask.attr && value_at(columns->mask, at) == 0)
                continue;
            double weight = columns->weights.attr ? (double)value_at(columns->weights, at) : 1;
            if (isnan(weight))
                return nan_weight(columns->weights.attr, (rh_id)rh_i_ids_at(edges->ids, at));
            if (rh_i_ids_at(edges->sources, at) == self)
                degree.loops += degree.last_loop = weight;
            else
                degree.others += weight;
        }
        degrees[row] = degree;
    }
    return RH_OK;
}

void rh_i_csc_index_free(rh_i_csc_index *index)
{
    free((void *)index->offsets);
    free((void *)index->records.data);
    free(index->time_keys);
    free(index->weights);
    free(index->sums);
    free(index->degrees);
    *index = (rh_i_csc_index){0};
}
