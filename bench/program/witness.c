#include "witness.h"

#include <stdlib.h>
#include <string.h>

#include "measure.h"

enum { KEPT_BYTES = 1 << 18, ROWS_FOR_ONE_KEPT = 1024, MOST_KEPT_AT_ONCE = 16 };

rh_status bench_witness_init(bench_witness *witness, const rh_attr *attr)
{
    const rh_attr_info *info = rh_attr_describe(attr);
    const size_t room = 1 + KEPT_BYTES / (info->row_bytes + sizeof(rh_id));
    *witness = (bench_witness){.attr = info, .room = room};
    witness->ids = calloc(room, sizeof *witness->ids);
    witness->rows = calloc(room, info->row_bytes + 1);
    return witness->ids && witness->rows ? RH_OK : cli_no_memory();
}

void bench_witness_free(bench_witness *witness)
{
    free(witness->ids);
    free(witness->rows);
}

void bench_witness_keep(bench_witness *witness, const rh_id *ids, const void *rows, size_t count)
{
    const size_t bytes = witness->attr->row_bytes;
    for (size_t i = 0; i * ROWS_FOR_ONE_KEPT < count && i < MOST_KEPT_AT_ONCE; i++) {
        const size_t from = bench_random_below(&witness->random, count);
        const size_t to = witness->kept++ % witness->room;
        witness->ids[to] = ids[from];
        memcpy(witness->rows + to * bytes, (const char *)rows + from * bytes, bytes);
    }
}

static rh_status find_twin(rh_graph *graph, const rh_attr_info *info, const rh_attr **out)
{
    if (info->type->kind == RH_NODE)
        return rh_graph_node_attr(graph, info->type->name, info->name, out);
    return rh_graph_edge_attr(graph, info->type->name, info->name, out);
}

static rh_status compare(rh_graph *files, const bench_witness *witness, double *checked)
{
    const rh_attr_info *info = witness->attr;
    const size_t bytes = info->row_bytes;
    const size_t count = witness->kept < witness->room ? witness->kept : witness->room;
    const rh_attr *attr = NULL;
    char *stored = calloc(witness->room, bytes + 1);
    rh_status status = stored ? find_twin(files, info, &attr) : cli_no_memory();
    if (status == RH_OK)
        status = rh_lookup(attr, witness->ids, count, stored);
    for (size_t i = 0; status == RH_OK && i < count; i++) {
        if (memcmp(stored + i * bytes, witness->rows + i * bytes, bytes) != 0)
            status = cli_fail(RH_ERR_FORMAT, "a wrong row of %s.%s was delivered for id %lld",
                              info->type->name, info->name, (long long)witness->ids[i]);
    }
    *checked += (double)count;
    free(stored);
    return status;
}

static rh_status compare_all(const char *path, const bench_witness *witnesses, size_t count,
                             double *checked)
{
    rh_graph_options options;
    rh_graph_options_init(&options, sizeof options);
    options.load = RH_LOAD_MAP;
    rh_world *alone = NULL;
    rh_graph *files = NULL;
    rh_status status = rh_world_create(MPI_COMM_SELF, NULL, &alone);
    if (status == RH_OK)
        status = rh_graph_open(alone, path, &options, &files);
    for (size_t i = 0; status == RH_OK && i < count; i++)
        status = compare(files, &witnesses[i], checked);
    cli_hold(status);
    rh_world_destroy(&alone);
    return status;
}

rh_status bench_witness_check(rh_world *world, const char *path, const bench_witness *witnesses,
                              size_t count, double *checked)
{
    const int ranks = rh_world_describe(world)->size;
    double mine = 0;
    rh_status status = compare_all(path, witnesses, count, &mine);
    double *all = calloc((size_t)ranks, sizeof *all);
    if (status == RH_OK && !all)
        status = cli_no_memory();
    /* A rank that failed stays away, and so ends the job. */
    if (status == RH_OK)
        status = rh_world_all_gather(world, &mine, sizeof mine, RH_DEFAULT_TIMEOUT, all);
    for (int rank = 0; status == RH_OK && rank < ranks; rank++)
        *checked += all[rank];
    free(all);
    return status;
}
