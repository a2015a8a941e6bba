#include "store/route/router.h"

#include <string.h>

#include "util/random.h"

#define NO_BUCKET SIZE_MAX

/* The items of one list in one part. */
typedef struct bucket {
    size_t list;
    rh_i_op op;
    int type;
    int part;
    bool wide;
    size_t item_bytes;
    size_t items_at; /* Byte offsets, since the buffers move as lists are added. */
    size_t rows_at;
    size_t count;
    size_t answered;
    size_t asked; /* Those after the answered ones, in the wave under way. */
    size_t next;  /* In its queue. */
} bucket;

typedef struct queue {
    size_t first;
    size_t last;
} queue;

static bucket *bucket_at(const rh_i_router *router, size_t index)
{
    return index == NO_BUCKET ? NULL : (bucket *)router->buckets.data + index;
}

static queue *queue_of(const rh_i_router *router, int server)
{
    return (queue *)router->queues.data + server;
}

static int own_queue(const rh_i_router *router)
{
    return router->graph->server_count;
}

static bool is_independent(const rh_i_router *router)
{
    return rh_world_describe(router->graph->world)->independent;
}

static int choose_queue(const rh_i_router *router, rh_i_reach reach, int part)
{
    const rh_graph *graph = router->graph;
    if (rh_i_graph_reaches(graph, reach, part)) {
        bool needs_server = router->steps->nested && !router->steps->work && is_independent(router);
        return needs_server ? graph->server : own_queue(router);
    }
    if (reach == RH_I_REACH_SERVER || reach == RH_I_REACH_FIRST_HOLDER)
        return part % graph->server_count;
    int count = 0;
    const int *holders = rh_i_holders_of(&graph->holders, part, &count);
    return holders[router->turn % (unsigned)count];
}

static rh_status enqueue(rh_i_router *router, const bucket *new)
{
    size_t index = router->buckets.size / sizeof *new;
    rh_status status = rh_i_buffer_append(&router->buckets, new, sizeof *new);
    if (status != RH_OK)
        return status;
    int server = choose_queue(router, rh_i_op_reach(new->op), new->part);
    queue *line = queue_of(router, server);
    if (line->first == NO_BUCKET) {
        line->first = index;
        router->busy_servers += server != own_queue(router);
    } else {
        bucket_at(router, line->last)->next = index;
    }
    line->last = index;
    return RH_OK;
}

/* Count each part's items. Returns whether any row needs 8 bytes. */
static bool count_by_part(const rh_i_address *addresses, size_t count, size_t *counts)
{
    rh_i_address all_bits = 0;
    for (size_t i = 0; i < count; i++) {
        if (addresses[i] == RH_I_NOWHERE)
            continue;
        counts[rh_i_address_place(addresses[i]).part]++;
        all_bits |= addresses[i];
    }
    return rh_i_is_wide(rh_i_address_place(all_bits).row);
}

/* Queue a bucket for each part that has items, and turn counts into where each starts. */
static rh_status make_buckets(rh_i_router *router, bucket next, size_t *counts, int parts)
{
    size_t start = 0;
    for (next.part = 0; next.part < parts; next.part++) {
        next.count = counts[next.part];
        counts[next.part] = start;
        rh_status status = next.count > 0 ? enqueue(router, &next) : RH_OK;
        if (status != RH_OK)
            return status;
        start += next.count;
        next.items_at += next.count * sizeof(uint32_t);
        next.rows_at += next.count * rh_i_id_size(next.wide);
    }
    return RH_OK;
}

static rh_status sort_by_part(rh_i_router *router, const rh_i_item_list *list, size_t number,
                              const rh_i_address *addresses)
{
    const rh_graph *graph = router->graph;
    bool by_server = rh_i_op_reach(list->op) == RH_I_REACH_SERVER;
    int parts = by_server ? graph->server_count : graph->schema->part_count;
    size_t *ends = rh_i_buffer_reset(&router->ends, (size_t)parts, sizeof *ends);
    if (!ends)
        return RH_ERR_NOMEM;
    memset(ends, 0, router->ends.size);
    size_t count = list->count;
    bool wide = count_by_part(addresses, count, ends);

    bucket model = {.list = number,
                    .op = list->op,
                    .type = list->type,
                    .wide = wide,
                    .item_bytes = list->item_bytes + rh_i_id_size(wide),
                    .items_at = router->items.size,
                    .rows_at = router->rows.size,
                    .next = NO_BUCKET};
    uint32_t *items = rh_i_buffer_extend(&router->items, count, sizeof *items);
    void *rows = rh_i_buffer_extend(&router->rows, rh_i_round_up(count, 2), rh_i_id_size(wide));
    rh_status status = items && rows ? make_buckets(router, model, ends, parts) : RH_ERR_NOMEM;
    for (size_t i = 0; i < count && status == RH_OK; i++) {
        if (addresses[i] == RH_I_NOWHERE)
            continue;
        rh_i_place place = rh_i_address_place(addresses[i]);
        size_t at = ends[place.part]++;
        items[at] = (uint32_t)i;
        rh_i_ids_put(rows, wide, at, (uint64_t)place.row);
    }
    return status;
}

