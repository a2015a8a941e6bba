/* Seeds that are links: their ends, negatives, labels and excluded edges, in PyG's layout. */
#include <math.h>
#include <string.h>

#include "sample/seeds.h"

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

static rh_status exclude(rh_i_sample_state *state, int type, const rh_id *sources,
                         const rh_id *targets, size_t count)
{
    rh_i_source_pair *added =
        rh_i_buffer_extend(&state->types[type].excluded, count, sizeof *added);
    if (!added)
        return RH_ERR_NOMEM;
    for (size_t i = 0; i < count; i++)
        added[i] = (rh_i_source_pair){(uint64_t)targets[i], (uint64_t)sources[i]};
    return rh_i_pairs_sort(&state->types[type].excluded);
}

/* A bidirectional batch would regain an excluded link as the reverse of an edge of its type's
 * mirror, so that edge is excluded too. */
static rh_status exclude_targets(rh_i_sample_state *state, const rh_seeds *seeds)
{
    const rh_i_plan *plan = state->plan;
    const int types[] = {plan->seed_type->index, plan->reverse_type};
    const rh_id *const ends[] = {seeds->ids, seeds->targets};
    rh_status status = RH_OK;
    for (int way = 0; way < 2 && types[way] >= 0 && status == RH_OK; way++) {
        int mirror = plan->types[types[way]].mirror;
        status = exclude(state, types[way], ends[way], ends[!way], seeds->count);
        if (status == RH_OK && mirror >= 0 && mirror != types[!way])
            status = exclude(state, mirror, ends[!way], ends[way], seeds->count);
    }
    return status;
}

rh_status rh_i_init_links(rh_i_sample_state *state, rh_i_negatives *negatives,
                          rh_i_channel *channel, const rh_seeds *seeds)
{
    const rh_i_plan *plan = state->plan;
    const rh_type_info *link = plan->seed_type;
    link_ends ends = {0};
    rh_status status = rh_i_check_ids(plan->types[link->source].info, seeds->ids, seeds->count);
    if (status == RH_OK)
        status = rh_i_check_ids(plan->types[link->target].info, seeds->targets, seeds->count);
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
    return set_labels(batch, seeds, plan->options.negatives == RH_NEGATIVES_BINARY);
}
