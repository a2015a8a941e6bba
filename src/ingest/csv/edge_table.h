/* What the checks of a table of edges share. */
#ifndef RH_INGEST_CSV_EDGE_TABLE_H
#define RH_INGEST_CSV_EDGE_TABLE_H

#include "ingest/csv/verdict.h"

/* A column of relations has at most this fraction of the values that one of ids has: 1 in 4. */
enum { RH_I_FEW_RELATIONS = 4, RH_I_MANY_IDS = 20 };

#define RH_I_AS_EDGES "--source 1 reads it as edges"

/* A table, with its two ends and the column after them. */
typedef struct rh_i_edge_table {
    rh_i_csv *table;
    const rh_i_sample *sample;
    char *const *names; /* Or NULL. */
    int source, target, third;
    rh_i_column_stats sources, targets, thirds; /* thirds is zeroed if there is none. */
    bool has_one_type;
} rh_i_edge_table;

static inline bool rh_i_are_naturals(rh_i_column_stats stats)
{
    return stats.filled > 0 && stats.naturals == stats.filled;
}

static inline bool rh_i_has_id_names(const rh_i_edge_table *edges)
{
    char *const *names = edges->names;
    return names &&
           (rh_i_are_paired(names[edges->source], names[edges->target]) ||
            (rh_i_ends_in_id(names[edges->source]) && rh_i_ends_in_id(names[edges->target])));
}

static inline bool rh_i_are_words(const rh_i_edge_table *edges, int column)
{
    return edges->table->columns[column].kind == RH_I_WORDS;
}

/* Each judges whether the table has one other shape than a list of edges. */
rh_status rh_i_check_matrix(rh_i_edge_table *edges);
rh_status rh_i_check_transposed(rh_i_edge_table *edges);
rh_status rh_i_check_node_table(rh_i_edge_table *edges);
rh_status rh_i_check_numbered_rows(rh_i_edge_table *edges);
rh_status rh_i_check_listed_keys(rh_i_edge_table *edges);

#endif
