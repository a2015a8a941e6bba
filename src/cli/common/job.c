#include "cli/common/job.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "util/launcher.h"

/* How long a rank that has failed waits for the others to notice. */
static const double GRACE_SECONDS = 3;

/* On an abort, MPICH's launcher drops any output that it has yet to pass on. */
enum { LAST_WORDS_MICROSECONDS = 250000 };

const cli_option cli_role_options[] = {
    {"storage-ranks", "S", cli_parse_natural, offsetof(cli_job, world.storage_ranks),
     "the first S ranks hold the graph and the rest compute (default: every rank does both)"},
    {0},
};

const cli_option cli_job_options[] = {
    {"load", "memory|map", cli_parse_choice, offsetof(cli_job, graph.load),
     "read the parts, or map their files (default: memory)"},
    {"share", "rank|host", cli_parse_choice, offsetof(cli_job, graph.share),
     "with host, each rank maps all the parts given to its host (default: rank)"},
    {"replicate-structure", NULL, cli_parse_switch, offsetof(cli_job, graph.replicate_structure),
     "hold every part's edges on every rank that stores"},
    {"serving-threads", "N", cli_parse_natural, offsetof(cli_job, world.serving_threads),
     "threads that answer requests on each rank that stores"},
    {"timeout", "SECONDS", cli_parse_real, offsetof(cli_job, world.timeout),
     "the longest wait for another rank; 0 for no limit (default: 180)"},
    {"open-timeout", "SECONDS", cli_parse_real, offsetof(cli_job, world.open_timeout),
     "the same while opening the graph (default: --timeout if given, else 3600)"},
    {"trace", "FILE", cli_parse_text, offsetof(cli_job, world.trace),
     "write every rank's stages, waits and bytes to one JSON file, for Perfetto"},
    {0},
};

const cli_option cli_loader_options[] = {
    {"cache", "SIZE", cli_parse_size, offsetof(cli_job, cache_bytes),
     "memory on each rank for copies of remote rows, such as 512M (default: 0)"},
    {"prefetch", "N", cli_parse_natural, offsetof(cli_job, prefetch),
     "batches made ahead by a thread (default: 2)"},
    {"threads", "N", cli_parse_natural, offsetof(cli_job, threads),
     "threads that sample (default: the rank's share of its cores)"},
    {0},
};

/* Ranks mostly have the same to say, so only a warning is printed by all. */
static void print_notice(void *user, rh_log_level level, const char *message)
{
    const int *global_rank = user;
    if (level == RH_LOG_WARNING)
        cli_notice("warning: %s", message);
    else if (*global_rank == 0)
        cli_notice("%s", message);
}

void cli_job_init(cli_job *job)
{
    rh_loader_options loader;
    rh_loader_options_init(&loader, sizeof loader);
    *job = (cli_job){.prefetch = loader.prefetch};
    rh_world_options_init(&job->world, sizeof job->world);
    job->world.timeout = job->world.open_timeout = RH_DEFAULT_TIMEOUT; /* Not given. */
    rh_graph_options_init(&job->graph, sizeof job->graph);
}

bool cli_is_speaker(const rh_graph *graph)
{
    return rh_world_describe(rh_graph_world(graph))->rank == 0;
}

static bool is_unshared(rh_status status)
{
    return status == RH_ERR_TIMEOUT || status == RH_ERR_MPI || status == RH_ERR_BROKEN;
}

/* MPI_Finalize would wait for ranks that may never come. */
_Noreturn static void abort_job(rh_status status)
{
    const int exit_status = cli_report(status);
    usleep(LAST_WORDS_MICROSECONDS);
    MPI_Abort(MPI_COMM_WORLD, exit_status);
    exit(exit_status);
}

/* Even after a failure to open, serving is what tells the clients. */
static rh_status serve(rh_world *world, const cli_job *job)
{
    rh_graph *graph = NULL;
    const rh_status opened = rh_graph_open(world, job->path, &job->graph, &graph);
    cli_hold(opened);
    if (is_unshared(opened))
        return opened;
    if (opened == RH_OK && job->world.role == RH_ROLE_STORAGE && cli_is_speaker(graph))
        cli_notice("serving %s", job->path);
    const rh_status served = rh_world_serve(world);
    /* Where storage and compute ranks are one program, the compute ranks report it. */
    return opened != RH_OK && job->world.role == RH_ROLE_STORAGE ? opened : served;
}

