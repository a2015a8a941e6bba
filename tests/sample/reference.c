#include "sample/reference.h"

#include <math.h>
#include <stdlib.h>

#include "base/dtype.h"
#include "util/random.h"

void list_add(list *to, int64_t value)
{
    if (to->count == to->room) {
        to->room = 2 * to->room + 16;
        to->at = reallocarray(to->at, to->room, sizeof *to->at);
    }
    if (!to->at)
        abort();
    to->at[to->count++] = value;
}

const plain_attr *reference_attr(const reference *ref, int type, const char *name)
{
    const plain_type *plain = ref->types[type].plain;
    size_t length = strlen(plain->name);
    if (name && strncmp(name, plain->name, length) == 0 && name[length] == '.')
        name += length + 1;
    return name ? plain_type_attr(plain, name) : NULL;
}

static double value_of(const plain_attr *attr, rh_id id)
{
    return (double)rh_i_dtype_value(attr->dtype, attr->rows, (size_t)id);
}

static bool is_disjoint(const reference *ref)
{
    return ref->recipe->options.disjoint || ref->recipe->options.time_attr;
}

static double time_of_seed(const reference *ref, size_t seed)
{
    const rh_seeds *seeds = &ref->recipe->seeds;
    if (seeds->times)
        return (double)rh_i_dtype_value(seeds->time_dtype, seeds->times, seed);
    return value_of(reference_attr(ref, ref->seed_type->index, ref->recipe->options.time_attr),
                    seeds->ids[seed]);
}

static bool is_in_time(const reference *ref, double time, size_t seed)
{
    double bound = time_of_seed(ref, seed);
    return ref->recipe->options.strict_time ? time < bound : time <= bound;
}

/* NaN if the edge has none. */
static double time_of_edge(const reference *ref, int type, rh_id edge)
{
    const char *name = ref->recipe->options.time_attr;
    const plain_attr *own = reference_attr(ref, type, name);
    const plain_attr *of_source = reference_attr(ref, ref->types[type].info->source, name);
    if (of_source)
        return value_of(of_source, ref->types[type].plain->sources[edge]);
    return own ? value_of(own, edge) : NAN;
}

/* In the plain graphs, at most one type runs against another. */
static const reference_type *opposite_of(const reference *ref, const rh_type_info *type)
{
    for (const reference_type *other = ref->types; other < ref->types + ref->type_count; other++)
        if (other->info->source == type->target && other->info->target == type->source &&
            !other->withheld)
            return other;
    return NULL;
}

/* Any edge will do where its type has no relations. */
static bool has_relation(const reference *ref, int type, rh_id edge, int64_t relation)
{
    const plain_attr *relations = reference_attr(ref, type, ref->recipe->options.relation_attr);
    return !relations || value_of(relations, edge) == (double)relation;
}

static bool is_excluded(const reference *ref, int type, rh_id edge)
{
    const recipe *r = ref->recipe;
    rh_id source = ref->types[type].plain->sources[edge];
    rh_id target = ref->types[type].plain->targets[edge];
    int offset = r->options.inverse_offset;
    bool out = r->options.direction == RH_DIRECTION_OUT;
    const rh_id *sources = out ? r->targets : r->ids, *targets = out ? r->ids : r->targets;
    bool forward = type == ref->seed_type->index;
    bool backward = r->options.reverse_type
                        ? strcmp(r->options.reverse_type, ref->types[type].info->name) == 0
                        : forward && ref->seed_type->source == ref->seed_type->target;
    if (r->options.subgraph == RH_SUBGRAPH_BIDIRECTIONAL)
        backward |= opposite_of(ref, ref->types[ref->seed_type->index].info) == &ref->types[type];
    for (size_t i = 0; r->options.exclude_targets && i < r->seeds.count; i++) {
        int64_t inverse = offset ? (r->relations[i] + offset) % (2 * offset) : r->relations[i];
        if ((forward && sources[i] == source && targets[i] == target &&
             has_relation(ref, type, edge, r->relations[i])) ||
            (backward && sources[i] == target && targets[i] == source &&
             has_relation(ref, type, edge, inverse)))
            return true;
    }
    return false;
}

