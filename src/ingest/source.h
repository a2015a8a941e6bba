/* One file, opened as whatever its first bytes say that it is. */
#ifndef RH_INGEST_SOURCE_H
#define RH_INGEST_SOURCE_H

#include "ingest/sparse.h"

typedef enum rh_i_source_kind {
    RH_I_SOURCE_TABLE,  /* stream is still to be read. */
    RH_I_SOURCE_ARRAYS, /* arrays; a lone one with no name of its own takes stem. */
    RH_I_SOURCE_MATRIX  /* matrix. */
} rh_i_source_kind;

typedef struct rh_i_source {
    rh_i_source_kind kind;
    char *path;
    char *stem;         /* The file's name without its folder and endings. */
    const char *member; /* What followed the colon of PATH:MEMBER, or NULL. */
    rh_i_stream stream;
    rh_i_named_list arrays;
    rh_i_sparse matrix;
} rh_i_source;

/* The caller closes the source, also after a failure. */
rh_status rh_i_source_open(const rh_i_task *task, const char *path, rh_i_source *source);
void rh_i_source_close(rh_i_source *source);

/* The one array that a source other than a table stands for: its member if it names one, or else
 * its only array or the one called name, which may be NULL. A matrix is made dense. */
rh_status rh_i_source_array(const rh_i_source *source, const char *name, rh_i_array **out);

#endif
