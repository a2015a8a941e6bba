/* The caller's side of retrieval. Queries go to every server a block at a time, and rows stay where
 * they are. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include <rankhop/topk.h>

#include "base/dtype.h"
#include "store/lookup/lookup.h"
#include "store/topk/scan.h"

enum { LEAST_BLOCK = 16, LARGEST_BLOCK = 4096, BLOCK_BYTES = 16 << 20 };

/* A server's products for one block of every rank: seconds of work, so that no wait is long. */
#define BLOCK_PRODUCTS 0x1p36

typedef struct pair {
    int64_t query;
    int64_t server;
    rh_id id;
} pair;

typedef struct retrieval {
    const char *call;
    const rh_attr *attr; /* Delivered as floats. */
    const rh_queries *queries;
    const rh_id *targets; /* NULL for topk. */
    size_t k;
    float *scores;
    rh_id *ids;
    int64_t *higher, *equal;

    rh_i_scan_args args; /* Its k is at most the count of nodes. */
    size_t width;
    pair *pairs; /* To leave out: sorted, each once. */
    size_t pair_count;
    size_t block_size, first, count; /* The block under way. */
    rh_i_scored *best;               /* For each of its queries, k; or for ranks, the two below. */
    float *target_rows;
    float *bars;
} retrieval;

static int compare_pairs(const void *a, const void *b)
{
    const pair *left = a, *right = b;
    if (left->query != right->query)
        return left->query < right->query ? -1 : 1;
    if (left->server != right->server)
        return left->server < right->server ? -1 : 1;
    return (left->id > right->id) - (left->id < right->id);
}

static pair pair_of(const rh_attr *attr, int64_t query, rh_id id)
{
    const rh_graph *graph = attr->graph;
    int part = rh_i_book_find(&graph->books[attr->info.type->index], id).part;
    return (pair){query, part % graph->server_count, id};
}

/* A target is left out too, or it would count as its own equal. */
static rh_status sort_pairs(retrieval *job)
{
    const rh_queries *given = job->queries;
    size_t targets = job->targets ? given->count : 0, count = 0;
    pair *pairs = job->pairs = rh_i_alloc(given->excluded_count + targets, sizeof *pairs);
    if (!pairs)
        return RH_ERR_NOMEM;
    for (size_t i = 0; i < given->excluded_count; i++) {
        int64_t query = given->excluded_queries[i];
        if ((uint64_t)query >= given->count)
            return rh_i_fail(RH_ERR_RANGE,
                             "a pair to leave out names query %" PRId64 ", but there are %zu: a "
                             "pair is a position among this rank's queries, and a node",
                             query, given->count);
        pairs[count++] = pair_of(job->attr, query, given->excluded_ids[i]);
    }
    for (size_t i = 0; i < targets; i++)
        pairs[count++] = pair_of(job->attr, (int64_t)i, job->targets[i]);
    qsort(pairs, count, sizeof *pairs, compare_pairs);
    for (size_t i = 0; i < count; i++)
        if (i == 0 || compare_pairs(&pairs[i], &pairs[job->pair_count - 1]) != 0)
            pairs[job->pair_count++] = pairs[i];
    return RH_OK;
}

/* The first pair of a query and a server, or what would follow it. */
static size_t find_pairs(const retrieval *job, size_t query, size_t server)
{
    pair wanted = {(int64_t)query, (int64_t)server, 0};
    size_t low = 0;
    for (size_t count = job->pair_count; count > 0; count /= 2)
        if (compare_pairs(&job->pairs[low + count / 2], &wanted) < 0)
            low += count - count / 2;
    return low;
}

/* The servers that are the first holders of parts. A list's number is its server's. */
static size_t server_count(const rh_graph *graph)
{
    return (size_t)graph->group_count;
}

static size_t reply_bytes(const retrieval *job)
{
    return job->targets ? sizeof(rh_i_tally) : job->args.k * sizeof(rh_i_scored);
}

static rh_status plan_scans(void *user, rh_i_router *router)
{
    const retrieval *job = user;
    size_t servers = server_count(job->attr->graph);
    size_t pairs = find_pairs(job, job->first + job->count, 0) - find_pairs(job, job->first, 0);
    size_t query_bytes = sizeof(rh_i_scan_query) + job->attr->info.row_bytes +
                         pairs * sizeof(rh_id) / rh_i_max(job->count * servers, 1);
    rh_i_item_list list = {&rh_i_op_scan, RH_I_NO_TYPE, job->count,
                           .item_bytes = query_bytes + reply_bytes(job),
                           .args = RH_I_BYTES_OF(job->args)};
    rh_status status = RH_OK;
    for (size_t server = 0; status == RH_OK && server < servers; server++)
        status = rh_i_route_range(router, &list, (int)server);
    return status;
}

