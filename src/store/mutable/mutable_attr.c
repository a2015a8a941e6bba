#include "store/mutable/mutable_attr.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "base/clock.h"
#include "store/graph/rows.h"

static void free_attr(rh_i_mutable *old)
{
    if (!old)
        return;
    for (int part = 0; part < old->part_count; part++)
        free(old->blocks[part]);
    rh_i_pending_free(&old->pending);
    free(old);
}

static void free_attrs(void *first)
{
    for (rh_i_mutable *each = first, *next; each; each = next) {
        next = each->next;
        free_attr(each);
    }
}

rh_i_mutable *rh_i_mutable_find(const rh_graph *graph, const rh_i_mutable_key *key)
{
    rh_i_mutable *each = graph->mutable_attrs.state;
    while (each && memcmp(&each->key, key, sizeof *key) != 0)
        each = each->next;
    return each;
}

rh_status rh_i_mutable_lock(rh_graph *graph, const rh_i_mutable_key *key, int part, bool writing,
                            void **rows)
{
    (writing ? pthread_rwlock_wrlock : pthread_rwlock_rdlock)(&graph->mutable_lock);
    rh_i_mutable *found = rh_i_mutable_find(graph, key);
    if (!found) {
        rh_i_mutable_unlock(graph);
        return rh_i_fail(RH_ERR_STATE, "the attribute was dropped");
    }
    if (writing)
        found->writes++;
    *rows = rh_i_mutable_rows(found, part);
    return RH_OK;
}

void rh_i_mutable_unlock(rh_graph *graph)
{
    pthread_rwlock_unlock(&graph->mutable_lock);
}

/* Remove the attribute with a key, if there is one, and add new unless it is NULL. */
static void replace_attr(rh_graph *graph, const rh_i_mutable_key *key, rh_i_mutable *new)
{
    pthread_rwlock_wrlock(&graph->mutable_lock);
    rh_i_mutable *old = rh_i_mutable_find(graph, key);
    rh_i_mutable *first = graph->mutable_attrs.state, **link = &first;
    while (*link != old)
        link = &(*link)->next;
    if (new)
        new->next = old ? old->next : NULL;
    *link = new ? new : old ? old->next : NULL;
    graph->mutable_attrs.state = first;
    graph->mutable_attrs.destroy = free_attrs;
    pthread_rwlock_unlock(&graph->mutable_lock);
    free_attr(old);
}

/* The key that opens a request's extra bytes; NULL for RH_ERR_FORMAT. */
static const rh_i_mutable_key *key_of(const rh_graph *graph, const rh_i_op_request *request,
                                      bool has_rows)
{
    const rh_i_mutable_key *key = (const rh_i_mutable_key *)request->extra.data;
    if (request->extra.size >= sizeof *key && key->type >= 0 &&
        key->type < graph->schema->type_count && key->row_bytes <= RH_I_MAX_ROW_BYTES &&
        (!has_rows || key->type == request->type))
        return key;
    (void)rh_i_malformed("no such created attribute");
    return NULL;
}

/* Zeros that take no memory until written. Rows are read at random, which huge pages speed up. */
static char *allocate_block(size_t count, size_t row_bytes)
{
    size_t spare = rh_i_divide_up(RH_I_CACHE_LINE, rh_i_max(row_bytes, 1));
    char *block = rh_i_alloc(count + spare, rh_i_max(row_bytes, 1));
#ifdef MADV_HUGEPAGE
    size_t skipped = -(uintptr_t)block % RH_I_HUGE_PAGE, bytes = count * row_bytes;
    if (block && bytes > skipped)
        madvise(block + skipped, (bytes - skipped) / RH_I_HUGE_PAGE * RH_I_HUGE_PAGE,
                MADV_HUGEPAGE);
#endif
    return block;
}

