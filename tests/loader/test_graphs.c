/* Batches of whole graphs against plain arrays: their contents, budgets, balance and refusals. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/memory.h"
#include "loader/rig.h"
#include "util/random.h"

enum { GRAPHS = 1000, MOST = 200, ATTRS = 4 };

/* Graphs of 2 to 200 nodes, and some of none. Edges are in no order, and may repeat or loop. */
static struct {
    int64_t ptr[GRAPHS + 1], edge_ptr[GRAPHS + 1], y[GRAPHS], odd[GRAPHS / 2];
    int64_t *ends; /* 2 x edges, from 0 in each graph. */
    float *x;
    uint8_t *bond;
    char path[4096];
} plain;

static void add_array(rh_partition *job, const char *name, rh_dtype dtype, int64_t rows,
                      int64_t columns, const void *data)
{
    assert_ok(rh_partition_add_array(job, name, dtype, columns ? 2 : 1, (int64_t[]){rows, columns},
                                     data));
}

static void draw_graphs(void)
{
    rh_i_random random = {7};
    for (int g = 0; g < GRAPHS; g++) {
        double size = 2 * pow(MOST / 2.0, (double)rh_i_random_below(&random, 1001) / 1000);
        int64_t nodes = g % 97 == 0 ? 0 : (int64_t)size;
        plain.ptr[g + 1] = plain.ptr[g] + nodes;
        plain.edge_ptr[g + 1] = plain.edge_ptr[g] + (g % 11 ? nodes / 2 + g % 3 * (nodes > 0) : 0);
        plain.y[g] = -g;
        plain.odd[g / 2] = g;
    }
    int64_t nodes = plain.ptr[GRAPHS], edges = plain.edge_ptr[GRAPHS];
    plain.ends = rh_i_alloc((size_t)edges, 2 * sizeof *plain.ends);
    plain.x = rh_i_alloc((size_t)nodes, 3 * sizeof *plain.x);
    plain.bond = rh_i_alloc((size_t)edges, 3);
    for (int64_t i = 0; i < 3 * nodes; i++)
        plain.x[i] = (float)i;
    for (int64_t i = 0; i < 3 * edges; i++)
        plain.bond[i] = (uint8_t)rh_i_random_below(&random, 256);
    for (int g = 0; g < GRAPHS; g++)
        for (int64_t i = 2 * plain.edge_ptr[g]; i < 2 * plain.edge_ptr[g + 1]; i++)
            plain.ends[i % 2 * edges + i / 2] =
                (int64_t)rh_i_random_below(&random, (uint64_t)(plain.ptr[g + 1] - plain.ptr[g]));
}

static void write_graphs(void)
{
    draw_graphs();
    snprintf(plain.path, sizeof plain.path, "%s", test_path("graphs"));
    if (test_rank() == 0) {
        rh_partition *job = NULL;
        assert_ok(rh_partition_create(&job));
        assert_ok(rh_partition_set(job, "graphs", NULL));
        assert_ok(rh_partition_set(job, "parts", "5"));
        add_array(job, "ptr", RH_INT64, GRAPHS + 1, 0, plain.ptr);
        add_array(job, "edge_ptr", RH_INT64, GRAPHS + 1, 0, plain.edge_ptr);
        add_array(job, "edge_index", RH_INT64, 2, plain.edge_ptr[GRAPHS], plain.ends);
        add_array(job, "x", RH_FLOAT32, plain.ptr[GRAPHS], 3, plain.x);
        add_array(job, "edge_bond", RH_UINT8, plain.edge_ptr[GRAPHS], 3, plain.bond);
        add_array(job, "graph.y", RH_INT64, GRAPHS, 0, plain.y);
        add_array(job, "odd_idx", RH_INT64, GRAPHS / 2, 0, plain.odd);
        assert_ok(rh_partition_run(job, plain.path, NULL, NULL));
        rh_partition_destroy(&job);
    }
    test_barrier();
}

static void free_graphs(void)
{
    free(plain.ends);
    free(plain.x);
    free(plain.bond);
}

/* Options that point into the struct itself. */
typedef struct setting {
    const rh_attr *attrs[ATTRS];
    rh_sampler_options sampler;
    rh_loader_options options;
} setting;

