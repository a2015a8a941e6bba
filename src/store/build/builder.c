/* Keeping what is put into a builder. Nothing here communicates. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "store/build/staged.h"
#include "store/route/route.h"

/* An array with no rows yet. form gives an attribute's dtype and shape, and is otherwise NULL. */
static rh_status put_create(rh_i_put_label label, const rh_attr_info *form, rh_i_put **out)
{
    rh_i_put *put = rh_i_alloc(1, sizeof *put);
    if (!put)
        return RH_ERR_NOMEM;
    put->what = label.what;
    put->type = (rh_type_info){rh_i_copy_text(label.type), label.kind, -1, 0, -1, -1, 0, 0, false};
    put->info = form ? *form : (rh_attr_info){.dtype = RH_INT64, .row_bytes = sizeof(rh_id)};
    put->info.name = rh_i_copy_text(label.name);
    put->info.type = &put->type;
    rh_status status = put->type.name && put->info.name ? RH_OK : RH_ERR_NOMEM;
    if (status == RH_OK && form)
        status = rh_i_attr_check(&put->info, &put->info.row_bytes);
    if (status != RH_OK) {
        rh_i_puts_free(put);
        return status;
    }
    for (int axis = 0; axis < put->info.ndim; axis++)
        put->shape[axis] = put->info.shape[axis];
    put->info.shape = put->shape;
    *out = put;
    return RH_OK;
}

void rh_i_puts_free(rh_i_put *first)
{
    for (rh_i_put *put = first, *next; put; put = next) {
        next = put->next;
        free((void *)put->type.name);
        free((void *)put->info.name);
        free(put->data);
        free(put->counts);
        free(put);
    }
}

static bool has_label(const rh_i_put *put, rh_i_put_label label)
{
    return put->what == label.what && put->type.kind == label.kind &&
           strcmp(put->type.name, label.type) == 0 && strcmp(put->info.name, label.name) == 0;
}

/* The link to an array, or else the NULL that ends the list. */
static rh_i_put **puts_link(rh_i_put **first, rh_i_put_label label)
{
    rh_i_put **link = first;
    while (*link && !has_label(*link, label))
        link = &(*link)->next;
    return link;
}

const rh_i_put *rh_i_puts_find(rh_i_put *first, rh_i_put_kind what, const rh_type_info *type,
                               const char *name)
{
    return *puts_link(&first, (rh_i_put_label){what, type->kind, type->name, name});
}

rh_status rh_builder_create(rh_world *world, rh_builder **out)
{
    if (out)
        *out = NULL;
    if (!world || !out)
        return rh_i_missing(__func__, "a world and out");
    if (rh_world_describe(world)->role == RH_ROLE_COMPUTE)
        return rh_i_fail(RH_ERR_STATE, "a compute rank holds no part, so it cannot build one; it "
                                       "opens the graph by the name that storage gave it");
    if (!(*out = rh_i_alloc(1, sizeof **out)))
        return RH_ERR_NOMEM;
    (*out)->world = world;
    return RH_OK;
}

void rh_builder_destroy(rh_builder **builder)
{
    if (!builder || !*builder)
        return;
    rh_i_puts_free((*builder)->puts);
    free(*builder);
    *builder = NULL;
}

static rh_status complete_label(const rh_builder *builder, rh_i_put_label *label)
{
    if (!builder || !label->name)
        return rh_i_missing("building a graph", "a builder and a name");
    if (label->kind != RH_NODE && label->kind != RH_EDGE)
        return rh_i_fail(RH_ERR_ARGUMENT, "%d is neither RH_NODE nor RH_EDGE", (int)label->kind);
    if (!label->type)
        label->type = label->kind == RH_NODE ? RH_I_DEFAULT_NODE_TYPE : RH_I_DEFAULT_EDGE_TYPE;
    return RH_OK;
}

static rh_status copy_columns(rh_i_put *put, const void *const *columns, size_t column_count)
{
    size_t row_bytes = put->info.row_bytes;
    if (put->count > RH_I_MAX_COUNT)
        return rh_i_fail(RH_ERR_LIMIT, "%zu rows are too many; the limit is %" PRId64, put->count,
                         RH_I_MAX_COUNT);
    if (!(put->data = rh_i_alloc_aligned(put->count * column_count, row_bytes)))
        return RH_ERR_NOMEM;
    size_t bytes = put->count * row_bytes;
    for (size_t i = 0; i < column_count && bytes > 0; i++) {
        if (!columns[i])
            return rh_i_missing("building a graph", "arrays");
        memcpy((char *)put->data + i * bytes, columns[i], bytes);
    }
    return RH_OK;
}

