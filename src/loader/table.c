#include "loader/table.h"

#include <stdlib.h>

#include "base/hash.h"
#include "loader/agree.h"
#include "loader/blocks.h"
#include "loader/share.h"
#include "store/lookup/lookup.h"

enum { DIGIT_BITS = 11, DIGITS = 1 << DIGIT_BITS };

static int64_t *seed_at(const rh_i_table *table, size_t row)
{
    return table->seeds + row * table->width;
}

/* The part of a seed in the caller's list. A link belongs to its target's. */
static int part_of(const rh_i_source *source, size_t position)
{
    bool link = source->type->kind == RH_EDGE;
    const rh_i_book *book =
        &source->graph->books[link ? source->type->target : source->type->index];
    return rh_i_book_find(book, (link ? source->list.targets : source->list.ids)[position]).part;
}

static rh_status check_list(const rh_i_source *source)
{
    const rh_seeds *list = &source->list;
    if (source->type->kind == RH_NODE)
        return rh_i_check_ids(source->type, list->ids, list->count);
    const rh_type_info *sources = rh_i_graph_type(source->graph, source->type->source);
    const rh_type_info *targets = rh_i_graph_type(source->graph, source->type->target);
    rh_status status = rh_i_check_ids(sources, list->ids, list->count);
    return status == RH_OK ? rh_i_check_ids(targets, list->targets, list->count) : status;
}

/* Copy the seeds of the list that lie within shares, or all of them if that is NULL. */
static rh_status copy_list(rh_i_table *table, const rh_i_source *source, rh_i_share *shares)
{
    table->seeds = rh_i_alloc_aligned(table->count, table->width * sizeof *table->seeds);
    if (!table->seeds)
        return RH_ERR_NOMEM;
    int64_t *seed = table->seeds;
    for (size_t position = 0; position < source->list.count; position++) {
        if (shares) {
            rh_i_share *left = &shares[part_of(source, position)];
            size_t place = left->count++;
            if (place < left->first || place >= left->end)
                continue;
        }
        seed[RH_I_SEED_POSITION] = (int64_t)position;
        seed[RH_I_SEED_ID] = source->list.ids[position];
        if (source->type->kind == RH_EDGE)
            seed[RH_I_SEED_TARGET] = source->list.targets[position];
        seed += table->width;
    }
    return RH_OK;
}

static rh_status deal_list(rh_i_table *table, const rh_i_source *source, int rank, int ranks)
{
    table->count = source->list.count;
    if (ranks == 1)
        return copy_list(table, source, NULL);

    rh_status status = check_list(source);
    if (status != RH_OK)
        return status;
    int parts = source->graph->schema->part_count;
    rh_i_share *shares = rh_i_alloc((size_t)parts, sizeof *shares);
    if (!shares)
        return RH_ERR_NOMEM;
    for (size_t position = 0; position < source->list.count; position++)
        shares[part_of(source, position)].count++;
    table->count = rh_i_share_deal(shares, parts, rank, ranks);
    for (int part = 0; part < parts; part++)
        shares[part].count = 0;
    status = copy_list(table, source, shares);
    free(shares);
    return status;
}

static bool is_sorted(const rh_i_table *table)
{
    for (size_t row = 1; row < table->count; row++)
        if (seed_at(table, row - 1)[RH_I_SEED_POSITION] > seed_at(table, row)[RH_I_SEED_POSITION])
            return false;
    return true;
}

static size_t digit_at(const rh_i_table *table, size_t row, unsigned shift)
{
    return (size_t)(seed_at(table, row)[RH_I_SEED_POSITION] >> shift) % DIGITS;
}

/* By position, from the lowest digit up. */
static rh_status sort_seeds(rh_i_table *table)
{
    size_t seed_bytes = table->width * sizeof *table->seeds;
    for (unsigned shift = 0; !is_sorted(table); shift += DIGIT_BITS) {
        int64_t *sorted = rh_i_alloc_aligned(table->count, seed_bytes);
        if (!sorted)
            return RH_ERR_NOMEM;
        size_t next[DIGITS + 1] = {0};
        for (size_t row = 0; row < table->count; row++)
            next[digit_at(table, row, shift) + 1]++;
        for (size_t digit = 1; digit < DIGITS; digit++)
            next[digit] += next[digit - 1];
        for (size_t row = 0; row < table->count; row++)
            memcpy(sorted + next[digit_at(table, row, shift)]++ * table->width, seed_at(table, row),
                   seed_bytes);
        free(table->seeds);
        table->seeds = sorted;
    }
    return RH_OK;
}

