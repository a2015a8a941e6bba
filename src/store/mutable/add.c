#include "store/mutable/add.h"

#include <stdlib.h>
#include <string.h>

#include <rankhop/results.h>

#include "base/dtype.h"

enum { HALVES_AT_ONCE = 256 };

static bool is_half(rh_dtype dtype)
{
    return dtype == RH_FLOAT16 || dtype == RH_BFLOAT16;
}

/* The type that an attribute's rows travel and are summed in, and their size in it. */
static rh_dtype sum_dtype(rh_dtype dtype)
{
    return is_half(dtype) ? RH_FLOAT32 : dtype;
}

static size_t sum_bytes(const rh_i_add_header *header)
{
    return header->key.row_bytes * (is_half((rh_dtype)header->dtype) ? 2 : 1);
}

static rh_status lock_attr(rh_graph *graph, const rh_i_add_header *header, rh_i_mutable **out)
{
    pthread_rwlock_wrlock(&graph->mutable_lock);
    if ((*out = rh_i_mutable_find(graph, &header->key)))
        return RH_OK;
    rh_i_mutable_unlock(graph);
    return rh_i_fail(RH_ERR_STATE, "the attribute was dropped");
}

static rh_status keep_piece(rh_graph *graph, const rh_i_add_header *header, rh_i_piece piece)
{
    rh_i_mutable *attr = NULL;
    rh_status status = lock_attr(graph, header, &attr);
    if (status != RH_OK)
        return status;
    piece.call = header->call;
    piece.sender = header->sender;
    status = rh_i_pending_keep(&attr->pending, &piece, sum_bytes(header));
    rh_i_mutable_unlock(graph);
    return status;
}

static rh_status serve_send(rh_graph *graph, const rh_i_op_request *request, rh_i_buffer *reply)
{
    (void)reply;
    rh_i_bytes extra = request->extra;
    const rh_i_add_header *header = rh_i_bytes_take(&extra, 1, sizeof *header);
    const void *values = header ? rh_i_bytes_take(&extra, request->count, sum_bytes(header)) : NULL;
    if (!values || header->key.type != request->type)
        return rh_i_malformed("no rows to add");
    return keep_piece(graph, header,
                      (rh_i_piece){.part = request->part, request->count, request->rows, values});
}

const rh_i_op rh_i_op_add_send = {serve_send, RH_I_REACH_FIRST_HOLDER};

rh_status rh_i_add_arrived(rh_graph *graph, const rh_i_op_request *request, rh_i_arrived *out)
{
    out->args = request->extra;
    const rh_i_add_header *header = rh_i_bytes_take(&out->args, 1, sizeof *header);
    rh_status status = header ? lock_attr(graph, header, &out->attr) : RH_ERR_FORMAT;
    if (status != RH_OK)
        return status;
    out->attr->writes++;
    out->dtype = (rh_dtype)header->dtype;
    out->sums = rh_i_pending_take(&out->attr->pending, header->call, sum_dtype(out->dtype),
                                  sum_bytes(header));
    return RH_OK;
}

static void add_to_halves(rh_dtype half, size_t width, const float *sum, uint16_t *row)
{
    float wide[HALVES_AT_ONCE];
    for (size_t at = 0; at < width; at += HALVES_AT_ONCE) {
        size_t count = rh_i_min(width - at, HALVES_AT_ONCE);
        rh_i_half_widen(half, row + at, count, wide);
        rh_i_row_add(RH_FLOAT32, count * sizeof *wide, wide, sum + at, wide);
        rh_i_half_narrow(half, wide, count, row + at);
    }
}

