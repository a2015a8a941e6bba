/* The commands of rankhop-bench, and what they share. */
#ifndef BENCH_BENCH_H
#define BENCH_BENCH_H

#include "report.h"
#include "witness.h"

typedef struct bench_settings {
    cli_job job;
    bench_timing timing;
    bool no_check;
    rh_graph *graph; /* Once it is open. */
} bench_settings;

/* A table whose settings are a bench_settings. */
extern const cli_option bench_check_options[];

void bench_settings_init(bench_settings *settings);

/* Read the command line, run the job and free the settings. Gives the exit status. */
int bench_main(bench_settings *settings, const cli_command *command, int argc, char **argv,
               cli_work_fn *work, void *user);

/* Time the work, check the rows that it kept, and print the figure. */
rh_status bench_run(bench_settings *settings, const bench_work *work, bench_label label,
                    const bench_witness *witnesses, size_t witness_count);

/* Each takes the words from its own name on, and gives the exit status. */
int bench_lookup(int argc, char **argv);
int bench_loader(int argc, char **argv);
int bench_call(int argc, char **argv);

#endif
