#include "world/rpc/endpoint.h"

#include <stdlib.h>
#include <string.h>

#include "world/coll/channel_state.h"
#include "world/rpc/service.h"

rh_status rh_i_inbox_init(rh_i_inbox *inbox, int clients)
{
    inbox->clients = clients;
    inbox->by_client = rh_i_alloc((size_t)clients, sizeof *inbox->by_client);
    inbox->turns = rh_i_alloc((size_t)clients, sizeof *inbox->turns);
    return inbox->by_client && inbox->turns ? RH_OK : RH_ERR_NOMEM;
}

void rh_i_inbox_free(rh_i_inbox *inbox, rh_i_endpoint *endpoint)
{
    for (rh_i_message *message; (message = rh_i_inbox_take(inbox));)
        rh_i_endpoint_recycle(endpoint, message);
    free(inbox->by_client);
    free(inbox->turns);
}

static void queue_turn(rh_i_inbox *inbox, int client)
{
    inbox->turns[(inbox->first + inbox->waiting++) % inbox->clients] = client;
}

void rh_i_inbox_put(rh_i_inbox *inbox, rh_i_message *message)
{
    if (!inbox->by_client[message->peer].first)
        queue_turn(inbox, message->peer);
    rh_i_message_queue_push(&inbox->by_client[message->peer], message);
}

rh_i_message *rh_i_inbox_take(rh_i_inbox *inbox)
{
    if (inbox->waiting == 0)
        return NULL;
    int client = inbox->turns[inbox->first];
    inbox->first = (inbox->first + 1) % inbox->clients;
    inbox->waiting--;
    rh_i_message *message = rh_i_message_queue_pop(&inbox->by_client[client]);
    if (inbox->by_client[client].first)
        queue_turn(inbox, client);
    return message;
}

/* One serving thread. */
typedef struct server_thread {
    rh_i_server *server;
    pthread_t thread;
    rh_i_channel *channel;  /* For the exchanges of a nested request. */
    rh_i_buffer scratch[2]; /* For a nested request, and for any other. */
} server_thread;

struct rh_i_server {
    rh_world *world;
    rh_i_endpoint *endpoint;
    server_thread *server_threads;
    int server_thread_count;
    int threads; /* Started, and not yet joined. */
    bool finished;
    atomic_bool dismissed;
    pthread_mutex_t watch; /* Held by the one idle thread that polls. */

    /* Guarded by the endpoint's mutex. */
    rh_i_inbox inboxes[RH_I_REQUEST_KINDS];
    unsigned turn;
    int clients;
    int failed_client; /* The global rank of a client that left a broken world, or -1. */
    int calls_running;
    int threads_running;
    pthread_cond_t thread_ended;
};

static void deliver(rh_i_endpoint *endpoint, rh_i_message *message)
{
    rh_i_inbox_put(&endpoint->world->server->inboxes[message->tag], message);
}

static rh_status serve(server_thread *self, const rh_i_message *message, rh_i_buffer *reply)
{
    rh_world *world = self->server->world;
    uint32_t service = rh_i_header_of(message)->service;
    rh_i_bytes requests = rh_i_message_contents(message);
    bool nested = message->tag == RH_I_TAG_NESTED;
    rh_i_op_request resources = {.scratch = &self->scratch[nested],
                                 .channel = nested ? self->channel : NULL};
    if (service != RH_I_SERVICE_FIND && service != RH_I_SERVICE_CALL)
        return rh_i_registry_serve(world, service, resources, requests, reply);
    bool is_call = service == RH_I_SERVICE_CALL;
    rh_i_service own = {.serve = is_call ? rh_i_handlers_run : rh_i_registry_find,
                        .context = world};
    rh_i_world_forbid(is_call ? world : NULL,
                      "a remote handler may not communicate with other ranks");
    rh_status status = rh_i_service_serve(&own, resources, requests, reply);
    rh_i_world_forbid(NULL, NULL);
    return status;
}

/* Turn a request into the news of its failure, which needs no more memory. */
static void refuse(const rh_world *world, rh_i_message *message, rh_status status)
{
    rh_i_name_rank(world);
    message->tag = RH_I_TAG_REPLY;
    message->buffer.size = sizeof(rh_i_message_header);
    rh_i_header_of(message)->status = status;
    rh_i_buffer_append(&message->buffer, rh_last_error(), strlen(rh_last_error()));
    rh_i_message_seal(message);
}

