#include "format/reader.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/hash.h"
#include "format/dataset.h"
#include "format/disk.h"

/* Bytes are hashed while they are still in the processor's cache. Deflate, which a copy of a file
 * may have been given, shrinks nothing to less than about a thousandth. */
enum { PIECE_BYTES = 256 << 10, BEST_COMPRESSION = 1100 };

/* A dataset that has the expected type and shape. */
typedef struct located {
    hid_t dataset;
    hid_t type;
    int64_t offset; /* Where its bytes lie, as they are wanted in memory; else -1. */
} located;

static rh_status unreadable(const rh_i_reader *reader, const char *name)
{
    return rh_i_reader_damaged(reader, "cannot read %s", name);
}

static bool has_shape(hid_t dataset, const rh_i_stored *array)
{
    hsize_t shape[H5S_MAX_RANK];
    bool same =
        rh_i_h5_shape(dataset, shape) == array->ndim + 1 && shape[0] == (hsize_t)array->rows;
    for (int i = 0; same && i < array->ndim; i++)
        same = shape[i + 1] == (hsize_t)array->shape[i];
    return same;
}

static int64_t plain_offset(const rh_i_reader *reader, const located *found,
                            const rh_i_stored *array)
{
    hid_t type = H5Dget_type(found->dataset);
    bool native = type >= 0 && H5Tequal(type, found->type) > 0;
    rh_i_h5_close(type);
    haddr_t offset = native ? H5Dget_offset(found->dataset) : HADDR_UNDEF;
    if (offset > reader->size || rh_i_stored_bytes(array) > reader->size - offset)
        return -1;
    return (int64_t)offset;
}

static rh_status locate(const rh_i_reader *reader, const rh_i_stored *array, located *found)
{
    found->type = rh_i_h5_type(array->dtype);
    found->dataset = rh_i_h5_open_dataset(reader->file, array->path);
    if (found->type < 0 || found->dataset < 0)
        return unreadable(reader, array->path);
    if (rh_i_h5_dtype(found->dataset) != array->dtype || !has_shape(found->dataset, array) ||
        rh_i_stored_bytes(array) / BEST_COMPRESSION > reader->size)
        return rh_i_reader_damaged(reader, "%s has the wrong type or shape", array->path);
    found->offset = plain_offset(reader, found, array);
    return RH_OK;
}

/* Hash a run of the file, which is left in out unless that is NULL. */
static rh_status hash_run(const rh_i_reader *reader, int64_t offset, size_t bytes, char *out,
                          uint64_t *checksum)
{
    XXH3_state_t *hash = XXH3_createState();
    char *scratch = rh_i_alloc_aligned(out ? 0 : rh_i_min(bytes, PIECE_BYTES), 1);
    rh_status status = RH_OK;
    if (hash && scratch)
        XXH3_64bits_reset(hash);
    else
        status = rh_i_fail(RH_ERR_NOMEM, "out of memory: cannot start a checksum");
    for (size_t done = 0; status == RH_OK && done < bytes; done += PIECE_BYTES) {
        char *piece = out ? out + done : scratch;
        size_t size = rh_i_min(bytes - done, PIECE_BYTES);
        status = rh_i_disk_read(reader->fd, reader->path, offset + (int64_t)done, size, piece);
        if (status == RH_OK)
            XXH3_64bits_update(hash, piece, size);
    }
    if (status == RH_OK)
        *checksum = XXH3_64bits_digest(hash);
    free(scratch);
    XXH3_freeState(hash);
    return status;
}

static rh_status read_whole(const rh_i_reader *reader, const located *found,
                            const rh_i_stored *array, void *out, uint64_t *checksum)
{
    size_t bytes = rh_i_stored_bytes(array);
    if (found->offset >= 0)
        return hash_run(reader, found->offset, bytes, out, checksum);
    if (bytes > 0 && H5Dread(found->dataset, found->type, H5S_ALL, H5S_ALL, H5P_DEFAULT, out) < 0)
        return unreadable(reader, array->path);
    *checksum = rh_i_hash(0, out, bytes);
    return RH_OK;
}

