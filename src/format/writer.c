#include "format/writer.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/dtype.h"
#include "base/hash.h"
#include "format/dataset.h"
#include "format/disk.h"
#include "format/h5.h"
#include "util/npy_header.h"

enum { ALIGNMENT = 64, ROOT_BYTES = 2048, ARRAY_BYTES = 768 };

/* About the most that HDF5 needs to describe these arrays. */
static size_t metadata_bytes(const rh_i_stored *arrays, size_t count)
{
    size_t bytes = ROOT_BYTES;
    for (size_t i = 0; i < count; i++)
        bytes += ARRAY_BYTES + 2 * strlen(arrays[i].path);
    return rh_i_round_up(bytes, ALIGNMENT);
}

/* Find out whether the disk has room for the metadata, which HDF5 keeps at the front, and whether
 * a file may be so long. Where the file system cannot allocate, the C library reads and writes. */
static rh_status reserve(const char *path, size_t front_bytes, size_t bytes)
{
    int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    if (fd < 0)
        return rh_i_disk_fail("create", path);
    int error =
        ftruncate(fd, (off_t)bytes) == 0 ? posix_fallocate(fd, 0, (off_t)front_bytes) : errno;
    close(fd);
    errno = error;
    return error == 0 || error == EINVAL || error == EOPNOTSUPP || error == ENOSYS
               ? RH_OK
               : rh_i_disk_fail("write", path);
}

static bool write_label(hid_t object, const rh_i_label *label)
{
    hid_t type = H5Tcopy(label->text ? H5T_C_S1 : H5T_STD_I64LE);
    hid_t space = H5Screate(H5S_SCALAR);
    hid_t attribute = H5I_INVALID_HID;
    if (type >= 0 && space >= 0 &&
        (!label->text || H5Tset_size(type, strlen(label->text) + 1) >= 0))
        attribute = H5Acreate2(object, label->name, type, space, H5P_DEFAULT, H5P_DEFAULT);
    const void *value = label->text ? (const void *)label->text : &label->number;
    bool written = attribute >= 0 && H5Awrite(attribute, type, value) >= 0;
    rh_i_h5_close(attribute);
    rh_i_h5_close(space);
    rh_i_h5_close(type);
    return written;
}

static hid_t create_dataset(hid_t file, const rh_i_stored *array)
{
    hsize_t shape[RH_MAX_ROW_DIMS + 1] = {(hsize_t)array->rows};
    for (int i = 0; i < array->ndim; i++)
        shape[i + 1] = (hsize_t)array->shape[i];
    hid_t space = H5Screate_simple(array->ndim + 1, shape, NULL);
    hid_t type = rh_i_h5_type(array->dtype);
    hid_t link = H5Pcreate(H5P_LINK_CREATE);
    hid_t storage = H5Pcreate(H5P_DATASET_CREATE);
    hid_t dataset = H5I_INVALID_HID;
    if (space >= 0 && type >= 0 && link >= 0 && storage >= 0 &&
        H5Pset_create_intermediate_group(link, 1) >= 0 &&
        H5Pset_char_encoding(link, H5T_CSET_UTF8) >= 0 &&
        H5Pset_alloc_time(storage, H5D_ALLOC_TIME_EARLY) >= 0 &&
        H5Pset_fill_time(storage, H5D_FILL_TIME_NEVER) >= 0)
        dataset = H5Dcreate2(file, array->path, type, space, link, storage, H5P_DEFAULT);
    rh_i_h5_close(storage);
    rh_i_h5_close(link);
    rh_i_h5_close(type);
    rh_i_h5_close(space);
    return dataset;
}

static bool place_array(hid_t file, const rh_i_stored *array, int64_t *offset)
{
    const rh_i_label tag = {.name = RH_I_H5_TYPE_TAG, .text = rh_dtype_name(array->dtype)};
    hid_t dataset = create_dataset(file, array);
    if (dataset < 0)
        return false;
    haddr_t address = rh_i_stored_bytes(array) > 0 ? H5Dget_offset(dataset) : 0;
    bool placed = address != HADDR_UNDEF &&
                  (rh_i_h5_stored_as(array->dtype) == array->dtype || write_label(dataset, &tag));
    rh_i_h5_close(dataset);
    *offset = (int64_t)address;
    return placed;
}

/* Only the metadata of HDF5 1.10 and later has checksums throughout. */
static rh_status create_file(const char *path, size_t front_bytes, hid_t *file)
{
    hid_t access = rh_i_h5_access();
    if (access >= 0 && H5Pset_libver_bounds(access, H5F_LIBVER_V110, H5F_LIBVER_V110) >= 0 &&
        H5Pset_alignment(access, 1, ALIGNMENT) >= 0 &&
        H5Pset_meta_block_size(access, front_bytes) >= 0 &&
        H5Pset_small_data_block_size(access, 0) >= 0)
        *file = H5Fcreate(path, H5F_ACC_TRUNC, H5P_DEFAULT, access);
    rh_status status = *file >= 0 ? RH_OK : rh_i_h5_fail(RH_ERR_IO, "cannot create %s", path);
    if (status == RH_OK)
        rh_i_h5_limit_cache(*file);
    rh_i_h5_close(access);
    return status;
}

