/* The ways that a loader ends: destroyed, abandoned and then reclaimed, or with its world. */
#include <stdlib.h>

#include "base/clock.h"
#include "base/hash.h"
#include "loader/agree.h"
#include "loader/loader.h"

/* Whether no peer's thread can be waiting for this rank, which every rank then knows. Where
 * requests are independent, that lets a client leave without the others. */
static bool may_leave_alone(const rh_loader *loader)
{
    return loader->solo ||
           (!rh_i_channel_is_collective(loader->channel) && rh_i_prefetch_is_done(loader->queue));
}

static void free_threads_and_channels(rh_loader *loader)
{
    rh_i_prefetch_destroy(&loader->queue);
    rh_i_channel_destroy(&loader->channel);
    rh_i_channel_destroy(&loader->fetch_channel);
    rh_i_channel_destroy(&loader->refresh.channel);
}

/* Join the threads. If another rank starts an epoch instead, even with bad arguments, the loader
 * lives on as it does there, and keeps its queue. */
static rh_status end(rh_loader *loader)
{
    if (!loader->queue)
        return RH_OK;
    rh_status status = rh_i_loader_pause(loader);
    if (status == RH_OK && !may_leave_alone(loader))
        status = rh_i_channel_stop(loader->channel, (rh_i_signature){.call = "rh_loader_destroy"},
                                   RH_OK);
    if (status != RH_OK && rh_world_is_active(loader->world))
        return status;
    free_threads_and_channels(loader);
    return status;
}

void rh_i_loader_free(rh_loader *loader)
{
    if (!loader)
        return;
    free_threads_and_channels(loader);
    rh_i_cache_destroy(&loader->cache);
    rh_sampler_destroy(&loader->sampler);
    rh_i_seed_list_free(&loader->list);
    free(loader->schedule.counts);
    pthread_mutex_destroy(&loader->mutex);
    free(loader);
}

static void stop_with_world(void *object)
{
    rh_loader *loader = object;
    /* Another thread's call returns at the latest when the other ranks come here. */
    bool locked = pthread_mutex_lock(&loader->mutex) == 0;
    /* Ranks that try to start another epoch are refused until they too give up. */
    while (loader->queue)
        end(loader);
    if (locked)
        pthread_mutex_unlock(&loader->mutex);
}

static void free_with_world(void *loader)
{
    rh_i_loader_free(loader);
}

/* Marks the members that stand for abandoned loaders. */
static void forget_abandoned(void *loader)
{
    ((rh_loader *)loader)->abandoned.object = NULL;
}

void rh_i_loader_attach(rh_loader *loader)
{
    loader->finalizer =
        (rh_i_finalizer){.stop = stop_with_world, .destroy = free_with_world, .object = loader};
    loader->abandoned = (rh_i_finalizer){.destroy = forget_abandoned, .object = loader};
    rh_i_world_attach(loader->world, &loader->finalizer);
}

rh_status rh_loader_destroy(rh_loader **handle)
{
    if (!handle || !*handle)
        return RH_OK;
    rh_loader *loader = *handle;
    rh_status status = RH_OK;
    if (!loader->solo && rh_world_is_active(loader->world))
        status = rh_i_world_check(loader->world);
    if (status == RH_ERR_STATE)
        return status;
    status = end(loader);
    if (loader->queue)
        return status;

    rh_i_world_detach(loader->world, &loader->abandoned);
    rh_i_world_detach(loader->world, &loader->finalizer);
    rh_i_loader_free(loader);
    *handle = NULL;
    return status;
}

void rh_loader_abandon(rh_loader **handle)
{
    if (!handle || !*handle)
        return;
    if ((*handle)->solo)
        rh_loader_destroy(handle);
    else
        rh_i_world_attach((*handle)->world, &(*handle)->abandoned);
    *handle = NULL;
}

/* Destroy the abandoned loader of a name, if every rank has one. */
static rh_status reclaim_one(rh_world *world, void **abandoned, size_t count, uint64_t name)
{
    rh_loader *found = NULL;
    for (size_t index = 0; index < count && !found; index++) {
        if (abandoned[index] && ((rh_loader *)abandoned[index])->name == name) {
            found = abandoned[index];
            abandoned[index] = NULL;
        }
    }
    rh_status status = found ? RH_OK : rh_i_fail(RH_ERR_STATE, "a loader is still in use");
    status = rh_i_agree(rh_i_world_channel(world), RH_I_CREATING, status);
    if (status == RH_OK)
        return rh_loader_destroy(&found);
    return status == RH_ERR_STATE ? RH_OK : status;
}

/* Rank 0 broadcasts a new name, and then those of its abandoned loaders. A finaliser may abandon
 * more at any moment; those wait for the next call. */
rh_status rh_i_loader_reclaim(rh_world *world, rh_status status, uint64_t *name)
{
    size_t count = rh_i_world_finalizers(world, forget_abandoned, NULL, 0);
    void **abandoned = status == RH_OK ? rh_i_alloc(count, sizeof *abandoned) : NULL;
    rh_i_buffer names = {0};
    uint64_t *own = abandoned ? rh_i_buffer_reset(&names, 1 + count, sizeof *own) : NULL;
    if (own) {
        rh_i_world_finalizers(world, forget_abandoned, abandoned, count);
        own[0] = rh_i_hash(0, &(double){rh_i_now()}, sizeof(double));
        for (size_t index = 0; index < count; index++)
            own[1 + index] = ((const rh_loader *)abandoned[index])->name;
    } else if (status == RH_OK) {
        status = RH_ERR_NOMEM;
    }
    status = rh_i_broadcast(rh_i_world_channel(world), RH_I_CREATING, status, 0, &names);

    const uint64_t *first_ranks = (void *)names.data;
    if (status == RH_OK)
        *name = first_ranks[0];
    for (size_t index = 1; status == RH_OK && index < names.size / sizeof *name; index++)
        status = reclaim_one(world, abandoned, count, first_ranks[index]);
    free(abandoned);
    rh_i_buffer_free(&names);
    return status;
}
