/* NumPy's files. */
#ifndef RH_INGEST_FORMATS_NPY_H
#define RH_INGEST_FORMATS_NPY_H

#include "array/task.h"
#include "ingest/model/input_graph.h"

#define RH_I_NPY_MAGIC "\x93NUMPY"

/* The array of the .npy file that takes up size raw bytes from offset on. */
rh_status rh_i_npy_open(rh_i_array *bytes, int64_t offset, int64_t size, const char *label,
                        rh_i_array **out);

/* Add the arrays of a .npz file to a list. They are unpacked to disk, which checks their CRCs. */
rh_status rh_i_npz_open(const rh_i_task *task, const char *path, rh_i_named_list *arrays);

#endif
