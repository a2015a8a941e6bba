/* Every operation that a graph serves. The table is here, above the layers that define them, since
 * a storage rank creates no sampler or loader that could register one. */
#ifndef RH_API_OPS_H
#define RH_API_OPS_H

#include "store/route/route.h"

extern const rh_i_op rh_i_op_description, rh_i_op_book;
extern const rh_i_op rh_i_op_degrees, rh_i_op_neighbors, rh_i_op_ends, rh_i_op_has_edges;
extern const rh_i_op rh_i_op_out_degrees, rh_i_op_out_neighbors;
extern const rh_i_op rh_i_op_rows, rh_i_op_directory, rh_i_op_set, rh_i_op_keys, rh_i_op_key_ids;
extern const rh_i_op rh_i_op_index;

#endif
