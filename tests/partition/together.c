#include "partition/together.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "format/h5.h"
#include "format/manifest.h"

rh_status run_job_on(rh_world *world, rh_partition *job, const char *out, const char *options)
{
    job_notices[0] = '\0';
    assert_ok(set_options(job, options));
    rh_status status = rh_partition_run_parallel(job, world, out, keep_notice, NULL);
    rh_partition_destroy(&job);
    return status;
}

enum { MOST_ARRAYS = 512 };

static void read_checksums(const char *folder, int part, uint64_t checksums[MOST_ARRAYS])
{
    char *path = rh_i_manifest_file(folder, part);
    hid_t file = H5Fopen(path, H5F_ACC_RDONLY, H5P_DEFAULT);
    hid_t list = H5Dopen2(file, RH_I_CHECKSUMS, H5P_DEFAULT);
    ck_assert_uint_le(H5Dget_storage_size(list), MOST_ARRAYS * sizeof *checksums);
    ck_assert_int_ge(H5Dread(list, H5T_NATIVE_UINT64, H5S_ALL, H5S_ALL, H5P_DEFAULT, checksums), 0);
    H5Dclose(list);
    H5Fclose(file);
    free(path);
}

void assert_same_datasets(const char *one, const char *other)
{
    rh_dataset *sets[2];
    assert_ok(rh_dataset_open(one, &sets[0]));
    assert_ok(rh_dataset_open(other, &sets[1]));
    assert_ok(rh_dataset_verify(sets[1]));
    ck_assert_str_eq(sets[0]->info.method, sets[1]->info.method);
    ck_assert_int_eq(sets[0]->info.cut_edges, sets[1]->info.cut_edges);
    ck_assert_int_eq(count_entries(other), sets[0]->schema->part_count + 1);
    for (int part = RH_I_META; part < sets[0]->schema->part_count; part++) {
        uint64_t checksums[2][MOST_ARRAYS] = {{0}};
        read_checksums(one, part, checksums[0]);
        read_checksums(other, part, checksums[1]);
        for (int i = 0; i < MOST_ARRAYS; i++)
            if (checksums[0][i] != checksums[1][i])
                ck_abort_msg("array %d of part %d differs", i, part);
    }
    rh_dataset_close(&sets[0]);
    rh_dataset_close(&sets[1]);
}

rh_status run_both_ways(rh_world *world, rh_partition *(*make_job)(const void *user),
                        const void *user, const char *options)
{
    static int runs;
    static char notices[sizeof job_notices];
    char alone[256];
    char together[256];
    snprintf(alone, sizeof alone, "%s", test_path("alone-%d-%d", (int)getpid(), runs));
    snprintf(together, sizeof together, "%s",
             test_path("together-%d-%d", rh_world_describe(world)->size, runs++));
    const bool is_root = rh_world_describe(world)->rank == 0;
    rh_i_failure expected = {0};
    if (is_root)
        rh_i_failure_keep(&expected, run_job(make_job(user), alone, options));
    memcpy(notices, job_notices, sizeof notices);
    const rh_status status = run_job_on(world, make_job(user), together, options);
    if (!is_root)
        return status;
    test_expect(__FILE__, __LINE__, status, expected.status, status ? expected.message : NULL);
    if (status != RH_OK) {
        ck_assert_int_ne(access(together, F_OK), 0);
        return status;
    }
    ck_assert_str_eq(job_notices, notices);
    assert_same_datasets(alone, together);
    return RH_OK;
}
