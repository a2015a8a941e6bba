/* What the files that read a table share. */
#ifndef RH_INGEST_CSV_TABLE_STATE_H
#define RH_INGEST_CSV_TABLE_STATE_H

#include "ingest/arrow/column.h"
#include "ingest/csv/cells.h"
#include "ingest/csv/dialect.h"
#include "ingest/csv/headings.h"
#include "ingest/csv/sample.h"
#include "ingest/csv/table.h"
#include "ingest/model/tokens.h"
#include "ingest/text/number_list.h"

enum { RH_I_MAX_CLASSES = 1 << 16 };

#define RH_I_CLASS_LIMITS                                                                          \
    "passes a limit for labels: 65536 classes, named by 255 bytes of text, in an eighth of "       \
    "--memory"

typedef enum rh_i_use {
    RH_I_USE_UNDECIDED,
    RH_I_USE_NONE,
    RH_I_USE_ID,
    RH_I_USE_VALUES,
    RH_I_USE_CLASSES
} rh_i_use;

/* What rows can change here must also be in table_merge.h. */
typedef struct rh_i_csv_column {
    rh_i_use use;
    bool takes_integers;     /* A field's plain integer is its cell. */
    size_t start, width, at; /* Its array among the cells, and its place in that. */
    size_t length;        /* Of the list in each of its fields, or 0 if they hold single values. */
    uint64_t integer_sum; /* With real_sum, the sum of its values in this shard. */
    double real_sum;

    const char *name;     /* "" without a header. */
    const char *dropped;  /* Why it is not used, where that needs saying. */
    rh_i_value_kind kind; /* RH_I_MISSING until it has a value. */
    rh_i_style style;
    rh_i_arrow_type type;   /* Zeroed in a table of text. */
    bool is_wanted;         /* The user asked for it, so it may not be dropped. */
    bool is_numeric;        /* Ids that are nearly all whole numbers. */
    int64_t counts, others; /* Sampled ids that are whole numbers, and that are not. */

    rh_i_list_stats lists;

    int64_t first_real;   /* The first row held as a real, or INT64_MAX. */
    int64_t missing;      /* How many values are. */
    int64_t inexact_line; /* Of the first integer that a float64 would change, or 0. */
    bool is_rounded;
    bool passes_int64;    /* One of its integers fits only a uint64, whose bits the cell has. */
    bool has_no_value;    /* One of its integers is RH_I_NO_VALUE. */
    bool has_padded_keys; /* Some quoted ones have blanks at their ends. */
    rh_i_spelling spelling;
    rh_i_dictionary *classes;
    char *dropped_elsewhere; /* Holds dropped, if that came from another rank. */
} rh_i_csv_column;

/* Columns that make one attribute. */
typedef struct rh_i_column_group {
    char *name;
    bool is_vector;
    size_t first, width; /* Within the table's members. */
} rh_i_column_group;

/* What was passed over, in all shards. */
typedef struct rh_i_skip_counts {
    int64_t shards, titles, comments, headers, empty_rows, empty_lists, broken_rows, totals;
} rh_i_skip_counts;

struct rh_i_csv {
    rh_i_staging *staging;
    const rh_i_file_spec *spec;
    char *ends[2]; /* The node types of edges, where the spec names them. */
    char *label;   /* Of the first shard that is not empty, as are the next three. */
    rh_i_dialect dialect;
    char separator;
    const char *encoding;

    rh_i_csv_column *columns; /* dialect.count of them. */
    int fillable;             /* Those past this many seemed empty, and no attribute takes them. */
    int ids[2];               /* Columns of ids, or RH_I_NO_COLUMN. */
    bool has_named_ends;      /* The header tells them. */
    int relation;             /* The middle column of triples, or RH_I_NO_COLUMN. */
    char divider;             /* Of a list of targets, or 0. */
    rh_i_buffer groups;
    int *members; /* The columns of each group in turn, each once for each of its cells. */
    size_t member_count;
    size_t class_bytes;
    rh_i_word_queue words;
    bool has_keys;
    bool is_typed;       /* Its shards are Arrow streams. */
    bool drops_dangling; /* It holds edges, whose ids may be null. */
    rh_i_cells *cells;
    rh_i_skip_counts skipped;
    int64_t blank_rows[2]; /* Above and below the rows of a table that has no ids. */
    rh_i_sample sample;

    bool wants_layout;   /* And no rows, as another rank reads the shard. */
    rh_i_buffer headers; /* Names in headers that could be ids of other ranks' rows. */
};

/* A batch of a typed shard. */
typedef struct rh_i_arrow_rows {
    const char *label;
    const struct ArrowArray *batch;
    const rh_i_arrow_type *types; /* Of each field. */
    const int *order;             /* The column of each field. */
    int64_t number;               /* Of its first row in the shard, from 1. */
} rh_i_arrow_rows;

