/* The reference's reversed graph, and what it adds to a batch apart from hops: anchors' labels, and
 * PageRank's nodes. */
#include <stdio.h>
#include <stdlib.h>

#include "sample/reference.h"
#include "util/random.h"

void plain_type_reverse(const plain_type *edges, int64_t source_count, plain_type *out)
{
    *out = *edges;
    out->source = edges->target;
    out->target = edges->source;
    out->sources = edges->targets;
    out->targets = edges->sources;
    out->offsets = calloc((size_t)source_count + 2, sizeof *out->offsets);
    out->in_edges = calloc((size_t)edges->count + 1, sizeof *out->in_edges);
    for (rh_id edge = 0; edge < edges->count; edge++)
        out->offsets[edges->sources[edge] + 2]++;
    for (int64_t node = 0; node < source_count; node++)
        out->offsets[node + 2] += out->offsets[node + 1];
    for (rh_id edge = 0; edge < edges->count; edge++)
        out->in_edges[out->offsets[edges->sources[edge] + 1]++] = edge;
}

static bool is_named(const rh_type_info *type, const char *name)
{
    return name && strcmp(type->name, name) == 0;
}

/* In the plain graphs, only the reverses of positives have rev_ in their name. */
void reference_set_types(reference *ref, const plain_graph *graph, const rh_schema *schema)
{
    const rh_sampler_options *options = &ref->recipe->options;
    const char *seed_type = options->seed_type;
    for (int i = 0; i < ref->type_count; i++) {
        reference_type *type = &ref->types[i];
        const rh_type_info *info = type->info = rh_schema_type(schema, i);
        type->plain = plain_graph_type(graph, info->name);
        snprintf(type->name, sizeof type->name, "%s", info->name);
        if (info->kind == RH_NODE)
            continue;
        plain_type_reverse(type->plain, rh_schema_type(schema, info->source)->count,
                           &type->reversed);
        type->reversed_info = *info;
        type->reversed_info.source = info->target;
        type->reversed_info.target = info->source;
        type->withheld = is_named(info, options->positive_type) ||
                         is_named(info, options->negative_type) ||
                         (options->positive_type && strstr(info->name, "__rev_"));
        if (is_named(info, options->positive_type))
            seed_type = rh_schema_type(schema, info->source)->name;
        if (options->direction == RH_DIRECTION_OUT) {
            type->plain = &type->reversed;
            type->info = &type->reversed_info;
            const char *middle = strstr(info->name, "__"), *target = strstr(middle + 2, "__") + 2;
            snprintf(type->name, sizeof type->name, "%s%.*s%.*s", target, (int)(target - middle),
                     middle, (int)(middle - info->name), info->name);
        }
    }
    assert_ok(rh_schema_find_type(schema, options->seed_kind, seed_type, &ref->seed_type));
}

void reference_free_extras(reference_type *type)
{
    free(type->reversed.offsets);
    free(type->reversed.in_edges);
    for (int i = 0; i < 3; i++)
        free(type->pairs[i].at);
}

static bool is_zero(const plain_attr *attr, rh_id edge)
{
    static const char zeros[8];
    return attr && memcmp(plain_row(attr, edge), zeros, attr->row_bytes) == 0;
}

static void add_labels(reference *ref, const char *name, size_t most, uint64_t sign)
{
    const recipe *r = ref->recipe;
    reference_type *type = ref->types;
    while (!is_named(type->info, name))
        type++;
    const plain_type *edges = &type->reversed;
    const plain_attr *mask = reference_attr(ref, type->info->index, r->options.mask_attr);
    const plain_attr *weight = reference_attr(ref, type->info->index, r->options.weight_attr);
    uint64_t key = rh_i_subkey(rh_i_subkey(r->key, UINT64_MAX - 1), sign);
    for (size_t anchor = 0; anchor < r->seeds.count; anchor++) {
        rh_id id = r->ids[anchor];
        list all = {0}, some = {0};
        for (int64_t i = edges->offsets[id]; i < edges->offsets[id + 1]; i++)
            if (!is_zero(mask, edges->in_edges[i]) && !is_zero(weight, edges->in_edges[i]))
                list_add(&all, edges->in_edges[i]);
        if (most > 0 && most < all.count)
            some = reference_subset(&all, weight, most, rh_i_subkey(key, (uint64_t)id));
        const list *taken = some.at ? &some : &all;
        for (size_t i = 0; i < taken->count; i++) {
            list_add(&type->pairs[0], (int64_t)anchor);
            list_add(&type->pairs[1], reference_add_end(ref, type->reversed_info.source,
                                                        edges->sources[taken->at[i]], anchor));
            list_add(&type->pairs[2], taken->at[i]);
        }
        free(all.at);
        free(some.at);
    }
}

void reference_add_labels(reference *ref)
{
    const rh_sampler_options *options = &ref->recipe->options;
    if (options->positive_type)
        add_labels(ref, options->positive_type, options->max_positives, 0);
    if (options->negative_type)
        add_labels(ref, options->negative_type, options->max_negatives, 1);
}

static void add_best(reference *ref, const walk_graph *graph, uint64_t *received, int64_t k,
                     int64_t root, int64_t tree)
{
    for (int64_t taken = 0; taken != k; taken++) {
        size_t best = 0;
        for (size_t node = 0; node < graph->count; node++)
            best = received[node] > received[best] ? node : best;
        if (received[best] == 0)
            return;
        int type = 0;
        while (best - graph->first[type] >= (size_t)ref->types[type].info->count)
            type++;
        float score = walk_score(graph, received[best]);
        uint32_t bits = 0;
        memcpy(&bits, &score, sizeof bits);
        list *pairs = ref->types[type].pairs;
        list_add(&pairs[0], reference_number(ref, type, (rh_id)(best - graph->first[type]), tree));
        list_add(&pairs[1], root);
        list_add(&pairs[2], bits);
        received[best] = 0;
    }
}

void reference_add_ppr(reference *ref)
{
    walk_graph graph;
    walk_graph_make(&graph, ref);
    uint64_t *received = calloc(graph.count + 1, sizeof *received);
    int first = ref->seed_type->kind == RH_EDGE ? ref->seed_type->source : ref->seed_type->index;
    int64_t root = 0;
    for (int turn = -1; turn < ref->type_count; turn++) {
        int type = turn < 0 ? first : turn;
        const reference_type *nodes = &ref->types[type];
        bool has_roots = turn != first && nodes->info->kind == RH_NODE;
        for (int64_t i = 0; has_roots && i < nodes->num_sampled.at[0]; i++) {
            walk_by_pushes(&graph, graph.first[type] + (size_t)nodes->ids.at[i], received);
            add_best(ref, &graph, received, ref->recipe->fanout[0], root++, nodes->trees.at[i]);
        }
    }
    free(received);
    walk_graph_free(&graph);
}
