/* The collective transport. A chunk is an alltoallv of requests and then one of replies, each with
 * its handshake. Replies of known size are streamed instead: the servers reserve room, the ranks
 * agree, and rounds that stay in cache follow with no handshake. */
#include <limits.h>
#include <string.h>

#include "world/exchange/request.h"

enum {
    /* Of one round within a host, for each peer, so that it stays in cache. A network needs
     * round_bytes to stay busy, since it drains at the end of every round. */
    STREAM_BYTES = 256 << 10,
    LEAST_PINNED_BYTES = 32 << 10,
    KEPT_ROUNDS = 16,
    ALWAYS_KEPT_BYTES = 64 << 20
};

static rh_i_alltoallv *alltoallv_of(const rh_request *request)
{
    return &request->channel->alltoallv;
}

static void start_alltoallv(rh_request *request, rh_i_request_stage stage, rh_i_coll_args args)
{
    args.signature = request->router.exchange.signature;
    request->stage = stage;
    rh_i_alltoallv_begin(alltoallv_of(request), args, rh_i_failure_raise(&request->outcome));
}

static void agree(rh_request *request, rh_i_request_stage stage, bool can_block)
{
    rh_i_alltoallv_clear(alltoallv_of(request));
    start_alltoallv(
        request, stage,
        (rh_i_coll_args){.purpose = RH_I_AGREE, .more = request->more, .can_block = can_block});
}

static void work(rh_request *request)
{
    if (rh_i_request_ok(request))
        rh_i_request_note(request, rh_i_router_work(&request->router));
}

static rh_i_op_request resources_of(const rh_request *request)
{
    return (rh_i_op_request){.scratch = &request->channel->scratch,
                             .thread_pool = request->router.exchange.thread_pool};
}

/* How many rounds this rank would take its streamed replies in. */
static uint32_t rounds_wanted(const rh_i_router *router)
{
    size_t round = router->world->round_bytes;
    if (router->world->info.storage_hosts == 1)
        round = rh_i_min(round, rh_i_max(router->busy_servers, 1) * STREAM_BYTES);
    size_t rounds = rh_i_divide_up(router->streamed_bytes, rh_i_max(round, router->streamed_slack));
    return (uint32_t)rh_i_min(rounds, UINT32_MAX);
}

static void send_requests(rh_request *request, bool can_block)
{
    rh_i_alltoallv *alltoallv = alltoallv_of(request);
    rh_i_router *router = &request->router;
    rh_i_alltoallv_clear(alltoallv);
    router->streamed_bytes = router->streamed_slack = 0;
    request->more = false;
    for (int server = 0; server < alltoallv->size && rh_i_request_ok(request); server++) {
        size_t offset = alltoallv->outgoing.size;
        rh_i_request_note(request,
                          rh_i_router_pack(router, server, &alltoallv->outgoing, &request->more));
        rh_i_request_note(request, rh_i_alltoallv_seal(alltoallv, server, offset));
    }
    /* If no rank asks anything, this handshake is the last, and must carry the work's outcome. */
    if (alltoallv->outgoing.size == 0)
        work(request);
    start_alltoallv(request, RH_I_ASKING,
                    (rh_i_coll_args){.purpose = RH_I_REQUESTS,
                                     .more = rounds_wanted(router),
                                     .can_block = can_block});
}

static void send_replies(rh_request *request, bool can_block)
{
    rh_i_alltoallv *alltoallv = alltoallv_of(request);
    rh_i_alltoallv_clear(alltoallv);
    for (int client = 0; client < alltoallv->size && rh_i_request_ok(request); client++) {
        size_t offset = alltoallv->outgoing.size;
        rh_i_request_note(request, rh_i_service_serve(request->router.exchange.service,
                                                      resources_of(request),
                                                      rh_i_alltoallv_segment(alltoallv, client),
                                                      &alltoallv->outgoing));
        rh_i_request_note(request, rh_i_alltoallv_seal(alltoallv, client, offset));
    }
    start_alltoallv(request, RH_I_ANSWERING,
                    (rh_i_coll_args){.purpose = RH_I_REPLIES,
                                     .more = request->more,
                                     .senders = (int)rh_i_max(request->router.busy_servers, 1),
                                     .can_block = can_block});
}

