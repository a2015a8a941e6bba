#include "ingest/formats/input_file.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "format/h5_input.h"
#include "ingest/formats/hdf5_arrays.h"
#include "ingest/formats/npy.h"
#include "ingest/formats/raw.h"
#include "ingest/text/paths.h"

#define MAGIC(text)                                                                                \
    {                                                                                              \
        text, sizeof(text) - 1                                                                     \
    }

static const struct {
    rh_i_bytes magic;
    const char *cause;
} refusals[] = {
    {MAGIC("BZh91AY"), "is packed with bzip2; pipe it through bzcat, and give - for the file"},
    {MAGIC("\xfd\x37zXZ"), "is packed with xz; pipe it through xzcat, and give - for the file"},
    {MAGIC("\x28\xb5\x2f\xfd"),
     "is packed with zstd; pipe it through zstdcat, and give - for the file"},
    {MAGIC("\xd0\xcf\x11\xe0"), "is a spreadsheet; save it as CSV"},
    {MAGIC("version https://git-lfs"), "is a Git LFS pointer; fetch the data with git lfs pull"},
    {MAGIC("<!DOCTYPE"), "is a web page or XML, not a table"},
    {MAGIC("<?xml"), "is XML, not a table"},
    {MAGIC("{\""), "is JSON, not a table"},
};

static bool opens_with(const rh_i_stream *stream, rh_i_bytes magic)
{
    return stream->head_size >= magic.size && memcmp(stream->head, magic.data, magic.size) == 0;
}

/* Read as a table, such a file would give a wrong graph, so the banner is looked for anywhere near
 * the start, also in UTF-16. */
static bool is_market(const rh_i_stream *stream)
{
    char plain[RH_I_HEAD_BYTES + 1] = "";
    for (size_t i = 0, size = 0; i < stream->head_size; i++)
        if (stream->head[i])
            plain[size++] = stream->head[i];
    return strcasestr(plain, "%MatrixMarket") != NULL;
}

/* Parquet, Arrow's file format, and its stream format. */
static bool is_arrow(const rh_i_stream *stream)
{
    return opens_with(stream, (rh_i_bytes)MAGIC("PAR1\x15")) ||
           opens_with(stream, (rh_i_bytes)MAGIC("ARROW1\0")) ||
           opens_with(stream, (rh_i_bytes)MAGIC("\xff\xff\xff\xff"));
}

static rh_status read_stream(void *stream, void *out, size_t size, size_t *got)
{
    return rh_i_stream_read(stream, out, size, got);
}

static rh_status open_npy(const rh_i_task *task, rh_i_input_file *source)
{
    rh_i_stream *stream = &source->stream;
    rh_i_spill spill = {.task = task, .is_shared = true};
    rh_i_array *bytes = NULL;
    rh_i_array *array = NULL;
    rh_status status = stream->is_plain_file ? rh_i_stream_bytes(stream, &bytes) : RH_OK;
    if (!stream->is_plain_file && rh_i_group_is_root(task->group))
        status = rh_i_npy_unpack(read_stream, stream, stream->label, &spill);
    if (!stream->is_plain_file)
        status = rh_i_spill_finish(&spill, status, NULL, &bytes);
    if (status == RH_OK)
        status = rh_i_npy_open(task, bytes, 0, bytes->rows, stream->label, &array);
    if (status == RH_OK)
        status = rh_i_named_add(&source->arrays, source->stem, array);
    rh_i_array_release(&array);
    rh_i_array_release(&bytes);
    if (status == RH_ERR_FORMAT && !opens_with(stream, (rh_i_bytes)MAGIC(RH_I_NPY_MAGIC)))
        return rh_i_fail(status, "%s; --raw reads an array that has no header", rh_last_error());
    return status == RH_ERR_UNSUPPORTED ? RH_ERR_FORMAT : status;
}

