#include "sample/index.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "sample/pick.h"
#include "store/query/transpose.h"

/* One part's edges of a type, in the key's direction, and a value of each attribute for each. */
typedef struct index_inputs {
    rh_type_info type;
    const rh_i_part_type *edges;
    const rh_i_part_type *targets;
    rh_i_ids positions; /* NULL unless they are out-edges. */
    rh_i_scalars times; /* Those of the sources, if nodes have the times. */
    rh_i_scalars weights;
    rh_i_scalars mask;
} index_inputs;

enum { SHORT_LIST = 32 };

typedef struct entry {
    uint64_t time_key;
    size_t position;
    double weight;
} entry;

static long double value_at(rh_i_scalars column, size_t index)
{
    long double value =
        rh_i_time_value(column.attr->dtype, column.attr->time_unit, column.values, index);
    return column.attr->scales ? (float)value * column.attr->scales[0] : value;
}

/* RH_ERR_ARGUMENT, naming the node or edge, for a time that is NaN. */
static rh_status check_times(rh_i_scalars times, const rh_i_part_type *owners)
{
    bool is_float = rh_i_dtype_is_float(times.attr->dtype);
    size_t count = is_float || times.attr->time_unit ? (size_t)owners->count : 0;
    for (size_t i = 0; i < count; i++)
        if (isnan(value_at(times, i)))
            return rh_i_fail(RH_ERR_ARGUMENT,
                             "the time %s of %s %" PRIu64
                             " is %s; --fill replaces it when partitioning",
                             times.attr->name, times.attr->type->name, rh_i_ids_at(owners->ids, i),
                             is_float ? "NaN" : "NaT");
    return RH_OK;
}

static rh_status nan_weight(const rh_attr_info *attr, rh_id id)
{
    return rh_i_fail(RH_ERR_ARGUMENT, "the weight %s of %s %" PRId64 " is NaN", attr->name,
                     attr->type->name, id);
}

rh_status rh_i_read_weight(rh_i_scalars weights, size_t index, rh_id id, double *out)
{
    double weight = (double)value_at(weights, index);
    if (isnan(weight))
        return nan_weight(weights.attr, id);
    if (weight < 0 || isinf(weight))
        return rh_i_fail(RH_ERR_ARGUMENT, "the weight %s of %s %" PRId64 " is %s: %g",
                         weights.attr->name, weights.attr->type->name, id,
                         weight < 0 ? "negative" : "infinite", weight);
    *out = weight > 0 && weight < RH_I_LEAST_WEIGHT ? RH_I_LEAST_WEIGHT : weight;
    return RH_OK;
}

static rh_status list_in_edges(const rh_i_part_type *edges, size_t row, const index_inputs *columns,
                               rh_i_buffer *list)
{
    rh_i_span span = rh_i_in_edges(edges, row);
    entry *next = rh_i_buffer_reset(list, (size_t)span.count, sizeof *next);
    if (!next)
        return RH_ERR_NOMEM;
    for (size_t at = (size_t)span.first; at < (size_t)(span.first + span.count); at++) {
        *next = (entry){.position = at, .weight = 1};
        if (columns->times.attr)
            next->time_key = rh_i_time_key(columns->times.attr->dtype, columns->times.values, at);
        rh_id id = (rh_id)rh_i_ids_at(edges->ids, at);
        if (columns->weights.attr &&
            rh_i_read_weight(columns->weights, at, id, &next->weight) != RH_OK)
            return RH_ERR_ARGUMENT;
        next += next->weight > 0 && (!columns->mask.attr || value_at(columns->mask, at) != 0);
    }
    list->size = (size_t)((char *)next - list->data);
    return RH_OK;
}

static int compare_entries(const void *a, const void *b)
{
    const entry *left = a;
    const entry *right = b;
    if (left->time_key != right->time_key)
        return left->time_key < right->time_key ? -1 : 1;
    return (left->position > right->position) - (left->position < right->position);
}

static void sort_by_time(entry *list, size_t count)
{
    if (count > SHORT_LIST) {
        qsort(list, count, sizeof *list, compare_entries);
        return;
    }
    for (size_t i = 1; i < count; i++) {
        entry moving = list[i];
        size_t hole = i;
        for (; hole > 0 && list[hole - 1].time_key > moving.time_key; hole--)
            list[hole] = list[hole - 1];
        list[hole] = moving;
    }
}

