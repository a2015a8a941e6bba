/* Arrays whose elements lie side by side, in memory or in a file. */
#ifndef RH_INGEST_STORED_H
#define RH_INGEST_STORED_H

#include "ingest/array.h"

typedef struct rh_i_layout {
    rh_dtype dtype;
    int ndim; /* Of the whole array. */
    int64_t shape[RH_MAX_ROW_DIMS + 1];
    bool fortran; /* The first index varies fastest. */
    bool swapped; /* The bytes are in the other order than this machine's. */
} rh_i_layout;

/* The size of the whole array; RH_ERR_LIMIT if an extent is negative or absurd. */
rh_status rh_i_layout_bytes(const rh_i_layout *layout, int64_t *bytes);

/* A head for a layout that rh_i_layout_bytes() accepts. */
rh_i_array rh_i_layout_head(const rh_i_layout *layout);

/* These two give raw bytes, as rows of one RH_UINT8, or NULL for RH_ERR_NOMEM. The memory is
 * borrowed; the descriptor is handed over, also on failure. */
rh_i_array *rh_i_memory_bytes(const char *label, const void *data, int64_t size);
rh_i_array *rh_i_file_bytes(const char *label, int descriptor, int64_t size);

/* The array that raw bytes hold from offset on. label may be NULL. */
rh_status rh_i_stored_open(rh_i_array *bytes, int64_t offset, const rh_i_layout *layout,
                           const char *label, rh_i_array **out);

/* Read exactly size bytes. */
rh_status rh_i_read_at(int descriptor, const char *label, int64_t offset, size_t size, void *out);

#endif
