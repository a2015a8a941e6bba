#include "loader/seed_list.h"

#include <stdlib.h>

#include "base/hash.h"
#include "base/options.h"
#include "loader/stored_links.h"
#include "sample/plan_links.h"

rh_status rh_i_seed_spec_sampling(const rh_graph *graph, const rh_loader_options *options,
                                  rh_sampler_options *sampling)
{
    rh_sampler_options_init(sampling, sizeof *sampling);
    rh_status status =
        rh_i_options_read(options->sampler, "rh_sampler_options", sampling, sizeof *sampling);
    if (status != RH_OK || !options->seed_set || sampling->seed_type ||
        sampling->seed_kind != RH_NODE)
        return status;

    const rh_set_info *set = NULL;
    status = rh_schema_find_set(graph->schema, options->seed_set, &set);
    if (status == RH_OK)
        sampling->seed_type = set->type->name;
    return status;
}

static rh_status find_set(rh_i_seed_spec *spec, const char *name)
{
    const rh_schema *schema = spec->graph->schema;
    for (spec->subset = 0; spec->subset < spec->type->set_count; spec->subset++) {
        const char *known = rh_schema_node_set(schema, spec->type->index, spec->subset)->name;
        if (strcmp(name, known) == 0 || rh_i_is_full_name(name, spec->type, known))
            return RH_OK;
    }
    const rh_set_info *other = NULL;
    rh_status status = rh_schema_find_set(schema, name, &other);
    if (status != RH_OK)
        return rh_i_fail(RH_ERR_NOT_FOUND, "seed_set of \"%s\": %s", spec->type->name,
                         rh_last_error());
    return rh_i_fail(RH_ERR_ARGUMENT, "seed_set \"%s\" is a set of \"%s\", but seed_type is \"%s\"",
                     name, other->type->name, spec->type->name);
}

static rh_status find_attr(const rh_i_seed_spec *spec, const char *name, const rh_attr **out)
{
    if (spec->type->kind == RH_NODE)
        return rh_graph_node_attr(spec->graph, spec->type->name, name, out);
    if (spec->given)
        return rh_i_fail(RH_ERR_ARGUMENT,
                         "links in a list need not be stored edges, so they cannot take values "
                         "from \"%s\"; pass their times and labels in the list",
                         name);
    return rh_graph_edge_attr(spec->graph, spec->type->name, name, out);
}

static rh_status find_mask(rh_i_seed_spec *spec, const char *name)
{
    const rh_attr *mask = NULL;
    rh_status status = find_attr(spec, name, &mask);
    if (status != RH_OK)
        return status;
    if (mask->index < 0 || mask->info.dtype != RH_BOOL || mask->info.row_bytes != 1)
        return rh_i_fail(RH_ERR_ARGUMENT,
                         "seed_set \"%s\" must be a stored attribute with one bool for each edge",
                         name);
    spec->subset = mask->index;
    return RH_OK;
}

static rh_status find_seeds(rh_i_seed_spec *spec, const rh_loader_options *options)
{
    if (options->seeds && options->seed_set)
        return rh_i_fail(RH_ERR_ARGUMENT, "seeds and seed_set cannot both be set");
    if (options->seeds)
        return rh_i_options_read(options->seeds, "rh_seeds", &spec->seeds,
                                 offsetof(rh_seeds, reserved));
    if (options->dealing == RH_DEALING_OWN)
        return rh_i_fail(RH_ERR_ARGUMENT, "RH_DEALING_OWN needs a list of seeds on every rank");
    if (!options->seed_set)
        return RH_OK;
    return spec->type->kind == RH_NODE ? find_set(spec, options->seed_set)
                                       : find_mask(spec, options->seed_set);
}

static rh_status find_times(rh_i_seed_spec *spec, const char *name)
{
    if (spec->seeds.times)
        return rh_i_fail(RH_ERR_ARGUMENT, "seed_time_attr is set, but the seeds have times");
    rh_status status = find_attr(spec, name, &spec->times);
    if (status != RH_OK)
        return status;
    spec->seeds.time_dtype = spec->times->info.dtype;
    if (spec->times->info.row_bytes != rh_dtype_size(spec->seeds.time_dtype))
        return rh_i_fail(RH_ERR_ARGUMENT, "seed_time_attr \"%s\" must have one value in each row",
                         name);
    return RH_OK;
}

