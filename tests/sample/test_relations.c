/* Links with relations, negatives that corrupt one end, and listed weights of negatives. */
#include <math.h>
#include <stdlib.h>

#include "sample/reference.h"

/* So dense that many pairs have edges of several relations. The hub's graph is sparse elsewhere. */
enum { DENSE_NODES = 48, DENSE_EDGES = 700, HUB_NODES = 400, HUB_EDGES = 2000, LINKS = 12 };
enum { RELATIONS = 5, FORMS = 24 };

#define RELATION "edge_label"

static recipe r;
static plain_graph *plain;
static const plain_type *links;
static rh_id focus; /* The target of every second seed. */

static int64_t relation_of(rh_id edge)
{
    return *(const int32_t *)plain_row(plain_type_attr(links, RELATION), edge);
}

/* Stored edges, of which every fourth has another relation than its own. */
static void seed_triples(size_t hops, int64_t fanout, int form)
{
    recipe_init(&r, hops, fanout);
    r.options.seed_type = links->name;
    r.options.relation_attr = RELATION;
    r.seeds.relations = r.relations;
    r.key = (uint64_t)form + 100 * (uint64_t)test_rank();
    int64_t degree = links->offsets[focus + 1] - links->offsets[focus];
    for (int64_t i = 0; i < LINKS; i++) {
        int64_t pick = (int64_t)r.key * 7 + i * 31;
        rh_id edge =
            i % 2 ? pick % links->count : links->in_edges[links->offsets[focus] + pick % degree];
        r.relations[i] = (relation_of(edge) + (i % 4 == 3)) % RELATIONS;
        recipe_add_link(&r, links->sources[edge], links->targets[edge]);
    }
    if (links->source != links->target) {
        r.options.exclude_targets = true;
        r.options.reverse_type = "item__bought_by__user";
    }
}

static void check_exclusion(rh_graph *graph, int form)
{
    seed_triples(form % 2 ? 2 : 1, form % 4 < 2 ? 3 : -1, form);
    r.fanout[1] = 2;
    r.options.exclude_targets = true;
    r.options.subgraph = (rh_subgraph)(form % 3);
    r.options.disjoint = form % 5 == 1;
    r.options.mask_attr = form % 7 == 2 ? "edge_mask" : NULL;
    r.options.weight_attr = form % 7 == 3 ? "edge_weight" : NULL;
    if (form % 7 == 4) {
        r.options.time_attr = "edge_time";
        recipe_set_time(&r, 14);
    }
    if (form >= FORMS / 2 && r.options.subgraph != RH_SUBGRAPH_BIDIRECTIONAL)
        r.options.inverse_offset = 3;
    if (form % 8 == 7 && links->source != links->target)
        r.options.relation_attr = "user__buys__item." RELATION;
    assert_recipe_matches(graph, plain, &r);
}

static void check_negatives(rh_graph *graph, int form)
{
    seed_triples(0, 0, form);
    r.options.negatives = form % 5 == 4 ? RH_NEGATIVES_TRIPLET : RH_NEGATIVES_BINARY;
    r.options.corrupt = (rh_corrupt)(form % 5 % 4);
    r.options.negative_ratio = form % 5 == 4 ? 3 : 2.5;
    r.options.strict_negatives = form % 3 > 0;
    if (form / 6 == 2) {
        r.options.time_attr = "time";
        recipe_set_time(&r, 17);
    }
    r.options.negative_weight_attr = form / 6 == 3 ? "score" : NULL;
    assert_recipe_matches(graph, plain, &r);

    rh_batch *batch = recipe_sample(graph, &r);
    const rh_batch_links *made = rh_batch_describe(batch)->links;
    for (int64_t i = 0; i < (made->src_index ? LINKS : made->count); i++)
        ck_assert_int_eq(made->edge_label_type[i], r.relations[i % LINKS]);
    rh_batch_release(&batch);
}

