/* A data set as input. It is verified, and each of its arrays is sorted back into the order of the
 * original ids, in a temporary file. */
#include <stdlib.h>
#include <string.h>

#include "array/sorter.h"
#include "array/spill.h"
#include "array/views.h"
#include "format/dataset.h"
#include "partition/job.h"

typedef struct dataset_input {
    rh_i_partition_job *job;
    rh_dataset *dataset;
    rh_i_part **parts;
    size_t memory; /* For sorting. */
} dataset_input;

/* Some rows of an array of one part. RH_I_OFFSETS stands for the edges' targets. */
typedef struct part_rows {
    const rh_i_part *part;
    rh_i_slot slot;
    size_t first, count;
    size_t row_bytes;
} part_rows;

static void expand_targets(const part_rows *rows, char *out)
{
    const int64_t *offsets = rows->part->types[rows->slot.type].offsets;
    const rh_i_part_type *nodes =
        &rows->part->types[rows->part->schema->types[rows->slot.type].info.target];
    size_t row = rh_i_target_row(offsets, (size_t)nodes->count, rows->first);
    for (size_t i = 0; i < rows->count; i++) {
        while ((size_t)offsets[row + 1] <= rows->first + i)
            row++;
        rh_i_ids_put(out, nodes->ids.wide, i, rh_i_ids_at(nodes->ids, row));
    }
}

/* The rows, where they lie or else written out in scratch. */
static const void *rows_of(const part_rows *rows, char *scratch)
{
    const rh_i_part_type *held = &rows->part->types[rows->slot.type];
    switch (rows->slot.content) {
    case RH_I_SOURCES: return rh_i_ids_address(held->sources, rows->first);
    case RH_I_SET_IDS: return rh_i_ids_address(held->sets[rows->slot.member].ids, rows->first);
    case RH_I_OFFSETS: expand_targets(rows, scratch); return scratch;
    case RH_I_KEY_TEXT:
        for (size_t i = 0; i < rows->count; i++)
            strncpy(scratch + i * rows->row_bytes,
                    rh_i_texts_at(&held->keys, (int64_t)(rows->first + i)), rows->row_bytes);
        return scratch;
    default: return (const char *)held->attrs[rows->slot.member] + rows->first * rows->row_bytes;
    }
}

static rh_status sort_part(const dataset_input *from, part_rows rows, rh_i_sorter *sorter)
{
    const rh_i_part_type *held = &rows.part->types[rows.slot.type];
    bool is_set = rows.slot.content == RH_I_SET_IDS;
    rh_i_ids order = is_set ? held->sets[rows.slot.member].positions : held->ids;
    size_t count = (size_t)(is_set ? held->sets[rows.slot.member].count : held->count);
    size_t step = rh_i_min(count, rh_i_divide_up(RH_I_BLOCK_BYTES, rows.row_bytes + sizeof(rh_id)));
    int64_t *positions = rh_i_alloc_aligned(step, sizeof *positions);
    char *scratch = rh_i_alloc_aligned(step, rows.row_bytes);
    rh_status status = positions && scratch ? RH_OK : RH_ERR_NOMEM;
    for (; status == RH_OK && rows.first < count; rows.first += step) {
        rows.count = rh_i_min(step, count - rows.first);
        for (size_t i = 0; i < rows.count; i++)
            positions[i] = (int64_t)rh_i_ids_at(order, rows.first + i);
        status =
            rh_i_sorter_put(sorter, positions, rows_of(&rows, scratch), rows.row_bytes, rows.count);
        rh_i_arena_drop_pages(rows.part->arena);
        if (status == RH_OK)
            status =
                rh_i_progress_add(&from->job->progress, (int64_t)(rows.count * rows.row_bytes));
    }
    free(positions);
    free(scratch);
    return status;
}

static rh_status restore(const dataset_input *from, rh_i_slot slot, const rh_i_array *head,
                         rh_i_array **out)
{
    part_rows rows = {.slot = slot, .row_bytes = rh_dtype_size(head->dtype)};
    for (int i = 0; i < head->ndim; i++)
        rows.row_bytes *= (size_t)head->shape[i];
    rh_i_sorter *sorter = NULL;
    rh_status status =
        rh_i_sorter_begin(head, (rh_i_sorting){&from->job->progress, from->memory, true}, &sorter);
    for (int part = 0; status == RH_OK && part < from->dataset->schema->part_count; part++) {
        rows.part = from->parts[part];
        status = sort_part(from, rows, sorter);
    }
    return rh_i_sorter_end(sorter, status, out);
}

static rh_status restore_ids(const dataset_input *from, rh_i_slot slot, int64_t count,
                             int node_type, rh_i_array **out)
{
    const rh_type_info *nodes = &from->dataset->schema->types[node_type].info;
    const rh_i_array head = {.dtype = rh_i_id_dtype(rh_i_is_wide(nodes->count)), .rows = count};
    rh_status status = restore(from, slot, &head, out);
    return status == RH_OK ? rh_i_view_ids(out, nodes->name, nodes->count) : status;
}

