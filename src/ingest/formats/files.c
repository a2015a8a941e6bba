#include "ingest/formats/files.h"

#include <stdlib.h>
#include <string.h>

#include "array/views.h"
#include "ingest/arrow/abi.h"
#include "ingest/csv/table.h"
#include "ingest/formats/input_file.h"
#include "ingest/formats/ogb.h"
#include "ingest/formats/tu.h"
#include "ingest/text/paths.h"

/* What the shards read so far have given. */
typedef struct shard_reader {
    rh_i_staging *staging;
    const rh_i_file_spec *spec;
    rh_i_csv *table;
    rh_i_paths tables; /* In place of that, those that the ranks of a group will share out. */
    rh_i_array *array;
    bool has_others; /* Than tables. */
} shard_reader;

/* A file of several arrays, given as the map, holds one for each type. */
static rh_status add_maps(rh_i_staging *staging, const rh_i_named_list *arrays)
{
    rh_status status = RH_OK;
    for (int i = 0; status == RH_OK && i < arrays->count; i++)
        status = rh_i_staging_add_array(staging, RH_I_ROLE_MAP, arrays->items[i].name, NULL,
                                        arrays->items[i].array);
    return status;
}

static rh_status add_array_shard(shard_reader *shards, const rh_i_input_file *source)
{
    const rh_i_file_spec *spec = shards->spec;
    bool is_edges = spec->role == RH_I_ROLE_EDGES;
    if (is_edges && source->kind == RH_I_FILE_MATRIX)
        return rh_i_sparse_add_edges(shards->staging, spec->type, &source->matrix);
    if (spec->role == RH_I_ROLE_MAP && !spec->type && !source->member &&
        source->kind == RH_I_FILE_ARRAYS && source->arrays.count > 1)
        return add_maps(shards->staging, &source->arrays);
    rh_i_array *array = NULL;
    rh_status status = rh_i_input_file_array(source, is_edges ? "edge_index" : spec->name, &array);
    if (status == RH_OK)
        status = is_edges
                     ? rh_i_staging_add_array(shards->staging, spec->role, spec->type, NULL, array)
                     : rh_i_view_append(&shards->array, array);
    rh_i_array_release(&array);
    return status;
}

static bool is_table(const rh_i_input_file *source)
{
    return source->kind == RH_I_FILE_TABLE || source->kind == RH_I_FILE_ARROW;
}

static bool is_shared(const shard_reader *shards)
{
    return rh_i_group_size(shards->staging->task->group) > 1;
}

static rh_status begin_shard(shard_reader *shards, const char *label, bool as_table)
{
    if (as_table ? shards->has_others : shards->table || shards->tables.count > 0)
        return rh_i_fail(RH_ERR_FORMAT, "%s: shards must all be tables, or all be arrays", label);
    shards->has_others = !as_table;
    return as_table && !shards->table && !is_shared(shards)
               ? rh_i_csv_create(shards->staging, shards->spec, &shards->table)
               : RH_OK;
}

/* Read a stream, and release it. */
static rh_status add_stream(shard_reader *shards, const char *label,
                            struct ArrowArrayStream *stream)
{
    if (is_shared(shards))
        return rh_i_fail(RH_ERR_ARGUMENT,
                         "'%s' is a table in memory, which ranks cannot share; save it as files",
                         label);
    if (!stream->release)
        return rh_i_fail(RH_ERR_ARGUMENT, "the stream of '%s' can be read only once", label);
    rh_status status = begin_shard(shards, label, true);
    if (status == RH_OK)
        status = rh_i_csv_read_arrow(shards->table, label, stream);
    stream->release(stream);
    return status;
}

static rh_status add_arrow_file(shard_reader *shards, const char *path)
{
    const rh_i_input *input = shards->staging->input;
    struct ArrowArrayStream stream = {0};
    if (!input->open_table)
        return rh_i_fail(RH_ERR_FORMAT,
                         "%s is Parquet or Arrow, which takes pyarrow; use the rankhop command "
                         "that pip installs with the wheel, or rankhop.partition() in Python",
                         path);
    const char *cause = input->open_table(input->open_user, path, &stream);
    if (cause || !stream.release)
        return rh_i_fail(RH_ERR_FORMAT, "cannot read %s: %s", path, cause ? cause : "no stream");
    return add_stream(shards, path, &stream);
}

