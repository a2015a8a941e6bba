/* Fetches with the same ids share a route, which is one list of the router. A row held here is
 * copied once, straight to the output. Of the rest, those in the cache are copied from it, and each
 * other id is asked for once; its repeats are filled in when the route's last answer has come. */
#include "store/lookup/fetch.h"

#include <inttypes.h>
#include <string.h>

#include "base/clock.h"
#include "store/graph/rows.h"
#include "store/lookup/cache.h"
#include "store/lookup/directory.h"
#include "store/mutable/mutable_attr.h"
#include "store/route/inquiry.h"
#include "util/random.h"

typedef struct id_group {
    const rh_fetch *fetches;
    size_t fetch_count;
    const rh_type_info *type;
    rh_i_op op;
    size_t row_bytes; /* Of all its attributes together. */
    rh_i_address *addresses;
    /* Item repeats[i] takes the row of item originals[i], once no answer is awaited. */
    uint32_t *repeats;
    uint32_t *originals;
    size_t repeat_count;
    size_t awaited;
} id_group;

static id_group *group_at(const rh_i_fetching *fetching, size_t index)
{
    return (id_group *)fetching->groups.data + index;
}

static rh_i_ids narrow(const uint32_t *rows)
{
    return (rh_i_ids){rows, false};
}

static void count_rows(const rh_i_fetching *fetching, const id_group *group, rh_counter counter,
                       size_t count, double start)
{
    rh_world *world = fetching->lookup.graph->world;
    rh_i_count(world, counter, count * group->fetch_count);
    rh_i_count_seconds(world, RH_COUNTER_GATHER_SECONDS, rh_i_now() - start);
}

static void deliver(const rh_i_fetching *fetching, const rh_fetch *fetch, size_t count,
                    const void *stored, rh_i_ids rows, const uint32_t *items)
{
    const rh_attr *attr = fetch->attr;
    rh_i_rows_move(&(rh_i_move){attr->stored, &attr->info, count, stored, rows, fetch->rows,
                                narrow(items), fetch->count, fetching->lookup.thread_pool});
}

static void fill_repeats(const rh_i_fetching *fetching, const id_group *group,
                         const rh_fetch *fetch)
{
    const rh_attr_info *form = &fetch->attr->info;
    rh_i_rows_move(&(rh_i_move){form, form, group->repeat_count, fetch->rows,
                                narrow(group->originals), fetch->rows, narrow(group->repeats),
                                fetch->count, fetching->lookup.thread_pool});
}

/* List the items that another rank must answer for. */
static size_t list_remote(const rh_graph *graph, const id_group *group, uint32_t *remote)
{
    rh_i_reach reach = rh_i_op_reach(group->op);
    size_t count = 0;
    for (size_t i = 0; i < group->fetches->count; i++) {
        rh_i_address address = group->addresses[i];
        remote[count] = (uint32_t)i;
        count += address != RH_I_NOWHERE &&
                 !rh_i_graph_reaches(graph, reach, rh_i_address_place(address).part);
    }
    return count;
}

/* Deliver the cached ones among *count remote items, and leave the rest. */
static rh_status use_cache(rh_i_fetching *fetching, id_group *group, uint32_t *remote,
                           size_t *count)
{
    const rh_i_cache *cache = fetching->lookup.cache;
    const rh_i_cache_word *words = cache->types[group->type->index].words;
    uint32_t *hits = rh_i_buffer_reset(&fetching->scratch, *count, 2 * sizeof *hits);
    if (!hits)
        return RH_ERR_NOMEM;
    uint32_t *rows = hits + *count;
    size_t hit_count = 0;
    for (size_t i = 0; i < *count; i++) {
        uint32_t item = hits[hit_count] = remote[i - hit_count] = remote[i];
        hit_count += rh_i_cache_find(words, group->fetches->ids[item], &rows[hit_count]);
    }
    *count -= hit_count;
    for (size_t i = 0; i < hit_count; i++)
        group->addresses[hits[i]] = RH_I_NOWHERE;

    double start = rh_i_now();
    for (const rh_fetch *fetch = group->fetches; fetch < group->fetches + group->fetch_count;
         fetch++)
        deliver(fetching, fetch, hit_count, rh_i_cache_rows(cache, fetch->attr), narrow(rows),
                hits);
    count_rows(fetching, group, RH_COUNTER_CACHED_ROWS, hit_count, start);
    return RH_OK;
}