static rh_status find_labels(rh_i_seed_spec *spec, const char *name)
{
    if (spec->type->kind == RH_NODE)
        return rh_i_fail(
            RH_ERR_ARGUMENT,
            "seed_label_attr is for links; list a node's labels in the sampler's attrs");
    rh_status status = find_attr(spec, name, &spec->labels);
    if (status != RH_OK)
        return status;
    const rh_attr_info *info = &spec->labels->info;
    spec->seeds.label_dtype = info->dtype;
    spec->seeds.label_width = info->row_bytes / rh_dtype_size(info->dtype);
    return RH_OK;
}

/* Have the sampler judge seeds of the form that every batch will have. */
static rh_status check_form(const rh_i_plan *plan, rh_i_seed_spec *spec)
{
    static const rh_id present = 0;
    rh_seeds form = spec->seeds;
    if (!spec->given) {
        form.count = 1;
        form.ids = &present;
        form.targets = spec->type->kind == RH_EDGE ? &present : NULL;
    }
    /* With a time attribute of plain numbers, they are compared as they are. */
    if (spec->times && plan->time_unit != RH_UNIT_NONE)
        form.time_unit = spec->seeds.time_unit = spec->times->info.time_unit;
    form.times = spec->times ? &present : form.times;
    form.relations = spec->relations && !spec->given ? &present : form.relations;
    form.labels = spec->labels ? &present : form.labels;

    rh_seeds checked;
    rh_status status = rh_i_seeds_read(plan, &form, &checked);
    if (status == RH_OK && form.times)
        spec->time_bytes = rh_dtype_size(form.time_dtype);
    if (status == RH_OK && form.labels)
        spec->label_bytes = rh_dtype_size(form.label_dtype) * form.label_width;
    return status;
}

rh_status rh_i_seed_spec_read(const rh_i_plan *plan, const rh_loader_options *given,
                              rh_i_seed_spec *spec)
{
    rh_loader_options options = *given;
    *spec = (rh_i_seed_spec){.graph = plan->graph,
                             .type = plan->seed_type,
                             .given = options.seeds != NULL,
                             .relations = rh_i_seed_relation(plan),
                             .subset = -1};
    rh_seeds_init(&spec->seeds, sizeof spec->seeds);
    rh_status status = rh_i_stored_links_name(plan, &options, spec);
    if (status == RH_OK)
        status = find_seeds(spec, &options);
    if (status == RH_OK && options.seed_time_attr)
        status = find_times(spec, options.seed_time_attr);
    if (status == RH_OK && options.seed_label_attr)
        status = find_labels(spec, options.seed_label_attr);
    return status == RH_OK ? check_form(plan, spec) : status;
}

uint64_t rh_i_seed_spec_digest(const rh_i_seed_spec *spec)
{
    const rh_seeds *list = &spec->seeds;
    if (list->count == 0)
        return 0;
    uint64_t digest = rh_i_hash(0, list->ids, list->count * sizeof *list->ids);
    if (list->targets)
        digest = rh_i_hash(digest, list->targets, list->count * sizeof *list->targets);
    if (list->times)
        digest = rh_i_hash(digest + list->time_unit, list->times, list->count * spec->time_bytes);
    if (list->labels)
        digest = rh_i_hash(digest, list->labels, list->count * spec->label_bytes);
    if (list->relations)
        digest = rh_i_hash(digest, list->relations, list->count * sizeof *list->relations);
    return digest;
}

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

static rh_status split_list(rh_i_seed_list *list, const rh_i_seed_spec *spec, int rank, int ranks)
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
                             rh_i_seed_column *column)
{
    if (bytes == 0)
        return RH_OK;
    *column = (rh_i_seed_column){bytes, rh_i_alloc_aligned(list->count, bytes), NULL};
    if (!column->values)
        return RH_ERR_NOMEM;
    for (size_t row = 0; given && row < list->count; row++)
        memcpy(column->values + row * bytes,
               given + (size_t)seed_at(list, row)[RH_I_SEED_POSITION] * bytes, bytes);
    return RH_OK;
}

