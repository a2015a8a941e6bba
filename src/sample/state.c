#include "sample/state.h"

#include <stdlib.h>
#include <string.h>

#include "util/random.h"

/* Either table holds a node's number plus one, and 0 where there is none. A hashed slot has half
 * of the hash above that, so that most probes need not look at the lists. */
enum { LOOK_AHEAD = 32, SLOTS_PER_NODE = 2 };

void rh_i_id_map_start(rh_i_id_map *id_map, int64_t id_count, rh_i_buffer *ids, rh_i_buffer *trees)
{
    *id_map = (rh_i_id_map){.ids = ids,
                            .trees = trees,
                            .id_count = (size_t)id_count,
                            .expected = id_map->needed,
                            .table = id_map->table};
}

void rh_i_id_map_free(rh_i_id_map *id_map)
{
    rh_i_buffer_free(&id_map->table);
}

/* A hashed table and its lists, in locals that the compiler can keep in registers. */
typedef struct hashed {
    uint64_t *table;
    size_t slots;
    rh_id *ids;
    int64_t *trees;
} hashed;

static hashed hashed_of(const rh_i_id_map *id_map)
{
    return (hashed){(uint64_t *)id_map->table.data, id_map->slots, (rh_id *)id_map->ids->data,
                    id_map->trees ? (int64_t *)id_map->trees->data : NULL};
}

static inline uint64_t hash_node(rh_id id, int64_t tree)
{
    return rh_i_scramble((uint64_t)id + (uint64_t)tree * RH_I_GOLDEN);
}

static inline size_t first_slot(const hashed *map, uint64_t hash)
{
    return (size_t)(((rh_i_uint128)hash * map->slots) >> 64);
}

/* The slot that holds a node, or the empty one where it belongs. */
static inline uint64_t *find_slot(const hashed *map, uint64_t hash, rh_id id, int64_t tree)
{
    for (size_t slot = first_slot(map, hash);; slot = slot + 1 < map->slots ? slot + 1 : 0) {
        uint64_t entry = map->table[slot];
        uint32_t number = (uint32_t)entry - 1;
        if (entry == 0 || (entry >> 32 == (uint32_t)hash && map->ids[number] == id &&
                           (!map->trees || map->trees[number] == tree)))
            return &map->table[slot];
    }
}

/* A node's number, which is fresh if it had none. */
static inline uint32_t find_or_put(const hashed *map, rh_id id, int64_t tree, uint32_t fresh)
{
    uint64_t hash = hash_node(id, tree);
    uint64_t *slot = find_slot(map, hash, id, tree);
    if (*slot == 0)
        *slot = hash << 32 | (fresh + 1);
    return (uint32_t)*slot - 1;
}

static uint32_t add_hashed(hashed map, uint32_t known, int64_t *ids, const int64_t *trees,
                           size_t count)
{
    for (size_t i = 0; i < count; i++) {
        size_t ahead = rh_i_min(i + LOOK_AHEAD, count - 1);
        uint64_t hash = hash_node(ids[ahead], map.trees ? trees[ahead] : 0);
        __builtin_prefetch(&map.table[first_slot(&map, hash)], 1);

        int64_t tree = map.trees ? trees[i] : 0;
        uint32_t number = find_or_put(&map, ids[i], tree, known);
        map.ids[known] = ids[i];
        if (map.trees)
            map.trees[known] = tree;
        known += number == known;
        ids[i] = number;
    }
    return known;
}

/* Free of branches, since whether a node is new cannot be predicted. */
static uint32_t add_indexed(uint32_t *table, rh_id *list, uint32_t known, int64_t *ids,
                            size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (i + LOOK_AHEAD < count)
            __builtin_prefetch(&table[ids[i + LOOK_AHEAD]], 1);
        rh_id id = ids[i];
        uint32_t entry = table[id];
        uint32_t is_new = entry == 0;
        list[known] = id;
        known += is_new;
        entry |= known & (0 - is_new);
        table[id] = entry;
        ids[i] = entry - 1;
    }
    return known;
}