static void setting_init(setting *self, rh_graph *graph)
{
    assert_ok(rh_graph_find_attr(graph, "x", &self->attrs[0]));
    assert_ok(rh_graph_find_attr(graph, "edge_bond", &self->attrs[1]));
    assert_ok(rh_graph_find_attr(graph, "y", &self->attrs[2]));
    assert_ok(rh_attr_as(self->attrs[0], RH_FLOAT64, &self->attrs[3]));
    rh_sampler_options_init(&self->sampler, sizeof self->sampler);
    self->sampler.whole_graphs = true;
    self->sampler.attrs = self->attrs;
    self->sampler.attr_count = ATTRS;
    rh_loader_options_init(&self->options, sizeof self->options);
    self->options.sampler = &self->sampler;
    self->options.dealing = RH_DEALING_GLOBAL;
    self->options.shuffle = true;
    self->options.batch_size = 32;
}

typedef struct view {
    const rh_batch_nodes *graphs, *nodes;
    const rh_batch_edges *edges;
} view;

static bool equals_graph(const rh_batch *batch, view got, int64_t place)
{
    rh_id g = got.graphs->n_id[place];
    int64_t node = got.nodes->ptr[place], edge = got.edges->ptr[place];
    bool same = got.nodes->ptr[place + 1] - node == plain.ptr[g + 1] - plain.ptr[g] &&
                got.edges->ptr[place + 1] - edge == plain.edge_ptr[g + 1] - plain.edge_ptr[g] &&
                ((const int64_t *)rh_batch_rows(batch, 2))[place] == plain.y[g];
    const float *x = rh_batch_rows(batch, 0);
    const double *wide = rh_batch_rows(batch, 3);
    for (rh_id id = plain.ptr[g], at = node; same && id < plain.ptr[g + 1]; id++, at++)
        for (int i = 0; i < 3; i++)
            same &= got.nodes->n_id[at] == id && got.nodes->batch[at] == place &&
                    x[3 * at + i] == plain.x[3 * id + i] && wide[3 * at + i] == plain.x[3 * id + i];
    const int64_t *ends = got.edges->edge_index;
    for (rh_id id = plain.edge_ptr[g], at = edge; same && id < plain.edge_ptr[g + 1]; id++, at++)
        same = got.edges->e_id[at] == id && ends[at] == node + plain.ends[id] &&
               ends[got.edges->count + at] == node + plain.ends[plain.edge_ptr[GRAPHS] + id] &&
               memcmp((const char *)rh_batch_rows(batch, 1) + 3 * at, plain.bond + 3 * id, 3) == 0;
    return same;
}

static view check_batch(const rh_batch *batch)
{
    view got;
    assert_ok(rh_batch_get_nodes(batch, "graph", &got.graphs));
    assert_ok(rh_batch_get_nodes(batch, "node", &got.nodes));
    assert_ok(rh_batch_get_edges(batch, NULL, &got.edges));
    int64_t count = got.graphs->count;
    ck_assert_int_eq(count, rh_batch_describe(batch)->seed_count);
    ck_assert(got.nodes->ptr[0] == 0 && got.nodes->ptr[count] == got.nodes->count);
    ck_assert(got.edges->ptr[0] == 0 && got.edges->ptr[count] == got.edges->count);
    for (int64_t place = 0; place < count; place++)
        if (!equals_graph(batch, got, place))
            ck_abort_msg("graph %d differs", (int)got.graphs->n_id[place]);
    return got;
}

/* What a run is to do, and what came of it over all its ranks. */
typedef struct run {
    rh_loader_options options; /* Only the fields that apply() reads. */
    int64_t most_steps;        /* 0 for all. */
    rh_position position;
    int64_t steps;
    struct tally {
        int64_t seen[GRAPHS];
        int64_t batch_of[GRAPHS];
        int64_t graphs[RECORD_SIZE], nodes[RECORD_SIZE], edges[RECORD_SIZE]; /* By batch. */
    } tally;
} run;

static void apply(rh_loader_options *options, const rh_loader_options *wanted)
{
    options->batch_size = wanted->batch_size ? wanted->batch_size : options->batch_size;
    options->seed_set = wanted->seed_set;
    options->max_nodes = wanted->max_nodes;
    options->max_edges = wanted->max_edges;
    options->balance = wanted->balance;
    options->drop_last = wanted->drop_last;
    options->dealing = wanted->dealing;
}