static void check_forms(rh_graph *graph, void *user)
{
    int *turn = user;
    for (int form = getenv("RANKHOP_TEST_ALL") ? 0 : (*turn)++; form < FORMS;
         form += getenv("RANKHOP_TEST_ALL") ? 1 : 2) {
        check_exclusion(graph, form);
        check_negatives(graph, form);
    }
}

static const char *write_plain(plain_shape shape, int64_t nodes, int64_t edges)
{
    plain = plain_graph_create(shape, nodes, edges, 3);
    links = plain_graph_type(plain, shape == PLAIN_HETERO ? "user__buys__item" : "node__to__node");
    focus = shape == PLAIN_HUB ? 0 : links->targets[0];
    const char *path = test_path("graph");
    plain_graph_write(plain, path, 4, "random");
    return path;
}

START_TEST(batches_equal_the_reference)
{
    const char *path = _i == PLAIN_HUB ? write_plain(PLAIN_HUB, HUB_NODES, HUB_EDGES)
                                       : write_plain((plain_shape)_i, DENSE_NODES, DENSE_EDGES);
    int turn = 0;
    /* Replicated structure must not make a rank draw where it lacks the relations. */
    test_on_graph(&(test_setup){.replicate_structure = true}, path, check_forms, &turn);
    test_on_graph(&(test_setup){.layout = LAYOUT_STORAGE}, path, check_forms, &turn);
    plain_graph_destroy(plain);
}
END_TEST

static rh_id end_of(const rh_batch *batch, int end, int64_t link)
{
    const rh_batch_links *made = rh_batch_describe(batch)->links;
    return nodes_of(batch, NULL)->n_id[made->edge_label_index[end * made->count + link]];
}

static void check_loader(rh_graph *graph, bool listed)
{
    seed_triples(1, 2, 0);
    rh_loader_options options;
    rh_loader_options_init(&options, sizeof options);
    options.sampler = &r.options;
    options.seeds = listed ? &r.seeds : NULL;
    options.dealing = listed ? RH_DEALING_OWN : RH_DEALING_LOCAL;
    options.batch_size = listed ? 5 : 100;
    options.shuffle = true;
    rh_loader *loader = NULL;
    assert_ok(rh_loader_create(graph, &options, &loader));
    assert_ok(rh_loader_start(loader, 0, 0));
    int64_t seen = 0;
    for (int64_t step = 0; step < rh_loader_steps(loader); step++) {
        rh_batch *batch = NULL;
        assert_ok(rh_loader_next(loader, &batch));
        const rh_batch_info *info = rh_batch_describe(batch);
        for (int64_t i = 0; i < info->seed_count; i++, seen++) {
            rh_id at = info->input_id[i];
            ck_assert_int_eq(end_of(batch, 0, i), listed ? r.ids[at] : links->sources[at]);
            ck_assert_int_eq(info->links->edge_label_type[i],
                             listed ? r.relations[at] : relation_of(at));
        }
        rh_batch_release(&batch);
    }
    ck_assert_int_ge(seen, LINKS);
    assert_ok(rh_loader_destroy(&loader));
}

/* Listed weights draw what the attribute with the same values does, at their own end alone. */
static void check_listed_weights(rh_graph *graph)
{
    double weights[DENSE_NODES];
    for (rh_id id = 0; id < DENSE_NODES; id++)
        weights[id] = *(const float *)plain_row(plain_type_attr(plain->types, "score"), id);
    seed_triples(0, 0, 0);
    r.options.negatives = RH_NEGATIVES_BINARY;
    r.options.negative_ratio = 10;
    rh_batch *uniform = recipe_sample(graph, &r);
    r.options.negative_weight_attr = "score";
    rh_batch *weighted = recipe_sample(graph, &r);
    r.options.negative_weight_attr = NULL;
    for (int end = 0; end < 2; end++) {
        r.options.negative_source_weights = end == 0 ? weights : NULL;
        r.options.negative_target_weights = end == 1 ? weights : NULL;
        rh_batch *batch = recipe_sample(graph, &r);
        for (int64_t i = 0; i < 11 * LINKS; i++) {
            ck_assert_int_eq(end_of(batch, end, i), end_of(weighted, end, i));
            ck_assert_int_eq(end_of(batch, !end, i), end_of(uniform, !end, i));
        }
        rh_batch_release(&batch);
    }
    rh_batch_release(&uniform);
    rh_batch_release(&weighted);
}

