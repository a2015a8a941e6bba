/* Reading the numeric datasets of any HDF5 file, whatever their layout, filters and byte order. */
#ifndef RH_FORMAT_H5_INPUT_H
#define RH_FORMAT_H5_INPUT_H

#include "base/buffer.h"

typedef struct rh_i_h5_input rh_i_h5_input;

typedef struct rh_i_h5_input_array {
    char *name;     /* Its path, without the leading slash. */
    rh_dtype dtype; /* RH_DTYPE_NONE for text, compounds and other things that cannot be read. */
    int ndim;       /* If above RH_MAX_ROW_DIMS + 1, shape is unset and it cannot be read. */
    int64_t shape[RH_MAX_ROW_DIMS + 1];
    /* NULL, or what is missing of the files that it refers to; it then has no dtype. */
    char *defect;
} rh_i_h5_input_array;

/* Whether a file has HDF5's signature. */
bool rh_i_is_hdf5(const char *path);

/* Open a file and list its datasets, in all groups and through links to other files, by name. A
 * file that another process is writing is refused, and none can start to. */
rh_status rh_i_h5_input_open(const char *path, rh_i_h5_input **out);
void rh_i_h5_input_close(rh_i_h5_input **file);

/* A dataset by index, or NULL past the end. */
const rh_i_h5_input_array *rh_i_h5_input_at(const rh_i_h5_input *file, size_t index);

/* Read positions first to first + count of axis 0 or 1, and all of every other axis, in C order
 * and this machine's byte order. A dataset of no dimensions is read whole. */
rh_status rh_i_h5_input_read(rh_i_h5_input *file, size_t index, int axis, int64_t first,
                             int64_t count, void *out);

#endif
