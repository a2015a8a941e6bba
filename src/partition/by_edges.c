/* The steps of the methods that keep neighbours together. */
#include "partition/job.h"

rh_status rh_i_job_choose_by_edges(rh_i_partition_job *job)
{
    rh_i_neighbours graph;
    rh_status status = rh_i_neighbours_gather(job, &graph);
    if (status == RH_OK && job->method == RH_I_BY_METIS)
        status = rh_i_metis_choose(job, &graph, job->owners);
    if (status == RH_OK && job->method == RH_I_BY_MULTILEVEL)
        status = rh_i_multilevel_choose(job, &graph);
    if (status == RH_OK)
        status = rh_i_restream(job, &graph, job->owners,
                               (job->method == RH_I_BY_STREAM ? RH_I_PLACE : 0) | RH_I_BALANCE);
    rh_i_neighbours_free(&graph);
    return status;
}
