#include "loader/packing.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/hash.h"

/* The sizes of so many graphs are read together, so that their cache misses overlap. */
enum { BLOCK = 256 };

static const char *first_set(const rh_loader_options *options)
{
    return options->max_nodes   ? "max_nodes"
           : options->max_edges ? "max_edges"
           : options->balance   ? "balance"
                                : NULL;
}

rh_status rh_i_packing_check(const rh_loader_options *options, bool whole_graphs)
{
    const char *name = first_set(options);
    if (name && !whole_graphs)
        return rh_i_fail(RH_ERR_ARGUMENT, "%s needs whole_graphs", name);
    if (name && options->dealing != RH_DEALING_GLOBAL)
        return rh_i_fail(RH_ERR_ARGUMENT, "%s needs global dealing", name);
    if (whole_graphs && (options->cache_bytes > 0 || options->caller_cache_bytes > 0))
        return rh_i_fail(RH_ERR_ARGUMENT,
                         "%s cannot be combined with whole_graphs, since no graph is likelier "
                         "than another",
                         options->cache_bytes > 0 ? "cache_bytes"
                                                  : "device_cache_bytes (caller_cache_bytes in C)");
    return RH_OK;
}

rh_status rh_i_packing_describe(const rh_loader_options *options, rh_i_buffer *settings)
{
    return rh_i_buffer_print(settings, "max_nodes: %zu\nmax_edges: %zu\nbalance: %d\n",
                             options->max_nodes, options->max_edges, options->balance);
}

static rh_id graph_in(const rh_i_packing *self, int64_t row)
{
    return self->list->seeds[(size_t)row * self->list->width + RH_I_SEED_ID];
}

static int64_t limit_of(size_t option)
{
    return option == 0 || option > INT64_MAX ? INT64_MAX : (int64_t)option;
}

static rh_status check_graph(const rh_i_packing *self, rh_id graph, rh_i_extent *size)
{
    if ((uint64_t)graph >= (uint64_t)self->list->type->count)
        return rh_i_check_ids(self->list->type, &graph, 1);
    *size = rh_i_graph_size(self->graphs, graph);
    bool by_nodes = size->nodes > self->budget.nodes;
    if (!by_nodes && size->edges <= self->budget.edges)
        return RH_OK;
    const char *what = by_nodes ? "nodes" : "edges";
    return rh_i_fail(RH_ERR_LIMIT, "graph %" PRId64 " has %" PRId64 " %s, and max_%s is %" PRId64,
                     graph, by_nodes ? size->nodes : size->edges, what, what,
                     by_nodes ? self->budget.nodes : self->budget.edges);
}

rh_status rh_i_packing_init(rh_i_packing *self, const rh_loader_options *options, uint64_t *layout)
{
    if (!first_set(options)) {
        *self = (rh_i_packing){0};
        return RH_OK;
    }
    self->budget = (rh_i_extent){limit_of(options->max_nodes), limit_of(options->max_edges)};
    self->balance = options->balance;
    self->balancer.budget = self->budget;
    *layout = rh_i_hash(*layout + self->balance, &self->budget, sizeof self->budget);
    for (size_t row = 0; row < self->list->count; row++) {
        rh_i_extent size;
        rh_status status = check_graph(self, graph_in(self, (int64_t)row), &size);
        if (status != RH_OK)
            return status;
        *layout = rh_i_hash(*layout, &size, sizeof size);
    }
    return RH_OK;
}

/* Going through an epoch's order, and beginning a batch whenever a graph does not fit the last. */
typedef struct packer {
    const rh_i_packing *packing;
    size_t batches;
    size_t graphs; /* In the last batch, as is the load. */
    rh_i_extent load;
} packer;

/* Returns whether the graph begins a batch. */
static bool add_graph(packer *self, rh_i_extent size)
{
    const rh_i_packing *packing = self->packing;
    bool begins = self->batches == 0 || self->graphs == packing->schedule->batch_size ||
                  size.nodes > packing->budget.nodes - self->load.nodes ||
                  size.edges > packing->budget.edges - self->load.edges;
    if (begins)
        *self = (packer){.packing = packing, .batches = self->batches + 1};
    self->graphs++;
    self->load.nodes += size.nodes;
    self->load.edges += size.edges;
    return begins;
}

/* Count an epoch's batches. If rows is not NULL, also write the order there, and append to starts
 * where each batch begins. */
