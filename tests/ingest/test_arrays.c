/* Arrays from memory, .npy, .npz, SciPy, HDF5 and OGB's folders. */
#include <hdf5.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zip.h>

#include "base/dtype.h"
#include "ingest/reading.h"

#define EDGES "; node__to__node "
#define SHAPE(...)                                                                                 \
    .ndim = sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t), .shape = {__VA_ARGS__}
#define VALUES(...) .values = ((const double[]){__VA_ARGS__})
#define ARRAYS(...) ((const array[]){__VA_ARGS__, {.name = NULL}})

enum { GRAPHS = 150, MOST = 12 };

/* Values are in C order. Text stands in for them if set. */
typedef struct array {
    const char *name;
    rh_dtype dtype;
    int ndim;
    int64_t shape[3];
    const double *values;
    const char *text;
    bool is_fortran, is_swapped;
    int version;
} array;

static size_t count_of(const array *item)
{
    size_t count = 1;
    for (int i = 0; i < item->ndim; i++)
        count *= (size_t)item->shape[i];
    return count;
}

static void append_elements(const array *item, rh_i_buffer *out)
{
    size_t size = rh_dtype_size(item->dtype);
    int64_t extents[3] = {1, 1, 1};
    memcpy(extents, item->shape, (size_t)item->ndim * sizeof *extents);
    for (int64_t at = 0; at < (int64_t)count_of(item); at++) {
        int64_t i = at % extents[0];
        int64_t j = at / extents[0] % extents[1];
        int64_t index = (i * extents[1] + j) * extents[2] + at / extents[0] / extents[1];
        char element[8];
        rh_dtype_convert(RH_FLOAT64, &item->values[item->is_fortran ? index : at], 1, item->dtype,
                         element);
        for (size_t b = 0; b < size; b++)
            rh_i_buffer_append(out, &element[item->is_swapped ? size - 1 - b : b], 1);
    }
}

static void append_header(int version, const char *header, rh_i_buffer *out)
{
    size_t size = strlen(header);
    const uint8_t fields[] = {(uint8_t)version, 0, (uint8_t)size, (uint8_t)(size >> 8), 0, 0};
    say(out, "\x93NUMPY");
    assert_ok(rh_i_buffer_append(out, fields, version == 1 ? 4 : 6));
    say(out, "%s", header);
}

static rh_i_buffer make_npy(const array *item)
{
    rh_i_buffer header = {0};
    rh_i_buffer npy = {0};
    bool is_big = item->is_swapped != (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__);
    say(&header, "{'descr': '%c%c%zu', 'fortran_order': %s, 'shape': (", is_big ? '>' : '<',
        item->text ? 'S' : *rh_dtype_name(item->dtype),
        item->text ? strlen(item->text) : rh_dtype_size(item->dtype),
        item->is_fortran ? "True" : "False");
    for (int i = 0; i < item->ndim; i++)
        say(&header, "%" PRId64 ", ", item->shape[i]);
    say(&header, "), }  \n");
    append_header(item->version ? item->version : 1, header.data, &npy);
    if (item->text)
        say(&npy, "%s", item->text);
    else
        append_elements(item, &npy);
    rh_i_buffer_free(&header);
    return npy;
}

static void put_folder(const char *folder, const char *ending, const array *items)
{
    for (; items->name; items++) {
        char name[128];
        rh_i_buffer npy = make_npy(items);
        snprintf(name, sizeof name, "%s/%s%s", folder, items->name, ending);
        put_bytes(name, npy.data, npy.size);
        rh_i_buffer_free(&npy);
    }
}

static void put_npz(const char *path, bool is_compressed, const array *items)
{
    put_text(path, "");
    zip_t *zip = zip_open(path, ZIP_CREATE | ZIP_TRUNCATE, NULL);
    for (; items->name; items++) {
        char name[128];
        rh_i_buffer npy = make_npy(items);
        snprintf(name, sizeof name, "%s.npy", items->name);
        zip_int64_t index =
            zip_file_add(zip, name, zip_source_buffer(zip, npy.data, npy.size, 1), 0);
        zip_set_file_compression(zip, (zip_uint64_t)index,
                                 is_compressed ? ZIP_CM_DEFLATE : ZIP_CM_STORE, 0);
    }
    ck_assert_int_eq(zip_close(zip), 0);
}

