/* The collective transport: each wave of an ask is a shipment of requests and one of replies. */
#include "world/queue.h"

#include "base/clock.h"

static rh_i_shipment *shipment_of(const rh_request *request)
{
    return &request->channel->shipment;
}

static void ship(rh_request *request, rh_i_request_stage stage, rh_i_waybill waybill)
{
    waybill.signature = request->ask.signature;
    request->stage = stage;
    rh_i_shipment_begin(shipment_of(request), waybill, rh_i_failure_raise(&request->outcome));
}

static void ship_requests(rh_request *request, bool can_block)
{
    rh_i_shipment *shipment = shipment_of(request);
    rh_i_shipment_clear(shipment);
    bool more = false;
    for (int server = 0; server < shipment->size && rh_i_request_ok(request); server++) {
        size_t offset = shipment->outgoing.size;
        rh_i_request_pack(request, server, &shipment->outgoing);
        rh_i_request_note(request, rh_i_shipment_seal(shipment, server, offset));
        more |= request->legs[server].more;
    }
    /* If no rank asks anything, this handshake is the last, and must carry the work's outcome. */
    if (shipment->outgoing.size == 0)
        rh_i_request_work(request);
    ship(request, RH_I_ASKING,
         (rh_i_waybill){.purpose = RH_I_ASK, .more = more, .can_block = can_block});
}

static void ship_replies(rh_request *request, bool can_block)
{
    rh_i_shipment *shipment = shipment_of(request);
    const rh_i_service *service = request->ask.service;
    rh_i_serving serving = {.asker = request->ask.user, .scratch = &request->channel->scratch};
    rh_i_shipment_clear(shipment);
    for (int client = 0; client < shipment->size && rh_i_request_ok(request); client++) {
        rh_i_bytes question = rh_i_shipment_parcel(shipment, client);
        if (question.size == 0)
            continue;
        size_t offset = shipment->outgoing.size;
        rh_i_request_note(
            request, service->serve(service->context, &serving, question, &shipment->outgoing));
        rh_i_request_note(request, rh_i_shipment_seal(shipment, client, offset));
    }
    ship(request, RH_I_ANSWERING,
         (rh_i_waybill){.purpose = RH_I_ANSWER, .more = shipment->more, .can_block = can_block});
}

static void end_wave(rh_request *request, bool answered, bool can_block)
{
    rh_i_shipment *shipment = shipment_of(request);
    for (int server = 0; answered && server < shipment->size; server++)
        rh_i_request_unpack(request, server, rh_i_shipment_parcel(shipment, server));

    if (shipment->more || rh_i_request_next_pass(request)) {
        ship_requests(request, can_block);
    } else if (answered && request->ask.steps->unpack_can_fail) {
        rh_i_shipment_clear(shipment);
        ship(request, RH_I_CLOSING, (rh_i_waybill){.purpose = RH_I_AGREE});
    } else {
        request->stage = RH_I_DONE;
    }
}

/* Take the step that follows the arrival of a request's shipment. */
static void follow_shipment(rh_request *request, bool can_block)
{
    const rh_i_shipment *shipment = shipment_of(request);
    if (shipment->status != RH_OK || request->stage == RH_I_CLOSING) {
        rh_i_failure_keep(&request->outcome, shipment->status);
        request->stage = RH_I_DONE;
    } else if (request->stage == RH_I_ASKING && !shipment->empty) {
        rh_i_request_work(request);
        ship_replies(request, can_block);
    } else {
        end_wave(request, request->stage == RH_I_ANSWERING, can_block);
    }
}

/* Poll the shipment once, and with a waiter pause if it has not arrived. */
static rh_status poll_shipment(rh_i_shipment *shipment, rh_i_waiter *waiter)
{
    double started = rh_i_now();
    bool was_moving = shipment->stage == RH_I_MOVING;
    uint32_t round = shipment->round;
    bool arrived = rh_i_shipment_advance(shipment);
    bool moving = shipment->stage == RH_I_MOVING || (arrived && !shipment->empty);
    rh_status status = RH_OK;
    if (waiter && (arrived || moving != was_moving || round != shipment->round)) {
        rh_i_waiter_progress(waiter);
    } else if (waiter) {
        waiter->in_transfer = moving;
        status = rh_i_waiter_pause(waiter);
    }
    rh_i_count_seconds(shipment->world,
                       moving ? RH_COUNTER_TRANSFER_SECONDS : RH_COUNTER_PEER_WAIT_SECONDS,
                       rh_i_now() - started);
    if (status == RH_OK)
        return RH_OK;

    status = rh_i_waiter_explain(waiter, status, "the other ranks in %s",
                                 rh_i_name_call(&shipment->waybill.signature).text);
    return rh_i_world_break(shipment->world, status);
}

rh_status rh_i_channel_await(rh_i_channel *channel, rh_i_waiter *waiter)
{
    rh_status status = RH_OK;
    while (status == RH_OK && channel->shipment.stage != RH_I_ARRIVED)
        status = poll_shipment(&channel->shipment, waiter);
    return status == RH_OK ? channel->shipment.status : status;
}

/* Without a waiter, this returns as soon as there is nothing to do. */
static rh_status advance_oldest(rh_request *request, rh_i_waiter *waiter)
{
    rh_i_shipment *shipment = shipment_of(request);
    bool can_block = waiter && rh_i_waiter_can_block(waiter);
    if (request->stage == RH_I_WAITING) {
        rh_i_request_next_pass(request);
        ship_requests(request, can_block);
    }
    while (request->stage != RH_I_DONE) {
        rh_status status = poll_shipment(shipment, waiter);
        if (status != RH_OK)
            return status;
        if (shipment->stage == RH_I_ARRIVED)
            follow_shipment(request, can_block);
        else if (shipment->stage == RH_I_MOVING && !request->worked)
            rh_i_request_work(request);
        else if (!waiter)
            break;
    }
    return RH_OK;
}

void rh_i_channel_enqueue(rh_request *request)
{
    rh_i_channel *channel = request->channel;
    request->next = NULL;
    *(channel->oldest ? &channel->newest->next : &channel->oldest) = request;
    channel->newest = request;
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
            rh_i_shipment_trim(&channel->shipment);
        } else {
            return;
        }
        channel->oldest = request->next;
    }
}
