#include "api/ops.h"

#include "loader/seed_list.h"
#include "sample/state.h"
#include "store/mutable/mutable_attr.h"

static const rh_i_op *const ops[] = {
    &rh_i_op_rows,        &rh_i_op_directory,   &rh_i_op_draw,           &rh_i_op_draw_indexed,
    &rh_i_op_degree_sums, &rh_i_op_index,       &rh_i_op_seeds,          &rh_i_op_degrees,
    &rh_i_op_neighbors,   &rh_i_op_ends,        &rh_i_op_has_edges,      &rh_i_op_set,
    &rh_i_op_keys,        &rh_i_op_key_ids,     &rh_i_op_mutable_create, &rh_i_op_mutable_drop,
    &rh_i_op_mutable_get, &rh_i_op_mutable_put, &rh_i_op_mutable_writes, &rh_i_op_description,
    &rh_i_op_book,
};

rh_status rh_i_graph_create_with_ops(rh_world *world, rh_graph **out)
{
    rh_status status = rh_i_graph_create(world, out);
    if (status == RH_OK) {
        (*out)->ops = ops;
        (*out)->op_count = RH_I_COUNT_OF(ops);
        (*out)->service.serve = rh_i_graph_serve;
    }
    return status;
}