/* checksum comes in as it should be, and goes out as it is, unless access leaves it unchecked. */
static rh_status fetch(rh_i_reader *reader, const located *found, const rh_i_stored *array,
                       rh_i_access access, rh_i_arena **arena, const void **out, uint64_t *checksum)
{
    size_t bytes = rh_i_stored_bytes(array);
    if (access == RH_I_READ || found->offset < 0 ||
        (size_t)found->offset % rh_dtype_size(array->dtype) != 0) {
        void *data = rh_i_arena_alloc(arena, bytes, 1);
        *out = data;
        return data ? read_whole(reader, found, array, data, checksum) : RH_ERR_NOMEM;
    }
    rh_status status = RH_OK;
    if (!reader->mapping)
        status = rh_i_arena_map(arena, reader->fd, reader->size, reader->path, &reader->mapping);
    if (status != RH_OK)
        return status;
    *out = reader->mapping + found->offset;
    return access == RH_I_MAP_CHECKED ? hash_run(reader, found->offset, bytes, NULL, checksum)
                                      : RH_OK;
}

static rh_status load(rh_i_reader *reader, const rh_i_stored *array, rh_i_access access,
                      rh_i_arena **arena, const void **out, uint64_t *checksum)
{
    located found = {.offset = -1};
    rh_status status = locate(reader, array, &found);
    if (status == RH_OK)
        status = fetch(reader, &found, array, access, arena, out, checksum);
    rh_i_h5_close(found.dataset);
    rh_i_h5_close(found.type);
    return status;
}

rh_status rh_i_reader_load(rh_i_reader *reader, size_t index, const rh_i_stored *array,
                           rh_i_access access, rh_i_arena **arena, const void **out)
{
    if (index >= reader->checksum_count)
        return rh_i_reader_damaged(reader, "%s has no checksum", array->path);
    uint64_t checksum = reader->checksums[index];
    rh_status status = load(reader, array, access, arena, out, &checksum);
    if (status == RH_OK && checksum != reader->checksums[index])
        return rh_i_reader_damaged(reader, "%s does not match its checksum", array->path);
    return status;
}

rh_status rh_i_reader_length(const rh_i_reader *reader, const char *path, int64_t *rows)
{
    hsize_t shape[H5S_MAX_RANK];
    hid_t dataset = rh_i_h5_open_dataset(reader->file, path);
    bool is_list =
        dataset >= 0 && rh_i_h5_shape(dataset, shape) == 1 && shape[0] <= (hsize_t)RH_I_MAX_COUNT;
    rh_i_h5_close(dataset);
    if (!is_list)
        return unreadable(reader, path);
    *rows = (int64_t)shape[0];
    return RH_OK;
}

static rh_status read_checksums(rh_i_reader *reader)
{
    rh_i_stored array = rh_i_stored_list(RH_I_CHECKSUMS, RH_UINT64, 0);
    const void *checksums = NULL;
    uint64_t unused = 0;
    rh_status status = rh_i_reader_length(reader, array.path, &array.rows);
    if (status == RH_OK)
        status = load(reader, &array, RH_I_READ, &reader->arena, &checksums, &unused);
    reader->checksums = checksums;
    reader->checksum_count = (size_t)array.rows;
    return status;
}

static rh_status open_any_version(const char *folder, int part, uint64_t file, rh_i_reader *reader)
{
    *reader = (rh_i_reader){.path = rh_i_manifest_origin_file(folder, part, file),
                            .file = H5I_INVALID_HID,
                            .printer = rh_i_h5_mute()};
    rh_status status = reader->path ? rh_i_h5_open(reader->path, &reader->file) : RH_ERR_NOMEM;
    char format[RH_I_LABEL_SIZE];
    if (status == RH_OK)
        rh_i_h5_limit_cache(reader->file);
    if (status == RH_OK &&
        (!rh_i_h5_read_text(reader->file, RH_I_LABEL_FORMAT, format, sizeof format) ||
         strcmp(format, RH_I_FORMAT_NAME) != 0))
        return rh_i_fail(RH_ERR_FORMAT, "%s is not a rankhop file", reader->path);
    return status;
}

