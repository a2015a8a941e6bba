#include "store/errand.h"

#include <string.h>

#include "base/random.h"

#define NO_BUNDLE SIZE_MAX

/* The items of one group in one part. */
typedef struct bundle {
    size_t group;
    rh_i_kind kind;
    int type;
    int part;
    bool wide;
    size_t item_bytes;
    size_t items_at; /* Byte offsets, since the buffers move as groups are added. */
    size_t rows_at;
    size_t count;
    size_t answered;
    size_t asked; /* Those after the answered ones, in the wave under way. */
    size_t next;  /* In its queue. */
} bundle;

typedef struct queue {
    size_t first;
    size_t last;
} queue;

static bundle *bundle_at(const rh_i_errand *errand, size_t index)
{
    return index == NO_BUNDLE ? NULL : (bundle *)errand->bundles.data + index;
}

static queue *queue_of(const rh_i_errand *errand, int server)
{
    return (queue *)errand->queues.data + server;
}

static int own_queue(const rh_i_errand *errand)
{
    return errand->graph->server_count;
}

static bool is_independent(const rh_i_errand *errand)
{
    return rh_world_describe(errand->graph->world)->independent;
}

static int choose_queue(const rh_i_errand *errand, rh_i_reach reach, int part)
{
    const rh_graph *graph = errand->graph;
    if (rh_i_graph_reaches(graph, reach, part)) {
        bool needs_server = errand->steps->nested && !errand->steps->work && is_independent(errand);
        return needs_server ? graph->server : own_queue(errand);
    }
    if (reach == RH_I_REACH_SERVER || reach == RH_I_REACH_FIRST_HOLDER)
        return part % graph->server_count;
    int count = 0;
    const int *holders = rh_i_holders_of(&graph->holders, part, &count);
    return holders[errand->turn % (unsigned)count];
}

