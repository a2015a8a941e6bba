/* A solver on some of the ranks saves its mesh as a graph, and all the ranks then train on it.
 *
 *     mpicc mesh.c $(pkg-config --cflags --libs rankhop) -lm -o mesh
 *     mpirun -n 3 ./mesh DIR
 *
 * Cells are nodes, and the faces between them are edges. The model is to tell the cells inside a
 * disc from a noisy field, which it does much better by looking at their neighbours too. */
#include <math.h>
#include <stdio.h>

#include <rankhop.h>

enum { SIDE = 64, FACES = 4, INPUTS = 3, EPOCHS = 3 };

/* Other ranks may be waiting, so a failure ends the whole job. */
static void check(rh_status status)
{
    if (status != RH_OK) {
        fprintf(stderr, "%s\n", rh_last_error());
        MPI_Abort(MPI_COMM_WORLD, 1);
    }
}

/* The solver's global id of a cell. Such ids need not be dense. */
static int64_t global_id(int row, int column)
{
    return (int64_t)row << 32 | column;
}

/* What one rank of the solver has: a strip of cells, and the faces that lead out of them. */
typedef struct strip {
    size_t cells, faces, train_cells, test_cells;
    int64_t ids[SIDE * SIDE], train[SIDE * SIDE], test[SIDE * SIDE];
    int64_t from[FACES * SIDE * SIDE], to[FACES * SIDE * SIDE];
    float field[SIDE * SIDE], inside[SIDE * SIDE];
} strip;

static void add_cell(strip *mesh, int row, int column)
{
    static const int steps[FACES][2] = {{-1, 0}, {1, 0}, {0, -1}, {0, 1}};
    const int64_t id = global_id(row, column);
    const double noise = fmod(fabs(sin(row * SIDE + column)) * 1e5, 4) - 2;
    const bool inside = hypot(row - SIDE / 2.0, column - SIDE / 2.0) < 0.4 * SIDE;
    mesh->ids[mesh->cells] = id;
    mesh->inside[mesh->cells] = inside;
    mesh->field[mesh->cells++] = (float)((inside ? 1 : -1) + noise);
    if ((row + column) % 4 != 0)
        mesh->train[mesh->train_cells++] = id;
    else
        mesh->test[mesh->test_cells++] = id;
    for (int face = 0; face < FACES; face++) {
        const int other_row = row + steps[face][0], other_column = column + steps[face][1];
        if (other_row < 0 || other_row >= SIDE || other_column < 0 || other_column >= SIDE)
            continue;
        mesh->from[mesh->faces] = id;
        mesh->to[mesh->faces++] = global_id(other_row, other_column);
    }
}

static void solve_and_save(MPI_Comm solver, const char *path)
{
    static strip mesh;
    rh_world *world;
    check(rh_world_create(solver, NULL, &world));
    const rh_world_info *self = rh_world_describe(world);
    for (int row = SIDE * self->rank / self->size; row < SIDE * (self->rank + 1) / self->size;
         row++)
        for (int column = 0; column < SIDE; column++)
            add_cell(&mesh, row, column);

    rh_builder *builder;
    rh_graph *graph;
    check(rh_builder_create(world, &builder));
    check(rh_builder_put_keys(builder, NULL, RH_INT64, mesh.ids, mesh.cells));
    check(rh_builder_put_attr(builder, RH_NODE, NULL, "x", RH_FLOAT32, 0, NULL, mesh.field,
                              mesh.cells));
    check(rh_builder_put_attr(builder, RH_NODE, NULL, "y", RH_FLOAT32, 0, NULL, mesh.inside,
                              mesh.cells));
    check(rh_builder_put_edges(builder, NULL, mesh.from, mesh.to, mesh.faces));
    check(rh_builder_put_set(builder, NULL, "train", mesh.train, mesh.train_cells));
    check(rh_builder_put_set(builder, NULL, "test", mesh.test, mesh.test_cells));
    check(rh_builder_finish(builder, NULL, &graph));
    rh_builder_destroy(&builder);
    check(rh_graph_save(graph, path));
    if (self->rank == 0)
        printf("saved by %d ranks\n", self->size);
    check(rh_world_destroy(&world));
}

