/* Samplers of the caller's own, on every layout. */
#include <stdlib.h>

#include "sample/batch_builder.h"
#include "sample/reference.h"

enum { NODES = 120, EDGES = 700, MOST = 4096 };

#define BUYS "user__buys__item"
#define FOLLOWS "user__follows__user"

typedef struct trial {
    const plain_graph *plain;
    rh_graph *graph;
    recipe r;
    int failure;
    int calls;
    rh_batch_builder *kept;
    list nodes, edge_ids; /* What the function has added, by id. */
} trial;

static void begin(trial *t, rh_graph *graph, const plain_graph *plain, rh_sample_fn function)
{
    *t = (trial){.plain = plain, .graph = graph};
    recipe_init(&t->r, 0, 0);
    t->r.options.seed_type = "user";
    t->r.options.sample_fn = function;
    t->r.options.sample_user = t;
    t->r.key = 11 + (uint64_t)test_rank();
    for (int i = 0; i < 3 * test_rank(); i++) /* One rank has none. */
        recipe_add_node(&t->r, (i * i + test_rank()) % 40);
}

static void end(trial *t, rh_batch *batch)
{
    rh_batch_release(&batch);
    free(t->nodes.at);
    free(t->edge_ids.at);
}

static const reference_type *type_in(const reference *ref, const char *name)
{
    const reference_type *type = ref->types;
    while (strcmp(type->info->name, name) != 0)
        type++;
    return type;
}

/* Draw, and compare with the reference's one hop from the same nodes. */
static const rh_drawn *checked_draw(trial *t, rh_batch_builder *builder, uint64_t key,
                                    uint64_t draw, const rh_id *ids, const int64_t *trees,
                                    size_t count, int64_t fanout)
{
    static recipe hop;
    recipe_init(&hop, 1, fanout);
    hop.options = t->r.options;
    hop.options.fanout = hop.fanout;
    hop.options.hops = 1;
    hop.options.disjoint = true;
    hop.options.subgraph = RH_SUBGRAPH_DIRECTIONAL;
    hop.key = rh_i_builder_draw_key(key, draw);
    for (size_t i = 0; i < count; i++) {
        recipe_add_node(&hop, ids[i]);
        hop.times[i] = trees ? t->r.times[trees[i]] : 0;
    }
    hop.seeds.times = t->r.seeds.times ? hop.times : NULL;
    hop.seeds.time_dtype = RH_FLOAT64;
    reference ref;
    reference_sample(&ref, t->plain, rh_graph_schema(t->graph), &hop);
    const reference_type *edges = type_in(&ref, FOLLOWS);

    const rh_drawn *drawn = NULL;
    assert_ok(rh_batch_builder_draw(builder, FOLLOWS, ids, trees, count, fanout, &drawn));
    ck_assert_int_eq(drawn->count, (int64_t)edges->ids.count);
    ck_assert_int_eq(drawn->offsets[count], drawn->count);
    for (int64_t i = 0; i < drawn->count; i++) {
        int64_t origin = edges->targets.at[i];
        ck_assert(drawn->offsets[origin] <= i && i < drawn->offsets[origin + 1]);
        ck_assert_int_eq(drawn->edge_ids[i], edges->ids.at[i]);
        ck_assert_int_eq(drawn->neighbors[i], edges->plain->sources[edges->ids.at[i]]);
    }
    reference_free(&ref);
    return drawn;
}

/* Some ranks look up while others draw, and not the same attribute. */
static void checked_lookup(const trial *t, rh_batch_builder *builder, const rh_id *ids,
                           size_t count)
{
    bool of_edges = test_rank() % 2 == 0;
    const char *type = of_edges ? BUYS : "user", *name = of_edges ? "edge_time" : "big";
    const rh_attr *attr = NULL;
    assert_ok((of_edges ? rh_graph_edge_attr : rh_graph_node_attr)(t->graph, type, name, &attr));
    int64_t rows[MOST];
    assert_ok(rh_batch_builder_lookup(builder, attr, ids, count, rows));
    const plain_attr *plain = plain_type_attr(plain_graph_type(t->plain, type), name);
    for (size_t i = 0; i < count; i++)
        ck_assert_mem_eq(&rows[i], plain_row(plain, ids[i]), sizeof *rows);
}

