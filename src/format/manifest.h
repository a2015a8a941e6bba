/* Which files a data set has and which arrays each holds, in order. Writing and reading both follow
 * this one list. */
#ifndef RH_FORMAT_MANIFEST_H
#define RH_FORMAT_MANIFEST_H

#include "format/part.h"

/* Stands for meta.h5 where a part's number is wanted. */
enum { RH_I_META = -1 };

/* The names of the root group's attributes, and of the last dataset of every file. */
#define RH_I_LABEL_FORMAT "format"
#define RH_I_LABEL_VERSION "format_version"
#define RH_I_LABEL_ID "id"
#define RH_I_LABEL_PART "part"
#define RH_I_LABEL_METHOD "method"
#define RH_I_LABEL_CUT "cut_edges"
#define RH_I_LABEL_PARTS_ID "parts_id"
#define RH_I_FORMAT_NAME "rankhop"
#define RH_I_CHECKSUMS "checksums"
#define RH_I_SCHEMA_ARRAY "schema"

/* This order is that of the checksums, and so belongs to the format. */
typedef enum rh_i_content {
    RH_I_PACKED_SCHEMA,
    RH_I_BOOK,
    RH_I_IDS,
    RH_I_OFFSETS,
    RH_I_SOURCES,
    RH_I_DIRECTORY,
    RH_I_ATTR,
    RH_I_SET_IDS,
    RH_I_SET_POSITIONS,
    RH_I_KEY_OFFSETS,
    RH_I_KEY_TEXT,
    RH_I_INDEX_OFFSETS,
    RH_I_INDEX_TEXT,
    RH_I_INDEX_IDS,
    RH_I_ORIGINS
} rh_i_content;

typedef struct rh_i_slot {
    int type;
    rh_i_content content;
    int member; /* The index of an attribute or a set; else 0. */
} rh_i_slot;

/* An HDF5 dataset. */
typedef struct rh_i_stored {
    const char *path;
    rh_dtype dtype;
    int64_t rows;
    int ndim; /* Of one row. */
    const int64_t *shape;
    size_t row_bytes;
    rh_i_slot slot;
} rh_i_stored;

static inline size_t rh_i_stored_bytes(const rh_i_stored *array)
{
    return (size_t)array->rows * array->row_bytes;
}

/* An array with one number in each row. */
static inline rh_i_stored rh_i_stored_list(const char *path, rh_dtype dtype, int64_t rows)
{
    return (rh_i_stored){
        .path = path, .dtype = dtype, .rows = rows, .row_bytes = rh_dtype_size(dtype)};
}

static inline rh_dtype rh_i_id_dtype(bool wide)
{
    return wide ? RH_UINT64 : RH_UINT32;
}

/* Where one array of every part is. Revising a data set leaves its files as they are, and adds one
 * for each part, with the arrays that are new. */
typedef struct rh_i_origin {
    uint64_t file;  /* RH_I_OWN_FILE, or the id of the revision that added the file. */
    uint64_t index; /* Among that file's checksums. */
} rh_i_origin;

enum { RH_I_OWN_FILE = 0 };

/* The last array of a revised meta.h5: an origin for each of count arrays. */
rh_i_stored rh_i_stored_origins(const rh_schema *schema, size_t count);

/* The arrays of meta.h5, or those that every part has, by rising slot. Their rows are unset. */
typedef struct rh_i_manifest {
    const rh_schema *schema;
    size_t schema_bytes; /* The caller sets this for meta.h5. */
    size_t count;
    rh_i_stored *arrays;
} rh_i_manifest;

/* The schema's counts must be filled in. The caller frees out, also after a failure. */
rh_status rh_i_manifest_of_meta(const rh_schema *schema, rh_i_manifest *out);
rh_status rh_i_manifest_of_parts(const rh_schema *schema, rh_i_manifest *out);
void rh_i_manifest_free(rh_i_manifest *manifest);

/* Append the origins of count arrays to the manifest of meta.h5. */
rh_status rh_i_manifest_add_origins(rh_i_manifest *meta, size_t count);

/* The index of a slot that the manifest has. */
size_t rh_i_manifest_find(const rh_i_manifest *manifest, rh_i_slot slot);

/* An array as it is in one file. */
rh_i_stored rh_i_manifest_at(const rh_i_manifest *manifest, size_t index, int part);

/* The bytes in all the arrays of one file. */
size_t rh_i_manifest_bytes(const rh_i_manifest *manifest, int part);

/* The path of a part's file, or of meta.h5. To be freed; NULL for RH_ERR_NOMEM. */
char *rh_i_manifest_file(const char *folder, int part);

/* Likewise of the file that an origin names. */
char *rh_i_manifest_origin_file(const char *folder, int part, uint64_t file);

/* Whether a name in a folder is one that a data set's file can have. */
bool rh_i_is_dataset_file(const char *name);

#endif