/* given is by position in the seed list; if it is NULL, the values are left to be looked up. */
static rh_status make_column(const rh_i_table *table, size_t bytes, const char *given,
                             size_t batch_size, rh_i_column *column)
{
    if (bytes == 0)
        return RH_OK;
    *column = (rh_i_column){bytes, rh_i_alloc_aligned(table->count, bytes),
                            rh_i_alloc_aligned(batch_size, bytes)};
    if (!column->values || !column->picked)
        return RH_ERR_NOMEM;
    for (size_t row = 0; given && row < table->count; row++)
        memcpy(column->values + row * bytes,
               given + (size_t)seed_at(table, row)[RH_I_SEED_POSITION] * bytes, bytes);
    return RH_OK;
}

static rh_status make_columns(rh_i_table *table, const rh_i_source *source, size_t batch_size)
{
    table->picked_positions = rh_i_alloc(batch_size, table->width * sizeof(int64_t));
    if (!table->picked_positions)
        return RH_ERR_NOMEM;
    table->picked_ids = table->picked_positions + batch_size;
    table->picked_targets = table->type->kind == RH_EDGE ? table->picked_ids + batch_size : NULL;

    const rh_seeds *list = &source->list;
    rh_status status =
        make_column(table, source->time_bytes, list->times, batch_size, &table->times);
    if (status == RH_OK)
        status = make_column(table, source->label_bytes, list->labels, batch_size, &table->labels);
    table->picked = *list;
    table->picked.ids = table->picked_ids;
    table->picked.targets = table->picked_targets;
    table->picked.times = table->times.picked;
    table->picked.labels = table->labels.picked;
    return status;
}

static rh_status look_up_columns(rh_i_table *table, const rh_i_source *source,
                                 rh_i_channel *channel, rh_status status)
{
    rh_id *ids = status == RH_OK ? rh_i_alloc_aligned(table->count, sizeof *ids) : NULL;
    if (status == RH_OK && !ids)
        status = RH_ERR_NOMEM;
    int field = table->type->kind == RH_EDGE ? RH_I_SEED_POSITION : RH_I_SEED_ID;
    for (size_t row = 0; ids && row < table->count; row++)
        ids[row] = seed_at(table, row)[field];

    rh_fetch fetches[2];
    rh_i_lookup lookup = {source->graph, RH_I_CREATING.call, fetches, .distinct = true};
    if (source->times)
        fetches[lookup.count++] = (rh_fetch){source->times, ids, table->count, table->times.values};
    if (source->labels)
        fetches[lookup.count++] =
            (rh_fetch){source->labels, ids, table->count, table->labels.values};
    status = rh_i_lookup_run(channel, &lookup, status);
    free(ids);
    return rh_i_agree_after_ask(channel, RH_I_CREATING, status);
}

rh_status rh_i_table_fill(rh_i_table *table, const rh_i_source *source, rh_i_channel *channel,
                          int rank, int ranks, size_t batch_size)
{
    table->type = source->type;
    table->width = rh_i_seed_width(source->type);
    rh_status status = RH_OK;
    if (source->given) {
        status = deal_list(table, source, rank, ranks);
    } else {
        status = rh_i_blocks_read(source, channel, rank, ranks, &table->seeds, &table->count);
        if (status != RH_OK)
            return status;
        status = sort_seeds(table);
    }
    if (status == RH_OK)
        status = make_columns(table, source, rh_i_min(batch_size, table->count));
    if (source->times || source->labels)
        return look_up_columns(table, source, channel, status);
    return rh_i_agree(channel, RH_I_CREATING, status);
}

void rh_i_table_free(rh_i_table *table)
{
    free(table->seeds);
    free(table->times.values);
    free(table->times.picked);
    free(table->labels.values);
    free(table->labels.picked);
    free(table->picked_positions);
    *table = (rh_i_table){0};
}

uint64_t rh_i_table_digest(const rh_i_table *table)
{
    uint64_t digest = rh_i_hash(0, table->seeds, table->count * table->width * sizeof(int64_t));
    digest = rh_i_hash(digest, table->times.values, table->count * table->times.bytes);
    return rh_i_hash(digest, table->labels.values, table->count * table->labels.bytes);
}

static void pick_value(const rh_i_column *column, size_t row, size_t place)
{
    if (column->bytes > 0)
        memcpy(column->picked + place * column->bytes, column->values + row * column->bytes,
               column->bytes);
}

void rh_i_table_pick(rh_i_table *table, const rh_i_epoch *epoch, const rh_i_hand *hand)
{
    table->picked.count = hand->count;
    for (size_t place = 0; place < hand->count; place++) {
        size_t row = rh_i_epoch_row(epoch, hand->first + place);
        const int64_t *seed = seed_at(table, row);
        table->picked_positions[place] = seed[RH_I_SEED_POSITION];
        table->picked_ids[place] = seed[RH_I_SEED_ID];
        if (table->picked_targets)
            table->picked_targets[place] = seed[RH_I_SEED_TARGET];
        pick_value(&table->times, row, place);
        pick_value(&table->labels, row, place);
    }
}
