/* Each data set in partitions/ was written by the first release with its version of the format.
 * Every release must read it the same. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "partition/jobs.h"

enum { USER, ITEM, BUYS, SUITS, LIKES, USERS = 11, ITEMS = 7, MOST_VALUES = 66 };

static char frozen[4096];

/* Element i of attribute number n is (5 i + n) % 101, and for booleans the low bit of that. */
static void add_attr(plain_type *type, plain_attr attr, int64_t number)
{
    int64_t values[MOST_VALUES];
    size_t width = 1;
    for (int i = 1; i < attr.ndim; i++)
        width *= (size_t)attr.shape[i];
    for (int64_t i = 0; i < MOST_VALUES; i++)
        values[i] = (5 * i + number) % 101 % (attr.dtype == RH_BOOL ? 2 : 101);
    attr.row_bytes = width * rh_dtype_size(attr.dtype);
    attr.rows = calloc((size_t)type->count, attr.row_bytes);
    assert_ok(
        rh_dtype_convert(RH_INT64, values, (size_t)type->count * width, attr.dtype, attr.rows));
    type->attrs[type->attr_count++] = attr;
}

/* Edge e runs from node 3 e to node e e, each modulo the count of its type. */
static void add_edges(plain_graph *graph, int index, const char *name, int64_t count, int source,
                      int target)
{
    plain_type *type = &graph->types[index];
    const int64_t targets = graph->types[target].count;
    *type = (plain_type){name, RH_EDGE, count, .source = source, .target = target};
    type->sources = calloc((size_t)count + 1, sizeof(rh_id));
    type->in_edges = calloc((size_t)count + 1, sizeof(rh_id));
    type->offsets = calloc((size_t)targets + 1, sizeof(int64_t));
    for (rh_id node = 0, at = 0; node < targets; type->offsets[++node] = at)
        for (rh_id edge = 0; edge < count; edge++)
            if (edge * edge % targets == node)
                type->in_edges[at++] = edge;
    for (rh_id edge = 0; edge < count; edge++)
        type->sources[edge] = 3 * edge % graph->types[source].count;
}

static int64_t *copy_of(const int64_t *values, size_t count)
{
    return rh_i_copy(values, count, sizeof *values);
}

static plain_graph *expected_graph(void)
{
    plain_graph *graph = calloc(1, sizeof *graph);
    plain_type *types = graph->types;
    graph->type_count = LIKES + 1;
    graph->node_type_count = 2;
    types[USER] = (plain_type){"user", RH_NODE, USERS, .attr_count = 1};
    types[USER].attrs[0] = (plain_attr){
        "colour", RH_INT64,        1,
        {USERS},  sizeof(int64_t), copy_of((int64_t[]){0, 1, 2, 0, 1, 2, 0, 1, 2, 0, 1}, USERS)};
    add_attr(&types[USER], (plain_attr){"cube", RH_FLOAT32, 3, .shape = {USERS, 2, 3}}, RH_FLOAT32);
    types[ITEM] = (plain_type){"item", RH_NODE, ITEMS, .set_count = 1};
    types[ITEM].sets[0] = (plain_set){"train", 4, copy_of((rh_id[]){4, 0, 6, 1}, 4)};
    for (rh_dtype dtype = RH_BOOL; dtype <= RH_FLOAT64; dtype++)
        add_attr(&types[ITEM], (plain_attr){rh_dtype_name(dtype), dtype, 2, .shape = {ITEMS, 2}},
                 dtype);
    add_edges(graph, BUYS, "user__buys__item", 40, USER, ITEM);
    add_attr(&types[BUYS], (plain_attr){"edge_time", RH_INT64, 1, .shape = {40}}, RH_INT64);
    add_edges(graph, SUITS, "item__suits__user", 9, ITEM, USER);
    add_edges(graph, LIKES, "item__likes__item", 0, ITEM, ITEM);
    return graph;
}

