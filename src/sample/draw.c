/* Two passes over chunks of nodes: the first finds their candidates, which sizes the output and
 * the scratch space, and the second picks among them. Each is free to run on any thread. If the
 * request names sources, their entries are listed beforehand. */
#include "sample/draw.h"

#include <inttypes.h>
#include <string.h>

#include "sample/pick.h"

enum {
    CHUNK_NODES = 1024,
    LOOK_AHEAD = 12,  /* Nodes between a prefetch and its use, which saves 30% of the time. */
    STAGE_PICKS = 192 /* Picks whose edges are prefetched before the first is read. */
};

typedef struct chunk {
    uint64_t edges;   /* Drawn in all. */
    uint64_t before;  /* Drawn by earlier chunks. */
    uint64_t scanned; /* Read besides. */
    size_t most_drawn;
    size_t most_candidates;
} chunk;

/* One thread's scratch space. */
typedef struct thread_scratch {
    void *spare; /* For the picking functions. */
    uint64_t scanned;
} thread_scratch;

/* Its arrays lie in the scratch buffer, but for the two that are the reply. */
typedef struct job {
    const rh_i_draw *draw;
    size_t chunk_count;
    uint64_t *words;         /* The whole buffer. */
    rh_i_entry_range *found; /* By node: the entries that its time allows. */
    chunk *chunks;
    /* By node, as a range of words: the entries from its members, or else the excluded entries of
     * its row. After them come a target's own ranges, each in the place of its first excluded pair.
     */
    rh_i_entry_range *listed;
    uint32_t *degrees;
    char *records;
    size_t thread_first, thread_words, pick_words;
} job;

/* How many of some rising values are at most last. */
static size_t count_up_to(const uint64_t *values, size_t count, uint64_t last)
{
    size_t first = 0;
    for (; count > 0; count /= 2)
        first += (count - count / 2) & (0 - (size_t)(values[first + count / 2] <= last));
    return first;
}

/* The share of a range of rising values that lies from first to last. */
static rh_i_entry_range within(const uint64_t *values, rh_i_entry_range all, uint64_t first,
                               uint64_t last)
{
    size_t end = count_up_to(values + all.first, all.count, last);
    size_t before = first > 0 ? count_up_to(values + all.first, end, first - 1) : 0;
    return (rh_i_entry_range){all.first + before, end - before};
}

static rh_i_entry_range in_time(const rh_i_draw *draw, size_t node, rh_i_entry_range all)
{
    return within(draw->edges.csc.time_keys, all, draw->time_ranges[node].first,
                  draw->time_ranges[node].last);
}

static inline bool names_sources(const rh_i_draw *draw)
{
    return draw->excluded.count > 0 || draw->members.count > 0;
}

/* Point a job at its buffers, which move as they grow. */
static void lay_out(job *work, const rh_i_buffer *scratch)
{
    work->words = (uint64_t *)scratch->data;
    work->found = (rh_i_entry_range *)scratch->data;
    work->chunks = (chunk *)(work->found + work->draw->count);
    work->listed = (rh_i_entry_range *)(work->chunks + work->chunk_count);
}

/* After a target's excluded entries come the running totals of their weights, from 0. */
static rh_status append_sums(const double *weights, rh_i_entry_range listed, rh_i_buffer *scratch)
{
    double *sums = rh_i_buffer_extend(scratch, listed.count + 1, sizeof *sums);
    if (!sums)
        return RH_ERR_NOMEM;
    sums[0] = 0;
    for (size_t i = 0; i < listed.count; i++)
        sums[i + 1] = sums[i] + weights[((const uint64_t *)scratch->data)[listed.first + i]];
    return RH_OK;
}

