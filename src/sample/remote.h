/* Having a storage rank make the structure of each batch, in one request. */
#ifndef RH_SAMPLE_REMOTE_H
#define RH_SAMPLE_REMOTE_H

#include "sample/structure.h"

/* Zeroed means that this rank samples. One thread at a time uses it. */
typedef struct rh_i_remote {
    const rh_i_plan *plan;
    rh_i_batch_pool *pool;
    rh_i_buffer request;
    size_t plan_bytes; /* The start of every request. */
    unsigned turn;
    int server;
    rh_batch *batch;
} rh_i_remote;

/* Local. options gave the plan of the structure, which lends its pool. Free self in any case. */
rh_status rh_i_remote_init(rh_i_remote *self, const rh_i_structure *structure,
                           const rh_sampler_options *options);
void rh_i_remote_free(rh_i_remote *self);

/* Have a server try the options, once the structure has been prepared. */
rh_status rh_i_remote_prepare(rh_i_remote *self, rh_i_channel *channel);

/* As rh_i_structure_sample(). */
rh_status rh_i_remote_sample(rh_i_remote *self, rh_i_channel *channel, const rh_seeds *seeds,
                             uint64_t key, rh_status status, rh_batch **out);

extern const rh_i_op rh_i_op_structure;

#endif