static rh_status play_role(rh_world *world, const cli_job *job, cli_work_fn *work, void *user)
{
    const rh_status prepared = job->prepare ? job->prepare(world) : RH_OK;
    if (prepared != RH_OK)
        return prepared;
    if (job->work_on_world)
        return job->work_on_world(world, user);
    if (rh_world_describe(world)->role == RH_ROLE_STORAGE)
        return serve(world, job);
    rh_graph *graph = NULL;
    const rh_status status = rh_graph_open(world, job->path, &job->graph, &graph);
    return status == RH_OK ? work(graph, user) : status;
}

typedef struct ending {
    rh_status status;
    int exit_status;
} ending;

/* Of the ranks in this role, the first that failed reports, and all take its exit status. */
static int agree_on_ending(rh_world *world, rh_status status)
{
    cli_hold(status);
    const rh_world_info *info = rh_world_describe(world);
    if (status != RH_OK && (is_unshared(status) || !rh_world_is_active(world)))
        abort_job(status);
    if (info->role == RH_ROLE_STORAGE)
        return info->rank == 0 ? cli_report(status) : cli_exit_status(status);
    const ending mine = {status, cli_exit_status(status)};
    ending *all = calloc((size_t)info->size, sizeof *all);
    const double seconds = status == RH_OK ? RH_DEFAULT_TIMEOUT : GRACE_SECONDS;
    const rh_status gathered =
        all ? rh_world_all_gather(world, &mine, sizeof mine, seconds, all) : cli_no_memory();
    if (gathered != RH_OK)
        abort_job(status == RH_OK ? gathered : status);
    int first = 0;
    while (first < info->size - 1 && all[first].status == RH_OK)
        first++;
    const ending agreed = all[first];
    free(all);
    return first == info->rank || agreed.status == RH_OK ? cli_report(status) : agreed.exit_status;
}

/* A deadline that the user sets holds for opening too, unless that has its own. */
static void settle_deadlines(rh_world_options *options)
{
    rh_world_options defaults;
    rh_world_options_init(&defaults, sizeof defaults);
    if (options->open_timeout < 0)
        options->open_timeout = options->timeout < 0 ? defaults.open_timeout : options->timeout;
    if (options->timeout < 0)
        options->timeout = defaults.timeout;
}

static int run_in_world(const cli_job *job, rh_status parsed, cli_work_fn *work, void *user)
{
    int global_rank = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &global_rank);
    rh_world_options options = job->world;
    settle_deadlines(&options);
    options.log = print_notice;
    options.user = &global_rank;
    rh_world *world = NULL;
    const rh_status created = rh_world_create(MPI_COMM_WORLD, &options, &world);
    if (is_unshared(created))
        abort_job(created);
    const rh_status status = parsed == RH_OK ? created : parsed;
    if (created != RH_OK)
        return global_rank == 0 ? cli_report(status) : cli_exit_status(status);

    const int exit_status =
        agree_on_ending(world, status == RH_OK ? play_role(world, job, work, user) : status);
    const rh_status destroyed = rh_world_destroy(&world);
    if (destroyed != RH_OK)
        abort_job(destroyed);
    return exit_status;
}

int cli_job_run(const cli_job *job, rh_status parsed, cli_work_fn *work, void *user)
{
    /* A program run alone gives its help even where MPI cannot start. */
    if (parsed != RH_OK && rh_i_launched_ranks() == 1)
        return cli_report(parsed);
    /* Started alone, Open MPI would otherwise launch a daemon, and fail where ssh is absent. */
    setenv("OMPI_MCA_ess_singleton_isolated", "1", 0);
    /* All such programs would share one session folder, and remove it from under each other. */
    if (rh_i_launched_ranks() == 1 && !getenv("PMIX_RANK") && !getenv("PMI_RANK"))
        setenv("OMPI_MCA_orte_create_session_dirs", "0", 0);
    int threading = 0;
    if (MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &threading) != MPI_SUCCESS)
        return cli_report(cli_fail(RH_ERR_MPI, "MPI cannot start"));
    /* The ranks must meet to report a bad command line once, so its roles are not trusted. */
    cli_job plain;
    cli_job_init(&plain);
    plain.world.role = job->world.role;
    const int exit_status = run_in_world(parsed == RH_OK ? job : &plain, parsed, work, user);
    MPI_Finalize();
    return exit_status;
}
