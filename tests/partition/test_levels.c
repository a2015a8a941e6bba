/* The steps of the multilevel method, against a matrix of the graph. */
#include <stdlib.h>
#include <string.h>

#include "array/spill.h"
#include "partition/jobs.h"
#include "partition/levels.h"
#include "util/random.h"

enum { NODES = 600 };
typedef enum shape { RANDOM, STAR, PATH, PAIRS, NO_EDGES, SHAPES } shape;

typedef struct matrix {
    uint32_t at[NODES][NODES];
} matrix;

static matrix fine, wanted, found;
static rh_i_task task;
static rh_i_progress progress = {.task = &task};

static void join(size_t a, size_t b)
{
    fine.at[a][b] += a != b;
    fine.at[b][a] += a != b;
}

static void fill_matrix(shape kind)
{
    rh_i_random random = {3};
    memset(&fine, 0, sizeof fine);
    for (size_t node = 1; node < NODES; node++) {
        for (int i = 0; kind == RANDOM && node % 7 != 0 && i < 10; i++)
            join(node, rh_i_random_below(&random, NODES / 7) * 7 + 1 + node % 2);
        if (kind == STAR || kind == PATH || (kind == PAIRS && node % 2))
            join(node, kind == STAR ? 0 : node - 1);
    }
}

static rh_i_neighbours graph_of(shape kind)
{
    fill_matrix(kind);
    task.spill_folder = test_path(".");
    rh_i_neighbours graph = {.node_count = NODES,
                             .ends = calloc(NODES, sizeof *graph.ends),
                             .degrees = calloc(NODES, sizeof *graph.degrees),
                             .is_seed = calloc(NODES, sizeof *graph.is_seed)};
    rh_i_spill list = {.task = &task};
    for (uint32_t node = 0; node < NODES; node++) {
        for (uint32_t other = 0; other < NODES; other++)
            for (uint32_t i = 0; i < fine.at[node][other]; i++, graph.degrees[node]++)
                if (rh_i_spill_append(&list, &other, sizeof other) != RH_OK)
                    ck_abort_msg("%s", rh_last_error());
        graph.ends[node] = list.size / (int64_t)sizeof(uint32_t);
        graph.is_seed[node] = node % 5 == 0;
    }
    assert_ok(rh_i_spill_finish(&list, RH_OK, &(rh_i_array){.dtype = RH_UINT32}, &graph.list));
    return graph;
}

/* A neighbour that is listed twice keeps only its last weight, and so shows. */
static void copy_weights(void *user, int64_t node, rh_i_ids neighbours, const uint32_t *weights,
                         size_t count)
{
    for (size_t i = 0; i < count; i++)
        ((matrix *)user)->at[node][rh_i_ids_at(neighbours, i)] = weights[i];
}

static void read_matrix(const rh_i_neighbours *graph, matrix *out)
{
    memset(out, 0, sizeof *out);
    assert_ok(rh_i_neighbours_sweep(graph, &progress,
                                    (rh_i_node_visitor){copy_weights, NULL, .user = out}));
}

/* Replaces graph and fine with their contractions. */
static void contract_and_compare(rh_i_neighbours *graph, rh_i_cluster_counts counts, size_t memory)
{
    rh_i_clusters clusters;
    rh_i_neighbours coarse;
    assert_ok(rh_i_cluster(graph, counts, 1, &progress, &clusters));
    ck_assert_int_le(clusters.count, counts.most);
    ck_assert_int_ge(clusters.count, counts.least);
    assert_ok(rh_i_contract(graph, clusters, &progress, memory, &coarse));

    rh_i_loads loads[NODES] = {0};
    memset(&wanted, 0, sizeof wanted);
    for (int64_t node = 0; node < graph->node_count; node++) {
        const uint32_t own = clusters.of_node[node];
        for (int kind = 0; kind < RH_I_LOAD_KINDS; kind++)
            loads[own].of[kind] += rh_i_node_loads(graph, node).of[kind];
        for (int64_t other = 0; other < graph->node_count; other++)
            if (clusters.of_node[other] != own)
                wanted.at[own][clusters.of_node[other]] += fine.at[node][other];
    }
    for (int64_t node = 0; node < coarse.node_count; node++) {
        const rh_i_loads sums = rh_i_node_loads(&coarse, node);
        ck_assert_int_gt(sums.of[RH_I_NODE_LOAD], 0);
        ck_assert_mem_eq(&sums, &loads[node], sizeof sums);
    }
    read_matrix(&coarse, &fine);
    ck_assert(memcmp(&fine, &wanted, sizeof fine) == 0);
    free(clusters.of_node);
    rh_i_neighbours_free(graph);
    *graph = coarse;
}

