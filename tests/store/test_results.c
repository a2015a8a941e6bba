/* Attributes that ranks create, write and save. */
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

#include "format/h5_input.h"
#include "store/compare.h"

enum { NODES = 101, EDGES = 150, WIDTH = 3 };

static const int64_t shape[] = {WIDTH};

/* With 2 parts some rank holds a replica, and with 5 some hold several. */
static void on_parts(int parts, void (*body)(rh_graph *graph, void *plain))
{
    plain_graph *plain = plain_graph_create(PLAIN_RANDOM, NODES, EDGES, 9);
    on_every_layout(plain, parts, "random", 600, body);
    test_on_graph(&(test_setup){.share = RH_SHARE_HOST}, test_path("graph"), body, plain);
    test_on_graph(&(test_setup){LAYOUT_STORAGE, .storage_ranks = 2}, test_path("graph"), body,
                  plain);
    plain_graph_destroy(plain);
}

static void barrier(const rh_graph *graph)
{
    assert_ok(rh_world_barrier(rh_graph_world(graph), RH_DEFAULT_TIMEOUT));
}

/* Every tenth node is never written. */
static float logit(rh_id id, int k)
{
    return id % 10 == 0 ? 0.0F : (float)(id * 4 + k);
}

static bool are_logits(float (*rows)[WIDTH])
{
    bool same = true;
    for (rh_id id = 0; id < NODES; id++)
        for (int k = 0; k < WIDTH; k++)
            same &= rows[id][k] == logit(id, k);
    return same;
}

/* The ranks write in turns of ids, whoever owns them, and as doubles. */
static const rh_attr *write_logits(rh_graph *graph)
{
    const rh_attr *logits = NULL;
    const rh_attr *wide = NULL;
    assert_ok(rh_graph_create_attr(graph, NULL, "logits", RH_FLOAT32, 1, shape, &logits));
    assert_ok(rh_attr_as(logits, RH_FLOAT64, &wide));
    rh_id ids[NODES];
    double rows[NODES][WIDTH];
    size_t count = 0;
    for (rh_id id = NODES - 1 - rank_of(graph); id >= 0; id -= size_of(graph)) {
        for (int k = 0; k < WIDTH; k++)
            rows[count][k] = logit(id, k);
        ids[count] = id;
        count += id % 10 != 0;
    }
    assert_ok(rh_attr_put(wide, ids, count, rows));
    barrier(graph);
    return logits;
}

static void write_and_read(rh_graph *graph, void *plain)
{
    const rh_attr *logits = write_logits(graph);
    ck_assert_ptr_eq(attr_named(graph, "logits"), logits);
    rh_id ids[NODES];
    for (rh_id id = 0; id < NODES; id++)
        ids[id] = id;
    float rows[NODES][WIDTH];
    int64_t labels[NODES];
    rh_fetch fetches[] = {{attr_named(graph, "y"), ids, NODES, labels}, {logits, ids, NODES, rows}};
    assert_ok(rh_lookup_many(fetches, 2));
    ck_assert(are_logits(rows));
    ck_assert(rows_match(plain_twin(plain, fetches->attr), ids, NODES, labels));

    barrier(graph);
    float mine[WIDTH] = {(float)rank_of(graph), (float)rank_of(graph), (float)rank_of(graph)};
    assert_ok(rh_attr_put(logits, &ids[7], 1, mine));
    barrier(graph);
    assert_ok(rh_lookup(logits, &ids[7], 1, mine));
    ck_assert(mine[0] < (float)size_of(graph) && mine[1] == mine[0] && mine[2] == mine[0]);

    assert_ok(rh_attr_drop(logits));
    const rh_attr *again = NULL;
    assert_fails(rh_graph_find_attr(graph, "logits", &again), RH_ERR_NOT_FOUND, "logits");
    assert_ok(rh_graph_create_attr(graph, NULL, "logits", RH_FLOAT32, 1, shape, &again));
    assert_ok(rh_lookup(again, &ids[9], 1, mine));
    ck_assert(mine[0] == 0 && mine[2] == 0);
    assert_fails(rh_lookup(logits, ids, 1, rows), RH_ERR_STATE, "dropped");
    assert_fails(rh_attr_put(logits, ids, 1, rows), RH_ERR_STATE, "dropped");
    assert_fails(rh_attr_drop(logits), RH_ERR_STATE, "dropped");
}

START_TEST(rows_put_by_any_rank_are_read_by_all)
{
    on_parts(_i ? 5 : 2, write_and_read);
}
END_TEST

