#include "store/mutable/mutable_attr.h"

#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "store/graph/rows.h"

typedef struct mutable_attr {
    rh_i_mutable_key key;
    struct mutable_attr *next;
    int part_count;
    void *rows[]; /* By part; NULL where another server keeps them. */
} mutable_attr;

struct rh_i_mutable_attrs {
    pthread_rwlock_t lock;
    mutable_attr *first;
};

static void free_attr(mutable_attr *old)
{
    for (int part = 0; old && part < old->part_count; part++)
        free(old->rows[part]);
    free(old);
}

rh_status rh_i_mutable_attrs_create(struct rh_i_mutable_attrs **out)
{
    if (!(*out = rh_i_alloc(1, sizeof **out)))
        return RH_ERR_NOMEM;
    pthread_rwlock_init(&(*out)->lock, NULL);
    return RH_OK;
}

void rh_i_mutable_attrs_destroy(struct rh_i_mutable_attrs *attrs)
{
    if (!attrs)
        return;
    for (mutable_attr *each = attrs->first, *next; each; each = next) {
        next = each->next;
        free_attr(each);
    }
    pthread_rwlock_destroy(&attrs->lock);
    free(attrs);
}

/* The link to the table with a key, or else the NULL that ends the list. */
static mutable_attr **find_attr(struct rh_i_mutable_attrs *attrs, const rh_i_mutable_key *key)
{
    mutable_attr **link = &attrs->first;
    while (*link && memcmp(&(*link)->key, key, sizeof *key) != 0)
        link = &(*link)->next;
    return link;
}

rh_status rh_i_mutable_lock(const rh_graph *graph, const rh_i_mutable_key *key, int part,
                            bool writing, void **rows)
{
    (writing ? pthread_rwlock_wrlock : pthread_rwlock_rdlock)(&graph->mutable_attrs->lock);
    const mutable_attr *found = *find_attr(graph->mutable_attrs, key);
    if (!found) {
        rh_i_mutable_unlock(graph);
        return rh_i_fail(RH_ERR_STATE, "the attribute was dropped");
    }
    *rows = found->rows[part];
    return RH_OK;
}

void rh_i_mutable_unlock(const rh_graph *graph)
{
    pthread_rwlock_unlock(&graph->mutable_attrs->lock);
}

/* Remove the table with a key, if there is one, and add new unless it is NULL. */
static void replace_attr(struct rh_i_mutable_attrs *attrs, const rh_i_mutable_key *key,
                         mutable_attr *new)
{
    pthread_rwlock_wrlock(&attrs->lock);
    mutable_attr **link = find_attr(attrs, key);
    mutable_attr *old = *link;
    mutable_attr *rest = old ? old->next : NULL;
    if (new)
        new->next = rest;
    *link = new ? new : rest;
    pthread_rwlock_unlock(&attrs->lock);
    free_attr(old);
}

static rh_status take_key(const rh_graph *graph, const rh_i_op_request *question, rh_i_bytes *extra,
                          const rh_i_mutable_key **out)
{
    *extra = question->extra;
    const rh_i_mutable_key *key = *out = rh_i_bytes_take(extra, 1, sizeof *key);
    if (!key || key->type < 0 || key->type >= graph->schema->node_type_count ||
        key->row_bytes > RH_I_MAX_ROW_BYTES || (question->part && key->type != question->type))
        return rh_i_malformed("no such created attribute");
    return RH_OK;
}

rh_status rh_i_serve_mutable_create(rh_graph *graph, const rh_i_op_request *question,
                                    rh_i_buffer *reply)
{
    (void)reply;
    rh_i_bytes extra;
    const rh_i_mutable_key *key = NULL;
    rh_status status = take_key(graph, question, &extra, &key);
    if (status != RH_OK)
        return status;
    int parts = graph->schema->part_count;
    mutable_attr *new = rh_i_alloc(1, sizeof *new + (size_t)parts * sizeof *new->rows);
    if (!new)
        return RH_ERR_NOMEM;
    new->key = *key;
    new->part_count = parts;
    for (int part = graph->server; part < parts; part += graph->server_count) {
        size_t count = (size_t)rh_i_schema_counts(graph->schema, part)[key->type];
        if (!(new->rows[part] = rh_i_alloc(count, key->row_bytes))) {
            free_attr(new);
            return RH_ERR_NOMEM;
        }
    }
    replace_attr(graph->mutable_attrs, key, new);
    return RH_OK;
}

rh_status rh_i_serve_mutable_drop(rh_graph *graph, const rh_i_op_request *question,
                                  rh_i_buffer *reply)
{
    (void)reply;
    rh_i_bytes extra;
    const rh_i_mutable_key *key = NULL;
    rh_status status = take_key(graph, question, &extra, &key);
    if (status == RH_OK)
        replace_attr(graph->mutable_attrs, key, NULL);
    return status;
}

rh_status rh_i_serve_mutable_get(rh_graph *graph, const rh_i_op_request *question,
                                 rh_i_buffer *reply)
{
    rh_i_bytes extra;
    const rh_i_mutable_key *key = NULL;
    void *rows = NULL;
    rh_status status = take_key(graph, question, &extra, &key);
    if (status == RH_OK)
        status = rh_i_mutable_lock(graph, key, question->part->number, false, &rows);
    if (status != RH_OK)
        return status;
    double start = rh_i_now();
    void *out = rh_i_buffer_extend(reply, question->count, key->row_bytes);
    if (out)
        rh_i_rows_copy(key->row_bytes, question->count, rows, question->rows, out, RH_I_IN_ORDER);
    rh_i_mutable_unlock(graph);
    rh_i_count_seconds(graph->world, RH_COUNTER_GATHER_SECONDS, rh_i_now() - start);
    return out ? rh_i_buffer_pad(reply, RH_I_WORD) : RH_ERR_NOMEM;
}

rh_status rh_i_serve_mutable_put(rh_graph *graph, const rh_i_op_request *question,
                                 rh_i_buffer *reply)
{
    (void)reply;
    rh_i_bytes extra;
    const rh_i_mutable_key *key = NULL;
    rh_status status = take_key(graph, question, &extra, &key);
    if (status != RH_OK)
        return status;
    const void *given = rh_i_bytes_take(&extra, question->count, key->row_bytes);
    void *rows = NULL;
    status =
        given ? rh_i_mutable_lock(graph, key, question->part->number, true, &rows) : RH_ERR_FORMAT;
    if (status != RH_OK)
        return status;
    rh_i_rows_copy(key->row_bytes, question->count, given, RH_I_IN_ORDER, rows, question->rows);
    rh_i_mutable_unlock(graph);
    return RH_OK;
}