/* Set aside each remote item whose address came before, through a table with open addressing. */
static rh_status find_repeats(rh_i_fetching *fetching, id_group *group, const uint32_t *remote,
                              size_t count)
{
    const uint32_t empty = UINT32_MAX;
    unsigned shift = (unsigned)__builtin_clzll(count) - 1; /* So that under half fills. */
    size_t mask = UINT64_MAX >> shift;
    uint32_t *table = rh_i_buffer_reset(&fetching->scratch, mask + 1, sizeof *table);
    if (!table)
        return RH_ERR_NOMEM;
    memset(table, 0xff, fetching->scratch.size);
    for (size_t i = 0; i < count; i++) {
        rh_i_address address = group->addresses[remote[i]];
        size_t slot = rh_i_scramble((uint64_t)address) >> shift;
        while (table[slot] != empty && group->addresses[table[slot]] != address)
            slot = (slot + 1) & mask;
        if (table[slot] == empty) {
            table[slot] = remote[i];
        } else {
            group->originals[group->repeat_count] = table[slot];
            group->repeats[group->repeat_count++] = remote[i];
            group->addresses[remote[i]] = RH_I_NOWHERE;
        }
    }
    group->awaited = count - group->repeat_count;
    return RH_OK;
}

static rh_status held_elsewhere(const id_group *group, size_t item)
{
    return rh_i_fail(RH_ERR_RANGE, "%s %" PRId64 " of type '%s' is held by another rank",
                     rh_i_type_noun(group->type), group->fetches->ids[item], group->type->name);
}

/* Take out of a route's addresses those that need not travel. */
static rh_status filter_remote(rh_i_fetching *fetching, id_group *group)
{
    const rh_i_lookup *lookup = &fetching->lookup;
    const rh_graph *graph = lookup->graph;
    bool cached = rh_i_cache_rows(lookup->cache, group->fetches->attr) != NULL;
    bool all_here = group->op == RH_I_OP_ROWS && graph->held_count == graph->schema->part_count;
    if (all_here || (lookup->distinct && !cached))
        return RH_OK;
    uint32_t *remote = rh_i_buffer_reset(&fetching->remote, group->fetches->count, sizeof *remote);
    if (!remote)
        return RH_ERR_NOMEM;
    size_t count = list_remote(graph, group, remote);
    if (count > 0 && fetching->held_only)
        return held_elsewhere(group, remote[0]);
    rh_status status = cached ? use_cache(fetching, group, remote, &count) : RH_OK;
    if (status == RH_OK && count > 1 && !lookup->distinct)
        status = find_repeats(fetching, group, remote, count);
    return status;
}

static rh_status locate(rh_i_fetching *fetching, id_group *group)
{
    rh_graph *graph = fetching->lookup.graph;
    const rh_id *ids = group->fetches->ids;
    size_t count = group->fetches->count;
    if (group->type->kind == RH_NODE)
        return rh_i_graph_locate(graph, group->type->index, ids, count, group->addresses);
    if (fetching->lookup.edges_by_address)
        memcpy(group->addresses, ids, count * sizeof *ids);
    if (!fetching->held_only)
        return RH_OK;
    rh_status status =
        rh_i_held_edges_locate(graph, group->type->index, ids, count, group->addresses);
    for (size_t i = 0; status == RH_OK && i < count; i++)
        if (group->addresses[i] == RH_I_NOWHERE)
            return held_elsewhere(group, i);
    return status;
}

static rh_status plan_rows(rh_i_fetching *fetching, id_group *group)
{
    rh_status status = locate(fetching, group);
    if (status == RH_OK)
        status = filter_remote(fetching, group);
    rh_i_item_list list = {group->op, group->type->index, group->fetches->count,
                           .addresses = group->addresses, .item_bytes = group->row_bytes};
    return status == RH_OK ? rh_i_router_add(&fetching->router, &list) : status;
}

/* A route over nodes adds an empty list, so that lists keep the numbers of their groups. */
static rh_status plan_directory(rh_i_fetching *fetching, id_group *group)
{
    const rh_fetch *fetch = group->fetches;
    if (group->type->kind == RH_NODE)
        return rh_i_router_add(&fetching->router, &(rh_i_item_list){.count = 0});
    return rh_i_directory_ask(&fetching->router, group->type->index, fetch->ids, fetch->count,
                              group->addresses);
}

static rh_status plan(void *user, int phase)
{
    rh_i_fetching *fetching = user;
    fetching->asks_directory = phase + 1 < fetching->router.passes;
    rh_status status = RH_OK;
    for (size_t i = 0; status == RH_OK && i < fetching->groups.size / sizeof(id_group); i++)
        status = fetching->asks_directory ? plan_directory(fetching, group_at(fetching, i))
                                          : plan_rows(fetching, group_at(fetching, i));
    return status;
}

