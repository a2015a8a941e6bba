/* Starting a batch from its seeds. Links bring their ends, negatives, labels and excluded edges, in
 * PyG's layout. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/options.h"
#include "sample/anchors.h"

/* The ends of the seeds and then of their negatives. Triplets add no sources. */
typedef struct link_ends {
    int64_t *sources;
    int64_t *targets;
    size_t source_count;
    size_t target_count;
} link_ends;

static rh_status count_negatives(const rh_sampler_options *options, size_t seeds, size_t *out)
{
    double count =
        options->negatives == RH_NEGATIVES_NONE ? 0 : ceil((double)seeds * options->negative_ratio);
    double links = count + (double)seeds;
    if (2 * links > (double)RH_I_MAX_BATCH_NODES)
        return rh_i_fail(RH_ERR_LIMIT, "a batch has %.0f links and negatives; the limit is %zu",
                         links, RH_I_MAX_BATCH_NODES / 2);
    /* Their two ends are the least that the links add to a batch. */
    double bytes = 2 * links * sizeof(int64_t);
    if (bytes > (double)rh_i_working_limit(options))
        return rh_i_too_large(bytes);
    *out = (size_t)count;
    return RH_OK;
}

static rh_status list_ends(rh_i_sample_state *state, rh_i_negatives *negatives,
                           rh_i_channel *channel, const rh_seeds *seeds, link_ends *ends)
{
    const rh_sampler_options *options = &state->plan->options;
    size_t added = 0;
    rh_status status = count_negatives(options, seeds->count, &added);
    if (status != RH_OK)
        return status;
    size_t count = seeds->count + added;
    int64_t *sources = rh_i_buffer_reset(&state->batch->link_ends, 2 * count, sizeof *sources);
    if (!sources)
        return RH_ERR_NOMEM;
    *ends = (link_ends){sources, sources + count,
                        options->negatives == RH_NEGATIVES_TRIPLET ? seeds->count : count, count};
    for (size_t i = 0; i < seeds->count; i++) {
        ends->sources[i] = seeds->ids[i];
        ends->targets[i] = seeds->targets[i];
    }
    if (options->negatives == RH_NEGATIVES_NONE)
        return RH_OK;
    return rh_i_negatives_draw(negatives, channel, seeds, state->batch->info.key, added,
                               ends->sources + seeds->count, ends->targets + seeds->count);
}

/* Put nodes in the batch, and replace their ids by their positions there. */
static rh_status place_ends(rh_i_sample_state *state, int type, int64_t *ids, size_t count)
{
    if (!state->plan->options.disjoint)
        return rh_i_id_map_add(&state->types[type].id_map, ids, NULL, count);
    size_t first = rh_i_batch_count(&state->batch->types[type]);
    rh_status status = rh_i_add_roots(state, type, ids, count);
    for (size_t i = 0; i < count; i++)
        ids[i] = (int64_t)(first + i);
    return status;
}

/* The negatives are regrouped by seed, into the room that their sources had. */
static void lay_out_triplets(rh_batch_links *links, link_ends ends, size_t per_seed)
{
    size_t seeds = ends.source_count;
    int64_t *by_seed = ends.sources + seeds;
    for (size_t i = 0; i < seeds * per_seed; i++)
        by_seed[i % seeds * per_seed + i / seeds] = ends.targets[seeds + i];
    links->src_index = ends.sources;
    links->dst_pos_index = ends.targets;
    links->dst_neg_index = by_seed;
    links->negatives_per_seed = (int64_t)per_seed;
}

/* Binary negatives are labelled 0, and their seeds 1 unless they have labels. */
static rh_status set_labels(rh_batch *batch, const rh_seeds *seeds, bool binary)
{
    if (!seeds->labels && !binary)
        return RH_OK;
    rh_batch_links *links = &batch->links;
    links->label_dtype = seeds->labels ? seeds->label_dtype : RH_FLOAT32;
    links->label_width = seeds->labels ? (int64_t)seeds->label_width : 1;
    size_t row_bytes = (size_t)links->label_width * rh_dtype_size(links->label_dtype);
    void *labels =
        rh_i_buffer_reset(&batch->labels, rh_i_max(seeds->count, (size_t)links->count), row_bytes);
    if (!labels)
        return RH_ERR_NOMEM;
    memset(labels, 0, batch->labels.size);
    if (seeds->labels)
        memcpy(labels, seeds->labels, seeds->count * row_bytes);
    for (size_t i = 0; !seeds->labels && i < seeds->count; i++)
        ((float *)labels)[i] = 1;
    links->edge_label = labels;
    return RH_OK;
}

