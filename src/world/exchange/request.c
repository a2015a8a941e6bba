/* The life of a request, from beginning an exchange to waiting for it. */
#include "world/exchange/request.h"

#include <string.h>

#include "base/clock.h"

/* Spare requests keep their buffers, so that steady work allocates nothing. */
static rh_request *take_request(rh_world *world, const rh_i_exchange *exchange)
{
    rh_request *request = rh_i_pool_take(&world->requests, sizeof *request);
    if (!request)
        return NULL;
    memset(request, 0, offsetof(rh_request, outcome));
    request->router.world = world;
    request->router.exchange = *exchange;
    request->router.phase = NULL;
    return request;
}

static void free_buffers(void *object)
{
    rh_i_router_free(&((rh_request *)object)->router);
}

/* Free a request that is done, and return its outcome. */
static rh_status conclude(rh_request *request)
{
    rh_world *world = request->router.world;
    rh_i_world_detach(world, &request->finalizer);
    if (request->finish)
        request->finish(request->router.exchange.user, request->outcome.status);
    rh_status status = rh_i_failure_raise(&request->outcome);
    rh_i_pool_give(&world->requests, request, free_buffers);
    return status;
}

/* Collective requests need no stopping: shutting down finishes them first. */
static void stop_with_world(void *object)
{
    rh_request *request = object;
    if (request->transport->cancel && request->stage != RH_I_DONE)
        request->transport->cancel(request, NULL,
                                   rh_i_fail(RH_ERR_STATE, "the world was shut down during %s",
                                             request->router.exchange.signature.call));
}

static void destroy_with_world(void *object)
{
    rh_request *request = object;
    rh_i_request_note(request, rh_i_fail(RH_ERR_CANCELLED, "the request was never awaited"));
    conclude(request);
}

/* *out stays NULL on failure. */
static rh_status submit(rh_i_channel *channel, const rh_i_exchange *exchange, rh_status status,
                        rh_request **out)
{
    rh_world *world = channel->alltoallv.world;
    rh_status usable = rh_i_world_check(world);
    if (usable != RH_OK)
        return usable;
    rh_request *request = take_request(world, exchange);
    if (!request)
        return rh_i_exchange_agree(channel, exchange->signature, RH_ERR_NOMEM);
    request->channel = channel;
    request->transport =
        world->info.independent ? &rh_i_independent_transport : &rh_i_collective_transport;
    request->which = channel->deadline;
    request->seconds = RH_DEFAULT_TIMEOUT;
    rh_i_failure_keep(&request->outcome, status);
    status = request->transport->submit(request);
    if (status == RH_OK)
        *out = request;
    else
        rh_i_pool_give(&world->requests, request, free_buffers);
    return status;
}

static rh_i_waiter waiter_for(rh_request *request, double seconds)
{
    rh_i_waiter waiter = rh_i_channel_waiter(request->channel, seconds);
    waiter.which = request->which;
    if (seconds < 0 && request->seconds >= 0) {
        if (request->first_awaited == 0)
            request->first_awaited = rh_i_now();
        waiter.seconds = request->seconds;
        waiter.started = request->first_awaited;
    }
    return waiter;
}

static rh_status await(rh_request *request, double seconds)
{
    if (request->stage != RH_I_DONE) {
        rh_i_waiter waiter = waiter_for(request, seconds);
        request->transport->advance(request, &waiter);
    }
    return conclude(request);
}

rh_status rh_i_exchange_run(rh_i_channel *channel, const rh_i_exchange *exchange, rh_status status)
{
    rh_request *request = NULL;
    status = submit(channel, exchange, status, &request);
    return request ? await(request, RH_DEFAULT_TIMEOUT) : status;
}

rh_status rh_i_exchange_run_local(rh_world *world, const rh_i_exchange *exchange)
{
    rh_request *request = take_request(world, exchange);
    if (!request)
        return RH_ERR_NOMEM;
    rh_status status = rh_i_router_plan(&request->router, false);
    if (status == RH_OK)
        status = rh_i_router_work(&request->router);
    rh_i_pool_give(&world->requests, request, free_buffers);
    return status;
}

rh_status rh_i_exchange_begin(rh_i_channel *channel, const rh_i_exchange *exchange,
                              rh_status status, void (*finish)(void *user, rh_status outcome),
                              rh_request **out)
{
    *out = NULL;
    status = submit(channel, exchange, status, out);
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
    rh_i_world_attach(request->router.world, &request->finalizer);
    request->transport->advance(request, NULL);
    return RH_OK;
}

static rh_world *world_of(rh_request *const *request)
{
    return request && *request ? (*request)->router.world : NULL;
}

/* A request of a broken world is still awaited, so that it is freed. */
static rh_status check_awaitable(rh_request *const *request)
{
    const rh_world *world = world_of(request);
    if (!world)
        return rh_i_fail(RH_ERR_ARGUMENT, "the request is NULL, or has already finished");
    return rh_world_is_active(world) ? rh_i_world_check(world) : RH_OK;
}

rh_status rh_wait_for(rh_request **request, double seconds)
{
    RH_I_LOCK_EXCHANGE(world_of(request));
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
    RH_I_LOCK_EXCHANGE(world_of(request));
    rh_status status = done ? check_awaitable(request) : rh_i_fail(RH_ERR_ARGUMENT, "done is NULL");
    if (status != RH_OK)
        return status;
    rh_request *tested = *request;
    if (tested->stage != RH_I_DONE)
        tested->transport->advance(tested, NULL);
    if (tested->stage != RH_I_DONE && tested->seconds > 0) {
        rh_i_waiter waiter = waiter_for(tested, RH_DEFAULT_TIMEOUT);
        status = rh_i_waiter_check(&waiter);
        if (status != RH_OK)
            tested->transport->cancel(tested, &waiter, status);
    }
    *done = tested->stage == RH_I_DONE;
    return *done ? rh_wait(request) : RH_OK;
}
