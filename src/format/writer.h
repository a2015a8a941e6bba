/* Writing the files of a data set into a folder, all of them at once and each array in order. */
#ifndef RH_FORMAT_WRITER_H
#define RH_FORMAT_WRITER_H

#include <rankhop/schema.h>

#include "format/manifest.h"

typedef struct rh_i_writer rh_i_writer;

/* Touches no file. folder, the schema, with its counts filled in, and method are borrowed. */
rh_status rh_i_writer_create(const char *folder, const rh_schema *schema, const char *method,
                             int64_t cut_edges, rh_i_writer **out);
void rh_i_writer_destroy(rh_i_writer **writer);

/* The bytes that are to be appended. */
size_t rh_i_writer_bytes(const rh_i_writer *writer);

/* The element type and row size of an array. */
const rh_i_stored *rh_i_writer_array(const rh_i_writer *writer, rh_i_slot slot);

/* About how much memory a writer takes for each part, when types have so many arrays in all. */
size_t rh_i_writer_part_memory(size_t arrays);

/* Each file, RH_I_META's included, is started, has every array but the schema filled, and is
 * finished, which syncs it. */
rh_status rh_i_writer_start(rh_i_writer *writer, int part);
rh_status rh_i_writer_append(rh_i_writer *writer, int part, rh_i_slot slot, const void *data,
                             size_t bytes);
rh_status rh_i_writer_finish(rh_i_writer *writer, int part);

/* Creating an HDF5 file whose datasets are laid out but empty.
 *
 * Their bytes are then written straight to the file. So any number of files fill at once without
 * staying open, and a full disk is met outside HDF5, which cannot close a file after that. */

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

/* Writing one array to a file of its own, a piece at a time. */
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
