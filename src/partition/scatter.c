#include "partition/scatter.h"

#include <stdlib.h>

enum { MOST_BUFFER_BYTES = 64 << 20 };

static rh_status flush(void *user, size_t bucket, const void *data, size_t bytes)
{
    rh_i_part_scatter *scatter = user;
    int part = scatter->slot.content == RH_I_BOOK ? RH_I_META : (int)bucket;
    rh_status status = rh_i_writer_append(scatter->job->writer, part, scatter->slot, data, bytes);
    return status == RH_OK ? rh_i_progress_add(&scatter->job->progress, (int64_t)bytes) : status;
}

rh_status rh_i_part_scatter_begin(rh_i_partition_job *job, rh_i_slot slot, rh_i_part_scatter *out)
{
    size_t parts = (size_t)job->part_count;
    *out = (rh_i_part_scatter){job, slot, rh_i_writer_array(job->writer, slot)->row_bytes,
                               .sums = rh_i_alloc(parts, sizeof *out->sums)};
    if (!out->sums)
        return RH_ERR_NOMEM;
    rh_status status = rh_i_bucket_writer_begin(slot.content == RH_I_BOOK ? 1 : parts,
                                                rh_i_min(job->spare_to_write, MOST_BUFFER_BYTES),
                                                flush, out, &out->buckets);
    bool is_offsets = slot.content == RH_I_OFFSETS || slot.content == RH_I_KEY_OFFSETS ||
                      slot.content == RH_I_INDEX_OFFSETS;
    for (size_t part = 0; status == RH_OK && is_offsets && part < parts; part++)
        status = rh_i_part_scatter_length(out, part, 0);
    return status;
}

rh_status rh_i_part_scatter_end(rh_i_part_scatter *scatter, rh_status status)
{
    free(scatter->sums);
    return rh_i_bucket_writer_end(&scatter->buckets, status);
}
