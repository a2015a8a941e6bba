/* Chi-square tests of what is drawn. Keys are fixed, so no outcome is left to chance. */
#include <math.h>

#include "sample/pick.h"
#include "sample/recipe.h"
#include "util/random.h"

/* Each of the first STARS nodes has an edge from each of the SPOKES after them. Every node has a
 * score, and the last has an edge from WIDE others. */
enum { STARS = 500, SPOKES = 6, WIDE = 130, NODES = STARS + SPOKES + 1, KEYS = 20 };
enum { STAR_EDGES = STARS * SPOKES, EDGES = STAR_EDGES + WIDE, MAX_CELLS = 1024 };

static const double spoke_weights[SPOKES] = {1, 0, 2, 0.5, 4, 2.5};
static const int64_t spoke_times[SPOKES] = {5, 9, 1, 3, 7, 3};
static recipe r;

typedef struct tally {
    double observed[MAX_CELLS];
    double chance[MAX_CELLS]; /* In proportion. */
} tally;

/* The statistic is made nearly normal by the rule of Wilson and Hilferty. It must lie within four
 * deviations either way: draws that are too even are not independent. */
static void assert_fits(const tally *t, const char *what)
{
    double count = 0;
    double mass = 0;
    for (int i = 0; i < MAX_CELLS; i++) {
        count += t->observed[i];
        mass += t->chance[i];
    }
    double statistic = 0;
    double freedom = -1;
    for (int i = 0; i < MAX_CELLS; i++) {
        double expected = count * t->chance[i] / mass;
        if (expected == 0 && t->observed[i] > 0)
            ck_abort_msg("%s: the impossible outcome %d was drawn", what, i);
        statistic += expected > 0 ? pow(t->observed[i] - expected, 2) / expected : 0;
        freedom += expected > 0;
    }
    double variance = 2 / (9 * freedom);
    double deviations = (cbrt(statistic / freedom) - (1 - variance)) / sqrt(variance);
    ck_assert_msg(count >= 5 * freedom && fabs(deviations) < 4,
                  "%s: chi-square %g on %g degrees of freedom, from %g draws", what, statistic,
                  freedom, count);
}

static void seed_stars(int64_t fanout)
{
    recipe_init(&r, 1, fanout);
    for (rh_id star = 0; star < STARS; star++)
        recipe_add_node(&r, star);
}

/* Each seed's spokes: as a bit set, or if ordered as digits. */
static void draw_outcomes(rh_graph *graph, bool ordered, int outcomes[KEYS][STARS])
{
    for (r.key = 0; r.key < KEYS; r.key++) {
        rh_batch *batch = recipe_sample(graph, &r);
        const rh_batch_edges *edges = edges_of(batch, NULL);
        ck_assert_int_eq(edges->count, STARS * r.fanout[0]);
        memset(outcomes[r.key], 0, sizeof *outcomes);
        for (int64_t i = 0; i < edges->count; i++) {
            int *outcome = &outcomes[r.key][edges->edge_index[edges->count + i]];
            int spoke = (int)(edges->e_id[i] % SPOKES);
            *outcome = ordered ? *outcome * SPOKES + spoke : *outcome | 1 << spoke;
        }
        rh_batch_release(&batch);
    }
}

static void assert_outcomes_fit(rh_graph *graph, bool ordered, tally *t, const char *what)
{
    static int outcomes[KEYS][STARS];
    draw_outcomes(graph, ordered, outcomes);
    for (int i = 0; i < KEYS * STARS; i++)
        t->observed[outcomes[i / STARS][i % STARS]]++;
    assert_fits(t, what);
}

static tally subsets_of(unsigned allowed, int size)
{
    tally t = {0};
    for (unsigned bits = 0; bits < 1 << SPOKES; bits++)
        t.chance[bits] = (bits & ~allowed) == 0 && __builtin_popcount(bits) == size;
    return t;
}

/* Two draws in order, from the spokes that are allowed. */
static tally pairs_of(unsigned allowed, bool weighted, bool replace)
{
    double weights[SPOKES];
    double total = 0;
    for (int i = 0; i < SPOKES; i++)
        total += weights[i] = !(allowed >> i & 1) ? 0 : weighted ? spoke_weights[i] : 1;
    tally t = {0};
    for (int a = 0; a < SPOKES; a++)
        for (int b = 0; b < SPOKES; b++)
            if (replace || a != b)
                t.chance[a * SPOKES + b] =
                    weights[a] * weights[b] / (total - (replace ? 0 : weights[a]));
    return t;
}

static void check_subsets(rh_graph *graph)
{
    for (int size = 1; size < SPOKES; size++) {
        seed_stars(size);
        tally t = subsets_of(0x3f, size);
        assert_outcomes_fit(graph, false, &t, "subsets");
    }
    seed_stars(2);
    r.options.replace = true;
    tally t = pairs_of(0x3f, false, true);
    assert_outcomes_fit(graph, true, &t, "replacement");

    seed_stars(3);
    r.options.disjoint = true;
    memset(r.ids, 0, sizeof r.ids);
    t = subsets_of(0x3f, 3);
    assert_outcomes_fit(graph, false, &t, "trees of one node");
}