static rh_status pack(void *user, const rh_i_slice *slice, rh_i_buffer *request)
{
    const rh_i_fetching *fetching = user;
    const id_group *group = group_at(fetching, slice->list);
    if (fetching->asks_directory)
        return rh_i_buffer_append(request, &(rh_i_topic){group->type->index, 0},
                                  sizeof(rh_i_topic));
    if (group->op == RH_I_OP_MUTABLE_GET) {
        rh_i_mutable_key key = rh_i_mutable_key_of(group->fetches->attr);
        return rh_i_buffer_append(request, &key, sizeof key);
    }
    uint32_t *indexes = rh_i_buffer_extend(request, group->fetch_count, sizeof *indexes);
    for (size_t i = 0; indexes && i < group->fetch_count; i++)
        indexes[i] = (uint32_t)group->fetches[i].attr->index;
    return indexes ? RH_OK : RH_ERR_NOMEM;
}

/* The extra bytes list attributes by index. The answer has the rows of each in turn, padded. */
rh_status rh_i_serve_rows(rh_graph *graph, const rh_i_op_request *question, rh_i_buffer *reply)
{
    if (question->type == RH_I_NO_TYPE)
        return rh_i_malformed("rows of no type");
    const rh_i_type *type = &graph->schema->types[question->type];
    const rh_i_part_type *held = &question->part->types[question->type];
    const rh_i_fetching *asker = question->serving.asker;
    const uint32_t *indexes = (const uint32_t *)question->extra.data;
    double start = rh_i_now();
    for (size_t i = 0; i < question->extra.size / sizeof *indexes; i++) {
        if (indexes[i] >= (uint32_t)type->info.attr_count)
            return rh_i_malformed("no such attribute");
        const rh_attr_info *form = &type->attrs[indexes[i]];
        void *out = rh_i_buffer_extend(reply, question->count, form->row_bytes);
        if (!out)
            return RH_ERR_NOMEM;
        rh_i_rows_move(&(rh_i_move){form, form, question->count, held->attrs[indexes[i]],
                                    question->rows, out,
                                    .thread_pool = asker ? asker->lookup.thread_pool : NULL});
        if (rh_i_buffer_pad(reply, RH_I_WORD) != RH_OK)
            return RH_ERR_NOMEM;
    }
    rh_i_count_seconds(graph->world, RH_COUNTER_GATHER_SECONDS, rh_i_now() - start);
    return RH_OK;
}

static rh_status unpack(void *user, const rh_i_slice *slice, rh_i_bytes answer)
{
    const rh_i_fetching *fetching = user;
    id_group *group = group_at(fetching, slice->list);
    if (fetching->asks_directory)
        return rh_i_reply_scatter(slice, answer, sizeof *group->addresses, group->addresses);
    double start = rh_i_now();
    bool last = group->repeat_count > 0 && (group->awaited -= slice->count) == 0;
    for (const rh_fetch *fetch = group->fetches; fetch < group->fetches + group->fetch_count;
         fetch++) {
        const void *rows = rh_i_take_padded(&answer, slice->count * fetch->attr->stored->row_bytes);
        if (!rows)
            return RH_ERR_FORMAT;
        deliver(fetching, fetch, slice->count, rows, RH_I_IN_ORDER, slice->items);
        if (last)
            fill_repeats(fetching, group, fetch);
    }
    count_rows(fetching, group, RH_COUNTER_REMOTE_ROWS, slice->count, start);
    return RH_OK;
}

static rh_status deliver_created(const rh_i_fetching *fetching, const rh_fetch *fetch,
                                 const rh_i_slice *slice)
{
    const rh_graph *graph = fetching->lookup.graph;
    rh_i_mutable_key key = rh_i_mutable_key_of(fetch->attr);
    void *rows = NULL;
    rh_status status = rh_i_mutable_lock(graph, &key, slice->part, false, &rows);
    if (status != RH_OK)
        return status;
    deliver(fetching, fetch, slice->count, rows, slice->rows, slice->items);
    rh_i_mutable_unlock(graph);
    return RH_OK;
}

static rh_status work(void *user, const rh_i_slice *slice)
{
    rh_i_fetching *fetching = user;
    if (fetching->asks_directory)
        return rh_i_router_relay(&fetching->router);
    const rh_graph *graph = fetching->lookup.graph;
    const id_group *group = group_at(fetching, slice->list);
    const rh_i_part_type *held = &graph->parts[slice->part]->types[group->type->index];
    rh_status status = RH_OK;
    double start = rh_i_now();
    for (const rh_fetch *fetch = group->fetches; fetch < group->fetches + group->fetch_count;
         fetch++) {
        if (group->op == RH_I_OP_MUTABLE_GET)
            status = deliver_created(fetching, fetch, slice);
        else
            deliver(fetching, fetch, slice->count, held->attrs[fetch->attr->index], slice->rows,
                    slice->items);
    }
    count_rows(fetching, group, RH_COUNTER_LOCAL_ROWS, slice->count, start);
    return status;
}

