/* The list of things that end with their world. */
#include "world/state.h"

void rh_i_world_attach(rh_world *world, rh_i_member *member)
{
    pthread_mutex_lock(&world->mutex);
    member->older = world->newest_member;
    member->newer = NULL;
    member->stopped = false;
    if (member->older)
        member->older->newer = member;
    world->newest_member = member;
    pthread_mutex_unlock(&world->mutex);
}

void rh_i_world_detach(rh_world *world, rh_i_member *member)
{
    pthread_mutex_lock(&world->mutex);
    if (member->older)
        member->older->newer = member->newer;
    if (member->newer)
        member->newer->older = member->older;
    else if (world->newest_member == member)
        world->newest_member = member->older;
    member->older = member->newer = NULL;
    pthread_mutex_unlock(&world->mutex);
}

size_t rh_i_world_members(rh_world *world, void (*destroy)(void *object), void **objects,
                          size_t capacity)
{
    size_t count = 0;
    pthread_mutex_lock(&world->mutex);
    for (const rh_i_member *member = world->newest_member; member; member = member->older) {
        if (member->destroy != destroy)
            continue;
        if (count < capacity)
            objects[count] = member->object;
        count++;
    }
    pthread_mutex_unlock(&world->mutex);
    return count;
}

/* Stopping one member may detach others, so each search starts afresh. */
static rh_i_member *next_to_stop(rh_world *world)
{
    pthread_mutex_lock(&world->mutex);
    rh_i_member *member = world->newest_member;
    while (member && (member->stopped || !member->stop))
        member = member->older;
    if (member)
        member->stopped = true;
    pthread_mutex_unlock(&world->mutex);
    return member;
}

void rh_i_members_stop(rh_world *world)
{
    for (rh_i_member *member; (member = next_to_stop(world));)
        member->stop(member->object);
}

void rh_i_members_destroy(rh_world *world)
{
    for (rh_i_member *member; (member = world->newest_member);) {
        rh_i_world_detach(world, member);
        member->destroy(member->object);
    }
}
