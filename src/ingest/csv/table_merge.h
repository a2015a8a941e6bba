/* Making one table of the rows that each rank of a group has read. */
#ifndef RH_INGEST_CSV_TABLE_MERGE_H
#define RH_INGEST_CSV_TABLE_MERGE_H

#include "ingest/csv/table_state.h"

/* These three travel between ranks, and so hold no pointer that is not NULL. */

/* What a row can change about the reading of the rows after it. */
typedef struct rh_i_column_decision {
    rh_i_use use;
    rh_i_value_kind kind;
    rh_i_style style;
    rh_i_arrow_type type;
    bool takes_integers;
    bool has_reals;
} rh_i_column_decision;

enum { RH_I_REASON_SIZE = 96 };

/* The other fields of a column that its rows change. Zeroed stands for no rows. */
typedef struct rh_i_column_totals {
    rh_i_column_decision decision;
    int64_t first_real, missing, inexact_line;
    bool is_rounded, passes_int64, has_no_value, has_padded_keys;
    rh_i_spelling spelling;
    char dropped[RH_I_REASON_SIZE];
} rh_i_column_totals;

typedef struct rh_i_table_totals {
    int64_t rows;
    int64_t words; /* Those added to the staging area, as are the next two. */
    size_t unstored_words, unstored_bytes;
    rh_i_skip_counts skipped;
    bool has_shards;    /* With columns. */
    int64_t blank_rows; /* Below the last of those. */
} rh_i_table_totals;

rh_i_column_totals rh_i_column_totals_of(const rh_i_csv_column *column);

/* start has the counts of the staging area's words before the table was begun. */
rh_i_table_totals rh_i_table_totals_of(const rh_i_csv *table, const rh_i_table_totals *start);

/* Go on from what earlier rows have decided. */
void rh_i_column_assume(rh_i_csv_column *column, const rh_i_column_decision *decision);

/* Whether rows that were read from assumed to reached would have been read alike after earlier. */
bool rh_i_column_follows(const rh_i_column_totals *earlier, const rh_i_column_decision *assumed,
                         const rh_i_column_decision *reached);

/* Add the rows that follow, from first_row on. */
void rh_i_column_totals_add(rh_i_column_totals *sum, const rh_i_column_totals *more,
                            int64_t first_row);
void rh_i_table_totals_add(rh_i_table_totals *sum, const rh_i_table_totals *more);

typedef struct rh_i_table_merge {
    rh_i_table_totals totals; /* Of all ranks. */
    rh_i_table_totals before; /* Of those before this one. */
    int column_count;
    rh_i_column_totals *columns;
} rh_i_table_merge;

/* Give a table the totals of all ranks, and number its words and classes as they all do. It is then
 * ready to be finished. Collective. */
rh_status rh_i_csv_merge(rh_i_csv *table, const rh_i_table_totals *start,
                         const rh_i_table_merge *merge);

#endif
