/* The list of things that end with their world. */
#include "world/core/state.h"

void rh_i_world_attach(rh_world *world, rh_i_finalizer *finalizer)
{
    pthread_mutex_lock(&world->mutex);
    finalizer->stopped = false;
    LIST_INSERT_HEAD(&world->finalizers, finalizer, link);
    pthread_mutex_unlock(&world->mutex);
}

void rh_i_world_detach(rh_world *world, rh_i_finalizer *finalizer)
{
    pthread_mutex_lock(&world->mutex);
    if (finalizer->link.le_prev)
        LIST_REMOVE(finalizer, link);
    finalizer->link.le_prev = NULL;
    pthread_mutex_unlock(&world->mutex);
}

size_t rh_i_world_finalizers(rh_world *world, void (*destroy)(void *object), void **objects,
                             size_t capacity)
{
    size_t count = 0;
    pthread_mutex_lock(&world->mutex);
    for (const rh_i_finalizer *finalizer = LIST_FIRST(&world->finalizers); finalizer;
         finalizer = LIST_NEXT(finalizer, link)) {
        if (finalizer->destroy != destroy)
            continue;
        if (count < capacity)
            objects[count] = finalizer->object;
        count++;
    }
    pthread_mutex_unlock(&world->mutex);
    return count;
}

/* Stopping one finalizer may detach others, so each search starts afresh. */
static rh_i_finalizer *next_to_stop(rh_world *world)
{
    pthread_mutex_lock(&world->mutex);
    rh_i_finalizer *finalizer = LIST_FIRST(&world->finalizers);
    while (finalizer && (finalizer->stopped || !finalizer->stop))
        finalizer = LIST_NEXT(finalizer, link);
    if (finalizer)
        finalizer->stopped = true;
    pthread_mutex_unlock(&world->mutex);
    return finalizer;
}

void rh_i_finalizers_stop(rh_world *world)
{
    for (rh_i_finalizer *finalizer; (finalizer = next_to_stop(world));)
        finalizer->stop(finalizer->object);
}

void rh_i_finalizers_destroy(rh_world *world)
{
    for (rh_i_finalizer *finalizer; (finalizer = LIST_FIRST(&world->finalizers));) {
        rh_i_world_detach(world, finalizer);
        finalizer->destroy(finalizer->object);
    }
}
