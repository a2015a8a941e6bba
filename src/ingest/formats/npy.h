/* NumPy's files. */
#ifndef RH_INGEST_FORMATS_NPY_H
#define RH_INGEST_FORMATS_NPY_H

#include "array/spill.h"
#include "ingest/model/input_graph.h"

#define RH_I_NPY_MAGIC "\x93NUMPY"

/* The array of the .npy file that takes up size raw bytes from offset on. RH_ERR_UNSUPPORTED if it
 * is sound, but not of plain numbers or text. */
rh_status rh_i_npy_open(const rh_i_task *task, rh_i_array *bytes, int64_t offset, int64_t size,
                        const char *label, rh_i_array **out);

/* Gives the next bytes of a file. Only at the end is got less than size. */
typedef rh_status (*rh_i_read_fn)(void *from, void *out, size_t size, size_t *got);

/* Append a .npy file to a spill, reading at most a block more than its header announces. It fails
 * as rh_i_npy_open() would, and for RH_ERR_UNSUPPORTED appends nothing. */
rh_status rh_i_npy_unpack(rh_i_read_fn read, void *from, const char *label, rh_i_spill *spill);

/* Add the arrays of a .npz file to a list, with rh_i_array_unreadable() for those that are not of
 * plain numbers or text. They are unpacked to disk, which checks their CRCs. */
rh_status rh_i_npz_open(const rh_i_task *task, const char *path, rh_i_named_list *arrays);

#endif
