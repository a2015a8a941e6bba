#include "format/writer.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/hash.h"
#include "format/dataset.h"
#include "format/disk.h"
#include "format/revision.h"
#include "format/skeleton.h"
#include "format/version.h"

enum { HASH_STATE_BYTES = 704, OPEN_ARRAYS = 3 };

typedef struct array_progress {
    int64_t offset;
    size_t written;
    XXH3_state_t *hash; /* While it is partly written. */
    uint64_t checksum;
} array_progress;

typedef struct file_progress {
    char *path;
    array_progress *arrays;
    int64_t checksums_offset;
} file_progress;

struct rh_i_writer {
    const char *folder;
    const char *method;
    int64_t cut_edges;
    int version; /* Of the format. */
    char id[RH_I_LABEL_SIZE];
    rh_i_buffer packed_schema;
    rh_i_manifest meta, parts;
    int part_count;
    file_progress *files; /* meta.h5, and then the parts. */

    /* Of a revision, whose manifest of parts lists only the new arrays. */
    const rh_dataset *base;
    uint64_t file; /* Its id as a number. */
    rh_i_revision revision;
    bool has_copied;
};

static const rh_i_manifest *manifest_of(const rh_i_writer *writer, int part)
{
    return part == RH_I_META ? &writer->meta : &writer->parts;
}

static file_progress *file_of(const rh_i_writer *writer, int part)
{
    return &writer->files[part - RH_I_META];
}

static rh_status pack_schema(rh_i_writer *writer)
{
    writer->packed_schema.size = 0;
    rh_status status =
        rh_i_schema_pack_as(writer->meta.schema, (int)writer->version, &writer->packed_schema);
    writer->meta.schema_bytes = writer->packed_schema.size;
    return status;
}

rh_status rh_i_writer_create(const rh_i_output *output, const rh_schema *schema, const char *method,
                             int64_t cut_edges, rh_i_writer **out)
{
    rh_i_writer *writer = rh_i_alloc(1, sizeof *writer);
    *out = NULL;
    if (!writer)
        return RH_ERR_NOMEM;
    *writer = (rh_i_writer){output->partial,
                            method,
                            cut_edges,
                            rh_i_format_version(schema),
                            .part_count = schema->part_count,
                            .file = output->id};
    snprintf(writer->id, sizeof writer->id, "%016" PRIx64, output->id);
    writer->files = rh_i_alloc((size_t)schema->part_count + 1, sizeof *writer->files);
    rh_status status = writer->files ? rh_i_manifest_of_meta(schema, &writer->meta) : RH_ERR_NOMEM;
    if (status == RH_OK)
        status = rh_i_manifest_of_parts(schema, &writer->parts);
    if (status == RH_OK)
        status = pack_schema(writer);
    if (status != RH_OK)
        rh_i_writer_destroy(&writer);
    *out = writer;
    return status;
}

void rh_i_writer_destroy(rh_i_writer **writer)
{
    rh_i_writer *gone = *writer;
    if (!gone)
        return;
    for (int part = RH_I_META; gone->files && part < gone->part_count; part++) {
        file_progress *file = file_of(gone, part);
        for (size_t i = 0; file->arrays && i < manifest_of(gone, part)->count; i++)
            XXH3_freeState(file->arrays[i].hash);
        free(file->arrays);
        free(file->path);
    }
    rh_i_manifest_free(&gone->meta);
    rh_i_manifest_free(&gone->parts);
    rh_i_revision_free(&gone->revision);
    rh_i_buffer_free(&gone->packed_schema);
    free(gone->files);
    free(gone);
    *writer = NULL;
}

rh_status rh_i_writer_revise(rh_i_writer *writer, const rh_dataset *base, rh_i_is_new_fn is_new,
                             const void *user)
{
    writer->base = base;
    writer->version = RH_I_REVISED_FORMAT;
    rh_status status =
        rh_i_revision_plan(base, writer->file, is_new, user, &writer->parts, &writer->revision);
    if (status == RH_OK)
        status = pack_schema(writer);
    return status == RH_OK ? rh_i_manifest_add_origins(&writer->meta, writer->revision.array_count)
                           : status;
}

bool rh_i_writer_has_copied(const rh_i_writer *writer)
{
    return writer->has_copied;
}

size_t rh_i_writer_bytes(const rh_i_writer *writer)
{
    size_t bytes = 0;
    for (int part = RH_I_META; part < writer->part_count; part++)
        bytes += rh_i_manifest_bytes(manifest_of(writer, part), part);
    return bytes - writer->packed_schema.size;
}

const rh_i_stored *rh_i_writer_array(const rh_i_writer *writer, rh_i_slot slot)
{
    const rh_i_manifest *manifest = slot.content == RH_I_BOOK ? &writer->meta : &writer->parts;
    return &manifest->arrays[rh_i_manifest_find(manifest, slot)];
}

size_t rh_i_writer_part_memory(size_t arrays)
{
    return arrays * sizeof(array_progress) + OPEN_ARRAYS * HASH_STATE_BYTES;
}

static rh_status write_skeleton(const rh_i_writer *writer, int part, const rh_i_stored *arrays,
                                int64_t *offsets)
{
    enum { OF_PARTS = 4, OF_META = 6, MOST = 7 };
    rh_i_label labels[MOST] = {
        {RH_I_LABEL_FORMAT, RH_I_FORMAT_NAME, 0}, {RH_I_LABEL_VERSION, NULL, writer->version},
        {RH_I_LABEL_ID, writer->id, 0},           {RH_I_LABEL_PART, NULL, part},
        {RH_I_LABEL_METHOD, writer->method, 0},   {RH_I_LABEL_CUT, NULL, writer->cut_edges},
    };
    size_t label_count = part == RH_I_META ? OF_META : OF_PARTS;
    if (part == RH_I_META && writer->base)
        labels[label_count++] = (rh_i_label){RH_I_LABEL_PARTS_ID, writer->base->parts_id, 0};
    return rh_i_skeleton_write(file_of(writer, part)->path, labels, label_count, arrays,
                               manifest_of(writer, part)->count + 1, offsets);
}

