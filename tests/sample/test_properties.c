/* Random options on random graphs, under every layout. Each batch must equal the serial
 * reference's, so all layouts give the same bytes. */
#include <stdlib.h>

#include "sample/reference.h"
#include "sample/sampler.h"
#include "util/random.h"

typedef struct trial {
    const plain_graph *plain;
    uint64_t seed;
    int samplers;
    bool in_turn; /* They take out-edges, PageRank and anchors in turn, and not by chance. */
} trial;

static size_t below(rh_i_random *random, size_t bound)
{
    return rh_i_random_below(random, bound);
}

static bool one_in(rh_i_random *random, size_t odds)
{
    return below(random, odds) == 0;
}

#define ANY(random, array) ((array)[below(random, RH_I_COUNT_OF(array))])

static void choose_fanout(recipe *r, bool hetero, rh_i_random *random)
{
    static const int64_t counts[] = {-1, 0, 1, 2, 2, 3, 3, 5, 35};
    recipe_init(r, one_in(random, 16) ? 0 : 1 + below(random, MAX_HOPS), 0);
    for (size_t hop = 0; hop < r->options.hops; hop++) {
        r->fanout[hop] = hop < 2 ? ANY(random, counts) : 2;
        r->type_counts[hop] = (int64_t)below(random, 4) - 1;
    }
    r->type_fanout = (rh_fanout){hetero ? "item__bought_by__user" : "node__to__node",
                                 r->type_counts, r->options.hops};
    r->options.type_fanouts = &r->type_fanout;
    r->options.type_fanout_count = r->options.hops > 0 && one_in(random, 3);
}

static void choose_rules(recipe *r, rh_i_random *random)
{
    static const char *const times[] = {NULL, NULL, NULL, "time", "edge_time", "edge_when"};
    rh_sampler_options *options = &r->options;
    options->time_attr = ANY(random, times);
    options->disjoint = one_in(random, 4);
    options->mask_attr = one_in(random, 4) ? "edge_mask" : NULL;
    options->subgraph = one_in(random, 2) ? (rh_subgraph)below(random, 3) : RH_SUBGRAPH_DIRECTIONAL;
    if (options->time_attr) {
        r->window = (double)below(random, 40) / 4;
        options->time_window = one_in(random, 3) ? &r->window : NULL;
        options->window_dtype = RH_FLOAT64;
        options->strict_time = one_in(random, 2);
        options->temporal = one_in(random, 3) ? RH_TEMPORAL_LAST : RH_TEMPORAL_UNIFORM;
    }
    if (options->temporal == RH_TEMPORAL_UNIFORM) {
        options->replace = one_in(random, 3);
        options->weight_attr = one_in(random, 3) ? "edge_weight" : NULL;
        if (!options->replace && !options->weight_attr && one_in(random, 2))
            options->draw = RH_DRAW_LABOR;
    }
    options->degrees = !options->time_attr && one_in(random, 2);
    options->degree_weight_attr = options->degrees && one_in(random, 2) ? "edge_when" : NULL;
}

static void choose_links(recipe *r, bool hetero, rh_i_random *random)
{
    static const char *const types[] = {"user__buys__item", "user__follows__user"};
    static const double ratios[] = {0.3, 1, 2.5};
    rh_sampler_options *options = &r->options;
    options->seed_kind = RH_EDGE;
    options->seed_type = hetero ? ANY(random, types) : "node__to__node";
    options->exclude_targets = one_in(random, 2);
    if (options->exclude_targets && options->seed_type == types[0] && !one_in(random, 4))
        options->reverse_type = "item__bought_by__user";
    options->negatives = (rh_negatives)below(random, 3);
    if (options->negatives == RH_NEGATIVES_NONE)
        return;
    options->negative_ratio = options->negatives == RH_NEGATIVES_BINARY
                                  ? ANY(random, ratios)
                                  : (double)(1 + below(random, 3));
    options->strict_negatives = one_in(random, 2);
    options->negative_weight_attr = one_in(random, 3) ? "score" : NULL;
}

/* PageRank, in place of the options that it does not take. */
static void choose_ppr(recipe *r, rh_i_random *random)
{
    static const int64_t counts[] = {-1, 1, 4, 40};
    rh_sampler_options *options = &r->options;
    options->draw = RH_DRAW_PPR;
    options->hops = r->type_fanout.hops = 1;
    options->type_fanout_count *= strcmp(r->type_fanout.edge_type, "node__to__node") != 0;
    r->fanout[0] = ANY(random, counts);
    r->type_counts[0] = 0;
    options->ppr_alpha = one_in(random, 2) ? 0.4 : 0;
    options->ppr_eps = one_in(random, 4) ? 0 : 0.003;
    options->subgraph = one_in(random, 3) ? RH_SUBGRAPH_INDUCED : RH_SUBGRAPH_DIRECTIONAL;
    options->time_attr = options->weight_attr = NULL;
    options->time_window = NULL;
    options->strict_time = options->replace = false;
    options->temporal = RH_TEMPORAL_UNIFORM;
}

