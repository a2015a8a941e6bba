/* The batches that a loader has begun and not yet delivered, and the threads that make them.
 *
 * A batch passes through two stages, usually on two threads. Both take the steps in order,
 * and a batch that has been through the first always enters the second, unless an earlier batch
 * failed there. So ranks can differ only in whether they have entered a batch's first collective
 * once more, and one channel is enough to stop them. */
#ifndef RH_LOADER_PREFETCH_H
#define RH_LOADER_PREFETCH_H

#include <rankhop/batch.h>

#include "world/coll/channel.h"

typedef struct rh_i_prefetch rh_i_prefetch;

typedef struct rh_i_prefetch_work {
    /* Take a step's batch through stage 0, which sets *batch, or stage 1, which gets its status. */
    rh_status (*run)(void *user, int stage, int64_t step, rh_status status, rh_batch **batch);
    void *user;
    rh_i_channel *channels[2]; /* Where each stage waits for other ranks. */
    int depth;       /* The most undelivered batches. With 0, the caller runs the stages. */
    bool collective; /* Whether other ranks take part, so that giving up breaks the world. */
    bool one_thread; /* Whether the stages take turns on one thread. */
} rh_i_prefetch_work;

/* A paused queue. */
rh_status rh_i_prefetch_create(rh_world *world, const rh_i_prefetch_work *work,
                               rh_i_prefetch **out);

/* Join the threads of a paused queue and free it. */
void rh_i_prefetch_destroy(rh_i_prefetch **handle);

/* Have a paused queue make the batches of steps first to end - 1. */
void rh_i_prefetch_run(rh_i_prefetch *queue, int64_t first, int64_t end);

/* Wait for the next step's batch. If it failed, so does every later call, in the same way. A queue
 * that is not collective can wait again after a timeout or an interrupt. */
rh_status rh_i_prefetch_take(rh_i_prefetch *queue, rh_batch **out);

/* Begin no more batches, wait for those under way, and drop all that are undelivered. The queue
 * is paused even if the wait passes its deadline. A queue that is not collective has no deadline
 * here: end its stages' waits first. */
rh_status rh_i_prefetch_pause(rh_i_prefetch *queue);

/* Whether a paused queue's last run, if it had one, made all its batches. */
bool rh_i_prefetch_is_done(const rh_i_prefetch *queue);

#endif