/* Integers become 32 bits wide and reals 64, which HDF5 converts to. */
static void put_hdf5(const char *path, bool is_chunked, const array *items)
{
    hid_t file = H5Fcreate(path, H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT);
    hid_t links = H5Pcreate(H5P_LINK_CREATE);
    H5Pset_create_intermediate_group(links, 1);
    for (; items->name; items++) {
        hsize_t shape[3] = {(hsize_t)items->shape[0], (hsize_t)items->shape[1],
                            (hsize_t)items->shape[2]};
        hid_t space = H5Screate_simple(items->ndim, shape, NULL);
        hid_t layout = H5Pcreate(H5P_DATASET_CREATE);
        if (is_chunked) {
            H5Pset_chunk(layout, items->ndim, (hsize_t[]){1, 1, 1});
            H5Pset_deflate(layout, 1);
        }
        hid_t type = items->text                         ? H5T_C_S1
                     : rh_i_dtype_is_float(items->dtype) ? H5T_IEEE_F64BE
                     : items->is_swapped                 ? H5T_STD_I32BE
                                                         : H5T_STD_I32LE;
        hid_t dataset = H5Dcreate2(file, items->name, type, space, links, layout, H5P_DEFAULT);
        ck_assert(items->text || H5Dwrite(dataset, H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL, H5P_DEFAULT,
                                          items->values) >= 0);
        H5Dclose(dataset);
        H5Pclose(layout);
        H5Sclose(space);
    }
    H5Pclose(links);
    H5Fclose(file);
}

static void expect(const char *words, const char *result)
{
    check_case(&(reading_case){.words = words, .result = result});
}

static const char *save_somehow(int way, const array *items)
{
    if (way < 2)
        put_folder("in", way ? ".npy.gz" : ".npy", items);
    else if (way < 4)
        put_npz("in", way == 3, items);
    else
        put_hdf5("in", way == 5, items);
    return way < 4                               ? rh_dtype_name(items[2].dtype)
           : rh_i_dtype_is_float(items[2].dtype) ? "float64"
                                                 : "int32";
}

START_TEST(a_graph_reads_back_from_any_arrays)
{
    static const rh_dtype dtypes[] = {RH_INT8,    RH_INT16,   RH_INT32,  RH_INT64,
                                      RH_UINT8,   RH_UINT16,  RH_UINT32, RH_UINT64,
                                      RH_FLOAT16, RH_FLOAT32, RH_FLOAT64};
    rh_i_random random = {rh_i_subkey(5, (uint64_t)_i)};
    int nodes = 1 + pick(&random, MOST);
    int edges = 1 + pick(&random, MOST);
    bool is_tall = edges != 2 && pick(&random, 2);
    double ends[2 * MOST];
    double features[MOST * 6];
    double seed = pick(&random, (size_t)nodes);
    for (int i = 0; i < 2 * edges; i++)
        ends[i] = pick(&random, (size_t)nodes);
    for (int i = 0; i < 6 * nodes; i++)
        features[i] = pick(&random, 100);
    array items[] = {
        {"edge_index", SHAPE(is_tall ? edges : 2, is_tall ? 2 : edges), .values = ends},
        {"train_idx", SHAPE(1), .values = &seed},
        {"x", SHAPE(nodes, 2, 3), .values = features},
        {.name = NULL}};
    for (array *item = items; item->name; item++) {
        item->dtype = PICK(&random, dtypes);
        item->is_fortran = pick(&random, 2);
        item->is_swapped = pick(&random, 2);
        item->version = 1 + pick(&random, 3);
    }
    rh_i_buffer wanted = {0};
    say(&wanted, "node %d x:%s=", nodes, save_somehow(_i % 6, items));
    for (int i = 0; i < 6 * nodes; i++)
        rh_i_buffer_print(&wanted, "%s%g", !i ? "" : i % 6 ? "," : " ", features[i]);
    say(&wanted, " {train %g}; node__to__node", seed);
    for (int i = 0; i < edges; i++)
        rh_i_buffer_print(&wanted, " %g>%g", ends[is_tall ? 2 * i : i],
                          ends[is_tall ? 2 * i + 1 : edges + i]);
    expect("in", wanted.data);
    rh_i_buffer_free(&wanted);
}
END_TEST

