/* Damaged, unrelated and forged files give an error that names them, or the right data. */
#include <hdf5.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/hash.h"
#include "partition/jobs.h"
#include "util/random.h"

enum { TRIALS = 1200, NOBODY = 65534 };

static const char *const files[] = {"meta.h5", "part-00000.h5", "part-00001.h5"};
static plain_graph *graph;
static char folder[4096];

/* HDF5 1.10 leaks an object header whose checksum is wrong. The other tests watch its memory. */
RH_API const char *__lsan_default_suppressions(void);
RH_API const char *__lsan_default_suppressions(void)
{
    return "leak:libhdf5\n";
}

static void write_graph(void)
{
    snprintf(folder, sizeof folder, "%s", test_path("graph"));
    graph = plain_graph_create(PLAIN_RANDOM, 60, 200, 1);
    assert_ok(run_job(plain_graph_job(graph), folder, "force parts=2 method=range"));
}

static void free_graph(void)
{
    ck_assert_int_eq(H5Fget_obj_count(H5F_OBJ_ALL, H5F_OBJ_ALL), 0);
    plain_graph_destroy(graph);
}

static const char *file(int index)
{
    return test_path("graph/%s", files[index]);
}

static rh_status try_loading(unsigned flags)
{
    loaded data;
    rh_status status = load_all(folder, flags, &data);
    if (status == RH_OK && !(flags & RH_I_LOAD_MAPPED))
        assert_same_graph(&data, graph);
    unload(&data);
    return status;
}

static rh_status try_verifying(void)
{
    rh_dataset *dataset = NULL;
    rh_status status = rh_dataset_open(folder, &dataset);
    if (status == RH_OK)
        status = rh_dataset_verify(dataset);
    rh_dataset_close(&dataset);
    return status;
}

/* Touch every byte that the schema promises, and follow what a mapped load vouches for. */
static void try_mapping(const char *damaged)
{
    loaded data;
    rh_status status = load_all(folder, RH_I_LOAD_MAPPED, &data);
    if (status != RH_OK)
        assert_fails(status, RH_ERR_FORMAT, damaged);
    for (int part = 0; status == RH_OK && part < 2; part++) {
        const rh_i_part_type *types = data.parts[part]->types;
        size_t edges = (size_t)types[1].offsets[types[0].count];
        uint64_t digest = rh_i_hash(0, types[1].sources.data, edges * sizeof(uint32_t));
        for (int type = 0; type < 2; type++)
            for (int i = 0; i < data.schema->types[type].info.attr_count; i++)
                digest = rh_i_hash(digest, types[type].attrs[i],
                                   (size_t)types[type].count *
                                       data.schema->types[type].attrs[i].row_bytes);
        ck_assert(edges == (size_t)types[1].count && digest != 0);
    }
    unload(&data);
}

/* Unused room is all zeros, so most flips are aimed near a byte that is not. */
static size_t aim(const char *bytes, size_t size, rh_i_random *random)
{
    size_t at = rh_i_random_below(random, size);
    for (int tries = 0; tries < 3 && bytes[at] == 0; tries++)
        at = rh_i_random_below(random, size);
    return (at + rh_i_random_below(random, 4)) % size;
}

START_TEST(truncations_and_flips)
{
    int refused = 0;
    for (int trial = 0; trial < TRIALS; trial++) {
        rh_i_random random = {rh_i_subkey(8, (uint64_t)trial)};
        int victim = trial % 3;
        size_t size = 0;
        char *bytes = read_file(file(victim), &size);
        size_t at = aim(bytes, size, &random);
        const char intact = bytes[at];
        bytes[at] = (char)(intact ^ 1 << rh_i_random_below(&random, 8));
        write_file(file(victim), bytes, trial % 5 == 0 ? at : size);

        rh_status status = try_loading(0);
        if (status != RH_OK)
            assert_fails(status, RH_ERR_FORMAT, files[victim]);
        assert_fails(try_verifying(), status, status == RH_OK ? NULL : files[victim]);
        try_mapping(files[victim]);
        refused += status != RH_OK;

        bytes[at] = intact;
        write_file(file(victim), bytes, size);
        free(bytes);
    }
    ck_assert_int_gt(refused, TRIALS * 2 / 3);
    assert_holds(folder, graph);
}
END_TEST

