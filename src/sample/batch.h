/* Batches come from their sampler's pool and go back to it, so that steady work allocates nothing.
 * The pool lasts until its sampler is gone and its last batch is released. */
#ifndef RH_SAMPLE_BATCH_H
#define RH_SAMPLE_BATCH_H

#include <rankhop/batch.h>

/* For a loader to set step, number and step_seed_count, which start as 0, 0 and seed_count. */
rh_batch_info *rh_i_batch_info(rh_batch *batch);

/* For a loader to overwrite: seed_count positions, which start as 0, 1, 2 and so on. */
int64_t *rh_i_batch_input_id(rh_batch *batch);

#endif
