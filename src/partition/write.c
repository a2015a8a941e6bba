/* Writing the files of a data set, one array at a time. Nodes are stored by rising id, so each of
 * their arrays is scattered in one pass. */
#include "partition/revise.h"
#include "partition/scatter.h"

static bool is_new(const void *user, rh_i_slot slot)
{
    const rh_i_partition_job *job = user;
    const rh_i_input_type *type = rh_i_job_type(job, slot.type);
    const rh_i_named_list *list = slot.content == RH_I_ATTR ? &type->attrs : &type->sets;
    return !job->is_revision || !rh_i_base_has(list->items[slot.member].array, slot.type);
}

/* The book, which is in meta.h5, or the parts' ids. */
static rh_status scatter_owners(rh_i_partition_job *job, rh_i_slot slot)
{
    const rh_i_owner *owners = rh_i_job_owners(job, slot.type);
    const rh_i_book book = rh_i_book_form(job->schema, slot.type);
    const int64_t count = rh_i_job_type(job, slot.type)->count;
    rh_i_part_scatter scatter;
    rh_status status = rh_i_part_scatter_begin(job, slot, &scatter);
    for (rh_id node = 0; status == RH_OK && node < count; node++) {
        const rh_i_owner part = owners[node];
        if (slot.content == RH_I_BOOK)
            status = rh_i_part_scatter_number(&scatter, 0,
                                              rh_i_book_entry(&book, part, scatter.sums[part]++));
        else if (rh_i_job_writes(job, part))
            status = rh_i_part_scatter_number(&scatter, part, (uint64_t)node);
    }
    return rh_i_part_scatter_end(&scatter, status);
}

static void find_ranks(void *user, const rh_i_row_block *block, uint32_t *ranks)
{
    const rh_i_part_scatter *scatter = user;
    (scatter->slot.content == RH_I_ATTR ? rh_i_ranks_of_rows : rh_i_ranks_of_ids)(
        scatter->job, scatter->slot.type, block, ranks);
}

static rh_status scatter_rows(void *user, const rh_i_row_block *block)
{
    rh_i_part_scatter *scatter = user;
    const rh_i_owner *owners = rh_i_job_owners(scatter->job, scatter->slot.type);
    const char *rows = block->rows[0];
    const size_t bytes = scatter->row_bytes;
    rh_status status = RH_OK;
    for (size_t i = 0; status == RH_OK && i < block->count; i++)
        status = rh_i_part_scatter_bytes(scatter, owners[rh_i_block_row(block, i)],
                                         rows + i * bytes, bytes);
    return status;
}

static rh_status scatter_members(void *user, const rh_i_row_block *block)
{
    rh_i_part_scatter *scatter = user;
    const rh_i_owner *owners = rh_i_job_owners(scatter->job, scatter->slot.type);
    const rh_id *ids = block->rows[0];
    rh_status status = RH_OK;
    for (size_t i = 0; status == RH_OK && i < block->count; i++) {
        int64_t number = scatter->slot.content == RH_I_SET_IDS ? ids[i] : rh_i_block_row(block, i);
        status = rh_i_part_scatter_number(scatter, owners[ids[i]], (uint64_t)number);
    }
    return status;
}

static rh_status scatter_each(rh_i_partition_job *job, rh_i_slot slot, const rh_i_named_list *list,
                              rh_i_row_block_fn visit)
{
    rh_status status = RH_OK;
    for (; status == RH_OK && slot.member < list->count; slot.member++) {
        if (!is_new(job, slot))
            continue;
        rh_i_array *array = list->items[slot.member].array;
        rh_i_part_scatter scatter;
        const rh_i_routing routing = {{array}, {array->row_bytes}, 0, find_ranks, visit, &scatter};
        status = rh_i_part_scatter_begin(job, slot, &scatter);
        if (status == RH_OK)
            status = rh_i_route_rows(&job->progress, &routing);
        status = rh_i_part_scatter_end(&scatter, status);
    }
    return status;
}

