/* rankhop lookup --graphs: whole graphs, for people or as JSON. */
#ifndef CLI_LOOKUP_GRAPHS_H
#define CLI_LOOKUP_GRAPHS_H

#include <rankhop.h>

/* Print graphs with one attribute, or with all if attr is NULL. Collective; one rank prints. */
rh_status cli_lookup_graphs(rh_graph *graph, const rh_attr *attr, const rh_id *ids, size_t count,
                            bool json);

#endif
