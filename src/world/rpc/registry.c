#include "world/rpc/registry.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "world/coll/channel.h"
#include "world/rpc/client.h"
#include "world/rpc/server.h"

/* A service lasts until its publisher, its clients and the running answers have all finished. */
typedef struct rh_i_service_entry {
    char *name;            /* NULL, or just after the entry. */
    rh_i_service *service; /* NULL if publishing failed. */
    rh_i_failure failure;
    bool withdrawn;
    int clients;
    int answering;
    struct rh_i_service_entry *older;
} rh_i_service_entry;

static bool is_served(const rh_i_service_entry *entry)
{
    return entry->failure.status == RH_OK && entry->service;
}

static rh_i_service_entry *entry_numbered(const rh_world *world, uint32_t id)
{
    rh_i_service_entry *entry = world->registry;
    while (entry && !(is_served(entry) && entry->service->id == id))
        entry = entry->older;
    return entry;
}

/* Unlock the world's mutex, and release every service that nobody needs. */
static void unlock_and_release(rh_world *world)
{
    rh_i_service_entry *spent = NULL;
    for (rh_i_service_entry **link = &world->registry; *link;) {
        rh_i_service_entry *entry = *link;
        if (entry->withdrawn && entry->clients <= 0 && entry->answering == 0) {
            *link = entry->older;
            entry->older = spent;
            spent = entry;
        } else {
            link = &entry->older;
        }
    }
    pthread_mutex_unlock(&world->mutex);
    for (rh_i_service_entry *entry; (entry = spent); free(entry)) {
        spent = entry->older;
        if (entry->service && entry->service->release)
            entry->service->release(entry->service->context);
    }
}

static rh_i_service_entry *add_entry(rh_world *world, const char *name, rh_i_service *service)
{
    size_t length = name ? strlen(name) : 0;
    rh_i_service_entry *entry = rh_i_alloc(1, sizeof *entry + length + 1);
    if (!entry)
        return NULL;
    entry->name = name ? memcpy(entry + 1, name, length) : NULL;
    pthread_mutex_lock(&world->mutex);
    if (service)
        service->id = RH_I_FIRST_SERVICE + world->services_published;
    entry->service = service;
    entry->clients = service && world->server ? world->info.compute_ranks : 0;
    entry->older = world->registry;
    world->registry = entry;
    pthread_mutex_unlock(&world->mutex);
    return entry;
}

/* Turn an entry into the news of a failure, with the world's mutex held. A rank that gave up on the
 * agreement may be answering one that did not, and its caller is about to free the service. */
static void retract(rh_world *world, rh_i_service_entry *entry, const rh_i_failure *failure,
                    bool awaited)
{
    entry->failure = *failure;
    while (entry->answering > 0) {
        pthread_mutex_unlock(&world->mutex);
        usleep(1000);
        pthread_mutex_lock(&world->mutex);
    }
    entry->service = NULL;
    entry->clients = 0;
    entry->withdrawn = !awaited;
}

rh_status rh_i_service_publish(rh_world *world, const char *name, rh_i_service *service,
                               rh_status status)
{
    /* The entry stands before the agreement ends, since a faster rank may ask at once. */
    rh_i_service_entry *entry = status == RH_OK ? add_entry(world, name, service) : NULL;
    if (status == RH_OK && !entry)
        status = RH_ERR_NOMEM;
    status = rh_i_agree(world->channel, (rh_i_signature){"rh_graph_open", name, 0}, status);

    rh_i_failure failure;
    rh_i_failure_keep(&failure, status);
    bool awaited = name && world->info.role == RH_ROLE_STORAGE;
    if (!entry && awaited)
        entry = add_entry(world, name, NULL);
    pthread_mutex_lock(&world->mutex);
    if (status == RH_OK)
        world->services_published++;
    else if (entry)
        retract(world, entry, &failure, awaited);
    unlock_and_release(world);
    return rh_i_failure_raise(&failure);
}

void rh_i_service_withdraw(rh_world *world, rh_i_service *service)
{
    uint32_t id = service->id;
    pthread_mutex_lock(&world->mutex);
    rh_i_service_entry *entry = entry_numbered(world, id);
    bool is_news = entry && !entry->withdrawn;
    if (is_news)
        entry->withdrawn = true;
    unlock_and_release(world);
    if (is_news && world->server && world->info.role == RH_ROLE_BOTH && rh_world_is_active(world))
        rh_i_client_withdraw(world, id);
}

void rh_i_registry_client_withdrew(rh_world *world, uint32_t id)
{
    pthread_mutex_lock(&world->mutex);
    rh_i_service_entry *entry = entry_numbered(world, id);
    if (entry)
        entry->clients--;
    unlock_and_release(world);
}

void rh_i_registry_clients_left(rh_world *world, bool ending)
{
    pthread_mutex_lock(&world->mutex);
    for (rh_i_service_entry *entry = world->registry; entry; entry = entry->older) {
        entry->clients = 0;
        entry->withdrawn |= ending;
    }
    unlock_and_release(world);
}

rh_status rh_i_registry_serve(rh_world *world, uint32_t id, rh_i_op_request request,
                              rh_i_bytes message, rh_i_buffer *reply)
{
    pthread_mutex_lock(&world->mutex);
    rh_i_service_entry *entry = entry_numbered(world, id);
    if (entry)
        entry->answering++;
    pthread_mutex_unlock(&world->mutex);
    if (!entry)
        return rh_i_fail(RH_ERR_NOT_FOUND, "the graph is not served here any more");

    rh_status status = rh_i_service_serve(entry->service, request, message, reply);
    pthread_mutex_lock(&world->mutex);
    entry->answering--;
    unlock_and_release(world);
    return status;
}

static rh_status fail_with_names(const rh_world *world, rh_i_bytes name)
{
    rh_i_set_error("no graph is served as '%.*s'; the storage ranks serve", (int)name.size,
                   name.data);
    int listed = 0;
    for (const rh_i_service_entry *entry = world->registry; entry; entry = entry->older)
        if (entry->name && is_served(entry))
            rh_i_set_error("%s%s '%s'", rh_last_error(), listed++ ? "," : "", entry->name);
    return listed ? RH_ERR_NOT_FOUND : rh_i_fail(RH_ERR_NOT_FOUND, "%s none", rh_last_error());
}

rh_status rh_i_registry_find(void *context, const rh_i_op_request *request, rh_i_buffer *reply)
{
    rh_world *world = context;
    rh_i_bytes name = request->extra;
    pthread_mutex_lock(&world->mutex);
    const rh_i_service_entry *entry = world->registry;
    while (entry && !(entry->name && strlen(entry->name) + 1 == name.size &&
                      memcmp(entry->name, name.data, name.size) == 0))
        entry = entry->older;
    rh_status status = entry ? rh_i_failure_raise(&entry->failure) : fail_with_names(world, name);
    if (status == RH_OK)
        status = rh_i_buffer_append(reply, &entry->service->id, sizeof entry->service->id);
    pthread_mutex_unlock(&world->mutex);
    return status;
}
