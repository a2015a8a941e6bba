/* One run of a partitioning job, and its steps in order. With a group, every rank takes each step,
 * and has the same input, owners and schema; only the parts that they write differ. */
#ifndef RH_PARTITION_JOB_H
#define RH_PARTITION_JOB_H

#include "array/cursor.h"
#include "format/writer.h"
#include "ingest/resolve/id_usage.h"
#include "partition/reopen.h"

typedef enum rh_i_method {
    RH_I_BY_AUTO,
    RH_I_BY_METIS,
    RH_I_BY_MULTILEVEL,
    RH_I_BY_PTSCOTCH,
    RH_I_BY_STREAM,
    RH_I_BY_RANDOM,
    RH_I_BY_RANGE,
    RH_I_BY_MAP
} rh_i_method;

/* The options that concern partitioning. */
typedef struct rh_i_partition_options {
    int part_count; /* 0 to take it from the map. */
    rh_i_method method;
    char *balance; /* The seed set's name, or NULL for the default. */
    uint64_t random_seed;
    size_t memory; /* 0 for the default. */
    bool force;
    bool keep_owners;
    bool rewrite; /* An update writes no revision. */
    bool any_rank;
} rh_i_partition_options;

typedef uint16_t rh_i_owner;

typedef struct rh_i_partition_job {
    const rh_i_partition_options *options;
    struct rh_world *world; /* That of the task's group, or NULL. */
    rh_i_task task;
    rh_i_progress progress;
    size_t memory;  /* The limit for the whole process. */
    rh_i_base base; /* The data set that input started as, if any. */
    rh_i_input_graph input;
    bool keeps_owners; /* Those of base. method is then for the new nodes. */
    bool is_revision;  /* Only the arrays that base lacks are written. */

    /* The nodes of all types are numbered together, type after type. */
    int64_t *first_nodes; /* By node type, and then the number of nodes. */
    int64_t edge_count;
    int part_count;
    rh_i_method method;

    /* What is left for buffers and sorting in each phase. */
    size_t spare_to_choose, spare_to_write;
    size_t room_to_write; /* The second, and what the nodes of this rank's parts take. */

    rh_i_range own_parts; /* Those that this rank writes. */
    uint32_t *part_ranks; /* The rank that writes each part. */

    rh_i_owner *owners;
    const uint8_t *is_fixed; /* NULL, or a bit for each node whose owner a method must leave. */
    rh_schema *schema;
    int64_t cut_edges;
    rh_i_writer *writer;
} rh_i_partition_job;

static inline int64_t rh_i_job_node_count(const rh_i_partition_job *job)
{
    return job->first_nodes[job->input.type_count[RH_NODE]];
}

static inline rh_i_owner *rh_i_job_owners(const rh_i_partition_job *job, int node_type)
{
    return job->owners + job->first_nodes[node_type];
}

/* A type by its index in the schema. */
static inline const rh_i_input_type *rh_i_job_type(const rh_i_partition_job *job, int type)
{
    int nodes = job->input.type_count[RH_NODE];
    return type < nodes ? job->input.types[RH_NODE][type] : job->input.types[RH_EDGE][type - nodes];
}

static inline int rh_i_job_type_count(const rh_i_partition_job *job)
{
    return job->input.type_count[RH_NODE] + job->input.type_count[RH_EDGE];
}

static inline bool rh_i_job_writes(const rh_i_partition_job *job, int part)
{
    return (uint64_t)(part - job->own_parts.first) <
           (uint64_t)(job->own_parts.end - job->own_parts.first);
}

/* The progress of all ranks, going by this one's. */
static inline size_t rh_i_job_work(const rh_i_partition_job *job, size_t own)
{
    return own * rh_i_min((size_t)rh_i_group_size(job->task.group), (size_t)job->part_count);
}

/* The nodes or edges of a type in this rank's parts, and their keys, once there is a schema. */
int64_t rh_i_job_held(const rh_i_partition_job *job, int type);
rh_i_key_sizes rh_i_job_held_keys(const rh_i_partition_job *job, int type);

const char *rh_i_method_name(rh_i_method method);