bool reference_may_follow(const reference *ref, int type, rh_id edge, int64_t tree)
{
    const rh_sampler_options *options = &ref->recipe->options;
    const plain_attr *mask = reference_attr(ref, type, options->mask_attr);
    if (ref->types[type].withheld || (mask && value_of(mask, edge) == 0) ||
        is_excluded(ref, type, edge))
        return false;
    double time = time_of_edge(ref, type, edge);
    if (isnan(time))
        return true;
    size_t seed = (size_t)ref->seed_of_tree.at[tree];
    return is_in_time(ref, time, seed) &&
           (!options->time_window || time_of_seed(ref, seed) - time <= ref->recipe->window);
}

/* A node's eligible in-edges, by time and then by id. */
static list candidates_of(const reference *ref, int type, size_t node, const plain_attr *weight)
{
    const plain_type *edges = ref->types[type].plain;
    const reference_type *targets = &ref->types[ref->types[type].info->target];
    rh_id id = targets->ids.at[node];
    list found = {0};
    for (int64_t i = edges->offsets[id]; i < edges->offsets[id + 1]; i++) {
        rh_id edge = edges->in_edges[i];
        if (!reference_may_follow(ref, type, edge, targets->trees.at[node]) ||
            (weight && value_of(weight, edge) == 0))
            continue;
        list_add(&found, edge);
        size_t at = found.count - 1;
        double time = time_of_edge(ref, type, edge);
        for (; at > 0 && time_of_edge(ref, type, found.at[at - 1]) > time; at--)
            found.at[at] = found.at[at - 1];
        found.at[at] = edge;
    }
    return found;
}

static int64_t position_in(const list *values, int64_t value)
{
    for (size_t i = 0; i < values->count; i++)
        if (values->at[i] == value)
            return (int64_t)i;
    return -1;
}

/* One of count values, in proportion to them. */
static size_t draw_by_value(rh_i_random *random, const double *weights, size_t count)
{
    double total = 0;
    for (size_t i = 0; i < count; i++)
        total += weights[i];
    double mark = rh_i_random_unit(random) * total;
    size_t at = 0;
    for (double sum = weights[0]; sum <= mark;)
        sum += weights[++at];
    return at;
}

/* Without replacement: a few draws whose repeats are dropped, and then the lowest keys. */
static void draw_by_weight(const list *from, const plain_attr *weight, size_t k, bool replace,
                           rh_i_random random, list *drawn)
{
    double *values = calloc(from->count, sizeof *values);
    for (size_t i = 0; i < from->count; i++)
        values[i] = value_of(weight, from->at[i]);
    for (size_t tries = 0; drawn->count < k && (replace || (k <= 32 && tries < 2 * k)); tries++) {
        rh_id edge = from->at[draw_by_value(&random, values, from->count)];
        if (replace || position_in(drawn, edge) < 0)
            list_add(drawn, edge);
    }
    for (size_t i = 0; i < from->count; i++)
        values[i] = -log1p(-rh_i_random_unit(&random)) / values[i];
    while (drawn->count < k) {
        size_t lowest = 0;
        for (size_t i = 0; i < from->count; i++)
            lowest = values[i] < values[lowest] ? i : lowest;
        if (position_in(drawn, from->at[lowest]) < 0)
            list_add(drawn, from->at[lowest]);
        values[lowest] = INFINITY;
    }
    free(values);
}

static void draw_uniformly(const list *from, size_t k, bool replace, rh_i_random random,
                           list *drawn)
{
    while (replace && drawn->count < k)
        list_add(drawn, from->at[rh_i_random_below(&random, from->count)]);
    while (drawn->count < k) {
        size_t last = from->count - k + drawn->count;
        rh_id edge = from->at[rh_i_random_below(&random, last + 1)];
        list_add(drawn, position_in(drawn, edge) < 0 ? edge : from->at[last]);
    }
}