/* Branching walks from the seeds, as long as the rank's number. */
static rh_status walk(void *user, rh_batch_builder *builder, const rh_seeds *seeds, uint64_t key)
{
    trial *t = user;
    bool disjoint = t->r.options.time_attr != NULL;
    static int64_t trees[2][MOST], places[2][MOST], targets[MOST];
    const rh_id *ids = seeds->ids;
    size_t count = seeds->count;
    for (size_t i = 0; i < count; i++) {
        trees[0][i] = places[0][i] = (int64_t)i;
        list_add(&t->nodes, ids[i]);
    }
    for (int hop = 0, now = 0; hop < test_rank(); hop++, now = !now) {
        if (hop == test_rank() / 2)
            checked_lookup(t, builder, ids, count);
        const rh_drawn *drawn = checked_draw(t, builder, key, (uint64_t)hop, ids,
                                             disjoint ? trees[now] : NULL, count, hop ? 2 : -1);
        for (size_t node = 0; node < count; node++) {
            for (int64_t i = drawn->offsets[node]; i < drawn->offsets[node + 1]; i++) {
                trees[!now][i] = trees[now][node];
                targets[i] = places[now][node];
                list_add(&t->nodes, drawn->neighbors[i]);
                list_add(&t->edge_ids, drawn->edge_ids[i]);
            }
        }
        ids = drawn->neighbors;
        count = (size_t)drawn->count;
        assert_ok(rh_batch_builder_add_nodes(builder, "user", ids, disjoint ? trees[!now] : NULL,
                                             count, places[!now]));
        if (t->r.options.subgraph != RH_SUBGRAPH_INDUCED)
            assert_ok(rh_batch_builder_add_edges(builder, FOLLOWS, places[!now], targets,
                                                 drawn->edge_ids, count));
    }
    const rh_batch_nodes *nodes = NULL;
    assert_ok(rh_batch_builder_get_nodes(builder, "user", &nodes));
    ck_assert((nodes->batch != NULL) == disjoint);
    /* These are all known, and adding them moves the very arrays that are passed. */
    return rh_batch_builder_add_nodes(builder, "user", nodes->n_id, nodes->batch,
                                      (size_t)nodes->count, NULL);
}

static bool has(const int64_t *values, size_t count, int64_t value)
{
    while (count > 0 && values[count - 1] != value)
        count--;
    return count > 0;
}

static void assert_nodes_in_order(const trial *t, const rh_batch_nodes *nodes)
{
    int64_t count = 0;
    for (size_t i = 0; i < t->nodes.count; i++)
        if (i < t->r.seeds.count || !has(t->nodes.at, i, t->nodes.at[i]))
            ck_assert_int_eq(nodes->n_id[count++], t->nodes.at[i]);
    ck_assert_int_eq(nodes->count, count);
    ck_assert_int_eq(nodes->num_sampled[0], count);
}

/* Every edge joins its stored ends, within one tree, and has its own row. */
static void assert_edges_stored(const trial *t, const rh_batch *batch, bool either_way)
{
    const plain_type *plain = plain_graph_type(t->plain, FOLLOWS);
    const rh_batch_nodes *nodes = nodes_of(batch, "user");
    const rh_batch_edges *edges = edges_of(batch, FOLLOWS);
    for (int64_t i = 0; i < edges->count; i++) {
        int64_t source = edges->edge_index[i], target = edges->edge_index[edges->count + i];
        rh_id id = edges->e_id[i];
        bool turned = either_way && nodes->n_id[source] != plain->sources[id];
        ck_assert_int_eq(nodes->n_id[turned ? target : source], plain->sources[id]);
        ck_assert_int_eq(nodes->n_id[turned ? source : target], plain->targets[id]);
        ck_assert(!nodes->batch || nodes->batch[source] == nodes->batch[target]);
        ck_assert_mem_eq((const float *)rh_batch_rows(batch, 1) + 2 * i,
                         plain_row(plain_type_attr(plain, "edge_attr"), id), 2 * sizeof(float));
    }
    const plain_attr *big = plain_type_attr(plain_graph_type(t->plain, "user"), "big");
    for (int64_t i = 0; i < nodes->count; i++)
        ck_assert_mem_eq((const int64_t *)rh_batch_rows(batch, 0) + i,
                         plain_row(big, nodes->n_id[i]), 8);
}

