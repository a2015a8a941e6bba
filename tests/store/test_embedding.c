/* Embeddings, optimisers and checkpoints. tests/python compares the same with torch. */
#include <dirent.h>
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/hash.h"
#include "loader/rig.h"
#include "store/compare.h"

enum { NODES = 61, WIDTH = 19, COUNT = 40, STEPS = 50, METHODS = RH_METHOD_ADAM + 1 };

static const double RATE = 0.05, DECAY = 0.01;

typedef struct model {
    rh_graph *graph;
    const rh_attr *rows;
    rh_optimizer_options options;
    rh_optimizer *optimizer;
} model;

static model create_model(rh_graph *graph, rh_method method, uint64_t random_seed)
{
    model self = {.graph = graph};
    rh_embedding_options first;
    rh_embedding_options_init(&first, sizeof first);
    first.random_seed = random_seed;
    assert_ok(rh_embedding_create(graph, NULL, "table", WIDTH, &first, &self.rows));
    rh_optimizer_options_init(&self.options, sizeof self.options);
    self.options.method = method;
    self.options.learning_rate = RATE;
    self.options.weight_decay = DECAY;
    assert_ok(rh_optimizer_create(&self.rows, 1, &self.options, &self.optimizer));
    return self;
}

static void destroy_model(model *self)
{
    assert_ok(rh_optimizer_destroy(&self->optimizer));
    assert_ok(rh_attr_drop(self->rows));
}

static void read_rows(const model *self, size_t count, float rows[][WIDTH])
{
    rh_id ids[NODES];
    for (size_t i = 0; i < count; i++)
        ids[i] = (rh_id)i;
    assert_ok(rh_lookup(self->rows, ids, count, rows));
}

static uint64_t digest_of(const model *self)
{
    float rows[NODES][WIDTH];
    size_t count = rh_i_min(NODES, (size_t)rh_attr_describe(self->rows)->type->count);
    read_rows(self, count, rows);
    return rh_i_hash(0, rows, count * sizeof *rows);
}

/* A rank's batch is empty at every fourth step. */
static size_t draw_gradient(int step, int rank, rh_id ids[COUNT], float rows[COUNT][WIDTH])
{
    rh_i_random random = {(uint64_t)(100 * step + rank)};
    for (size_t i = 0; i < COUNT; i++) {
        ids[i] = (rh_id)(rh_i_random_bits(&random) % NODES);
        for (int k = 0; k < WIDTH; k++)
            rows[i][k] = (float)(int32_t)rh_i_random_bits(&random) * 0x1p-31F;
    }
    return (step + rank) % 4 ? COUNT : 0;
}

static void train(const model *self, int first, int end)
{
    rh_id ids[COUNT];
    float rows[COUNT][WIDTH];
    for (int step = first; step < end; step++) {
        size_t half = draw_gradient(step, rank_of(self->graph), ids, rows) / 2;
        rh_gradient halves[] = {{self->rows, ids, half, rows[0]},
                                {self->rows, ids + half, half, rows[half]}};
        assert_ok(rh_optimizer_step(self->optimizer, halves, 2, NULL));
    }
}

typedef struct plain_row_state {
    double values[WIDTH], gradient[WIDTH], mean[WIDTH], squares[WIDTH];
    bool has_gradient;
} plain_row_state;

static void update_plainly(rh_method method, int steps, plain_row_state *row)
{
    double mean_square = 0;
    for (int k = 0; k < WIDTH; k++) {
        row->gradient[k] += DECAY * row->values[k];
        mean_square += row->gradient[k] * row->gradient[k] / WIDTH;
    }
    for (int k = 0; k < WIDTH; k++) {
        double change = row->gradient[k];
        if (method == RH_METHOD_ADAM) {
            row->mean[k] = 0.9 * row->mean[k] + 0.1 * change;
            row->squares[k] = 0.999 * row->squares[k] + 0.001 * change * change;
            change = row->mean[k] / (sqrt(row->squares[k]) + 1e-8) * sqrt(1 - pow(0.999, steps)) /
                     (1 - pow(0.9, steps));
        } else if (method != RH_METHOD_SGD) {
            row->squares[k] += method == RH_METHOD_ADAGRAD ? change * change : mean_square;
            change /= sqrt(row->squares[k]) + 1e-10;
        }
        row->values[k] -= RATE * change;
        row->gradient[k] = 0;
    }
    row->has_gradient = false;
}