static rh_status add_shard(shard_reader *shards, rh_i_input_file *source)
{
    rh_status status = begin_shard(shards, source->stream.label, is_table(source));
    if (status != RH_OK)
        return status;
    if (is_table(source) && is_shared(shards))
        return rh_i_paths_add(&shards->tables, rh_i_copy_text(source->path));
    if (source->kind == RH_I_FILE_ARROW)
        return add_arrow_file(shards, source->path);
    return is_table(source) ? rh_i_csv_read(shards->table, &source->stream)
                            : add_array_shard(shards, source);
}

/* What --raw says of a file, by its path or else by its name; or NULL. */
static const rh_i_setting *raw_layout(const rh_i_staging *staging, const char *path)
{
    const rh_i_setting *raw = rh_i_staging_setting(staging, RH_I_RAW, path);
    return raw ? raw : rh_i_staging_setting(staging, RH_I_RAW, rh_i_base_name(path));
}

static rh_status open_file(const rh_i_staging *staging, const char *path, rh_i_input_file *source)
{
    const rh_i_setting *raw = raw_layout(staging, path);
    return raw ? rh_i_input_file_open_raw(staging->task, path, raw->value, source)
               : rh_i_input_file_open(staging->task, path, source);
}

static rh_status read_shard(shard_reader *shards, const char *path)
{
    rh_i_input_file source;
    rh_status status = open_file(shards->staging, path, &source);
    if (status == RH_OK)
        status = add_shard(shards, &source);
    rh_i_input_file_close(&source);
    return status;
}

static rh_status read_own_shard(void *user, rh_i_csv *table, const char *path)
{
    const shard_reader *shards = user;
    return read_shard(&(shard_reader){shards->staging, shards->spec, .table = table}, path);
}

static rh_status finish(shard_reader *shards, rh_status status)
{
    const rh_i_file_spec *spec = shards->spec;
    const rh_i_shards tables = {(const char *const *)shards->tables.items, shards->tables.count,
                                read_own_shard, shards};
    if (status == RH_OK && tables.count > 0)
        status = rh_i_csv_read_shards(shards->staging, spec, &tables);
    rh_i_paths_free(&shards->tables);
    if (status == RH_OK && shards->table)
        status = rh_i_csv_finish(shards->table);
    if (status == RH_OK && shards->array)
        status = rh_i_staging_add_array(shards->staging, spec->role, spec->type, spec->name,
                                        shards->array);
    rh_i_csv_destroy(&shards->table);
    rh_i_array_release(&shards->array);
    return status;
}

rh_status rh_i_files_read(rh_i_staging *staging, const rh_i_file_spec *spec, char *const *paths,
                          size_t count)
{
    shard_reader shards = {.staging = staging, .spec = spec};
    rh_status status = RH_OK;
    for (size_t i = 0; status == RH_OK && i < count; i++) {
        struct ArrowArrayStream *stream = rh_i_input_table(staging->input, paths[i]);
        if (stream)
            status = add_stream(&shards, paths[i], stream);
        else if (shards.tables.count > 0) /* Only the rank that reads it need open it. */
            status = rh_i_paths_add(&shards.tables, rh_i_copy_text(paths[i]));
        else
            status = read_shard(&shards, paths[i]);
    }
    return finish(&shards, status);
}

/* In a folder, a matrix is what its file's name says. */
static rh_status add_named_matrix(rh_i_staging *staging, const rh_i_input_file *source)
{
    char *type = NULL;
    const char *name = NULL;
    rh_i_array *dense = NULL;
    rh_status status = rh_i_split_name(source->stem, &type, &name);
    bool is_edges = strcmp(name, "edge_index") == 0 || strcmp(name, "adj") == 0;
    if (status == RH_OK)
        status = is_edges ? rh_i_sparse_add_edges(staging, type, &source->matrix)
                          : rh_i_input_file_array(source, NULL, &dense);
    if (dense)
        status = rh_i_staging_add_named(staging, source->stem, dense);
    rh_i_array_release(&dense);
    free(type);
    return status;
}

