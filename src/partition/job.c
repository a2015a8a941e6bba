#include "partition/job.h"

#include <stdlib.h>

void rh_i_job_free(rh_i_partition_job *job)
{
    rh_i_writer_destroy(&job->writer);
    rh_i_schema_destroy(&job->schema);
    rh_i_input_graph_free(&job->input);
    rh_i_base_close(&job->base);
    free(job->first_nodes);
    free(job->part_ranks);
    free(job->owners);
}

int64_t rh_i_job_held(const rh_i_partition_job *job, int type)
{
    int64_t count = 0;
    for (int part = (int)job->own_parts.first; part < job->own_parts.end; part++)
        count += rh_i_schema_counts(job->schema, part)[type];
    return count;
}

rh_i_key_sizes rh_i_job_held_keys(const rh_i_partition_job *job, int type)
{
    rh_i_key_sizes sum = {0};
    for (int part = (int)job->own_parts.first; part < job->own_parts.end; part++) {
        const rh_i_key_sizes *sizes = rh_i_schema_key_sizes(job->schema, part, type);
        sum.text_bytes += sizes->text_bytes;
        sum.index_count += sizes->index_count;
        sum.index_text_bytes += sizes->index_text_bytes;
    }
    return sum;
}
