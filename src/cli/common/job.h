/* The life of an MPI job that works on one data set: its flags, its start and its end. */
#ifndef CLI_COMMON_JOB_H
#define CLI_COMMON_JOB_H

#include "cli/common/options.h"

typedef struct cli_job {
    const char *path; /* The data set; the program's operand. */
    rh_world_options world;
    rh_graph_options graph;
    size_t cache_bytes; /* For rh_loader_options. */
    int prefetch;       /* Likewise. */
    int threads;        /* For rh_sampler_options. */
    /* If not NULL, runs on every rank before the graph is opened, as to register handlers. */
    rh_status (*prepare)(rh_world *world);
    /* If not NULL, every rank does this in place of opening a graph and working on it. */
    rh_status (*work_on_world)(rh_world *world, void *user);
} cli_job;

/* Tables whose settings are a cli_job. */
extern const cli_option cli_role_options[];   /* --storage-ranks */
extern const cli_option cli_job_options[];    /* --load, --share, --timeout, ... */
extern const cli_option cli_loader_options[]; /* --cache, --prefetch, --threads */

/* The last two groups of a command that computes. */
/* clang-format off */
#define CLI_JOB_GROUPS(job) {"Roles", cli_role_options, job}, {"Job", cli_job_options, job}
/* clang-format on */

void cli_job_init(cli_job *job);

/* What each compute rank does. After a failure it returns at once, with no further collective
 * call; graph, samplers and loaders go with the world. */
typedef rh_status cli_work_fn(rh_graph *graph, void *user);

/* Start MPI and the world, open the graph, serve it or work on it, and end MPI.
 * A failure is printed once, and is the exit status of every compute rank. If the other ranks
 * cannot be told of it, as after a timeout, the job is aborted. parsed is the status of reading the
 * command line: anything but RH_OK is only reported. */
int cli_job_run(const cli_job *job, rh_status parsed, cli_work_fn *work, void *user);

/* Whether this is the compute rank that prints results. */
bool cli_is_speaker(const rh_graph *graph);

#endif
