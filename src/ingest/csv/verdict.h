/* Judging whether a table is read as it was meant. Every check ends in rh_i_verdict(), and is left
 * out where an option that it would name has been given. */
#ifndef RH_INGEST_CSV_VERDICT_H
#define RH_INGEST_CSV_VERDICT_H

#include "ingest/csv/table_state.h"

typedef enum rh_i_certainty {
    RH_I_SURE,     /* Nothing is said. */
    RH_I_DOUBTFUL, /* Another reading is likely too, and a warning names it. */
    RH_I_WRONG     /* The reading is almost surely not what was meant, and is refused. */
} rh_i_certainty;

/* Act on a certainty. The text gives the reason and the option; the first rows are added to it, as
 * they are read. */
rh_status rh_i_verdict(const rh_i_csv *table, rh_i_certainty certainty, const char *format, ...)
    RH_I_PRINTF(3, 4);

/* A pattern in fewer rows than this may be chance. */
enum { RH_I_MANY_ROWS = 10 };

/* Whether options say which columns are the ends; and where ids start, or that they are keys. */
bool rh_i_csv_has_given_ends(const rh_i_csv *table);
bool rh_i_csv_has_origin(const rh_i_csv *table);

/* Refuse edges that are in another format. file is the text past --skip-lines, and rows the part of
 * it that is data. */
rh_status rh_i_csv_check_format(const rh_i_csv *table, rh_i_bytes file, rh_i_bytes rows);

/* Judge a table of edges whose ends are chosen. Triples get their ends changed. */
rh_status rh_i_csv_check_edges(rh_i_csv *table, rh_i_bytes file);

/* Judge the first row of a shard of edges, once its count of rows is known. */
rh_status rh_i_csv_check_count_line(const rh_i_csv *table, int64_t rows);

/* What a table of edges with ragged rows seems to be, as a clause to end a message, or "". */
const char *rh_i_ragged_format(const rh_i_csv *table);

/* Judge the column of ids of any other table, or its lack of one. */
rh_status rh_i_csv_check_ids(const rh_i_csv *table);

/* Decide which columns hold lists of numbers. */
rh_status rh_i_csv_check_lists(rh_i_csv *table);

#endif
