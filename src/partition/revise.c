/* What is particular to a job that adds no node, edge or type, and so writes a revision. */
#include "partition/revise.h"

#include <stdlib.h>

#include "array/sorter.h"

bool rh_i_job_can_revise(const rh_i_partition_job *job)
{
    const rh_schema *stored = job->base.dataset->schema;
    if (rh_i_job_type_count(job) != stored->type_count)
        return false;
    for (int type = 0; type < stored->type_count; type++)
        if (rh_i_job_type(job, type)->count != stored->types[type].info.count)
            return false;
    return true;
}

/* The attributes and sets that are to be written. */
typedef struct new_arrays {
    int count;
    double bytes, widest_row;
} new_arrays;

static rh_status add_new(const rh_i_named_list *list, int type, new_arrays *sum)
{
    rh_status status = RH_OK;
    for (int i = 0; status == RH_OK && i < list->count; i++) {
        rh_i_array *array = list->items[i].array;
        if (rh_i_base_has(array, type))
            continue;
        sum->count++;
        sum->bytes += (double)array->rows * (double)array->row_bytes;
        if ((double)array->row_bytes > sum->widest_row)
            sum->widest_row = (double)array->row_bytes;
        status = rh_i_base_copy_for(array);
    }
    return status;
}

rh_status rh_i_revision_prepare(rh_i_partition_job *job, bool *has_changes)
{
    new_arrays sum = {0};
    rh_status status = RH_OK;
    *has_changes = job->input.reserves_splits != job->base.dataset->schema->reserves_splits;
    for (int index = 0; status == RH_OK && index < rh_i_job_type_count(job); index++) {
        const rh_i_input_type *type = rh_i_job_type(job, index);
        const rh_type_info *stored = &job->base.dataset->schema->types[index].info;
        *has_changes |=
            type->attrs.count != stored->attr_count || type->sets.count != stored->set_count;
        status = add_new(&type->attrs, index, &sum);
        if (status == RH_OK)
            status = add_new(&type->sets, index, &sum);
    }
    *has_changes |= sum.count > 0;
    job->is_revision = true;
    return status == RH_OK ? rh_i_job_budget_revision(job, sum.count, sum.bytes, sum.widest_row)
                           : status;
}

typedef struct edge_sorting {
    const rh_i_base *base;
    int type;
    size_t row_bytes;
    int64_t *firsts; /* By part: the edges in the parts before it. */
    rh_i_sorter *sorter;
} edge_sorting;

static rh_status sort_by_directory(void *user, const rh_i_row_block *block)
{
    enum { BATCH = 1024 };
    const edge_sorting *self = user;
    const rh_schema *schema = self->base->dataset->schema;
    const int64_t slice = rh_i_directory_slice(schema, self->type);
    int64_t positions[BATCH];
    rh_status status = RH_OK;
    for (size_t first = 0; status == RH_OK && first < block->count; first += BATCH) {
        const size_t count = rh_i_min(BATCH, block->count - first);
        for (size_t i = 0; i < count; i++) {
            const rh_id edge = block->first + (int64_t)(first + i);
            const rh_i_part *part = self->base->parts[edge / slice];
            const rh_i_place place =
                rh_i_book_find(&part->types[self->type].directory, edge % slice);
            if (!rh_i_place_exists(schema, self->type, place))
                return rh_i_dataset_fault(self->base->dataset, part->number, self->type,
                                          "its directory names a place that does not exist");
            positions[i] = self->firsts[place.part] + place.row;
            rh_i_scan_step(part, (size_t)(edge % slice));
            if (edge % slice == slice - 1)
                rh_i_arena_drop_pages(part->arena);
        }
        status = rh_i_sorter_put(self->sorter, positions,
                                 (const char *)block->rows[0] + first * self->row_bytes,
                                 self->row_bytes, count);
    }
    return status;
}

typedef struct part_filling {
    rh_i_partition_job *job;
    rh_i_slot slot;
    size_t row_bytes;
    int part;
} part_filling;

static rh_status append_rows(void *user, int64_t first, size_t count, void *rows)
{
    (void)first;
    const part_filling *self = user;
    const size_t bytes = count * self->row_bytes;
    rh_status status = rh_i_writer_append(self->job->writer, self->part, self->slot, rows, bytes);
    return status == RH_OK ? rh_i_progress_add(&self->job->progress, (int64_t)bytes) : status;
}

static rh_status write_attr(rh_i_partition_job *job, rh_i_slot slot, rh_i_array *values,
                            int64_t *firsts)
{
    edge_sorting sorting = {&job->base, slot.type, values->row_bytes, firsts, NULL};
    const rh_i_sorting how = {&job->progress, job->spare_to_write, false};
    rh_i_array *sorted = NULL;
    rh_status status = rh_i_sorter_begin(values, how, &sorting.sorter);
    if (status == RH_OK)
        status =
            rh_i_walk(&job->progress, values->row_bytes, values, NULL, sort_by_directory, &sorting);
    status = rh_i_sorter_end(sorting.sorter, status, &sorted);
    for (int part = 0; status == RH_OK && part < job->part_count; part++)
        status = rh_i_array_each_in(sorted, firsts[part], firsts[part + 1], append_rows,
                                    &(part_filling){job, slot, values->row_bytes, part});
    rh_i_array_release(&sorted);
    return status;
}

rh_status rh_i_revision_write_edges(rh_i_partition_job *job, int type)
{
    const rh_i_named_list *attrs = &rh_i_job_type(job, type)->attrs;
    int64_t *firsts = rh_i_alloc((size_t)job->part_count + 1, sizeof *firsts);
    if (!firsts)
        return RH_ERR_NOMEM;
    for (int part = 0; part < job->part_count; part++)
        firsts[part + 1] = firsts[part] + rh_i_schema_counts(job->schema, part)[type];
    rh_status status = RH_OK;
    bool is_checked = false;
    for (int i = 0; status == RH_OK && i < attrs->count; i++) {
        rh_i_array *values = attrs->items[i].array;
        if (rh_i_base_has(values, type) || values->row_bytes == 0)
            continue;
        if (!is_checked)
            status = rh_i_base_check(&job->base, (rh_i_slot){type, RH_I_DIRECTORY, 0});
        is_checked = true;
        if (status == RH_OK)
            status = write_attr(job, (rh_i_slot){type, RH_I_ATTR, i}, values, firsts);
    }
    free(firsts);
    return status;
}
