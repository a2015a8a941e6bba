/* Creating an embedding. Each owner makes the first values of its own rows. */
#include "store/embedding/embedding.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include <rankhop/results.h>

#include "base/dtype.h"
#include "base/hash.h"
#include "base/options.h"
#include "store/graph/rows.h"
#include "util/random.h"

#define DEFAULT_NAME "embedding"

enum { DEFAULT_NAME_SIZE = 32 };
enum { FILL_CONSTANT, FILL_NORMAL, FILL_STORED, FILL_CREATED };

typedef struct filling {
    rh_i_mutable_key key;
    int64_t how;
    double value;         /* The constant, or the deviation. */
    uint64_t random_key;  /* That of the type. */
    int64_t source_index; /* Of a stored attribute; or of a created one, the two below. */
    rh_i_mutable_key source_key;
    int64_t source_dtype;
} filling;

/* Marsaglia's polar method, with both coordinates of a point from one draw. */
static void draw_normal(uint64_t key, double deviation, size_t width, float *row)
{
    rh_i_random random = {key};
    for (size_t at = 0; at < width;) {
        uint64_t bits = rh_i_random_bits(&random);
        double x = ((double)(bits >> 32) + 0.5) * 0x1p-31 - 1;
        double y = ((double)(bits & UINT32_MAX) + 0.5) * 0x1p-31 - 1;
        double square = x * x + y * y;
        if (square >= 1)
            continue;
        double factor = deviation * sqrt(-2 * log(square) / square);
        row[at++] = (float)(x * factor);
        if (at < width)
            row[at++] = (float)(y * factor);
    }
}

static rh_status copy_part(const rh_graph *graph, const filling *fill, int part, float *rows)
{
    const rh_i_type *type = &graph->schema->types[fill->key.type];
    const rh_i_part_type *held = &graph->parts[part]->types[fill->key.type];
    rh_attr_info to = {.dtype = RH_FLOAT32, .row_bytes = fill->key.row_bytes};
    rh_attr_info from = {.dtype = (rh_dtype)fill->source_dtype,
                         .row_bytes = fill->source_key.row_bytes};
    const void *source = NULL;
    if (fill->how == FILL_CREATED) {
        const rh_i_mutable *created = rh_i_mutable_find(graph, &fill->source_key);
        if (created && created->key.type == fill->key.type)
            source = rh_i_mutable_rows(created, part);
    } else if (fill->source_index >= 0 && fill->source_index < type->info.attr_count) {
        from = type->attrs[fill->source_index];
        source = held->attrs[fill->source_index];
    }
    if (held->count > 0 &&
        (!source || from.row_bytes != to.row_bytes / sizeof *rows * rh_dtype_size(from.dtype)))
        return rh_i_malformed("no such attribute to start from");
    rh_i_rows_move(&(rh_i_move){&from, &to, (size_t)held->count, source, .to = rows});
    return RH_OK;
}

static rh_status fill_part(const rh_graph *graph, const filling *fill, int part, float *rows)
{
    if (fill->how != FILL_CONSTANT && fill->how != FILL_NORMAL)
        return copy_part(graph, fill, part, rows);
    const rh_i_part_type *held = &graph->parts[part]->types[fill->key.type];
    size_t width = fill->key.row_bytes / sizeof *rows;
    for (size_t row = 0; row < (size_t)held->count; row++, rows += width) {
        if (fill->how == FILL_NORMAL)
            draw_normal(rh_i_subkey(fill->random_key, rh_i_ids_at(held->ids, row)), fill->value,
                        width, rows);
        else
            for (size_t at = 0; at < width; at++)
                rows[at] = (float)fill->value;
    }
    return RH_OK;
}

