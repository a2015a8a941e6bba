/* Sparse matrices, from SciPy's .npz files and from Matrix Market. */
#ifndef RH_INGEST_FORMATS_SPARSE_H
#define RH_INGEST_FORMATS_SPARSE_H

#include "ingest/model/staging.h"
#include "ingest/text/stream.h"

/* Zeroed means empty. It owns one reference to each array. */
typedef struct rh_i_sparse {
    int64_t extents[2];
    rh_i_array *indexes[2]; /* The row and column of each entry: RH_INT64, checked when read. */
    rh_i_array *values;     /* NULL for a pattern. The whole matrix, if indexes are NULL. */
} rh_i_sparse;

/* Whether the arrays of a .npz file are those of a sparse matrix. */
bool rh_i_is_scipy(const rh_i_named_list *arrays);

/* The caller of these two frees the matrix, also after a failure. */
rh_status rh_i_scipy_read(const rh_i_task *task, const char *path, const rh_i_named_list *arrays,
                          rh_i_sparse *matrix);
rh_status rh_i_market_read(rh_i_stream *stream, rh_i_sparse *matrix);

/* Add each entry as an edge from its row to its column, and its value as "edge_weight". */
rh_status rh_i_sparse_add_edges(rh_i_staging *staging, const char *type, const rh_i_sparse *matrix);

/* The dense matrix. Repeated entries add up, and those of a pattern are float32 ones. */
rh_status rh_i_sparse_to_dense(const rh_i_task *task, const rh_i_sparse *matrix, rh_i_array **out);

void rh_i_sparse_free(rh_i_sparse *matrix);

#endif
