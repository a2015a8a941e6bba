/* Nodes are stored by rising id, so each array is scattered in one pass. */
#include "partition/keys.h"
#include "partition/scatter.h"

typedef struct node_pass {
    rh_i_part_scatter scatter;
    const rh_i_owner *owners;
    size_t bytes; /* Of a stored row. */
} node_pass;

static rh_status scatter_book(rh_i_partition_job *job, int type)
{
    const rh_i_owner *owners = rh_i_job_owners(job, type);
    const rh_i_book book = rh_i_book_form(job->schema, type);
    rh_i_part_scatter scatter;
    rh_status status = rh_i_part_scatter_begin(job, (rh_i_slot){type, RH_I_BOOK, 0}, &scatter);
    for (rh_id node = 0; status == RH_OK && node < rh_i_job_type(job, type)->count; node++) {
        uint64_t entry = rh_i_book_entry(&book, owners[node], scatter.sums[owners[node]]++);
        status = rh_i_part_scatter_number(&scatter, 0, entry, rh_i_id_size(book.entries.wide));
    }
    return rh_i_part_scatter_end(&scatter, status);
}

static rh_status scatter_ids(rh_i_partition_job *job, int type)
{
    const rh_i_owner *owners = rh_i_job_owners(job, type);
    const int64_t count = rh_i_job_type(job, type)->count;
    rh_i_part_scatter scatter;
    rh_status status = rh_i_part_scatter_begin(job, (rh_i_slot){type, RH_I_IDS, 0}, &scatter);
    for (rh_id node = 0; status == RH_OK && node < count; node++)
        status = rh_i_part_scatter_number(&scatter, owners[node], (uint64_t)node,
                                          rh_i_id_size(rh_i_is_wide(count)));
    return rh_i_part_scatter_end(&scatter, status);
}

static rh_status scatter_rows(void *user, const rh_i_row_block *block)
{
    node_pass *pass = user;
    const rh_i_owner *owners = pass->owners + block->first;
    const char *rows = block->rows[0];
    rh_status status = RH_OK;
    for (size_t i = 0; status == RH_OK && i < block->count; i++)
        status = rh_i_bucket_writer_put(&pass->scatter.buckets, owners[i], rows + i * pass->bytes,
                                        pass->bytes);
    return status;
}

static rh_status scatter_members(void *user, const rh_i_row_block *block)
{
    node_pass *pass = user;
    const rh_id *ids = block->rows[0];
    rh_status status = RH_OK;
    for (size_t i = 0; status == RH_OK && i < block->count; i++) {
        int64_t number =
            pass->scatter.slot.content == RH_I_SET_IDS ? ids[i] : block->first + (int64_t)i;
        status = rh_i_part_scatter_number(&pass->scatter, pass->owners[ids[i]], (uint64_t)number,
                                          pass->bytes);
    }
    return status;
}

static rh_status scatter_array(rh_i_partition_job *job, rh_i_slot slot, rh_i_array *array,
                               size_t bytes)
{
    node_pass pass = {.owners = rh_i_job_owners(job, slot.type), .bytes = bytes};
    rh_status status = rh_i_part_scatter_begin(job, slot, &pass.scatter);
    if (status == RH_OK)
        status = rh_i_walk(&job->progress, 0, array, NULL,
                           slot.content == RH_I_ATTR ? scatter_rows : scatter_members, &pass);
    return rh_i_part_scatter_end(&pass.scatter, status);
}

static rh_status scatter_set(rh_i_partition_job *job, int type, int set)
{
    const rh_i_input_type *nodes = rh_i_job_type(job, type);
    rh_i_array *ids = nodes->sets.items[set].array;
    rh_status status = scatter_array(job, (rh_i_slot){type, RH_I_SET_IDS, set}, ids,
                                     rh_i_id_size(rh_i_is_wide(nodes->count)));
    if (status != RH_OK)
        return status;
    return scatter_array(job, (rh_i_slot){type, RH_I_SET_POSITIONS, set}, ids,
                         rh_i_id_size(rh_i_is_wide(ids->rows)));
}

rh_status rh_i_job_scatter_nodes(rh_i_partition_job *job, int type)
{
    const rh_i_input_type *nodes = rh_i_job_type(job, type);
    rh_status status = scatter_book(job, type);
    if (status == RH_OK)
        status = scatter_ids(job, type);
    for (int i = 0; status == RH_OK && i < nodes->attrs.count; i++) {
        rh_i_array *rows = nodes->attrs.items[i].array;
        status = scatter_array(job, (rh_i_slot){type, RH_I_ATTR, i}, rows, rows->row_bytes);
    }
    for (int i = 0; status == RH_OK && i < nodes->sets.count; i++)
        status = scatter_set(job, type, i);
    return status == RH_OK && nodes->keys ? rh_i_keys_scatter(job, type) : status;
}
