/* rankhop update: the library's job, run on a data set that exists. */
#include <stdio.h>
#include <stdlib.h>

#include "cli/commands.h"
#include "cli/common/number.h"
#include "cli/interrupt.h"
#include "cli/totals.h"
#include "cli/writing.h"

static const cli_option own_options[] = {
    {"quiet", NULL, cli_parse_switch, offsetof(cli_writing, quiet), "show no progress"},
    {0},
};

static rh_status read_command_line(cli_writing *run, int argc, char **argv)
{
    cli_option *job_options = cli_writing_options(rh_partition_update_option_at);
    const char **paths = calloc((size_t)argc, sizeof *paths);
    const cli_command command = {
        .name = "rankhop update",
        .synopsis = "DIR [INPUT]... [OPTION]...",
        .summary = "Add nodes, edges, attributes and sets to a data set.\n\n"
                   "It also replaces and drops attributes and sets. INPUT and the options are\n"
                   "read as by rankhop partition. Ids, keys, owners and class numbers stay, and\n"
                   "new ones follow them. It needs no mpirun. A failure leaves DIR as it was.",
        .epilogue = "Examples:\n"
                    "  rankhop update graph --nodes new_users.csv --edges today.csv\n"
                    "  rankhop update graph --node-attr score=score.npy --replace",
        .groups = {{"Output", own_options, run}, {"Changes and inputs", job_options, run}},
        .operands = paths,
        .max_operands = argc,
    };
    rh_status status = job_options && paths ? cli_parse(&command, argc, argv) : cli_no_memory();
    if (status == RH_OK && !(run->out = paths[0]))
        status = cli_misuse("DIR, the data set to update, is needed");
    if (status == RH_OK)
        status = cli_writing_add_paths(run, paths + 1);
    free(paths);
    free(job_options);
    return status;
}

static rh_status read_totals(const char *path, cli_totals *totals)
{
    rh_dataset *dataset = NULL;
    const rh_status status = rh_dataset_open(path, &dataset);
    if (status == RH_OK)
        *totals = cli_dataset_totals(dataset);
    rh_dataset_close(&dataset);
    return status;
}

static rh_status run_job(cli_writing *run)
{
    cli_totals before = {0};
    cli_totals after = {0};
    rh_status status = read_totals(run->out, &before);
    if (status == RH_OK)
        status = cli_writing_begin(run);
    if (status != RH_OK)
        return status;
    status = rh_partition_update(run->job, run->out, cli_writing_show, run);
    status = cli_writing_end(run, status, &after);
    if (status == RH_OK)
        printf("Updated in %s, with %s more nodes and %s more edges.\n",
               cli_format_duration(cli_now() - run->began).text,
               cli_format_count(after.nodes - before.nodes).text,
               cli_format_count(after.edges - before.edges).text);
    return status;
}

int cli_update(int argc, char **argv)
{
    cli_writing run = {0};
    rh_status status = cli_writing_create(&run);
    if (status == RH_OK)
        status = read_command_line(&run, argc, argv);
    if (status == RH_OK)
        status = run_job(&run);
    cli_hold(status);
    rh_partition_destroy(&run.job);
    return cli_report_or_resignal(status);
}