static rh_status serve_fill(rh_graph *graph, const rh_i_op_request *request, rh_i_buffer *reply)
{
    (void)reply;
    rh_i_bytes extra = request->extra;
    const filling *fill = rh_i_bytes_take(&extra, 1, sizeof *fill);
    if (!fill)
        return RH_ERR_FORMAT;
    pthread_rwlock_wrlock(&graph->mutable_lock);
    rh_i_mutable *attr = rh_i_mutable_find(graph, &fill->key);
    rh_status status = attr ? RH_OK : rh_i_malformed("no such created attribute");
    for (int part = graph->server; status == RH_OK && part < graph->schema->part_count;
         part += graph->server_count)
        status = fill_part(graph, fill, part, rh_i_mutable_rows(attr, part));
    rh_i_mutable_unlock(graph);
    return status;
}

const rh_i_op rh_i_op_embedding_fill = {serve_fill, RH_I_REACH_SERVER};

static rh_status plan_fill(void *fill, rh_i_router *router)
{
    const rh_world_info *world = rh_world_describe(router->world);
    rh_i_item_list list = {&rh_i_op_embedding_fill, RH_I_NO_TYPE, 1,
                           .args = {fill, sizeof(filling)}};
    return rh_i_route_servers(router, &list, world->rank, world->size);
}

/* Filling takes about as long as loading as many rows. */
static rh_status run_fill(const char *call, const rh_attr *attr, filling fill)
{
    static const rh_i_phase phase = {.plan = plan_fill};
    rh_i_channel *channel = rh_i_world_channel(attr->graph->world);
    rh_i_signature signature = rh_i_attr_signature(call, attr);
    fill.key = rh_i_mutable_key_of(attr);
    rh_i_exchange exchange = rh_i_graph_exchange(attr->graph, signature, &phase, 1, &fill);
    rh_i_channel_set_deadline(channel, RH_TIMEOUT_OPEN);
    rh_status status = rh_i_agree(channel, signature, rh_i_exchange_run(channel, &exchange, RH_OK));
    rh_i_channel_set_deadline(channel, RH_TIMEOUT_WAIT);
    return status;
}

rh_status rh_i_embedding_fill(const char *call, const rh_attr *attr, float value)
{
    return run_fill(call, attr, (filling){.how = FILL_CONSTANT, .value = value});
}

rh_status rh_i_embedding_check(const rh_attr *attr)
{
    rh_status status = rh_i_attr_check_created(attr);
    if (status == RH_OK && (attr->info.type->kind != RH_NODE || attr->stored->dtype != RH_FLOAT32 ||
                            attr->info.dtype != RH_FLOAT32 || attr->info.row_bytes == 0))
        return rh_i_fail(RH_ERR_ARGUMENT,
                         "'%s' is no embedding, which has one or more float32 values for each node",
                         attr->info.name);
    return status;
}

static const rh_embedding_options defaults = {sizeof defaults, .deviation = 1};

void rh_embedding_options_init(rh_embedding_options *options, size_t size)
{
    rh_i_options_init(options, size, &defaults, sizeof defaults);
}

static rh_status check_initial(const rh_graph *graph, const rh_type_info *type, int64_t width,
                               const rh_attr *initial)
{
    const rh_attr_info *form = initial->stored;
    size_t values = form->row_bytes / rh_dtype_size(form->dtype);
    if (initial->graph != graph || form->type != type)
        return rh_i_fail(RH_ERR_ARGUMENT, "an embedding of '%s' cannot start from '%s.%s' of %s",
                         type->name, form->type->name, form->name,
                         initial->graph != graph ? "another graph" : "another type");
    if (!rh_i_dtype_is_float(form->dtype) && !rh_i_dtype_is_narrow(form->dtype))
        return rh_i_fail(RH_ERR_ARGUMENT, "an embedding starts from floats, and '%s' is %s",
                         form->name, rh_dtype_name(form->dtype));
    if (values != (size_t)width)
        return rh_i_fail(RH_ERR_ARGUMENT,
                         "an embedding of width %" PRId64 " cannot start from '%s', of width %zu",
                         width, form->name, values);
    return rh_i_attr_check_alive(initial);
}

