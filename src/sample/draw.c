/* Two passes over chunks of nodes: the first finds their candidates, which sizes the output and
 * the scratch space, and the second picks among them. Each is free to run on any thread. */
#include "sample/draw.h"

#include <inttypes.h>
#include <string.h>

#include "sample/labor.h"
#include "sample/pick.h"

#define ALWAYS_INLINE inline __attribute__((always_inline))

enum {
    CHUNK_NODES = 1024,
    LOOK_AHEAD = 12,  /* Nodes between a prefetch and its use. */
    STAGE_PICKS = 192 /* Picks whose edges are prefetched before the first is read. */
};

/* A node's entries that its time allows. */
typedef struct candidates {
    size_t first;
    size_t count;
} candidates;

typedef struct chunk {
    uint64_t edges;  /* Drawn in all. */
    uint64_t before; /* Drawn by earlier chunks. */
    size_t most_drawn;
    size_t most_candidates;
} chunk;

/* One thread's scratch space. */
typedef struct thread_scratch {
    uint64_t *picks;
    void *spare;     /* For the picking functions. */
    uint64_t *kept;  /* The candidates that are not banned. */
    double *weights; /* Of those. */
    double *sums;
} thread_scratch;

typedef struct job {
    const rh_i_draw *draw;
    candidates *found; /* By node. */
    chunk *chunks;
    uint32_t *degrees;
    char *records;
    uint64_t *scratch;
    size_t scratch_words;
    size_t pick_words, spare_words, list_words;
} job;

typedef struct excluded_list {
    const rh_i_excluded_edge *first;
    size_t count;
} excluded_list;

static size_t excluded_before(excluded_list list, rh_id target, rh_id source)
{
    size_t first = 0;
    for (size_t count = list.count; count > 0; count /= 2) {
        bool before = rh_i_excluded_precedes(list.first[first + count / 2],
                                             (rh_i_excluded_edge){target, source});
        first += (count - count / 2) & (0 - (size_t)before);
    }
    return first;
}

static excluded_list excluded_of(const rh_i_draw *draw, size_t row)
{
    excluded_list all = {draw->excluded, draw->excluded_count};
    rh_id target = (rh_id)rh_i_ids_at(draw->edges.targets, row);
    size_t first = excluded_before(all, target, INT64_MIN);
    size_t end = first;
    while (end < all.count && all.first[end].target == target)
        end++;
    return (excluded_list){all.first + first, end - first};
}

static ALWAYS_INLINE uint64_t read_field(const rh_i_adjacency *edges, size_t entry, int field)
{
    if (edges->csc.records.data)
        return rh_i_ids_at(edges->csc.records, entry * RH_I_FIELDS + (size_t)field);
    if (field == RH_I_POSITION)
        return entry;
    return rh_i_ids_at(field == RH_I_SOURCE ? edges->sources : edges->edge_ids, entry);
}

static bool is_excluded(const rh_i_adjacency *edges, excluded_list list, size_t entry)
{
    rh_id source = (rh_id)read_field(edges, entry, RH_I_SOURCE);
    size_t at = excluded_before(list, list.first->target, source);
    return at < list.count && list.first[at].source == source;
}

/* Count the candidates that are not banned. If some may be, list them in kept, unless NULL. */
static size_t keep_allowed(const rh_i_draw *draw, size_t row, candidates found, uint64_t *kept)
{
    excluded_list list = excluded_of(draw, row);
    if (list.count == 0)
        return found.count;
    size_t allowed = 0;
    for (size_t i = 0; i < found.count; i++) {
        if (kept)
            kept[allowed] = i;
        allowed += !is_excluded(&draw->edges, list, found.first + i);
    }
    return allowed;
}

static size_t time_keys_up_to(const uint64_t *time_keys, size_t count, uint64_t last)
{
    size_t first = 0;
    for (; count > 0; count /= 2)
        first += (count - count / 2) & (0 - (size_t)(time_keys[first + count / 2] <= last));
    return first;
}