rh_status rh_i_router_check_count(size_t count)
{
    if (count > UINT32_MAX)
        return rh_i_fail(RH_ERR_LIMIT, "%zu ids in one call; the limit is %u", count, UINT32_MAX);
    return RH_OK;
}

rh_status rh_i_router_add(rh_i_router *router, const rh_i_item_list *list)
{
    size_t number = router->list_count++;
    rh_status status = rh_i_router_check_count(list->count);
    if (status != RH_OK || list->count == 0)
        return status;
    if (!list->ids)
        return sort_by_part(router, list, number, list->addresses);
    rh_i_address *located = rh_i_buffer_reset(&router->located, list->count, sizeof *located);
    if (!located)
        return RH_ERR_NOMEM;
    status = rh_i_graph_locate(router->graph, list->type, list->ids, list->count, located);
    return status == RH_OK ? sort_by_part(router, list, number, located) : status;
}

static rh_status prepare(void *user, int phase)
{
    rh_i_router *router = user;
    rh_graph *graph = router->graph;
    size_t count = (size_t)own_queue(router) + 1;
    queue *queues = rh_i_buffer_reset(&router->queues, count, sizeof *queues);
    if (!queues)
        return RH_ERR_NOMEM;
    for (size_t i = 0; i < count; i++)
        queues[i].first = NO_BUCKET;
    router->items.size = router->rows.size = router->buckets.size = 0;
    router->list_count = router->busy_servers = 0;
    if (phase == 0)
        router->turn = (uint64_t)rh_world_describe(graph->world)->rank +
                       atomic_fetch_add_explicit(&graph->asks, 1, memory_order_relaxed);
    return router->steps->plan(router->user, phase);
}

/* The next count items that have no answer yet. */
static rh_i_slice next_slice(const rh_i_router *router, const bucket *from, size_t count)
{
    const uint32_t *items = (const uint32_t *)(router->items.data + from->items_at);
    rh_i_ids rows = {router->rows.data + from->rows_at, from->wide};
    rows.data = rh_i_ids_address(rows, from->answered);
    return (rh_i_slice){from->list, from->part, count, items + from->answered, rows};
}

static rh_status write_question(const rh_i_router *router, const bucket *from, rh_i_buffer *request)
{
    rh_i_slice slice = next_slice(router, from, from->asked);
    size_t row_bytes = slice.count * rh_i_id_size(from->wide);
    size_t padded = rh_i_round_up(row_bytes, RH_I_WORD);
    size_t start = request->size;
    rh_i_op_header header = {(uint16_t)from->op,    from->wide, from->type, (uint32_t)from->part,
                             (uint32_t)slice.count, 0};
    char *room = rh_i_buffer_extend(request, sizeof header + padded, 1);
    if (!room)
        return RH_ERR_NOMEM;
    memcpy(room + sizeof header, slice.rows.data, row_bytes);
    memset(room + sizeof header + row_bytes, 0, padded - row_bytes);

    size_t extra = request->size;
    rh_status status = RH_OK;
    if (router->steps->pack)
        status = router->steps->pack(router->user, &slice, request);
    header.extra_bytes = request->size - extra;
    memcpy(request->data + start, &header, sizeof header);
    return status == RH_OK ? rh_i_buffer_pad(request, RH_I_WORD) : status;
}

static rh_status read_answer(const rh_i_router *router, bucket *from, rh_i_bytes *reply)
{
    rh_i_slice slice = next_slice(router, from, from->asked);
    from->answered += from->asked;
    from->asked = 0;
    const uint64_t *size = rh_i_bytes_take(reply, 1, sizeof *size);
    const char *data = size ? rh_i_take_padded(reply, *size) : NULL;
    if (!data)
        return RH_ERR_FORMAT;
    if (!router->steps->unpack)
        return RH_OK;
    return router->steps->unpack(router->user, &slice, (rh_i_bytes){data, *size});
}