START_TEST(every_value)
{
    plain_graph *graph = expected_graph();
    assert_holds(frozen, graph);
    plain_graph_destroy(graph);

    loaded data;
    assert_ok(load_all(frozen, 0, &data));
    const rh_dataset_info *info = rh_dataset_describe(data.dataset);
    ck_assert(info->format_version == 1 && data.schema->part_count == 3);
    ck_assert_str_eq(info->id, "bba0568d0ed04a0e");
    ck_assert_str_eq(info->method, "map");
    const char *const *colours = rh_schema_attr(data.schema, USER, 0)->class_names;
    ck_assert(!strcmp(colours[0], "blue") && !strcmp(colours[1], "green") &&
              !strcmp(colours[2], "red"));
    for (rh_id item = 0; item < ITEMS; item++)
        ck_assert_int_eq(rh_i_book_find(&data.dataset->books[ITEM], item).part, item % 2);
    for (rh_id user = 0; user < USERS; user++) {
        char key[32];
        snprintf(key, sizeof key, "usér %d", (int)(7 * user % USERS));
        ck_assert_str_eq(rh_i_texts_at(&data.parts[user % 3]->types[USER].keys, user / 3), key);
        ck_assert_int_eq(rh_i_key_find(&data.parts[rh_i_key_part(key, 3)]->types[USER], key), user);
    }
    unload(&data);
}
END_TEST

static void compare_ids(const rh_id *got, int64_t count, const rh_id *wanted, size_t bytes)
{
    ck_assert_uint_eq((size_t)count * sizeof *got, bytes);
    ck_assert_mem_eq(got, wanted, bytes);
}

#define assert_ids(got, count, ...)                                                                \
    compare_ids(got, count, (rh_id[]){__VA_ARGS__}, sizeof(rh_id[]){__VA_ARGS__})

static void check_batch(const rh_batch *batch)
{
    const rh_batch_nodes *nodes = NULL;
    const rh_batch_edges *edges = NULL;
    assert_ok(rh_batch_get_nodes(batch, "item", &nodes));
    assert_ids(nodes->n_id, nodes->count, 4, 1, 3);
    assert_ok(rh_batch_get_nodes(batch, "user", &nodes));
    assert_ids(nodes->n_id, nodes->count, 1, 3, 7);
    assert_ok(rh_batch_get_edges(batch, "item__suits__user", &edges));
    assert_ids(edges->e_id, edges->count, 1, 5, 6);
    assert_ids(edges->edge_index, 2 * edges->count, 2, 1, 0, 0, 1, 1);
    assert_ok(rh_batch_get_edges(batch, "user__buys__item", &edges));
    assert_ids(edges->e_id, edges->count, 26, 37, 34, 6);
    assert_ids(edges->edge_index, 2 * edges->count, 0, 0, 1, 2, 0, 0, 1, 1);
    assert_ids(rh_batch_rows(batch, 0), edges->count, 34, 89, 74, 35);
}

static void sample_once(rh_graph *graph, void *user)
{
    (void)user;
    const rh_attr *time = NULL;
    assert_ok(rh_graph_edge_attr(graph, "user__buys__item", "edge_time", &time));
    rh_sampler_options options;
    rh_sampler_options_init(&options, sizeof options);
    options.fanout = (int64_t[]){2, 2};
    options.hops = 2;
    options.seed_type = "item";
    options.attrs = &time;
    options.attr_count = 1;
    rh_seeds seeds;
    rh_seeds_init(&seeds, sizeof seeds);
    seeds.ids = (rh_id[]){4, 1};
    seeds.count = 2;
    rh_sampler *sampler = NULL;
    rh_batch *batch = NULL;
    assert_ok(rh_sampler_create(graph, &options, &sampler));
    assert_ok(rh_sample(sampler, &seeds, 7, &batch));
    check_batch(batch);
    rh_batch_release(&batch);
    rh_sampler_destroy(&sampler);
}

START_TEST(one_sampled_batch)
{
    test_on_graph(&(test_setup){.layout = LAYOUT_COLLECTIVE}, frozen, sample_once, NULL);
}
END_TEST

static void assert_rows(rh_graph *graph, const char *name, const void *wanted, size_t count)
{
    const rh_attr *attr = NULL;
    char rows[128];
    assert_ok(rh_graph_find_attr(graph, name, &attr));
    assert_ok(rh_lookup(attr, (rh_id[]){0, 1, 2}, count, rows));
    ck_assert_mem_eq(rows, wanted, count * rh_attr_describe(attr)->row_bytes);
}

