/* Saving one array, and reading other programs' HDF5 files. */
#include <hdf5.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "format/export.h"
#include "format/h5_input.h"
#include "partition/jobs.h"

static const rh_type_info three_nodes = {.name = "node", .count = 3};
static const int64_t values[] = {1, 0, 0, 1, 1, 1};

static rh_attr_info pairs_of(rh_dtype dtype)
{
    static const int64_t shape[] = {2};
    return (rh_attr_info){"a/b", &three_nodes, dtype,
                          1,     shape,        .row_bytes = 2 * rh_dtype_size(dtype)};
}

static void save(const char *path, rh_dtype dtype, char *rows)
{
    const rh_attr_info attr = pairs_of(dtype);
    rh_i_export *file = NULL;
    assert_ok(rh_dtype_convert(RH_INT64, values, 6, dtype, rows));
    assert_ok(rh_i_export_begin(path, &attr, &file));
    assert_ok(rh_i_export_append(file, rows, 1));
    assert_ok(rh_i_export_append(file, rows + attr.row_bytes, 2));
    assert_ok(rh_i_export_publish(file));
    rh_i_export_destroy(&file);
}

START_TEST(every_element_type_is_saved_as_hdf5)
{
    char rows[48];
    int64_t back[6];
    rh_i_h5_input *file = NULL;
    save(test_path("saved.h5"), (rh_dtype)_i, rows);
    ck_assert(rh_i_is_hdf5(test_path("saved.h5")));
    assert_ok(rh_i_h5_input_open(test_path("saved.h5"), &file));
    const rh_i_h5_input_array *array = rh_i_h5_input_at(file, 0);
    ck_assert_str_eq(array->name, "a%2Fb");
    ck_assert(array->dtype == (rh_dtype)_i && array->shape[0] == 3 && array->shape[1] == 2);
    assert_ok(rh_i_h5_input_read(file, 0, 0, 0, 3, back));
    ck_assert_mem_eq(back, rows, 6 * rh_dtype_size(array->dtype));
    rh_i_h5_input_close(&file);
}
END_TEST

START_TEST(npy_has_the_header_of_version_1)
{
    static const struct {
        rh_dtype given, saved;
        const char *descr;
    } cases[] = {{RH_BOOL, RH_BOOL, "'|b1'"},
                 {RH_INT64, RH_INT64, "'<i8'"},
                 {RH_UINT16, RH_UINT16, "'<u2'"},
                 {RH_BFLOAT16, RH_FLOAT32, "'<f4'"}};
    char rows[48];
    size_t size = 0;
    save(test_path("saved.npy"), cases[_i].given, rows);
    ck_assert(!rh_i_is_hdf5(test_path("saved.npy")));
    char *bytes = read_file(test_path("saved.npy"), &size);
    ck_assert_mem_eq(bytes, "\x93NUMPY\1\0\x76\0{", 11);
    ck_assert(strstr(bytes + 10, cases[_i].descr) && strstr(bytes + 10, "'shape': (3, 2,)"));
    ck_assert(bytes[127] == '\n' && size == 128 + 6 * rh_dtype_size(cases[_i].saved));
    assert_ok(rh_dtype_convert(RH_INT64, values, 6, cases[_i].saved, rows));
    ck_assert_mem_eq(bytes + 128, rows, size - 128);
    free(bytes);
}
END_TEST

START_TEST(an_unfinished_file_replaces_nothing)
{
    const rh_attr_info attr = pairs_of(RH_INT64);
    rh_i_export *file = NULL;
    size_t size = 0;
    mkdir(test_path("results"), 0777);
    write_file(test_path("results/y.npy"), "old", 3);
    assert_fails(rh_i_export_begin(test_path("results/y.csv"), &attr, &file), RH_ERR_ARGUMENT,
                 ".npy");
    assert_fails(rh_i_export_begin(test_path("absent/y.h5"), &attr, &file), RH_ERR_IO,
                 "absent/y.h5");
    assert_ok(rh_i_export_begin(test_path("results/y.npy"), &attr, &file));
    assert_ok(rh_i_export_append(file, values, 2));
    assert_fails(rh_i_export_append(file, values, 2), RH_ERR_STATE, "too many");
    assert_fails(rh_i_export_publish(file), RH_ERR_STATE, "lacks 1");
    rh_i_export_destroy(&file);
    free(read_file(test_path("results/y.npy"), &size));
    ck_assert(size == 3 && count_entries(test_path("results")) == 1);
}
END_TEST