static rh_status job_scatter_nodes(rh_i_partition_job *job, int type)
{
    const rh_i_input_type *nodes = rh_i_job_type(job, type);
    rh_status status = rh_i_group_is_root(job->task.group) && !job->is_revision
                           ? scatter_owners(job, (rh_i_slot){type, RH_I_BOOK, 0})
                           : RH_OK;
    if (status == RH_OK && !job->is_revision)
        status = scatter_owners(job, (rh_i_slot){type, RH_I_IDS, 0});
    if (status == RH_OK)
        status = scatter_each(job, (rh_i_slot){type, RH_I_ATTR, 0}, &nodes->attrs, scatter_rows);
    for (rh_i_content content = RH_I_SET_IDS; status == RH_OK && content <= RH_I_SET_POSITIONS;
         content++)
        status = scatter_each(job, (rh_i_slot){type, content, 0}, &nodes->sets, scatter_members);
    return status == RH_OK && nodes->keys && !job->is_revision ? rh_i_job_scatter_keys(job, type)
                                                               : status;
}

static rh_status for_each_file(rh_i_partition_job *job, const char *stage,
                               rh_status (*step)(rh_i_writer *writer, int part))
{
    const rh_i_range parts = job->own_parts;
    const int64_t last = rh_i_group_is_root(job->task.group) ? RH_I_META : parts.first;
    rh_status status = rh_i_progress_start(&job->progress, stage, parts.end - last);
    for (int part = (int)parts.end - 1; status == RH_OK && part >= last; part--) {
        status = step(job->writer, part);
        if (status == RH_OK)
            status = rh_i_progress_add(&job->progress, 1);
    }
    return status;
}

/* In bytes. Those that are sorted count when they are read and again when they are written. */
static int64_t work_of(const rh_i_partition_job *job)
{
    size_t bytes = rh_i_writer_bytes(job->writer);
    for (int index = job->schema->node_type_count; index < job->schema->type_count; index++) {
        const rh_i_type *type = &job->schema->types[index];
        size_t row_bytes =
            job->is_revision
                ? 0
                : rh_i_writer_array(job->writer, (rh_i_slot){index, RH_I_IDS, 0})->row_bytes +
                      rh_i_writer_array(job->writer, (rh_i_slot){index, RH_I_SOURCES, 0})
                          ->row_bytes;
        for (int i = 0; i < type->info.attr_count; i++)
            if (is_new(job, (rh_i_slot){index, RH_I_ATTR, i}))
                row_bytes += type->attrs[i].row_bytes;
        bytes += (size_t)type->info.count * row_bytes;
    }
    return (int64_t)bytes;
}

rh_status rh_i_job_write_files(rh_i_partition_job *job, const rh_i_output *output)
{
    const char *method =
        job->keeps_owners ? job->base.dataset->method : rh_i_method_name(job->method);
    rh_status status =
        rh_i_writer_create(output, job->schema, method, job->cut_edges, &job->writer);
    if (status == RH_OK && job->is_revision)
        status = rh_i_writer_revise(job->writer, job->base.dataset, is_new, job);
    if (status == RH_OK)
        status = for_each_file(job, "creating files", rh_i_writer_start);
    if (status == RH_OK && rh_i_writer_has_copied(job->writer))
        status = rh_i_task_notice(
            &job->task, "the files of %s could not be linked, so they were copied", output->path);
    if (status == RH_OK)
        status = rh_i_progress_start(&job->progress, "writing parts", work_of(job));
    for (int type = 0; status == RH_OK && type < job->schema->type_count; type++)
        status = type < job->schema->node_type_count ? job_scatter_nodes(job, type)
                 : job->is_revision                  ? rh_i_revision_write_edges(job, type)
                                                     : rh_i_job_scatter_edges(job, type);
    if (status == RH_OK)
        status = rh_i_progress_add(&job->progress, job->progress.total);
    return status == RH_OK ? for_each_file(job, "syncing files", rh_i_writer_finish) : status;
}
