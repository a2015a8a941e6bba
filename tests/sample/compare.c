/* Holding a batch to the reference, field by field. */
#include <inttypes.h>
#include <math.h>

#include "base/dtype.h"
#include "sample/reference.h"

/* Check's own assertions write to a file even when they pass. */
#define require(ref, condition)                                                                    \
    ((condition) ? (void)0 : ck_abort_msg("key %" PRIu64 ": %s", (ref)->recipe->key, #condition))

static bool equals(const int64_t *got, list wanted)
{
    return got && (wanted.count == 0 || memcmp(got, wanted.at, wanted.count * sizeof *got) == 0);
}

static void check_nodes(const rh_batch *batch, const reference *ref, const reference_type *type)
{
    const rh_sampler_options *options = &ref->recipe->options;
    const rh_batch_nodes *nodes = nodes_of(batch, type->info->name);
    require(ref, equals(nodes->num_sampled, type->num_sampled));
    require(ref, (size_t)nodes->count == type->ids.count && equals(nodes->n_id, type->ids));
    require(ref, options->disjoint || options->time_attr ? equals(nodes->batch, type->batch)
                                                         : !nodes->batch);
    require(ref, (nodes->ppr_index != NULL) == (options->draw == RH_DRAW_PPR));
    if (!nodes->ppr_index)
        return;
    require(ref, (size_t)nodes->ppr_count == type->pairs[0].count);
    require(ref, equals(nodes->ppr_index, type->pairs[0]));
    require(ref, equals(nodes->ppr_index + nodes->ppr_count, type->pairs[1]));
    for (int64_t i = 0; i < nodes->ppr_count; i++) {
        uint32_t bits = 0;
        memcpy(&bits, &nodes->ppr_score[i], sizeof bits);
        require(ref, bits == type->pairs[2].at[i]);
    }
}

/* A layer's block has all the edges into its targets, and none from beyond its sources. */
static void check_blocks(const rh_batch *batch, const reference *ref, const reference_type *type)
{
    const rh_sampler_options *options = &ref->recipe->options;
    const char *name = type->info->name;
    rh_block block;
    const char *cause = options->draw == RH_DRAW_PPR                     ? "ppr"
                        : options->subgraph == RH_SUBGRAPH_INDUCED       ? "induced"
                        : options->subgraph == RH_SUBGRAPH_BIDIRECTIONAL ? "bidirectional"
                        : options->direction == RH_DIRECTION_OUT         ? "direction out"
                                                                         : NULL;
    if (cause) {
        assert_fails(rh_batch_get_block(batch, name, 0, &block), RH_ERR_ARGUMENT, cause);
        return;
    }
    const int64_t *new_sources = ref->types[type->info->source].num_sampled.at;
    const int64_t *new_targets = ref->types[type->info->target].num_sampled.at;
    int64_t sources = new_sources[0], targets = 0;
    for (size_t hop = 0; hop < options->hops; hop++) {
        sources += new_sources[hop + 1];
        targets += new_targets[hop];
        assert_ok(rh_batch_get_block(batch, name, (int)(options->hops - 1 - hop), &block));
        require(ref, block.num_sources == sources && block.num_targets == targets);
        size_t edge = 0;
        for (int64_t target = 0; target < targets; target++) {
            require(ref, block.row_ptr[target] == (int64_t)edge);
            for (; edge < type->ids.count && type->targets.at[edge] == target; edge++)
                require(ref, block.sources[edge] == type->sources.at[edge] &&
                                 block.sources[edge] < sources && block.targets[edge] == target);
        }
        require(ref, block.row_ptr[targets] == (int64_t)edge && block.num_edges == (int64_t)edge);
    }
    assert_fails(rh_batch_get_block(batch, name, -1, &block), RH_ERR_RANGE, "layer -1");
    assert_fails(rh_batch_get_block(batch, name, (int)options->hops, &block), RH_ERR_RANGE, "hops");
}

static double value_or_one(const plain_type *edges, const char *name, rh_id edge)
{
    const plain_attr *attr = name ? plain_type_attr(edges, name) : NULL;
    return attr ? (double)rh_i_dtype_value(attr->dtype, attr->rows, (size_t)edge) : 1;
}

static void check_degrees(const rh_degree *degrees, const reference *ref,
                          const reference_type *type)
{
    const rh_sampler_options *options = &ref->recipe->options;
    const plain_type *edges = type->plain;
    const list *nodes = &ref->types[type->info->target].ids;
    require(ref, (degrees != NULL) == options->degrees);
    for (size_t i = 0; degrees && i < nodes->count; i++) {
        rh_id node = nodes->at[i];
        double sums[2] = {0}, last = NAN;
        for (int64_t at = edges->offsets[node]; at < edges->offsets[node + 1]; at++) {
            rh_id edge = edges->in_edges[at];
            if (value_or_one(edges, options->mask_attr, edge) == 0)
                continue;
            bool loop = edges->source == edges->target && edges->sources[edge] == node;
            double weight = value_or_one(edges, options->degree_weight_attr, edge);
            sums[loop] += weight;
            last = loop ? weight : last;
        }
        require(ref, degrees[i].others == sums[0] && degrees[i].loops == sums[1]);
        require(ref, isnan(last) ? isnan(degrees[i].last_loop) : degrees[i].last_loop == last);
    }
}

static void check_edges(const rh_batch *batch, const reference *ref, const reference_type *type)
{
    const rh_batch_edges *edges = edges_of(batch, type->info->name);
    require(ref, ref->recipe->options.subgraph == RH_SUBGRAPH_DIRECTIONAL
                     ? equals(edges->num_sampled, type->num_sampled)
                     : !edges->num_sampled);
    require(ref, (size_t)edges->count == type->ids.count && equals(edges->e_id, type->ids));
    bool out = ref->recipe->options.direction == RH_DIRECTION_OUT;
    require(ref, equals(edges->edge_index, out ? type->targets : type->sources));
    require(ref, equals(edges->edge_index + edges->count, out ? type->sources : type->targets));
    require(ref, (size_t)edges->label_count == type->pairs[0].count);
    require(ref, (edges->edge_label_index != NULL) ==
                     (type->withheld && !strstr(type->info->name, "__rev_")));
    if (edges->edge_label_index) {
        require(ref, equals(edges->edge_label_index, type->pairs[0]));
        require(ref, equals(edges->edge_label_index + edges->label_count, type->pairs[1]));
        require(ref, equals(edges->label_id, type->pairs[2]));
    }
    check_blocks(batch, ref, type);
    check_degrees(edges->degrees, ref, type);
}

static void check_rows(const rh_batch *batch, const reference *ref, size_t index)
{
    const rh_attr_info *attr = rh_attr_describe(ref->recipe->attrs[index]);
    const reference_type *type = &ref->types[attr->type->index];
    const char *rows = rh_batch_rows(batch, index);
    require(ref, rows && (uintptr_t)rows % 64 == 0);
    for (size_t i = 0; i < type->ids.count; i++, rows += attr->row_bytes) {
        const reference_type *origin =
            attr->type->kind == RH_EDGE ? &ref->types[type->origins.at[i]] : type;
        const plain_attr *stored = plain_type_attr(origin->plain, attr->name);
        char wanted[64];
        size_t width = stored->row_bytes / rh_dtype_size(stored->dtype);
        assert_ok(rh_dtype_convert(stored->dtype, plain_row(stored, type->ids.at[i]), width,
                                   attr->dtype, wanted));
        require(ref, memcmp(rows, wanted, attr->row_bytes) == 0);
    }
}

static void check_triplets(const rh_batch_links *links, const reference *ref)
{
    size_t seeds = ref->recipe->seeds.count;
    size_t each = (size_t)ref->recipe->options.negative_ratio;
    require(ref, links->count == 0 && (size_t)links->negatives_per_seed == each);
    require(ref, equals(links->src_index, ref->link_sources));
    require(ref, equals(links->dst_pos_index, (list){ref->link_targets.at, seeds, 0}));
    for (size_t seed = 0; seed < seeds; seed++)
        for (size_t i = 0; i < each; i++)
            require(ref, links->dst_neg_index[seed * each + i] ==
                             ref->link_targets.at[(i + 1) * seeds + seed]);
}

static void check_labels(const rh_batch_links *links, const reference *ref)
{
    const recipe *r = ref->recipe;
    if (r->seeds.labels) {
        require(ref, links->label_dtype == RH_INT16 && links->label_width == 2);
        for (size_t i = 0; i < 2 * ref->link_sources.count; i++)
            require(ref, ((const int16_t *)links->edge_label)[i] ==
                             (i < 2 * r->seeds.count ? r->labels[i] : 0));
    } else if (r->options.negatives == RH_NEGATIVES_BINARY) {
        require(ref, links->label_dtype == RH_FLOAT32 && links->label_width == 1);
        for (size_t i = 0; i < ref->link_sources.count; i++)
            require(ref, ((const float *)links->edge_label)[i] == (i < r->seeds.count ? 1 : 0));
    } else {
        require(ref, !links->edge_label);
    }
}

static void check_links(const rh_batch_links *links, const reference *ref)
{
    require(ref, (links != NULL) == (ref->seed_type->kind == RH_EDGE));
    if (!links)
        return;
    if (ref->recipe->options.negatives == RH_NEGATIVES_TRIPLET) {
        check_triplets(links, ref);
    } else {
        require(ref, (size_t)links->count == ref->link_sources.count && !links->src_index);
        require(ref, equals(links->edge_label_index, ref->link_sources));
        require(ref, equals(links->edge_label_index + links->count, ref->link_targets));
    }
    check_labels(links, ref);
}

/* Every time in a recipe has 8 bytes. */
static void check_times(const rh_batch_info *info, const reference *ref)
{
    const recipe *r = ref->recipe;
    require(ref, (info->seed_time != NULL) == (r->options.time_attr != NULL));
    size_t count = info->links ? ref->link_sources.count : r->seeds.count;
    for (size_t i = 0; info->seed_time && i < count; i++) {
        const plain_attr *own = plain_type_attr(ref->types[ref->seed_type->index].plain, "time");
        const void *wanted = r->seeds.times ? (const void *)&r->times[i % r->seeds.count]
                                            : plain_row(own, r->ids[i]);
        require(ref, info->time_dtype == (r->seeds.times ? r->seeds.time_dtype : own->dtype));
        require(ref, memcmp((const char *)info->seed_time + 8 * i, wanted, 8) == 0);
    }
}

void assert_batch_is(const rh_batch *batch, const reference *ref)
{
    const recipe *r = ref->recipe;
    const rh_batch_info *info = rh_batch_describe(batch);
    require(ref, info->key == r->key && (size_t)info->hops == r->options.hops);
    require(ref, (size_t)info->seed_count == r->seeds.count);
    require(ref, strcmp(info->seed_type, ref->seed_type->name) == 0);
    for (int64_t i = 0; i < info->seed_count; i++)
        require(ref, info->input_id[i] == i);
    check_links(info->links, ref);
    check_times(info, ref);
    for (const reference_type *type = ref->types; type < ref->types + ref->type_count; type++)
        (type->info->kind == RH_NODE ? check_nodes : check_edges)(batch, ref, type);
    for (size_t i = 0; i < r->options.attr_count; i++)
        check_rows(batch, ref, i);
    require(ref, !rh_batch_rows(batch, r->options.attr_count));
}

void assert_recipe_matches(rh_graph *graph, const plain_graph *plain, const recipe *r)
{
    reference ref;
    reference_sample(&ref, plain, rh_graph_schema(graph), r);
    rh_batch *batch = recipe_sample(graph, r);
    assert_batch_is(batch, &ref);
    rh_batch_release(&batch);
    if (rh_world_describe(rh_graph_world(graph))->role == RH_ROLE_COMPUTE &&
        !r->options.negative_source_weights && !r->options.negative_target_weights) {
        static recipe on_storage;
        on_storage = *r;
        on_storage.options.sample_on = RH_SAMPLE_ON_STORAGE;
        batch = recipe_sample(graph, &on_storage);
        assert_batch_is(batch, &ref);
        rh_batch_release(&batch);
    }
    reference_free(&ref);
}
