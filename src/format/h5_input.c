#include "format/h5_input.h"

#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "format/h5_sources.h"

/* Two datasets stay open with their chunks, since sources and targets are read by turns. */
enum {
    OPEN_DATASETS = 2,
    MAX_CACHE_BYTES = 256 << 20,
    FIRST_USER_BLOCK = 512,
    CHUNK_SLOTS = 12289
};

typedef struct open_dataset {
    hid_t id;
    size_t index;
    int axis;
} open_dataset;

struct rh_i_h5_input {
    char *path;
    hid_t file;
    int lock;
    rh_i_buffer arrays;               /* rh_i_h5_input_array */
    open_dataset open[OPEN_DATASETS]; /* The latest first. */
};

/* A group that is being listed: the root, or one that a link to another file leads to. */
typedef struct listing {
    rh_i_h5_input *file;
    const char *prefix;
    struct stat about; /* Of its file. */
    const struct listing *parent;
    rh_status status;
} listing;

bool rh_i_is_hdf5(const char *path)
{
    static const unsigned char signature[] = {0x89, 'H', 'D', 'F', '\r', '\n', 0x1a, '\n'};
    struct stat about;
    if (stat(path, &about) != 0 || !S_ISREG(about.st_mode))
        return false;
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    bool found = false;
    char start[sizeof signature];
    for (off_t at = 0; !found && pread(fd, start, sizeof start, at) == sizeof start;
         at = at ? 2 * at : FIRST_USER_BLOCK)
        found = memcmp(start, signature, sizeof start) == 0;
    close(fd);
    return found;
}

/* Properties for following links and reading datasets. Linked files open as the first one did. */
static hid_t new_access(size_t cache_bytes)
{
    hid_t access = H5Pcreate(H5P_DATASET_ACCESS);
    hid_t file_access = rh_i_h5_access();
    bool good =
        access >= 0 && H5Pset_elink_fapl(access, file_access) >= 0 &&
        H5Pset_efile_prefix(access, "${ORIGIN}") >= 0 &&
        H5Pset_chunk_cache(access, CHUNK_SLOTS, cache_bytes, H5D_CHUNK_CACHE_W0_DEFAULT) >= 0;
    rh_i_h5_close(file_access);
    if (!good)
        rh_i_h5_close(access);
    return good ? access : H5I_INVALID_HID;
}

/* A dataset that did not open has the latest error as its defect. */
static rh_status add_array(listing *group, const char *name, hid_t dataset)
{
    hsize_t shape[H5S_MAX_RANK];
    rh_i_h5_input_array array = {0};
    rh_status status = dataset < 0 ? RH_ERR_NOT_FOUND : rh_i_h5_check_sources(dataset);
    if (status == RH_ERR_NOT_FOUND) {
        array.defect = rh_i_copy_text(rh_last_error());
        status = array.defect ? RH_OK : RH_ERR_NOMEM;
    } else if ((array.ndim = rh_i_h5_shape(dataset, shape)) >= 0) {
        array.dtype = rh_i_h5_dtype(dataset);
    }
    array.ndim = array.ndim < 0 ? 0 : array.ndim;
    for (int i = 0; array.ndim <= RH_MAX_ROW_DIMS + 1 && i < array.ndim; i++)
        array.shape[i] = (int64_t)rh_i_min(shape[i], INT64_MAX);
    if (status == RH_OK) {
        array.name = rh_i_format("%s%s", group->prefix, name);
        status = array.name ? rh_i_buffer_append(&group->file->arrays, &array, sizeof array)
                            : RH_ERR_NOMEM;
    }
    if (status != RH_OK) {
        free(array.name);
        free(array.defect);
    }
    return status;
}

static herr_t visit_link(hid_t root, const char *name, const H5L_info_t *link, void *user);

/* A link back to a file that is being listed gives nothing new, and would never end. */
static rh_status list_group(listing *group, hid_t id)
{
    char path[PATH_MAX];
    bool named = H5Fget_name(id, path, sizeof path) > 0 && stat(path, &group->about) == 0;
    for (const listing *above = group->parent; named && above; above = above->parent)
        if (above->about.st_dev == group->about.st_dev &&
            above->about.st_ino == group->about.st_ino)
            return RH_OK;
    if (named && H5Lvisit(id, H5_INDEX_NAME, H5_ITER_INC, visit_link, group) >= 0)
        return RH_OK;
    return group->status != RH_OK
               ? group->status
               : rh_i_h5_fail(RH_ERR_FORMAT, "cannot list the datasets of %s", group->file->path);
}