list reference_subset(const list *from, const plain_attr *weight, size_t k, uint64_t key)
{
    list drawn = {0};
    if (weight)
        draw_by_weight(from, weight, k, false, (rh_i_random){key}, &drawn);
    else
        draw_uniformly(from, k, false, (rh_i_random){key}, &drawn);
    return drawn;
}

static uint32_t labor_value(uint64_t key, rh_id source, size_t place)
{
    uint32_t low = (uint32_t)key, high = (uint32_t)(key >> 32);
    uint32_t bits = ((uint32_t)source ^ low) * 0x9e3779b1U;
    bits = ((bits ^ bits >> 16) + high) * 0x85ebca6bU;
    bits = (bits ^ bits >> 15) * 0xc2b2ae35U;
    return bits / 1024 * 1024 + ((uint32_t)place ^ low ^ high) % 1024;
}

static void draw_by_labor(const list *from, const rh_id *sources, size_t k, uint64_t key,
                          list *drawn)
{
    while (drawn->count < k) {
        rh_id best = -1;
        uint64_t least = UINT64_MAX;
        for (size_t i = 0; i < from->count; i++) {
            uint32_t value = labor_value(key, sources[from->at[i]], i);
            if (value < least && position_in(drawn, from->at[i]) < 0) {
                least = value;
                best = from->at[i];
            }
        }
        list_add(drawn, best);
    }
}

int64_t reference_fanout(const reference *ref, int type, size_t hop)
{
    const recipe *r = ref->recipe;
    bool own = r->options.type_fanout_count > 0 &&
               strcmp(r->type_fanout.edge_type, ref->types[type].info->name) == 0;
    return own ? r->type_counts[hop] : r->fanout[hop];
}

/* A type's place if node types and then edge types were listed by name. */
int reference_place_of(const reference *ref, int type)
{
    const reference_type *own = &ref->types[type];
    int place = 0;
    for (const reference_type *other = ref->types; other < ref->types + ref->type_count; other++)
        place += other->info->kind == own->info->kind ? strcmp(other->name, own->name) < 0
                                                      : other->info->kind == RH_NODE;
    return place;
}

static list draw(const reference *ref, int type, size_t node, size_t hop)
{
    const rh_sampler_options *options = &ref->recipe->options;
    const reference_type *targets = &ref->types[ref->types[type].info->target];
    const plain_attr *weight = reference_attr(ref, type, options->weight_attr);
    list from = candidates_of(ref, type, node, weight);
    int64_t k = reference_fanout(ref, type, hop);
    if (k < 0 || from.count == 0 || (!options->replace && (size_t)k >= from.count))
        return from;

    uint64_t hop_key = rh_i_subkey(ref->recipe->key, hop);
    uint64_t labor_key =
        rh_i_subkey(hop_key, (uint64_t)reference_place_of(ref, ref->types[type].info->source));
    uint64_t key = rh_i_subkey(hop_key, (uint64_t)reference_place_of(ref, type));
    key = rh_i_subkey(key, (uint64_t)targets->ids.at[node]);
    rh_i_random random = {is_disjoint(ref) ? rh_i_subkey(key, (uint64_t)targets->trees.at[node])
                                           : key};
    list drawn = {0};
    if (options->temporal == RH_TEMPORAL_LAST && !isnan(time_of_edge(ref, type, from.at[0])))
        for (size_t i = from.count - (size_t)k; i < from.count; i++)
            list_add(&drawn, from.at[i]);
    else if (weight)
        draw_by_weight(&from, weight, (size_t)k, options->replace, random, &drawn);
    else if (options->draw == RH_DRAW_LABOR && from.count <= 1024)
        draw_by_labor(&from, ref->types[type].plain->sources, (size_t)k, labor_key, &drawn);
    else
        draw_uniformly(&from, (size_t)k, options->replace, random, &drawn);
    free(from.at);
    return drawn;
}

