/* A request lists attributes. Its reply has, for each graph, the sources and then the targets of
 * its edges as uint32_t, counted from its first node, and then its rows of each attribute, padded
 * to a word. Edges are in the order of their ids. The client knows every size beforehand. */
#include "sample/collate.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "sample/state.h"
#include "store/graph/rows.h"
#include "store/lookup/lookup.h"

enum {
    RANGES_AT_ONCE = 1 << 15,
    GROUP = 16,          /* Graphs that are found together, so that their cache misses overlap. */
    FETCHED_BYTES = 4096 /* Of each array of the next graph; the processor follows on from there. */
};

/* A holder's view of one request. */
typedef struct serving {
    const rh_graph *graph;
    const rh_i_part *part;
    rh_i_graph_types types;
    const rh_i_topic *attrs;
    size_t attr_count;
} serving;

/* The rows of a type that a graph has in its part. */
static rh_i_span rows_in_part(const serving *self, int type, size_t row,
                              const rh_i_stored_graph *graph)
{
    if (type == self->types.graphs)
        return (rh_i_span){(int64_t)row, 1};
    return type == self->types.nodes ? (rh_i_span){(int64_t)graph->node_row, graph->range.nodes}
                                     : (rh_i_span){(int64_t)graph->edge_row, graph->range.edges};
}

static size_t row_bytes_of(const serving *self, rh_i_topic attr)
{
    return self->graph->schema->types[attr.type].attrs[attr.detail].row_bytes;
}

static const char *first_row(const serving *self, rh_i_topic attr, rh_i_span rows)
{
    return (const char *)self->part->types[attr.type].attrs[attr.detail] +
           (size_t)rows.first * row_bytes_of(self, attr);
}

/* Inlined, or the compiler finds that they do nothing and drops their calls. */
__attribute__((always_inline)) static inline void fetch(const void *data, size_t bytes)
{
    size_t end = rh_i_min(bytes + RH_I_CACHE_LINE - 1, FETCHED_BYTES);
    for (size_t at = 0; at < end; at += RH_I_CACHE_LINE)
        __builtin_prefetch((const char *)data + at);
}

__attribute__((always_inline)) static inline void fetch_graph(const serving *self, size_t row,
                                                              const rh_i_stored_graph *graph)
{
    size_t count = (size_t)graph->range.edges;
    if (count > 0) {
        const rh_i_part_type *edges = &self->part->types[self->types.edges];
        const rh_i_ids ids = edges->ids, sources = edges->sources;
        fetch(edges->offsets + graph->node_row, (size_t)graph->range.nodes * sizeof(int64_t));
        fetch(rh_i_ids_address(ids, graph->edge_row), count * rh_i_id_size(ids.wide));
        fetch(rh_i_ids_address(sources, graph->edge_row), count * rh_i_id_size(sources.wide));
    }
    for (const rh_i_topic *attr = self->attrs; attr < self->attrs + self->attr_count; attr++) {
        rh_i_span rows = rows_in_part(self, attr->type, row, graph);
        fetch(first_row(self, *attr, rows), (size_t)rows.count * row_bytes_of(self, *attr));
    }
}

static rh_status not_whole(const serving *self, size_t row)
{
    return rh_i_fail(RH_ERR_FORMAT,
                     "graph %" PRIu64 " is not whole in part %d, so the data set is damaged; run "
                     "rankhop verify",
                     rh_i_ids_at(self->part->types[self->types.graphs].ids, row),
                     self->part->number);
}

static rh_status append_graph(const serving *self, size_t row, const rh_i_stored_graph *graph,
                              rh_i_buffer *scratch, rh_i_buffer *reply)
{
    size_t edges = (size_t)graph->range.edges;
    uint32_t *places = rh_i_buffer_reset(scratch, edges, sizeof *places);
    uint32_t *ends = rh_i_buffer_extend(reply, 2 * edges, sizeof *ends);
    if (!places || !ends)
        return RH_ERR_NOMEM;
    if (!rh_i_part_order_edges(self->part, &self->types, graph, ends, places))
        return not_whole(self, row);
    for (const rh_i_topic *attr = self->attrs; attr < self->attrs + self->attr_count; attr++) {
        rh_i_span rows = rows_in_part(self, attr->type, row, graph);
        size_t row_bytes = row_bytes_of(self, *attr), bytes = (size_t)rows.count * row_bytes;
        size_t padded = rh_i_round_up(bytes, RH_I_WORD);
        if (bytes == 0)
            continue;
        char *out = rh_i_buffer_extend(reply, padded, 1);
        if (!out)
            return RH_ERR_NOMEM;
        memset(out + padded - RH_I_WORD, 0, RH_I_WORD);
        if (attr->type == self->types.edges)
            rh_i_rows_copy(row_bytes, edges, first_row(self, *attr, rows), RH_I_IN_ORDER, out,
                           (rh_i_ids){places, false});
        else
            memcpy(out, first_row(self, *attr, rows), bytes);
    }
    return RH_OK;
}

