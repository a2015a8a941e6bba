/* The steps by which a graph comes to be, whether from files, from storage ranks or from a
 * builder: create it, give it a schema, fill in books and parts, and hand it over. */
#ifndef RH_STORE_LIFE_H
#define RH_STORE_LIFE_H

#include "store/graph/graph.h"

/* A graph that has no operations, and knows nothing yet. Local. */
rh_status rh_i_graph_create(rh_world *world, rh_graph **out);

/* Work out what follows from the schema: who holds which parts, and the attributes. Local. */
rh_status rh_i_graph_lay_out(rh_graph *graph, const rh_schema *schema, rh_share share);

/* For a graph with its own schema: a node type's book, with room for its entries, which are
 * returned; NULL for RH_ERR_NOMEM. */
void *rh_i_graph_add_book(rh_graph *graph, int type);

/* Set *out to the graph, or on failure free it; it may then be NULL. Returns status. */
rh_status rh_i_graph_hand_over(rh_graph *graph, rh_status status, rh_graph **out);

#endif