static void check_uses(rh_graph *graph, void *user)
{
    (void)user;
    check_loader(graph, false);
    check_loader(graph, true);
    check_listed_weights(graph);
}

#define assert_refused(change, status, text)                                                       \
    do {                                                                                           \
        rh_batch *batch = NULL;                                                                    \
        seed_triples(1, 2, 0);                                                                     \
        r.options.negatives = RH_NEGATIVES_BINARY;                                                 \
        r.options.exclude_targets = true;                                                          \
        (change);                                                                                  \
        assert_fails(recipe_try(graph, &r, &batch), status, text);                                 \
    } while (0)

static void check_refusals(rh_graph *graph, void *user)
{
    (void)user;
    rh_sampler_options *options = &r.options;
    bool last = test_rank() == test_size() - 1;
    assert_refused(r.relations[1] = last ? -1 : 0, RH_ERR_RANGE, "the relation -1");
    assert_refused(r.relations[1] = last ? 1 << 24 : 0, RH_ERR_RANGE, "from 0 to 16777215");
    assert_refused((r.relations[0] = 2, options->inverse_offset = 1), RH_ERR_RANGE,
                   "inverse_offset");
    assert_refused(r.seeds.relations = last ? NULL : r.relations, RH_ERR_ARGUMENT,
                   "their relations");
    assert_refused(options->relation_attr = NULL, RH_ERR_ARGUMENT, "need relation_attr");
    assert_refused(options->relation_attr = "edge_when", RH_ERR_ARGUMENT, "not an integer");
    assert_refused(options->relation_attr = "y", RH_ERR_NOT_FOUND, "relation_attr");
    assert_refused((options->inverse_offset = 3, options->subgraph = RH_SUBGRAPH_BIDIRECTIONAL),
                   RH_ERR_ARGUMENT, "inverse_offset");
    assert_refused(
        (options->corrupt = RH_CORRUPT_EITHER, options->negatives = RH_NEGATIVES_TRIPLET),
        RH_ERR_ARGUMENT, "corrupt needs binary");
    assert_refused(options->corrupt = last ? RH_CORRUPT_EITHER : RH_CORRUPT_SOURCE, RH_ERR_MISMATCH,
                   "corrupt");

    double weights[DENSE_NODES] = {0};
    assert_refused(options->negative_source_weights = weights, RH_ERR_ARGUMENT, "add up to 0");
    weights[5] = last ? 2 : 1;
    assert_refused(options->negative_source_weights = weights, RH_ERR_MISMATCH,
                   "negative_source_weights");
    assert_refused(
        (options->negative_source_weights = weights, options->corrupt = RH_CORRUPT_TARGET),
        RH_ERR_ARGUMENT, "whose sources are drawn");
    weights[5] = last ? NAN : 1;
    assert_refused(options->negative_target_weights = weights, RH_ERR_ARGUMENT, "node 5 is nan");
}

START_TEST(loaders_weights_and_refusals)
{
    const char *path = write_plain(PLAIN_RANDOM, DENSE_NODES, DENSE_EDGES);
    on_both_transports(path, check_uses, NULL);
    test_on_graph(&(test_setup){0}, path, check_refusals, NULL);
    plain_graph_destroy(plain);
}
END_TEST

static void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, batches_equal_the_reference, PLAIN_RANDOM, PLAIN_HUB + 1);
    tcase_add_test(tests, loaders_weights_and_refusals);
}

int main(int argc, char **argv)
{
    return test_main(argc, argv, "3", add_tests);
}
