#include "world/exchange/request.h"

#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "world/exchange/collective.h"
#include "world/rpc/client.h"

void rh_i_request_note(rh_request *request, rh_status status)
{
    if (status != RH_OK && rh_i_request_ok(request))
        rh_i_failure_keep(&request->outcome, status);
}

bool rh_i_request_next_phase(rh_request *request)
{
    if (request->phases_begun > 0 && request->phases_begun >= request->exchange.phases)
        return false;
    int phase = request->phases_begun++;
    request->worked = false;
    for (int server = 0; server < request->peer_count; server++)
        request->peers[server] = (rh_i_peer_state){.more = true};
    if (rh_i_request_ok(request) && request->exchange.steps->prepare)
        rh_i_request_note(request, request->exchange.steps->prepare(request->exchange.user, phase));
    return true;
}

void rh_i_request_pack(rh_request *request, int server, rh_i_buffer *buffer)
{
    rh_i_peer_state *peer = &request->peers[server];
    if (!peer->more || !rh_i_request_ok(request))
        return;
    size_t size = buffer->size;
    peer->more = false;
    rh_i_request_note(request, request->exchange.steps->pack(request->exchange.user, server, buffer,
                                                             &peer->more));
    peer->asked = buffer->size > size;
}

void rh_i_request_work(rh_request *request)
{
    if (!request->worked && rh_i_request_ok(request) && request->exchange.steps->work)
        rh_i_request_note(request, request->exchange.steps->work(request->exchange.user));
    request->worked = true;
}

void rh_i_request_unpack(rh_request *request, int server, rh_i_bytes reply)
{
    if (request->peers[server].asked && rh_i_request_ok(request) && request->exchange.steps->unpack)
        rh_i_request_note(request,
                          request->exchange.steps->unpack(request->exchange.user, server, reply));
    request->peers[server].asked = false;
}

static rh_request *take_spare(rh_world *world)
{
    pthread_mutex_lock(&world->mutex);
    rh_request *request = world->spare_requests;
    if (request)
        world->spare_requests = request->next;
    pthread_mutex_unlock(&world->mutex);
    size_t peers = (size_t)world->info.global_size;
    return request ? request : rh_i_alloc(1, sizeof *request + peers * sizeof *request->peers);
}

void rh_i_requests_free_spares(rh_world *world)
{
    for (rh_request *request; (request = world->spare_requests); free(request))
        world->spare_requests = request->next;
}

/* Free a request that is done, and return its outcome. */
static rh_status conclude(rh_request *request)
{
    rh_world *world = request->world;
    rh_i_world_detach(world, &request->finalizer);
    if (request->finish)
        request->finish(request->exchange.user, request->outcome.status);
    rh_status status = rh_i_failure_raise(&request->outcome);
    pthread_mutex_lock(&world->mutex);
    request->next = world->spare_requests;
    world->spare_requests = request;
    pthread_mutex_unlock(&world->mutex);
    return status;
}

/* Collective requests need no stopping: shutting down finishes them first. */
static void stop_with_world(void *object)
{
    rh_request *request = object;
    if (!request->collective && request->stage != RH_I_DONE)
        rh_i_client_drop(request, rh_i_fail(RH_ERR_STATE, "the world was shut down during %s",
                                            request->exchange.signature.call));
}

static void destroy_with_world(void *object)
{
    rh_request *request = object;
    rh_i_request_note(request, rh_i_fail(RH_ERR_CANCELLED, "the request was never awaited"));
    conclude(request);
}

/* Make a request, and queue it if it is collective. */
static rh_status submit(rh_i_channel *channel, const rh_i_exchange *exchange,
                        rh_i_request_options options, rh_status status, rh_request **out)
{
    rh_world *world = rh_i_channel_world(channel);
    bool collective = rh_i_channel_is_collective(channel) || exchange->in_step;
    rh_status usable = rh_i_world_check(world);
    if (usable != RH_OK)
        return usable;
    if (!collective && world->info.role == RH_ROLE_STORAGE && !channel->server_thread)
        return rh_i_fail(RH_ERR_STATE, "%s needs a rank that computes; %s only stores",
                         exchange->signature.call, world->info.worker);
    rh_request *request = *out = take_spare(world);
    if (!request)
        return collective ? rh_i_agree(channel, exchange->signature, RH_ERR_NOMEM) : RH_ERR_NOMEM;

    memset(request, 0, offsetof(rh_request, outcome));
    request->world = world;
    request->channel = channel;
    request->exchange = *exchange;
    request->options = options;
    request->collective = collective;
    request->peer_count = collective ? channel->alltoallv.size : world->info.storage_ranks;
    rh_i_failure_keep(&request->outcome, status);
    if (collective)
        rh_i_channel_enqueue(request);
    return RH_OK;
}