static rh_loader *create_loader(rh_graph *graph, const char *seed_set)
{
    const rh_attr *attrs[2];
    check(rh_graph_node_attr(graph, NULL, "x", &attrs[0]));
    check(rh_graph_node_attr(graph, NULL, "y", &attrs[1]));
    const int64_t fanout[] = {FACES};

    rh_sampler_options sampler;
    rh_sampler_options_init(&sampler, sizeof sampler);
    sampler.fanout = fanout;
    sampler.hops = 1;
    sampler.attrs = attrs;
    sampler.attr_count = 2;

    rh_loader_options options;
    rh_loader_options_init(&options, sizeof options);
    options.sampler = &sampler;
    options.seed_set = seed_set;
    options.batch_size = 64;
    options.shuffle = true;

    rh_loader *loader;
    check(rh_loader_create(graph, &options, &loader));
    return loader;
}

/* Logistic regression on a cell's value and its neighbours' mean. Adds the gradient to sums, and
 * after it the number of cells that are told rightly. */
static void run_model(const rh_batch *batch, const double *weights, double *sums)
{
    const float *x = (const float *)rh_batch_rows(batch, 0);
    const float *y = (const float *)rh_batch_rows(batch, 1);
    rh_block block;
    check(rh_batch_get_block(batch, NULL, 0, &block));
    for (int64_t cell = 0; cell < block.num_targets; cell++) {
        const int64_t first = block.row_ptr[cell], end = block.row_ptr[cell + 1];
        double inputs[INPUTS] = {1, x[cell], 0}, score = 0;
        for (int64_t edge = first; edge < end; edge++)
            inputs[2] += x[block.sources[edge]] / (double)(end - first);
        for (int i = 0; i < INPUTS; i++)
            score += weights[i] * inputs[i];
        for (int i = 0; i < INPUTS; i++)
            sums[i] += (1 / (1 + exp(-score)) - y[cell]) * inputs[i];
        sums[INPUTS] += (score > 0) == (y[cell] > 0);
    }
}

/* Returns the accuracy. */
static double run_epoch(rh_loader *loader, uint64_t epoch, double rate, double *weights)
{
    double right = 0, cells = 0;
    check(rh_loader_start(loader, epoch, 0));
    for (int64_t step = 0; step < rh_loader_steps(loader); step++) {
        rh_batch *batch;
        double own[INPUTS + 1] = {0}, sums[INPUTS + 1];
        check(rh_loader_next(loader, &batch));
        run_model(batch, weights, own);
        MPI_Allreduce(own, sums, INPUTS + 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
        const double seeds = (double)rh_batch_describe(batch)->step_seed_count;
        for (int i = 0; i < INPUTS; i++)
            weights[i] -= rate * sums[i] / seeds;
        right += sums[INPUTS];
        cells += seeds;
        rh_batch_release(&batch);
    }
    return right / cells;
}

static void train(const char *path)
{
    rh_world *world;
    rh_graph *graph;
    check(rh_world_create(MPI_COMM_WORLD, NULL, &world));
    check(rh_graph_open(world, path, NULL, &graph));
    rh_loader *training = create_loader(graph, "train");
    rh_loader *testing = create_loader(graph, "test");
    double weights[INPUTS] = {0};
    for (uint64_t epoch = 0; epoch < EPOCHS; epoch++)
        run_epoch(training, epoch, 0.5, weights);
    const double accuracy = run_epoch(testing, 0, 0, weights);
    const rh_world_info *self = rh_world_describe(world);
    if (self->rank == 0)
        printf("trained by %d ranks: test accuracy %.3f\n", self->size, accuracy);
    check(rh_world_destroy(&world));
}

int main(int argc, char **argv)
{
    int threading, rank;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &threading); /* For prefetching. */
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    const char *path = argc > 1 ? argv[1] : "mesh.rankhop";

    MPI_Comm solver; /* The even ranks. */
    MPI_Comm_split(MPI_COMM_WORLD, rank % 2 == 0 ? 0 : MPI_UNDEFINED, rank, &solver);
    if (solver != MPI_COMM_NULL) {
        solve_and_save(solver, path);
        MPI_Comm_free(&solver);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    train(path);
    MPI_Finalize();
    return 0;
}