static rh_status serve_mutable_create(rh_graph *graph, const rh_i_op_request *request,
                                      rh_i_buffer *reply)
{
    (void)reply;
    const rh_i_mutable_key *key = key_of(graph, request, false);
    if (!key)
        return RH_ERR_FORMAT;
    int parts = graph->schema->part_count;
    rh_i_mutable *new = rh_i_alloc(1, sizeof *new + (size_t)parts * sizeof *new->blocks);
    if (!new)
        return RH_ERR_NOMEM;
    new->key = *key;
    new->part_count = parts;
    for (int part = graph->server; part < parts; part += graph->server_count) {
        size_t count = (size_t)rh_i_schema_counts(graph->schema, part)[key->type];
        if (!(new->blocks[part] = allocate_block(count, key->row_bytes))) {
            free_attr(new);
            return RH_ERR_NOMEM;
        }
    }
    replace_attr(graph, key, new);
    return RH_OK;
}

const rh_i_op rh_i_op_mutable_create = {serve_mutable_create, RH_I_REACH_SERVER};

static rh_status serve_mutable_drop(rh_graph *graph, const rh_i_op_request *request,
                                    rh_i_buffer *reply)
{
    (void)reply;
    const rh_i_mutable_key *key = key_of(graph, request, false);
    if (key)
        replace_attr(graph, key, NULL);
    return key ? RH_OK : RH_ERR_FORMAT;
}

const rh_i_op rh_i_op_mutable_drop = {serve_mutable_drop, RH_I_REACH_SERVER};

static rh_status serve_mutable_get(rh_graph *graph, const rh_i_op_request *request,
                                   rh_i_buffer *reply)
{
    const rh_i_mutable_key *key = key_of(graph, request, true);
    void *rows = NULL;
    rh_status status =
        key ? rh_i_mutable_lock(graph, key, request->part, false, &rows) : RH_ERR_FORMAT;
    if (status != RH_OK)
        return status;
    double start = rh_i_now();
    void *out = rh_i_buffer_extend(reply, request->count, key->row_bytes);
    if (out)
        rh_i_rows_copy(key->row_bytes, request->count, rows, request->rows, out, RH_I_IN_ORDER);
    rh_i_mutable_unlock(graph);
    rh_i_count_seconds(graph->world, RH_COUNTER_GATHER_SECONDS, rh_i_now() - start);
    return out ? RH_OK : RH_ERR_NOMEM;
}

const rh_i_op rh_i_op_mutable_get = {serve_mutable_get, RH_I_REACH_FIRST_HOLDER};

static rh_status serve_mutable_put(rh_graph *graph, const rh_i_op_request *request,
                                   rh_i_buffer *reply)
{
    (void)reply;
    const rh_i_mutable_key *key = key_of(graph, request, true);
    if (!key)
        return RH_ERR_FORMAT;
    rh_i_bytes extra = {(const char *)(key + 1), request->extra.size - sizeof *key};
    const void *given = rh_i_bytes_take(&extra, request->count, key->row_bytes);
    void *rows = NULL;
    rh_status status =
        given ? rh_i_mutable_lock(graph, key, request->part, true, &rows) : RH_ERR_FORMAT;
    if (status != RH_OK)
        return status;
    rh_i_rows_copy(key->row_bytes, request->count, given, RH_I_IN_ORDER, rows, request->rows);
    rh_i_mutable_unlock(graph);
    return RH_OK;
}

const rh_i_op rh_i_op_mutable_put = {serve_mutable_put, RH_I_REACH_FIRST_HOLDER};

static rh_status serve_mutable_writes(rh_graph *graph, const rh_i_op_request *request,
                                      rh_i_buffer *reply)
{
    const rh_i_mutable_key *key = key_of(graph, request, false);
    if (!key)
        return RH_ERR_FORMAT;
    pthread_rwlock_rdlock(&graph->mutable_lock);
    const rh_i_mutable *found = rh_i_mutable_find(graph, key);
    uint64_t writes = found ? found->writes : 0;
    rh_i_mutable_unlock(graph);
    return rh_i_buffer_append(reply, &writes, sizeof writes);
}

const rh_i_op rh_i_op_mutable_writes = {serve_mutable_writes, RH_I_REACH_SERVER};
