/* Choosing owners with PT-Scotch on all the ranks of a group, where the build has it. */
#include "config.h"

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#include "partition/library.h"
#include "partition/node_share.h"
#include "partition/ranks.h"

#ifdef HAVE_PTSCOTCH
#include <math.h>
#include <ptscotch.h>

enum { LEAST_NODES_A_PART = 16 };

/* The numbers that our copy and PT-Scotch's graphs hold at their peak, spread over the ranks. Each
 * rank also gets the coarsest graph whole, which is hardly smaller if the graph is all stars, or
 * has no communities. */
enum { WORDS_A_NODE = 32, WORDS_AN_EDGE = 28, COARSE_WORDS_A_NODE = 10, COARSE_WORDS_AN_EDGE = 16 };

/* It leaves some to the balancing that follows. */
#define SLACK (RH_I_SLACK / 3)

/* This rank's nodes of a symmetric graph without loops, in which repeats have become weights. */
typedef struct scotch_graph {
    rh_i_library_call call;
    MPI_Comm comm;
    SCOTCH_Num node_count;
    SCOTCH_Num *starts, *neighbours, *weights, *loads, *parts;
    SCOTCH_Num ranks, part_count, seed;
    bool has_failed;
} scotch_graph;

bool rh_i_has_scotch(void)
{
    return true;
}

const char *rh_i_scotch_obstacle(const rh_i_partition_job *job)
{
    const int64_t nodes = rh_i_job_node_count(job);
    if (nodes < (int64_t)LEAST_NODES_A_PART * job->part_count || job->edge_count == 0)
        return "the graph is too small for PT-Scotch";
    if (nodes > SCOTCH_NUMMAX / 4 || job->edge_count > SCOTCH_NUMMAX / 4)
        return "the graph is too large for PT-Scotch's indices";
    if (SCOTCH_numSizeof() != (int)sizeof(SCOTCH_Num))
        return "PT-Scotch's library has other indices than the header of this build";
    return rh_i_world_has_threads(job->world) ? NULL : "PT-Scotch needs MPI_THREAD_MULTIPLE";
}

double rh_i_scotch_memory(const rh_i_partition_job *job)
{
    const double nodes = (double)rh_i_job_node_count(job);
    const double edges = (double)job->edge_count;
    const double spread = WORDS_A_NODE * nodes + WORDS_AN_EDGE * edges;
    return sizeof(SCOTCH_Num) * (spread / rh_i_group_size(job->task.group) +
                                 COARSE_WORDS_A_NODE * nodes + COARSE_WORDS_AN_EDGE * edges);
}

static int compare_numbers(const void *a, const void *b)
{
    return (*(const SCOTCH_Num *)a > *(const SCOTCH_Num *)b) -
           (*(const SCOTCH_Num *)a < *(const SCOTCH_Num *)b);
}

/* The neighbours are the share's own list, and move down in it. */
static rh_status merge_repeats(const int64_t *starts, scotch_graph *copy, rh_i_progress *progress)
{
    SCOTCH_Num *list = copy->neighbours;
    SCOTCH_Num kept = 0;
    rh_status status = RH_OK;
    for (SCOTCH_Num node = 0; status == RH_OK && node < copy->node_count; node++) {
        qsort(list + starts[node], (size_t)(starts[node + 1] - starts[node]), sizeof *list,
              compare_numbers);
        for (int64_t at = starts[node]; at < starts[node + 1]; at++) {
            if (kept == copy->starts[node] || list[kept - 1] != list[at])
                list[kept++] = list[at];
            copy->weights[kept - 1]++;
        }
        copy->starts[node + 1] = kept;
        if (starts[node + 1] / RH_I_BLOCK_BYTES > starts[node] / RH_I_BLOCK_BYTES)
            status = rh_i_progress_add(progress, 0);
    }
    return status;
}

/* PT-Scotch balances one load, so a node weighs its shares of the nodes and of the edges. The
 * seeds, and what is left uneven, are for the balancing that follows. */
static void copy_loads(const rh_i_partition_job *job, const rh_i_neighbours *graph, int64_t first,
                       scotch_graph *copy)
{
    const double unit = fmin(fmax(floor(0x1p25 / (double)graph->node_count), 1), 8);
    const double per_edge = unit * (double)graph->node_count / (double)job->edge_count;
    for (SCOTCH_Num node = 0; node < copy->node_count; node++)
        copy->loads[node] = (SCOTCH_Num)(unit + round(per_edge * graph->degrees[first + node]));
}

static void free_copy(rh_i_library_call *call)
{
    scotch_graph *copy = (scotch_graph *)call;
    free(copy->starts);
    free(copy->neighbours);
    free(copy->weights);
    free(copy->loads);
    free(copy->parts);
    free(copy);
}

/* A context keeps it to one thread, and to random numbers of its own. */
static bool cut_in_context(const scotch_graph *copy, SCOTCH_Dgraph *graph, SCOTCH_Context *context)
{
    SCOTCH_Dgraph bound;
    SCOTCH_Strat strategy;
    if (SCOTCH_contextOptionSetNum(context, SCOTCH_OPTIONNUMDETERMINISTIC, 1) != 0 ||
        SCOTCH_contextRandomClone(context) != 0 ||
        SCOTCH_contextThreadSpawn(context, 1, NULL) != 0 ||
        SCOTCH_dgraphInit(&bound, copy->comm) != 0)
        return false;
    SCOTCH_contextRandomSeed(context, copy->seed);
    SCOTCH_stratInit(&strategy);
    const bool is_cut = SCOTCH_contextBindDgraph(context, graph, &bound) == 0 &&
                        SCOTCH_stratDgraphMapBuild(&strategy, SCOTCH_STRATSCALABILITY, copy->ranks,
                                                   copy->part_count, SLACK) == 0 &&
                        SCOTCH_dgraphPart(&bound, copy->part_count, &strategy, copy->parts) == 0;
    SCOTCH_stratExit(&strategy);
    SCOTCH_dgraphExit(&bound);
    return is_cut;
}