/* The stars share their spokes, so they all take the same ones, and each key is one trial. */
static void check_labor(rh_graph *graph)
{
    seed_stars(2);
    r.seeds.count = 8;
    r.options.draw = RH_DRAW_LABOR;
    rh_sampler *sampler = NULL;
    assert_ok(rh_sampler_create(graph, &r.options, &sampler));
    tally t = subsets_of(0x3f, 2);
    for (uint64_t key = 0; key < 300; key++) {
        rh_batch *batch = NULL;
        assert_ok(rh_sample(sampler, &r.seeds, key, &batch));
        const rh_id *e_id = edges_of(batch, NULL)->e_id;
        t.observed[nodes_of(batch, NULL)->count == 8 + 2
                       ? 1 << e_id[0] % SPOKES | 1 << e_id[1] % SPOKES
                       : 0]++;
        rh_batch_release(&batch);
    }
    assert_fits(&t, "labor");
    rh_sampler_destroy(&sampler);
}

static void check_independence(rh_graph *graph)
{
    static int outcomes[KEYS][STARS];
    seed_stars(1);
    draw_outcomes(graph, true, outcomes);
    tally keys = pairs_of(0x3f, false, true);
    tally nodes = keys;
    for (int key = 0; key < KEYS; key += 2) {
        for (int star = 0; star < STARS; star += 2) {
            keys.observed[outcomes[key][star] * SPOKES + outcomes[key + 1][star]]++;
            nodes.observed[outcomes[key][star] * SPOKES + outcomes[key][star + 1]]++;
        }
    }
    assert_fits(&keys, "one node under two keys");
    assert_fits(&nodes, "two nodes under one key");
}

static void check_epochs(rh_graph *graph)
{
    seed_stars(1);
    rh_loader_options options;
    rh_loader_options_init(&options, sizeof options);
    options.sampler = &r.options;
    options.seeds = &r.seeds;
    options.dealing = RH_DEALING_OWN;
    rh_loader *loader = NULL;
    assert_ok(rh_loader_create(graph, &options, &loader));
    tally t = pairs_of(0x3f, false, true);
    for (uint64_t epoch = 0; epoch < 8; epoch += 2) {
        rh_batch *batches[2];
        for (uint64_t i = 0; i < 2; i++) {
            assert_ok(rh_loader_start(loader, epoch + i, 0));
            assert_ok(rh_loader_next(loader, &batches[i]));
        }
        const rh_id *first = edges_of(batches[0], NULL)->e_id;
        const rh_id *second = edges_of(batches[1], NULL)->e_id;
        for (int star = 0; star < STARS; star++)
            t.observed[first[star] % SPOKES * SPOKES + second[star] % SPOKES]++;
        rh_batch_release(&batches[0]);
        rh_batch_release(&batches[1]);
    }
    assert_fits(&t, "one node in two epochs");
    assert_ok(rh_loader_destroy(&loader));
}

/* Pairs of edges, by their groups of five, among more than fit in a word. */
static void check_wide_node(rh_graph *graph)
{
    recipe_init(&r, 1, 2);
    r.options.disjoint = true;
    for (int i = 0; i < MAX_SEEDS; i++)
        recipe_add_node(&r, NODES - 1);
    tally t = {0};
    for (int a = 0; a < WIDE; a++)
        for (int b = 0; b < a; b++)
            t.chance[a / 5 * (WIDE / 5) + b / 5]++;
    for (r.key = 0; r.key < 4; r.key++) {
        rh_batch *batch = recipe_sample(graph, &r);
        const rh_id *e_id = edges_of(batch, NULL)->e_id;
        for (int i = 0; i < MAX_SEEDS; i++, e_id += 2) {
            rh_id a = (e_id[0] - STAR_EDGES) / 5;
            rh_id b = (e_id[1] - STAR_EDGES) / 5;
            t.observed[e_id[0] == e_id[1] ? MAX_CELLS - 1
                       : a > b            ? a * (WIDE / 5) + b
                                          : b * (WIDE / 5) + a]++;
        }
        rh_batch_release(&batch);
    }
    assert_fits(&t, "a wide node");
}

static void check_times_and_weights(rh_graph *graph)
{
    seed_stars(2);
    r.options.time_attr = "edge_time";
    recipe_set_time(&r, 7);
    tally t = subsets_of(0x3d, 2);
    assert_outcomes_fit(graph, false, &t, "times");

    static const unsigned allowed[] = {0x3f, 0x2d, 0x29};
    for (int form = 0; form < 6; form++) {
        seed_stars(2);
        r.options.weight_attr = "edge_weight";
        r.options.replace = form % 2;
        if (form >= 2) {
            r.options.time_attr = "edge_time";
            recipe_set_time(&r, 6);
        }
        r.options.time_window = form >= 4 ? &(int64_t){3} : NULL;
        t = pairs_of(allowed[form / 2], true, form % 2);
        assert_outcomes_fit(graph, true, &t, "weights");
    }
}

