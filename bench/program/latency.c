/* The time of small collective calls, as JSON lines. bench/simulate runs this under SimGrid, where
 * all ranks share one address space: so it has no global variables, and reads no files. */
#include <stdio.h>
#include <stdlib.h>

#include <rankhop.h>

enum { NODES_PER_RANK = 8, WIDTH = 128, FEW_ROWS = 8, WARM_UP = 2, REPEATS = 4 };
/* Beyond this, simulating a message between every two ranks takes too long. */
enum { MOST_DENSE_RANKS = 64 };

typedef struct job {
    rh_world *world;
    const rh_attr *x;
    int rank, size;
    uint64_t draws;
    rh_id *ids;
    float *rows;
} job;

static void check(rh_status status)
{
    if (status == RH_OK)
        return;
    fprintf(stderr, "%s\n", rh_last_error());
    MPI_Abort(MPI_COMM_WORLD, 1);
}

static void barrier(job *self)
{
    check(rh_world_barrier(self->world, RH_DEFAULT_TIMEOUT));
}

static void all_gather(job *self)
{
    rh_id own = self->rank;
    check(rh_world_all_gather(self->world, &own, sizeof own, RH_DEFAULT_TIMEOUT, self->ids));
}

static void look_up(job *self, int count)
{
    check(rh_lookup(self->x, self->ids, (size_t)count, self->rows));
    for (int at = 0; at < count; at++) {
        if (self->rows[at * WIDTH + WIDTH - 1] == (float)self->ids[at])
            continue;
        fprintf(stderr, "rank %d got a wrong row\n", self->rank);
        MPI_Abort(MPI_COMM_WORLD, 1);
    }
}

static void sparse_lookup(job *self)
{
    for (int at = 0; at < FEW_ROWS; at++) {
        self->draws = self->draws * UINT64_C(6364136223846793005) + 1;
        self->ids[at] = (rh_id)(self->draws >> 33) % ((rh_id)self->size * NODES_PER_RANK);
    }
    look_up(self, FEW_ROWS);
}

static void dense_lookup(job *self)
{
    for (int rank = 0; rank < self->size; rank++)
        self->ids[rank] = (rh_id)rank * NODES_PER_RANK + self->rank % NODES_PER_RANK;
    look_up(self, self->size);
}

static void measure(job *self, const char *name, void (*call)(job *self))
{
    for (int turn = 0; turn < WARM_UP; turn++)
        call(self);
    barrier(self);
    rh_world_reset_counters(self->world);
    double started = MPI_Wtime();
    for (int turn = 0; turn < REPEATS; turn++)
        call(self);
    double own = (MPI_Wtime() - started) / REPEATS, total = 0;
    MPI_Reduce(&own, &total, 1, MPI_DOUBLE, MPI_SUM, 0, MPI_COMM_WORLD);
    if (self->rank == 0)
        printf("{\"job\": \"%s\", \"ranks\": %d, \"mean_us\": %.1f, \"handshakes\": %g, "
               "\"rounds\": %g, \"peak_pss_mib\": 0}\n",
               name, self->size, total / self->size * 1e6,
               rh_world_counter(self->world, RH_COUNTER_HANDSHAKES) / REPEATS,
               rh_world_counter(self->world, RH_COUNTER_ROUNDS) / REPEATS);
    fflush(stdout);
}

/* Every value of a node's row is its id. */
static void build_graph(job *self)
{
    for (int node = 0; node < NODES_PER_RANK; node++) {
        self->ids[node] = (rh_id)self->rank * NODES_PER_RANK + node;
        for (int column = 0; column < WIDTH; column++)
            self->rows[node * WIDTH + column] = (float)self->ids[node];
    }
    rh_builder *builder = NULL;
    rh_graph *graph = NULL;
    check(rh_builder_create(self->world, &builder));
    check(rh_builder_put_ids(builder, RH_NODE, "node", self->ids, NODES_PER_RANK));
    check(rh_builder_put_attr(builder, RH_NODE, "node", "x", RH_FLOAT32, 1, &(int64_t){WIDTH},
                              self->rows, NODES_PER_RANK));
    check(rh_builder_finish(builder, NULL, &graph));
    rh_builder_destroy(&builder);
    check(rh_graph_node_attr(graph, "node", "x", &self->x));
}

/* SimGrid looks this function up by name. */
__attribute__((visibility("default"))) int main(int argc, char **argv)
{
    job self = {0};
    MPI_Init(&argc, &argv);
    check(rh_world_create(MPI_COMM_WORLD, NULL, &self.world));
    self.rank = rh_world_describe(self.world)->rank;
    self.size = rh_world_describe(self.world)->size;
    self.draws = (uint64_t)self.rank * UINT64_C(0x9e3779b97f4a7c15);
    size_t most = (size_t)self.size + NODES_PER_RANK + FEW_ROWS;
    self.ids = calloc(most, sizeof *self.ids);
    self.rows = calloc(most * WIDTH, sizeof *self.rows);
    if (!self.ids || !self.rows)
        abort();
    build_graph(&self);

    measure(&self, "barrier", barrier);
    measure(&self, "8 rows", sparse_lookup);
    measure(&self, "all-gather", all_gather);
    if (self.size <= MOST_DENSE_RANKS)
        measure(&self, "a row from each rank", dense_lookup);

    check(rh_world_destroy(&self.world));
    free(self.ids);
    free(self.rows);
    MPI_Finalize();
    return 0;
}
