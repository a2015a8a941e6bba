/* rankhop partition: the library's job, with its options as flags and its events as feedback. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "cli/commands.h"
#include "cli/common/job.h"
#include "cli/common/number.h"
#include "cli/common/progress.h"
#include "cli/interrupt.h"
#include "cli/totals.h"

typedef struct partitioning {
    rh_partition *job;
    const char *out;
    bool quiet, is_parallel;
    cli_job ranks;
    cli_progress progress;
    FILE *notices; /* Gathers them in notices_text, for the closing summary. */
    char *notices_text;
    size_t notices_length;
} partitioning;

/* The wheel runs this program inside Python, and sets this first. */
RH_API rh_partition_open_fn rankhop_open_table;

static const cli_option own_options[] = {
    {"out", "DIR", cli_parse_text, offsetof(partitioning, out), "the folder to write"},
    {"quiet", NULL, cli_parse_switch, offsetof(partitioning, quiet), "show no progress"},
    {"parallel", NULL, cli_parse_switch, offsetof(partitioning, is_parallel),
     "share the work among the ranks of mpirun or srun; --memory is then that of each"},
    {"timeout", "SECONDS", cli_parse_real, offsetof(partitioning, ranks.world.timeout),
     "with --parallel, the longest wait for a silent rank; 0 for no limit (default: 3600)"},
    {0},
};

/* The job's arguments are the command line; a fault in a file has another status. */
static rh_status as_usage(rh_status status)
{
    return status == RH_ERR_ARGUMENT ? cli_misuse("%s", rh_last_error()) : status;
}

static rh_status set_in_job(const cli_option *option, const char *text, void *field)
{
    partitioning *run = field;
    return as_usage(rh_partition_set(run->job, option->name, text));
}

/* For the caller to free; NULL if memory ran out. */
static cli_option *list_job_options(void)
{
    int count = 0;
    while (rh_partition_option_at(count))
        count++;
    cli_option *options = calloc((size_t)count + 1, sizeof *options);
    for (int i = 0; options && i < count; i++) {
        const rh_partition_option *option = rh_partition_option_at(i);
        options[i] = (cli_option){option->name, option->value, set_in_job, 0, option->help};
    }
    return options;
}

static rh_status read_command_line(partitioning *run, int argc, char **argv)
{
    cli_option *job_options = list_job_options();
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
        .groups = {{"Output", own_options, run}, {"Parts and inputs", job_options, run}},
        .operands = inputs,
        .max_operands = argc,
    };
    rh_status status = job_options && inputs ? cli_parse(&command, argc, argv) : cli_no_memory();
    if (status == RH_OK && !run->out)
        status = cli_misuse("--out DIR is needed");
    if (status == RH_OK && !run->is_parallel && run->ranks.world.timeout >= 0)
        status = cli_misuse("--timeout needs --parallel");
    for (int i = 0; status == RH_OK && inputs[i]; i++)
        status = as_usage(rh_partition_add_path(run->job, inputs[i]));
    free(inputs);
    free(job_options);
    return status;
}

static bool show_event(void *user, const rh_partition_event *event)
{
    partitioning *run = user;
    if (event->notice) {
        cli_progress_clear(&run->progress);
        cli_notice("%s", event->notice);
        fprintf(run->notices, "  %s\n", event->notice);
    } else if (!run->quiet) {
        cli_progress_show(&run->progress, event->stage, event->done, event->total);
    }
    return !cli_is_interrupted();
}

static rh_status print_summary(partitioning *run, double seconds)
{
    rh_dataset *dataset = NULL;
    const rh_status status = rh_dataset_open(run->out, &dataset);
    if (status != RH_OK)
        return status;
    /* On a terminal the notices stand right above, since the bar leaves no lines. */
    const bool in_sight = isatty(STDOUT_FILENO) && run->progress.on_terminal;
    if (fflush(run->notices) == 0 && run->notices_length > 0 && !in_sight)
        printf("Assumed:\n%s", run->notices_text);
    cli_print_headline(dataset, run->out);
    printf("Written in %s.\n", cli_format_duration(seconds).text);
    rh_dataset_close(&dataset);
    return RH_OK;
}

/* Each array shard, and each attribute that is reordered, keeps a file open. */
static void allow_many_files(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
        limit.rlim_cur = limit.rlim_max;
        setrlimit(RLIMIT_NOFILE, &limit);
    }
}

/* world is NULL for one process. */
static rh_status run_job(rh_world *world, void *user)
{
    partitioning *run = user;
    const bool is_speaker = !world || rh_world_describe(world)->rank == 0;
    run->quiet |= !is_speaker;
    run->notices = open_memstream(&run->notices_text, &run->notices_length);
    if (!run->notices)
        return cli_no_memory();
    allow_many_files();
    cli_defer_interrupts();
    const double began = cli_now();
    rh_status status =
        as_usage(world ? rh_partition_run_parallel(run->job, world, run->out, show_event, run)
                       : rh_partition_run(run->job, run->out, show_event, run));
    cli_progress_clear(&run->progress);
    if (status == RH_OK && is_speaker)
        status = print_summary(run, cli_now() - began);
    fclose(run->notices);
    free(run->notices_text);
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
    rh_status status = rh_partition_create(&run.job);
    if (status == RH_OK)
        status = rh_partition_set_opener(run.job, rankhop_open_table, NULL);
    if (status == RH_OK)
        status = read_command_line(&run, argc, argv);
    if (names_parallel(argc, argv)) {
        cli_hold(status);
        const int exit_status = cli_job_run(&run.ranks, status, NULL, &run);
        rh_partition_destroy(&run.job);
        return exit_status;
    }
    if (status == RH_OK)
        status = run_job(NULL, &run);
    cli_hold(status);
    rh_partition_destroy(&run.job);
    return cli_report_or_resignal(status);
}