/* Negatives have their seeds' relations. */
static rh_status set_relations(rh_batch *batch, const rh_seeds *seeds)
{
    size_t count = rh_i_max(seeds->count, (size_t)batch->links.count);
    int64_t *relations = rh_i_buffer_reset(&batch->relations, count, sizeof *relations);
    if (!relations)
        return RH_ERR_NOMEM;
    for (size_t i = 0; i < count; i++)
        relations[i] = i < seeds->count ? seeds->relations[i] : relations[i - seeds->count];
    batch->links.edge_label_type = relations;
    return RH_OK;
}

static rh_status check_relations(const rh_i_plan *plan, const rh_seeds *seeds)
{
    int offset = plan->options.inverse_offset;
    int limit = offset > 0 ? 2 * offset : RH_I_RELATION_LIMIT;
    for (size_t i = 0; seeds->relations && i < seeds->count; i++)
        if (seeds->relations[i] < 0 || seeds->relations[i] >= limit)
            return rh_i_fail(RH_ERR_RANGE,
                             "the link from %" PRId64 " to %" PRId64 " has the relation %" PRId64
                             ", which must be from 0 to %d%s",
                             seeds->ids[i], seeds->targets[i], seeds->relations[i], limit - 1,
                             offset > 0 ? ", to have an inverse under inverse_offset" : "");
    return RH_OK;
}

/* Exclude the seeds from an edge type, or their reverses. */
static rh_status exclude(rh_i_sample_state *state, int type, const rh_seeds *seeds, bool reversed)
{
    rh_i_source_pair *added =
        rh_i_buffer_extend(&state->types[type].excluded, seeds->count, sizeof *added);
    if (!added)
        return RH_ERR_NOMEM;
    bool exchanged = reversed != state->plan->types[type].out;
    const rh_id *sources = exchanged ? seeds->targets : seeds->ids;
    const rh_id *targets = exchanged ? seeds->ids : seeds->targets;
    for (size_t i = 0; i < seeds->count; i++)
        added[i] = (rh_i_source_pair){(uint64_t)targets[i], (uint64_t)sources[i]};
    int offset = reversed ? state->plan->options.inverse_offset : 0;
    for (size_t i = 0; rh_i_excluded_relation(state->plan, type) && i < seeds->count; i++) {
        int64_t relation = seeds->relations[i];
        added[i].source =
            rh_i_related_source(sources[i], relation + (relation < offset ? offset : -offset));
    }
    return rh_i_pairs_sort(&state->types[type].excluded);
}

/* A bidirectional batch would regain an excluded link as the reverse of an edge of its type's
 * mirror, so that edge is excluded too. */
static rh_status exclude_targets(rh_i_sample_state *state, const rh_seeds *seeds)
{
    const rh_i_plan *plan = state->plan;
    const int types[] = {plan->seed_type->index, plan->reverse_type};
    rh_status status = RH_OK;
    for (int way = 0; way < 2 && types[way] >= 0 && status == RH_OK; way++) {
        int mirror = plan->types[types[way]].mirror;
        status = exclude(state, types[way], seeds, way);
        if (status == RH_OK && mirror >= 0 && mirror != types[!way])
            status = exclude(state, mirror, seeds, !way);
    }
    return status;
}

static rh_status init_links(rh_i_sample_state *state, rh_i_negatives *negatives,
                            rh_i_channel *channel, const rh_seeds *seeds)
{
    const rh_i_plan *plan = state->plan;
    const rh_type_info *link = plan->seed_type;
    link_ends ends = {0};
    rh_status status = rh_i_check_ids(plan->types[link->source].info, seeds->ids, seeds->count);
    if (status == RH_OK)
        status = rh_i_check_ids(plan->types[link->target].info, seeds->targets, seeds->count);
    if (status == RH_OK)
        status = check_relations(plan, seeds);
    if (status == RH_OK)
        status = list_ends(state, negatives, channel, seeds, &ends);
    if (status == RH_OK)
        status = place_ends(state, link->source, ends.sources, ends.source_count);
    if (status == RH_OK)
        status = place_ends(state, link->target, ends.targets, ends.target_count);
    if (status == RH_OK && plan->options.exclude_targets)
        status = exclude_targets(state, seeds);
    if (status != RH_OK)
        return status;

    rh_batch *batch = state->batch;
    batch->info.links = &batch->links;
    if (plan->options.negatives == RH_NEGATIVES_TRIPLET) {
        lay_out_triplets(&batch->links, ends, (size_t)plan->options.negative_ratio);
    } else {
        batch->links.count = (int64_t)ends.target_count;
        batch->links.edge_label_index = ends.sources;
    }
    status = set_labels(batch, seeds, plan->options.negatives == RH_NEGATIVES_BINARY);
    return status == RH_OK && rh_i_seed_relation(plan) ? set_relations(batch, seeds) : status;
}

static const rh_seeds defaults = {.struct_size = sizeof defaults,
                                  .label_width = 1,
                                  .time_dtype = RH_INT64,
                                  .label_dtype = RH_FLOAT32};