static void assert_refused(rh_status status, const char *text)
{
    assert_fails(try_loading(0), status, text);
    assert_fails(try_loading(RH_I_LOAD_MAPPED), status, text);
    assert_fails(try_verifying(), status, text);
}

START_TEST(missing_unrelated_and_mixed_files)
{
    ck_assert_int_eq(rename(file(2), test_path("kept.h5")), 0);
    assert_refused(RH_ERR_IO, "part-00001.h5: No such file");
    ck_assert_int_eq(mkfifo(file(2), 0600), 0);
    assert_refused(RH_ERR_IO, "part-00001.h5: it is not a regular file");
    ck_assert_int_eq(unlink(file(2)), 0);
    write_file(file(2), "source,target\n", 14);
    assert_refused(RH_ERR_FORMAT, "part-00001.h5 is damaged or not an HDF5 file");
    H5Fclose(H5Fcreate(file(2), H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT));
    assert_refused(RH_ERR_FORMAT, "part-00001.h5 is not a rankhop file");
    for (int other = 0; other < 2; other++) {
        ck_assert(unlink(file(2)) == 0 && link(file(other), file(2)) == 0);
        assert_refused(RH_ERR_FORMAT, "part-00001.h5 is misnamed");
    }
    assert_ok(run_job(plain_graph_job(graph), folder, "force parts=2 method=range"));
    ck_assert_int_eq(rename(test_path("kept.h5"), file(2)), 0);
    assert_refused(RH_ERR_FORMAT, "part-00001.h5 belongs to another data set");

    rh_dataset *dataset = NULL;
    assert_fails(rh_dataset_open(file(0), &dataset), RH_ERR_IO, "not a folder");
    assert_fails(rh_dataset_open(test_path("absent"), &dataset), RH_ERR_IO, "absent");
    assert_fails(rh_dataset_open(test_path("."), &dataset), RH_ERR_IO, "meta.h5");
    assert_fails(rh_dataset_open(NULL, &dataset), RH_ERR_ARGUMENT, "path");
}
END_TEST

static void set_label(const char *path, const char *name, int64_t value)
{
    hid_t handle = H5Fopen(path, H5F_ACC_RDWR, H5P_DEFAULT);
    hid_t label = H5Aopen(handle, name, H5P_DEFAULT);
    ck_assert_int_ge(H5Awrite(label, H5T_NATIVE_INT64, &value), 0);
    H5Aclose(label);
    H5Fclose(handle);
}

START_TEST(a_newer_version_is_refused_by_name)
{
    set_label(file(_i), "format_version", 3);
    assert_refused(RH_ERR_FORMAT, "has format version 3");
    ck_assert(rh_i_is_dataset(folder));
}
END_TEST

/* Add to one element of an array, and make its checksum agree. */
static void forge(const char *path, const char *name, size_t index, int64_t change)
{
    hid_t handle = H5Fopen(path, H5F_ACC_RDWR, H5P_DEFAULT);
    hid_t array = H5Dopen2(handle, name, H5P_DEFAULT);
    hid_t list = H5Dopen2(handle, "checksums", H5P_DEFAULT);
    hid_t type = H5Dget_type(array);
    uint64_t values[512] = {0};
    uint64_t checksums[64] = {0};
    size_t bytes = H5Dget_storage_size(array);
    size_t size = H5Tget_size(type);
    ck_assert(bytes <= sizeof values && H5Dread(array, type, 0, 0, H5P_DEFAULT, values) >= 0);
    H5Dread(list, H5T_NATIVE_UINT64, 0, 0, H5P_DEFAULT, checksums);
    uint64_t *checksum = checksums;
    while (*checksum != XXH3_64bits(values, bytes))
        checksum++;
    int64_t element = 0;
    memcpy(&element, (char *)values + index * size, size);
    element += change;
    memcpy((char *)values + index * size, &element, size);
    *checksum = XXH3_64bits(values, bytes);
    H5Dwrite(array, type, 0, 0, H5P_DEFAULT, values);
    H5Dwrite(list, H5T_NATIVE_UINT64, 0, 0, H5P_DEFAULT, checksums);
    H5Tclose(type);
    H5Dclose(list);
    H5Dclose(array);
    H5Fclose(handle);
}

typedef enum catcher { ANY_LOAD, READING, VERIFYING } catcher;

#define EDGES "edges/node__to__node/"

