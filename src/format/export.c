#include "format/export.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/dtype.h"
#include "format/disk.h"
#include "format/h5.h"
#include "format/skeleton.h"
#include "util/npy_header.h"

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
