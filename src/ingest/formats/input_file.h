/* One file, opened as whatever its first bytes say that it is. */
#ifndef RH_INGEST_FORMATS_INPUT_FILE_H
#define RH_INGEST_FORMATS_INPUT_FILE_H

#include "ingest/formats/sparse.h"

typedef enum rh_i_input_file_kind {
    RH_I_FILE_TABLE,  /* stream is still to be read. */
    RH_I_FILE_ARROW,  /* Parquet or Arrow, which the library does not decode. */
    RH_I_FILE_ARRAYS, /* arrays; a lone one with no name of its own takes stem. */
    RH_I_FILE_MATRIX  /* matrix. */
} rh_i_input_file_kind;

typedef struct rh_i_input_file {
    rh_i_input_file_kind kind;
    char *path;
    char *stem;         /* The file's name without its folder and endings. */
    const char *member; /* What followed the colon of PATH:MEMBER, or NULL. */
    rh_i_stream stream;
    rh_i_named_list arrays;
    rh_i_array *skipped; /* One that could not be read, or NULL. */
    rh_i_sparse matrix;
} rh_i_input_file;

/* The caller closes the source, also after a failure. */
rh_status rh_i_input_file_open(const rh_i_task *task, const char *path, rh_i_input_file *source);
/* The same for a file with no header, whose layout --raw gives. */
rh_status rh_i_input_file_open_raw(const rh_i_task *task, const char *path, const char *layout,
                                   rh_i_input_file *source);
void rh_i_input_file_close(rh_i_input_file *source);

/* The one array that a source other than a table stands for: its member if it names one, or else
 * its only array or the one called name, which may be NULL. A matrix is made dense. */
rh_status rh_i_input_file_array(const rh_i_input_file *source, const char *name, rh_i_array **out);

#endif