static void choose_kind(recipe *r, bool hetero, rh_i_random *random)
{
    rh_sampler_options *options = &r->options;
    options->direction = one_in(random, 3) ? RH_DIRECTION_OUT : RH_DIRECTION_IN;
    if (one_in(random, 6))
        choose_ppr(r, random);
    if (hetero && strcmp(options->seed_type, "user") == 0 && one_in(random, 2)) {
        options->positive_type = one_in(random, 2) ? "user__buys__item" : "user__follows__user";
        options->max_positives = below(random, 3);
    }
}

static void choose_options(recipe *r, rh_graph *graph, bool hetero, rh_i_random *random)
{
    static const char *const attrs[2][6] = {{"x", "big", "cube", "half", "edge_attr", "edge_label"},
                                            {"user.x", "item.cube", "tag.x", "none.x",
                                             "user__buys__item.edge_attr",
                                             "user__follows__user.edge_label"}};
    static const char *const types[] = {"user", "item"};
    choose_fanout(r, hetero, random);
    choose_rules(r, random);
    r->options.seed_type = hetero ? ANY(random, types) : "node";
    if (one_in(random, 2))
        choose_links(r, hetero, random);
    choose_kind(r, hetero, random);
    for (size_t i = below(random, MAX_FETCHED + 1); i > 0; i--) {
        recipe_add_attr(r, graph, ANY(random, attrs[hetero]));
        const rh_attr **added = &r->attrs[r->options.attr_count - 1];
        if (rh_attr_describe(*added)->dtype == RH_FLOAT32 && one_in(random, 3))
            assert_ok(rh_attr_as(*added, RH_FLOAT64, added));
    }
}

static void choose_times(recipe *r, rh_i_random *random)
{
    bool own = r->options.seed_kind == RH_NODE && strcmp(r->options.time_attr, "time") == 0;
    if (own && one_in(random, 2))
        return;
    r->seeds.times = r->times;
    r->seeds.time_dtype = one_in(random, 2) ? RH_INT64 : RH_FLOAT64;
    for (size_t i = 0; i < r->seeds.count; i++) {
        int64_t quarters = 28 + (int64_t)below(random, 56);
        r->times[i] = (double)quarters / 4;
        if (r->seeds.time_dtype == RH_INT64)
            memcpy(&r->times[i], &(int64_t){quarters / 4}, sizeof(int64_t));
    }
}

/* Most links are stored edges, which gives exclusion something to do. */
static void add_link(recipe *r, const plain_graph *plain, rh_i_random *random)
{
    const plain_type *type = plain_graph_type(plain, r->options.seed_type);
    size_t edge = below(random, (size_t)type->count);
    rh_id stranger = (rh_id)below(random, (size_t)plain->types[type->source].count);
    r->labels[2 * r->seeds.count] = (int16_t)(edge + 1);
    r->labels[2 * r->seeds.count + 1] = -3;
    recipe_add_link(r, one_in(random, 5) ? stranger : type->sources[edge], type->targets[edge]);
}

static void choose_seeds(recipe *r, const plain_graph *plain, rh_i_random *random)
{
    static const size_t counts[] = {0, 1, 5, 5, 12};
    bool links = r->options.seed_kind == RH_EDGE;
    size_t nodes = (size_t)plain_graph_type(plain, r->options.seed_type)->count;
    r->key = rh_i_random_bits(random);
    rh_seeds_init(&r->seeds, sizeof r->seeds);
    r->seeds.ids = r->ids;
    for (size_t i = ANY(random, counts); i > 0; i--) {
        if (links)
            add_link(r, plain, random);
        else
            recipe_add_node(r, r->seeds.count > 0 && one_in(random, 6)
                                   ? r->ids[0]
                                   : (rh_id)below(random, nodes));
    }
    if (links && one_in(random, 2)) {
        r->seeds.labels = r->labels;
        r->seeds.label_dtype = RH_INT16;
        r->seeds.label_width = 2;
    }
    if (r->options.time_attr)
        choose_times(r, random);
}

/* No test can hold the 2^32 edges that would make a plan choose this itself. */
static void force_wide_records(const rh_sampler *sampler)
{
    const rh_i_plan *plan = rh_i_sampler_plan(sampler);
    for (int i = 0; i < plan->type_count; i++)
        plan->types[i].wide = true;
}

static bool has_turn(const rh_sampler_options *options, int turn)
{
    const bool uses[] = {options->direction == RH_DIRECTION_OUT && options->draw != RH_DRAW_PPR,
                         options->draw == RH_DRAW_PPR, options->positive_type != NULL};
    return options->hops > 0 && options->fanout[0] != 0 && uses[turn % 3];
}