rh_status rh_i_seed_list_reserve(rh_i_seed_list *list, size_t room)
{
    if (list->picked_positions && room <= list->room)
        return RH_OK;
    int64_t *numbers = rh_i_alloc(room, list->width * sizeof *numbers + list->relations.bytes);
    char *times = list->times.bytes > 0 ? rh_i_alloc_aligned(room, list->times.bytes) : NULL;
    char *labels = list->labels.bytes > 0 ? rh_i_alloc_aligned(room, list->labels.bytes) : NULL;
    bool whole =
        numbers && (times || list->times.bytes == 0) && (labels || list->labels.bytes == 0);
    free(whole ? list->picked_positions : numbers);
    free(whole ? list->times.picked : times);
    free(whole ? list->labels.picked : labels);
    if (!whole)
        return RH_ERR_NOMEM;
    list->room = room;
    list->picked_positions = numbers;
    list->picked.ids = list->picked_ids = numbers + room;
    list->picked.targets = list->picked_targets =
        list->type->kind == RH_EDGE ? numbers + 2 * room : NULL;
    list->picked.times = list->times.picked = times;
    list->picked.labels = list->labels.picked = labels;
    int64_t *relations = list->relations.bytes > 0 ? numbers + list->width * room : NULL;
    list->picked.relations = relations;
    list->relations.picked = (char *)relations;
    return RH_OK;
}

static rh_status make_columns(rh_i_seed_list *list, const rh_i_seed_spec *spec, size_t batch_size)
{
    const rh_seeds *given = &spec->seeds;
    list->picked = *given;
    rh_status status = make_column(list, spec->time_bytes, given->times, &list->times);
    if (status == RH_OK)
        status = make_column(list, spec->label_bytes, given->labels, &list->labels);
    if (status == RH_OK && spec->relations)
        status = make_column(list, sizeof *given->relations, (const char *)given->relations,
                             &list->relations);
    return status == RH_OK ? rh_i_seed_list_reserve(list, batch_size) : status;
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
        status = split_list(list, spec, rank, ranks);
    } else {
        status = rh_i_scan_seeds(spec, channel, rank, ranks, &list->seeds, &list->count);
        if (status != RH_OK)
            return status;
        status = sort_seeds(list);
    }
    if (status == RH_OK)
        status = make_columns(list, spec, rh_i_min(batch_size, list->count));
    status = spec->times || spec->labels ? look_up_columns(list, spec, channel, status)
                                         : rh_i_agree(channel, RH_I_CREATING, status);
    return status == RH_OK ? rh_i_stored_links_finish(list, spec, channel) : status;
}

void rh_i_seed_list_free(rh_i_seed_list *list)
{
    free(list->seeds);
    free(list->times.values);
    free(list->times.picked);
    free(list->labels.values);
    free(list->labels.picked);
    free(list->relations.values);
    free(list->picked_positions);
    *list = (rh_i_seed_list){0};
}

uint64_t rh_i_seed_list_digest(const rh_i_seed_list *list)
{
    uint64_t digest = rh_i_hash(0, list->seeds, list->count * list->width * sizeof(int64_t));
    digest = rh_i_hash(digest, list->times.values, list->count * list->times.bytes);
    if (list->relations.bytes > 0)
        digest = rh_i_hash(digest, list->relations.values, list->count * list->relations.bytes);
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
    /* The rows come first, so that the cache misses of their seeds overlap. */
    int64_t *rows = list->picked_positions;
    for (size_t place = 0, at = slice->first; place < slice->count; place++, at++)
        rows[place] = epoch->rows       ? epoch->rows[at]
                      : epoch->shuffled ? (int64_t)rh_i_shuffle_at(&epoch->shuffle, at)
                                        : (int64_t)at;
    for (size_t place = 0; place < slice->count; place++) {
        size_t row = (size_t)rows[place];
        const int64_t *seed = seed_at(list, row);
        list->picked_positions[place] = seed[RH_I_SEED_POSITION];
        list->picked_ids[place] = seed[RH_I_SEED_ID];
        if (list->picked_targets)
            list->picked_targets[place] = seed[RH_I_SEED_TARGET];
        pick_value(&list->times, row, place);
        pick_value(&list->labels, row, place);
        pick_value(&list->relations, row, place);
    }
}
