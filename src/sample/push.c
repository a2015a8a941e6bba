#include "sample/push.h"

#include <string.h>

#include "util/random.h"

enum { LEAST_SLOTS = 64, LEAST_ROOM = 64 };

static inline size_t slot_count(const rh_i_push_table *table)
{
    return table->slots.size / sizeof(rh_i_push_slot);
}

/* Multiplying by the golden ratio spreads ids that are near each other best. */
static inline size_t first_slot(uint64_t key, size_t count)
{
    return (size_t)(((rh_i_uint128)(key * RH_I_GOLDEN) * count) >> 64);
}

/* The slot that holds a key, or the empty one where it belongs. */
static inline rh_i_push_slot *probe(rh_i_push_slot *slots, size_t count, uint64_t key)
{
    size_t at = first_slot(key, count);
    while (slots[at].key != key && slots[at].key != 0)
        at = at + 1 < count ? at + 1 : 0;
    return &slots[at];
}

/* While the table grows, its nodes wait in the room after its new end. */
rh_status rh_i_push_table_reserve(rh_i_push_table *table, size_t count)
{
    size_t old = slot_count(table);
    if (2 * count <= old)
        return RH_OK;
    size_t grown = rh_i_max(rh_i_max(2 * count + count / 2, 2 * old), LEAST_SLOTS);
    if (!rh_i_buffer_extend(&table->slots, grown - old + table->used + 1, sizeof(rh_i_push_slot)))
        return RH_ERR_NOMEM;
    rh_i_push_slot *slots = (rh_i_push_slot *)table->slots.data;
    rh_i_push_slot *end = slots + grown;
    for (size_t at = 0; at < old; at++) {
        *end = slots[at];
        end += slots[at].key != 0;
    }
    memset(slots, 0, grown * sizeof *slots);
    for (const rh_i_push_slot *moved = slots + grown; moved < end; moved++)
        *probe(slots, grown, moved->key) = *moved;
    table->slots.size = grown * sizeof *slots;
    return RH_OK;
}

void rh_i_push_table_prefetch(const rh_i_push_table *table, uint64_t node)
{
    if (table->used == 0)
        return;
    const rh_i_push_slot *slots = (const rh_i_push_slot *)table->slots.data;
    const rh_i_push_slot *first = slots + first_slot(node + 1, slot_count(table));
    __builtin_prefetch(first);
    __builtin_prefetch(first + 1);
}

rh_i_push_slot *rh_i_push_table_find(const rh_i_push_table *table, uint64_t node)
{
    if (table->used == 0)
        return NULL;
    rh_i_push_slot *slot = probe((rh_i_push_slot *)table->slots.data, slot_count(table), node + 1);
    return slot->key != 0 ? slot : NULL;
}

rh_i_push_slot *rh_i_push_table_add(rh_i_push_table *table, uint64_t node, rh_i_push_slot fresh)
{
    rh_i_push_slot *slot = probe((rh_i_push_slot *)table->slots.data, slot_count(table), node + 1);
    if (slot->key == 0) {
        *slot = fresh;
        slot->key = node + 1;
        table->used++;
    }
    return slot;
}

rh_status rh_i_walk_start(rh_i_walk *walk, const rh_i_push_graph *graph, uint64_t root)
{
    rh_i_push_table_clear(&walk->nodes);
    walk->waiting.size = walk->pushes.size = walk->best.size = 0;
    walk->scanned = 0;
    rh_status status = rh_i_push_table_reserve(&walk->nodes, 1);
    if (status != RH_OK)
        return status;
    rh_i_push_table_add(&walk->nodes, root,
                        (rh_i_push_slot){.received = (uint64_t)RH_I_WHOLE_MASS, .due = graph->eps});
    return rh_i_buffer_append(&walk->waiting, &root, sizeof root);
}

/* What a node gives to each of its neighbours. */
typedef struct push {
    uint64_t first;
    uint64_t degree;
    uint64_t share;
} push;

/* The least mass that a node passes on. No node holds more than 1. */
static uint64_t threshold_of(const rh_i_push_graph *graph, uint64_t degree)
{
    uint64_t never = (uint64_t)RH_I_WHOLE_MASS / graph->eps + 1;
    return graph->eps * (degree == 0 ? 1 : degree < never ? degree : never);
}

uint32_t rh_i_walk_degree_bound(const rh_i_walk *walk, const rh_i_push_graph *graph, uint64_t node)
{
    const rh_i_push_slot *own = rh_i_push_table_find(&walk->nodes, node);
    uint64_t whole = (uint64_t)RH_I_WHOLE_MASS;
    return (uint32_t)((own->received < whole ? own->received : whole) / graph->eps);
}

/* Take the mass of each waiting node that is due. Those that the graph lacks go on waiting. Until
 * its degree is known, a node is taken to be due at eps. */