static int64_t find_node(const reference_type *nodes, rh_id id, int64_t tree)
{
    for (size_t i = 0; i < nodes->ids.count; i++)
        if (nodes->ids.at[i] == id && nodes->trees.at[i] == tree)
            return (int64_t)i;
    return -1;
}

static int64_t append_node(reference *ref, int type, rh_id id, int64_t tree)
{
    reference_type *nodes = &ref->types[type];
    list_add(&nodes->ids, id);
    list_add(&nodes->trees, tree);
    if (is_disjoint(ref))
        list_add(&nodes->batch, ref->seed_of_tree.at[tree]);
    return (int64_t)nodes->ids.count - 1;
}

int64_t reference_number(reference *ref, int type, rh_id id, int64_t tree)
{
    int64_t position = find_node(&ref->types[type], id, tree);
    return position >= 0 ? position : append_node(ref, type, id, tree);
}

static void append_edge(reference_type *edges, int64_t source, int64_t target, rh_id id,
                        int64_t origin)
{
    list_add(&edges->sources, source);
    list_add(&edges->targets, target);
    list_add(&edges->ids, id);
    list_add(&edges->origins, origin);
}

static void free_edges(reference_type *edges)
{
    free(edges->ids.at);
    free(edges->sources.at);
    free(edges->targets.at);
    free(edges->origins.at);
    edges->ids = edges->sources = edges->targets = edges->origins = (list){0};
}

static size_t sum_of_first(const list *counts, size_t count)
{
    size_t sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += (size_t)counts->at[i];
    return sum;
}

static void count_new(reference *ref, rh_kind kind)
{
    for (reference_type *type = ref->types; type < ref->types + ref->type_count; type++)
        if (type->info->kind == kind)
            list_add(&type->num_sampled,
                     (int64_t)(type->ids.count -
                               sum_of_first(&type->num_sampled, type->num_sampled.count)));
}

static void expand(reference *ref, int type, size_t hop)
{
    reference_type *edges = &ref->types[type];
    const reference_type *targets = &ref->types[edges->info->target];
    size_t end = sum_of_first(&targets->num_sampled, hop + 1);
    for (size_t node = sum_of_first(&targets->num_sampled, hop); node < end; node++) {
        list drawn = draw(ref, type, node, hop);
        for (size_t i = 0; i < drawn.count; i++) {
            int64_t source =
                reference_number(ref, edges->info->source, edges->plain->sources[drawn.at[i]],
                                 targets->trees.at[node]);
            append_edge(edges, source, (int64_t)node, drawn.at[i], type);
        }
        free(drawn.at);
    }
}

static void induce(reference *ref, int type)
{
    reference_type *edges = &ref->types[type];
    const reference_type *targets = &ref->types[edges->info->target];
    free_edges(edges);
    for (size_t node = 0; node < targets->ids.count; node++) {
        list all = candidates_of(ref, type, node, NULL);
        for (size_t i = 0; i < all.count; i++) {
            int64_t source = find_node(&ref->types[edges->info->source],
                                       edges->plain->sources[all.at[i]], targets->trees.at[node]);
            if (source >= 0)
                append_edge(edges, source, (int64_t)node, all.at[i], type);
        }
        free(all.at);
    }
}

static int compare_triples(const void *a, const void *b)
{
    const int64_t *left = a;
    const int64_t *right = b;
    for (int i = 0; i < 3; i++)
        if (left[i] != right[i])
            return left[i] < right[i] ? -1 : 1;
    return 0;
}