static bool cut(const scotch_graph *copy)
{
    const SCOTCH_Num nodes = copy->node_count;
    const SCOTCH_Num entries = copy->starts[nodes];
    SCOTCH_Dgraph graph;
    SCOTCH_Context context;
    if (SCOTCH_dgraphInit(&graph, copy->comm) != 0)
        return false;
    bool is_cut =
        SCOTCH_dgraphBuild(&graph, 0, nodes, nodes, copy->starts, NULL, copy->loads, NULL, entries,
                           entries, copy->neighbours, NULL, copy->weights) == 0 &&
        SCOTCH_contextInit(&context) == 0;
    if (is_cut) {
        is_cut = cut_in_context(copy, &graph, &context);
        SCOTCH_contextExit(&context);
    }
    SCOTCH_dgraphExit(&graph);
    return is_cut;
}

static void call_scotch(rh_i_library_call *call)
{
    scotch_graph *copy = (scotch_graph *)call;
    copy->has_failed = !cut(copy);
}

/* A failure may leave PT-Scotch running, and then clears *copy. */
static rh_status run_scotch(rh_i_progress *progress, scotch_graph **copy)
{
    rh_i_library_call *call = &(*copy)->call;
    const rh_status status = rh_i_library_run(progress, &call);
    *copy = (scotch_graph *)call;
    return status == RH_OK && *copy && (*copy)->has_failed
               ? rh_i_fail(RH_ERR_NOMEM, "PT-Scotch failed, probably for lack of memory; try more "
                                         "ranks, or --method stream")
               : status;
}

/* After a failure some rank may be inside PT-Scotch for good, so every rank gives up the world. */
static rh_status run_on_channel(rh_i_partition_job *job, rh_status status, scotch_graph **copy)
{
    rh_i_channel *channel = NULL;
    status = rh_i_group_agree(job->task.group, status);
    if (status == RH_OK)
        status = rh_i_channel_create(job->world, false, RH_OK, &channel);
    if (status != RH_OK || !*copy)
        return status;
    (*copy)->comm = rh_i_channel_comm(channel);
    status = rh_i_group_agree(job->task.group, run_scotch(&job->progress, copy));
    if (status != RH_OK)
        rh_i_channel_abandon(channel, status);
    rh_i_channel_destroy(&channel);
    return status;
}

static rh_status copy_share(rh_i_partition_job *job, const rh_i_neighbours *graph,
                            rh_i_node_share *share, scotch_graph **out)
{
    const size_t nodes = (size_t)(share->nodes.end - share->nodes.first);
    scotch_graph *copy = *out = rh_i_alloc(1, sizeof *copy);
    if (!copy)
        return RH_ERR_NOMEM;
    *copy = (scotch_graph){.call = {"PT-Scotch", call_scotch, free_copy},
                           .node_count = (SCOTCH_Num)nodes,
                           .starts = rh_i_alloc(nodes + 1, sizeof(SCOTCH_Num)),
                           .neighbours = share->list,
                           .weights = rh_i_alloc((size_t)share->starts[nodes], sizeof(SCOTCH_Num)),
                           .loads = rh_i_alloc(nodes, sizeof(SCOTCH_Num)),
                           .parts = rh_i_alloc(nodes, sizeof(SCOTCH_Num)),
                           .ranks = rh_i_group_size(job->task.group),
                           .part_count = job->part_count,
                           .seed = (SCOTCH_Num)(job->options->random_seed % INT32_MAX)};
    share->list = NULL;
    if (!copy->starts || !copy->weights || !copy->loads || !copy->parts)
        return RH_ERR_NOMEM;
    copy_loads(job, graph, share->nodes.first, copy);
    rh_status status = merge_repeats(share->starts, copy, &job->progress);
    return status == RH_OK ? rh_i_progress_start(&job->progress, "running PT-Scotch", 0) : status;
}

rh_status rh_i_scotch_choose(rh_i_partition_job *job, rh_i_neighbours *graph)
{
    rh_i_node_share share;
    scotch_graph *copy = NULL;
    rh_status status =
        rh_i_node_share_gather(job, sizeof(SCOTCH_Num) == sizeof(int64_t), graph, &share);
    if (status == RH_OK)
        status = copy_share(job, graph, &share, &copy);
    rh_i_node_share_free(&share);
    status = run_on_channel(job, status, &copy);
    for (SCOTCH_Num node = 0; status == RH_OK && copy && node < copy->node_count; node++)
        job->owners[share.nodes.first + node] = (rh_i_owner)copy->parts[node];
    if (copy)
        free_copy(&copy->call);
    return status;
}

#else

bool rh_i_has_scotch(void)
{
    return false;
}

const char *rh_i_scotch_obstacle(const rh_i_partition_job *job)
{
    (void)job;
    return "this build has no PT-Scotch";
}

double rh_i_scotch_memory(const rh_i_partition_job *job)
{
    (void)job;
    return 0;
}

rh_status rh_i_scotch_choose(rh_i_partition_job *job, rh_i_neighbours *graph)
{
    *graph = (rh_i_neighbours){0};
    return rh_i_fail(RH_ERR_UNSUPPORTED, "%s", rh_i_scotch_obstacle(job));
}

#endif