static rh_status serve_group(const serving *self, const rh_i_op_request *request, size_t first,
                             rh_i_buffer *reply)
{
    const rh_i_book *book = &self->graph->books[self->types.nodes];
    size_t count = rh_i_min(GROUP, request->count - first), rows[GROUP] = {0};
    rh_i_stored_graph graphs[GROUP];
    for (size_t i = 0; i < count; i++)
        rows[i] = rh_i_ids_at(request->rows, first + i);
    size_t found = rh_i_part_find_graphs(self->part, &self->types, book, rows, count, graphs);
    if (found < count)
        return not_whole(self, rows[found]);
    rh_status status = RH_OK;
    fetch_graph(self, rows[0], &graphs[0]);
    for (size_t i = 0; i < count && status == RH_OK; i++) {
        if (i + 1 < count)
            fetch_graph(self, rows[i + 1], &graphs[i + 1]);
        status = append_graph(self, rows[i], &graphs[i], request->scratch, reply);
    }
    return status;
}

static rh_status serve_graphs(rh_graph *graph, const rh_i_op_request *request, rh_i_buffer *reply)
{
    serving self = {.graph = graph,
                    .part = graph->parts[request->part],
                    .attrs = (const rh_i_topic *)request->extra.data,
                    .attr_count = request->extra.size / sizeof *self.attrs};
    if (!rh_i_schema_find_graphs(graph->schema, &self.types) || request->type != self.types.graphs)
        return rh_i_malformed("these are not whole graphs");
    for (size_t i = 0; i < self.attr_count; i++)
        if (!rh_schema_attr(graph->schema, self.attrs[i].type, self.attrs[i].detail))
            return rh_i_malformed("no such attribute");
    double began = rh_i_now();
    rh_status status = RH_OK;
    for (size_t first = 0; first < request->count && status == RH_OK; first += GROUP)
        status = serve_group(&self, request, first, reply);
    rh_i_count_seconds(graph->world, RH_COUNTER_GATHER_SECONDS, rh_i_now() - began);
    return status;
}

const rh_i_op rh_i_op_graphs = {serve_graphs, RH_I_REACH_HOLDERS};

static int64_t count_of(const rh_i_collator *self, int type)
{
    return type < 0 ? 0 : rh_i_graph_type(self->plan->graph, type)->count;
}

static rh_status note_ranges(rh_i_collator *self, rh_id first, const rh_i_graph_range *ranges,
                             size_t count)
{
    const rh_i_extent total = {count_of(self, self->types.nodes),
                               count_of(self, self->types.edges)};
    for (size_t i = 0; i < count; i++) {
        rh_i_extent *start = &self->starts[(size_t)first + i];
        const rh_i_graph_range *range = &ranges[i];
        if (range->first_node != start->nodes || range->first_edge != start->edges ||
            (uint64_t)range->nodes > (uint64_t)(total.nodes - start->nodes) ||
            (uint64_t)range->edges > (uint64_t)(total.edges - start->edges))
            return rh_i_fail(RH_ERR_FORMAT,
                             "graph %" PRId64 " does not follow the one before, so the data set "
                             "is damaged; run rankhop verify",
                             first + (rh_id)i);
        start[1] = (rh_i_extent){start->nodes + range->nodes, start->edges + range->edges};
    }
    return RH_OK;
}

/* A failure that is this rank's alone travels with the next lookup, and one more follows the last.
 */
