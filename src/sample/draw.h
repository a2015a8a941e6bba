/* Drawing in-edges of some nodes from plain arrays. The draws for a node depend only on the rule,
 * its id, its tree and its own edges, so it does not matter which rank or thread makes them. */
#ifndef RH_SAMPLE_DRAW_H
#define RH_SAMPLE_DRAW_H

#include <rankhop/batch.h>

#include "sample/plan_links.h"
#include "sample/times.h"

/* The in-edges of one type in one part, as plain arrays that draws read. Out-edges come as the
 * in-edges of the reversed graph. */

#define RH_I_ALWAYS_INLINE inline __attribute__((always_inline))

/* The edges that can be drawn, as entries grouped by target. Without an index, an entry is a stored
 * position. The arrays by entry are NULL where they do not apply. */
typedef struct rh_i_csc_index {
    const int64_t *offsets; /* By the target's row. */
    rh_i_ids records;       /* With all their fields, so that a draw reads one cache line. */
    uint64_t *time_keys;    /* Rising for each target. */
    double *weights;        /* Positive. */
    double *sums;           /* Running totals of each target's weights. */
    rh_degree *degrees;     /* By the target's row. An index of degrees has nothing else. */
} rh_i_csc_index;

/* The numbers in an edge's record. */
enum { RH_I_SOURCE, RH_I_EDGE_ID, RH_I_POSITION, RH_I_FIELDS };

typedef struct rh_i_adjacency {
    rh_graph *graph; /* Keeps the order of hubs. */
    rh_i_csc_index csc;
    rh_i_ids targets;      /* By row. */
    rh_i_ids sources;      /* By stored position. */
    rh_i_ids edge_ids;     /* Likewise. */
    size_t stored_count;   /* The length of those two. */
    rh_i_ids positions;    /* Of out-edges, where each is stored in its own part; else NULL. */
    const void *relations; /* By stored position, where pairs have relations. */
    rh_dtype relation_dtype;
    uint64_t source_count;
    uint64_t edge_count;
} rh_i_adjacency;

typedef struct rh_i_entry_range {
    size_t first;
    size_t count;
} rh_i_entry_range;

static inline rh_i_entry_range rh_i_entries_of(const rh_i_adjacency *edges, size_t row)
{
    const int64_t *offsets = edges->csc.offsets + row;
    return (rh_i_entry_range){(size_t)offsets[0], (size_t)(offsets[1] - offsets[0])};
}

static RH_I_ALWAYS_INLINE uint64_t rh_i_entry_field(const rh_i_adjacency *edges, size_t entry,
                                                    int field)
{
    if (edges->csc.records.data)
        return rh_i_ids_at(edges->csc.records, entry * RH_I_FIELDS + (size_t)field);
    if (field == RH_I_POSITION)
        return edges->positions.data ? rh_i_ids_at(edges->positions, entry) : entry;
    return rh_i_ids_at(field == RH_I_SOURCE ? edges->sources : edges->edge_ids, entry);
}

static RH_I_ALWAYS_INLINE const void *rh_i_source_address(const rh_i_adjacency *edges, size_t entry)
{
    return edges->csc.records.data ? rh_i_ids_address(edges->csc.records, entry * RH_I_FIELDS)
                                   : rh_i_ids_address(edges->sources, entry);
}

/* The entries that a node may draw: those of a range, less some that are skipped. They are numbered
 * from 0 in their order. */
typedef struct rh_i_candidates {
    size_t first;
    size_t count;            /* Without those skipped. */
    const uint64_t *skipped; /* Rising entries. */
    size_t skipped_count;
    /* With weights: running totals of those skipped, before each and after the last. */
    const double *skipped_sums;
} rh_i_candidates;

static RH_I_ALWAYS_INLINE size_t rh_i_candidate_entry(const rh_i_candidates *found, size_t number)
{
    size_t entry = found->first + number;
    size_t passed = 0;
    for (size_t count = found->skipped_count; count > 0; count /= 2) {
        size_t middle = passed + count / 2;
        passed += (count - count / 2) & (0 - (size_t)(found->skipped[middle] - middle <= entry));
    }
    return entry + passed;
}

/* A source that goes with a group, which is a target or a tree. */
typedef struct rh_i_source_pair {
    uint64_t group;
    uint64_t source;
} rh_i_source_pair;