static void add_reverses(reference_type *to, const reference_type *own, const reference_type *other)
{
    list all = {0}; /* Target, source and order of arrival. */
    for (size_t i = 0; i < own->ids.count + other->ids.count; i++) {
        size_t j = i - own->ids.count;
        list_add(&all, i < own->ids.count ? own->targets.at[i] : other->sources.at[j]);
        list_add(&all, i < own->ids.count ? own->sources.at[i] : other->targets.at[j]);
        list_add(&all, (int64_t)i);
    }
    to->ids = to->sources = to->targets = to->origins = (list){0};
    if (all.count > 0)
        qsort(all.at, all.count / 3, 3 * sizeof *all.at, compare_triples);
    for (size_t at = 0; at < all.count; at += 3) {
        size_t i = (size_t)all.at[at + 2];
        const reference_type *from = i < own->ids.count ? own : other;
        if (at == 0 || all.at[at] != all.at[at - 3] || all.at[at + 1] != all.at[at - 2])
            append_edge(to, all.at[at + 1], all.at[at],
                        from->ids.at[i < own->ids.count ? i : i - own->ids.count],
                        from->info->index);
    }
    free(all.at);
}

static void make_bidirectional(reference *ref)
{
    reference drawn = *ref;
    bool replaced[PLAIN_MAX_TYPES] = {false};
    for (int i = 0; i < ref->type_count; i++) {
        const reference_type *own = &drawn.types[i];
        replaced[i] =
            own->info->kind == RH_EDGE && !own->withheld && opposite_of(&drawn, own->info);
        if (replaced[i])
            add_reverses(&ref->types[i], own, opposite_of(&drawn, own->info));
    }
    for (int i = 0; i < ref->type_count; i++)
        if (replaced[i])
            free_edges(&drawn.types[i]);
}

/* By weight, first one of the blocks of 32 ids, and then a node in it. */
static rh_id any_node(const reference *ref, int type, uint64_t key)
{
    rh_i_random random = {key};
    size_t count = (size_t)ref->types[type].info->count;
    const plain_attr *weight = reference_attr(ref, type, ref->recipe->options.negative_weight_attr);
    if (!weight)
        return (rh_id)rh_i_random_below(&random, count);
    size_t blocks = count / 32 + 1;
    double *weights = calloc(33 * blocks, sizeof *weights);
    double *totals = weights + 32 * blocks;
    for (size_t id = 0; id < count; id++)
        totals[id / 32] += weights[id] = value_of(weight, (rh_id)id);
    size_t first = 32 * draw_by_value(&random, totals, blocks);
    size_t id = first + draw_by_value(&random, weights + first, 32);
    free(weights);
    return (rh_id)id;
}

static rh_id timely_node(const reference *ref, int type, uint64_t key, size_t seed)
{
    const plain_attr *time = reference_attr(ref, type, ref->recipe->options.time_attr);
    for (uint64_t attempt = 0;; attempt++) {
        rh_id id = any_node(ref, type, rh_i_subkey(key, attempt));
        if (!time || is_in_time(ref, value_of(time, id), seed) || attempt == 4095)
            return id;
    }
}

static bool is_true_negative(const reference *ref, size_t seed, rh_id source, rh_id target)
{
    const recipe *r = ref->recipe;
    if (r->options.corrupt && source == r->ids[seed] && target == r->targets[seed])
        return false;
    const plain_type *edges = &ref->types[ref->seed_type->index].reversed;
    for (int64_t i = edges->offsets[source]; i < edges->offsets[source + 1]; i++)
        if (edges->sources[edges->in_edges[i]] == target &&
            has_relation(ref, ref->seed_type->index, edges->in_edges[i], r->relations[seed]))
            return false;
    return edges->source != edges->target || source != target;
}

