/* Summing all ranks' rows at their owners, in two steps: the ranks send them, and once all have,
 * each server is told what to do with the sums. */
#ifndef RH_STORE_ADD_H
#define RH_STORE_ADD_H

#include "store/mutable/mutable_attr.h"

extern const rh_i_op rh_i_op_add_send, rh_i_op_add_apply;

/* What opens each request of both steps. */
typedef struct rh_i_add_header {
    rh_i_mutable_key key;
    uint64_t call;
    int32_t sender;
    int32_t dtype; /* The attribute's. */
} rh_i_add_header;

/* One rank's rows for one created node attribute. */
typedef struct rh_i_addition {
    const rh_attr *attr;
    const rh_i_sums *sums;  /* Reduced, with ids as keys. 16-bit floats are widened. */
    rh_i_bytes args;        /* For the second step, after the header. */
    rh_i_add_header header; /* Private. */
} rh_i_addition;

/* Run both steps, the second with apply, for ranks that have agreed on the attributes and args.
 * Collective in every world, on its channel. */
rh_status rh_i_add_rows(rh_i_signature signature, rh_i_addition *additions, size_t count,
                        const rh_i_op *apply);

/* What a handler of the second step works on. */
typedef struct rh_i_arrived {
    rh_i_mutable *attr;
    rh_dtype dtype;
    const rh_i_sums *sums; /* With addresses as keys. */
    rh_i_bytes args;
} rh_i_arrived;

/* Take the lock for writing and count a write. On success, end with rh_i_mutable_unlock(). */
rh_status rh_i_add_arrived(rh_graph *graph, const rh_i_op_request *request, rh_i_arrived *out);

#endif
