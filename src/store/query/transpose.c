/* A holder lists each part's edges by the part of their source, and serves those lists in blocks.
 * The holder of the sources reads them twice, to count and then to fill, so that it needs no room
 * but the result's. Asking changes nothing, so a build that failed can be tried again. */
#include "store/query/transpose.h"

#include <stdlib.h>
#include <string.h>

/* A part's stored positions, by the part of the source and then rising. */
typedef struct by_source {
    size_t *starts; /* By that part. */
    rh_i_ids positions;
} by_source;

typedef struct type_transpose {
    rh_i_out_edges *parts; /* By number; NULL until all that are held are built. */
    by_source *lists;      /* By number; NULL but during a build. */
    bool everywhere;       /* Every server is known to have built it. */
} type_transpose;

/* The state of the graph's slot, whose mutex guards it. Built parts never change. */
typedef struct transposes {
    int type_count;
    int part_count;
    type_transpose types[];
} transposes;

static void free_parts(rh_i_out_edges *parts, int count)
{
    for (int part = 0; parts && part < count; part++) {
        free((void *)parts[part].reversed.offsets);
        free((void *)parts[part].reversed.sources.data);
        free((void *)parts[part].reversed.ids.data);
        free((void *)parts[part].positions.data);
    }
    free(parts);
}

static void free_lists(type_transpose *type, int count)
{
    for (int part = 0; type->lists && part < count; part++) {
        free(type->lists[part].starts);
        free((void *)type->lists[part].positions.data);
    }
    free(type->lists);
    type->lists = NULL;
}

static void free_transposes(void *state)
{
    transposes *all = state;
    for (int type = 0; type < all->type_count; type++) {
        free_parts(all->types[type].parts, all->part_count);
        free_lists(&all->types[type], all->part_count);
    }
    free(all);
}

/* Take the slot's mutex, even if the result is NULL for RH_ERR_NOMEM. */
static type_transpose *lock_type(rh_graph *graph, int type)
{
    pthread_mutex_lock(&graph->transposes.mutex);
    transposes *all = graph->transposes.state;
    int count = graph->schema->type_count;
    if (!all && (all = rh_i_alloc(1, sizeof *all + (size_t)count * sizeof *all->types))) {
        all->type_count = count;
        all->part_count = graph->schema->part_count;
        graph->transposes.state = all;
        graph->transposes.destroy = free_transposes;
    }
    return all ? &all->types[type] : NULL;
}

static type_transpose state_of(rh_graph *graph, int type)
{
    pthread_mutex_lock(&graph->transposes.mutex);
    const transposes *all = graph->transposes.state;
    type_transpose found = all ? all->types[type] : (type_transpose){0};
    pthread_mutex_unlock(&graph->transposes.mutex);
    return found;
}

rh_status rh_i_transpose_find(rh_graph *graph, int type, int part, const rh_i_out_edges **out)
{
    const rh_i_out_edges *parts = state_of(graph, type).parts;
    if (!parts || !graph->holds[part])
        return rh_i_fail(RH_ERR_STATE, "this rank has no out-edges of %s for part %d",
                         rh_i_graph_type(graph, type)->name, part);
    *out = &parts[part];
    return RH_OK;
}

/* Serving. */

typedef enum wanted { COUNT, ROWS, RECORDS } wanted;

/* The numbers in a record; ROWS has the first alone. */
enum { SOURCE_ROW, TARGET, EDGE_ID, POSITION, FIELDS };

/* The args of a request, whose rows are blocks of the list. */
typedef struct list_request {
    rh_i_topic topic; /* Its detail is what is wanted. */
    int64_t source_part;
} list_request;

static bool has_wide_records(const rh_graph *graph, const rh_type_info *type)
{
    return rh_i_is_wide(type->count) || rh_i_is_wide(rh_i_graph_type(graph, type->source)->count) ||
           rh_i_is_wide(rh_i_graph_type(graph, type->target)->count);
}

