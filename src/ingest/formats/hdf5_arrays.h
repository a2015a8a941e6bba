/* The datasets of a user's HDF5 file. */
#ifndef RH_INGEST_FORMATS_HDF5_ARRAYS_H
#define RH_INGEST_FORMATS_HDF5_ARRAYS_H

#include "array/task.h"
#include "ingest/model/input_graph.h"

/* Add each numeric dataset to a list, with dots for the slashes of its path, and give notice of
 * the others. One whose link or storage leads nowhere is an rh_i_array_unreadable(). The arrays
 * read from the file. */
rh_status rh_i_hdf5_arrays_open(const rh_i_task *task, const char *path, rh_i_named_list *arrays);

#endif
