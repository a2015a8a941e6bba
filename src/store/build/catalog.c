/* Each rank tells the others which arrays it put. A rank with no rows of a type need not have put
 * any, so the schema is their union. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "store/build/staged.h"
#include "store/route/route.h"

/* An array on the wire. Its type's name and its own follow, each with its terminator. */
typedef struct entry {
    int32_t what, kind, dtype, ndim;
    int64_t shape[RH_MAX_ROW_DIMS];
    int64_t time_unit;
    int32_t has_keys, key_dtype;
    uint64_t count;
    uint64_t type_bytes, name_bytes;
} entry;

typedef struct catalog {
    int ranks;
    rh_i_puts *puts;
    rh_schema *schema;
} catalog;

static rh_status write_entry(const rh_i_put *put, rh_i_buffer *out)
{
    entry written = {(int32_t)put->what,
                     (int32_t)put->type.kind,
                     (int32_t)put->info.dtype,
                     put->info.ndim,
                     .time_unit = put->info.time_unit,
                     .has_keys = put->type.has_keys,
                     .key_dtype = (int32_t)put->key_dtype,
                     .count = put->count,
                     .type_bytes = strlen(put->type.name) + 1,
                     .name_bytes = strlen(put->info.name) + 1};
    memcpy(written.shape, put->shape, sizeof written.shape);
    bool whole = rh_i_buffer_append(out, &written, sizeof written) == RH_OK &&
                 rh_i_buffer_append(out, put->type.name, written.type_bytes) == RH_OK &&
                 rh_i_buffer_append(out, put->info.name, written.name_bytes) == RH_OK;
    return whole ? rh_i_buffer_pad(out, RH_I_WORD) : RH_ERR_NOMEM;
}

static rh_status add_to_catalog(const catalog *all, rh_i_put_label label, const rh_attr_info *form,
                                bool has_keys, rh_i_put **out)
{
    rh_status status = rh_i_put_create(label, label.what == RH_I_PUT_ATTR ? form : NULL, out);
    if (status == RH_OK)
        status = rh_i_puts_add(all->puts, *out);
    if (status != RH_OK)
        return status;
    (*out)->type.has_keys = has_keys;
    (*out)->counts = rh_i_alloc((size_t)all->ranks, sizeof(int64_t));
    return (*out)->counts ? RH_OK : RH_ERR_NOMEM;
}

static rh_status merge_keys(rh_i_put *put, int rank, const entry *given)
{
    if (put->type.has_keys != (bool)given->has_keys)
        return rh_i_fail(
            RH_ERR_ARGUMENT,
            "rank %d puts %s for the nodes of type '%s', but the ranks before it put %s", rank,
            given->has_keys ? "keys" : "ids", put->type.name, given->has_keys ? "ids" : "keys");
    const rh_dtype dtype = (rh_dtype)given->key_dtype;
    if (put->key_dtype == RH_DTYPE_NONE)
        put->key_dtype = dtype;
    if (dtype != RH_DTYPE_NONE && dtype != put->key_dtype)
        return rh_i_fail(RH_ERR_ARGUMENT,
                         "the keys of type '%s' are %s on rank %d, but %s on a rank before it",
                         put->type.name, rh_dtype_name(dtype), rank, rh_dtype_name(put->key_dtype));
    return RH_OK;
}

static rh_status merge_entry(catalog *all, int rank, const entry *given, const char *names)
{
    rh_i_put_label label = {(rh_i_put_kind)given->what, (rh_kind)given->kind, names,
                            names + given->type_bytes};
    rh_attr_info form = {.dtype = (rh_dtype)given->dtype,
                         .ndim = given->ndim,
                         .shape = given->shape,
                         .time_unit = (rh_time_unit)given->time_unit};
    rh_i_put *put = rh_i_puts_get(all->puts, label);
    rh_status status = put ? RH_OK : add_to_catalog(all, label, &form, given->has_keys, &put);
    if (status != RH_OK)
        return status;
    if (put->info.dtype != form.dtype || put->info.ndim != form.ndim ||
        put->info.time_unit != form.time_unit ||
        memcmp(put->shape, given->shape, sizeof put->shape) != 0)
        return rh_i_fail(RH_ERR_ARGUMENT,
                         "attribute '%s' of type '%s' has another element type or row shape, or "
                         "unit of time, on rank %d than on the ranks before it",
                         label.name, label.type, rank);
    put->counts[rank] = (int64_t)given->count;
    put->count += given->count;
    return merge_keys(put, rank, given);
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

rh_status rh_i_catalog_gather(const rh_i_peers *peers, rh_status status, const rh_i_puts *own,
                              rh_i_puts *out)
{
    catalog all = {peers->size, out, NULL};
    rh_i_buffer entries = {0};
    for (const rh_i_put *put = own->first; status == RH_OK && put; put = put->next)
        status = write_entry(put, &entries);
    status = rh_i_all_gather_each(peers->channel, peers->signature, status,
                                  (rh_i_bytes){entries.data, entries.size}, merge_entries, &all);
    rh_i_buffer_free(&entries);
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
    for (rh_i_put *put = all->puts->first; status == RH_OK && put; put = put->next) {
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
    if (!all->puts->first)
        return rh_i_fail(RH_ERR_ARGUMENT, "no rank puts any ids, so there is no graph to build");
    rh_status status = rh_i_schema_create(&all->schema);
    if (status == RH_OK)
        status = add_types(all, RH_NODE);
    if (status == RH_OK)
        status = add_types(all, RH_EDGE);
    for (const rh_i_put *put = all->puts->first; status == RH_OK && put; put = put->next)
        if (!defines_type(put))
            status = add_member(all, put);
    if (status == RH_OK)
        status = rh_i_schema_finish(all->schema, all->ranks);
    for (const rh_i_put *put = all->puts->first; status == RH_OK && put; put = put->next)
        for (int rank = 0; defines_type(put) && rank < all->ranks; rank++)
            rh_i_schema_counts(all->schema, rank)[put->type.index] = put->counts[rank];
    return status;
}

rh_status rh_i_catalog_schema(rh_i_puts *puts, int ranks, rh_schema **out)
{
    catalog all = {ranks, puts, NULL};
    rh_status status = make_schema(&all);
    *out = all.schema;
    return status;
}
