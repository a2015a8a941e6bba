/* Saving a graph that was opened, and storing its results. test_builder.c saves those that were
 * built. */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "partition/jobs.h"
#include "store/compare.h"

enum { NODES = 90, WIDTH = 3 };

static plain_graph *plain;

static void write_plain(int parts)
{
    plain = plain_graph_create(PLAIN_HETERO, NODES, 300, 11);
    plain_graph_write(plain, test_path("in/graph"), parts, "random");
}

static void assert_same_places(const char *one, const char *other)
{
    loaded data[2];
    assert_ok(load_all(one, 0, &data[0]));
    assert_ok(load_all(other, 0, &data[1]));
    ck_assert_str_ne(data[0].dataset->id, data[1].dataset->id);
    ck_assert_str_eq(data[0].dataset->method, data[1].dataset->method);
    ck_assert_int_eq(data[0].schema->part_count, data[1].schema->part_count);
    for (int type = 0; type < data[0].schema->node_type_count; type++)
        for (rh_id id = 0; id < data[0].schema->types[type].info.count; id++)
            ck_assert_uint_eq(rh_i_ids_at(data[0].dataset->books[type].entries, (size_t)id),
                              rh_i_ids_at(data[1].dataset->books[type].entries, (size_t)id));
    unload(&data[0]);
    unload(&data[1]);
}

START_TEST(a_copy_has_the_same_parts_whoever_holds_them)
{
    static const struct {
        int parts;
        test_setup setup;
    } cases[] = {
        {5, {LAYOUT_COLLECTIVE, .replicate_structure = true}},
        {2, {LAYOUT_THREADS, .share = RH_SHARE_HOST}},
        {3, {LAYOUT_STORAGE, .storage_ranks = 2, .load = RH_LOAD_MAP}},
    };
    const test_setup *setup = &cases[_i].setup;
    write_plain(cases[_i].parts);
    rh_world *world = test_world_create(setup);
    rh_graph_options options;
    rh_graph_options_init(&options, sizeof options);
    options.load = setup->load;
    options.share = setup->share;
    options.replicate_structure = setup->replicate_structure;
    rh_graph *graph = NULL;
    assert_ok(rh_graph_open(world, test_path("in/graph"), &options, &graph));
    const rh_role role = rh_world_describe(world)->role;
    if (role == RH_ROLE_COMPUTE)
        assert_fails(rh_graph_save(graph, test_path("copy")), RH_ERR_STATE, "compute rank");
    else
        assert_ok(rh_graph_save(graph, test_path("copy")));
    if (role == RH_ROLE_STORAGE)
        assert_ok(rh_world_serve(world));
    assert_ok(rh_world_destroy(&world));
    if (test_rank() == 0) {
        assert_holds(test_path("copy"), plain);
        assert_same_places(test_path("in/graph"), test_path("copy"));
    }
    test_barrier();
    plain_graph_destroy(plain);
}
END_TEST

static const rh_attr *create_scores(rh_graph *graph, const char *name, int32_t factor)
{
    const rh_attr *attr = NULL;
    assert_ok(rh_graph_create_attr(graph, "user", name, RH_INT32, 1, &(int64_t){WIDTH}, &attr));
    rh_id ids[NODES];
    int32_t rows[NODES][WIDTH];
    size_t count = 0;
    for (int id = rank_of(graph); id < NODES; id += size_of(graph), count++) {
        ids[count] = id;
        for (int k = 0; k < WIDTH; k++)
            rows[count][k] = factor * id + k;
    }
    assert_ok(rh_attr_put(attr, ids, count, rows));
    return attr;
}

static void assert_scores(rh_graph *graph, const char *name, int32_t factor)
{
    const rh_attr *attr = attr_named(graph, name);
    rh_id ids[NODES];
    int32_t rows[NODES][WIDTH];
    for (int id = 0; id < NODES; id++)
        ids[id] = id;
    assert_fails(rh_attr_put(attr, ids, 0, rows), RH_ERR_STATE, "is stored");
    assert_ok(rh_lookup(attr, ids, NODES, rows));
    for (int at = 0; at < NODES * WIDTH; at++)
        ck_assert_int_eq(rows[at / WIDTH][at % WIDTH], factor * (at / WIDTH) + at % WIDTH);
}