static void add_negative(reference *ref, size_t number)
{
    const recipe *r = ref->recipe;
    size_t seed = number % r->seeds.count;
    bool triplet = r->options.negatives == RH_NEGATIVES_TRIPLET;
    for (uint64_t attempt = 0; attempt < 32768; attempt++) {
        uint64_t key = rh_i_subkey(rh_i_subkey(rh_i_subkey(r->key, UINT64_MAX), number), attempt);
        rh_id source = triplet
                           ? r->ids[seed]
                           : timely_node(ref, ref->seed_type->source, rh_i_subkey(key, 0), seed);
        rh_id target = timely_node(ref, ref->seed_type->target, rh_i_subkey(key, 1), seed);
        rh_corrupt corrupt = r->options.corrupt;
        if (corrupt == RH_CORRUPT_EITHER)
            corrupt = rh_i_random_below(&(rh_i_random){rh_i_subkey(key, 2)}, 2) ? RH_CORRUPT_TARGET
                                                                                : RH_CORRUPT_SOURCE;
        source = corrupt == RH_CORRUPT_TARGET ? r->ids[seed] : source;
        target = corrupt == RH_CORRUPT_SOURCE ? r->targets[seed] : target;
        if (r->options.strict_negatives && !is_true_negative(ref, seed, source, target))
            continue;
        if (!triplet)
            list_add(&ref->link_sources, source);
        list_add(&ref->link_targets, target);
        return;
    }
    ck_abort_msg("the recipe has no strict negative");
}

int64_t reference_add_end(reference *ref, int type, rh_id id, size_t seed)
{
    if (is_disjoint(ref)) {
        list_add(&ref->seed_of_tree, (int64_t)(seed % ref->recipe->seeds.count));
        return append_node(ref, type, id, (int64_t)ref->seed_of_tree.count - 1);
    }
    return reference_number(ref, type, id, 0);
}

static void add_links(reference *ref)
{
    const recipe *r = ref->recipe;
    for (size_t i = 0; i < r->seeds.count; i++) {
        list_add(&ref->link_sources, r->ids[i]);
        list_add(&ref->link_targets, r->targets[i]);
    }
    double wanted = r->options.negatives ? (double)r->seeds.count * r->options.negative_ratio : 0;
    for (size_t i = 0; (double)i < wanted; i++)
        add_negative(ref, i);
    for (size_t i = 0; i < ref->link_sources.count; i++)
        ref->link_sources.at[i] =
            reference_add_end(ref, ref->seed_type->source, ref->link_sources.at[i], i);
    for (size_t i = 0; i < ref->link_targets.count; i++)
        ref->link_targets.at[i] =
            reference_add_end(ref, ref->seed_type->target, ref->link_targets.at[i], i);
}

void reference_sample(reference *out, const plain_graph *graph, const rh_schema *schema,
                      const recipe *r)
{
    *out = (reference){.recipe = r, .type_count = rh_schema_type_count(schema)};
    reference_set_types(out, graph, schema);
    if (r->options.seed_kind == RH_EDGE)
        add_links(out);
    for (size_t i = 0; r->options.seed_kind == RH_NODE && i < r->seeds.count; i++)
        if (is_disjoint(out))
            reference_add_end(out, out->seed_type->index, r->ids[i], i);
        else
            append_node(out, out->seed_type->index, r->ids[i], 0);
    reference_add_labels(out);
    count_new(out, RH_NODE);

    bool ppr = r->options.draw == RH_DRAW_PPR;
    if (ppr)
        reference_add_ppr(out);
    for (size_t hop = 0; hop < r->options.hops; hop++) {
        for (int place = graph->node_type_count; !ppr && place < out->type_count; place++)
            for (int i = graph->node_type_count; i < out->type_count; i++)
                if (reference_place_of(out, i) == place)
                    expand(out, i, hop);
        count_new(out, RH_NODE);
        count_new(out, RH_EDGE);
    }
    if (r->options.subgraph == RH_SUBGRAPH_BIDIRECTIONAL)
        make_bidirectional(out);
    for (int i = graph->node_type_count; i < out->type_count; i++)
        if (r->options.subgraph == RH_SUBGRAPH_INDUCED)
            induce(out, i);
}

void reference_free(reference *ref)
{
    for (reference_type *type = ref->types; type < ref->types + ref->type_count; type++) {
        free_edges(type);
        free(type->num_sampled.at);
        free(type->trees.at);
        free(type->batch.at);
        reference_free_extras(type);
    }
    free(ref->seed_of_tree.at);
    free(ref->link_sources.at);
    free(ref->link_targets.at);
}
