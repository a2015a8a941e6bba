/* The list of things that end with their world. */
#include "world/core/state.h"

void rh_i_world_attach(rh_world *world, rh_i_finalizer *finalizer)
{
    pthread_mutex_lock(&world->mutex);
    finalizer->older = world->newest_finalizer;
    finalizer->newer = NULL;
    finalizer->stopped = false;
    if (finalizer->older)
        finalizer->older->newer = finalizer;
    world->newest_finalizer = finalizer;
    pthread_mutex_unlock(&world->mutex);
}

void rh_i_world_detach(rh_world *world, rh_i_finalizer *finalizer)
{
    pthread_mutex_lock(&world->mutex);
    if (finalizer->older)
        finalizer->older->newer = finalizer->newer;
    if (finalizer->newer)
        finalizer->newer->older = finalizer->older;
    else if (world->newest_finalizer == finalizer)
        world->newest_finalizer = finalizer->older;
    finalizer->older = finalizer->newer = NULL;
    pthread_mutex_unlock(&world->mutex);
}

size_t rh_i_world_finalizers(rh_world *world, void (*destroy)(void *object), void **objects,
                             size_t capacity)
{
    size_t count = 0;
    pthread_mutex_lock(&world->mutex);
    for (const rh_i_finalizer *finalizer = world->newest_finalizer; finalizer;
         finalizer = finalizer->older) {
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
    rh_i_finalizer *finalizer = world->newest_finalizer;
    while (finalizer && (finalizer->stopped || !finalizer->stop))
        finalizer = finalizer->older;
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
    for (rh_i_finalizer *finalizer; (finalizer = world->newest_finalizer);) {
        rh_i_world_detach(world, finalizer);
        finalizer->destroy(finalizer->object);
    }
}
