/* Keeping what is put into a builder. Nothing here communicates. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "store/build/staged.h"
#include "store/graph/graph.h"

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
    rh_i_puts_free(&(*builder)->puts);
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
        status = rh_i_put_create(label, form, &put);
    if (status != RH_OK)
        return status;
    put->count = count;
    status = copy_columns(put, columns, label.what == RH_I_PUT_EDGES ? 2 : 1);
    if (status == RH_OK)
        return rh_i_puts_add(&builder->puts, put);
    rh_i_put_free(put);
    return status;
}

static rh_status get_array(const rh_builder *builder, rh_i_put_label *label, rh_i_put **out)
{
    rh_status status = complete_label(builder, label);
    if (status != RH_OK)
        return status;
    if ((*out = rh_i_puts_get(&builder->puts, *label)))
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
    if (status == RH_OK)
        rh_i_puts_remove(&builder->puts, put);
    return status;
}

rh_status rh_builder_put_ids(rh_builder *builder, rh_kind kind, const char *type, const rh_id *ids,
                             size_t count)
{
    const void *columns[] = {ids};
    return put_array(builder, (rh_i_put_label){RH_I_PUT_IDS, kind, type, ""}, NULL, count, columns);
}

rh_status rh_builder_put_keys(rh_builder *builder, const char *type, rh_dtype dtype,
                              const void *keys, size_t count)
{
    if (dtype != RH_INT64 && dtype != RH_UINT64)
        return rh_i_fail(RH_ERR_ARGUMENT, "keys must be int64 or uint64, not %s",
                         rh_dtype_name(dtype) ? rh_dtype_name(dtype) : "an unknown type");
    rh_i_put *put = NULL;
    rh_i_put_label label = {RH_I_PUT_IDS, RH_NODE, type, ""};
    rh_status status = put_array(builder, label, NULL, count, &keys);
    if (status == RH_OK)
        status = get_array(builder, &label, &put);
    if (status != RH_OK)
        return status;
    put->type.has_keys = true;
    for (size_t i = 0; i < count; i++)
        if (((const int64_t *)put->data)[i] < 0)
            put->key_dtype = dtype;
    return RH_OK;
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
