/* The collective transport: each chunk of an exchange is an alltoallv of requests and one of
 * replies. */
#include "world/exchange/collective.h"

static rh_i_alltoallv *alltoallv_of(const rh_request *request)
{
    return &request->channel->alltoallv;
}

static void start_alltoallv(rh_request *request, rh_i_request_stage stage, rh_i_coll_args coll_args)
{
    coll_args.signature = request->exchange.signature;
    request->stage = stage;
    rh_i_alltoallv_begin(alltoallv_of(request), coll_args, rh_i_failure_raise(&request->outcome));
}

static void send_requests(rh_request *request, bool can_block)
{
    rh_i_alltoallv *alltoallv = alltoallv_of(request);
    rh_i_alltoallv_clear(alltoallv);
    bool more = false;
    for (int server = 0; server < alltoallv->size && rh_i_request_ok(request); server++) {
        size_t offset = alltoallv->outgoing.size;
        rh_i_request_pack(request, server, &alltoallv->outgoing);
        rh_i_request_note(request, rh_i_alltoallv_seal(alltoallv, server, offset));
        more |= request->peers[server].more;
    }
    /* If no rank asks anything, this handshake is the last, and must carry the work's outcome. */
    if (alltoallv->outgoing.size == 0)
        rh_i_request_work(request);
    start_alltoallv(
        request, RH_I_ASKING,
        (rh_i_coll_args){.purpose = RH_I_REQUESTS, .more = more, .can_block = can_block});
}

static void send_replies(rh_request *request, bool can_block)
{
    rh_i_alltoallv *alltoallv = alltoallv_of(request);
    const rh_i_service *service = request->exchange.service;
    rh_i_serving serving = {.asker = request->exchange.user, .scratch = &request->channel->scratch};
    rh_i_alltoallv_clear(alltoallv);
    for (int client = 0; client < alltoallv->size && rh_i_request_ok(request); client++) {
        rh_i_bytes request_bytes = rh_i_alltoallv_segment(alltoallv, client);
        if (request_bytes.size == 0)
            continue;
        size_t offset = alltoallv->outgoing.size;
        rh_i_request_note(request, service->serve(service->context, &serving, request_bytes,
                                                  &alltoallv->outgoing));
        rh_i_request_note(request, rh_i_alltoallv_seal(alltoallv, client, offset));
    }
    start_alltoallv(
        request, RH_I_ANSWERING,
        (rh_i_coll_args){.purpose = RH_I_REPLIES, .more = alltoallv->more, .can_block = can_block});
}

static void end_chunk(rh_request *request, bool answered, bool can_block)
{
    rh_i_alltoallv *alltoallv = alltoallv_of(request);
    for (int server = 0; answered && server < alltoallv->size; server++)
        rh_i_request_unpack(request, server, rh_i_alltoallv_segment(alltoallv, server));

    if (alltoallv->more || rh_i_request_next_phase(request)) {
        send_requests(request, can_block);
    } else if (answered && request->exchange.steps->unpack_can_fail) {
        rh_i_alltoallv_clear(alltoallv);
        start_alltoallv(request, RH_I_CLOSING, (rh_i_coll_args){.purpose = RH_I_AGREE});
    } else {
        request->stage = RH_I_DONE;
    }
}

/* Take the step that follows the arrival of a request's alltoallv. */
static void follow_alltoallv(rh_request *request, bool can_block)
{
    const rh_i_alltoallv *alltoallv = alltoallv_of(request);
    if (alltoallv->status != RH_OK || request->stage == RH_I_CLOSING) {
        rh_i_failure_keep(&request->outcome, alltoallv->status);
        request->stage = RH_I_DONE;
    } else if (request->stage == RH_I_ASKING && !alltoallv->empty) {
        rh_i_request_work(request);
        send_replies(request, can_block);
    } else {
        end_chunk(request, request->stage == RH_I_ANSWERING, can_block);
    }
}

/* Without a waiter, this returns as soon as there is nothing to do. */
static rh_status advance_oldest(rh_request *request, rh_i_waiter *waiter)
{
    rh_i_alltoallv *alltoallv = alltoallv_of(request);
    bool can_block = waiter && rh_i_waiter_can_block(waiter);
    if (request->stage == RH_I_WAITING) {
        rh_i_request_next_phase(request);
        send_requests(request, can_block);
    }
    while (request->stage != RH_I_DONE) {
        rh_status status = rh_i_alltoallv_poll(alltoallv, waiter);
        if (status != RH_OK)
            return status;
        if (alltoallv->stage == RH_I_COMPLETE)
            follow_alltoallv(request, can_block);
        else if (alltoallv->stage == RH_I_MOVING && !request->worked)
            rh_i_request_work(request);
        else if (!waiter)
            break;
    }
    return RH_OK;
}

static void flush(rh_i_channel *channel, rh_i_waiter *waiter)
{
    rh_i_channel_advance(channel, channel->newest, waiter);
}

void rh_i_channel_enqueue(rh_request *request)
{
    rh_i_channel *channel = request->channel;
    request->next = NULL;
    *(channel->oldest ? &channel->newest->next : &channel->oldest) = request;
    channel->newest = request;
    channel->flush = flush;
}

void rh_i_channel_advance(rh_i_channel *channel, const rh_request *last, rh_i_waiter *waiter)
{
    rh_status status = RH_OK;
    while (channel->oldest && (status != RH_OK || last->stage != RH_I_DONE)) {
        rh_request *request = channel->oldest;
        if (status == RH_OK && !rh_world_is_active(request->world))
            status = rh_i_world_check(request->world);
        if (status == RH_OK)
            status = advance_oldest(request, waiter);
        if (status != RH_OK) {
            rh_i_failure_keep(&request->outcome, status);
            request->stage = RH_I_DONE;
        } else if (request->stage == RH_I_DONE) {
            rh_i_alltoallv_trim(&channel->alltoallv);
        } else {
            return;
        }
        channel->oldest = request->next;
    }
}
