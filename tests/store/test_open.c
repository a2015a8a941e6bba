/* Opening and closing: who holds what, files at fault, and compute ranks that join. */
#include <errno.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "store/compare.h"
#include "store/graph/graph.h"

enum { NODES = 100, EDGES = 300 };

static plain_graph *plain;

static const char *write_graph(const char *name, int parts)
{
    plain_graph_write(plain, test_path("%s", name), parts, "random");
    return test_path("%s", name);
}

static rh_graph *open_graph(rh_world *world, const char *path, rh_share share)
{
    rh_graph_options options;
    rh_graph_options_init(&options, sizeof options);
    options.share = share;
    rh_graph *graph = NULL;
    assert_ok(rh_graph_open(world, path, &options, &graph));
    return graph;
}

/* wanted has a digit for each number. */
static void assert_listed(const int *numbers, int count, const char *wanted)
{
    char listed[16] = "";
    for (int i = 0; i < count; i++)
        listed[i] = (char)('0' + numbers[i]);
    ck_assert_str_eq(listed, wanted);
}

static void assert_holders(const rh_graph *graph, int part, const char *wanted)
{
    int count = 0;
    const int *holders = rh_graph_holders(graph, part, &count);
    assert_listed(holders, count, wanted);
}

static void assert_held(const rh_graph *graph, const char *wanted)
{
    int count = 0;
    const int *parts = rh_graph_held_parts(graph, &count);
    assert_listed(parts, count, wanted);
}

START_TEST(parts_and_ranks_are_dealt_to_one_another)
{
    rh_world *world = test_world_create(&(test_setup){.layout = LAYOUT_COLLECTIVE});
    rh_graph *many = open_graph(world, write_graph("many", 7), RH_SHARE_RANK);
    rh_graph *few = open_graph(world, write_graph("few", 2), RH_SHARE_RANK);
    rh_graph *shared = open_graph(world, test_path("many"), RH_SHARE_HOST);
    assert_held(many, (const char *[]){"036", "14", "25"}[test_rank()]);
    assert_held(few, (const char *[]){"0", "1", "0"}[test_rank()]);
    assert_held(shared, "0123456");
    assert_holders(many, 4, "1");
    assert_holders(few, 0, "02");
    assert_holders(shared, 4, "012");

    int servers[3];
    for (int i = 0; i < 3; i++)
        assert_ok(rh_graph_route(few, 0, &servers[i]));
    ck_assert(servers[0] + servers[1] == 2 && servers[0] != 1 && servers[2] == servers[0]);

    size_t count = 1;
    rh_id id = -1;
    ck_assert_ptr_null(rh_graph_holders(few, 2, NULL));
    assert_fails(rh_graph_route(few, -1, servers), RH_ERR_RANGE, "part -1");
    assert_fails(rh_graph_owners(few, NULL, &id, 1, servers), RH_ERR_RANGE, "id -1");
    assert_fails(rh_graph_held_ids(many, (test_rank() + 1) % 3, RH_NODE, NULL, NULL, &count),
                 RH_ERR_RANGE, "does not hold");
    assert_fails(rh_graph_held_ids(many, test_rank(), RH_NODE, NULL, &id, &count), RH_ERR_ARGUMENT,
                 "room for 1");
    compare_everything(shared, plain);
    assert_ok(rh_world_destroy(&world));
}
END_TEST

static void assert_open_fails(rh_world *world, const char *path, const rh_graph_options *options,
                              rh_status status, const char *text)
{
    rh_graph *graph = NULL;
    test_barrier();
    assert_fails(rh_graph_open(world, path, options, &graph), status, text);
    ck_assert_ptr_null(graph);
}