static rh_status list_entries(job *work, const rh_i_filter *filter, size_t place,
                              rh_i_buffer *scratch, uint64_t *scanned)
{
    size_t first = scratch->size / sizeof(uint64_t);
    rh_status status = rh_i_filter_entries(&work->draw->edges, filter, scratch, scanned);
    rh_i_entry_range listed = {first, scratch->size / sizeof(uint64_t) - first};
    if (status == RH_OK && work->draw->edges.csc.weights)
        status = append_sums(work->draw->edges.csc.weights, listed, scratch);
    lay_out(work, scratch);
    work->listed[place] = listed;
    return status;
}

/* A target's excluded entries are found once, however many trees visit it. */
static rh_status list_named_sources(job *work, rh_i_buffer *scratch, uint64_t *scanned)
{
    const rh_i_draw *draw = work->draw;
    size_t ranges = draw->count + draw->excluded.count;
    void *listed = rh_i_buffer_extend(scratch, ranges, sizeof *work->listed);
    if (!listed)
        return RH_ERR_NOMEM;
    memset(listed, 0, ranges * sizeof *work->listed);
    lay_out(work, scratch);

    rh_status status = RH_OK;
    uint64_t kept = 0;
    for (size_t i = 0; i < draw->count && status == RH_OK; i++) {
        size_t row = rh_i_ids_at(draw->rows, i);
        rh_i_source_pairs excluded =
            rh_i_pairs_of(draw->excluded, rh_i_ids_at(draw->edges.targets, row));
        if (draw->members.count > 0) {
            rh_i_entry_range all = rh_i_entries_of(&draw->edges, row);
            rh_i_filter filter = {row, draw->time_ranges ? in_time(draw, i, all) : all,
                                  rh_i_pairs_of(draw->members, draw->trees ? draw->trees[i] : 0),
                                  excluded};
            status = list_entries(work, &filter, i, scratch, scanned);
            kept += work->listed[i].count;
            if (kept > draw->rule.max_edges)
                return rh_i_too_large((double)kept * RH_I_EDGE_BYTES);
        } else if (excluded.count > 0) {
            size_t place = draw->count + (size_t)(excluded.at - draw->excluded.at);
            rh_i_filter filter = {row, rh_i_entries_of(&draw->edges, row), excluded, {0}};
            if (work->listed[place].first == 0)
                status = list_entries(work, &filter, place, scratch, scanned);
            work->listed[i] = work->listed[place];
        }
    }
    return status;
}

static RH_I_ALWAYS_INLINE rh_i_candidates candidates_of(const job *work, const rh_i_draw *draw,
                                                        size_t node)
{
    rh_i_entry_range range = work->found[node];
    if (draw->excluded.count == 0 || work->listed[node].count == 0 || range.count == 0)
        return (rh_i_candidates){.first = range.first, .count = range.count};
    rh_i_entry_range all = work->listed[node];
    rh_i_entry_range skipped = within(work->words, all, range.first, range.first + range.count - 1);
    const uint64_t *entries = work->words + skipped.first;
    return (rh_i_candidates){range.first, range.count - skipped.count, entries, skipped.count,
                             (const double *)(entries + all.count)};
}

static inline bool is_put_off(const job *work, size_t node)
{
    return work->draw->rule.max_candidates > 0 &&
           work->found[node].count > work->draw->rule.max_candidates;
}

static inline size_t chunk_end(const rh_i_draw *draw, size_t index)
{
    return rh_i_min((index + 1) * CHUNK_NODES, draw->count);
}

static void find_entries(const rh_i_draw *draw, size_t begin, size_t end, rh_i_entry_range *found)
{
    const rh_i_adjacency edges = draw->edges;
    rh_i_ids rows = draw->rows;
    for (size_t i = begin; i < end; i++) {
        __builtin_prefetch(
            &edges.csc.offsets[rh_i_ids_at(rows, rh_i_min(i + 2 * LOOK_AHEAD, end - 1))]);
        found[i] = rh_i_entries_of(&edges, rh_i_ids_at(rows, i));
    }
}

