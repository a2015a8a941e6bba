#include "loader/seed_list.h"

#include <stdlib.h>

#include "base/hash.h"
#include "loader/agree.h"
#include "loader/seed_scan.h"
#include "loader/share.h"
#include "store/lookup/lookup.h"

enum { DIGIT_BITS = 11, DIGITS = 1 << DIGIT_BITS };

static int64_t *seed_at(const rh_i_seed_list *list, size_t row)
{
    return list->seeds + row * list->width;
}

/* The part of a seed in the caller's list. A link belongs to its target's. */
static int part_of(const rh_i_seed_spec *spec, size_t position)
{
    bool link = spec->type->kind == RH_EDGE;
    const rh_i_book *book = &spec->graph->books[link ? spec->type->target : spec->type->index];
    return rh_i_book_find(book, (link ? spec->seeds.targets : spec->seeds.ids)[position]).part;
}

static rh_status check_list(const rh_i_seed_spec *spec)
{
    const rh_seeds *given = &spec->seeds;
    if (spec->type->kind == RH_NODE)
        return rh_i_check_ids(spec->type, given->ids, given->count);
    const rh_type_info *sources = rh_i_graph_type(spec->graph, spec->type->source);
    const rh_type_info *targets = rh_i_graph_type(spec->graph, spec->type->target);
    rh_status status = rh_i_check_ids(sources, given->ids, given->count);
    return status == RH_OK ? rh_i_check_ids(targets, given->targets, given->count) : status;
}

/* Copy the seeds of the list that lie within shares, or all of them if that is NULL. */
static rh_status copy_list(rh_i_seed_list *list, const rh_i_seed_spec *spec, rh_i_share *shares)
{
    list->seeds = rh_i_alloc_aligned(list->count, list->width * sizeof *list->seeds);
    if (!list->seeds)
        return RH_ERR_NOMEM;
    int64_t *seed = list->seeds;
    for (size_t position = 0; position < spec->seeds.count; position++) {
        if (shares) {
            rh_i_share *left = &shares[part_of(spec, position)];
            size_t place = left->count++;
            if (place < left->first || place >= left->end)
                continue;
        }
        seed[RH_I_SEED_POSITION] = (int64_t)position;
        seed[RH_I_SEED_ID] = spec->seeds.ids[position];
        if (spec->type->kind == RH_EDGE)
            seed[RH_I_SEED_TARGET] = spec->seeds.targets[position];
        seed += list->width;
    }
    return RH_OK;
}

static rh_status deal_list(rh_i_seed_list *list, const rh_i_seed_spec *spec, int rank, int ranks)
{
    list->count = spec->seeds.count;
    if (ranks == 1)
        return copy_list(list, spec, NULL);

    rh_status status = check_list(spec);
    if (status != RH_OK)
        return status;
    int parts = spec->graph->schema->part_count;
    rh_i_share *shares = rh_i_alloc((size_t)parts, sizeof *shares);
    if (!shares)
        return RH_ERR_NOMEM;
    for (size_t position = 0; position < spec->seeds.count; position++)
        shares[part_of(spec, position)].count++;
    list->count = rh_i_share_deal(shares, parts, rank, ranks);
    for (int part = 0; part < parts; part++)
        shares[part].count = 0;
    status = copy_list(list, spec, shares);
    free(shares);
    return status;
}

static bool is_sorted(const rh_i_seed_list *list)
{
    for (size_t row = 1; row < list->count; row++)
        if (seed_at(list, row - 1)[RH_I_SEED_POSITION] > seed_at(list, row)[RH_I_SEED_POSITION])
            return false;
    return true;
}

static size_t digit_at(const rh_i_seed_list *list, size_t row, unsigned shift)
{
    return (size_t)(seed_at(list, row)[RH_I_SEED_POSITION] >> shift) % DIGITS;
}

/* By position, from the lowest digit up. */
static rh_status sort_seeds(rh_i_seed_list *list)
{
    size_t seed_bytes = list->width * sizeof *list->seeds;
    for (unsigned shift = 0; !is_sorted(list); shift += DIGIT_BITS) {
        int64_t *sorted = rh_i_alloc_aligned(list->count, seed_bytes);
        if (!sorted)
            return RH_ERR_NOMEM;
        size_t next[DIGITS + 1] = {0};
        for (size_t row = 0; row < list->count; row++)
            next[digit_at(list, row, shift) + 1]++;
        for (size_t digit = 1; digit < DIGITS; digit++)
            next[digit] += next[digit - 1];
        for (size_t row = 0; row < list->count; row++)
            memcpy(sorted + next[digit_at(list, row, shift)]++ * list->width, seed_at(list, row),
                   seed_bytes);
        free(list->seeds);
        list->seeds = sorted;
    }
    return RH_OK;
}