/* Only rank 1 reads the file at fault. */
START_TEST(a_file_at_fault_is_named_on_every_rank)
{
    rh_world *world = test_world_create(&(test_setup){.layout = LAYOUT_COLLECTIVE});
    rh_graph_options options;
    rh_graph_options_init(&options, sizeof options);
    options.load = (rh_load)_i;
    write_graph("other", 4);
    write_graph("broken", 3);
    char *broken = rh_i_copy_text(test_path("broken"));
    char *part = rh_i_copy_text(test_path("broken/part-00001.h5"));
    bool acts = test_rank() == 0;

    ck_assert(!acts || truncate(part, 3000) == 0);
    assert_open_fails(world, broken, &options, RH_ERR_FORMAT, part);
    ck_assert(!acts || rename(test_path("other/part-00001.h5"), part) == 0);
    assert_open_fails(world, broken, &options, RH_ERR_FORMAT, part);
    ck_assert(!acts || unlink(part) == 0);
    assert_open_fails(world, broken, &options, RH_ERR_IO, part);
    if (acts) {
        FILE *file = fopen(part, "w");
        fputs("source,target\n", file);
        fclose(file);
    }
    assert_open_fails(world, broken, &options, RH_ERR_FORMAT, part);
    assert_open_fails(world, test_path("nothing"), &options, RH_ERR_IO, "nothing");
    compare_lookups(open_graph(world, write_graph("graph", 3), RH_SHARE_RANK), plain);
    assert_ok(rh_world_destroy(&world));
    free(broken);
    free(part);
}
END_TEST

/* Mapping leaves the arrays of edges unchecked. Spoiling them in memory has the same effect. */
START_TEST(a_damaged_edge_array_is_named_where_it_is_used)
{
    rh_world *world = test_world_create(&(test_setup){.layout = LAYOUT_COLLECTIVE});
    rh_graph *graph = open_graph(world, write_graph("graph", 3), RH_SHARE_RANK);
    const char *file = test_path("graph/part-00001.h5");
    rh_id ids[EDGES];
    rh_id out[2][EDGES];
    rh_id *sources = NULL;
    for (rh_id id = 0; id < EDGES; id++)
        ids[id] = id;
    rh_i_part_type *edges = test_rank() == 1 ? &graph->parts[1]->types[1] : NULL;
    if (edges) {
        size_t count = EDGES;
        rh_i_ids_put((void *)edges->ids.data, false, 0, EDGES);
        rh_i_ids_put((void *)edges->sources.data, false, 0, NODES);
        assert_fails(rh_graph_held_ids(graph, 1, RH_EDGE, NULL, out[0], &count), RH_ERR_FORMAT,
                     file);
    }
    assert_fails(rh_graph_in_neighbors(graph, NULL, ids, NODES, out[0], &sources, NULL),
                 RH_ERR_FORMAT, file);
    assert_fails(rh_graph_edge_ends(graph, NULL, ids, EDGES, out[0], out[1]), RH_ERR_FORMAT, file);
    assert_ok(rh_lookup(attr_named(graph, "edge_time"), ids, EDGES, out[0]));
    if (edges)
        rh_i_ids_put((void *)edges->directory.entries.data, false, 0, UINT32_MAX);
    assert_fails(rh_lookup(attr_named(graph, "edge_time"), ids, EDGES, out[0]), RH_ERR_FORMAT,
                 file);
    assert_ok(rh_world_destroy(&world));
}
END_TEST

START_TEST(a_missing_graph_is_refused)
{
    rh_id id = 0;
    int part = 0;
    const rh_attr *attr = NULL;
    rh_graph *graph = NULL;
    const rh_status results[] = {
        rh_graph_open(NULL, "graph", NULL, &graph),
        rh_graph_node_attr(NULL, NULL, "x", &attr),
        rh_graph_find_attr(NULL, "x", &attr),
        rh_graph_owners(NULL, NULL, &id, 1, &part),
        rh_graph_held_ids(NULL, 0, RH_NODE, NULL, NULL, NULL),
        rh_graph_route(NULL, 0, &part),
        rh_graph_in_degrees(NULL, NULL, &id, 1, &id),
        rh_graph_in_neighbors(NULL, NULL, &id, 1, NULL, NULL, NULL),
        rh_graph_edge_ends(NULL, NULL, &id, 1, &id, &id),
        rh_graph_has_edges(NULL, NULL, &id, &id, 1, NULL),
        rh_graph_node_set(NULL, "train", &id),
        rh_graph_keys_to_ids(NULL, NULL, NULL, 0, &id),
        rh_graph_ids_to_keys(NULL, NULL, &id, 1, NULL),
        rh_graph_create_attr(NULL, NULL, "z", RH_INT8, 0, NULL, &attr),
        rh_attr_as(NULL, RH_FLOAT16, &attr),
        rh_attr_put(NULL, &id, 1, &id),
        rh_attr_drop(NULL),
        rh_attr_save(NULL, "x.npy"),
        rh_lookup_local(NULL, &id, 1, &id),
        rh_lookup_begin(NULL, &id, 1, &id, NULL),
        rh_builder_create(NULL, NULL),
        rh_builder_put_ids(NULL, RH_NODE, NULL, &id, 1),
        rh_builder_finish(NULL, NULL, &graph),
    };
    for (size_t i = 0; i < RH_I_COUNT_OF(results); i++)
        ck_assert_msg(results[i] == RH_ERR_ARGUMENT, "call %zu gave %d", i, results[i]);
    assert_ok(rh_graph_close(&graph));
}
END_TEST

