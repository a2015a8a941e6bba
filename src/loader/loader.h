/* A loader, as the files that create, run and end it see it. */
#ifndef RH_LOADER_LOADER_H
#define RH_LOADER_LOADER_H

#include <pthread.h>

#include "loader/packing.h"
#include "loader/prefetch.h"
#include "loader/seed_list.h"
#include "sample/sampler.h"

/* Keeping the created attributes of prefetched batches as fresh as when the batches are taken.
 *
 * Before each batch is taken, the writes to those attributes are counted. If there are new ones,
 * every batch that may have been begun by then is stale, and its rows are fetched again when it is
 * taken. That rule does not depend on how far the threads have come, so on the collective transport
 * all ranks decide alike without a message. */
typedef struct rh_i_refresh {
    const rh_i_plan *plan;
    rh_i_channel *channel; /* The caller's; NULL if no batch can be stale. */
    int depth;             /* The most batches that are begun ahead. */
    uint64_t writes;
    int64_t stale_end; /* Batches before this step are stale. */
} rh_i_refresh;

/* Collective on the loader's channel and on the world's, and every rank gets the same status. */
rh_status rh_i_refresh_init(rh_i_refresh *refresh, const rh_i_plan *plan, rh_i_channel *channel,
                            int depth);

struct rh_loader {
    rh_world *world;
    bool solo;
    bool threaded;
    rh_dealing dealing;
    uint64_t name; /* The same on every rank, and no other loader's. */
    rh_sampler *sampler;
    rh_i_seed_list list;
    rh_i_schedule schedule;
    rh_i_packing packing;
    uint64_t layout;
    rh_i_cache *cache;

    /* The channel of a batch's first collective, which is also where ranks stop. */
    rh_i_channel *channel;
    /* For fetching rows, if sampling is itself collective; else NULL, and channel serves. */
    rh_i_channel *fetch_channel;
    rh_i_prefetch *queue; /* NULL once the loader has ended. */

    /* Held by the call that is starting, reading or stopping the loader. It checks for errors. */
    pthread_mutex_t mutex;

    /* For warning of a loader that is made anew in each epoch. The record is its layout's place in
     * the graph's shuffled_once, until this loader starts anything but its first epoch 0. */
    atomic_uint_least64_t *record;
    bool follows_another;
    bool has_run;

    /* The epoch changes only while the queue is paused. */
    bool started;
    rh_i_epoch epoch;
    int64_t step;    /* The one that the caller takes next. */
    rh_batch *held;  /* That step's batch, if it has left the queue and could not be refreshed. */
    double taken_at; /* When the caller got its last batch of this epoch, or 0. */
    rh_i_refresh refresh;

    rh_i_finalizer finalizer;
    rh_i_finalizer abandoned; /* Attached once the loader is abandoned. */
};

/* The work of a loader's queue. */
rh_i_prefetch_work rh_i_loader_work(rh_loader *loader, int depth);

/* Drop the batches that are under way or undelivered, and take the channels from the threads. A
 * peer's thread may still be waiting for this rank, until it meets rh_i_channel_stop(). */
rh_status rh_i_loader_pause(rh_loader *loader);

#endif