static void assert_induced(const trial *t, const rh_batch *batch)
{
    const plain_type *plain = plain_graph_type(t->plain, FOLLOWS);
    const rh_batch_edges *edges = edges_of(batch, FOLLOWS);
    for (rh_id id = 0; id < plain->count; id++)
        ck_assert(has(edges->e_id, (size_t)edges->count, id) ==
                  (has(t->nodes.at, t->nodes.count, plain->sources[id]) &&
                   has(t->nodes.at, t->nodes.count, plain->targets[id])));
}

static void walk_under_options(rh_graph *graph, void *plain)
{
    enum { PLAIN, WEIGHTED, TIMED, INDUCED, BIDIRECTIONAL, VARIANTS };
    static trial t;
    for (int variant = PLAIN; variant < VARIANTS; variant++) {
        begin(&t, graph, plain, walk);
        rh_sampler_options *options = &t.r.options;
        recipe_add_attr(&t.r, graph, "user.big");
        recipe_add_attr(&t.r, graph, FOLLOWS ".edge_attr");
        options->replace = variant == WEIGHTED;
        options->weight_attr = variant == WEIGHTED ? "edge_weight" : NULL;
        options->mask_attr = variant == WEIGHTED ? "edge_mask" : NULL;
        options->subgraph = variant == INDUCED         ? RH_SUBGRAPH_INDUCED
                            : variant == BIDIRECTIONAL ? RH_SUBGRAPH_BIDIRECTIONAL
                                                       : RH_SUBGRAPH_DIRECTIONAL;
        if (variant == TIMED) {
            options->time_attr = "edge_when";
            t.r.seeds.times = t.r.times;
            t.r.seeds.time_dtype = RH_FLOAT64;
            for (size_t i = 0; i < t.r.seeds.count; i++)
                t.r.times[i] = 19.5 - 2 * (double)i;
        }
        rh_batch *batch = recipe_sample(graph, &t.r);
        const rh_batch_edges *edges = edges_of(batch, FOLLOWS);
        ck_assert((edges->count > 0) == (test_rank() > 0));
        assert_edges_stored(&t, batch, variant == BIDIRECTIONAL);
        if (variant != TIMED)
            assert_nodes_in_order(&t, nodes_of(batch, "user"));
        if (variant == INDUCED)
            assert_induced(&t, batch);
        for (size_t i = 0; variant < INDUCED && i < t.edge_ids.count; i++)
            ck_assert_int_eq(edges->e_id[i], t.edge_ids.at[i]);
        end(&t, batch);
    }
}

static void on_layouts(void (*body)(rh_graph *graph, void *plain), size_t count)
{
    static const test_setup setups[] = {{LAYOUT_COLLECTIVE, .round_bytes = 2000},
                                        {LAYOUT_STORAGE, .storage_ranks = 1},
                                        {LAYOUT_COLLECTIVE, .replicate_structure = true},
                                        {.layout = LAYOUT_THREADS}};
    plain_graph *plain = plain_graph_create(PLAIN_HETERO, NODES, EDGES, 3);
    plain_graph_write(plain, test_path("graph"), 5, "random");
    for (size_t i = 0; i < count; i++)
        test_on_graph(&setups[i], test_path("graph"), body, plain);
    plain_graph_destroy(plain);
}

START_TEST(ranks_take_different_steps_and_get_the_reference_s_draws)
{
    on_layouts(walk_under_options, 4);
}
END_TEST

static const struct {
    rh_status status;
    const char *text;
} failures[] = {{RH_ERR_IO, "sample_fn failed"}, {RH_ERR_LIMIT, "too far"},
                {RH_ERR_RANGE, "120"},           {RH_ERR_RANGE, "targets[0] is 77"},
                {RH_ERR_ARGUMENT, "need ids"},   {RH_ERR_ARGUMENT, "not disjoint"},
                {RH_ERR_RANGE, "120"},           {RH_ERR_STATE, "only through the steps"},
                {RH_ERR_NOT_FOUND, "sells"}};

