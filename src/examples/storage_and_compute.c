/* The first rank holds the graph and serves. The others hold nothing, and need not ask in step:
 * compute rank R makes R + 1 requests, for the in-degrees of the nodes 0 to R.
 *
 *     mpirun -n 3 ./storage_and_compute DIR */
#include <stdio.h>

#include <rankhop.h>

/* Other ranks may be waiting, so a failure ends the whole job. */
static void check(rh_status status)
{
    if (status != RH_OK) {
        fprintf(stderr, "%s\n", rh_last_error());
        MPI_Abort(MPI_COMM_WORLD, 1);
    }
}

static void compute(rh_world *world, rh_graph *graph)
{
    const rh_world_info *info = rh_world_describe(world);
    int64_t mine = 0;
    for (rh_id id = 0; id <= info->rank; id++) {
        int64_t degree;
        check(rh_graph_in_degrees(graph, NULL, &id, 1, &degree));
        mine += degree;
    }

    /* Gradients would be summed likewise, among the compute ranks alone. */
    int64_t all;
    MPI_Allreduce(&mine, &all, 1, MPI_INT64_T, MPI_SUM, rh_world_comm(world));
    printf("%s counted %lld of %lld edges\n", info->worker, (long long)mine, (long long)all);
}

int main(int argc, char **argv)
{
    int threading;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &threading);
    rh_world_options options;
    rh_world_options_init(&options, sizeof options);
    options.storage_ranks = 1;
    rh_world *world;
    check(rh_world_create(MPI_COMM_WORLD, &options, &world));

    /* Storage reads the files. A compute rank reads none, and sleeps here until they are served. */
    rh_graph *graph;
    check(rh_graph_open(world, argc > 1 ? argv[1] : "graph", NULL, &graph));
    if (rh_world_describe(world)->role == RH_ROLE_STORAGE)
        check(rh_world_serve(world)); /* Until the last client has left. */
    else
        compute(world, graph);

    check(rh_world_destroy(&world));
    MPI_Finalize();
    return 0;
}
