#include "faults/inputs.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/memory.h"
#include "loader/rig.h"

const char *graph_path;
char graphs_path[4096];

static void keep_attrs(plain_type *type, const char *names)
{
    int kept = 0;
    for (int index = 0; index < type->attr_count; index++) {
        char word[32];
        snprintf(word, sizeof word, " %s ", type->attrs[index].name);
        if (strstr(names, word))
            type->attrs[kept++] = type->attrs[index];
        else
            free(type->attrs[index].rows);
    }
    type->attr_count = kept;
}

/* Every trial opens it, so it has no attribute that the scenes do not use. */
static void write_graph(void)
{
    plain_graph *plain = plain_graph_create(PLAIN_RANDOM, 24, 70, 1);
    keep_attrs(&plain->types[0], " x time score ");
    keep_attrs(&plain->types[1], " edge_attr edge_mask edge_weight ");
    graph_path = write_plain(plain, RANKS);
    plain_graph_destroy(plain);
    ck_assert(test_rank() != 0 || mkdir(test_path("saved"), 0777) == 0);
}

/* Graphs of 1, 2 and 3 nodes in turn, each with a loop at its first. */
static void write_whole_graphs(void)
{
    enum { GRAPHS = 15, NODES = 2 * GRAPHS };
    int64_t ptr[GRAPHS + 1] = {0}, counting[NODES], zeros[2 * GRAPHS] = {0};
    for (int i = 0; i < NODES; i++)
        counting[i] = i;
    for (int graph = 0; graph < GRAPHS; graph++)
        ptr[graph + 1] = ptr[graph] + 1 + graph % 3;
    const struct {
        const char *name;
        int64_t shape[2];
        const int64_t *values;
    } arrays[] = {{"ptr", {GRAPHS + 1, 1}, ptr},
                  {"edge_ptr", {GRAPHS + 1, 1}, counting},
                  {"edge_index", {2, GRAPHS}, zeros},
                  {"x", {NODES, 1}, counting},
                  {"edge_attr", {GRAPHS, 1}, counting}};
    snprintf(graphs_path, sizeof graphs_path, "%s", test_path("graphs"));
    if (test_rank() == 0) {
        rh_partition *job = NULL;
        assert_ok(rh_partition_create(&job));
        assert_ok(rh_partition_set(job, "graphs", NULL));
        assert_ok(rh_partition_set(job, "parts", "3"));
        for (size_t i = 0; i < RH_I_COUNT_OF(arrays); i++)
            assert_ok(rh_partition_add_array(job, arrays[i].name, RH_INT64, 2, arrays[i].shape,
                                             arrays[i].values));
        assert_ok(rh_partition_run(job, graphs_path, NULL, NULL));
        rh_partition_destroy(&job);
    }
    test_barrier();
}

static void write_shards(void)
{
    ck_assert(test_rank() != 0 || mkdir(test_path("shards"), 0777) == 0);
    test_barrier();
    FILE *shard = fopen(test_path("shards/%d.csv", test_rank()), "w");
    ck_assert_ptr_nonnull(shard);
    fprintf(shard, "src,dst,kind\nann,k%d,a\nk%d,bob,b%d\n", test_rank(), test_rank(), test_rank());
    fclose(shard);
    test_barrier();
}

void write_inputs(void)
{
    write_shards();
    write_whole_graphs();
    write_graph();
}