/* A slice of a range has consecutive items. */
static rh_status pack_queries(void *user, const rh_i_slice *slice, rh_i_buffer *request)
{
    const retrieval *job = user;
    size_t first = job->first + slice->items[0], start = request->size, excluded = 0;
    if (!rh_i_buffer_extend(request, slice->count, sizeof(rh_i_scan_query)))
        return RH_ERR_NOMEM;
    for (size_t i = 0; i < slice->count; i++) {
        size_t low = find_pairs(job, first + i, slice->list);
        size_t count = find_pairs(job, first + i, slice->list + 1) - low;
        rh_id *ids = rh_i_buffer_extend(request, count, sizeof *ids);
        if (!ids)
            return RH_ERR_NOMEM;
        for (size_t at = 0; at < count; at++)
            ids[at] = job->pairs[low + at].id;
        excluded += count;
        ((rh_i_scan_query *)(request->data + start))[i] =
            (rh_i_scan_query){first + i, excluded, job->targets ? job->bars[slice->items[i]] : 0};
    }
    return rh_i_buffer_append(request, job->queries->vectors + first * job->width,
                              slice->count * job->attr->info.row_bytes);
}

static rh_status merge_reply(void *user, const rh_i_slice *slice, rh_i_bytes reply)
{
    const retrieval *job = user;
    const void *found = rh_i_bytes_take(&reply, slice->count, reply_bytes(job));
    if (!found)
        return RH_ERR_FORMAT;
    const rh_i_tally *tallies = found;
    const rh_i_scored *scored = found;
    size_t k = job->args.k;
    for (size_t i = 0; i < slice->count; i++) {
        if (job->targets) {
            job->higher[job->first + slice->items[i]] += tallies[i].higher;
            job->equal[job->first + slice->items[i]] += tallies[i].equal;
        }
        for (size_t at = 0; at < k; at++)
            rh_i_best_offer(job->best + slice->items[i] * k, k, scored[i * k + at]);
    }
    return RH_OK;
}

static rh_status score_targets(retrieval *job, rh_i_channel *channel)
{
    const rh_id *targets = job->targets + job->first;
    rh_status status =
        rh_i_lookup_rows(channel, job->call, job->attr, targets, job->count, job->target_rows);
    for (size_t i = 0; status == RH_OK && i < job->count; i++) {
        size_t query = job->first + i;
        job->higher[query] = job->equal[query] = 0;
        job->bars[i] = rh_i_inner_product(job->queries->vectors + query * job->width,
                                          job->target_rows + i * job->width, job->width);
        if (isnan(job->bars[i]))
            status = rh_i_score_is_nan(query, targets[i]);
    }
    return status;
}

static void deliver_best(const retrieval *job)
{
    for (size_t i = 0; i < job->count; i++) {
        rh_i_scored *best = job->best + i * job->args.k;
        rh_i_best_sort(best, job->args.k);
        for (size_t at = 0, out = (job->first + i) * job->k; at < job->k; at++, out++) {
            bool found = at < job->args.k && best[at].id != RH_I_NO_NODE;
            job->scores[out] = found ? (float)best[at].score : -INFINITY;
            job->ids[out] = found ? best[at].id : -1;
        }
    }
}

static rh_status run_block(retrieval *job, rh_i_channel *channel, rh_i_signature signature)
{
    static const rh_i_phase phase = {plan_scans, pack_queries, .unpack = merge_reply};
    rh_status status = job->targets ? score_targets(job, channel) : RH_OK;
    rh_i_best_clear(job->best, job->count * job->args.k);
    rh_i_exchange exchange = rh_i_graph_exchange(job->attr->graph, signature, &phase, 1, job);
    status = rh_i_exchange_run(channel, &exchange, status);
    if (status == RH_OK && !job->targets)
        deliver_best(job);
    return status;
}