static const struct {
    int file;
    catcher caught_by;
    const char *array;
    size_t index;
    int64_t change;
    const char *message;
} forgeries[] = {
    {0, ANY_LOAD, "schema", 0, 1, "schema is damaged"},
    {0, ANY_LOAD, "nodes/node/book", 3, 1000, "place that does not exist"},
    {0, ANY_LOAD, "nodes/node/book", 3, 2, "disagree with the book"},
    {1, ANY_LOAD, "nodes/node/ids", 3, 1000, "disagree with the book"},
    {1, ANY_LOAD, EDGES "offsets", 0, -1, "offsets"},
    {1, ANY_LOAD, EDGES "offsets", 9, INT64_C(1) << 40, "offsets"},
    {2, ANY_LOAD, EDGES "offsets", 30, 1, "offsets"},
    {1, ANY_LOAD, "nodes/node/sets/train/ids", 0, 30, "a set has"},
    {1, ANY_LOAD, "nodes/node/sets/train/ids", 0, 60, "a set has"},
    {1, ANY_LOAD, "nodes/node/sets/train/positions", 1, 1000, "a set has"},
    {1, READING, EDGES "sources", 5, 60, "source is out of range"},
    {1, READING, EDGES "ids", 5, 200, "edge id is out of range"},
    {2, READING, EDGES "directory", 5, 1000, "directory names"},
    {2, VERIFYING, EDGES "directory", 5, 2, "the directory and the edge ids"},
};

START_TEST(forged_arrays_are_caught)
{
    const char *message = forgeries[_i].message;
    forge(file(forgeries[_i].file), forgeries[_i].array, forgeries[_i].index, forgeries[_i].change);
    assert_fails(try_verifying(), RH_ERR_FORMAT, message);
    if (forgeries[_i].caught_by <= READING)
        assert_fails(try_loading(0), RH_ERR_FORMAT, message);
    if (forgeries[_i].caught_by == ANY_LOAD)
        assert_fails(try_loading(RH_I_LOAD_MAPPED), RH_ERR_FORMAT, message);
}
END_TEST

START_TEST(a_wrong_edge_cut_is_caught)
{
    set_label(file(0), "cut_edges", 1);
    assert_fails(try_verifying(), RH_ERR_FORMAT, "edge cut");
}
END_TEST

/* Root may write anywhere, so it acts as nobody, from inside the folder. */
START_TEST(a_read_only_folder_is_read_and_not_written)
{
    for (int i = 0; i < 3; i++)
        chmod(file(i), 0444);
    ck_assert(chmod(folder, 0555) == 0 && chdir(folder) == 0);
    bool was_root = geteuid() == 0 && seteuid(NOBODY) == 0;
    assert_holds(".", graph);
    if (geteuid() != 0)
        assert_fails(run_job(job_of_path("."), "copy", "parts=1"), RH_ERR_IO, "Permission denied");
    ck_assert((!was_root || seteuid(0) == 0) && chmod(folder, 0755) == 0 && chdir("..") == 0);
}
END_TEST

static herr_t count_print(hid_t stack, void *count)
{
    (void)stack;
    ++*(int *)count;
    return 0;
}

START_TEST(the_callers_error_printer_is_neither_called_nor_lost)
{
    static int prints;
    H5Eset_auto2(H5E_DEFAULT, count_print, &prints);
    write_file(file(1), "", 0);
    assert_refused(RH_ERR_FORMAT, "part-00000.h5");
    ck_assert_int_eq(prints, 0);
    H5Fopen(file(1), H5F_ACC_RDONLY, H5P_DEFAULT);
    ck_assert_int_eq(prints, 1);
}
END_TEST

static void add(TCase *tests)
{
    tcase_add_checked_fixture(tests, write_graph, free_graph);
    tcase_add_test(tests, truncations_and_flips);
    tcase_add_test(tests, missing_unrelated_and_mixed_files);
    tcase_add_loop_test(tests, a_newer_version_is_refused_by_name, 0, 3);
    tcase_add_loop_test(tests, forged_arrays_are_caught, 0, RH_I_COUNT_OF(forgeries));
    tcase_add_test(tests, a_wrong_edge_cut_is_caught);
    tcase_add_test(tests, a_read_only_folder_is_read_and_not_written);
    tcase_add_test(tests, the_callers_error_printer_is_neither_called_nor_lost);
}

int main(int argc, char **argv)
{
    return test_main(argc, argv, "serial", add);
}
