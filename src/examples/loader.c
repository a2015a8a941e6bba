/* Two epochs of sampled batches with their features. The program is the same when other ranks
 * hold the graph.
 *
 *     mpirun -n 2 ./loader DIR
 *     mpirun -n 1 rankhop serve DIR : -n 2 ./loader DIR */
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

static rh_loader *create_loader(rh_graph *graph)
{
    const rh_attr *x;
    check(rh_graph_node_attr(graph, NULL, "x", &x));
    const int64_t fanout[] = {10, 5};

    rh_sampler_options sampler;
    rh_sampler_options_init(&sampler, sizeof sampler);
    sampler.fanout = fanout;
    sampler.hops = 2;
    sampler.attrs = &x;
    sampler.attr_count = 1;

    rh_loader_options options;
    rh_loader_options_init(&options, sizeof options);
    options.sampler = &sampler;
    options.seed_set = "train";
    options.batch_size = 256;
    options.shuffle = true;

    rh_loader *loader;
    check(rh_loader_create(graph, &options, &loader));
    return loader;
}

int main(int argc, char **argv)
{
    int threading;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &threading); /* For prefetching. */
    rh_world *world;
    rh_graph *graph;
    check(rh_world_create(MPI_COMM_WORLD, NULL, &world));
    check(rh_graph_open(world, argc > 1 ? argv[1] : "graph", NULL, &graph));
    rh_loader *loader = create_loader(graph);

    for (uint64_t epoch = 0; epoch < 2; epoch++) {
        long long seeds = 0;
        long long rows = 0;
        check(rh_loader_start(loader, epoch, 0));
        for (int64_t step = 0; step < rh_loader_steps(loader); step++) {
            rh_batch *batch;
            const rh_batch_nodes *nodes;
            check(rh_loader_next(loader, &batch));
            check(rh_batch_get_nodes(batch, NULL, &nodes));
            /* A model would read rh_batch_rows(batch, 0) and rh_batch_get_edges() here. */
            seeds += nodes->num_sampled[0];
            rows += nodes->count;
            rh_batch_release(&batch);
        }
        printf("rank %d, epoch %d: %lld seeds, %lld rows\n", rh_world_describe(world)->rank,
               (int)epoch, seeds, rows);
    }

    check(rh_world_destroy(&world));
    MPI_Finalize();
    return 0;
}
