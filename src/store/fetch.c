/* Fetches with the same ids share a route, which is one group of the errand. A row held here is
 * copied once, straight to the output. Of the rest, those in the cache are copied from it, and each
 * other id is asked for once; its repeats are filled in when the route's last answer has come. */
#include "store/fetch.h"

#include <inttypes.h>
#include <string.h>

#include "base/clock.h"
#include "base/random.h"
#include "store/cache.h"
#include "store/directory.h"
#include "store/inquiry.h"
#include "store/rows.h"
#include "store/tables.h"

typedef struct route {
    const rh_fetch *fetches;
    size_t fetch_count;
    const rh_type_info *type;
    rh_i_kind kind;
    size_t row_bytes; /* Of all its attributes together. */
    rh_i_address *addresses;
    /* Item repeats[i] takes the row of item originals[i], once no answer is awaited. */
    uint32_t *repeats;
    uint32_t *originals;
    size_t repeat_count;
    size_t awaited;
} route;

static route *route_at(const rh_i_fetching *fetching, size_t index)
{
    return (route *)fetching->routes.data + index;
}

static rh_i_ids narrow(const uint32_t *rows)
{
    return (rh_i_ids){rows, false};
}

static void count_rows(const rh_i_fetching *fetching, const route *way, rh_counter counter,
                       size_t count, double start)
{
    rh_world *world = fetching->lookup.graph->world;
    rh_i_count(world, counter, count * way->fetch_count);
    rh_i_count_seconds(world, RH_COUNTER_GATHER_SECONDS, rh_i_now() - start);
}

static void deliver(const rh_i_fetching *fetching, const rh_fetch *fetch, size_t count,
                    const void *stored, rh_i_ids rows, const uint32_t *items)
{
    const rh_attr *attr = fetch->attr;
    rh_i_rows_move(&(rh_i_move){attr->stored, &attr->info, count, stored, rows, fetch->rows,
                                narrow(items), fetch->count, fetching->lookup.crew});
}

static void fill_repeats(const rh_i_fetching *fetching, const route *way, const rh_fetch *fetch)
{
    const rh_attr_info *form = &fetch->attr->info;
    rh_i_rows_move(&(rh_i_move){form, form, way->repeat_count, fetch->rows, narrow(way->originals),
                                fetch->rows, narrow(way->repeats), fetch->count,
                                fetching->lookup.crew});
}

/* List the items that another rank must answer for. */
static size_t list_remote(const rh_graph *graph, const route *way, uint32_t *remote)
{
    rh_i_reach reach = rh_i_kind_reach(way->kind);
    size_t count = 0;
    for (size_t i = 0; i < way->fetches->count; i++) {
        rh_i_address address = way->addresses[i];
        remote[count] = (uint32_t)i;
        count += address != RH_I_NOWHERE &&
                 !rh_i_graph_reaches(graph, reach, rh_i_address_place(address).part);
    }
    return count;
}

/* Deliver the cached ones among *count remote items, and leave the rest. */
static rh_status use_cache(rh_i_fetching *fetching, route *way, uint32_t *remote, size_t *count)
{
    const rh_i_cache *cache = fetching->lookup.cache;
    const rh_i_cache_word *words = cache->types[way->type->index].words;
    uint32_t *hits = rh_i_buffer_reset(&fetching->scratch, *count, 2 * sizeof *hits);
    if (!hits)
        return RH_ERR_NOMEM;
    uint32_t *rows = hits + *count;
    size_t hit_count = 0;
    for (size_t i = 0; i < *count; i++) {
        uint32_t item = hits[hit_count] = remote[i - hit_count] = remote[i];
        hit_count += rh_i_cache_find(words, way->fetches->ids[item], &rows[hit_count]);
    }
    *count -= hit_count;
    for (size_t i = 0; i < hit_count; i++)
        way->addresses[hits[i]] = RH_I_NOWHERE;

    double start = rh_i_now();
    for (const rh_fetch *fetch = way->fetches; fetch < way->fetches + way->fetch_count; fetch++)
        deliver(fetching, fetch, hit_count, rh_i_cache_rows(cache, fetch->attr), narrow(rows),
                hits);
    count_rows(fetching, way, RH_COUNTER_CACHED_ROWS, hit_count, start);
    return RH_OK;
}