static candidates within(const uint64_t *time_keys, candidates all, rh_i_time_range time_range)
{
    size_t end = time_keys_up_to(time_keys + all.first, all.count, time_range.last);
    size_t old = time_range.first > 0
                     ? time_keys_up_to(time_keys + all.first, end, time_range.first - 1)
                     : 0;
    return (candidates){all.first + old, end - old};
}

static inline size_t chunk_end(const rh_i_draw *draw, size_t index)
{
    return rh_i_min((index + 1) * CHUNK_NODES, draw->count);
}

static void find_entries(const rh_i_draw *draw, size_t begin, size_t end, candidates *found)
{
    const int64_t *offsets = draw->edges.csc.offsets;
    rh_i_ids rows = draw->rows;
    for (size_t i = begin; i < end; i++) {
        __builtin_prefetch(&offsets[rh_i_ids_at(rows, rh_i_min(i + 2 * LOOK_AHEAD, end - 1))]);
        size_t row = rh_i_ids_at(rows, i);
        found[i] = (candidates){(size_t)offsets[row], (size_t)(offsets[row + 1] - offsets[row])};
    }
}

static void narrow_by_time(const rh_i_draw *draw, size_t begin, size_t end, candidates *found)
{
    const uint64_t *time_keys = draw->edges.csc.time_keys;
    for (size_t i = begin; i < end; i++) {
        candidates ahead = found[rh_i_min(i + LOOK_AHEAD, end - 1)];
        for (size_t quarter = 1; quarter < 4; quarter++)
            __builtin_prefetch(&time_keys[ahead.first + ahead.count * quarter / 4]);
        found[i] = within(time_keys, found[i], draw->time_ranges[i]);
    }
}

static inline bool replaces(const rh_i_draw_rule *rule)
{
    return rule->replace && !rule->last && rule->fanout != RH_I_EVERY_EDGE;
}

static rh_status measure_chunk(void *user, int thread, size_t index)
{
    (void)thread;
    const job *work = user;
    const rh_i_draw *draw = work->draw;
    size_t begin = index * CHUNK_NODES;
    size_t end = chunk_end(draw, index);
    find_entries(draw, begin, end, work->found);
    if (draw->edges.csc.time_keys)
        narrow_by_time(draw, begin, end, work->found);

    chunk sizes = {0};
    size_t fanout = draw->rule.fanout;
    bool replace = replaces(&draw->rule);
    for (size_t i = begin; i < end; i++) {
        size_t allowed = work->found[i].count;
        if (draw->excluded_count > 0)
            allowed = keep_allowed(draw, rh_i_ids_at(draw->rows, i), work->found[i], NULL);
        size_t drawn = replace && allowed > 0 ? fanout : rh_i_min(fanout, allowed);
        work->degrees[i] = (uint32_t)drawn;
        sizes.edges += drawn;
        sizes.most_drawn = rh_i_max(sizes.most_drawn, drawn);
        sizes.most_candidates = rh_i_max(sizes.most_candidates, work->found[i].count);
    }
    work->chunks[index] = sizes;
    if (sizes.most_drawn > UINT32_MAX)
        return rh_i_fail(RH_ERR_LIMIT, "a node would draw %zu edges; the limit is %" PRIu32,
                         sizes.most_drawn, UINT32_MAX);
    return RH_OK;
}

static ALWAYS_INLINE rh_i_random stream_of(const rh_i_draw *draw, size_t node)
{
    uint64_t id = rh_i_ids_at(draw->edges.targets, rh_i_ids_at(draw->rows, node));
    uint64_t key = rh_i_subkey(draw->rule.key, id);
    return (rh_i_random){draw->trees ? rh_i_subkey(key, draw->trees[node]) : key};
}