static void save_over_itself(rh_graph *graph, void *user)
{
    (void)user;
    assert_ok(rh_attr_drop(create_scores(graph, "dropped", 1)));
    create_scores(graph, "scores", 10);
    for (int again = 0; again < 2; again++)
        assert_ok(rh_graph_save(graph, test_path("in/graph")));
    compare_structure(graph, plain);
}

static void find_scores(rh_graph *graph, void *user)
{
    (void)user;
    const rh_attr *attr = NULL;
    assert_scores(graph, "scores", 10);
    assert_fails(rh_graph_find_attr(graph, "dropped", &attr), RH_ERR_NOT_FOUND, "'dropped'");
    compare_structure(graph, plain);
}

START_TEST(created_attributes_become_stored_ones)
{
    write_plain(_i ? 2 : 4);
    test_on_graph(&(test_setup){_i ? LAYOUT_THREADS : LAYOUT_COLLECTIVE, .load = RH_LOAD_MAP},
                  test_path("in/graph"), save_over_itself, NULL);
    test_on_graph(&(test_setup){0}, test_path("in/graph"), find_scores, NULL);
    plain_graph_destroy(plain);
}
END_TEST

static ino_t inode_of(const char *path)
{
    struct stat about;
    ck_assert_int_eq(stat(path, &about), 0);
    return about.st_ino;
}

static void store_twice(rh_graph *graph, void *user)
{
    const char *folder = user;
    const ino_t before = inode_of(test_path("%s/part-00001.h5", folder));
    const rh_attr *attr = create_scores(graph, "scores", 7);
    assert_ok(rh_attr_store(attr, test_path("%s", folder), NULL, false));
    assert_ok(rh_attr_drop(attr));
    assert_fails(rh_attr_store(attr, test_path("%s", folder), NULL, true), RH_ERR_STATE, "dropped");
    attr = create_scores(graph, "scores", 10);
    assert_fails(rh_attr_store(attr, test_path("%s", folder), NULL, false), RH_ERR_EXISTS,
                 "replace");
    assert_ok(rh_attr_store(attr, test_path("%s", folder), NULL, true));
    ck_assert_uint_eq(inode_of(test_path("%s/part-00001.h5", folder)), before);
    compare_structure(graph, plain);
}

/* The last case stores in a data set that has other parts than the graph. */
START_TEST(a_created_attribute_is_stored_beside_the_old_files)
{
    static const test_layout layouts[] = {LAYOUT_STORAGE, LAYOUT_THREADS, LAYOUT_COLLECTIVE};
    static const int parts[] = {3, 2, 7};
    const char *folder = _i == 2 ? "other" : "in/graph";
    write_plain(_i == 2 ? 3 : parts[_i]);
    if (_i == 2)
        plain_graph_write(plain, test_path("other"), parts[_i], "range");
    test_on_graph(&(test_setup){layouts[_i], .load = RH_LOAD_MAP}, test_path("in/graph"),
                  store_twice, (void *)folder);
    test_barrier();
    ck_assert_int_eq(count_entries(test_path("%s", folder)), 1 + 2 * parts[_i]);
    rh_dataset *dataset = NULL;
    assert_ok(rh_dataset_open(test_path("%s", folder), &dataset));
    assert_ok(rh_dataset_verify(dataset));
    rh_dataset_close(&dataset);
    test_on_graph(&(test_setup){0}, test_path("%s", folder), find_scores, NULL);
    plain_graph_destroy(plain);
}
END_TEST

/* Rank 1 can write no file of more than a few bytes. */
static void fill_the_disk(bool full)
{
    static struct rlimit usual;
    if (test_rank() != 1)
        return;
    signal(SIGXFSZ, SIG_IGN);
    if (full)
        getrlimit(RLIMIT_FSIZE, &usual);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){full ? 64 : usual.rlim_cur, usual.rlim_max});
}