static void take_epoch(rh_graph *graph, void *user)
{
    run *self = user;
    setting given;
    setting_init(&given, graph);
    apply(&given.options, &self->options);
    rh_loader *loader = NULL;
    assert_ok(rh_loader_create(graph, &given.options, &loader));
    int64_t foretold = rh_loader_epoch_steps(loader, self->position.epoch);
    assert_ok(rh_loader_resume(loader, &self->position));
    self->steps = rh_loader_steps(loader);
    ck_assert_int_eq(foretold, self->steps);
    for (int64_t taken = 0; self->most_steps == 0 || taken < self->most_steps; taken++) {
        rh_batch *batch = NULL;
        assert_ok(rh_loader_next(loader, &batch));
        if (!batch)
            break;
        view got = check_batch(batch);
        int64_t number = rh_batch_describe(batch)->number;
        ck_assert_int_lt(number, RECORD_SIZE);
        ck_assert_int_eq(rh_batch_describe(batch)->step_seed_count,
                         sum_over_ranks(graph, got.graphs->count));
        for (int64_t place = 0; place < got.graphs->count; place++) {
            self->tally.seen[got.graphs->n_id[place]]++;
            self->tally.batch_of[got.graphs->n_id[place]] = number;
        }
        self->tally.graphs[number] = got.graphs->count;
        self->tally.nodes[number] = got.nodes->count;
        self->tally.edges[number] = got.edges->count;
        rh_batch_release(&batch);
    }
    self->position = rh_loader_position(loader);
    assert_ok(rh_loader_destroy(&loader));
}

static run shared(run self, int root)
{
    MPI_Allreduce(MPI_IN_PLACE, &self.tally, sizeof self.tally / sizeof(int64_t), MPI_INT64_T,
                  MPI_SUM, MPI_COMM_WORLD);
    MPI_Bcast(&self.position, sizeof self.position, MPI_BYTE, root, MPI_COMM_WORLD);
    MPI_Bcast(&self.steps, 1, MPI_INT64_T, root, MPI_COMM_WORLD);
    return self;
}

static run run_on(int storage, int compute, run self)
{
    self.tally = (struct tally){0};
    on_some_ranks(storage, compute, plain.path, take_epoch, &self);
    return shared(self, storage);
}

static run planned(rh_loader_options options)
{
    options.dealing = RH_DEALING_GLOBAL;
    return (run){.options = options, .position = {.epoch = 3}};
}

static void assert_each_once(const run *first, const run *second)
{
    int wrong = 0;
    for (int g = 0; g < GRAPHS; g++)
        wrong += first->tally.seen[g] + (second ? second->tally.seen[g] : 0) != 1;
    ck_assert_int_eq(wrong, 0);
}

START_TEST(batches_are_the_same_on_any_ranks)
{
    run alone = run_on(0, 1, planned((rh_loader_options){0}));
    assert_each_once(&alone, NULL);
    const int layouts[][2] = {{0, 2}, {0, 3}, {0, 4}, {1, 3}, {2, 2}};
    for (size_t i = 0; i < RH_I_COUNT_OF(layouts); i++) {
        run other = run_on(layouts[i][0], layouts[i][1], planned((rh_loader_options){0}));
        ck_assert_mem_eq(&other.tally, &alone.tally, sizeof alone.tally);
    }
    const test_setup setups[] = {{.round_bytes = 4096, .load = RH_LOAD_MAP},
                                 {.layout = LAYOUT_THREADS, .round_bytes = 4096}};
    for (size_t i = 0; i < RH_I_COUNT_OF(setups); i++) {
        run other = planned((rh_loader_options){0});
        test_on_graph(&setups[i], plain.path, take_epoch, &other);
        other = shared(other, 0);
        ck_assert_mem_eq(&other.tally, &alone.tally, sizeof alone.tally);
    }

    run local = run_on(0, 3, (run){.options = {.seed_set = "odd"}});
    for (int g = 0; g < GRAPHS; g++)
        ck_assert_int_eq(local.tally.seen[g], g % 2);
}
END_TEST

