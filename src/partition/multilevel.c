/* The multilevel method, with edges on disk (Akhremtsev, Sanders and Schulz, 2015): contract
 * clusters until METIS can take the graph, and refine its parts at each level on the way back. */
#include <math.h>
#include <stdlib.h>

#include "partition/levels.h"
#include "partition/library.h"
#include "util/random.h"

/* METIS gets a tenth of the nodes at most, but balance needs some tens of them for each part. */
enum { SHRINKING = 10, ENOUGH_NODES_A_PART = 64, LEAST_NODES_A_PART = 32, LEAST_DEGREE = 16 };

/* A node of the input takes 4 bytes for its cluster, and one of a coarser graph 30. Every level but
 * one, of a tenth of the nodes, has at most half those of the last, so all have 1.1 times the
 * input's. Clustering takes 20 a node, but before the coarser levels exist. */
enum { NODE_BYTES = 37 };

/* An entry takes 8 bytes in the list of each level, and 12 while it is sorted. A graph without
 * communities loses few in the first contraction, and the second shrinks it to fit. */
enum { ENTRY_DISK = 3 * 8 + 12 };

static int64_t enough_nodes(const rh_i_partition_job *job)
{
    return (int64_t)ENOUGH_NODES_A_PART * job->part_count;
}

const char *rh_i_multilevel_obstacle(const rh_i_partition_job *job)
{
    if (rh_i_is_wide(rh_i_job_node_count(job)))
        return "the graph has too many nodes for multilevel";
    return rh_i_metis_coarse_obstacle(job);
}

double rh_i_multilevel_memory(const rh_i_partition_job *job)
{
    return NODE_BYTES * (double)rh_i_job_node_count(job);
}

double rh_i_multilevel_disk(const rh_i_partition_job *job)
{
    return 2 * ENTRY_DISK * (double)job->edge_count;
}

double rh_i_multilevel_least_spare(const rh_i_partition_job *job)
{
    const double nodes = (double)enough_nodes(job);
    return rh_i_metis_coarse_memory(nodes, LEAST_DEGREE * nodes);
}

static int64_t most_nodes(const rh_i_partition_job *job)
{
    const int64_t share = rh_i_job_node_count(job) / SHRINKING;
    return share > enough_nodes(job) ? share : enough_nodes(job);
}

static int64_t most_entries(const rh_i_partition_job *job, const rh_i_neighbours *graph)
{
    return rh_i_metis_most_entries(graph->node_count, (double)job->spare_to_choose);
}

static bool is_coarsest(const rh_i_partition_job *job, const rh_i_neighbours *graph)
{
    return graph->sums && (graph->node_count <= enough_nodes(job) ||
                           (graph->node_count <= most_nodes(job) &&
                            graph->list->rows <= most_entries(job, graph)));
}

static rh_i_cluster_counts cluster_counts(const rh_i_partition_job *job,
                                          const rh_i_neighbours *graph)
{
    const double nodes = (double)graph->node_count, allowed = (double)most_nodes(job);
    const double fitting = nodes * (double)job->spare_to_choose /
                           rh_i_metis_coarse_memory(nodes, (double)graph->list->rows);
    const double wanted = fmin(fmin(allowed, fitting), nodes / 3);
    const double low_enough = nodes > allowed ? allowed : (double)enough_nodes(job);
    return (rh_i_cluster_counts){.most = (int64_t)fmax(nodes / 2 + 1, low_enough),
                                 .wanted = (int64_t)fmax(wanted, (double)enough_nodes(job)),
                                 .least = (int64_t)LEAST_NODES_A_PART * job->part_count};
}

static rh_status choose_coarsest(rh_i_partition_job *job, rh_i_neighbours *graph,
                                 rh_i_owner *owners)
{
    rh_status status = RH_OK;
    if (graph->list->rows > most_entries(job, graph))
        status = rh_i_sparsify(graph, most_entries(job, graph), &job->progress);
    if (status != RH_OK)
        return status;
    rh_i_return_freed_memory();
    if (graph->list->rows == 0)
        return rh_i_restream(job, graph, owners, RH_I_PLACE);
    status = rh_i_metis_choose(job, graph, owners);
    return status == RH_OK ? rh_i_restream(job, graph, owners, RH_I_IMPROVE) : status;
}

static rh_status choose_level(rh_i_partition_job *job, const rh_i_neighbours *graph,
                              rh_i_owner *owners)
{
    const uint64_t key = rh_i_subkey(job->options->random_seed, (uint64_t)graph->node_count);
    rh_i_clusters clusters = {0};
    rh_i_neighbours coarse = {0};
    rh_i_owner *coarse_owners = NULL;
    rh_i_return_freed_memory();
    rh_status status = rh_i_progress_start(&job->progress, "coarsening", 0);
    if (status == RH_OK)
        status = rh_i_cluster(graph, cluster_counts(job, graph), key, &job->progress, &clusters);
    rh_i_return_freed_memory();
    if (status == RH_OK)
        status = rh_i_contract(graph, clusters, &job->progress, job->spare_to_choose, &coarse);
    if (status == RH_OK) {
        coarse_owners = rh_i_alloc((size_t)coarse.node_count, sizeof *coarse_owners);
        status = coarse_owners ? RH_OK : RH_ERR_NOMEM;
    }
    if (status == RH_OK)
        status = is_coarsest(job, &coarse) ? choose_coarsest(job, &coarse, coarse_owners)
                                           : choose_level(job, &coarse, coarse_owners);
    for (int64_t node = 0; status == RH_OK && node < graph->node_count; node++)
        owners[node] = coarse_owners[clusters.of_node[node]];
    free(clusters.of_node);
    free(coarse_owners);
    rh_i_neighbours_free(&coarse);
    rh_i_return_freed_memory();
    return status == RH_OK ? rh_i_restream(job, graph, owners, RH_I_IMPROVE) : status;
}

rh_status rh_i_multilevel_choose(rh_i_partition_job *job, const rh_i_neighbours *graph)
{
    return choose_level(job, graph, job->owners);
}
