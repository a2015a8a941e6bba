/* Running one job in one process and on all ranks, and comparing what comes of it. */
#ifndef TESTS_PARTITION_TOGETHER_H
#define TESTS_PARTITION_TOGETHER_H

#include "partition/jobs.h"

/* As run_job(), on a world. Only rank 0 gets job_notices. */
rh_status run_job_on(rh_world *world, rh_partition *job, const char *out, const char *options);

/* Every array of every file must be the same, and nothing else may be in the second folder. */
void assert_same_datasets(const char *one, const char *other);

/* Run two such jobs, one on rank 0 alone and one on the world. They must give the same data set and
 * notices, or the same error. Returns that, with its message. */
rh_status run_both_ways(rh_world *world, rh_partition *(*make_job)(const void *user),
                        const void *user, const char *options);

#endif
