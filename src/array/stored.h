/* Arrays whose elements lie side by side, in memory or in a file. */
#ifndef RH_ARRAY_STORED_H
#define RH_ARRAY_STORED_H

#include "array/array.h"

typedef struct rh_i_storage {
    rh_dtype dtype;
    int ndim; /* Of the whole array. */
    int64_t shape[RH_MAX_ROW_DIMS + 1];
    bool fortran; /* The first index varies fastest. */
    bool swapped; /* The bytes are in the other order than this machine's. */
} rh_i_storage;

/* The size of the whole array; RH_ERR_LIMIT if an extent is negative or absurd. */
rh_status rh_i_storage_bytes(const rh_i_storage *storage, int64_t *bytes);

/* A head for a storage that rh_i_storage_bytes() accepts. */
rh_i_array rh_i_storage_head(const rh_i_storage *storage);

/* These two give raw bytes, as rows of one RH_UINT8, or NULL for RH_ERR_NOMEM. The memory is
 * borrowed; the descriptor is handed over, also on failure. */
rh_i_array *rh_i_memory_bytes(const char *label, const void *data, int64_t size);
rh_i_array *rh_i_file_bytes(const char *label, int descriptor, int64_t size);

/* The array that raw bytes hold from offset on. label may be NULL. */
rh_status rh_i_stored_open(rh_i_array *bytes, int64_t offset, const rh_i_storage *storage,
                           const char *label, rh_i_array **out);

/* Of such an array in Fortran order: some columns of some rows, in C order. */
rh_status rh_i_fortran_read(rh_i_array *head, int64_t first, size_t count, size_t column,
                            size_t columns, char *out);

/* Stands for an array that cannot be read: read is NULL, and the label is the cause. */
rh_i_array *rh_i_array_unreadable(const char *cause);

#endif