/* The last rank fails in its third batch, while the others are still drawing. */
static rh_status fail_once(void *user, rh_batch_builder *builder, const rh_seeds *seeds,
                           uint64_t key)
{
    (void)key;
    trial *t = user;
    t->kept = builder;
    const rh_drawn *drawn = NULL;
    const int64_t zero = 0, bad = NODES;
    int64_t row = 0;
    if (t->calls++ != 2 || test_rank() < test_size() - 1) {
        rh_status status = RH_OK;
        for (int i = 0; i < 3 && status == RH_OK; i++)
            status =
                rh_batch_builder_draw(builder, FOLLOWS, seeds->ids, NULL, seeds->count, 2, &drawn);
        return status;
    }
    switch (t->failure) {
    case 0: return RH_ERR_IO;
    case 1: return rh_batch_builder_fail(builder, RH_ERR_LIMIT, "too far");
    case 2: rh_batch_builder_draw(builder, FOLLOWS, &bad, NULL, 1, 1, &drawn); break;
    case 3: rh_batch_builder_add_edges(builder, FOLLOWS, &zero, &(int64_t){77}, &zero, 1); break;
    case 4: rh_batch_builder_add_edges(builder, FOLLOWS, &zero, &zero, NULL, 1); break;
    case 5: rh_batch_builder_add_nodes(builder, "user", &zero, &zero, 1, NULL); break;
    case 6: rh_batch_builder_lookup(builder, t->r.attrs[0], &bad, 1, &row); break;
    case 7: return rh_lookup(t->r.attrs[0], &zero, 1, &row);
    default: rh_batch_builder_draw(builder, "sells", &zero, NULL, 1, 1, &drawn);
    }
    /* Neither a later step nor the result makes up for it. */
    assert_fails(rh_batch_builder_draw(builder, FOLLOWS, &zero, NULL, 1, 1, &drawn),
                 failures[t->failure].status, failures[t->failure].text);
    return RH_OK;
}

static void take(rh_loader *loader, int count)
{
    for (rh_batch *batch = NULL; count > 0; count--, rh_batch_release(&batch)) {
        assert_ok(rh_loader_next(loader, &batch));
        ck_assert_ptr_nonnull(batch);
    }
}

static void fail_in_a_loader(rh_graph *graph, void *plain)
{
    static trial t;
    begin(&t, graph, plain, fail_once);
    recipe_add_attr(&t.r, graph, "user.big");
    recipe_add_attr(&t.r, graph, FOLLOWS ".edge_attr");
    rh_loader_options options;
    rh_loader_options_init(&options, sizeof options);
    options.sampler = &t.r.options;
    options.batch_size = 5;
    rh_loader *loader = NULL;
    rh_batch *batch = NULL;
    for (t.failure = 0; t.failure < (int)RH_I_COUNT_OF(failures); t.failure++) {
        t.calls = 0;
        options.prefetch = (t.failure + test_rank()) % 3;
        assert_ok(rh_loader_create(graph, &options, &loader));
        assert_ok(rh_loader_start(loader, 0, 0));
        take(loader, 2);
        assert_fails(rh_loader_next(loader, &batch), failures[t.failure].status,
                     failures[t.failure].text);
        assert_ok(rh_loader_start(loader, 0, 3));
        take(loader, 1); /* The epoch is then left, with functions under way. */
        assert_ok(rh_loader_destroy(&loader));
    }

    rh_sampler *sampler = NULL;
    assert_ok(rh_sampler_create(graph, &t.r.options, &sampler));
    assert_ok(rh_sample(sampler, &t.r.seeds, 0, &batch));
    assert_fails(rh_batch_builder_add_nodes(t.kept, "user", t.r.ids, NULL, 1, NULL), RH_ERR_STATE,
                 "after its function");
    rh_sampler_destroy(&sampler);

    options.cache_bytes = 1;
    assert_fails(rh_loader_create(graph, &options, &loader), RH_ERR_ARGUMENT, "cache");
    t.r.options.sample_on = RH_SAMPLE_ON_STORAGE;
    assert_fails(rh_sampler_create(graph, &t.r.options, &sampler), RH_ERR_ARGUMENT, "sample_on");
    t.r.options.hops = 1;
    assert_fails(rh_sampler_create(graph, &t.r.options, &sampler), RH_ERR_ARGUMENT, "fan-out");
    end(&t, batch);
}

START_TEST(a_failure_on_one_rank_takes_the_batch_s_place_on_all)
{
    on_layouts(fail_in_a_loader, 3);
}
END_TEST

static void add_tests(TCase *tests)
{
    tcase_add_test(tests, ranks_take_different_steps_and_get_the_reference_s_draws);
    tcase_add_test(tests, a_failure_on_one_rank_takes_the_batch_s_place_on_all);
}

int main(int argc, char **argv)
{
    return test_main(argc, argv, getenv("RANKHOP_TEST_ALL") ? "1 2 3 4" : "3", add_tests);
}