START_TEST(ranks_must_open_one_data_set_in_one_way)
{
    rh_world *world = test_world_create(&(test_setup){.layout = LAYOUT_COLLECTIVE});
    bool culprit = test_rank() == 2;
    const char *other = write_graph("other", 4);
    const char *path = write_graph("graph", 3);
    assert_open_fails(world, culprit ? other : path, NULL, RH_ERR_MISMATCH, "data set");
    ck_assert(strstr(rh_last_error(), "different copies") && strstr(rh_last_error(), "--force"));
    assert_open_fails(world, culprit ? NULL : path, NULL, RH_ERR_ARGUMENT, "path");
    rh_graph_options options;
    rh_graph_options_init(&options, sizeof options);
    options.replicate_structure = culprit;
    assert_open_fails(world, path, &options, RH_ERR_MISMATCH, "replicate_structure");
    options.reserved[0] = culprit;
    assert_open_fails(world, path, &options, RH_ERR_UNSUPPORTED, "sets a field");
    options.reserved[0] = false;
    options.share = (rh_share)7;
    assert_open_fails(world, path, culprit ? &options : NULL, RH_ERR_ARGUMENT, "share is 7");
    compare_lookups(open_graph(world, test_path(culprit ? "graph/" : "graph"), RH_SHARE_RANK),
                    plain);
    assert_ok(rh_world_destroy(&world));
}
END_TEST

/* As when another rank replaces the folder after this one has read meta.h5. */
START_TEST(a_part_of_a_later_copy_names_the_cause)
{
    rh_world *world = test_world_create(&(test_setup){0});
    write_graph("later", 3);
    const char *path = write_graph("earlier", 3);
    if (test_rank() == 0)
        ck_assert_int_eq(
            rename(test_path("later/part-00001.h5"), test_path("earlier/part-00001.h5")), 0);
    test_barrier();
    assert_open_fails(world, path, NULL, RH_ERR_FORMAT,
                      "every rank runs 'rankhop partition --force'");
    assert_ok(rh_world_destroy(&world));
}
END_TEST

/* The linker sends the library's mappings through this. Linux answers so at vm.max_map_count. */
static int mappings_left = -1;
void *__real_mmap(void *address, size_t bytes, int protection, int flags, int fd, off_t offset);
void *__wrap_mmap(void *address, size_t bytes, int protection, int flags, int fd, off_t offset);

void *__wrap_mmap(void *address, size_t bytes, int protection, int flags, int fd, off_t offset)
{
    if (mappings_left == 0) {
        errno = ENOMEM;
        return MAP_FAILED;
    }
    mappings_left -= mappings_left > 0;
    return __real_mmap(address, bytes, protection, flags, fd, offset);
}

START_TEST(too_many_mapped_parts_name_the_limit)
{
    rh_world *world = test_world_create(&(test_setup){0});
    const char *path = write_graph("graph", 12);
    rh_graph_options options;
    rh_graph_options_init(&options, sizeof options);
    options.load = RH_LOAD_MAP;
    mappings_left = test_rank() == 1 ? 3 : -1;
    assert_open_fails(world, path, &options, RH_ERR_IO, "vm.max_map_count");
    compare_lookups(open_graph(world, path, RH_SHARE_RANK), plain);
    mappings_left = -1;
    assert_ok(rh_world_destroy(&world));
}
END_TEST

