/* A graph's life, where its ids are, and who holds its parts. */
#include "store/graph/graph.h"

#include <inttypes.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "format/dataset.h"
#include "util/random.h"
#include "world/coll/channel.h"

enum { IDS_AHEAD = 32 };

rh_world *rh_graph_world(const rh_graph *graph)
{
    return graph ? graph->world : NULL;
}

const rh_schema *rh_graph_schema(const rh_graph *graph)
{
    return graph ? graph->schema : NULL;
}

rh_status rh_i_check_ids(const rh_type_info *type, const rh_id *ids, size_t count)
{
    uint64_t bound = (uint64_t)type->count;
    const char *kind = rh_i_type_noun(type);
    for (size_t i = 0; i < count; i++)
        if ((uint64_t)ids[i] >= bound)
            return rh_i_fail(RH_ERR_RANGE,
                             "%s id %" PRId64 " is out of range: type '%s' has %" PRId64 " %ss",
                             kind, ids[i], type->name, type->count, kind);
    return RH_OK;
}

rh_status rh_i_graph_locate(const rh_graph *graph, int node_type, const rh_id *ids, size_t count,
                            rh_i_address *addresses)
{
    rh_status status = rh_i_check_ids(rh_i_graph_type(graph, node_type), ids, count);
    if (status != RH_OK)
        return status;
    const rh_i_book book = graph->books[node_type];
    for (size_t i = 0; i < count; i++) {
        if (i + IDS_AHEAD < count)
            __builtin_prefetch(rh_i_ids_address(book.entries, (size_t)ids[i + IDS_AHEAD]));
        rh_i_place place = rh_i_book_find(&book, ids[i]);
        addresses[i] = rh_i_address_of(place.part, place.row);
    }
    return RH_OK;
}

rh_status rh_i_graph_damaged(const rh_graph *graph, int part, int edge_type)
{
    return rh_i_fail(RH_ERR_FORMAT,
                     "%s/part-%05d.h5 is damaged: the edges of '%s' hold an id that is out of "
                     "range; see rankhop verify",
                     graph->dataset ? graph->dataset->path : "", part,
                     rh_i_graph_type(graph, edge_type)->name);
}

rh_status rh_graph_owners(const rh_graph *graph, const char *node_type, const rh_id *ids,
                          size_t count, int *parts)
{
    if (!graph || (count > 0 && (!ids || !parts)))
        return rh_i_missing(__func__, "a graph, ids and parts");
    const rh_type_info *type = NULL;
    rh_status status = rh_schema_find_type(graph->schema, RH_NODE, node_type, &type);
    if (status == RH_OK)
        status = rh_i_check_ids(type, ids, count);
    for (size_t i = 0; status == RH_OK && i < count; i++)
        parts[i] = rh_i_book_find(&graph->books[type->index], ids[i]).part;
    return status;
}

const int *rh_graph_held_parts(const rh_graph *graph, int *count)
{
    if (count)
        *count = graph ? graph->held_count : 0;
    return graph ? graph->held_parts : NULL;
}

static bool is_part(const rh_graph *graph, int part)
{
    return part >= 0 && part < graph->schema->part_count;
}

static rh_status no_such_part(const rh_graph *graph, int part)
{
    return rh_i_fail(RH_ERR_RANGE, "part %d is out of range: the graph has %d parts", part,
                     graph->schema->part_count);
}

static rh_status copy_held_ids(const rh_graph *graph, int part, const rh_type_info *type,
                               rh_id *ids, size_t room)
{
    const rh_i_part_type *held = &graph->parts[part]->types[type->index];
    if (room < (size_t)held->count)
        return rh_i_fail(RH_ERR_ARGUMENT, "part %d has %" PRId64 " ids, and there is room for %zu",
                         part, held->count, room);
    for (size_t row = 0; row < (size_t)held->count; row++) {
        ids[row] = (rh_id)rh_i_ids_at(held->ids, row);
        if ((uint64_t)ids[row] >= (uint64_t)type->count)
            return rh_i_graph_damaged(graph, part, type->index);
    }
    return RH_OK;
}

