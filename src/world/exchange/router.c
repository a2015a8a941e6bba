#include "world/exchange/exchange.h"

#include <string.h>

/* Buckets are numbered from 1, and 0 is none. */
typedef struct queue {
    size_t first;
    size_t last;
} queue;

static rh_i_bucket *bucket_at(const rh_i_router *router, size_t number)
{
    return number ? (rh_i_bucket *)router->buckets.data + (number - 1) : NULL;
}

static queue *queue_of(const rh_i_router *router, int server)
{
    return (queue *)router->queues.data + (server - RH_I_SELF);
}

static rh_i_bucket *first_bucket(const rh_i_router *router, int server)
{
    return bucket_at(router, queue_of(router, server)->first);
}

rh_status rh_i_router_enqueue(rh_i_router *router, int server, const rh_i_bucket *bucket)
{
    rh_status status = rh_i_buffer_append(&router->buckets, bucket, sizeof *bucket);
    if (status != RH_OK)
        return status;
    size_t number = router->buckets.size / sizeof *bucket;
    queue *line = queue_of(router, server);
    router->busy_servers += !line->first && server != RH_I_SELF;
    *(line->first ? &bucket_at(router, line->last)->next : &line->first) = number;
    line->last = number;
    return RH_OK;
}

rh_status rh_i_router_add_range(rh_i_router *router, int server, rh_i_op_header header,
                                rh_i_bytes args)
{
    rh_i_bucket bucket = {router->list_count++, header, args, router->items.size,
                          .rows_at = router->rows.size};
    uint32_t *items = rh_i_buffer_extend(&router->items, header.count, sizeof *items);
    uint32_t *rows =
        rh_i_buffer_extend(&router->rows, rh_i_round_up(header.count, 2), sizeof *rows);
    if (!items || !rows)
        return RH_ERR_NOMEM;
    for (uint32_t i = 0; i < header.count; i++)
        items[i] = rows[i] = i;
    return header.count > 0 ? rh_i_router_enqueue(router, server, &bucket) : RH_OK;
}

bool rh_i_router_has_next_phase(const rh_i_router *router)
{
    const rh_i_exchange *exchange = &router->exchange;
    return !router->phase || router->phase - exchange->phases + 1 < exchange->phase_count;
}

rh_status rh_i_router_plan(rh_i_router *router, bool can_stream)
{
    router->phase = router->phase ? router->phase + 1 : router->exchange.phases;
    router->streams = can_stream && router->phase->streamed;
    router->items.size = router->rows.size = router->buckets.size = 0;
    router->list_count = router->busy_servers = 0;
    size_t servers = (size_t)rh_world_describe(router->world)->storage_ranks;
    if (!rh_i_buffer_reset(&router->queues, 1 + servers, sizeof(queue)))
        return RH_ERR_NOMEM;
    memset(router->queues.data, 0, router->queues.size);
    return router->phase->plan(router->exchange.user, router);
}

/* count items, after skipping some of those that have no answer yet. */
static rh_i_slice slice_of(const rh_i_router *router, const rh_i_bucket *from, size_t skipped,
                           size_t count)
{
    size_t first = from->answered + skipped;
    const uint32_t *items = (const uint32_t *)(router->items.data + from->items_at);
    rh_i_ids rows = {router->rows.data + from->rows_at, from->header.wide};
    rows.data = rh_i_ids_address(rows, first);
    return (rh_i_slice){from->list, from->header.part, count, items + first, rows};
}

/* What an item counts for in a chunk. Streamed replies have buffers of their own. */
static size_t item_cost(const rh_i_bucket *from, bool streamed)
{
    return rh_i_id_size(from->header.wide) + (streamed ? 0 : from->header.item_bytes);
}

/* Append a request for the next items: up to most, but at least one. */
static rh_status write_request(const rh_i_router *router, rh_i_bucket *from, size_t most,
                               rh_i_buffer *message)
{
    from->asked = rh_i_min(from->header.count - from->answered, rh_i_max(most, 1));
    rh_i_slice slice = slice_of(router, from, 0, from->asked);
    size_t row_bytes = slice.count * rh_i_id_size(slice.rows.wide);
    size_t padded = rh_i_round_up(row_bytes, RH_I_WORD);
    rh_i_op_header header = from->header;
    size_t start = message->size;
    char *room = rh_i_buffer_extend(message, sizeof header + padded, 1);
    if (!room)
        return RH_ERR_NOMEM;
    memcpy(room + sizeof header, slice.rows.data, row_bytes);
    memset(room + sizeof header + row_bytes, 0, padded - row_bytes);

    size_t extra = message->size;
    rh_status status = rh_i_buffer_append(message, from->args.data, from->args.size);
    if (status == RH_OK && router->phase->pack)
        status = router->phase->pack(router->exchange.user, &slice, message);
    header.count = (uint32_t)slice.count;
    header.extra_bytes = message->size - extra;
    memcpy(message->data + start, &header, sizeof header);
    return status == RH_OK ? rh_i_buffer_pad(message, RH_I_WORD) : status;
}