static void advance(rh_request *request, rh_i_waiter *waiter)
{
    if (request->collective)
        rh_i_channel_advance(request->channel, request, waiter);
    else
        rh_i_client_advance(request, waiter);
}

static rh_i_waiter waiter_for(rh_request *request, double seconds)
{
    rh_i_waiter waiter = rh_i_channel_waiter(request->channel, seconds);
    waiter.which = request->options.which;
    if (seconds < 0 && request->options.seconds >= 0) {
        if (request->first_awaited == 0)
            request->first_awaited = rh_i_now();
        waiter.seconds = request->options.seconds;
        waiter.started = request->first_awaited;
    }
    return waiter;
}

static rh_status await(rh_request *request, double seconds)
{
    if (request->stage != RH_I_DONE) {
        rh_i_waiter waiter = waiter_for(request, seconds);
        advance(request, &waiter);
    }
    return conclude(request);
}

static rh_i_request_options usual_options(const rh_i_channel *channel,
                                          const rh_i_exchange *exchange, rh_status status)
{
    bool nested = status == RH_OK && exchange->steps->nested;
    return (rh_i_request_options){nested ? RH_I_TAG_NESTED : RH_I_TAG_PLAIN, channel->deadline,
                                  RH_DEFAULT_TIMEOUT};
}

rh_status rh_i_exchange_run(rh_i_channel *channel, const rh_i_exchange *exchange, rh_status status)
{
    rh_request *request = NULL;
    status = submit(channel, exchange, usual_options(channel, exchange, status), status, &request);
    return request ? await(request, RH_DEFAULT_TIMEOUT) : status;
}

rh_status rh_i_request_begin(rh_i_channel *channel, const rh_i_exchange *exchange,
                             rh_i_request_options options, rh_status status,
                             void (*finish)(void *user, rh_status outcome), rh_request **out)
{
    *out = NULL;
    status = submit(channel, exchange, options, status, out);
    rh_request *request = *out;
    if (!request) {
        rh_i_failure failure;
        rh_i_failure_keep(&failure, status);
        if (finish)
            finish(exchange->user, status);
        return rh_i_failure_raise(&failure);
    }
    request->finish = finish;
    request->finalizer =
        (rh_i_finalizer){.stop = stop_with_world, .destroy = destroy_with_world, .object = request};
    rh_i_world_attach(request->world, &request->finalizer);
    advance(request, NULL);
    return RH_OK;
}

rh_status rh_i_exchange_begin(rh_i_channel *channel, const rh_i_exchange *exchange,
                              rh_status status, void (*finish)(void *user, rh_status outcome),
                              rh_request **out)
{
    return rh_i_request_begin(channel, exchange, usual_options(channel, exchange, status), status,
                              finish, out);
}

/* A request of a broken world is still awaited, so that it is freed. */
static rh_status check_awaitable(rh_request *const *request)
{
    if (!request || !*request)
        return rh_i_fail(RH_ERR_ARGUMENT, "the request is NULL, or has already finished");
    const rh_world *world = (*request)->world;
    return rh_world_is_active(world) ? rh_i_world_check(world) : RH_OK;
}

rh_status rh_wait_for(rh_request **request, double seconds)
{
    rh_status status = check_awaitable(request);
    if (status == RH_OK)
        status = rh_i_check_seconds(seconds);
    if (status != RH_OK)
        return status;
    rh_request *awaited = *request;
    *request = NULL;
    return await(awaited, seconds);
}

rh_status rh_wait(rh_request **request)
{
    return rh_wait_for(request, RH_DEFAULT_TIMEOUT);
}

rh_status rh_test(rh_request **request, bool *done)
{
    rh_status status = done ? check_awaitable(request) : rh_i_fail(RH_ERR_ARGUMENT, "done is NULL");
    if (status != RH_OK)
        return status;
    rh_request *tested = *request;
    if (tested->stage != RH_I_DONE)
        advance(tested, NULL);
    if (tested->stage != RH_I_DONE && tested->options.seconds > 0) {
        rh_i_waiter waiter = waiter_for(tested, RH_DEFAULT_TIMEOUT);
        rh_i_client_give_up(tested, &waiter, rh_i_waiter_check(&waiter));
    }
    *done = tested->stage == RH_I_DONE;
    return *done ? rh_wait(request) : RH_OK;
}
