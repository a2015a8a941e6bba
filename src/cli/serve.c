/* rankhop serve: storage ranks for another program. */
#include "cli/commands.h"
#include "cli/common/job.h"
#include "cli/interrupt.h"

static const cli_option serve_options[] = {
    {"grace", "SECONDS", cli_parse_natural, 0,
     "how long to go on serving after SIGTERM, SIGUSR1 or SIGUSR2, so that trainers can save "
     "their work (default: 300)"},
    {0},
};

int cli_serve(int argc, char **argv)
{
    cli_job job;
    cli_job_init(&job);
    job.world.role = RH_ROLE_STORAGE;
    int grace_seconds = 300;
    const cli_command command = {
        .name = "rankhop serve",
        .synopsis = "DIR [OPTION]...",
        .summary = "Hold a data set for a trainer in the same job.\n\n"
                   "These ranks load the parts and answer requests until the last client has\n"
                   "left. The trainer needs no change, and opens DIR by the same name.",
        .epilogue = "Example:\n  mpirun -n 2 rankhop serve graph : -n 4 rankhop-train graph",
        .groups = {{"Options", serve_options, &grace_seconds}, {"Job", cli_job_options, &job}},
        .operands = &job.path,
    };
    const rh_status parsed = cli_parse(&command, argc, argv);
    if (grace_seconds > 0)
        cli_delay_termination(grace_seconds);
    return cli_job_run(&job, parsed, NULL, NULL);
}
