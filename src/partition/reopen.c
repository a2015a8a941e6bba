#include "partition/reopen.h"

#include <stdlib.h>
#include <string.h>

#include "array/sorter.h"
#include "array/spill.h"
#include "array/views.h"

/* An array of the data set, in the order of the original ids. */
typedef struct stored_array {
    rh_i_array head;
    rh_i_base *base;
    rh_i_slot slot;
    const rh_type_info *nodes; /* If it holds ids, their type. */
    rh_i_array *copy;          /* NULL until it is first read. */
} stored_array;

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

static rh_status sort_part(rh_i_base *base, part_rows rows, rh_i_sorter *sorter)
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
            status = rh_i_progress_add(&base->progress, (int64_t)(rows.count * rows.row_bytes));
    }
    free(positions);
    free(scratch);
    return status;
}

rh_status rh_i_base_check(const rh_i_base *base, rh_i_slot slot)
{
    rh_status status = RH_OK;
    for (int part = 0; status == RH_OK && part < base->dataset->schema->part_count; part++) {
        rh_i_arena *arena = NULL;
        status = rh_i_dataset_map_array(base->dataset, part, slot, &arena, &(const void *){NULL});
        rh_i_arena_free(&arena);
        if (status == RH_OK)
            status = rh_i_task_progress(base->task, "verifying the input", part + 1,
                                        base->dataset->schema->part_count);
    }
    return status;
}

/* Mapping has left rows and edges unchecked. Damage must not be copied under a new checksum. */
static rh_status check_for_copy(rh_i_base *base, rh_i_slot slot)
{
    const rh_schema *schema = base->dataset->schema;
    const unsigned flags = RH_I_LOAD_MAPPED | RH_I_LOAD_STRUCTURE | RH_I_LOAD_CHECKED;
    const bool checks_edges = slot.type >= schema->node_type_count && !base->has_checked_edges;
    rh_status status = slot.content == RH_I_ATTR ? rh_i_base_check(base, slot) : RH_OK;
    for (int number = 0; status == RH_OK && checks_edges && number < schema->part_count; number++) {
        rh_i_part *part = NULL;
        status = rh_i_dataset_load_part(base->dataset, number, flags, &part);
        rh_i_part_destroy(&part);
    }
    base->has_checked_edges |= checks_edges;
    return status;
}

static rh_status copy_stored(stored_array *stored)
{
    rh_i_base *base = stored->base;
    rh_i_array head = rh_i_array_like(&stored->head);
    part_rows rows = {.slot = stored->slot, .row_bytes = stored->head.row_bytes};
    if (stored->nodes) {
        head.dtype = rh_i_id_dtype(rh_i_is_wide(stored->nodes->count));
        rows.row_bytes = rh_dtype_size(head.dtype);
    }
    rh_status status = RH_OK;
    if (!base->is_verified)
        status = check_for_copy(base, stored->slot);
    if (status == RH_OK && !base->is_verified)
        status = rh_i_progress_start(&base->progress, "reading the data set",
                                     head.rows * (int64_t)rows.row_bytes);
    /* Until the input is resolved, its keys may take three quarters of the memory. */
    const size_t memory = base->task->memory / (base->is_verified ? 2 : 4);
    rh_i_sorter *sorter = NULL;
    if (status == RH_OK)
        status = rh_i_sorter_begin(&head, (rh_i_sorting){&base->progress, memory, true}, &sorter);
    for (int part = 0; status == RH_OK && part < base->dataset->schema->part_count; part++) {
        rows.part = base->parts[part];
        status = sort_part(base, rows, sorter);
    }
    status = rh_i_sorter_end(sorter, status, &stored->copy);
    if (status == RH_OK && stored->nodes)
        status = rh_i_view_ids(&stored->copy, stored->nodes->name, stored->nodes->count);
    if (status != RH_OK)
        rh_i_array_release(&stored->copy);
    return status;
}

static rh_status read_stored(rh_i_array *array, int64_t first, size_t count, void *out)
{
    stored_array *stored = (stored_array *)array;
    rh_status status = stored->copy ? RH_OK : copy_stored(stored);
    return status == RH_OK ? rh_i_array_read(stored->copy, first, count, out) : status;
}