rh_status rh_graph_held_ids(const rh_graph *graph, int part, rh_kind kind, const char *type,
                            rh_id *ids, size_t *count)
{
    if (!graph || !count)
        return rh_i_missing(__func__, "a graph and a count");
    if (!is_part(graph, part))
        return no_such_part(graph, part);
    if (!graph->holds[part])
        return rh_i_fail(RH_ERR_RANGE, "this rank does not hold part %d", part);
    const rh_type_info *info = NULL;
    rh_status status = rh_schema_find_type(graph->schema, kind, type, &info);
    if (status != RH_OK)
        return status;
    size_t room = ids ? *count : 0;
    *count = (size_t)graph->parts[part]->types[info->index].count;
    return ids ? copy_held_ids(graph, part, info, ids, room) : RH_OK;
}

const int *rh_graph_holders(const rh_graph *graph, int part, int *count)
{
    const rh_i_buffer *servers =
        graph && is_part(graph, part) ? &graph->groups[part % graph->group_count].servers : NULL;
    if (count)
        *count = servers ? (int)(servers->size / sizeof(int)) : 0;
    return servers ? (const int *)servers->data : NULL;
}

int rh_i_graph_holder(const rh_graph *graph, int part, unsigned turn)
{
    const rh_i_buffer *servers = &graph->groups[part % graph->group_count].servers;
    turn += (unsigned)rh_world_describe(graph->world)->rank;
    return ((const int *)servers->data)[turn % (servers->size / sizeof(int))];
}

rh_status rh_graph_route(rh_graph *graph, int part, int *server)
{
    if (!graph || !server)
        return rh_i_missing(__func__, "a graph and a server");
    if (!is_part(graph, part))
        return no_such_part(graph, part);
    *server = rh_i_graph_holder(graph, part, graph->groups[part % graph->group_count].turn++);
    return RH_OK;
}

static void free_lazy_index(rh_i_lazy_index *lazy)
{
    if (lazy->state)
        lazy->destroy(lazy->state);
    pthread_mutex_destroy(&lazy->mutex);
}

static void free_graph(void *context)
{
    rh_graph *graph = context;
    free_lazy_index(&graph->samplers);
    free_lazy_index(&graph->indexes);
    pthread_mutex_destroy(&graph->index_build_mutex);
    free_lazy_index(&graph->hubs);
    free_lazy_index(&graph->edge_index);
    free_lazy_index(&graph->transposes);
    free_lazy_index(&graph->mutable_attrs);
    pthread_rwlock_destroy(&graph->mutable_lock);
    rh_i_pool_free(&graph->lookups);

    rh_i_attrs_destroy(graph->attrs);
    for (int part = 0; graph->parts && part < graph->schema->part_count; part++)
        rh_i_part_destroy(&graph->parts[part]);
    for (int type = 0; graph->own_books && type < graph->schema->node_type_count; type++)
        free((void *)graph->own_books[type].entries.data);
    free(graph->own_books);
    free(graph->parts);
    free(graph->holds);
    free(graph->held_parts);
    for (int group = 0; graph->groups && group < graph->group_count; group++)
        rh_i_buffer_free(&graph->groups[group].servers);
    free(graph->groups);
    rh_i_schema_destroy(&graph->own_schema);
    rh_dataset_close(&graph->dataset);
    free(graph);
}

void rh_i_graph_retain(rh_graph *graph)
{
    atomic_fetch_add_explicit(&graph->references, 1, memory_order_relaxed);
}

void rh_i_graph_release(rh_graph *graph)
{
    if (atomic_fetch_sub_explicit(&graph->references, 1, memory_order_acq_rel) > 1)
        return;
    if (graph->server >= 0)
        rh_i_service_withdraw(graph->world, &graph->service);
    else
        free_graph(graph);
}

static void end_with_world(void *graph)
{
    rh_i_graph_release(graph);
}