static void read_version_2(rh_graph *graph, void *user)
{
    (void)user;
    const rh_attr *attr = NULL;
    assert_ok(rh_graph_find_attr(graph, "x", &attr));
    assert_ok(rh_attr_as(attr, RH_QINT8, &attr));
    ck_assert_mem_eq(rh_attr_describe(attr)->scales, ((float[]){1, 0.25F, 1}), 3 * sizeof(float));
    assert_rows(graph, "x", (float[]){127, -31.75F, 0, NAN, 0.25F, 0, -2, 8, 0}, 3);
    assert_rows(graph, "z", (float[]){448, -0.0F, 0x1p-9F, NAN, 1.125F, -20}, 3);
    assert_rows(graph, "w", (float[]){254, -4, 2}, 3);
    assert_rows(graph, "user.time", (int64_t[]){946684800, -1, INT64_MIN}, 3);
    assert_rows(graph, "item.time", (int64_t[]){10957, 0}, 2);
    assert_ok(rh_graph_find_attr(graph, "user.time", &attr));
    ck_assert_int_eq(rh_attr_describe(attr)->time_unit, RH_UNIT_SECONDS);
    assert_ok(rh_graph_find_attr(graph, "item.time", &attr));
    ck_assert_int_eq(rh_attr_describe(attr)->time_unit, RH_UNIT_DAYS);
}

START_TEST(every_value_of_version_2)
{
    rh_dataset *dataset = NULL;
    assert_ok(rh_dataset_open(test_frozen_path(2), &dataset));
    assert_ok(rh_dataset_verify(dataset));
    ck_assert_int_eq(rh_dataset_describe(dataset)->format_version, 2);
    rh_dataset_close(&dataset);
    test_on_graph(&(test_setup){.layout = LAYOUT_COLLECTIVE}, test_frozen_path(2), read_version_2,
                  NULL);
}
END_TEST

static void read_revised(rh_graph *graph, void *user)
{
    (void)user;
    const rh_attr *attr = NULL;
    assert_rows(graph, "graph.__ranges", (int64_t[]){0, 2, 0, 1, 2, 0, 1, 0, 2, 3, 1, 2}, 3);
    assert_rows(graph, "graph.y", (int64_t[]){7, 8, 9}, 3);
    assert_rows(graph, "graph.score", (float[]){0.5F, -1, 2}, 3);
    assert_rows(graph, "node__to__node.weight", (float[]){127, -3, 64}, 3);
    assert_ok(rh_graph_find_attr(graph, "node.x", &attr));
    int16_t x[5];
    assert_ok(rh_lookup(attr, (rh_id[]){0, 1, 2, 3, 4}, 5, x));
    ck_assert_mem_eq(x, ((int16_t[]){10, 11, 12, 13, 14}), sizeof x);
    assert_fails(rh_graph_find_attr(graph, "dropped", &attr), RH_ERR_NOT_FOUND, "dropped");
}

/* Its parts are of version 1. One revision added weight and a first x, and the next replaced that
 * x and the set train, added score, and dropped an attribute. */
START_TEST(every_value_of_a_revision)
{
    char path[4200];
    snprintf(path, sizeof path, "%s-revised", test_frozen_path(2));
    loaded data;
    assert_ok(load_all(path, 0, &data));
    assert_ok(rh_dataset_verify(data.dataset));
    ck_assert(data.dataset->info.format_version == 2 && rh_schema_graph_ranges(data.schema));
    const rh_i_part_type *early = data.parts[0]->types, *late = data.parts[1]->types;
    enum { NODES, GRAPHS, EDGES };
    ck_assert(early[NODES].count == 2 && early[GRAPHS].count == 2 && late[GRAPHS].count == 1);
    ck_assert_mem_eq(early[EDGES].sources.data, ((uint32_t[]){1}), 4);
    ck_assert_mem_eq(late[EDGES].sources.data, ((uint32_t[]){2, 4}), 8);
    ck_assert_mem_eq(late[EDGES].ids.data, ((uint32_t[]){2, 1}), 8);
    ck_assert_mem_eq(late[EDGES].offsets, ((int64_t[]){0, 0, 1, 2}), 32);
    ck_assert(early[GRAPHS].sets[0].count == 1 && late[GRAPHS].sets[0].count == 1);
    ck_assert(rh_i_ids_at(early[GRAPHS].sets[0].ids, 0) == 0 &&
              rh_i_ids_at(early[GRAPHS].sets[0].positions, 0) == 1);
    unload(&data);
    test_on_graph(&(test_setup){.layout = LAYOUT_COLLECTIVE}, path, read_revised, NULL);
}
END_TEST

static void add(TCase *tests)
{
    tcase_add_test(tests, every_value);
    tcase_add_test(tests, one_sampled_batch);
    tcase_add_test(tests, every_value_of_version_2);
    tcase_add_test(tests, every_value_of_a_revision);
}

int main(int argc, char **argv)
{
    snprintf(frozen, sizeof frozen, "%s", test_frozen_path(1));
    return test_main(argc, argv, "2", add);
}