rh_status rh_i_skeleton_write(const char *path, const rh_i_label *labels, size_t label_count,
                              const rh_i_stored *arrays, size_t array_count, int64_t *offsets)
{
    size_t front_bytes = metadata_bytes(arrays, array_count);
    size_t bytes = 2 * front_bytes;
    for (size_t i = 0; i < array_count; i++)
        bytes += rh_i_stored_bytes(&arrays[i]);
    hid_t file = H5I_INVALID_HID;
    rh_i_h5_printer printer = rh_i_h5_mute();
    rh_status status = reserve(path, front_bytes, bytes);
    if (status == RH_OK)
        status = create_file(path, front_bytes, &file);
    if (status == RH_OK) /* Creating gave the room back. */
        status = reserve(path, front_bytes, front_bytes);
    bool good = status == RH_OK;
    for (size_t i = 0; good && i < label_count; i++)
        good = write_label(file, &labels[i]);
    for (size_t i = 0; good && i < array_count; i++)
        good = place_array(file, &arrays[i], &offsets[i]);
    if (status == RH_OK && !good)
        status = rh_i_h5_fail(RH_ERR_IO, "cannot lay out %s", path);
    if (file >= 0 && H5Fclose(file) < 0 && status == RH_OK)
        status = rh_i_h5_fail(RH_ERR_IO, "cannot write %s", path);
    rh_i_h5_unmute(printer);
    return status;
}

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
};

static const rh_i_manifest *manifest_of(const rh_i_writer *writer, int part)
{
    return part == RH_I_META ? &writer->meta : &writer->parts;
}

static file_progress *file_of(const rh_i_writer *writer, int part)
{
    return &writer->files[part - RH_I_META];
}

rh_status rh_i_writer_create(const char *folder, const rh_schema *schema, const char *method,
                             int64_t cut_edges, rh_i_writer **out)
{
    rh_i_writer *writer = rh_i_alloc(1, sizeof *writer);
    *out = NULL;
    if (!writer)
        return RH_ERR_NOMEM;
    *writer = (rh_i_writer){folder, method, cut_edges, rh_i_schema_format_version(schema),
                            .part_count = schema->part_count};
    snprintf(writer->id, sizeof writer->id, "%016" PRIx64, rh_i_unique_bits());
    writer->files = rh_i_alloc((size_t)schema->part_count + 1, sizeof *writer->files);
    rh_status status =
        writer->files ? rh_i_schema_pack(schema, &writer->packed_schema) : RH_ERR_NOMEM;
    if (status == RH_OK)
        status = rh_i_manifest_of_meta(schema, &writer->meta);
    if (status == RH_OK)
        status = rh_i_manifest_of_parts(schema, &writer->parts);
    writer->meta.schema_bytes = writer->packed_schema.size;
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
    rh_i_buffer_free(&gone->packed_schema);
    free(gone->files);
    free(gone);
    *writer = NULL;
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
    const rh_i_label labels[] = {
        {RH_I_LABEL_FORMAT, RH_I_FORMAT_NAME, 0}, {RH_I_LABEL_VERSION, NULL, writer->version},
        {RH_I_LABEL_ID, writer->id, 0},           {RH_I_LABEL_PART, NULL, part},
        {RH_I_LABEL_METHOD, writer->method, 0},   {RH_I_LABEL_CUT, NULL, writer->cut_edges},
    };
    const size_t for_meta_alone = 2;
    size_t label_count = RH_I_COUNT_OF(labels) - (part == RH_I_META ? 0 : for_meta_alone);
    return rh_i_skeleton_write(file_of(writer, part)->path, labels, label_count, arrays,
                               manifest_of(writer, part)->count + 1, offsets);
}

