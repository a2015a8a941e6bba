/* Side indexes for times, weights and masks. A holder builds one over its own edges for each
 * combination of attributes in use. All samplers share it, and it lasts as long as the graph. */
#ifndef RH_SAMPLE_INDEX_H
#define RH_SAMPLE_INDEX_H

#include "sample/draw.h"
#include "store/lookup/lookup.h"

/* Attributes are named by their place in the schema, or -1. It travels in requests as it is. */
typedef struct rh_i_index_key {
    int32_t type; /* An edge type; or a node type, whose times are only checked. */
    int32_t time;
    int32_t weight;
    int32_t mask;
    uint16_t node_time; /* Whether time is an attribute of the sources. */
    uint16_t degrees;   /* Whether it holds each target's rh_degree, in place of its edges. */
    uint32_t out;       /* Whether it is of the reversed graph. */
} rh_i_index_key;

static inline int32_t rh_i_attr_place(const rh_attr *attr)
{
    return attr ? attr->index : -1;
}

static inline bool rh_i_needs_index(const rh_i_index_key *key)
{
    return key->time >= 0 || key->weight >= 0 || key->mask >= 0 || key->degrees;
}

/* Whether only a part's holders have its edges in this form, even with replicated structure. */
static inline bool rh_i_needs_holder(const rh_i_index_key *key)
{
    return key->out || rh_i_needs_index(key);
}

/* Have every holder build an index, and transpose its type if it is of out-edges, unless it has.
 * RH_ERR_ARGUMENT for a bad time or weight. */
rh_status rh_i_index_require(rh_graph *graph, rh_i_channel *channel, const rh_i_index_key *key);

/* The entries of a part that this rank holds. RH_ERR_STATE if there is no such index. */
rh_status rh_i_index_find(rh_graph *graph, const rh_i_index_key *key, int part,
                          rh_i_csc_index *out);

/* The edges that a key names, in the part of a request whose rows must be their targets. */
rh_status rh_i_adjacency_find(rh_graph *graph, const rh_i_op_request *request,
                              const rh_i_index_key *key, rh_i_adjacency *out);

/* One value of a stored attribute for each node or edge of a part; attr is NULL for none. */
typedef struct rh_i_scalars {
    const rh_attr_info *attr;
    const void *values;
} rh_i_scalars;

static inline bool rh_i_is_scalar(const rh_attr_info *attr)
{
    return attr->row_bytes == rh_dtype_size(attr->dtype);
}

/* A weight, raised to RH_I_LEAST_WEIGHT unless it is zero. RH_ERR_ARGUMENT, naming the node or
 * edge, if it is negative or not finite. */
rh_status rh_i_read_weight(rh_i_scalars weights, size_t index, rh_id id, double *out);

#endif
