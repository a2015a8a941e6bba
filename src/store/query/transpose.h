/* The out-edges of a part's nodes. An edge is stored with its target, so the holders of a part
 * fetch these from all the others, once for each edge type, and keep them as long as the graph. */
#ifndef RH_STORE_TRANSPOSE_H
#define RH_STORE_TRANSPOSE_H

#include "store/route/route.h"

typedef struct rh_i_out_edges {
    /* What the part would store if every edge were reversed: its count, offsets by the source's
     * row, edge ids, and in sources the edges' targets. All are checked. */
    rh_i_part_type reversed;
    rh_i_ids positions; /* Where each edge is stored, in the part of its target. */
} rh_i_out_edges;

/* An edge type's description, with its ends exchanged if out is set. */
static inline rh_type_info rh_i_type_towards(const rh_type_info *type, bool out)
{
    rh_type_info info = *type;
    info.source = out ? type->target : type->source;
    info.target = out ? type->source : type->target;
    return info;
}

/* Have every holder transpose an edge type, unless it has. Collective as the channel is, but a
 * failure may be this rank's alone, for the caller to share. call is for the signature. */
rh_status rh_i_transpose_require(rh_graph *graph, rh_i_channel *channel, const char *call,
                                 int type);

/* Those of a part that this rank holds. RH_ERR_STATE if the type has not been transposed. */
rh_status rh_i_transpose_find(rh_graph *graph, int type, int part, const rh_i_out_edges **out);

extern const rh_i_op rh_i_op_by_source, rh_i_op_transpose;

#endif