static void answer(server_thread *self, rh_i_message *message)
{
    rh_i_server *server = self->server;
    rh_i_endpoint *endpoint = server->endpoint;
    bool is_call = message->tag == RH_I_TAG_CALL;
    pthread_mutex_lock(&endpoint->mutex);
    rh_i_message *reply = rh_i_endpoint_message(endpoint, message->peer, RH_I_TAG_REPLY);
    pthread_mutex_unlock(&endpoint->mutex);

    rh_status status = reply ? serve(self, message, &reply->buffer) : RH_ERR_NOMEM;
    if (status == RH_OK)
        status = rh_i_message_seal(reply);
    if (status == RH_OK)
        rh_i_header_of(reply)->request_id = rh_i_header_of(message)->request_id;
    else
        refuse(server->world, message, status);

    pthread_mutex_lock(&endpoint->mutex);
    rh_i_endpoint_send(endpoint, status == RH_OK ? reply : message);
    if (reply)
        rh_i_endpoint_recycle(endpoint, status == RH_OK ? message : reply);
    server->calls_running -= is_call;
    pthread_mutex_unlock(&endpoint->mutex);
}

static void handle(server_thread *self, rh_i_message *message)
{
    rh_i_server *server = self->server;
    rh_i_message_header header = *rh_i_header_of(message);
    if (header.service != RH_I_SERVICE_LEAVE && header.service != RH_I_SERVICE_WITHDRAW) {
        answer(self, message);
        return;
    }
    if (header.service == RH_I_SERVICE_WITHDRAW)
        rh_i_registry_client_withdrew(server->world, header.request_id);
    pthread_mutex_lock(&server->endpoint->mutex);
    server->clients -= header.service == RH_I_SERVICE_LEAVE;
    if (header.service == RH_I_SERVICE_LEAVE && header.request_id)
        server->failed_client = message->peer;
    rh_i_endpoint_recycle(server->endpoint, message);
    pthread_mutex_unlock(&server->endpoint->mutex);
}

/* Two servers may each be waiting for the other, so a nested exchange answers plain requests. */
static bool answer_plain_request(void *object)
{
    server_thread *self = object;
    rh_i_server *server = self->server;
    pthread_mutex_lock(&server->endpoint->mutex);
    rh_i_message *message = rh_i_inbox_take(&server->inboxes[RH_I_TAG_PLAIN]);
    pthread_mutex_unlock(&server->endpoint->mutex);
    if (message)
        handle(self, message);
    return message != NULL;
}

/* Of several threads, one is always kept from handlers, which may be slow. */
static rh_i_message *take_request(rh_i_server *server)
{
    bool calls_allowed =
        server->world->takes_calls && (server->server_thread_count == 1 ||
                                       server->calls_running < server->server_thread_count - 1);
    for (int tried = 0; tried < RH_I_REQUEST_KINDS; tried++) {
        unsigned kind = server->turn++ % RH_I_REQUEST_KINDS;
        if (kind == RH_I_TAG_CALL && !calls_allowed)
            continue;
        rh_i_message *message = rh_i_inbox_take(&server->inboxes[kind]);
        server->calls_running += message && kind == RH_I_TAG_CALL;
        if (message)
            return message;
    }
    return NULL;
}

/* Sets *out to NULL once the last client has left. */
static rh_status await_request(rh_i_server *server, rh_i_waiter *waiter, rh_i_message **out)
{
    rh_i_endpoint *endpoint = server->endpoint;
    rh_i_waiter_progress(waiter);
    rh_status status = rh_i_waiter_check(waiter);
    while (status == RH_OK) {
        pthread_mutex_lock(&endpoint->mutex);
        rh_i_endpoint_poll(endpoint);
        *out = take_request(server);
        waiter->in_transfer = endpoint->sending.first || endpoint->receiving.first;
        /* A failed_client's queue may never finish moving. */
        bool over = server->clients == 0 && (!waiter->in_transfer || server->failed_client >= 0);
        pthread_mutex_unlock(&endpoint->mutex);
        if (*out || over)
            break;
        status = rh_i_waiter_pause(waiter);
    }
    return status;
}

static rh_status work(server_thread *self, rh_i_waiter *waiter)
{
    for (;;) {
        rh_i_message *message = NULL;
        pthread_mutex_lock(&self->server->watch);
        rh_status status = await_request(self->server, waiter, &message);
        pthread_mutex_unlock(&self->server->watch);
        if (!message)
            return status;
        handle(self, message);
    }
}

static void *work_in_thread(void *object)
{
    server_thread *self = object;
    rh_i_server *server = self->server;
    rh_i_waiter waiter = {
        .world = server->world, .background = true, .cancelled = &server->dismissed};
    pthread_setname_np(pthread_self(), "rh-server");
    self->channel->own_thread = true;
    work(self, &waiter);
    pthread_mutex_lock(&server->endpoint->mutex);
    server->threads_running--;
    pthread_cond_broadcast(&server->thread_ended);
    pthread_mutex_unlock(&server->endpoint->mutex);
    return NULL;
}