static void narrow_by_time(const rh_i_draw *draw, size_t begin, size_t end, rh_i_entry_range *found)
{
    const uint64_t *time_keys = draw->edges.csc.time_keys;
    for (size_t i = begin; i < end; i++) {
        rh_i_entry_range ahead = found[rh_i_min(i + LOOK_AHEAD, end - 1)];
        for (size_t quarter = 1; quarter < 4; quarter++)
            __builtin_prefetch(&time_keys[ahead.first + ahead.count * quarter / 4]);
        found[i] = in_time(draw, i, found[i]);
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
        size_t allowed = draw->members.count > 0 ? work->listed[i].count
                         : is_put_off(work, i)   ? 0
                                                 : candidates_of(work, draw, i).count;
        size_t drawn = replace && allowed > 0 ? fanout : rh_i_min(fanout, allowed);
        work->degrees[i] = (uint32_t)drawn;
        sizes.edges += drawn;
        sizes.most_drawn = rh_i_max(sizes.most_drawn, drawn);
        sizes.most_candidates = rh_i_max(sizes.most_candidates, allowed);
    }
    work->chunks[index] = sizes;
    if (sizes.most_drawn > UINT32_MAX)
        return rh_i_fail(RH_ERR_LIMIT, "a node would draw %zu edges; the limit is %" PRIu32,
                         sizes.most_drawn, UINT32_MAX);
    return RH_OK;
}

static RH_I_ALWAYS_INLINE rh_i_random stream_of(const rh_i_draw *draw, size_t node)
{
    uint64_t id = rh_i_ids_at(draw->edges.targets, rh_i_ids_at(draw->rows, node));
    uint64_t key = rh_i_subkey(draw->rule.key, id);
    return (rh_i_random){draw->trees ? rh_i_subkey(key, draw->trees[node]) : key};
}

/* The stored sources serve as they lie, if they are the candidates and have 32 bits. */
static RH_I_ALWAYS_INLINE void pick_by_labor(const rh_i_draw *draw, const rh_i_candidates *found,
                                             size_t k, uint64_t *picks)
{
    const rh_i_adjacency *edges = &draw->edges;
    size_t n = found->count;
    size_t padded = rh_i_round_up(n, RH_I_LABOR_LANES);
    if (!edges->csc.records.data && !edges->sources.wide && found->skipped_count == 0 &&
        found->first + padded <= edges->stored_count) {
        rh_i_pick_labor(draw->rule.labor_key, rh_i_source_address(edges, found->first), n, k,
                        picks);
        return;
    }
    uint32_t sources[RH_I_LABOR_CANDIDATES];
    memset(sources + padded - RH_I_LABOR_LANES, 0, RH_I_LABOR_LANES * sizeof *sources);
    for (size_t i = 0; i < n; i++)
        sources[i] =
            rh_i_labor_source(rh_i_entry_field(edges, rh_i_candidate_entry(found, i), RH_I_SOURCE));
    rh_i_pick_labor(draw->rule.labor_key, sources, n, k, picks);
}