/* A created attribute, which other ranks keep than the stored ones, goes by itself. */
static bool share_group(const rh_i_cache *cache, const rh_fetch *a, const rh_fetch *b)
{
    return a->ids == b->ids && a->count == b->count && a->attr->info.type == b->attr->info.type &&
           a->attr->index >= 0 && b->attr->index >= 0 &&
           !rh_i_cache_rows(cache, a->attr) == !rh_i_cache_rows(cache, b->attr);
}

/* The route of the first of count fetches. Those that share it move up behind that one. */
static id_group gather_group(const rh_i_cache *cache, rh_fetch *fetches, size_t count)
{
    const rh_attr *attr = fetches->attr;
    id_group group = {fetches, 1, attr->info.type,
                      .op = attr->index < 0 ? RH_I_OP_MUTABLE_GET : RH_I_OP_ROWS,
                      .row_bytes = attr->stored->row_bytes};
    for (size_t i = 1; i < count; i++) {
        rh_fetch other = fetches[i];
        if (!share_group(cache, fetches, &other))
            continue;
        fetches[i] = fetches[group.fetch_count];
        fetches[group.fetch_count++] = other;
        group.row_bytes += other.attr->stored->row_bytes;
    }
    return group;
}

/* Give each route its stretch of the arrays, which have an entry for each of ids. */
static rh_status make_room(rh_i_fetching *fetching, size_t ids)
{
    size_t most_repeats = fetching->lookup.distinct ? 0 : ids;
    rh_i_address *addresses = rh_i_buffer_reset(&fetching->addresses, ids, sizeof *addresses);
    uint32_t *repeats = rh_i_buffer_reset(&fetching->repeats, most_repeats, 2 * sizeof *repeats);
    if (!addresses || !repeats)
        return RH_ERR_NOMEM;
    for (size_t i = 0, first = 0; first < ids; first += group_at(fetching, i++)->fetches->count) {
        id_group *group = group_at(fetching, i);
        group->addresses = addresses + first;
        if (most_repeats > 0) {
            group->repeats = repeats + first;
            group->originals = repeats + ids + first;
        }
    }
    return RH_OK;
}

static rh_status find_groups(rh_i_fetching *fetching, const rh_i_lookup *lookup)
{
    rh_fetch *fetches = rh_i_buffer_reset(&fetching->fetches, lookup->count, sizeof *fetches);
    id_group *groups = rh_i_buffer_reset(&fetching->groups, lookup->count, sizeof *groups);
    if (!fetches || !groups)
        return RH_ERR_NOMEM;
    size_t count = 0;
    for (size_t i = 0; i < lookup->count; i++)
        if (lookup->fetches[i].count > 0)
            fetches[count++] = lookup->fetches[i];

    size_t group_count = 0;
    size_t ids = 0;
    for (size_t first = 0; first < count; first += groups[group_count++].fetch_count) {
        groups[group_count] = gather_group(lookup->cache, fetches + first, count - first);
        ids += fetches[first].count;
    }
    fetching->groups.size = group_count * sizeof *groups;
    return make_room(fetching, ids);
}

rh_status rh_i_fetching_start(rh_i_fetching *fetching, const rh_i_lookup *lookup, bool held_only)
{
    static const rh_i_router_steps steps = {plan, pack, unpack, .work = work};
    fetching->lookup = *lookup;
    fetching->lookup.fetches = NULL;
    fetching->held_only = held_only;

    rh_i_router *router = &fetching->router;
    router->graph = lookup->graph;
    router->steps = &steps;
    router->user = fetching;
    router->passes = 1;
    for (size_t i = 0; i < lookup->count && !held_only && !lookup->edges_by_address; i++)
        if (lookup->fetches[i].attr->info.type->kind == RH_EDGE)
            router->passes = 2;
    return find_groups(fetching, lookup);
}

void rh_i_fetching_free(rh_i_fetching *fetching)
{
    rh_i_router_free(&fetching->router);
    rh_i_buffer_free(&fetching->fetches);
    rh_i_buffer_free(&fetching->groups);
    rh_i_buffer_free(&fetching->addresses);
    rh_i_buffer_free(&fetching->repeats);
    rh_i_buffer_free(&fetching->remote);
    rh_i_buffer_free(&fetching->scratch);
}
