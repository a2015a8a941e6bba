#include "partition/scatter.h"

#include <stdlib.h>

enum { MOST_BUFFER_BYTES = 64 << 20 };

static rh_status flush(void *user, size_t bucket, const void *data, size_t bytes)
{
    const rh_i_part_scatter *scatter = user;
    rh_i_partition_job *job = scatter->job;
    int part = scatter->slot.content == RH_I_BOOK ? RH_I_META : (int)(scatter->first_part + bucket);
    rh_status status = rh_i_writer_append(job->writer, part, scatter->slot, data, bytes);
    return status == RH_OK ? rh_i_progress_add(&job->progress, (int64_t)rh_i_job_work(job, bytes))
                           : status;
}

rh_status rh_i_part_scatter_begin(rh_i_partition_job *job, rh_i_slot slot, rh_i_part_scatter *out)
{
    const rh_i_range parts = slot.content == RH_I_BOOK ? (rh_i_range){0, 1} : job->own_parts;
    *out = (rh_i_part_scatter){job, slot, rh_i_writer_array(job->writer, slot)->row_bytes,
                               .first_part = (size_t)parts.first,
                               .sums = rh_i_alloc((size_t)job->part_count, sizeof *out->sums)};
    if (!out->sums)
        return RH_ERR_NOMEM;
    /* Ranks hold their edges in the other half. */
    const size_t memory = job->spare_to_write / (rh_i_group_size(job->task.group) > 1 ? 2 : 1);
    rh_status status =
        rh_i_bucket_writer_begin(rh_i_max((size_t)(parts.end - parts.first), 1),
                                 rh_i_min(memory, MOST_BUFFER_BYTES), flush, out, &out->buckets);
    bool is_offsets = slot.content == RH_I_OFFSETS || slot.content == RH_I_KEY_OFFSETS ||
                      slot.content == RH_I_INDEX_OFFSETS;
    for (int64_t part = parts.first; status == RH_OK && is_offsets && part < parts.end; part++)
        status = rh_i_part_scatter_length(out, (size_t)part, 0);
    return status;
}

rh_status rh_i_part_scatter_end(rh_i_part_scatter *scatter, rh_status status)
{
    free(scatter->sums);
    return rh_i_bucket_writer_end(&scatter->buckets, status);
}

void rh_i_ranks_of_rows(const rh_i_partition_job *job, int type, const rh_i_row_block *block,
                        uint32_t *ranks)
{
    const rh_i_owner *owners = rh_i_job_owners(job, type) + block->first;
    for (size_t i = 0; i < block->count; i++)
        ranks[i] = job->part_ranks[owners[i]];
}

void rh_i_ranks_of_ids(const rh_i_partition_job *job, int type, const rh_i_row_block *block,
                       uint32_t *ranks)
{
    const rh_i_owner *owners = rh_i_job_owners(job, type);
    const uint32_t *part_ranks = job->part_ranks;
    const rh_id *ids = block->rows[0];
    for (size_t i = 0; i < block->count; i++)
        ranks[i] = part_ranks[owners[ids[i]]];
}