static void fail_to_save(rh_graph *graph, void *user)
{
    (void)user;
    const rh_attr *scores = create_scores(graph, "scores", 10);
    assert_fails(rh_attr_store(attr_named(graph, "user.x"), test_path("in/graph"), NULL, true),
                 RH_ERR_STATE, "stored already");
    assert_fails(rh_attr_store(scores, test_path("nowhere"), NULL, true), RH_ERR_IO, "nowhere");
    assert_fails(rh_attr_store(scores, test_path("smaller"), NULL, true), RH_ERR_ARGUMENT,
                 "has 50 nodes of type 'user', but the graph has 90");
    assert_fails(
        rh_attr_store(scores, test_path(test_rank() == 1 ? "twin" : "in/graph"), NULL, true),
        RH_ERR_MISMATCH, "data set: ");
    assert_fails(rh_attr_store(scores, test_path("in/graph"), test_rank() == 1 ? "a" : "b", true),
                 RH_ERR_MISMATCH, "attribute: ");
    assert_fails(rh_attr_store(scores, test_path("in/graph"), test_rank() == 1 ? "" : NULL, true),
                 RH_ERR_ARGUMENT, "name");
    assert_fails(rh_graph_save(graph, test_rank() == 1 ? NULL : test_path("in/graph")),
                 RH_ERR_ARGUMENT, "a path");
    assert_fails(rh_graph_save(graph, test_path("in")), RH_ERR_EXISTS, "not a rankhop data set");
    assert_fails(rh_graph_save(graph, test_path("in/%d", test_rank())), RH_ERR_IO, "same folder");
    fill_the_disk(true); /* Check has a file of its own, so nothing is asserted meanwhile. */
    rh_status status = rh_graph_save(graph, test_path("in/graph"));
    fill_the_disk(false);
    assert_fails(status, RH_ERR_IO, "part-00001.h5");
    fill_the_disk(true);
    status = rh_attr_store(scores, test_path("in/graph"), NULL, false);
    fill_the_disk(false);
    assert_fails(status, RH_ERR_IO, "part-00001-");
    int folder = test_rank() == 2 ? open(test_path("in/graph"), O_RDONLY) : -1;
    ck_assert(folder < 0 || flock(folder, LOCK_EX) == 0); /* As an update under way has it. */
    assert_fails(rh_attr_store(scores, test_path("in/graph"), NULL, false), RH_ERR_STATE,
                 "another job");
    if (folder >= 0)
        close(folder);
    test_barrier();
    ck_assert_int_eq(count_entries(test_path("in")), 1);
    assert_holds(test_path("in/graph"), plain);
}

START_TEST(a_failure_on_one_rank_leaves_the_old_data_set)
{
    write_plain(3);
    plain_graph_write(plain, test_path("twin"), 3, "random");
    plain_graph *smaller = plain_graph_create(PLAIN_HETERO, 50, 10, 1);
    plain_graph_write(smaller, test_path("smaller"), 1, "range");
    plain_graph_destroy(smaller);
    test_on_graph(&(test_setup){0}, test_path("in/graph"), fail_to_save, NULL);
    plain_graph_destroy(plain);
}
END_TEST

static void refuse_damage(rh_graph *graph, void *user)
{
    (void)user;
    assert_fails(rh_graph_save(graph, test_path("laundered")), RH_ERR_FORMAT, "part-00001.h5");
}

START_TEST(damage_in_a_mapped_part_gets_no_new_checksum)
{
    write_plain(3);
    if (test_rank() == 0) {
        loaded data;
        const rh_type_info *users = NULL;
        assert_ok(load_all(test_path("in/graph"), 0, &data));
        assert_ok(rh_schema_find_type(data.schema, RH_NODE, "user", &users));
        const rh_i_part_type *held = &data.parts[1]->types[users->index];
        size_t size = 0;
        char *file = read_file(test_path("in/graph/part-00001.h5"), &size);
        char *rows =
            memmem(file, size, held->attrs[0],
                   (size_t)held->count * rh_schema_attr(data.schema, users->index, 0)->row_bytes);
        ck_assert_ptr_nonnull(rows);
        *rows ^= 1;
        write_file(test_path("in/graph/part-00001.h5"), file, size);
        free(file);
        unload(&data);
    }
    test_barrier();
    test_on_graph(&(test_setup){.load = RH_LOAD_MAP}, test_path("in/graph"), refuse_damage, NULL);
    plain_graph_destroy(plain);
}
END_TEST

static void add(TCase *tests)
{
    tcase_add_loop_test(tests, a_copy_has_the_same_parts_whoever_holds_them, 0, 3);
    tcase_add_loop_test(tests, created_attributes_become_stored_ones, 0, 2);
    tcase_add_loop_test(tests, a_created_attribute_is_stored_beside_the_old_files, 0, 3);
    tcase_add_test(tests, a_failure_on_one_rank_leaves_the_old_data_set);
    tcase_add_test(tests, damage_in_a_mapped_part_gets_no_new_checksum);
}

int main(int argc, char **argv)
{
    return test_main(argc, argv, "3", add);
}