/* Weights are kept relative to the target's heaviest, so that their sum cannot overflow. */
static void store_weights(const entry *list, size_t count, double *weights)
{
    double heaviest = 0;
    for (size_t i = 0; i < count; i++)
        heaviest = list[i].weight > heaviest ? list[i].weight : heaviest;
    for (size_t i = 0; i < count; i++) {
        double share = list[i].weight / heaviest;
        weights[i] = share > RH_I_LEAST_WEIGHT ? share : RH_I_LEAST_WEIGHT;
    }
}

static void store_target(const rh_i_csc_index *index, const index_inputs *columns, size_t row,
                         entry *list, size_t count)
{
    const rh_i_part_type *edges = columns->edges;
    size_t first = (size_t)index->offsets[row];
    ((int64_t *)index->offsets)[row + 1] = (int64_t)(first + count);
    if (index->time_keys)
        sort_by_time(list, count);
    for (size_t i = 0; i < count; i++) {
        size_t at = list[i].position;
        uint64_t record[RH_I_FIELDS] = {
            rh_i_ids_at(edges->sources, at), rh_i_ids_at(edges->ids, at),
            columns->positions.data ? rh_i_ids_at(columns->positions, at) : at};
        for (size_t field = 0; field < RH_I_FIELDS; field++)
            rh_i_ids_put((void *)index->records.data, index->records.wide,
                         (first + i) * RH_I_FIELDS + field, record[field]);
        if (index->time_keys)
            index->time_keys[first + i] = list[i].time_key;
    }
    if (index->weights) {
        store_weights(list, count, index->weights + first);
        rh_i_running_sums(index->weights + first, count, index->sums + first);
    }
}

static void *array_if(bool wanted, size_t count, size_t size, rh_status *status)
{
    void *array = wanted && *status == RH_OK ? rh_i_alloc_aligned(count, size) : NULL;
    if (wanted && !array)
        *status = RH_ERR_NOMEM;
    return array;
}

/* List the edges that are unmasked and have weight, each target's by time and then by edge id.
 * Free the result even after a failure. */
static rh_status csc_index_build(const index_inputs *columns, rh_i_csc_index *out)
{
    const rh_i_part_type *edges = columns->edges;
    size_t target_count = (size_t)columns->targets->count;
    rh_status status = RH_OK;
    size_t count = (size_t)edges->count;
    bool wide = edges->sources.wide || edges->ids.wide;
    int64_t *offsets = array_if(true, target_count + 1, sizeof *offsets, &status);
    *out = (rh_i_csc_index){.offsets = offsets, .records.wide = wide};
    out->records.data = array_if(true, count, RH_I_FIELDS * rh_i_id_size(wide), &status);
    out->time_keys = array_if(columns->times.attr, count, sizeof(uint64_t), &status);
    out->weights = array_if(columns->weights.attr, count, sizeof(double), &status);
    out->sums = array_if(columns->weights.attr, count, sizeof(double), &status);
    if (status != RH_OK)
        return status;

    rh_i_buffer list = {0};
    offsets[0] = 0;
    for (size_t row = 0; row < target_count && status == RH_OK; row++) {
        status = list_in_edges(edges, row, columns, &list);
        if (status == RH_OK)
            store_target(out, columns, row, (entry *)list.data, list.size / sizeof(entry));
    }
    rh_i_buffer_free(&list);
    return status;
}

/* Add up the unmasked in-edges of each target, by rising edge id. RH_ERR_ARGUMENT for a weight that
 * is NaN. Free the result even after a failure. */
static rh_status csc_index_degrees(const index_inputs *columns, rh_i_csc_index *out)
{
    const rh_type_info *info = &columns->type;
    const rh_i_part_type *edges = columns->edges, *targets = columns->targets;
    rh_degree *degrees = rh_i_alloc((size_t)targets->count, sizeof *degrees);
    *out = (rh_i_csc_index){.degrees = degrees};
    if (!degrees)
        return RH_ERR_NOMEM;
    for (size_t row = 0; row < (size_t)targets->count; row++) {
        uint64_t self = info->source == info->target ? rh_i_ids_at(targets->ids, row) : UINT64_MAX;
        rh_degree degree = {.last_loop = NAN};
        for (size_t at = (size_t)edges->offsets[row]; at < (size_t)edges->offsets[row + 1]; at++) {
            if (columns->mask.attr && value_at(columns->mask, at) == 0)
                continue;
            double weight = columns->weights.attr ? (double)value_at(columns->weights, at) : 1;
            if (isnan(weight))
                return nan_weight(columns->weights.attr, (rh_id)rh_i_ids_at(edges->ids, at));
            if (rh_i_ids_at(edges->sources, at) == self)
                degree.loops += degree.last_loop = weight;
            else
                degree.others += weight;
        }
        degrees[row] = degree;
    }
    return RH_OK;
}

