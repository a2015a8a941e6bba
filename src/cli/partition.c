/* rankhop partition: the library's job, in one process or on all ranks. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/commands.h"
#include "cli/common/job.h"
#include "cli/common/number.h"
#include "cli/interrupt.h"
#include "cli/writing.h"

typedef struct partitioning {
    cli_writing writing;
    bool is_parallel;
    cli_job ranks;
} partitioning;

static const cli_option own_options[] = {
    {"out", "DIR", cli_parse_text, offsetof(partitioning, writing.out), "the folder to write"},
    {"quiet", NULL, cli_parse_switch, offsetof(partitioning, writing.quiet), "show no progress"},
    {"parallel", NULL, cli_parse_switch, offsetof(partitioning, is_parallel),
     "share the work among the ranks of mpirun or srun; --memory is then that of each"},
    {"timeout", "SECONDS", cli_parse_real, offsetof(partitioning, ranks.world.timeout),
     "with --parallel, the longest wait for a silent rank; 0 for no limit (default: 3600)"},
    {0},
};

static rh_status read_command_line(partitioning *run, int argc, char **argv)
{
    cli_option *job_options = cli_writing_options(rh_partition_option_at);
    const char **inputs = calloc((size_t)argc, sizeof *inputs);
    const cli_command command = {
        .name = "rankhop partition",
        .synopsis = "[INPUT]... --out DIR --parts K [OPTION]...",
        .summary = "Cut a graph into a data set of part files.\n\n"
                   "INPUT is a folder of .npy or .npz files, one .npz, an HDF5 file, an OGB\n"
                   "folder, an edge list, or a data set to cut again. The result opens on any\n"
                   "number of ranks. Only --parallel needs mpirun. A failure leaves DIR as it was.",
        .epilogue = "Examples:\n"
                    "  rankhop partition arrays/ --out graph --parts 4\n"
                    "  rankhop partition --edges edges.csv --undirected --out graph --parts 4\n"
                    "  mpirun -n 8 rankhop partition arrays/ --out graph --parts 64 --parallel",
        .groups = {{"Output", own_options, run}, {"Parts and inputs", job_options, &run->writing}},
        .operands = inputs,
        .max_operands = argc,
    };
    rh_status status = job_options && inputs ? cli_parse(&command, argc, argv) : cli_no_memory();
    if (status == RH_OK && !run->writing.out)
        status = cli_misuse("--out DIR is needed");
    if (status == RH_OK && !run->is_parallel && run->ranks.world.timeout >= 0)
        status = cli_misuse("--timeout needs --parallel");
    if (status == RH_OK)
        status = cli_writing_add_paths(&run->writing, inputs);
    free(inputs);
    free(job_options);
    return status;
}

/* world is NULL for one process. */
static rh_status run_job(rh_world *world, void *user)
{
    cli_writing *run = &((partitioning *)user)->writing;
    const bool is_speaker = !world || rh_world_describe(world)->rank == 0;
    run->quiet |= !is_speaker;
    rh_status status = cli_writing_begin(run);
    if (status != RH_OK)
        return status;
    status = world ? rh_partition_run_parallel(run->job, world, run->out, cli_writing_show, run)
                   : rh_partition_run(run->job, run->out, cli_writing_show, run);
    status = cli_writing_end(run, status, is_speaker ? &(cli_totals){0} : NULL);
    if (status == RH_OK && is_speaker)
        printf("Written in %s.\n", cli_format_duration(cli_now() - run->began).text);
    return status;
}

/* After a signal the ranks stop together. But a launcher also sends one when a rank has died, and
 * kills the rest a second later, so the partial folder must go without waiting for that rank. */
static bool has_waited_since_signal(void *user)
{
    (void)user;
    static double noticed_at;
    if (noticed_at == 0 && cli_is_interrupted())
        noticed_at = cli_now();
    return noticed_at > 0 && cli_now() - noticed_at > 0.5;
}

/* Ranks meet to report a bad command line once, also if the fault comes before the flag. */
static bool names_parallel(int argc, char **argv)
{
    for (int i = 1; i < argc && strcmp(argv[i], "--") != 0; i++)
        if (strcmp(argv[i], "--parallel") == 0)
            return true;
    return false;
}

int cli_partition(int argc, char **argv)
{
    partitioning run = {0};
    cli_job_init(&run.ranks);
    run.ranks.world.interrupted = has_waited_since_signal;
    run.ranks.work_on_world = run_job;
    rh_status status = cli_writing_create(&run.writing);
    if (status == RH_OK)
        status = read_command_line(&run, argc, argv);
    if (names_parallel(argc, argv)) {
        cli_hold(status);
        const int exit_status = cli_job_run(&run.ranks, status, NULL, &run);
        rh_partition_destroy(&run.writing.job);
        return exit_status;
    }
    if (status == RH_OK)
        status = run_job(NULL, &run);
    cli_hold(status);
    rh_partition_destroy(&run.writing.job);
    return cli_report_or_resignal(status);
}
