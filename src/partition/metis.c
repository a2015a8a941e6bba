/* Choosing owners with METIS, where the build has it. */
#include "config.h"

#include <math.h>
#include <stdlib.h>

#include "partition/job.h"
#include "partition/library.h"

#ifdef HAVE_METIS
#include <metis.h>
#include <signal.h>

/* With fewer nodes a part, METIS prints complaints and leaves parts empty. */
enum { LEAST_NODES_A_PART = 16 };

/* The numbers that our copy and METIS's coarser graphs hold at their peak. A directed graph without
 * communities, which coarsens worst, comes near these. */
enum { WORDS_A_NODE = 48, WORDS_AN_EDGE = 36 };

/* A symmetric graph without loops, in which repeated edges have become weights. */
typedef struct metis_graph {
    rh_i_library_call call;
    idx_t node_count, load_count, entry_count;
    idx_t *starts, *neighbours, *weights, *loads;
    idx_t *scratch; /* By node: its latest entry in neighbours, plus 1; later its part. */
    idx_t part_count, seed;
    size_t node_unit, edge_unit; /* What counts as 1, so that a contraction's sums fit an idx_t. */
    int result;
    struct sigaction usual_term, usual_abort;
} metis_graph;

bool rh_i_has_metis(void)
{
    return true;
}

const char *rh_i_metis_coarse_obstacle(const rh_i_partition_job *job)
{
    int64_t nodes = rh_i_job_node_count(job);
    if (nodes < (int64_t)LEAST_NODES_A_PART * job->part_count || job->edge_count == 0)
        return "the graph is too small for METIS";
    return NULL;
}

const char *rh_i_metis_obstacle(const rh_i_partition_job *job)
{
    if (rh_i_job_node_count(job) > IDX_MAX / RH_I_LOAD_KINDS || job->edge_count > IDX_MAX / 4)
        return "the graph is too large for METIS's indices";
    return rh_i_metis_coarse_obstacle(job);
}

/* An edge makes two entries. */
double rh_i_metis_coarse_memory(double nodes, double entries)
{
    return sizeof(idx_t) * (WORDS_A_NODE * nodes + WORDS_AN_EDGE * entries / 2);
}

int64_t rh_i_metis_most_entries(int64_t nodes, double memory)
{
    const double left = memory - rh_i_metis_coarse_memory((double)nodes, 0);
    return (int64_t)fmin(floor(left / rh_i_metis_coarse_memory(0, 1)), (double)(IDX_MAX / 4));
}

double rh_i_metis_memory(const rh_i_partition_job *job)
{
    return rh_i_metis_coarse_memory((double)rh_i_job_node_count(job), 2 * (double)job->edge_count);
}

static void copy_neighbours(void *user, int64_t node, rh_i_ids neighbours, const uint32_t *weights,
                            size_t count)
{
    metis_graph *copy = user;
    for (size_t i = 0; i < count; i++) {
        idx_t neighbour = (idx_t)rh_i_ids_at(neighbours, i);
        if (copy->scratch[neighbour] <= copy->starts[node]) {
            copy->neighbours[copy->entry_count++] = neighbour;
            copy->scratch[neighbour] = copy->entry_count;
        }
        copy->weights[copy->scratch[neighbour] - 1] +=
            weights ? (idx_t)rh_i_divide_up(weights[i], copy->edge_unit) : 1;
    }
}

static void end_neighbours(void *user, int64_t node)
{
    metis_graph *copy = user;
    copy->starts[node + 1] = copy->entry_count;
}

/* METIS divides by the total of each load, so seeds are left out if there are none. */
static void copy_loads(const rh_i_neighbours *graph, metis_graph *copy)
{
    const bool has_seeds = rh_i_neighbours_total(graph).of[RH_I_SEED_LOAD] > 0;
    copy->load_count = has_seeds ? RH_I_LOAD_KINDS : RH_I_SEED_LOAD;
    for (int64_t node = 0; node < graph->node_count; node++)
        for (idx_t kind = 0; kind < copy->load_count; kind++)
            copy->loads[node * copy->load_count + kind] =
                (idx_t)rh_i_divide_up((size_t)rh_i_node_loads(graph, node).of[kind],
                                      kind == RH_I_EDGE_LOAD ? copy->edge_unit : copy->node_unit);
}

static void free_copy(rh_i_library_call *call)
{
    metis_graph *copy = (metis_graph *)call;
    free(copy->starts);
    free(copy->neighbours);
    free(copy->weights);
    free(copy->loads);
    free(copy->scratch);
    free(copy);
}

static void call_metis(rh_i_library_call *call)
{
    metis_graph *copy = (metis_graph *)call;
    idx_t options[METIS_NOPTIONS];
    METIS_SetDefaultOptions(options);
    options[METIS_OPTION_SEED] = copy->seed;
    options[METIS_OPTION_UFACTOR] = (idx_t)(1000 * RH_I_SLACK);
    idx_t cut_weight = 0;
    copy->result = METIS_PartGraphKway(
        &copy->node_count, &copy->load_count, copy->starts, copy->neighbours, copy->loads, NULL,
        copy->weights, &copy->part_count, NULL, NULL, options, &cut_weight, copy->scratch);
}