static rh_status list_by_source(const rh_graph *graph, const rh_type_info *type, int part,
                                by_source *out)
{
    const rh_i_part_type *edges = &graph->parts[part]->types[type->index];
    const rh_i_book *book = &graph->books[type->source];
    uint64_t source_count = (uint64_t)rh_i_graph_type(graph, type->source)->count;
    size_t count = (size_t)edges->count, parts = (size_t)graph->schema->part_count;
    bool wide = rh_i_is_wide(edges->count);
    size_t *starts = rh_i_alloc(parts + 2, sizeof *starts);
    void *positions = starts ? rh_i_alloc_aligned(count, rh_i_id_size(wide)) : NULL;
    rh_status status = positions ? RH_OK : RH_ERR_NOMEM;
    for (size_t at = 0; at < count && status == RH_OK; at++) {
        uint64_t source = rh_i_ids_at(edges->sources, at);
        if (source < source_count && rh_i_ids_at(edges->ids, at) < (uint64_t)type->count)
            starts[rh_i_book_find(book, (rh_id)source).part + 2]++;
        else
            status = rh_i_graph_damaged(graph, part, type->index);
    }
    if (status != RH_OK) {
        free(starts);
        free(positions);
        return status;
    }
    for (size_t i = 2; i < parts + 2; i++)
        starts[i] += starts[i - 1];
    for (size_t at = 0; at < count; at++) {
        int owner = rh_i_book_find(book, (rh_id)rh_i_ids_at(edges->sources, at)).part;
        rh_i_ids_put(positions, wide, starts[owner + 1]++, at);
    }
    *out = (by_source){starts, {positions, wide}};
    return RH_OK;
}

/* As rh_i_target_row(), for a position that is in row or after it, and likely to be near. */
static size_t target_row_from(const int64_t *offsets, size_t rows, size_t row, size_t position)
{
    size_t step = 1;
    for (; row + step < rows && (size_t)offsets[row + step] <= position; step *= 2)
        row += step;
    return row + rh_i_target_row(offsets + row, rh_i_min(step, rows - row), position);
}

static rh_status write_block(const rh_graph *graph, const rh_type_info *type, int part,
                             rh_i_ids positions, size_t count, size_t fields, rh_i_buffer *reply)
{
    const rh_i_part_type *edges = &graph->parts[part]->types[type->index];
    const rh_i_part_type *targets = &graph->parts[part]->types[type->target];
    bool wide = has_wide_records(graph, type);
    void *records = rh_i_buffer_extend(reply, count * fields, rh_i_id_size(wide));
    if (!records)
        return RH_ERR_NOMEM;
    for (size_t i = 0; i < count; i++) {
        rh_id source = (rh_id)rh_i_ids_at(edges->sources, rh_i_ids_at(positions, i));
        rh_i_ids_put(records, wide, i * fields + SOURCE_ROW,
                     (uint64_t)rh_i_book_find(&graph->books[type->source], source).row);
    }
    for (size_t i = 0, row = 0; fields == FIELDS && i < count; i++) {
        size_t at = rh_i_ids_at(positions, i);
        row = target_row_from(edges->offsets, (size_t)targets->count, row, at);
        rh_i_ids_put(records, wide, i * FIELDS + TARGET, rh_i_ids_at(targets->ids, row));
        rh_i_ids_put(records, wide, i * FIELDS + EDGE_ID, rh_i_ids_at(edges->ids, at));
        rh_i_ids_put(records, wide, i * FIELDS + POSITION, at);
    }
    return RH_OK;
}

static rh_status write_list(const rh_graph *graph, const rh_i_op_request *request,
                            const list_request *asked, const by_source *list, rh_i_buffer *reply)
{
    size_t first = list->starts[asked->source_part];
    int64_t count = (int64_t)(list->starts[asked->source_part + 1] - first);
    if (asked->topic.detail == COUNT)
        return rh_i_buffer_append(reply, &count, sizeof count);
    rh_status status = RH_OK;
    for (size_t i = 0; i < request->count && status == RH_OK; i++) {
        rh_i_span span = rh_i_block_span(rh_i_ids_at(request->rows, i), count);
        rh_i_ids positions = {rh_i_ids_address(list->positions, first + (size_t)span.first),
                              list->positions.wide};
        status =
            write_block(graph, rh_i_graph_type(graph, asked->topic.type), request->part, positions,
                        (size_t)span.count, asked->topic.detail == RECORDS ? FIELDS : 1, reply);
    }
    return status;
}

