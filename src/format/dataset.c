/* Opening a data set, which reads meta.h5 but for its books. */
#include "format/dataset.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "format/disk.h"
#include "format/reader.h"

bool rh_i_is_dataset(const char *path)
{
    return rh_i_reader_recognises(path, RH_I_META) || rh_i_reader_recognises(path, 0);
}

/* An interrupted replacement can leave the only copy under another name. */
static rh_status no_folder(const char *path)
{
    rh_status status = rh_i_disk_fail("open the data set", path);
    char *old = rh_i_format("%s" RH_I_OLD_MARK, path);
    if (old && access(old, F_OK) == 0)
        rh_i_set_error("%s; an interrupted replacement left its last version in %s",
                       rh_last_error(), old);
    free(old);
    return status;
}

static rh_status check_folder(const char *path)
{
    struct stat about;
    if (stat(path, &about) != 0)
        return no_folder(path);
    if (!S_ISDIR(about.st_mode))
        return rh_i_fail(RH_ERR_IO, "%s is not a folder; a data set is one, with a meta.h5", path);
    return RH_OK;
}

static rh_status read_schema(rh_i_reader *reader, rh_dataset *dataset)
{
    rh_i_stored array = rh_i_stored_list(RH_I_SCHEMA_ARRAY, RH_UINT8, 0);
    const void *packed = NULL;
    rh_status status = rh_i_reader_length(reader, array.path, &array.rows);
    if (status == RH_OK)
        status = rh_i_reader_load(reader, 0, &array, RH_I_READ, &reader->arena, &packed);
    if (status != RH_OK)
        return status;
    status = rh_i_schema_unpack(&(rh_i_bytes){packed, (size_t)array.rows}, &dataset->schema);
    if (status == RH_OK && reader->version == 1)
        dataset->schema->reserves_splits = dataset->schema->reserves_graphs = false;
    if (status == RH_ERR_FORMAT)
        return rh_i_fail(status, "%s: %s", reader->path, rh_last_error());
    return status;
}

static rh_status describe(rh_dataset *dataset)
{
    const rh_schema *schema = dataset->schema;
    dataset->parts = rh_i_alloc((size_t)schema->part_count, sizeof *dataset->parts);
    rh_status status =
        dataset->parts ? rh_i_manifest_of_meta(schema, &dataset->meta_manifest) : RH_ERR_NOMEM;
    if (status == RH_OK)
        status = rh_i_manifest_of_parts(schema, &dataset->part_manifest);
    if (status != RH_OK)
        return status;
    dataset->info.id = dataset->id;
    dataset->info.method = dataset->method;
    dataset->info.book_bytes = (int64_t)rh_i_manifest_bytes(&dataset->meta_manifest, RH_I_META);
    for (int part = 0; part < schema->part_count; part++)
        dataset->parts[part] = (rh_part_info){
            .bytes = (int64_t)rh_i_manifest_bytes(&dataset->part_manifest, part),
            .counts = rh_i_schema_counts(schema, part),
            .set_counts = schema->set_counts + (size_t)part * (size_t)schema->set_count};
    return RH_OK;
}

/* A meta.h5 that names its parts' id has been revised, and its last array says where theirs are. */
static rh_status read_origins(rh_i_reader *reader, rh_dataset *dataset)
{
    if (reader->version < 2 || !rh_i_h5_read_text(reader->file, RH_I_LABEL_PARTS_ID,
                                                  dataset->parts_id, sizeof dataset->parts_id)) {
        memcpy(dataset->parts_id, dataset->id, sizeof dataset->id);
        return RH_OK;
    }
    const rh_i_stored array = rh_i_stored_origins(dataset->schema, dataset->part_manifest.count);
    const void *origins = NULL;
    rh_status status = rh_i_reader_load(reader, dataset->meta_manifest.count, &array, RH_I_READ,
                                        &dataset->arena, &origins);
    dataset->origins = origins;
    return status;
}

static rh_status read_meta(rh_dataset *dataset)
{
    rh_i_reader reader;
    rh_status status = rh_i_reader_open(dataset->path, RH_I_META, NULL, &reader);
    if (status == RH_OK &&
        !(rh_i_h5_read_text(reader.file, RH_I_LABEL_ID, dataset->id, sizeof dataset->id) &&
          rh_i_h5_read_text(reader.file, RH_I_LABEL_METHOD, dataset->method,
                            sizeof dataset->method) &&
          rh_i_h5_read_number(reader.file, RH_I_LABEL_CUT, &dataset->info.cut_edges)))
        status = rh_i_reader_damaged(&reader, "cannot read its method and edge cut");
    if (status == RH_OK)
        status = read_schema(&reader, dataset);
    if (status == RH_OK)
        status = describe(dataset);
    if (status == RH_OK)
        status = read_origins(&reader, dataset);
    dataset->info.format_version = (int)reader.version;
    rh_i_reader_close(&reader);
    return status;
}

rh_status rh_dataset_open(const char *path, rh_dataset **out)
{
    if (out)
        *out = NULL;
    if (!path || !out)
        return rh_i_fail(RH_ERR_ARGUMENT, "opening a data set needs a path and a result");
    rh_dataset *dataset = rh_i_alloc(1, sizeof *dataset);
    if (!dataset)
        return RH_ERR_NOMEM;
    dataset->path = rh_i_disk_trim(path);
    rh_status status = dataset->path ? check_folder(dataset->path) : RH_ERR_NOMEM;
    if (status == RH_OK)
        status = read_meta(dataset);
    if (status != RH_OK)
        rh_dataset_close(&dataset);
    *out = dataset;
    return status;
}

void rh_dataset_close(rh_dataset **dataset)
{
    if (!dataset || !*dataset)
        return;
    rh_dataset *gone = *dataset;
    rh_i_arena_free(&gone->arena);
    rh_i_manifest_free(&gone->meta_manifest);
    rh_i_manifest_free(&gone->part_manifest);
    rh_i_schema_destroy(&gone->schema);
    free(gone->parts);
    free(gone->path);
    free(gone);
    *dataset = NULL;
}

const rh_dataset_info *rh_dataset_describe(const rh_dataset *dataset)
{
    return dataset ? &dataset->info : NULL;
}

const rh_schema *rh_dataset_schema(const rh_dataset *dataset)
{
    return dataset ? dataset->schema : NULL;
}

const rh_part_info *rh_dataset_part(const rh_dataset *dataset, int part)
{
    return dataset && part >= 0 && part < dataset->schema->part_count ? &dataset->parts[part]
                                                                      : NULL;
}
