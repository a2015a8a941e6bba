#include <string.h>

#include "bench.h"

static const struct {
    const char *name;
    int (*run)(int argc, char **argv);
} commands[] = {{"lookup", bench_lookup}, {"loader", bench_loader}, {"call", bench_call}};

int main(int argc, char **argv)
{
    for (size_t i = 0; argc > 1 && i < sizeof commands / sizeof *commands; i++) {
        if (strcmp(argv[1], commands[i].name) == 0)
            return commands[i].run(argc - 1, argv + 1);
    }
    const char *name = NULL;
    const cli_command command = {
        .name = "rankhop-bench",
        .synopsis = "COMMAND DIR [OPTION]...",
        .summary = "Time rankhop on the data set in DIR, alone or under mpirun.\n\n"
                   "Commands:\n"
                   "  lookup   fetch the rows of random ids\n"
                   "  loader   draw batches, of any kind of sampling\n"
                   "  call     make empty remote calls, to busy and to idle servers",
        .epilogue = "Each command has its own --help.",
        .operands = &name,
    };
    const rh_status status = cli_parse(&command, argc < 2 ? argc : 2, argv);
    cli_job job;
    cli_job_init(&job);
    return cli_job_run(&job, status == RH_OK ? cli_misuse("unknown command '%s'", name) : status,
                       NULL, NULL);
}
