/* Numbering a batch's nodes. */
#include "sample/state.h"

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
