#include "world/server.h"

#include <stdlib.h>
#include <string.h>

#include "world/client.h"
#include "world/handlers.h"
#include "world/inbox.h"
#include "world/offers.h"
#include "world/queue.h"

/* One serving thread. */
typedef struct servant {
    rh_i_server *server;
    pthread_t thread;
    _Atomic pthread_t in_handler; /* Its thread while it runs a handler, and otherwise 0. */
    rh_i_channel *channel;        /* For the asks of a nested request. */
    rh_i_buffer scratch[2];       /* For a nested request, and for any other. */
} servant;

struct rh_i_server {
    rh_world *world;
    rh_i_post *post;
    servant *servants;
    int servant_count;
    int threads; /* Started, and not yet joined. */
    bool finished;
    atomic_bool takes_calls;
    atomic_bool dismissed;
    pthread_mutex_t watch; /* Held by the one idle servant that polls. */

    /* Guarded by the post's mutex. */
    rh_i_inbox inboxes[RH_I_REQUEST_KINDS];
    unsigned turn;
    int clients;
    int deserter; /* The global rank of a client that left a broken world, or -1. */
    int calls_running;
    int threads_running;
    pthread_cond_t thread_ended;
};

void rh_i_server_deliver(rh_i_server *server, rh_i_letter *letter)
{
    rh_i_inbox_put(&server->inboxes[letter->tag], letter);
}

void rh_i_server_admit_calls(rh_world *world)
{
    if (world->server && world->info.role == RH_ROLE_BOTH)
        world->server->takes_calls = true;
}

bool rh_i_server_takes_calls(const rh_i_server *server)
{
    return server && server->takes_calls;
}

bool rh_i_server_runs_handler(const rh_i_server *server)
{
    for (int at = 0; server && at < server->servant_count; at++)
        if (pthread_equal(server->servants[at].in_handler, pthread_self()))
            return true;
    return false;
}

static rh_status serve(servant *self, const rh_i_letter *letter, rh_i_buffer *reply)
{
    rh_world *world = self->server->world;
    uint32_t service = rh_i_letter_envelope(letter)->service;
    rh_i_bytes request = rh_i_letter_contents(letter);
    if (service == RH_I_SERVICE_FIND)
        return rh_i_offers_find(world, request, reply);
    if (service == RH_I_SERVICE_CALL) {
        self->in_handler = pthread_self();
        rh_status status = rh_i_handlers_run(world, request, reply);
        self->in_handler = 0;
        return status;
    }
    bool nested = letter->tag == RH_I_TAG_NESTED;
    rh_i_serving serving = {.channel = nested ? self->channel : NULL,
                            .scratch = &self->scratch[nested]};
    return rh_i_offers_serve(world, service, &serving, request, reply);
}

/* Turn a request into the news of its failure, which needs no more memory. */
static void refuse(const rh_world *world, rh_i_letter *letter, rh_status status)
{
    rh_i_name_rank(world);
    letter->tag = RH_I_TAG_REPLY;
    letter->buffer.size = sizeof(rh_i_envelope);
    rh_i_letter_envelope(letter)->status = status;
    rh_i_buffer_append(&letter->buffer, rh_last_error(), strlen(rh_last_error()));
    rh_i_letter_seal(letter);
}

static void answer(servant *self, rh_i_letter *letter)
{
    rh_i_server *server = self->server;
    rh_i_post *post = server->post;
    bool is_call = letter->tag == RH_I_TAG_CALL;
    pthread_mutex_lock(&post->mutex);
    rh_i_letter *reply = rh_i_post_letter(post, letter->peer, RH_I_TAG_REPLY);
    pthread_mutex_unlock(&post->mutex);

    rh_status status = reply ? serve(self, letter, &reply->buffer) : RH_ERR_NOMEM;
    if (status == RH_OK)
        status = rh_i_letter_seal(reply);
    if (status == RH_OK)
        rh_i_letter_envelope(reply)->ticket = rh_i_letter_envelope(letter)->ticket;
    else
        refuse(server->world, letter, status);

    pthread_mutex_lock(&post->mutex);
    rh_i_post_send(post, status == RH_OK ? reply : letter);
    if (reply)
        rh_i_post_recycle(post, status == RH_OK ? letter : reply);
    server->calls_running -= is_call;
    pthread_mutex_unlock(&post->mutex);
}

