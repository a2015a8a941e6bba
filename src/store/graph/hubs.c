#include "store/graph/graph.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

enum { DIGIT_BITS = 11, DIGITS = 1 << DIGIT_BITS };

/* The graph has a tsearch() tree of these. A list is known by the address of its sources. */
typedef struct sorted_hub {
    uintptr_t address;
    uint64_t order[];
} sorted_hub;

static int compare_addresses(const void *a, const void *b)
{
    uintptr_t left = *(const uintptr_t *)a;
    uintptr_t right = *(const uintptr_t *)b;
    return (left > right) - (left < right);
}

static void free_hubs(void *tree)
{
    tdestroy(tree, free);
}

/* One stable pass of a radix sort. */
static void sort_by_digit(const rh_i_in_list *hub, int shift, rh_i_ids from, void *to)
{
    size_t starts[DIGITS + 1] = {0};
    for (size_t place = 0; place < hub->count; place++)
        starts[(rh_i_in_source(hub, place) >> shift) % DIGITS + 1]++;
    for (size_t digit = 0; digit < DIGITS; digit++)
        starts[digit + 1] += starts[digit];
    for (size_t i = 0; i < hub->count; i++) {
        size_t place = shift > 0 ? rh_i_ids_at(from, i) : i;
        rh_i_ids_put(to, from.wide, starts[(rh_i_in_source(hub, place) >> shift) % DIGITS]++,
                     place);
    }
}

static sorted_hub *sort_hub(const rh_i_in_list *hub, bool wide)
{
    size_t bytes = hub->count * rh_i_id_size(wide);
    sorted_hub *sorted = rh_i_alloc(1, sizeof *sorted + bytes);
    void *spare = sorted ? rh_i_alloc(1, bytes) : NULL;
    if (!spare) {
        free(sorted);
        return NULL;
    }
    sorted->address = (uintptr_t)hub->sources.data;
    uint64_t bits = 1;
    for (size_t place = 0; place < hub->count; place++)
        bits |= rh_i_in_source(hub, place);
    for (int shift = 0; shift < 64 && bits >> shift != 0; shift += DIGIT_BITS) {
        sort_by_digit(hub, shift, (rh_i_ids){sorted->order, wide}, spare);
        memcpy(sorted->order, spare, bytes);
    }
    free(spare);
    return sorted;
}

/* The lock is held while sorting, so that threads which want the same hub sort it once. */
rh_status rh_i_hub_sort(rh_graph *graph, rh_i_in_list *hub)
{
    bool wide = rh_i_is_wide((int64_t)hub->count);
    uintptr_t address = (uintptr_t)hub->sources.data;
    pthread_mutex_lock(&graph->hubs.mutex);
    sorted_hub *const *node = tfind(&address, &graph->hubs.state, compare_addresses);
    sorted_hub *sorted = node ? *node : sort_hub(hub, wide);
    if (!node && sorted) {
        graph->hubs.destroy = free_hubs;
        rh_i_count(graph->world, RH_COUNTER_SCANNED_EDGES, hub->count);
        if (!tsearch(sorted, &graph->hubs.state, compare_addresses)) {
            free(sorted);
            sorted = NULL;
        }
    }
    pthread_mutex_unlock(&graph->hubs.mutex);
    if (!sorted)
        return rh_i_fail(RH_ERR_NOMEM, "out of memory for the order of a node's %zu in-edges",
                         hub->count);
    hub->order = (rh_i_ids){sorted->order, wide};
    return RH_OK;
}

size_t rh_i_hub_search(const rh_i_in_list *hub, uint64_t source, size_t first)
{
    size_t low = 0;
    for (size_t count = hub->count; count > 0; count /= 2) {
        size_t place = rh_i_ids_at(hub->order, low + count / 2);
        uint64_t other = rh_i_in_source(hub, place);
        if (other < source || (other == source && place < first))
            low += count - count / 2;
    }
    return low;
}

rh_status rh_i_has_source(rh_graph *graph, rh_i_in_list list, uint64_t source, bool *found,
                          uint64_t *scanned)
{
    size_t at = 0;
    if (list.count <= RH_I_HUB_EDGES) {
        while (at < list.count && rh_i_in_source(&list, at) != source)
            at++;
        *found = at < list.count;
        *scanned += at + *found;
        return RH_OK;
    }
    rh_status status = rh_i_hub_sort(graph, &list);
    if (status != RH_OK)
        return status;
    at = rh_i_hub_search(&list, source, 0);
    *found = at < list.count && rh_i_in_source(&list, rh_i_ids_at(list.order, at)) == source;
    *scanned += 1;
    return RH_OK;
}
