/* Each lane of a vector is a query, so a score is summed in the order of its row whatever the
 * processor, and rows are read where they lie. */
#include "store/topk/scan.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/dtype.h"
#include "store/graph/rows.h"

#define ALWAYS_INLINE inline __attribute__((always_inline))

enum {
    LANES = 8,
    TILE_VECTORS = 2,
    TILE_QUERIES = TILE_VECTORS * LANES,
    TILE_ROWS = 4,
    BLOCK_BYTES = 128 << 10,    /* Of rows, which stay in cache while all tiles pass. */
    TASK_QUERIES = 256,         /* At most, so that they do too. */
    LEAST_SHARED_WORK = 1 << 24 /* Products that are worth starting threads for. */
};

typedef float lanes __attribute__((vector_size(LANES * sizeof(float))));
typedef int32_t counts __attribute__((vector_size(LANES * sizeof(int32_t))));

void rh_i_best_clear(rh_i_scored *best, size_t k)
{
    for (size_t i = 0; i < k; i++)
        best[i] = (rh_i_scored){RH_I_NO_NODE, -INFINITY};
}

static void replace_worst(rh_i_scored *best, size_t k, rh_i_scored new)
{
    size_t at = 0;
    for (size_t child = 1; child < k; at = child, child = 2 * at + 1) {
        child += child + 1 < k && rh_i_scored_beats(best[child], best[child + 1]);
        if (!rh_i_scored_beats(new, best[child]))
            break;
        best[at] = best[child];
    }
    best[at] = new;
}

void rh_i_best_offer(rh_i_scored *best, size_t k, rh_i_scored offered)
{
    if (rh_i_scored_beats(offered, best[0]))
        replace_worst(best, k, offered);
}

void rh_i_best_sort(rh_i_scored *best, size_t k)
{
    for (size_t left = k; left-- > 1;) {
        rh_i_scored worst = best[0];
        replace_worst(best, left, best[left]);
        best[left] = worst;
    }
}

float rh_i_inner_product(const float *query, const float *row, size_t width)
{
    float sum = 0;
    for (size_t at = 0; at < width; at++)
        sum += query[at] * row[at];
    return sum;
}

rh_status rh_i_score_is_nan(size_t query, rh_id id)
{
    return rh_i_fail(RH_ERR_ARGUMENT, "the score of query %zu and node %" PRId64 " is NaN", query,
                     id);
}

typedef struct scanning {
    const rh_graph *graph;
    const rh_i_scan_args *args;
    rh_attr_info form, floats; /* Of the rows as held, and as scored. */
    const rh_i_mutable *created;
    size_t width, block_rows, task_queries;

    size_t count;
    const rh_i_scan_query *queries;
    const rh_id *excluded;
    const float *vectors;
    rh_i_scored *best;
    rh_i_tally *tallies;

    char *scratch; /* For each thread: its tiles of queries, and a block of rows. */
    size_t scratch_bytes;
} scanning;

/* Some rows of one part, as floats. */
typedef struct row_block {
    const float *rows;
    rh_i_ids ids;
    size_t count;
} row_block;

static const char *held_rows(const scanning *scan, int part)
{
    if (scan->created)
        return rh_i_mutable_rows(scan->created, part);
    return scan->graph->parts[part]->types[scan->args->key.type].attrs[scan->args->index];
}

/* room is used if the rows are not floats already. */
static const float *as_floats(const scanning *scan, int part, size_t first, size_t count,
                              float *room)
{
    const void *rows = held_rows(scan, part) + first * scan->form.row_bytes;
    if (scan->form.dtype == RH_FLOAT32)
        return rows;
    rh_i_rows_move(&(rh_i_move){&scan->form, &scan->floats, count, rows, .to = room});
    return room;
}

static size_t first_excluded(const scanning *scan, size_t query)
{
    return query > 0 ? scan->queries[query - 1].excluded_end : 0;
}

static bool is_excluded(const scanning *scan, size_t query, rh_id id)
{
    size_t low = first_excluded(scan, query), end = scan->queries[query].excluded_end;
    for (size_t count = end - low; count > 0; count /= 2)
        if (scan->excluded[low + count / 2] < id)
            low += count - count / 2;
    return low < end && scan->excluded[low] == id;
}

