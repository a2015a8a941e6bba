/* Each rank fetches the features of two nodes, wherever they are held.
 *
 *     mpirun -n 2 ./lookup DIR */
#include <stdio.h>
#include <stdlib.h>

#include <rankhop.h>

/* Other ranks may be waiting, so a failure ends the whole job. */
static void check(rh_status status)
{
    if (status != RH_OK) {
        fprintf(stderr, "%s\n", rh_last_error());
        MPI_Abort(MPI_COMM_WORLD, 1);
    }
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    rh_world *world;
    rh_graph *graph;
    check(rh_world_create(MPI_COMM_WORLD, NULL, &world));
    check(rh_graph_open(world, argc > 1 ? argv[1] : "graph", NULL, &graph));

    const rh_attr *x;
    check(rh_graph_node_attr(graph, NULL, "x", &x));
    check(rh_attr_as(x, RH_FLOAT32, &x));
    const rh_attr_info *info = rh_attr_describe(x);
    const size_t width = info->row_bytes / sizeof(float);

    const int rank = rh_world_describe(world)->rank;
    const rh_id ids[2] = {rank, info->type->count - 1 - rank};
    float *rows = (float *)malloc(2 * info->row_bytes);
    check(rh_lookup(x, ids, 2, rows));
    for (size_t i = 0; i < 2; i++)
        printf("rank %d: x[%lld][0] = %g\n", rank, (long long)ids[i], rows[i * width]);

    free(rows);
    check(rh_world_destroy(&world));
    MPI_Finalize();
    return 0;
}
