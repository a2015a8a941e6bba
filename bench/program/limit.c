/* The limits that rankhop is held against: bare loops over a workload's .npy files, with no
 * partition book, no checks and no promises. Each rank has the whole graph in its own memory. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "ids.h"
#include "report.h"

enum { HOPS = 3, AHEAD = 16, LINE = 64, HUGE_PAGE = 2 << 20, MOST_RANKS = 64 };
static const int FANOUT[HOPS] = {15, 10, 5};

typedef struct limit {
    const char *name;
    cli_job job;
    bench_timing timing;
    rh_world *world;
    size_t batch;
    uint64_t random;
    bench_ids ids;

    size_t nodes, row_bytes, train_count;
    const char *x;
    const int64_t *y, *train;
    int64_t *offsets; /* Of each node's in-edges within sources. */
    int32_t *sources;

    int32_t *places; /* Each node's place in the batch, from 1. */
    int64_t *n_id, *e_id, *edge_sources, *edge_targets, *labels;
    char *rows, *outgoing;
} limit;

_Noreturn static void die(const char *what)
{
    perror(what);
    MPI_Abort(MPI_COMM_WORLD, CLI_EXIT_FAILURE);
    exit(CLI_EXIT_FAILURE);
}

/* Zeroed, on huge pages, and kept until the process ends. */
static void *take(size_t bytes)
{
    void *block =
        mmap(NULL, bytes + HUGE_PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (block == MAP_FAILED)
        die("mmap");
    madvise(block, bytes + HUGE_PAGE, MADV_HUGEPAGE);
    return block;
}

/* The values of a file as make_graph.py writes it. */
static void *load(const limit *self, const char *name, size_t *bytes)
{
    char path[4096];
    snprintf(path, sizeof path, "%s/%s.npy", self->job.path, name);
    unsigned char head[10];
    struct stat facts;
    FILE *file = fopen(path, "rb");
    if (!file || stat(path, &facts) != 0 || fread(head, sizeof head, 1, file) != 1)
        die(path);
    const long start = (long)sizeof head + head[8] + 256L * head[9];
    *bytes = (size_t)(facts.st_size - start);
    void *values = take(*bytes);
    if (fseek(file, start, SEEK_SET) != 0 || fread(values, *bytes, 1, file) != 1)
        die(path);
    fclose(file);
    return values;
}

static void load_rows(limit *self)
{
    size_t bytes = 0;
    self->y = load(self, "y", &bytes);
    self->nodes = bytes / sizeof *self->y;
    self->x = load(self, "x", &bytes);
    self->row_bytes = bytes / self->nodes;
}

static void load_edges(limit *self)
{
    size_t bytes = 0;
    self->train = load(self, "train_idx", &bytes);
    self->train_count = bytes / sizeof *self->train;
    int64_t *by_target = load(self, "edge_index", &bytes);
    const size_t edges = bytes / (2 * sizeof *by_target);
    self->offsets = take((self->nodes + 1) * sizeof *self->offsets);
    self->sources = take(edges * sizeof *self->sources);
    for (size_t e = 0; e < edges; e++) {
        self->sources[e] = (int32_t)by_target[e];
        self->offsets[by_target[edges + e] + 1]++;
    }
    for (size_t node = 0; node < self->nodes; node++)
        self->offsets[node + 1] += self->offsets[node];
    munmap(by_target, bytes);
}

static void gather(const limit *self, const rh_id *ids, size_t count, char *rows)
{
    const size_t bytes = self->row_bytes;
    for (size_t i = 0; i < count; i++) {
        for (size_t at = 0; i + AHEAD / 2 < count && at < bytes; at += LINE)
            __builtin_prefetch(self->x + (size_t)ids[i + AHEAD / 2] * bytes + at);
        memcpy(rows + i * bytes, self->x + (size_t)ids[i] * bytes, bytes);
    }
}

static rh_status gather_step(void *state, bench_size *total)
{
    limit *self = state;
    gather(self, bench_ids_next(&self->ids), self->batch, self->rows);
    total->items += (int64_t)self->batch;
    return RH_OK;
}

/* The least that a lookup through MPI_Alltoallv does. Every rank owns an equal run of each batch,
 * so ids need no grouping and rows no reordering, and a rank's own rows are copied once. */
static rh_status exchange_step(void *state, bench_size *total)
{
    limit *self = state;
    const rh_world_info *info = rh_world_describe(self->world);
    MPI_Comm comm = rh_world_comm(self->world);
    const size_t share = self->batch / (size_t)info->size;
    const rh_id *ids = bench_ids_next(&self->ids);
    int asked[MOST_RANKS], counts[MOST_RANKS], starts[MOST_RANKS];
    for (int rank = 0; rank < info->size; rank++) {
        asked[rank] = rank == info->rank ? 0 : (int)share;
        starts[rank] = rank * (int)share;
    }
    MPI_Alltoall(asked, 1, MPI_INT, counts, 1, MPI_INT, comm);
    MPI_Alltoallv(ids, asked, starts, MPI_INT64_T, self->n_id, counts, starts, MPI_INT64_T, comm);
    for (int rank = 0; rank < info->size; rank++) {
        const bool own = rank == info->rank;
        const rh_id *wanted = (own ? ids : self->n_id) + starts[rank];
        counts[rank] *= (int)self->row_bytes;
        starts[rank] *= (int)self->row_bytes;
        gather(self, wanted, share, (own ? self->rows : self->outgoing) + starts[rank]);
    }
    MPI_Alltoallv(self->outgoing, counts, starts, MPI_BYTE, self->rows, counts, starts, MPI_BYTE,
                  comm);
    total->items += (int64_t)self->batch;
    return RH_OK;
}

/* Floyd's algorithm. */
static size_t draw(limit *self, int64_t node, int fanout, int64_t *edges)
{
    const int64_t first = self->offsets[node];
    const int64_t degree = self->offsets[node + 1] - first;
    size_t count = 0;
    for (int64_t last = degree > fanout ? degree - fanout : 0; last < degree; last++) {
        int64_t edge = first + last;
        if (degree > fanout) {
            const int64_t drawn =
                first + (int64_t)bench_random_below(&self->random, (uint64_t)last + 1);
            bool taken = false;
            for (size_t i = 0; i < count; i++)
                taken |= edges[i] == drawn;
            edge = taken ? edge : drawn;
        }
        edges[count++] = edge;
    }
    return count;
}

static int64_t place_of(limit *self, int64_t node, size_t *nodes)
{
    const bool fresh = self->places[node] == 0;
    self->n_id[*nodes] = node;
    *nodes += fresh;
    self->places[node] += fresh * (int32_t)*nodes;
    return self->places[node] - 1;
}

/* Each pass has one kind of random access, which can then be prefetched. */
static void expand(limit *self, size_t from, int fanout, size_t *nodes, size_t *edges)
{
    const size_t to = *nodes;
    const size_t first = *edges;
    size_t end = first;
    for (size_t i = from; i < to; i++) {
        __builtin_prefetch(self->offsets + self->n_id[i + AHEAD]);
        for (size_t n = draw(self, self->n_id[i], fanout, self->e_id + end); n > 0; n--)
            self->edge_targets[end++] = (int64_t)i;
    }
    for (size_t e = first; e < end; e++) {
        __builtin_prefetch(self->sources + self->e_id[e + AHEAD]);
        self->edge_sources[e] = self->sources[self->e_id[e]];
    }
    for (size_t e = first; e < end; e++) {
        __builtin_prefetch(self->places + self->edge_sources[e + AHEAD]);
        self->edge_sources[e] = place_of(self, self->edge_sources[e], nodes);
    }
    *edges = end;
}

static rh_status loader_step(void *state, bench_size *total)
{
    limit *self = state;
    size_t nodes = 0;
    size_t edges = 0;
    for (size_t i = 0; i < self->batch; i++)
        place_of(self, self->train[bench_random_below(&self->random, self->train_count)], &nodes);
    for (size_t hop = 0, from = 0; hop < HOPS; hop++) {
        const size_t to = nodes;
        expand(self, from, FANOUT[hop], &nodes, &edges);
        from = to;
    }
    gather(self, self->n_id, nodes, self->rows);
    for (size_t i = 0; i < nodes; i++) {
        self->labels[i] = self->y[self->n_id[i]];
        self->places[self->n_id[i]] = 0;
    }
    total->items += (int64_t)self->batch;
    total->nodes += (int64_t)nodes;
    total->edges += (int64_t)edges;
    return RH_OK;
}

static bool is_job(const limit *self, const char *name)
{
    return strcmp(self->name, name) == 0;
}

static void take_buffers(limit *self)
{
    size_t most = self->batch;
    for (size_t hop = 0, frontier = most; is_job(self, "loader") && hop < HOPS; hop++)
        most += frontier *= (size_t)FANOUT[hop];
    int64_t **arrays[] = {&self->n_id, &self->e_id, &self->edge_sources, &self->edge_targets,
                          &self->labels};
    for (size_t i = 0; i < sizeof arrays / sizeof *arrays; i++)
        *arrays[i] = take((most + AHEAD) * sizeof(int64_t));
    self->places = take(self->nodes * sizeof *self->places);
    self->rows = take(most * self->row_bytes);
    self->outgoing = take(most * self->row_bytes);
}

static rh_status measure(void *user, size_t batch)
{
    limit *self = user;
    const bool loads = is_job(self, "loader");
    const int rank = rh_world_describe(self->world)->rank;
    self->batch = batch;
    self->random = rh_i_random_at((uint64_t)rank, 0);
    take_buffers(self);
    bench_work work = {.step = loads ? loader_step : gather_step, .state = self};
    if (is_job(self, "exchange"))
        work.step = exchange_step;
    const bench_label label = {"limit", self->name, loads ? "seeds" : "rows", &self->job, batch,
                               NULL,    0};
    bench_figure figure;
    rh_status status = bench_ids_draw(&self->ids, batch, (int64_t)self->nodes, rank);
    if (status == RH_OK)
        status = bench_measure(self->world, &self->timing, &work, &figure);
    if (status == RH_OK)
        bench_report(self->world, &self->timing, &label, &figure);
    free(self->ids.pool);
    return status;
}

static rh_status run(limit *self)
{
    const bool loads = is_job(self, "loader");
    if (!loads && !is_job(self, "gather") && !is_job(self, "exchange"))
        return cli_misuse("unknown job '%s'", self->name);
    if (rh_world_describe(self->world)->size > MOST_RANKS)
        return cli_misuse("at most %d ranks", MOST_RANKS);
    load_rows(self);
    if (loads)
        load_edges(self);
    return bench_each_size(&self->timing, loads ? BENCH_SEED_BATCHES : BENCH_ROW_BATCHES, measure,
                           self);
}

int main(int argc, char **argv)
{
    limit self = {0};
    cli_job_init(&self.job);
    bench_timing_init(&self.timing);
    const char *operands[2] = {0};
    const cli_command command = {
        .name = "limit",
        .synopsis = "gather|exchange|loader FOLDER [OPTION]...",
        .summary = "Time a bare loop over the arrays that make_graph.py wrote into FOLDER.",
        .groups = {{"Timing", bench_timing_options, &self.timing}},
        .operands = operands,
        .max_operands = 2,
    };
    rh_status status = cli_parse(&command, argc, argv);
    if (status == RH_OK && !operands[1])
        status = cli_misuse("a job and a FOLDER are needed");
    if (status != RH_OK)
        return cli_report(status);
    self.name = operands[0];
    self.job.path = operands[1];
    MPI_Init(NULL, NULL);
    status = rh_world_create(MPI_COMM_WORLD, NULL, &self.world);
    if (status == RH_OK)
        status = run(&self);
    if (status != RH_OK)
        MPI_Abort(MPI_COMM_WORLD, cli_report(status));
    cli_list_free(&self.timing.batches);
    status = rh_world_destroy(&self.world);
    MPI_Finalize();
    return cli_report(status);
}