/* Choose as many items as fit in a budget, and at least one. Returns the bytes left over. */
static size_t choose_items(bucket *from, size_t budget)
{
    from->asked = rh_i_min(from->count - from->answered, rh_i_max(budget / from->item_bytes, 1));
    return budget - rh_i_min(budget, from->asked * from->item_bytes);
}

static rh_status pack(void *user, int server, rh_i_buffer *request, bool *more)
{
    rh_i_router *router = user;
    bucket *from = bucket_at(router, queue_of(router, server)->first);
    if (!from)
        return RH_OK;
    size_t budget = rh_i_world_round_bytes(router->graph->world) / router->busy_servers;
    do {
        budget = choose_items(from, budget);
        rh_status status = write_question(router, from, request);
        if (status != RH_OK)
            return status;
        if (from->answered + from->asked < from->count)
            break;
        from = bucket_at(router, from->next);
    } while (from && budget >= from->item_bytes);
    *more = from != NULL;
    return RH_OK;
}

static rh_status unpack(void *user, int server, rh_i_bytes reply)
{
    rh_i_router *router = user;
    queue *line = queue_of(router, server);
    for (bucket *from; (from = bucket_at(router, line->first)) && from->asked > 0;) {
        rh_status status = read_answer(router, from, &reply);
        if (status != RH_OK || from->answered < from->count)
            return status;
        line->first = from->next;
        router->busy_servers -= line->first == NO_BUCKET;
    }
    return RH_OK;
}

rh_status rh_i_router_relay(rh_i_router *router)
{
    bucket *from = bucket_at(router, queue_of(router, own_queue(router))->first);
    rh_i_serving serving = {.asker = is_independent(router) ? NULL : router,
                            .scratch = &router->scratch};
    rh_status status = RH_OK;
    while (status == RH_OK && from->answered < from->count) {
        choose_items(from, rh_i_world_round_bytes(router->graph->world));
        router->request.size = router->reply.size = 0;
        status = write_question(router, from, &router->request);
        rh_i_bytes request = {router->request.data, router->request.size};
        if (status == RH_OK)
            status = rh_i_graph_serve(router->graph, &serving, request, &router->reply);
        rh_i_bytes reply = {router->reply.data, router->reply.size};
        if (status == RH_OK)
            status = read_answer(router, from, &reply);
    }
    return status;
}

static rh_status work(void *user)
{
    rh_i_router *router = user;
    queue *line = queue_of(router, own_queue(router));
    rh_status status = RH_OK;
    for (bucket *from; status == RH_OK && (from = bucket_at(router, line->first));) {
        rh_i_slice slice = next_slice(router, from, from->count);
        status = router->steps->work ? router->steps->work(router->user, &slice)
                                     : rh_i_router_relay(router);
        line->first = from->next;
    }
    return status;
}

rh_i_exchange rh_i_router_ask(rh_i_router *router, rh_i_signature signature)
{
    static const rh_i_exchange_steps steps[2][2] = {
        {{prepare, pack, work, unpack, false, false}, {prepare, pack, work, unpack, false, true}},
        {{prepare, pack, work, unpack, true, false}, {prepare, pack, work, unpack, true, true}},
    };
    signature.digest = rh_i_subkey(router->graph->digest, signature.digest);
    return (rh_i_exchange){.signature = signature,
                           .service = &router->graph->service,
                           .steps = &steps[router->steps->unpack_can_fail][router->steps->nested],
                           .user = router,
                           .phases = router->passes};
}

rh_status rh_i_router_run(rh_i_router *router, rh_i_channel *channel, rh_i_signature signature,
                          rh_status status)
{
    rh_i_exchange ask = {.signature = signature};
    if (status == RH_OK)
        ask = rh_i_router_ask(router, signature);
    return rh_i_exchange_run(channel, &ask, status);
}

rh_status rh_i_router_run_here(rh_i_router *router)
{
    rh_status status = prepare(router, 0);
    return status == RH_OK ? work(router) : status;
}

void rh_i_router_free(rh_i_router *router)
{
    rh_i_buffer *buffers[] = {&router->items,   &router->rows,    &router->buckets,
                              &router->queues,  &router->located, &router->ends,
                              &router->request, &router->reply,   &router->scratch};
    for (size_t i = 0; i < RH_I_COUNT_OF(buffers); i++)
        rh_i_buffer_free(buffers[i]);
}
