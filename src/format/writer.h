/* Writing the files of a data set into a folder, all of them at once and each array in order.
 * Several processes can share the work: each has a writer of its own, made from the same arguments,
 * and every file is written by exactly one of them. */
#ifndef RH_FORMAT_WRITER_H
#define RH_FORMAT_WRITER_H

#include "format/output.h"
#include "format/revision.h"

typedef struct rh_i_writer rh_i_writer;

/* Touches no file. The data set takes the output's id. The output, the schema, with its counts
 * filled in, and method are borrowed. Only meta.h5 records method and cut_edges. */
rh_status rh_i_writer_create(const rh_i_output *output, const rh_schema *schema, const char *method,
                             int64_t cut_edges, rh_i_writer **out);
void rh_i_writer_destroy(rh_i_writer **writer);

/* Before any file is started: write only what is new, and keep all else of base. The two schemas
 * may differ only in attributes and sets. Starting a part then links its files of base into the
 * folder, and starting RH_I_META fills it. base is borrowed; for RH_I_META its books are loaded.
 * See also rh_i_output_set_base(). */
rh_status rh_i_writer_revise(rh_i_writer *writer, const rh_dataset *base, rh_i_is_new_fn is_new,
                             const void *user);

/* Whether some file of base had to be copied, as it could not be linked. */
bool rh_i_writer_has_copied(const rh_i_writer *writer);

/* The bytes that are to be appended, to all the files. */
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

#endif