/* A random matrix as CSR, CSC or COO is the same features, and the same edges. */
START_TEST(a_sparse_matrix_reads_back)
{
    static const char *const formats[] = {"csr", "csc", "coo"};
    rh_i_random random = {rh_i_subkey(6, (uint64_t)_i)};
    int shape[2] = {1 + pick(&random, MOST), 1 + pick(&random, MOST)};
    int major = _i % 3 == 1;
    int dense[MOST][MOST] = {{0}};
    double at[2][MOST * MOST];
    double data[MOST * MOST];
    double offsets[MOST + 1] = {0};
    int count = 0;
    for (int outer = 0; outer < shape[major]; outer++) {
        for (int inner = 0; inner < shape[!major]; inner++)
            if (pick(&random, 3) == 0) {
                at[major][count] = outer;
                at[!major][count] = inner;
                data[count] = dense[major ? inner : outer][major ? outer : inner] =
                    1 + pick(&random, 9);
                count++;
            }
        offsets[outer + 1] = count;
    }
    array outer = {"indptr", RH_INT32, SHAPE(shape[major] + 1), .values = offsets};
    if (_i % 3 == 2)
        outer = (array){"row", RH_INT64, SHAPE(count), .values = at[0]};
    put_npz(
        "in/x.npz", true,
        ARRAYS({"format", .text = formats[_i % 3]},
               {"shape", RH_INT64, SHAPE(2), VALUES(shape[0], shape[1])},
               {"data", RH_FLOAT32, SHAPE(count), .values = data}, outer,
               {_i % 3 == 2 ? "col" : "indices", RH_INT32, SHAPE(count), .values = at[!major]}));
    rh_i_buffer wanted = {0};
    say(&wanted, "node %d x:float32=", shape[0]);
    for (int i = 0; i < shape[0] * shape[1]; i++)
        rh_i_buffer_print(&wanted, "%s%d",
                          !i             ? ""
                          : i % shape[1] ? ","
                                         : " ",
                          dense[i / shape[1]][i % shape[1]]);
    expect("in", wanted.data);
    wanted.size = 0;
    say(&wanted, "p %d; q %d; p__r__q", shape[0], shape[1]);
    for (int i = 0; i < count; i++)
        rh_i_buffer_print(&wanted, " %g>%g", at[0][i], at[1][i]);
    say(&wanted, " edge_weight:float32=");
    for (int i = 0; i < count; i++)
        rh_i_buffer_print(&wanted, "%s%g", i ? " " : "", data[i]);
    ck_assert_int_eq(rename("in/x.npz", "in/p__r__q.adj.npz"), 0);
    expect("in", wanted.data);
    rh_i_buffer_free(&wanted);
}
END_TEST

#define PATH_EDGES                                                                                 \
    {                                                                                              \
        "edge_index", RH_INT64, SHAPE(2, 2), VALUES(0, 1, 1, 2)                                    \
    }

START_TEST(times_keep_their_unit)
{
    static const char file[] = "\x93NUMPY\1\0\x3a\0"
                               "{'descr': '<M8[D]', 'fortran_order': False, 'shape': (1,)}"
                               "\7\0\0\0\0\0\0\0";
    put_bytes("t.npy", file, sizeof file - 1);
    expect("--node-attr t=t.npy", "node 1 t:int64=7");
    assert_notice("t.npy holds times, stored as int64 counts of their own unit");
}
END_TEST

