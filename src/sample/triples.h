/* Edges with their relations and splits, which only a part's holders have. */
#ifndef RH_SAMPLE_TRIPLES_H
#define RH_SAMPLE_TRIPLES_H

#include "sample/draw.h"
#include "store/route/route.h"

/* For a handler: give edges the relations in an attribute, whose place came in a request. */
rh_status rh_i_find_relations(const rh_graph *graph, int part, int type, int attr,
                              rh_i_adjacency *edges);

/* All in range. */
typedef struct rh_i_triples {
    size_t count;
    const rh_id *sources;
    const int64_t *relations; /* NULL if the plan has none. */
    const rh_id *targets;
} rh_i_triples;

/* Whether each is a stored edge of the plan's seed type, in one exchange. With a split, only its
 * edges and links count. */
rh_status rh_i_has_triples(const rh_i_plan *plan, rh_i_channel *channel, rh_i_triples triples,
                           bool *found);

extern const rh_i_op rh_i_op_has_triples;

#endif
