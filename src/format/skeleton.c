#include "format/skeleton.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "format/disk.h"
#include "format/h5.h"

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
