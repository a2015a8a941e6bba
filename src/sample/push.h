/* Personalised PageRank by forward push (Andersen, Chung and Lang, FOCS 2006), on plain arrays.
 *
 * A walk starts with a mass of 1 at its root. In each round, every node that holds at least eps for
 * each of its edges keeps the share alpha of that, and divides the rest among its neighbours. A
 * node's score is alpha times all that ever reached it. Masses are integers, so the order in which
 * they are added changes nothing. Batches depend on this bit for bit. */
#ifndef RH_SAMPLE_PUSH_H
#define RH_SAMPLE_PUSH_H

#include "sample/draw.h"

/* A mass of 1. */
#define RH_I_WHOLE_MASS 0x1p48

/* What is known of a node, whatever its type. */
typedef struct rh_i_push_slot {
    uint64_t key; /* The node's number plus one; 0 where the slot is empty. */
    union {
        struct { /* To one walk. */
            uint64_t received;
            uint64_t due; /* It is next looked at once it has received this much. */
        };
        struct {            /* Of the graph. */
            uint64_t first; /* Of its neighbours in the list, or RH_I_UNLISTED. */
            uint32_t degree;
            uint32_t asked; /* The caller's. */
        };
    };
} rh_i_push_slot;

#define RH_I_UNLISTED UINT64_MAX

/* A hash table, zeroed before its first clearing. */
typedef struct rh_i_push_table {
    rh_i_buffer slots;
    size_t used;
} rh_i_push_table;

static inline void rh_i_push_table_clear(rh_i_push_table *table)
{
    table->slots.size = table->used = 0;
}

/* Make room for so many nodes in all. Slots may move. */
rh_status rh_i_push_table_reserve(rh_i_push_table *table, size_t count);

/* Tables outgrow the cache, so a loop over nodes prefetches the slot of the one this far ahead. */
enum { RH_I_PUSH_AHEAD = 8 };
void rh_i_push_table_prefetch(const rh_i_push_table *table, uint64_t node);

/* A node's slot, or NULL. */
rh_i_push_slot *rh_i_push_table_find(const rh_i_push_table *table, uint64_t node);

/* A node's slot, for which there must be room. A new one is a copy of fresh, but for its key. */
rh_i_push_slot *rh_i_push_table_add(rh_i_push_table *table, uint64_t node, rh_i_push_slot fresh);

/* The share of a graph that has been fetched, and the rule. Walks only read it. */
typedef struct rh_i_push_graph {
    rh_i_push_table nodes;  /* Those whose degree is known. */
    rh_i_buffer neighbours; /* uint64_t */
    uint64_t node_count;
    double alpha;
    uint64_t eps; /* As a mass. */
} rh_i_push_graph;

/* Zeroed before its first start. */
typedef struct rh_i_walk {
    rh_i_push_table nodes;
    rh_i_buffer waiting; /* uint64_t: nodes that may be due in this round. */
    rh_i_buffer pushes;  /* Those of this round so far. */
    /* Once finished, rh_i_source_pair: the complement of what a node received, and the node. */
    rh_i_buffer best;
    uint64_t scanned; /* Edges followed. */
} rh_i_walk;

rh_status rh_i_walk_start(rh_i_walk *walk, const rh_i_push_graph *graph, uint64_t root);

/* Push until no node is waiting, or until the graph lacks something for each of those that are. */
rh_status rh_i_walk_advance(rh_i_walk *walk, const rh_i_push_graph *graph);

/* The most edges that a waiting node can have, and be due. Below 2^30. */
uint32_t rh_i_walk_degree_bound(const rh_i_walk *walk, const rh_i_push_graph *graph, uint64_t node);

/* List the k nodes of highest score, or all if there are fewer. Ties go to the lowest number. */
rh_status rh_i_walk_finish(rh_i_walk *walk, size_t k);

static inline float rh_i_walk_score(const rh_i_push_graph *graph, rh_i_source_pair best)
{
    return (float)((double)~best.group / RH_I_WHOLE_MASS * graph->alpha);
}

void rh_i_walk_free(rh_i_walk *walk);

#endif
