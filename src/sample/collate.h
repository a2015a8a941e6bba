/* Batches of whole graphs. The first stage has sampled no hops, and so has left the graphs' ids;
 * this second stage fetches all that they hold in one exchange, and joins it as PyG does. */
#ifndef RH_SAMPLE_COLLATE_H
#define RH_SAMPLE_COLLATE_H

#include "format/graphs.h"
#include "sample/batch.h"
#include "store/route/route.h"

extern const rh_i_op rh_i_op_graphs;

/* A place among all nodes and edges, or a count of them. */
typedef struct rh_i_extent {
    int64_t nodes, edges;
} rh_i_extent;

/* Zeroed means that it is not in use. Once it is prepared, it never changes. */
typedef struct rh_i_collator {
    const rh_i_plan *plan;
    rh_i_graph_types types;
    rh_i_extent *starts; /* Where each graph begins, and the last one ends. */
    rh_i_buffer stored;  /* The plan's stored attributes, as requests name them. */
} rh_i_collator;

/* Learn the size of every graph. Collective as a lookup is. Free the collator in any case. */
rh_status rh_i_collator_prepare(rh_i_collator *self, const rh_i_plan *plan, rh_i_channel *channel);
void rh_i_collator_free(rh_i_collator *self);

/* graph must exist. */
static inline rh_i_extent rh_i_graph_size(const rh_i_collator *self, rh_id graph)
{
    const rh_i_extent *start = &self->starts[graph];
    return (rh_i_extent){start[1].nodes - start[0].nodes, start[1].edges - start[0].edges};
}

/* As rh_i_sample_fetch(). */
rh_status rh_i_collate(const rh_i_collator *self, rh_i_channel *channel, rh_status status,
                       rh_batch *batch);

#endif