static rh_status serve_by_source(rh_graph *graph, const rh_i_op_request *request,
                                 rh_i_buffer *reply)
{
    rh_i_bytes extra = request->extra;
    const list_request *asked = rh_i_bytes_take(&extra, 1, sizeof *asked);
    const rh_type_info *type = asked ? rh_schema_type(graph->schema, asked->topic.type) : NULL;
    int parts = graph->schema->part_count;
    if (!type || type->kind != RH_EDGE || asked->source_part < 0 || asked->source_part >= parts)
        return rh_i_malformed("no such list of edges");

    type_transpose *state = lock_type(graph, type->index);
    if (state && !state->lists)
        state->lists = rh_i_alloc((size_t)parts, sizeof *state->lists);
    by_source *list = state && state->lists ? &state->lists[request->part] : NULL;
    rh_status status = list ? RH_OK : RH_ERR_NOMEM;
    if (list && !list->starts)
        status = list_by_source(graph, type, request->part, list);
    if (status == RH_OK)
        status = write_list(graph, request, asked, list, reply);
    pthread_mutex_unlock(&graph->transposes.mutex);
    return status;
}

const rh_i_op rh_i_op_by_source = {serve_by_source, RH_I_REACH_HOLDERS};

/* Building one part. List i of each phase is asked of part i. */

typedef struct builder {
    rh_graph *graph;
    const rh_type_info *type;
    list_request asked;
    rh_i_out_edges *out; /* NULL on a rank that only serves the others. */
    size_t rows;
    int64_t *offsets; /* Shifted by two while counting, and by one while filling. */
    int64_t *counts;  /* By part. */
} builder;

static size_t fields_of(const builder *self)
{
    return self->asked.topic.detail == RECORDS ? FIELDS : 1;
}

static rh_status route_lists(builder *self, rh_i_router *router, wanted what)
{
    self->asked.topic.detail = (int32_t)what;
    size_t record_bytes = fields_of(self) * rh_i_id_size(has_wide_records(self->graph, self->type));
    rh_status status = RH_OK;
    for (int part = 0; self->out && part < self->graph->schema->part_count && status == RH_OK;
         part++) {
        size_t count = what == COUNT ? 1 : (size_t)self->counts[part];
        rh_i_item_list list = {&rh_i_op_by_source, RH_I_NO_TYPE,
                               rh_i_divide_up(count, RH_I_BLOCK_ENTRIES),
                               .item_bytes = rh_i_min(count, RH_I_BLOCK_ENTRIES) * record_bytes,
                               .args = RH_I_BYTES_OF(self->asked)};
        status = rh_i_route_range(router, &list, part);
    }
    return status;
}

static rh_status plan_counts(void *self, rh_i_router *router)
{
    return route_lists(self, router, COUNT);
}

static rh_status take_count(void *user, const rh_i_slice *slice, rh_i_bytes reply)
{
    return rh_i_reply_scatter(slice, reply, sizeof(int64_t),
                              &((builder *)user)->counts[slice->list]);
}

static rh_status plan_rows(void *self, rh_i_router *router)
{
    return route_lists(self, router, ROWS);
}

/* A slice of a range has consecutive blocks. */
static rh_status take_records(void *user, const rh_i_slice *slice, rh_i_bytes reply)
{
    builder *self = user;
    size_t left = (size_t)self->counts[slice->list] - (size_t)slice->items[0] * RH_I_BLOCK_ENTRIES;
    size_t count = rh_i_min(slice->count * RH_I_BLOCK_ENTRIES, left), fields = fields_of(self);
    bool wide = has_wide_records(self->graph, self->type);
    rh_i_ids records = {rh_i_bytes_take(&reply, count * fields, rh_i_id_size(wide)), wide};
    if (!records.data)
        return RH_ERR_FORMAT;
    const rh_i_ids columns[FIELDS] = {[TARGET] = self->out->reversed.sources,
                                      [EDGE_ID] = self->out->reversed.ids,
                                      [POSITION] = self->out->positions};
    for (size_t i = 0; i < count; i++) {
        size_t row = rh_i_ids_at(records, i * fields + SOURCE_ROW);
        size_t at = (size_t)self->offsets[row + (fields == FIELDS ? 1 : 2)]++;
        for (size_t field = TARGET; field < fields; field++)
            rh_i_ids_put((void *)columns[field].data, columns[field].wide, at,
                         rh_i_ids_at(records, i * fields + field));
    }
    return RH_OK;
}

static bool allocate_ids(rh_i_ids *ids, int64_t count, int64_t bound)
{
    ids->wide = rh_i_is_wide(bound);
    ids->data = rh_i_alloc_aligned((size_t)count, rh_i_id_size(ids->wide));
    return ids->data != NULL;
}