static void train_plainly(rh_method method, int ranks, plain_row_state table[NODES])
{
    rh_id ids[COUNT];
    float rows[COUNT][WIDTH];
    for (int step = 0; step < STEPS; step++) {
        for (int rank = 0; rank < ranks; rank++) {
            size_t count = draw_gradient(step, rank, ids, rows);
            for (size_t i = 0; i < count; i++) {
                table[ids[i]].has_gradient = true;
                for (int k = 0; k < WIDTH; k++)
                    table[ids[i]].gradient[k] += (double)rows[i][k] / ranks;
            }
        }
        for (rh_id id = 0; id < NODES; id++)
            if (table[id].has_gradient)
                update_plainly(method, step + 1, &table[id]);
    }
}

/* Sets a digest for each method. */
static void compare_methods(rh_graph *graph, void *digests)
{
    for (int method = 0; method < METHODS; method++) {
        model self = create_model(graph, (rh_method)method, 1);
        float rows[NODES][WIDTH];
        plain_row_state table[NODES] = {0};
        read_rows(&self, NODES, rows);
        for (size_t i = 0; i < NODES * WIDTH; i++)
            table[i / WIDTH].values[i % WIDTH] = rows[i / WIDTH][i % WIDTH];
        train(&self, 0, STEPS);
        train_plainly((rh_method)method, size_of(graph), table);
        read_rows(&self, NODES, rows);
        double worst = 0;
        for (size_t i = 0; i < NODES * WIDTH; i++) {
            double gap = fabs(rows[i / WIDTH][i % WIDTH] - table[i / WIDTH].values[i % WIDTH]);
            worst = gap <= worst ? worst : isnan(gap) ? INFINITY : gap;
        }
        ck_assert_double_lt(worst, 2e-5);
        ((uint64_t *)digests)[method] = digest_of(&self);
        destroy_model(&self);
    }
}

static void write_graph(const char *name, int64_t nodes, int parts)
{
    plain_graph *plain = plain_graph_create(PLAIN_RANDOM, nodes, 50, 1);
    plain_graph_write(plain, test_path("%s", name), parts, "random");
    plain_graph_destroy(plain);
}

static void write_graphs(void)
{
    write_graph("five", NODES, 5);
    write_graph("two", NODES, 2);
    write_graph("grown", NODES + 9, 3);
    write_graph("smaller", NODES - 1, 3);
}

/* Only compute ranks have digests, and the others 0. */
static void share(uint64_t *digests, int count)
{
    MPI_Allreduce(MPI_IN_PLACE, digests, count, MPI_UINT64_T, MPI_BOR, MPI_COMM_WORLD);
}

START_TEST(steps_equal_a_serial_reference_and_have_the_same_bits_in_any_layout)
{
    int compute = _i;
    uint64_t digests[2][METHODS] = {{0}};
    on_some_ranks(0, compute, test_path("five"), compare_methods, digests[0]);
    test_setup other = {compute < test_size() ? LAYOUT_STORAGE : LAYOUT_THREADS,
                        test_size() - compute, .round_bytes = 600};
    test_on_graph(&other, test_path("two"), compare_methods, digests[1]);
    share(digests[0], 2 * METHODS);
    ck_assert_mem_eq(digests[0], digests[1], sizeof digests[0]);
}
END_TEST

/* Repeating the same few ids adds nothing to what is sent. */
static void count_bytes(rh_graph *graph, void *user)
{
    (void)user;
    enum { DISTINCT = 4 };
    model self = create_model(graph, RH_METHOD_SGD, 1);
    rh_id ids[COUNT];
    float rows[COUNT][WIDTH] = {{0}};
    for (size_t i = 0; i < COUNT; i++)
        ids[i] = (rh_id)(i % DISTINCT);
    double sent[2];
    for (int i = 0; i < 2; i++) {
        rh_gradient gradient = {self.rows, ids, i ? COUNT : DISTINCT, rows[0]};
        rh_world_reset_counters(rh_graph_world(graph));
        assert_ok(rh_optimizer_step(self.optimizer, &gradient, 1, NULL));
        sent[i] = rh_world_counter(rh_graph_world(graph), RH_COUNTER_BYTES_SENT);
    }
    ck_assert_double_ge(sent[0], DISTINCT * sizeof *rows);
    ck_assert_double_eq(sent[1], sent[0]);
}