static void unpack_replies(rh_request *request)
{
    const rh_i_alltoallv *alltoallv = alltoallv_of(request);
    for (int server = 0; server < alltoallv->size && rh_i_request_ok(request); server++)
        rh_i_request_note(request, rh_i_router_unpack(&request->router, server,
                                                      rh_i_alltoallv_segment(alltoallv, server)));
}

/* Go on to the next chunk or phase, whose first handshake shares any failure so far. */
static void end_chunk(rh_request *request, bool answered, bool can_block)
{
    rh_i_router *router = &request->router;
    if (request->more || rh_i_router_has_next_phase(router)) {
        if (!request->more && rh_i_request_ok(request))
            rh_i_request_note(request, rh_i_router_plan(router, true));
        send_requests(request, can_block);
    } else if (answered && router->phase->unpack_can_fail) {
        agree(request, RH_I_CLOSING, can_block);
    } else {
        request->stage = RH_I_DONE;
    }
}

/* List the requests that arrived, and make room for any round of their replies and of this
 * rank's. */
static rh_status reserve_stream(rh_request *request)
{
    const rh_i_alltoallv *alltoallv = alltoallv_of(request);
    rh_i_reply_stream *stream = &request->channel->stream;
    size_t size = (size_t)alltoallv->size;
    const rh_i_router *router = &request->router;
    size_t to_send = RH_I_WORD;
    size_t to_receive =
        router->streamed_bytes / request->rounds + router->streamed_slack + RH_I_WORD;
    stream->requests.size = 0;
    size_t *ends = rh_i_buffer_reset(&stream->ends, size, sizeof *ends);
    if (!ends || !rh_i_buffer_reset(&stream->segments, 4 * size, sizeof(rh_i_segment)))
        return RH_ERR_NOMEM;
    for (int peer = 0; peer < alltoallv->size; peer++) {
        for (rh_i_bytes message = rh_i_alltoallv_segment(alltoallv, peer); message.size > 0;) {
            rh_i_op_request *asked = rh_i_buffer_extend(&stream->requests, 1, sizeof *asked);
            if (!asked)
                return RH_ERR_NOMEM;
            *asked = resources_of(request);
            if (rh_i_op_request_take(&message, asked) != RH_OK)
                return RH_ERR_FORMAT;
            to_send +=
                rh_i_divide_up(asked->count, request->rounds) * asked->item_bytes + RH_I_WORD;
        }
        ends[peer] = stream->requests.size / sizeof(rh_i_op_request);
    }
    if (rh_i_max(to_send, to_receive) / RH_I_WORD > INT_MAX)
        return rh_i_fail(RH_ERR_LIMIT, "one round of %zu bytes is past the limit of 16 GiB",
                         rh_i_max(to_send, to_receive));
    stream->send_bytes = rh_i_round_up(to_send, RH_I_CACHE_LINE);
    stream->round_bytes = stream->send_bytes + rh_i_round_up(to_receive, RH_I_CACHE_LINE);
    size_t room = stream->round_bytes * rh_i_min(request->rounds, 2);
    /* Between ranks of one host the kernel pins each page that it copies from, which on small pages
     * takes a quarter of the transfer. */
    if (to_send >= LEAST_PINNED_BYTES)
        room = rh_i_max(room, RH_I_HUGE_PAGE);
    stream->rows.size = 0;
    return rh_i_buffer_reserve(&stream->rows, room, 1);
}

/* Where a round's bytes for each peer are sent from; those from each peer follow. */
static rh_i_segment *segments_of(const rh_request *request, uint32_t round)
{
    size_t size = (size_t)alltoallv_of(request)->size;
    return (rh_i_segment *)request->channel->stream.segments.data + round % 2 * 2 * size;
}