static void handle(servant *self, rh_i_letter *letter)
{
    rh_i_server *server = self->server;
    rh_i_envelope envelope = *rh_i_letter_envelope(letter);
    if (envelope.service != RH_I_SERVICE_LEAVE && envelope.service != RH_I_SERVICE_WITHDRAW) {
        answer(self, letter);
        return;
    }
    if (envelope.service == RH_I_SERVICE_WITHDRAW)
        rh_i_offers_client_withdrew(server->world, envelope.ticket);
    pthread_mutex_lock(&server->post->mutex);
    server->clients -= envelope.service == RH_I_SERVICE_LEAVE;
    if (envelope.service == RH_I_SERVICE_LEAVE && envelope.ticket)
        server->deserter = letter->peer;
    rh_i_post_recycle(server->post, letter);
    pthread_mutex_unlock(&server->post->mutex);
}

/* Two servers may each be waiting for the other, so a nested ask answers plain requests. */
static bool answer_plain_request(void *object)
{
    servant *self = object;
    rh_i_server *server = self->server;
    pthread_mutex_lock(&server->post->mutex);
    rh_i_letter *letter = rh_i_inbox_take(&server->inboxes[RH_I_TAG_PLAIN]);
    pthread_mutex_unlock(&server->post->mutex);
    if (letter)
        handle(self, letter);
    return letter != NULL;
}

/* Of several threads, one is always kept from handlers, which may be slow. */
static rh_i_letter *take_request(rh_i_server *server)
{
    bool calls_allowed = server->takes_calls && (server->servant_count == 1 ||
                                                 server->calls_running < server->servant_count - 1);
    for (int tried = 0; tried < RH_I_REQUEST_KINDS; tried++) {
        unsigned kind = server->turn++ % RH_I_REQUEST_KINDS;
        if (kind == RH_I_TAG_CALL && !calls_allowed)
            continue;
        rh_i_letter *letter = rh_i_inbox_take(&server->inboxes[kind]);
        server->calls_running += letter && kind == RH_I_TAG_CALL;
        if (letter)
            return letter;
    }
    return NULL;
}

/* Sets *out to NULL once the last client has left. */
static rh_status await_request(rh_i_server *server, rh_i_waiter *waiter, rh_i_letter **out)
{
    rh_i_post *post = server->post;
    rh_i_waiter_progress(waiter);
    rh_status status = rh_i_waiter_check(waiter);
    while (status == RH_OK) {
        pthread_mutex_lock(&post->mutex);
        rh_i_post_poll(post);
        *out = take_request(server);
        waiter->in_transfer = rh_i_post_is_moving(post);
        /* A deserter's letters may never finish moving. */
        bool over = server->clients == 0 && (!waiter->in_transfer || server->deserter >= 0);
        pthread_mutex_unlock(&post->mutex);
        if (*out || over)
            break;
        status = rh_i_waiter_pause(waiter);
    }
    return status;
}

static rh_status work(servant *self, rh_i_waiter *waiter)
{
    for (;;) {
        rh_i_letter *letter = NULL;
        pthread_mutex_lock(&self->server->watch);
        rh_status status = await_request(self->server, waiter, &letter);
        pthread_mutex_unlock(&self->server->watch);
        if (!letter)
            return status;
        handle(self, letter);
    }
}

static void *work_in_thread(void *object)
{
    servant *self = object;
    rh_i_server *server = self->server;
    rh_i_waiter waiter = {
        .world = server->world, .background = true, .cancelled = &server->dismissed};
    self->channel->own_thread = true;
    work(self, &waiter);
    pthread_mutex_lock(&server->post->mutex);
    server->threads_running--;
    pthread_cond_broadcast(&server->thread_ended);
    pthread_mutex_unlock(&server->post->mutex);
    return NULL;
}