static rh_status list_linked_group(const listing *parent, const char *name, hid_t id)
{
    char *prefix = rh_i_format("%s%s/", parent->prefix, name);
    listing group = {.file = parent->file, .prefix = prefix, .parent = parent};
    rh_status status = prefix ? list_group(&group, id) : RH_ERR_NOMEM;
    free(prefix);
    return status;
}

static herr_t visit_link(hid_t root, const char *name, const H5L_info_t *link, void *user)
{
    listing *group = user;
    hid_t access = new_access(0);
    hid_t object = H5Oopen(root, name, access);
    if (object < 0)
        rh_i_h5_fail(RH_ERR_NOT_FOUND, "its link leads nowhere");
    rh_i_h5_close(access);
    if (object < 0 && link->type == H5L_TYPE_HARD)
        return -1;
    if (object < 0 || H5Iget_type(object) == H5I_DATASET)
        group->status = add_array(group, name, object);
    else if (link->type != H5L_TYPE_HARD && H5Iget_type(object) == H5I_GROUP)
        group->status = list_linked_group(group, name, object);
    rh_i_h5_close(object);
    return group->status == RH_OK ? 0 : -1;
}

rh_status rh_i_h5_input_open(const char *path, rh_i_h5_input **out)
{
    rh_i_h5_input *file = rh_i_alloc(1, sizeof *file);
    *out = NULL;
    if (!file)
        return RH_ERR_NOMEM;
    file->file = H5I_INVALID_HID;
    file->lock = -1;
    for (int i = 0; i < OPEN_DATASETS; i++)
        file->open[i].id = H5I_INVALID_HID;
    file->path = rh_i_copy_text(path);
    rh_i_h5_printer printer = rh_i_h5_mute();
    rh_status status = file->path ? rh_i_h5_lock(path, &file->lock) : RH_ERR_NOMEM;
    if (status == RH_OK)
        status = rh_i_h5_open(path, &file->file);
    if (status == RH_OK)
        status = list_group(&(listing){.file = file, .prefix = ""}, file->file);
    rh_i_h5_unmute(printer);
    if (status != RH_OK)
        rh_i_h5_input_close(&file);
    *out = file;
    return status;
}

const rh_i_h5_input_array *rh_i_h5_input_at(const rh_i_h5_input *file, size_t index)
{
    const rh_i_h5_input_array *arrays = (const rh_i_h5_input_array *)file->arrays.data;
    return index < file->arrays.size / sizeof *arrays ? &arrays[index] : NULL;
}

void rh_i_h5_input_close(rh_i_h5_input **file)
{
    rh_i_h5_input *gone = *file;
    if (!gone)
        return;
    rh_i_h5_printer printer = rh_i_h5_mute();
    for (int i = 0; i < OPEN_DATASETS; i++)
        rh_i_h5_close(gone->open[i].id);
    rh_i_h5_close(gone->file);
    rh_i_h5_unmute(printer);
    if (gone->lock >= 0)
        close(gone->lock);
    for (size_t i = 0; rh_i_h5_input_at(gone, i); i++) {
        free(rh_i_h5_input_at(gone, i)->name);
        free(rh_i_h5_input_at(gone, i)->defect);
    }
    rh_i_buffer_free(&gone->arrays);
    free(gone->path);
    free(gone);
    *file = NULL;
}

/* The chunks that one position along an axis touches. With less room, reading in small blocks
 * would inflate each chunk many times. */
static size_t band_bytes(hid_t dataset, const rh_i_h5_input_array *array, int axis)
{
    hsize_t chunk[H5S_MAX_RANK];
    hid_t storage = H5Dget_create_plist(dataset);
    bool chunked = storage >= 0 && H5Pget_layout(storage) == H5D_CHUNKED &&
                   H5Pget_chunk(storage, H5S_MAX_RANK, chunk) == array->ndim;
    rh_i_h5_close(storage);
    double bytes = chunked ? (double)rh_dtype_size(array->dtype) : 0;
    for (int i = 0; chunked && i < array->ndim; i++)
        bytes *=
            (double)(i == axis ? chunk[i]
                               : rh_i_round_up((size_t)array->shape[i], rh_i_max(chunk[i], 1)));
    return bytes < MAX_CACHE_BYTES ? (size_t)bytes : MAX_CACHE_BYTES;
}

