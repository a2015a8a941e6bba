/* Creating an HDF5 file whose datasets are laid out but empty.
 *
 * Their bytes are then written straight to the file. So any number of files fill at once without
 * staying open, and a full disk is met outside HDF5, which cannot close a file after that. */
#ifndef RH_FORMAT_SKELETON_H
#define RH_FORMAT_SKELETON_H

#include "format/manifest.h"

/* An attribute of the root group: text, or if that is NULL, number. */
typedef struct rh_i_label {
    const char *name;
    const char *text;
    int64_t number;
} rh_i_label;

/* Create the file, and give each array's offset in it, a multiple of 64. After a failure the caller
 * removes the file. */
rh_status rh_i_skeleton_write(const char *path, const rh_i_label *labels, size_t label_count,
                              const rh_i_stored *arrays, size_t array_count, int64_t *offsets);

#endif
