/* Adding and removing edges of a graph that is otherwise complete. */
#ifndef RH_INGEST_RESOLVE_EDGES_H
#define RH_INGEST_RESOLVE_EDGES_H

#include "array/task.h"
#include "ingest/model/input_graph.h"

/* Append the reverse of each edge but self-loops, with its attributes. Between two node types,
 * the reverses make a new type whose relation opens with "rev_". */
rh_status rh_i_edges_reverse(const rh_i_task *task, rh_i_input_graph *graph);

/* Of edges with the same source and target, keep the first. */
rh_status rh_i_edges_merge(const rh_i_task *task, rh_i_input_type *type);

#endif
