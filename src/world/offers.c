#include "world/offers.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "world/client.h"
#include "world/server.h"

/* A service lasts until its publisher, its clients and the running answers have all finished. */
typedef struct rh_i_offer {
    char *name;            /* May be NULL. */
    rh_i_service *service; /* NULL if publishing failed. */
    rh_i_failure failure;
    bool withdrawn;
    int clients;
    int answering;
    struct rh_i_offer *older;
} rh_i_offer;

static void free_offer(rh_i_offer *offer)
{
    free(offer->name);
    free(offer);
}

static bool is_served(const rh_i_offer *offer)
{
    return offer->failure.status == RH_OK && offer->service;
}

static rh_i_offer *offer_numbered(const rh_world *world, uint32_t id)
{
    rh_i_offer *offer = world->offers;
    while (offer && !(is_served(offer) && offer->service->id == id))
        offer = offer->older;
    return offer;
}

static bool is_spent(const rh_i_offer *offer)
{
    return offer->withdrawn && offer->clients <= 0 && offer->answering == 0;
}

/* Unlock the world's mutex, and release every service that nobody needs. */
static void unlock_and_release(rh_world *world)
{
    rh_i_offer *spent = NULL;
    for (rh_i_offer **link = &world->offers; *link;) {
        rh_i_offer *offer = *link;
        if (is_spent(offer)) {
            *link = offer->older;
            offer->older = spent;
            spent = offer;
        } else {
            link = &offer->older;
        }
    }
    pthread_mutex_unlock(&world->mutex);
    for (rh_i_offer *offer; (offer = spent); free_offer(offer)) {
        spent = offer->older;
        if (offer->service && offer->service->release)
            offer->service->release(offer->service->context);
    }
}

static rh_i_offer *add_offer(rh_world *world, const char *name, rh_i_service *service)
{
    rh_i_offer *offer = rh_i_alloc(1, sizeof *offer);
    if (!offer || (name && !(offer->name = rh_i_copy_text(name)))) {
        free(offer);
        return NULL;
    }
    pthread_mutex_lock(&world->mutex);
    if (service)
        service->id = RH_I_FIRST_SERVICE + world->offers_made;
    offer->service = service;
    offer->clients = service && world->server ? world->info.compute_ranks : 0;
    offer->older = world->offers;
    world->offers = offer;
    pthread_mutex_unlock(&world->mutex);
    return offer;
}

/* Turn an offer into the news of a failure, with the world's mutex held. A rank that gave up on the
 * agreement may be answering one that did not, and its caller is about to free the service. */
static void retract(rh_world *world, rh_i_offer *offer, const rh_i_failure *failure, bool awaited)
{
    offer->failure = *failure;
    while (offer->answering > 0) {
        pthread_mutex_unlock(&world->mutex);
        usleep(1000);
        pthread_mutex_lock(&world->mutex);
    }
    offer->service = NULL;
    offer->clients = 0;
    offer->withdrawn = !awaited;
}

rh_status rh_i_service_publish(rh_world *world, const char *name, rh_i_service *service,
                               rh_status status)
{
    /* The offer stands before the agreement ends, since a faster rank may ask at once. */
    rh_i_offer *offer = status == RH_OK ? add_offer(world, name, service) : NULL;
    if (status == RH_OK && !offer)
        status = RH_ERR_NOMEM;
    status = rh_i_agree(world->channel, (rh_i_signature){"rh_graph_open", name, 0}, status);

    rh_i_failure failure;
    rh_i_failure_keep(&failure, status);
    bool awaited = name && world->info.role == RH_ROLE_STORAGE;
    if (!offer && awaited)
        offer = add_offer(world, name, NULL);
    pthread_mutex_lock(&world->mutex);
    if (status == RH_OK)
        world->offers_made++;
    else if (offer)
        retract(world, offer, &failure, awaited);
    unlock_and_release(world);
    return rh_i_failure_raise(&failure);
}

void rh_i_service_withdraw(rh_world *world, rh_i_service *service)
{
    uint32_t id = service->id;
    pthread_mutex_lock(&world->mutex);
    rh_i_offer *offer = offer_numbered(world, id);
    bool is_news = offer && !offer->withdrawn;
    if (is_news)
        offer->withdrawn = true;
    unlock_and_release(world);
    if (is_news && world->server && world->info.role == RH_ROLE_BOTH && rh_world_is_active(world))
        rh_i_client_withdraw(world, id);
}

