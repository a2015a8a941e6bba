/* Translating between node ids and the keys that the input named them by. */
#include <rankhop/query.h>

#include <stdlib.h>
#include <string.h>

#include "store/route/route.h"

enum { USUAL_KEY_BYTES = 32 };

typedef struct key_query {
    rh_graph *graph;
    const rh_type_info *type;
    rh_i_topic topic;
    size_t count;

    const char *const *keys;
    rh_i_address *addresses;
    rh_id *found_ids;

    const rh_id *ids;
    size_t *starts;   /* Of each id's key in text. */
    rh_i_buffer text; /* The keys, as they arrive. */
    char **found_keys;
} key_query;

static rh_status begin_query(key_query *query, const char *call, const char *node_type,
                             bool has_arrays)
{
    rh_status status =
        has_arrays ? rh_schema_find_type(query->graph->schema, RH_NODE, node_type, &query->type)
                   : rh_i_missing(call, "its arrays");
    const rh_type_info *type = query->type;
    if (status == RH_OK && !type->has_keys)
        return rh_i_fail(RH_ERR_NOT_FOUND,
                         "type '%s' has no keys: its nodes are named by row number", type->name);
    return status == RH_OK ? rh_i_check_item_count(query->count) : status;
}

static rh_status append_text(rh_i_buffer *buffer, const char *text)
{
    return rh_i_buffer_append(buffer, text, strlen(text) + 1);
}

/* NULL, with the message for RH_ERR_FORMAT, if the bytes hold no terminator. */
static const char *take_text(rh_i_bytes *bytes)
{
    return rh_i_bytes_take(bytes, strnlen(bytes->data, bytes->size) + 1, 1);
}

/* A key for each row follows the topic. */
static rh_status serve_key_ids(rh_graph *graph, const rh_i_op_request *request, rh_i_buffer *reply)
{
    rh_i_bytes extra = request->extra;
    rh_i_topic topic;
    rh_status status = rh_i_topic_take(graph, RH_NODE, &extra, &topic);
    if (status != RH_OK)
        return status;
    const rh_type_info *type = rh_i_graph_type(graph, topic.type);
    if (!type->has_keys)
        return rh_i_malformed("the type has no keys");
    rh_id *ids = rh_i_buffer_extend(reply, request->count, sizeof *ids);
    for (size_t i = 0; ids && i < request->count; i++) {
        const char *key = take_text(&extra);
        if (!key)
            return RH_ERR_FORMAT;
        ids[i] = rh_i_key_find(&graph->parts[request->part]->types[topic.type], key);
        if (ids[i] < 0)
            return rh_i_fail(RH_ERR_NOT_FOUND, "no node of type '%s' has the key '%s'", type->name,
                             key);
    }
    return ids ? RH_OK : RH_ERR_NOMEM;
}

const rh_i_op rh_i_op_key_ids = {serve_key_ids, RH_I_REACH_HOLDERS};

static rh_status plan_ids(void *user, rh_i_router *router)
{
    key_query *query = user;
    query->topic.type = query->type->index;
    if (!(query->addresses = rh_i_alloc_aligned(query->count, sizeof *query->addresses)))
        return RH_ERR_NOMEM;
    int parts = query->graph->schema->part_count;
    for (size_t i = 0; i < query->count; i++) {
        if (!query->keys[i])
            return rh_i_missing("rh_graph_keys_to_ids", "a key");
        query->addresses[i] = rh_i_address_of(rh_i_key_part(query->keys[i], parts), 0);
    }
    rh_i_item_list list = {&rh_i_op_key_ids,
                           RH_I_NO_TYPE,
                           query->count,
                           .addresses = query->addresses,
                           .item_bytes = USUAL_KEY_BYTES,
                           .args = RH_I_BYTES_OF(query->topic)};
    return rh_i_route(router, &list);
}

static rh_status pack_keys(void *user, const rh_i_slice *slice, rh_i_buffer *request)
{
    const key_query *query = user;
    rh_status status = RH_OK;
    for (size_t i = 0; status == RH_OK && i < slice->count; i++)
        status = append_text(request, query->keys[slice->items[i]]);
    return status;
}