/* Set aside each remote item whose address came before, through a table with open addressing. */
static rh_status find_repeats(rh_i_fetching *fetching, route *way, const uint32_t *remote,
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
        rh_i_address address = way->addresses[remote[i]];
        size_t slot = rh_i_scramble((uint64_t)address) >> shift;
        while (table[slot] != empty && way->addresses[table[slot]] != address)
            slot = (slot + 1) & mask;
        if (table[slot] == empty) {
            table[slot] = remote[i];
        } else {
            way->originals[way->repeat_count] = table[slot];
            way->repeats[way->repeat_count++] = remote[i];
            way->addresses[remote[i]] = RH_I_NOWHERE;
        }
    }
    way->awaited = count - way->repeat_count;
    return RH_OK;
}

static rh_status held_elsewhere(const route *way, size_t item)
{
    return rh_i_fail(RH_ERR_RANGE, "%s %" PRId64 " of type '%s' is held by another rank",
                     rh_i_type_noun(way->type), way->fetches->ids[item], way->type->name);
}

/* Take out of a route's addresses those that need not travel. */
static rh_status sift(rh_i_fetching *fetching, route *way)
{
    const rh_i_lookup *lookup = &fetching->lookup;
    const rh_graph *graph = lookup->graph;
    bool cached = rh_i_cache_rows(lookup->cache, way->fetches->attr) != NULL;
    bool all_here = way->kind == RH_I_KIND_ROWS && graph->held_count == graph->schema->part_count;
    if (all_here || (lookup->distinct && !cached))
        return RH_OK;
    uint32_t *remote = rh_i_buffer_reset(&fetching->remote, way->fetches->count, sizeof *remote);
    if (!remote)
        return RH_ERR_NOMEM;
    size_t count = list_remote(graph, way, remote);
    if (count > 0 && fetching->held_only)
        return held_elsewhere(way, remote[0]);
    rh_status status = cached ? use_cache(fetching, way, remote, &count) : RH_OK;
    if (status == RH_OK && count > 1 && !lookup->distinct)
        status = find_repeats(fetching, way, remote, count);
    return status;
}

static rh_status locate(rh_i_fetching *fetching, route *way)
{
    rh_graph *graph = fetching->lookup.graph;
    const rh_id *ids = way->fetches->ids;
    size_t count = way->fetches->count;
    if (way->type->kind == RH_NODE)
        return rh_i_graph_locate(graph, way->type->index, ids, count, way->addresses);
    if (fetching->lookup.edges_by_address)
        memcpy(way->addresses, ids, count * sizeof *ids);
    if (!fetching->held_only)
        return RH_OK;
    rh_status status = rh_i_held_edges_locate(graph, way->type->index, ids, count, way->addresses);
    for (size_t i = 0; status == RH_OK && i < count; i++)
        if (way->addresses[i] == RH_I_NOWHERE)
            return held_elsewhere(way, i);
    return status;
}

static rh_status plan_rows(rh_i_fetching *fetching, route *way)
{
    rh_status status = locate(fetching, way);
    if (status == RH_OK)
        status = sift(fetching, way);
    rh_i_group group = {way->kind, way->type->index, way->fetches->count,
                        .addresses = way->addresses, .item_bytes = way->row_bytes};
    return status == RH_OK ? rh_i_errand_add(&fetching->errand, &group) : status;
}

/* A route over nodes adds an empty group, so that groups keep the numbers of their routes. */
static rh_status plan_directory(rh_i_fetching *fetching, route *way)
{
    const rh_fetch *fetch = way->fetches;
    if (way->type->kind == RH_NODE)
        return rh_i_errand_add(&fetching->errand, &(rh_i_group){.count = 0});
    return rh_i_directory_ask(&fetching->errand, way->type->index, fetch->ids, fetch->count,
                              way->addresses);
}

static rh_status plan(void *user, int pass)
{
    rh_i_fetching *fetching = user;
    fetching->asks_directory = pass + 1 < fetching->errand.passes;
    rh_status status = RH_OK;
    for (size_t i = 0; status == RH_OK && i < fetching->routes.size / sizeof(route); i++)
        status = fetching->asks_directory ? plan_directory(fetching, route_at(fetching, i))
                                          : plan_rows(fetching, route_at(fetching, i));
    return status;
}

