/* One run of a partitioning job, and its steps in order. */
#ifndef RH_PARTITION_CUT_H
#define RH_PARTITION_CUT_H

#include "format/writer.h"
#include "ingest/whole.h"
#include "partition/walk.h"

typedef enum rh_i_method {
    RH_I_BY_AUTO,
    RH_I_BY_METIS,
    RH_I_BY_STREAM,
    RH_I_BY_RANDOM,
    RH_I_BY_RANGE,
    RH_I_BY_MAP
} rh_i_method;

/* The options that concern cutting. */
typedef struct rh_i_wishes {
    int part_count; /* 0 to take it from the map. */
    rh_i_method method;
    char *balance; /* The seed set's name, or NULL for the default. */
    uint64_t random_seed;
    size_t memory; /* 0 for the default. */
    bool force;
} rh_i_wishes;

typedef uint16_t rh_i_owner;

typedef struct rh_i_cut {
    const rh_i_wishes *wishes;
    rh_i_task task;
    rh_i_gauge gauge;
    size_t memory; /* The limit for the whole process. */
    rh_i_whole whole;

    /* The nodes of all types are numbered together, type after type. */
    int64_t *first_nodes; /* By node type, and then the number of nodes. */
    int64_t edge_count;
    int part_count;
    rh_i_method method;

    /* What is left for buffers and sorting in each phase. */
    size_t spare_to_choose, spare_to_write;

    rh_i_owner *owners;
    rh_schema *schema;
    int64_t cut_edges;
    rh_i_writer *writer;
} rh_i_cut;

static inline int64_t rh_i_cut_node_count(const rh_i_cut *cut)
{
    return cut->first_nodes[cut->whole.type_count[RH_NODE]];
}

static inline rh_i_owner *rh_i_cut_owners(const rh_i_cut *cut, int node_type)
{
    return cut->owners + cut->first_nodes[node_type];
}

/* A type by its index in the schema. */
static inline const rh_i_whole_type *rh_i_cut_type(const rh_i_cut *cut, int type)
{
    int nodes = cut->whole.type_count[RH_NODE];
    return type < nodes ? cut->whole.types[RH_NODE][type] : cut->whole.types[RH_EDGE][type - nodes];
}

static inline int rh_i_cut_type_count(const rh_i_cut *cut)
{
    return cut->whole.type_count[RH_NODE] + cut->whole.type_count[RH_EDGE];
}

const char *rh_i_method_name(rh_i_method method);

/* Set memory and task.memory. */
rh_status rh_i_cut_limit_memory(rh_i_cut *cut);

/* Start whole as a copy of a data set. */
rh_status rh_i_cut_reopen(rh_i_cut *cut, const char *path);

/* Number the nodes, and set part_count and method, which may still be RH_I_BY_AUTO. */
rh_status rh_i_cut_survey(rh_i_cut *cut);

/* Settle the method, share out the memory, and refuse a job that memory or disk cannot hold. */
rh_status rh_i_cut_budget(rh_i_cut *cut);

rh_status rh_i_cut_choose_owners(rh_i_cut *cut);

/* Make the schema, with what each part will hold, and count the cut edges. */
rh_status rh_i_cut_tally(rh_i_cut *cut);

/* Write every file into a folder. */
rh_status rh_i_cut_write(rh_i_cut *cut, const char *folder);

#endif
