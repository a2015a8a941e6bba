/* A figure on standard output: for people, or as JSON with the fields that the peers print. */
#ifndef BENCH_REPORT_H
#define BENCH_REPORT_H

#include "cli/common/job.h"
#include "measure.h"

typedef struct bench_label {
    const char *peer;
    const char *job;
    const char *unit; /* What the rate counts, such as "rows". */
    const cli_job *settings;
    size_t batch;
    const char *extra_name; /* A further number of the job's own; may be NULL. */
    double extra;
} bench_label;

/* Only the first compute rank prints. */
void bench_report(const rh_world *world, const bench_timing *timing, const bench_label *label,
                  const bench_figure *figure);

#endif