static rh_status pack(void *user, const rh_i_run *run, rh_i_buffer *request)
{
    const rh_i_fetching *fetching = user;
    const route *way = route_at(fetching, run->group);
    if (fetching->asks_directory)
        return rh_i_buffer_append(request, &(rh_i_topic){way->type->index, 0}, sizeof(rh_i_topic));
    if (way->kind == RH_I_KIND_TABLE_GET) {
        rh_i_table_key key = rh_i_table_key_of(way->fetches->attr);
        return rh_i_buffer_append(request, &key, sizeof key);
    }
    uint32_t *indexes = rh_i_buffer_extend(request, way->fetch_count, sizeof *indexes);
    for (size_t i = 0; indexes && i < way->fetch_count; i++)
        indexes[i] = (uint32_t)way->fetches[i].attr->index;
    return indexes ? RH_OK : RH_ERR_NOMEM;
}

/* The extra bytes list attributes by index. The answer has the rows of each in turn, padded. */
rh_status rh_i_answer_rows(rh_graph *graph, const rh_i_question *question, rh_i_buffer *reply)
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
                                    .crew = asker ? asker->lookup.crew : NULL});
        if (rh_i_buffer_pad(reply, RH_I_WORD) != RH_OK)
            return RH_ERR_NOMEM;
    }
    rh_i_count_seconds(graph->world, RH_COUNTER_GATHER_SECONDS, rh_i_now() - start);
    return RH_OK;
}

static rh_status unpack(void *user, const rh_i_run *run, rh_i_bytes answer)
{
    const rh_i_fetching *fetching = user;
    route *way = route_at(fetching, run->group);
    if (fetching->asks_directory)
        return rh_i_answer_place(run, answer, sizeof *way->addresses, way->addresses);
    double start = rh_i_now();
    bool last = way->repeat_count > 0 && (way->awaited -= run->count) == 0;
    for (const rh_fetch *fetch = way->fetches; fetch < way->fetches + way->fetch_count; fetch++) {
        const void *rows = rh_i_take_padded(&answer, run->count * fetch->attr->stored->row_bytes);
        if (!rows)
            return RH_ERR_FORMAT;
        deliver(fetching, fetch, run->count, rows, RH_I_IN_ORDER, run->items);
        if (last)
            fill_repeats(fetching, way, fetch);
    }
    count_rows(fetching, way, RH_COUNTER_REMOTE_ROWS, run->count, start);
    return RH_OK;
}

static rh_status deliver_created(const rh_i_fetching *fetching, const rh_fetch *fetch,
                                 const rh_i_run *run)
{
    const rh_graph *graph = fetching->lookup.graph;
    rh_i_table_key key = rh_i_table_key_of(fetch->attr);
    void *rows = NULL;
    rh_status status = rh_i_table_lock(graph, &key, run->part, false, &rows);
    if (status != RH_OK)
        return status;
    deliver(fetching, fetch, run->count, rows, run->rows, run->items);
    rh_i_table_unlock(graph);
    return RH_OK;
}

static rh_status work(void *user, const rh_i_run *run)
{
    rh_i_fetching *fetching = user;
    if (fetching->asks_directory)
        return rh_i_errand_relay(&fetching->errand);
    const rh_graph *graph = fetching->lookup.graph;
    const route *way = route_at(fetching, run->group);
    const rh_i_part_type *held = &graph->parts[run->part]->types[way->type->index];
    rh_status status = RH_OK;
    double start = rh_i_now();
    for (const rh_fetch *fetch = way->fetches; fetch < way->fetches + way->fetch_count; fetch++) {
        if (way->kind == RH_I_KIND_TABLE_GET)
            status = deliver_created(fetching, fetch, run);
        else
            deliver(fetching, fetch, run->count, held->attrs[fetch->attr->index], run->rows,
                    run->items);
    }
    count_rows(fetching, way, RH_COUNTER_LOCAL_ROWS, run->count, start);
    return status;
}