static rh_status plan_records(void *user, rh_i_router *router)
{
    builder *self = user;
    if (!self->out)
        return RH_OK;
    for (size_t row = 0; row < self->rows; row++)
        self->offsets[row + 2] += self->offsets[row + 1];
    rh_i_part_type *edges = &self->out->reversed;
    edges->count = self->offsets[self->rows + 1];
    int64_t targets = rh_i_graph_type(self->graph, self->type->target)->count;
    if (!allocate_ids(&edges->sources, edges->count, targets) ||
        !allocate_ids(&edges->ids, edges->count, self->type->count) ||
        !allocate_ids(&self->out->positions, edges->count, self->type->count))
        return RH_ERR_NOMEM;
    return route_lists(self, router, RECORDS);
}

typedef struct out_edge {
    uint64_t id, target, position;
} out_edge;

/* A merge sort, since the edges come in runs that are often sorted. spare is room for half. */
static void sort_edges(out_edge *edges, size_t count, out_edge *spare)
{
    if (count < 2)
        return;
    out_edge *right = edges + count / 2;
    const out_edge *end = edges + count;
    sort_edges(edges, count / 2, spare);
    sort_edges(right, count - count / 2, spare);
    if (right[-1].id < right->id)
        return;
    const out_edge *left = memcpy(spare, edges, count / 2 * sizeof *edges);
    for (out_edge *to = edges; to < right; to++)
        *to = right < end && right->id < left->id ? *right++ : *left++;
}

static rh_status sort_row(const rh_i_out_edges *part, size_t row, rh_i_buffer *scratch)
{
    const rh_i_ids ids = part->reversed.ids, targets = part->reversed.sources;
    rh_i_span span = rh_i_in_edges(&part->reversed, row);
    size_t first = (size_t)span.first, count = (size_t)span.count;
    out_edge *edges = rh_i_buffer_reset(scratch, count + count / 2, sizeof *edges);
    if (!edges)
        return RH_ERR_NOMEM;
    for (size_t i = 0; i < count; i++)
        edges[i] = (out_edge){rh_i_ids_at(ids, first + i), rh_i_ids_at(targets, first + i),
                              rh_i_ids_at(part->positions, first + i)};
    sort_edges(edges, count, edges + count);
    for (size_t i = 0; i < count; i++) {
        rh_i_ids_put((void *)ids.data, ids.wide, first + i, edges[i].id);
        rh_i_ids_put((void *)targets.data, targets.wide, first + i, edges[i].target);
        rh_i_ids_put((void *)part->positions.data, part->positions.wide, first + i,
                     edges[i].position);
    }
    return RH_OK;
}

/* Fetch a part's edges, in the order that they come. part is -1 to only serve the others. */
static rh_status fetch_part(rh_graph *graph, rh_i_channel *channel, rh_i_signature signature,
                            const rh_type_info *type, int part, rh_i_out_edges *parts)
{
    static const rh_i_phase phases[] = {{plan_counts, .unpack = take_count},
                                        {plan_rows, .unpack = take_records},
                                        {plan_records, .unpack = take_records}};
    builder self = {graph, type, {{type->index, COUNT}, part}, .out = NULL};
    rh_status status = RH_OK;
    if (part >= 0) {
        self.out = &parts[part];
        self.rows = (size_t)graph->parts[part]->types[type->source].count;
        self.out->reversed.offsets = self.offsets =
            rh_i_alloc_aligned(self.rows + 2, sizeof *self.offsets);
        self.counts = rh_i_alloc((size_t)graph->schema->part_count, sizeof *self.counts);
        if (self.offsets && self.counts)
            memset(self.offsets, 0, (self.rows + 2) * sizeof *self.offsets);
        else
            status = RH_ERR_NOMEM;
    }
    rh_i_exchange exchange =
        rh_i_graph_exchange(graph, signature, phases, RH_I_COUNT_OF(phases), &self);
    status = rh_i_exchange_run(channel, &exchange, status);
    free(self.counts);
    return status;
}

