/* rankhop serve: storage ranks for another program. */
#include "cli/commands.h"
#include "cli/common/job.h"

int cli_serve(int argc, char **argv)
{
    cli_job job;
    cli_job_init(&job);
    job.world.role = RH_ROLE_STORAGE;
    const cli_command command = {
        .name = "rankhop serve",
        .synopsis = "DIR [OPTION]...",
        .summary = "Hold a data set for a trainer in the same job.\n\n"
                   "These ranks load the parts and answer requests until the last client has\n"
                   "left. The trainer needs no change, and opens DIR by the same name.",
        .epilogue = "Example:\n  mpirun -n 2 rankhop serve graph : -n 4 rankhop-train graph",
        .groups = {{"Options", cli_job_options, &job}},
        .operands = &job.path,
    };
    return cli_job_run(&job, cli_parse(&command, argc, argv), NULL, NULL);
}