START_TEST(a_rank_sends_one_gradient_for_each_distinct_id)
{
    on_some_ranks(1, 2, test_path("five"), count_bytes, NULL);
}
END_TEST

/* Enough rows for several threads, and several blocks of a checkpoint. */
static void step_on_wide_rows(rh_graph *graph, void *user)
{
    (void)user;
    enum { WIDE = 70001 };
    const rh_attr *table = NULL;
    rh_optimizer *optimizer = NULL;
    assert_ok(rh_embedding_create(graph, NULL, "wide", WIDE, NULL, &table));
    assert_ok(rh_optimizer_create(&table, 1, NULL, &optimizer));
    rh_id ids[NODES];
    for (rh_id id = 0; id < NODES; id++)
        ids[id] = id;
    size_t values = (size_t)NODES * WIDE;
    float *first = must_alloc(2 * values, sizeof *first), *now = first + values;
    assert_ok(rh_lookup(table, ids, NODES, first));
    assert_ok(rh_optimizer_save(optimizer, test_path("wide"), NULL, 0));
    assert_ok(rh_optimizer_step(optimizer, &(rh_gradient){table, ids, NODES, first}, 1, NULL));
    assert_ok(rh_lookup(table, ids, NODES, now));
    size_t wrong = 0;
    for (size_t i = 0; i < values; i++)
        wrong += !(fabsf(now[i] - 0.99F * first[i]) < 1e-5F);
    ck_assert_uint_eq(wrong, 0);
    assert_ok(rh_optimizer_load(optimizer, test_path("wide"), NULL, NULL));
    assert_ok(rh_lookup(table, ids, NODES, now));
    ck_assert_int_eq(memcmp((const char *)now, (const char *)first, values * sizeof *now), 0);
    free(first);
}

START_TEST(wide_rows)
{
    on_some_ranks(0, 1, test_path("two"), step_on_wide_rows, NULL);
}
END_TEST

static void make_mistakes(rh_graph *graph, void *user)
{
    (void)user;
    bool last = rank_of(graph) == size_of(graph) - 1, skipped = false;
    model self = create_model(graph, RH_METHOD_ADAM, 1);
    rh_id ids[] = {1, last ? NODES : 2};
    float rows[2][WIDTH] = {{1}};
    rh_gradient gradient = {self.rows, ids, 2, rows[0]};
    assert_fails(rh_optimizer_step(self.optimizer, &gradient, 1, NULL), RH_ERR_RANGE, "61");
    ids[1] = 2;
    rh_gradient foreign = {last ? attr_named(graph, "x") : self.rows, ids, 2, rows[0]};
    assert_fails(rh_optimizer_step(self.optimizer, &foreign, 1, NULL), RH_ERR_ARGUMENT,
                 "'x' is not among");
    rh_optimizer_options options = self.options;
    options.beta1 = last ? 0.5 : 0.9;
    assert_ok(rh_optimizer_set_options(self.optimizer, NULL, &options));
    assert_fails(rh_optimizer_step(self.optimizer, &gradient, 1, NULL), RH_ERR_MISMATCH, "beta1");
    options.beta1 = 1;
    assert_fails(rh_optimizer_set_options(self.optimizer, NULL, &options), RH_ERR_ARGUMENT,
                 "below 1");
    for (int k = 0; k < WIDTH; k++) {
        rows[1][k] = !last ? 0 : k % 2 ? NAN : -INFINITY;
        options = self.options;
        assert_ok(rh_optimizer_set_options(self.optimizer, self.rows, &options));
        assert_fails(rh_optimizer_step(self.optimizer, &gradient, 1, NULL), RH_ERR_ARGUMENT,
                     "not finite for node 2");
        options.nonfinite = RH_NONFINITE_SKIP;
        assert_ok(rh_optimizer_set_options(self.optimizer, self.rows, &options));
        assert_ok(rh_optimizer_step(self.optimizer, &gradient, 1, &skipped));
        ck_assert(skipped);
        rows[1][k] = 0;
    }
    rh_optimizer *second = NULL;
    assert_fails(rh_optimizer_create(&self.rows, 1, &options, &second), RH_ERR_EXISTS,
                 "already have an optimiser");
    const rh_attr *other = attr_named(graph, "x");
    assert_fails(rh_optimizer_create(&other, 1, NULL, &second), RH_ERR_STATE, "is stored");
    assert_fails(rh_embedding_create(graph, NULL, "other", 4 + last, NULL, &other), RH_ERR_MISMATCH,
                 "width");

    /* Neither the rows, nor the state, nor the count of steps has changed. */
    train(&self, 0, 3);
    uint64_t digest = digest_of(&self);
    destroy_model(&self);
    self = create_model(graph, RH_METHOD_ADAM, 1);
    train(&self, 0, 3);
    ck_assert_uint_eq(digest_of(&self), digest);

    options.nonfinite = RH_NONFINITE_APPLY;
    rows[1][3] = NAN;
    gradient.embedding = self.rows;
    assert_ok(rh_optimizer_set_options(self.optimizer, NULL, &options));
    assert_ok(rh_optimizer_step(self.optimizer, &gradient, 1, &skipped));
    assert_ok(rh_lookup(self.rows, &ids[1], 1, rows));
    ck_assert(!skipped && isnan(rows[0][3]) && !isnan(rows[0][2]));
}

