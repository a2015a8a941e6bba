/* Whatever the method, the parts and the memory, a data set holds the graph that went in. */
#include <stdio.h>
#include <stdlib.h>

#include "array/sorter.h"
#include "partition/jobs.h"
#include "util/random.h"

static void cut_and_compare(plain_shape shape, int64_t nodes, int64_t edges, const char *options)
{
    plain_graph *graph = plain_graph_create(shape, nodes, edges, (uint64_t)(nodes + edges));
    assert_ok(run_job(plain_graph_job(graph), test_path("graph"), options));
    assert_holds(test_path("graph"), graph);
    plain_graph_destroy(graph);
}

START_TEST(random_graphs_come_back_whole)
{
    static const char *const methods[] = {"auto", "stream", "random", "range"};
    rh_i_random random = {(uint64_t)_i};
    char options[64];
    snprintf(options, sizeof options, "force parts=%d method=%s", 1 + _i % 7, methods[_i % 4]);
    cut_and_compare((plain_shape)(_i % 3), 2 + (int64_t)rh_i_random_below(&random, 400),
                    (int64_t)rh_i_random_below(&random, 2000), options);
}
END_TEST

START_TEST(corners)
{
    cut_and_compare(PLAIN_RANDOM, 2, 3, "force parts=4");
    cut_and_compare(PLAIN_RANDOM, 100, 0, "force parts=3");
    cut_and_compare(PLAIN_RANDOM, 100, 1, "force parts=2");
    cut_and_compare(PLAIN_RANDOM, 50, 50, "force parts=2");
    cut_and_compare(PLAIN_RANDOM, 500, 900, "force parts=70 method=stream");
}
END_TEST

/* The least memory leaves about 1 MiB to sort in, so every array of these edges spills. */
START_TEST(spilling_changes_nothing)
{
    plain_graph *graph = plain_graph_create(PLAIN_HUB, 20000, 600000, 5);
    assert_ok(run_job(plain_graph_job(graph), test_path("roomy"), "parts=3 method=stream"));
    assert_ok(
        run_job(plain_graph_job(graph), test_path("tight"), "parts=3 method=stream memory=30M"));
    assert_holds(test_path("tight"), graph);
    ck_assert_int_eq(count_entries(test_path("tight")), 4);
    loaded roomy;
    loaded tight;
    assert_ok(load_all(test_path("roomy"), RH_I_LOAD_MAPPED, &roomy));
    assert_ok(load_all(test_path("tight"), RH_I_LOAD_MAPPED, &tight));
    ck_assert_str_eq(tight.dataset->method, "stream");
    ck_assert_mem_eq(roomy.dataset->books[0].entries.data, tight.dataset->books[0].entries.data,
                     20000 * sizeof(uint32_t));
    unload(&roomy);
    unload(&tight);
    plain_graph_destroy(graph);
}
END_TEST

START_TEST(the_sorter_takes_any_width_in_any_memory)
{
    enum { ROWS = 1009, STRIDE = 300 };
    static const int64_t widths[] = {1, 4, 8, 13, STRIDE};
    static const size_t memories[] = {1, 256, 5000, 1 << 20};
    static unsigned char rows[ROWS][STRIDE];
    int64_t positions[ROWS];
    for (int64_t i = 0; i < ROWS; i++) {
        positions[i] = (i * 389 + 7) % ROWS;
        for (int64_t j = 0; j < STRIDE; j++)
            rows[i][j] = (unsigned char)rh_i_subkey((uint64_t)i, (uint64_t)j);
    }
    const rh_i_task task = {.spill_folder = test_path(".")};
    rh_i_progress progress = {.task = &task};
    const rh_i_array head = {RH_UINT8, ROWS, .ndim = 1, .shape = {widths[_i % 5]}};
    const rh_i_sorting how = {&progress, memories[_i / 5], false};
    rh_i_sorter *sorter = NULL;
    rh_i_array *sorted = NULL;
    assert_ok(rh_i_sorter_begin(&head, how, &sorter));
    assert_ok(rh_i_sorter_put(sorter, positions, rows, STRIDE, 10));
    assert_ok(rh_i_sorter_put(sorter, positions + 10, rows[10], STRIDE, ROWS - 10));
    assert_fails(rh_i_sorter_put(sorter, &head.rows, rows, STRIDE, 1), RH_ERR_FORMAT, "changed");
    assert_ok(rh_i_sorter_end(sorter, RH_OK, &sorted));
    for (int i = 0; i < ROWS; i++) {
        unsigned char row[STRIDE];
        assert_ok(rh_i_array_read(sorted, positions[i], 1, row));
        ck_assert_mem_eq(row, rows[i], sorted->row_bytes);
    }
    rh_i_array_release(&sorted);
}
END_TEST

