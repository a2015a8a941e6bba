/* The cells of a table, eight bytes each, spilled in groups of rows. Within a group, the columns
 * that make one array lie together, so reading that array reads no other. */
#ifndef RH_INGEST_CSV_CELLS_H
#define RH_INGEST_CSV_CELLS_H

#include "array/spill.h"

/* Marks a missing value in a cell that holds an integer. Any number that no one writes would do. */
#define RH_I_NO_VALUE INT64_C(-0x6a09e667f3bcc909)

typedef union rh_i_cell {
    int64_t integer;
    double real;
} rh_i_cell;

/* An array only so that it can be shared, and can say which line a row came from. */
typedef struct rh_i_cells {
    rh_i_array head;
    size_t group_rows;
    rh_i_cell *group; /* The group being filled. */
    size_t filled;    /* Its complete rows. */

    size_t width;
    rh_i_spill values, marks;
    rh_i_array *spilled_values, *spilled_marks;
    rh_i_buffer files;  /* Their names, each with its terminator. */
    size_t file;        /* Where the name of the current one starts. */
    rh_i_buffer pieces; /* Once finished: where those of each rank start. */
    int64_t next_line;
    const char *row_name; /* What messages count in a file: "line" at first. */
} rh_i_cells;

/* How the cells of one column become values. */
typedef struct rh_i_cell_format {
    int64_t first_real; /* Rows before this one hold integers, and the rest reals. */
    int64_t absent;     /* What stands for a missing value among integers. */
    bool has_missing;   /* If not, RH_I_NO_VALUE is a value like any other. */
} rh_i_cell_format;

rh_status rh_i_cells_create(const rh_i_task *task, const char *label, size_t width,
                            rh_i_cells **out);

/* The rows that follow come from this file. */
rh_status rh_i_cells_begin_file(rh_i_cells *cells, const char *label);

/* The cells, in the row being filled, of the array that takes width columns from start on. */
static inline rh_i_cell *rh_i_cells_row(const rh_i_cells *cells, size_t start, size_t width)
{
    return cells->group + start * cells->group_rows + cells->filled * width;
}

/* count rows, from a line on, are complete. They must fit in the group. */
rh_status rh_i_cells_end_rows(rh_i_cells *cells, int64_t line, size_t count);

/* No rows follow. Let change see each group in turn, as if its first row were being filled. */
rh_status rh_i_cells_rewrite(rh_i_cells *cells,
                             void (*change)(void *user, int64_t first, size_t count), void *user);

/* No rows follow, and arrays may be made. Collective: the cells become those of all ranks. */
rh_status rh_i_cells_finish(rh_i_cells *cells);

/* The array of width columns from start on, each read as the copied formats say, in RH_INT64 or
 * RH_FLOAT64. Its rows are single values unless is_vector. */
rh_status rh_i_cells_array(rh_i_cells *cells, size_t start, size_t width, bool is_vector,
                           rh_dtype dtype, const rh_i_cell_format *formats, rh_i_array **out);

#endif