START_TEST(names_give_roles)
{
    put_npz("a.npz", false,
            ARRAYS(PATH_EDGES, {"edge_mask", RH_BOOL, SHAPE(2), VALUES(1, 0)},
                   {"val_mask", RH_BOOL, SHAPE(4), VALUES(0, 1, 0, 1)},
                   {"test_idx", RH_INT8, SHAPE(1, 2), VALUES(3, 0)}, {"title", .text = "graph"},
                   {"classes", RH_INT64, VALUES(7)}, {"num_nodes", RH_INT32, VALUES(4)}));
    expect("a.npz",
           "node 4 val_mask:bool=0 1 0 1 {val 1 3} {test 3 0}" EDGES "0>1 1>2 edge_mask:bool=1 0");
    assert_notice("skipped a.npz (classes), which is a single value");
    assert_notice("skipped a.npz (title), which is text");
    assert_notice("a.npz (edge_index) is 2 x 2, and its first row is taken for sources");
    expect("--edges a.npz --node-set s=a.npz:val_mask", "node 4 {s 1 3}" EDGES "0>1 1>2");
    expect("--node-attr x=a.npz",
           "!name one of the arrays of a.npz, as in a.npz:NAME; it has edge_index, edge_mask");

    put_hdf5("b.h5", false,
             ARRAYS({"u__r__t/edge_index", RH_INT32, SHAPE(2, 1), VALUES(1, 0)},
                    {"u__r__t/time", RH_INT32, SHAPE(1), VALUES(9)},
                    {"u/x", RH_FLOAT64, SHAPE(2), VALUES(0.5, 1)}, {"note", SHAPE(1), .text = ""}));
    put_npz("map.npz", true,
            ARRAYS({"t", RH_INT8, SHAPE(1), VALUES(1)}, {"u", RH_INT8, SHAPE(2, 1), VALUES(0, 1)}));
    expect("b.h5 --map map.npz",
           "u 2 x:float64=0.5 1 map=0 1; t 1 map=1; u__r__t 1>0 time:int32=9");
    assert_notice("skipped 'note'");
    expect("--node-attr y=b.h5:/u/x,b.h5:u/x", "node 4 y:float64=0.5 1 0.5 1");

    put_npz("in/y.npz", true, ARRAYS({"arr_0", RH_INT8, SHAPE(1), VALUES(5)}));
    put_text("in/README", "");
    expect("in/", "node 1 y:int8=5");
    assert_notice("skipped README");
}
END_TEST

START_TEST(an_attribute_named_like_a_set_can_be_kept)
{
    const struct {
        array item;
        const char *as_set, *as_attr;
    } cases[] = {
        {{"u.c_idx", RH_INT8, SHAPE(2), VALUES(1, 1)}, "u 2 {c 1 1}", "u 2 c_idx:int8=1 1"},
        {{"u.c_idx", RH_INT8, SHAPE(2), VALUES(-1, 5)}, NULL, "u 2 c_idx:int8=-1 5"},
        {{"u.c_idx", RH_INT8, SHAPE(2, 2), VALUES(0, 1, 1, 0)}, NULL, "u 2 c_idx:int8=0,1 1,0"}};
    const char *advice =
        "the node set 'c'; for an attribute, rename it or add --node-attr u.c_idx=FILE";
    for (size_t i = 0; i < RH_I_COUNT_OF(cases); i++) {
        put_npz("a.npz", false, ARRAYS({"u.num_nodes", RH_INT8, VALUES(2)}, cases[i].item));
        if (cases[i].as_set) {
            expect("a.npz", cases[i].as_set);
            assert_notice(advice);
        } else {
            ck_assert_int_ne(read_graph("a.npz"), RH_OK);
            ck_assert_msg(strstr(rh_last_error(), advice), "%s", rh_last_error());
        }
        expect("a.npz --node-attr u.c_idx=a.npz:u.c_idx", cases[i].as_attr);
    }
}
END_TEST

