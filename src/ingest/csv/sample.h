/* The first rows of a table, kept for judging what the table is. */
#ifndef RH_INGEST_CSV_SAMPLE_H
#define RH_INGEST_CSV_SAMPLE_H

#include "ingest/text/text.h"

enum { RH_I_SAMPLE_COLUMNS = 64, RH_I_SHOWN_ROWS = 3, RH_I_SHOWN_CELL = 32 };

typedef struct rh_i_sample_cell {
    uint64_t hash; /* Of its text; 0 if it is empty. */
    double number; /* NaN if it is none. */
} rh_i_sample_cell;

/* Zeroed means empty. Columns past RH_I_SAMPLE_COLUMNS are left out. */
typedef struct rh_i_sample {
    int rows, columns;
    bool is_whole;               /* The table has no more rows. */
    bool is_integer;             /* Every field is a plain integer or empty. */
    int first_width;             /* Fields in the first row. */
    int least_width, most_width; /* In the others. */
    int64_t later_fields;        /* In all the others. */
    uint64_t padded;             /* A bit for each column that has digits after a leading zero. */
    rh_i_sample_cell *cells;
    uint64_t *sorted; /* Room for the hashes of two columns. */
    char shown[RH_I_SHOWN_ROWS][RH_I_SAMPLE_COLUMNS][RH_I_SHOWN_CELL];
} rh_i_sample;

/* What the cells of a column are like. */
typedef struct rh_i_column_stats {
    int filled, distinct, numbers;
    int naturals; /* Whole numbers that are not negative. */
    int fractions;
    double min, max; /* Of the numbers. */
    bool counts_up;  /* Each number is one more than the one above. */
} rh_i_column_stats;

/* Take the rows that follow in the window, and stay where text is. The caller frees the sample,
 * also after a failure. */
rh_status rh_i_sample_take(rh_i_text *text, int columns, rh_i_sample *sample);
void rh_i_sample_free(rh_i_sample *sample);

/* For rows that are not text: make room for *most_rows, and set a cell of the row after the last.
 */
rh_status rh_i_sample_begin(int columns, rh_i_sample *sample, int *most_rows);
void rh_i_sample_put(rh_i_sample *sample, int column, rh_i_bytes clean);

static inline rh_i_sample_cell rh_i_sample_at(const rh_i_sample *sample, int row, int column)
{
    return sample->cells[row * sample->columns + column];
}

static inline double rh_i_sample_number(const rh_i_sample *sample, int row, int column)
{
    return rh_i_sample_at(sample, row, column).number;
}

/* Of the rows from first on. */
rh_i_column_stats rh_i_sample_stats(const rh_i_sample *sample, int column, int first);

/* How many distinct texts two columns have in common. */
int rh_i_sample_shared(const rh_i_sample *sample, int a, int b);

/* Whether a row has a text in two columns that another row has there too. */
bool rh_i_sample_recurs(const rh_i_sample *sample, int row, const int columns[2]);

/* Whether a row opens with a word such as Total, as the last of a spreadsheet may. */
bool rh_i_opens_with_total(const rh_i_record *row);

#endif
