/* Writing the files: the order of the work, and the buffers that all of it goes through. */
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
    *out = (rh_i_part_scatter){job, slot, .sums = rh_i_alloc(parts, sizeof *out->sums)};
    if (!out->sums)
        return RH_ERR_NOMEM;
    return rh_i_bucket_writer_begin(slot.content == RH_I_BOOK ? 1 : parts,
                                    rh_i_min(job->spare_to_write, MOST_BUFFER_BYTES), flush, out,
                                    &out->buckets);
}

rh_status rh_i_part_scatter_begin_offsets(rh_i_partition_job *job, rh_i_slot slot,
                                          rh_i_part_scatter *out)
{
    rh_status status = rh_i_part_scatter_begin(job, slot, out);
    for (size_t part = 0; status == RH_OK && part < (size_t)job->part_count; part++)
        status = rh_i_part_scatter_length(out, part, 0);
    return status;
}

rh_status rh_i_part_scatter_end(rh_i_part_scatter *scatter, rh_status status)
{
    free(scatter->sums);
    return rh_i_bucket_writer_end(&scatter->buckets, status);
}

static rh_status for_each_file(rh_i_partition_job *job, const char *stage,
                               rh_status (*step)(rh_i_writer *writer, int part))
{
    rh_status status = rh_i_progress_start(&job->progress, stage, job->part_count + 1);
    for (int part = job->part_count - 1; status == RH_OK && part >= RH_I_META; part--) {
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
        size_t row_bytes = rh_i_id_size(rh_i_is_wide(type->info.count)) +
                           rh_i_id_size(rh_i_is_wide(rh_i_job_type(job, type->info.source)->count));
        for (int i = 0; i < type->info.attr_count; i++)
            row_bytes += type->attrs[i].row_bytes;
        bytes += (size_t)type->info.count * row_bytes;
    }
    return (int64_t)bytes;
}

rh_status rh_i_job_write(rh_i_partition_job *job, const char *folder)
{
    const rh_i_origin origin = {rh_i_method_name(job->method), job->cut_edges};
    rh_status status = rh_i_writer_create(folder, job->schema, origin, &job->writer);
    if (status == RH_OK)
        status = for_each_file(job, "creating files", rh_i_writer_start);
    if (status == RH_OK)
        status = rh_i_progress_start(&job->progress, "writing parts", work_of(job));
    for (int type = 0; status == RH_OK && type < job->schema->type_count; type++)
        status = type < job->schema->node_type_count ? rh_i_job_scatter_nodes(job, type)
                                                     : rh_i_job_scatter_edges(job, type);
    if (status == RH_OK)
        status = rh_i_progress_finish(&job->progress);
    return status == RH_OK ? for_each_file(job, "syncing files", rh_i_writer_finish) : status;
}