static rh_status enqueue(rh_i_errand *errand, const bundle *new)
{
    size_t index = errand->bundles.size / sizeof *new;
    rh_status status = rh_i_buffer_append(&errand->bundles, new, sizeof *new);
    if (status != RH_OK)
        return status;
    int server = choose_queue(errand, rh_i_kind_reach(new->kind), new->part);
    queue *line = queue_of(errand, server);
    if (line->first == NO_BUNDLE) {
        line->first = index;
        errand->busy_servers += server != own_queue(errand);
    } else {
        bundle_at(errand, line->last)->next = index;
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

/* Queue a bundle for each part that has items, and turn counts into where each starts. */
static rh_status make_bundles(rh_i_errand *errand, bundle next, size_t *counts, int parts)
{
    size_t start = 0;
    for (next.part = 0; next.part < parts; next.part++) {
        next.count = counts[next.part];
        counts[next.part] = start;
        rh_status status = next.count > 0 ? enqueue(errand, &next) : RH_OK;
        if (status != RH_OK)
            return status;
        start += next.count;
        next.items_at += next.count * sizeof(uint32_t);
        next.rows_at += next.count * rh_i_id_size(next.wide);
    }
    return RH_OK;
}

static rh_status sort_by_part(rh_i_errand *errand, const rh_i_group *group, size_t number,
                              const rh_i_address *addresses)
{
    const rh_graph *graph = errand->graph;
    bool by_server = rh_i_kind_reach(group->kind) == RH_I_REACH_SERVER;
    int parts = by_server ? graph->server_count : graph->schema->part_count;
    size_t *ends = rh_i_buffer_reset(&errand->ends, (size_t)parts, sizeof *ends);
    if (!ends)
        return RH_ERR_NOMEM;
    memset(ends, 0, errand->ends.size);
    size_t count = group->count;
    bool wide = count_by_part(addresses, count, ends);

    bundle model = {.group = number,
                    .kind = group->kind,
                    .type = group->type,
                    .wide = wide,
                    .item_bytes = group->item_bytes + rh_i_id_size(wide),
                    .items_at = errand->items.size,
                    .rows_at = errand->rows.size,
                    .next = NO_BUNDLE};
    uint32_t *items = rh_i_buffer_extend(&errand->items, count, sizeof *items);
    void *rows = rh_i_buffer_extend(&errand->rows, rh_i_round_up(count, 2), rh_i_id_size(wide));
    rh_status status = items && rows ? make_bundles(errand, model, ends, parts) : RH_ERR_NOMEM;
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

rh_status rh_i_errand_check_count(size_t count)
{
    if (count > UINT32_MAX)
        return rh_i_fail(RH_ERR_LIMIT, "%zu ids in one call; the limit is %u", count, UINT32_MAX);
    return RH_OK;
}

rh_status rh_i_errand_add(rh_i_errand *errand, const rh_i_group *group)
{
    size_t number = errand->group_count++;
    rh_status status = rh_i_errand_check_count(group->count);
    if (status != RH_OK || group->count == 0)
        return status;
    if (!group->ids)
        return sort_by_part(errand, group, number, group->addresses);
    rh_i_address *located = rh_i_buffer_reset(&errand->located, group->count, sizeof *located);
    if (!located)
        return RH_ERR_NOMEM;
    status = rh_i_graph_locate(errand->graph, group->type, group->ids, group->count, located);
    return status == RH_OK ? sort_by_part(errand, group, number, located) : status;
}

static rh_status prepare(void *user, int pass)
{
    rh_i_errand *errand = user;
    rh_graph *graph = errand->graph;
    size_t count = (size_t)own_queue(errand) + 1;
    queue *queues = rh_i_buffer_reset(&errand->queues, count, sizeof *queues);
    if (!queues)
        return RH_ERR_NOMEM;
    for (size_t i = 0; i < count; i++)
        queues[i].first = NO_BUNDLE;
    errand->items.size = errand->rows.size = errand->bundles.size = 0;
    errand->group_count = errand->busy_servers = 0;
    if (pass == 0)
        errand->turn = (uint64_t)rh_world_describe(graph->world)->rank +
                       atomic_fetch_add_explicit(&graph->asks, 1, memory_order_relaxed);
    return errand->steps->plan(errand->user, pass);
}

/* The next count items that have no answer yet. */
static rh_i_run next_run(const rh_i_errand *errand, const bundle *from, size_t count)
{
    const uint32_t *items = (const uint32_t *)(errand->items.data + from->items_at);
    rh_i_ids rows = {errand->rows.data + from->rows_at, from->wide};
    rows.data = rh_i_ids_address(rows, from->answered);
    return (rh_i_run){from->group, from->part, count, items + from->answered, rows};
}

static rh_status write_question(const rh_i_errand *errand, const bundle *from, rh_i_buffer *request)
{
    rh_i_run run = next_run(errand, from, from->asked);
    size_t row_bytes = run.count * rh_i_id_size(from->wide);
    size_t padded = rh_i_round_up(row_bytes, RH_I_WORD);
    size_t start = request->size;
    rh_i_question_header header = {(uint16_t)from->kind, from->wide,          from->type,
                                   (uint32_t)from->part, (uint32_t)run.count, 0};
    char *room = rh_i_buffer_extend(request, sizeof header + padded, 1);
    if (!room)
        return RH_ERR_NOMEM;
    memcpy(room + sizeof header, run.rows.data, row_bytes);
    memset(room + sizeof header + row_bytes, 0, padded - row_bytes);

    size_t extra = request->size;
    rh_status status = RH_OK;
    if (errand->steps->pack)
        status = errand->steps->pack(errand->user, &run, request);
    header.extra_bytes = request->size - extra;
    memcpy(request->data + start, &header, sizeof header);
    return status == RH_OK ? rh_i_buffer_pad(request, RH_I_WORD) : status;
}

static rh_status read_answer(const rh_i_errand *errand, bundle *from, rh_i_bytes *reply)
{
    rh_i_run run = next_run(errand, from, from->asked);
    from->answered += from->asked;
    from->asked = 0;
    const uint64_t *size = rh_i_bytes_take(reply, 1, sizeof *size);
    const char *data = size ? rh_i_take_padded(reply, *size) : NULL;
    if (!data)
        return RH_ERR_FORMAT;
    if (!errand->steps->unpack)
        return RH_OK;
    return errand->steps->unpack(errand->user, &run, (rh_i_bytes){data, *size});
}

/* Choose as many items as fit in a budget, and at least one. Returns the bytes left over. */
static size_t choose_items(bundle *from, size_t budget)
{
    from->asked = rh_i_min(from->count - from->answered, rh_i_max(budget / from->item_bytes, 1));
    return budget - rh_i_min(budget, from->asked * from->item_bytes);
}

static rh_status pack(void *user, int server, rh_i_buffer *request, bool *more)
{
    rh_i_errand *errand = user;
    bundle *from = bundle_at(errand, queue_of(errand, server)->first);
    if (!from)
        return RH_OK;
    size_t budget = rh_i_world_round_bytes(errand->graph->world) / errand->busy_servers;
    do {
        budget = choose_items(from, budget);
        rh_status status = write_question(errand, from, request);
        if (status != RH_OK)
            return status;
        if (from->answered + from->asked < from->count)
            break;
        from = bundle_at(errand, from->next);
    } while (from && budget >= from->item_bytes);
    *more = from != NULL;
    return RH_OK;
}

static rh_status unpack(void *user, int server, rh_i_bytes reply)
{
    rh_i_errand *errand = user;
    queue *line = queue_of(errand, server);
    for (bundle *from; (from = bundle_at(errand, line->first)) && from->asked > 0;) {
        rh_status status = read_answer(errand, from, &reply);
        if (status != RH_OK || from->answered < from->count)
            return status;
        line->first = from->next;
        errand->busy_servers -= line->first == NO_BUNDLE;
    }
    return RH_OK;
}

rh_status rh_i_errand_relay(rh_i_errand *errand)
{
    bundle *from = bundle_at(errand, queue_of(errand, own_queue(errand))->first);
    rh_i_serving serving = {.asker = is_independent(errand) ? NULL : errand,
                            .scratch = &errand->scratch};
    rh_status status = RH_OK;
    while (status == RH_OK && from->answered < from->count) {
        choose_items(from, rh_i_world_round_bytes(errand->graph->world));
        errand->request.size = errand->reply.size = 0;
        status = write_question(errand, from, &errand->request);
        rh_i_bytes request = {errand->request.data, errand->request.size};
        if (status == RH_OK)
            status = rh_i_graph_serve(errand->graph, &serving, request, &errand->reply);
        rh_i_bytes reply = {errand->reply.data, errand->reply.size};
        if (status == RH_OK)
            status = read_answer(errand, from, &reply);
    }
    return status;
}

static rh_status work(void *user)
{
    rh_i_errand *errand = user;
    queue *line = queue_of(errand, own_queue(errand));
    rh_status status = RH_OK;
    for (bundle *from; status == RH_OK && (from = bundle_at(errand, line->first));) {
        rh_i_run run = next_run(errand, from, from->count);
        status = errand->steps->work ? errand->steps->work(errand->user, &run)
                                     : rh_i_errand_relay(errand);
        line->first = from->next;
    }
    return status;
}

rh_i_ask rh_i_errand_ask(rh_i_errand *errand, rh_i_signature signature)
{
    static const rh_i_ask_steps steps[2][2] = {
        {{prepare, pack, work, unpack, false, false}, {prepare, pack, work, unpack, false, true}},
        {{prepare, pack, work, unpack, true, false}, {prepare, pack, work, unpack, true, true}},
    };
    signature.digest = rh_i_subkey(errand->graph->digest, signature.digest);
    return (rh_i_ask){.signature = signature,
                      .service = &errand->graph->service,
                      .steps = &steps[errand->steps->unpack_can_fail][errand->steps->nested],
                      .user = errand,
                      .passes = errand->passes};
}

rh_status rh_i_errand_run(rh_i_errand *errand, rh_i_channel *channel, rh_i_signature signature,
                          rh_status status)
{
    rh_i_ask ask = {.signature = signature};
    if (status == RH_OK)
        ask = rh_i_errand_ask(errand, signature);
    return rh_i_ask_run(channel, &ask, status);
}

rh_status rh_i_errand_run_here(rh_i_errand *errand)
{
    rh_status status = prepare(errand, 0);
    return status == RH_OK ? work(errand) : status;
}

void rh_i_errand_free(rh_i_errand *errand)
{
    rh_i_buffer *buffers[] = {&errand->items,   &errand->rows,    &errand->bundles,
                              &errand->queues,  &errand->located, &errand->ends,
                              &errand->request, &errand->reply,   &errand->scratch};
    for (size_t i = 0; i < RH_I_COUNT_OF(buffers); i++)
        rh_i_buffer_free(buffers[i]);
}
