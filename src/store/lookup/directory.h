/* Finding where edges are stored, from their ids. */
#ifndef RH_STORE_DIRECTORY_H
#define RH_STORE_DIRECTORY_H

#include "store/route/route.h"

/* From a plan step: add a list that asks the directory for the addresses of count edges of the
 * topic's type. Ids are checked. Scatter the replies, which are addresses, into that same array;
 * until then it is scratch. */
rh_status rh_i_directory_route(rh_i_router *router, const rh_i_topic *topic, const rh_id *ids,
                               size_t count, rh_i_address *addresses);

/* Without communicating: the addresses of edges in the parts that this rank holds, and RH_I_NOWHERE
 * for the others. Ids are checked. The first call for a type sorts its edges, and keeps 16 bytes
 * for each, since the directory's entries for them are mostly on other ranks. */
rh_status rh_i_held_edges_locate(rh_graph *graph, int edge_type, const rh_id *ids, size_t count,
                                 rh_i_address *addresses);

#endif