static hid_t open_dataset_in(hid_t file, const char *name, size_t cache_bytes)
{
    hid_t access = new_access(cache_bytes);
    hid_t dataset = H5Dopen2(file, name, access);
    rh_i_h5_close(access);
    return dataset;
}

/* Put the name of a filter that this HDF5 lacks in place of the message of a failed read. */
static void name_missing_filter(hid_t dataset, const char *name, const char *path)
{
    enum { LZF = 32000 };
    hid_t storage = H5Dget_create_plist(dataset);
    for (int i = 0; storage >= 0 && i < H5Pget_nfilters(storage); i++) {
        char filter_name[64] = "";
        H5Z_filter_t filter = H5Pget_filter2(storage, (unsigned)i, NULL, NULL, NULL,
                                             sizeof filter_name - 1, filter_name, NULL);
        if (filter >= 0 && H5Zfilter_avail(filter) <= 0)
            rh_i_set_error(
                "%s in %s is compressed with %s (filter %d), which this HDF5 lacks; save "
                "it with gzip or no compression, or set HDF5_PLUGIN_PATH",
                name, path, filter == LZF ? "h5py's LZF" : filter_name, filter);
    }
    rh_i_h5_close(storage);
}

static hid_t dataset_for(rh_i_h5_input *file, size_t index, int axis)
{
    int at = 0;
    while (at < OPEN_DATASETS - 1 && (file->open[at].id < 0 || file->open[at].index != index))
        at++;
    open_dataset wanted = file->open[at];
    if (wanted.id < 0 || wanted.index != index || wanted.axis != axis) {
        const rh_i_h5_input_array *array = rh_i_h5_input_at(file, index);
        rh_i_h5_close(wanted.id);
        hid_t probe = open_dataset_in(file->file, array->name, 0);
        size_t cache_bytes = probe >= 0 ? band_bytes(probe, array, axis) : 0;
        rh_i_h5_close(probe);
        wanted = (open_dataset){open_dataset_in(file->file, array->name, cache_bytes), index, axis};
    }
    memmove(file->open + 1, file->open, (size_t)at * sizeof *file->open);
    file->open[0] = wanted;
    return wanted.id;
}

/* Select a block of the dataset, and give a space of that shape for memory. */
static hid_t select_block(hid_t space, const rh_i_h5_input_array *array, int axis, int64_t first,
                          int64_t count)
{
    if (array->ndim == 0)
        return H5Screate(H5S_SCALAR);
    hsize_t start[RH_MAX_ROW_DIMS + 1] = {0};
    hsize_t extents[RH_MAX_ROW_DIMS + 1];
    for (int i = 0; i < array->ndim; i++)
        extents[i] = (hsize_t)(i == axis ? count : array->shape[i]);
    start[axis] = (hsize_t)first;
    if (H5Sselect_hyperslab(space, H5S_SELECT_SET, start, NULL, extents, NULL) < 0)
        return H5I_INVALID_HID;
    return H5Screate_simple(array->ndim, extents, NULL);
}

rh_status rh_i_h5_input_read(rh_i_h5_input *file, size_t index, int axis, int64_t first,
                             int64_t count, void *out)
{
    const rh_i_h5_input_array *array = rh_i_h5_input_at(file, index);
    if (array->dtype == RH_DTYPE_NONE || array->ndim > RH_MAX_ROW_DIMS + 1)
        return rh_i_fail(RH_ERR_UNSUPPORTED, "%s in %s is not an array of numbers that can be read",
                         array->name, file->path);
    rh_i_h5_printer printer = rh_i_h5_mute();
    hid_t dataset = dataset_for(file, index, axis);
    hid_t type = rh_i_h5_type(array->dtype);
    hid_t space = H5Dget_space(dataset);
    hid_t block = space >= 0 ? select_block(space, array, axis, first, count) : H5I_INVALID_HID;
    rh_status status = RH_OK;
    if (type < 0 || block < 0 || H5Dread(dataset, type, block, space, H5P_DEFAULT, out) < 0)
        status = rh_i_h5_fail(RH_ERR_FORMAT, "cannot read %s in %s", array->name, file->path);
    if (status != RH_OK)
        name_missing_filter(dataset, array->name, file->path);
    rh_i_h5_close(block);
    rh_i_h5_close(space);
    rh_i_h5_close(type);
    rh_i_h5_unmute(printer);
    return status;
}
