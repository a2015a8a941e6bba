/* Nodes are stored by rising id, so each array is scattered in one pass. */
#include "partition/scatter.h"

/* The book, which is in meta.h5, or the parts' ids. */
static rh_status scatter_owners(rh_i_partition_job *job, rh_i_slot slot)
{
    const rh_i_owner *owners = rh_i_job_owners(job, slot.type);
    const rh_i_book book = rh_i_book_form(job->schema, slot.type);
    const int64_t count = rh_i_job_type(job, slot.type)->count;
    rh_i_part_scatter scatter;
    rh_status status = rh_i_part_scatter_begin(job, slot, &scatter);
    for (rh_id node = 0; status == RH_OK && node < count; node++) {
        uint64_t entry = rh_i_book_entry(&book, owners[node], scatter.sums[owners[node]]++);
        status = slot.content == RH_I_BOOK
                     ? rh_i_part_scatter_number(&scatter, 0, entry)
                     : rh_i_part_scatter_number(&scatter, owners[node], (uint64_t)node);
    }
    return rh_i_part_scatter_end(&scatter, status);
}

static rh_status scatter_rows(void *user, const rh_i_row_block *block)
{
    rh_i_part_scatter *scatter = user;
    const rh_i_owner *owners = rh_i_job_owners(scatter->job, scatter->slot.type) + block->first;
    const char *rows = block->rows[0];
    const size_t bytes = scatter->row_bytes;
    rh_status status = RH_OK;
    for (size_t i = 0; status == RH_OK && i < block->count; i++)
        status = rh_i_bucket_writer_put(&scatter->buckets, owners[i], rows + i * bytes, bytes);
    return status;
}

static rh_status scatter_members(void *user, const rh_i_row_block *block)
{
    rh_i_part_scatter *scatter = user;
    const rh_i_owner *owners = rh_i_job_owners(scatter->job, scatter->slot.type);
    const rh_id *ids = block->rows[0];
    rh_status status = RH_OK;
    for (size_t i = 0; status == RH_OK && i < block->count; i++) {
        int64_t number = scatter->slot.content == RH_I_SET_IDS ? ids[i] : block->first + (int64_t)i;
        status = rh_i_part_scatter_number(scatter, owners[ids[i]], (uint64_t)number);
    }
    return status;
}

static rh_status scatter_each(rh_i_partition_job *job, rh_i_slot slot, const rh_i_named_list *list,
                              rh_i_row_block_fn visit)
{
    rh_status status = RH_OK;
    for (; status == RH_OK && slot.member < list->count; slot.member++) {
        rh_i_part_scatter scatter;
        status = rh_i_part_scatter_begin(job, slot, &scatter);
        if (status == RH_OK)
            status =
                rh_i_walk(&job->progress, 0, list->items[slot.member].array, NULL, visit, &scatter);
        status = rh_i_part_scatter_end(&scatter, status);
    }
    return status;
}

rh_status rh_i_job_scatter_nodes(rh_i_partition_job *job, int type)
{
    const rh_i_input_type *nodes = rh_i_job_type(job, type);
    rh_status status = RH_OK;
    for (rh_i_content content = RH_I_BOOK; status == RH_OK && content <= RH_I_IDS; content++)
        status = scatter_owners(job, (rh_i_slot){type, content, 0});
    if (status == RH_OK)
        status = scatter_each(job, (rh_i_slot){type, RH_I_ATTR, 0}, &nodes->attrs, scatter_rows);
    for (rh_i_content content = RH_I_SET_IDS; status == RH_OK && content <= RH_I_SET_POSITIONS;
         content++)
        status = scatter_each(job, (rh_i_slot){type, content, 0}, &nodes->sets, scatter_members);
    return status == RH_OK && nodes->keys ? rh_i_keys_scatter(job, type) : status;
}