static rh_status pack(const rh_i_packing *self, uint64_t number, int64_t *rows, rh_i_buffer *starts,
                      size_t *count)
{
    const rh_i_schedule *schedule = self->schedule;
    const rh_i_epoch epoch = rh_i_schedule_epoch(schedule, number, 0);
    packer state = {.packing = self};
    rh_status status = RH_OK;
    for (size_t first = 0; first < self->list->count && status == RH_OK; first += BLOCK) {
        size_t length = rh_i_min(BLOCK, self->list->count - first);
        int64_t own[BLOCK], *order = rows ? rows + first : own;
        rh_i_extent sizes[BLOCK];
        for (size_t i = 0; i < length; i++)
            order[i] =
                (int64_t)(epoch.shuffled ? rh_i_shuffle_at(&epoch.shuffle, first + i) : first + i);
        for (size_t i = 0; i < length; i++)
            sizes[i] = rh_i_graph_size(self->graphs, graph_in(self, order[i]));
        for (size_t i = 0; i < length && status == RH_OK; i++)
            if (add_graph(&state, sizes[i]) && rows)
                status = rh_i_buffer_append(starts, &(size_t){first + i}, sizeof(size_t));
    }
    /* No graph has failed to fit the last batch, so only its count can show that it is full. */
    bool drops = schedule->drop_last && state.batches > 0 && state.graphs < schedule->batch_size;
    *count = state.batches - drops;
    return status;
}

static size_t steps_for(const rh_i_schedule *schedule, size_t batches)
{
    size_t ranks = (size_t)schedule->ranks;
    return schedule->drop_last ? batches / ranks : rh_i_divide_up(batches, ranks);
}

size_t rh_i_packing_count(const rh_i_packing *self, uint64_t epoch, int64_t *steps)
{
    size_t count = self->list->count, size = self->schedule->batch_size;
    if (self->budget.nodes < INT64_MAX || self->budget.edges < INT64_MAX)
        pack(self, epoch, NULL, NULL, &count);
    else
        count = self->schedule->drop_last ? count / size : rh_i_divide_up(count, size);
    *steps = (int64_t)steps_for(self->schedule, count);
    return count;
}

rh_status rh_i_packing_list(rh_i_packing *self, uint64_t epoch, uint64_t skipped,
                            rh_i_batch_list *out, size_t *most)
{
    self->shared = skipped;
    size_t ranks = (size_t)self->schedule->ranks;
    rh_i_buffer starts = {0};
    out->rows = rh_i_alloc_aligned(self->list->count, sizeof *out->rows);
    rh_status status =
        out->rows ? pack(self, epoch, out->rows, &starts, &out->count) : RH_ERR_NOMEM;
    if (status == RH_OK)
        status = rh_i_buffer_append(&starts, &self->list->count, sizeof(size_t));
    if (status == RH_OK && !(out->starts = rh_i_alloc(out->count + ranks + 1, sizeof(size_t))))
        status = RH_ERR_NOMEM;
    if (status == RH_OK)
        memcpy(out->starts, starts.data, (out->count + 1) * sizeof(size_t));
    rh_i_buffer_free(&starts);
    size_t end = steps_for(self->schedule, out->count) * ranks;
    /* Every rank has a share of the last step. */
    for (; status == RH_OK && self->balance && out->count < end; out->count++)
        out->starts[out->count + 1] = out->starts[out->count];
    *most = 0;
    for (size_t batch = 0; status == RH_OK && batch < out->count; batch++)
        *most = rh_i_max(*most, out->starts[batch + 1] - out->starts[batch]);
    return status;
}

rh_status rh_i_packing_share(rh_i_packing *self, int64_t step, rh_i_batch_list *batches)
{
    if (!self->balance || self->schedule->ranks == 1)
        return RH_OK;
    size_t end = (size_t)(step + 1) * (size_t)self->schedule->ranks;
    if (self->shared >= end)
        return RH_OK;
    size_t *starts = batches->starts + self->shared, shares = end - self->shared;
    size_t count = starts[shares] - starts[0];
    int64_t *rows = batches->rows + starts[0];
    rh_i_extent *sizes = rh_i_buffer_reset(&self->sizes, count, sizeof *sizes);
    if (!sizes)
        return RH_ERR_NOMEM;
    for (size_t i = 0; i < count; i++)
        sizes[i] = rh_i_graph_size(self->graphs, graph_in(self, rows[i]));
    rh_status status = rh_i_balance(&self->balancer, sizes, rows, starts, shares);
    if (status == RH_OK)
        self->shared = end;
    return status;
}

void rh_i_packing_free(rh_i_packing *self)
{
    rh_i_buffer_free(&self->sizes);
    rh_i_balancer_free(&self->balancer);
}