/* Make a table with room for so many nodes, and enter the known ones. */
static rh_status rebuild(rh_i_id_map *id_map, size_t known, size_t room)
{
    size_t hashed_bytes = room * SLOTS_PER_NODE * sizeof(uint64_t);
    size_t indexed_bytes = id_map->id_count * sizeof(uint32_t);
    bool indexed = !id_map->trees && indexed_bytes <= hashed_bytes;
    void *table = rh_i_buffer_reset(&id_map->table, indexed ? indexed_bytes : hashed_bytes, 1);
    if (!table)
        return RH_ERR_NOMEM;
    memset(table, 0, id_map->table.size);
    id_map->slots = indexed ? 0 : room * SLOTS_PER_NODE;
    id_map->room = indexed ? SIZE_MAX : room;

    hashed map = hashed_of(id_map);
    for (uint32_t i = (uint32_t)known; indexed && i > 0; i--)
        ((uint32_t *)table)[map.ids[i - 1]] = i;
    for (uint32_t i = 0; !indexed && i < known; i++)
        find_or_put(&map, map.ids[i], map.trees ? map.trees[i] : 0, i);
    return RH_OK;
}

static rh_status make_room(rh_i_id_map *id_map, size_t known, size_t count)
{
    size_t most = known + (id_map->trees ? count : rh_i_min(count, id_map->id_count));
    if (most > RH_I_MAX_BATCH_NODES)
        return rh_i_fail(RH_ERR_LIMIT,
                         "a batch could reach %zu nodes of one type; the limit is %zu", most,
                         RH_I_MAX_BATCH_NODES);
    /* Every id is written one past the end before it is known to be new. */
    rh_status status = rh_i_buffer_reserve(id_map->ids, most + 1, sizeof(rh_id));
    if (status == RH_OK && id_map->trees)
        status = rh_i_buffer_reserve(id_map->trees, most + 1, sizeof(int64_t));
    /* Room for a batch like the last saves entering the known nodes again after each hop. */
    size_t room = rh_i_max(most > id_map->expected ? most + most / 4
                                                   : id_map->expected + id_map->expected / 8,
                           2 * id_map->room);
    if (status == RH_OK && most > id_map->room)
        status = rebuild(id_map, known, room);
    id_map->needed = rh_i_max(id_map->needed, most);
    return status;
}

rh_status rh_i_id_map_add(rh_i_id_map *id_map, int64_t *ids, const int64_t *trees, size_t count)
{
    size_t known = id_map->ids->size / sizeof(rh_id);
    rh_status status = count > 0 ? make_room(id_map, known, count) : RH_OK;
    if (status != RH_OK || count == 0)
        return status;

    if (id_map->slots > 0)
        known = add_hashed(hashed_of(id_map), (uint32_t)known, ids, trees, count);
    else
        known = add_indexed((uint32_t *)id_map->table.data, (rh_id *)id_map->ids->data,
                            (uint32_t)known, ids, count);
    id_map->ids->size = known * sizeof(rh_id);
    if (id_map->trees)
        id_map->trees->size = known * sizeof(int64_t);
    return RH_OK;
}

rh_status rh_i_id_map_find(rh_i_id_map *id_map, int64_t *ids, const int64_t *trees, size_t count)
{
    /* There is no table before the first add. */
    rh_status status = make_room(id_map, id_map->ids->size / sizeof(rh_id), 1);
    if (status != RH_OK)
        return status;

    hashed map = hashed_of(id_map);
    const uint32_t *indexed = (const uint32_t *)id_map->table.data;
    for (size_t i = 0; i < count; i++) {
        int64_t tree = map.trees ? trees[i] : 0;
        uint32_t entry = map.slots > 0
                             ? (uint32_t)*find_slot(&map, hash_node(ids[i], tree), ids[i], tree)
                             : indexed[ids[i]];
        ids[i] = (int64_t)entry - 1;
    }
    return RH_OK;
}

/* Putting a hop's replies in the order of the frontier, and numbering the nodes they reach. */

/* The new ends of an edge type's lists. addresses and trees are NULL where not kept. */
typedef struct lists {
    int64_t *sources;
    uint32_t *targets;
    rh_id *ids;
    rh_i_address *addresses;
    int64_t *trees;
} lists;