static rh_status learn_starts(rh_i_collator *self, rh_i_channel *channel, rh_status status)
{
    rh_graph *graph = self->plan->graph;
    size_t count = (size_t)count_of(self, self->types.graphs);
    size_t room = rh_i_min(count, RANGES_AT_ONCE);
    rh_id *ids = rh_i_alloc(room, sizeof *ids);
    rh_i_graph_range *ranges = rh_i_alloc(room, sizeof *ranges);
    self->starts = rh_i_alloc_aligned(count + 1, sizeof *self->starts);
    if (ids && ranges && self->starts)
        self->starts[0] = (rh_i_extent){0, 0};
    else
        status = RH_ERR_NOMEM;
    rh_fetch fetch = {rh_i_graph_attr(graph, self->types.graphs, self->types.ranges), ids, 0,
                      ranges};
    rh_i_lookup lookup = {graph, "rh_sampler_create", &fetch, 1, .distinct = true};
    for (size_t first = 0;; first += fetch.count) {
        fetch.count = rh_i_min(room, count - first);
        for (size_t i = 0; status == RH_OK && i < fetch.count; i++)
            ids[i] = (rh_id)(first + i);
        status = rh_i_lookup_run(channel, &lookup, status);
        if (status != RH_OK || fetch.count == 0)
            break;
        status = note_ranges(self, (rh_id)first, ranges, fetch.count);
    }
    free(ids);
    free(ranges);
    return status;
}

rh_status rh_i_collator_prepare(rh_i_collator *self, const rh_i_plan *plan, rh_i_channel *channel)
{
    self->plan = plan;
    rh_i_schema_find_graphs(plan->graph->schema, &self->types);
    rh_status status = RH_OK;
    for (size_t i = 0; i < plan->attr_count && status == RH_OK; i++) {
        const rh_i_topic attr = {plan->attrs[i]->info.type->index, plan->attrs[i]->index};
        if (attr.detail >= 0)
            status = rh_i_buffer_append(&self->stored, &attr, sizeof attr);
    }
    return learn_starts(self, channel, status);
}

void rh_i_collator_free(rh_i_collator *self)
{
    free(self->starts);
    rh_i_buffer_free(&self->stored);
    *self = (rh_i_collator){0};
}

/* One batch on its way. */
typedef struct collation {
    const rh_i_collator *collator;
    rh_batch *batch;
    size_t count;
    const rh_id *ids;
    const int64_t *node_ptr, *edge_ptr; /* The second is NULL if there is no edge type. */
    size_t reply_bytes;
    rh_i_router *router; /* Lends its buffers for this rank's own graphs. */
} collation;

/* The rows of a type that the graph in some place has in the batch. */
static rh_i_span rows_in_batch(const collation *self, int type, size_t place)
{
    if (type == self->collator->types.graphs)
        return (rh_i_span){(int64_t)place, 1};
    const int64_t *ptr = type == self->collator->types.nodes ? self->node_ptr : self->edge_ptr;
    return (rh_i_span){ptr[place], ptr[place + 1] - ptr[place]};
}

/* Set the offsets of the nodes or the edges, and make room for their ids. */
static rh_status lay_out_type(const collation *self, rh_kind kind, rh_i_batch_type *type)
{
    int64_t *ptr = rh_i_buffer_reset(&type->row_ptr, self->count + 1, sizeof *ptr);
    if (!ptr)
        return RH_ERR_NOMEM;
    ptr[0] = 0;
    for (size_t i = 0; i < self->count; i++) {
        rh_i_extent size = rh_i_graph_size(self->collator, self->ids[i]);
        ptr[i + 1] = ptr[i] + (kind == RH_NODE ? size.nodes : size.edges);
    }
    int64_t total = ptr[self->count];
    rh_id *ids = rh_i_buffer_reset(&type->ids, (size_t)total, sizeof *ids);
    int64_t *more = kind == RH_NODE
                        ? rh_i_buffer_reset(&type->trees, (size_t)total, sizeof *more)
                        : rh_i_buffer_reset(&type->ends, (size_t)total, 2 * sizeof *more);
    if (kind == RH_NODE)
        type->nodes = (rh_batch_nodes){.count = total,
                                       .n_id = ids,
                                       .batch = more,
                                       .num_sampled = type->num_sampled,
                                       .ptr = ptr};
    else
        type->edges = (rh_batch_edges){.count = total, .edge_index = more, .e_id = ids, .ptr = ptr};
    return ids && more ? RH_OK : RH_ERR_NOMEM;
}

