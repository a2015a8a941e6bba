/* Sizes that pass 31 and 32 bits. */
#include <stdlib.h>
#include <sys/mman.h>

#include "base/memory.h"
#include "loader/rig.h"
#include "store/graph/graph.h"

/* Rows of 1 MiB. Part 0 has all but one, and so an attribute over 4 GiB. */
enum { WIDTH = 1 << 17, ROWS = 4200, ASKED = 2100, MARK_STEP = WIDTH / 4 - 1 };

/* Zeros that take memory only where they are written. */
static void *sparse(size_t count, size_t size)
{
    void *memory = mmap(NULL, count * size, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    ck_assert(memory != MAP_FAILED);
    madvise(memory, count * size, MADV_NOHUGEPAGE);
    return memory;
}

static int64_t element(int64_t row, int64_t column)
{
    return column % MARK_STEP == 0 ? row * WIDTH + column : 0;
}

static void write_wide_rows(void)
{
    if (test_rank() == 0) {
        int64_t *rows = sparse(ROWS, WIDTH * sizeof *rows);
        for (int64_t row = 0; row < ROWS; row++)
            for (int64_t column = 0; column < WIDTH; column += MARK_STEP)
                rows[row * WIDTH + column] = element(row, column);
        static int64_t owners[ROWS] = {1};
        rh_partition *job = NULL;
        assert_ok(rh_partition_create(&job));
        assert_ok(rh_partition_set(job, "parts", "2"));
        assert_ok(rh_partition_add_array(job, "x", RH_INT64, 2, (int64_t[]){ROWS, WIDTH}, rows));
        static const int64_t edges[] = {0, 1, 2, 1, 2, 0};
        assert_ok(rh_partition_add_array(job, "edge_index", RH_INT64, 2, (int64_t[]){2, 3}, edges));
        assert_ok(rh_partition_add_map(job, NULL, owners, ROWS));
        assert_ok(rh_partition_run(job, test_path("wide"), NULL, NULL));
        rh_partition_destroy(&job);
        munmap(rows, (size_t)ROWS * WIDTH * sizeof *rows);
    }
    test_barrier();
}

/* The last rank asks for rows that lie up to the far end of the first one's part. */
static void ask_for_2_gib(rh_graph *graph, void *user)
{
    (void)user;
    size_t count = test_rank() == test_size() - 1 ? ASKED : 0;
    rh_id ids[ASKED];
    for (int64_t at = 0; at < ASKED; at++)
        ids[at] = ROWS - 1 - 2 * at;
    const rh_attr *x = NULL;
    int64_t *rows = rh_i_alloc_aligned(count, WIDTH * sizeof *rows);
    assert_ok(rh_graph_node_attr(graph, NULL, "x", &x));
    assert_ok(rh_lookup(x, ids, count, rows));
    int64_t wrong = 0;
    for (size_t at = 0; at < count; at++)
        for (int64_t column = 0; column < WIDTH; column++)
            wrong += rows[at * WIDTH + (size_t)column] != element(ids[at], column);
    ck_assert_int_eq(wrong, 0);
    free(rows);
}

static const test_setup setups[] = {
    {.layout = LAYOUT_COLLECTIVE},
    {.layout = LAYOUT_BLOCKING, .load = RH_LOAD_MAP, .round_bytes = (size_t)3 << 30},
    {.layout = LAYOUT_STORAGE, .load = RH_LOAD_MAP, .round_bytes = (size_t)3 << 30}};

START_TEST(a_lookup_can_pass_2_gib_and_an_attribute_4)
{
    test_on_graph(&setups[_i], test_path("wide"), ask_for_2_gib, NULL);
}
END_TEST

static const int64_t CROWD = (INT64_C(1) << 32) + 5;

/* Rank r owns nodes 2r and 2r + 1, and node 1 has an edge from each of nodes 1 to 3. */
static rh_graph *build_four_nodes(rh_world *world)
{
    rh_builder *builder = NULL;
    rh_graph *graph = NULL;
    size_t edges = test_rank() == 0 ? 3 : 0;
    rh_id owned[] = {2 * test_rank(), 2 * test_rank() + 1};
    assert_ok(rh_builder_create(world, &builder));
    assert_ok(rh_builder_put_ids(builder, RH_NODE, NULL, owned, 2));
    assert_ok(rh_builder_put_edges(builder, NULL, (rh_id[]){1, 2, 3}, (rh_id[]){1, 1, 1}, edges));
    assert_ok(rh_builder_put_attr(builder, RH_EDGE, NULL, "mark", RH_UINT8, 0, NULL,
                                  (uint8_t[]){7, 8, 9}, edges));
    assert_ok(rh_builder_finish(builder, NULL, &graph));
    rh_builder_destroy(&builder);
    return graph;
}

/* No machine at hand holds so many edges, so this puts CROWD untouched ones, which read as edge 0
 * from node 0 to itself, in front of the three of an open graph. */
static void crowd_node_0(rh_graph *graph)
{
    size_t count = (size_t)CROWD + 3;
    graph->schema->types[1].info.count = (int64_t)count;
    rh_i_schema_counts(graph->schema, 0)[1] = (int64_t)count;
    if (!graph->parts[0])
        return;
    uint64_t *ids = sparse(count, sizeof *ids);
    uint32_t *sources = sparse(count, sizeof *sources);
    uint8_t *marks = sparse(count, sizeof *marks);
    for (size_t at = (size_t)CROWD; at < count; at++) {
        ids[at] = at;
        sources[at] = (uint32_t)(at - (size_t)CROWD + 1);
        marks[at] = (uint8_t)(at - (size_t)CROWD + 7);
    }
    static int64_t offsets[3];
    offsets[1] = CROWD;
    offsets[2] = CROWD + 3;
    rh_i_part_type *edges = &graph->parts[0]->types[1];
    edges->count = (int64_t)count;
    edges->offsets = offsets;
    edges->ids = (rh_i_ids){ids, true};
    edges->sources = (rh_i_ids){sources, false};
    edges->attrs[0] = marks;
}

START_TEST(edge_offsets_can_pass_2_to_the_32)
{
    rh_world *world = test_world_create(&(test_setup){0});
    rh_graph *graph = build_four_nodes(world);
    crowd_node_0(graph);
    int64_t degrees[2];
    assert_ok(rh_graph_in_degrees(graph, NULL, (rh_id[]){0, 1}, 2, degrees));
    ck_assert(degrees[0] == CROWD && degrees[1] == 3);

    const rh_attr *mark = NULL;
    assert_ok(rh_graph_edge_attr(graph, NULL, "mark", &mark));
    rh_sampler_options options;
    rh_sampler_options_init(&options, sizeof options);
    options.fanout = (int64_t[]){3};
    options.hops = 1;
    options.attrs = &mark;
    options.attr_count = 1;
    rh_seeds seeds;
    rh_seeds_init(&seeds, sizeof seeds);
    seeds.ids = (rh_id[]){1, 0};
    seeds.count = 2;
    rh_sampler *sampler = NULL;
    rh_batch *batch = NULL;
    const rh_batch_edges *edges = NULL;
    assert_ok(rh_sampler_create(graph, &options, &sampler));
    assert_ok(rh_sample(sampler, &seeds, 1, &batch));
    assert_ok(rh_batch_get_edges(batch, NULL, &edges));
    ck_assert_int_eq(edges->count, 6);
    ck_assert_mem_eq(edges->e_id, ((rh_id[]){CROWD, CROWD + 1, CROWD + 2, 0, 0, 0}), 48);
    ck_assert_mem_eq(edges->edge_index, ((int64_t[]){0, 2, 3, 1, 1, 1}), 48);
    ck_assert_mem_eq(rh_batch_rows(batch, 0), ((uint8_t[]){7, 8, 9, 0, 0, 0}), 6);
    rh_batch_release(&batch);
    assert_ok(rh_world_destroy(&world));
}
END_TEST

static void add_tests(TCase *tests)
{
    tcase_add_unchecked_fixture(tests, write_wide_rows, NULL);
    tcase_add_test(tests, edge_offsets_can_pass_2_to_the_32);
    tcase_add_loop_test(tests, a_lookup_can_pass_2_gib_and_an_attribute_4, 0,
                        RH_I_COUNT_OF(setups));
}

int main(int argc, char **argv)
{
    return test_main(argc, argv, "2", add_tests);
}