START_TEST(batches_fill_their_budget)
{
    const rh_loader_options budget = {.batch_size = 25, .max_nodes = 900, .max_edges = 440};
    run whole = run_on(0, 3, planned(budget));
    assert_each_once(&whole, NULL);
    run alone = run_on(0, 1, planned(budget));
    ck_assert_mem_eq(&whole.tally, &alone.tally, sizeof whole.tally);
    for (int64_t n = 0; n < alone.steps; n++) {
        const struct tally *got = &alone.tally;
        ck_assert(got->graphs[n] <= 25 && got->nodes[n] <= 900 && got->edges[n] <= 440);
        bool is_full = n + 1 == alone.steps || got->graphs[n] == 25;
        for (int g = 0; g < GRAPHS; g++) /* One graph of the next batch did not fit. */
            is_full |= got->batch_of[g] == n + 1 &&
                       (got->nodes[n] + plain.ptr[g + 1] - plain.ptr[g] > 900 ||
                        got->edges[n] + plain.edge_ptr[g + 1] - plain.edge_ptr[g] > 440);
        ck_assert(is_full);
    }

    run dropped = planned(budget);
    dropped.options.drop_last = dropped.options.balance = true;
    dropped = run_on(0, 4, dropped);
    ck_assert_int_eq(dropped.steps, (alone.steps - 1) / 4);
    for (int g = 0; g < GRAPHS; g++)
        ck_assert_int_eq(dropped.tally.seen[g], alone.tally.batch_of[g] < 4 * dropped.steps);
    for (int n = 0; n < RECORD_SIZE; n++)
        ck_assert(dropped.tally.nodes[n] <= 900 && dropped.tally.edges[n] <= 440);
}
END_TEST

/* The mean over a run's steps on 4 ranks of the fullest rank's nodes over the mean rank's. */
static double imbalance(const run *done)
{
    double sum = 0;
    for (int64_t step = 0; step < done->steps; step++) {
        const int64_t *nodes = done->tally.nodes + 4 * step;
        size_t most = rh_i_max(rh_i_max((size_t)nodes[0], (size_t)nodes[1]),
                               rh_i_max((size_t)nodes[2], (size_t)nodes[3]));
        sum += 4 * (double)most / (double)(nodes[0] + nodes[1] + nodes[2] + nodes[3]);
    }
    return sum / (double)done->steps;
}

START_TEST(balance_evens_out_each_step)
{
    run uneven = run_on(0, 4, planned((rh_loader_options){0}));
    run even = run_on(0, 4, planned((rh_loader_options){.balance = true}));
    assert_each_once(&even, NULL);
    ck_assert_double_gt(imbalance(&uneven), 1.1);
    ck_assert_double_lt(imbalance(&even), 1.005);
    for (int g = 0; g < GRAPHS; g++)
        ck_assert_int_eq(even.tally.batch_of[g] / 4, uneven.tally.batch_of[g] / 4);
    for (int64_t n = 0; n < 4 * even.steps; n++)
        ck_assert_int_eq(even.tally.graphs[n], n / 4 + 1 < even.steps ? 32 : GRAPHS % 128 / 4);
}
END_TEST

START_TEST(an_epoch_resumes_on_other_ranks)
{
    run first =
        planned((rh_loader_options){.batch_size = GRAPHS, .max_nodes = 700, .balance = true});
    first.most_steps = 5;
    first = run_on(0, 4, first);
    run rest = first;
    rest.most_steps = 0;
    rest = run_on(1, 3, rest);
    assert_each_once(&first, &rest);
    ck_assert(rest.position.epoch == 4 && rest.position.batches == 0);
}
END_TEST

static void count_rounds(rh_graph *graph, void *user)
{
    (void)user;
    setting given;
    setting_init(&given, graph);
    rh_sampler *sampler = NULL;
    assert_ok(rh_sampler_create(graph, &given.sampler, &sampler));
    rh_seeds seeds;
    rh_seeds_init(&seeds, sizeof seeds);
    seeds.ids = (const rh_id[]){999, 0, 500, 999, 1};
    seeds.count = place_in(graph)->rank == 1 ? 0 : 5;
    rh_world *world = rh_graph_world(graph);
    double before = rh_world_counter(world, RH_COUNTER_ROUNDS);
    rh_batch *batch = NULL;
    assert_ok(rh_sample(sampler, &seeds, 0, &batch));
    ck_assert_double_eq(rh_world_counter(world, RH_COUNTER_ROUNDS) - before, 2);
    ck_assert_mem_eq(check_batch(batch).graphs->n_id, seeds.ids, seeds.count * sizeof(rh_id));
    rh_batch_release(&batch);

    seeds.ids = (const rh_id[]){place_in(graph)->rank == 2 ? GRAPHS : 0};
    seeds.count = 1;
    assert_fails(rh_sample(sampler, &seeds, 0, &batch), RH_ERR_RANGE, "1000");
    rh_sampler_destroy(&sampler);
}

START_TEST(chosen_graphs_take_one_exchange)
{
    on_some_ranks(0, 3, plain.path, count_rounds, NULL);
}
END_TEST