rh_status rh_i_server_start(rh_i_server *server)
{
    int error = 0;
    pthread_mutex_lock(&server->post->mutex);
    while (server->threads < server->servant_count && error == 0) {
        servant *next = &server->servants[server->threads];
        error = pthread_create(&next->thread, NULL, work_in_thread, next);
        server->threads += error == 0;
        server->threads_running += error == 0;
    }
    pthread_mutex_unlock(&server->post->mutex);
    return error ? rh_i_fail(RH_ERR_NOMEM, "cannot start a serving thread: %s", strerror(error))
                 : RH_OK;
}

static void join_threads(rh_i_server *server)
{
    while (server->threads > 0)
        pthread_join(server->servants[--server->threads].thread, NULL);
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
    server->takes_calls = true;
    if (server->servant_count > 1 && !world->broken && rh_i_server_start(server) != RH_OK)
        rh_i_log(world, RH_LOG_WARNING, "%s; going on with fewer", rh_last_error());

    rh_i_waiter waiter = {.world = world};
    rh_status status = RH_OK;
    if (server->threads == 0) {
        status = work(&server->servants[0], &waiter);
    } else {
        pthread_mutex_lock(&server->post->mutex);
        status = rh_i_waiter_sleep(&waiter, &server->thread_ended, &server->post->mutex,
                                   threads_have_ended, server);
        pthread_mutex_unlock(&server->post->mutex);
    }
    if (status != RH_OK)
        rh_i_world_break(world, rh_i_waiter_explain(&waiter, status, "the clients to leave"));
    join_threads(server);
    if (server->deserter >= 0)
        rh_i_world_break(world, rh_i_fail(RH_ERR_BROKEN,
                                          "rank %d left after its world broke, so abort the job",
                                          server->deserter));
    if (!world->broken)
        rh_i_client_drain(world);
    rh_i_offers_clients_left(world);
    return world->broken ? rh_i_failure_raise(&world->breakage) : RH_OK;
}

rh_status rh_world_serve(rh_world *world)
{
    rh_status status = rh_i_world_check(world);
    if (status != RH_OK)
        return status;
    rh_i_server_admit_calls(world);
    return world->info.role == RH_ROLE_STORAGE ? rh_i_server_finish(world->server) : RH_OK;
}

static rh_status hire(rh_i_server *server, servant *hired)
{
    hired->server = server;
    rh_status status = rh_i_channel_create(server->world, true, RH_OK, &hired->channel);
    if (status == RH_OK) {
        hired->channel->meanwhile = answer_plain_request;
        hired->channel->servant = hired;
    }
    return status;
}

rh_status rh_i_server_create(rh_world *world)
{
    rh_i_server *server = world->server = rh_i_alloc(1, sizeof *server);
    if (!server)
        return RH_ERR_NOMEM;
    server->world = world;
    server->post = world->post;
    server->clients = world->info.compute_ranks;
    server->deserter = -1;
    pthread_mutex_init(&server->watch, NULL);
    pthread_cond_init(&server->thread_ended, NULL);

    int count = world->options.serving_threads > 1 ? world->options.serving_threads : 1;
    server->servants = rh_i_alloc((size_t)count, sizeof *server->servants);
    rh_status status = server->servants ? RH_OK : RH_ERR_NOMEM;
    while (status == RH_OK && server->servant_count < count)
        status = hire(server, &server->servants[server->servant_count++]);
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
    for (int at = 0; at < doomed->servant_count; at++) {
        rh_i_channel_destroy(&doomed->servants[at].channel);
        rh_i_buffer_free(&doomed->servants[at].scratch[0]);
        rh_i_buffer_free(&doomed->servants[at].scratch[1]);
    }
    for (int kind = 0; kind < RH_I_REQUEST_KINDS; kind++)
        rh_i_inbox_free(&doomed->inboxes[kind], doomed->post);
    pthread_cond_destroy(&doomed->thread_ended);
    pthread_mutex_destroy(&doomed->watch);
    free(doomed->servants);
    free(doomed);
}
