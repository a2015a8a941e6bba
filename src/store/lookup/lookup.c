/* Looking up rows. Fetches with the same ids form a group, which is one list of the exchange. A row
 * held here is copied once, straight to the output. Of the rest, those in the cache are copied from
 * it, and each other id is asked for once; its repeats are filled in after the group's last reply.
 */
#include "store/lookup/lookup.h"

#include <inttypes.h>
#include <string.h>

#include "base/clock.h"
#include "store/graph/rows.h"
#include "store/mutable/mutable_attr.h"
#include "util/random.h"

typedef struct id_group {
    const rh_fetch *fetches;
    size_t fetch_count;
    const rh_type_info *type;
    rh_i_topic topic; /* For the directory. */
    const rh_i_op *op;
    size_t row_bytes; /* Of all its attributes together. */
    rh_i_address *addresses;
    /* Item repeats[i] takes the row of item originals[i], once no reply is awaited. */
    uint32_t *repeats;
    uint32_t *originals;
    size_t repeat_count;
    size_t awaited;
} id_group;

/* A lookup under way. The graph keeps idle ones, so that steady lookups allocate nothing. */
typedef struct lookup_state {
    rh_i_lookup lookup; /* Without its fetches. */
    bool held_only;     /* An id that is held elsewhere is an error. */

    rh_i_buffer fetches; /* Those with any ids, by group. */
    rh_i_buffer groups;
    rh_i_buffer addresses;       /* Of every group's ids. */
    rh_i_buffer repeats;         /* Of every group. */
    rh_i_buffer remote, scratch; /* For filtering one group. */
} lookup_state;

/* The extra bytes list attributes by index, and the reply has the rows of each in turn. */
static rh_status serve_rows(rh_graph *graph, const rh_i_op_request *request, rh_i_buffer *reply)
{
    if (request->type == RH_I_NO_TYPE)
        return rh_i_malformed("rows of no type");
    const rh_i_type *type = &graph->schema->types[request->type];
    const rh_i_part_type *held = &graph->parts[request->part]->types[request->type];
    const uint32_t *indexes = (const uint32_t *)request->extra.data;
    double start = rh_i_now();
    for (size_t i = 0; i < request->extra.size / sizeof *indexes; i++) {
        if (indexes[i] >= (uint32_t)type->info.attr_count)
            return rh_i_malformed("no such attribute");
        const rh_attr_info *form = &type->attrs[indexes[i]];
        void *out = rh_i_buffer_extend(reply, request->count, form->row_bytes);
        if (!out)
            return RH_ERR_NOMEM;
        rh_i_rows_move(&(rh_i_move){form, form, request->count, held->attrs[indexes[i]],
                                    request->rows, out, .thread_pool = request->thread_pool});
    }
    rh_i_count_seconds(graph->world, RH_COUNTER_GATHER_SECONDS, rh_i_now() - start);
    return RH_OK;
}

const rh_i_op rh_i_op_rows = {serve_rows, RH_I_REACH_HOLDERS};

static size_t group_count(const lookup_state *state)
{
    return state->groups.size / sizeof(id_group);
}

static id_group *group_at(const lookup_state *state, size_t index)
{
    return (id_group *)state->groups.data + index;
}

static rh_i_ids narrow(const uint32_t *rows)
{
    return (rh_i_ids){rows, false};
}

static void count_rows(const lookup_state *state, const id_group *group, rh_counter counter,
                       size_t count, double start)
{
    rh_world *world = state->lookup.graph->world;
    rh_i_count(world, counter, count * group->fetch_count);
    rh_i_count_seconds(world, RH_COUNTER_GATHER_SECONDS, rh_i_now() - start);
}

static void deliver(const lookup_state *state, const rh_fetch *fetch, size_t count,
                    const void *stored, rh_i_ids rows, const uint32_t *items)
{
    const rh_attr *attr = fetch->attr;
    rh_i_rows_move(&(rh_i_move){attr->stored, &attr->info, count, stored, rows, fetch->rows,
                                narrow(items), fetch->count, state->lookup.thread_pool});
}

/* List the items that another rank must serve. */
static size_t list_remote(const rh_graph *graph, const id_group *group, uint32_t *remote)
{
    const rh_i_address *addresses = group->addresses;
    const bool *holds = group->op == &rh_i_op_rows ? graph->holds : NULL;
    size_t count = 0;
    for (size_t i = 0, items = group->fetches->count; i < items; i++) {
        int part = rh_i_address_place(addresses[i]).part;
        remote[count] = (uint32_t)i;
        count += addresses[i] != RH_I_NOWHERE &&
                 !(holds ? holds[part] : rh_i_graph_reaches(graph, group->op->reach, part));
    }
    return count;
}