/* Look at the scores of one row that are not below their bars, or with no k only at NaNs. */
static rh_status take_scores(const scanning *scan, size_t first, const float *scores, rh_id id,
                             float *bars)
{
    size_t k = scan->args->k;
    for (size_t lane = 0; lane < rh_i_min(TILE_QUERIES, scan->count - first); lane++) {
        size_t query = first + lane;
        bool is_nan = isnan(scores[lane]);
        if (!(is_nan || (k > 0 && scores[lane] >= bars[lane])) || is_excluded(scan, query, id))
            continue;
        if (is_nan)
            return rh_i_score_is_nan(scan->queries[query].position, id);
        rh_i_best_offer(scan->best + query * k, k, (rh_i_scored){id, scores[lane]});
        bars[lane] = (float)scan->best[query * k].score;
    }
    return RH_OK;
}

/* Rows past the block's end repeat its last. */
static ALWAYS_INLINE void multiply(const lanes *tile, const row_block *block, size_t first,
                                   size_t width, lanes scores[TILE_ROWS][TILE_VECTORS])
{
    const float *a = block->rows + first * width;
    const float *b = first + 1 < block->count ? a + width : a;
    const float *c = first + 2 < block->count ? b + width : b;
    const float *d = first + 3 < block->count ? c + width : c;
    lanes a0 = {0}, a1 = {0}, b0 = {0}, b1 = {0}, c0 = {0}, c1 = {0}, d0 = {0}, d1 = {0};
    for (size_t at = 0; at < width; at++, tile += TILE_VECTORS) {
        a0 += tile[0] * a[at];
        a1 += tile[1] * a[at];
        b0 += tile[0] * b[at];
        b1 += tile[1] * b[at];
        c0 += tile[0] * c[at];
        c1 += tile[1] * c[at];
        d0 += tile[0] * d[at];
        d1 += tile[1] * d[at];
    }
    scores[0][0] = a0, scores[0][1] = a1, scores[1][0] = b0, scores[1][1] = b1;
    scores[2][0] = c0, scores[2][1] = c1, scores[3][0] = d0, scores[3][1] = d1;
}

static ALWAYS_INLINE bool all_set(const counts *mask)
{
    uint64_t words[sizeof *mask / sizeof(uint64_t)];
    memcpy(words, mask, sizeof words);
    return (words[0] & words[1] & words[2] & words[3]) == UINT64_MAX;
}

/* Score the tile of queries from first on against a block. A true comparison is -1. */
static ALWAYS_INLINE rh_status scan_tile(const scanning *scan, size_t first, const lanes *tile,
                                         const row_block *block)
{
    size_t k = scan->args->k, queries = rh_i_min(TILE_QUERIES, scan->count - first);
    float bars[TILE_QUERIES];
    for (size_t lane = 0; lane < TILE_QUERIES; lane++)
        bars[lane] = lane >= queries ? INFINITY
                     : k > 0         ? (float)scan->best[(first + lane) * k].score
                                     : (float)scan->queries[first + lane].bar;
    counts higher[TILE_VECTORS] = {0}, equal[TILE_VECTORS] = {0};
    for (size_t start = 0; start < block->count; start += TILE_ROWS) {
        lanes scores[TILE_ROWS][TILE_VECTORS];
        multiply(tile, block, start, scan->width, scores);
        for (size_t row = 0; row < rh_i_min(TILE_ROWS, block->count - start); row++) {
            counts settled = ~(counts){0};
            for (size_t half = 0; half < TILE_VECTORS; half++) {
                lanes bar, score = scores[row][half];
                memcpy(&bar, bars + half * LANES, sizeof bar);
                settled &= k > 0 ? score < bar : score <= INFINITY;
                higher[half] -= score > bar;
                equal[half] -= score == bar;
            }
            if (all_set(&settled))
                continue;
            float flat[TILE_QUERIES];
            memcpy(flat, scores[row], sizeof flat);
            rh_status status =
                take_scores(scan, first, flat, (rh_id)rh_i_ids_at(block->ids, start + row), bars);
            if (status != RH_OK)
                return status;
        }
    }
    for (size_t lane = 0; k == 0 && lane < queries; lane++) {
        scan->tallies[first + lane].higher += higher[lane / LANES][lane % LANES];
        scan->tallies[first + lane].equal += equal[lane / LANES][lane % LANES];
    }
    return RH_OK;
}

