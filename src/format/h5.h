/* What every use of HDF5 shares: silence, errors, element types and opening files. */
#ifndef RH_FORMAT_H5_H
#define RH_FORMAT_H5_H

#include <hdf5.h>

#include "base/memory.h"

/* The caller's own way of printing HDF5's errors. */
typedef struct rh_i_h5_printer {
    bool saved;
    H5E_auto2_t print;
    void *data;
} rh_i_h5_printer;

/* Every call of HDF5 stands between these two. */
rh_i_h5_printer rh_i_h5_mute(void);
void rh_i_h5_unmute(rh_i_h5_printer printer);

/* Fail with a message that ends in the cause that HDF5 gives, if its latest call failed. */
rh_status rh_i_h5_fail(rh_status status, const char *format, ...) RH_I_PRINTF(2, 3);

/* Close an id of any kind, unless it is invalid. */
void rh_i_h5_close(hid_t id);

/* A new type for these elements, in memory and in files. */
hid_t rh_i_h5_type(rh_dtype dtype);

/* Elements that HDF5 lacks are stored as integers, and named by this attribute of the dataset. */
#define RH_I_H5_TYPE_TAG "dtype"

/* The type that elements are stored as: such an integer, or else their own. */
rh_dtype rh_i_h5_stored_as(rh_dtype dtype);

/* The elements of a dataset, in either byte order, or RH_DTYPE_NONE. */
rh_dtype rh_i_h5_dtype(hid_t dataset);

/* New file access properties for a plain descriptor that takes no locks. */
hid_t rh_i_h5_access(void);

/* Keep little of an open file's metadata in memory. By default HDF5 keeps up to 32 MiB of it, which
 * takes many times that once decoded, though each array of a data set is visited only once. */
void rh_i_h5_limit_cache(hid_t file);

/* Open a file for reading: RH_ERR_IO if the system refuses, RH_ERR_FORMAT if HDF5 does. */
rh_status rh_i_h5_open(const char *path, hid_t *out);

/* Open a dataset without following links to other files. */
hid_t rh_i_h5_open_dataset(hid_t file, const char *name);

/* The dimensions of a dataset, or -1. shape takes up to H5S_MAX_RANK extents. */
int rh_i_h5_shape(hid_t dataset, hsize_t *shape);

/* Read an attribute that holds one integer, or one text of a fixed length below size. */
bool rh_i_h5_read_number(hid_t object, const char *name, int64_t *out);
bool rh_i_h5_read_text(hid_t object, const char *name, char *out, size_t size);

/* A name as one step of an HDF5 path: '/', '%' and a leading '.' become %XX. To be freed; NULL for
 * RH_ERR_NOMEM. */
char *rh_i_h5_escape(const char *name);

#endif