/* Sorted by group and then by source. */
typedef struct rh_i_source_pairs {
    const rh_i_source_pair *at;
    size_t count;
    bool related; /* Whether each source is an rh_i_related_source(). */
} rh_i_source_pairs;

/* A source and a relation in one number, which sorts by source. Ids leave room, since every rank
 * has a book entry for each. */
static inline uint64_t rh_i_related_source(rh_id source, int64_t relation)
{
    return (uint64_t)source * RH_I_RELATION_LIMIT + (uint64_t)relation;
}

/* Sort a buffer of pairs. */
rh_status rh_i_pairs_sort(rh_i_buffer *pairs);

/* The pairs of one group. */
rh_i_source_pairs rh_i_pairs_of(rh_i_source_pairs all, uint64_t group);

/* Which of a node's entries come from given sources: those that a batch excludes, or those that an
 * induced subgraph keeps. At a hub the cost follows the sources sought, and not the degree. */
typedef struct rh_i_filter {
    size_t row;
    rh_i_entry_range range;   /* Within the row. */
    rh_i_source_pairs sought; /* Of one group. */
    rh_i_source_pairs unless; /* Likewise. */
} rh_i_filter;

/* Append to out, as rising uint64_t, the entries in range whose sources are sought and not among
 * unless. Adds the edges read to *scanned. */
rh_status rh_i_filter_entries(const rh_i_adjacency *edges, const rh_i_filter *filter,
                              rh_i_buffer *out, uint64_t *scanned);

/* It travels in requests as it is, so any value of a field is harmless. */
typedef struct rh_i_draw_rule {
    uint64_t key;
    uint64_t labor_key; /* Of the sources' numbers, which edge types with one source type share. */
    uint64_t fanout;    /* RH_I_EVERY_EDGE, or how many to draw. */
    uint64_t max_edges; /* More, over all nodes, give RH_ERR_LIMIT. */
    uint32_t max_candidates; /* A node with more draws none, and replies RH_I_PUT_OFF; 0 for any. */
    uint8_t replace;
    uint8_t last;      /* Take the last entries. */
    uint8_t disjoint;  /* Nodes come with trees. */
    uint8_t positions; /* Records end with the stored position. */
    uint8_t wide;      /* The numbers in records have 8 bytes. */
    uint8_t labor;
    uint8_t unused[6];
} rh_i_draw_rule;

#define RH_I_EVERY_EDGE UINT64_MAX
#define RH_I_PUT_OFF UINT32_MAX

typedef struct rh_i_draw {
    rh_i_draw_rule rule;
    rh_i_adjacency edges;
    size_t count;
    rh_i_ids rows;                      /* Of the nodes to expand. */
    const uint32_t *trees;              /* For each, if disjoint. */
    const rh_i_time_range *time_ranges; /* For each, if entries have time keys. */
    rh_i_source_pairs excluded;         /* By target: no edge from these sources is drawn. */
    /* By tree, or under 0 if not disjoint. If there are any, a node takes its edges from them, all
     * and alone. */
    rh_i_source_pairs members;
} rh_i_draw;

static inline size_t rh_i_record_fields(const rh_i_draw_rule *rule)
{
    return rule->positions ? RH_I_FIELDS : RH_I_POSITION;
}

static inline size_t rh_i_record_bytes(const rh_i_draw_rule *rule)
{
    return rh_i_record_fields(rule) * rh_i_id_size(rule->wide);
}

/* The bytes that come before the records. */
static inline size_t rh_i_degree_bytes(size_t nodes)
{
    return rh_i_round_up(nodes * sizeof(uint32_t), sizeof(uint64_t));
}

/* Append to out, whose size is a multiple of 8, how many edges each node drew, as uint32_t, and
 * then the records of them all. RH_ERR_FORMAT, for the caller to explain, if an id is out of range.
 * Adds the edges read to *scanned. */
rh_status rh_i_draw_edges(const rh_i_draw *draw, rh_i_thread_pool *thread_pool,
                          rh_i_buffer *scratch, rh_i_buffer *out, uint64_t *scanned);

/* RH_ERR_LIMIT, for a batch found to need at least so many bytes. */
rh_status rh_i_too_large(double bytes);

/* What each edge adds to a batch: its id and both ends. */
enum { RH_I_EDGE_BYTES = 3 * sizeof(int64_t) };

#endif
