/* An optimiser's step at the owner of the rows. */
#ifndef RH_STORE_UPDATE_H
#define RH_STORE_UPDATE_H

#include <rankhop/embedding.h>

#include "store/mutable/add.h"

enum { RH_I_MOST_STATES = 2 };

static inline int rh_i_state_count(rh_method method)
{
    return method == RH_METHOD_ADAM ? 2 : method != RH_METHOD_SGD;
}

/* The args of rh_i_op_update, which is a second step for rh_i_add_rows(). */
typedef struct rh_i_update_rule {
    rh_i_mutable_key states[RH_I_MOST_STATES];
    int64_t method;
    float scale; /* Of the sum of the ranks' gradients. */
    float weight_decay;
    float step_size; /* The learning rate, with Adam's correction of bias. */
    float epsilon;
    float rates[RH_I_MOST_STATES]; /* 1 - beta. */
} rh_i_update_rule;

extern const rh_i_op rh_i_op_update;

/* The first row that has an infinity or a NaN, or the count of rows. */
size_t rh_i_find_nonfinite(const rh_i_sums *sums, size_t width);

#endif