/* Deliver the cached ones among *count remote items, and leave the rest. */
static rh_status use_cache(lookup_state *state, id_group *group, uint32_t *remote, size_t *count)
{
    const rh_i_cache *cache = state->lookup.cache;
    const rh_i_cache_word *words = cache->types[group->type->index].words;
    uint32_t *hits = rh_i_buffer_reset(&state->scratch, *count, 2 * sizeof *hits);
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
        deliver(state, fetch, hit_count, rh_i_cache_rows(cache, fetch->attr), narrow(rows), hits);
    count_rows(state, group, RH_COUNTER_CACHED_ROWS, hit_count, start);
    return RH_OK;
}

/* Set aside each remote item whose address came before, through a table with open addressing. */
static rh_status find_repeats(lookup_state *state, id_group *group, const uint32_t *remote,
                              size_t count)
{
    unsigned shift = (unsigned)__builtin_clzll(count) - 2; /* So that under a quarter fills. */
    size_t mask = UINT64_MAX >> shift;
    uint32_t *table = rh_i_buffer_reset(&state->scratch, mask + 1, sizeof *table);
    if (!table)
        return RH_ERR_NOMEM;
    memset(table, 0xff, state->scratch.size);
    rh_i_address *addresses = group->addresses;
    for (size_t i = 0; i < count; i++) {
        uint32_t item = remote[i];
        size_t slot = rh_i_scramble((uint64_t)addresses[item]) >> shift;
        while (table[slot] != UINT32_MAX && addresses[table[slot]] != addresses[item])
            slot = (slot + 1) & mask;
        if (table[slot] == UINT32_MAX) {
            table[slot] = item;
        } else {
            group->originals[group->repeat_count] = table[slot];
            group->repeats[group->repeat_count++] = item;
            addresses[item] = RH_I_NOWHERE;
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

/* Take out of a group's addresses those that need not travel. */
static rh_status filter_remote(lookup_state *state, id_group *group)
{
    const rh_i_lookup *lookup = &state->lookup;
    const rh_graph *graph = lookup->graph;
    bool cached = rh_i_cache_rows(lookup->cache, group->fetches->attr) != NULL;
    bool all_here = group->op == &rh_i_op_rows && graph->held_count == graph->schema->part_count;
    if (all_here || (lookup->distinct && !cached))
        return RH_OK;
    uint32_t *remote = rh_i_buffer_reset(&state->remote, group->fetches->count, sizeof *remote);
    if (!remote)
        return RH_ERR_NOMEM;
    size_t count = list_remote(graph, group, remote);
    if (count > 0 && state->held_only)
        return held_elsewhere(group, remote[0]);
    rh_status status = cached ? use_cache(state, group, remote, &count) : RH_OK;
    if (status == RH_OK && count > 1 && !lookup->distinct)
        status = find_repeats(state, group, remote, count);
    return status;
}

static rh_status locate(lookup_state *state, id_group *group)
{
    rh_graph *graph = state->lookup.graph;
    const rh_id *ids = group->fetches->ids;
    size_t count = group->fetches->count;
    if (group->type->kind == RH_NODE)
        return rh_i_graph_locate(graph, group->type->index, ids, count, group->addresses);
    if (state->lookup.edges_by_address)
        memcpy(group->addresses, ids, count * sizeof *ids);
    if (!state->held_only)
        return RH_OK;
    rh_status status =
        rh_i_held_edges_locate(graph, group->type->index, ids, count, group->addresses);
    for (size_t i = 0; status == RH_OK && i < count; i++)
        if (group->addresses[i] == RH_I_NOWHERE)
            return held_elsewhere(group, i);
    return status;
}

/* A group of nodes adds an empty list, so that lists keep the numbers of their groups. */
static rh_status plan_directory(void *user, rh_i_router *router)
{
    const lookup_state *state = user;
    rh_status status = RH_OK;
    for (size_t i = 0; status == RH_OK && i < group_count(state); i++) {
        id_group *group = group_at(state, i);
        size_t edges = group->type->kind == RH_EDGE ? group->fetches->count : 0;
        status = edges > 0 ? rh_i_directory_route(router, &group->topic, group->fetches->ids, edges,
                                                  group->addresses)
                           : rh_i_route(router, &(rh_i_item_list){.count = 0});
    }
    return status;
}

static rh_status unpack_addresses(void *state, const rh_i_slice *slice, rh_i_bytes reply)
{
    return rh_i_reply_scatter(slice, reply, sizeof(rh_i_address),
                              group_at(state, slice->list)->addresses);
}

static rh_status plan_rows(void *state, rh_i_router *router)
{
    rh_status status = RH_OK;
    for (size_t i = 0; status == RH_OK && i < group_count(state); i++) {
        id_group *group = group_at(state, i);
        rh_i_item_list list = {group->op, group->type->index, group->fetches->count,
                               .addresses = group->addresses, .item_bytes = group->row_bytes};
        status = locate(state, group);
        if (status == RH_OK)
            status = filter_remote(state, group);
        if (status == RH_OK)
            status = rh_i_route(router, &list);
    }
    return status;
}

static rh_status pack_attrs(void *state, const rh_i_slice *slice, rh_i_buffer *request)
{
    const id_group *group = group_at(state, slice->list);
    if (group->op != &rh_i_op_rows) {
        rh_i_mutable_key key = rh_i_mutable_key_of(group->fetches->attr);
        return rh_i_buffer_append(request, &key, sizeof key);
    }
    uint32_t *indexes = rh_i_buffer_extend(request, group->fetch_count, sizeof *indexes);
    for (size_t i = 0; indexes && i < group->fetch_count; i++)
        indexes[i] = (uint32_t)group->fetches[i].attr->index;
    return indexes ? RH_OK : RH_ERR_NOMEM;
}

static rh_status unpack_rows(void *user, const rh_i_slice *slice, rh_i_bytes reply)
{
    const lookup_state *state = user;
    id_group *group = group_at(state, slice->list);
    double start = rh_i_now();
    bool last = group->repeat_count > 0 && (group->awaited -= slice->count) == 0;
    for (const rh_fetch *fetch = group->fetches; fetch < group->fetches + group->fetch_count;
         fetch++) {
        const void *rows = rh_i_bytes_take(&reply, slice->count, fetch->attr->stored->row_bytes);
        if (!rows)
            return RH_ERR_FORMAT;
        deliver(state, fetch, slice->count, rows, RH_I_IN_ORDER, slice->items);
        const rh_attr_info *form = &fetch->attr->info;
        if (last)
            rh_i_rows_move(&(rh_i_move){
                form, form, group->repeat_count, fetch->rows, narrow(group->originals), fetch->rows,
                narrow(group->repeats), fetch->count, state->lookup.thread_pool});
    }
    count_rows(state, group, RH_COUNTER_REMOTE_ROWS, slice->count, start);
    return RH_OK;
}

static rh_status copy_held_rows(void *user, const rh_i_slice *slice)
{
    const lookup_state *state = user;
    rh_graph *graph = state->lookup.graph;
    const id_group *group = group_at(state, slice->list);
    const rh_i_part_type *held = &graph->parts[slice->part]->types[group->type->index];
    rh_i_mutable_key key = rh_i_mutable_key_of(group->fetches->attr);
    bool created = group->op != &rh_i_op_rows;
    void *rows = NULL;
    rh_status status = created ? rh_i_mutable_lock(graph, &key, slice->part, false, &rows) : RH_OK;
    if (status != RH_OK)
        return status;
    double start = rh_i_now();
    for (const rh_fetch *fetch = group->fetches; fetch < group->fetches + group->fetch_count;
         fetch++)
        deliver(state, fetch, slice->count, created ? rows : held->attrs[fetch->attr->index],
                slice->rows, slice->items);
    if (created)
        rh_i_mutable_unlock(graph);
    count_rows(state, group, RH_COUNTER_LOCAL_ROWS, slice->count, start);
    return RH_OK;
}

/* A created attribute, which other ranks keep than the stored ones, goes by itself. */
static bool share_group(const rh_i_cache *cache, const rh_fetch *a, const rh_fetch *b)
{
    return a->ids == b->ids && a->count == b->count && a->attr->info.type == b->attr->info.type &&
           a->attr->index >= 0 && b->attr->index >= 0 &&
           !rh_i_cache_rows(cache, a->attr) == !rh_i_cache_rows(cache, b->attr);
}

static size_t alignment_of(const rh_fetch *fetch)
{
    size_t row_bytes = fetch->attr->stored->row_bytes;
    return row_bytes & -row_bytes;
}

/* The group of the first of count fetches, whose members move to the front. They go by falling
 * alignment, so that a reply needs no padding between attributes. */
static id_group gather_group(const rh_i_cache *cache, rh_fetch *fetches, size_t count)
{
    const rh_attr *attr = fetches->attr;
    id_group group = {fetches,
                      1,
                      attr->info.type,
                      {attr->info.type->index, 0},
                      .op = attr->index < 0 ? &rh_i_op_mutable_get : &rh_i_op_rows,
                      .row_bytes = attr->stored->row_bytes};
    for (size_t i = 1; i < count; i++) {
        rh_fetch other = fetches[i];
        if (!share_group(cache, fetches, &other))
            continue;
        fetches[i] = fetches[group.fetch_count];
        size_t at = group.fetch_count++;
        for (; at > 0 && alignment_of(&fetches[at - 1]) < alignment_of(&other); at--)
            fetches[at] = fetches[at - 1];
        fetches[at] = other;
        group.row_bytes += other.attr->stored->row_bytes;
    }
    return group;
}

/* Give each group its stretch of the arrays, which have an entry for each of ids. */
static rh_status make_room(lookup_state *state, size_t ids)
{
    size_t most_repeats = state->lookup.distinct ? 0 : ids;
    rh_i_address *addresses = rh_i_buffer_reset(&state->addresses, ids, sizeof *addresses);
    uint32_t *repeats = rh_i_buffer_reset(&state->repeats, most_repeats, 2 * sizeof *repeats);
    if (!addresses || !repeats)
        return RH_ERR_NOMEM;
    for (size_t i = 0, first = 0; first < ids; first += group_at(state, i++)->fetches->count) {
        id_group *group = group_at(state, i);
        group->addresses = addresses + first;
        if (most_repeats > 0) {
            group->repeats = repeats + first;
            group->originals = repeats + ids + first;
        }
    }
    return RH_OK;
}

static rh_status find_groups(lookup_state *state, const rh_i_lookup *lookup)
{
    rh_fetch *fetches = rh_i_buffer_reset(&state->fetches, lookup->count, sizeof *fetches);
    id_group *groups = rh_i_buffer_reset(&state->groups, lookup->count, sizeof *groups);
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
    state->groups.size = group_count * sizeof *groups;
    return make_room(state, ids);
}

static rh_status check_fetch(const rh_i_lookup *lookup, const rh_fetch *fetch)
{
    if (!fetch->attr)
        return rh_i_missing(lookup->call, "an attribute");
    if (fetch->attr->graph != lookup->graph)
        return rh_i_fail(RH_ERR_ARGUMENT, "%s takes attributes of one graph, and '%s' is another's",
                         lookup->call, fetch->attr->info.name);
    if (fetch->count > 0 && (!fetch->ids || (!fetch->rows && fetch->attr->info.row_bytes > 0)))
        return rh_i_missing(lookup->call, "ids and rows");
    rh_status status = rh_i_check_item_count(fetch->count);
    return status == RH_OK ? rh_i_attr_check_alive(fetch->attr) : status;
}

static rh_i_signature signature_of(const rh_i_lookup *lookup, rh_status status)
{
    rh_i_signature signature = {lookup->call, NULL, lookup->edges_by_address};
    if (lookup->attrs_differ)
        return signature;
    for (size_t i = 0; status == RH_OK && i < lookup->count; i++)
        signature.digest = rh_i_subkey(signature.digest, lookup->fetches[i].attr->tag);
    if (status == RH_OK && lookup->count > 0)
        signature.subject = lookup->fetches->attr->info.name;
    return signature;
}

static void free_buffers(void *object)
{
    lookup_state *state = object;
    rh_i_buffer *buffers[] = {&state->fetches, &state->groups, &state->addresses,
                              &state->repeats, &state->remote, &state->scratch};
    for (size_t i = 0; i < RH_I_COUNT_OF(buffers); i++)
        rh_i_buffer_free(buffers[i]);
}

static void finish(void *user, rh_status outcome)
{
    (void)outcome;
    lookup_state *state = user;
    if (!state)
        return;
    rh_graph *graph = state->lookup.graph;
    rh_i_pool_give(&graph->lookups, state, free_buffers);
    rh_i_graph_release(graph);
}

/* Describe the lookup as an exchange, whose user is to be given to finish() in any case. The ids
 * are checked as it runs. */
static rh_status prepare(const rh_i_lookup *lookup, bool held_only, rh_status status,
                         rh_i_exchange *out)
{
    static const rh_i_phase phases[] = {
        {plan_directory, .unpack = unpack_addresses},
        {plan_rows, pack_attrs, unpack_rows, copy_held_rows, .streamed = true},
    };
    bool has_edges = lookup->attrs_differ;
    for (size_t i = 0; status == RH_OK && i < lookup->count; i++) {
        status = check_fetch(lookup, &lookup->fetches[i]);
        has_edges |= status == RH_OK && lookup->fetches[i].attr->info.type->kind == RH_EDGE;
    }
    *out = (rh_i_exchange){.signature = signature_of(lookup, status)};
    if (status != RH_OK)
        return status;
    lookup_state *state = rh_i_pool_take(&lookup->graph->lookups, sizeof *state);
    if (!state)
        return RH_ERR_NOMEM;
    rh_i_graph_retain(lookup->graph);
    state->lookup = *lookup;
    state->lookup.fetches = NULL;
    state->held_only = held_only;

    bool asks_directory = has_edges && !held_only && !lookup->edges_by_address;
    *out = rh_i_graph_exchange(lookup->graph, out->signature, phases + !asks_directory,
                               1 + asks_directory, state);
    out->thread_pool = lookup->thread_pool;
    return find_groups(state, lookup);
}

rh_status rh_i_lookup_run(rh_i_channel *channel, const rh_i_lookup *lookup, rh_status status)
{
    rh_i_exchange exchange;
    status = prepare(lookup, false, status, &exchange);
    status = rh_i_exchange_run(channel, &exchange, status);
    finish(exchange.user, status);
    return status;
}

rh_status rh_i_lookup_rows(rh_i_channel *channel, const char *call, const rh_attr *attr,
                           const rh_id *ids, size_t count, void *rows)
{
    rh_fetch fetch = {attr, ids, count, rows};
    return rh_i_lookup_run(channel, &(rh_i_lookup){attr->graph, call, &fetch, .count = 1}, RH_OK);
}

/* Any attribute names the graph. Without one there is no world to share a failure with. */
static rh_status describe(const rh_fetch *fetches, size_t count, rh_i_lookup *lookup)
{
    for (size_t i = 0; fetches && i < count; i++) {
        if (fetches[i].attr) {
            *lookup = (rh_i_lookup){fetches[i].attr->graph, "rh_lookup", fetches, .count = count};
            return RH_OK;
        }
    }
    return rh_i_fail(RH_ERR_ARGUMENT, "a lookup needs an attribute, even with no ids");
}

rh_status rh_lookup_many(const rh_fetch *fetches, size_t count)
{
    rh_i_lookup lookup;
    rh_status status = describe(fetches, count, &lookup);
    if (status != RH_OK)
        return status;
    RH_I_LOCK_EXCHANGE(lookup.graph->world);
    return rh_i_lookup_run(rh_i_world_channel(lookup.graph->world), &lookup, RH_OK);
}

rh_status rh_lookup(const rh_attr *attr, const rh_id *ids, size_t count, void *rows)
{
    return rh_lookup_many(&(rh_fetch){attr, ids, count, rows}, 1);
}

rh_status rh_lookup_many_begin(const rh_fetch *fetches, size_t count, rh_request **request)
{
    if (request)
        *request = NULL;
    rh_i_lookup lookup;
    rh_status status = describe(fetches, count, &lookup);
    if (status != RH_OK)
        return status;
    RH_I_LOCK_EXCHANGE(lookup.graph->world);
    rh_i_channel *channel = rh_i_world_channel(lookup.graph->world);
    if (!request)
        return rh_i_lookup_run(channel, &lookup, rh_i_missing("beginning a lookup", "a request"));
    rh_i_exchange exchange;
    status = prepare(&lookup, false, RH_OK, &exchange);
    return rh_i_exchange_begin(channel, &exchange, status, finish, request);
}

rh_status rh_lookup_begin(const rh_attr *attr, const rh_id *ids, size_t count, void *rows,
                          rh_request **request)
{
    return rh_lookup_many_begin(&(rh_fetch){attr, ids, count, rows}, 1, request);
}

rh_status rh_lookup_local(const rh_attr *attr, const rh_id *ids, size_t count, void *rows)
{
    rh_fetch fetch = {attr, ids, count, rows};
    rh_i_lookup lookup;
    rh_status status = describe(&fetch, 1, &lookup);
    if (status != RH_OK)
        return status;
    lookup.call = __func__;
    rh_i_exchange exchange;
    status = prepare(&lookup, true, RH_OK, &exchange);
    if (status == RH_OK)
        status = rh_i_exchange_run_local(lookup.graph->world, &exchange);
    finish(exchange.user, status);
    return status;
}