static rh_status extend_lists(rh_i_sample_state *state, int type, size_t count, lists *out)
{
    rh_i_batch_type *edges = &state->batch->types[type];
    *out = (lists){0};
    if (!(out->sources = rh_i_buffer_extend(&edges->ends, count, sizeof(int64_t))) ||
        !(out->targets =
              rh_i_buffer_extend(&state->types[type].targets, count, sizeof(uint32_t))) ||
        !(out->ids = rh_i_buffer_extend(&edges->ids, count, sizeof(rh_id))))
        return RH_ERR_NOMEM;
    if (state->plan->types[type].fetches &&
        !(out->addresses = rh_i_buffer_extend(&edges->addresses, count, sizeof(rh_i_address))))
        return RH_ERR_NOMEM;
    if (state->plan->options.disjoint &&
        !(out->trees = rh_i_buffer_reset(&state->spare, count, sizeof(int64_t))))
        return RH_ERR_NOMEM;
    return RH_OK;
}

static void unpack_records(const rh_i_sample_state *state, int type, lists out)
{
    const rh_i_type_state *edges = &state->types[type];
    const rh_i_drawn *drawn = (const rh_i_drawn *)edges->drawn.data;
    size_t fields = rh_i_record_fields(&edges->header.rule);
    int target_type = state->plan->types[type].info->target;
    size_t begin = state->types[target_type].begin;
    size_t end = state->types[target_type].end;
    size_t at = 0;
    for (size_t target = begin; target < end; target++, drawn++) {
        rh_i_ids records = {state->replies.data + drawn->offset, edges->header.rule.wide};
        for (size_t i = 0, count = drawn->count; i < count; i++, at++) {
            out.sources[at] = (int64_t)rh_i_ids_at(records, i * fields + RH_I_SOURCE);
            out.ids[at] = (rh_id)rh_i_ids_at(records, i * fields + RH_I_EDGE_ID);
            out.targets[at] = (uint32_t)target;
            if (out.addresses)
                out.addresses[at] = rh_i_address_of(
                    drawn->part, (int64_t)rh_i_ids_at(records, i * fields + RH_I_POSITION));
        }
    }
    const int64_t *trees = rh_i_int64s(&state->batch->types[target_type].trees);
    for (size_t i = 0; out.trees && i < at; i++)
        out.trees[i] = trees[out.targets[i]];
}

static void cut_lists(rh_i_sample_state *state, int type, size_t count)
{
    rh_i_batch_type *edges = &state->batch->types[type];
    edges->ids.size = edges->ends.size = count * sizeof(int64_t);
    edges->addresses.size = rh_i_min(edges->addresses.size, edges->ids.size);
    state->types[type].targets.size = count * sizeof(uint32_t);
}

static size_t keep_inner_edges(lists all, size_t count)
{
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        all.sources[kept] = all.sources[i];
        all.targets[kept] = all.targets[i];
        all.ids[kept] = all.ids[i];
        if (all.addresses)
            all.addresses[kept] = all.addresses[i];
        kept += all.sources[i] >= 0;
    }
    return kept;
}

/* A node is expanded once, and frontiers follow each other, so each hop adds to one array. */
static rh_status extend_row_ptr(rh_i_sample_state *state, int type)
{
    const rh_i_type_state *edges = &state->types[type];
    const rh_i_type_state *frontier = &state->types[state->plan->types[type].info->target];
    rh_i_batch_type *listed = &state->batch->types[type];
    size_t count = frontier->end - frontier->begin;
    listed->row_ptr.size = frontier->begin * sizeof(int64_t);
    int64_t *row_ptr = rh_i_buffer_extend(&listed->row_ptr, count + 1, sizeof *row_ptr);
    if (!row_ptr)
        return RH_ERR_NOMEM;
    const rh_i_drawn *drawn = edges->drawn_count > 0 ? (const rh_i_drawn *)edges->drawn.data : NULL;
    int64_t end = row_ptr[0] = (int64_t)rh_i_batch_count(listed);
    for (size_t i = 0; i < count; i++)
        row_ptr[i + 1] = end += drawn ? drawn[i].count : 0;
    return RH_OK;
}