/* Serve one round's share of a request. After a failure the peer still gets as many bytes. */
static void serve_share(rh_request *request, rh_i_op_request share, uint32_t round,
                        rh_i_buffer *out)
{
    const rh_i_service *service = request->router.exchange.service;
    size_t first = rh_i_round_start(share.count, share.part, round, request->rounds);
    share.count = rh_i_round_start(share.count, share.part, round + 1, request->rounds) - first;
    share.rows.data = rh_i_ids_address(share.rows, first);
    size_t start = out->size, end = start + share.count * share.item_bytes;
    if (share.count > 0 && rh_i_request_ok(request))
        rh_i_request_note(request, service->serve(service->context, &share, out));
    if (rh_i_request_ok(request) && out->size != end)
        rh_i_request_note(request, rh_i_fail(RH_ERR_FORMAT, "a streamed reply has the wrong size"));
    if (!rh_i_request_ok(request))
        out->size = start;
    size_t padded = rh_i_round_up(end, RH_I_WORD);
    memset(out->data + out->size, 0, padded - out->size);
    out->size = padded;
}

static void gather_round(rh_request *request, uint32_t round)
{
    rh_i_reply_stream *stream = &request->channel->stream;
    const rh_i_op_request *asked = (const rh_i_op_request *)stream->requests.data;
    const size_t *ends = (const size_t *)stream->ends.data;
    rh_i_buffer *out = &stream->rows;
    size_t start = out->size = round % 2 * stream->round_bytes;
    size_t next = 0;
    for (int client = 0; client < alltoallv_of(request)->size; client++) {
        size_t offset = out->size;
        for (; next < ends[client]; next++)
            serve_share(request, asked[next], round, out);
        segments_of(request, round)[client] = (rh_i_segment){offset - start, out->size - offset};
    }
}

static void start_round(rh_request *request, uint32_t round)
{
    rh_i_alltoallv *alltoallv = alltoallv_of(request);
    const rh_i_reply_stream *stream = &request->channel->stream;
    rh_i_segment *sent = segments_of(request, round), *received = sent + alltoallv->size;
    size_t offset = 0;
    for (int server = 0; server < alltoallv->size; offset += received[server++].bytes)
        received[server] = (rh_i_segment){
            offset, rh_i_router_round_bytes(&request->router, server, round, request->rounds)};
    char *send = stream->rows.data + round % 2 * stream->round_bytes;
    rh_i_alltoallv_begin_known(alltoallv, send, sent, send + stream->send_bytes, received);
}

static void scatter_round(rh_request *request, uint32_t round)
{
    int size = alltoallv_of(request)->size;
    const rh_i_reply_stream *stream = &request->channel->stream;
    const char *replies = stream->rows.data + round % 2 * stream->round_bytes + stream->send_bytes;
    const rh_i_segment *received = segments_of(request, round) + size;
    for (int server = 0; server < size && rh_i_request_ok(request); server++)
        rh_i_request_note(request,
                          rh_i_router_unpack_round(&request->router, server, round, request->rounds,
                                                   replies + received[server].offset));
}

/* The first round is gathered before the ranks agree, so a stream of one round cannot fail
 * afterwards. */
static void open_stream(rh_request *request, bool can_block)
{
    request->round = 0;
    request->rounds = (uint32_t)rh_i_max(alltoallv_of(request)->more, 1);
    if (rh_i_request_ok(request))
        rh_i_request_note(request, reserve_stream(request));
    if (rh_i_request_ok(request))
        gather_round(request, 0);
    agree(request, RH_I_STREAMING, can_block);
}

/* Start a round, and while it travels scatter the one before and gather the one after. */
static void continue_stream(rh_request *request, bool can_block)
{
    uint32_t round = request->round++;
    if (round < request->rounds)
        start_round(request, round);
    if (round > 0)
        scatter_round(request, round - 1);
    if (round + 1 < request->rounds)
        gather_round(request, round + 1);
    if (round == request->rounds && request->rounds > 1)
        agree(request, RH_I_ENDING_STREAM, can_block);
    else if (round == request->rounds)
        end_chunk(request, true, can_block);
}