rh_status rh_i_graph_create(rh_world *world, rh_graph **out)
{
    rh_graph *graph = *out = rh_i_alloc(1, sizeof *graph);
    if (!graph)
        return RH_ERR_NOMEM;
    const rh_world_info *info = rh_world_describe(world);
    graph->world = world;
    graph->server = info->role == RH_ROLE_COMPUTE ? -1 : info->rank;
    graph->server_count = info->storage_ranks;
    graph->service = (rh_i_service){.release = free_graph, .context = graph};
    graph->finalizer = (rh_i_finalizer){.destroy = end_with_world, .object = graph};
    atomic_init(&graph->references, 1);
    pthread_mutex_init(&graph->indexes.mutex, NULL);
    pthread_mutex_init(&graph->index_build_mutex, NULL);
    pthread_mutex_init(&graph->hubs.mutex, NULL);
    pthread_mutex_init(&graph->samplers.mutex, NULL);
    pthread_mutex_init(&graph->edge_index.mutex, NULL);
    pthread_mutex_init(&graph->transposes.mutex, NULL);
    pthread_mutex_init(&graph->mutable_attrs.mutex, NULL);
    pthread_rwlock_init(&graph->mutable_lock, NULL);
    rh_i_pool_init(&graph->lookups);
    return RH_OK;
}

static bool holds_group(const rh_graph *graph, int server, int group)
{
    if (graph->share == RH_SHARE_RANK)
        return server % graph->group_count == group;
    int host = rh_i_world_server_host(graph->world, server);
    for (int holder = group; holder < graph->server_count; holder += graph->group_count)
        if (rh_i_world_server_host(graph->world, holder) == host)
            return true;
    return false;
}

rh_status rh_i_graph_lay_out(rh_graph *graph, const rh_schema *schema, rh_share share)
{
    size_t parts = (size_t)schema->part_count;
    graph->schema = schema;
    graph->share = share;
    graph->group_count = rh_i_replica_group_count(schema->part_count, graph->server_count);
    graph->groups = rh_i_alloc((size_t)graph->group_count, sizeof *graph->groups);
    graph->parts = rh_i_alloc(parts, sizeof *graph->parts);
    graph->holds = rh_i_alloc(parts, sizeof *graph->holds);
    graph->held_parts = rh_i_alloc(parts, sizeof *graph->held_parts);
    if (!graph->groups || !graph->parts || !graph->holds || !graph->held_parts)
        return RH_ERR_NOMEM;
    for (int group = 0; group < graph->group_count; group++)
        for (int server = 0; server < graph->server_count; server++)
            if (holds_group(graph, server, group) &&
                rh_i_buffer_append(&graph->groups[group].servers, &server, sizeof server) != RH_OK)
                return RH_ERR_NOMEM;
    for (int part = 0; graph->server >= 0 && part < schema->part_count; part++) {
        graph->holds[part] = holds_group(graph, graph->server, part % graph->group_count);
        if (graph->holds[part])
            graph->held_parts[graph->held_count++] = part;
    }
    return rh_i_attrs_create(graph);
}

void *rh_i_graph_add_book(rh_graph *graph, int type)
{
    const rh_schema *schema = graph->schema;
    if (!graph->own_books)
        graph->own_books = rh_i_alloc((size_t)schema->node_type_count, sizeof *graph->own_books);
    graph->books = graph->own_books;
    if (!graph->books)
        return NULL;
    rh_i_book *book = &graph->own_books[type];
    *book = rh_i_book_form(schema, type);
    void *entries = rh_i_alloc_aligned((size_t)rh_i_graph_type(graph, type)->count,
                                       rh_i_id_size(book->entries.wide));
    book->entries.data = entries;
    return entries;
}

rh_status rh_i_graph_hand_over(rh_graph *graph, rh_status status, rh_graph **out)
{
    if (status != RH_OK) {
        if (graph)
            free_graph(graph);
        return status;
    }
    graph->digest = rh_i_subkey(0, graph->service.id);
    rh_i_world_attach(graph->world, &graph->finalizer);
    *out = graph;
    return RH_OK;
}

rh_status rh_graph_close(rh_graph **graph)
{
    if (!graph || !*graph)
        return RH_OK;
    rh_world *world = (*graph)->world;
    RH_I_LOCK_EXCHANGE(world);
    rh_status status = RH_OK;
    if (rh_world_is_active(world)) {
        rh_i_signature signature = {"rh_graph_close", NULL, (*graph)->digest};
        status = rh_i_exchange_agree(rh_i_world_channel(world), signature, RH_OK);
        if (status != RH_OK && rh_world_is_active(world))
            return status;
    }
    rh_i_world_detach(world, &(*graph)->finalizer);
    rh_i_graph_release(*graph);
    *graph = NULL;
    return status;
}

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
