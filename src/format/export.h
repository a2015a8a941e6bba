/* Writing one array to a file of its own, a piece at a time. */
#ifndef RH_FORMAT_EXPORT_H
#define RH_FORMAT_EXPORT_H

#include <rankhop/schema.h>

typedef struct rh_i_export rh_i_export;

/* Start a temporary file beside path, for attr->type->count rows. path ends in .npy, or in .h5 or
 * .hdf5 for one dataset of the attribute's name; else RH_ERR_ARGUMENT. bfloat16, which .npy lacks,
 * is written there as float32. attr is borrowed. */
rh_status rh_i_export_begin(const char *path, const rh_attr_info *attr, rh_i_export **out);

/* Add the next count rows. */
rh_status rh_i_export_append(rh_i_export *file, const void *rows, size_t count);

/* After the last row, sync the file and rename it to its path. */
rh_status rh_i_export_publish(rh_i_export *file);

/* Free it, removing the file unless it was published. Keeps this thread's message. */
void rh_i_export_destroy(rh_i_export **file);

#endif