/* A created attribute, which other ranks keep than the stored ones, goes by itself. */
static bool share_route(const rh_i_cache *cache, const rh_fetch *a, const rh_fetch *b)
{
    return a->ids == b->ids && a->count == b->count && a->attr->info.type == b->attr->info.type &&
           a->attr->index >= 0 && b->attr->index >= 0 &&
           !rh_i_cache_rows(cache, a->attr) == !rh_i_cache_rows(cache, b->attr);
}

/* The route of the first of count fetches. Those that share it move up behind that one. */
static route gather_route(const rh_i_cache *cache, rh_fetch *fetches, size_t count)
{
    const rh_attr *attr = fetches->attr;
    route way = {fetches, 1, attr->info.type,
                 .kind = attr->index < 0 ? RH_I_KIND_TABLE_GET : RH_I_KIND_ROWS,
                 .row_bytes = attr->stored->row_bytes};
    for (size_t i = 1; i < count; i++) {
        rh_fetch other = fetches[i];
        if (!share_route(cache, fetches, &other))
            continue;
        fetches[i] = fetches[way.fetch_count];
        fetches[way.fetch_count++] = other;
        way.row_bytes += other.attr->stored->row_bytes;
    }
    return way;
}

/* Give each route its stretch of the arrays, which have an entry for each of ids. */
static rh_status make_room(rh_i_fetching *fetching, size_t ids)
{
    size_t most_repeats = fetching->lookup.distinct ? 0 : ids;
    rh_i_address *addresses = rh_i_buffer_reset(&fetching->addresses, ids, sizeof *addresses);
    uint32_t *repeats = rh_i_buffer_reset(&fetching->repeats, most_repeats, 2 * sizeof *repeats);
    if (!addresses || !repeats)
        return RH_ERR_NOMEM;
    for (size_t i = 0, first = 0; first < ids; first += route_at(fetching, i++)->fetches->count) {
        route *way = route_at(fetching, i);
        way->addresses = addresses + first;
        if (most_repeats > 0) {
            way->repeats = repeats + first;
            way->originals = repeats + ids + first;
        }
    }
    return RH_OK;
}

static rh_status find_routes(rh_i_fetching *fetching, const rh_i_lookup *lookup)
{
    rh_fetch *fetches = rh_i_buffer_reset(&fetching->fetches, lookup->count, sizeof *fetches);
    route *routes = rh_i_buffer_reset(&fetching->routes, lookup->count, sizeof *routes);
    if (!fetches || !routes)
        return RH_ERR_NOMEM;
    size_t count = 0;
    for (size_t i = 0; i < lookup->count; i++)
        if (lookup->fetches[i].count > 0)
            fetches[count++] = lookup->fetches[i];

    size_t route_count = 0;
    size_t ids = 0;
    for (size_t first = 0; first < count; first += routes[route_count++].fetch_count) {
        routes[route_count] = gather_route(lookup->cache, fetches + first, count - first);
        ids += fetches[first].count;
    }
    fetching->routes.size = route_count * sizeof *routes;
    return make_room(fetching, ids);
}

rh_status rh_i_fetching_start(rh_i_fetching *fetching, const rh_i_lookup *lookup, bool held_only)
{
    static const rh_i_errand_steps steps = {plan, pack, unpack, .work = work};
    fetching->lookup = *lookup;
    fetching->lookup.fetches = NULL;
    fetching->held_only = held_only;

    rh_i_errand *errand = &fetching->errand;
    errand->graph = lookup->graph;
    errand->steps = &steps;
    errand->user = fetching;
    errand->passes = 1;
    for (size_t i = 0; i < lookup->count && !held_only && !lookup->edges_by_address; i++)
        if (lookup->fetches[i].attr->info.type->kind == RH_EDGE)
            errand->passes = 2;
    return find_routes(fetching, lookup);
}

void rh_i_fetching_free(rh_i_fetching *fetching)
{
    rh_i_errand_free(&fetching->errand);
    rh_i_buffer_free(&fetching->fetches);
    rh_i_buffer_free(&fetching->routes);
    rh_i_buffer_free(&fetching->addresses);
    rh_i_buffer_free(&fetching->repeats);
    rh_i_buffer_free(&fetching->remote);
    rh_i_buffer_free(&fetching->scratch);
}