/* Pick k of n by weight. Some of the candidates are banned if n is less than their count. */
static void pick_by_weight(const rh_i_draw *draw, const thread_scratch *own, size_t node,
                           candidates found, size_t n, size_t k, uint64_t *picks)
{
    const rh_i_csc_index *entries = &draw->edges.csc;
    const double *weights = entries->weights + found.first;
    const double *sums = entries->sums + found.first;
    if (n < found.count) {
        for (size_t i = 0; i < n; i++)
            own->weights[i] = weights[own->kept[i]];
        weights = own->weights;
    }
    bool from_first = !draw->time_ranges ||
                      found.first == (size_t)entries->offsets[rh_i_ids_at(draw->rows, node)];
    if (n < found.count || !from_first) {
        rh_i_running_sums(weights, n, own->sums);
        sums = own->sums;
    }
    rh_i_random random = stream_of(draw, node);
    if (!replaces(&draw->rule))
        rh_i_pick_weighted(random, weights, sums, n, k, own->spare, picks);
    for (size_t i = 0; replaces(&draw->rule) && i < k; i++)
        picks[i] = rh_i_pick_by_sums(&random, sums, n);
}

/* The stored sources serve as they lie, if they are the candidates and have 32 bits. */
static ALWAYS_INLINE void pick_by_labor(const rh_i_draw *draw, const thread_scratch *own,
                                        candidates found, size_t n, size_t k, uint64_t *picks)
{
    const rh_i_adjacency *edges = &draw->edges;
    size_t padded = rh_i_round_up(n, RH_I_LABOR_LANES);
    if (!edges->csc.records.data && !edges->sources.wide && n == found.count &&
        found.first + padded <= edges->stored_count) {
        rh_i_pick_labor(draw->rule.labor_key, rh_i_ids_address(edges->sources, found.first), n, k,
                        picks);
        return;
    }
    uint32_t sources[RH_I_LABOR_CANDIDATES];
    memset(sources + padded - RH_I_LABOR_LANES, 0, RH_I_LABOR_LANES * sizeof *sources);
    for (size_t i = 0; i < n; i++) {
        size_t entry = found.first + (n < found.count ? own->kept[i] : i);
        sources[i] = rh_i_labor_source(read_field(edges, entry, RH_I_SOURCE));
    }
    rh_i_pick_labor(draw->rule.labor_key, sources, n, k, picks);
}

/* Pick k of a node's candidates, numbered from 0. draw is a copy of shared. */
static ALWAYS_INLINE void pick(const rh_i_draw *draw, const rh_i_draw *shared,
                               const thread_scratch *own, size_t node, candidates found, size_t k,
                               uint64_t *picks)
{
    size_t n = found.count;
    if (draw->excluded_count > 0)
        n = keep_allowed(shared, rh_i_ids_at(draw->rows, node), found, own->kept);
    bool replace = replaces(&draw->rule);
    if (k == 0 || (!replace && (k == n || draw->rule.last))) {
        for (size_t i = 0; i < k; i++)
            picks[i] = n - k + i;
    } else if (draw->edges.csc.weights) {
        pick_by_weight(shared, own, node, found, n, k, picks);
    } else if (replace) {
        rh_i_pick_replacing(stream_of(draw, node), n, k, picks);
    } else if (draw->rule.labor && n <= RH_I_LABOR_CANDIDATES) {
        pick_by_labor(draw, own, found, n, k, picks);
    } else if (k <= RH_I_FEW_PICKS) {
        rh_i_pick_few(stream_of(draw, node), n, k, picks);
    } else {
        rh_i_pick_subset(stream_of(draw, node), n, k, own->spare, picks);
    }
    for (size_t i = 0; n < found.count && i < k; i++)
        picks[i] = own->kept[picks[i]];
}

/* Turn picks into entries, and start loading them. */
static ALWAYS_INLINE void stage(const rh_i_adjacency *edges, size_t first, uint64_t *picks,
                                size_t count)
{
    for (size_t i = 0; i < count; i++) {
        size_t entry = picks[i] += first;
        if (edges->csc.records.data) {
            __builtin_prefetch(rh_i_ids_address(edges->csc.records, entry * RH_I_FIELDS));
        } else {
            __builtin_prefetch(rh_i_ids_address(edges->sources, entry));
            __builtin_prefetch(rh_i_ids_address(edges->edge_ids, entry));
        }
    }
}