/* An array that this replaces keeps its place in the list, and stays if this fails. */
static rh_status put_array(rh_builder *builder, rh_i_put_label label, const rh_attr_info *form,
                           size_t count, const void *const *columns)
{
    rh_i_put *put = NULL;
    rh_status status = complete_label(builder, &label);
    if (status == RH_OK)
        status = put_create(label, form, &put);
    if (status != RH_OK)
        return status;
    put->count = count;
    status = copy_columns(put, columns, label.what == RH_I_PUT_EDGES ? 2 : 1);
    if (status != RH_OK) {
        rh_i_puts_free(put);
        return status;
    }
    rh_i_put **link = puts_link(&builder->puts, label);
    if (*link) {
        put->next = (*link)->next;
        (*link)->next = NULL;
        rh_i_puts_free(*link);
    }
    *link = put;
    return RH_OK;
}

static rh_status get_array(const rh_builder *builder, rh_i_put_label *label, rh_i_put **out)
{
    rh_status status = complete_label(builder, label);
    if (status != RH_OK)
        return status;
    rh_i_put *first = builder->puts;
    if ((*out = *puts_link(&first, *label)))
        return RH_OK;
    if (label->what == RH_I_PUT_IDS)
        return rh_i_fail(RH_ERR_NOT_FOUND, "the builder has no ids of type '%s'", label->type);
    return rh_i_fail(RH_ERR_NOT_FOUND, "the builder has no attribute '%s' of type '%s'",
                     label->name, label->type);
}

static rh_status remove_array(rh_builder *builder, rh_i_put_label label)
{
    rh_i_put *put = NULL;
    rh_status status = get_array(builder, &label, &put);
    if (status != RH_OK)
        return status;
    *puts_link(&builder->puts, label) = put->next;
    put->next = NULL;
    rh_i_puts_free(put);
    return RH_OK;
}

rh_status rh_builder_put_ids(rh_builder *builder, rh_kind kind, const char *type, const rh_id *ids,
                             size_t count)
{
    const void *columns[] = {ids};
    return put_array(builder, (rh_i_put_label){RH_I_PUT_IDS, kind, type, ""}, NULL, count, columns);
}

rh_status rh_builder_get_ids(const rh_builder *builder, rh_kind kind, const char *type,
                             const rh_id **ids, size_t *count)
{
    rh_i_put *put = NULL;
    rh_status status = get_array(builder, &(rh_i_put_label){RH_I_PUT_IDS, kind, type, ""}, &put);
    if (ids)
        *ids = put ? put->data : NULL;
    if (count)
        *count = put ? put->count : 0;
    return status;
}

rh_status rh_builder_remove_ids(rh_builder *builder, rh_kind kind, const char *type)
{
    return remove_array(builder, (rh_i_put_label){RH_I_PUT_IDS, kind, type, ""});
}

rh_status rh_builder_put_edges(rh_builder *builder, const char *type, const rh_id *sources,
                               const rh_id *targets, size_t count)
{
    const void *columns[] = {sources, targets};
    rh_i_put_label label = {RH_I_PUT_EDGES, RH_EDGE, type, ""};
    return put_array(builder, label, NULL, count, columns);
}

rh_status rh_builder_put_attr(rh_builder *builder, rh_kind kind, const char *type, const char *name,
                              rh_dtype dtype, int ndim, const int64_t *shape, const void *rows,
                              size_t count)
{
    rh_attr_info form = {.dtype = dtype, .ndim = ndim, .shape = shape};
    rh_i_put_label label = {RH_I_PUT_ATTR, kind, type, name};
    return put_array(builder, label, &form, count, &rows);
}

rh_status rh_builder_set_time_unit(rh_builder *builder, rh_kind kind, const char *type,
                                   const char *name, rh_time_unit unit)
{
    rh_i_put *put = NULL;
    rh_i_put_label label = {RH_I_PUT_ATTR, kind, type, name};
    if (unit != RH_UNIT_NONE && !rh_time_unit_name(unit))
        return rh_i_fail(RH_ERR_ARGUMENT, "%d is not a unit of time", (int)unit);
    rh_status status = get_array(builder, &label, &put);
    if (status == RH_OK)
        put->info.time_unit = unit;
    return status;
}

rh_status rh_builder_get_attr(const rh_builder *builder, rh_kind kind, const char *type,
                              const char *name, const rh_attr_info **info, const void **rows,
                              size_t *count)
{
    rh_i_put *put = NULL;
    rh_status status = get_array(builder, &(rh_i_put_label){RH_I_PUT_ATTR, kind, type, name}, &put);
    if (info)
        *info = put ? &put->info : NULL;
    if (rows)
        *rows = put ? put->data : NULL;
    if (count)
        *count = put ? put->count : 0;
    return status;
}

