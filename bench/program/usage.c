#include "usage.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static const char HANDLER[] = "bench.usage";

static double seconds_on(clockid_t clock)
{
    struct timespec now = {0};
    clock_gettime(clock, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static void read_start(const char *path, char *text, size_t room)
{
    FILE *file = fopen(path, "r");
    text[file ? fread(text, 1, room - 1, file) : 0] = '\0';
    if (file)
        fclose(file);
}

static double mib_after(const char *path, const char *label)
{
    char text[4096];
    read_start(path, text, sizeof text);
    const char *found = strstr(text, label);
    return found ? strtod(found + strlen(label), NULL) / 1024 : 0;
}

double bench_cpu_seconds(void)
{
    return seconds_on(CLOCK_PROCESS_CPUTIME_ID);
}

bench_usage bench_own_usage(void)
{
    return (bench_usage){
        .cpu_seconds = bench_cpu_seconds(),
        .pss_mib = mib_after("/proc/self/smaps_rollup", "\nPss:"),
        .peak_rss_mib = mib_after("/proc/self/status", "\nVmHWM:"),
    };
}

double bench_read_mib(void)
{
    return mib_after("/proc/self/io", "rchar:") / 1024;
}

double bench_unix_time(void)
{
    return seconds_on(CLOCK_REALTIME);
}

double bench_start_time(void)
{
    enum { FIELDS_AFTER_NAME = 20 };
    char text[4096];
    read_start("/proc/self/stat", text, sizeof text);
    const char *field = strrchr(text, ')');
    for (int i = 0; field && i < FIELDS_AFTER_NAME; i++)
        field = strchr(field + 1, ' ');
    if (!field)
        return bench_unix_time();
    const double after_boot = strtod(field, NULL) / (double)sysconf(_SC_CLK_TCK);
    return bench_unix_time() - seconds_on(CLOCK_BOOTTIME) + after_boot;
}

static rh_status answer_usage(void *user, const void *payload, size_t bytes, rh_answer *answer)
{
    (void)user;
    (void)payload;
    (void)bytes;
    const bench_usage usage = bench_own_usage();
    return rh_answer_append(answer, &usage, sizeof usage);
}

rh_status bench_offer_usage(rh_world *world)
{
    return rh_world_register(world, HANDLER, answer_usage, NULL);
}

rh_status bench_server_usage(rh_world *world, bench_usage *out)
{
    rh_reply *reply = NULL;
    const rh_status status =
        rh_call(world, RH_EVERY_SERVER, HANDLER, NULL, 0, RH_DEFAULT_TIMEOUT, &reply);
    *out = (bench_usage){0};
    for (int i = 0; status == RH_OK && i < rh_reply_count(reply); i++) {
        size_t bytes = 0;
        const bench_usage *usage = rh_reply_data(reply, i, &bytes);
        out->cpu_seconds += usage->cpu_seconds;
        out->pss_mib += usage->pss_mib;
        out->peak_rss_mib += usage->peak_rss_mib;
    }
    rh_reply_release(&reply);
    return status;
}