START_TEST(a_data_set_is_cut_again_even_onto_itself)
{
    plain_graph *graph =
        plain_graph_create(_i ? PLAIN_HETERO : PLAIN_HUB, 300, _i ? 900 : 200000, 3);
    const char *path = test_path("again-%d", _i);
    assert_ok(run_job(plain_graph_job(graph), path, "parts=3 method=random"));
    assert_ok(run_job(job_of_path(path), path, "parts=2 force memory=30M"));
    assert_holds(path, graph);
    ck_assert_int_eq(count_entries(path), 3);
    rh_partition *job = job_of_path(path);
    assert_fails(rh_partition_add_path(job, path), RH_ERR_ARGUMENT, "only one data set");
    rh_partition_destroy(&job);
    plain_graph_destroy(graph);
}
END_TEST

enum { KEY_COUNT = 200 };

static const char *key_of(rh_id node)
{
    static char key[128];
    snprintf(key, sizeof key, "é%.*s%d", (int)(node % 37), "-------------------------------------",
             (int)(node * 7919 % 1000));
    return key;
}

static void check_keys(const char *path)
{
    loaded data;
    assert_ok(load_all(path, 0, &data));
    assert_ok(rh_dataset_verify(data.dataset));
    for (rh_id node = 0; node < KEY_COUNT; node++) {
        const char *key = key_of(node);
        rh_i_place place = rh_i_book_find(data.dataset->books, node);
        const rh_i_part *indexer = data.parts[rh_i_key_part(key, data.schema->part_count)];
        ck_assert_str_eq(rh_i_texts_at(&data.parts[place.part]->types->keys, place.row), key);
        ck_assert_int_eq(rh_i_key_find(indexer->types, key), node);
    }
    for (int part = 0; part < data.schema->part_count; part++) {
        ck_assert_int_eq(rh_i_key_find(data.parts[part]->types, "absent"), -1);
        ck_assert_int_lt(data.parts[part]->types->key_index.count, KEY_COUNT * 3 / 4);
    }
    const rh_attr_info *colour = rh_schema_attr(data.schema, 0, 0);
    ck_assert_int_eq(colour->class_count, 2);
    ck_assert_str_eq(colour->class_names[1], "red");
    unload(&data);
}

START_TEST(keys_and_class_names_are_kept_and_split)
{
    FILE *table = fopen(test_path("nodes.csv"), "w");
    fputs("id,colour\n", table);
    for (rh_id node = 0; node < KEY_COUNT; node++)
        fprintf(table, "%s,%s\n", key_of(node), node % 3 ? "red" : "blue");
    fclose(table);
    rh_partition *job = NULL;
    assert_ok(rh_partition_create(&job));
    assert_ok(rh_partition_set(job, "nodes", test_path("nodes.csv")));
    assert_ok(run_job(job, test_path("keyed"), "parts=5 method=random"));
    check_keys(test_path("keyed"));
    assert_ok(run_job(job_of_path(test_path("keyed")), test_path("keyed"), "parts=2 force"));
    check_keys(test_path("keyed"));
}
END_TEST