/* METIS takes SIGABRT and SIGTERM for its own errors, with one handler that jumps out of it. That
 * would hide a real SIGTERM, or crash on another thread, so the program's action is put back. */
static void restore_sigterm(rh_i_library_call *call)
{
    const metis_graph *copy = (metis_graph *)call;
    struct sigaction on_term;
    struct sigaction on_abort;
    if (sigaction(SIGTERM, NULL, &on_term) == 0 && sigaction(SIGABRT, NULL, &on_abort) == 0 &&
        on_abort.sa_handler != copy->usual_abort.sa_handler &&
        on_term.sa_handler == on_abort.sa_handler)
        sigaction(SIGTERM, &copy->usual_term, NULL);
}

static rh_status run_metis(rh_i_progress *progress, rh_i_library_call **call)
{
    metis_graph *copy = (metis_graph *)*call;
    sigaction(SIGTERM, NULL, &copy->usual_term);
    sigaction(SIGABRT, NULL, &copy->usual_abort);
    const rh_status status = rh_i_library_run(progress, call);
    if (*call) { /* METIS gives the handlers back without their flags. */
        sigaction(SIGTERM, &copy->usual_term, NULL);
        sigaction(SIGABRT, &copy->usual_abort, NULL);
    }
    return status;
}

static rh_status take_result(const metis_graph *copy, rh_i_owner *owners)
{
    if (copy->result == METIS_ERROR_MEMORY)
        return rh_i_fail(RH_ERR_NOMEM, "METIS ran out of memory; try --method stream");
    if (copy->result != METIS_OK)
        return rh_i_fail(RH_ERR_CANCELLED, "METIS failed or was stopped; try --method stream");
    for (idx_t node = 0; node < copy->node_count; node++)
        owners[node] = (rh_i_owner)copy->scratch[node];
    return RH_OK;
}

rh_status rh_i_metis_choose(rh_i_partition_job *job, const rh_i_neighbours *graph,
                            rh_i_owner *owners)
{
    size_t nodes = (size_t)graph->node_count;
    size_t entries = (size_t)graph->list->rows;
    metis_graph *copy = rh_i_alloc(1, sizeof *copy);
    if (!copy)
        return RH_ERR_NOMEM;
    *copy =
        (metis_graph){.call = {"METIS", call_metis, free_copy, restore_sigterm},
                      .node_count = (idx_t)nodes,
                      .starts = rh_i_alloc(nodes + 1, sizeof(idx_t)),
                      .neighbours = rh_i_alloc(entries, sizeof(idx_t)),
                      .weights = rh_i_alloc(entries, sizeof(idx_t)),
                      .loads = rh_i_alloc(nodes * RH_I_LOAD_KINDS, sizeof(idx_t)),
                      .scratch = rh_i_alloc(nodes, sizeof(idx_t)),
                      .part_count = job->part_count,
                      .node_unit = rh_i_divide_up((size_t)rh_i_job_node_count(job), IDX_MAX / 2),
                      .edge_unit = rh_i_divide_up((size_t)job->edge_count, IDX_MAX / 4),
                      .seed = (idx_t)(job->options->random_seed % INT32_MAX)};
    rh_i_library_call *call = &copy->call;
    rh_status status = RH_ERR_NOMEM;
    if (copy->starts && copy->neighbours && copy->weights && copy->loads && copy->scratch)
        status = rh_i_progress_start(&job->progress, "running METIS", 0);
    if (status == RH_OK)
        status = rh_i_neighbours_sweep(
            graph, &job->progress,
            (rh_i_node_visitor){copy_neighbours, end_neighbours, .user = copy});
    if (status == RH_OK) {
        copy_loads(graph, copy);
        status = run_metis(&job->progress, &call);
    }
    if (status == RH_OK && call)
        status = take_result(copy, owners);
    if (call)
        free_copy(call);
    return status;
}

#else

bool rh_i_has_metis(void)
{
    return false;
}

const char *rh_i_metis_obstacle(const rh_i_partition_job *job)
{
    (void)job;
    return "this build has no METIS";
}

const char *rh_i_metis_coarse_obstacle(const rh_i_partition_job *job)
{
    return rh_i_metis_obstacle(job);
}

double rh_i_metis_coarse_memory(double nodes, double entries)
{
    (void)nodes;
    (void)entries;
    return 0;
}

int64_t rh_i_metis_most_entries(int64_t nodes, double memory)
{
    (void)nodes;
    (void)memory;
    return 0;
}

double rh_i_metis_memory(const rh_i_partition_job *job)
{
    (void)job;
    return 0;
}

rh_status rh_i_metis_choose(rh_i_partition_job *job, const rh_i_neighbours *graph,
                            rh_i_owner *owners)
{
    (void)graph;
    (void)owners;
    return rh_i_fail(RH_ERR_UNSUPPORTED, "%s", rh_i_metis_obstacle(job));
}

#endif