/* Whether the graph would be another without the array of this name. */
static bool is_essential(const char *name)
{
    static const char *const names[] = {"edge_index", "x", "y", "num_nodes"};
    const char *dot = strrchr(name, '.');
    for (size_t i = 0; i < RH_I_COUNT_OF(names); i++)
        if (strcmp(dot ? dot + 1 : name, names[i]) == 0)
            return true;
    return rh_i_stem_length(name, "_idx") || rh_i_stem_length(name, "_mask");
}

/* An array that cannot be read is an error only if it is wanted. */
static rh_status drop_unreadable(const rh_i_task *task, rh_i_input_file *source)
{
    rh_i_named_list *arrays = &source->arrays;
    rh_status status = RH_OK;
    for (int i = arrays->count - 1; status == RH_OK && i >= 0; i--) {
        rh_i_named *item = &arrays->items[i];
        if (item->array->read)
            continue;
        if (source->member ? strcmp(item->name, source->member) == 0
                           : arrays->count == 1 || is_essential(item->name))
            return rh_i_fail(RH_ERR_FORMAT, "%s", item->array->label);
        if (!source->member)
            status = rh_i_task_notice(task, "skipped %s", item->array->label);
        rh_i_array_replace(&source->skipped, item->array);
        free(item->name);
        memmove(item, item + 1, (size_t)(--arrays->count - i) * sizeof *item);
    }
    return status;
}

static rh_status open_npz(const rh_i_task *task, rh_i_input_file *source)
{
    rh_i_named_list *arrays = &source->arrays;
    rh_status status = rh_i_npz_open(task, source->path, arrays);
    if (status == RH_OK)
        status = drop_unreadable(task, source);
    if (status == RH_OK && rh_i_is_scipy(arrays)) {
        source->kind = RH_I_FILE_MATRIX;
        return rh_i_scipy_read(task, source->path, arrays, &source->matrix);
    }
    if (status != RH_OK || source->skipped || arrays->count != 1 ||
        strcmp(arrays->items[0].name, "arr_0") != 0)
        return status;
    free(arrays->items[0].name);
    arrays->items[0].name = rh_i_copy_text(source->stem);
    return arrays->items[0].name ? RH_OK : RH_ERR_NOMEM;
}

static rh_status open_by_content(const rh_i_task *task, rh_i_input_file *source)
{
    const rh_i_stream *stream = &source->stream;
    bool is_zip = opens_with(stream, (rh_i_bytes)MAGIC("PK\3\4")) ||
                  opens_with(stream, (rh_i_bytes)MAGIC("PK\5\6"));
    for (size_t i = 0; i < RH_I_COUNT_OF(refusals); i++)
        if (opens_with(stream, refusals[i].magic))
            return rh_i_fail(RH_ERR_FORMAT, "%s %s", stream->label, refusals[i].cause);
    if (!stream->is_plain_file && (is_zip || opens_with(stream, (rh_i_bytes)MAGIC("\x89HDF"))))
        return rh_i_fail(RH_ERR_FORMAT, "%s is .npz or HDF5, so it must be a file, and not gzipped",
                         stream->label);
    source->kind = RH_I_FILE_ARRAYS;
    if (is_zip)
        return open_npz(task, source);
    if (opens_with(stream, (rh_i_bytes)MAGIC(RH_I_NPY_MAGIC)) ||
        rh_i_stem_length(source->path, ".npy"))
        return open_npy(task, source);
    if (stream->is_plain_file && rh_i_is_hdf5(source->path)) {
        rh_status status = rh_i_hdf5_arrays_open(task, source->path, &source->arrays);
        return status == RH_OK ? drop_unreadable(task, source) : status;
    }
    if (is_arrow(stream)) {
        source->kind = RH_I_FILE_ARROW;
        return stream->is_plain_file
                   ? RH_OK
                   : rh_i_fail(RH_ERR_FORMAT,
                               "%s is Parquet or Arrow, so it must be a file, and not gzipped",
                               stream->label);
    }
    source->kind = is_market(stream) ? RH_I_FILE_MATRIX : RH_I_FILE_TABLE;
    return is_market(stream) ? rh_i_market_read(&source->stream, &source->matrix) : RH_OK;
}

