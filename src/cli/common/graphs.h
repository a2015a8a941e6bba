/* Data sets of whole graphs, as the programs see them. */
#ifndef CLI_COMMON_GRAPHS_H
#define CLI_COMMON_GRAPHS_H

#include <rankhop.h>

/* Every stored attribute but the reserved one. The caller frees the list, also after a failure. */
rh_status cli_graph_attrs(rh_graph *graph, const rh_attr ***attrs, size_t *count);

#endif