#define assert_refused(change, status, text)                                                       \
    do {                                                                                           \
        setting_init(&given, graph);                                                               \
        (change);                                                                                  \
        assert_fails(rh_loader_create(graph, &given.options, &loader), status, text);              \
    } while (0)

static void refuse(rh_graph *graph, void *user)
{
    (void)user;
    setting given;
    rh_loader *loader = NULL;
    int large = 0;
    while (plain.ptr[large + 1] - plain.ptr[large] <= 150)
        large++;
    char text[40];
    snprintf(text, sizeof text, "graph %d has %d nodes", large,
             (int)(plain.ptr[large + 1] - plain.ptr[large]));
    assert_refused(given.options.max_nodes = 150, RH_ERR_LIMIT, text);
    assert_refused(given.options.max_edges = 50, RH_ERR_LIMIT, "max_edges is 50");
    assert_refused(given.options.balance = place_in(graph)->rank == 1, RH_ERR_MISMATCH,
                   "balance: 1");
    assert_refused((given.options.balance = true, given.options.dealing = RH_DEALING_LOCAL),
                   RH_ERR_ARGUMENT, "balance needs global dealing");
    assert_refused((given.options.max_nodes = 9, given.sampler.whole_graphs = false,
                    given.sampler.seed_type = "node"),
                   RH_ERR_ARGUMENT, "max_nodes needs whole_graphs");
    assert_refused(given.options.cache_bytes = 99, RH_ERR_ARGUMENT, "cache_bytes");
    assert_refused(given.sampler.disjoint = true, RH_ERR_ARGUMENT, "disjoint");
    assert_refused(given.sampler.seed_type = "node", RH_ERR_ARGUMENT, "seed_type");
    assert_refused((given.sampler.fanout = (const int64_t[]){2}, given.sampler.hops = 1),
                   RH_ERR_ARGUMENT, "fanout");

    setting_init(&given, graph);
    given.options.max_nodes = 500;
    assert_ok(rh_loader_create(graph, &given.options, &loader));
    assert_ok(rh_loader_start(loader, 0, 1));
    rh_position position = rh_loader_position(loader);
    assert_fails(rh_loader_start(loader, 1, GRAPHS), RH_ERR_RANGE, "outside an epoch");
    assert_fails(rh_loader_resume(loader, &(rh_position){1, GRAPHS, position.layout}), RH_ERR_RANGE,
                 "no step");
    assert_fails(rh_loader_set_batches(loader, NULL, (int64_t[]){0}, 0), RH_ERR_ARGUMENT,
                 "max_nodes");
    assert_ok(rh_loader_destroy(&loader));
    given.options.max_nodes = 501;
    given.sampler.max_batch_bytes = 100;
    assert_ok(rh_loader_create(graph, &given.options, &loader));
    assert_fails(rh_loader_resume(loader, &position), RH_ERR_MISMATCH, "other options");
    assert_ok(rh_loader_start(loader, 0, 0));
    rh_batch *batch = NULL;
    assert_fails(rh_loader_next(loader, &batch), RH_ERR_LIMIT, "max_batch_bytes");
    assert_ok(rh_loader_destroy(&loader));
}

static void refuse_other_data(rh_graph *graph, void *user)
{
    (void)user;
    rh_sampler_options options;
    rh_sampler_options_init(&options, sizeof options);
    options.whole_graphs = true;
    rh_sampler *sampler = NULL;
    ck_assert_ptr_null(rh_schema_graph_ranges(rh_graph_schema(graph)));
    assert_fails(rh_sampler_create(graph, &options, &sampler), RH_ERR_ARGUMENT, "--graphs");
}

START_TEST(refusals_name_their_cause)
{
    on_some_ranks(0, 3, plain.path, refuse, NULL);
    on_some_ranks(0, 2, test_frozen_path(1), refuse_other_data, NULL);
}
END_TEST

static void add_tests(TCase *tests)
{
    tcase_add_unchecked_fixture(tests, write_graphs, free_graphs);
    tcase_add_test(tests, batches_are_the_same_on_any_ranks);
    tcase_add_test(tests, batches_fill_their_budget);
    tcase_add_test(tests, balance_evens_out_each_step);
    tcase_add_test(tests, an_epoch_resumes_on_other_ranks);
    tcase_add_test(tests, chosen_graphs_take_one_exchange);
    tcase_add_test(tests, refusals_name_their_cause);
}

int main(int argc, char **argv)
{
    return test_main(argc, argv, "4", add_tests);
}
