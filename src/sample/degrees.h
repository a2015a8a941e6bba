/* The whole graph's in-degrees of a batch's nodes. Holders add them up once, as a side index. */
#ifndef RH_SAMPLE_DEGREES_H
#define RH_SAMPLE_DEGREES_H

#include "sample/batch.h"
#include "sample/index.h"

/* Have the holders build the indexes, if the plan asks for degrees. */
rh_status rh_i_degrees_prepare(const rh_i_plan *plan, rh_i_channel *channel);

/* Fill in the degrees of every edge type, in one exchange, which shares status. */
rh_status rh_i_degrees_fetch(const rh_i_plan *plan, rh_i_channel *channel, rh_status status,
                             rh_batch *batch);

extern const rh_i_op rh_i_op_degree_sums;

#endif