static const rh_i_file_spec edges = {.role = RH_I_ROLE_EDGES};

/* tables gathers those that were named by themselves, and is NULL for a file in a folder. */
static rh_status add_source(rh_i_staging *staging, rh_i_input_file *source, shard_reader *tables)
{
    const rh_i_named_list *arrays = &source->arrays;
    shard_reader shards = {.staging = staging, .spec = &edges};
    if (tables && is_table(source))
        return add_shard(tables, source);
    if (tables && (source->kind != RH_I_FILE_ARRAYS || source->member))
        return finish(&shards, add_shard(&shards, source));
    if (source->kind == RH_I_FILE_MATRIX)
        return add_named_matrix(staging, source);
    if (is_table(source))
        return rh_i_fail(RH_ERR_FORMAT, "%s is truncated, or not what its name says", source->path);
    rh_status status = RH_OK;
    for (int i = 0; status == RH_OK && i < arrays->count; i++)
        status = rh_i_staging_add_named(staging, arrays->items[i].name, arrays->items[i].array);
    return status;
}

static rh_status read_file(rh_i_staging *staging, const char *path, shard_reader *tables)
{
    rh_i_input_file source;
    rh_status status = open_file(staging, path, &source);
    if (status == RH_OK)
        status = add_source(staging, &source, tables);
    rh_i_input_file_close(&source);
    return status;
}

static bool is_array_file(const char *path)
{
    static const char *const endings[] = {".npy",    ".npz", ".npy.gz", ".mtx",
                                          ".mtx.gz", ".h5",  ".hdf5"};
    for (size_t i = 0; i < RH_I_COUNT_OF(endings); i++)
        if (rh_i_stem_length(path, endings[i]))
            return true;
    return false;
}

static rh_status read_folder(rh_i_staging *staging, const char *folder)
{
    rh_i_paths paths = {0};
    rh_i_buffer skipped = {0};
    bool has_arrays = false;
    rh_status status = rh_i_paths_add_folder(&paths, folder);
    for (size_t i = 0; status == RH_OK && i < paths.count; i++) {
        const char *path = paths.items[i];
        has_arrays |= is_array_file(path);
        status = is_array_file(path) ? read_file(staging, path, NULL)
                                     : rh_i_buffer_print(&skipped, "%s%s", skipped.size ? ", " : "",
                                                         rh_i_base_name(path));
    }
    if (status == RH_OK && !has_arrays)
        status =
            rh_i_fail(RH_ERR_FORMAT,
                      "the folder %s holds no .npy, .npz, .mtx or HDF5 files; name tables with "
                      "--edges and --nodes, or read a TUDataset folder with --graphs",
                      folder);
    if (status == RH_OK && skipped.size > 0)
        status = rh_i_task_notice(staging->task, "%s: read the arrays, and skipped %s", folder,
                                  skipped.data);
    rh_i_buffer_free(&skipped);
    rh_i_paths_free(&paths);
    return status;
}

static rh_status read_input(rh_i_staging *staging, const char *path, shard_reader *tables)
{
    if (!rh_i_is_folder(path))
        return read_file(staging, path, tables);
    bool is_known = false;
    rh_status status = rh_i_ogb_read(staging, path, &is_known);
    if (status == RH_OK && !is_known && rh_i_input_has(staging->input, RH_I_GRAPHS))
        status = rh_i_tu_read(staging, path, &is_known);
    return status == RH_OK && !is_known ? read_folder(staging, path) : status;
}

rh_status rh_i_files_read_inputs(rh_i_staging *staging, size_t first)
{
    shard_reader tables = {.staging = staging, .spec = &edges};
    const rh_i_setting *setting = NULL;
    rh_status status = RH_OK;
    for (size_t i = first; status == RH_OK && (setting = rh_i_setting_at(staging->input, i)); i++)
        if (setting->option == RH_I_PATH) {
            staging->used[i] = true;
            status = read_input(staging, setting->value, &tables);
        }
    return finish(&tables, status);
}