START_TEST(a_mistake_on_one_rank_fails_on_all_and_changes_nothing)
{
    test_on_graph(&(test_setup){0}, test_path("five"), make_mistakes, NULL);
    on_some_ranks(1, 2, test_path("five"), make_mistakes, NULL);
}
END_TEST

/* The digests are those of the rows as saved, and after more steps. */
static void train_and_save(rh_graph *graph, void *user)
{
    uint64_t *digests = user;
    model self = create_model(graph, RH_METHOD_ADAM, 1);
    assert_ok(rh_optimizer_save(self.optimizer, test_path("saved"), NULL, 0));
    train(&self, 0, 7);
    assert_ok(rh_optimizer_save(self.optimizer, test_path("saved"), "dense", 6));
    digests[0] = digest_of(&self);
    train(&self, 7, 12);
    digests[1] = digest_of(&self);
}

static void resume(rh_graph *graph, void *user)
{
    const uint64_t *digests = user;
    model self = create_model(graph, RH_METHOD_ADAM, 2);
    rh_id last = rh_attr_describe(self.rows)->type->count - 1;
    float rows[2][WIDTH];
    assert_ok(rh_lookup(self.rows, &last, 1, rows[0]));
    void *extra = NULL;
    size_t bytes = 0;
    assert_ok(rh_optimizer_load(self.optimizer, test_path("saved"), &extra, &bytes));
    ck_assert_uint_eq(bytes, 6);
    ck_assert_str_eq(extra, "dense");
    rh_free(extra);
    ck_assert_uint_eq(digest_of(&self), digests[0]);
    assert_ok(rh_lookup(self.rows, &last, 1, rows[1]));
    ck_assert((rows[0][0] == rows[1][0]) == (last >= NODES));
    train(&self, 7, 12);
    ck_assert((digest_of(&self) == digests[1]) == (size_of(graph) == 2));
}

START_TEST(a_checkpoint_loads_on_any_ranks_parts_and_roles)
{
    uint64_t digests[2] = {0};
    on_some_ranks(0, 2, test_path("five"), train_and_save, digests);
    share(digests, 2);
    on_some_ranks(1, 2, test_path("two"), resume, digests);
    on_some_ranks(0, 2, test_path("grown"), resume, digests);
    on_some_ranks(2, 1, test_path("five"), resume, digests);
    on_some_ranks(0, 3, test_path("two"), resume, digests);
}
END_TEST

typedef enum damage { FLIP_FIRST, FLIP_LAST, CUT, LENGTHEN, REMOVE, DAMAGES } damage;

static void write_bytes(const char *path, const char *bytes, size_t size)
{
    FILE *file = fopen(path, "wb");
    ck_assert_ptr_nonnull(file);
    ck_assert_uint_eq(fwrite(bytes, 1, size, file), size);
    fclose(file);
}