rh_status rh_i_writer_start(rh_i_writer *writer, int part)
{
    const rh_i_manifest *manifest = manifest_of(writer, part);
    size_t count = manifest->count;
    file_progress *file = file_of(writer, part);
    file->path = rh_i_manifest_file(writer->folder, part);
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
    if (status == RH_OK && part == RH_I_META)
        status = rh_i_writer_append(writer, part, manifest->arrays[0].slot,
                                    writer->packed_schema.data, writer->packed_schema.size);
    return status;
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

enum { WIDEN_COUNT = 4096 };

struct rh_i_export {
    const rh_attr_info *attr;
    char *path;
    char *partial; /* NULL once published. */
    int fd;
    bool widens;
    int64_t offset; /* Of the next row. */
    int64_t rows_left;
};

static bool ends_with(const char *text, const char *ending)
{
    size_t length = strlen(text);
    return length >= strlen(ending) && strcmp(text + length - strlen(ending), ending) == 0;
}

static char npy_kind(rh_dtype dtype)
{
    if (dtype == RH_BOOL)
        return 'b';
    if (rh_i_dtype_is_float(dtype))
        return 'f';
    return dtype <= RH_INT64 ? 'i' : 'u';
}

static rh_status start_npy(rh_i_export *file)
{
    const rh_attr_info *attr = file->attr;
    file->widens = attr->dtype == RH_BFLOAT16;
    rh_dtype dtype = file->widens ? RH_FLOAT32 : attr->dtype;
    char header[RH_I_NPY_HEADER_ROOM];
    size_t size = rh_i_npy_header(npy_kind(dtype), rh_dtype_size(dtype), attr->type->count,
                                  attr->ndim, attr->shape, header);
    file->offset = (int64_t)size;
    return rh_i_disk_write(file->fd, file->path, 0, header, size);
}

static rh_status start_hdf5(rh_i_export *file)
{
    const rh_attr_info *attr = file->attr;
    char *name = rh_i_h5_escape(attr->name);
    const rh_i_stored array = {.path = name,
                               .dtype = attr->dtype,
                               .rows = attr->type->count,
                               .ndim = attr->ndim,
                               .shape = attr->shape,
                               .row_bytes = attr->row_bytes};
    rh_status status =
        name ? rh_i_skeleton_write(file->partial, NULL, 0, &array, 1, &file->offset) : RH_ERR_NOMEM;
    free(name);
    return status;
}

static rh_status remove_abandoned(const void *user, const char *partial, bool is_abandoned)
{
    (void)user;
    if (is_abandoned)
        unlink(partial);
    return RH_OK;
}

static rh_status start(rh_i_export *file, const char *path, bool is_npy)
{
    file->path = rh_i_copy_text(path);
    file->partial = rh_i_partial_name(path);
    if (!file->path || !file->partial || rh_i_partial_each(path, remove_abandoned, NULL) != RH_OK)
        return RH_ERR_NOMEM;
    file->fd = open(file->partial, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (file->fd < 0)
        return rh_i_disk_fail("create", path);
    rh_i_partial_lock(file->fd);
    return is_npy ? start_npy(file) : start_hdf5(file);
}

rh_status rh_i_export_begin(const char *path, const rh_attr_info *attr, rh_i_export **out)
{
    *out = NULL;
    bool is_npy = ends_with(path, ".npy");
    if (!is_npy && !ends_with(path, ".h5") && !ends_with(path, ".hdf5"))
        return rh_i_fail(RH_ERR_ARGUMENT, "%s must end in .npy, .h5 or .hdf5", path);
    if (rh_i_dtype_is_narrow(attr->dtype))
        return rh_i_fail(RH_ERR_ARGUMENT, "'%s' cannot be saved as %s; save it as a wider type",
                         attr->name, rh_dtype_name(attr->dtype));
    rh_i_export *file = rh_i_alloc(1, sizeof *file);
    if (!file)
        return RH_ERR_NOMEM;
    *file = (rh_i_export){.attr = attr, .fd = -1, .rows_left = attr->type->count};
    rh_status status = start(file, path, is_npy);
    if (status != RH_OK)
        rh_i_export_destroy(&file);
    *out = file;
    return status;
}

static rh_status put(rh_i_export *file, const void *data, size_t bytes)
{
    rh_status status = rh_i_disk_write(file->fd, file->path, file->offset, data, bytes);
    file->offset += (int64_t)bytes;
    return status;
}

static rh_status put_widened(rh_i_export *file, const char *values, size_t count)
{
    float wide[WIDEN_COUNT];
    rh_status status = RH_OK;
    for (size_t done = 0; status == RH_OK && done < count; done += WIDEN_COUNT) {
        size_t piece = rh_i_min(count - done, WIDEN_COUNT);
        rh_i_half_widen(RH_BFLOAT16, values + done * sizeof(uint16_t), piece, wide);
        status = put(file, wide, piece * sizeof *wide);
    }
    return status;
}

rh_status rh_i_export_append(rh_i_export *file, const void *rows, size_t count)
{
    if (count > (size_t)file->rows_left)
        return rh_i_fail(RH_ERR_STATE, "too many rows for %s", file->path);
    file->rows_left -= (int64_t)count;
    size_t bytes = count * file->attr->row_bytes;
    return file->widens ? put_widened(file, rows, bytes / sizeof(uint16_t))
                        : put(file, rows, bytes);
}

rh_status rh_i_export_publish(rh_i_export *file)
{
    if (file->rows_left > 0)
        return rh_i_fail(RH_ERR_STATE, "%s lacks %" PRId64 " rows", file->path, file->rows_left);
    if (fsync(file->fd) != 0 || rename(file->partial, file->path) != 0)
        return rh_i_disk_fail("write", file->path);
    free(file->partial);
    file->partial = NULL;
    rh_i_disk_sync_name(file->path);
    return RH_OK;
}

void rh_i_export_destroy(rh_i_export **file)
{
    rh_i_export *gone = *file;
    if (!gone)
        return;
    if (gone->fd >= 0) {
        close(gone->fd);
        if (gone->partial)
            unlink(gone->partial);
    }
    free(gone->partial);
    free(gone->path);
    free(gone);
    *file = NULL;
}