/* False if an id is out of range. */
static ALWAYS_INLINE bool write_records(const rh_i_draw *draw, const uint64_t *entries,
                                        size_t count, void *records)
{
    const rh_i_adjacency *edges = &draw->edges;
    size_t fields = rh_i_record_fields(&draw->rule);
    bool wide = draw->rule.wide;
    for (size_t i = 0, at = 0; i < count; i++, at += fields) {
        uint64_t source = read_field(edges, entries[i], RH_I_SOURCE);
        uint64_t id = read_field(edges, entries[i], RH_I_EDGE_ID);
        if (source >= edges->source_count || id >= edges->edge_count)
            return false;
        rh_i_ids_put(records, wide, at + RH_I_SOURCE, source);
        rh_i_ids_put(records, wide, at + RH_I_EDGE_ID, id);
        if (draw->rule.positions)
            rh_i_ids_put(records, wide, at + RH_I_POSITION,
                         read_field(edges, entries[i], RH_I_POSITION));
    }
    return true;
}

static thread_scratch scratch_of(const job *work, int number)
{
    uint64_t *picks = work->scratch + (size_t)number * work->scratch_words;
    uint64_t *kept = picks + work->pick_words + work->spare_words;
    double *weights = (double *)(kept + work->list_words);
    return (thread_scratch){picks, picks + work->pick_words, kept, weights,
                            weights + work->list_words};
}

static ALWAYS_INLINE void prefetch_node(const rh_i_draw *draw, size_t node, candidates found)
{
    __builtin_prefetch(rh_i_ids_address(draw->edges.targets, rh_i_ids_at(draw->rows, node)));
    for (size_t quarter = 0; draw->edges.csc.sums && quarter <= 4; quarter++)
        __builtin_prefetch(&draw->edges.csc.sums[found.first + found.count * quarter / 4]);
    /* The processor fetches the rest of a longer list by itself. */
    for (size_t i = 0; draw->rule.labor && i < 64; i += 16) {
        size_t entry = found.first + rh_i_min(i, found.count);
        __builtin_prefetch(draw->edges.csc.records.data
                               ? rh_i_ids_address(draw->edges.csc.records, entry * RH_I_FIELDS)
                               : rh_i_ids_address(draw->edges.sources, entry));
    }
}

static ALWAYS_INLINE rh_status fill(const job *work, const rh_i_draw *draw, int thread,
                                    size_t index)
{
    const thread_scratch own = scratch_of(work, thread);
    const candidates *found = work->found;
    const uint32_t *degrees = work->degrees;
    uint64_t *picks = own.picks;
    size_t record_bytes = rh_i_record_bytes(&draw->rule);
    char *records = work->records + work->chunks[index].before * record_bytes;
    for (size_t node = index * CHUNK_NODES, end = chunk_end(draw, index); node < end;) {
        size_t staged = 0;
        for (; node < end && staged < STAGE_PICKS; staged += degrees[node++]) {
            if (node + LOOK_AHEAD < end)
                prefetch_node(draw, node + LOOK_AHEAD, found[node + LOOK_AHEAD]);
            pick(draw, work->draw, &own, node, found[node], degrees[node], picks + staged);
            stage(&draw->edges, found[node].first, picks + staged, degrees[node]);
        }
        if (!write_records(draw, picks, staged, records))
            return RH_ERR_FORMAT;
        records += staged * record_bytes;
    }
    return RH_OK;
}

static inline bool is_plain(const rh_i_draw *draw)
{
    const rh_i_adjacency *edges = &draw->edges;
    return !(draw->rows.wide || edges->targets.wide || edges->sources.wide ||
             edges->edge_ids.wide || edges->csc.records.data || draw->rule.wide ||
             draw->rule.replace || draw->rule.last || draw->excluded_count > 0);
}