static void refuse_damage(const model *self, const char *name)
{
    char sound[4096] = "", bytes[sizeof sound], path[4096];
    snprintf(path, sizeof path, "%s", test_path("damaged/%s", name));
    FILE *file = fopen(path, "rb");
    ck_assert_ptr_nonnull(file);
    size_t size = fread(sound, 1, sizeof sound - 1, file);
    fclose(file);
    for (damage how = 0; how <= DAMAGES; how++) {
        test_barrier();
        memcpy(bytes, sound, sizeof bytes);
        bytes[how == FLIP_FIRST ? 0 : size - 1] ^= how <= FLIP_LAST;
        if (test_rank() == 0 && how == REMOVE)
            unlink(path);
        else if (test_rank() == 0)
            write_bytes(path, bytes, size - (how == CUT) + (how == LENGTHEN));
        test_barrier();
        if (how < DAMAGES)
            assert_fails(rh_optimizer_load(self->optimizer, test_path("damaged"), NULL, NULL),
                         RH_ERR_FORMAT, name);
    }
}

static int is_listed(const struct dirent *entry)
{
    return entry->d_name[0] != '.';
}

/* One rank may write no file as large as a shard. */
static void fail_to_save(const model *self)
{
    struct rlimit old;
    getrlimit(RLIMIT_FSIZE, &old);
    signal(SIGXFSZ, SIG_IGN);
    if (test_rank() == 1)
        setrlimit(RLIMIT_FSIZE, &(struct rlimit){1000, old.rlim_max});
    rh_status status = rh_optimizer_save(self->optimizer, test_path("damaged"), NULL, 0);
    setrlimit(RLIMIT_FSIZE, &old);
    assert_fails(status, RH_ERR_IO, "embedding-0-0-00001.npy");
}

static void load_damaged(rh_graph *graph, void *user)
{
    (void)user;
    model self = create_model(graph, RH_METHOD_ADAGRAD, 1);
    assert_ok(rh_optimizer_save(self.optimizer, test_path("damaged"), "dense", 6));
    uint64_t saved = digest_of(&self);
    train(&self, 0, 2);
    uint64_t trained = digest_of(&self);

    struct dirent **entries = NULL;
    int count = scandir(test_path("damaged"), &entries, is_listed, alphasort);
    ck_assert_int_eq(count, 2 + 2 * test_size());
    for (int i = 0; i < count; i++) {
        refuse_damage(&self, entries[i]->d_name);
        free(entries[i]);
    }
    free(entries);
    fail_to_save(&self);
    assert_fails(rh_optimizer_load(self.optimizer, test_path("five"), NULL, NULL), RH_ERR_FORMAT,
                 "not a rankhop checkpoint");
    assert_fails(rh_optimizer_save(self.optimizer, test_path("five"), NULL, 0), RH_ERR_EXISTS,
                 "checkpoint");
    assert_fails(rh_optimizer_save(self.optimizer, test_path("own-%d", test_rank()), NULL, 0),
                 RH_ERR_MISMATCH, "own-");
    ck_assert_uint_eq(digest_of(&self), trained);
    assert_ok(rh_embedding_load(self.rows, test_path("damaged")));
    ck_assert_uint_eq(digest_of(&self), saved);

    const rh_attr *other = NULL;
    assert_ok(rh_embedding_create(graph, NULL, "other", WIDTH, NULL, &other));
    assert_fails(rh_embedding_load(other, test_path("damaged")), RH_ERR_ARGUMENT,
                 "it has node.table");
    destroy_model(&self);
    assert_ok(rh_embedding_create(graph, NULL, "table", 3, NULL, &other));
    assert_fails(rh_embedding_load(other, test_path("damaged")), RH_ERR_ARGUMENT, "width of 19");
}

static void load_on_smaller(rh_graph *graph, void *user)
{
    (void)user;
    model self = create_model(graph, RH_METHOD_ADAGRAD, 1);
    assert_fails(rh_optimizer_load(self.optimizer, test_path("damaged"), NULL, NULL),
                 RH_ERR_ARGUMENT, "this one only 60");
}

START_TEST(a_damaged_or_foreign_checkpoint_changes_nothing)
{
    test_on_graph(&(test_setup){0}, test_path("five"), load_damaged, NULL);
    test_on_graph(&(test_setup){0}, test_path("smaller"), load_on_smaller, NULL);
}
END_TEST

