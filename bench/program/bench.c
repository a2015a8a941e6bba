#include "bench.h"

#include "usage.h"

const cli_option bench_check_options[] = {
    {"no-check", NULL, cli_parse_switch, offsetof(bench_settings, no_check),
     "do not compare delivered rows with the files, as where compute ranks cannot read those"},
    {0},
};

void bench_settings_init(bench_settings *settings)
{
    *settings = (bench_settings){0};
    cli_job_init(&settings->job);
    settings->job.prepare = bench_offer_usage;
    bench_timing_init(&settings->timing);
}

int bench_main(bench_settings *settings, const cli_command *command, int argc, char **argv,
               cli_work_fn *work, void *user)
{
    const int exit_status = cli_job_run(&settings->job, cli_parse(command, argc, argv), work, user);
    cli_list_free(&settings->timing.batches);
    return exit_status;
}

rh_status bench_run(bench_settings *settings, const bench_work *work, bench_label label,
                    const bench_witness *witnesses, size_t witness_count)
{
    rh_world *world = rh_graph_world(settings->graph);
    label.peer = "rankhop";
    label.settings = &settings->job;
    bench_figure figure;
    rh_status status = bench_measure(world, &settings->timing, work, &figure);
    if (status == RH_OK && witness_count > 0 && !settings->no_check) {
        label.extra_name = "checked_rows";
        status =
            bench_witness_check(world, settings->job.path, witnesses, witness_count, &label.extra);
    }
    if (status == RH_OK)
        bench_report(world, &settings->timing, &label, &figure);
    return status;
}