void rh_seeds_init(rh_seeds *seeds, size_t size)
{
    rh_i_options_init(seeds, size, &defaults, sizeof defaults);
}

/* The attribute that times seeds which come without times, or NULL. */
static const rh_attr *seed_time_attr(const rh_i_plan *plan)
{
    return plan->seed_type->kind == RH_NODE ? plan->types[plan->seed_type->index].time : NULL;
}

bool rh_i_seeds_need_exchange(const rh_i_plan *plan)
{
    if (plan->options.negatives == RH_NEGATIVES_NONE)
        return seed_time_attr(plan) != NULL;
    const rh_i_type_plan *source = &plan->types[plan->seed_type->source];
    const rh_i_type_plan *target = &plan->types[plan->seed_type->target];
    return plan->options.strict_negatives || source->weight || target->weight || source->time ||
           target->time;
}

static const char *seeds_problem(const rh_i_plan *plan, const rh_seeds *seeds)
{
    bool links = plan->seed_type->kind == RH_EDGE;
    if (!links && (seeds->targets || seeds->labels))
        return "the seeds have targets or labels, but the sampler's seed_kind is RH_NODE";
    if (seeds->relations && !rh_i_seed_relation(plan))
        return "the seeds' relations need relation_attr";
    if (seeds->times && !plan->timed)
        return "seed times need time_attr";
    if (seeds->times && (rh_dtype_size(seeds->time_dtype) == 0 || seeds->time_dtype == RH_QINT8))
        return "the seeds' time_dtype is not an element type";
    if (seeds->labels && rh_dtype_size(seeds->label_dtype) == 0)
        return "the seeds' label_dtype is not an element type";
    if (seeds->labels && (seeds->label_width == 0 || seeds->label_width > INT32_MAX))
        return "the seeds' label_width must be from 1 to 2^31 - 1";
    if (seeds->count == 0)
        return NULL;
    if (!seeds->ids)
        return "the seeds have a count, but no ids";
    if (links && !seeds->targets)
        return "the sampler's seeds are links, but these have no targets";
    if (rh_i_seed_relation(plan) && !seeds->relations)
        return "with relation_attr, listed links need their relations";
    if (!plan->timed || seeds->times || seed_time_attr(plan))
        return NULL;
    if (plan->time_kind == RH_EDGE)
        return "sampling by edge time needs seed times";
    return links ? "sampling links by time needs seed times"
                 : "the seeds' type lacks time_attr, so it needs seed times";
}

rh_status rh_i_seeds_read(const rh_i_plan *plan, const rh_seeds *given, rh_seeds *seeds)
{
    *seeds = defaults;
    rh_status status = rh_i_options_read(given, "rh_seeds", seeds, offsetof(rh_seeds, reserved));
    if (status != RH_OK)
        return status;
    const char *problem = seeds_problem(plan, seeds);
    return problem ? rh_i_fail(RH_ERR_ARGUMENT, "%s", problem)
                   : rh_i_seeds_check_time_unit(plan, seeds);
}

static rh_status check_times(const rh_seeds *seeds)
{
    for (size_t i = 0; seeds->times && i < seeds->count; i++)
        if (isnan(rh_i_time_value(seeds->time_dtype, seeds->time_unit, seeds->times, i)))
            return rh_i_fail(RH_ERR_ARGUMENT, "the time of seed %zu is %s", i,
                             seeds->time_dtype == RH_INT64 ? "NaT" : "NaN");
    return RH_OK;
}

/* Record the time of each seed, and then of each binary negative. */
static rh_status record_times(rh_i_sample_state *state, rh_i_channel *channel,
                              const rh_seeds *seeds)
{
    rh_batch *batch = state->batch;
    const rh_i_plan *plan = state->plan;
    const rh_attr *time_attr = seed_time_attr(plan);
    bool converts = seeds->times && seeds->time_unit && seeds->time_unit != plan->time_unit;
    rh_dtype dtype = seeds->times ? seeds->time_dtype : plan->time_dtype;
    if (converts)
        dtype = rh_i_dtype_is_float(plan->time_dtype) ? RH_FLOAT64 : RH_INT64;
    size_t size = rh_dtype_size(dtype);
    size_t count = rh_i_max(seeds->count, (size_t)batch->links.count);
    char *times = rh_i_buffer_reset(&batch->seed_times, count, size);
    if (!times)
        return RH_ERR_NOMEM;
    batch->info.seed_time = times;
    batch->info.time_dtype = dtype;
    batch->info.time_unit =
        time_attr && !seeds->times ? time_attr->info.time_unit : plan->time_unit;
    if (converts && rh_i_seeds_convert_times(plan, seeds, dtype, times) != RH_OK)
        return RH_ERR_RANGE;
    for (size_t done = converts ? seeds->count : 0; seeds->times && done < count;
         done += seeds->count)
        memcpy(times + done * size, converts ? times : seeds->times,
               rh_i_min(seeds->count, count - done) * size);

    /* Another rank may need the lookup, even if this one does not. */
    return time_attr ? rh_i_lookup_rows(channel, "rh_sample", time_attr, seeds->ids,
                                        seeds->times ? 0 : count, times)
                     : RH_OK;
}