static void load_unnamed(rh_graph *graph, void *user)
{
    (void)user;
    static const char *const names[] = {"embedding", "embedding-2", "embedding-3", "embedding-4"};
    const rh_attr *tables[4], *named = NULL;
    rh_optimizer *saver = NULL, *loader = NULL;
    rh_embedding_options first;
    rh_embedding_options_init(&first, sizeof first);
    for (; first.random_seed < 4; first.random_seed++) {
        assert_ok(
            rh_embedding_create(graph, NULL, NULL, WIDTH, &first, &tables[first.random_seed]));
        ck_assert_str_eq(rh_attr_describe(tables[first.random_seed])->name,
                         names[first.random_seed]);
    }
    assert_ok(rh_optimizer_create(tables, 2, NULL, &saver));
    assert_ok(rh_optimizer_create(tables + 2, 2, NULL, &loader));
    assert_ok(rh_optimizer_save(saver, test_path("unnamed"), NULL, 0));
    assert_ok(rh_optimizer_load(loader, test_path("unnamed"), NULL, NULL));
    for (int i = 0; i < 2; i++)
        ck_assert_uint_eq(digest_of(&(model){.rows = tables[2 + i]}),
                          digest_of(&(model){.rows = tables[i]}));
    assert_fails(rh_embedding_load(tables[0], test_path("unnamed")), RH_ERR_ARGUMENT, "several");
    assert_ok(rh_embedding_create(graph, NULL, "embedding-2b", WIDTH, NULL, &named));
    assert_fails(rh_embedding_load(named, test_path("unnamed")), RH_ERR_ARGUMENT, "no embedding");

    assert_ok(rh_optimizer_destroy(&loader));
    assert_ok(rh_optimizer_create(tables + 1, 3, NULL, &loader));
    assert_fails(rh_optimizer_load(loader, test_path("unnamed"), NULL, NULL), RH_ERR_ARGUMENT,
                 "no embedding for node.embedding-4");
}

START_TEST(embeddings_with_default_names_are_matched_in_order)
{
    on_some_ranks(1, 2, test_path("five"), load_unnamed, NULL);
}
END_TEST

/* The nodes are numbered by rising key. */
static model on_keys(rh_world *world, const int64_t *keys, size_t count)
{
    rh_builder *builder = NULL;
    rh_graph *graph = NULL;
    assert_ok(rh_builder_create(world, &builder));
    assert_ok(rh_builder_put_keys(builder, NULL, RH_INT64, keys, test_rank() == 0 ? count : 0));
    assert_ok(rh_builder_finish(builder, NULL, &graph));
    rh_builder_destroy(&builder);
    return create_model(graph, RH_METHOD_SGD, count);
}

START_TEST(a_checkpoint_of_nodes_with_other_keys_is_refused)
{
    static const int64_t keys[] = {5, 10, 20, 30};
    rh_world *world = test_world_create(&(test_setup){0});
    model saver = on_keys(world, &keys[1], 2), grown = on_keys(world, &keys[1], 3);
    model shifted = on_keys(world, keys, 4);
    assert_ok(rh_optimizer_save(saver.optimizer, test_path("keyed"), NULL, 0));
    assert_ok(rh_optimizer_load(grown.optimizer, test_path("keyed"), NULL, NULL));
    assert_fails(rh_optimizer_load(shifted.optimizer, test_path("keyed"), NULL, NULL),
                 RH_ERR_ARGUMENT, "other keys");
    assert_ok(rh_graph_close(&grown.graph));
    assert_ok(rh_optimizer_destroy(&grown.optimizer));
    assert_ok(rh_world_destroy(&world));
}
END_TEST

static void add(TCase *tests)
{
    tcase_add_unchecked_fixture(tests, write_graphs, NULL);
    tcase_add_loop_test(tests, steps_equal_a_serial_reference_and_have_the_same_bits_in_any_layout,
                        1, 4);
    tcase_add_test(tests, a_rank_sends_one_gradient_for_each_distinct_id);
    tcase_add_test(tests, wide_rows);
    tcase_add_test(tests, a_mistake_on_one_rank_fails_on_all_and_changes_nothing);
    tcase_add_test(tests, a_checkpoint_loads_on_any_ranks_parts_and_roles);
    tcase_add_test(tests, a_damaged_or_foreign_checkpoint_changes_nothing);
    tcase_add_test(tests, embeddings_with_default_names_are_matched_in_order);
    tcase_add_test(tests, a_checkpoint_of_nodes_with_other_keys_is_refused);
}

int main(int argc, char **argv)
{
    return test_main(argc, argv, "3", add);
}