rh_status rh_builder_remove_attr(rh_builder *builder, rh_kind kind, const char *type,
                                 const char *name)
{
    return remove_array(builder, (rh_i_put_label){RH_I_PUT_ATTR, kind, type, name});
}

rh_status rh_builder_put_set(rh_builder *builder, const char *type, const char *name,
                             const rh_id *ids, size_t count)
{
    const void *columns[] = {ids};
    rh_i_put_label label = {RH_I_PUT_SET, RH_NODE, type, name};
    return put_array(builder, label, NULL, count, columns);
}

/* Each rank tells the others which arrays it put. A rank with no rows of a type need not have put
 * any, so the schema is their union. */

/* An array on the wire. Its type's name and its own follow, each with its terminator. */
typedef struct entry {
    int32_t what, kind, dtype, ndim;
    int64_t shape[RH_MAX_ROW_DIMS];
    int64_t time_unit;
    uint64_t count;
    uint64_t type_bytes, name_bytes;
} entry;

typedef struct catalog {
    int ranks;
    rh_i_put *puts;
    rh_schema *schema;
} catalog;

rh_status rh_i_take_turns(rh_world *world, rh_i_bytes own, rh_i_take_fn *take, void *user,
                          rh_status status)
{
    return rh_i_all_gather_each(rh_i_world_channel(world),
                                (rh_i_signature){.call = "rh_builder_finish"}, status, own, take,
                                user);
}

static rh_status write_entry(const rh_i_put *put, rh_i_buffer *out)
{
    entry written = {(int32_t)put->what,
                     (int32_t)put->type.kind,
                     (int32_t)put->info.dtype,
                     put->info.ndim,
                     .time_unit = put->info.time_unit,
                     .count = put->count,
                     .type_bytes = strlen(put->type.name) + 1,
                     .name_bytes = strlen(put->info.name) + 1};
    memcpy(written.shape, put->shape, sizeof written.shape);
    bool whole = rh_i_buffer_append(out, &written, sizeof written) == RH_OK &&
                 rh_i_buffer_append(out, put->type.name, written.type_bytes) == RH_OK &&
                 rh_i_buffer_append(out, put->info.name, written.name_bytes) == RH_OK;
    return whole ? rh_i_buffer_pad(out, RH_I_WORD) : RH_ERR_NOMEM;
}

static rh_status merge_entry(catalog *all, int rank, const entry *given, const char *names)
{
    rh_i_put_label label = {(rh_i_put_kind)given->what, (rh_kind)given->kind, names,
                            names + given->type_bytes};
    rh_attr_info form = {.dtype = (rh_dtype)given->dtype,
                         .ndim = given->ndim,
                         .shape = given->shape,
                         .time_unit = (rh_time_unit)given->time_unit};
    rh_i_put **link = puts_link(&all->puts, label);
    if (!*link) {
        rh_status status = put_create(label, label.what == RH_I_PUT_ATTR ? &form : NULL, link);
        if (status != RH_OK)
            return status;
        if (!((*link)->counts = rh_i_alloc((size_t)all->ranks, sizeof(int64_t))))
            return RH_ERR_NOMEM;
    }
    rh_i_put *put = *link;
    if (put->info.dtype != form.dtype || put->info.ndim != form.ndim ||
        put->info.time_unit != form.time_unit ||
        memcmp(put->shape, given->shape, sizeof put->shape) != 0)
        return rh_i_fail(RH_ERR_ARGUMENT,
                         "attribute '%s' of type '%s' has another element type or row shape, or "
                         "unit of time, on "
                         "rank %d than on the ranks before it",
                         label.name, label.type, rank);
    put->counts[rank] = (int64_t)given->count;
    put->count += given->count;
    return RH_OK;
}

static rh_status merge_entries(void *all, int rank, rh_i_bytes bytes)
{
    rh_status status = RH_OK;
    while (status == RH_OK && bytes.size > 0) {
        const entry *given = rh_i_bytes_take(&bytes, 1, sizeof *given);
        const char *names =
            given ? rh_i_take_padded(&bytes, given->type_bytes + given->name_bytes) : NULL;
        status = names ? merge_entry(all, rank, given, names) : RH_ERR_FORMAT;
    }
    return status;
}

