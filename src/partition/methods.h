/* The methods that keep neighbours together, and what they share. */
#ifndef RH_PARTITION_METHODS_H
#define RH_PARTITION_METHODS_H

#include "partition/job.h"

/* What is to be spread evenly. An edge weighs on its target, whose part stores it. */
enum { RH_I_NODE_LOAD, RH_I_EDGE_LOAD, RH_I_SEED_LOAD, RH_I_LOAD_KINDS };

typedef struct rh_i_loads {
    int64_t of[RH_I_LOAD_KINDS];
} rh_i_loads;

/* The graph without its types, directions and self-loops, grouped by node. */
typedef struct rh_i_neighbours {
    int64_t node_count;
    int64_t *ends;     /* By node: where its neighbours end in the list. */
    rh_i_array *list;  /* Unsigned numbers of nodes, in memory or on disk. */
    uint32_t *degrees; /* In-edges, saturating. */
    bool *is_seed;
} rh_i_neighbours;

enum { RH_I_NEIGHBOURS_NODE_BYTES = sizeof(int64_t) + sizeof(uint32_t) + sizeof(bool) };

static inline rh_i_loads rh_i_node_loads(const rh_i_neighbours *graph, int64_t node)
{
    return (rh_i_loads){{1, graph->degrees[node], graph->is_seed[node]}};
}

/* Visits every node in order: its neighbours, in any number of pieces, and then its end. */
typedef struct rh_i_node_visitor {
    void (*piece)(void *user, int64_t node, rh_i_ids neighbours, size_t count);
    void (*end)(void *user, int64_t node);
    void *user;
} rh_i_node_visitor;

/* The caller frees out, also after a failure. */
rh_status rh_i_neighbours_gather(rh_i_partition_job *job, rh_i_neighbours *out);
void rh_i_neighbours_free(rh_i_neighbours *graph);

/* Each entry of the list counts 1 on the progress. */
rh_status rh_i_neighbours_sweep(const rh_i_neighbours *graph, rh_i_progress *progress,
                                rh_i_node_visitor visitor);

/* Fail if the option "balance" names no set. */
rh_status rh_i_job_check_balance(const rh_i_partition_job *job);

static inline bool rh_i_job_follows_edges(const rh_i_partition_job *job)
{
    return job->part_count > 1 && (job->method == RH_I_BY_METIS || job->method == RH_I_BY_STREAM);
}

/* Choose the owners with METIS or by streaming, and then even out the loads. */
rh_status rh_i_job_choose_by_edges(rh_i_partition_job *job);

/* NULL, or why METIS cannot take this graph however much memory there is. */
const char *rh_i_metis_obstacle(const rh_i_partition_job *job);
bool rh_i_has_metis(void);
double rh_i_metis_memory(const rh_i_partition_job *job);
rh_status rh_i_metis_choose(rh_i_partition_job *job, const rh_i_neighbours *graph);

/* How far from the mean a part's load may be. */
#define RH_I_SLACK 0.03

#endif
