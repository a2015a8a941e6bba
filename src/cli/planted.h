/* A random graph with planted classes: degrees follow a power law, most edges stay within a class,
 * and a node's features are its class's centre under heavy noise. Any value can be drawn alone. */
#ifndef CLI_PLANTED_H
#define CLI_PLANTED_H

#include <rankhop.h>

typedef struct planted_graph {
    int64_t nodes; /* At least classes. */
    int64_t edges;
    int features;
    int classes;
    uint64_t random_seed;
    rh_id *id_of_rank; /* Nodes from the best connected down; rank modulo classes is the class. */
    int32_t *class_of;
} planted_graph;

/* Shuffle the nodes, given the fields above the arrays. It takes 12 bytes a node. */
rh_status planted_prepare(planted_graph *graph);
void planted_free(planted_graph *graph);

/* End 0 is the source. Edges 2k and 2k + 1 are each other's reverse; a pair may repeat. */
rh_id planted_edge_end(const planted_graph *graph, int64_t edge, int end);

float planted_feature(const planted_graph *graph, rh_id node, int column);

#endif