rh_status rh_i_catalog_gather(const rh_builder *builder, rh_status status, rh_i_put **out)
{
    rh_world *world = builder->world;
    catalog all = {.ranks = rh_world_describe(world)->size};
    rh_i_buffer own = {0};
    for (const rh_i_put *put = builder->puts; status == RH_OK && put; put = put->next)
        status = write_entry(put, &own);
    status = rh_i_take_turns(world, (rh_i_bytes){own.data, own.size}, merge_entries, &all, status);
    rh_i_buffer_free(&own);
    *out = all.puts;
    return status;
}

/* Whether an array says which nodes or edges there are. */
static bool defines_type(const rh_i_put *put)
{
    return put->what == (put->type.kind == RH_NODE ? RH_I_PUT_IDS : RH_I_PUT_EDGES);
}

static const rh_i_put *definition_of(const catalog *all, const rh_type_info *type)
{
    return rh_i_puts_find(all->puts, type->kind == RH_NODE ? RH_I_PUT_IDS : RH_I_PUT_EDGES, type,
                          "");
}

static rh_status find_ends(const catalog *all, rh_type_info *edges)
{
    char *names[2] = {NULL, NULL};
    int *ends[] = {&edges->source, &edges->target};
    rh_status status = rh_i_edge_type_ends(edges->name, names);
    for (int end = 0; status == RH_OK && end < 2; end++) {
        const rh_i_put *nodes = definition_of(all, &(rh_type_info){names[end], .kind = RH_NODE});
        if (nodes)
            *ends[end] = nodes->type.index;
        else
            status = rh_i_fail(RH_ERR_ARGUMENT,
                               "edge type '%s' needs the node type '%s', whose ids no rank puts",
                               edges->name, names[end]);
    }
    free(names[0]);
    free(names[1]);
    return status;
}

static rh_status add_types(catalog *all, rh_kind kind)
{
    rh_status status = RH_OK;
    for (rh_i_put *put = all->puts; status == RH_OK && put; put = put->next) {
        if (put->type.kind != kind || !defines_type(put))
            continue;
        put->type.index = all->schema->type_count;
        put->type.count = (int64_t)put->count;
        if (kind == RH_EDGE)
            status = find_ends(all, &put->type);
        if (status == RH_OK)
            status = rh_i_schema_add_type(all->schema, &put->type);
    }
    return status;
}

static rh_status check_lengths(const catalog *all, const rh_i_put *put, const rh_i_put *definition)
{
    for (int rank = 0; rank < all->ranks; rank++)
        if (put->counts[rank] != definition->counts[rank])
            return rh_i_fail(
                RH_ERR_ARGUMENT, "rank %d puts %" PRId64 " %ss of type '%s', but %" PRId64 " %s%s",
                rank, definition->counts[rank], rh_i_type_noun(&put->type), put->type.name,
                put->counts[rank], put->what == RH_I_PUT_IDS ? "ids" : "rows of ", put->info.name);
    return RH_OK;
}

/* An attribute, a set, or the ids of edges. */
static rh_status add_member(const catalog *all, const rh_i_put *put)
{
    const rh_i_put *definition = definition_of(all, &put->type);
    if (!definition)
        return rh_i_fail(RH_ERR_ARGUMENT, "no rank puts the %s of type '%s'",
                         put->type.kind == RH_NODE ? "ids" : "edges", put->type.name);
    int type = definition->type.index;
    if (put->what == RH_I_PUT_SET)
        return rh_i_schema_add_set(all->schema, type, put->info.name, (int64_t)put->count);
    rh_status status = check_lengths(all, put, definition);
    if (status != RH_OK || put->what != RH_I_PUT_ATTR)
        return status;
    return rh_i_schema_add_attr(all->schema, type, &put->info);
}

static rh_status make_schema(catalog *all)
{
    if (!all->puts)
        return rh_i_fail(RH_ERR_ARGUMENT, "no rank puts any ids, so there is no graph to build");
    rh_status status = rh_i_schema_create(&all->schema);
    if (status == RH_OK)
        status = add_types(all, RH_NODE);
    if (status == RH_OK)
        status = add_types(all, RH_EDGE);
    for (const rh_i_put *put = all->puts; status == RH_OK && put; put = put->next)
        if (!defines_type(put))
            status = add_member(all, put);
    if (status == RH_OK)
        status = rh_i_schema_finish(all->schema, all->ranks);
    for (const rh_i_put *put = all->puts; status == RH_OK && put; put = put->next)
        for (int rank = 0; defines_type(put) && rank < all->ranks; rank++)
            rh_i_schema_counts(all->schema, rank)[put->type.index] = put->counts[rank];
    return status;
}

rh_status rh_i_catalog_schema(rh_i_put *puts, int ranks, rh_schema **out)
{
    catalog all = {ranks, puts, NULL};
    rh_status status = make_schema(&all);
    *out = all.schema;
    return status;
}