static void read_npy_rows(const char *path, const char *header, void *rows, size_t bytes)
{
    char start[128] = "";
    FILE *file = fopen(path, "rb");
    ck_assert_ptr_nonnull(file);
    ck_assert_uint_eq(fread(start, 1, sizeof start - 1, file), sizeof start - 1);
    ck_assert_msg(strstr(start + 10, header), "the header is %s", start + 10);
    fseek(file, 10 + (unsigned char)start[8] + 256 * (unsigned char)start[9], SEEK_SET);
    ck_assert_uint_eq(fread(rows, 1, bytes, file), bytes);
    ck_assert_int_eq(fgetc(file), EOF);
    fclose(file);
}

static void save(rh_graph *graph, void *plain)
{
    const rh_attr *logits = write_logits(graph);
    const rh_attr *times = attr_named(graph, "edge_time");
    assert_ok(rh_attr_save(logits, test_path("logits.npy")));
    assert_ok(rh_attr_save(logits, test_path("logits.h5")));
    assert_ok(rh_attr_save(times, test_path("times.npy")));

    float rows[NODES][WIDTH];
    int64_t saved_times[EDGES];
    read_npy_rows(test_path("logits.npy"), "(101, 3", rows, sizeof rows);
    ck_assert(are_logits(rows));
    read_npy_rows(test_path("times.npy"), "(150,", saved_times, sizeof saved_times);
    ck_assert(memcmp(saved_times, plain_twin(plain, times)->rows, sizeof saved_times) == 0);
    rh_i_h5_input *file = NULL;
    memset(rows, 0, sizeof rows);
    assert_ok(rh_i_h5_input_open(test_path("logits.h5"), &file));
    ck_assert_str_eq(rh_i_h5_input_at(file, 0)->name, "logits");
    assert_ok(rh_i_h5_input_read(file, 0, 0, 0, NODES, rows));
    rh_i_h5_input_close(&file);
    ck_assert(are_logits(rows));

    barrier(graph);
    const char *names[] = {"logits.npy", "logits.h5", "times.npy"};
    for (size_t i = 0; i < RH_I_COUNT_OF(names) && rank_of(graph) == 0; i++)
        ck_assert_int_eq(unlink(test_path("%s", names[i])), 0);
}

START_TEST(any_attribute_is_saved_in_id_order)
{
    on_parts(4, save);
}
END_TEST

static void make_mistakes(rh_graph *graph, void *plain)
{
    const rh_attr *x = attr_named(graph, "x");
    const rh_attr *made = NULL;
    rh_id id = NODES;
    float row[5] = {0};
    assert_fails(rh_attr_put(x, &id, 0, row), RH_ERR_STATE, "'x' is stored");
    assert_fails(rh_attr_drop(x), RH_ERR_STATE, "'x' is stored");
    assert_fails(rh_graph_create_attr(graph, NULL, "x", RH_INT8, 0, NULL, &made), RH_ERR_EXISTS,
                 "'x'");
    assert_fails(rh_graph_create_attr(graph, "shop", "z", RH_INT8, 0, NULL, &made),
                 RH_ERR_NOT_FOUND, "shop");
    assert_fails(rh_graph_create_attr(graph, NULL, "z", RH_INT8, 1, (int64_t[]){-1}, &made),
                 RH_ERR_ARGUMENT, "'z'");
    assert_fails(rh_attr_save(x, test_path("x.txt")), RH_ERR_ARGUMENT, "x.txt");
    assert_fails(rh_attr_save(x, test_path("nowhere/x.npy")), RH_ERR_IO, "nowhere");
    if (size_of(graph) > 1) {
        int64_t own_shape[] = {1 + rank_of(graph)};
        assert_fails(rh_graph_create_attr(graph, NULL, "z", RH_INT8, 1, own_shape, &made),
                     RH_ERR_MISMATCH, "rh_graph_create_attr");
        assert_fails(rh_attr_save(x, test_path("x%d.npy", rank_of(graph))), RH_ERR_MISMATCH,
                     "rh_attr_save");
    }
    ck_assert_ptr_null(made);
    assert_ok(rh_graph_create_attr(graph, NULL, "z", RH_INT8, 0, NULL, &made));
    assert_fails(rh_attr_put(made, &id, 1, row), RH_ERR_RANGE, "id 101");
    assert_fails(rh_attr_put(made, &id, 1, NULL), RH_ERR_ARGUMENT, "NULL");
    compare_lookups(graph, plain);
}

START_TEST(mistakes_are_refused_and_change_nothing)
{
    on_parts(3, make_mistakes);
}
END_TEST

enum { CREATED_BY_EACH = 20 };

typedef struct creator {
    rh_graph *graph;
    int number;
    rh_status statuses[2 * CREATED_BY_EACH];
} creator;