rh_status rh_i_router_pack(rh_i_router *router, int server, rh_i_buffer *message, bool *more)
{
    rh_i_bucket *from = first_bucket(router, server);
    if (!from)
        return RH_OK;
    size_t budget = rh_i_world_round_bytes(router->world) / router->busy_servers;
    do {
        size_t cost = item_cost(from, router->streams);
        rh_status status = write_request(router, from, budget / cost, message);
        if (status != RH_OK)
            return status;
        budget -= rh_i_min(budget, from->asked * cost);
        if (router->streams) {
            router->streamed_bytes += from->asked * from->header.item_bytes;
            router->streamed_slack += from->header.item_bytes + RH_I_WORD;
        }
        if (from->answered + from->asked < from->header.count)
            break;
        from = bucket_at(router, from->next);
    } while (from && budget >= item_cost(from, router->streams));
    *more |= from != NULL;
    return RH_OK;
}

bool rh_i_router_has_items(const rh_i_router *router, int server)
{
    return first_bucket(router, server) != NULL;
}

/* The items asked of a server have their answers. */
static void retire_asked(rh_i_router *router, int server)
{
    for (rh_i_bucket *from; (from = first_bucket(router, server)) && from->asked > 0;) {
        from->answered += from->asked;
        from->asked = 0;
        if (from->answered == from->header.count) {
            queue_of(router, server)->first = from->next;
            router->busy_servers -= !from->next && server != RH_I_SELF;
        }
    }
}

rh_status rh_i_router_unpack(rh_i_router *router, int server, rh_i_bytes replies)
{
    rh_status status = RH_OK;
    for (const rh_i_bucket *from = first_bucket(router, server);
         status == RH_OK && from && from->asked > 0; from = bucket_at(router, from->next)) {
        const uint64_t *size = rh_i_bytes_take(&replies, 1, sizeof *size);
        const char *data = size ? rh_i_take_padded(&replies, *size) : NULL;
        if (!data)
            return RH_ERR_FORMAT;
        rh_i_slice slice = slice_of(router, from, 0, from->asked);
        if (router->phase->unpack)
            status =
                router->phase->unpack(router->exchange.user, &slice, (rh_i_bytes){data, *size});
    }
    retire_asked(router, server);
    return status;
}

static rh_i_slice round_of(const rh_i_router *router, const rh_i_bucket *from, uint32_t round,
                           uint32_t rounds)
{
    size_t first = rh_i_round_start(from->asked, from->header.part, round, rounds);
    size_t end = rh_i_round_start(from->asked, from->header.part, round + 1, rounds);
    return slice_of(router, from, first, end - first);
}

size_t rh_i_router_round_bytes(const rh_i_router *router, int server, uint32_t round,
                               uint32_t rounds)
{
    size_t bytes = 0;
    for (const rh_i_bucket *from = first_bucket(router, server); from && from->asked > 0;
         from = bucket_at(router, from->next))
        bytes += rh_i_round_up(
            round_of(router, from, round, rounds).count * from->header.item_bytes, RH_I_WORD);
    return bytes;
}

rh_status rh_i_router_unpack_round(rh_i_router *router, int server, uint32_t round, uint32_t rounds,
                                   const char *replies)
{
    rh_status status = RH_OK;
    for (const rh_i_bucket *from = first_bucket(router, server);
         status == RH_OK && from && from->asked > 0; from = bucket_at(router, from->next)) {
        rh_i_slice slice = round_of(router, from, round, rounds);
        size_t bytes = slice.count * from->header.item_bytes;
        if (slice.count > 0)
            status =
                router->phase->unpack(router->exchange.user, &slice, (rh_i_bytes){replies, bytes});
        replies += rh_i_round_up(bytes, RH_I_WORD);
    }
    if (round + 1 == rounds)
        retire_asked(router, server);
    return status;
}

/* Take one chunk of this rank's own items through the handler. */
static rh_status loop_back(rh_i_router *router, rh_i_bucket *from)
{
    rh_i_op_request resources = {.scratch = &router->scratch,
                                 .thread_pool = router->exchange.thread_pool};
    rh_i_buffer *request = &router->request, *reply = &router->reply;
    request->size = reply->size = 0;
    size_t most = rh_i_world_round_bytes(router->world) / item_cost(from, false);
    rh_status status = write_request(router, from, most, request);
    if (status == RH_OK)
        status = rh_i_service_serve(router->exchange.service, resources,
                                    (rh_i_bytes){request->data, request->size}, reply);
    if (status == RH_OK)
        status = rh_i_router_unpack(router, RH_I_SELF, (rh_i_bytes){reply->data, reply->size});
    return status;
}

rh_status rh_i_router_work(rh_i_router *router)
{
    rh_status status = RH_OK;
    for (rh_i_bucket *from; status == RH_OK && (from = first_bucket(router, RH_I_SELF));) {
        if (router->phase->work) {
            rh_i_slice slice = slice_of(router, from, 0, from->header.count);
            status = router->phase->work(router->exchange.user, &slice);
            queue_of(router, RH_I_SELF)->first = from->next;
        } else {
            status = loop_back(router, from);
        }
    }
    return status;
}

void rh_i_router_free(rh_i_router *router)
{
    rh_i_buffer *buffers[] = {&router->items,   &router->rows,    &router->addresses,
                              &router->counts,  &router->buckets, &router->queues,
                              &router->request, &router->reply,   &router->scratch};
    for (size_t i = 0; i < RH_I_COUNT_OF(buffers); i++)
        rh_i_buffer_free(buffers[i]);
}