static rh_status build_held_parts(rh_graph *graph, rh_i_channel *channel, rh_i_signature signature,
                                  const rh_type_info *type, rh_i_out_edges *parts)
{
    rh_i_buffer scratch = {0};
    rh_status status = RH_OK;
    for (int turn = 0; status == RH_OK; turn++) {
        int part = turn < graph->held_count ? graph->held_parts[turn] : -1;
        bool more = part >= 0;
        status = rh_i_exchange_any(channel, signature, &more);
        if (status != RH_OK || !more)
            break;
        status = fetch_part(graph, channel, signature, type, part, parts);
        size_t rows = part >= 0 ? (size_t)graph->parts[part]->types[type->source].count : 0;
        for (size_t row = 0; row < rows && status == RH_OK; row++)
            status = sort_row(&parts[part], row, &scratch);
    }
    rh_i_buffer_free(&scratch);
    return status;
}

/* On the collective transport two channels may build the same type, since neither may wait for the
 * other. The slower one drops its copy. */
static rh_status build_unless_held(rh_graph *graph, rh_i_channel *channel, rh_i_signature signature,
                                   const rh_type_info *type)
{
    bool missing = !state_of(graph, type->index).parts;
    rh_status status = rh_i_exchange_any(channel, signature, &missing);
    if (status != RH_OK || !missing)
        return status;

    int count = graph->schema->part_count;
    rh_i_out_edges *parts = rh_i_alloc((size_t)count, sizeof *parts);
    type_transpose *state = lock_type(graph, type->index);
    pthread_mutex_unlock(&graph->transposes.mutex);
    status =
        parts && state ? build_held_parts(graph, channel, signature, type, parts) : RH_ERR_NOMEM;
    pthread_mutex_lock(&graph->transposes.mutex);
    if (status == RH_OK && !state->parts) {
        state->parts = parts;
        parts = NULL;
    }
    if (state && rh_i_channel_is_collective(channel))
        free_lists(state, count);
    pthread_mutex_unlock(&graph->transposes.mutex);
    free_parts(parts, count);
    return status;
}

/* Where requests are independent, a client has every server build, and then tells each that the
 * others need its lists no more. */
enum { BUILD, FINISH };

static rh_status finish(rh_graph *graph, int type)
{
    type_transpose *state = lock_type(graph, type);
    if (state) {
        free_lists(state, graph->schema->part_count);
        state->everywhere = true;
    }
    pthread_mutex_unlock(&graph->transposes.mutex);
    return state ? RH_OK : RH_ERR_NOMEM;
}

static rh_status serve_transpose(rh_graph *graph, const rh_i_op_request *request,
                                 rh_i_buffer *reply)
{
    (void)reply;
    rh_i_bytes extra = request->extra;
    rh_i_topic topic;
    rh_status status = rh_i_topic_take(graph, RH_EDGE, &extra, &topic);
    if (status != RH_OK)
        return status;
    if (topic.detail == FINISH)
        return finish(graph, topic.type);
    if (!request->channel)
        return rh_i_malformed("a build that cannot ask others");
    const rh_type_info *type = rh_i_graph_type(graph, topic.type);
    pthread_mutex_lock(&graph->index_build_mutex);
    status =
        build_unless_held(graph, request->channel,
                          (rh_i_signature){"a request for the out-edges", type->name, 0}, type);
    pthread_mutex_unlock(&graph->index_build_mutex);
    return status;
}

const rh_i_op rh_i_op_transpose = {serve_transpose, RH_I_REACH_SERVER};

static rh_status plan_every_server(void *topic, rh_i_router *router)
{
    rh_i_item_list list = {&rh_i_op_transpose, RH_I_NO_TYPE, .count = 1,
                           .args = {topic, sizeof(rh_i_topic)}};
    return rh_i_route_servers(router, &list, 0, 1);
}

rh_status rh_i_transpose_require(rh_graph *graph, rh_i_channel *channel, const char *call, int type)
{
    static const rh_i_phase phase = {.plan = plan_every_server};
    const rh_type_info *info = rh_i_graph_type(graph, type);
    rh_i_signature signature = {call, info->name, graph->digest + (uint64_t)type};
    if (rh_i_channel_is_collective(channel))
        return build_unless_held(graph, channel, signature, info);
    if (state_of(graph, type).everywhere)
        return RH_OK;
    rh_status status = RH_OK;
    for (int step = BUILD; step <= FINISH && status == RH_OK; step++) {
        rh_i_topic topic = {type, step};
        rh_i_exchange exchange = rh_i_graph_exchange(graph, signature, &phase, 1, &topic);
        exchange.nested = step == BUILD;
        status = rh_i_exchange_run(channel, &exchange, RH_OK);
    }
    return status == RH_OK ? finish(graph, type) : status;
}