static rh_status serve_apply(rh_graph *graph, const rh_i_op_request *request, rh_i_buffer *reply)
{
    (void)reply;
    rh_i_arrived arrived;
    rh_status status = rh_i_add_arrived(graph, request, &arrived);
    if (status != RH_OK)
        return status;
    size_t row_bytes = arrived.attr->key.row_bytes;
    for (size_t i = 0; i < arrived.sums->count; i++) {
        rh_i_place place = rh_i_address_place(arrived.sums->keys[i]);
        void *row =
            (char *)rh_i_mutable_rows(arrived.attr, place.part) + (size_t)place.row * row_bytes;
        if (is_half(arrived.dtype))
            add_to_halves(arrived.dtype, row_bytes / sizeof(uint16_t), arrived.sums->rows[i], row);
        else
            rh_i_row_add(arrived.dtype, row_bytes, row, arrived.sums->rows[i], row);
    }
    rh_i_pending_free(&arrived.attr->pending);
    rh_i_mutable_unlock(graph);
    return RH_OK;
}

const rh_i_op rh_i_op_add_apply = {serve_apply, RH_I_REACH_SERVER};

typedef struct adding {
    rh_graph *graph;
    const rh_i_addition *additions;
    size_t count;
    const rh_i_op *apply;
    size_t servers; /* That this rank tells to apply. */
} adding;

static rh_status plan_send(void *user, rh_i_router *router)
{
    const adding *add = user;
    rh_status status = RH_OK;
    for (size_t i = 0; status == RH_OK && i < add->count; i++) {
        const rh_i_addition *each = &add->additions[i];
        rh_i_item_list list = {&rh_i_op_add_send,
                               each->attr->info.type->index,
                               each->sums->count,
                               each->sums->keys,
                               .item_bytes = sum_bytes(&each->header),
                               .args = RH_I_BYTES_OF(each->header)};
        status = rh_i_route(router, &list);
    }
    return status;
}

static rh_status pack_sums(void *user, const rh_i_slice *slice, rh_i_buffer *request)
{
    const rh_i_addition *addition = &((const adding *)user)->additions[slice->list];
    size_t row_bytes = sum_bytes(&addition->header);
    char *out = rh_i_buffer_extend(request, slice->count, row_bytes);
    for (size_t i = 0; out && i < slice->count; i++)
        memcpy(out + i * row_bytes, addition->sums->rows[slice->items[i]], row_bytes);
    return out ? RH_OK : RH_ERR_NOMEM;
}

/* This rank itself applies them before the call returns, so its own rows need no copy. */
static rh_status lend_sums(void *user, const rh_i_slice *slice)
{
    const adding *add = user;
    const rh_i_addition *addition = &add->additions[slice->list];
    return keep_piece(add->graph, &addition->header,
                      (rh_i_piece){.part = slice->part,
                                   slice->count,
                                   slice->rows,
                                   NULL,
                                   addition->sums->rows,
                                   slice->items});
}

/* The ranks split the servers among them, so one that serves tells only itself. */
static rh_status plan_apply(void *user, rh_i_router *router)
{
    adding *add = user;
    const rh_world_info *world = rh_world_describe(add->graph->world);
    rh_status status = RH_OK;
    for (size_t i = 0; status == RH_OK && i < add->count; i++) {
        rh_i_item_list list = {add->apply, RH_I_NO_TYPE, 1,
                               .args = RH_I_BYTES_OF(add->additions[i].header)};
        status = rh_i_route_servers(router, &list, world->rank, world->size);
    }
    add->servers = router->list_count / rh_i_max(add->count, 1);
    return status;
}

static rh_status pack_args(void *user, const rh_i_slice *slice, rh_i_buffer *request)
{
    const adding *add = user;
    rh_i_bytes args = add->additions[slice->list / add->servers].args;
    return rh_i_buffer_append(request, args.data, args.size);
}

static rh_status run_step(adding *add, rh_i_signature signature, const rh_i_phase *phase)
{
    rh_i_channel *channel = rh_i_world_channel(add->graph->world);
    rh_i_exchange exchange = rh_i_graph_exchange(add->graph, signature, phase, 1, add);
    rh_status status = rh_i_exchange_run(channel, &exchange, RH_OK);
    return rh_i_channel_is_collective(channel) ? status : rh_i_agree(channel, signature, status);
}