static rh_status plan_first_values(rh_graph *graph, const char *node_type, int64_t width,
                                   const rh_embedding_options *options, filling *fill)
{
    const rh_type_info *type = NULL;
    rh_status status = rh_schema_find_type(graph->schema, RH_NODE, node_type, &type);
    if (status != RH_OK)
        return status;
    if (width < 1)
        return rh_i_fail(RH_ERR_ARGUMENT, "an embedding's width is %" PRId64 ", below 1", width);
    if (!isfinite((float)options->deviation) || options->deviation < 0)
        return rh_i_fail(RH_ERR_ARGUMENT, "the deviation is %g; it must be finite, and 0 or more",
                         options->deviation);
    const rh_attr *initial = options->initial;
    if (!initial) {
        *fill = (filling){.how = options->deviation > 0 ? FILL_NORMAL : FILL_CONSTANT,
                          options->deviation,
                          rh_i_subkey(options->random_seed, rh_i_hash_text(0, type->name))};
        return RH_OK;
    }
    *fill = (filling){.how = initial->index < 0 ? FILL_CREATED : FILL_STORED,
                      .source_index = initial->index,
                      rh_i_mutable_key_of(initial),
                      initial->stored->dtype};
    return check_initial(graph, type, width, initial);
}

bool rh_i_is_default_name(const char *name)
{
    if (strncmp(name, DEFAULT_NAME, strlen(DEFAULT_NAME)) != 0)
        return false;
    const char *rest = name + strlen(DEFAULT_NAME);
    size_t digits = *rest == '-' ? strspn(rest + 1, "0123456789") : 0;
    return rest[digits > 0 ? 1 + digits : 0] == '\0';
}

/* Every rank has the same attributes, and so finds the same. */
static const char *find_free_name(rh_graph *graph, const char *type, char name[DEFAULT_NAME_SIZE])
{
    const rh_attr *taken = NULL;
    snprintf(name, DEFAULT_NAME_SIZE, DEFAULT_NAME);
    for (unsigned number = 2; rh_graph_node_attr(graph, type, name, &taken) == RH_OK; number++)
        snprintf(name, DEFAULT_NAME_SIZE, DEFAULT_NAME "-%u", number);
    return name;
}

rh_status rh_embedding_create(rh_graph *graph, const char *node_type, const char *name,
                              int64_t width, const rh_embedding_options *options,
                              const rh_attr **out)
{
    RH_I_LOCK_CALL(rh_graph_world(graph));
    if (out)
        *out = NULL;
    if (!graph)
        return rh_i_missing(__func__, "a graph");
    rh_embedding_options full = defaults;
    filling fill = {0};
    rh_status status = out ? rh_i_options_read(options, "rh_embedding_options", &full, sizeof full)
                           : rh_i_missing(__func__, "out");
    if (status == RH_OK)
        status = plan_first_values(graph, node_type, width, &full, &fill);
    char settings[RH_I_MESSAGE_SIZE];
    snprintf(settings, sizeof settings,
             "width: %" PRId64 "\nrandom_seed: %" PRIu64 "\ndeviation: %.17g\ninitial: %.400s\n",
             width, full.random_seed, full.deviation, full.initial ? full.initial->info.name : "");
    status = rh_i_agree_on(rh_i_world_channel(graph->world), __func__, settings, status);
    const rh_attr *attr = NULL;
    char default_name[DEFAULT_NAME_SIZE];
    if (status == RH_OK && !name)
        name = find_free_name(graph, node_type, default_name);
    if (status == RH_OK)
        status = rh_graph_create_attr(graph, node_type, name, RH_FLOAT32, 1, &width, &attr);
    if (status != RH_OK)
        return status;

    rh_i_failure failure;
    rh_i_failure_keep(&failure, run_fill(__func__, attr, fill));
    if (failure.status != RH_OK)
        rh_attr_drop(attr);
    else if (out)
        *out = attr;
    return rh_i_failure_raise(&failure);
}
