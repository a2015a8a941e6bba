/* Text formats that would parse as a table, but are not a list of edges. */
#ifndef RH_INGEST_CSV_OTHER_FORMATS_H
#define RH_INGEST_CSV_OTHER_FORMATS_H

#include "base/buffer.h"

typedef struct rh_i_other_format {
    const char *name;
    const char *advice; /* How to get its graph read. */
    bool is_in_rows;    /* The pattern is for the first rows of data, and not the file's start. */
    const char *pattern;
} rh_i_other_format;

/* The format of a file, or NULL. rows is the part of it that would be read as data. */
rh_status rh_i_other_format_find(rh_i_bytes file, rh_i_bytes rows, const rh_i_other_format **out);

#endif