static rh_status take_masses(rh_i_walk *walk, const rh_i_push_graph *graph)
{
    uint64_t *waiting = (uint64_t *)walk->waiting.data;
    size_t count = walk->waiting.size / sizeof *waiting, left = 0;
    push *next = rh_i_buffer_extend(&walk->pushes, count, sizeof *next);
    if (!next)
        return RH_ERR_NOMEM;
    for (size_t i = 0; i < count; i++) {
        if (i + RH_I_PUSH_AHEAD < count) {
            rh_i_push_table_prefetch(&graph->nodes, waiting[i + RH_I_PUSH_AHEAD]);
            rh_i_push_table_prefetch(&walk->nodes, waiting[i + RH_I_PUSH_AHEAD]);
        }
        const rh_i_push_slot *known = rh_i_push_table_find(&graph->nodes, waiting[i]);
        rh_i_push_slot *own = rh_i_push_table_find(&walk->nodes, waiting[i]);
        uint64_t threshold = known ? threshold_of(graph, known->degree) : graph->eps;
        if (own->due == graph->eps)
            own->due = threshold;
        if (own->received < own->due)
            continue;
        if (!known || known->first == RH_I_UNLISTED) {
            waiting[left++] = waiting[i];
            continue;
        }
        uint64_t mass = own->received - (own->due - threshold);
        own->due = own->received + threshold;
        uint64_t passed = (uint64_t)((double)mass * (1 - graph->alpha));
        if (known->degree > 0)
            *next++ = (push){known->first, known->degree, passed / known->degree};
    }
    walk->waiting.size = left * sizeof *waiting;
    walk->pushes.size = (size_t)((char *)next - walk->pushes.data);
    return RH_OK;
}

static rh_status spread_masses(rh_i_walk *walk, const rh_i_push_graph *graph)
{
    const push *pushes = (const push *)walk->pushes.data;
    size_t count = walk->pushes.size / sizeof *pushes, edges = 0;
    for (size_t i = 0; i < count; i++)
        edges += pushes[i].degree;
    uint64_t *next = rh_i_buffer_reset(&walk->waiting, edges + 1, sizeof *next);
    if (!next || rh_i_push_table_reserve(
                     &walk->nodes, rh_i_min(walk->nodes.used + edges, graph->node_count)) != RH_OK)
        return RH_ERR_NOMEM;

    rh_i_push_slot *slots = (rh_i_push_slot *)walk->nodes.slots.data;
    size_t size = slot_count(&walk->nodes), added = 0;
    for (const push *from = pushes; from < pushes + count; from++) {
        const uint64_t *nodes = (const uint64_t *)graph->neighbours.data + from->first;
        for (size_t i = 0; i < from->degree; i++) {
            if (i + RH_I_PUSH_AHEAD < from->degree)
                __builtin_prefetch(&slots[first_slot(nodes[i + RH_I_PUSH_AHEAD] + 1, size)], 1);
            rh_i_push_slot *slot = probe(slots, size, nodes[i] + 1);
            uint64_t is_new = slot->key == 0, before = slot->received;
            uint64_t due = slot->due + is_new * graph->eps;
            *slot = (rh_i_push_slot){nodes[i] + 1, .received = before + from->share, .due = due};
            added += is_new;
            *next = nodes[i];
            next += (before < due) & (before + from->share >= due);
        }
    }
    walk->nodes.used += added;
    walk->scanned += edges;
    walk->waiting.size = (size_t)((char *)next - walk->waiting.data);
    walk->pushes.size = 0;
    return RH_OK;
}

rh_status rh_i_walk_advance(rh_i_walk *walk, const rh_i_push_graph *graph)
{
    rh_status status = RH_OK;
    while (status == RH_OK && walk->waiting.size > 0) {
        status = take_masses(walk, graph);
        if (status != RH_OK || walk->waiting.size > 0)
            break;
        status = spread_masses(walk, graph);
    }
    return status;
}

static rh_status keep_best(rh_i_buffer *best, size_t k)
{
    rh_status status = rh_i_pairs_sort(best);
    best->size = rh_i_min(best->size / sizeof(rh_i_source_pair), k) * sizeof(rh_i_source_pair);
    return status;
}

/* Candidates are cut back to k whenever they have doubled, which raises the bar for the rest. */
rh_status rh_i_walk_finish(rh_i_walk *walk, size_t k)
{
    const rh_i_push_slot *slots = (const rh_i_push_slot *)walk->nodes.slots.data;
    k = rh_i_min(k, walk->nodes.used);
    size_t room = 2 * k + LEAST_ROOM;
    uint64_t least = 1;
    rh_status status = RH_OK;
    for (size_t at = 0, end = slot_count(&walk->nodes); at < end && status == RH_OK; at++) {
        if (slots[at].received < least)
            continue;
        rh_i_source_pair candidate = {~slots[at].received, slots[at].key - 1};
        status = rh_i_buffer_append(&walk->best, &candidate, sizeof candidate);
        if (status == RH_OK && walk->best.size == room * sizeof candidate) {
            status = keep_best(&walk->best, k);
            least = ~((const rh_i_source_pair *)walk->best.data)[k - 1].group;
        }
    }
    return status == RH_OK ? keep_best(&walk->best, k) : status;
}

void rh_i_walk_free(rh_i_walk *walk)
{
    rh_i_buffer_free(&walk->nodes.slots);
    rh_i_buffer_free(&walk->waiting);
    rh_i_buffer_free(&walk->pushes);
    rh_i_buffer_free(&walk->best);
}