static rh_status restore_keys(const dataset_input *from, const rh_type_info *type, rh_i_array **out)
{
    rh_i_array head = {.dtype = RH_UINT8, .rows = type->count, .ndim = 1, .shape = {1}};
    for (int part = 0; part < from->dataset->schema->part_count; part++) {
        const rh_i_texts *keys = &from->parts[part]->types[type->index].keys;
        for (int64_t i = 0; i < keys->count; i++)
            if (keys->offsets[i + 1] - keys->offsets[i] > head.shape[0])
                head.shape[0] = keys->offsets[i + 1] - keys->offsets[i];
        rh_i_arena_drop_pages(from->parts[part]->arena);
    }
    rh_status status = restore(from, (rh_i_slot){type->index, RH_I_KEY_TEXT, 0}, &head, out);
    if (status == RH_OK)
        (*out)->is_text = true;
    return status;
}

static rh_status restore_attr(const dataset_input *from, const rh_attr_info *attr, int index,
                              rh_i_named_list *list)
{
    rh_i_array head = {.dtype = attr->dtype,
                       .rows = attr->type->count,
                       .ndim = attr->ndim,
                       .time_unit = attr->time_unit};
    memcpy(head.shape, attr->shape, (size_t)attr->ndim * sizeof *head.shape);
    rh_i_array *rows = NULL;
    rh_status status =
        restore(from, (rh_i_slot){attr->type->index, RH_I_ATTR, index}, &head, &rows);
    if (status == RH_OK)
        status = rh_i_named_add(list, attr->name, rows);
    rh_i_array_release(&rows);
    if (status == RH_OK)
        status = rh_i_named_copy_scales(&list->items[list->count - 1], attr->scales);
    return status == RH_OK ? rh_i_named_copy_classes(&list->items[list->count - 1],
                                                     attr->class_names, attr->class_count)
                           : status;
}

static rh_status restore_set(const dataset_input *from, const rh_set_info *set, int index,
                             rh_i_named_list *list)
{
    int type = set->type->index;
    rh_i_array *ids = NULL;
    rh_status status =
        restore_ids(from, (rh_i_slot){type, RH_I_SET_IDS, index}, set->count, type, &ids);
    if (status == RH_OK)
        status = rh_i_named_add(list, set->name, ids);
    rh_i_array_release(&ids);
    return status;
}

static rh_status restore_type(const dataset_input *from, const rh_i_type *stored)
{
    const rh_type_info *info = &stored->info;
    rh_i_input_type *type = NULL;
    rh_status status = rh_i_input_graph_type(&from->job->input, info->kind, info->name, &type);
    if (status != RH_OK)
        return status;
    type->count = info->count;
    if (info->has_keys)
        status = restore_keys(from, info, &type->keys);
    if (status == RH_OK && info->kind == RH_EDGE)
        status = restore_ids(from, (rh_i_slot){info->index, RH_I_SOURCES, 0}, info->count,
                             info->source, &type->sources);
    if (status == RH_OK && info->kind == RH_EDGE)
        status = restore_ids(from, (rh_i_slot){info->index, RH_I_OFFSETS, 0}, info->count,
                             info->target, &type->targets);
    for (int i = 0; status == RH_OK && i < info->attr_count; i++)
        status = restore_attr(from, &stored->attrs[i], i, &type->attrs);
    for (int i = 0; status == RH_OK && i < info->set_count; i++)
        status = restore_set(from, &stored->sets[i], i, &type->sets);
    return status;
}

static rh_status report_verified(void *task, int parts_done, int part_count)
{
    return rh_i_task_progress(task, "verifying the input", parts_done, part_count);
}

/* The copies are about as large as the data set, and so is the output. */
static rh_status prepare(dataset_input *from, int64_t bytes)
{
    rh_dataset *dataset = from->dataset;
    rh_i_task *task = &from->job->task;
    from->parts = rh_i_alloc((size_t)dataset->schema->part_count, sizeof *from->parts);
    rh_status status =
        from->parts ? rh_i_spill_expect(task, 2 * bytes, "cutting a data set again") : RH_ERR_NOMEM;
    if (status == RH_OK)
        status = rh_i_dataset_load_books(dataset, RH_I_LOAD_MAPPED);
    if (status == RH_OK)
        status = rh_i_dataset_verify(dataset, report_verified, task);
    for (int part = 0; status == RH_OK && part < dataset->schema->part_count; part++) {
        status = rh_i_dataset_load_part(dataset, part, RH_I_LOAD_MAPPED, &from->parts[part]);
        if (status == RH_OK)
            rh_i_arena_drop_pages(from->parts[part]->arena);
    }
    rh_i_arena_drop_pages(dataset->arena);
    return status == RH_OK
               ? rh_i_progress_start(&from->job->progress, "reading the data set", bytes)
               : status;
}

rh_status rh_i_job_reopen(rh_i_partition_job *job, const char *path)
{
    dataset_input from = {job, .memory = job->task.memory / 2};
    rh_status status = rh_dataset_open(path, &from.dataset);
    if (status != RH_OK)
        return status;
    const rh_schema *schema = from.dataset->schema;
    int64_t bytes = 0;
    for (int part = 0; part < schema->part_count; part++)
        bytes += from.dataset->parts[part].bytes;
    status = prepare(&from, bytes);
    for (int type = 0; status == RH_OK && type < schema->type_count; type++)
        status = restore_type(&from, &schema->types[type]);
    if (status == RH_OK)
        status = rh_i_progress_add(&job->progress, job->progress.total);
    for (int part = 0; from.parts && part < schema->part_count; part++)
        rh_i_part_destroy(&from.parts[part]);
    free(from.parts);
    rh_dataset_close(&from.dataset);
    return status;
}