/* The usual case gets a copy of the loop, in which all that is_plain() found is constant. */
static rh_status fill_chunk(void *user, int thread, size_t index)
{
    const job *work = user;
    rh_i_draw draw = *work->draw;
    if (!is_plain(&draw))
        return fill(work, &draw, thread, index);
    draw.rows.wide = draw.edges.targets.wide = false;
    draw.edges.sources.wide = draw.edges.edge_ids.wide = false;
    draw.edges.csc = (rh_i_csc_index){0};
    draw.rule.wide = draw.rule.replace = draw.rule.last = false;
    draw.excluded_count = 0;
    return fill(work, &draw, thread, index);
}

static chunk add_up(chunk *chunks, size_t count)
{
    chunk all = {0};
    for (chunk *next = chunks; next < chunks + count; next++) {
        next->before = all.edges;
        all.edges += next->edges;
        all.most_drawn = rh_i_max(all.most_drawn, next->most_drawn);
        all.most_candidates = rh_i_max(all.most_candidates, next->most_candidates);
    }
    return all;
}

static void size_scratch(job *work, chunk all)
{
    const rh_i_draw *draw = work->draw;
    bool weighs = draw->edges.csc.weights != NULL;
    work->pick_words = STAGE_PICKS + all.most_drawn;
    work->spare_words = all.most_drawn + all.most_candidates / (weighs ? 1 : 64) + 1;
    work->list_words =
        draw->excluded_count > 0 || (weighs && draw->time_ranges) ? all.most_candidates : 0;
    /* The margin keeps threads off each other's cache lines. */
    work->scratch_words = work->pick_words + work->spare_words + 3 * work->list_words + 16;
}

/* Point a job at its buffers, which move as they grow. */
static void lay_out(job *work, size_t chunks, const rh_i_buffer *scratch, char *answer)
{
    work->found = (candidates *)scratch->data;
    work->chunks = (chunk *)(work->found + work->draw->count);
    work->scratch = (uint64_t *)(work->chunks + chunks);
    work->degrees = (uint32_t *)answer;
    work->records = answer + rh_i_degree_bytes(work->draw->count);
}

rh_status rh_i_too_large(double bytes)
{
    return rh_i_fail(RH_ERR_LIMIT, "the batch needs at least %.0f bytes, over max_batch_bytes",
                     bytes);
}

rh_status rh_i_draw_edges(const rh_i_draw *draw, rh_i_thread_pool *thread_pool,
                          rh_i_buffer *scratch, rh_i_buffer *out)
{
    job work = {.draw = draw};
    size_t start = out->size;
    size_t chunks = rh_i_divide_up(draw->count, CHUNK_NODES);
    if (!rh_i_buffer_reset(scratch, draw->count * sizeof(candidates) + chunks * sizeof(chunk), 1) ||
        !rh_i_buffer_extend(out, rh_i_degree_bytes(draw->count), 1))
        return RH_ERR_NOMEM;
    lay_out(&work, chunks, scratch, out->data + start);
    if (draw->count % 2 != 0)
        work.degrees[draw->count] = 0;
    rh_status status = rh_i_thread_pool_run(thread_pool, measure_chunk, &work, chunks);
    if (status != RH_OK)
        return status;

    chunk all = add_up(work.chunks, chunks);
    if (all.edges > draw->rule.max_edges)
        return rh_i_too_large((double)all.edges * RH_I_EDGE_BYTES);
    size_scratch(&work, all);
    size_t threads = chunks > 1 ? (size_t)rh_i_thread_pool_size(thread_pool) : 1;
    if (!rh_i_buffer_extend(out, all.edges, rh_i_record_bytes(&draw->rule)) ||
        !rh_i_buffer_extend(scratch, threads * work.scratch_words, sizeof(uint64_t)))
        return RH_ERR_NOMEM;
    lay_out(&work, chunks, scratch, out->data + start);
    return rh_i_thread_pool_run(thread_pool, fill_chunk, &work, chunks);
}