START_TEST(arrays_come_from_memory)
{
    rh_i_input *input = NULL;
    const uint64_t hashes[] = {UINT64_MAX, 5, 5, 9};
    const int64_t parts[] = {1, 0, 1};
    assert_ok(rh_i_input_create(&input));
    assert_fails(rh_i_input_add_array(input, "x", RH_INT8, 1, (int64_t[]){-1}, parts), RH_ERR_LIMIT,
                 "x: no array");
    assert_fails(rh_i_input_add_array(input, "x", RH_INT8, 1, (int64_t[]){1}, NULL),
                 RH_ERR_ARGUMENT, "NULL");
    assert_fails(rh_i_input_add_array(input, "x", RH_DTYPE_NONE, 0, NULL, parts), RH_ERR_ARGUMENT,
                 "element type");
    assert_fails(rh_i_input_add_array(input, "x", RH_INT8, 10, (int64_t[10]){0}, parts),
                 RH_ERR_LIMIT, "9 dimensions");
    assert_fails(rh_i_input_set(input, "keys", "yes"), RH_ERR_ARGUMENT, "takes no value");
    assert_ok(rh_i_input_add_array(input, "edge_index", RH_UINT64, 2, (int64_t[]){2, 2}, hashes));
    assert_ok(rh_i_input_add_map(input, NULL, parts, 3));
    assert_ok(read_more(input, "--keys"));
    ck_assert_str_eq(show_graph(), "node 3 [18446744073709551615 5 9] map=1 0 1" EDGES "0>1 1>2");
}
END_TEST

START_TEST(wrong_arrays_are_refused)
{
    const struct {
        const array *items;
        const char *error;
    } cases[] = {
        {ARRAYS({"edge_index", RH_INT8, SHAPE(3, 1), VALUES(0, 0, 0)}),
         "must be 2 x E or E x 2, but is 3 x 1"},
        {ARRAYS({"edge_index", RH_INT8, SHAPE(2), VALUES(0, 0)}), "but is 1-dimensional"},
        {ARRAYS({"edge_index", RH_BOOL, SHAPE(2, 1), VALUES(0, 0)}), "holds booleans"},
        {ARRAYS({"edge_index", RH_INT8, SHAPE(2, 2), VALUES(0, -1, 0, 0)}),
         "a.npz (edge_index), index 1: the id -1"},
        {ARRAYS({"edge_index", RH_FLOAT32, SHAPE(2, 1), VALUES(0, 0.5)}),
         "cannot hold the value 0.5"},
        {ARRAYS(PATH_EDGES, {"x", RH_INT8, SHAPE(2), VALUES(0, 0)}),
         "the id 2 is not a row number"},
        {ARRAYS({"x", RH_INT8, SHAPE(1), VALUES(0)}, {"y", RH_INT8, SHAPE(2), VALUES(0, 0)}),
         "a.npz (y) has 2 rows, but 'node' has 1 nodes, going by a.npz (x)"},
        {ARRAYS({"edge_attr", RH_INT8, SHAPE(1), VALUES(0)}), "which has no edge_index"},
        {ARRAYS({"num_nodes", RH_INT8, VALUES(-1)}), "must be one count"},
        {ARRAYS({"format", .text = "dok"}, {"shape", RH_INT8, SHAPE(2), VALUES(1, 1)},
                {"data", RH_INT8, SHAPE(0)}),
         "not CSR, CSC or COO"},
        {ARRAYS({"format", .text = "csr"}, {"shape", RH_INT8, SHAPE(2), VALUES(1, 1)}),
         "lacks 'data'"},
        {ARRAYS({"format", .text = "csr"}, {"shape", RH_INT8, SHAPE(2), VALUES(1, 1)},
                {"data", RH_INT8, SHAPE(0)}, {"indices", RH_INT8, SHAPE(0)},
                {"indptr", RH_INT8, SHAPE(2), VALUES(0, 1)}),
         "does not rise from 0 to 0"},
    };
    for (size_t i = 0; i < RH_I_COUNT_OF(cases); i++) {
        put_npz("a.npz", false, cases[i].items);
        ck_assert_int_ne(read_graph("a.npz"), RH_OK);
        ck_assert_msg(strstr(rh_last_error(), cases[i].error), "%s", rh_last_error());
    }
}
END_TEST