void rh_i_offers_client_withdrew(rh_world *world, uint32_t id)
{
    pthread_mutex_lock(&world->mutex);
    rh_i_offer *offer = offer_numbered(world, id);
    if (offer)
        offer->clients--;
    unlock_and_release(world);
}

void rh_i_offers_clients_left(rh_world *world)
{
    pthread_mutex_lock(&world->mutex);
    for (rh_i_offer *offer = world->offers; offer; offer = offer->older)
        offer->clients = 0;
    unlock_and_release(world);
}

void rh_i_offers_free(rh_world *world)
{
    pthread_mutex_lock(&world->mutex);
    for (rh_i_offer *offer = world->offers; offer; offer = offer->older) {
        offer->withdrawn = true;
        offer->clients = 0;
    }
    unlock_and_release(world);
}

rh_status rh_i_offers_serve(rh_world *world, uint32_t id, const rh_i_serving *serving,
                            rh_i_bytes request, rh_i_buffer *reply)
{
    pthread_mutex_lock(&world->mutex);
    rh_i_offer *offer = offer_numbered(world, id);
    if (offer)
        offer->answering++;
    pthread_mutex_unlock(&world->mutex);
    if (!offer)
        return rh_i_fail(RH_ERR_NOT_FOUND, "the graph is not served here any more");

    rh_status status = offer->service->serve(offer->service->context, serving, request, reply);
    pthread_mutex_lock(&world->mutex);
    offer->answering--;
    unlock_and_release(world);
    return status;
}

static rh_status list_offers(const rh_world *world, rh_i_bytes name)
{
    rh_i_set_error("no graph is served as '%.*s'; the storage ranks serve", (int)name.size,
                   name.data);
    int listed = 0;
    for (const rh_i_offer *offer = world->offers; offer; offer = offer->older)
        if (offer->name && is_served(offer))
            rh_i_set_error("%s%s '%s'", rh_last_error(), listed++ ? "," : "", offer->name);
    return listed ? RH_ERR_NOT_FOUND : rh_i_fail(RH_ERR_NOT_FOUND, "%s none", rh_last_error());
}

rh_status rh_i_offers_find(rh_world *world, rh_i_bytes name, rh_i_buffer *reply)
{
    pthread_mutex_lock(&world->mutex);
    const rh_i_offer *offer = world->offers;
    while (offer && !(offer->name && strlen(offer->name) + 1 == name.size &&
                      memcmp(offer->name, name.data, name.size) == 0))
        offer = offer->older;
    rh_status status = offer ? rh_i_failure_raise(&offer->failure) : list_offers(world, name);
    if (status == RH_OK)
        status = rh_i_buffer_append(reply, &offer->service->id, sizeof offer->service->id);
    pthread_mutex_unlock(&world->mutex);
    return status;
}

typedef struct search {
    const char *name;
    int server;
    uint32_t id;
} search;

static rh_status pack_name(void *user, int server, rh_i_buffer *request, bool *more)
{
    const search *wanted = user;
    *more = false;
    return server == wanted->server
               ? rh_i_buffer_append(request, wanted->name, strlen(wanted->name) + 1)
               : RH_OK;
}

static rh_status unpack_id(void *user, int server, rh_i_bytes reply)
{
    (void)server;
    const uint32_t *id = rh_i_bytes_take(&reply, 1, sizeof *id);
    if (id)
        ((search *)user)->id = *id;
    return id ? RH_OK : RH_ERR_FORMAT;
}

rh_status rh_i_service_find(rh_world *world, const char *name, rh_i_service *service)
{
    static const rh_i_ask_steps steps = {.pack = pack_name, .unpack = unpack_id};
    static const rh_i_service directory = {.id = RH_I_SERVICE_FIND};
    search wanted = {.name = name, .server = world->info.rank % world->info.storage_ranks};
    rh_i_ask ask = {.signature = {.call = "rh_graph_open", .subject = name},
                    .service = &directory,
                    .steps = &steps,
                    .user = &wanted};
    rh_i_terms terms = {RH_I_TAG_PLAIN, RH_TIMEOUT_OPEN, RH_DEFAULT_TIMEOUT};
    rh_request *request = NULL;
    rh_status status = rh_i_request_begin(world->channel, &ask, terms, RH_OK, NULL, &request);
    if (status == RH_OK)
        status = rh_wait(&request);
    if (status == RH_OK)
        service->id = wanted.id;
    return status;
}
