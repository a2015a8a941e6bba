#include "format/h5_sources.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAX_DEPTH = 8 }; /* Of virtual datasets whose sources are virtual. */

rh_status rh_i_h5_lock(const char *path, int *descriptor)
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
    rh_status status = rh_i_h5_lock(path, &descriptor);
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

rh_status rh_i_h5_check_sources(hid_t dataset)
{
    return check_dataset(dataset, 0);
}