START_TEST(wrong_headers_are_refused)
{
    static const char *const cases[][3] = {
        {"'|O'", "(1,)", "!object array"},
        {"[('a', '<i4')]", "(1,)", "!structured array"},
        {"'<c8'", "(0,)", "!its dtype 'c8'"},
        {"'<i4'", "(-1,)", "!no valid 'shape'"},
        {"'<i4'", "(1,1,1,1,1,1,1,1,1,1)", "!9 dimensions"},
        {"'<i4'", "(2,)", "!truncated: its shape needs 8 bytes"},
        {"'<i4'", "(4000000000, 4000000000)", "!no array can have"}};
    for (size_t i = 0; i < RH_I_COUNT_OF(cases); i++) {
        char header[128];
        rh_i_buffer npy = {0};
        snprintf(header, sizeof header, "{'descr': %s, 'fortran_order': False, 'shape': %s}",
                 cases[i][0], cases[i][1]);
        append_header(1, header, &npy);
        put_bytes("x.npy", npy.data, npy.size);
        expect("x.npy", cases[i][2]);
        rh_i_buffer_free(&npy);
    }
}
END_TEST

START_TEST(every_truncation_is_refused)
{
    static const char *const paths[] = {"in/edge_index.npy", "in/edge_index.npy.gz", "in/a.npz"};
    if (_i < 2)
        put_folder("in", _i ? ".npy.gz" : ".npy", ARRAYS(PATH_EDGES));
    else
        put_npz(paths[_i], true, ARRAYS(PATH_EDGES));
    expect("in", "node 3" EDGES "0>1 1>2");
    struct stat about;
    ck_assert_int_eq(stat(paths[_i], &about), 0);
    for (off_t size = about.st_size - 1; size >= 0; size--) {
        ck_assert_int_eq(truncate(paths[_i], size), 0);
        assert_fails(read_graph("in"), RH_ERR_FORMAT, paths[_i]);
    }
}
END_TEST

START_TEST(reads_ogb_tables)
{
    put_text("g/raw/edge.csv.gz", "0,1\n2,0\n");
    put_text("g/raw/num-node-list.csv.gz", "4\n");
    put_text("g/raw/num-edge-list.csv.gz", "2\n");
    put_text("g/raw/node-feat.csv.gz", "0.5,1\n2,3\n4,5\n6,7\n");
    put_text("g/raw/node-label.csv.gz", "1\n0\n1\n0\n");
    put_text("g/raw/edge_year.csv", "2001\n2002\n");
    put_text("g/split/time/train.csv.gz", "3\n1\n");
    put_text("g/split/time/test.pt", "");
    const char *one = "node 4 x:float32=0.5,1 2,3 4,5 6,7 y:int64=1 0 1 0 {train 3 1}" EDGES
                      "0>1 2>0 edge_year:int64=2001 2002";
    expect("g", one);
    assert_notice("skipped g/split/time/test.pt");
    expect("g/raw", one);
    put_text("g/split/random/train.csv.gz", "1\n");
    expect("g", "!--ogb-split must name one");
    expect("g --ogb-split time", one);

    put_text("g/raw/edge.csv.gz", "0,0\n2,0\n");
    put_text("g/raw/num-node-list.csv.gz", "1\n3\n");
    expect("g --ogb-split random", "!counts of nodes and edges for each graph");
    put_text("g/raw/num-edge-list.csv.gz", "1\n1\n");
    put_text("g/raw/graph-label.csv.gz", "7\n8\n");
    expect("g --ogb-split random --cast x=float16",
           "node 4 graph:int64=0 1 1 1 graph_label:int64=7 8 8 8 x:float16=0.5,1 2,3 4,5 6,7 "
           "y:int64=1 0 1 0 {train 1 2 3}" EDGES "0>0 3>1 edge_year:int64=2001 2002");
    put_text("g/raw/edge.csv.gz", "0,1\n2,0\n");
    expect("g", "!edge.csv.gz, line 1: the id is not in a graph of 1 nodes");
    put_text("g/raw/edge.csv.gz", "0,0\n");
    expect("g", "!has 1 edges, but");
}
END_TEST