rh_status rh_i_server_start(rh_i_server *server)
{
    int error = 0;
    pthread_mutex_lock(&server->endpoint->mutex);
    while (server->threads < server->server_thread_count && error == 0) {
        server_thread *next = &server->server_threads[server->threads];
        error = pthread_create(&next->thread, NULL, work_in_thread, next);
        server->threads += error == 0;
        server->threads_running += error == 0;
    }
    pthread_mutex_unlock(&server->endpoint->mutex);
    return error ? rh_i_fail(RH_ERR_NOMEM, "cannot start a serving thread: %s", strerror(error))
                 : RH_OK;
}

static void join_threads(rh_i_server *server)
{
    while (server->threads > 0)
        pthread_join(server->server_threads[--server->threads].thread, NULL);
}

static bool threads_have_ended(void *server)
{
    return ((rh_i_server *)server)->threads_running == 0;
}

rh_status rh_i_server_finish(rh_i_server *server)
{
    rh_world *world = server->world;
    if (server->finished)
        return RH_OK;
    server->finished = true;
    world->takes_calls = true;
    if (server->server_thread_count > 1 && !world->broken && rh_i_server_start(server) != RH_OK)
        rh_i_log(world, RH_LOG_WARNING, "%s; going on with fewer", rh_last_error());

    rh_i_waiter waiter = {.world = world};
    rh_status status = RH_OK;
    if (server->threads == 0) {
        status = work(&server->server_threads[0], &waiter);
    } else {
        pthread_mutex_lock(&server->endpoint->mutex);
        status = rh_i_waiter_sleep(&waiter, &server->thread_ended, &server->endpoint->mutex,
                                   threads_have_ended, NULL, server);
        pthread_mutex_unlock(&server->endpoint->mutex);
    }
    if (status != RH_OK)
        rh_i_world_break(world, rh_i_waiter_explain(&waiter, status, "the clients to leave"));
    join_threads(server);
    if (server->failed_client >= 0)
        rh_i_world_break(world, rh_i_fail(RH_ERR_BROKEN,
                                          "rank %d left after its world broke, so abort the job",
                                          server->failed_client));
    if (!world->broken)
        rh_i_client_drain(world);
    rh_i_registry_clients_left(world, false);
    return world->broken ? rh_i_failure_raise(&world->breakage) : RH_OK;
}

rh_status rh_world_serve(rh_world *world)
{
    rh_status status = rh_i_world_check(world);
    if (status != RH_OK)
        return status;
    rh_i_world_admit_calls(world);
    return world->info.role == RH_ROLE_STORAGE ? rh_i_server_finish(world->server) : RH_OK;
}

static rh_status init_thread(rh_i_server *server, server_thread *thread)
{
    thread->server = server;
    rh_status status = rh_i_channel_create(server->world, true, RH_OK, &thread->channel);
    if (status == RH_OK) {
        thread->channel->meanwhile = answer_plain_request;
        thread->channel->server_thread = thread;
    }
    return status;
}

rh_status rh_i_server_create(rh_world *world)
{
    rh_i_server *server = world->server = rh_i_alloc(1, sizeof *server);
    if (!server)
        return RH_ERR_NOMEM;
    server->world = world;
    server->endpoint = world->endpoint;
    server->endpoint->on_request = deliver;
    server->clients = world->info.compute_ranks;
    server->failed_client = -1;
    pthread_mutex_init(&server->watch, NULL);
    pthread_cond_init(&server->thread_ended, NULL);

    int count = world->options.serving_threads > 1 ? world->options.serving_threads : 1;
    server->server_threads = rh_i_alloc((size_t)count, sizeof *server->server_threads);
    rh_status status = server->server_threads ? RH_OK : RH_ERR_NOMEM;
    while (status == RH_OK && server->server_thread_count < count)
        status = init_thread(server, &server->server_threads[server->server_thread_count++]);
    for (int kind = 0; status == RH_OK && kind < RH_I_REQUEST_KINDS; kind++)
        status = rh_i_inbox_init(&server->inboxes[kind], world->info.global_size);
    return status;
}

void rh_i_server_destroy(rh_i_server **server)
{
    rh_i_server *doomed = *server;
    if (!doomed)
        return;
    doomed->dismissed = true;
    join_threads(doomed);
    *server = NULL;
    for (int at = 0; at < doomed->server_thread_count; at++) {
        rh_i_channel_destroy(&doomed->server_threads[at].channel);
        rh_i_buffer_free(&doomed->server_threads[at].scratch[0]);
        rh_i_buffer_free(&doomed->server_threads[at].scratch[1]);
    }
    for (int kind = 0; kind < RH_I_REQUEST_KINDS; kind++)
        rh_i_inbox_free(&doomed->inboxes[kind], doomed->endpoint);
    pthread_cond_destroy(&doomed->thread_ended);
    pthread_mutex_destroy(&doomed->watch);
    free(doomed->server_threads);
    free(doomed);
}