/* given is by position in the seed list; if it is NULL, the values are left to be looked up. */
static rh_status make_column(const rh_i_seed_list *list, size_t bytes, const char *given,
                             size_t batch_size, rh_i_seed_column *column)
{
    if (bytes == 0)
        return RH_OK;
    *column = (rh_i_seed_column){bytes, rh_i_alloc_aligned(list->count, bytes),
                                 rh_i_alloc_aligned(batch_size, bytes)};
    if (!column->values || !column->picked)
        return RH_ERR_NOMEM;
    for (size_t row = 0; given && row < list->count; row++)
        memcpy(column->values + row * bytes,
               given + (size_t)seed_at(list, row)[RH_I_SEED_POSITION] * bytes, bytes);
    return RH_OK;
}

static rh_status make_columns(rh_i_seed_list *list, const rh_i_seed_spec *spec, size_t batch_size)
{
    list->picked_positions = rh_i_alloc(batch_size, list->width * sizeof(int64_t));
    if (!list->picked_positions)
        return RH_ERR_NOMEM;
    list->picked_ids = list->picked_positions + batch_size;
    list->picked_targets = list->type->kind == RH_EDGE ? list->picked_ids + batch_size : NULL;

    const rh_seeds *given = &spec->seeds;
    rh_status status = make_column(list, spec->time_bytes, given->times, batch_size, &list->times);
    if (status == RH_OK)
        status = make_column(list, spec->label_bytes, given->labels, batch_size, &list->labels);
    list->picked = *given;
    list->picked.ids = list->picked_ids;
    list->picked.targets = list->picked_targets;
    list->picked.times = list->times.picked;
    list->picked.labels = list->labels.picked;
    return status;
}

static rh_status look_up_columns(rh_i_seed_list *list, const rh_i_seed_spec *spec,
                                 rh_i_channel *channel, rh_status status)
{
    rh_id *ids = status == RH_OK ? rh_i_alloc_aligned(list->count, sizeof *ids) : NULL;
    if (status == RH_OK && !ids)
        status = RH_ERR_NOMEM;
    int field = list->type->kind == RH_EDGE ? RH_I_SEED_POSITION : RH_I_SEED_ID;
    for (size_t row = 0; ids && row < list->count; row++)
        ids[row] = seed_at(list, row)[field];

    rh_fetch fetches[2];
    rh_i_lookup lookup = {spec->graph, RH_I_CREATING.call, fetches, .distinct = true};
    if (spec->times)
        fetches[lookup.count++] = (rh_fetch){spec->times, ids, list->count, list->times.values};
    if (spec->labels)
        fetches[lookup.count++] = (rh_fetch){spec->labels, ids, list->count, list->labels.values};
    status = rh_i_lookup_run(channel, &lookup, status);
    free(ids);
    return rh_i_agree_after_exchange(channel, RH_I_CREATING, status);
}

rh_status rh_i_seed_list_fill(rh_i_seed_list *list, const rh_i_seed_spec *spec,
                              rh_i_channel *channel, int rank, int ranks, size_t batch_size)
{
    list->type = spec->type;
    list->width = rh_i_seed_width(spec->type);
    rh_status status = RH_OK;
    if (spec->given) {
        status = deal_list(list, spec, rank, ranks);
    } else {
        status = rh_i_scan_seeds(spec, channel, rank, ranks, &list->seeds, &list->count);
        if (status != RH_OK)
            return status;
        status = sort_seeds(list);
    }
    if (status == RH_OK)
        status = make_columns(list, spec, rh_i_min(batch_size, list->count));
    if (spec->times || spec->labels)
        return look_up_columns(list, spec, channel, status);
    return rh_i_agree(channel, RH_I_CREATING, status);
}

void rh_i_seed_list_free(rh_i_seed_list *list)
{
    free(list->seeds);
    free(list->times.values);
    free(list->times.picked);
    free(list->labels.values);
    free(list->labels.picked);
    free(list->picked_positions);
    *list = (rh_i_seed_list){0};
}

uint64_t rh_i_seed_list_digest(const rh_i_seed_list *list)
{
    uint64_t digest = rh_i_hash(0, list->seeds, list->count * list->width * sizeof(int64_t));
    digest = rh_i_hash(digest, list->times.values, list->count * list->times.bytes);
    return rh_i_hash(digest, list->labels.values, list->count * list->labels.bytes);
}

static void pick_value(const rh_i_seed_column *column, size_t row, size_t place)
{
    if (column->bytes > 0)
        memcpy(column->picked + place * column->bytes, column->values + row * column->bytes,
               column->bytes);
}

void rh_i_seed_list_pick(rh_i_seed_list *list, const rh_i_epoch *epoch,
                         const rh_i_seed_slice *slice)
{
    list->picked.count = slice->count;
    for (size_t place = 0; place < slice->count; place++) {
        size_t row = rh_i_epoch_row(epoch, slice->first + place);
        const int64_t *seed = seed_at(list, row);
        list->picked_positions[place] = seed[RH_I_SEED_POSITION];
        list->picked_ids[place] = seed[RH_I_SEED_ID];
        if (list->picked_targets)
            list->picked_targets[place] = seed[RH_I_SEED_TARGET];
        pick_value(&list->times, row, place);
        pick_value(&list->labels, row, place);
    }
}