static void close_stored(rh_i_array *array)
{
    rh_i_array_release(&((stored_array *)array)->copy);
}

bool rh_i_base_has(const rh_i_array *array, int type)
{
    return array->read == read_stored && ((const stored_array *)array)->slot.type == type;
}

static rh_status describe_array(rh_i_base *base, rh_i_slot slot, rh_i_array head, int node_type,
                                rh_i_array **out)
{
    head.label = base->dataset->path;
    head.read = read_stored;
    head.close = close_stored;
    stored_array *stored = rh_i_array_create(&head, sizeof *stored);
    if (!stored)
        return RH_ERR_NOMEM;
    stored->base = base;
    stored->slot = slot;
    stored->nodes = node_type >= 0 ? &base->dataset->schema->types[node_type].info : NULL;
    *out = &stored->head;
    return RH_OK;
}

static rh_status describe_ids(rh_i_base *base, rh_i_slot slot, int64_t count, int node_type,
                              rh_i_array **out)
{
    return describe_array(base, slot, (rh_i_array){.dtype = RH_INT64, .rows = count}, node_type,
                          out);
}

static rh_status describe_keys(rh_i_base *base, const rh_type_info *type, rh_i_array **out)
{
    rh_i_array head = {
        .dtype = RH_UINT8, .rows = type->count, .ndim = 1, .shape = {1}, .is_text = true};
    for (int part = 0; part < base->dataset->schema->part_count; part++) {
        const rh_i_texts *keys = &base->parts[part]->types[type->index].keys;
        for (int64_t i = 0; i < keys->count; i++)
            if (keys->offsets[i + 1] - keys->offsets[i] > head.shape[0])
                head.shape[0] = keys->offsets[i + 1] - keys->offsets[i];
        rh_i_arena_drop_pages(base->parts[part]->arena);
    }
    return describe_array(base, (rh_i_slot){type->index, RH_I_KEY_TEXT, 0}, head, -1, out);
}

static rh_status describe_attr(rh_i_base *base, const rh_attr_info *attr, int index,
                               rh_i_named_list *list)
{
    rh_i_array head = {.dtype = attr->dtype,
                       .rows = attr->type->count,
                       .ndim = attr->ndim,
                       .time_unit = attr->time_unit};
    memcpy(head.shape, attr->shape, (size_t)attr->ndim * sizeof *head.shape);
    rh_i_array *rows = NULL;
    rh_status status =
        describe_array(base, (rh_i_slot){attr->type->index, RH_I_ATTR, index}, head, -1, &rows);
    if (status == RH_OK)
        status = rh_i_named_add(list, attr->name, rows);
    rh_i_array_release(&rows);
    if (status == RH_OK)
        status = rh_i_named_copy_scales(&list->items[list->count - 1], attr->scales);
    return status == RH_OK ? rh_i_named_copy_classes(&list->items[list->count - 1],
                                                     attr->class_names, attr->class_count)
                           : status;
}

static rh_status describe_set(rh_i_base *base, const rh_set_info *set, int index,
                              rh_i_named_list *list)
{
    int type = set->type->index;
    rh_i_array *ids = NULL;
    rh_status status =
        describe_ids(base, (rh_i_slot){type, RH_I_SET_IDS, index}, set->count, type, &ids);
    if (status == RH_OK)
        status = rh_i_named_add(list, set->name, ids);
    rh_i_array_release(&ids);
    return status;
}

static rh_status describe_type(rh_i_base *base, const rh_i_type *stored, rh_i_input_graph *graph)
{
    const rh_type_info *info = &stored->info;
    rh_i_input_type *type = NULL;
    rh_status status = rh_i_input_graph_type(graph, info->kind, info->name, &type);
    if (status != RH_OK)
        return status;
    type->count = info->count;
    type->first_id = stored->first_id;
    if (info->has_keys)
        status = describe_keys(base, info, &type->keys);
    if (status == RH_OK && info->kind == RH_EDGE)
        status = describe_ids(base, (rh_i_slot){info->index, RH_I_SOURCES, 0}, info->count,
                              info->source, &type->sources);
    if (status == RH_OK && info->kind == RH_EDGE)
        status = describe_ids(base, (rh_i_slot){info->index, RH_I_OFFSETS, 0}, info->count,
                              info->target, &type->targets);
    for (int i = 0; status == RH_OK && i < info->attr_count; i++)
        status = describe_attr(base, &stored->attrs[i], i, &type->attrs);
    for (int i = 0; status == RH_OK && i < info->set_count; i++)
        status = describe_set(base, &stored->sets[i], i, &type->sets);
    return status;
}