/* Write the entries that a node draws. draw is a copy of the job's. */
static RH_I_ALWAYS_INLINE void pick(const job *work, const rh_i_draw *draw, thread_scratch *own,
                                    size_t node, size_t k, uint64_t *picks)
{
    if (draw->members.count > 0) {
        memcpy(picks, work->words + work->listed[node].first, k * sizeof *picks);
        return;
    }
    const rh_i_candidates found = candidates_of(work, draw, node);
    size_t n = found.count;
    bool replace = replaces(&draw->rule);
    if (k == 0 || (!replace && (k == n || draw->rule.last))) {
        for (size_t i = 0; i < k; i++)
            picks[i] = n - k + i;
    } else if (draw->edges.csc.weights) {
        size_t row_first = rh_i_entries_of(&draw->edges, rh_i_ids_at(draw->rows, node)).first;
        rh_i_weighted weighted = {&work->draw->edges.csc, row_first, found, .spare = own->spare};
        rh_i_pick_weighted(&weighted, stream_of(draw, node), k, replace, picks);
        own->scanned += weighted.scanned;
    } else if (replace) {
        rh_i_random random = stream_of(draw, node);
        for (size_t i = 0; i < k; i++)
            picks[i] = rh_i_random_below(&random, n);
    } else if (draw->rule.labor && n <= RH_I_LABOR_CANDIDATES) {
        pick_by_labor(draw, &found, k, picks);
        own->scanned += n;
    } else if (k <= RH_I_FEW_PICKS) {
        rh_i_pick_few(stream_of(draw, node), n, k, picks);
    } else {
        rh_i_pick_subset(stream_of(draw, node), n, k, own->spare, picks);
    }
    for (size_t i = 0; i < k; i++) {
        size_t entry = picks[i] = rh_i_candidate_entry(&found, picks[i]);
        __builtin_prefetch(rh_i_source_address(&draw->edges, entry));
        if (!draw->edges.csc.records.data)
            __builtin_prefetch(rh_i_ids_address(draw->edges.edge_ids, entry));
    }
}

/* False if an id is out of range. */
static RH_I_ALWAYS_INLINE bool write_records(const rh_i_draw *draw, const uint64_t *entries,
                                             size_t count, void *records)
{
    const rh_i_adjacency *edges = &draw->edges;
    size_t fields = rh_i_record_fields(&draw->rule);
    bool wide = draw->rule.wide;
    for (size_t i = 0, at = 0; i < count; i++, at += fields) {
        uint64_t source = rh_i_entry_field(edges, entries[i], RH_I_SOURCE);
        uint64_t id = rh_i_entry_field(edges, entries[i], RH_I_EDGE_ID);
        if (source >= edges->source_count || id >= edges->edge_count)
            return false;
        rh_i_ids_put(records, wide, at + RH_I_SOURCE, source);
        rh_i_ids_put(records, wide, at + RH_I_EDGE_ID, id);
        if (draw->rule.positions)
            rh_i_ids_put(records, wide, at + RH_I_POSITION,
                         rh_i_entry_field(edges, entries[i], RH_I_POSITION));
    }
    return true;
}

static RH_I_ALWAYS_INLINE void prefetch_node(const rh_i_draw *draw, size_t node,
                                             rh_i_entry_range found)
{
    __builtin_prefetch(rh_i_ids_address(draw->edges.targets, rh_i_ids_at(draw->rows, node)));
    for (size_t quarter = 0; draw->edges.csc.sums && quarter <= 4; quarter++)
        __builtin_prefetch(&draw->edges.csc.sums[found.first + found.count * quarter / 4]);
    /* The processor fetches the rest of a longer list by itself. */
    for (size_t i = 0; draw->rule.labor && i < 64; i += 16)
        __builtin_prefetch(
            rh_i_source_address(&draw->edges, found.first + rh_i_min(i, found.count)));
}

static RH_I_ALWAYS_INLINE rh_status fill(const job *work, const rh_i_draw *draw, int thread,
                                         size_t index)
{
    uint64_t *picks = work->words + work->thread_first + (size_t)thread * work->thread_words;
    thread_scratch own = {.spare = picks + work->pick_words};
    const rh_i_entry_range *found = work->found;
    const uint32_t *degrees = work->degrees;
    size_t record_bytes = rh_i_record_bytes(&draw->rule);
    char *records = work->records + work->chunks[index].before * record_bytes;
    for (size_t node = index * CHUNK_NODES, end = chunk_end(draw, index); node < end;) {
        size_t staged = 0;
        for (; node < end && staged < STAGE_PICKS; staged += degrees[node++]) {
            if (node + LOOK_AHEAD < end)
                prefetch_node(draw, node + LOOK_AHEAD, found[node + LOOK_AHEAD]);
            pick(work, draw, &own, node, degrees[node], picks + staged);
        }
        if (!write_records(draw, picks, staged, records))
            return RH_ERR_FORMAT;
        records += staged * record_bytes;
    }
    work->chunks[index].scanned = own.scanned;
    return RH_OK;
}