#if defined(__x86_64__)
__attribute__((target("avx2"))) static rh_status
scan_with_avx2(const scanning *scan, size_t first, const lanes *tile, const row_block *block)
{
    return scan_tile(scan, first, tile, block);
}
#endif

static rh_status scan_on_any(const scanning *scan, size_t first, const lanes *tile,
                             const row_block *block)
{
#if defined(__x86_64__)
    if (__builtin_cpu_supports("avx2"))
        return scan_with_avx2(scan, first, tile, block);
#endif
    return scan_tile(scan, first, tile, block);
}

/* The tally has counted every node, so take back those that are left out. */
static rh_status discount(const scanning *scan, size_t query, float *room)
{
    const rh_graph *graph = scan->graph;
    int type = (int)scan->args->key.type;
    float bar = (float)scan->queries[query].bar;
    for (size_t i = first_excluded(scan, query); i < scan->queries[query].excluded_end; i++) {
        rh_i_address address = 0;
        rh_status status = rh_i_graph_locate(graph, type, &scan->excluded[i], 1, &address);
        rh_i_place place = rh_i_address_place(address);
        if (status != RH_OK || !rh_i_graph_reaches(graph, RH_I_REACH_FIRST_HOLDER, place.part))
            return rh_i_malformed("a node to leave out that is not held here");
        float score = rh_i_inner_product(scan->vectors + query * scan->width,
                                         as_floats(scan, place.part, (size_t)place.row, 1, room),
                                         scan->width);
        scan->tallies[query].higher -= score > bar;
        scan->tallies[query].equal -= score == bar;
    }
    return RH_OK;
}

/* A tile has, for each place in a vector, the values of its queries. */
static void make_tiles(const scanning *scan, size_t first, size_t count, float *tiles)
{
    size_t width = scan->width;
    for (size_t i = 0; i < rh_i_round_up(count, TILE_QUERIES); i++) {
        float *lane = tiles + (i - i % TILE_QUERIES) * width + i % TILE_QUERIES;
        for (size_t at = 0; at < width; at++)
            lane[at * TILE_QUERIES] = i < count ? scan->vectors[(first + i) * width + at] : 0;
    }
}

static rh_status scan_task(void *user, int thread_id, size_t task)
{
    const scanning *scan = user;
    const rh_graph *graph = scan->graph;
    size_t first = task * scan->task_queries;
    size_t count = rh_i_min(scan->task_queries, scan->count - first);
    float *tiles = (float *)(scan->scratch + (size_t)thread_id * scan->scratch_bytes);
    float *room = tiles + scan->task_queries * scan->width;
    make_tiles(scan, first, count, tiles);
    rh_status status = RH_OK;
    for (int part = graph->server; part < graph->schema->part_count; part += graph->server_count) {
        const rh_i_part_type *held = &graph->parts[part]->types[scan->args->key.type];
        for (size_t row = 0; status == RH_OK && row < (size_t)held->count;
             row += scan->block_rows) {
            size_t rows = rh_i_min(scan->block_rows, (size_t)held->count - row);
            row_block block = {as_floats(scan, part, row, rows, room),
                               {rh_i_ids_address(held->ids, row), held->ids.wide},
                               rows};
            for (size_t i = 0; status == RH_OK && i < count; i += TILE_QUERIES)
                status =
                    scan_on_any(scan, first + i, (const lanes *)(tiles + i * scan->width), &block);
        }
    }
    for (size_t i = 0; status == RH_OK && scan->args->k == 0 && i < count; i++)
        status = discount(scan, first + i, room);
    return status;
}