static rh_status name_source(const char *path, rh_i_input_file *source)
{
    static const char *const endings[] = {".gz", ".npy", ".npz", ".mtx", ".csv"};
    source->path = rh_i_copy_text(path);
    if (!source->path)
        return RH_ERR_NOMEM;
    char *colon = access(path, F_OK) != 0 ? strrchr(source->path, ':') : NULL;
    if (colon) {
        *colon = 0;
        source->member = access(source->path, F_OK) == 0 ? colon + 1 + (colon[1] == '/') : NULL;
        *colon = source->member ? 0 : ':';
    }
    source->stem = rh_i_copy_text(rh_i_base_name(source->path));
    for (size_t i = 0; source->stem && i < RH_I_COUNT_OF(endings); i++)
        if (rh_i_stem_length(source->stem, endings[i]))
            source->stem[rh_i_stem_length(source->stem, endings[i])] = 0;
    for (char *slash = source->member ? colon + 1 : NULL; slash && (slash = strchr(slash, '/'));)
        *slash = '.';
    return source->stem ? RH_OK : RH_ERR_NOMEM;
}

rh_status rh_i_input_file_open(const rh_i_task *task, const char *path, rh_i_input_file *source)
{
    *source = (rh_i_input_file){0};
    rh_status status = name_source(path, source);
    if (status == RH_OK)
        status = rh_i_stream_open(task, source->path, &source->stream);
    if (status == RH_OK)
        status = open_by_content(task, source);
    if (status == RH_OK && source->member && source->kind != RH_I_FILE_ARRAYS)
        return rh_i_fail(RH_ERR_ARGUMENT, "%s holds no named arrays, such as '%s'", source->path,
                         source->member);
    return status;
}

rh_status rh_i_input_file_open_raw(const rh_i_task *task, const char *path, const char *layout,
                                   rh_i_input_file *source)
{
    *source = (rh_i_input_file){.kind = RH_I_FILE_ARRAYS};
    rh_i_array *array = NULL;
    rh_status status = name_source(path, source);
    if (status == RH_OK)
        status = rh_i_stream_open(task, source->path, &source->stream);
    if (status == RH_OK)
        status = rh_i_raw_open(&source->stream, layout, &array);
    if (status == RH_OK)
        status = rh_i_named_add(&source->arrays, source->stem, array);
    rh_i_array_release(&array);
    return status;
}

void rh_i_input_file_close(rh_i_input_file *source)
{
    rh_i_stream_close(&source->stream);
    rh_i_named_free(&source->arrays);
    rh_i_array_release(&source->skipped);
    rh_i_sparse_free(&source->matrix);
    free(source->path);
    free(source->stem);
}

static rh_status fail_member(const rh_i_input_file *source)
{
    const rh_i_named_list *arrays = &source->arrays;
    rh_i_buffer names = {0};
    for (int i = 0; i < arrays->count && names.size < RH_I_MESSAGE_SIZE; i++)
        rh_i_buffer_print(&names, "%s%s", i ? ", " : "", arrays->items[i].name);
    rh_i_set_error("name one of the arrays of %s, as in %s:NAME; it has %s%s%s", source->path,
                   source->path, names.data ? names.data : "none",
                   source->skipped ? ". Skipped " : "",
                   source->skipped ? source->skipped->label : "");
    rh_i_buffer_free(&names);
    return RH_ERR_NOT_FOUND;
}

rh_status rh_i_input_file_array(const rh_i_input_file *source, const char *name, rh_i_array **out)
{
    if (source->kind == RH_I_FILE_MATRIX)
        return rh_i_sparse_to_dense(source->stream.task, &source->matrix, out);
    const rh_i_named_list *arrays = &source->arrays;
    const rh_i_named *found = source->member ? rh_i_named_find(arrays, source->member)
                              : arrays->count == 1 && !source->skipped ? arrays->items
                              : name ? rh_i_named_find(arrays, name)
                                     : NULL;
    return found ? rh_i_array_replace(out, rh_i_array_share(found->array)) : fail_member(source);
}