static void put_dataset(hid_t file, const char *name, hid_t type, int ndim, hid_t storage)
{
    const int numbers[] = {0, 1, 2, 3, 4, 10, 11, 12, 13, 14};
    hid_t space = H5Screate_simple(ndim, (hsize_t[]){2, 5}, NULL);
    hid_t dataset = H5Dcreate2(file, name, type, space, H5P_DEFAULT, storage, H5P_DEFAULT);
    if (type != H5T_C_S1)
        H5Dwrite(dataset, H5T_NATIVE_INT, H5S_ALL, H5S_ALL, H5P_DEFAULT, numbers);
    H5Dclose(dataset);
    H5Sclose(space);
}

static void write_h5_input(const char *path)
{
    hid_t creation = H5Pcreate(H5P_FILE_CREATE);
    H5Pset_userblock(creation, 1024);
    hid_t file = H5Fcreate(path, H5F_ACC_TRUNC, creation, H5P_DEFAULT);
    hid_t chunked = H5Pcreate(H5P_DATASET_CREATE);
    H5Pset_chunk(chunked, 2, (hsize_t[]){1, 2});
    H5Pset_deflate(chunked, 1);
    H5Gclose(H5Gcreate2(file, "a", H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT));
    put_dataset(file, "a/edges", H5T_STD_I16BE, 2, chunked);
    put_dataset(file, "b", H5T_IEEE_F64BE, 0, H5P_DEFAULT);
    put_dataset(file, "c", H5T_C_S1, 1, H5P_DEFAULT);
    H5Lcreate_soft("a/edges", file, "d", H5P_DEFAULT, H5P_DEFAULT);
    H5Lcreate_external(path, "b", file, "e", H5P_DEFAULT, H5P_DEFAULT);
    H5Pclose(chunked);
    H5Pclose(creation);
    H5Fclose(file);
}

START_TEST(input_datasets_are_read_along_either_axis)
{
    static const rh_dtype dtypes[] = {RH_INT16, RH_FLOAT64, RH_DTYPE_NONE, RH_INT16, RH_FLOAT64};
    rh_i_h5_input *file = NULL;
    int16_t block[5];
    double scalar = -1;
    write_h5_input(test_path("input.h5"));
    ck_assert(rh_i_is_hdf5(test_path("input.h5")) && !rh_i_is_hdf5(test_path(".")));
    assert_ok(rh_i_h5_input_open(test_path("input.h5"), &file));
    for (size_t i = 0; i < 5; i++)
        ck_assert_int_eq(rh_i_h5_input_at(file, i)->dtype, dtypes[i]);
    ck_assert(!rh_i_h5_input_at(file, 5) &&
              strcmp(rh_i_h5_input_at(file, 0)->name, "a/edges") == 0);
    assert_ok(rh_i_h5_input_read(file, 0, 0, 1, 1, block));
    ck_assert_mem_eq(block, ((int16_t[]){10, 11, 12, 13, 14}), 10);
    assert_ok(rh_i_h5_input_read(file, 1, 0, 0, 1, &scalar));
    ck_assert_double_eq(scalar, 0);
    for (size_t index = 0; index <= 3; index += 3) {
        assert_ok(rh_i_h5_input_read(file, index, 1, 3, 2, block));
        ck_assert_mem_eq(block, ((int16_t[]){3, 4, 13, 14}), 8);
    }
    assert_fails(rh_i_h5_input_read(file, 2, 0, 0, 1, block), RH_ERR_UNSUPPORTED, "c in");
    assert_fails(rh_i_h5_input_read(file, 0, 1, 4, 2, block), RH_ERR_FORMAT, "a/edges");
    rh_i_h5_input_close(&file);
    ck_assert_int_eq(H5Fget_obj_count(H5F_OBJ_ALL, H5F_OBJ_ALL), 0);
    assert_fails(rh_i_h5_input_open(test_path("absent.h5"), &file), RH_ERR_IO, "absent.h5");
}
END_TEST

static void add(TCase *tests)
{
    tcase_add_loop_test(tests, every_element_type_is_saved_as_hdf5, RH_BOOL, RH_FLOAT64 + 1);
    tcase_add_loop_test(tests, npy_has_the_header_of_version_1, 0, 4);
    tcase_add_test(tests, an_unfinished_file_replaces_nothing);
    tcase_add_test(tests, input_datasets_are_read_along_either_axis);
}

int main(int argc, char **argv)
{
    return test_main(argc, argv, "serial", add);
}