/* Threads take different queries, and so share nothing that they write. */
static rh_status run_scan(scanning *scan, rh_i_buffer *scratch)
{
    const rh_graph *graph = scan->graph;
    double work = (double)scan->count * (double)scan->width *
                  (double)rh_i_graph_type(graph, (int)scan->args->key.type)->count;
    int threads =
        work < (double)LEAST_SHARED_WORK * graph->server_count ? 1 : rh_i_world_cores(graph->world);
    size_t turns = rh_i_divide_up(scan->count, (size_t)threads * TASK_QUERIES);
    scan->task_queries =
        rh_i_round_up(rh_i_divide_up(scan->count, turns * (size_t)threads), TILE_QUERIES);
    scan->block_rows =
        rh_i_round_up(rh_i_divide_up(BLOCK_BYTES, scan->floats.row_bytes), TILE_ROWS);
    scan->scratch_bytes = rh_i_round_up(
        (scan->task_queries + scan->block_rows) * scan->floats.row_bytes, RH_I_CACHE_LINE);
    if (!(scan->scratch = rh_i_buffer_reset(scratch, (size_t)threads, scan->scratch_bytes)))
        return RH_ERR_NOMEM;
    rh_i_thread_pool *pool = NULL;
    rh_status status = threads > 1 ? rh_i_thread_pool_create(threads, &pool) : RH_OK;
    if (status == RH_OK)
        status = rh_i_thread_pool_run(pool, scan_task, scan,
                                      rh_i_divide_up(scan->count, scan->task_queries));
    rh_i_thread_pool_destroy(&pool);
    return status;
}

static rh_status find_form(scanning *scan)
{
    const rh_i_scan_args *args = scan->args;
    const rh_schema *schema = scan->graph->schema;
    if (args->key.type < 0 || args->key.type >= schema->node_type_count ||
        args->index >= schema->types[args->key.type].info.attr_count)
        return rh_i_malformed("no such attribute");
    if (args->index >= 0)
        scan->form = schema->types[args->key.type].attrs[args->index];
    else
        scan->form =
            (rh_attr_info){.dtype = (rh_dtype)args->dtype, .row_bytes = args->key.row_bytes};
    bool floating = rh_i_dtype_is_float(scan->form.dtype) ||
                    (args->index >= 0 && rh_i_dtype_is_narrow(scan->form.dtype));
    scan->width = floating ? scan->form.row_bytes / rh_dtype_size(scan->form.dtype) : 0;
    if (scan->width == 0 || scan->width > RH_I_MAX_ROW_BYTES)
        return rh_i_malformed("an attribute with no floats to score");
    scan->floats = (rh_attr_info){.dtype = RH_FLOAT32, .row_bytes = scan->width * sizeof(float)};
    return RH_OK;
}

static rh_status read_request(scanning *scan, rh_i_bytes extra)
{
    if (scan->count == 0 || !(scan->args = rh_i_bytes_take(&extra, 1, sizeof *scan->args)) ||
        scan->args->k > UINT32_MAX ||
        !(scan->queries = rh_i_bytes_take(&extra, scan->count, sizeof *scan->queries)))
        return rh_i_malformed("no queries");
    for (size_t query = 0; query < scan->count; query++)
        if (scan->queries[query].excluded_end < first_excluded(scan, query))
            return rh_i_malformed("pairs to leave out that are not in order");
    rh_status status = find_form(scan);
    if (status != RH_OK)
        return status;
    scan->excluded = rh_i_bytes_take(&extra, first_excluded(scan, scan->count), sizeof(rh_id));
    scan->vectors = rh_i_bytes_take(&extra, scan->count, scan->floats.row_bytes);
    return scan->excluded && scan->vectors ? RH_OK : RH_ERR_FORMAT;
}

static rh_status serve_scan(rh_graph *graph, const rh_i_op_request *request, rh_i_buffer *reply)
{
    scanning scan = {graph, .count = request->count};
    rh_status status = read_request(&scan, request->extra);
    if (status != RH_OK)
        return status;
    size_t k = scan.args->k;
    void *out =
        rh_i_buffer_extend(reply, scan.count, k > 0 ? k * sizeof *scan.best : sizeof *scan.tallies);
    if (!out)
        return RH_ERR_NOMEM;
    if (k > 0)
        rh_i_best_clear(scan.best = out, scan.count * k);
    else
        scan.tallies = memset(out, 0, scan.count * sizeof *scan.tallies);
    if (scan.args->index >= 0)
        return run_scan(&scan, request->scratch);

    pthread_rwlock_rdlock(&graph->mutable_lock);
    scan.created = rh_i_mutable_find(graph, &scan.args->key);
    status = scan.created ? run_scan(&scan, request->scratch)
                          : rh_i_fail(RH_ERR_STATE, "the attribute was dropped");
    rh_i_mutable_unlock(graph);
    return status;
}

const rh_i_op rh_i_op_scan = {serve_scan, RH_I_REACH_SERVER};
