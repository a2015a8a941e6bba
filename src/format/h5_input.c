#include "format/h5_input.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "format/h5.h"

/* The files behind a user's dataset. Where one is missing, short or still being written, HDF5 gives
 * zeros and no error. */

enum { MAX_DEPTH = 8 }; /* Of virtual datasets whose sources are virtual. */

/* Take the shared lock that HDF5's readers take, on a descriptor that the caller closes unless it
 * is -1. RH_ERR_IO if a writer holds the file. A file system without locks cannot tell. */
static rh_status h5_lock(const char *path, int *descriptor)
{
    *descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (*descriptor >= 0 && flock(*descriptor, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK)
        return rh_i_fail(RH_ERR_IO,
                         "%s is open for writing, so it may be incomplete; close it first", path);
    return RH_OK;
}

static rh_status check_unlocked(const char *path)
{
    int descriptor = -1;
    rh_status status = h5_lock(path, &descriptor);
    if (descriptor >= 0)
        close(descriptor);
    return status;
}

/* The path of name, in the folder of the file at origin unless it is absolute. */
static const char *beside(const char *origin, const char *name, char path[2 * PATH_MAX])
{
    const char *slash = name[0] == '/' ? NULL : strrchr(origin, '/');
    snprintf(path, (size_t)2 * PATH_MAX, "%.*s%s", slash ? (int)(slash - origin + 1) : 0, origin,
             name);
    return path;
}

static rh_status check_external(hid_t dataset, hid_t storage, const char *origin)
{
    hid_t space = H5Dget_space(dataset);
    hid_t type = H5Dget_type(dataset);
    hsize_t left = (hsize_t)H5Sget_simple_extent_npoints(space) * H5Tget_size(type);
    rh_i_h5_close(type);
    rh_i_h5_close(space);
    for (int i = 0; left > 0 && i < H5Pget_external_count(storage); i++) {
        char name[PATH_MAX] = "";
        char path[2 * PATH_MAX];
        struct stat about;
#if H5_VERSION_GE(2, 0, 0)
        HDoff_t offset = 0;
#else
        off_t offset = 0;
#endif
        hsize_t bytes = 0;
        H5Pget_external(storage, (unsigned)i, sizeof name - 1, name, &offset, &bytes);
        bytes = rh_i_min(bytes, left);
        left -= bytes;
        if (stat(beside(origin, name, path), &about) != 0 || about.st_size < offset ||
            (hsize_t)(about.st_size - offset) < bytes)
            return rh_i_fail(RH_ERR_NOT_FOUND,
                             "its values are in %s, which is missing or too short", path);
    }
    return RH_OK;
}

/* In the names of a virtual mapping, %% stands for %. False if %b numbers the sources, since the
 * dataset then ends with the last that exists. */
static bool unescape(char *name)
{
    for (char *at = name; (at = strchr(at, '%')); at++) {
        if (at[1] != '%')
            return false;
        memmove(at, at + 1, strlen(at));
    }
    return true;
}

/* As HDF5 looks for it: an absolute name as it is, and then its last step, or a relative name,
 * beside the virtual file and in the current folder. */
static const char *find_source(const char *origin, const char *name, char path[2 * PATH_MAX])
{
    if (strcmp(name, ".") == 0)
        return origin;
    if (name[0] == '/' && access(name, F_OK) == 0)
        return name;
    const char *relative = name[0] == '/' ? strrchr(name, '/') + 1 : name;
    return access(beside(origin, relative, path), F_OK) == 0 ? path : relative;
}

/* With the properties that HDF5 will use, so that this fails if that would. NULL is the dataset's
 * own file. */
static hid_t open_source(hid_t dataset, const char *path)
{
    hid_t own = H5Iget_file_id(dataset);
    if (!path)
        return own;
    hid_t properties = H5Fget_access_plist(own);
    hid_t file = H5Fopen(path, H5F_ACC_RDONLY, properties);
    rh_i_h5_close(properties);
    rh_i_h5_close(own);
    return file;
}

/* Whether a source has all that a mapping takes from it. */
static bool covers(hid_t source, hid_t storage, size_t index)
{
    hsize_t shape[H5S_MAX_RANK];
    hsize_t start[H5S_MAX_RANK];
    hsize_t end[H5S_MAX_RANK];
    int ndim = rh_i_h5_shape(source, shape);
    hid_t space = H5Dget_space(source);
    hid_t taken = H5Pget_virtual_srcspace(storage, index);
    hid_t filled = H5Pget_virtual_vspace(storage, index);
    hssize_t wanted = H5Sget_select_npoints(filled); /* Negative if unlimited. */
    bool enough = ndim >= 0 && wanted <= H5Sget_simple_extent_npoints(space);
    if (enough && wanted > 0 && H5Sget_select_type(taken) == H5S_SEL_HYPERSLABS) {
        enough = H5Sget_simple_extent_ndims(taken) == ndim &&
                 H5Sget_select_bounds(taken, start, end) >= 0;
        for (int i = 0; enough && i < ndim; i++)
            enough = end[i] < shape[i];
    }
    rh_i_h5_close(filled);
    rh_i_h5_close(taken);
    rh_i_h5_close(space);
    return enough;
}

/* Check the dataset's own file, its external raw storage, and the sources of a virtual one.
 * RH_ERR_NOT_FOUND if some of the data is missing; RH_ERR_IO as above. */
static rh_status check_dataset(hid_t dataset, int depth);

static rh_status check_mapping(hid_t dataset, hid_t storage, size_t index, const char *origin,
                               int depth)
{
    char file_name[PATH_MAX] = "";
    char name[PATH_MAX] = "";
    char found[2 * PATH_MAX];
    H5Pget_virtual_filename(storage, index, file_name, sizeof file_name - 1);
    H5Pget_virtual_dsetname(storage, index, name, sizeof name - 1);
    if (!unescape(file_name) || !unescape(name))
        return RH_OK;
    const char *path = find_source(origin, file_name, found);
    rh_status status = check_unlocked(path);
    if (status != RH_OK)
        return status;
    hid_t file = open_source(dataset, path == origin ? NULL : path);
    hid_t source = file >= 0 ? H5Dopen2(file, name, H5P_DEFAULT) : H5I_INVALID_HID;
    status = source >= 0 && covers(source, storage, index)
                 ? check_dataset(source, depth + 1)
                 : rh_i_fail(RH_ERR_NOT_FOUND,
                             "it is virtual, and its source '%s' in %s is missing or too short",
                             name, path == origin ? origin : file_name);
    rh_i_h5_close(source);
    rh_i_h5_close(file);
    return status;
}

static rh_status check_dataset(hid_t dataset, int depth)
{
    char origin[PATH_MAX] = "";
    if (depth > MAX_DEPTH)
        return rh_i_fail(RH_ERR_NOT_FOUND, "it is virtual, and its sources go over %d deep",
                         MAX_DEPTH);
    H5Fget_name(dataset, origin, sizeof origin - 1);
    hid_t storage = H5Dget_create_plist(dataset);
    size_t mappings = 0;
    rh_status status = storage >= 0 ? check_unlocked(origin)
                                    : rh_i_h5_fail(RH_ERR_NOT_FOUND, "its layout cannot be read");
    if (status == RH_OK)
        status = check_external(dataset, storage, origin);
    if (status == RH_OK && H5Pget_layout(storage) == H5D_VIRTUAL)
        H5Pget_virtual_count(storage, &mappings);
    for (size_t i = 0; status == RH_OK && i < mappings; i++)
        status = check_mapping(dataset, storage, i, origin, depth);
    rh_i_h5_close(storage);
    return status;
}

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
    rh_status status = dataset < 0 ? RH_ERR_NOT_FOUND : check_dataset(dataset, 0);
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
    rh_status status = file->path ? h5_lock(path, &file->lock) : RH_ERR_NOMEM;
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