static void csc_index_free(rh_i_csc_index *index)
{
    free((void *)index->offsets);
    free((void *)index->records.data);
    free(index->time_keys);
    free(index->weights);
    free(index->sums);
    free(index->degrees);
    *index = (rh_i_csc_index){0};
}

static const rh_i_signature INDEXING = {.call = "rh_sampler_create"};

enum { LOOKUP_EDGES = 1 << 20 }; /* Edges whose values are fetched at once. */

/* The graph's slot holds the newest. None changes once it is listed. */
typedef struct side_index {
    rh_i_index_key key;
    struct side_index *older;
    int part_count;
    rh_i_csc_index parts[]; /* By number; empty unless held. */
} side_index;

static void free_indexes(void *newest)
{
    for (side_index *index = newest, *older = NULL; index; index = older) {
        older = index->older;
        for (int part = 0; part < index->part_count; part++)
            csc_index_free(&index->parts[part]);
        free(index);
    }
}

/* Find an index, or else list fresh, unless that is NULL. */
static side_index *find_or_list(rh_graph *graph, const rh_i_index_key *key, side_index *fresh)
{
    pthread_mutex_lock(&graph->indexes.mutex);
    side_index *index = graph->indexes.state;
    while (index && memcmp(&index->key, key, sizeof *key) != 0)
        index = index->older;
    if (!index && fresh) {
        fresh->older = graph->indexes.state;
        graph->indexes.state = index = fresh;
        graph->indexes.destroy = free_indexes;
    }
    pthread_mutex_unlock(&graph->indexes.mutex);
    return index;
}

rh_status rh_i_index_find(rh_graph *graph, const rh_i_index_key *key, int part, rh_i_csc_index *out)
{
    const side_index *index = find_or_list(graph, key, NULL);
    if (!index || !(index->parts[part].offsets || index->parts[part].degrees))
        return rh_i_fail(RH_ERR_STATE, "no sampler has indexed part %d of type %d in this way",
                         part, key->type);
    *out = index->parts[part];
    return RH_OK;
}

static rh_status find_inputs(rh_graph *graph, const rh_i_index_key *key, int number,
                             index_inputs *out)
{
    const rh_i_part *part = graph->parts[number];
    *out = (index_inputs){.type = rh_i_type_towards(rh_i_graph_type(graph, key->type), key->out),
                          .edges = &part->types[key->type]};
    if (out->type.kind == RH_EDGE)
        out->targets = &part->types[out->type.target];
    const rh_i_out_edges *found = NULL;
    rh_status status = key->out ? rh_i_transpose_find(graph, key->type, number, &found) : RH_OK;
    if (found) {
        out->edges = &found->reversed;
        out->positions = found->positions;
    }
    return status;
}

rh_status rh_i_adjacency_find(rh_graph *graph, const rh_i_op_request *request,
                              const rh_i_index_key *key, rh_i_adjacency *out)
{
    const rh_type_info *type = rh_schema_type(graph->schema, key->type);
    if (!type || type->kind != RH_EDGE || key->degrees ||
        rh_i_type_towards(type, key->out).target != request->type)
        return rh_i_malformed("no such edge type ends at these nodes");
    index_inputs found;
    rh_status status = find_inputs(graph, key, request->part, &found);
    *out =
        (rh_i_adjacency){.graph = graph,
                         .csc = {.offsets = found.edges->offsets},
                         .targets = graph->parts[request->part]->types[request->type].ids,
                         .sources = found.edges->sources,
                         .edge_ids = found.edges->ids,
                         .stored_count = (size_t)found.edges->count,
                         .positions = found.positions,
                         .source_count = (uint64_t)rh_i_graph_type(graph, found.type.source)->count,
                         .edge_count = (uint64_t)type->count};
    return status == RH_OK && rh_i_needs_index(key)
               ? rh_i_index_find(graph, key, request->part, &out->csc)
               : status;
}

