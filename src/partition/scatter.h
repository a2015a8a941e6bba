/* Filling one array of every file at once. Each rank of a group fills its own parts, and rank 0
 * also meta.h5. */
#ifndef RH_PARTITION_SCATTER_H
#define RH_PARTITION_SCATTER_H

#include "array/route.h"
#include "array/sorter.h"
#include "partition/job.h"

typedef struct rh_i_part_scatter {
    rh_i_partition_job *job;
    rh_i_slot slot;
    size_t row_bytes;
    rh_i_bucket_writer buckets; /* One for each own part, or just one for an array of meta.h5. */
    size_t first_part;
    int64_t *sums; /* By part, from 0, for the caller to count with. */
} rh_i_part_scatter;

/* An array of offsets starts with 0 in every part. The bytes written count as progress. The caller
 * ends out, also after a failure. */
rh_status rh_i_part_scatter_begin(rh_i_partition_job *job, rh_i_slot slot, rh_i_part_scatter *out);
rh_status rh_i_part_scatter_end(rh_i_part_scatter *scatter, rh_status status);

static inline rh_status rh_i_part_scatter_bytes(rh_i_part_scatter *scatter, size_t part,
                                                const void *data, size_t bytes)
{
    return rh_i_bucket_writer_put(&scatter->buckets, part - scatter->first_part, data, bytes);
}

/* Append a number to a part's array, in the 4 or 8 bytes that it has there. */
static inline rh_status rh_i_part_scatter_number(rh_i_part_scatter *scatter, size_t part,
                                                 uint64_t number)
{
    if (scatter->row_bytes == sizeof(uint32_t))
        return rh_i_part_scatter_bytes(scatter, part, &(uint32_t){(uint32_t)number},
                                       sizeof(uint32_t));
    return rh_i_part_scatter_bytes(scatter, part, &number, sizeof number);
}

/* Append the offset that lies length past the last. */
static inline rh_status rh_i_part_scatter_length(rh_i_part_scatter *scatter, size_t part,
                                                 int64_t length)
{
    scatter->sums[part] += length;
    return rh_i_part_scatter_number(scatter, part, (uint64_t)scatter->sums[part]);
}

/* The ranks of a block of rows that are nodes, and of one whose first array holds their ids. */
void rh_i_ranks_of_rows(const rh_i_partition_job *job, int type, const rh_i_row_block *block,
                        uint32_t *ranks);
void rh_i_ranks_of_ids(const rh_i_partition_job *job, int type, const rh_i_row_block *block,
                       uint32_t *ranks);

/* The steps that write one type's keys and edges. Collective. */
rh_status rh_i_job_scatter_keys(rh_i_partition_job *job, int type);
rh_status rh_i_job_scatter_edges(rh_i_partition_job *job, int type);

#endif