static rh_status check_queries(const retrieval *job)
{
    const rh_attr_info *form = job->attr->stored;
    const rh_queries *given = job->queries;
    if (!given || (given->count > 0 && !given->vectors) ||
        (given->excluded_count > 0 && (!given->excluded_queries || !given->excluded_ids)))
        return rh_i_missing(job->call, "queries, with their vectors and pairs");
    if (form->type->kind != RH_NODE || form->row_bytes == 0 ||
        !(rh_i_dtype_is_float(form->dtype) || rh_i_dtype_is_narrow(form->dtype)))
        return rh_i_fail(RH_ERR_ARGUMENT,
                         "%s needs floats of nodes, and '%s' has %zu %s for each %s", job->call,
                         form->name, form->row_bytes / rh_dtype_size(form->dtype),
                         rh_dtype_name(form->dtype), rh_i_type_noun(form->type));
    rh_status status = rh_i_attr_check_alive(job->attr);
    if (status == RH_OK)
        status = rh_i_check_ids(form->type, given->excluded_ids, given->excluded_count);
    if (status == RH_OK && job->targets)
        status = rh_i_check_ids(form->type, job->targets, given->count);
    return status;
}

static rh_status prepare(retrieval *job)
{
    rh_status status = check_queries(job);
    if (status == RH_OK)
        status = rh_attr_as(job->attr, RH_FLOAT32, &job->attr);
    if (status != RH_OK)
        return status;
    const rh_attr *attr = job->attr;
    size_t nodes = rh_i_max((size_t)attr->info.type->count, 1);
    job->width = attr->info.row_bytes / sizeof(float);
    job->args = (rh_i_scan_args){rh_i_mutable_key_of(attr), attr->index,
                                 (int32_t)attr->stored->dtype, rh_i_min(job->k, nodes)};
    double askers = rh_world_describe(attr->graph->world)->size;
    double held = (double)rh_i_divide_up(nodes, server_count(attr->graph));
    size_t size = (size_t)(BLOCK_PRODUCTS / askers / held / (double)job->width);
    size = rh_i_min(rh_i_round_up(size + 1, LEAST_BLOCK), LARGEST_BLOCK);
    size = rh_i_min(size, rh_i_divide_up(BLOCK_BYTES, attr->info.row_bytes + reply_bytes(job)));
    job->block_size = size = rh_i_min(size, job->queries->count);
    job->best = rh_i_alloc_aligned(size, job->args.k * sizeof *job->best);
    job->target_rows = rh_i_alloc_aligned(job->targets ? size : 0, attr->info.row_bytes);
    job->bars = rh_i_alloc_aligned(size, sizeof *job->bars);
    return job->best && job->target_rows && job->bars ? sort_pairs(job) : RH_ERR_NOMEM;
}

static rh_status retrieve(retrieval *job, rh_status status)
{
    RH_I_LOCK_EXCHANGE(job->attr->graph->world);
    rh_i_channel *channel = rh_i_world_channel(job->attr->graph->world);
    rh_i_signature signature = rh_i_attr_signature(job->call, job->attr);
    if (status == RH_OK)
        status = prepare(job);
    bool more = status == RH_OK;
    status = rh_i_exchange_agree(channel, signature, status);
    while (status == RH_OK && more) {
        job->count = rh_i_min(job->block_size, job->queries->count - job->first);
        status = run_block(job, channel, signature);
        job->first += job->count;
        more = job->first < job->queries->count;
        if (status == RH_OK)
            status = rh_i_exchange_any(channel, signature, &more);
    }
    free(job->pairs);
    free(job->best);
    free(job->target_rows);
    free(job->bars);
    return status;
}

rh_status rh_attr_topk(const rh_attr *attr, const rh_queries *queries, size_t k, float *scores,
                       rh_id *ids)
{
    if (!attr)
        return rh_i_missing(__func__, "an attribute");
    rh_status status = RH_OK;
    if (k < 1 || k > UINT32_MAX)
        status = rh_i_fail(RH_ERR_ARGUMENT, "k is %zu, outside 1 to %u", k, UINT32_MAX);
    else if (queries && queries->count > 0 && (!scores || !ids))
        status = rh_i_missing(__func__, "room for scores and ids");
    return retrieve(&(retrieval){__func__, attr, queries, .k = k, .scores = scores, .ids = ids},
                    status);
}

rh_status rh_attr_rank(const rh_attr *attr, const rh_queries *queries, const rh_id *targets,
                       int64_t *higher, int64_t *equal)
{
    static const rh_id no_targets[1];
    if (!attr)
        return rh_i_missing(__func__, "an attribute");
    bool whole = !queries || queries->count == 0 || (targets && higher && equal);
    return retrieve(&(retrieval){__func__, attr, queries, targets ? targets : no_targets,
                                 .higher = higher, .equal = equal},
                    whole ? RH_OK : rh_i_missing(__func__, "targets, and room for both counts"));
}