static inline bool is_plain(const rh_i_draw *draw)
{
    const rh_i_adjacency *edges = &draw->edges;
    return !(draw->rows.wide || edges->targets.wide || edges->sources.wide ||
             edges->edge_ids.wide || edges->csc.records.data || draw->rule.wide ||
             draw->rule.replace || draw->rule.last || names_sources(draw));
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
    draw.excluded.count = draw.members.count = 0;
    return fill(work, &draw, thread, index);
}

static chunk add_up(chunk *chunks, size_t count)
{
    chunk all = {0};
    for (chunk *next = chunks; next < chunks + count; next++) {
        next->before = all.edges;
        all.edges += next->edges;
        all.scanned += next->scanned;
        all.most_drawn = rh_i_max(all.most_drawn, next->most_drawn);
        all.most_candidates = rh_i_max(all.most_candidates, next->most_candidates);
    }
    return all;
}

static bool add_thread_scratch(job *work, chunk all, size_t threads, rh_i_buffer *scratch)
{
    work->pick_words = STAGE_PICKS + all.most_drawn;
    size_t spare_words = all.most_candidates / (work->draw->edges.csc.weights ? 1 : 64) + 1;
    /* The margin keeps threads off each other's cache lines. */
    work->thread_words = work->pick_words + spare_words + 16;
    work->thread_first = scratch->size / sizeof(uint64_t);
    return rh_i_buffer_extend(scratch, threads * work->thread_words, sizeof(uint64_t));
}

rh_status rh_i_too_large(double bytes)
{
    return rh_i_fail(RH_ERR_LIMIT, "the batch needs at least %.0f bytes, over max_batch_bytes",
                     bytes);
}

rh_status rh_i_draw_edges(const rh_i_draw *draw, rh_i_thread_pool *thread_pool,
                          rh_i_buffer *scratch, rh_i_buffer *out, uint64_t *scanned)
{
    size_t chunks = rh_i_divide_up(draw->count, CHUNK_NODES);
    size_t start = out->size;
    job work = {.draw = draw, .chunk_count = chunks};
    work.degrees = rh_i_buffer_extend(out, rh_i_degree_bytes(draw->count), 1);
    if (!work.degrees ||
        !rh_i_buffer_reset(scratch, draw->count * sizeof *work.found + chunks * sizeof(chunk), 1))
        return RH_ERR_NOMEM;
    lay_out(&work, scratch);
    if (draw->count % 2 != 0)
        work.degrees[draw->count] = 0;
    rh_status status = names_sources(draw) ? list_named_sources(&work, scratch, scanned) : RH_OK;
    if (status == RH_OK)
        status = rh_i_thread_pool_run(thread_pool, measure_chunk, &work, chunks);
    if (status != RH_OK)
        return status;

    chunk all = add_up(work.chunks, chunks);
    if (all.edges > draw->rule.max_edges)
        return rh_i_too_large((double)all.edges * RH_I_EDGE_BYTES);
    size_t threads = chunks > 1 ? (size_t)rh_i_thread_pool_size(thread_pool) : 1;
    work.records = rh_i_buffer_extend(out, all.edges, rh_i_record_bytes(&draw->rule));
    if (!work.records || !add_thread_scratch(&work, all, threads, scratch))
        return RH_ERR_NOMEM;
    lay_out(&work, scratch);
    work.degrees = (uint32_t *)(out->data + start);
    status = rh_i_thread_pool_run(thread_pool, fill_chunk, &work, chunks);
    *scanned += all.edges + add_up(work.chunks, chunks).scanned;
    for (size_t i = 0; draw->rule.max_candidates > 0 && i < draw->count; i++)
        if (is_put_off(&work, i))
            work.degrees[i] = RH_I_PUT_OFF;
    return status;
}