static rh_status merge_type(rh_i_sample_state *state, int type, int hop)
{
    bool inducing = hop == state->plan->hops;
    if (inducing)
        cut_lists(state, type, 0);
    if (state->plan->options.subgraph == RH_SUBGRAPH_DIRECTIONAL &&
        extend_row_ptr(state, type) != RH_OK)
        return RH_ERR_NOMEM;
    size_t count = state->types[type].drawn_count;
    if (count == 0)
        return RH_OK;
    lists added;
    rh_status status = extend_lists(state, type, count, &added);
    if (status != RH_OK)
        return status;
    unpack_records(state, type, added);

    rh_i_id_map *sources = &state->types[state->plan->types[type].info->source].id_map;
    if (!inducing) {
        state->batch->types[type].num_sampled[hop] = (int64_t)count;
        return rh_i_id_map_add(sources, added.sources, added.trees, count);
    }
    status = rh_i_id_map_find(sources, added.sources, added.trees, count);
    cut_lists(state, type, keep_inner_edges(added, count));
    return status;
}

rh_status rh_i_hop_merge(rh_i_sample_state *state, int hop)
{
    const rh_i_plan *plan = state->plan;
    int node_types = plan->graph->schema->node_type_count;
    rh_status status = RH_OK;
    for (int i = node_types; i < plan->type_count && status == RH_OK; i++)
        status = merge_type(state, plan->by_name[i]->index, hop);
    for (int i = 0; i < node_types && hop < plan->hops; i++) {
        rh_i_type_state *frontier = &state->types[i];
        frontier->begin = frontier->end;
        frontier->end = rh_i_batch_count(&state->batch->types[i]);
        state->batch->types[i].num_sampled[hop + 1] = (int64_t)(frontier->end - frontier->begin);
    }
    return status;
}

enum { SOURCE, TARGET };

typedef struct edge {
    uint32_t ends[2];
    rh_id id;
    rh_i_address address; /* Complemented if it is among another type's edges. */
} edge;

static edge *list_edges(const rh_i_sample_state *state, int type, bool reversed, bool foreign,
                        edge *out)
{
    const rh_i_batch_type *edges = &state->batch->types[type];
    const uint32_t *targets = (const uint32_t *)state->types[type].targets.data;
    for (size_t i = 0; i < rh_i_batch_count(edges); i++, out++) {
        out->ends[reversed] = (uint32_t)rh_i_int64s(&edges->ends)[i];
        out->ends[!reversed] = targets[i];
        out->id = rh_i_int64s(&edges->ids)[i];
        rh_i_address address = edges->addresses.size > 0 ? rh_i_int64s(&edges->addresses)[i] : 0;
        out->address = foreign ? ~address : address;
    }
    return out;
}

/* A counting sort, which is stable. starts is room for nodes + 1. */
static void sort_by_end(const edge *from, size_t count, int end, size_t nodes, size_t *starts,
                        edge *to)
{
    memset(starts, 0, (nodes + 1) * sizeof *starts);
    for (size_t i = 0; i < count; i++)
        starts[from[i].ends[end] + 1]++;
    for (size_t node = 0; node < nodes; node++)
        starts[node + 1] += starts[node];
    for (size_t i = 0; i < count; i++)
        to[starts[from[i].ends[end]]++] = from[i];
}

static size_t drop_repeats(edge *sorted, size_t count)
{
    size_t kept = 0;
    for (size_t i = 0; i < count; i++)
        if (kept == 0 || memcmp(sorted[i].ends, sorted[kept - 1].ends, sizeof sorted->ends) != 0)
            sorted[kept++] = sorted[i];
    return kept;
}

static rh_status merge_with_mirror(rh_i_sample_state *state, int type)
{
    const rh_i_type_plan *planned = &state->plan->types[type];
    const rh_i_batch_type *types = state->batch->types;
    size_t count = rh_i_batch_count(&types[type]) + rh_i_batch_count(&types[planned->mirror]);
    size_t sources = rh_i_batch_count(&types[planned->info->source]);
    size_t targets = rh_i_batch_count(&types[planned->info->target]);
    edge *merged = rh_i_buffer_reset(&state->types[type].merged, count, sizeof *merged);
    edge *spare = rh_i_buffer_reset(&state->spare, count, sizeof *spare);
    size_t *starts =
        rh_i_buffer_reset(&state->scratch, rh_i_max(sources, targets) + 1, sizeof *starts);
    if (!merged || !spare || !starts)
        return RH_ERR_NOMEM;

    edge *added = list_edges(state, type, false, false, merged);
    list_edges(state, planned->mirror, true, planned->mirror != type, added);
    sort_by_end(merged, count, SOURCE, sources, starts, spare);
    sort_by_end(spare, count, TARGET, targets, starts, merged);
    state->types[type].merged.size = drop_repeats(merged, count) * sizeof *merged;
    return RH_OK;
}

