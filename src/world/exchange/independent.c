/* The independent transport: a chunk for a server is a message, and the next follows its reply. */
#include "base/clock.h"
#include "world/exchange/request.h"

static rh_i_tag tag_of(const rh_request *request)
{
    const rh_i_exchange *exchange = &request->router.exchange;
    if (exchange->service->id == RH_I_SERVICE_CALL)
        return RH_I_TAG_CALL;
    return exchange->nested ? RH_I_TAG_NESTED : RH_I_TAG_PLAIN;
}

static rh_status submit(rh_request *request)
{
    const rh_world_info *info = &request->router.world->info;
    if (info->role == RH_ROLE_STORAGE && !request->channel->server_thread)
        return rh_i_fail(RH_ERR_STATE, "%s needs a rank that computes; %s only stores",
                         request->router.exchange.signature.call, info->worker);
    /* It would wait for a thread that takes no such request until this one is answered. */
    if (request->router.exchange.nested && request->channel->server_thread)
        return rh_i_fail(RH_ERR_UNSUPPORTED, "%s cannot run on a serving thread",
                         request->router.exchange.signature.call);
    return RH_OK;
}

/* Replies that are still due will be dropped as they come. */
static void finish(rh_request *request)
{
    rh_i_endpoint *endpoint = request->router.world->endpoint;
    request->stage = RH_I_DONE;
    if (request->replies_due == 0)
        return;
    pthread_mutex_lock(&endpoint->mutex);
    rh_i_client_forget(endpoint, tag_of(request), &request->replies);
    pthread_mutex_unlock(&endpoint->mutex);
}

static void cancel(rh_request *request, const rh_i_waiter *waiter, rh_status status)
{
    const rh_i_router *router = &request->router;
    const rh_world *world = router->world;
    int server = 0;
    while (waiter && server < world->info.storage_ranks - 1 &&
           !rh_i_router_has_items(router, server))
        server++;
    if (waiter)
        status = rh_i_waiter_explain(waiter, status, "%s (rank %d) to answer %s",
                                     rh_world_worker(world, RH_ROLE_STORAGE, server),
                                     world->topology.storage[server],
                                     rh_i_name_call(&router->exchange.signature).text);
    rh_i_request_note(request, status);
    finish(request);
}

/* Send a server its next chunk, if it has one. */
static void ask_server(rh_request *request, int server)
{
    rh_i_router *router = &request->router;
    rh_i_endpoint *endpoint = router->world->endpoint;
    if (!rh_i_request_ok(request) || !rh_i_router_has_items(router, server))
        return;
    pthread_mutex_lock(&endpoint->mutex);
    rh_i_message *message =
        rh_i_endpoint_message(endpoint, router->world->topology.storage[server], tag_of(request));
    pthread_mutex_unlock(&endpoint->mutex);
    if (!message) {
        rh_i_request_note(request, RH_ERR_NOMEM);
        return;
    }
    rh_i_header_of(message)->service = router->exchange.service->id;
    message->reply_to = &request->replies;
    bool more = false;
    rh_i_request_note(request, rh_i_router_pack(router, server, &message->buffer, &more));
    rh_i_request_note(request, rh_i_message_seal(message));

    pthread_mutex_lock(&endpoint->mutex);
    if (rh_i_request_ok(request)) {
        request->replies_due++;
        rh_i_client_send(endpoint, message);
    } else {
        rh_i_endpoint_recycle(endpoint, message);
    }
    pthread_mutex_unlock(&endpoint->mutex);
}

static void begin_phase(rh_request *request)
{
    rh_i_router *router = &request->router;
    const rh_world_info *info = &router->world->info;
    rh_i_request_note(request, rh_i_router_plan(router, false));
    /* Clients start at different servers, so that they do not all queue at the first. */
    for (int turn = 0; turn < info->storage_ranks; turn++)
        ask_server(request, (turn + info->rank) % info->storage_ranks);
    if (rh_i_request_ok(request))
        rh_i_request_note(request, rh_i_router_work(router));
}

static void read_reply(rh_request *request, rh_i_message *reply)
{
    rh_i_endpoint *endpoint = request->router.world->endpoint;
    int server = endpoint->world->topology.ranks[reply->peer].rank;
    rh_status status = (rh_status)rh_i_header_of(reply)->status;
    rh_i_bytes contents = rh_i_message_contents(reply);
    if (status != RH_OK)
        rh_i_request_note(request, rh_i_fail(status, "%.*s", (int)contents.size, contents.data));
    if (rh_i_request_ok(request))
        rh_i_request_note(request, rh_i_router_unpack(&request->router, server, contents));
    request->replies_due--;
    pthread_mutex_lock(&endpoint->mutex);
    rh_i_endpoint_recycle(endpoint, reply);
    pthread_mutex_unlock(&endpoint->mutex);
    ask_server(request, server);
}

/* Poll once for a reply, and with a waiter pause if there is none. */
static rh_i_message *poll_reply(rh_request *request, rh_i_waiter *waiter)
{
    rh_i_endpoint *endpoint = request->router.world->endpoint;
    const rh_i_channel *channel = request->channel;
    double started = rh_i_now();
    pthread_mutex_lock(&endpoint->mutex);
    if (!request->replies.first)
        rh_i_endpoint_poll(endpoint);
    rh_i_message *reply = rh_i_message_queue_pop(&request->replies);
    bool moving = reply || endpoint->receiving.first;
    pthread_mutex_unlock(&endpoint->mutex);

    if (waiter && reply) {
        rh_i_waiter_progress(waiter);
    } else if (waiter) {
        waiter->in_transfer = moving;
        bool busy = channel->meanwhile && channel->meanwhile(channel->server_thread);
        rh_status status = busy ? rh_i_waiter_check(waiter) : rh_i_waiter_pause(waiter);
        if (status != RH_OK)
            cancel(request, waiter, status);
    }
    rh_i_count_seconds(endpoint->world,
                       moving ? RH_COUNTER_TRANSFER_SECONDS : RH_COUNTER_PEER_WAIT_SECONDS,
                       rh_i_now() - started);
    return reply;
}

static void advance(rh_request *request, rh_i_waiter *waiter)
{
    rh_world *world = request->router.world;
    if (waiter && waiter->background)
        waiter->cancelled = &request->channel->cancelled;
    if (waiter)
        waiter->slow = request->router.exchange.nested;
    while (request->stage != RH_I_DONE) {
        if (!rh_world_is_active(world))
            rh_i_request_note(request, rh_i_world_check(world));
        while (request->replies_due == 0 && rh_i_request_ok(request) &&
               rh_i_router_has_next_phase(&request->router))
            begin_phase(request);
        if (request->replies_due == 0 || !rh_i_request_ok(request)) {
            finish(request);
            return;
        }
        rh_i_message *reply = poll_reply(request, waiter);
        if (reply)
            read_reply(request, reply);
        else if (!waiter)
            return;
    }
}

const rh_i_transport rh_i_independent_transport = {submit, advance, cancel};