/* Both threads try every name, from opposite ends. */
static void *create_every_name(void *user)
{
    creator *self = user;
    for (int i = 0; i < 2 * CREATED_BY_EACH; i++) {
        int at = self->number ? 2 * CREATED_BY_EACH - 1 - i : i;
        const rh_attr *attr = NULL;
        self->statuses[at] = rh_graph_create_attr(
            self->graph, NULL, (char[]){'_', (char)('A' + at), 0}, RH_INT64, 0, NULL, &attr);
    }
    return NULL;
}

static void create_from_two_threads(rh_graph *graph, void *unused)
{
    (void)unused;
    creator creators[] = {{graph, .number = 0}, {graph, .number = 1}};
    pthread_t other;
    ck_assert_int_eq(pthread_create(&other, NULL, create_every_name, &creators[1]), 0);
    create_every_name(&creators[0]);
    pthread_join(other, NULL);

    /* A name was created at most once, and then on every rank, or these calls would not match. */
    for (int at = 0; at < 2 * CREATED_BY_EACH; at++) {
        const char name[] = {'_', (char)('A' + at), 0};
        int created = (creators[0].statuses[at] == RH_OK) + (creators[1].statuses[at] == RH_OK);
        const rh_attr *attr = NULL;
        ck_assert_int_eq(created, rh_graph_find_attr(graph, name, &attr) == RH_OK);
        if (!created)
            assert_ok(rh_graph_create_attr(graph, NULL, name, RH_INT64, 0, NULL, &attr));
        rh_id id = rank_of(graph);
        int64_t put = at + id + 1, got = 0;
        assert_ok(rh_attr_put(attr, &id, 1, &put));
        assert_ok(rh_lookup(attr, &id, 1, &got));
        ck_assert_int_eq(got, put);
    }
}

START_TEST(two_threads_creating_attributes_leave_the_ranks_alike)
{
    plain_graph *small = plain_graph_create(PLAIN_RANDOM, 20, 20, 1);
    plain_graph_write(small, test_path("small"), 3, "random");
    test_on_graph(&(test_setup){0}, test_path("small"), create_from_two_threads, NULL);
    plain_graph_destroy(small);
}
END_TEST

/* More names than the graph's table has buckets, half of them with a dot and the same ending. */
static void find_many_names(rh_graph *graph, void *unused)
{
    (void)unused;
    enum { NAMES = 600 };
    const rh_attr *made[NAMES], *found = NULL;
    char name[64];
    for (int at = 0; at < NAMES; at++) {
        snprintf(name, sizeof name, "f%d%s", at, at % 2 ? ".x" : "");
        assert_ok(rh_graph_create_attr(graph, NULL, name, RH_INT8, 0, NULL, &made[at]));
        if (at % 3 == 0) {
            assert_ok(rh_attr_drop(made[at]));
            assert_fails(rh_graph_find_attr(graph, name, &found), RH_ERR_NOT_FOUND, name);
            assert_ok(rh_graph_create_attr(graph, NULL, name, RH_INT8, 0, NULL, &made[at]));
        }
    }
    for (int at = 0; at < NAMES; at++) {
        const rh_attr_info *info = rh_attr_describe(made[at]);
        assert_ok(rh_graph_node_attr(graph, NULL, info->name, &found));
        ck_assert_ptr_eq(found, made[at]);
        assert_ok(rh_graph_find_attr(graph, info->name, &found));
        ck_assert_ptr_eq(found, made[at]);
        snprintf(name, sizeof name, "%s.%s", info->type->name, info->name);
        assert_ok(rh_graph_find_attr(graph, name, &found));
        ck_assert_ptr_eq(found, made[at]);
    }
    assert_ok(rh_graph_find_attr(graph, "x", &found));
    ck_assert_str_eq(rh_attr_describe(found)->name, "x");
}

START_TEST(each_of_many_attributes_is_found_by_its_names)
{
    plain_graph *small = plain_graph_create(PLAIN_RANDOM, 20, 20, 1);
    plain_graph_write(small, test_path("named"), 3, "random");
    test_on_graph(&(test_setup){0}, test_path("named"), find_many_names, NULL);
    plain_graph_destroy(small);
}
END_TEST

static void add(TCase *tests)
{
    tcase_add_test(tests, two_threads_creating_attributes_leave_the_ranks_alike);
    tcase_add_test(tests, each_of_many_attributes_is_found_by_its_names);
    tcase_add_loop_test(tests, rows_put_by_any_rank_are_read_by_all, 0, 2);
    tcase_add_test(tests, any_attribute_is_saved_in_id_order);
    tcase_add_test(tests, mistakes_are_refused_and_change_nothing);
}

int main(int argc, char **argv)
{
    return test_main(argc, argv, "3", add);
}