rh_status rh_i_add_rows(rh_i_signature signature, rh_i_addition *additions, size_t count,
                        const rh_i_op *apply)
{
    static const rh_i_phase sending = {plan_send, pack_sums, .work = lend_sums};
    static const rh_i_phase applying = {plan_apply, .pack = pack_args};
    if (count == 0)
        return RH_OK;
    rh_graph *graph = additions->attr->graph;
    graph->additions++;
    for (size_t i = 0; i < count; i++)
        additions[i].header = (rh_i_add_header){
            rh_i_mutable_key_of(additions[i].attr), graph->additions,
            rh_world_describe(graph->world)->rank, (int32_t)additions[i].attr->stored->dtype};
    adding add = {graph, additions, count, .apply = apply};
    rh_status status = run_step(&add, signature, &sending);
    if (status != RH_OK)
        return status;
    status = run_step(&add, signature, &applying);
    for (size_t i = 0; i < count; i++)
        ++*rh_i_attr_puts(additions[i].attr);
    if (status != RH_OK)
        rh_i_set_error("%s; some owners may have changed their rows", rh_last_error());
    return status;
}

static rh_status check_addition(const rh_attr *attr, const rh_id *ids, size_t count,
                                const void *rows)
{
    if (count > 0 && (!ids || (!rows && attr->info.row_bytes > 0)))
        return rh_i_missing("rh_attr_add", "ids and rows");
    rh_status status = rh_i_attr_check_created(attr);
    if (status != RH_OK)
        return status;
    if (attr->info.type->kind != RH_NODE)
        return rh_i_fail(RH_ERR_UNSUPPORTED,
                         "'%s' belongs to edges, and only the rows of nodes can "
                         "be added to; see rh_attr_put",
                         attr->info.name);
    if (attr->info.dtype == RH_BOOL)
        return rh_i_fail(RH_ERR_ARGUMENT, "'%s' is boolean, and only numbers can be added",
                         attr->info.name);
    return rh_i_check_ids(attr->info.type, ids, count);
}

/* Sum this rank's rows by id. *converted is set if they had to be, and is to be freed. */
static rh_status sum_rows(const rh_attr *attr, const rh_id *ids, size_t count, const char *rows,
                          rh_i_sums *sums, void **converted)
{
    rh_dtype dtype = sum_dtype(attr->stored->dtype);
    size_t width = attr->info.row_bytes / rh_dtype_size(attr->info.dtype);
    size_t row_bytes = width * rh_dtype_size(dtype);
    if (width == 0 || count == 0)
        return RH_OK;
    rh_status status = rh_i_sums_reset(sums, count, row_bytes);
    if (status == RH_OK && dtype != attr->info.dtype) {
        *converted = rh_i_alloc_aligned(count, row_bytes);
        status = *converted
                     ? rh_dtype_convert(attr->info.dtype, rows, count * width, dtype, *converted)
                     : RH_ERR_NOMEM;
        rows = *converted;
    }
    for (size_t i = 0; status == RH_OK && i < count; i++)
        rh_i_sums_append(sums, ids[i], rows + i * row_bytes);
    rh_i_sums_reduce(sums, dtype, row_bytes);
    return status;
}

rh_status rh_attr_add(const rh_attr *attr, const rh_id *ids, size_t count, const void *rows)
{
    RH_I_LOCK_CALL(attr ? attr->graph->world : NULL);
    if (!attr)
        return rh_i_missing(__func__, "an attribute");
    rh_i_signature signature = rh_i_attr_signature(__func__, attr);
    rh_i_sums sums = {0};
    void *converted = NULL;
    rh_status status = check_addition(attr, ids, count, rows);
    if (status == RH_OK)
        status = sum_rows(attr, ids, count, rows, &sums, &converted);
    status = rh_i_agree(rh_i_world_channel(attr->graph->world), signature, status);
    if (status == RH_OK)
        status =
            rh_i_add_rows(signature, &(rh_i_addition){attr, .sums = &sums}, 1, &rh_i_op_add_apply);
    rh_i_sums_free(&sums);
    free(converted);
    return status;
}