static rh_status replace_edges(rh_i_sample_state *state, int type)
{
    rh_i_batch_type *edges = &state->batch->types[type];
    const edge *merged = (const edge *)state->types[type].merged.data;
    size_t count = state->types[type].merged.size / sizeof *merged;
    size_t placed = state->plan->types[type].fetches ? count : 0;
    int64_t *sources = rh_i_buffer_reset(&edges->ends, count, sizeof *sources);
    uint32_t *targets = rh_i_buffer_reset(&state->types[type].targets, count, sizeof *targets);
    rh_id *ids = rh_i_buffer_reset(&edges->ids, count, sizeof *ids);
    rh_i_address *own = rh_i_buffer_reset(&edges->addresses, placed, sizeof *own);
    rh_i_address *foreign = rh_i_buffer_reset(&edges->mirrored, placed, sizeof *foreign);
    if (!sources || !targets || !ids || !own || !foreign)
        return RH_ERR_NOMEM;

    for (size_t i = 0; i < count; i++) {
        sources[i] = merged[i].ends[SOURCE];
        targets[i] = merged[i].ends[TARGET];
        ids[i] = merged[i].id;
    }
    for (size_t i = 0; i < placed; i++) {
        own[i] = merged[i].address >= 0 ? merged[i].address : RH_I_NOWHERE;
        foreign[i] = merged[i].address >= 0 ? RH_I_NOWHERE : ~merged[i].address;
    }
    return RH_OK;
}

/* Each edge type gains the reverses of its mirror's edges. Of the edges that then join the same two
 * nodes the first stays, and those drawn come before those added. */
static rh_status make_bidirectional(rh_i_sample_state *state)
{
    const rh_i_plan *plan = state->plan;
    rh_status status = RH_OK;
    for (int i = 0; i < plan->type_count && status == RH_OK; i++)
        if (plan->types[i].mirror >= 0)
            status = merge_with_mirror(state, i);
    for (int i = 0; i < plan->type_count && status == RH_OK; i++)
        if (plan->types[i].mirror >= 0)
            status = replace_edges(state, i);
    return status;
}

rh_status rh_i_sample_state_init(rh_i_sample_state *state, const rh_i_plan *plan, int threads)
{
    state->plan = plan;
    state->types = rh_i_alloc((size_t)plan->type_count, sizeof *state->types);
    state->list_types = rh_i_alloc((size_t)plan->type_count, sizeof *state->list_types);
    if (!state->types || !state->list_types)
        return RH_ERR_NOMEM;
    return rh_i_thread_pool_create(threads, &state->thread_pool);
}

void rh_i_sample_state_free(rh_i_sample_state *state)
{
    for (int i = 0; state->types && i < state->plan->type_count; i++) {
        rh_i_type_state *type = &state->types[i];
        rh_i_id_map_free(&type->id_map);
        rh_i_buffer_free(&type->time_ranges);
        rh_i_buffer_free(&type->excluded);
        rh_i_buffer_free(&type->targets);
        rh_i_buffer_free(&type->drawn);
        rh_i_buffer_free(&type->members);
        rh_i_buffer_free(&type->hubs);
        rh_i_buffer_free(&type->merged);
    }
    free(state->types);
    free(state->list_types);
    rh_i_thread_pool_destroy(&state->thread_pool);
    rh_i_buffer_free(&state->seeds);
    rh_i_buffer_free(&state->replies);
    rh_i_buffer_free(&state->request);
    rh_i_buffer_free(&state->scratch);
    rh_i_buffer_free(&state->spare);
}