/* Set memory and task.memory. So many processes share this host's. */
rh_status rh_i_job_limit_memory(rh_i_partition_job *job, int processes);

/* Free what the steps have made. */
void rh_i_job_free(rh_i_partition_job *job);

/* Number the nodes, set part_count and method, which may still be RH_I_BY_AUTO, and share out the
 * parts. */
rh_status rh_i_job_count_nodes(rh_i_partition_job *job);

/* Settle the method, share out the memory, and refuse a job that memory or disk cannot hold. */
rh_status rh_i_job_budget(rh_i_partition_job *job);

/* The same for a revision with so many new arrays, of so many bytes in all and at most in a row. */
rh_status rh_i_job_budget_revision(rh_i_partition_job *job, int arrays, double bytes,
                                   double widest_row);

rh_status rh_i_job_choose_owners(rh_i_partition_job *job);

static inline bool rh_i_job_splits_parts(const rh_i_partition_job *job)
{
    return job->keeps_owners && job->part_count > job->base.dataset->schema->part_count;
}

/* If so, the owners are still those of base. Turn part p into the f parts from p * f on. */
rh_status rh_i_job_split_parts(rh_i_partition_job *job);

/* Make the schema, with what each part will hold, and count the cut edges. */
rh_status rh_i_job_make_schema(rh_i_partition_job *job);

/* Ranks learn only from the schema what their own parts need of memory. */
rh_status rh_i_job_budget_writing(rh_i_partition_job *job);

/* Write every file of the data set into the output's partial folder. */
rh_status rh_i_job_write_files(rh_i_partition_job *job, const rh_i_output *output);

/* The memory that sorting the index takes for each key, beside its text. */
enum { RH_I_KEY_INDEX_BYTES = 32 };

/* The bytes of all the keys as C strings. */
rh_status rh_i_keys_measure(rh_i_progress *progress, rh_i_array *keys, int64_t *text_bytes);

/* Add this rank's share of the keys to the schema's key sizes. */
rh_status rh_i_keys_count(rh_i_partition_job *job, int type);

/* The methods that keep neighbours together, and what they share. */

/* What is to be spread evenly. An edge weighs on its target, whose part stores it. */
enum { RH_I_NODE_LOAD, RH_I_EDGE_LOAD, RH_I_SEED_LOAD, RH_I_LOAD_KINDS };

typedef struct rh_i_loads {
    int64_t of[RH_I_LOAD_KINDS];
} rh_i_loads;

/* The loads of a cluster of nodes. */
typedef struct rh_i_load_sums {
    int64_t edges;
    uint32_t nodes, seeds;
} rh_i_load_sums;

/* The graph without its types, directions and self-loops, grouped by node. */
typedef struct rh_i_neighbours {
    int64_t node_count;
    int64_t *ends;     /* By node: where its neighbours end in the list. */
    rh_i_array *list;  /* Unsigned numbers of nodes, in memory or on disk. */
    uint32_t *degrees; /* In-edges, saturating. */
    bool *is_seed;
    const uint8_t *is_fixed; /* The job's. Those nodes have no neighbours in the list. */

    /* Only in a contracted graph, which has no degrees and is_seed. */
    rh_i_load_sums *sums;
    rh_i_array *weights; /* The edges that each entry of the list stands for, saturating. */
} rh_i_neighbours;

enum { RH_I_NEIGHBOURS_NODE_BYTES = sizeof(int64_t) + sizeof(uint32_t) + sizeof(bool) };

static inline rh_i_loads rh_i_node_loads(const rh_i_neighbours *graph, int64_t node)
{
    if (!graph->sums)
        return (rh_i_loads){{1, graph->degrees[node], graph->is_seed[node]}};
    const rh_i_load_sums sums = graph->sums[node];
    return (rh_i_loads){{sums.nodes, sums.edges, sums.seeds}};
}

static inline bool rh_i_node_is_fixed(const rh_i_neighbours *graph, int64_t node)
{
    return graph->is_fixed && rh_i_bit(graph->is_fixed, node);
}

rh_i_loads rh_i_neighbours_total(const rh_i_neighbours *graph);