static double score_of(rh_id node)
{
    return (double)(node % 4);
}

/* Every seed runs from a spoke, so a strict triplet cannot end at a star or at the spoke. */
static void check_negatives(rh_graph *graph)
{
    for (int form = 0; form < 4; form++) {
        bool triplet = form / 2;
        recipe_init(&r, 0, 0);
        for (int i = 0; i < 100; i++)
            recipe_add_link(&r, STARS, 0);
        r.options.negatives = triplet ? RH_NEGATIVES_TRIPLET : RH_NEGATIVES_BINARY;
        r.options.strict_negatives = triplet;
        r.options.negative_ratio = triplet ? 3 : 100;
        r.options.negative_weight_attr = form % 2 ? "score" : NULL;
        tally ends[2] = {0};
        for (rh_id node = triplet ? STARS + 1 : 0; node < NODES; node++)
            ends[0].chance[node] = ends[1].chance[node] = form % 2 ? score_of(node) : 1;

        rh_batch *batch = recipe_sample(graph, &r);
        const rh_batch_links *links = rh_batch_describe(batch)->links;
        const rh_id *n_id = nodes_of(batch, NULL)->n_id;
        for (int i = 0; triplet && i < 300; i++)
            ends[0].observed[n_id[links->dst_neg_index[i]]]++;
        for (int end = 0; end < 2; end++)
            for (int64_t i = 100; i < links->count; i++)
                ends[end].observed[n_id[links->edge_label_index[end * links->count + i]]]++;
        for (int end = 0; end < 2 - triplet; end++)
            assert_fits(&ends[end], "negatives");
        rh_batch_release(&batch);
    }
}

static void check_all(rh_graph *graph, void *user)
{
    (void)user;
    check_subsets(graph);
    check_labor(graph);
    check_independence(graph);
    check_epochs(graph);
    check_wide_node(graph);
    check_times_and_weights(graph);
    check_negatives(graph);
}

START_TEST(draws_follow_their_distributions)
{
    static int64_t ends[2][EDGES];
    static int64_t times[EDGES];
    static double weights[EDGES];
    static double scores[NODES];
    for (int i = 0; i < EDGES; i++) {
        ends[0][i] = i < STAR_EDGES ? STARS + i % SPOKES : i - STAR_EDGES;
        ends[1][i] = i < STAR_EDGES ? i / SPOKES : NODES - 1;
        times[i] = spoke_times[i % SPOKES];
        weights[i] = spoke_weights[i % SPOKES];
    }
    for (rh_id node = 0; node < NODES; node++)
        scores[node] = score_of(node);
    named_array arrays[] = {{"edge_index", RH_INT64, EDGES, ends},
                            {"edge_time", RH_INT64, EDGES, times},
                            {"edge_weight", RH_FLOAT64, EDGES, weights},
                            {"score", RH_FLOAT64, NODES, scores},
                            {0}};
    test_on_graph(&(test_setup){0}, write_arrays("stars", arrays, 2), check_all, NULL);
}
END_TEST

/* Ids in a progression are the hard case for a cheap hash. A stride of 0 makes parallel edges. */
START_TEST(labor_is_uniform_on_regular_ids)
{
    static const uint64_t strides[] = {1, 3, 1 << 16, 1 << 22, UINT64_C(1) << 32, 0};
    uint32_t sources[RH_I_LABOR_CANDIDATES];
    for (size_t i = 0; i < RH_I_LABOR_CANDIDATES; i++)
        sources[i] = rh_i_labor_source(i * strides[_i]);
    uint64_t picks[4];
    tally subsets = {0};
    tally places = {0};
    for (int i = 0; i < MAX_CELLS; i++) {
        subsets.chance[i] = __builtin_popcount((unsigned)i) == 4;
        places.chance[i] = 1;
    }
    for (uint64_t trial = 0; trial < 100000; trial++) {
        uint64_t key = rh_i_subkey((uint64_t)test_rank(), trial);
        rh_i_pick_labor(key, sources, 10, 4, picks);
        subsets.observed[1 << picks[0] | 1 << picks[1] | 1 << picks[2] | 1 << picks[3]]++;
        if (trial % 5 == 0) {
            rh_i_pick_labor(key, sources, RH_I_LABOR_CANDIDATES, 1, picks);
            places.observed[picks[0]]++;
        }
    }
    if (strides[_i] > 0)
        assert_fits(&subsets, "4 of 10");
    assert_fits(&places, "1 of the most");
}
END_TEST

static void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, labor_is_uniform_on_regular_ids, 0, 6);
    tcase_add_test(tests, draws_follow_their_distributions);
}

int main(int argc, char **argv)
{
    return test_main(argc, argv, "2", add_tests);
}