/* The cap starts too low for any merging, if _i is odd. */
START_TEST(any_graph_halves_and_keeps_its_sums)
{
    enum { LEAST = 20 };
    rh_i_neighbours graph = graph_of((shape)(_i / 2));
    while (graph.node_count > 2 * LEAST) {
        const int64_t nodes = graph.node_count;
        const rh_i_cluster_counts counts = {nodes / 2 + 1, _i % 2 ? 9 * nodes : nodes / 4, LEAST};
        contract_and_compare(&graph, counts, _i % 2 ? 4096 : 1 << 20);
    }
    rh_i_neighbours_free(&graph);
}
END_TEST

START_TEST(sparsifying_keeps_the_heaviest_edges_from_both_ends)
{
    rh_i_neighbours graph = graph_of(RANDOM);
    contract_and_compare(&graph, (rh_i_cluster_counts){NODES, NODES / 2, 1}, 1 << 20);
    const int64_t most = graph.list->rows * _i / 4;
    assert_ok(rh_i_sparsify(&graph, most, &progress));
    ck_assert_int_le(graph.list->rows, most);
    ck_assert_int_ge(graph.list->rows, most * 9 / 10);
    read_matrix(&graph, &found);
    size_t lightest_kept = SIZE_MAX, heaviest_dropped = 0, wrong = 0;
    for (int a = 0; a < NODES; a++) {
        for (int b = 0; b < NODES; b++) {
            const uint32_t kept = found.at[a][b];
            wrong += kept != found.at[b][a] || (kept && kept != fine.at[a][b]);
            if (kept)
                lightest_kept = rh_i_min(lightest_kept, kept);
            else
                heaviest_dropped = rh_i_max(heaviest_dropped, fine.at[a][b]);
        }
    }
    ck_assert_uint_eq(wrong, 0);
    ck_assert_uint_le(heaviest_dropped, lightest_kept);
    rh_i_neighbours_free(&graph);
}
END_TEST

/* The small part lies against the order of the passes, so each adds one node to it. */
START_TEST(a_small_part_grows_at_its_boundary)
{
    rh_i_neighbours graph = graph_of(PATH);
    rh_i_partition_job job = {.options = &(rh_i_partition_options){0},
                              .progress = progress,
                              .part_count = 2,
                              .method = RH_I_BY_METIS};
    rh_i_owner owners[NODES];
    for (int node = 0; node < NODES; node++)
        owners[node] = node >= NODES * 6 / 10;
    assert_ok(rh_i_restream(&job, &graph, owners, RH_I_BALANCE));
    int size = owners[0], cut = 0;
    for (int node = 1; node < NODES; node++) {
        size += owners[node];
        cut += owners[node] != owners[node - 1];
    }
    ck_assert_int_le(abs(size - NODES / 2), NODES / 2 * 3 / 100);
    ck_assert_int_le(cut, 3);
    rh_i_neighbours_free(&graph);
}
END_TEST

static void add(TCase *tests)
{
    tcase_add_loop_test(tests, any_graph_halves_and_keeps_its_sums, 0, 2 * SHAPES);
    tcase_add_loop_test(tests, sparsifying_keeps_the_heaviest_edges_from_both_ends, 0, 5);
    tcase_add_test(tests, a_small_part_grows_at_its_boundary);
}

int main(int argc, char **argv)
{
    return test_main(argc, argv, "serial", add);
}