/* Take the step that follows a request's alltoallv. The first handshake of a chunk tells the rounds
 * of its stream, and the second whether another chunk follows. */
static void follow_alltoallv(rh_request *request, bool can_block)
{
    const rh_i_alltoallv *alltoallv = alltoallv_of(request);
    if (alltoallv->status != RH_OK || request->stage == RH_I_CLOSING) {
        rh_i_failure_keep(&request->outcome, alltoallv->status);
        request->stage = RH_I_DONE;
    } else if (request->stage == RH_I_ASKING) {
        work(request);
        if (alltoallv->empty)
            end_chunk(request, false, can_block);
        else if (request->router.streams)
            open_stream(request, can_block);
        else
            send_replies(request, can_block);
    } else if (request->stage == RH_I_STREAMING) {
        request->more |= request->round == 0 && alltoallv->more;
        continue_stream(request, can_block);
    } else if (request->stage == RH_I_ANSWERING) {
        request->more = alltoallv->more;
        unpack_replies(request);
        end_chunk(request, true, can_block);
    } else {
        end_chunk(request, false, can_block);
    }
}

/* Without a waiter, this returns as soon as there is nothing to do. */
static rh_status advance_oldest(rh_request *request, rh_i_waiter *waiter)
{
    rh_i_alltoallv *alltoallv = alltoallv_of(request);
    bool can_block = waiter && rh_i_waiter_can_block(waiter);
    if (request->stage == RH_I_WAITING)
        end_chunk(request, false, can_block);
    while (request->stage != RH_I_DONE) {
        rh_status status = rh_i_alltoallv_poll(alltoallv, waiter);
        if (status != RH_OK)
            return status;
        if (alltoallv->stage == RH_I_COMPLETE) {
            follow_alltoallv(request, can_block);
            continue;
        }
        /* This rank's own share is done while the requests travel. */
        if (request->stage == RH_I_ASKING && alltoallv->stage == RH_I_MOVING)
            work(request);
        if (!waiter)
            break;
    }
    return RH_OK;
}

/* Unusually long rows must not leave their room behind. */
static void trim_stream(rh_i_channel *channel, const rh_world *world)
{
    size_t room = channel->stream.rows.capacity;
    if (room > ALWAYS_KEPT_BYTES && room / KEPT_ROUNDS > world->round_bytes)
        rh_i_buffer_free(&channel->stream.rows);
}

/* Requests advance in the order begun, or two that were awaited in different orders would swap
 * replies. If the world breaks, they all fail. */
static void advance(rh_request *last, rh_i_waiter *waiter)
{
    rh_i_channel *channel = last->channel;
    rh_world *world = last->router.world;
    rh_status status = RH_OK;
    while (channel->oldest && (status != RH_OK || last->stage != RH_I_DONE)) {
        rh_request *request = channel->oldest;
        if (status == RH_OK && !rh_world_is_active(world))
            status = rh_i_world_check(world);
        if (status == RH_OK)
            status = advance_oldest(request, waiter);
        if (status != RH_OK) {
            rh_i_failure_keep(&request->outcome, status);
            request->stage = RH_I_DONE;
        } else if (request->stage == RH_I_DONE) {
            rh_i_alltoallv_trim(&channel->alltoallv);
            trim_stream(channel, world);
        } else {
            return;
        }
        channel->oldest = request->next;
    }
}

static void flush(rh_i_channel *channel, rh_i_waiter *waiter)
{
    advance(channel->newest, waiter);
}

static rh_status submit(rh_request *request)
{
    rh_i_channel *channel = request->channel;
    *(channel->oldest ? &channel->newest->next : &channel->oldest) = request;
    channel->newest = request;
    channel->flush = flush;
    return RH_OK;
}

const rh_i_transport rh_i_collective_transport = {submit, advance, NULL};
