#include "world/rpc/service.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <rankhop/call.h>

#include "world/coll/channel.h"
#include "world/rpc/endpoint.h"

rh_status rh_i_op_request_take(rh_i_bytes *message, rh_i_op_request *request)
{
    const rh_i_op_header *header = rh_i_bytes_take(message, 1, sizeof *header);
    if (!header)
        return RH_ERR_FORMAT;
    request->op = header->op;
    request->type = header->type;
    request->part = header->part;
    request->count = header->count;
    request->item_bytes = header->item_bytes;
    request->rows.wide = header->wide != 0;
    request->rows.data =
        rh_i_take_padded(message, request->count * rh_i_id_size(request->rows.wide));
    request->extra =
        (rh_i_bytes){rh_i_take_padded(message, header->extra_bytes), header->extra_bytes};
    return request->rows.data && request->extra.data ? RH_OK : RH_ERR_FORMAT;
}

static rh_status serve_one(const rh_i_service *service, const rh_i_op_request *request,
                           rh_i_buffer *reply)
{
    if (!rh_i_buffer_extend(reply, 1, RH_I_WORD))
        return RH_ERR_NOMEM;
    size_t start = reply->size;
    rh_status status = service->serve(service->context, request, reply);
    if (status != RH_OK)
        return status;
    uint64_t size = reply->size - start;
    memcpy(reply->data + start - sizeof size, &size, sizeof size);
    return rh_i_buffer_pad(reply, RH_I_WORD);
}

rh_status rh_i_service_serve(const rh_i_service *service, rh_i_op_request request,
                             rh_i_bytes message, rh_i_buffer *reply)
{
    rh_status status = RH_OK;
    while (status == RH_OK && message.size > 0) {
        status = rh_i_op_request_take(&message, &request);
        if (status == RH_OK)
            status = serve_one(service, &request, reply);
    }
    return status;
}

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

/* The handlers that a rank has registered for remote calls. A call's request is the handler's
 * name with its terminator, padded to a word, and then the payload. */

enum { LONGEST_NAME = 255 };

typedef struct rh_i_named_handler {
    char name[LONGEST_NAME + 1];
    rh_handler_fn run;
    void *user;
    struct rh_i_named_handler *older;
} rh_i_named_handler;

struct rh_answer {
    rh_i_buffer *reply;
};

rh_status rh_i_check_handler_name(const char *name)
{
    if (!name || !*name)
        return rh_i_fail(RH_ERR_ARGUMENT, "a handler needs a name");
    if (strlen(name) > LONGEST_NAME)
        return rh_i_fail(RH_ERR_LIMIT, "the handler name '%.40s...' is longer than %d bytes", name,
                         LONGEST_NAME);
    return RH_OK;
}

static const rh_i_named_handler *handler_named(const rh_world *world, const char *name)
{
    const rh_i_named_handler *handler = world->handlers;
    while (handler && strcmp(handler->name, name) != 0)
        handler = handler->older;
    return handler;
}

static rh_status add_handler(rh_world *world, const char *name, rh_handler_fn run, void *user)
{
    if (world->takes_calls)
        return rh_i_fail(RH_ERR_STATE, "'%s' comes too late: this rank has started serving", name);
    if (handler_named(world, name))
        return rh_i_fail(RH_ERR_EXISTS, "a handler named '%s' is already registered", name);
    rh_i_named_handler *handler = rh_i_alloc(1, sizeof *handler);
    if (!handler)
        return RH_ERR_NOMEM;
    *handler = (rh_i_named_handler){.run = run, .user = user, .older = world->handlers};
    memcpy(handler->name, name, strlen(name));
    world->handlers = handler;
    return RH_OK;
}

rh_status rh_world_register(rh_world *world, const char *name, rh_handler_fn handler, void *user)
{
    rh_status status = rh_i_world_check(world);
    if (status == RH_OK)
        status = rh_i_check_handler_name(name);
    if (status == RH_OK && !handler)
        status = rh_i_fail(RH_ERR_ARGUMENT, "the handler for '%s' is NULL", name);
    if (status != RH_OK)
        return status;
    pthread_mutex_lock(&world->mutex);
    status = add_handler(world, name, handler, user);
    pthread_mutex_unlock(&world->mutex);
    return status;
}

void rh_i_handlers_free(rh_world *world)
{
    for (rh_i_named_handler *handler; (handler = world->handlers); free(handler))
        world->handlers = handler->older;
}

rh_status rh_i_handlers_run(void *context, const rh_i_op_request *call, rh_i_buffer *reply)
{
    rh_world *world = context;
    rh_i_bytes request = call->extra;
    size_t name_bytes = rh_i_round_up(strnlen(request.data, request.size) + 1, RH_I_WORD);
    const char *name = rh_i_bytes_take(&request, name_bytes, 1);
    if (!name)
        return RH_ERR_FORMAT;
    pthread_mutex_lock(&world->mutex);
    const rh_i_named_handler *handler = handler_named(world, name);
    pthread_mutex_unlock(&world->mutex);
    if (!handler)
        return rh_i_fail(RH_ERR_NOT_FOUND, "no handler named '%s' is registered", name);

    /* This stands if the handler fails without a message of its own. */
    rh_i_set_error("the handler '%s' failed", name);
    return handler->run(handler->user, request.data, request.size, &(rh_answer){reply});
}

rh_status rh_answer_append(rh_answer *answer, const void *data, size_t bytes)
{
    if (!answer || (!data && bytes > 0))
        return rh_i_fail(RH_ERR_ARGUMENT, "the answer or its data is NULL");
    return rh_i_buffer_append(answer->reply, data, bytes);
}

rh_status rh_answer_fail(rh_answer *answer, rh_status status, const char *message)
{
    if (answer && message)
        rh_i_set_error("%s", message);
    return status;
}