static rh_status take_ids(void *user, const rh_i_slice *slice, rh_i_bytes reply)
{
    key_query *query = user;
    return rh_i_reply_scatter(slice, reply, sizeof *query->found_ids, query->found_ids);
}

rh_status rh_graph_keys_to_ids(rh_graph *graph, const char *node_type, const char *const *keys,
                               size_t count, rh_id *ids)
{
    static const rh_i_phase phase = {plan_ids, pack_keys, .unpack = take_ids};
    if (!graph)
        return rh_i_missing(__func__, "a graph");
    key_query query = {graph, .count = count, .keys = keys, .found_ids = ids};
    rh_status status = begin_query(&query, __func__, node_type, count == 0 || (keys && ids));
    status = rh_i_graph_query(graph, __func__, query.type, &phase, 1, &query, status);
    free(query.addresses);
    return status;
}

static rh_status serve_keys(rh_graph *graph, const rh_i_op_request *request, rh_i_buffer *reply)
{
    if (request->type == RH_I_NO_TYPE || !rh_i_graph_type(graph, request->type)->has_keys)
        return rh_i_malformed("the type has no keys");
    const rh_i_texts *keys = &graph->parts[request->part]->types[request->type].keys;
    rh_status status = RH_OK;
    for (size_t i = 0; status == RH_OK && i < request->count; i++)
        status = append_text(reply, rh_i_texts_at(keys, (int64_t)rh_i_ids_at(request->rows, i)));
    return status;
}

const rh_i_op rh_i_op_keys = {serve_keys, RH_I_REACH_HOLDERS};

/* The second phase asks nothing. It makes the result, where a failure still reaches every rank. */
static rh_status join_keys(void *user, rh_i_router *router)
{
    (void)router;
    key_query *query = user;
    size_t pointers = query->count * sizeof(char *);
    if (!(query->found_keys = rh_i_alloc_aligned(pointers + query->text.size, 1)))
        return RH_ERR_NOMEM;
    char *text = (char *)query->found_keys + pointers;
    if (query->count > 0)
        memcpy(text, query->text.data, query->text.size);
    for (size_t i = 0; i < query->count; i++)
        query->found_keys[i] = text + query->starts[i];
    return RH_OK;
}

static rh_status plan_keys(void *user, rh_i_router *router)
{
    key_query *query = user;
    if (!(query->starts = rh_i_alloc_aligned(query->count, sizeof *query->starts)))
        return RH_ERR_NOMEM;
    rh_i_item_list list = {&rh_i_op_keys, query->type->index, query->count, query->ids,
                           .item_bytes = USUAL_KEY_BYTES};
    return rh_i_route(router, &list);
}

static rh_status take_keys(void *user, const rh_i_slice *slice, rh_i_bytes reply)
{
    key_query *query = user;
    rh_status status = RH_OK;
    for (size_t i = 0; status == RH_OK && i < slice->count; i++) {
        const char *key = take_text(&reply);
        query->starts[slice->items[i]] = query->text.size;
        status = key ? append_text(&query->text, key) : RH_ERR_FORMAT;
    }
    return status;
}

rh_status rh_graph_ids_to_keys(rh_graph *graph, const char *node_type, const rh_id *ids,
                               size_t count, char ***keys)
{
    static const rh_i_phase phases[] = {{plan_keys, .unpack = take_keys}, {.plan = join_keys}};
    if (!graph)
        return rh_i_missing(__func__, "a graph");
    key_query query = {graph, .count = count, .ids = ids};
    rh_status status = begin_query(&query, __func__, node_type, keys && (count == 0 || ids));
    status = rh_i_graph_query(graph, __func__, query.type, phases, 2, &query, status);
    if (status != RH_OK)
        free(query.found_keys);
    if (keys)
        *keys = status == RH_OK ? query.found_keys : NULL;
    free(query.starts);
    rh_i_buffer_free(&query.text);
    return status;
}
