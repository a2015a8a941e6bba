/* Adding to the rows of created attributes. */
#include "loader/rig.h"
#include "store/compare.h"

enum { NODES = 101, WIDTH = 7, COUNT = 300 };

static const int64_t shape[] = {WIDTH};
static rh_id every_id[NODES];

/* Sizes differ so much that any other order of summing gives other bits. Of 4 ranks, one has
 * no rows. */
static size_t draw_rows(int rank, rh_id ids[COUNT], float rows[COUNT][WIDTH])
{
    rh_i_random random = {(uint64_t)rank};
    for (size_t i = 0; i < COUNT; i++) {
        ids[i] = (rh_id)(rh_i_random_bits(&random) % NODES);
        for (int k = 0; k < WIDTH; k++)
            rows[i][k] = (float)(int32_t)rh_i_random_bits(&random) / (float)(1U << (i % 30));
    }
    return rank == 1 && test_size() > 3 ? 0 : COUNT;
}

static void add_serially(int ranks, float table[NODES][WIDTH])
{
    float total[NODES][WIDTH] = {{0}}, rows[COUNT][WIDTH];
    rh_id ids[COUNT];
    for (int rank = 0; rank < ranks; rank++) {
        float own[NODES][WIDTH] = {{0}};
        size_t count = draw_rows(rank, ids, rows);
        for (size_t i = 0; i < count * WIDTH; i++)
            own[ids[i / WIDTH]][i % WIDTH] += rows[i / WIDTH][i % WIDTH];
        for (size_t i = 0; i < NODES * WIDTH; i++)
            total[i / WIDTH][i % WIDTH] += own[i / WIDTH][i % WIDTH];
    }
    for (size_t i = 0; i < NODES * WIDTH; i++)
        table[i / WIDTH][i % WIDTH] += total[i / WIDTH][i % WIDTH];
}

static void add_floats(rh_graph *graph, void *plain)
{
    (void)plain;
    const rh_attr *sums = NULL;
    assert_ok(rh_graph_create_attr(graph, NULL, "sums", RH_FLOAT32, 1, shape, &sums));
    rh_id ids[COUNT];
    float rows[COUNT][WIDTH], expected[NODES][WIDTH] = {{0}}, found[NODES][WIDTH];
    size_t count = draw_rows(rank_of(graph), ids, rows);
    for (int turn = 0; turn < 2; turn++) {
        assert_ok(rh_attr_add(sums, ids, count, rows));
        add_serially(size_of(graph), expected);
        assert_ok(rh_lookup(sums, every_id, NODES, found));
        ck_assert_mem_eq(found, expected, sizeof found);
    }

    bool last = rank_of(graph) == size_of(graph) - 1;
    ids[COUNT - 1] = last ? NODES : 0;
    assert_fails(rh_attr_add(sums, ids, COUNT, rows), RH_ERR_RANGE, "101");
    assert_fails(rh_attr_add(sums, ids, 1, last ? NULL : rows), RH_ERR_ARGUMENT, "ids and rows");
    assert_fails(rh_attr_add(attr_named(graph, "x"), ids, 1, rows), RH_ERR_STATE, "is stored");
    assert_ok(rh_attr_add(sums, NULL, 0, NULL));
    assert_ok(rh_lookup(sums, every_id, NODES, found));
    ck_assert_mem_eq(found, expected, sizeof found);
    assert_ok(rh_attr_drop(sums));
    assert_fails(rh_attr_add(sums, ids, 1, rows), RH_ERR_STATE, "dropped");
}

/* With 2 parts some rank holds a replica, and with 5 some hold several. */
START_TEST(floats_are_summed_in_a_fixed_order)
{
    plain_graph *plain = plain_graph_create(PLAIN_RANDOM, NODES, 150, 9);
    on_every_layout(plain, _i ? 5 : 2, "random", 600, add_floats);
    test_on_graph(&(test_setup){LAYOUT_STORAGE, .storage_ranks = 1}, test_path("graph"), add_floats,
                  NULL);
    plain_graph_destroy(plain);
}
END_TEST

/* Every rank adds count ones to node 4, and 1 + its rank to node 5. */
static void add_ones(rh_graph *graph, rh_dtype dtype, double sum_of_ones)
{
    const rh_attr *attr = NULL;
    assert_ok(rh_graph_create_attr(graph, NULL, "counts", dtype, 0, NULL, &attr));
    rh_id ids[COUNT + 1];
    double values[COUNT + 1], room[COUNT + 1];
    for (size_t i = 0; i <= COUNT; i++) {
        ids[i] = i < COUNT ? 4 : 5;
        values[i] = i < COUNT ? 1 : 1 + rank_of(graph);
    }
    assert_ok(rh_dtype_convert(RH_FLOAT64, values, COUNT + 1, dtype, room));
    assert_ok(rh_attr_add(attr, ids, COUNT + 1, room));
    assert_ok(rh_lookup(attr, &every_id[3], 3, room));
    assert_ok(rh_dtype_convert(dtype, room, 3, RH_FLOAT64, values));
    ck_assert_double_eq(values[0], 0);
    ck_assert_double_eq(values[1], sum_of_ones);
    ck_assert_double_eq(values[2], size_of(graph) * (size_of(graph) + 1) * 0.5);
    assert_ok(rh_attr_drop(attr));
}