/* Note that a shard follows. All must be typed, or all be text. */
rh_status rh_i_csv_begin_shard(rh_i_csv *table, const char *label, bool is_typed);

/* Refuse a header of this rank's shards that is among the words, once those of earlier ranks are.
 */
rh_status rh_i_csv_check_headers(const rh_i_csv *table);

/* Make the columns of the first shard that has any. The table takes over dialect. */
rh_status rh_i_csv_make_columns(rh_i_csv *table, rh_i_dialect *dialect);

/* Find the column of each of a shard's fields: that of its name, where both shards have names. */
rh_status rh_i_csv_match_columns(const rh_i_csv *table, const rh_i_dialect *dialect, int *order);

/* The value of the most specific setting of an option that applies, or NULL. */
const char *rh_i_csv_setting(const rh_i_csv *table, rh_i_option option);

/* The same, if it is for this table's file alone. */
const char *rh_i_csv_file_setting(const rh_i_csv *table, rh_i_option option);

/* Whether an option that takes columns is given as "none", which no column is called. */
bool rh_i_csv_says_none(const rh_i_csv *table, rh_i_option option);

/* Receives a setting's index, the name of the attribute that it makes or NULL, and its columns as
 * ints. */
typedef rh_status (*rh_i_list_fn)(void *user, size_t index, const char *name,
                                  const rh_i_buffer *columns);

/* Visit each setting of an option that applies, and whose columns the table has. */
rh_status rh_i_csv_each_list(const rh_i_csv *table, rh_i_option option, rh_i_list_fn visit,
                             void *user);

/* Set *listed if any setting of an option lists a column. */
rh_status rh_i_column_is_listed(const rh_i_csv *table, rh_i_option option, int column,
                                bool *listed);

/* Make each of a column's fields a list of numbers, as long as the first that was seen. */
void rh_i_column_hold_lists(rh_i_csv_column *column);

/* The column that a name or a number from 1 gives among count names, which may be NULL. */
int rh_i_column_find(char *const *names, int count, rh_i_bytes wanted);

/* "column 3" or "column 3 (rating)". */
const char *rh_i_column_describe(const rh_i_csv *table, const rh_i_csv_column *column,
                                 rh_i_location *place);

/* Decide what each column is for, from the settings and the surveyed kinds, and make the cells.
 * file and rows are as for rh_i_csv_check_format(). */
rh_status rh_i_csv_plan(rh_i_csv *table, rh_i_bytes file, rh_i_bytes rows);

/* Give a column the kind of its first value, and the use that follows from that. */
void rh_i_column_decide(const rh_i_csv *table, rh_i_csv_column *column, rh_i_value_kind kind);

/* A field's value. */
rh_status rh_i_field_value(rh_i_text *text, const rh_i_field *field, rh_i_style *style,
                           rh_i_value *value);

/* Find each column's kind and style from the rows in the window, and stay where text is. */
rh_status rh_i_csv_survey(rh_i_csv *table, rh_i_text *text);

/* Turn the fields of text's record into a row of cells. order gives the column of each field. */
rh_status rh_i_csv_store_row(rh_i_csv *table, rh_i_text *text, const int *order);

/* The same for a batch. */
rh_status rh_i_csv_store_batch(rh_i_csv *table, const rh_i_arrow_rows *rows);

/* Store the class of a name, or none if that is empty. Past RH_I_CLASS_LIMITS the column is dropped
 * or, if it is wanted, the result is RH_ERR_LIMIT with no message. */
rh_status rh_i_csv_store_class(rh_i_csv *table, rh_i_csv_column *column, rh_i_bytes name,
                               rh_i_cell *cell);

/* Note what would keep an integer from being stored beside missing values or fractions. */
static inline void rh_i_column_note_integer(rh_i_csv_column *column, int64_t integer, int64_t line)
{
    if (integer <= RH_I_EXACT_LIMIT && integer >= -RH_I_EXACT_LIMIT)
        return;
    column->has_no_value |= integer == RH_I_NO_VALUE;
    if (!column->inexact_line && (long double)(double)integer != (long double)integer)
        column->inexact_line = line;
}

/* Fail with a field of text's record, its column and a cause. */
rh_status rh_i_csv_fail_field(const rh_i_csv *table, rh_i_text *text, const rh_i_csv_column *column,
                              const rh_i_field *field, const char *cause);

/* Parse the rest of a shard, whose fields go to the columns that order lists. */
rh_status rh_i_csv_parse(rh_i_csv *table, rh_i_text *text, const rh_i_dialect *dialect,
                         const int *order);

#endif
