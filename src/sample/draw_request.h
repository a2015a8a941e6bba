/* A request for draws, as it travels: this header, the excluded pairs, the members, each node's
 * time range if there are times, and its tree if disjoint. The reply is that of rh_i_draw_edges().
 */
#ifndef RH_SAMPLE_DRAW_REQUEST_H
#define RH_SAMPLE_DRAW_REQUEST_H

#include "sample/index.h"

typedef struct rh_i_draw_header {
    rh_i_draw_rule rule;
    rh_i_index_key index;
    uint32_t excluded_count;
    uint32_t member_count;
} rh_i_draw_header;

/* Any rank with the structure can draw, but only a holder has the attributes for an index. */
extern const rh_i_op rh_i_op_draw, rh_i_op_draw_indexed;

#endif
