/* Building one part's share of an index. Nothing here communicates. */
#ifndef RH_SAMPLE_CSC_INDEX_H
#define RH_SAMPLE_CSC_INDEX_H

#include "sample/index.h"

/* One value of a stored attribute for each node or edge of a part; attr is NULL for none. */
typedef struct rh_i_scalars {
    const rh_attr_info *attr;
    const void *values;
} rh_i_scalars;

static inline bool rh_i_is_scalar(const rh_attr_info *attr)
{
    return attr->row_bytes == rh_dtype_size(attr->dtype);
}

/* RH_ERR_ARGUMENT, naming the node or edge, for a time that is NaN. */
rh_status rh_i_check_times(rh_i_scalars times, const rh_i_part_type *owners);

/* A weight, raised to RH_I_LEAST_WEIGHT unless it is zero. RH_ERR_ARGUMENT, naming the node or
 * edge, if it is negative or not finite. */
rh_status rh_i_read_weight(rh_i_scalars weights, size_t index, rh_id id, double *out);

typedef struct rh_i_index_inputs {
    rh_i_scalars times; /* Checked. Those of the sources, if nodes have the times. */
    rh_i_scalars weights;
    rh_i_scalars mask;
} rh_i_index_inputs;

/* List the edges that are unmasked and have weight, each target's by time and then by edge id.
 * Free the result even after a failure. */
rh_status rh_i_csc_index_build(const rh_i_part_type *edges, size_t target_count,
                               const rh_i_index_inputs *columns, rh_i_csc_index *out);
/* Add up the unmasked in-edges of each target, by rising edge id. RH_ERR_ARGUMENT for a weight that
 * is NaN. Free the result even after a failure. */
rh_status rh_i_csc_index_degrees(const rh_i_part *part, int type, const rh_i_index_inputs *columns,
                                 rh_i_csc_index *out);

void rh_i_csc_index_free(rh_i_csc_index *index);

#endif
