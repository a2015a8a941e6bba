/* Working out how a table is laid out, from its first rows. */
#ifndef RH_INGEST_CSV_DIALECT_H
#define RH_INGEST_CSV_DIALECT_H

#include "ingest/text/text.h"

/* What is known beforehand. */
typedef struct rh_i_hints {
    char separator;       /* Or 0. */
    const char *header;   /* "yes", "no" or NULL. */
    bool has_titles;      /* Whether lines above the table may be taken for a title. */
    size_t least_columns; /* 1 or 2. */
    /* Whether count texts are the names that a header of this table would have. */
    bool (*are_names)(const void *user, char *const *texts, int count);
    const void *user;
} rh_i_hints;

typedef struct rh_i_dialect {
    int count;           /* Columns; 0 if there is neither a row nor a header. */
    int needed;          /* Those that a row must have: all but empty ones at the end. */
    char **names;        /* count of them, or NULL without a header. */
    int64_t header_line; /* Or 0. */
    int64_t titles;      /* Lines skipped above the table, comments and blanks aside. */
    int64_t comments;    /* Comments skipped there. */
    int64_t blank_rows;  /* Rows of bare separators right above the data, under no header row. */
} rh_i_dialect;

/* Set the separator of text, and leave it at the first row of data. The caller frees dialect, also
 * after a failure. */
rh_status rh_i_dialect_find(rh_i_text *text, const rh_i_hints *hints, rh_i_dialect *dialect);
void rh_i_dialect_free(rh_i_dialect *dialect);

/* The separator that --separator calls by a name, and the reverse. */
char rh_i_separator_named(const char *name);
const char *rh_i_separator_name(char separator);

/* The fields up to the last that is not empty. */
size_t rh_i_record_filled(const rh_i_record *record);

#endif