/* What to look up for count edges from first on: their sources, or where they are stored. */
static rh_status list_owners(const rh_graph *graph, const index_inputs *inputs, const rh_attr *attr,
                             size_t first, size_t count, rh_id *ids)
{
    for (size_t i = 0; i < count; i++)
        ids[i] = (rh_id)rh_i_ids_at(inputs->edges->sources, first + i);
    if (attr->info.type->kind == RH_NODE)
        return rh_i_check_ids(attr->info.type, ids, count);
    for (size_t i = 0; i < count; i++)
        ids[i] = rh_i_address_of(rh_i_book_find(&graph->books[inputs->type.source], ids[i]).part,
                                 (int64_t)rh_i_ids_at(inputs->positions, first + i));
    return RH_OK;
}

/* Fetch a value for each edge. part is -1 on a rank that only helps the others. */
static rh_status fetch_column(rh_i_channel *channel, const rh_attr *attr, int part,
                              const index_inputs *inputs, rh_i_buffer *values)
{
    size_t count = part >= 0 ? (size_t)inputs->edges->count : 0;
    if (!rh_i_buffer_reset(values, count, attr->info.row_bytes))
        return RH_ERR_NOMEM;
    rh_id *ids = rh_i_alloc_aligned(rh_i_min(count, LOOKUP_EDGES), sizeof *ids);
    rh_status status = ids ? RH_OK : RH_ERR_NOMEM;
    size_t done = 0;
    for (bool more = true; more && status == RH_OK;) {
        size_t step = rh_i_min(count - done, LOOKUP_EDGES);
        if (step > 0 && list_owners(attr->graph, inputs, attr, done, step, ids) != RH_OK)
            status = rh_i_graph_damaged(attr->graph, part, inputs->type.index);
        rh_fetch fetch = {attr, ids, step, values->data + done * attr->info.row_bytes};
        rh_i_lookup lookup = {attr->graph,
                              INDEXING.call,
                              &fetch,
                              1,
                              .edges_by_address = true,
                              .distinct = attr->info.type->kind == RH_EDGE};
        if (status == RH_OK)
            status = rh_i_lookup_run(channel, &lookup, RH_OK);
        done += step;
        more = done < count;
        if (status == RH_OK)
            status = rh_i_exchange_any(channel, INDEXING, &more);
    }
    free(ids);
    return status;
}

enum { TIMES, WEIGHTS, MASK, COLUMNS };

/* Point at each attribute's values, in the part if it has them and else in a buffer. */
static rh_status find_columns(rh_graph *graph, rh_i_channel *channel, const rh_i_index_key *key,
                              int part, index_inputs *inputs, rh_i_buffer fetched[COLUMNS])
{
    const int32_t places[COLUMNS] = {key->time, key->weight, key->mask};
    rh_i_scalars *const columns[COLUMNS] = {&inputs->times, &inputs->weights, &inputs->mask};
    int source = rh_i_type_towards(rh_i_graph_type(graph, key->type), key->out).source;
    rh_status status = RH_OK;
    for (int i = 0; i < COLUMNS && status == RH_OK; i++) {
        if (places[i] < 0)
            continue;
        bool of_sources = i == TIMES && key->node_time;
        const rh_attr *attr = rh_i_graph_attr(graph, of_sources ? source : key->type, places[i]);
        if (of_sources || key->out) {
            status = fetch_column(channel, attr, part, inputs, &fetched[i]);
            *columns[i] = (rh_i_scalars){&attr->info, fetched[i].data};
        } else if (part >= 0) {
            *columns[i] = (rh_i_scalars){attr->stored, inputs->edges->attrs[places[i]]};
        }
    }
    return status;
}

static rh_status build_part(const rh_i_index_key *key, const index_inputs *inputs,
                            rh_i_csc_index *out)
{
    if (key->time >= 0 && !key->node_time && check_times(inputs->times, inputs->edges) != RH_OK)
        return RH_ERR_ARGUMENT;
    if (inputs->type.kind == RH_NODE)
        return RH_OK;
    return key->degrees ? csc_index_degrees(inputs, out) : csc_index_build(inputs, out);
}