static rh_status check_labels(rh_i_reader *reader, int part, const char *id)
{
    int64_t version = 0;
    int64_t number = 0;
    char found[RH_I_LABEL_SIZE];
    if (!rh_i_h5_read_number(reader->file, RH_I_LABEL_VERSION, &version) || version < 1)
        return unreadable(reader, RH_I_LABEL_VERSION);
    if (version > RH_I_NEWEST_FORMAT)
        return rh_i_fail(RH_ERR_FORMAT,
                         "%s has format version %" PRId64
                         ", but rankhop %s reads up to version %d; use a newer rankhop",
                         reader->path, version, rh_version(), RH_I_NEWEST_FORMAT);
    if (!rh_i_h5_read_text(reader->file, RH_I_LABEL_ID, found, sizeof found) ||
        !rh_i_h5_read_number(reader->file, RH_I_LABEL_PART, &number))
        return unreadable(reader, "its id and part number");
    if (id && strcmp(found, id) != 0)
        return rh_i_fail(
            RH_ERR_FORMAT,
            "%s belongs to another data set: its id is %s, not %s. " RH_I_REPLACED_HINT,
            reader->path, found, id);
    if (number == RH_I_META && part != RH_I_META)
        return rh_i_fail(RH_ERR_FORMAT, "%s is misnamed: it is a meta.h5", reader->path);
    if (number != part)
        return rh_i_fail(RH_ERR_FORMAT, "%s is misnamed: it holds part %" PRId64, reader->path,
                         number);
    reader->version = version;
    return RH_OK;
}

/* Sharing HDF5's descriptor, the reader cannot end up with a file that replaced this one. */
static rh_status find_descriptor(rh_i_reader *reader)
{
    void *handle = NULL;
    struct stat about;
    if (H5Fget_vfd_handle(reader->file, H5P_DEFAULT, &handle) < 0 || !handle)
        return rh_i_h5_fail(RH_ERR_IO, "cannot open %s", reader->path);
    reader->fd = *(const int *)handle;
    if (fstat(reader->fd, &about) != 0)
        return rh_i_disk_fail("open", reader->path);
    reader->size = (size_t)about.st_size;
    return RH_OK;
}

static rh_status open_file(const char *folder, int part, uint64_t file, const char *id,
                           rh_i_reader *out)
{
    rh_status status = open_any_version(folder, part, file, out);
    if (status == RH_OK)
        status = check_labels(out, part, id);
    if (status == RH_OK)
        status = find_descriptor(out);
    return status == RH_OK ? read_checksums(out) : status;
}

rh_status rh_i_reader_open(const char *folder, int part, const char *id, rh_i_reader *out)
{
    return open_file(folder, part, RH_I_OWN_FILE, id, out);
}

rh_status rh_i_reader_open_added(const char *folder, int part, uint64_t id, rh_i_reader *out)
{
    char text[RH_I_LABEL_SIZE];
    snprintf(text, sizeof text, "%016" PRIx64, id);
    return open_file(folder, part, id, text, out);
}

void rh_i_reader_close(rh_i_reader *reader)
{
    rh_i_h5_close(reader->file);
    rh_i_h5_unmute(reader->printer);
    rh_i_arena_free(&reader->arena);
    free(reader->path);
}

bool rh_i_reader_recognises(const char *folder, int part)
{
    rh_i_reader reader;
    rh_status status = open_any_version(folder, part, RH_I_OWN_FILE, &reader);
    rh_i_reader_close(&reader);
    return status == RH_OK;
}