static rh_status create_file(rh_i_writer *writer, int part)
{
    const rh_i_manifest *manifest = manifest_of(writer, part);
    size_t count = manifest->count;
    file_progress *file = file_of(writer, part);
    file->path = rh_i_manifest_origin_file(
        writer->folder, part, writer->base && part != RH_I_META ? writer->file : RH_I_OWN_FILE);
    file->arrays = rh_i_alloc(count, sizeof *file->arrays);
    rh_i_stored *arrays = rh_i_alloc(count + 1, sizeof *arrays);
    int64_t *offsets = rh_i_alloc(count + 1, sizeof *offsets);
    rh_status status = RH_ERR_NOMEM;
    if (file->path && file->arrays && arrays && offsets) {
        for (size_t i = 0; i < count; i++)
            arrays[i] = rh_i_manifest_at(manifest, i, part);
        arrays[count] = rh_i_stored_list(RH_I_CHECKSUMS, RH_UINT64, (int64_t)count);
        status = write_skeleton(writer, part, arrays, offsets);
        for (size_t i = 0; i < count; i++)
            file->arrays[i] = (array_progress){offsets[i], .checksum = rh_i_hash(0, "", 0)};
        file->checksums_offset = offsets[count];
    }
    free(arrays);
    free(offsets);
    return status;
}

/* The books of a revision are those of its base. */
static rh_status fill_meta(rh_i_writer *writer)
{
    rh_status status = RH_OK;
    for (size_t i = 0; status == RH_OK && i < (writer->base ? writer->meta.count : 1); i++) {
        const rh_i_stored array = rh_i_manifest_at(&writer->meta, i, RH_I_META);
        const void *data = writer->packed_schema.data;
        if (array.slot.content == RH_I_BOOK)
            data = writer->base->books[array.slot.type].entries.data;
        else if (array.slot.content == RH_I_ORIGINS)
            data = writer->revision.origins;
        status = rh_i_writer_append(writer, RH_I_META, array.slot, data, rh_i_stored_bytes(&array));
    }
    return status;
}

rh_status rh_i_writer_start(rh_i_writer *writer, int part)
{
    rh_status status = manifest_of(writer, part)->count > 0 ? create_file(writer, part) : RH_OK;
    if (status == RH_OK && part == RH_I_META)
        return fill_meta(writer);
    if (status != RH_OK || !writer->base)
        return status;
    return rh_i_revision_link(&writer->revision, writer->base->path, writer->folder, part,
                              &writer->has_copied);
}

static rh_status add_to_checksum(array_progress *array, const void *data, size_t bytes,
                                 size_t total)
{
    if (!array->hash) {
        array->hash = XXH3_createState();
        if (!array->hash)
            return rh_i_fail(RH_ERR_NOMEM, "out of memory: cannot start a checksum");
        XXH3_64bits_reset(array->hash);
    }
    XXH3_64bits_update(array->hash, data, bytes);
    array->written += bytes;
    if (array->written == total) {
        array->checksum = XXH3_64bits_digest(array->hash);
        XXH3_freeState(array->hash);
        array->hash = NULL;
    }
    return RH_OK;
}

/* The lengths come from an earlier reading of the input. */
static rh_status wrong_length(const rh_i_stored *array)
{
    return rh_i_fail(RH_ERR_FORMAT, "the input changed while it was read: %s has another length",
                     array->path);
}

rh_status rh_i_writer_append(rh_i_writer *writer, int part, rh_i_slot slot, const void *data,
                             size_t bytes)
{
    if (bytes == 0)
        return RH_OK;
    const rh_i_manifest *manifest = manifest_of(writer, part);
    size_t index = rh_i_manifest_find(manifest, slot);
    rh_i_stored stored = rh_i_manifest_at(manifest, index, part);
    const file_progress *file = file_of(writer, part);
    array_progress *array = &file->arrays[index];
    if (bytes > rh_i_stored_bytes(&stored) - array->written)
        return wrong_length(&stored);
    rh_status status =
        rh_i_disk_patch(file->path, array->offset + (int64_t)array->written, data, bytes);
    return status == RH_OK ? add_to_checksum(array, data, bytes, rh_i_stored_bytes(&stored))
                           : status;
}

rh_status rh_i_writer_finish(rh_i_writer *writer, int part)
{
    const rh_i_manifest *manifest = manifest_of(writer, part);
    const file_progress *file = file_of(writer, part);
    if (manifest->count == 0)
        return RH_OK;
    uint64_t *checksums = rh_i_alloc(manifest->count, sizeof *checksums);
    rh_status status = checksums ? RH_OK : RH_ERR_NOMEM;
    for (size_t i = 0; status == RH_OK && i < manifest->count; i++) {
        rh_i_stored stored = rh_i_manifest_at(manifest, i, part);
        checksums[i] = file->arrays[i].checksum;
        if (file->arrays[i].written != rh_i_stored_bytes(&stored))
            status = wrong_length(&stored);
    }
    if (status == RH_OK)
        status = rh_i_disk_patch(file->path, file->checksums_offset, checksums,
                                 manifest->count * sizeof *checksums);
    free(checksums);
    return status == RH_OK ? rh_i_disk_sync(file->path) : status;
}
