#include "ingest/csv/cells.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* From row on, rows come from consecutive lines of one file. */
typedef struct mark {
    int64_t row, line, file;
} mark;

/* Where the rows that one rank has read start. The last is where they all end. */
typedef struct piece {
    int64_t row, cell, mark, file;
} piece;

typedef struct columns {
    rh_i_array head;
    size_t start;
    rh_i_cell_format formats[];
} columns;

static void close_cells(rh_i_array *array)
{
    rh_i_cells *cells = (rh_i_cells *)array;
    free(cells->group);
    rh_i_spill_free(&cells->values);
    rh_i_spill_free(&cells->marks);
    rh_i_array_release(&cells->spilled_values);
    rh_i_array_release(&cells->spilled_marks);
    rh_i_buffer_free(&cells->files);
    rh_i_buffer_free(&cells->pieces);
}

static const piece *piece_of(const rh_i_cells *cells, int64_t row)
{
    const piece *found = (const piece *)cells->pieces.data;
    const piece *last = found + cells->pieces.size / sizeof *found - 2;
    while (found < last && found[1].row <= row)
        found++;
    return found;
}

static void locate_row(rh_i_array *array, int64_t row, rh_i_location *place)
{
    rh_i_cells *cells = (rh_i_cells *)array;
    mark found = {0};
    const piece *from = piece_of(cells, row);
    int64_t low = from->mark;
    row -= from->row;
    for (int64_t high = from[1].mark; low < high;) {
        int64_t middle = low + (high - low) / 2;
        mark probe;
        if (rh_i_array_read(cells->spilled_marks, middle, 1, &probe) != RH_OK)
            return;
        if (probe.row <= row) {
            found = probe;
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    snprintf(place->text, sizeof place->text, "%s, %s %" PRId64,
             cells->files.data + from->file + found.file, cells->row_name,
             found.line + row - found.row);
}

rh_status rh_i_cells_create(const rh_i_task *task, const char *label, size_t width,
                            rh_i_cells **out)
{
    rh_i_array head = {
        .dtype = RH_UINT8, .label = label, .close = close_cells, .locate = locate_row};
    rh_i_cells *cells = rh_i_array_create(&head, sizeof *cells);
    *out = cells;
    if (!cells)
        return RH_ERR_NOMEM;
    cells->values = cells->marks = (rh_i_spill){.task = task, .is_shared = true};
    cells->width = width;
    cells->row_name = "line";
    /* An odd count keeps the columns out of each other's cache sets. */
    cells->group_rows = RH_I_BLOCK_BYTES / sizeof(rh_i_cell) / rh_i_max(width, 1) | 1;
    cells->group = rh_i_alloc(cells->group_rows * width, sizeof(rh_i_cell));
    return cells->group ? RH_OK : RH_ERR_NOMEM;
}

rh_status rh_i_cells_begin_file(rh_i_cells *cells, const char *label)
{
    cells->file = cells->files.size;
    cells->next_line = 0;
    return rh_i_buffer_append(&cells->files, label, strlen(label) + 1);
}

static rh_status spill_group(rh_i_cells *cells)
{
    cells->filled = 0;
    return rh_i_spill_append(&cells->values, cells->group,
                             cells->group_rows * cells->width * sizeof(rh_i_cell));
}

rh_status rh_i_cells_end_rows(rh_i_cells *cells, int64_t line, size_t count)
{
    if (line != cells->next_line) {
        mark jump = {cells->head.rows, line, (int64_t)cells->file};
        rh_status status = rh_i_spill_append(&cells->marks, &jump, sizeof jump);
        if (status != RH_OK)
            return status;
    }
    cells->next_line = line + (int64_t)count;
    cells->head.rows += (int64_t)count;
    cells->filled += count;
    return cells->filled == cells->group_rows ? spill_group(cells) : RH_OK;
}

rh_status rh_i_cells_rewrite(rh_i_cells *cells,
                             void (*change)(void *user, int64_t first, size_t count), void *user)
{
    const size_t rows = (size_t)cells->head.rows;
    const size_t row_bytes = cells->width * sizeof(rh_i_cell);
    const size_t bytes = cells->group_rows * row_bytes;
    rh_status status = cells->filled > 0 ? spill_group(cells) : RH_OK;
    for (size_t first = 0; status == RH_OK && first < rows; first += cells->group_rows) {
        const int64_t offset = (int64_t)(first * row_bytes);
        status = rh_i_spill_read_at(&cells->values, offset, bytes, cells->group);
        if (status != RH_OK)
            break;
        change(user, (int64_t)first, rh_i_min(cells->group_rows, rows - first));
        status = rh_i_spill_write_at(&cells->values, offset, cells->group, bytes);
        if (status == RH_OK)
            status = rh_i_task_progress(cells->values.task, "merging keys and classes",
                                        (int64_t)first, (int64_t)rows);
    }
    return status;
}

/* A rank sends the lengths of its piece, and then the names of its files. */
static rh_status take_piece(void *user, int rank, rh_i_bytes bytes)
{
    rh_i_cells *cells = user;
    const piece start = ((const piece *)cells->pieces.data)[rank];
    const piece *length = rh_i_bytes_take(&bytes, 1, sizeof *length);
    if (!length)
        return RH_ERR_FORMAT;
    const piece end = {start.row + length->row, start.cell + length->cell,
                       start.mark + length->mark, start.file + length->file};
    cells->head.rows = end.row;
    rh_status status = rh_i_buffer_append(&cells->pieces, &end, sizeof end);
    return status == RH_OK ? rh_i_buffer_append(&cells->files, bytes.data, bytes.size) : status;
}

static rh_status list_pieces(rh_i_cells *cells, rh_status status)
{
    const piece length = {cells->head.rows, cells->values.size / (int64_t)sizeof(rh_i_cell),
                          cells->marks.size / (int64_t)sizeof(mark), (int64_t)cells->files.size};
    rh_i_buffer own = {0};
    if (status == RH_OK)
        status = rh_i_buffer_append(&own, &length, sizeof length);
    if (status == RH_OK)
        status = rh_i_buffer_append(&own, cells->files.data, cells->files.size);
    if (status == RH_OK)
        status = rh_i_buffer_append(&cells->pieces, &(piece){0}, sizeof length);
    cells->files.size = 0;
    status = rh_i_group_all_gather_each(cells->values.task->group, status,
                                        (rh_i_bytes){own.data, own.size}, take_piece, cells);
    rh_i_buffer_free(&own);
    return status;
}

rh_status rh_i_cells_finish(rh_i_cells *cells)
{
    rh_i_array head = {.dtype = RH_INT64, .label = cells->head.label};
    rh_status status = cells->filled > 0 ? spill_group(cells) : RH_OK;
    free(cells->group);
    cells->group = NULL;
    status = list_pieces(cells, status);
    status = rh_i_spill_finish(&cells->values, status, &head, &cells->spilled_values);
    head.ndim = 1;
    head.shape[0] = sizeof(mark) / sizeof(int64_t);
    return rh_i_spill_finish(&cells->marks, status, &head, &cells->spilled_marks);
}

static void convert(const columns *array, int64_t first, size_t count, rh_i_cell *cell)
{
    size_t width = rh_i_array_width(&array->head);
    bool is_real = array->head.dtype == RH_FLOAT64;
    for (int64_t row = first; row < first + (int64_t)count; row++)
        for (const rh_i_cell_format *how = array->formats; how < array->formats + width;
             how++, cell++)
            if (is_real && row < how->first_real)
                cell->real = how->has_missing && cell->integer == RH_I_NO_VALUE
                                 ? NAN
                                 : (double)cell->integer;
            else if (!is_real && how->has_missing && cell->integer == RH_I_NO_VALUE)
                cell->integer = how->absent;
}

static rh_status read_columns(rh_i_array *head, int64_t first, size_t count, void *out)
{
    const columns *array = (columns *)head;
    const rh_i_cells *cells = (rh_i_cells *)head->base;
    size_t width = rh_i_array_width(head);
    rh_status status = RH_OK;
    for (size_t done = 0, step = 0; status == RH_OK && done < count; done += step) {
        const piece *from = piece_of(cells, first + (int64_t)done);
        size_t row = (size_t)(first - from->row) + done;
        size_t within = row % cells->group_rows;
        size_t at =
            (row - within) * cells->width + array->start * cells->group_rows + within * width;
        step = rh_i_min(count - done, cells->group_rows - within);
        step = rh_i_min(step, (size_t)(from[1].row - from->row) - row);
        status = rh_i_array_read(cells->spilled_values, from->cell + (int64_t)at, step * width,
                                 (rh_i_cell *)out + done * width);
    }
    if (status == RH_OK)
        convert(array, first, count, out);
    return status;
}

rh_status rh_i_cells_array(rh_i_cells *cells, size_t start, size_t width, bool is_vector,
                           rh_dtype dtype, const rh_i_cell_format *formats, rh_i_array **out)
{
    rh_i_array head = {.dtype = dtype,
                       .rows = cells->head.rows,
                       .ndim = is_vector,
                       .shape = {is_vector ? (int64_t)width : 0},
                       .read = read_columns,
                       .base = &cells->head};
    columns *array = rh_i_array_create(&head, sizeof *array + width * sizeof *formats);
    if (array) {
        array->start = start;
        memcpy(array->formats, formats, width * sizeof *formats);
    }
    return rh_i_array_replace(out, (rh_i_array *)array);
}
