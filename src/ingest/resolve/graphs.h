/* The steps that make the input a data set of whole graphs, as format/graphs.h describes. */
#ifndef RH_INGEST_RESOLVE_GRAPHS_H
#define RH_INGEST_RESOLVE_GRAPHS_H

#include "ingest/model/staging.h"

/* The reserved attribute, or NULL unless the input is one of whole graphs. */
rh_i_named *rh_i_input_graph_ranges(const rh_i_input_graph *graph);

/* Before the items are placed, if --graphs is given or a data set of whole graphs is input: give
 * them their types, set the staging's graph_sizes, and make the edges' ids those of the whole. */
rh_status rh_i_graphs_stage(rh_i_staging *staging);

/* Once they are assembled, if there are graph_sizes: reverse or merge the edges as the options say,
 * check that none leaves its graph, and set the reserved attribute. */
rh_status rh_i_graphs_finish(const rh_i_staging *staging);

#endif