/* The ranks share options, and each has its own seeds, keys and threads. */
static void try_samplers(rh_graph *graph, void *user)
{
    static recipe r;
    const trial *t = user;
    rh_i_random shared = {t->seed};
    rh_i_random own = {rh_i_subkey(t->seed, (uint64_t)test_rank())};
    for (int i = 0; i < t->samplers; i++) {
        do
            choose_options(&r, graph, t->plain->node_type_count > 1, &shared);
        while (t->in_turn && !has_turn(&r.options, i));
        r.options.threads = (int)below(&own, 3);
        rh_sampler *sampler = NULL, *on_storage = NULL;
        assert_ok(rh_sampler_create(graph, &r.options, &sampler));
        r.options.sample_on = RH_SAMPLE_ON_STORAGE;
        if (rh_world_describe(rh_graph_world(graph))->role == RH_ROLE_COMPUTE)
            assert_ok(rh_sampler_create(graph, &r.options, &on_storage));
        if (one_in(&own, 4))
            force_wide_records(sampler);
        for (int repeat = 0; repeat < 2; repeat++) {
            choose_seeds(&r, t->plain, &own);
            reference ref;
            reference_sample(&ref, t->plain, rh_graph_schema(graph), &r);
            rh_batch *batch = NULL;
            assert_ok(rh_sample(sampler, &r.seeds, r.key, &batch));
            assert_batch_is(batch, &ref);
            rh_batch_release(&batch);
            if (on_storage) {
                assert_ok(rh_sample(on_storage, &r.seeds, r.key, &batch));
                assert_batch_is(batch, &ref);
                rh_batch_release(&batch);
            }
            reference_free(&ref);
        }
        rh_sampler_destroy(&sampler);
        rh_sampler_destroy(&on_storage);
    }
}

static test_setup choose_setup(int layout, rh_i_random *random)
{
    static const size_t caps[] = {0, 0, 0, 2000};
    return (test_setup){.layout = (test_layout)layout,
                        .storage_ranks = 1 + (int)below(random, (size_t)test_size() - 1),
                        .round_bytes = ANY(random, caps),
                        .load = (rh_load)below(random, 2),
                        .share = one_in(random, 8) ? RH_SHARE_HOST : RH_SHARE_RANK,
                        .replicate_structure = one_in(random, 6)};
}

/* RANKHOP_TEST_SEED tries other cases. */
static uint64_t first_seed(void)
{
    const char *text = getenv("RANKHOP_TEST_SEED");
    return rh_i_subkey(text ? strtoull(text, NULL, 10) : 0, (uint64_t)test_size());
}

/* The loop's index is the number of parts. */
START_TEST(every_batch_equals_the_reference)
{
    static const char *const methods[] = {"random", "range", "auto", "stream"};
    rh_i_random random = {rh_i_subkey(first_seed(), (uint64_t)_i)};
    plain_shape shape = (plain_shape)((_i + test_size()) % 3);
    plain_graph *plain = plain_graph_create(shape, 150, 600, rh_i_random_bits(&random));
    const char *path = test_path("parts-%d", _i);
    plain_graph_write(plain, path, _i, ANY(&random, methods));
    for (int layout = 0; layout < LAYOUT_COUNT; layout++) {
        test_setup setup = choose_setup(layout, &random);
        trial t = {plain, rh_i_random_bits(&random), test_size() == 1 ? 25 : 3, false};
        test_on_graph(&setup, path, try_samplers, &t);
    }
    plain_graph_destroy(plain);
}
END_TEST

START_TEST(out_edges_pagerank_and_anchors_equal_it_on_any_ranks)
{
    rh_i_random random = {first_seed()};
    plain_graph *plain = plain_graph_create(PLAIN_HETERO, 150, 600, rh_i_random_bits(&random));
    const char *path = test_path("in-turn");
    plain_graph_write(plain, path, 3, "random");
    const test_layout layouts[] = {LAYOUT_COLLECTIVE, LAYOUT_STORAGE};
    for (size_t i = 0; i < RH_I_COUNT_OF(layouts); i++) {
        test_setup setup = choose_setup((int)layouts[i], &random);
        trial t = {plain, rh_i_random_bits(&random), 3, true};
        test_on_graph(&setup, path, try_samplers, &t);
    }
    plain_graph_destroy(plain);
}
END_TEST

static void add_tests(TCase *tests)
{
    tcase_add_test(tests, out_edges_pagerank_and_anchors_equal_it_on_any_ranks);
    tcase_add_loop_test(tests, every_batch_equals_the_reference, 1, 8);
}

int main(int argc, char **argv)
{
    return test_main(argc, argv, "1 2 3 4 5", add_tests);
}
