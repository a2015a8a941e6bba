/* Loading a data set. rh_dataset_open() reads the schema alone. */
#ifndef RH_FORMAT_DATASET_H
#define RH_FORMAT_DATASET_H

#include <rankhop/dataset.h>

#include "format/manifest.h"

enum { RH_I_NEWEST_FORMAT = 2, RH_I_LABEL_SIZE = 32 };

/* Flags for loading. */
enum {
    RH_I_LOAD_MAPPED = 1,    /* Map the file where its layout allows. */
    RH_I_LOAD_STRUCTURE = 2, /* Only ids, offsets and sources; every other array stays NULL. */
    RH_I_LOAD_CHECKED = 4    /* Check every array, even if it is mapped. */
};

struct rh_dataset {
    char *path;
    rh_dataset_info info;
    rh_schema *schema;
    rh_i_book *books; /* By node type; NULL until loaded. */
    rh_part_info *parts;
    rh_i_manifest meta_manifest, part_manifest;
    char id[RH_I_LABEL_SIZE];
    /* The id in the parts' own files. While it stays, so does the place of every node and edge. */
    char parts_id[RH_I_LABEL_SIZE];
    const rh_i_origin *origins; /* By array of part_manifest; NULL unless it was revised. */
    char method[RH_I_LABEL_SIZE];
    rh_i_arena *arena;
};

static inline rh_i_origin rh_i_dataset_origin(const rh_dataset *dataset, size_t index)
{
    return dataset->origins ? dataset->origins[index] : (rh_i_origin){RH_I_OWN_FILE, index};
}

/* Load the books. Mapped or not, every entry is checked to be a place that exists. */
rh_status rh_i_dataset_load_books(rh_dataset *dataset, unsigned flags);

/* Load a part, which borrows the schema. The books must be loaded. No file stays open.
 * Errors are RH_ERR_IO or RH_ERR_FORMAT, naming the file, or RH_ERR_NOMEM. */
rh_status rh_i_dataset_load_part(const rh_dataset *dataset, int number, unsigned flags,
                                 rh_i_part **out);

/* Map one array of a part where its layout allows, else read it, and check its checksum alone. */
rh_status rh_i_dataset_map_array(const rh_dataset *dataset, int part, rh_i_slot slot,
                                 rh_i_arena **arena, const void **out);

/* RH_OK if fault is NULL; else RH_ERR_FORMAT, saying that a type in a part or RH_I_META has it. */
rh_status rh_i_dataset_fault(const rh_dataset *dataset, int part, int type, const char *fault);

/* Told of each part that has been verified; a failure ends the work. */
typedef rh_status (*rh_i_verified_fn)(void *user, int parts_done, int part_count);

/* rh_dataset_verify() for a data set whose books are loaded. verified may be NULL. */
rh_status rh_i_dataset_verify(const rh_dataset *dataset, rh_i_verified_fn verified, void *user);

/* Whether a path is the folder of a data set, of any version, whole or damaged. */
bool rh_i_is_dataset(const char *path);

#endif
