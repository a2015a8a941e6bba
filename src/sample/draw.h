/* Drawing in-edges of some nodes from plain arrays. The draws for a node depend only on the rule,
 * its id, its tree and its own edges, so it does not matter which rank or thread makes them. */
#ifndef RH_SAMPLE_DRAW_H
#define RH_SAMPLE_DRAW_H

#include "sample/adjacency.h"
#include "sample/times.h"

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