/* The labels of many tasks are mostly unknown, so a column may be empty for long. */
START_TEST(ogb_labels_keep_every_column)
{
    put_text("g/raw/edge.csv", "0,0\n");
    put_text("g/raw/num-node-list.csv", "1\n1\n");
    put_text("g/raw/num-edge-list.csv", "1\n0\n");
    put_text("g/raw/graph-label.csv", "1,,\n0,1,\n");
    expect("g", "node 2 graph:int64=0 1 graph_label:float64=1,nan,nan 0,1,nan" EDGES "0>0");
    put_text("g/raw/graph-label.csv", ",0,1\n1,1,0\n");
    expect("g", "node 2 graph:int64=0 1 graph_label:float64=nan,0,1 1,1,0" EDGES "0>0");
}
END_TEST

START_TEST(reads_ogb_archives_and_types)
{
    put_npz("g/raw/data.npz", true,
            ARRAYS(PATH_EDGES, {"num_nodes_list", RH_INT64, SHAPE(1), VALUES(3)},
                   {"num_edges_list", RH_INT64, SHAPE(1), VALUES(2)},
                   {"node_feat", RH_FLOAT32, SHAPE(3, 1), VALUES(1, 2, 3)}));
    put_npz("g/raw/node-label.npz", true,
            ARRAYS({"node_label", RH_FLOAT32, SHAPE(3, 1), VALUES(NAN, 5, 0)}));
    put_text("g/split/time/valid.csv.gz", "1\n");
    expect("g --cast y=int16 --fill y=-1",
           "node 3 x:float32=1 2 3 y:int16=-1 5 0 {valid 1}" EDGES "0>1 1>2");
    expect("g --cast y=int16", "!(node_label), index 0: int16 cannot hold the value nan; --fill");

    put_text("h/raw/num-node-dict.csv.gz", "author,paper\n3,2\n");
    put_text("h/raw/relations/author___writes___paper/edge.csv.gz", "1,0\n");
    put_text("h/raw/relations/author___writes___paper/num-edge-list.csv.gz", "1\n");
    put_text("h/raw/node-feat/paper/node_year.csv.gz", "1999\n2000\n");
    put_text("h/raw/node-label/paper/node-label.csv.gz", "4\n5\n");
    put_text("h/split/time/paper/test.csv.gz", "1\n");
    put_text("h/split/time/nodetype-has-split.csv.gz", "author,paper\nFalse,True\n");
    expect("h", "author 3; paper 2 node_year:int64=1999 2000 y:int64=4 5 {test 1}; "
                "author__writes__paper 1>0");
}
END_TEST

static void add_tests(TCase *tests)
{
    add_reading_fixture(tests);
    tcase_add_loop_test(tests, a_graph_reads_back_from_any_arrays, 0, GRAPHS);
    tcase_add_loop_test(tests, a_sparse_matrix_reads_back, 0, GRAPHS / 5);
    tcase_add_test(tests, times_keep_their_unit);
    tcase_add_test(tests, names_give_roles);
    tcase_add_test(tests, an_attribute_named_like_a_set_can_be_kept);
    tcase_add_test(tests, arrays_come_from_memory);
    tcase_add_test(tests, wrong_arrays_are_refused);
    tcase_add_test(tests, wrong_headers_are_refused);
    tcase_add_loop_test(tests, every_truncation_is_refused, 0, 3);
    tcase_add_test(tests, reads_ogb_tables);
    tcase_add_test(tests, ogb_labels_keep_every_column);
    tcase_add_test(tests, reads_ogb_archives_and_types);
}

int main(int argc, char **argv)
{
    return test_main(argc, argv, "serial", add_tests);
}