START_TEST(features_are_stored_at_half_width)
{
    const float x[] = {1, -2, 0.5F, 65504};
    const uint16_t wanted[][4] = {{0x3c00, 0xc000, 0x3800, 0x7bff},
                                  {0x3f80, 0xc000, 0x3f00, 0x4780}};
    rh_partition *job = NULL;
    assert_ok(rh_partition_create(&job));
    assert_ok(rh_partition_add_array(job, "x", RH_FLOAT32, 2, (int64_t[]){2, 2}, x));
    assert_ok(run_job(job, test_path("half"),
                      _i ? "parts=1 force cast=x=bfloat16" : "parts=1 force cast=x=float16"));
    loaded data;
    assert_ok(load_all(test_path("half"), RH_I_LOAD_MAPPED, &data));
    ck_assert_int_eq(rh_schema_attr(data.schema, 0, 0)->dtype, _i ? RH_BFLOAT16 : RH_FLOAT16);
    ck_assert_mem_eq(data.parts[0]->types->attrs[0], wanted[_i], sizeof *wanted);
    unload(&data);
}
END_TEST

START_TEST(odd_names_paths_and_shapes)
{
    static const char *const names[] = {"a/b", "a%2Fb", "%", "ünï cödé", "ids", "a\"b\\\n", "/"};
    plain_graph *graph = plain_graph_create(PLAIN_RANDOM, 30, 60, 1);
    for (size_t i = 0; i < RH_I_COUNT_OF(names); i++)
        graph->types[0].attrs[i].name = names[i];
    graph->types[0].sets[0].name = "a/b";
    graph->types[0].attrs[0].shape[1] = 0;
    graph->types[0].attrs[0].row_bytes = 0;
    const char *path = test_path("new folder/größe 100%%s 'x'//");
    assert_ok(run_job(plain_graph_job(graph), path, "parts=2"));
    assert_holds(path, graph);
    assert_ok(run_job(job_of_path(path), path, "parts=3 force"));
    assert_holds(path, graph);
    ck_assert_int_eq(count_entries(test_path("new folder")), 1);
    plain_graph_destroy(graph);
}
END_TEST

START_TEST(the_structure_loads_alone)
{
    plain_graph *graph = plain_graph_create(PLAIN_RANDOM, 30, 60, 1);
    assert_ok(run_job(plain_graph_job(graph), test_path("bare"), "parts=1"));
    loaded data;
    assert_ok(load_all(test_path("bare"), RH_I_LOAD_STRUCTURE, &data));
    const rh_i_part_type *types = data.parts[0]->types;
    ck_assert(!types[0].attrs[0] && !types[0].sets[0].ids.data && !types[1].directory.entries.data);
    ck_assert_mem_eq(types[1].offsets, graph->types[1].offsets, 31 * sizeof(int64_t));
    const rh_part_info *part = rh_dataset_part(data.dataset, 0);
    ck_assert(part->counts[0] == 30 && part->counts[1] == 60 && !rh_dataset_part(data.dataset, 1));
    ck_assert_int_eq(rh_dataset_describe(data.dataset)->book_bytes, 30 * 4);
    unload(&data);
    plain_graph_destroy(graph);
}
END_TEST

static void add(TCase *tests)
{
    tcase_add_loop_test(tests, random_graphs_come_back_whole, 0, 21);
    tcase_add_test(tests, corners);
    tcase_add_test(tests, spilling_changes_nothing);
    tcase_add_loop_test(tests, the_sorter_takes_any_width_in_any_memory, 0, 20);
    tcase_add_loop_test(tests, a_data_set_is_cut_again_even_onto_itself, 0, 2);
    tcase_add_test(tests, keys_and_class_names_are_kept_and_split);
    tcase_add_loop_test(tests, features_are_stored_at_half_width, 0, 2);
    tcase_add_test(tests, odd_names_paths_and_shapes);
    tcase_add_test(tests, the_structure_loads_alone);
}

int main(int argc, char **argv)
{
    return test_main(argc, argv, "serial", add);
}