static rh_status lay_out(collation *self)
{
    const rh_i_plan *plan = self->collator->plan;
    const rh_i_graph_types *types = &self->collator->types;
    rh_i_batch_type *all = self->batch->types;
    self->count = rh_i_batch_count(&all[types->graphs]);
    self->ids = rh_i_int64s(&all[types->graphs].ids);
    rh_status status = lay_out_type(self, RH_NODE, &all[types->nodes]);
    self->node_ptr = all[types->nodes].nodes.ptr;
    if (status == RH_OK && types->edges >= 0) {
        status = lay_out_type(self, RH_EDGE, &all[types->edges]);
        self->edge_ptr = all[types->edges].edges.ptr;
        self->reply_bytes = all[types->edges].ends.size / 2;
    }
    if (status == RH_OK)
        status = rh_i_check_batch_size(plan, self->batch);
    for (size_t i = 0; i < plan->attr_count && status == RH_OK; i++) {
        const rh_attr *attr = plan->attrs[i];
        size_t rows = rh_i_batch_count(&all[attr->info.type->index]);
        if (!rh_i_buffer_reset(&self->batch->rows[i], rows, attr->info.row_bytes))
            return RH_ERR_NOMEM;
        self->reply_bytes += attr->index >= 0 ? rows * attr->stored->row_bytes : 0;
    }
    return status;
}

static rh_status plan_list(void *user, rh_i_router *router)
{
    collation *self = user;
    const rh_i_buffer *stored = &self->collator->stored;
    self->router = router;
    rh_i_item_list list = {.op = &rh_i_op_graphs,
                           .type = self->collator->types.graphs,
                           .count = self->count,
                           .ids = self->ids,
                           .item_bytes = self->reply_bytes / rh_i_max(self->count, 1),
                           .args = {stored->data, stored->size}};
    return rh_i_route(router, &list);
}

static void number_nodes(const collation *self, size_t place)
{
    const rh_i_batch_type *type = &self->batch->types[self->collator->types.nodes];
    rh_i_span rows = rows_in_batch(self, self->collator->types.nodes, place);
    rh_id first = self->collator->starts[self->ids[place]].nodes;
    int64_t *restrict ids = rh_i_int64s(&type->ids) + rows.first;
    int64_t *restrict graphs = rh_i_int64s(&type->trees) + rows.first;
    for (int64_t i = 0; i < rows.count; i++) {
        ids[i] = first + i;
        graphs[i] = (int64_t)place;
    }
}

static rh_status take_edges(const collation *self, size_t place, rh_i_bytes *reply)
{
    const rh_i_batch_type *type = &self->batch->types[self->collator->types.edges];
    rh_i_span rows = rows_in_batch(self, self->collator->types.edges, place);
    const uint32_t *ends = rh_i_bytes_take(reply, (size_t)rows.count, 2 * sizeof *ends);
    if (!ends)
        return RH_ERR_FORMAT;
    rh_id first = self->collator->starts[self->ids[place]].edges;
    int64_t shift = self->node_ptr[place];
    int64_t *restrict ids = rh_i_int64s(&type->ids) + rows.first;
    int64_t *restrict sources = rh_i_int64s(&type->ends) + rows.first;
    int64_t *restrict targets = rh_i_int64s(&type->ends) + type->edges.count + rows.first;
    for (int64_t i = 0; i < rows.count; i++) {
        ids[i] = first + i;
        sources[i] = shift + ends[i];
        targets[i] = shift + ends[rows.count + i];
    }
    return RH_OK;
}

