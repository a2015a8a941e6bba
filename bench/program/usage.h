/* What a process has used, as Linux reports it. Elsewhere the figures are 0. */
#ifndef BENCH_USAGE_H
#define BENCH_USAGE_H

#include <rankhop.h>

typedef struct bench_usage {
    double cpu_seconds;
    double pss_mib; /* Memory, with shared pages divided among those who share them. */
    double peak_rss_mib;
} bench_usage;

bench_usage bench_own_usage(void);
double bench_cpu_seconds(void); /* That field alone, which is quick to read. */

/* What this process has read from files so far, whether or not they were cached. */
double bench_read_mib(void);

/* The Unix time, and that at which this process started. */
double bench_unix_time(void);
double bench_start_time(void);

/* Let a rank that serves answer bench_server_usage(). */
rh_status bench_offer_usage(rh_world *world);

/* The sum over the ranks that serve. */
rh_status bench_server_usage(rh_world *world, bench_usage *out);

#endif