static void add_other_types(rh_graph *graph, void *user)
{
    (void)user;
    int ones = COUNT * size_of(graph);
    add_ones(graph, RH_UINT8, ones % 256);
    static const rh_dtype exact[] = {RH_INT16, RH_INT32, RH_INT64, RH_FLOAT64, RH_FLOAT16};
    for (size_t i = 0; i < RH_I_COUNT_OF(exact); i++)
        add_ones(graph, exact[i], ones);
    if (size_of(graph) == 3) /* Summed as bfloat16, each rank's would stop at 256. */
        add_ones(graph, RH_BFLOAT16, ones);

    const rh_attr *flags = NULL;
    assert_ok(rh_graph_create_attr(graph, NULL, "flags", RH_BOOL, 0, NULL, &flags));
    assert_fails(rh_attr_add(flags, every_id, 1, &(bool){true}), RH_ERR_ARGUMENT, "boolean");
}

static void load_while_adding(rh_graph *graph, void *user)
{
    (void)user;
    rig setup;
    rig_init(&setup, graph);
    assert_ok(rh_graph_create_attr(graph, NULL, "step", RH_INT64, 0, NULL, &setup.attrs[0]));
    setup.sampler.attr_count = 1;
    setup.options.batch_size = 4;
    setup.options.prefetch = 3;
    rh_loader *loader = rig_start(&setup, 0);
    int64_t ones[NODES];
    for (size_t i = 0; i < NODES; i++)
        ones[i] = 1;
    for (int64_t step = 0; step < 5; step++) {
        rh_batch *batch = NULL;
        assert_ok(rh_loader_next(loader, &batch));
        const int64_t *rows = rh_batch_rows(batch, 0);
        ck_assert_int_eq(rows[0], step * size_of(graph));
        rh_batch_release(&batch);
        assert_ok(rh_attr_add(setup.attrs[0], every_id, NODES, ones));
    }
    assert_ok(rh_loader_destroy(&loader));
}

START_TEST(other_types_are_added_and_loaders_see_the_sums)
{
    plain_graph *plain = plain_graph_create(PLAIN_RANDOM, NODES, 150, 9);
    on_every_layout(plain, 3, "random", 0, _i ? load_while_adding : add_other_types);
    plain_graph_destroy(plain);
}
END_TEST

static void open_again(rh_graph *graph, void *path)
{
    rh_graph *again = NULL;
    const rh_attr *first = NULL, *second = NULL;
    int64_t found[2];
    assert_ok(rh_graph_open(rh_graph_world(graph), path, NULL, &again));
    assert_ok(rh_graph_create_attr(graph, NULL, "sums", RH_INT64, 0, NULL, &first));
    assert_ok(rh_attr_add(first, every_id, 1, &(int64_t){1}));
    assert_ok(rh_graph_create_attr(again, NULL, "sums", RH_INT64, 0, NULL, &second));
    assert_ok(rh_attr_add(second, every_id, 1, &(int64_t){10}));
    assert_ok(rh_lookup(second, every_id, 1, &found[1]));
    assert_ok(rh_attr_drop(second));
    assert_ok(rh_lookup(first, every_id, 1, &found[0]));
    ck_assert_int_eq(found[0], size_of(graph));
    ck_assert_int_eq(found[1], 10 * size_of(graph));
}

START_TEST(a_graph_that_is_open_twice_has_separate_rows)
{
    plain_graph *plain = plain_graph_create(PLAIN_RANDOM, NODES, 150, 9);
    char *path = strdup(write_plain(plain, 2));
    on_some_ranks(_i, 2, path, open_again, path);
    free(path);
    plain_graph_destroy(plain);
}
END_TEST

static void add(TCase *tests)
{
    for (rh_id id = 0; id < NODES; id++)
        every_id[id] = id;
    tcase_add_loop_test(tests, floats_are_summed_in_a_fixed_order, 0, 2);
    tcase_add_loop_test(tests, other_types_are_added_and_loaders_see_the_sums, 0, 2);
    tcase_add_loop_test(tests, a_graph_that_is_open_twice_has_separate_rows, 0, 2);
}

int main(int argc, char **argv)
{
    return test_main(argc, argv, "3 4", add);
}