/* The files are gone by the time that storage serves, so clients cannot have read them. */
START_TEST(clients_wait_for_late_storage_and_can_open_again)
{
    const char *path = write_graph("moved", 3);
    rh_world *world = test_world_create(&(test_setup){LAYOUT_STORAGE, .storage_ranks = 1});
    rh_graph *graph = NULL;
    if (test_rank() == 0) {
        usleep(300000);
        graph = open_graph(world, path, RH_SHARE_RANK);
        ck_assert_int_eq(rename(path, test_path("elsewhere")), 0);
        assert_ok(rh_world_serve(world));
    }
    for (int time = 0; time < 2 * test_rank(); time++) {
        graph = open_graph(world, path, RH_SHARE_RANK);
        assert_held(graph, "");
        assert_holders(graph, 2, "0");
        compare_everything(graph, plain);
        assert_ok(rh_graph_close(&graph));
        ck_assert_ptr_null(graph);
    }
    assert_ok(rh_world_destroy(&world));
}
END_TEST

START_TEST(clients_hear_of_a_failed_load_and_of_a_wrong_name)
{
    const char *good = write_graph("graph", 2);
    const char *bad = write_graph("lacking", 2);
    const char *part = test_path("lacking/part-00001.h5");
    ck_assert(test_rank() != 0 || unlink(part) == 0);
    test_barrier();
    rh_world *world = test_world_create(&(test_setup){LAYOUT_STORAGE, .storage_ranks = 2});
    rh_graph *graph = NULL;
    assert_fails(rh_graph_open(world, bad, NULL, &graph), RH_ERR_IO, part);
    graph = open_graph(world, good, RH_SHARE_RANK);
    if (test_rank() < 2) {
        assert_ok(rh_world_serve(world));
    } else {
        rh_graph *none = NULL;
        assert_fails(rh_graph_open(world, "products", NULL, &none), RH_ERR_NOT_FOUND, good);
        compare_lookups(graph, plain);
    }
    assert_ok(rh_world_destroy(&world));
}
END_TEST

START_TEST(a_request_outlives_the_close_of_its_graph)
{
    const char *path = write_graph("graph", 3);
    rh_world *world = test_world_create(&(test_setup){.layout = (test_layout)_i});
    rh_graph *graph = open_graph(world, path, RH_SHARE_RANK);
    if (rh_world_describe(world)->role == RH_ROLE_STORAGE) {
        assert_ok(rh_world_serve(world));
    } else {
        rh_id ids[] = {0, 1, 2, 3, 4, 5, 6, 7};
        int64_t rows[2][8];
        rh_request *requests[2];
        const plain_attr *y = plain_twin(plain, attr_named(graph, "y"));
        for (int i = 0; i < 2; i++)
            assert_ok(rh_lookup_begin(attr_named(graph, "y"), ids, 8, rows[i], &requests[i]));
        assert_ok(rh_graph_close(&graph));
        assert_ok(rh_wait(&requests[0]));
        ck_assert(rows_match(y, ids, 8, rows[0]));
        assert_ok(rh_world_shutdown(world)); /* The other is left to the world. */
    }
    assert_ok(rh_world_destroy(&world));
}
END_TEST

static void add(TCase *tests)
{
    tcase_add_test(tests, parts_and_ranks_are_dealt_to_one_another);
    tcase_add_loop_test(tests, a_file_at_fault_is_named_on_every_rank, 0, 2);
    tcase_add_test(tests, a_damaged_edge_array_is_named_where_it_is_used);
    tcase_add_test(tests, a_missing_graph_is_refused);
    tcase_add_test(tests, ranks_must_open_one_data_set_in_one_way);
    tcase_add_test(tests, a_part_of_a_later_copy_names_the_cause);
    tcase_add_test(tests, too_many_mapped_parts_name_the_limit);
    tcase_add_test(tests, clients_wait_for_late_storage_and_can_open_again);
    tcase_add_test(tests, clients_hear_of_a_failed_load_and_of_a_wrong_name);
    tcase_add_loop_test(tests, a_request_outlives_the_close_of_its_graph, 0, LAYOUT_COUNT);
    plain = plain_graph_create(PLAIN_RANDOM, NODES, EDGES, 6);
}

int main(int argc, char **argv)
{
    int status = test_main(argc, argv, "3", add);
    if (plain)
        plain_graph_destroy(plain);
    return status;
}