rh_status rh_i_add_roots(rh_i_sample_state *state, int type, const rh_id *ids, size_t count)
{
    rh_i_batch_type *nodes = &state->batch->types[type];
    rh_status status = rh_i_buffer_append(&nodes->ids, ids, count * sizeof *ids);
    if (status != RH_OK || !state->plan->options.disjoint)
        return status;

    size_t first_tree = state->seeds.size / sizeof(int64_t);
    int64_t *trees = rh_i_buffer_extend(&nodes->trees, count, sizeof *trees);
    int64_t *seeds = rh_i_buffer_extend(&state->seeds, count, sizeof *seeds);
    if (!trees || !seeds)
        return RH_ERR_NOMEM;
    for (size_t i = 0; i < count; i++) {
        trees[i] = (int64_t)(first_tree + i);
        seeds[i] = (int64_t)i % state->batch->info.seed_count;
    }
    return RH_OK;
}

static void finish_nodes(const rh_i_sample_state *state, rh_i_batch_type *type)
{
    size_t count = rh_i_batch_count(type);
    int64_t *trees = state->plan->options.disjoint ? rh_i_int64s(&type->trees) : NULL;
    if (trees && state->plan->seed_type->kind == RH_EDGE)
        for (size_t i = 0; i < count; i++)
            trees[i] = rh_i_int64s(&state->seeds)[trees[i]];
    type->nodes = (rh_batch_nodes){.count = (int64_t)count,
                                   .n_id = rh_i_int64s(&type->ids),
                                   .batch = trees,
                                   .num_sampled = type->num_sampled};
}

static rh_status finish_edges(const rh_i_sample_state *state, int index, rh_i_batch_type *type)
{
    size_t count = rh_i_batch_count(type);
    int64_t *targets = rh_i_buffer_extend(&type->ends, count, sizeof *targets);
    if (!targets)
        return RH_ERR_NOMEM;
    const uint32_t *narrow = (const uint32_t *)state->types[index].targets.data;
    for (size_t i = 0; i < count; i++)
        targets[i] = narrow[i];
    bool by_hop = state->plan->options.subgraph == RH_SUBGRAPH_DIRECTIONAL;
    type->edges =
        (rh_batch_edges){(int64_t)count, rh_i_int64s(&type->ends), rh_i_int64s(&type->ids),
                         by_hop ? type->num_sampled : NULL, NULL};
    return RH_OK;
}

/* A batch's size is that of its arrays with an entry for each node or edge. */
static rh_status check_size(const rh_i_plan *plan, const rh_batch *batch)
{
    long double bytes = 0;
    for (const rh_i_batch_type *type = batch->types; type < batch->types + plan->type_count; type++)
        bytes += (long double)(type->ids.size + type->trees.size + type->ends.size);
    for (size_t i = 0; i < plan->attr_count; i++) {
        const rh_attr_info *attr = &plan->attrs[i]->info;
        bytes += (long double)rh_i_batch_count(&batch->types[attr->type->index]) *
                 (long double)attr->row_bytes;
    }
    for (int i = plan->graph->schema->node_type_count;
         plan->options.degrees && i < plan->type_count; i++)
        bytes += (long double)(rh_i_batch_count(&batch->types[plan->types[i].info->target]) *
                               sizeof(rh_degree));
    size_t limit = plan->options.max_batch_bytes;
    if (limit > 0 && bytes > (long double)limit)
        return rh_i_fail(RH_ERR_LIMIT, "the batch needs %.0Lf bytes, and max_batch_bytes is %zu",
                         bytes, limit);
    return RH_OK;
}

rh_status rh_i_finish_batch(rh_i_sample_state *state)
{
    const rh_i_plan *plan = state->plan;
    rh_status status =
        plan->options.subgraph == RH_SUBGRAPH_BIDIRECTIONAL ? make_bidirectional(state) : RH_OK;
    for (int i = 0; i < plan->type_count && status == RH_OK; i++) {
        if (plan->types[i].info->kind == RH_NODE)
            finish_nodes(state, &state->batch->types[i]);
        else
            status = finish_edges(state, i, &state->batch->types[i]);
    }
    return status == RH_OK ? check_size(plan, state->batch) : status;
}