/* Adds the rows to *taken. */
static rh_status take_rows(const collation *self, size_t place, rh_i_bytes *reply, size_t *taken)
{
    const rh_i_plan *plan = self->collator->plan;
    for (size_t i = 0; i < plan->attr_count; i++) {
        const rh_attr *attr = plan->attrs[i];
        rh_i_span rows = rows_in_batch(self, attr->info.type->index, place);
        size_t bytes = (size_t)rows.count * attr->stored->row_bytes;
        if (attr->index < 0 || bytes == 0)
            continue;
        rh_i_move move = {.from_form = attr->stored,
                          .to_form = &attr->info,
                          .count = (size_t)rows.count,
                          .from = rh_i_bytes_take(reply, rh_i_round_up(bytes, RH_I_WORD), 1),
                          .to = self->batch->rows[i].data +
                                (size_t)rows.first * attr->info.row_bytes};
        if (!move.from)
            return RH_ERR_FORMAT;
        if (attr->stored->dtype == attr->info.dtype)
            memcpy(move.to, move.from, bytes);
        else
            rh_i_rows_move(&move);
        *taken += move.count;
    }
    return RH_OK;
}

static rh_status unpack(void *user, const rh_i_slice *slice, rh_i_bytes reply)
{
    const collation *self = user;
    const rh_graph *graph = self->collator->plan->graph;
    double began = rh_i_now();
    size_t rows = 0;
    rh_status status = RH_OK;
    for (size_t i = 0; i < slice->count && status == RH_OK; i++) {
        number_nodes(self, slice->items[i]);
        if (self->edge_ptr)
            status = take_edges(self, slice->items[i], &reply);
        if (status == RH_OK)
            status = take_rows(self, slice->items[i], &reply, &rows);
    }
    rh_i_count(graph->world,
               graph->holds[slice->part] ? RH_COUNTER_LOCAL_ROWS : RH_COUNTER_REMOTE_ROWS, rows);
    rh_i_count_seconds(graph->world, RH_COUNTER_GATHER_SECONDS, rh_i_now() - began);
    return status;
}

/* This rank's own graphs go a group at a time, so that their reply never leaves the cache. */
static rh_status copy_own(void *user, const rh_i_slice *slice)
{
    const collation *self = user;
    const rh_i_buffer *stored = &self->collator->stored;
    rh_i_buffer *reply = &self->router->reply;
    rh_status status = RH_OK;
    for (size_t first = 0; first < slice->count && status == RH_OK; first += GROUP) {
        rh_i_slice group = *slice;
        group.count = rh_i_min(GROUP, slice->count - first);
        group.items += first;
        group.rows.data = rh_i_ids_address(slice->rows, first);
        const rh_i_op_request request = {.type = self->collator->types.graphs,
                                         .part = slice->part,
                                         .count = group.count,
                                         .rows = group.rows,
                                         .extra = {stored->data, stored->size},
                                         .scratch = &self->router->scratch};
        reply->size = 0;
        status = serve_graphs(self->collator->plan->graph, &request, reply);
        if (status == RH_OK)
            status = unpack(user, &group, (rh_i_bytes){reply->data, reply->size});
    }
    return status;
}

/* Created attributes live elsewhere than the graphs, and so take a lookup each. */
static rh_status fetch_created(const rh_i_plan *plan, rh_i_channel *channel, rh_batch *batch)
{
    rh_status status = RH_OK;
    for (size_t i = 0; i < plan->attr_count && status == RH_OK; i++) {
        const rh_attr *attr = plan->attrs[i];
        const rh_i_batch_type *type = &batch->types[attr->info.type->index];
        if (attr->index < 0)
            status = rh_i_lookup_rows(channel, "rh_sample", attr, rh_i_int64s(&type->ids),
                                      rh_i_batch_count(type), batch->rows[i].data);
    }
    return status;
}

rh_status rh_i_collate(const rh_i_collator *self, rh_i_channel *channel, rh_status status,
                       rh_batch *batch)
{
    static const rh_i_phase phase = {.plan = plan_list, .unpack = unpack, .work = copy_own};
    const rh_i_plan *plan = self->plan;
    collation work = {.collator = self, .batch = batch};
    if (status == RH_OK)
        status = rh_i_failure_raise(&batch->failure);
    if (status == RH_OK)
        status = lay_out(&work);
    rh_i_signature signature = {.call = "rh_sample", .digest = plan->digest};
    rh_i_exchange exchange = rh_i_graph_exchange(plan->graph, signature, &phase, 1, &work);
    status = rh_i_exchange_run(channel, &exchange, status);
    if (status == RH_OK)
        status = fetch_created(plan, channel, batch);
    if (status == RH_OK)
        rh_i_count(plan->graph->world, RH_COUNTER_BATCHES, 1);
    return status;
}