rh_status rh_i_base_describe(rh_i_base *base, const rh_i_task *task, rh_i_input_graph *graph)
{
    rh_dataset *dataset = base->dataset;
    const rh_schema *schema = dataset->schema;
    graph->reserves_splits = schema->reserves_splits;
    graph->reserves_graphs = schema->reserves_graphs;
    base->task = base->progress.task = task;
    base->parts = rh_i_alloc((size_t)schema->part_count, sizeof *base->parts);
    rh_status status =
        base->parts ? rh_i_dataset_load_books(dataset, RH_I_LOAD_MAPPED) : RH_ERR_NOMEM;
    for (int part = 0; status == RH_OK && part < schema->part_count; part++) {
        status = rh_i_dataset_load_part(dataset, part, RH_I_LOAD_MAPPED, &base->parts[part]);
        if (status != RH_OK)
            break;
        rh_i_arena_drop_pages(base->parts[part]->arena);
        status = rh_i_task_progress(task, "opening the data set", part + 1, schema->part_count);
    }
    rh_i_arena_drop_pages(dataset->arena);
    for (int type = 0; status == RH_OK && type < schema->type_count; type++)
        status = describe_type(base, &schema->types[type], graph);
    return status;
}

/* Whatever is made of a stored array is a view that begins with it, or else has read it. */
rh_status rh_i_base_copy_for(rh_i_array *array)
{
    while (array && array->read != read_stored)
        array = array->base;
    stored_array *stored = (stored_array *)array;
    return stored && !stored->copy ? copy_stored(stored) : RH_OK;
}

static rh_status copy_type(const rh_i_input_type *type)
{
    rh_i_array *const own[] = {type->keys, type->sources, type->targets};
    rh_status status = RH_OK;
    for (size_t i = 0; status == RH_OK && i < RH_I_COUNT_OF(own); i++)
        status = rh_i_base_copy_for(own[i]);
    for (int i = 0; status == RH_OK && i < type->attrs.count; i++)
        status = rh_i_base_copy_for(type->attrs.items[i].array);
    for (int i = 0; status == RH_OK && i < type->sets.count; i++)
        status = rh_i_base_copy_for(type->sets.items[i].array);
    return status;
}

static rh_status report_verified(void *base, int parts_done, int part_count)
{
    return rh_i_task_progress(((rh_i_base *)base)->task, "verifying the input", parts_done,
                              part_count);
}

void rh_i_base_unmap(rh_i_base *base)
{
    for (int part = 0; base->parts && part < base->dataset->schema->part_count; part++)
        rh_i_part_destroy(&base->parts[part]);
    free(base->parts);
    base->parts = NULL;
}

/* The copies are about as large as the data set, and so is the output. */
rh_status rh_i_base_copy(rh_i_base *base, const rh_i_input_graph *graph)
{
    const rh_dataset *dataset = base->dataset;
    int64_t bytes = 0;
    for (int part = 0; part < dataset->schema->part_count; part++)
        bytes += dataset->parts[part].bytes;
    rh_status status = rh_i_spill_expect(base->task, 2 * bytes, "cutting a data set again");
    if (status == RH_OK)
        status = rh_i_dataset_verify(dataset, report_verified, base);
    rh_i_arena_drop_pages(dataset->arena);
    base->is_verified = true;
    if (status == RH_OK)
        status = rh_i_progress_start(&base->progress, "reading the data set", bytes);
    for (int kind = RH_NODE; kind <= RH_EDGE; kind++)
        for (int i = 0; status == RH_OK && i < graph->type_count[kind]; i++)
            status = copy_type(graph->types[kind][i]);
    return status == RH_OK ? rh_i_progress_add(&base->progress, bytes) : status;
}

void rh_i_base_close(rh_i_base *base)
{
    rh_i_base_unmap(base);
    rh_dataset_close(&base->dataset);
}
