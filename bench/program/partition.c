/* bench/partition OUT OPTION VALUE...: time one partitioning job, and print a line of JSON.
 * The options are those of rankhop partition, and "input" for a path. One rank runs the job as a
 * process without MPI does. The clock starts after the launch, and stops before the files are
 * synced, which only measures the disk. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <rankhop.h>

#include "usage.h"

static bool note_syncing(void *user, const rh_partition_event *event)
{
    double *written_at = user;
    if (*written_at == 0 && strcmp(event->stage, "syncing files") == 0)
        *written_at = MPI_Wtime();
    return true;
}

static void check(rh_status status)
{
    if (status == RH_OK)
        return;
    fprintf(stderr, "%s\n", rh_last_error());
    MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
}

int main(int argc, char **argv)
{
    if (argc % 2 != 0) {
        fprintf(stderr, "usage: %s OUT [OPTION VALUE]...\n", argv[0]);
        return EXIT_FAILURE;
    }
    int threading = 0;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &threading);
    rh_world *world = NULL;
    rh_partition *job = NULL;
    check(rh_world_create(MPI_COMM_WORLD, NULL, &world));
    check(rh_partition_create(&job));
    for (int i = 2; i < argc; i += 2)
        check(strcmp(argv[i], "input") == 0 ? rh_partition_add_path(job, argv[i + 1])
                                            : rh_partition_set(job, argv[i], argv[i + 1]));
    const rh_world_info *info = rh_world_describe(world);
    const double read_before = bench_read_mib();
    double written_at = 0;
    MPI_Barrier(MPI_COMM_WORLD);
    const double began = MPI_Wtime();
    check(info->size > 1 ? rh_partition_run_parallel(job, world, argv[1], note_syncing, &written_at)
                         : rh_partition_run(job, argv[1], note_syncing, &written_at));
    double most[] = {written_at - began, bench_read_mib() - read_before,
                     bench_own_usage().peak_rss_mib};
    MPI_Allreduce(MPI_IN_PLACE, most, 3, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    if (info->rank == 0)
        printf("{\"median_ms\": %.1f, \"read_mib\": %.1f, \"peak_rss_mib\": %.1f}\n", most[0] * 1e3,
               most[1], most[2]);
    rh_partition_destroy(&job);
    check(rh_world_destroy(&world));
    MPI_Finalize();
    return EXIT_SUCCESS;
}