/* Visits every node in order: its neighbours, in any number of pieces, and then its end, if that
 * is not NULL. weights is NULL where all are 1. */
typedef struct rh_i_node_visitor {
    void (*piece)(void *user, int64_t node, rh_i_ids neighbours, const uint32_t *weights,
                  size_t count);
    void (*end)(void *user, int64_t node);
    void *user;
    const bool *skipped; /* NULL, or by node: whether it may be left out. */
} rh_i_node_visitor;

/* The caller frees out, also after a failure. */
rh_status rh_i_neighbours_gather(rh_i_partition_job *job, rh_i_neighbours *out);
void rh_i_neighbours_free(rh_i_neighbours *graph);

/* The first half of gathering, which leaves no list, and in ends each node's number of neighbours.
 * If every edge has its reverse, it is to be listed only at its target. Collective. */
rh_status rh_i_neighbours_count(rh_i_partition_job *job, rh_i_neighbours *out, bool *is_symmetric);

/* Each entry of the list counts 1 on the progress. */
rh_status rh_i_neighbours_sweep(const rh_i_neighbours *graph, rh_i_progress *progress,
                                rh_i_node_visitor visitor);

#define RH_I_DEFAULT_SEED_SET "train"

/* A type's share of the seeds, or NULL. */
rh_i_array *rh_i_job_seeds(const rh_i_partition_job *job, int type);

/* Fail if the option "balance" names no set. */
rh_status rh_i_job_check_balance(const rh_i_partition_job *job);

static inline bool rh_i_job_follows_edges(const rh_i_partition_job *job)
{
    return job->part_count > 1 && job->method >= RH_I_BY_METIS && job->method <= RH_I_BY_STREAM;
}

/* Choose the owners by one of these methods, and then even out the loads. */
rh_status rh_i_job_choose_by_edges(rh_i_partition_job *job);

/* What rh_i_restream() can do, in this order. */
enum {
    RH_I_PLACE = 1,   /* Choose owners afresh. */
    RH_I_IMPROVE = 2, /* Cut fewer edges, with the loads nearly even. */
    RH_I_BALANCE = 4  /* Even out the loads, and give notice if that fails. */
};

rh_status rh_i_restream(rh_i_partition_job *job, const rh_i_neighbours *graph, rh_i_owner *owners,
                        unsigned steps);

/* NULL, or why METIS cannot take this graph however much memory there is. */
const char *rh_i_metis_obstacle(const rh_i_partition_job *job);
bool rh_i_has_metis(void);
double rh_i_metis_memory(const rh_i_partition_job *job);
rh_status rh_i_metis_choose(rh_i_partition_job *job, const rh_i_neighbours *graph,
                            rh_i_owner *owners);

/* The same for a contraction of the graph, with so many nodes and entries in its list. */
const char *rh_i_metis_coarse_obstacle(const rh_i_partition_job *job);
double rh_i_metis_coarse_memory(double nodes, double entries);

/* The longest list that METIS can take in so much memory; negative if not even the nodes fit. */
int64_t rh_i_metis_most_entries(int64_t nodes, double memory);

/* The multilevel method holds some memory for the nodes, and sorts and runs METIS in the spare. */
const char *rh_i_multilevel_obstacle(const rh_i_partition_job *job);
double rh_i_multilevel_memory(const rh_i_partition_job *job);
double rh_i_multilevel_least_spare(const rh_i_partition_job *job);
double rh_i_multilevel_disk(const rh_i_partition_job *job);
rh_status rh_i_multilevel_choose(rh_i_partition_job *job, const rh_i_neighbours *graph);

/* As for METIS. The memory is that of each rank. */
const char *rh_i_scotch_obstacle(const rh_i_partition_job *job);
bool rh_i_has_scotch(void);
double rh_i_scotch_memory(const rh_i_partition_job *job);

/* Gather the graph, and set the owners of a run of nodes on each rank. Collective. The caller frees
 * graph, also after a failure. A failure while PT-Scotch runs breaks the world. */
rh_status rh_i_scotch_choose(rh_i_partition_job *job, rh_i_neighbours *graph);

/* How far from the mean a part's load may be. */
#define RH_I_SLACK 0.03

#endif