static rh_status set_time_ranges(rh_i_sample_state *state, const rh_seeds *seeds, int type)
{
    const rh_i_plan *plan = state->plan;
    const rh_attr *time_attr = rh_i_edge_time_attr(plan, type);
    size_t trees = time_attr ? state->seeds.size / sizeof(int64_t) : 0;
    rh_i_time_range *time_ranges =
        rh_i_buffer_reset(&state->types[type].time_ranges, trees, sizeof *time_ranges);
    if (!time_ranges)
        return RH_ERR_NOMEM;
    const rh_batch_info *info = &state->batch->info;
    /* The batch's copy of the seeds' times may have been rounded to another unit. */
    const void *times = seeds->times ? seeds->times : info->seed_time;
    rh_dtype dtype = seeds->times ? seeds->time_dtype : info->time_dtype;
    for (size_t tree = 0; tree < trees; tree++) {
        size_t seed = (size_t)rh_i_int64s(&state->seeds)[tree];
        rh_i_time_rule rule =
            rh_i_plan_time_rule(plan, time_attr, seeds->times ? seeds->time_unit : info->time_unit);
        time_ranges[tree] =
            rh_i_time_range_of(&rule, time_attr->info.dtype, rh_i_dtype_value(dtype, times, seed));
    }
    return RH_OK;
}

static rh_status init_times(rh_i_sample_state *state, rh_i_channel *channel, const rh_seeds *seeds)
{
    const rh_i_plan *plan = state->plan;
    rh_status status = record_times(state, channel, seeds);
    for (int i = plan->graph->schema->node_type_count; i < plan->type_count && status == RH_OK; i++)
        status = set_time_ranges(state, seeds, i);
    return status;
}

static rh_status start_batch(rh_i_sample_state *state, size_t seed_count)
{
    const rh_i_plan *plan = state->plan;
    rh_batch *batch = state->batch;
    if (seed_count > RH_I_MAX_BATCH_NODES)
        return rh_i_fail(RH_ERR_LIMIT, "a batch has %zu seeds; the limit is %zu", seed_count,
                         RH_I_MAX_BATCH_NODES);
    int64_t *input_id = rh_i_buffer_reset(&batch->input_id, seed_count, sizeof *input_id);
    if (!input_id)
        return RH_ERR_NOMEM;
    for (size_t i = 0; i < seed_count; i++)
        input_id[i] = (int64_t)i;
    batch->info.input_id = input_id;
    batch->info.seed_count = batch->info.step_seed_count = (int64_t)seed_count;

    state->edge_count = state->seeds.size = 0;
    for (int i = 0; i < plan->type_count; i++) {
        rh_i_type_state *type = &state->types[i];
        type->excluded.size = type->targets.size = 0;
        rh_i_id_map_start(&type->id_map, plan->types[i].info->count, &batch->types[i].ids,
                          plan->options.disjoint ? &batch->types[i].trees : NULL);
    }
    return RH_OK;
}

static rh_status init_nodes(rh_i_sample_state *state, const rh_seeds *seeds)
{
    const rh_type_info *type = state->plan->seed_type;
    rh_status status = rh_i_check_ids(type, seeds->ids, seeds->count);
    return status == RH_OK ? rh_i_add_roots(state, type->index, seeds->ids, seeds->count) : status;
}

rh_status rh_i_init_seeds(rh_i_sample_state *state, rh_i_negatives *negatives,
                          rh_i_channel *channel, const rh_seeds *seeds)
{
    const rh_i_plan *plan = state->plan;
    rh_status status = start_batch(state, seeds->count);
    if (status == RH_OK)
        status = check_times(seeds);
    if (status == RH_OK)
        status = plan->seed_type->kind == RH_NODE ? init_nodes(state, seeds)
                                                  : init_links(state, negatives, channel, seeds);
    if (status == RH_OK && plan->label_type_count > 0)
        status = rh_i_anchors_add_labels(state, channel);
    if (status == RH_OK && plan->timed)
        status = init_times(state, channel, seeds);
    for (int i = 0; i < plan->graph->schema->node_type_count; i++) {
        state->types[i].begin = 0;
        state->types[i].end = rh_i_batch_count(&state->batch->types[i]);
        state->batch->types[i].num_sampled[0] = (int64_t)state->types[i].end;
    }
    return status;
}