static rh_status build_held_parts(rh_graph *graph, rh_i_channel *channel, side_index *index)
{
    const rh_i_index_key *key = &index->key;
    int held_count = 0;
    const int *held = rh_graph_held_parts(graph, &held_count);
    bool fetches = key->out || (key->node_time && key->time >= 0);
    rh_i_buffer fetched[COLUMNS] = {{0}};
    rh_status status = RH_OK;
    for (int turn = 0; status == RH_OK; turn++) {
        int part = turn < held_count ? held[turn] : -1;
        bool more = part >= 0;
        if (fetches)
            status = rh_i_exchange_any(channel, INDEXING, &more);
        if (status != RH_OK || !more)
            break;
        index_inputs inputs = {0};
        if (part >= 0)
            status = find_inputs(graph, key, part, &inputs);
        if (status == RH_OK)
            status = find_columns(graph, channel, key, part, &inputs, fetched);
        if (status == RH_OK && part >= 0)
            status = build_part(key, &inputs, &index->parts[part]);
    }
    for (int i = 0; i < COLUMNS; i++)
        rh_i_buffer_free(&fetched[i]);
    return status;
}

/* On the collective transport two channels may build the same index, since neither may wait for the
 * other. The slower one drops its copy. */
static rh_status build_unless_held(rh_graph *graph, rh_i_channel *channel,
                                   const rh_i_index_key *key)
{
    bool missing = !find_or_list(graph, key, NULL);
    rh_status status = rh_i_exchange_any(channel, INDEXING, &missing);
    if (status != RH_OK || !missing)
        return status;

    int parts = graph->schema->part_count;
    side_index *index = rh_i_alloc(1, sizeof *index + (size_t)parts * sizeof *index->parts);
    if (!index)
        return RH_ERR_NOMEM;
    index->key = *key;
    index->part_count = parts;
    status = build_held_parts(graph, channel, index);
    if (status != RH_OK || find_or_list(graph, key, index) != index)
        free_indexes(index);
    return status;
}

static bool names_scalar_or_none(const rh_schema *schema, int type, int attr)
{
    return attr < 0 || (type >= 0 && attr < schema->types[type].info.attr_count &&
                        rh_i_is_scalar(&schema->types[type].attrs[attr]));
}

static bool is_valid_key(const rh_schema *schema, const rh_i_index_key *key)
{
    if (key->type < 0 || key->type >= schema->type_count)
        return false;
    rh_type_info type = rh_i_type_towards(&schema->types[key->type].info, key->out);
    int timed = key->node_time ? type.source : key->type;
    return names_scalar_or_none(schema, timed, key->time) &&
           names_scalar_or_none(schema, key->type, key->weight) &&
           names_scalar_or_none(schema, key->type, key->mask);
}

/* One serving thread builds at a time, so that an index is built once. That thread serves plain
 * requests while it waits for other ranks, so those that it holds up cannot hold up those ranks. */
static rh_status serve_index(rh_graph *graph, const rh_i_op_request *request, rh_i_buffer *reply)
{
    (void)reply;
    rh_i_bytes extra = request->extra;
    const rh_i_index_key *key = rh_i_bytes_take(&extra, 1, sizeof *key);
    if (!key || !is_valid_key(graph->schema, key) || !request->channel)
        return rh_i_malformed("no such index");
    if (find_or_list(graph, key, NULL))
        return RH_OK;
    pthread_mutex_lock(&graph->index_build_mutex);
    rh_status status = build_unless_held(graph, request->channel, key);
    pthread_mutex_unlock(&graph->index_build_mutex);
    return status;
}

const rh_i_op rh_i_op_index = {serve_index, RH_I_REACH_SERVER};

static rh_status plan_every_server(void *key, rh_i_router *router)
{
    rh_i_item_list list = {&rh_i_op_index, RH_I_NO_TYPE, .count = 1,
                           .args = {key, sizeof(rh_i_index_key)}};
    return rh_i_route_servers(router, &list, 0, 1);
}

rh_status rh_i_index_require(rh_graph *graph, rh_i_channel *channel, const rh_i_index_key *key)
{
    static const rh_i_phase phase = {.plan = plan_every_server};
    /* A server that samples for a client cannot nest a request, and the client has made this. */
    if (rh_i_channel_is_serving(channel))
        return RH_OK;
    rh_status status =
        key->out ? rh_i_transpose_require(graph, channel, INDEXING.call, key->type) : RH_OK;
    if (status != RH_OK || !rh_i_needs_index(key))
        return status;
    if (rh_i_channel_is_collective(channel))
        return build_unless_held(graph, channel, key);
    rh_i_exchange exchange = rh_i_graph_exchange(graph, INDEXING, &phase, 1, (void *)key);
    exchange.nested = true;
    return rh_i_exchange_run(channel, &exchange, RH_OK);
}
